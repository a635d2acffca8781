// SPDX-License-Identifier: GPL-2.0
/* Giving memory back: on request, when idle, under pressure, and when a CPU goes. */

#include <linux/cpuhotplug.h>
#include <linux/rcupdate.h>

#include "../compat.h"
#include "../cache.h"

#define POLL_TIME	DIV_ROUND_UP(HZ, 100)

static struct shrinker *shrinker;
static enum cpuhp_state cpuhp_state;

/*
 * Put in the store the free objects that can be had: those in the magazines of
 * @cpus, which nobody may be using, and all that are deferred or on loan.
 */
static void drain_cpus(struct objpool_cache *cache, const struct cpumask *cpus)
{
	unsigned long flags;
	int cpu;

	lockdep_assert_held(&cache->mutex);
	flags = objpool_lock(&cache->quota->lock);
	objpool_quota_catch_up(cache);
	objpool_unlock(&cache->quota->lock, flags);

	if (objpool_has_limit(cache)) {
		objpool_limit_drain(cache, cpus);
		return;
	}
	for_each_cpu(cpu, cpus)
		objpool_mag_drain(cache, cpu);
}

/* Put all free objects but the reserve in the store. Nobody may be using the magazines. */
void objpool_drain(struct objpool_cache *cache)
{
	drain_cpus(cache, cpu_possible_mask);
	objpool_depots_drain(cache);
}

/* Close the gates if a magazine needs draining. After a true, wait for a grace period. */
static bool begin_drain(struct objpool_cache *cache)
{
	bool in_use = objpool_mags_in_use(cache);

	if (in_use)
		objpool_gates_close(&cache->gate);
	return in_use;
}

/* Drain a cache that is in use. That reaches the magazines only if the gates are @closed. */
static void finish_drain(struct objpool_cache *cache, bool closed)
{
	lockdep_assert_held(&cache->mutex);
	if (!cache->walkers) {
		drain_cpus(cache, closed ? cpu_possible_mask : cpu_none_mask);
		objpool_depots_drain(cache);
	}
	if (closed)
		objpool_gates_reopen(&cache->gate);
}

/* As objpool_store_trim(), but the reserve has first call on what is free. */
static bool trim_cache(struct objpool_cache *cache, bool all, struct list_head *gone)
{
	lockdep_assert_held(&cache->mutex);
	if (cache->walkers || objpool_is_fixed(&cache->args))
		return false;
	objpool_reserve_top_up(cache);
	return objpool_store_trim(cache, all, gone);
}

/*
 * Take a drain one step further, and return whether it is done. The grace period
 * is polled for, so that neither a thread nor destroy waits for it.
 */
static bool advance_drain(struct objpool_cache *cache)
{
	struct objpool_reaper *reaper = &cache->reaper;

	if (!reaper->draining && begin_drain(cache)) {
		reaper->draining = true;
		reaper->rcu_cookie = start_poll_synchronize_rcu();
	}
	if (reaper->draining && !poll_state_synchronize_rcu(reaper->rcu_cookie))
		return false;

	finish_drain(cache, reaper->draining);
	reaper->draining = false;
	WRITE_ONCE(reaper->drained, jiffies);
	return true;
}

/*
 * Runs every few seconds for as long as the cache has a magazine in use, a depot
 * or an empty slab. Once a whole period has gone by with no call, it gives all
 * of them back and stops, so an idle cache wakes no CPU.
 */
static void reap_work(struct work_struct *work)
{
	struct objpool_cache *cache = container_of(work, struct objpool_cache, workers.reap.work);
	struct objpool_reaper *reaper = &cache->reaper;
	bool pressed = atomic_read(&reaper->pressed), idle, again;
	struct objpool_stats stats;
	LIST_HEAD(gone);

	objpool_wish_taken(&cache->kick, OBJPOOL_WISH_REAP);
	objpool_cache_get_stats(cache, &stats);
	idle = stats.allocs + stats.frees == reaper->calls;
	reaper->calls = stats.allocs + stats.frees;

	mutex_lock(&cache->mutex);
	if ((idle || pressed || reaper->draining) && !advance_drain(cache)) {
		mutex_unlock(&cache->mutex);
		objpool_reap_in(cache, POLL_TIME);
		return;
	}
	if (pressed)
		atomic_set(&reaper->pressed, 0);
	if (!cache->walkers)
		objpool_limit_relax(cache, OBJPOOL_IDLE_TIME);
	again = trim_cache(cache, pressed, &gone) || !idle || cache->walkers;
	mutex_unlock(&cache->mutex);

	if (again)
		objpool_wish(&cache->kick, OBJPOOL_WISH_REAP);
	objpool_kick(&cache->kick);
	objpool_store_release(cache, &gone);
}

void objpool_reaper_init(struct objpool_cache *cache)
{
	cache->reaper.drained = jiffies - HZ;
	objpool_workers_init(cache, reap_work);
}

