// SPDX-License-Identifier: GPL-2.0
/*
 * Finding a request's objects: among those that the cache has, or in new slabs.
 *
 * A request that fails must not have made another fail. So it takes none of the
 * cache's free objects until there are enough to complete it. While it grows the
 * cache it holds only as many as it has added.
 */

#include <linux/delay.h>

#include "../cpu/magazine.h"

#define NAP_US		50
#define WANTED_BYTES	SZ_4M

static size_t nr_missing(const struct objpool_request *req)
{
	return req->n - req->got;
}

/* Under a limit, a magazine's objects are charged already. */
static bool uses_magazine(struct objpool_cache *cache, const struct objpool_request *req, int nid)
{
	return !objpool_quota_active(cache) && nid != OBJPOOL_PFMEMALLOC_LIST &&
	       !objpool_is_direct(cache) &&
	       (!req->placed || nid == objpool_mem_node());
}

/* Add up to @n objects of node @nid to the request, and return how many. */
static size_t take_from_node(struct objpool_cache *cache, struct objpool_request *req, int nid,
			     size_t n)
{
	bool placed = req->placed && nid == req->nid;
	bool from_magazine = uses_magazine(cache, req, nid);
	size_t done = 0, got;

	do {
		size_t batch = min_t(size_t, n - done, cache->layout.batch);
		void **objs = req->objs + req->got;

		got = from_magazine ? objpool_mag_take(cache, nid, placed, batch, objs) : 0;
		from_magazine = got == batch;
		got = got ?: objpool_depot_take(cache, nid, batch, objs);
		req->got += got;
		done += got;
	} while (got && done < n);
	return done;
}

static size_t nr_local(struct objpool_cache *cache, const struct objpool_request *req)
{
	size_t n = objpool_depot_nr_free(cache, req->nid);

	if (uses_magazine(cache, req, req->nid))
		n += objpool_read_racy(objpool_mag_of(cache, raw_smp_processor_id())->level);
	return n;
}

static bool may_use_remote(struct objpool_cache *cache, const struct objpool_request *req, int nid)
{
	return nid != req->nid && cache->backend.has_nodes && !(req->gfp & __GFP_THISNODE) &&
	       (nid != OBJPOOL_PFMEMALLOC_LIST || req->pfmemalloc);
}

static size_t nr_anywhere(struct objpool_cache *cache, const struct objpool_request *req)
{
	size_t n = nr_local(cache, req);
	int nid;

	objpool_for_each_list(nid)
		if (may_use_remote(cache, req, nid))
			n += objpool_depot_nr_free(cache, nid);
	return n;
}

static void take_anywhere(struct objpool_cache *cache, struct objpool_request *req, size_t n)
{
	int nid;

	n -= take_from_node(cache, req, req->nid, n);
	objpool_for_each_list(nid)
		if (n && may_use_remote(cache, req, nid))
			n -= take_from_node(cache, req, nid, n);
}

/* Give back what the request has gathered, down to @keep objects. */
void objpool_ungather(struct objpool_cache *cache, struct objpool_request *req, size_t keep)
{
	while (req->got > keep) {
		size_t n = min_t(size_t, req->got - keep, cache->layout.batch);
		void **objs = req->objs + req->got - n;

		req->got -= n;
		/* An intruder has the lock, or found no limit and has not been preempted since. */
		for (n -= objpool_backend_put(cache, n, objs); n; n--) {
			if (req->locked)
				objpool_quota_charge(cache, 1);
			else
				objpool_note_skipped_charge(&cache->counts, 1);
			objpool_backend_defer(cache, objs[n - 1]);
		}
	}
}

/* Complete the request from its node's free objects, or those of @any node. Else take none. */
static bool take_rest(struct objpool_cache *cache, struct objpool_request *req, bool any)
{
	size_t had = req->got, n = nr_missing(req);

	if (n > 1 && n > (any ? nr_anywhere(cache, req) : nr_local(cache, req)))
		return false;
	if (any)
		take_anywhere(cache, req, n);
	else
		take_from_node(cache, req, req->nid, n);
	if (likely(!nr_missing(req)))
		return true;
	objpool_ungather(cache, req, had);
	return false;
}

