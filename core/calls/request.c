// SPDX-License-Identifier: GPL-2.0
/*
 * The allocation loop: plan a request, make an attempt, and after a failure decide whether to try
 * harder, to wait or to give up.
 *
 * For a cache with no limit and no reserve, an attempt is a call of objpool_gather(), and unless
 * memory is out the first one succeeds.
 */

#include <linux/oom.h>

#include "request.h"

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

/* Work out the masks for growth. Return false if the request is to fail without an attempt. */
static __always_inline bool make_plan(struct objpool_cache *cache, struct objpool_request *req)
{
	gfp_t gfp = req->gfp & cache->backend.passed_gfp, ctor_gfp = req->gfp;

	req->limit = READ_ONCE(cache->args.limit);
	req->reserve = READ_ONCE(cache->args.reserve);
	if (unlikely(req->limit && req->n > req->limit)) {
		req->failure = OBJPOOL_FAILED_LIMIT;
		return false;
	}
	if (unlikely(objpool_slow(&cache->gate, OBJPOOL_SLOW_FAIL)) && !objpool_waits(req) &&
	    objpool_should_fail(&cache->inject, &cache->gate)) {
		req->failure = OBJPOOL_FAILED_INJECTED;
		return false;
	}

	/* Like a mempool, a cache that has a reserve of its own leaves the machine's alone. */
	if (req->reserve)
		gfp |= __GFP_NOMEMALLOC | __GFP_NOWARN;
	else if (objpool_is_nofail(req))
		gfp |= __GFP_NOFAIL | __GFP_NOWARN;

	/* No signal ends the page allocator's own retries, so those are left to our loop. */
	if (req->interruptible) {
		gfp &= ~__GFP_NOFAIL;
		ctor_gfp &= ~__GFP_NOFAIL;
	}

	/*
	 * A caller that can wait for the reserve must come back from reclaim, to find what has been
	 * freed there. Only __GFP_NOFAIL that can reach the OOM killer may stay in reclaim.
	 */
	if (objpool_fits_reserve(req) && objpool_waits(req) &&
	    !(objpool_is_nofail(req) && (req->gfp & __GFP_FS))) {
		gfp |= __GFP_NORETRY;
		ctor_gfp = (ctor_gfp & ~__GFP_NOFAIL) | __GFP_NORETRY | __GFP_NOWARN;
	}

	req->max_gfp = req->context >= OBJPOOL_MAY_GROW ? gfp : 0;
	/* The store has refused this mask. To ask again would repeat any reclaim or OOM kill. */
	if (unlikely(req->store_was_asked) && req->got < req->n && !req->reserve &&
	    !objpool_waits(req))
		req->max_gfp = 0;
	req->growth.gfp = req->max_gfp;
	req->growth.ctor_gfp = ctor_gfp;
	req->growth.pfmemalloc = objpool_pfmemalloc_allowed(gfp);

	/*
	 * The reserve is there so that its users need not wait for reclaim. So their first attempt
	 * does not reclaim. If the cache has a ctor, which might, it does not grow at all.
	 */
	if (objpool_fits_reserve(req))
		req->growth.gfp = cache->args.ctor ? 0 : objpool_gfp_nowait(gfp);
	return true;
}

/* Only a request that comes from a direct cache's short way has any before its first attempt. */
static void give_up_objects(struct objpool_cache *cache, struct objpool_request *req)
{
	if (unlikely(req->got)) {
		objpool_ungather(cache, req, 0, false);
		objpool_set_pending(&cache->pending, OBJPOOL_WORK_RELEASE);
	}
}

/* Get and charge all of the request's objects, or none. */
static enum objpool_result attempt(struct objpool_cache *cache, struct objpool_request *req)
{
	if (likely(!objpool_quota_active(cache))) {
		/* The second test fails only if the cache has got a limit meanwhile. */
		if (likely(objpool_gather(cache, req)) &&
		    likely(objpool_skip_charge(cache, req->n)))
			return OBJPOOL_OK;
	} else if (!objpool_is_fixed(&cache->args) && req->context >= OBJPOOL_MAY_SPIN) {
		/* A cache that is at its limit must not grow, so we ask first. */
		enum objpool_result result = objpool_check_room(cache, req);

		if (result != OBJPOOL_OK) {
			give_up_objects(cache, req);
			return result;
		}
		/* If this falls short, the reserve may make up the rest. */
		objpool_gather(cache, req);
	}
	return objpool_charge_request(cache, req);
}

