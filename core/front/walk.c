// SPDX-License-Identifier: GPL-2.0
/*
 * Visiting and dropping all objects. Nothing records which objects are live:
 * once every free one is back in its slab, the live ones are the rest.
 */

#include <linux/bitmap.h>

#include "../cache.h"

/* Put all free objects in their slabs and keep them there. Return how many the reserve had. */
unsigned long objpool_walk_begin(struct objpool_cache *cache)
{
	unsigned long reserved;

	might_sleep();
	objpool_rcu_flush(cache);

	mutex_lock(&cache->mutex);
	cache->walkers++;
	objpool_pin(cache);
	objpool_drain(cache);
	reserved = cache->reserve.count;
	objpool_reserve_drain(cache, &cache->reserve);
	objpool_reserve_drain(cache, &cache->resize.stash);
	mutex_unlock(&cache->mutex);
	return reserved;
}

void objpool_walk_end(struct objpool_cache *cache)
{
	mutex_lock(&cache->mutex);
	/* An outer walk would take the objects of the reserve for live ones. */
	if (!--cache->walkers && !objpool_reserve_top_up(cache))
		objpool_set_pending(&cache->pending, OBJPOOL_WORK_GROW);
	objpool_unpin(cache);
	objpool_trim(cache, OBJPOOL_TRIM_SURPLUS);
	mutex_unlock(&cache->mutex);
	objpool_run_pending(&cache->pending);
}

static bool can_walk(struct objpool_cache *cache, const char *call, unsigned long ip)
{
	if (cache->args.store)
		objpool_report(&cache->log, NULL, ip, "%s needs objpool's own pages, not a store",
			       call);
	return !cache->args.store;
}

static int visit_slab(struct objpool_slab *slab, int (*fn)(void *obj, void *arg), void *arg)
{
	DECLARE_BITMAP(map, OBJPOOL_MAX_SLOTS);
	unsigned int slot;
	int ret;

	if (!slab->out)
		return 0;
	/* Better to miss live objects than to pass free ones for live. */
	if (!objpool_slab_free_map(slab, map) || slab->lost) {
		objpool_report(&slab->cache->log, NULL, 0,
			       "corrupt free list in the slab at %p, which is left out of a walk",
			       slab->base);
		return 0;
	}

	for_each_clear_bit(slot, map, slab->slots) {
		ret = fn(objpool_object(slab, slot), arg);
		if (ret)
			return ret;
	}
	return 0;
}

int objpool_cache_for_each(struct objpool_cache *cache, int (*fn)(void *obj, void *arg), void *arg)
{
	struct objpool_slab *slab;
	int ret = 0;

	if (!can_walk(cache, "for_each", _RET_IP_))
		return -EOPNOTSUPP;
	objpool_walk_begin(cache);
	objpool_for_each_slab(slab, cache) {
		ret = visit_slab(slab, fn, arg);
		if (ret)
			break;
	}
	objpool_walk_end(cache);
	return ret;
}
EXPORT_SYMBOL_GPL(objpool_cache_for_each);

struct reset {
	struct objpool_cache *cache;
	unsigned long ip;
};

static int run_free_hooks(void *obj, void *arg)
{
	struct reset *reset = arg;

	objpool_hook_free(reset->cache, obj, reset->cache->layout.size, reset->ip);
	return 0;
}

void objpool_cache_reset(struct objpool_cache *cache)
{
	struct reset reset = { cache, _RET_IP_ };
	struct objpool_slab *slab;
	unsigned long flags;
	long freed = 0;

	if (!can_walk(cache, "reset", reset.ip))
		return;
	objpool_walk_begin(cache);
	objpool_for_each_slab(slab, cache) {
		if (!slab->out)
			continue;
		debug_check_no_locks_freed(slab->base, slab->slots * cache->layout.stride);
		if (objpool_slow(&cache->gate, OBJPOOL_SLOW_ON_FREE))
			visit_slab(slab, run_free_hooks, &reset);

		freed += objpool_slab_reset(slab);
	}

	objpool_count_frees(&cache->counts, freed);
	flags = objpool_lock(&cache->quota->lock);
	objpool_quota_charge(cache, -freed);
	objpool_unlock(&cache->quota->lock, flags);
	objpool_walk_end(cache);
}
EXPORT_SYMBOL_GPL(objpool_cache_reset);
