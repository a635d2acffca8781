// SPDX-License-Identifier: GPL-2.0
/* The kernel's side: kmem_cache, mempool and kmalloc(). */

#include <linux/mempool.h>

#include "kmem_cache.h"

/* Near enough to the most that kmalloc() allows, and 10^7 leaves nearly as much. */
#define MEMPOOL_MOST	500001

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

/* A mempool refuses a reserve of 10^7, since its array comes from kmalloc(). */
static int fixed_set_reserve(struct pool *pool, unsigned long n)
{
	return mempool_resize(pool->handle, n % MEMPOOL_MOST);
}

static const struct pool_ops fixed_ops = {
	fixed_create, fixed_destroy, fixed_alloc, fixed_free, .set_reserve = fixed_set_reserve,
};

const struct pool_ops *slab_ops(unsigned int traits)
{
	if (traits & TRAIT_HEAP)
		return &heap_ops;
	return traits & TRAIT_FIXED ? &fixed_ops : &cache_ops;
}