static bool grow_and_take(struct objpool_cache *cache, struct objpool_request *req, int nid,
			  bool local)
{
	struct objpool_growth growth = {
		.gfp = local ? objpool_gfp_opportunistic(req->page_gfp) : req->page_gfp,
		.ctor_gfp = req->ctor_gfp, .nid = nid, .local = local,
		.pfmemalloc = req->pfmemalloc, .uncacheable = req->uncacheable,
	};
	void *objs[OBJPOOL_GROW_BATCH];
	size_t got, n, left;

	if (!req->may_grow || req->reserve_first)
		return false;
	got = objpool_backend_grow(cache, &growth, nr_missing(req), objs);
	n = min(got, nr_missing(req));
	left = got - n;
	memcpy(req->objs + req->got, objs + left, n * sizeof(*objs));
	req->got += n;
	if (left && !(uses_magazine(cache, req, growth.nid) &&
		      objpool_mag_load(cache, growth.nid, left, objs)))
		objpool_backend_put(cache, left, objs);
	return got;
}

static bool follows_policy(const struct objpool_request *req)
{
#ifdef CONFIG_NUMA
	return !req->placed && in_task() && current->mempolicy;
#else
	return false;
#endif
}

/* Local memory that is there for the taking is better than a remote object. */
static bool grow_local(struct objpool_cache *cache, struct objpool_request *req)
{
	return nr_online_nodes > 1 && !follows_policy(req) && cache->backend.has_nodes &&
	       grow_and_take(cache, req, req->nid, true);
}

/* Objects that RCU is about to return are better than new pages, for a caller that can wait. */
static void yield_to_rcu(struct objpool_cache *cache, const struct objpool_request *req)
{
	unsigned long now = jiffies;

	if (likely(now - READ_ONCE(cache->rcu.flooded) > 2) || !req->may_grow ||
	    !gfpflags_allow_blocking(req->page_gfp) || req->pfmemalloc)
		return;
	while (!poll_state_synchronize_rcu(READ_ONCE(cache->rcu.awaited)) && jiffies - now < 2)
		usleep_range(NAP_US, 2 * NAP_US);
}

static int node_to_grow(const struct objpool_request *req)
{
	return follows_policy(req) ? NUMA_NO_NODE : req->nid;
}

static noinline bool gather_direct(struct objpool_cache *cache, struct objpool_request *req)
{
	while (nr_missing(req))
		if (!grow_and_take(cache, req, node_to_grow(req), false))
			return false;
	return true;
}

/* The caller may never come back, so one call must not make the worker take much memory. */
static void want_for_next_try(struct objpool_cache *cache, const struct objpool_request *req)
{
	size_t most = DIV_ROUND_UP(WANTED_BYTES, cache->layout.stride);

	objpool_backend_want(cache, req->nid, min(req->n, most));
}

/* Return whether the request has all its objects. If not, it may have some. No lock is held. */
bool objpool_gather(struct objpool_cache *cache, struct objpool_request *req)
{
	if (unlikely(req->uncacheable || (objpool_is_direct(cache) && req->may_grow)))
		return gather_direct(cache, req);

	while (nr_missing(req) && !take_rest(cache, req, false)) {
		if (!req->may_grow)
			want_for_next_try(cache, req);
		yield_to_rcu(cache, req);
		if (!grow_local(cache, req) && !take_rest(cache, req, true) &&
		    !grow_and_take(cache, req, node_to_grow(req), false)) {
			/* A full cgroup has no kswapd, so the grow work must reclaim there. */
			if (cache->account->objcg && !objpool_may_sleep(req))
				want_for_next_try(cache, req);
			return false;
		}
		if (objpool_may_sleep(req))
			cond_resched();
	}
	return true;
}

/*
 * Gather without growing. Return 0 once the reserve can make up the rest, and
 * -ENOMEM, with nothing taken, if it never could. -EBUSY is for a magazine's worth
 * with more to come. An intruder could not take the lock again, so it goes on.
 */
int objpool_gather_locked(struct objpool_cache *cache, struct objpool_request *req)
{
	size_t had = req->got;
	size_t n = objpool_is_fixed(&cache->args) || req->uncacheable ? 0 : nr_missing(req);
	size_t most = !req->allow_spin ? SIZE_MAX : cache->layout.batch;

	objpool_assert_held(&cache->quota->lock);
	if (n > 1)
		n = min(n, nr_anywhere(cache, req));
	if (nr_missing(req) > n + cache->reserve.count)
		return -ENOMEM;
	if (n)
		take_anywhere(cache, req, min(n, most));

	if (nr_missing(req) <= cache->reserve.count)
		return 0;
	if (req->got - had == most)
		return -EBUSY;
	objpool_ungather(cache, req, had);
	return -ENOMEM;
}
