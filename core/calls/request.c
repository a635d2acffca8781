// SPDX-License-Identifier: GPL-2.0
/*
 * The general path of an allocation: gather objects, charge them, fall back on
 * the reserve, and wait.
 *
 * An attempt ends with -ENOMEM, with -ENOSPC if only a free can help, or with one
 * of the errors of objpool_limit_admit() that mean "not yet".
 */

#include <linux/oom.h>

#include "../cache.h"

/* After so long in line, a request tries for itself. */
#define PATIENCE	(5 * HZ)

struct waiting_request {
	struct objpool_waiter waiter;
	struct objpool_request *req;
};

static int gather_or_scrape(struct objpool_cache *cache, struct objpool_request *req)
{
	int err = objpool_gather_locked(cache, req);

	if (err != -ENOMEM)
		return err;
	err = objpool_limit_scrape(cache);
	if (err == -EBUSY && !objpool_gather_locked(cache, req))
		return 0;
	/* A want of memory is no reason for an atomic caller to spin. */
	return err == -EAGAIN && !objpool_may_sleep(req) ? -ENOMEM : err;
}

/* Charge the request to the limit, and complete it from the reserve. */
static int charge_locked(struct objpool_cache *cache, struct objpool_request *req)
{
	int err;

	if (req->fifo && objpool_has_waiters(&cache->waiters))
		return -ENOSPC;
	err = objpool_limit_admit(cache, req->n * cache->share.weight) ?:
	      gather_or_scrape(cache, req);
	if (err)
		return err;
	req->got += objpool_reserve_take(cache, req->n - req->got, req->objs + req->got);

	objpool_quota_charge(cache, req->n);
	if (objpool_quota_active(cache) && req->n == 1 && !req->placed)
		objpool_lend(cache);
	return 0;
}

static int charge_request(struct objpool_cache *cache, struct objpool_request *req)
{
	unsigned int steps = 0;
	unsigned long flags;
	int err;

	if (!objpool_lock_or_try(&cache->quota->lock, flags))
		return -ENOMEM;
	req->locked = true;
	do
		err = charge_locked(cache, req);
	while (err == -EBUSY && req->allow_spin &&
	       objpool_limit_pause(cache->quota, &flags, &steps));
	/* Still locked, so that the next request finds these objects. */
	if (err && (req->got <= cache->layout.batch || !req->allow_spin))
		objpool_ungather(cache, req, 0);
	req->locked = false;
	objpool_unlock(&cache->quota->lock, flags);
	return err;
}

/* Whether to go on with a request, which must not grow a cache that is at its limit. */
static int check_room(struct objpool_cache *cache, struct objpool_request *req)
{
	unsigned long flags;
	int err;

	if (req->fifo && objpool_has_waiters(&cache->waiters))
		return -ENOSPC;
	if (req->n <= objpool_quota_room(cache))
		return 0;
	flags = objpool_lock(&cache->quota->lock);
	err = objpool_limit_admit_fully(cache, req->n * cache->share.weight, &flags);
	objpool_unlock(&cache->quota->lock, flags);
	return err;
}

/* All or nothing. */
static int gather_and_charge(struct objpool_cache *cache, struct objpool_request *req)
{
	int err;

	if (!objpool_quota_active(cache)) {
		if (likely(objpool_gather(cache, req)) && likely(objpool_skip_charge(cache, req->n)))
			return 0;
	} else if (!objpool_is_fixed(&cache->args) && req->allow_spin) {
		err = check_room(cache, req);
		if (err)
			return err;
		objpool_gather(cache, req);
	}

	err = charge_request(cache, req);
	if (unlikely(err) && req->got) {
		objpool_ungather(cache, req, 0);
		objpool_set_pending(&cache->pending, OBJPOOL_WORK_RELEASE);
	}
	return err;
}

static int alloc_once(struct objpool_cache *cache, struct objpool_request *req)
{
	unsigned int waited = 0;
	int err;

	do {
		err = gather_and_charge(cache, req);
		objpool_limit_run_pending(cache);
	} while (unlikely(err == -EAGAIN) &&
		 objpool_recall_wait(cache->quota, objpool_may_sleep(req), &waited));
	return err;
}

static bool exceeds_limit(const struct objpool_cache *cache, const struct objpool_request *req)
{
	unsigned long limit = READ_ONCE(cache->args.limit);

	return limit && req->n > limit;
}

/*
 * Complete a request that is in line, and take it out of that. If the limit or the reserve
 * has become too small for it, it leaves with nothing.
 */
static int serve_locked(struct objpool_cache *cache, struct objpool_waiter *waiter)
{
	struct objpool_request *req = container_of(waiter, struct waiting_request, waiter)->req;
	int err = 0;

	if (exceeds_limit(cache, req) || (req->reserved && req->n > cache->args.reserve))
		objpool_ungather(cache, req, 0);
	else
		err = charge_locked(cache, req);
	if (!err)
		objpool_wait_leave(waiter);
	else if (err != -EBUSY)
		objpool_ungather(cache, req, 0);
	if (err == -ENOMEM && !req->reserved)
		objpool_backend_want(cache, req->nid, req->n);
	return err;
}

