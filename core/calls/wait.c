// SPDX-License-Identifier: GPL-2.0
/*
 * The line of tasks that wait for objects, under the cache's lock.
 *
 * A waiter does not wake up to compete for a freed object. The handler of pending work completes
 * the first waiter's request for it, and only then wakes it. So waiters are served in order, and
 * each is woken once.
 *
 * A waiter does not reclaim either: it could get stuck there, behind I/O that needs the very
 * objects that it has just been given. The grow work reclaims for it.
 */

#include <linux/freezer.h>
#include <linux/sched/signal.h>

#include "../cpu/cpu.h"
#include "calls.h"
#include "request.h"

/* After so long in line, a request tries for itself. */
#define PATIENCE	(5 * HZ)

struct waiter {
	struct list_head list;		/* empty once the waiter has been taken out of the line */
	struct task_struct *task;	/* NULL once the task may go on */
	struct objpool_request *req;
};

/* Whether a signal or the freezer ends the calling task's wait. */
bool objpool_is_interrupted(const struct objpool_request *req)
{
	return req->interruptible && (signal_pending(current) || freezing(current));
}

/* Let a waiter go on that we have taken out of the line. This needs no lock. */
static void wake_waiter(struct waiter *waiter)
{
	struct task_struct *task = waiter->task;

	/* The task may see the store, return and exit before we have woken it. */
	rcu_read_lock();
	/* Our last access to its stack. Pairs with sleep_in_line(): waiter-done.litmus. */
	smp_store_release(&waiter->task, NULL);
	wake_up_process(task);
	rcu_read_unlock();
}

/* Return true after wake_waiter(), and false after @timeout or an interruption. */
static bool sleep_in_line(struct waiter *waiter, long timeout, bool interruptible)
{
	bool woken;

	for (;;) {
		/* A pool may stay full for long, and that is no hung task. */
		set_current_state(interruptible ? TASK_INTERRUPTIBLE : TASK_IDLE);
		/* We see the objects. Pairs with wake_waiter(): waiter-done.litmus. */
		woken = !smp_load_acquire(&waiter->task);
		if (woken || !timeout || (interruptible && objpool_is_interrupted(waiter->req)))
			break;
		timeout = schedule_timeout(timeout);
	}
	__set_current_state(TASK_RUNNING);
	return woken;
}

/*
 * Try to complete the request of @waiter. OBJPOOL_OK means that its wait is over, and that it has
 * been taken out of the line: with all its objects, or after a resize with none.
 */
static enum objpool_result serve_locked(struct objpool_cache *cache, struct waiter *waiter)
{
	struct objpool_request *req = waiter->req;
	enum objpool_result result;

	/* A resize has made the request hopeless, or taken its guarantee. It must plan anew. */
	if ((cache->args.limit && req->n > cache->args.limit) ||
	    (objpool_fits_reserve(req) && req->n > cache->args.reserve)) {
		objpool_ungather(cache, req, 0, true);
		list_del_init(&waiter->list);
		return OBJPOOL_OK;
	}

	result = objpool_charge_locked(cache, req);
	if (result == OBJPOOL_OK)
		list_del_init(&waiter->list);
	else if (result != OBJPOOL_PAUSED)
		objpool_ungather(cache, req, 0, true);

	/* The reserve's users have asked for the grow work by emptying it. Others must ask here. */
	if (result == OBJPOOL_NO_MEMORY && !objpool_fits_reserve(req))
		objpool_backend_want(cache, req->nid, req->n);
	return result;
}

/*
 * For the handler of pending work: serve the waiters in order, as far as there are objects. Return
 * false if the next waiter needs more than a free, so that the handler must try again later.
 */
