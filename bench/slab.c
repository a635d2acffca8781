// SPDX-License-Identifier: GPL-2.0
/* The contestants built on the kernel's slab allocator. */

#include <linux/mempool.h>

#include "compat.h"
#include "kmem_cache.h"

static void *unmerged_create(size_t size, unsigned long most)
{
	return kmem_cache_create("bench", size, 0, SLAB_NO_MERGE, NULL);
}

#ifdef BENCH_HAS_SHEAVES
static void *sheaves_create(size_t size, unsigned long most)
{
	struct kmem_cache_args args = { .sheaf_capacity = 128 };

	return kmem_cache_create("bench", size, &args, SLAB_NO_MERGE);
}
#else
#define sheaves_create NULL
#endif

static __always_inline void *slab_get_zeroed(void *pool, size_t size, gfp_t gfp)
{
	return kmem_cache_zalloc(pool, gfp);
}

DEFINE_BENCH_LOOPS(slab_zalloc_loops, slab_get_zeroed, slab_put);

/* kmalloc() has no handle, but NULL would mean failure. */
static void *kmalloc_create(size_t size, unsigned long most)
{
	return ZERO_SIZE_PTR;
}

static void kmalloc_destroy(void *pool)
{
}

static __always_inline void *kmalloc_get(void *pool, size_t size, gfp_t gfp)
{
	return kmalloc(size, gfp);
}

static __always_inline void kmalloc_put(void *pool, size_t size, void *obj)
{
	kfree(obj);
}

DEFINE_BENCH_LOOPS(kmalloc_loops, kmalloc_get, kmalloc_put);

static void *slab_pool_create(size_t size, unsigned long most)
{
	struct kmem_cache *cache = unmerged_create(size, most);
	mempool_t *pool = cache ? mempool_create_slab_pool(BENCH_RESERVE, cache) : NULL;

	if (!pool)
		kmem_cache_destroy(cache);
	return pool;
}

static void slab_pool_destroy(void *pool)
{
	struct kmem_cache *cache = ((mempool_t *)pool)->pool_data;

	mempool_destroy(pool);
	kmem_cache_destroy(cache);
}

static __always_inline void *mempool_get(void *pool, size_t size, gfp_t gfp)
{
	return mempool_alloc(pool, gfp);
}

static __always_inline void mempool_put(void *pool, size_t size, void *obj)
{
	mempool_free(obj, pool);
}

DEFINE_BENCH_LOOPS(mempool_loops, mempool_get, mempool_put);

const struct bench_allocator bench_slab[] = {
	{ "kmem_cache", unmerged_create, slab_destroy, &slab_loops, slab_bulk },
	{ "merged", slab_create, slab_destroy, &slab_loops, slab_bulk },
	{ "sheaves", sheaves_create, slab_destroy, &slab_loops, slab_bulk },
	{ "kmem_cache_zalloc", unmerged_create, slab_destroy, &slab_zalloc_loops },
	{ "kmalloc", kmalloc_create, kmalloc_destroy, &kmalloc_loops },
	{ "mempool", slab_pool_create, slab_pool_destroy, &mempool_loops },
	{}
};
