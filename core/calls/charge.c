// SPDX-License-Identifier: GPL-2.0
/* The part of an attempt that is under the cache's lock: the limit, and the reserve. */

#include "../reserve/reserve.h"
#include "request.h"

/* A request that would join the line if it failed does not overtake those that are in it. */
static bool must_queue(const struct objpool_cache *cache, const struct objpool_request *req)
{
	return unlikely(objpool_has_waiters(cache)) && objpool_waits(req) &&
	       (objpool_fits_reserve(req) || objpool_quota_active(cache));
}

/* Whether the limit has room for the request. Nothing is charged yet, so this can change. */
enum objpool_result objpool_check_room(struct objpool_cache *cache, struct objpool_request *req)
{
	enum objpool_result result;
	unsigned long flags;

	if (must_queue(cache, req))
		return OBJPOOL_AT_LIMIT;
	if (req->n <= objpool_quota_room(cache))
		return OBJPOOL_OK;
	flags = objpool_lock(&cache->quota->lock);
	result = objpool_limit_admit_fully(cache, req->n * cache->member.weight, &flags);
	objpool_unlock(&cache->quota->lock, flags);
	return result;
}

/* With the lock: complete the request without growing the cache, and charge it. */
enum objpool_result objpool_charge_locked(struct objpool_cache *cache, struct objpool_request *req)
{
	enum objpool_result result = objpool_limit_admit(cache, req->n * cache->member.weight);

	if (result == OBJPOOL_OK)
		result = objpool_gather_locked(cache, req);

	if (result == OBJPOOL_NO_MEMORY) {
		/* There may be free objects still, on CPUs or deferred. */
		result = objpool_limit_find_objects(cache);
		/* A caller that may only try the lock cannot pause, so look again at once. */
		if (result == OBJPOOL_PAUSED && objpool_gather_locked(cache, req) == OBJPOOL_OK)
			result = OBJPOOL_OK;
		/* A want of memory is no reason for an atomic caller to spin for other CPUs. */
		if (result == OBJPOOL_FLUSHING && !objpool_may_sleep(req))
			result = OBJPOOL_NO_MEMORY;
	}
	if (result != OBJPOOL_OK)
		return result;
	if (unlikely(!objpool_limit_charge(cache, req->n)))
		return OBJPOOL_PAUSED;

	req->got += objpool_reserve_take(cache, req->n - req->got, req->objs + req->got);
	/* While we have the lock, spare this CPU's next calls the need for it. */
	if (objpool_quota_active(cache) && req->n == 1)
		objpool_lend(cache, req->nid);
	return OBJPOOL_OK;
}

/* The same, taking the lock. After a failure the request has no objects. */
enum objpool_result objpool_charge_request(struct objpool_cache *cache,
					   struct objpool_request *req)
{
	bool may_spin = req->context >= OBJPOOL_MAY_SPIN;
	enum objpool_result result;
	unsigned int pauses = 0;
	unsigned long flags;

	objpool_loan_init(cache, req->context >= OBJPOOL_MAY_GROW);
	if (!objpool_lock_or_try(&cache->quota->lock, flags)) {
		/* Preemption is off wherever the lock can only be tried. */
		objpool_ungather(cache, req, 0, false);
		return OBJPOOL_NO_MEMORY;
	}
	do
		result = must_queue(cache, req) ? OBJPOOL_AT_LIMIT :
						  objpool_charge_locked(cache, req);
	while (result == OBJPOOL_PAUSED && may_spin &&
	       objpool_limit_pause(cache->quota, &flags, &pauses));

	/* A few objects go back before the unlock, so that the next request finds them. */
	if (result != OBJPOOL_OK && (req->got <= cache->layout.batch || !may_spin))
		objpool_ungather(cache, req, 0, true);
	objpool_unlock(&cache->quota->lock, flags);

	/* Many would keep interrupts off for too long. The cache may have grown for them. */
	if (result != OBJPOOL_OK && req->got) {
		objpool_ungather(cache, req, 0, false);
		objpool_set_pending(&cache->pending, OBJPOOL_WORK_RELEASE);
	}
	return result;
}