/*
 * Complete the waiters' requests for them, in order, as far as there are objects.
 * Return false if the next one needs more than a free, and so another try later.
 *
 * No waiter reclaims while it is in line: it could be stuck there behind I/O that
 * needs the very objects that it has been given. The grow work does that instead.
 * help_oneself() has the one exception.
 */
bool objpool_serve_waiters(struct objpool_cache *cache)
{
	struct objpool_waiter *waiter;
	unsigned int steps = 0;
	unsigned long flags;
	int err;

	do {
		flags = objpool_lock(&cache->quota->lock);
		waiter = objpool_first_waiter(&cache->waiters);
		err = waiter ? serve_locked(cache, waiter) : -ENOSPC;
		objpool_unlock(&cache->quota->lock, flags);
		if (!err)
			objpool_wait_wake(waiter);
	} while ((!err || (err == -EBUSY && ++steps < OBJPOOL_MAX_STEPS)) &&
		 objpool_has_waiters(&cache->waiters));

	if (err == -EAGAIN)
		objpool_recall_ask(cache->quota);
	return !err || err == -ENOSPC;
}

/*
 * A long wait may be for the waiter itself. It may hold a lock that the grow work
 * needs, or an object without which a larger request ahead of it cannot be served.
 * So it takes a page if one is there, and objects out of turn. Return whether it
 * has left the line by itself, which during a destroy it does with nothing.
 */
static bool help_oneself(struct objpool_cache *cache, struct waiting_request *waiting)
{
	struct objpool_request *req = waiting->req;
	struct objpool_waiter *waiter = &waiting->waiter;
	gfp_t gfp = req->page_gfp;
	unsigned int steps = 0;
	int nid = req->nid, err = -EBUSY;
	unsigned long flags;
	bool left;

	/* The grow work never calls the OOM killer, and NOFAIL may have to. */
	if (req->reserved || !(gfp & __GFP_FS))
		gfp = objpool_gfp_nowait(gfp);
	if (req->n <= objpool_quota_room(cache) && !objpool_is_fixed(&cache->args) &&
	    req->n > READ_ONCE(cache->reserve.count) + objpool_depot_nr_free(cache, nid))
		objpool_backend_fill(cache, nid, gfp, gfp);

	flags = objpool_lock(&cache->quota->lock);
	while (objpool_is_in_line(waiter) && (err = serve_locked(cache, waiter)) == -EBUSY &&
	       objpool_limit_pause(cache->quota, &flags, &steps))
		;
	left = !err;
	if (objpool_is_in_line(waiter)) {
		objpool_ungather(cache, req, 0);
		left = !objpool_is_live(cache);
		if (left)
			objpool_wait_leave(waiter);
	}
	objpool_need_handler(&cache->pending);
	objpool_unlock(&cache->quota->lock, flags);
	objpool_run_pending(&cache->pending);
	return left;
}

/* Leave the line with nothing, unless the request has been served and its wake-up is to come. */
static bool give_up(struct objpool_cache *cache, struct waiting_request *waiting)
{
	unsigned long flags = objpool_lock(&cache->quota->lock);
	bool left = objpool_is_in_line(&waiting->waiter);

	if (left) {
		objpool_ungather(cache, waiting->req, 0);
		objpool_wait_leave(&waiting->waiter);
		/* There may be enough for the next. */
		objpool_need_handler(&cache->pending);
	}
	objpool_unlock(&cache->quota->lock, flags);
	objpool_run_pending(&cache->pending);
	return left;
}

static bool is_interrupted(const struct objpool_request *req)
{
	return req->interruptible && objpool_is_interrupted();
}

static bool wait_in_line(struct objpool_cache *cache, struct objpool_request *req)
{
	struct waiting_request waiting = { .req = req };
	unsigned long flags = objpool_lock(&cache->quota->lock);

	/* The first may have missed a free since its attempt. */
	if (objpool_wait_join(&cache->waiters, &waiting.waiter))
		objpool_need_handler(&cache->pending);
	req->fifo = false;
	objpool_unlock(&cache->quota->lock, flags);
	objpool_run_pending(&cache->pending);

	while (!objpool_wait_sleep(&waiting.waiter, PATIENCE, req->interruptible)) {
		if (is_interrupted(req)) {
			if (!give_up(cache, &waiting))
				objpool_wait_sleep(&waiting.waiter, MAX_SCHEDULE_TIMEOUT, false);
			break;
		}
		if (help_oneself(cache, &waiting))
			break;
	}
	return req->got;
}

/*
 * A heap fails at its limit, whatever the mask says. So does a dtor in the cache's destroy, and
 * a cache whose store is of no use.
 */
