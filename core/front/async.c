// SPDX-License-Identifier: GPL-2.0
/*
 * What a cache does in the background: the handler of its pending work, and the grow work.
 *
 * The handler runs at the exit of a call, or in an irq_work, so it must not sleep. It completes
 * deferred frees, serves waiters, and queues the workers that the pending bits ask for. The grow
 * work may sleep. It allocates what callers could not: objects, magazines, loans and depots.
 */

#include <linux/rcupdate.h>

#include "../backend/backend.h"
#include "../calls/calls.h"
#include "../cpu/cpu.h"
#include "../limit/limit.h"
#include "../reclaim/reclaim.h"
#include "../reserve/reserve.h"
#include "front.h"

#define GROW_GFP	(GFP_KERNEL | __GFP_NORETRY | __GFP_NOMEMALLOC | __GFP_NOWARN)

/* How many runs of the handler in a row may leave deferred frees behind; see finish_calls(). */
#define MAX_DEFERRING_RUNS	4

/*
 * Queue the grow work. If it is already waiting to retry, it keeps its time. A ctor or a client's
 * get may block on other work, so a cache that has one stays off the WQ_MEM_RECLAIM queue.
 */
static void grow_after(struct objpool_cache *cache, unsigned long delay)
{
	queue_delayed_work(cache->backend.grow_calls_client ? objpool_client_wq : objpool_grow_wq,
			   &cache->workers.grow, delay);
}

/*
 * Complete deferred frees and serve waiters. Return in how many jiffies the handler must run again,
 * or 0 if it need not.
 *
 * A tracer that fires under our locks can defer a new free each time that we complete one, and so
 * have the handler run for ever. After a few such runs in a row, we therefore take no lock here
 * until the grow work has run and has reset the count.
 */
static unsigned long finish_calls(struct objpool_cache *cache)
{
	unsigned int runs = READ_ONCE(cache->workers.deferring_runs);
	bool served;

	if (runs >= MAX_DEFERRING_RUNS)
		return 1;
	if (objpool_has_deferred(cache))
		objpool_complete_deferred(cache);
	served = !objpool_has_waiters(cache) || objpool_serve_waiters(cache);
	WRITE_ONCE(cache->workers.deferring_runs, objpool_has_deferred(cache) ? runs + 1 : 0);
	return served ? 0 : OBJPOOL_RETRY_TIME;
}

static void handle_pending(struct objpool_pending *pending)
{
	struct objpool_cache *cache = container_of(pending, struct objpool_cache, pending);
	unsigned long retry = finish_calls(cache);

	/*
	 * A call runs the handler directly only with interrupts on. So if they are off, we are in
	 * the irq_work.
	 */
	if (atomic_read(&cache->trims_owed))
		objpool_backend_trim_owed(cache, irqs_disabled());
	/*
	 * The grow work ends by running this handler, so it also serves as the timer for a retry.
	 */
	if (objpool_is_pending(pending, OBJPOOL_WORK_GROW) ||
	    objpool_is_pending(pending, OBJPOOL_WORK_CPU_INIT))
		grow_after(cache, 0);
	else if (retry)
		grow_after(cache, retry);
	if (objpool_is_pending(pending, OBJPOOL_WORK_RELEASE))
		objpool_release_soon(cache);
	if (objpool_is_pending(pending, OBJPOOL_WORK_REAP))
		objpool_reaper_arm();
	if (objpool_is_pending(pending, OBJPOOL_WORK_RCU))
		queue_rcu_work(objpool_free_wq, &cache->rcu.work);
	if (objpool_is_pending(pending, OBJPOOL_WORK_EXPEDITE)) {
		/* This does not sleep, and so needs no worker. */
		objpool_clear_pending(pending, OBJPOOL_WORK_EXPEDITE);
		start_poll_synchronize_rcu_expedited();
	}
}

static bool grow_on(struct objpool_cache *cache, int nid, gfp_t gfp)
{
	return objpool_backend_fill(cache, nid, gfp, GFP_KERNEL);
}

/* Refill the reserve, growing the cache with @gfp as far as needed. Return false if that fails. */
bool objpool_fill_reserve(struct objpool_cache *cache, gfp_t gfp)
{
	bool done;

	do {
		/* A walk needs the reserve empty, and objpool_walk_end() refills it. */
		mutex_lock(&cache->mutex);
		done = cache->walkers || objpool_reserve_top_up(cache);
		objpool_mutex_unlock(cache);
	} while (!done && grow_on(cache, objpool_mem_node(), gfp));
	return done;
}

/*
 * How many free objects node @nid is to have, as far as the limit would let them out. The caller
 * must ask again before each growth: the shrinker resets the number and frees the new slabs, and we
 * would otherwise keep allocating against it.
 */
static unsigned long nr_wanted(struct objpool_cache *cache, int nid)
{
	if (!objpool_is_live(cache))
		return 0;
	return min(objpool_backend_wanted(cache, nid), objpool_quota_room(cache));
}

static unsigned long nr_free_anywhere(struct objpool_cache *cache)
{
	unsigned long sum = 0;
	int nid;

	objpool_for_each_nid(nid)
		sum += objpool_depot_nr_free(cache, nid);
	return sum;
}

