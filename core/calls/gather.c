// SPDX-License-Identifier: GPL-2.0
/*
 * Finding a request's objects: among the cache's free ones, or by growing the cache.
 *
 * A request that fails must not have made another fail. So it takes none of the cache's free
 * objects until there are enough to complete it. While it grows the cache, it holds only as many
 * as it has added.
 */

#include "../cpu/cpu.h"
#include "calls.h"
#include "request.h"

/* The most that one failed call makes the grow work take. */
#define WANTED_BYTES	SZ_4M

static size_t nr_missing(const struct objpool_request *req)
{
	return req->n - req->got;
}

/* Whether objects of node @nid may come to the request through this CPU's magazine. */
static bool uses_magazine(struct objpool_cache *cache, const struct objpool_request *req, int nid)
{
	/* Under a limit, a magazine's objects are charged already, and a request's are not yet. */
	return !objpool_quota_active(cache) && nid != OBJPOOL_PFMEMALLOC_LIST &&
	       !objpool_is_direct(cache) && (!req->placed || nid == objpool_mem_node());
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
	       (nid != OBJPOOL_PFMEMALLOC_LIST || req->growth.pfmemalloc);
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

/* Give back what the request has gathered, down to @keep objects. The cache may be @locked. */
void objpool_ungather(struct objpool_cache *cache, struct objpool_request *req, size_t keep,
		      bool locked)
{
	while (req->got > keep) {
		size_t n = min_t(size_t, req->got - keep, cache->layout.batch);
		void **objs = req->objs + req->got - n;

		req->got -= n;
		/*
		 * What is left over is from a caller that may not spin, and must be deferred. A
		 * deferred object is charged. Without the lock, such a caller gathers only after
		 * it has found the quota inactive, and it cannot have been preempted since.
		 */
		for (n -= objpool_backend_put(cache, n, objs); n; n--) {
			if (locked)
				objpool_charge(cache, 1);
			else
				objpool_note_skipped_charge(cache, 1);
			objpool_backend_defer(cache, objs[n - 1]);
		}
	}
}

/* Complete the request from its node's free objects, or those of @any node. Else take none. */
static bool take_rest(struct objpool_cache *cache, struct objpool_request *req, bool any)
{
	size_t had = req->got, n = nr_missing(req);

	/*
	 * The counts are read without a lock, so an empty node costs none. If they are wrong we
	 * grow the cache needlessly. We do not fail, since objpool_gather_locked() looks again.
	 */
	if (n > (any ? nr_anywhere(cache, req) : nr_local(cache, req)))
		return false;
	if (any)
		take_anywhere(cache, req, n);
	else
		take_from_node(cache, req, req->nid, n);
	if (likely(!nr_missing(req)))
		return true;
	objpool_ungather(cache, req, had, false);
	return false;
}

static bool follows_policy(const struct objpool_request *req)
{
#ifdef CONFIG_NUMA
	return !req->placed && in_task() && current->mempolicy;
#else
	return false;
#endif
}

/* Grow the cache once, and add new objects to the request. A @local growth does not try hard. */
static noinline bool grow(struct objpool_cache *cache, struct objpool_request *req, bool local)
{
	struct objpool_growth growth = req->growth;
	void *objs[OBJPOOL_GROW_BATCH];
	size_t got, n, left;

	if (!growth.gfp)
		return false;
	growth.nid = follows_policy(req) ? NUMA_NO_NODE : req->nid;
	growth.local = local;
	if (local)
		growth.gfp = objpool_gfp_opportunistic(growth.gfp);

	got = objpool_backend_grow(cache, &growth, nr_missing(req), objs);
	n = min(got, nr_missing(req));
	left = got - n;
	memcpy(req->objs + req->got, objs + left, n * sizeof(*objs));
	req->got += n;

	/* The backend may have made a whole batch. The magazine is likely empty, and wants it. */
	if (left && !(uses_magazine(cache, req, growth.nid) &&
		      objpool_mag_load(cache, growth.nid, left, objs)))
		objpool_backend_put(cache, left, objs);
	return got;
}

/* Have the grow work get what this request could not, for the caller's next try. */
static void want_for_next_try(struct objpool_cache *cache, const struct objpool_request *req)
{
	size_t most = DIV_ROUND_UP(WANTED_BYTES, cache->layout.stride);

	objpool_backend_want(cache, req->nid, min(req->n, most));
}

/* Return whether the request has all its objects. If not, it may have some. No lock is held. */
bool objpool_gather(struct objpool_cache *cache, struct objpool_request *req)
{
	bool may_grow = req->context >= OBJPOOL_MAY_GROW;

	/* No free object will do, so each is made for this request. */
	if (unlikely(req->growth.uncacheable || (objpool_is_direct(cache) && may_grow))) {
		while (nr_missing(req))
			if (!grow(cache, req, false))
				return false;
		return true;
	}

	while (nr_missing(req) && !take_rest(cache, req, false)) {
		if (!may_grow)
			want_for_next_try(cache, req);
		else if (gfpflags_allow_blocking(req->growth.gfp) && !req->growth.pfmemalloc)
			objpool_rcu_throttle(cache);

		/*
		 * In order of preference: local memory that is there for the taking, free objects
		 * of other nodes, and whatever memory the caller's mask can get.
		 */
		if (!(nr_online_nodes > 1 && cache->backend.has_nodes && !follows_policy(req) &&
		      grow(cache, req, true)) &&
		    !take_rest(cache, req, true) && !grow(cache, req, false)) {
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
 * With the cache's lock: gather, without growing, until the reserve can make up the rest. With
 * OBJPOOL_NO_MEMORY it never could, and nothing has been taken.
 */
enum objpool_result objpool_gather_locked(struct objpool_cache *cache, struct objpool_request *req)
{
	/* A caller that may only try the lock could not take it again, so it does not pause. */
	size_t most = req->context >= OBJPOOL_MAY_SPIN ? cache->layout.batch : SIZE_MAX;
	size_t had = req->got, n = nr_missing(req);

	objpool_assert_held(&cache->quota->lock);
	/* Only the reserve can serve these. For one object we do not trust the racy counts. */
	if (objpool_is_fixed(&cache->args) || req->growth.uncacheable)
		n = 0;
	else if (n > 1)
		n = min(n, nr_anywhere(cache, req));
	if (nr_missing(req) > n + cache->reserve.count)
		return OBJPOOL_NO_MEMORY;
	if (n)
		take_anywhere(cache, req, min(n, most));

	if (nr_missing(req) <= cache->reserve.count)
		return OBJPOOL_OK;
	if (req->got - had == most)
		return OBJPOOL_PAUSED;
	objpool_ungather(cache, req, had, true);
	return OBJPOOL_NO_MEMORY;
}