bool objpool_serve_waiters(struct objpool_cache *cache)
{
	enum objpool_result result;
	unsigned int pauses = 0;
	struct waiter *waiter;
	unsigned long flags;

	do {
		flags = objpool_lock(&cache->quota->lock);
		waiter = list_first_entry_or_null(&cache->waiters, struct waiter, list);
		if (!waiter) {
			objpool_unlock(&cache->quota->lock, flags);
			return true;
		}
		result = serve_locked(cache, waiter);
		/*
		 * If this CPU's magazine could not be flushed, we have interrupted its user. An
		 * allocation would have to fail, but a waiter can have those objects a bit later.
		 */
		if (result == OBJPOOL_AT_LIMIT && objpool_mag_is_open(cache, smp_processor_id()))
			result = OBJPOOL_FLUSHING;
		objpool_unlock(&cache->quota->lock, flags);
		if (result == OBJPOOL_OK)
			wake_waiter(waiter);
	} while ((result == OBJPOOL_OK ||
		  (result == OBJPOOL_PAUSED && ++pauses < OBJPOOL_MAX_PAUSES)) &&
		 objpool_has_waiters(cache));

	if (result == OBJPOOL_FLUSHING)
		objpool_flush_remote(cache->quota);
	return result == OBJPOOL_OK || result == OBJPOOL_AT_LIMIT;
}

/*
 * The waiter may itself be what blocks progress. It may hold a lock that the grow work needs, or
 * an object without which a larger request ahead of it cannot be served. So it grows the cache if
 * a page is to be had, and takes objects out of turn. Return whether it has left the line that way.
 */
static bool serve_oneself(struct objpool_cache *cache, struct waiter *waiter)
{
	struct objpool_request *req = waiter->req;
	enum objpool_result result = OBJPOOL_PAUSED;
	gfp_t gfp = req->max_gfp;
	unsigned int pauses = 0;
	unsigned long flags;

	/* A waiter reclaims only if it may need the OOM killer, which no worker calls. */
	if (objpool_fits_reserve(req) || !(gfp & __GFP_FS))
		gfp = objpool_gfp_nowait(gfp);
	if (req->n <= objpool_quota_room(cache) && !objpool_is_fixed(&cache->args) &&
	    req->n > READ_ONCE(cache->reserve.count) + objpool_depot_nr_free(cache, req->nid))
		objpool_backend_fill(cache, req->nid, gfp, gfp);

	flags = objpool_lock(&cache->quota->lock);
	while (!list_empty(&waiter->list)) {
		result = serve_locked(cache, waiter);
		if (result != OBJPOOL_PAUSED || !objpool_limit_pause(cache->quota, &flags, &pauses))
			break;
	}
	if (!list_empty(&waiter->list))
		objpool_ungather(cache, req, 0, true);
	/* Those ahead of us may be able to use the new slab. */
	objpool_need_handler(&cache->pending);
	objpool_unlock(&cache->quota->lock, flags);
	return result == OBJPOOL_OK;
}

/* Leave the line with nothing, unless the request has just been served. */
static void leave_line(struct objpool_cache *cache, struct waiter *waiter)
{
	unsigned long flags = objpool_lock(&cache->quota->lock);
	bool served = list_empty(&waiter->list);

	if (!served) {
		objpool_ungather(cache, waiter->req, 0, true);
		list_del(&waiter->list);
		/* There may be enough for the next in line. */
		objpool_need_handler(&cache->pending);
	}
	objpool_unlock(&cache->quota->lock, flags);

	/* Whoever served us still has a pointer into our stack. */
	if (served)
		sleep_in_line(waiter, MAX_SCHEDULE_TIMEOUT, false);
}

/* Return true with all of the request's objects, charged, or false with none. */
bool objpool_wait_in_line(struct objpool_cache *cache, struct objpool_request *req)
{
	struct waiter waiter = { .task = current, .req = req };
	unsigned long flags = objpool_lock(&cache->quota->lock);

	list_add_tail(&waiter.list, &cache->waiters);
	/* A free since our last attempt found no waiter, and so has told nobody. */
	if (list_is_first(&waiter.list, &cache->waiters))
		objpool_need_handler(&cache->pending);
	objpool_unlock(&cache->quota->lock, flags);

	do {
		objpool_run_pending(&cache->pending);
		if (sleep_in_line(&waiter, PATIENCE, req->interruptible))
			break;
		/* During destroy no handler runs, so a dtor would wait here for ever. */
		if (objpool_is_interrupted(req) || !objpool_is_live(cache)) {
			leave_line(cache, &waiter);
			break;
		}
	} while (!serve_oneself(cache, &waiter));
	return req->got;
}
