// SPDX-License-Identifier: GPL-2.0
/* objpool's side. */

#include "objpool.h"
#include "compare.h"

#define FAR_LIMIT	10000000
#define LOW_LIMIT	10000

static int construct(void *obj, void *data, gfp_t gfp)
{
	*(long *)obj = 0;
	return 0;
}

static void destruct(void *obj, void *data)
{
	*(long *)obj = -1;
}

static bool cache_create(struct pool *pool, const char *name)
{
	struct objpool_cache_args args = {};

	if (pool->traits & TRAIT_DTOR) {
		args.ctor = construct;
		args.dtor = destruct;
	}
	if (pool->traits & TRAIT_TYPESAFE)
		args.flags |= OBJPOOL_TYPESAFE_BY_RCU;
	if (pool->traits & TRAIT_RECLAIMABLE)
		args.flags |= OBJPOOL_RECLAIMABLE;
	if (pool->traits & TRAIT_LIMIT)
		args.limit = FAR_LIMIT;
	if (pool->traits & TRAIT_SKIPPING) {
		args.flags |= OBJPOOL_LIMIT_SKIPS_RETIRED;
		args.limit = LOW_LIMIT;
	}
	if (pool->traits & TRAIT_FIXED) {
		args.reserve = FIXED_OBJECTS;
		args.limit = FIXED_OBJECTS;
	}
	pool->handle = objpool_cache_create(name, pool->size, &args);
	return pool->handle;
}

static void cache_destroy(struct pool *pool)
{
	objpool_cache_destroy(pool->handle);
}

static void *cache_alloc(struct pool *pool, gfp_t gfp)
{
	return objpool_cache_alloc(pool->handle, gfp);
}

static void cache_free(struct pool *pool, void *obj)
{
	objpool_cache_free(pool->handle, obj);
}

static void cache_free_rcu(struct pool *pool, struct retiree *obj)
{
	objpool_cache_free_rcu(pool->handle, obj, rcu);
}

static void cache_shrink(struct pool *pool)
{
	objpool_cache_shrink(pool->handle);
}

static const struct pool_ops cache_ops = {
	cache_create, cache_destroy, cache_alloc, cache_free, cache_free_rcu, cache_shrink,
};

static bool heap_create(struct pool *pool, const char *name)
{
	pool->handle = objpool_heap_create(name, NULL);
	return pool->handle;
}

static void heap_destroy(struct pool *pool)
{
	objpool_heap_destroy(pool->handle);
}

static void *heap_alloc(struct pool *pool, gfp_t gfp)
{
	return objpool_heap_alloc(pool->handle, pool->size, gfp);
}

static void heap_free(struct pool *pool, void *obj)
{
	objpool_heap_free(pool->handle, obj, pool->size);
}

static const struct pool_ops heap_ops = { heap_create, heap_destroy, heap_alloc, heap_free };

const struct pool_ops *our_ops(unsigned int traits)
{
	return traits & TRAIT_HEAP ? &heap_ops : &cache_ops;
}
