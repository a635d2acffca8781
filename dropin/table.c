// SPDX-License-Identifier: GPL-2.0
/* The hash table from a kmem_cache to its shared cache: all changes. table.h has the lookup. */
#include "internal.h"

#include <linux/mutex.h>

struct dropin_entry dropin_table[1 << DROPIN_BUCKET_BITS] __aligned(SMP_CACHE_BYTES);
static DEFINE_MUTEX(table_lock);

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

	for_each_bucket(bucket) {
		while ((entry = bucket->next)) {
			bucket->next = entry->next;
			kfree(entry);
		}
	}
}

/**
 * objpool_dropin_cache() - find the cache in front of a kmem_cache
 * @handle: any pointer
 *
 * Context: Any.
 * Return: The cache, or NULL if there is none.
 */
struct objpool_cache *objpool_dropin_cache(const struct kmem_cache *handle)
{
	struct dropin_entry *entry = IS_ERR(handle) ? NULL : dropin_find(handle);

	return entry ? entry->cache : NULL;
}
EXPORT_SYMBOL_GPL(objpool_dropin_cache);

/* The first entry from @entry on that has @cache, or else the last of the chain. */
static struct dropin_entry *entry_with(struct dropin_entry *entry,
				       const struct objpool_cache *cache)
{
	lockdep_assert_held(&table_lock);
	while (entry->cache != cache && entry->next)
		entry = entry->next;
	return entry;
}

/* Enter @cache for @handle. Return false if there is no memory. */
bool dropin_table_add(const struct kmem_cache *handle, struct objpool_cache *cache)
{
	struct dropin_entry *spare = kzalloc(sizeof(*spare), GFP_KERNEL | __GFP_NOWARN), *entry;

	if (!spare)
		return false;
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

/* Remove @handle, and return its cache or NULL. */
struct objpool_cache *dropin_table_remove(const struct kmem_cache *handle)
{
	struct objpool_cache *cache;

	mutex_lock(&table_lock);
	cache = objpool_dropin_cache(handle) ? remove_entry(dropin_find(handle)) : NULL;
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
