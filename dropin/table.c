// SPDX-License-Identifier: GPL-2.0
/* The hash table from a kmem_cache to its shared cache: all changes. table.h has the lookup. */
#include "internal.h"

#include <linux/mutex.h>

struct dropin_entry dropin_table[1 << DROPIN_BUCKET_BITS] __aligned(SMP_CACHE_BYTES);
static DEFINE_MUTEX(table_lock);

/* Orders the changes of an entry's @served that follow from its cache being direct or not. */
static DEFINE_RAW_SPINLOCK(served_lock);

#define for_each_bucket(bucket) \
	for (bucket = dropin_table; bucket < dropin_table + ARRAY_SIZE(dropin_table); bucket++)

static void set_handle(struct dropin_entry *entry, const struct kmem_cache *handle)
{
	WRITE_ONCE(entry->served, handle);
	WRITE_ONCE(entry->handle, handle);
}

void __init dropin_table_init(void)
{
	struct dropin_entry *bucket;

	for_each_bucket(bucket)
		set_handle(bucket, DROPIN_NO_HANDLE);
}

void dropin_table_exit(void)
{
	struct dropin_entry *bucket, *entry;

	/* A write to a parameter may still walk the table, so we need the lock. */
	mutex_lock(&table_lock);
	for_each_bucket(bucket) {
		while ((entry = bucket->next)) {
			bucket->next = entry->next;
			kfree(entry);
		}
	}
	mutex_unlock(&table_lock);
}

/* dropin_find() for any pointer. An error pointer could match an unused entry. */
static struct dropin_entry *entry_of(const struct kmem_cache *handle)
{
	return IS_ERR(handle) ? NULL : dropin_find(handle);
}

/**
 * objpool_shared_cache_of() - find the cache in front of a kmem_cache
 * @handle: any pointer
 *
 * Context: Any.
 * Return: The cache, or NULL if there is none.
 */
struct objpool_cache *objpool_shared_cache_of(const struct kmem_cache *handle)
{
	struct dropin_entry *entry = entry_of(handle);

	return entry ? entry->cache : NULL;
}
EXPORT_SYMBOL_GPL(objpool_shared_cache_of);

/*
 * If @cache has turned direct, have the fast paths pass it by. We wait for cache->emptied, since a
 * free must look for the key as long as the cache has objects. That is never set in a cache that
 * has been direct from the start: such a cache is there to find bugs, and keeps all its checks.
 */
void dropin_table_notice_direct(struct objpool_cache *cache)
{
	struct dropin_entry *entry;
	unsigned long flags;

	entry = READ_ONCE(cache->emptied) ? dropin_find(dropin_handle_of(cache)) : NULL;
	if (!entry || !dropin_serves(entry, dropin_handle_of(cache)))
		return;
	raw_spin_lock_irqsave(&served_lock, flags);
	if (READ_ONCE(cache->emptied))
		WRITE_ONCE(entry->served, DROPIN_NO_HANDLE);
	raw_spin_unlock_irqrestore(&served_lock, flags);
}

/* Make the cache of @entry direct, or not, as the module's parameters say. */
static void apply_parameters(struct dropin_entry *entry)
{
	struct objpool_cache *cache = entry->cache;

	lockdep_assert_held(&table_lock);
	objpool_shared_set_direct(cache, !dropin_is_enabled() || dropin_is_kept(cache->log.name));
	raw_spin_lock_irq(&served_lock);
	WRITE_ONCE(entry->served, READ_ONCE(cache->emptied) ? DROPIN_NO_HANDLE : entry->handle);
	raw_spin_unlock_irq(&served_lock);
}

/* A parameter has been written. That may be before dropin_table_init(). */
void dropin_table_apply_parameters(void)
{
	struct dropin_entry *bucket, *entry;

	mutex_lock(&table_lock);
	for_each_bucket(bucket)
		for (entry = bucket; entry; entry = entry->next)
			if (entry->cache && entry->handle != DROPIN_NO_HANDLE)
				apply_parameters(entry);
	mutex_unlock(&table_lock);
}

