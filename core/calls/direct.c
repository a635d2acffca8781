// SPDX-License-Identifier: GPL-2.0
/*
 * The short ways of a direct cache, whose store sees every call.
 *
 * Such a cache has nothing to add to the store but its limit and its reserve. While neither is in
 * the way, a call goes straight to the store and is only counted. Anything else is left to the
 * general path, so the functions here may give up at any point before they have changed something.
 */

#include "../backend/backend.h"
#include "../limit/limit.h"
#include "../reserve/reserve.h"
#include "calls.h"
#include "double_free.h"

/* Make the cache direct because of @gfp, which the caller at @ip has passed. */
void objpool_turn_direct(struct objpool_cache *cache, gfp_t gfp, unsigned long ip)
{
	gfp &= cache->backend.uncacheable_gfp;
	if (objpool_set_slow(&cache->gate, OBJPOOL_SLOW_DIRECT, true))
		pr_info("%s: keeps no free objects from now on, since %pS asks for %pGg\n",
			cache->log.name, (void *)ip, &gfp);
}

/* The limit was reached while the store made @obj, which thus never reaches the caller. */
static noinline void put_back(struct objpool_cache *cache, void *obj)
{
	objpool_set_key(cache, obj);
	objpool_backend_put(cache, 1, &obj);
	objpool_backend_trim_some(cache, OBJPOOL_UNCACHEABLE);
}

/* Get and count an object of @node, ready for its caller. NULL is no failure. */
void *objpool_alloc_direct(struct objpool_cache *cache, gfp_t gfp, int node)
{
	void *obj;

	if (unlikely(!__objpool_may_grow(gfp) || !objpool_allow_spin() ||
		     objpool_has_waiters(cache)))
		return NULL;
	/* A cache that is at its limit must not grow, and a fixed pool has all its objects. */
	if (objpool_quota_active(cache) &&
	    unlikely(!objpool_quota_left(cache->quota) || objpool_is_fixed(&cache->args)))
		return NULL;
	/* As on the general path, a caller that has the reserve to fall back on does not reclaim. */
	if (READ_ONCE(cache->args.reserve))
		gfp = objpool_gfp_opportunistic(gfp);

	obj = objpool_backend_get(cache, gfp, node);
	if (unlikely(!obj))
		return NULL;
	if (unlikely(!objpool_skip_charge(cache, 1) && !objpool_limit_try_charge(cache))) {
		put_back(cache, obj);
		return NULL;
	}
	objpool_count_allocs(cache, 1);
	return obj;
}

/* Free and count @obj, which may be any address. False leaves that, or a report, to the caller. */
bool objpool_free_direct(struct objpool_cache *cache, void *obj)
{
	if (unlikely(objpool_reserve_is_short(cache) || !objpool_backend_may_own(cache, obj) ||
		     objpool_is_double_free(cache, obj) || !objpool_backend_give(cache, obj)))
		return false;
	objpool_count_frees(cache, 1);
	if (!objpool_skip_charge(cache, -1))
		objpool_limit_uncharge(cache);
	objpool_run_pending(&cache->pending);
	return true;
}
