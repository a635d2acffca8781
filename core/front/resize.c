// SPDX-License-Identifier: GPL-2.0
/*
 * Changing the limit or the reserve of a cache that is in use.
 *
 * Whatever can fail is done first, where allocations do not see it. A reserve of a new size gets a
 * new array, the stash, and the objects that a larger reserve needs are collected there. Then the
 * gates close, the magazines are flushed, and one hold of the cache's lock makes the whole change.
 * Allocations and frees go on meanwhile, without magazines.
 *
 * Allocations may take from the old reserve at any time, and a walk empties the stash. So the
 * objects are counted again under the lock, and if they are too few the change starts over.
 */

#include <linux/rcupdate.h>

#include "../backend/backend.h"
#include "../cpu/cpu.h"
#include "../limit/limit.h"
#include "../reclaim/reclaim.h"
#include "../reserve/reserve.h"
#include "front.h"

struct change {
	unsigned long limit, reserve;
	unsigned long missing;		/* objects that the stash still needs */
};

/*
 * Work out how many more objects the stash needs. A reserve that is raised must start full, but
 * needs no more objects than the limit would let out. Any other change needs none.
 */
static void count_missing(struct objpool_cache *cache, struct change *change)
{
	unsigned long wanted = min(change->reserve, objpool_quota_room(cache));
	unsigned long have = READ_ONCE(cache->reserve.count) + cache->resize.stash.count;

	lockdep_assert_held(&cache->mutex);
	change->missing = change->reserve > cache->args.reserve ? wanted - min(wanted, have) : 0;
}

/* Move free objects from the depots and the backend to the stash, until none is missing. */
static int stash_some(struct objpool_cache *cache, struct change *change)
{
	struct objpool_reserve *stash = &cache->resize.stash;
	int err = 0;

	mutex_lock(&cache->mutex);
	/* A walk would take objects in the stash for live ones. */
	if (cache->walkers)
		err = -EBUSY;
	for (int nid = 0; !err && change->missing && nid < nr_node_ids; cond_resched()) {
		size_t n = min_t(unsigned long, change->missing, cache->layout.batch);

		n = objpool_depot_take(cache, nid, n, stash->objs + stash->count);
		stash->count += n;
		change->missing -= n;
		/* Stay on a node until it has no more. */
		nid += !n;
	}
	objpool_mutex_unlock(cache);
	return err;
}

/* Fill the stash, growing the cache as far as needed. */
static int stash_missing(struct objpool_cache *cache, struct change *change)
{
	int err;

	while (!(err = stash_some(cache, change)) && change->missing)
		if (!objpool_backend_fill(cache, objpool_mem_node(), OBJPOOL_GFP_RESERVE,
					  GFP_KERNEL))
			return -ENOMEM;
	return err;
}

/* Make the change, or return false if the stash is too small after all. */
static bool commit_change(struct objpool_cache *cache, struct change *change)
{
	struct objpool_reserve *stash = &cache->resize.stash;
	bool replaces = change->reserve != cache->args.reserve;
	unsigned long flags = objpool_lock(&cache->quota->lock);

	/* A reserve may be huge, so it is copied in steps, with interrupts let in between. */
	while (replaces && !objpool_reserve_copy_some(cache, stash, change->reserve)) {
		objpool_unlock(&cache->quota->lock, flags);
		cond_resched();
		flags = objpool_lock(&cache->quota->lock);
	}
	count_missing(cache, change);
	if (change->missing) {
		/* The caller collects more objects, and the copying then starts again. */
		objpool_reserve_copy_abort(cache);
	} else {
		if (replaces)
			objpool_reserve_replace(cache, stash, change->reserve);
		objpool_limit_change(cache, change->limit);
		WRITE_ONCE(cache->resize.has_happened, true);
		cache->resize.charge_then = atomic_long_read(&cache->quota->charged);
		objpool_workers_adapt(cache);
	}
	objpool_unlock(&cache->quota->lock, flags);
	return !change->missing;
}

