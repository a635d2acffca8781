// SPDX-License-Identifier: GPL-2.0
/*
 * The reaper, which gives back what caches have stopped using. There is one for
 * all. Every few seconds it visits each cache that has a magazine in use, a depot
 * or an empty slab, and once none has, it stops, and wakes no CPU.
 *
 * To get at other CPUs' magazines it closes the gates and waits for a grace period,
 * which all caches of a round share. So it disturbs no isolated CPU.
 */

#include <linux/rcupdate.h>

#include "../backend/backend.h"
#include "../cpu/cpu.h"
#include "../limit/limit.h"
#include "reclaim.h"

#define PERIOD		(2 * HZ)

static void reap_work(struct work_struct *work);
static DECLARE_DELAYED_WORK(reaper_work, reap_work);
static bool pressed;

/* See that there is a next round. If one is queued already, it keeps its time. */
void objpool_reaper_arm(void)
{
	queue_delayed_work(objpool_free_wq, &reaper_work, PERIOD);
}

/* Memory is short: have the next round drain every cache. */
void objpool_reaper_press(void)
{
	WRITE_ONCE(pressed, true);
}

static unsigned long slabs_in_use(struct objpool_cache *cache)
{
	struct objpool_usage usage = objpool_backend_usage(cache, NUMA_NO_NODE);

	return !usage.slabs ? 0 : (usage.pages - usage.empty_pages) >> cache->layout.order;
}

/*
 * Whether a good part of the slabs may be in use only for the few objects that
 * magazines have of each. If the last drain left as many, they were not, unless
 * most of the objects that held them then have been freed since.
 */
static bool may_be_pinned(struct objpool_cache *cache, unsigned long active)
{
	unsigned long slabs = slabs_in_use(cache);
	bool as_before = slabs == cache->reaper.slabs && active >= cache->reaper.active / 2;
	int nid;

	/* A backend that has no slabs to count is sparse for one round only. */
	if (slabs && (as_before || slabs > 8UL * cache->layout.batch * num_online_cpus()))
		return false;
	objpool_for_each_nid(nid)
		if (cache->backend.ops->is_sparse(cache, nid))
			return true;
	return false;
}

/* Decide what this round does to the cache. Return whether that takes a grace period. */
static bool begin_visit(struct objpool_cache *cache, bool short_of_memory)
{
	struct objpool_reaper *reaper = &cache->reaper;
	struct objpool_stats stats;

	objpool_clear_pending(&cache->pending, OBJPOOL_WORK_REAP);
	objpool_cache_get_stats(cache, &stats);
	reaper->visiting = true;
	reaper->idle = stats.allocs + stats.frees == reaper->calls;
	reaper->calls = stats.allocs + stats.frees;
	reaper->drains = reaper->idle || short_of_memory || may_be_pinned(cache, stats.active);
	if (reaper->drains)
		reaper->active = stats.active;
	reaper->closed = reaper->drains && objpool_mags_in_use(cache);
	if (reaper->closed)
		objpool_gates_close(&cache->gate);
	return reaper->closed;
}

static void finish_visit(struct objpool_cache *cache, bool short_of_memory)
{
	const struct objpool_backend_ops *ops = cache->backend.ops;
	struct objpool_reaper *reaper = &cache->reaper;
	bool again;

	mutex_lock(&cache->mutex);
	if (!cache->walkers) {
		if (reaper->drains) {
			objpool_flush_cpus(cache,
					   reaper->closed ? cpu_possible_mask : cpu_none_mask);
			reaper->slabs = slabs_in_use(cache);
		}
		objpool_depots_drain(cache, reaper->drains);
		objpool_limit_relax(cache, PERIOD);
	}
	if (reaper->closed)
		objpool_gates_reopen(&cache->gate);
	again = objpool_backend_fade_wanted(cache, short_of_memory);
	objpool_trim(cache, short_of_memory ? OBJPOOL_TRIM_ALL : OBJPOOL_TRIM_IDLE);
	if (reaper->idle && ops->repack)
		ops->repack(cache);
	again |= !reaper->idle || ops->will_trim(cache);
	if (again)
		objpool_set_pending(&cache->pending, OBJPOOL_WORK_REAP);
	reaper->visiting = false;
	objpool_mutex_unlock(cache);
}

static void reap_work(struct work_struct *work)
{
	bool short_of_memory = READ_ONCE(pressed), closed = false;
	struct objpool_cache *cache;

	WRITE_ONCE(pressed, false);

	down_read(&objpool_caches_lock);
	objpool_for_each_cache(cache) {
		if (objpool_is_pending(&cache->pending, OBJPOOL_WORK_REAP) && !objpool_is_dead(cache))
			closed |= begin_visit(cache, short_of_memory);
		cond_resched();
	}
	/* A destroy does not wait for this. Its cache is simply gone from the list. */
	up_read(&objpool_caches_lock);
	if (closed)
		synchronize_rcu();

	down_read(&objpool_caches_lock);
	objpool_for_each_cache(cache) {
		if (cache->reaper.visiting && !objpool_is_dead(cache))
			finish_visit(cache, short_of_memory);
		cond_resched();
	}
	up_read(&objpool_caches_lock);
}

void objpool_reaper_exit(void)
{
	cancel_delayed_work_sync(&reaper_work);
}
