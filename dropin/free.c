// SPDX-License-Identifier: GPL-2.0
/*
 * The replacements for slab's free functions. An object goes to this CPU's magazine, else to the
 * shared cache if it may be cached, else to slab.
 */
#include "internal.h"

#include <linux/mm.h>

#include "core/calls/double_free.h"

static __always_inline bool free_to_magazine(struct objpool_cache *cache,
					     struct kmem_cache *handle, void *obj)
{
	__objpool_check_locks(cache, obj);
	return objpool_push_slab_object(cache, handle, obj);
}

static noinline void free_slow(struct kmem_cache *handle, void *obj, struct objpool_cache *cache,
			       unsigned long ip)
{
	if (!objpool_shared_free(cache, obj, ip))
		kmem_cache_free(handle, obj);
}

static __always_inline void free_passed_on(struct kmem_cache *handle, void *obj,
					   struct objpool_cache *cache)
{
	if (likely(obj)) {
		objpool_count_frees(cache, 1);
		kmem_cache_free(handle, obj);
	}
}

/* The fast path of a free that names its kmem_cache. With only tail calls, it needs no frame. */
static __always_inline void free_named(struct kmem_cache *handle, void *obj)
{
	size_t offset = dropin_offset(handle);
	struct objpool_cache *cache;

	/* These are the cases of alloc() in alloc.c. */
	if (likely(dropin_serves(dropin_at(offset), handle))) {
		cache = dropin_at(offset)->cache;
	} else {
		struct dropin_entry *entry = dropin_at_late(offset);

		if (likely(dropin_has(entry, handle)) && dropin_only_counts(entry->cache))
			return free_passed_on(handle, obj, entry->cache);
		entry = dropin_search(entry, handle);
		if (!entry)
			return kmem_cache_free(handle, obj);
		cache = entry->cache;
		if (!dropin_serves(entry, handle) && dropin_only_counts(cache))
			return free_passed_on(handle, obj, cache);
	}
	if (likely(obj) && unlikely(!free_to_magazine(cache, handle, obj)))
		free_slow(handle, obj, cache, _RET_IP_);
}

notrace void objpool_dropin_free(struct kmem_cache *handle, void *obj)
{
	free_named(handle, obj);
}
EXPORT_SYMBOL_GPL(objpool_dropin_free);

notrace void objpool_dropin_mempool_free(void *obj, void *handle)
{
	free_named(handle, obj);
}
EXPORT_SYMBOL_GPL(objpool_dropin_mempool_free);

/* The entry of the kmem_cache that @obj belongs to, or NULL. @obj is in the linear map. */
static __always_inline struct dropin_entry *entry_of(const void *obj)
{
	struct folio *folio;
	struct dropin_entry *entry = dropin_find(objpool_slub_owner_of(obj, &folio));

	/* If the page is not a slab, its "owner" is only whatever the page has in that word. */
	return unlikely(entry) && folio_test_slab(folio) ? entry : NULL;
}

/* Free @obj to the cache of @entry. Return false if the caller is to pass it on to slab. */
static __always_inline bool free_to_entry(struct dropin_entry *entry, const void *obj,
					  unsigned long ip)
{
	struct objpool_cache *cache = entry->cache;
	struct kmem_cache *handle = cache->backend.slub;

	if (!dropin_serves(entry, handle) && dropin_only_counts(cache)) {
		objpool_count_frees(cache, 1);
		return false;
	}
	return free_to_magazine(cache, handle, (void *)obj) ||
	       objpool_shared_free(cache, (void *)obj, ip);
}

/* A free that names only the object, which may be anything that kvfree() takes. As above. */
static __always_inline bool free_unnamed(const void *obj, unsigned long ip)
{
	struct dropin_entry *entry = objpool_is_linear(obj) ? entry_of(obj) : NULL;

	return entry && free_to_entry(entry, obj, ip);
}

static noinline notrace void kfree_to_entry(const void *obj, struct dropin_entry *entry,
					    unsigned long ip)
{
	if (!free_to_entry(entry, obj, ip))
		kfree(obj);
}

