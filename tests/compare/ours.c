// SPDX-License-Identifier: GPL-2.0
/* objpool's side. */

#include <linux/delay.h>

#include "objpool.h"
#include "compare.h"
#include "tests/compat.h"

#define FAR_LIMIT	10000000
#define LOW_LIMIT	10000

static int construct(void *obj, void *data, gfp_t gfp)
{
	*(long *)obj = 0;
	return 0;
}

static void destruct(void *obj, void *data)
{
	struct pool *pool = data;

	if (pool->traits & TRAIT_SLEEPY)
		usleep_range(1000, 1100);
	if (pool->traits & TRAIT_BLOCKED)
		wait_for_completion_state(&dtors_unblocked, TASK_IDLE);
	*(long *)obj = -1;
}

static size_t get_one(void *data, gfp_t gfp, size_t n, void **objs)
{
	struct pool *pool = data;

	*objs = kmalloc(pool->size, gfp);
	return !!*objs;
}

static void put_each(void *pool, size_t n, void **objs)
{
	while (n--) {
		destruct(objs[n], pool);
		kfree(objs[n]);
	}
}

static const struct objpool_store client_store = { get_one, put_each };

static bool cache_create(struct pool *pool, const char *name)
{
	struct objpool_cache_args args = { .data = pool };

	pool->backing = NULL;
	if (pool->traits & TRAIT_DIRECT) {
		pool->backing = kmem_cache_create(name, pool->size, 0, SLAB_ACCOUNT | SLAB_NO_MERGE,
						  NULL);
		args.store = &objpool_slab_store;
		args.data = pool->backing;
	}
	if (pool->traits & TRAIT_PUT)
		args.store = &client_store;
	if (pool->traits & TRAIT_CHARGED)
		args.flags |= OBJPOOL_ACCOUNT;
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
	if (!pool->handle)
		kmem_cache_destroy(pool->backing);
	return pool->handle;
}

static void cache_destroy(struct pool *pool)
{
	objpool_cache_destroy(pool->handle);
	kmem_cache_destroy(pool->backing);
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

static int cache_set_reserve(struct pool *pool, unsigned long n)
{
	return objpool_cache_set_limit(pool->handle, 0) ?:
	       objpool_cache_set_reserve(pool->handle, n);
}

static const struct pool_ops cache_ops = {
	cache_create, cache_destroy, cache_alloc, cache_free, cache_free_rcu, cache_shrink,
	cache_set_reserve,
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
