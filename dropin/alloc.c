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

/* @handle and @gfp come first, so that they stay in the registers where the fast path got them. */
static noinline void *alloc_slow(struct kmem_cache *handle, gfp_t gfp, struct list_lru *lru,
				 int node, struct dropin_entry *entry, unsigned long ip)
{
	struct objpool_cache *cache = entry->cache;
	void *obj;
	int err;

	err = objpool_shared_alloc(cache, gfp, node, 1, &obj, ip);
	if (err != -EAGAIN)
		return err ? NULL : obj;
	/* A cache that was direct from the start is there to find bugs, so we go on checking. */
	if (unlikely(objpool_is_direct(cache)) && cache->mag_capacity)
		WRITE_ONCE(entry->served, DROPIN_NO_HANDLE);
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
static __always_inline void *hand_out(const struct objpool_front *front, bool zero, void *obj)
{
	__objpool_clear_key(&front->key, obj);
	if (zero)
		return __objpool_zeroed(obj, front->zeroing.asked);
	/* The kernel may have been booted with init_on_alloc. */
	return want_init_on_alloc(0) ? __objpool_zeroed(obj, front->zeroing.unasked) : obj;
}

/*
 * The fast path. It makes only tail calls, and so needs no stack frame. It can ignore @lru, which
 * matters only for an object that is charged to a cgroup: no such object is ever cached.
 */
static __always_inline void *alloc(struct kmem_cache *handle, struct list_lru *lru, gfp_t gfp,
				   int node)
{
	struct dropin_entry *entry = dropin_bucket(handle);
	struct objpool_cache *cache;
	void *obj;

	if (unlikely(!dropin_serves(entry, handle))) {
		entry = dropin_search(entry, handle);
		if (!entry)
			return alloc_from_slab(handle, lru, gfp, node);
		if (dropin_only_counts(entry, handle) && likely(!READ_ONCE(entry->cache->inject.grow)))
			return lru || node != NUMA_NO_NODE ?
			       alloc_counted_on(handle, gfp, lru, node, entry->cache) :
			       alloc_counted(handle, gfp, entry->cache);
	}

	cache = entry->cache;
	__objpool_might_alloc(gfp);
	if (node != NUMA_NO_NODE) {
		obj = objpool_pop_on(cache, gfp, node);
		if (likely(obj))
			return hand_out(&cache->front, gfp & __GFP_ZERO, obj);
	} else if (likely(!(gfp & (__OBJPOOL_GFP_SLOW | __GFP_ZERO)))) {
		obj = __objpool_pop(&cache->front.gates.alloc);
		if (likely(obj))
			return hand_out(&cache->front, false, obj);
	} else if (likely(!(gfp & __OBJPOOL_GFP_SLOW))) {
		/* __GFP_ZERO has its own gate, which is closed if the cache has a ctor. */
		obj = __objpool_pop(&cache->front.gates.zalloc);
		if (likely(obj))
			return hand_out(&cache->front, true, obj);
	}
	return alloc_slow(handle, gfp, lru, node, entry, _RET_IP_);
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
	if (cache)
		objpool_shared_note_allocs(cache, done ? n : 0, objs, _RET_IP_);
	return done ? n : 0;
}
EXPORT_SYMBOL_GPL(objpool_dropin_alloc_bulk);

/* Replaces mempool_alloc_slab(). The mempool keeps its own reserve, and its data is the handle. */
notrace void *objpool_dropin_mempool_alloc(gfp_t gfp, void *handle)
{
	return alloc(handle, NULL, gfp, NUMA_NO_NODE);
}
EXPORT_SYMBOL_GPL(objpool_dropin_mempool_alloc);
