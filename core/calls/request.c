// SPDX-License-Identifier: GPL-2.0
/*
 * The general path of an allocation: gather objects, growing the cache if need
 * be, charge them, fall back on the reserve, and wait.
 */

#include "../cache.h"

/* The caller's bits that reach the page allocator. NOFAIL is a loop of our own. */
#define GFP_PASSED_ON	(__GFP_RECLAIM | __GFP_HIGH | __GFP_IO | __GFP_FS | __GFP_NOWARN | \
			 __GFP_NORETRY | __GFP_RETRY_MAYFAIL | __GFP_NOLOCKDEP | \
			 __GFP_HARDWALL | __GFP_THISNODE)

static bool may_sleep(const struct objpool_request *req)
{
	return req->may_grow && gfpflags_allow_blocking(req->gfp);
}

/* Add to the request from what node @nid has. Under a limit, a magazine's are charged already. */
static bool take_from_node(struct objpool_cache *cache, struct objpool_request *req, int nid)
{
	size_t n = min_t(size_t, req->n - req->got, cache->layout.batch), got = 0;
	void **objs = req->objs + req->got;

	if (!objpool_has_limit(cache) && (!req->placed || nid == numa_mem_id()))
		got = objpool_mag_take(cache, nid, req->placed && nid == req->nid, n, objs);
	if (!got)
		got = objpool_depot_take(cache, nid, n, objs);
	req->got += got;
	return got;
}

/* The request's own node has run out. */
static bool take_remote(struct objpool_cache *cache, struct objpool_request *req)
{
	if (!req->may_grow)
		objpool_store_want(cache, req->nid, req->n);
	if (req->gfp & __GFP_THISNODE)
		return false;
	for (int nid = 0; nid < nr_node_ids; nid++)
		if (nid != req->nid && take_from_node(cache, req, nid))
			return true;
	return false;
}

static bool grow_for(struct objpool_cache *cache, struct objpool_request *req, gfp_t gfp)
{
	return req->may_grow && !req->reserve_first &&
	       objpool_store_grow(cache, req->nid, gfp, req->ctor_gfp);
}

/* A local page that is there for the taking is better than a remote object. */
static bool grow_local(struct objpool_cache *cache, struct objpool_request *req)
{
	gfp_t gfp = (req->page_gfp & ~__GFP_DIRECT_RECLAIM) | __GFP_THISNODE | __GFP_NOWARN;

	return nr_online_nodes > 1 && grow_for(cache, req, gfp);
}

static void gather_objects(struct objpool_cache *cache, struct objpool_request *req)
{
	while (take_from_node(cache, req, req->nid) || grow_local(cache, req) ||
	       take_remote(cache, req) || grow_for(cache, req, req->page_gfp)) {
		if (req->got == req->n)
			break;
		if (may_sleep(req))
			cond_resched();
	}
}

/* Gather without growing. Return whether the reserve can make up the rest. */
static bool gather_locked(struct objpool_cache *cache, struct objpool_request *req)
{
	objpool_assert_held(&cache->quota->lock);
	while (req->got < req->n && !objpool_is_fixed(&cache->args))
		if (!take_from_node(cache, req, req->nid) && !take_remote(cache, req))
			break;
	return req->n - req->got <= cache->reserve.count;
}

/* Give back the last magazine's worth of what the request has gathered. */
static void put_back(struct objpool_cache *cache, struct objpool_request *req)
{
	size_t n = min_t(size_t, req->got, cache->layout.batch);

	req->got -= n;
	for (size_t i = objpool_store_put(cache, n, req->objs + req->got); i < n; i++) {
		objpool_quota_charge(cache, 1);
		objpool_defer(cache, req->objs[req->got + i]);
	}
}

/* Charge the request to the limit, and complete it from the reserve. */
static int charge_locked(struct objpool_cache *cache, struct objpool_request *req)
{
	int err = objpool_limit_admit(cache, req->n * cache->share.weight);

	if (err)
		return err;
	if (!gather_locked(cache, req)) {
		/* A want of memory is no reason for an atomic caller to spin. */
		err = objpool_limit_scrape(cache) && may_sleep(req) ? -EAGAIN : -ENOMEM;
		if (!objpool_has_limit(cache) || !gather_locked(cache, req))
			return err;
	}
	req->got += objpool_reserve_take(cache, req->n - req->got, req->objs + req->got);

	objpool_quota_charge(cache, req->n);
	if (objpool_has_limit(cache) && req->n == 1 && !req->placed)
		objpool_lend(cache);
	return 0;
}

