// SPDX-License-Identifier: GPL-2.0
/*
 * Walks: visiting all live objects, or freeing them all at once. Nothing records which objects are
 * live. So a walk puts every free object back in its slab, and the live ones are the rest.
 */

#include "../backend/backend.h"
#include "../calls/calls.h"
#include "../limit/limit.h"
#include "../reclaim/reclaim.h"
#include "../reserve/reserve.h"
#include "front.h"

/*
 * Put all free objects in their slabs, and keep them there until objpool_walk_end(). The cache has
 * no other user. Walks may nest. Return how many objects the reserve had.
 */
unsigned long objpool_walk_begin(struct objpool_cache *cache)
{
	unsigned long reserved;

	might_sleep();
	/* An object that is waiting for its grace period would look live. */
	objpool_rcu_flush(cache);

	mutex_lock(&cache->mutex);
	/*
	 * The mutex is not held during the walk. @walkers keeps the workers and reclaim from moving
	 * free objects, and the pin keeps them from freeing slabs.
	 */
	cache->walkers++;
	cache->backend.ops->pin(cache, 1);
	objpool_flush_unused(cache);
	reserved = cache->reserve.count;
	objpool_reserve_drain(cache, &cache->reserve);
	objpool_reserve_drain(cache, &cache->resize.stash);
	objpool_mutex_unlock(cache);
	return reserved;
}

void objpool_walk_end(struct objpool_cache *cache)
{
	mutex_lock(&cache->mutex);
	/*
	 * Only the last walk to end refills the reserve. A walk that is still going on would take
	 * the reserve's objects for live ones.
	 */
	if (!--cache->walkers && !objpool_reserve_top_up(cache))
		objpool_set_pending(&cache->pending, OBJPOOL_WORK_GROW);
	cache->backend.ops->pin(cache, -1);
	objpool_trim(cache, OBJPOOL_TRIM_SURPLUS);
	objpool_mutex_unlock(cache);
}

/* Return 0 if the caller at @ip may make this @call, or else report it. */
static int check_walk(struct objpool_cache *cache, const char *call, unsigned long ip)
{
	if (!cache->backend.ops->for_each) {
		objpool_report(&cache->log, NULL, ip, "%s needs objpool's own pages, not a store",
			       call);
		return -EOPNOTSUPP;
	}
	/* A late free leaves its object in place, so a walk would take that for a live one. */
	if (objpool_is_dead(cache)) {
		objpool_report(&cache->log, NULL, ip, "%s after destroy", call);
		return -EINVAL;
	}
	return 0;
}

int objpool_cache_for_each(struct objpool_cache *cache, int (*fn)(void *obj, void *arg), void *arg)
{
	int ret = check_walk(cache, "for_each", _RET_IP_);

	if (ret)
		return ret;
	objpool_walk_begin(cache);
	ret = cache->backend.ops->for_each(cache, fn, arg);
	objpool_walk_end(cache);
	return ret;
}
EXPORT_SYMBOL_GPL(objpool_cache_for_each);

void objpool_cache_reset(struct objpool_cache *cache)
{
	unsigned long flags;
	long freed;

	if (check_walk(cache, "reset", _RET_IP_))
		return;
	objpool_walk_begin(cache);
	freed = cache->backend.ops->reset(cache, _RET_IP_);
	/* The objects have not been through a free, so count and uncharge them here. */
	objpool_count_frees(cache, freed);
	flags = objpool_lock(&cache->quota->lock);
	objpool_charge(cache, -freed);
	objpool_unlock(&cache->quota->lock, flags);
	objpool_walk_end(cache);
}
EXPORT_SYMBOL_GPL(objpool_cache_reset);