/* Every kfree() of the module comes here. Most are of kmalloc() objects, which have no entry. */
notrace void objpool_dropin_kfree(const void *obj)
{
	struct dropin_entry *entry = unlikely(ZERO_OR_NULL_PTR(obj)) ? NULL : entry_of(obj);

	if (likely(!entry))
		kfree(obj);
	else
		kfree_to_entry(obj, entry, _RET_IP_);
}
EXPORT_SYMBOL_GPL(objpool_dropin_kfree);

void objpool_dropin_kvfree(const void *obj)
{
	if (!free_unnamed(obj, _RET_IP_))
		kvfree(obj);
}
EXPORT_SYMBOL_GPL(objpool_dropin_kvfree);

/*
 * Offer each object to its shared cache. The objects that are left go to slab in runs, and not one
 * by one, so that slab's bulk free keeps its advantage.
 */
void objpool_dropin_free_bulk(struct kmem_cache *handle, size_t n, void **objs)
{
	struct dropin_entry *entry = dropin_find(handle);
	size_t start = 0;

	if (entry && !dropin_serves(entry, handle) && dropin_only_counts(entry->cache)) {
		objpool_count_frees(entry->cache, n);
		entry = NULL;
	}
	/*
	 * kfree_bulk() passes no handle, so each object's cache is looked up. @start is the first
	 * object of the current run for slab.
	 */
	for (size_t i = 0; (entry || !handle) && i < n; i++) {
		if (objs[i] && !(entry ? free_to_entry(entry, objs[i], _RET_IP_) :
					 free_unnamed(objs[i], _RET_IP_)))
			continue;
		if (start < i)
			kmem_cache_free_bulk(handle, i - start, objs + start);
		start = i + 1;
	}
	if (start < n)
		kmem_cache_free_bulk(handle, n - start, objs + start);
}
EXPORT_SYMBOL_GPL(objpool_dropin_free_bulk);

/*
 * The frees below always go to slab, which wipes the object or waits for a grace period. We only
 * check and count them. Return false for a double free, which must not reach slab.
 */
static __always_inline bool may_pass(const void *obj, unsigned long ip)
{
	struct dropin_entry *entry = objpool_is_linear(obj) ? entry_of(obj) : NULL;
	struct objpool_cache *cache;

	if (!entry)
		return true;
	/* Nearly always the object plainly has no key, and we can spare ourselves the call. */
	cache = entry->cache;
	if (unlikely(objpool_slow(&cache->gate, OBJPOOL_SLOW_HOOKS | OBJPOOL_SLOW_KEYLESS) ||
		     is_kfence_address(obj) || objpool_may_have_key(cache, (void *)obj)))
		return objpool_shared_pass_free(cache, (void *)obj, ip);
	objpool_count_frees(cache, 1);
	return true;
}

void objpool_dropin_kfree_sensitive(const void *obj)
{
	if (may_pass(obj, _RET_IP_))
		kfree_sensitive(obj);
}
EXPORT_SYMBOL_GPL(objpool_dropin_kfree_sensitive);

#ifdef __OBJPOOL_DROPIN_TINY_RCU
void objpool_dropin_call_rcu(struct rcu_head *head, rcu_callback_t func)
{
	/*
	 * Every call_rcu() of the module comes here. Only an offset in @func makes it a
	 * kfree_rcu().
	 */
	if (!__is_kvfree_rcu_offset((unsigned long)func) ||
	    may_pass((void *)head - (unsigned long)func, _RET_IP_))
		call_rcu(head, func);
}
EXPORT_SYMBOL_GPL(objpool_dropin_call_rcu);
#else
void objpool_dropin_kvfree_call_rcu(struct dropin_rcu_head *head, dropin_rcu_arg_t arg)
{
	if (may_pass(dropin_rcu_object(head, arg), _RET_IP_))
		kvfree_call_rcu(head, arg);
}
EXPORT_SYMBOL_GPL(objpool_dropin_kvfree_call_rcu);
#endif
