/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Calling the store of a direct cache at once. Only a cache over a store is ever direct.
 *
 * Nearly all direct caches are over a kmem_cache with SLAB_ACCOUNT, so that case is inline.
 * store/direct.c has the rest.
 */
#ifndef OBJPOOL_BACKEND_DIRECT_H
#define OBJPOOL_BACKEND_DIRECT_H

#include "../base/slub.h"
#include "backend.h"

void *__objpool_backend_get(struct objpool_cache *cache, gfp_t gfp, int node);
size_t objpool_backend_get_bulk(struct objpool_cache *cache, gfp_t gfp, size_t n, void **objs);
void objpool_backend_give(struct objpool_cache *cache, void *obj);
void objpool_backend_give_bulk(struct objpool_cache *cache, size_t n, void **objs);

/* Whether so many objects wait for the release worker that an allocation must see to them. */
static __always_inline bool objpool_backend_has_backlog(struct objpool_cache *cache)
{
	return unlikely(objpool_is_pending(&cache->pending, OBJPOOL_WORK_RELEASE)) &&
	       objpool_nr_outgoing(cache) >= cache->store.backlog;
}

/*
 * Get one object, on @node if the store can arrange that. It is ready for its caller, who may call
 * the kernel's allocators. Return NULL if the store has none.
 */
static __always_inline void *objpool_backend_get(struct objpool_cache *cache, gfp_t gfp, int node)
{
	struct kmem_cache *slab = cache->store.bare_slab;
	void *obj;

	if (unlikely(!slab))
		return __objpool_backend_get(cache, gfp, node);
	/* Slab zeroes by the same rules as we do, and a live object needs no key. */
	gfp = objpool_gfp_for_slab(gfp);
	obj = node == NUMA_NO_NODE ? kmem_cache_alloc(slab, gfp) :
				     kmem_cache_alloc_node(slab, gfp, node);
	/* A KFENCE object may lack room for the link that a later free would write. */
	if (unlikely(is_kfence_address(obj))) {
		kmem_cache_free(cache->store.bare_slab, obj);
		return __objpool_backend_get(cache, gfp, node);
	}
	if (likely(obj))
		this_cpu_inc(*cache->store.total);
	return obj;
}

/* Whether the store is a kmem_cache that needs no trays, and @obj is one of its objects. */
static __always_inline bool objpool_backend_is_bare(struct objpool_cache *cache, const void *obj)
{
	struct folio *folio;

	return cache->store.bare_slab && objpool_is_linear(obj) &&
	       objpool_slub_owns(cache->store.bare_slab, obj, &folio);
}

/* objpool_backend_give() for such an object, between objpool_mm_begin() and objpool_mm_end(). */
static __always_inline void objpool_backend_give_bare(struct objpool_cache *cache, void *obj)
{
	kmem_cache_free(cache->store.bare_slab, obj);
	this_cpu_dec(*cache->store.total);
}

#endif /* OBJPOOL_BACKEND_DIRECT_H */