/* The first entry from @entry on that has @cache, or else the last of the chain. */
static struct dropin_entry *entry_with(struct dropin_entry *entry,
				       const struct objpool_cache *cache)
{
	lockdep_assert_held(&table_lock);
	while (entry->cache != cache && entry->next)
		entry = entry->next;
	return entry;
}

/* Whether a shared cache has this name. One that is being destroyed still counts. */
bool dropin_table_has_row(const char *name)
{
	struct dropin_entry *bucket, *entry;
	bool found = false;

	mutex_lock(&table_lock);
	for_each_bucket(bucket)
		for (entry = bucket; entry; entry = entry->next)
			found |= entry->cache && !strcmp(entry->cache->log.name, name);
	mutex_unlock(&table_lock);
	return found;
}

/* Enter a new @cache. If that is NULL, or there is no memory, destroy it and return false. */
bool dropin_table_add(struct objpool_cache *cache)
{
	struct dropin_entry *spare, *entry;
	const struct kmem_cache *handle;

	spare = cache ? kzalloc(sizeof(*spare), GFP_KERNEL | __GFP_NOWARN) : NULL;
	if (!spare) {
		objpool_cache_destroy(cache);
		return false;
	}
	handle = dropin_handle_of(cache);
	set_handle(spare, DROPIN_NO_HANDLE);

	mutex_lock(&table_lock);
	/* An entry that has been removed but not released yet still has its cache, and is taken. */
	entry = entry_with(dropin_bucket(handle), NULL);
	if (entry->cache) {
		/* Pairs with the address dependency in dropin_search(): table-chain.litmus. */
		smp_store_release(&entry->next, spare);
		entry = spare;
		spare = NULL;
	}
	entry->cache = cache;
	set_handle(entry, handle);
	apply_parameters(entry);
	mutex_unlock(&table_lock);
	kfree(spare);
	return true;
}

/*
 * Remove the handle in @entry, and return its cache. An RCU callback may just have seen the handle,
 * and be about to read the cache. So that stays set until dropin_table_release().
 */
static struct objpool_cache *remove_entry(struct dropin_entry *entry)
{
	lockdep_assert_held(&table_lock);
	set_handle(entry, DROPIN_NO_HANDLE);
	return entry->cache;
}

/*
 * Remove @handle, and return its cache or NULL. Slab may have merged a module's kmem_cache with one
 * of kmalloc()'s, and that handle stays.
 */
struct objpool_cache *dropin_table_remove(const struct kmem_cache *handle)
{
	struct objpool_cache *cache = NULL;
	struct dropin_entry *entry;

	mutex_lock(&table_lock);
	entry = entry_of(handle);
	if (entry && !objpool_is_kmalloc(entry->cache))
		cache = remove_entry(entry);
	mutex_unlock(&table_lock);
	return cache;
}

/* Remove the first cache for which @wanted is true, and return it. NULL if there is none. */
struct objpool_cache *dropin_table_take(bool (*wanted)(struct objpool_cache *cache))
{
	struct objpool_cache *cache = NULL;
	struct dropin_entry *bucket, *entry;

	mutex_lock(&table_lock);
	for_each_bucket(bucket) {
		for (entry = bucket; entry; entry = entry->next) {
			if (entry->handle != DROPIN_NO_HANDLE && wanted(entry->cache)) {
				cache = remove_entry(entry);
				goto out;
			}
		}
	}
out:
	mutex_unlock(&table_lock);
	return cache;
}

/* Let the entry of a removed @cache be used again. The callbacks that use @handle have run. */
void dropin_table_release(const struct kmem_cache *handle, const struct objpool_cache *cache)
{
	mutex_lock(&table_lock);
	entry_with(dropin_bucket(handle), cache)->cache = NULL;
	mutex_unlock(&table_lock);
}
