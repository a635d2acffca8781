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
				 int node, unsigned long ip)
{
	struct objpool_cache *cache = dropin_find(handle);
	void *obj;
	int err;

	if (!cache)
		return alloc_from_slab(handle, lru, gfp, node);
	/* The fast path has tried the magazine only if the handle is in its own slot. */
	if (node == NUMA_NO_NODE && !dropin_in_own_slot(handle)) {
		obj = __objpool_take(cache, gfp);
		if (obj)
			return obj;
	}

	err = objpool_shared_alloc(cache, gfp, node, 1, &obj, ip);
	if (err != -EAGAIN)
		return err ? NULL : obj;
	obj = alloc_from_slab(handle, lru, gfp, node);
	objpool_shared_note_allocs(cache, !!obj, &obj, ip);
	return obj;
}

/*
 * The fast path. It makes only tail calls, and so needs no stack frame. It can ignore @lru, which
 * matters only for an object that is charged to a cgroup: no such object is ever cached.
 */
static __always_inline void *alloc(struct kmem_cache *handle, struct list_lru *lru, gfp_t gfp)
{
	if (likely(dropin_in_own_slot(handle))) {
		const struct objpool_front *front = &dropin_slot_cache(handle)->front;
		void *obj;

		__objpool_might_alloc(gfp);
		if (likely(!(gfp & (__OBJPOOL_GFP_SLOW | __GFP_ZERO)))) {
			obj = __objpool_pop(&front->gates.alloc);
			if (likely(obj)) {
				__objpool_clear_key(&front->key, obj);
				/* The kernel may have been booted with init_on_alloc. */
				return want_init_on_alloc(0) ?
				       __objpool_zeroed(obj, front->zeroing.unasked) : obj;
			}
		} else if (likely(!(gfp & __OBJPOOL_GFP_SLOW))) {
			/* __GFP_ZERO has its own gate, which is closed if the cache has a ctor. */
			obj = __objpool_pop(&front->gates.zalloc);
			if (likely(obj)) {
				__objpool_clear_key(&front->key, obj);
				return __objpool_zeroed(obj, front->zeroing.asked);
			}
		}
	} else if (likely(!dropin_may_have(handle))) {
		/* No cache is in front of this kmem_cache. */
		return alloc_from_slab(handle, lru, gfp, NUMA_NO_NODE);
	}
	return alloc_slow(handle, gfp, lru, NUMA_NO_NODE, _RET_IP_);
}

notrace void *objpool_dropin_alloc(struct kmem_cache *handle, gfp_t gfp)
{
	return alloc(handle, NULL, gfp);
}
EXPORT_SYMBOL_GPL(objpool_dropin_alloc);

notrace void *objpool_dropin_alloc_lru(struct kmem_cache *handle, struct list_lru *lru, gfp_t gfp)
{
	return alloc(handle, lru, gfp);
}
EXPORT_SYMBOL_GPL(objpool_dropin_alloc_lru);

void *objpool_dropin_alloc_node(struct kmem_cache *handle, gfp_t gfp, int node)
{
	if (node == NUMA_NO_NODE)
		return alloc(handle, NULL, gfp);
	if (node == numa_mem_id() && dropin_in_own_slot(handle)) {
		void *obj = __objpool_take(dropin_slot_cache(handle), gfp);

		/*
		 * A magazine may hold a few remote objects. If we got one, free it again, and let
		 * alloc_slow() find one on @node. A free of NULL does nothing.
		 */
		if (likely(obj && objpool_slub_nid(objpool_slub_page(obj)) == node))
			return obj;
		objpool_dropin_free(handle, obj);
	}
	return alloc_slow(handle, gfp, NULL, node, _RET_IP_);
}
EXPORT_SYMBOL_GPL(objpool_dropin_alloc_node);

dropin_bulk_t objpool_dropin_alloc_bulk(struct kmem_cache *handle, gfp_t gfp, size_t n,
					void **objs)
{
	struct objpool_cache *cache = n ? dropin_find(handle) : NULL;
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
	return alloc(handle, NULL, gfp);
}
EXPORT_SYMBOL_GPL(objpool_dropin_mempool_alloc);
