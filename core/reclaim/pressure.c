// SPDX-License-Identifier: GPL-2.0
/* What the machine asks of all caches: when memory is short or gone, or a part of it leaves. */

#include <linux/cpuhotplug.h>
#include <linux/memory.h>
#include <linux/oom.h>
#include <linux/ratelimit.h>

#include "../backend/backend.h"
#include "../calls/calls.h"
#include "../compat.h"
#include "../cpu/cpu.h"
#include "../limit/limit.h"
#include "reclaim.h"

#define OOM_PATIENCE	(2 * HZ)
#define OOM_REPRIEVE	(5 * HZ)
#define OOM_NAMES	5

static struct shrinker *shrinker;
static enum cpuhp_state cpuhp_state;

/* Give back the empty slabs, after draining the depots, and the @magazines too. */
static unsigned long reclaim_and_unlock(struct objpool_cache *cache, bool magazines)
{
	unsigned long pages;

	if (magazines)
		objpool_flush_in_use(cache);
	else if (!cache->walkers)
		objpool_depots_drain(cache, true);
	pages = objpool_trim(cache, OBJPOOL_TRIM_ALL);
	objpool_mutex_unlock(cache);
	cond_resched();
	return pages;
}

/* Only a @hard one waits for the mutex, and has the magazines. Count the pages free or doomed. */
unsigned long objpool_reclaim_cache(struct objpool_cache *cache, bool hard)
{
	if (hard)
		mutex_lock(&cache->mutex);
	else if (!mutex_trylock(&cache->mutex))
		return 0;
	return reclaim_and_unlock(cache, hard);
}

/* For reclaim, which waits for no lock. Return the pages that are free already. */
static unsigned long reclaim_caches(bool magazines)
{
	struct objpool_cache *cache;
	unsigned long pages = 0, trimmed;

	if (!down_read_trylock(&objpool_caches_lock))
		return 0;
	objpool_for_each_cache(cache) {
		if (objpool_has_no_surplus(cache) || !mutex_trylock(&cache->mutex))
			continue;
		trimmed = reclaim_and_unlock(cache, magazines);
		pages += cache->backend.release_in_worker || objpool_is_rcu_delayed(cache) ? 0 : trimmed;
	}
	up_read(&objpool_caches_lock);
	return pages;
}

static unsigned long idle_pages(void)
{
	return max_t(long, objpool_sum(&objpool_idle_bytes), 0) / PAGE_SIZE;
}

/* This runs for all reclaim, so it does not look at any cache. */
static unsigned long shrinker_count(struct shrinker *unused, struct shrink_control *sc)
{
	return idle_pages() + objpool_discarded_pages();
}

/* Free memory is worth more than any empty slab, so one scan takes them all. */
static unsigned long shrinker_scan(struct shrinker *unused, struct shrink_control *sc)
{
	unsigned long pages = idle_pages() ? reclaim_caches(false) : 0;

	objpool_reaper_press();
	/* Or reclaim would go on to empty the cache of a client whose slabs are on their way. */
	if (pages < SWAP_CLUSTER_MAX) {
		unsigned long released = objpool_release_wait();

		objpool_credit_reclaim(released);
		pages += released;
	}
	sc->nr_scanned = max(pages, sc->nr_to_scan);
	return pages ?: SHRINK_STOP;
}

/* The pages that will be free once a lock, a dtor or a grace period is out of the way. */
static unsigned long pages_on_their_way(void)
{
	struct objpool_cache *cache;
	unsigned long pages = idle_pages() + objpool_discarded_pages();

	if (!down_read_trylock(&objpool_caches_lock))
		return ULONG_MAX;
	objpool_for_each_cache(cache)
		pages += objpool_rcu_backlog(cache) * cache->layout.stride / PAGE_SIZE;
	up_read(&objpool_caches_lock);
	return pages;
}

static void name_largest(void)
{
	struct {
		struct objpool_cache *cache;
		struct objpool_stats stats;
	} top[OOM_NAMES] = {}, one;
	struct objpool_cache *cache;

	if (!down_read_trylock(&objpool_caches_lock))
		return;
	objpool_for_each_cache(cache) {
		one.cache = cache;
		objpool_cache_get_stats(cache, &one.stats);
		for (int i = 0; i < OOM_NAMES; i++)
			if (one.stats.pages > top[i].stats.pages)
				swap(one, top[i]);
	}
	for (int i = 0; i < OOM_NAMES && top[i].cache; i++)
		pr_warn("%s: holds %lu kB as memory runs out, with %lu of %lu objects live\n",
			top[i].cache->log.name, top[i].stats.pages << (PAGE_SHIFT - 10),
			top[i].stats.active, top[i].stats.total);
	up_read(&objpool_caches_lock);
}

