// SPDX-License-Identifier: GPL-2.0
/* The contestants built on the kernel's slab allocator. */

#include "compat.h"
#include "kmem_cache.h"

#ifdef BENCH_HAS_SHEAVES
static void *sheaves_create(size_t size, unsigned long most)
{
	struct kmem_cache_args args = { .sheaf_capacity = 128 };

	return kmem_cache_create("bench", size, &args, SLAB_NO_MERGE);
}
#else
#define sheaves_create NULL
#endif

static void slab_compact(const struct bench_job *job)
{
	kmem_cache_shrink(job->pool);
}

noinline void *bench_core_kmalloc(size_t size, gfp_t gfp)
{
	return kmalloc(size, gfp);
}

noinline void bench_core_kfree(const void *obj)
{
	kfree(obj);
}

const struct bench_allocator bench_slab[] = {
	{ "kmem_cache", unmerged_create, slab_destroy, &slab_loops, slab_bulk,
	  .compact = slab_compact },
	{ "merged", slab_create, slab_destroy, &slab_loops, slab_bulk },
	{ "sheaves", sheaves_create, slab_destroy, &slab_loops, slab_bulk },
	{ "kmem_cache_zalloc", unmerged_create, slab_destroy, &slab_zalloc_loops },
	{ "kmem_cache_atomic", unmerged_create, slab_destroy, &slab_atomic_loops },
	{ "kmem_cache_zalloc_atomic", unmerged_create, slab_destroy, &slab_zalloc_atomic_loops },
	{ "kmem_cache_kfree", unmerged_create, slab_destroy, &slab_kfree_loops },
	{ "kmem_cache_kfree_rcu", unmerged_create, slab_destroy, &slab_kfree_rcu_loops },
	KMALLOC_ALLOCATORS(""),
	{ "mempool", slab_pool_create, slab_pool_destroy, &mempool_loops },
	{}
};