static bool is_final(struct objpool_cache *cache, const struct objpool_request *req, int err)
{
	return !err || (err == -ENOSPC && cache->heap) || !objpool_is_live(cache) ||
	       READ_ONCE(cache->backend.broken) || exceeds_limit(cache, req) ||
	       is_interrupted(req);
}

/*
 * The line is for the reserve and the limit. What needs only memory keeps trying for
 * that, and so does what nobody but the caller can get.
 */
static bool wait_for_objects(struct objpool_cache *cache, struct objpool_request *req, int err)
{
	/* NOFAIL may exceed a cgroup's limit, or a task that is killed there could not end. */
	if (err == -ENOMEM && cache->account->objcg && (req->gfp & __GFP_NOFAIL) &&
	    !req->interruptible)
		req->page_gfp |= __GFP_HIGH;

	for (; !is_final(cache, req, err); err = alloc_once(cache, req)) {
		if ((err != -ENOMEM && !req->uncacheable) || req->reserved)
			return wait_in_line(cache, req);
		schedule_timeout_uninterruptible(HZ / 10);
	}
	return !err;
}

/* The page allocator's rule for who may use its emergency reserves. */
bool objpool_pfmemalloc_allowed(gfp_t gfp)
{
	if (gfp & (__GFP_NOMEMALLOC | __GFP_MEMALLOC))
		return !(gfp & __GFP_NOMEMALLOC);
	if (current->flags & PF_MEMALLOC)
		return in_serving_softirq() || !in_interrupt();
	/* The killer may pick us at any moment, as it may in the page allocator. */
	return in_task() && data_race(tsk_is_oom_victim(current));
}

static void choose_masks(struct objpool_cache *cache, struct objpool_request *req, bool nofail)
{
	req->ctor_gfp = req->gfp;
	req->page_gfp = req->gfp & cache->backend.passed_gfp;
	/* Like a mempool, a cache that has a reserve of its own leaves the machine's alone. */
	if (READ_ONCE(cache->args.reserve))
		req->page_gfp |= __GFP_NOMEMALLOC | __GFP_NOWARN;
	else if (nofail)
		req->page_gfp |= __GFP_NOFAIL | __GFP_NOWARN;
	/* No signal ends the page allocator's own retries. */
	if (req->interruptible) {
		req->page_gfp &= ~__GFP_NOFAIL;
		req->ctor_gfp &= ~__GFP_NOFAIL;
	}
	req->pfmemalloc = objpool_pfmemalloc_allowed(req->page_gfp);
}

static __always_inline bool alloc_or_wait(struct objpool_cache *cache, struct objpool_request *req)
{
	bool nofail = objpool_may_sleep(req) && (req->gfp & __GFP_NOFAIL), waits;
	int err;

	req->reserved = objpool_may_sleep(req) && req->n <= READ_ONCE(cache->args.reserve);
	waits = nofail || (req->reserved && !(req->gfp & (__GFP_NORETRY | __GFP_RETRY_MAYFAIL)));
	req->fifo = waits && (req->reserved || objpool_quota_active(cache));

	if (unlikely(exceeds_limit(cache, req)))
		return false;
	if (unlikely(objpool_slow(&cache->gate, OBJPOOL_SLOW_FAIL)) && !waits &&
	    objpool_should_fail(&cache->inject, &cache->gate))
		return false;
	choose_masks(cache, req, nofail);

	/* The reserve is there so that its users need not wait for reclaim, even in a ctor. */
	if (req->reserved) {
		gfp_t sleeping = req->page_gfp;

		req->page_gfp = objpool_gfp_nowait(sleeping);
		req->reserve_first = cache->args.ctor;
		err = alloc_once(cache, req);
		req->reserve_first = false;
		/* Reclaim cannot help at the limit, or behind other waiters. */
		if (!err || (err == -ENOSPC && !nofail))
			return waits ? wait_for_objects(cache, req, err) : !err;
		req->page_gfp = sleeping;
	}
	/*
	 * A waiter must come back from reclaim to find what was freed to the reserve.
	 * Only NOFAIL that can reach the OOM killer may stay there.
	 */
	if (req->reserved && waits && !(nofail && (req->gfp & __GFP_FS))) {
		req->page_gfp |= __GFP_NORETRY;
		req->ctor_gfp = (req->gfp & ~__GFP_NOFAIL) | __GFP_NORETRY | __GFP_NOWARN;
	}

	err = alloc_once(cache, req);
	return waits ? wait_for_objects(cache, req, err) : !err;
}

/*
 * Get all of the request's objects, or none. They are charged, and not yet counted.
 * A failure does not stand if the limit or the reserve has changed during the attempt.
 */
bool objpool_alloc_or_wait(struct objpool_cache *cache, struct objpool_request *req)
{
	unsigned int changes;

	do {
		/* Pairs with commit_change(). */
		changes = smp_load_acquire(&cache->resize.changes);
		if (likely(alloc_or_wait(cache, req)))
			return true;
	} while (changes != READ_ONCE(cache->resize.changes));
	return false;
}
