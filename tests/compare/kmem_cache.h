/* SPDX-License-Identifier: GPL-2.0 */
/* Pools that are a kmem_cache or kmalloc(), which slab.c and dropin.c each compile. */
#ifndef OBJPOOL_COMPARE_KMEM_CACHE_H
#define OBJPOOL_COMPARE_KMEM_CACHE_H

#include <linux/rcupdate.h>
#include <linux/slab.h>

#include "compare.h"
#include "tests/compat.h"

static void construct(void *obj)
{
	*(long *)obj = 0;
}

/* Unmerged, or it would start with other caches' pages and leave its own to them. */
static struct kmem_cache *new_cache(const struct pool *pool, const char *name)
{
	slab_flags_t flags = SLAB_NO_MERGE;

	if (pool->traits & TRAIT_TYPESAFE)
		flags |= SLAB_TYPESAFE_BY_RCU;
	if (pool->traits & TRAIT_RECLAIMABLE)
		flags |= SLAB_RECLAIM_ACCOUNT;
	if (pool->traits & (TRAIT_CHARGED | TRAIT_DIRECT))
		flags |= SLAB_ACCOUNT;
	return kmem_cache_create(name, pool->size, 0, flags,
				 pool->traits & TRAIT_DTOR ? construct : NULL);
}

static bool cache_create(struct pool *pool, const char *name)
{
	pool->handle = new_cache(pool, name);
	return pool->handle;
}

static void cache_destroy(struct pool *pool)
{
	kmem_cache_destroy(pool->handle);
}

static void *cache_alloc(struct pool *pool, gfp_t gfp)
{
	return kmem_cache_alloc(pool->handle, gfp);
}

static void cache_free(struct pool *pool, void *obj)
{
	kmem_cache_free(pool->handle, obj);
}

static void cache_free_rcu(struct pool *pool, struct retiree *obj)
{
	kfree_rcu(obj, rcu);
}

static void cache_shrink(struct pool *pool)
{
	kmem_cache_shrink(pool->handle);
}

static const struct pool_ops cache_ops = {
	cache_create, cache_destroy, cache_alloc, cache_free, cache_free_rcu, cache_shrink,
};

static bool heap_create(struct pool *pool, const char *name)
{
	return true;
}

static void heap_destroy(struct pool *pool)
{
}

static void *heap_alloc(struct pool *pool, gfp_t gfp)
{
	return kmalloc(pool->size, gfp);
}

static void heap_free(struct pool *pool, void *obj)
{
	kfree(obj);
}

static const struct pool_ops heap_ops = {
	heap_create, heap_destroy, heap_alloc, heap_free, cache_free_rcu,
};

#endif /* OBJPOOL_COMPARE_KMEM_CACHE_H */