/* The gates have been closed for a grace period. Return -EAGAIN if the stash needs more objects. */
static int flush_and_commit(struct objpool_cache *cache, struct change *change)
{
	lockdep_assert_held(&cache->mutex);
	if (cache->walkers)
		return -EBUSY;
	objpool_flush_cpus(cache, cpu_possible_mask);
	if (!commit_change(cache, change))
		return -EAGAIN;

	/* Loans that were made since the flush above may be more than the new limit allows. */
	objpool_flush_cpus(cache, cpu_none_mask);
	/* If the arrays were exchanged, the stash now has what did not fit in the new reserve. */
	objpool_reserve_drain(cache, &cache->resize.stash);
	objpool_reserve_top_up(cache);
	/* A change leaves the limit near. Go back to magazines at once if there is room. */
	objpool_limit_relax(cache, 0);
	return 0;
}

static int try_change(struct objpool_cache *cache, struct change *change)
{
	int err;

	/*
	 * One grace period serves twice: after it no CPU is using its magazine, and every free
	 * knows that the cache may have a reserve.
	 */
	objpool_reserve_announce(cache, change->reserve || cache->args.reserve);
	objpool_gates_close(&cache->gate);
	synchronize_rcu();
	/* A cache that has never had a limit has not kept its charge, which must be worked out. */
	if (change->limit && !objpool_quota_active(cache))
		objpool_quota_activate(cache);

	mutex_lock(&cache->mutex);
	err = flush_and_commit(cache, change);
	objpool_mutex_unlock(cache);
	objpool_gates_reopen(&cache->gate);
	objpool_reserve_announce(cache, cache->args.reserve);
	return err;
}

static int make_change(struct objpool_cache *cache, struct change *change)
{
	struct objpool_reserve *stash = &cache->resize.stash, array = {};
	int err = change->limit ? objpool_limit_prepare(cache) : 0;

	if (!err && change->reserve != cache->args.reserve)
		err = objpool_reserve_create(cache, &array, change->reserve);
	if (err)
		return err;

	/* A walk looks at the stash, under the mutex. */
	mutex_lock(&cache->mutex);
	swap(*stash, array);
	count_missing(cache, change);
	objpool_mutex_unlock(cache);
	do
		err = stash_missing(cache, change) ?: try_change(cache, change);
	while (err == -EAGAIN);

	/*
	 * Take back the array that is left over: the old one, or after a failure the new one. If
	 * memory ran out, also give back all that the cache has grown by.
	 */
	mutex_lock(&cache->mutex);
	objpool_reserve_drain(cache, stash);
	swap(*stash, array);
	objpool_trim(cache, err == -ENOMEM ? OBJPOOL_TRIM_ALL : OBJPOOL_TRIM_SURPLUS);
	/*
	 * Let the background finish: the new reserve may be short, the reaper may have to take the
	 * limit from near back to far, and waiters may fit under the new limit.
	 */
	objpool_set_pending(&cache->pending, OBJPOOL_WORK_GROW);
	objpool_set_pending(&cache->pending, OBJPOOL_WORK_REAP);
	objpool_need_handler(&cache->pending);
	objpool_mutex_unlock(cache);
	objpool_reserve_destroy(&array);
	return err;
}

/*
 * Change whichever of @limit and @reserve is not NULL. The value may come from an administrator, so
 * a bad one only gives -EINVAL, and is not reported as a misuse of the cache.
 */
static int resize(struct objpool_cache *cache, const unsigned long *limit,
		  const unsigned long *reserve, unsigned long ip)
{
	struct change change = {};
	int err = 0;

	might_sleep();
	if (cache->heap || objpool_is_dead(cache)) {
		objpool_report(&cache->log, NULL, ip, "cannot change the limit or reserve %s",
			       cache->heap ? "of a heap" : "after destroy");
		return -EINVAL;
	}

	mutex_lock(&cache->resize.mutex);
	change.limit = limit ? *limit : cache->args.limit;
	change.reserve = reserve ? *reserve : cache->args.reserve;
	if (change.limit && change.reserve > change.limit)
		err = -EINVAL;
	else if (change.limit != cache->args.limit || change.reserve != cache->args.reserve)
		err = make_change(cache, &change);
	mutex_unlock(&cache->resize.mutex);
	return err;
}

int objpool_cache_set_limit(struct objpool_cache *cache, unsigned long limit)
{
	return resize(cache, &limit, NULL, _RET_IP_);
}
EXPORT_SYMBOL_GPL(objpool_cache_set_limit);

int objpool_cache_set_reserve(struct objpool_cache *cache, unsigned long reserve)
{
	return resize(cache, NULL, &reserve, _RET_IP_);
}
EXPORT_SYMBOL_GPL(objpool_cache_set_reserve);
