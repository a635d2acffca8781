/* SPDX-License-Identifier: GPL-2.0 */
/* The loops for slab's interface, which slab.c and dropin.c each compile. */
#ifndef OBJPOOL_BENCH_KMEM_CACHE_H
#define OBJPOOL_BENCH_KMEM_CACHE_H

#include <linux/mempool.h>
#include <linux/rcupdate.h>
#include <linux/slab.h>

#include "compat.h"
#include "kmalloc.h"

/* As most callers make a cache: slab may merge it with another. */
static void *slab_create(size_t size, unsigned long most)
{
	return kmem_cache_create("bench", size, 0, 0, NULL);
}

static void *unmerged_create(size_t size, unsigned long most)
{
	return kmem_cache_create("bench", size, 0, SLAB_NO_MERGE, NULL);
}

static void slab_destroy(void *pool)
{
	kmem_cache_destroy(pool);
}

static __always_inline void *slab_get(void *pool, size_t size, gfp_t gfp)
{
	return kmem_cache_alloc(pool, gfp);
}

static __always_inline void slab_put(void *pool, size_t size, void *obj)
{
	kmem_cache_free(pool, obj);
}

static __always_inline bool slab_get_bulk(void *pool, size_t n, void **objs)
{
	return kmem_cache_alloc_bulk(pool, GFP_KERNEL, n, objs);
}

static __always_inline void slab_put_bulk(void *pool, size_t n, void **objs)
{
	kmem_cache_free_bulk(pool, n, objs);
}

static bool slab_bulk(const struct bench_job *job)
{
	return loop_bulk(*job, slab_get_bulk, slab_put_bulk);
}

DEFINE_BENCH_LOOPS(slab_loops, slab_get, slab_put);

static __always_inline void *slab_get_zeroed(void *pool, size_t size, gfp_t gfp)
{
	return kmem_cache_zalloc(pool, gfp);
}

DEFINE_BENCH_LOOPS(slab_zalloc_loops, slab_get_zeroed, slab_put);

static __always_inline void *slab_get_atomic(void *pool, size_t size, gfp_t gfp)
{
	return kmem_cache_alloc(pool, GFP_ATOMIC);
}

DEFINE_BENCH_LOOPS(slab_atomic_loops, slab_get_atomic, slab_put);

static __always_inline void *slab_get_zeroed_atomic(void *pool, size_t size, gfp_t gfp)
{
	return kmem_cache_zalloc(pool, GFP_ATOMIC);
}

DEFINE_BENCH_LOOPS(slab_zalloc_atomic_loops, slab_get_zeroed_atomic, slab_put);

DEFINE_BENCH_LOOPS(slab_kfree_loops, slab_get, kmalloc_put);

static __always_inline void slab_put_rcu(void *pool, size_t size, void *obj)
{
	struct bench_retiree *retiree = obj;

	kfree_rcu(retiree, rcu);
}

DEFINE_BENCH_LOOPS(slab_kfree_rcu_loops, slab_get, slab_put_rcu);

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

#endif /* OBJPOOL_BENCH_KMEM_CACHE_H */
