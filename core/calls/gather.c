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

/* Where a step of objpool_gather() looks for objects or for memory. */
enum reach { THIS_NODE, ANY_NODE };

/* Complete the request from the free objects within @reach. If they are too few, take none. */
static bool take_rest(struct objpool_cache *cache, struct objpool_request *req, enum reach reach)
{
	size_t had = req->got, n = nr_missing(req);

	/*
	 * The counts are read without a lock, so an empty node costs none. If they are wrong we
	 * grow the cache needlessly. We do not fail, since objpool_gather_locked() looks again.
	 */
	if (n > (reach == THIS_NODE ? nr_local(cache, req) : nr_anywhere(cache, req)))
		return false;
	if (reach == THIS_NODE)
		take_from_node(cache, req, req->nid, n);
	else
		take_anywhere(cache, req, n);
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

/* Grow the cache once, and add new objects to the request. */
static noinline bool grow(struct objpool_cache *cache, struct objpool_request *req,
			  enum reach reach)
{
	struct objpool_growth growth = req->growth;
	size_t missing = nr_missing(req), got, extra;
	void *batch[OBJPOOL_GROW_BATCH];

	if (!growth.gfp)
		return false;
	growth.nid = follows_policy(req) ? NUMA_NO_NODE : req->nid;
	if (reach == THIS_NODE) {
		/* Other nodes may have what we need, so this is not worth reclaim. */
		growth.local = true;
		growth.gfp = objpool_gfp_opportunistic(growth.gfp);
	}

	if (missing >= ARRAY_SIZE(batch)) {
		got = objpool_backend_grow(cache, &growth, missing, req->objs + req->got);
		req->got += got;
		return got;
	}

	/* The backend may make more than we need. The magazine is likely empty, and wants those. */
	got = objpool_backend_grow(cache, &growth, missing, batch);
	extra = got - min(got, missing);
	memcpy(req->objs + req->got, batch + extra, (got - extra) * sizeof(*batch));
	req->got += got - extra;
	if (extra && !(uses_magazine(cache, req, growth.nid) &&
		       objpool_mag_load(cache, growth.nid, extra, batch)))
		objpool_backend_put(cache, extra, batch);
	return got;
}

/* The request's own node is out of objects. Get some from the next best place. */
static bool find_more(struct objpool_cache *cache, struct objpool_request *req)
{
	bool prefers_node = nr_online_nodes > 1 && cache->backend.has_nodes && !follows_policy(req);

	/* Local memory that is there for the taking is better than a remote object. */
	if (prefers_node && grow(cache, req, THIS_NODE))
		return true;
	/* And a remote object is better than reclaim, or than remote memory. */
	return take_rest(cache, req, ANY_NODE) || grow(cache, req, ANY_NODE);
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
			if (!grow(cache, req, ANY_NODE))
				return false;
		return true;
	}

	while (nr_missing(req) && !take_rest(cache, req, THIS_NODE)) {
		if (!may_grow)
			want_for_next_try(cache, req);
		else if (gfpflags_allow_blocking(req->growth.gfp) && !req->growth.pfmemalloc)
			objpool_rcu_throttle(cache);

		if (!find_more(cache, req)) {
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
