// SPDX-License-Identifier: GPL-2.0
/*
 * Visiting and dropping all objects. Nothing records which objects are live:
 * once every free one is back in its slab, the live ones are the rest.
 */

#include "../backend/backend.h"
#include "../calls/calls.h"
#include "../limit/limit.h"
#include "../reclaim/reclaim.h"
#include "../reserve/reserve.h"
#include "front.h"

/* Put all free objects in their slabs and keep them there. Return how many the reserve had. */
unsigned long objpool_walk_begin(struct objpool_cache *cache)
{
	unsigned long reserved;

	might_sleep();
	objpool_rcu_flush(cache);

	mutex_lock(&cache->mutex);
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
	/* An outer walk would take the objects of the reserve for live ones. */
	if (!--cache->walkers && !objpool_reserve_top_up(cache))
		objpool_set_pending(&cache->pending, OBJPOOL_WORK_GROW);
	cache->backend.ops->pin(cache, -1);
	objpool_trim(cache, OBJPOOL_TRIM_SURPLUS);
	objpool_mutex_unlock(cache);
}

static bool can_walk(struct objpool_cache *cache, const char *call, unsigned long ip)
{
	if (!cache->backend.ops->for_each)
		objpool_report(&cache->log, NULL, ip, "%s needs objpool's own pages, not a store",
			       call);
	return cache->backend.ops->for_each;
}

int objpool_cache_for_each(struct objpool_cache *cache, int (*fn)(void *obj, void *arg), void *arg)
{
	int ret;

	if (!can_walk(cache, "for_each", _RET_IP_))
		return -EOPNOTSUPP;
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

	if (!can_walk(cache, "reset", _RET_IP_))
		return;
	objpool_walk_begin(cache);
	freed = cache->backend.ops->reset(cache, _RET_IP_);
	objpool_count_frees(cache, freed);
	flags = objpool_lock(&cache->quota->lock);
	objpool_charge(cache, -freed);
	objpool_unlock(&cache->quota->lock, flags);
	objpool_walk_end(cache);
}
EXPORT_SYMBOL_GPL(objpool_cache_reset);
