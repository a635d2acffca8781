/* SPDX-License-Identifier: GPL-2.0 */
/* The loops for kmem_cache, which slab.c and dropin.c each compile. */
#ifndef OBJPOOL_BENCH_KMEM_CACHE_H
#define OBJPOOL_BENCH_KMEM_CACHE_H

#include <linux/slab.h>

#include "loops.h"

/* As most callers make a cache: slab may merge it with another. */
static void *slab_create(size_t size, unsigned long most)
{
	return kmem_cache_create("bench", size, 0, 0, NULL);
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

#endif /* OBJPOOL_BENCH_KMEM_CACHE_H */
