// SPDX-License-Identifier: GPL-2.0
/* Putting the free objects that CPUs and depots hold back in the store, and shrinking. */

#include <linux/smp.h>

#include "../cache.h"

/*
 * Put in the store the free objects that can be had: those in the magazines of
 * @cpus, which nobody may be using, and all that are deferred or on loan.
 */
void objpool_drain_cpus(struct objpool_cache *cache, const struct cpumask *cpus)
{
	int cpu;

	lockdep_assert_held(&cache->mutex);
	objpool_complete_deferred(cache);
	if (objpool_quota_active(cache)) {
		objpool_limit_drain(cache, cpus);
		return;
	}
	for_each_cpu(cpu, cpus)
		objpool_mag_drain(cache, cpu);
}

/* Put all free objects but the reserve in the store. Nobody may be using the magazines. */
void objpool_drain(struct objpool_cache *cache)
{
	objpool_drain_cpus(cache, cpu_possible_mask);
	objpool_depots_drain(cache, true);
}

struct visit {
	struct objpool_cache *cache;
	bool missed;			/* a call had the magazine */
};

static void drain_this_cpu(void *info)
{
	struct visit *visit = info;
	struct objpool_cache *cache = visit->cache;
	int cpu = smp_processor_id();
	unsigned long flags;

	if (objpool_quota_active(cache)) {
		flags = objpool_lock(&cache->quota->lock);
		visit->missed = !objpool_recall_idle(cache, cpu);
		objpool_unlock(&cache->quota->lock, flags);
		return;
	}
	visit->missed = !objpool_mag_seize(cache, cpu);
	if (!visit->missed) {
		objpool_mag_drain(cache, cpu);
		objpool_mag_yield(cache, cpu);
	}
}

/* As objpool_drain(), with an IPI to each CPU that has used the cache lately. */
void objpool_drain_in_use(struct objpool_cache *cache)
{
	struct visit visit = { cache };
	int cpu;

	lockdep_assert_held(&cache->mutex);
	if (cache->walkers)
		return;
	objpool_for_each_cpu_racy(cpu, cpu_online_mask)
		while (objpool_mag_is_open(cache, cpu) &&
		       !smp_call_function_single(cpu, drain_this_cpu, &visit, true) && visit.missed)
			cond_resched();
	objpool_drain_cpus(cache, cpu_none_mask);
	objpool_depots_drain(cache, true);
}

unsigned long objpool_cache_shrink(struct objpool_cache *cache)
{
	unsigned long pages;

	might_sleep();
	objpool_rcu_flush(cache);

	mutex_lock(&cache->mutex);
	objpool_drain_in_use(cache);
	if (!cache->walkers)
		objpool_reserve_compact(cache);
	pages = objpool_trim(cache, OBJPOOL_TRIM_ALL);
	if (cache->backend.ops->repack)
		cache->backend.ops->repack(cache);
	mutex_unlock(&cache->mutex);
	objpool_run_pending(&cache->pending);

	/*
	 * The caller may be the client's shrinker, so no dtor ever runs here. Reclaim does not even
	 * wait for them: our own shrinker does that, as long as is worthwhile.
	 */
	if (cache->backend.release_calls_client && !(current->flags & PF_MEMALLOC))
		objpool_release_await(cache, true);
	return pages;
}
EXPORT_SYMBOL_GPL(objpool_cache_shrink);
