// SPDX-License-Identifier: GPL-2.0
/* Giving memory back: on request, when idle, under pressure, and when a CPU goes. */

#include <linux/cpuhotplug.h>
#include <linux/rcupdate.h>

#include "../compat.h"
#include "../internal.h"

#define POLL_TIME	DIV_ROUND_UP(HZ, 100)

static struct shrinker *shrinker;
static enum cpuhp_state cpuhp_state;

/* Mutex held, and nobody uses the magazines. Put all free objects but the reserve in slabs. */
void objpool_drain(struct objpool_cache *cache)
{
	objpool_mags_drain(cache, cpu_possible_mask);
	objpool_depots_drain(cache);
}

/*
 * Mutex held. Move empty slabs to @slabs: @all of them, or those that have been
 * empty for a while and that no caller has asked to have ready. Return whether
 * any stayed only because it was emptied too recently.
 */
static bool detach(struct objpool_cache *cache, bool all, struct list_head *slabs)
{
	struct objpool_slab *slab;
	struct objpool_node *node;
	bool recent = false;

	if (cache->walkers || objpool_is_fixed(&cache->args))
		return false;
	objpool_reserve_top_up(cache);

	objpool_for_each_node(node, cache) {
		if (all)
			WRITE_ONCE(node->wanted, 0);

		raw_spin_lock_irq(&node->lock);
		while (!list_empty(&node->empty)) {
			slab = list_last_entry(&node->empty, struct objpool_slab, chain);
			if (node->total - node->out - slab->slots < READ_ONCE(node->wanted))
				break;
			if (!all && time_before(jiffies, slab->empty_since + OBJPOOL_IDLE_TIME)) {
				recent = true;
				break;
			}
			objpool_slab_unpublish(slab, slabs);

			raw_spin_unlock_irq(&node->lock);
			cond_resched();
			raw_spin_lock_irq(&node->lock);
		}
		raw_spin_unlock_irq(&node->lock);
	}
	return recent;
}

/* Mutex held. Drain what can be drained, which includes the magazines once @closed. */
static void drain_in_use(struct objpool_cache *cache, bool closed)
{
	if (cache->walkers)
		return;
	objpool_mags_drain(cache, closed ? cpu_possible_mask : cpu_none_mask);
	objpool_depots_drain(cache);
}

/*
 * Mutex held. Take a drain one step further, and return whether it is done. The
 * grace period is polled for, so that neither a thread nor destroy waits for it.
 */
static bool tidy_drain(struct objpool_cache *cache)
{
	if (!cache->tidy.draining && objpool_mags_close(cache)) {
		cache->tidy.draining = true;
		cache->tidy.rcu_cookie = start_poll_synchronize_rcu();
	}
	if (cache->tidy.draining && !poll_state_synchronize_rcu(cache->tidy.rcu_cookie))
		return false;

	drain_in_use(cache, cache->tidy.draining);
	if (cache->tidy.draining)
		objpool_gates_reopen(&cache->gate);
	cache->tidy.draining = false;
	WRITE_ONCE(cache->tidy.drained, jiffies);
	return true;
}

/*
 * Runs every few seconds for as long as the cache has a magazine in use, a depot
 * or an empty slab. Once a whole period has gone by with no call, it gives all
 * of them back and stops, so an idle cache wakes no CPU.
 */
void objpool_tidy(struct work_struct *work)
{
	struct objpool_cache *cache = container_of(work, struct objpool_cache, tidy_work.work);
	bool pressure = test_bit(OBJPOOL_PRESSURE, &cache->state), idle, again;
	struct objpool_stats stats;
	LIST_HEAD(slabs);

	objpool_wish_taken(&cache->kick, OBJPOOL_WISH_REAP);
	objpool_cache_get_stats(cache, &stats);
	idle = stats.allocs + stats.frees == cache->tidy.calls;
	cache->tidy.calls = stats.allocs + stats.frees;

	mutex_lock(&cache->mutex);
	if ((idle || pressure || cache->tidy.draining) && !tidy_drain(cache)) {
		mutex_unlock(&cache->mutex);
		mod_delayed_work(cache->wq, &cache->tidy_work, POLL_TIME);
		return;
	}
	if (pressure)
		clear_bit(OBJPOOL_PRESSURE, &cache->state);
	again = detach(cache, pressure, &slabs) || !idle || cache->walkers;
	mutex_unlock(&cache->mutex);

	objpool_release(cache, &slabs);
	if (again)
		objpool_wish(&cache->kick, OBJPOOL_WISH_REAP);
	objpool_kick(&cache->kick);
}

/* Have the worker drain the cache and release all that it can, at most once a second. */
static void press(struct objpool_cache *cache)
{
	bool lately = jiffies - READ_ONCE(cache->tidy.drained) < HZ;

	if (!objpool_kick_is_stopped(&cache->kick) &&
	    !test_and_set_bit(OBJPOOL_PRESSURE, &cache->state))
		mod_delayed_work(cache->wq, &cache->tidy_work, lately ? HZ : 0);
}

unsigned long objpool_cache_shrink(struct objpool_cache *cache)
{
	LIST_HEAD(slabs);
	bool closed;

	might_sleep();
	/* From the owner's own shrinker, where a dtor must not run. */
	if (cache->args.dtor && (current->flags & PF_MEMALLOC)) {
		press(cache);
		return 0;
	}

	objpool_rcu_flush(cache);
	closed = objpool_mags_close(cache);
	if (closed)
		synchronize_rcu();

	mutex_lock(&cache->mutex);
	drain_in_use(cache, closed);
	if (closed)
		objpool_gates_reopen(&cache->gate);
	detach(cache, true, &slabs);
	mutex_unlock(&cache->mutex);

	objpool_kick(&cache->kick);
	return objpool_release(cache, &slabs);
}
EXPORT_SYMBOL_GPL(objpool_cache_shrink);

/* The empty slabs' pages, and a guess at those that only magazines and depots hold. */
static unsigned long reclaimable(struct objpool_cache *cache)
{
	unsigned long pages = 0, out = 0, cached = cache->capacity * num_online_cpus();
	struct objpool_node *node;

	if (objpool_is_fixed(&cache->args))
		return 0;
	objpool_for_each_node(node, cache) {
		pages += READ_ONCE(node->empty_pages);
		out += READ_ONCE(node->out);
		cached += READ_ONCE(node->depot_count);
	}
	if (objpool_is_wished(&cache->kick, OBJPOOL_WISH_REAP) || work_busy(&cache->tidy_work.work))
		pages += DIV_ROUND_UP(min(out, cached) * cache->layout.stride, PAGE_SIZE);
	return pages;
}

static unsigned long shrinker_count(struct shrinker *unused, struct shrink_control *sc)
{
	struct objpool_cache *cache;
	unsigned long pages = 0;

	if (!down_read_trylock(&objpool_caches_lock))
		return 0;
	objpool_for_each_cache(cache)
		pages += reclaimable(cache);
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
		LIST_HEAD(slabs);

		if (!reclaimable(cache))
			continue;
		/* A dtor and a grace period are for the worker. */
		if (!cache->args.dtor && !(cache->args.flags & OBJPOOL_TYPESAFE_BY_RCU) &&
		    mutex_trylock(&cache->mutex)) {
			if (!cache->walkers)
				objpool_depots_drain(cache);
			detach(cache, true, &slabs);
			mutex_unlock(&cache->mutex);
			pages += objpool_release(cache, &slabs);
		}
		press(cache);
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
		objpool_mags_drain(cache, cpumask_of(cpu));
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