static int charge_request(struct objpool_cache *cache, struct objpool_request *req)
{
	unsigned long flags;
	int err;

	if (!objpool_lock_or_try(&cache->quota->lock, flags))
		return -ENOMEM;

	err = charge_locked(cache, req);
	if (err) {
		/* Still locked, so that the next request finds these objects. */
		do
			put_back(cache, req);
		while (req->got && req->intruder);
	}
	objpool_unlock(&cache->quota->lock, flags);
	return err;
}

/* Whether to go on with a request, which must not grow a cache that is at its limit. */
static int check_room(struct objpool_cache *cache, size_t n)
{
	unsigned long flags;
	int err;

	if (n <= objpool_quota_room(cache))
		return 0;
	flags = objpool_lock(&cache->quota->lock);
	err = objpool_limit_admit(cache, n * cache->share.weight);
	objpool_unlock(&cache->quota->lock, flags);
	return err;
}

/* All or nothing. The errors are -ENOMEM, and those of objpool_limit_admit(). */
static int gather_and_charge(struct objpool_cache *cache, struct objpool_request *req)
{
	int err;

	if (!objpool_has_limit(cache)) {
		gather_objects(cache, req);
		if (likely(req->got == req->n))
			return 0;
	} else if (!objpool_is_fixed(&cache->args) && !req->intruder) {
		err = check_room(cache, req->n);
		if (err)
			return err;
		gather_objects(cache, req);
	}

	err = charge_request(cache, req);
	while (err && req->got) {
		put_back(cache, req);
		if (may_sleep(req))
			cond_resched();
	}
	return err;
}

/* Fails with -ENOSPC if only a free can help. */
static int alloc_once(struct objpool_cache *cache, struct objpool_request *req)
{
	unsigned int waited = 0;
	int err;

	do {
		err = gather_and_charge(cache, req);
		objpool_limit_kick(cache);
	} while (unlikely(err == -EAGAIN) &&
		 objpool_recall_wait(cache->quota, may_sleep(req), &waited));
	return err;
}

/* A heap fails at its limit, whatever the mask says. */
static bool is_final(struct objpool_cache *cache, int err)
{
	return !err || (err == -ENOSPC && cache->heap);
}

static int wait_for_objects(struct objpool_cache *cache, struct objpool_request *req)
{
	OBJPOOL_WAITER(waiter);
	int err;

	objpool_wait_begin(&cache->waiters, &waiter);
	while (!is_final(cache, err = alloc_once(cache, req)))
		objpool_wait_sleep(&waiter, err != -ENOSPC);
	objpool_wait_end(&cache->waiters, &waiter);
	return err;
}

/* Get all of the request's objects, or none. They are charged, and not yet counted. */
bool objpool_alloc_or_wait(struct objpool_cache *cache, struct objpool_request *req)
{
	bool nofail = may_sleep(req) && (req->gfp & __GFP_NOFAIL);
	bool promised = may_sleep(req) && req->n <= cache->args.reserve;
	bool waits = nofail || (promised && !(req->gfp & (__GFP_NORETRY | __GFP_RETRY_MAYFAIL)));
	int err;

	if (unlikely(cache->args.limit && req->n > cache->args.limit))
		return false;
	if (unlikely(objpool_slow(&cache->gate, OBJPOOL_SLOW_FAIL)) && !waits &&
	    objpool_should_fail(&cache->inject, &cache->gate))
		return false;

	req->ctor_gfp = req->gfp;
	req->page_gfp = (req->gfp & GFP_PASSED_ON) | __GFP_NOMEMALLOC;
	if (nofail || cache->args.reserve)
		req->page_gfp |= __GFP_NOWARN;

	/* The reserve is there so that its users need not wait for reclaim, even in a ctor. */
	if (promised) {
		req->page_gfp &= ~__GFP_DIRECT_RECLAIM;
		req->reserve_first = cache->args.ctor;
		if (!alloc_once(cache, req))
			return true;
		req->page_gfp |= __GFP_DIRECT_RECLAIM;
		req->reserve_first = false;
	}
	/*
	 * A waiter must come back from reclaim to find what was freed to the reserve.
	 * Only NOFAIL that can reach the OOM killer may stay there.
	 */
	if (promised && waits && !(nofail && (req->gfp & __GFP_FS))) {
		req->page_gfp |= __GFP_NORETRY;
		req->ctor_gfp = (req->gfp & ~__GFP_NOFAIL) | __GFP_NORETRY | __GFP_NOWARN;
	}

	err = alloc_once(cache, req);
	if (waits && !is_final(cache, err))
		err = wait_for_objects(cache, req);
	return !err;
}
