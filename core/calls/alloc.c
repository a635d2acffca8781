// SPDX-License-Identifier: GPL-2.0
/* Allocation, where the inline path does not reach. */

#include <linux/sched/mm.h>

#include "../caching/magazine.h"
#include "../dropin.h"

/* The caller's bits that reach the page allocator. NOFAIL is a loop of our own. */
#define GFP_PASSED_ON	(__GFP_RECLAIM | __GFP_HIGH | __GFP_IO | __GFP_FS | __GFP_NOWARN | \
			 __GFP_NORETRY | __GFP_RETRY_MAYFAIL | __GFP_NOLOCKDEP | \
			 __GFP_HARDWALL | __GFP_THISNODE)

/* An allocation on its way through the general path. */
struct objpool_request {
	void **objs;
	size_t n;
	size_t got;		/* gathered so far; not yet counted or charged */
	size_t size;		/* bytes of each object that the caller may use */
	gfp_t gfp;		/* the caller's */
	gfp_t page_gfp, ctor_gfp;	/* for growth */
	int nid;
	bool placed;		/* the caller cares about @nid */
	bool may_grow;		/* the context allows it */
	bool stash_first;	/* this attempt is not to grow all the same */
	unsigned long ip;	/* the call site */
};

bool objpool_gfp_ok(struct objpool_cache *cache, gfp_t gfp)
{
	if (unlikely(gfp & __OBJPOOL_GFP_REFUSED))
		objpool_report(&cache->log, NULL, 0,
			       "cannot allocate from a DMA zone, highmem or movable memory: %pGg",
			       &gfp);
	else if (unlikely((gfp & __GFP_ZERO) && cache->args.ctor))
		objpool_report(&cache->log, NULL, 0, "cannot zero an object that has a ctor");
	else
		return true;
	return false;
}

/* Add to the request from what node @nid has, by way of the magazine where that is allowed. */
static bool take(struct objpool_cache *cache, struct objpool_request *req, int nid)
{
	size_t n = min_t(size_t, req->n - req->got, cache->layout.batch), got = 0;
	void **objs = req->objs + req->got;

	if (!cache->args.limit && (!req->placed || nid == numa_mem_id()))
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
		if (nid != req->nid && take(cache, req, nid))
			return true;
	return false;
}

static bool grow(struct objpool_cache *cache, struct objpool_request *req, gfp_t gfp)
{
	return req->may_grow && !req->stash_first &&
	       objpool_store_grow(cache, req->nid, gfp, req->ctor_gfp);
}

/* A local page that is there for the taking is better than a remote object. */
static bool grow_local(struct objpool_cache *cache, struct objpool_request *req)
{
	gfp_t gfp = (req->page_gfp & ~__GFP_DIRECT_RECLAIM) | __GFP_THISNODE | __GFP_NOWARN;

	return nr_online_nodes > 1 && grow(cache, req, gfp);
}

