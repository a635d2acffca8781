// SPDX-License-Identifier: GPL-2.0
/* The kernel's side: kmem_cache, mempool and kmalloc(). */

#include <linux/mempool.h>
#include <linux/rcupdate.h>
#include <linux/slab.h>

#include "compare.h"
#include "compat.h"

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

static void *alloc_until_made(gfp_t gfp, void *data)
{
	struct pool *pool = data;

	return pool->handle ? NULL : kmalloc(pool->size, gfp);
}

static bool fixed_create(struct pool *pool, const char *name)
{
	pool->handle = NULL;
	pool->backing = NULL;
	if (pool->traits & TRAIT_DRY) {
		pool->handle = mempool_create(FIXED_OBJECTS, alloc_until_made, mempool_kfree, pool);
	} else if (pool->traits & TRAIT_PRIVATE) {
		pool->backing = new_cache(pool, name);
		if (pool->backing)
			pool->handle = mempool_create_slab_pool(FIXED_OBJECTS, pool->backing);
		if (!pool->handle)
			kmem_cache_destroy(pool->backing);
	} else {
		pool->handle = mempool_create_kmalloc_pool(FIXED_OBJECTS, pool->size);
	}
	return pool->handle;
}

static void fixed_destroy(struct pool *pool)
{
	mempool_destroy(pool->handle);
	kmem_cache_destroy(pool->backing);
}

static void *fixed_alloc(struct pool *pool, gfp_t gfp)
{
	return mempool_alloc(pool->handle, gfp);
}

static void fixed_free(struct pool *pool, void *obj)
{
	mempool_free(obj, pool->handle);
}

static const struct pool_ops fixed_ops = { fixed_create, fixed_destroy, fixed_alloc, fixed_free };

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

static const struct pool_ops heap_ops = { heap_create, heap_destroy, heap_alloc, heap_free };

const struct pool_ops *slab_ops(unsigned int traits)
{
	if (traits & TRAIT_HEAP)
		return &heap_ops;
	return traits & TRAIT_FIXED ? &fixed_ops : &cache_ops;
}