/* Have the reap work drain the cache and release all that it can, at most once a second. */
static void hurry_reaper(struct objpool_cache *cache)
{
	bool lately = jiffies - READ_ONCE(cache->reaper.drained) < HZ;

	if (!objpool_kick_is_stopped(&cache->kick) && !atomic_xchg(&cache->reaper.pressed, 1))
		objpool_reap_in(cache, lately ? HZ : 0);
}

unsigned long objpool_cache_shrink(struct objpool_cache *cache)
{
	LIST_HEAD(gone);
	bool closed;

	might_sleep();
	/* From the owner's own shrinker, where a dtor must not run. */
	if (cache->args.dtor && (current->flags & PF_MEMALLOC)) {
		hurry_reaper(cache);
		return 0;
	}

	objpool_rcu_flush(cache);
	closed = begin_drain(cache);
	if (closed)
		synchronize_rcu();

	mutex_lock(&cache->mutex);
	finish_drain(cache, closed);
	trim_cache(cache, true, &gone);
	mutex_unlock(&cache->mutex);

	objpool_kick(&cache->kick);
	return objpool_store_release(cache, &gone);
}
EXPORT_SYMBOL_GPL(objpool_cache_shrink);

/* The empty slabs' pages, and a guess at those that only magazines and depots hold. */
static unsigned long reclaimable_pages(struct objpool_cache *cache)
{
	unsigned long cached = cache->layout.batch * num_online_cpus();
	struct objpool_usage usage;
	int nid;

	if (objpool_is_fixed(&cache->args))
		return 0;
	objpool_store_usage(cache, NUMA_NO_NODE, &usage);
	/* Once the reap work rests, nothing is cached. */
	if (!objpool_is_wished(&cache->kick, OBJPOOL_WISH_REAP) &&
	    !work_busy(&cache->workers.reap.work))
		return usage.empty_pages;

	objpool_for_each_nid(nid)
		cached += READ_ONCE(cache->nodes[nid].depot.count);
	return usage.empty_pages +
	       DIV_ROUND_UP(min(usage.out, cached) * cache->layout.stride, PAGE_SIZE);
}

static unsigned long shrinker_count(struct shrinker *unused, struct shrink_control *sc)
{
	struct objpool_cache *cache;
	unsigned long pages = 0;

	if (!down_read_trylock(&objpool_caches_lock))
		return 0;
	objpool_for_each_cache(cache)
		pages += reclaimable_pages(cache);
	up_read(&objpool_caches_lock);
	return pages;
}

/* Free memory is worth more than any empty slab, so one scan takes them all. */
static unsigned long shrinker_scan(struct shrinker *unused, struct shrink_control *sc)
{
	struct objpool_cache *cache;
	unsigned long pages = 0;

	if (!down_read_trylock(&objpool_caches_lock))
		return SHRINK_STOP;
	objpool_for_each_cache(cache) {
		LIST_HEAD(gone);

		if (!reclaimable_pages(cache))
			continue;
		/* A dtor and a grace period are for the worker. */
		if (!cache->args.dtor && !(cache->args.flags & OBJPOOL_TYPESAFE_BY_RCU) &&
		    mutex_trylock(&cache->mutex)) {
			if (!cache->walkers)
				objpool_depots_drain(cache);
			trim_cache(cache, true, &gone);
			mutex_unlock(&cache->mutex);
			pages += objpool_store_release(cache, &gone);
		}
		hurry_reaper(cache);
		objpool_kick(&cache->kick);
	}
	up_read(&objpool_caches_lock);

	mm_account_reclaimed_pages(pages);
	return pages ?: SHRINK_STOP;
}

static int cpu_dead(unsigned int cpu)
{
	struct objpool_cache *cache;

	down_read(&objpool_caches_lock);
	/* What the CPU could no longer ask for. First, as a mutex's holder may wait for it. */
	objpool_for_each_cache(cache) {
		objpool_kick(&cache->kick);
		cond_resched();
	}
	objpool_for_each_cache(cache) {
		mutex_lock(&cache->mutex);
		drain_cpus(cache, cpumask_of(cpu));
		mutex_unlock(&cache->mutex);
		objpool_kick(&cache->kick);
		cond_resched();
	}
	up_read(&objpool_caches_lock);
	return 0;
}

int __init objpool_reclaim_init(void)
{
	static const struct shrinker ops __initconst = {
		.count_objects = shrinker_count,
		.scan_objects = shrinker_scan,
		.seeks = 1,
	};
	int state;

	state = cpuhp_setup_state_nocalls(CPUHP_BP_PREPARE_DYN, "objpool:dead", NULL, cpu_dead);
	if (state < 0)
		return state;
	cpuhp_state = state;

	shrinker = objpool_shrinker_start(&ops);
	if (!shrinker) {
		cpuhp_remove_state_nocalls(cpuhp_state);
		return -ENOMEM;
	}
	return 0;
}

void objpool_reclaim_exit(void)
{
	objpool_shrinker_stop(shrinker);
	cpuhp_remove_state_nocalls(cpuhp_state);
}
