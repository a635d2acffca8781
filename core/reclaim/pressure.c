// SPDX-License-Identifier: GPL-2.0
/*
 * Events that concern all caches: memory pressure (the shrinker), an OOM kill that is about to
 * happen, and the hotplug of memory and CPUs.
 */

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

#define OOM_WAIT	(2 * HZ)	/* how long one call of the notifier waits for pages */
#define OOM_MAX_DELAY	(5 * HZ)	/* for how long calls in a row may put off a kill */
#define OOM_NAMES	5		/* how many caches are logged before a kill */

static struct shrinker *shrinker;
static enum cpuhp_state cpuhp_state;

/*
 * Drain the depots, flush the @magazines too if asked, and trim all free memory. The caller has
 * taken the cache's mutex, which this drops.
 */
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

/*
 * Give back one cache's free memory. Only a @hard reclaim waits for the mutex, and flushes the
 * magazines. Return the pages that were freed or put on the discard list.
 */
unsigned long objpool_reclaim_cache(struct objpool_cache *cache, bool hard)
{
	if (hard)
		mutex_lock(&cache->mutex);
	else if (!mutex_trylock(&cache->mutex))
		return 0;
	return reclaim_and_unlock(cache, hard);
}

/*
 * Give back the free memory of all caches, skipping those whose mutex is taken: reclaim must not
 * wait for our locks. Return the pages that are free by now.
 */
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
		/* Pages that still need the release worker or a grace period are not free yet. */
		if (!cache->backend.release_in_worker && !objpool_is_rcu_delayed(cache))
			pages += trimmed;
	}
	up_read(&objpool_caches_lock);
	return pages;
}

/* The memory in all empty slabs and depots. A racy sum of per-CPU counts can be negative. */
static unsigned long idle_pages(void)
{
	return max_t(long, objpool_sum(&objpool_idle_bytes), 0) / PAGE_SIZE;
}

/* Every pass of reclaim calls this, so it reads only global counts, and looks at no cache. */
static unsigned long shrinker_count(struct shrinker *unused, struct shrink_control *sc)
{
	return idle_pages() + objpool_discarded_pages();
}

/* Free memory is worth more than any empty slab, so one scan takes them all. */
static unsigned long shrinker_scan(struct shrinker *unused, struct shrink_control *sc)
{
	unsigned long pages = idle_pages() ? reclaim_caches(false) : 0;

	/* The magazines are left to the reaper, which can flush them without IPIs. */
	objpool_reaper_note_pressure();
	/*
	 * Wait a little for the release worker. Reclaim would otherwise see no progress, and go on
	 * to evict more of a client's objects while the slabs of the last ones are about to be
	 * freed.
	 */
	if (pages < SWAP_CLUSTER_MAX) {
		unsigned long released = objpool_release_wait();

		objpool_credit_reclaim(released);
		pages += released;
	}
	sc->nr_scanned = max(pages, sc->nr_to_scan);
	return pages ?: SHRINK_STOP;
}

/*
 * The pages that may soon be free: those that a taken mutex kept from us, those on discard lists,
 * and those of RCU frees that are waiting for a grace period.
 */
static unsigned long pages_on_their_way(void)
{
	struct objpool_cache *cache;
	unsigned long pages = idle_pages() + objpool_discarded_pages();

	/* A cache is leaving the list. We cannot tell, so have the caller try again. */
	if (!down_read_trylock(&objpool_caches_lock))
		return ULONG_MAX;
	objpool_for_each_cache(cache)
		pages += objpool_rcu_backlog(cache) * cache->layout.stride / PAGE_SIZE;
	up_read(&objpool_caches_lock);
	return pages;
}

/* Log the OOM_NAMES caches that have the most pages. */
static void log_largest_caches(void)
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
		/* Insert the cache into @top, which is sorted with the largest first. */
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

/*
 * Give back all that the caches can spare, and return the pages that became free meanwhile. While
 * those are fewer than SWAP_CLUSTER_MAX and that many are on their way, repeat for up to OOM_WAIT.
 */
static unsigned long free_all_possible(void)
{
	unsigned long start = objpool_sum(&objpool_pages_released), pages;
	unsigned long end = jiffies + OOM_WAIT;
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
 * The OOM killer kills nothing if a notifier adds to *@freed. So we can prevent a kill while we
 * have memory to give. But a busy cache may keep taking that memory back, which must not put the
 * killer off for ever. So fewer than SWAP_CLUSTER_MAX pages do not count, and we stop trying once
 * memory has been out for OOM_MAX_DELAY.
 */
static int oom_event(struct notifier_block *block, unsigned long unused, void *freed)
{
	static DEFINE_RATELIMIT_STATE(ratelimit, DEFAULT_RATELIMIT_INTERVAL,
				      DEFAULT_RATELIMIT_BURST);
	static unsigned long first, last;	/* under the killer's lock */
	unsigned long pages = 0;

	/* @first is when this shortage began. A second without a call ends a shortage. */
	if (jiffies - last > HZ)
		first = jiffies;
	if (jiffies - first < OOM_MAX_DELAY)
		pages = free_all_possible();
	last = jiffies;

	if (pages >= SWAP_CLUSTER_MAX) {
		*(unsigned long *)freed += pages;
	} else if (!*(unsigned long *)freed) {
		/* The kill goes ahead. The next one may be put off for the full time again. */
		first = jiffies;
		if (___ratelimit(&ratelimit, KBUILD_MODNAME))
			log_largest_caches();
	}
	return NOTIFY_OK;
}

/* Called last, so that oom_event() sees whether the other notifiers have freed anything. */
static struct notifier_block oom_notifier = { .notifier_call = oom_event, .priority = INT_MIN };

/*
 * Memory is about to go offline: give back all free memory, to make room for the pages that will be
 * migrated, as slab does. This cannot help a block that holds one of our slabs, because the kernel
 * gives up on such a block before it calls the notifiers.
 */
static void reclaim_for_offline(void)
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
		reclaim_for_offline();
	else if (action == MEM_GOING_ONLINE)
		objpool_update_linear_end();
	else if (action == MEM_ONLINE || action == MEM_OFFLINE)
		objpool_update_mem_nodes();
	return NOTIFY_OK;
}

/*
 * Called first, so that slab's notifier finds the objects that we have given back to a kmem_cache.
 */
static struct notifier_block memory_notifier = {
	.notifier_call = memory_event,
	.priority = INT_MAX,
};

/* The hotplug callback, which runs on another CPU once @cpu is offline. */
static int cpu_dead(unsigned int cpu)
{
	struct objpool_cache *cache;

	down_read(&objpool_caches_lock);
	/*
	 * A dying CPU cannot queue an irq_work, so it may have left pending work behind. Run that
	 * for all caches before we take any mutex, because a mutex's holder may be waiting for it.
	 */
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
	/* After the notifier is registered, so that no change of memory is missed. */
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