/* Return the pages that became free, after waiting for a useful number if they are to come. */
static unsigned long free_all_possible(void)
{
	unsigned long start = objpool_sum(&objpool_pages_released), pages;
	unsigned long end = jiffies + OOM_PATIENCE;
	bool more;

	do {
		reclaim_caches(true);
		objpool_release_rcu_delayed();
		more = pages_on_their_way() >= SWAP_CLUSTER_MAX && time_before(jiffies, end);
		if (more)
			schedule_timeout_uninterruptible(DIV_ROUND_UP(HZ, 100));
		pages = objpool_sum(&objpool_pages_released) - start;
	} while (more && pages < SWAP_CLUSTER_MAX);
	return pages;
}

/*
 * Nothing is killed while we have memory to give. But a busy cache may keep taking
 * it back, which must not put the killer off for ever. So a few pages do not count,
 * and nothing does once memory has been out for seconds on end.
 */
static int oom_event(struct notifier_block *block, unsigned long unused, void *freed)
{
	static DEFINE_RATELIMIT_STATE(ratelimit, DEFAULT_RATELIMIT_INTERVAL,
				      DEFAULT_RATELIMIT_BURST);
	static unsigned long first, last;	/* under the killer's lock */
	unsigned long pages = 0;

	if (jiffies - last > HZ)
		first = jiffies;
	if (jiffies - first < OOM_REPRIEVE)
		pages = free_all_possible();
	last = jiffies;

	if (pages >= SWAP_CLUSTER_MAX) {
		*(unsigned long *)freed += pages;
	} else if (!*(unsigned long *)freed) {
		first = jiffies;
		if (___ratelimit(&ratelimit, KBUILD_MODNAME))
			name_largest();
	}
	return NOTIFY_OK;
}

/* Last, so that it sees what the others have freed. */
static struct notifier_block oom_notifier = { .notifier_call = oom_event, .priority = INT_MIN };

/*
 * This cannot help a block that has a page of ours to go offline, since the kernel gives up on
 * such a block before it tells anyone. As slab's does, it makes room for the pages that will move.
 */
static void give_all_back(void)
{
	struct objpool_cache *cache;

	down_read(&objpool_caches_lock);
	objpool_for_each_cache(cache)
		objpool_reclaim_cache(cache, true);
	up_read(&objpool_caches_lock);
}

static int memory_event(struct notifier_block *block, unsigned long action, void *unused)
{
	if (action == MEM_GOING_OFFLINE)
		give_all_back();
	else if (action == MEM_GOING_ONLINE)
		objpool_update_linear_end();
	else if (action == MEM_ONLINE || action == MEM_OFFLINE)
		objpool_update_mem_nodes();
	return NOTIFY_OK;
}

/* First, so that slab's own shrink finds what we have given back to a kmem_cache. */
static struct notifier_block memory_notifier = {
	.notifier_call = memory_event,
	.priority = INT_MAX,
};

static int cpu_dead(unsigned int cpu)
{
	struct objpool_cache *cache;

	down_read(&objpool_caches_lock);
	/* What the CPU could no longer ask for. First, as a mutex's holder may wait for it. */
	objpool_for_each_cache(cache) {
		objpool_run_pending(&cache->pending);
		cond_resched();
	}
	objpool_for_each_cache(cache) {
		mutex_lock(&cache->mutex);
		objpool_flush_cpus(cache, cpumask_of(cpu));
		objpool_mutex_unlock(cache);
		cond_resched();
	}
	up_read(&objpool_caches_lock);
	return 0;
}

int __init objpool_pressure_init(void)
{
	static const struct shrinker ops __initconst = {
		.count_objects = shrinker_count,
		.scan_objects = shrinker_scan,
		.seeks = 1,
		.batch = 1,
	};
	int state;

	state = cpuhp_setup_state_nocalls(CPUHP_BP_PREPARE_DYN, "objpool:dead", NULL, cpu_dead);
	if (state < 0)
		return state;
	cpuhp_state = state;

	shrinker = objpool_shrinker_start(&ops, NULL);
	if (!shrinker) {
		cpuhp_remove_state_nocalls(cpuhp_state);
		return -ENOMEM;
	}
	register_oom_notifier(&oom_notifier);
	register_memory_notifier(&memory_notifier);
	objpool_update_mem_nodes();
	objpool_update_linear_end();
	return 0;
}

void objpool_pressure_exit(void)
{
	unregister_memory_notifier(&memory_notifier);
	unregister_oom_notifier(&oom_notifier);
	objpool_shrinker_stop(shrinker);
	cpuhp_remove_state_nocalls(cpuhp_state);
}
