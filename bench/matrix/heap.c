// SPDX-License-Identifier: GPL-2.0
/* objpool's heaps. */

#include <linux/sizes.h>

#include "objpool.h"
#include "loops.h"

static bool create(struct matrix_pool *pool)
{
	struct objpool_heap_args args = {};

	if (pool->traits & MATRIX_FAR_LIMIT)
		args.limit = SZ_256M;
	if (pool->traits & MATRIX_ACCOUNT)
		args.flags = OBJPOOL_ACCOUNT;
	pool->handle = objpool_heap_create("matrix", &args);
	return pool->handle;
}

static void destroy(struct matrix_pool *pool)
{
	objpool_heap_destroy(pool->handle);
}

/* The size is hidden so that every call looks up its class, as kmalloc() must. */
static __always_inline bool get(const struct matrix_job *job, void **objs)
{
	size_t size = job->size;

	asm volatile("" : "+r" (size));
	return matrix_use(objs, objpool_heap_alloc(job->handle, size, job->gfp));
}

static __always_inline void put(const struct matrix_job *job, void **objs)
{
	size_t size = job->size;

	asm volatile("" : "+r" (size));
	objpool_heap_free(job->handle, *objs, size);
}

DEFINE_MATRIX_CALL(alloc, "alloc", get, put, 1);

static const struct matrix_call *const calls[] = { &alloc_call, NULL };

const struct matrix_allocator matrix_heap = { "heap", MATRIX_SIZE, create, destroy, NULL, calls };