static void gather(struct objpool_cache *cache, struct objpool_request *req)
{
	while (take(cache, req, req->nid) || grow_local(cache, req) || take_remote(cache, req) ||
	       grow(cache, req, req->page_gfp)) {
		if (req->got == req->n)
			break;
		if (req->may_grow && gfpflags_allow_blocking(req->gfp))
			cond_resched();
	}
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

/* Cache locked. Gather without growing. */
static void gather_locked(struct objpool_cache *cache, struct objpool_request *req)
{
	while (req->got < req->n && !objpool_is_fixed(&cache->args))
		if (!take(cache, req, req->nid) && !take_remote(cache, req))
			break;
}

/* Cache locked. Charge the request to the limit, and complete it from the reserve. */
static int settle(struct objpool_cache *cache, struct objpool_request *req)
{
	if (!objpool_limit_admits(cache, req->n))
		return -ENOSPC;

	gather_locked(cache, req);
	if (cache->args.limit && req->n - req->got > cache->reserve.count) {
		objpool_loans_recall(cache);
		gather_locked(cache, req);
	}
	if (req->n - req->got > cache->reserve.count)
		return -ENOMEM;
	if (req->got < req->n)
		req->got += objpool_reserve_take(cache, req->n - req->got, req->objs + req->got);

	if (cache->args.limit) {
		objpool_quota_charge(cache, req->n);
		if (req->n == 1 && !req->placed)
			objpool_lend(cache);
	}
	return 0;
}

static int try_settle(struct objpool_cache *cache, struct objpool_request *req)
{
	unsigned long flags;
	int err;

	if (!objpool_lock_or_try(&cache->lock, flags))
		return -ENOMEM;

	err = settle(cache, req);
	if (err) {
		/* Still locked, so that the next request finds these objects. */
		do
			put_back(cache, req);
		while (req->got && in_nmi());
	}
	raw_spin_unlock_irqrestore(&cache->lock, flags);
	return err;
}

/* Whether to go on with a request, which must not grow a cache that is at its limit. */
static bool admit(struct objpool_cache *cache, size_t n)
{
	unsigned long flags;
	bool room;

	if (n <= objpool_quota_room(cache))
		return true;
	raw_spin_lock_irqsave(&cache->lock, flags);
	room = objpool_limit_admits(cache, n);
	raw_spin_unlock_irqrestore(&cache->lock, flags);
	return room;
}

/* All or nothing. Fails with -ENOSPC if only a free can help, and else with -ENOMEM. */
static int attempt(struct objpool_cache *cache, struct objpool_request *req)
{
	int err;

	if (!cache->args.limit) {
		gather(cache, req);
		if (likely(req->got == req->n))
			return 0;
	} else if (!objpool_is_fixed(&cache->args) && !in_nmi()) {
		if (!admit(cache, req->n))
			return -ENOSPC;
		gather(cache, req);
	}

	err = try_settle(cache, req);
	while (err && req->got) {
		put_back(cache, req);
		if (req->may_grow && gfpflags_allow_blocking(req->gfp))
			cond_resched();
	}
	objpool_kick(&cache->kick);
	return err;
}

static void wait_for_objects(struct objpool_cache *cache, struct objpool_request *req)
{
	OBJPOOL_WAITER(waiter);
	int err;

	objpool_wait_begin(&cache->waiters, &waiter);
	while ((err = attempt(cache, req)))
		objpool_wait_sleep(&waiter, err == -ENOMEM);
	objpool_wait_end(&cache->waiters, &waiter);
}

static bool serve(struct objpool_cache *cache, struct objpool_request *req)
{
	bool sleeps = req->may_grow && gfpflags_allow_blocking(req->gfp);
	bool nofail = sleeps && (req->gfp & __GFP_NOFAIL);
	bool promised = sleeps && req->n <= cache->args.reserve;
	bool waits = nofail || (promised && !(req->gfp & (__GFP_NORETRY | __GFP_RETRY_MAYFAIL)));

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
		req->stash_first = cache->args.ctor;
		if (!attempt(cache, req))
			return true;
		req->page_gfp |= __GFP_DIRECT_RECLAIM;
		req->stash_first = false;
	}
	/*
	 * A waiter must come back from reclaim to find what was freed to the reserve.
	 * Only NOFAIL that can reach the OOM killer may stay there.
	 */
	if (promised && waits && !(nofail && (req->gfp & __GFP_FS))) {
		req->page_gfp |= __GFP_NORETRY;
		req->ctor_gfp = (req->gfp & ~__GFP_NOFAIL) | __GFP_NORETRY | __GFP_NOWARN;
	}

	if (likely(!attempt(cache, req)))
		return true;
	if (waits)
		wait_for_objects(cache, req);
	return waits;
}

/* Set the request's node from the caller's. Return false if the request cannot be met. */
static bool place(struct objpool_cache *cache, struct objpool_request *req, int node)
{
	bool binding = req->gfp & __GFP_THISNODE;

	req->nid = numa_mem_id();
	if (likely(node == NUMA_NO_NODE)) {
		req->placed = binding;
		return true;
	}
	if (node < 0 || node >= nr_node_ids) {
		objpool_report(&cache->log, NULL, req->ip, "there is no node %d", node);
		return false;
	}

	req->placed = node_state(node, N_MEMORY);
	if (req->placed)
		req->nid = node;
	return req->placed || !binding;
}

static __always_inline bool wants_zeroes(struct objpool_cache *cache, gfp_t gfp)
{
	return (gfp & __GFP_ZERO) || objpool_slow(&cache->gate, OBJPOOL_SLOW_ZERO);
}

/* Serve and count the request from this CPU's loan, if it is one that a loan may serve. */
static bool take_loaned(struct objpool_cache *cache, struct objpool_request *req)
{
	if (!cache->args.limit || req->n > 1 || req->placed ||
	    objpool_slow(&cache->gate, OBJPOOL_SLOW_FAIL))
		return false;
	*req->objs = objpool_loan_pop(&cache->loans);
	return *req->objs;
}

/* The general path, which can do everything. */
static bool alloc_objects(struct objpool_cache *cache, struct objpool_request *req, int node)
{
	req->may_grow = objpool_may_grow(req->gfp);
	if (req->may_grow)
		might_alloc(req->gfp);
	if (unlikely(!objpool_gfp_ok(cache, req->gfp) || !place(cache, req, node)))
		goto fail;

	if (!take_loaned(cache, req)) {
		if (unlikely(!serve(cache, req)))
			goto fail;
		objpool_count_allocs(&cache->counts, req->n);
	}

	objpool_kick(&cache->kick);
	if (unlikely(objpool_slow(&cache->gate, OBJPOOL_SLOW_HOOKS)))
		for (size_t i = 0; i < req->n; i++)
			objpool_hook_alloc(cache, req->objs[i], req->size,
					   req->may_grow ? req->gfp : 0, req->ip);
	if (wants_zeroes(cache, req->gfp))
		for (size_t i = 0; i < req->n; i++)
			memset(req->objs[i], 0, req->size);
	return true;

fail:
	objpool_kick(&cache->kick);
	objpool_count_failure(&cache->counts);
	return false;
}

