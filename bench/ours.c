// SPDX-License-Identifier: GPL-2.0
/* The contestants from objpool.h. */

#include <linux/minmax.h>
#include <linux/slab.h>

#include "objpool.h"
#include "compat.h"
#include "loops.h"

/* The least size of a pool with a limit. */
#define POOL_OBJECTS	1024UL

static void *plain_create(size_t size, unsigned long most)
{
	return objpool_cache_create("bench", size, NULL);
}

static void *reserve_create(size_t size, unsigned long most)
{
	struct objpool_cache_args args = { .reserve = BENCH_RESERVE };

	return objpool_cache_create("bench", size, &args);
}

static void *limit_create(size_t size, unsigned long most)
{
	struct objpool_cache_args args = { .limit = max(2 * most, POOL_OBJECTS) };

	return objpool_cache_create("bench", size, &args);
}

static void *fixed_create(size_t size, unsigned long most)
{
	struct objpool_cache_args args = { .limit = max(most, POOL_OBJECTS) };

	args.reserve = args.limit;
	return objpool_cache_create("bench", size, &args);
}

static void cache_destroy(void *pool)
{
	objpool_cache_destroy(pool);
}

static void cache_compact(const struct bench_job *job)
{
	for (void **obj = job->objs; obj < job->objs + job->count; obj++) {
		void *new = objpool_cache_relocate(job->pool, *obj);

		if (new) {
			memcpy(new, *obj, job->size);
			objpool_cache_free(job->pool, *obj);
			*obj = new;
		}
	}
	objpool_cache_shrink(job->pool);
}

/* One case runs at a time. */
static struct kmem_cache *backing;

static void *stored_create(size_t size, unsigned long most)
{
	struct objpool_cache_args args = { .store = &objpool_slab_store };
	struct objpool_cache *cache;

	backing = kmem_cache_create("bench", size, 0, SLAB_NO_MERGE, NULL);
	args.data = backing;
	cache = backing ? objpool_cache_create("bench", size, &args) : NULL;
	if (!cache)
		kmem_cache_destroy(backing);
	return cache;
}

static void stored_destroy(void *pool)
{
	objpool_cache_destroy(pool);
	kmem_cache_destroy(backing);
}

static __always_inline void *cache_get(void *pool, size_t size, gfp_t gfp)
{
	return objpool_cache_alloc(pool, gfp);
}

static __always_inline void *cache_get_zeroed(void *pool, size_t size, gfp_t gfp)
{
	return objpool_cache_zalloc(pool, gfp);
}

static __always_inline void cache_put(void *pool, size_t size, void *obj)
{
	objpool_cache_free(pool, obj);
}

static __always_inline void cache_put_rcu(void *pool, size_t size, void *obj)
{
	objpool_cache_free_rcu(pool, (struct bench_retiree *)obj, rcu);
}

static __always_inline bool cache_get_bulk(void *pool, size_t n, void **objs)
{
	return objpool_cache_alloc_bulk(pool, GFP_KERNEL, n, objs);
}

static __always_inline void cache_put_bulk(void *pool, size_t n, void **objs)
{
	objpool_cache_free_bulk(pool, n, objs);
}

static bool cache_bulk(const struct bench_job *job)
{
	return loop_bulk(*job, cache_get_bulk, cache_put_bulk);
}

DEFINE_BENCH_LOOPS(cache_loops, cache_get, cache_put);
DEFINE_BENCH_LOOPS(zalloc_loops, cache_get_zeroed, cache_put);
DEFINE_BENCH_LOOPS(rcu_loops, cache_get, cache_put_rcu);

static void *heap_create(size_t size, unsigned long most)
{
	return objpool_heap_create("bench", NULL);
}

static void *heap_limit_create(size_t size, unsigned long most)
{
	struct objpool_heap_args args = { .limit = max(2 * most, POOL_OBJECTS) * ALIGN(size, 8) };

	return objpool_heap_create("bench", &args);
}

static void heap_destroy(void *pool)
{
	objpool_heap_destroy(pool);
}

/* The size is hidden so that every call looks up its class, as kmalloc() must. */
static __always_inline void *heap_get(void *pool, size_t size, gfp_t gfp)
{
	asm volatile("" : "+r" (size));
	return objpool_heap_alloc(pool, size, gfp);
}

static __always_inline void heap_put(void *pool, size_t size, void *obj)
{
	asm volatile("" : "+r" (size));
	objpool_heap_free(pool, obj, size);
}

DEFINE_BENCH_LOOPS(heap_loops, heap_get, heap_put);

const struct bench_allocator bench_ours[] = {
	{ "objpool", plain_create, cache_destroy, &cache_loops, cache_bulk,
	  .compact = cache_compact },
	{ "reserve", reserve_create, cache_destroy, &cache_loops, cache_bulk },
	{ "limit", limit_create, cache_destroy, &cache_loops, cache_bulk },
	{ "fixed", fixed_create, cache_destroy, &cache_loops, cache_bulk },
	{ "slab_store", stored_create, stored_destroy, &cache_loops, cache_bulk },
	{ "zalloc", plain_create, cache_destroy, &zalloc_loops },
	{ "rcu", plain_create, cache_destroy, &rcu_loops },
	{ "heap", heap_create, heap_destroy, &heap_loops },
	{ "heap_limit", heap_limit_create, heap_destroy, &heap_loops },
	{}
};
