// SPDX-License-Identifier: GPL-2.0
/* The peer of a heap: kmalloc(), or for large objects kvmalloc(). */

#include <linux/mm.h>
#include <linux/slab.h>

#include "loops.h"

static bool create(struct matrix_pool *pool)
{
	return true;
}

static void destroy(struct matrix_pool *pool)
{
}

static __always_inline bool get(const struct matrix_job *job, void **objs)
{
	return matrix_use(objs, kmalloc(job->size, job->gfp));
}

static __always_inline void put(const struct matrix_job *job, void **objs)
{
	kfree(*objs);
}

static __always_inline bool get_large(const struct matrix_job *job, void **objs)
{
	return matrix_use(objs, kvmalloc(job->size, job->gfp));
}

static __always_inline void put_large(const struct matrix_job *job, void **objs)
{
	kvfree(*objs);
}

DEFINE_MATRIX_CALL(alloc, "alloc", get, put, 1);
DEFINE_MATRIX_CALL(large, "kvmalloc", get_large, put_large, 1);

static const struct matrix_call *const calls[] = { &alloc_call, &large_call, NULL };

const struct matrix_allocator matrix_kmalloc = {
	"kmalloc", MATRIX_SIZE, create, destroy, NULL, calls
};