/*
 * Grow the cache until node @nid has the free objects that are wanted there. Return false if there
 * is no memory.
 */
static bool grow_node(struct objpool_cache *cache, int nid)
{
	for (; objpool_depot_nr_free(cache, nid) < nr_wanted(cache, nid); cond_resched()) {
		if (cache->backend.has_nodes) {
			if (grow_on(cache, nid, GROW_GFP | __GFP_THISNODE))
				continue;
			/*
			 * The node is out of memory. Growth elsewhere does not raise its count, so
			 * the objects of all nodes must count, or this loop would not end.
			 */
			if (nr_free_anywhere(cache) >= nr_wanted(cache, nid))
				break;
		}
		if (!grow_on(cache, nid, GROW_GFP))
			return false;
	}
	return true;
}

/* Make the magazines and loans that CPUs could not make themselves. False if there is no memory. */
static bool init_cpus(struct objpool_cache *cache)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct objpool_cpu *own = per_cpu_ptr(cache->cpus, cpu);

		/* A call that has had to do without them is counted here. */
		if (!local64_read(&own->allocs) && !local64_read(&own->frees))
			continue;
		if (!objpool_mag_create(cache, cpu, GROW_GFP) ||
		    !objpool_loan_create(cache, cpu, GROW_GFP))
			return false;
	}
	return true;
}

static void grow_work(struct work_struct *work)
{
	struct objpool_cache *cache = container_of(work, struct objpool_cache, workers.grow.work);
	bool done;
	int nid;

	objpool_clear_pending(&cache->pending, OBJPOOL_WORK_GROW);
	objpool_clear_pending(&cache->pending, OBJPOOL_WORK_CPU_INIT);
	done = objpool_fill_reserve(cache, GROW_GFP);
	objpool_for_each_nid(nid) {
		/*
		 * Retry a failed growth only for waiters, which are asleep. Any other caller asks
		 * again with its next allocation.
		 */
		done &= grow_node(cache, nid) || !objpool_has_waiters(cache);
		objpool_depot_create(cache, nid);
	}
	done &= init_cpus(cache);

	if (!done && objpool_is_live(cache))
		grow_after(cache, OBJPOOL_RETRY_TIME);
	/*
	 * Run the handler, to serve waiters with the new objects, and to complete the deferred
	 * frees that finish_calls() has put off.
	 */
	WRITE_ONCE(cache->workers.deferring_runs, 0);
	objpool_need_handler(&cache->pending);
	objpool_run_pending(&cache->pending);
}

/*
 * Choose the kinds of pending work that the cache ignores, at its creation and after a resize. A
 * fixed pool never grows. Unless it has been resized, it has nothing to give back either.
 */
void objpool_workers_adapt(struct objpool_cache *cache)
{
	objpool_pending_ignore(&cache->pending, OBJPOOL_WORK_GROW, objpool_is_fixed(&cache->args));
	objpool_pending_ignore(&cache->pending, OBJPOOL_WORK_RELEASE,
			       objpool_has_no_surplus(cache));
	objpool_pending_ignore(&cache->pending, OBJPOOL_WORK_REAP, objpool_has_no_surplus(cache));
}

static bool runs_client_code(const struct objpool_cache *cache)
{
	return cache->backend.grow_calls_client || cache->backend.release_calls_client;
}

/* After a failure too, call objpool_workers_destroy(). */
int objpool_workers_create(struct objpool_cache *cache, gfp_t gfp)
{
	struct objpool_workers *workers = &cache->workers;

	objpool_pending_init(&cache->pending, handle_pending);
	objpool_workers_adapt(cache);
	INIT_DELAYED_WORK(&workers->grow, grow_work);
	if (objpool_release_create(cache, gfp))
		return -ENOMEM;

#ifdef CONFIG_LOCKDEP
	/*
	 * All caches' works would share one lockdep class. Lockdep would then hold the locks that
	 * one client's ctor or dtor takes against the destroy of any other cache.
	 */
	if (runs_client_code(cache)) {
		lockdep_register_key(&workers->key);
		lockdep_init_map(&workers->grow.work.lockdep_map, "objpool work", &workers->key, 0);
		lockdep_init_map(&cache->release->work.work.lockdep_map, "objpool work",
				 &workers->key, 0);
	}
#endif
	return 0;
}

/* For destroy: stop the handler and the workers for good, and release the discard list. */
void objpool_workers_stop(struct objpool_cache *cache)
{
	/*
	 * A worker that was already running the handler may queue a work that the first pass has
	 * just cancelled. The second pass catches that work.
	 */
	for (int pass = 0; pass < 2; pass++) {
		objpool_pending_stop(&cache->pending);
		cancel_delayed_work_sync(&cache->workers.grow);
		flush_rcu_work(&cache->rcu.work);
		objpool_release_now(cache);
	}
}

void objpool_workers_destroy(struct objpool_cache *cache)
{
	if (cache->release && runs_client_code(cache))
		lockdep_unregister_key(&cache->workers.key);
	objpool_release_destroy(cache);
}
