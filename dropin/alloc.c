// SPDX-License-Identifier: GPL-2.0
/*
 * The replacements for slab's allocation functions. An object comes from this CPU's magazine, else
 * from what the shared cache can get without reclaim, else from slab with the caller's arguments.
 */
#include "internal.h"

static __always_inline void *alloc_from_slab(struct kmem_cache *handle, struct list_lru *lru,
					     gfp_t gfp, int node)
{
	if (lru)
		return NOPROF(kmem_cache_alloc_lru)(handle, lru, gfp);
	if (node != NUMA_NO_NODE)
		return NOPROF(kmem_cache_alloc_node)(handle, gfp, node);
	return NOPROF(kmem_cache_alloc)(handle, gfp);
}

/* If the cache has turned direct, have the fast paths pass it by. */
static void notice_direct(struct kmem_cache *handle, struct objpool_cache *cache)
{
	struct dropin_entry *entry;

	/*
	 * Until it has been emptied, a free must still look for the key. A cache that has been
	 * direct from the start is there to find bugs, and is never said to be emptied.
	 */
	if (likely(!READ_ONCE(cache->emptied)))
		return;
	entry = dropin_find(handle);
	if (entry && dropin_serves(entry, handle))
		WRITE_ONCE(entry->served, DROPIN_NO_HANDLE);
}

/* @handle and @gfp come first, so that they stay in the registers where the fast path got them. */
static noinline void *alloc_slow(struct kmem_cache *handle, gfp_t gfp, struct list_lru *lru,
				 int node, struct objpool_cache *cache, unsigned long ip)
{
	void *obj;
	int err;

	err = objpool_shared_alloc(cache, gfp, node, 1, &obj, ip);
	if (err != -EAGAIN)
		return err ? NULL : obj;
	notice_direct(handle, cache);
	obj = alloc_from_slab(handle, lru, gfp, node);
	objpool_shared_note_allocs(cache, !!obj, &obj, ip);
	return obj;
}

static __always_inline void *count_alloc(struct objpool_cache *cache, void *obj)
{
	if (likely(obj))
		objpool_count_allocs(cache, 1);
	else
		objpool_count_failures(cache, 1);
	return obj;
}

/* This has a function of its own so that the fast path needs no stack frame. */
static noinline notrace void *alloc_counted(struct kmem_cache *handle, gfp_t gfp,
					    struct objpool_cache *cache)
{
	return count_alloc(cache, NOPROF(kmem_cache_alloc)(handle, gfp));
}

static noinline notrace void *alloc_counted_on(struct kmem_cache *handle, gfp_t gfp,
					       struct list_lru *lru, int node,
					       struct objpool_cache *cache)
{
	return count_alloc(cache, alloc_from_slab(handle, lru, gfp, node));
}

/* Make a free object ready for its caller, with no call but a tail call. */
static __always_inline void *hand_out(const struct objpool_front *front, gfp_t gfp, void *obj)
{
	__objpool_clear_key(&front->key, obj);
	return objpool_zeroed_for(&front->zeroing, gfp, obj);
}

static __always_inline void *alloc_passed_on(struct kmem_cache *handle, gfp_t gfp,
					     struct list_lru *lru, int node,
					     struct objpool_cache *cache)
{
	return lru || node != NUMA_NO_NODE ? alloc_counted_on(handle, gfp, lru, node, cache) :
					     alloc_counted(handle, gfp, cache);
}

/*
 * The fast path. It makes only tail calls, and so needs no stack frame. It can ignore @lru, which
 * matters only for an object that is charged to a cgroup: no such object is ever cached.
 */
static __always_inline void *alloc(struct kmem_cache *handle, struct list_lru *lru, gfp_t gfp,
				   int node)
{
	size_t offset = dropin_offset(handle);
	struct objpool_cache *cache;
	void *obj;

	if (likely(dropin_serves(dropin_at(offset), handle))) {
		cache = dropin_at(offset)->cache;
	} else {
		struct dropin_entry *entry = dropin_at_late(offset);

		/* The search would find this case too, but that takes four instructions more. */
		if (likely(dropin_has(entry, handle)) && dropin_only_counts(entry->cache))
			return alloc_passed_on(handle, gfp, lru, node, entry->cache);
		entry = dropin_search(entry, handle);
		if (!entry)
			return alloc_from_slab(handle, lru, gfp, node);
		cache = entry->cache;
		if (!dropin_serves(entry, handle) && dropin_only_counts(cache))
			return alloc_passed_on(handle, gfp, lru, node, cache);
	}

	__objpool_might_alloc(gfp);
	if (node != NUMA_NO_NODE) {
		obj = objpool_pop_on(cache, gfp, node);
		if (likely(obj))
			return hand_out(&cache->front, gfp, obj);
	} else if (likely(!(gfp & (__OBJPOOL_GFP_SLOW | __GFP_ZERO)))) {
		obj = __objpool_pop(&cache->front.gates.alloc);
		if (likely(obj))
			return hand_out(&cache->front, 0, obj);
	} else if (likely(!(gfp & __OBJPOOL_GFP_SLOW))) {
		/* __GFP_ZERO has its own gate, which is closed if the cache has a ctor. */
		obj = __objpool_pop(&cache->front.gates.zalloc);
		if (likely(obj))
			return hand_out(&cache->front, __GFP_ZERO, obj);
	}
	return alloc_slow(handle, gfp, lru, node, cache, _RET_IP_);
}

notrace void *objpool_dropin_alloc(struct kmem_cache *handle, gfp_t gfp)
{
	return alloc(handle, NULL, gfp, NUMA_NO_NODE);
}
EXPORT_SYMBOL_GPL(objpool_dropin_alloc);

notrace void *objpool_dropin_alloc_lru(struct kmem_cache *handle, struct list_lru *lru, gfp_t gfp)
{
	return alloc(handle, lru, gfp, NUMA_NO_NODE);
}
EXPORT_SYMBOL_GPL(objpool_dropin_alloc_lru);

notrace void *objpool_dropin_alloc_node(struct kmem_cache *handle, gfp_t gfp, int node)
{
	return alloc(handle, NULL, gfp, node);
}
EXPORT_SYMBOL_GPL(objpool_dropin_alloc_node);

dropin_bulk_t objpool_dropin_alloc_bulk(struct kmem_cache *handle, gfp_t gfp, size_t n,
					void **objs)
{
	struct objpool_cache *cache = n ? objpool_dropin_cache(handle) : NULL;
	int err = -EAGAIN;
	bool done;

	if (cache)
		err = objpool_shared_alloc(cache, gfp, NUMA_NO_NODE, n, objs, _RET_IP_);
	if (err != -EAGAIN)
		return err ? 0 : n;
	done = NOPROF(kmem_cache_alloc_bulk)(handle, gfp, n, objs);
	if (cache) {
		notice_direct(handle, cache);
		objpool_shared_note_allocs(cache, done ? n : 0, objs, _RET_IP_);
	}
	return done ? n : 0;
}
EXPORT_SYMBOL_GPL(objpool_dropin_alloc_bulk);

/* Replaces mempool_alloc_slab(). The mempool keeps its own reserve, and its data is the handle. */
notrace void *objpool_dropin_mempool_alloc(gfp_t gfp, void *handle)
{
	return alloc(handle, NULL, gfp, NUMA_NO_NODE);
}
EXPORT_SYMBOL_GPL(objpool_dropin_mempool_alloc);
