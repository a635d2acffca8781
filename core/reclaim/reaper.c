// SPDX-License-Identifier: GPL-2.0
/*
 * The reaper, which gives back the memory that caches have stopped using. One work item serves all
 * caches. Every PERIOD it makes a round of those that have OBJPOOL_WORK_REAP pending, because they
 * have an open magazine or free memory. Once no cache asks for a visit, the reaper stops, and wakes
 * no CPU.
 *
 * To flush other CPUs' magazines, the reaper closes the cache's gates and waits for a grace period.
 * That needs no IPI, and so disturbs no isolated CPU. A round has two passes, so that all caches
 * share one grace period between them.
 */

#include <linux/rcupdate.h>

#include "../backend/backend.h"
#include "../cpu/cpu.h"
#include "../limit/limit.h"
#include "reclaim.h"

#define PERIOD		(2 * HZ)

static void reap_work(struct work_struct *work);
static DECLARE_DELAYED_WORK(reaper_work, reap_work);
static unsigned long pressure_at;	/* in jiffies, or 0 once a round has answered it */

/* See that there is a next round. If one is queued already, it keeps its time. */
void objpool_reaper_arm(void)
{
	queue_delayed_work(objpool_free_wq, &reaper_work, PERIOD);
}

/* Memory is short: have the next round take all free memory from the caches that it visits. */
void objpool_reaper_note_pressure(void)
{
	WRITE_ONCE(pressure_at, jiffies ?: 1);
}

/* About how many slabs are not empty. 0 for a backend that has no slabs. */
static unsigned long slabs_in_use(struct objpool_cache *cache)
{
	struct objpool_usage usage = objpool_backend_usage(cache, NUMA_NO_NODE);

	return !usage.slabs ? 0 : (usage.pages - usage.empty_pages) >> cache->layout.order;
}

/*
 * Whether a busy cache's magazines are worth flushing, because the few free objects that they hold
 * may be all that keeps many slabs from being empty. @active is the number of live objects.
 */
static bool may_be_pinned(struct objpool_cache *cache, unsigned long active)
{
	unsigned long slabs = slabs_in_use(cache);
	bool as_before = slabs == cache->reaper.slabs && active >= cache->reaper.active / 2;
	int nid;

	/*
	 * A flush is of no use if the last one left as many slabs, unless over half of the objects
	 * that were live then have been freed since. Nor is it if all magazines together could pin
	 * less than an eighth of the slabs. A backend without slabs needs neither test, as it is
	 * sparse for one round only.
	 */
	if (slabs && (as_before || slabs > 8UL * cache->layout.batch * num_online_cpus()))
		return false;
	objpool_for_each_nid(nid)
		if (cache->backend.ops->is_sparse(cache, nid))
			return true;
	return false;
}

/*
 * The first pass: decide what this round does to the cache. Return true if its gates have been
 * closed, so that finish_visit() must come after a grace period.
 */
static bool begin_visit(struct objpool_cache *cache, bool short_of_memory)
{
	struct objpool_reaper *reaper = &cache->reaper;
	struct objpool_stats stats;

	objpool_clear_pending(&cache->pending, OBJPOOL_WORK_REAP);
	objpool_cache_get_stats(cache, &stats);
	reaper->visiting = true;
	/* A cache is idle if it has had no allocation or free since the last visit. */
	reaper->idle = stats.allocs + stats.frees == reaper->calls;
	reaper->calls = stats.allocs + stats.frees;
	reaper->flushes = reaper->idle || short_of_memory || may_be_pinned(cache, stats.active);
	if (reaper->flushes)
		reaper->active = stats.active;
	/*
	 * Loans and depots can be emptied at any time. Only open magazines need the gates closed.
	 */
	reaper->closed = reaper->flushes && objpool_mags_in_use(cache);
	if (reaper->closed)
		objpool_gates_close(&cache->gate);
	return reaper->closed;
}

/* The second pass: flush and trim the cache, and ask for another visit if it needs one. */
static void finish_visit(struct objpool_cache *cache, bool short_of_memory)
{
	const struct objpool_backend_ops *ops = cache->backend.ops;
	struct objpool_reaper *reaper = &cache->reaper;
	bool again;

	mutex_lock(&cache->mutex);
	/* During a walk the free objects must stay where they are. */
	if (!cache->walkers) {
		if (reaper->flushes) {
			objpool_flush_cpus(cache,
					   reaper->closed ? cpu_possible_mask : cpu_none_mask);
			reaper->slabs = slabs_in_use(cache);
		}
		objpool_depots_drain(cache, reaper->flushes);
		objpool_limit_relax(cache, PERIOD);
	}
	if (reaper->closed)
		objpool_gates_reopen(&cache->gate);
	again = !short_of_memory && objpool_backend_fade_wanted(cache);
	objpool_trim(cache, short_of_memory ? OBJPOOL_TRIM_ALL : OBJPOOL_TRIM_IDLE);
	if (reaper->idle && ops->repack)
		ops->repack(cache);
	/*
	 * Come back until the cache is idle and has nothing more to give. Its next use asks anew.
	 */
	again |= !reaper->idle || ops->will_trim(cache);
	if (again)
		objpool_set_pending(&cache->pending, OBJPOOL_WORK_REAP);
	reaper->visiting = false;
	objpool_mutex_unlock(cache);
}

static void reap_work(struct work_struct *work)
{
	unsigned long pressure = xchg(&pressure_at, 0);
	/* If the reaper had stopped, the last pressure may be hours old. */
	bool short_of_memory = pressure && jiffies - pressure < 2 * PERIOD, closed = false;
	struct objpool_cache *cache;

	down_read(&objpool_caches_lock);
	objpool_for_each_cache(cache) {
		if (objpool_is_pending(&cache->pending, OBJPOOL_WORK_REAP) &&
		    !objpool_is_dead(cache))
			closed |= begin_visit(cache, short_of_memory);
		cond_resched();
	}
	/*
	 * Drop the lock, so that a destroy need not wait for our grace period. The second pass then
	 * misses that cache, or finds it dead.
	 */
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
