// SPDX-License-Identifier: GPL-2.0
/*
 * A node's depot: an array of free objects in front of the backend.
 *
 * It takes a magazine's overflow, and hands it to the next refill on any of the node's CPUs,
 * without looking up a slab or touching an object. Few caches need one. So the grow work makes it
 * at the first refill after an overflow, and it goes when the cache falls idle.
 */

#include "../backend/backend.h"
#include "../observe/observe.h"
#include "cpu.h"

#define DEPOT_MAX	2048
#define DEPOT_BYTES	SZ_4M

void objpool_depots_init(struct objpool_cache *cache)
{
	unsigned int capacity = min_t(size_t, DEPOT_BYTES / cache->layout.stride, DEPOT_MAX);
	int nid;

	objpool_for_each_nid(nid) {
		struct objpool_depot *depot = &cache->nodes[nid].depot;

		objpool_lock_init(&depot->lock, OBJPOOL_RANK_DEPOT);
		depot->capacity = cache->backend.has_nodes ? capacity : 0;
	}
}

static void change_count(struct objpool_cache *cache, struct objpool_depot *depot, long n)
{
	objpool_assert_held(&depot->lock);
	WRITE_ONCE(depot->count, depot->count + n);
	depot->idle = min(depot->idle, depot->count);
	this_cpu_add(objpool_idle_bytes, n * cache->layout.stride);
}

static size_t depot_pop(struct objpool_cache *cache, struct objpool_depot *depot, size_t n,
			void **objs)
{
	unsigned long flags;

	if (!READ_ONCE(depot->count) || !objpool_lock_or_try(&depot->lock, flags))
		return 0;
	n = min_t(size_t, n, depot->count);
	if (n) {
		change_count(cache, depot, -n);
		memcpy(objs, depot->objs + depot->count, n * sizeof(*objs));
	}
	objpool_unlock(&depot->lock, flags);
	return n;
}

/* Take up to @n objects, at most a magazine's worth, of node @nid: the depot's first. */
size_t objpool_depot_take(struct objpool_cache *cache, int nid, size_t n, void **objs)
{
	struct objpool_depot *depot = &cache->nodes[nid].depot;
	size_t got = depot_pop(cache, depot, n, objs);

	if (got == n)
		return n;
	if (unlikely(READ_ONCE(depot->wanted)))
		objpool_set_pending(&cache->pending, OBJPOOL_WORK_GROW);
	return got + objpool_backend_take(cache, nid, n - got, objs + got);
}

/* The objects that objpool_depot_take() would find. It is read without a lock. */
unsigned long objpool_depot_nr_free(struct objpool_cache *cache, int nid)
{
	return READ_ONCE(cache->nodes[nid].depot.count) + objpool_backend_nr_free(cache, nid);
}

/* Take all of @n objects of node @nid, at most a magazine's worth, or none. */
bool objpool_depot_push(struct objpool_cache *cache, int nid, size_t n, void *const *objs)
{
	struct objpool_depot *depot = &cache->nodes[nid].depot;
	unsigned long flags;
	bool fits;

	/* Sparse slabs fill up or empty only if their objects reach them, so we stand aside. */
	if (READ_ONCE(depot->count) + n > depot->capacity ||
	    cache->backend.ops->is_sparse(cache, nid) || !objpool_lock_or_try(&depot->lock, flags))
		return false;

	fits = depot->objs && depot->count + n <= depot->capacity;
	if (fits) {
		memcpy(depot->objs + depot->count, objs, n * sizeof(*objs));
		change_count(cache, depot, n);
	} else if (!depot->objs) {
		WRITE_ONCE(depot->wanted, true);
	}
	objpool_unlock(&depot->lock, flags);
	return fits;
}

/*
 * As objpool_backend_put(), but to the depot of @nid if that takes them all. @nid is the node of
 * all the objects, or NUMA_NO_NODE if that is not known.
 */
size_t objpool_depot_put(struct objpool_cache *cache, int nid, size_t n, void *const *objs)
{
	if (nid != NUMA_NO_NODE && objpool_depot_push(cache, nid, n, objs))
		return n;
	return objpool_backend_put(cache, n, objs);
}

/* Make the depot of @nid, if a magazine has overflowed for want of it. For the grow work only. */
void objpool_depot_create(struct objpool_cache *cache, int nid)
{
	struct objpool_depot *depot = &cache->nodes[nid].depot;
	unsigned long flags;
	bool wanted;
	void **objs;

	flags = objpool_lock(&depot->lock);
	wanted = depot->wanted;
	objpool_unlock(&depot->lock, flags);
	if (!wanted)
		return;

	objs = kmalloc_array_node(depot->capacity, sizeof(*objs),
				  GFP_NOWAIT | __GFP_NOMEMALLOC | __GFP_NOWARN, nid);
	objpool_hook_array(cache, objs);

	flags = objpool_lock(&depot->lock);
	WRITE_ONCE(depot->wanted, false);
	depot->objs = objs;
	objpool_set_pending(&cache->pending, OBJPOOL_WORK_REAP);
	objpool_unlock(&depot->lock, flags);
}

/*
 * Send up to @n objects on to the backend, and return how many went. The count falls only once the
 * backend has them. So an allocation that looks in the depot and then in the backend cannot miss
 * them, and fail for that.
 */
static size_t drain_some(struct objpool_cache *cache, int nid, size_t n)
{
	struct objpool_depot *depot = &cache->nodes[nid].depot;
	unsigned long flags;
	size_t done;

	if (!objpool_lock_or_try(&depot->lock, flags))
		return 0;
	n = min_t(size_t, n, depot->count);
	done = objpool_backend_put_some(cache, nid, n, depot->objs + depot->count - n);
	change_count(cache, depot, -done);
	objpool_unlock(&depot->lock, flags);
	return done;
}

/* In a sparse backend each object in the depot may pin a slab. If so, send some of them on. */
void objpool_depot_drain_if_sparse(struct objpool_cache *cache, int nid)
{
	struct objpool_depot *depot = &cache->nodes[nid].depot;

	if (READ_ONCE(depot->count) && cache->backend.ops->is_sparse(cache, nid))
		drain_some(cache, nid, SIZE_MAX);
}

/*
 * Put the depots' objects back in the backend: @all, or as many as nobody has needed since the last
 * call. With @all, also free the depots that stay empty.
 */
void objpool_depots_drain(struct objpool_cache *cache, bool all)
{
	int nid;

	lockdep_assert_held(&cache->mutex);
	objpool_for_each_nid(nid) {
		struct objpool_depot *depot = &cache->nodes[nid].depot;
		size_t left = all ? READ_ONCE(depot->count) : objpool_read_racy(depot->idle), done;
		unsigned long flags;
		void **objs = NULL;

		while (left && (done = drain_some(cache, nid, left)))
			left -= done;

		flags = objpool_lock(&depot->lock);
		depot->idle = depot->count;
		if (all && !depot->count)
			swap(objs, depot->objs);
		objpool_unlock(&depot->lock, flags);
		kfree(objs);
	}
}
