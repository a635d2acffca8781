/* SPDX-License-Identifier: GPL-2.0 */
/* A user of slab and of mempools over it. slab.c and header.c each compile this. */
#ifndef OBJPOOL_MATRIX_KMEM_CACHE_H
#define OBJPOOL_MATRIX_KMEM_CACHE_H

#include <linux/list_lru.h>
#include <linux/mempool.h>
#include <linux/rcupdate.h>
#include <linux/slab.h>

#include "compat.h"
#include "loops.h"

static struct kmem_cache *create_slab(const struct matrix_pool *pool)
{
	slab_flags_t flags = pool->traits & MATRIX_MERGEABLE ? 0 : SLAB_NO_MERGE;

	if (pool->traits & MATRIX_TYPESAFE)
		flags |= SLAB_TYPESAFE_BY_RCU;
	if (pool->traits & MATRIX_ACCOUNT)
		flags |= SLAB_ACCOUNT;
	return kmem_cache_create("matrix", pool->size, 0, flags,
				 pool->traits & MATRIX_CTOR ? matrix_construct : NULL);
}

static bool create(struct matrix_pool *pool)
{
	pool->slab = create_slab(pool);
	if (!pool->slab)
		return false;
	if (!(pool->traits & MATRIX_MEMPOOL))
		pool->handle = pool->slab;
	else if (pool->traits & MATRIX_CLIENT)
		pool->handle = mempool_create(MATRIX_RESERVE, matrix_client_alloc,
					      matrix_client_free, pool->slab);
	else
		pool->handle = mempool_create_slab_pool(MATRIX_RESERVE, pool->slab);
	return pool->handle;
}

static void destroy(struct matrix_pool *pool)
{
	if (pool->traits & MATRIX_MEMPOOL)
		mempool_destroy(pool->handle);
	kmem_cache_destroy(pool->slab);
}

static __always_inline bool get(const struct matrix_job *job, void **objs)
{
	return matrix_use(objs, kmem_cache_alloc(job->handle, job->gfp));
}

static __always_inline void put(const struct matrix_job *job, void **objs)
{
	kmem_cache_free(job->handle, *objs);
}

static __always_inline bool get_on_node(const struct matrix_job *job, void **objs)
{
	return matrix_use(objs, kmem_cache_alloc_node(job->handle, job->gfp, job->node));
}

/* It has no lists for cgroups, so slab only reads it, and it needs no setting up. */
static struct list_lru lru;

static __always_inline bool get_for_lru(const struct matrix_job *job, void **objs)
{
	return matrix_use(objs, kmem_cache_alloc_lru(job->handle, &lru, job->gfp));
}

static __always_inline bool get_bulk(const struct matrix_job *job, void **objs)
{
	return kmem_cache_alloc_bulk(job->handle, job->gfp, MATRIX_BULK, objs) &&
	       matrix_use_bulk(objs);
}

static __always_inline void put_bulk(const struct matrix_job *job, void **objs)
{
	kmem_cache_free_bulk(job->handle, MATRIX_BULK, objs);
}

/* Slab's bulk calls need interrupts on. Where they are off, a user makes single calls. */
static __always_inline bool get_singly(const struct matrix_job *job, void **objs)
{
	for (int i = 0; i < MATRIX_BULK; i++) {
		if (unlikely(!get(job, objs + i))) {
			while (i--)
				put(job, objs + i);
			return false;
		}
	}
	return true;
}

static __always_inline void put_singly(const struct matrix_job *job, void **objs)
{
	for (int i = 0; i < MATRIX_BULK; i++)
		put(job, objs + i);
}

static __always_inline void put_rcu(const struct matrix_job *job, void **objs)
{
	struct matrix_object *obj = *objs;

	kfree_rcu(obj, rcu);
}

static __always_inline bool get_kmalloc(const struct matrix_job *job, void **objs)
{
	return matrix_use(objs, kmalloc(job->size, job->gfp));
}

static __always_inline void put_kfree(const struct matrix_job *job, void **objs)
{
	kfree(*objs);
}

static __always_inline bool get_pooled(const struct matrix_job *job, void **objs)
{
	return matrix_use(objs, mempool_alloc(job->handle, job->gfp));
}

/* A mempool does not take __GFP_ZERO. */
static __always_inline bool get_pooled_zeroed(const struct matrix_job *job, void **objs)
{
	void *obj = mempool_alloc(job->handle, job->gfp);

	if (likely(obj))
		memset(obj, 0, MATRIX_SIZE);
	return matrix_use(objs, obj);
}

static __always_inline void put_pooled(const struct matrix_job *job, void **objs)
{
	mempool_free(*objs, job->handle);
}

DEFINE_MATRIX_CALL(alloc, "alloc", get, put, 1);
DEFINE_MATRIX_CALL(node, "node", get_on_node, put, 1);
DEFINE_MATRIX_CALL(lru, "lru", get_for_lru, put, 1);
DEFINE_MATRIX_CALL(bulk, "bulk", get_bulk, put_bulk, MATRIX_BULK);
DEFINE_MATRIX_CALL(singly, "singly", get_singly, put_singly, MATRIX_BULK);
DEFINE_MATRIX_CALL(rcu, "rcu", get, put_rcu, 1);
DEFINE_MATRIX_CALL(unnamed, "kfree", get, put_kfree, 1);
DEFINE_MATRIX_CALL(unrelated, "kmalloc", get_kmalloc, put_kfree, 1);
DEFINE_MATRIX_CALL(pooled, "pooled", get_pooled, put_pooled, 1);
DEFINE_MATRIX_CALL(pooled_zeroed, "pooled-memset", get_pooled_zeroed, put_pooled, 1);

static const struct matrix_call *const calls[] = {
	&alloc_call, &node_call, &lru_call, &bulk_call, &singly_call, &rcu_call, &unnamed_call,
	&unrelated_call, &pooled_call, &pooled_zeroed_call, NULL
};

#endif /* OBJPOOL_MATRIX_KMEM_CACHE_H */