static noinline void *alloc_one(struct objpool_cache *cache, gfp_t gfp, size_t size,
				unsigned long ip, int node)
{
	void *obj;
	struct objpool_request req = { .objs = &obj, .n = 1, .size = size, .gfp = gfp, .ip = ip };

	return alloc_objects(cache, &req, node) ? obj : NULL;
}

/* Whether nothing but a magazine and zeroing stands between the caller and its objects. */
static __always_inline bool is_simple(struct objpool_cache *cache, gfp_t gfp, unsigned int divert)
{
	return likely(!(gfp & (__OBJPOOL_GFP_SLOW & ~(cache->args.ctor ? 0 : __GFP_ZERO)))) &&
	       likely(!objpool_slow(&cache->gate, OBJPOOL_SLOW_ON_ALLOC | divert));
}

static __always_inline void *hand_out(struct objpool_cache *cache, gfp_t gfp, size_t size,
				      void *obj)
{
	return wants_zeroes(cache, gfp) ? memset(obj, 0, size) : obj;
}

static noinline void *alloc_refilled(struct objpool_cache *cache, gfp_t gfp, size_t size,
				     unsigned long ip)
{
	if (is_simple(cache, gfp, OBJPOOL_SLOW_LIMIT)) {
		void *obj;

		objpool_mag_refill(cache);
		objpool_kick(&cache->kick);
		obj = __objpool_pop(&cache->gate.inner);
		if (likely(obj))
			return hand_out(cache, gfp, size, obj);
	}
	return alloc_one(cache, gfp, size, ip, NUMA_NO_NODE);
}

/* Zeroing and limits close the inline gate for good, so they get a short way of their own. */
static __always_inline void *alloc_diverted(struct objpool_cache *cache, gfp_t gfp, size_t size,
					    unsigned long ip)
{
	void *obj;

	if (is_simple(cache, gfp, 0)) {
		obj = cache->args.limit ? objpool_loan_pop(&cache->loans) : __objpool_pop(&cache->gate.inner);
		if (likely(obj))
			return hand_out(cache, gfp, size, obj);
	}
	return alloc_refilled(cache, gfp, size, ip);
}

/* An object of which the caller at @ip will use @size bytes. */
void *objpool_alloc_sized(struct objpool_cache *cache, gfp_t gfp, size_t size, unsigned long ip)
{
	return alloc_diverted(cache, gfp, size, ip);
}

void *__objpool_cache_alloc(struct objpool_cache *cache, gfp_t gfp)
{
	return alloc_diverted(cache, gfp, cache->layout.size, _RET_IP_);
}
EXPORT_SYMBOL_GPL(__objpool_cache_alloc);

void *objpool_alloc_for(struct objpool_cache *cache, gfp_t gfp, int node, unsigned long ip)
{
	if (node == NUMA_NO_NODE || (nr_online_nodes == 1 && node == numa_mem_id()))
		return alloc_diverted(cache, gfp, cache->layout.size, ip);
	return alloc_one(cache, gfp, cache->layout.size, ip, node);
}
EXPORT_SYMBOL_GPL(objpool_alloc_for);

bool objpool_injects_failures(struct objpool_cache *cache)
{
	return objpool_may_fail(&cache->inject);
}
EXPORT_SYMBOL_GPL(objpool_injects_failures);

void *objpool_cache_alloc_node(struct objpool_cache *cache, gfp_t gfp, int node)
{
	return objpool_alloc_for(cache, gfp, node, _RET_IP_);
}
EXPORT_SYMBOL_GPL(objpool_cache_alloc_node);

static noinline bool alloc_many(struct objpool_cache *cache, gfp_t gfp, size_t n, void **objs,
				unsigned long ip)
{
	struct objpool_request req = {
		.objs = objs, .n = n, .size = cache->layout.size, .gfp = gfp, .ip = ip,
	};

	return !n || alloc_objects(cache, &req, NUMA_NO_NODE);
}

bool objpool_cache_alloc_bulk(struct objpool_cache *cache, gfp_t gfp, size_t n, void **objs)
{
	if (likely(!(gfp & __OBJPOOL_GFP_SLOW)) && likely(objpool_pop_bulk(cache, n, objs)))
		return true;
	return alloc_many(cache, gfp, n, objs, _RET_IP_);
}
EXPORT_SYMBOL_GPL(objpool_cache_alloc_bulk);
