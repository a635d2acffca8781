// SPDX-License-Identifier: GPL-2.0
/* objpool's caches: over its own pages, and over each kind of store. */

#include <linux/delay.h>
#include <linux/slab.h>

#include "objpool.h"
#include "loops.h"

/* With this much room above the live objects, a limit is far, or near. */
#define FAR_ROOM	100000
#define NEAR_ROOM	128

static int construct(void *obj, void *data, gfp_t gfp)
{
	matrix_construct(obj);
	return 0;
}

/* Adds the pool's reserve and limit to @args, and makes the cache. */
static bool create_cache(struct matrix_pool *pool, struct objpool_cache_args args)
{
	if (pool->traits & MATRIX_RESERVED)
		args.reserve = MATRIX_RESERVE;
	if (pool->traits & MATRIX_FAR_LIMIT)
		args.limit = pool->most + FAR_ROOM;
	if (pool->traits & MATRIX_NEAR_LIMIT)
		args.limit = pool->most + NEAR_ROOM;
	if (pool->traits & MATRIX_FIXED) {
		args.limit = max(pool->most, 1024UL);
		args.reserve = args.limit;
	}
	pool->handle = objpool_cache_create("matrix", pool->size, &args);
	return pool->handle;
}

static bool create_own(struct matrix_pool *pool)
{
	struct objpool_cache_args args = {};

	if (pool->traits & MATRIX_CTOR)
		args.ctor = construct;
	if (pool->traits & MATRIX_TYPESAFE)
		args.flags |= OBJPOOL_TYPESAFE_BY_RCU;
	if (pool->traits & MATRIX_ACCOUNT)
		args.flags |= OBJPOOL_ACCOUNT;
	return create_cache(pool, args);
}

/* For a store whose data is a kmem_cache. */
static bool create_over_slab(struct matrix_pool *pool, const struct objpool_store *store)
{
	struct objpool_cache_args args = { .store = store };

	pool->slab = matrix_create_slab(pool);
	args.data = pool->slab;
	return pool->slab && create_cache(pool, args);
}

static bool create_slab_store(struct matrix_pool *pool)
{
	return create_over_slab(pool, &objpool_slab_store);
}

static bool create_client_store(struct matrix_pool *pool)
{
	if (pool->traits & MATRIX_OPAQUE)
		return create_over_slab(pool, &matrix_opaque_store);
	if (pool->traits & MATRIX_ATOMIC_PUT)
		return create_over_slab(pool, &matrix_atomic_store);
	return create_over_slab(pool, &matrix_store);
}

static bool create_page_store(struct matrix_pool *pool)
{
	return create_cache(pool, (struct objpool_cache_args){ .store = &objpool_page_store });
}

static void destroy(struct matrix_pool *pool)
{
	objpool_cache_destroy(pool->handle);
	kmem_cache_destroy(pool->slab);
}

/* rcu_barrier() does not wait for objpool's RCU frees, and a shrink would empty the cache. */
static void await_rcu(struct matrix_pool *pool)
{
	struct objpool_stats stats;

	for (;;) {
		objpool_cache_get_stats(pool->handle, &stats);
		if (!stats.active)
			return;
		msleep(20);
	}
}

static __always_inline bool get(const struct matrix_job *job, void **objs)
{
	return matrix_use(objs, objpool_cache_alloc(job->handle, job->gfp));
}

static __always_inline void put(const struct matrix_job *job, void **objs)
{
	objpool_cache_free(job->handle, *objs);
}

DEFINE_OBJPOOL_TYPE(object, struct matrix_object, NULL, NULL)

static __always_inline bool get_typed(const struct matrix_job *job, void **objs)
{
	return matrix_use(objs, object_new(job->handle, job->gfp));
}

static __always_inline void put_typed(const struct matrix_job *job, void **objs)
{
	object_delete(job->handle, *objs);
}

static __always_inline bool get_on_node(const struct matrix_job *job, void **objs)
{
	return matrix_use(objs, objpool_cache_alloc_node(job->handle, job->gfp, job->node));
}

static __always_inline bool get_interruptible(const struct matrix_job *job, void **objs)
{
	return matrix_use(objs, objpool_cache_alloc_interruptible(job->handle, job->gfp));
}

static __always_inline bool get_bulk(const struct matrix_job *job, void **objs)
{
	return objpool_cache_alloc_bulk(job->handle, job->gfp, MATRIX_BULK, objs) &&
	       matrix_use_bulk(objs);
}

static __always_inline void put_bulk(const struct matrix_job *job, void **objs)
{
	objpool_cache_free_bulk(job->handle, MATRIX_BULK, objs);
}

static __always_inline void put_rcu(const struct matrix_job *job, void **objs)
{
	objpool_cache_free_rcu(job->handle, (struct matrix_object *)*objs, rcu);
}

DEFINE_MATRIX_CALL(alloc, "alloc", get, put, 1);
DEFINE_MATRIX_CALL(typed, "typed", get_typed, put_typed, 1);
DEFINE_MATRIX_CALL(node, "node", get_on_node, put, 1);
DEFINE_MATRIX_CALL(interruptible, "interruptible", get_interruptible, put, 1);
DEFINE_MATRIX_CALL(bulk, "bulk", get_bulk, put_bulk, MATRIX_BULK);
DEFINE_MATRIX_CALL(rcu, "rcu", get, put_rcu, 1);

static const struct matrix_call *const calls[] = {
	&alloc_call, &typed_call, &node_call, &interruptible_call, &bulk_call, &rcu_call, NULL
};

const struct matrix_allocator matrix_own = {
	"own", MATRIX_SIZE, create_own, destroy, await_rcu, calls
};

const struct matrix_allocator matrix_slab_store = {
	"slab-store", MATRIX_SIZE, create_slab_store, destroy, await_rcu, calls
};

const struct matrix_allocator matrix_client_store = {
	"client-store", MATRIX_SIZE, create_client_store, destroy, await_rcu, calls
};

const struct matrix_allocator matrix_page_store = {
	"page-store", PAGE_SIZE, create_page_store, destroy, await_rcu, calls
};