/* Whether a request that has failed with @result is to wait. */
static bool should_wait(struct objpool_cache *cache, const struct objpool_request *req,
			enum objpool_result result)
{
	/* A heap fails at its limit, whatever the mask says. */
	if (result == OBJPOOL_AT_LIMIT && cache->heap)
		return false;
	/* Nothing would ever come for a dtor during destroy, or from a store that is of no use. */
	if (!objpool_is_live(cache) || READ_ONCE(cache->backend.broken))
		return false;
	return objpool_waits(req) && !objpool_is_interrupted(req);
}

/* Why a request fails, if it ends after an attempt that had this @result. */
static enum objpool_failure cause_of(struct objpool_cache *cache, const struct objpool_request *req,
				     enum objpool_result result)
{
	if (objpool_waits(req) && objpool_is_interrupted(req))
		return OBJPOOL_FAILED_SIGNAL;
	/* A caller that could not wait for a flush, or take the lock, has another result. */
	if (result == OBJPOOL_AT_LIMIT || result == OBJPOOL_FLUSHING ||
	    req->n > objpool_quota_room(cache))
		return OBJPOOL_FAILED_LIMIT;
	return objpool_is_starved(cache) ? OBJPOOL_FAILED_INJECTED : OBJPOOL_FAILED_MEMORY;
}

/*
 * Get and charge all of the request's objects, or else none and set @req->failure. The caller
 * counts the objects or the failure.
 */
bool objpool_fill_request(struct objpool_cache *cache, struct objpool_request *req)
{
	enum objpool_result result;
	unsigned int waited = 0;
	bool may_try = make_plan(cache, req), has_waited = false;

	while (likely(may_try)) {
		result = attempt(cache, req);
		if (likely(result == OBJPOOL_OK))
			return true;

		/* What follows may wait for the flushes or the workers that we have asked for. */
		objpool_alloc_exit(cache);

		if (result == OBJPOOL_FLUSHING &&
		    objpool_flush_wait(cache->quota, objpool_may_sleep(req), &waited))
			continue;

		/* A failure does not stand if the cache has been resized under the plan. */
		if (req->limit != READ_ONCE(cache->args.limit) ||
		    req->reserve != READ_ONCE(cache->args.reserve)) {
			may_try = make_plan(cache, req);
			continue;
		}

		/* The first attempt had a weaker mask. But reclaim cannot help at the limit. */
		if (req->growth.gfp != req->max_gfp &&
		    (result != OBJPOOL_AT_LIMIT || objpool_is_nofail(req))) {
			req->growth.gfp = req->max_gfp;
			continue;
		}

		if (!should_wait(cache, req, result)) {
			req->failure = cause_of(cache, req, result);
			break;
		}
		if (!has_waited)
			atomic64_inc(&cache->waits);
		has_waited = true;

		/* NOFAIL may exceed a cgroup's limit, or a task killed there could never end. */
		if (result == OBJPOOL_NO_MEMORY && cache->account->objcg &&
		    objpool_is_nofail(req) && !req->interruptible) {
			req->max_gfp |= __GFP_HIGH;
			req->growth.gfp = req->max_gfp;
		}

		/*
		 * The line is for those whom a free can serve. A request that needs new memory, or
		 * an object made just for it, keeps trying by itself.
		 */
		if (!objpool_fits_reserve(req) &&
		    (result == OBJPOOL_NO_MEMORY || req->growth.uncacheable)) {
			schedule_timeout_uninterruptible(OBJPOOL_RETRY_TIME);
			continue;
		}
		if (objpool_wait_in_line(cache, req))
			return true;

		/* It left the line with nothing: for a signal, a destroy, or else a resize. */
		req->failure = cause_of(cache, req, result);
		may_try = should_wait(cache, req, result) && make_plan(cache, req);
	}
	give_up_objects(cache, req);
	return false;
}
