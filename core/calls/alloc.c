// SPDX-License-Identifier: GPL-2.0
/*
 * Allocation, where the inline path does not reach.
 *
 * Mostly the magazine was only empty, and objpool_alloc_cached() refills it from the node's free
 * objects. If the node has none, or the call needs anything more, alloc_general() makes a request
 * of it, which request.c fills.
 */

#include "../cpu/cpu.h"
#include "../observe/observe.h"
#include "alloc_direct.h"
#include "by_page.h"
#include "calls.h"
#include "double_free.h"
#include "request.h"

/* Take and count one of the free objects that this CPU or @node has, or return NULL. */
static __always_inline void *take_cached(struct objpool_cache *cache, int node)
{
	return objpool_quota_active(cache) ? objpool_limit_alloc(cache, node) :
					     objpool_mag_alloc(cache, node);
}

/* Whether a free object will do for @gfp, though that has a bit of __OBJPOOL_GFP_SLOW. */
static bool suits_free_object(struct objpool_cache *cache, gfp_t gfp)
{
	if (gfp & (cache->backend.refused_gfp | cache->backend.uncacheable_gfp))
		return false;
	/* A cache that ignores __GFP_ACCOUNT warns of that once, on the general path. */
	return !(gfp & __GFP_ACCOUNT) || READ_ONCE(cache->account->quiet);
}

/*
 * The short way, for a call that needs no more than a refill. NULL is no failure. @node has memory,
 * or is NUMA_NO_NODE.
 */
void *objpool_alloc_cached(struct objpool_cache *cache, gfp_t gfp, int node)
{
	void *obj;

	if (unlikely(objpool_slow(&cache->gate, objpool_slow_flags_for(gfp))))
		return NULL;
	if (unlikely(gfp & __OBJPOOL_GFP_SLOW)) {
		if (!suits_free_object(cache, gfp))
			return NULL;
		if ((gfp & __GFP_THISNODE) && node == NUMA_NO_NODE)
			node = objpool_mem_node();
	}

	obj = take_cached(cache, cache->backend.has_nodes ? node : NUMA_NO_NODE);
	if (unlikely(!obj))
		return NULL;
	objpool_run_pending(&cache->pending);
	objpool_clear_key(cache, obj);
	return objpool_zeroed_for(&cache->front.zeroing, gfp, obj);
}

/* Return false after reporting a mask that the cache cannot honour. */
bool objpool_gfp_ok(struct objpool_cache *cache, gfp_t gfp)
{
	if (unlikely(gfp & __GFP_ACCOUNT & ~cache->backend.uncacheable_gfp))
		objpool_account_warn(cache->account, &cache->log);

	if (unlikely(gfp & cache->backend.refused_gfp)) {
		objpool_report(&cache->log, NULL, 0,
			       "cannot allocate from a DMA zone, highmem or movable memory: %pGg",
			       &gfp);
		return false;
	}
	if (unlikely((gfp & __GFP_ZERO) && objpool_slow(&cache->gate, OBJPOOL_SLOW_NO_ZERO))) {
		objpool_report(&cache->log, NULL, 0, "cannot zero an object that %s",
			       cache->backend.opaque ? "is opaque" : "has a ctor");
		return false;
	}
	return true;
}

static enum objpool_context context_of(gfp_t gfp)
{
	if (!objpool_allow_spin())
		return OBJPOOL_MAY_TRYLOCK;
	if (!__objpool_may_grow(gfp))
		return OBJPOOL_MAY_SPIN;
	might_alloc(gfp);
	return gfpflags_allow_blocking(gfp) ? OBJPOOL_MAY_SLEEP : OBJPOOL_MAY_GROW;
}

/* Set the request's node from the caller's. Return false if that node cannot be had. */
static bool choose_node(struct objpool_cache *cache, struct objpool_request *req, int node)
{
	bool binding = req->gfp & __GFP_THISNODE;

	req->nid = objpool_mem_node();
	if (likely(node == NUMA_NO_NODE)) {
		req->placed = binding;
		return true;
	}
	if (node < 0 || node >= nr_node_ids) {
		objpool_report(&cache->log, NULL, req->ip, "there is no node %d", node);
		req->failure = OBJPOOL_FAILED_MISUSE;
		return false;
	}

	/* A node without memory cannot be had, so the call fails if it insists on one. */
	req->placed = objpool_node_has_memory(node);
	if (req->placed)
		req->nid = node;
	return req->placed || !binding;
}

/* __objpool_hand_out() for @n objects, which is not 0. */
static __always_inline void hand_out_many(struct objpool_cache *cache, gfp_t gfp, size_t n,
					  void **objs)
{
	const struct objpool_key key = cache->front.key;

	if (objpool_wants_zeroes(&cache->front.zeroing, gfp)) {
		objpool_zero_bulk(n, objs, cache->front.zeroing.asked);
		/* That has cleared the keys too, unless they lie outside the objects. */
		if (likely(!key.offset))
			return;
	}
#pragma GCC unroll 8
	for (size_t i = 0; i < n; i++)
		__objpool_clear_key(&key, objs[i]);
}

/* Ready a request's objects for its caller: clear their keys, tell the hooks, and zero them. */
void objpool_hand_over(struct objpool_cache *cache, struct objpool_request *req)
{
	gfp_t hook_gfp = req->context >= OBJPOOL_MAY_GROW ? req->gfp : 0;

	if (likely(!objpool_slow(&cache->gate, OBJPOOL_SLOW_GENERAL | OBJPOOL_SLOW_KEYLESS))) {
		hand_out_many(cache, req->gfp, req->n, req->objs);
		return;
	}
	for (size_t i = 0; i < req->n; i++) {
		objpool_clear_key(cache, req->objs[i]);
		objpool_hook_alloc(cache, req->objs[i], req->size, hook_gfp, req->ip);
		/* Not a byte more than was asked for, since a red zone may start right there. */
		if (objpool_wants_zeroes(&cache->front.zeroing, req->gfp))
			memset(req->objs[i], 0, req->size);
	}
}

/* Make the cache direct because of @gfp, which the caller at @ip has passed. */
void objpool_turn_direct(struct objpool_cache *cache, gfp_t gfp, unsigned long ip)
{
	gfp &= cache->backend.uncacheable_gfp;
	if (!objpool_set_slow(&cache->gate, OBJPOOL_SLOW_DIRECT, true))
		return;
	pr_info("%s: turns direct and keeps no free objects, since %pS asks for %pGg\n",
		cache->log.name, (void *)ip, &gfp);
	/* The release worker empties it of those that it has. */
	objpool_set_pending_mb(&cache->pending, OBJPOOL_WORK_RELEASE);
}

/* Check the request, and get and count its objects. */
static bool get_objects(struct objpool_cache *cache, struct objpool_request *req, int node)
{
	unsigned int slow = objpool_slow(&cache->gate, OBJPOOL_SLOW_ON_ALLOC);

	if (unlikely(slow & OBJPOOL_SLOW_DEAD))
		objpool_report(&cache->log, NULL, req->ip, "allocation after destroy");
	if (unlikely((slow & OBJPOOL_SLOW_DEAD) || !objpool_gfp_ok(cache, req->gfp))) {
		req->failure = OBJPOOL_FAILED_MISUSE;
		return false;
	}
	if (unlikely(!choose_node(cache, req, node)))
		return false;

	if (unlikely(req->gfp & cache->backend.uncacheable_gfp)) {
		/*
		 * The backend is about to make an object that suits no other caller, and a free
		 * will not be able to tell it from the others. So no object is cached from now on.
		 */
		req->growth.uncacheable = true;
		if (req->context >= OBJPOOL_MAY_GROW && !(slow & OBJPOOL_SLOW_DIRECT))
			objpool_turn_direct(cache, req->gfp, req->ip);
	}
	objpool_mag_init(cache, req->context >= OBJPOOL_MAY_GROW);

	/* If only the hooks kept this call from the short way, it can still have its objects. */
	if (unlikely(slow) && !(slow & (OBJPOOL_SLOW_FAIL | OBJPOOL_SLOW_DIRECT)) && req->n == 1 &&
	    !req->placed && !req->growth.uncacheable) {
		*req->objs = take_cached(cache, NUMA_NO_NODE);
		if (*req->objs)
			return true;
	}

	if (unlikely(!objpool_fill_request(cache, req)))
		return false;
	objpool_count_allocs(cache, req->n);
	return true;
}

/* The general path, which can do everything. @node is the caller's. */
static bool alloc_general(struct objpool_cache *cache, struct objpool_request *req, int node)
{
	bool done;

	req->context = context_of(req->gfp);
	done = get_objects(cache, req, node);
	objpool_alloc_exit(cache);
	if (likely(done))
		objpool_hand_over(cache, req);
	else
		objpool_note_failure(cache, req->failure, req->ip);
	return done;
}

/* Not inline, so that the short ways need no stack for a request. */
static noinline void *alloc_one(struct objpool_cache *cache, gfp_t gfp, size_t size,
				unsigned long ip, int node, bool interruptible)
{
	void *obj;
	struct objpool_request req = {
		.objs = &obj, .n = 1, .size = size, .gfp = gfp, .ip = ip,
		.interruptible = interruptible,
	};

	return alloc_general(cache, &req, node) ? obj : NULL;
}

/* A direct cache's short way has got @req->got objects from the store, and could not finish. */
static bool finish_direct(struct objpool_cache *cache, struct objpool_request *req, int node)
{
	for (size_t i = 0; i < req->got; i++)
		objpool_set_key(cache, req->objs[i]);
	req->store_was_asked = true;
	return alloc_general(cache, req, node);
}

/* The same for a single object, which is NULL if the store had none. */
static noinline void *finish_direct_one(struct objpool_cache *cache, gfp_t gfp, void *obj,
					unsigned long ip, int node, bool interruptible)
{
	struct objpool_request req = {
		.objs = &obj, .n = 1, .got = !!obj, .size = cache->layout.size, .gfp = gfp,
		.ip = ip, .interruptible = interruptible,
	};

	return finish_direct(cache, &req, node) ? obj : NULL;
}

/* An allocation from a direct cache, whose store is first asked with @first_gfp for @first_node. */
static __always_inline void *alloc_direct(struct objpool_cache *cache, gfp_t gfp, gfp_t first_gfp,
					  int node, int first_node, unsigned long ip,
					  bool interruptible)
{
	void *obj;

	if (!objpool_may_get(cache, gfp, 1))
		return alloc_one(cache, gfp, cache->layout.size, ip, node, interruptible);
	obj = objpool_backend_get(cache, objpool_first_gfp(cache, first_gfp), first_node);
	if (likely(obj && objpool_admit_direct(cache, 1)))
		return obj;
	return finish_direct_one(cache, gfp, obj, ip, node, interruptible);
}

static noinline notrace void *alloc_direct_plain(struct objpool_cache *cache, gfp_t gfp,
						 unsigned long ip)
{
	return alloc_direct(cache, gfp, gfp, NUMA_NO_NODE, NUMA_NO_NODE, ip, false);
}

/* For any mask, and for a @node that has memory or is NUMA_NO_NODE. */
static noinline void *alloc_direct_any(struct objpool_cache *cache, gfp_t gfp, int node,
				       unsigned long ip, bool interruptible)
{
	bool binds_here = (gfp & __GFP_THISNODE) && node == NUMA_NO_NODE;
	/* The store's own retries are only for a caller that may sleep, and no signal ends them. */
	bool may_retry = gfpflags_allow_blocking(gfp) && !interruptible;

	return alloc_direct(cache, gfp, may_retry ? gfp : gfp & ~__GFP_NOFAIL, node,
			    binds_here ? objpool_mem_node() : node, ip, interruptible);
}

/* Get one object by whichever way the cache has. @node is as for alloc_direct_any(). */
static __always_inline void *alloc_any(struct objpool_cache *cache, gfp_t gfp, size_t size,
				       unsigned long ip, int node, bool interruptible)
{
	if (unlikely(objpool_goes_direct(cache, objpool_slow_flags_for(gfp))))
		return alloc_direct_any(cache, gfp, node, ip, interruptible);
	return objpool_alloc_cached(cache, gfp, node) ?:
	       alloc_one(cache, gfp, size, ip, node, interruptible);
}

/*
 * Get an object of which the caller at @ip will use @size bytes. If this were inlined below, the
 * shortcuts there would have to save its registers.
 */
noinline void *objpool_alloc_sized(struct objpool_cache *cache, gfp_t gfp, size_t size,
				   unsigned long ip)
{
	return alloc_any(cache, gfp, size, ip, NUMA_NO_NODE, false);
}

static __always_inline void *alloc_on_loan(struct objpool_cache *cache, gfp_t gfp)
{
	void *obj = NULL;

	if (likely(!(gfp & __OBJPOOL_GFP_SLOW)))
		obj = objpool_loan_pop(cache, NUMA_NO_NODE);
	if (unlikely(!obj))
		return objpool_alloc_sized(cache, gfp, cache->layout.size, _RET_IP_);
	return objpool_handed_out(&cache->front, gfp, obj);
}

static noinline notrace void *alloc_handle(struct objpool_cache *cache, gfp_t gfp, unsigned long ip)
{
	void *obj = NULL;

	if (likely(!(gfp & (__OBJPOOL_GFP_SLOW | __GFP_ZERO))))
		obj = __objpool_pop(&cache->gate.inner);
	return likely(obj) ? obj : objpool_alloc_sized(cache, gfp, cache->layout.size, ip);
}

static noinline void *alloc_by_page(struct objpool_cache *cache, gfp_t gfp, unsigned long ip,
				    bool interruptible)
{
	return objpool_page_for_caller(alloc_any(cache, gfp, cache->layout.size, ip, NUMA_NO_NODE,
						 interruptible));
}

/*
 * Three kinds of cache come here for every allocation, and so get a shortcut: a fixed pool, a
 * direct cache, and a cache of opaque handles, through which the inline path would clear a key. The
 * last two are functions of their own, so that the first need not save their registers.
 */
notrace void *__objpool_cache_alloc(struct objpool_cache *cache, gfp_t gfp)
{
	unsigned int slow = objpool_slow(&cache->gate, OBJPOOL_CLOSES_ZALLOC);

	if (objpool_only_needs_loan(slow))
		return alloc_on_loan(cache, gfp);
	if (objpool_goes_direct(cache, OBJPOOL_SLOW_NO_ZERO | OBJPOOL_SLOW_BY_PAGE) &&
	    !(gfp & OBJPOOL_GFP_NOT_PLAIN))
		return alloc_direct_plain(cache, gfp, _RET_IP_);
	if (slow == (OBJPOOL_SLOW_NO_ZERO | OBJPOOL_SLOW_KEYLESS) && cache->backend.opaque)
		return alloc_handle(cache, gfp, _RET_IP_);
	if (unlikely(slow & OBJPOOL_SLOW_BY_PAGE))
		return alloc_by_page(cache, gfp, _RET_IP_, false);
	return objpool_alloc_sized(cache, gfp, cache->layout.size, _RET_IP_);
}
EXPORT_SYMBOL_GPL(__objpool_cache_alloc);

/* As objpool_alloc_sized(), with the caller's @node. That may be any number. */
static noinline void *alloc_on_node(struct objpool_cache *cache, gfp_t gfp, int node,
				    unsigned long ip)
{
	if (unlikely(node != NUMA_NO_NODE && !objpool_node_has_memory(node))) {
		/* choose_node() fails these calls, and takes the others to mean any node. */
		if (node < 0 || node >= nr_node_ids || (gfp & __GFP_THISNODE))
			return alloc_one(cache, gfp, cache->layout.size, ip, node, false);
		node = NUMA_NO_NODE;
	}
	return alloc_any(cache, gfp, cache->layout.size, ip, node, false);
}

void *objpool_cache_alloc_node(struct objpool_cache *cache, gfp_t gfp, int node)
{
	void *obj = NULL;

	if (node == NUMA_NO_NODE)
		obj = __objpool_pop_for(&cache->front, gfp);
	else if (likely(cache->backend.has_nodes))
		obj = objpool_pop_on(cache, gfp, node);
	if (likely(obj))
		return objpool_handed_out(&cache->front, gfp, obj);
	if (objpool_is_by_page(cache))
		return objpool_page_for_caller(alloc_on_node(cache, gfp, node, _RET_IP_));
	return alloc_on_node(cache, gfp, node, _RET_IP_);
}
EXPORT_SYMBOL_GPL(objpool_cache_alloc_node);

void *objpool_cache_alloc_interruptible(struct objpool_cache *cache, gfp_t gfp)
{
	void *obj = __objpool_take(cache, gfp);

	if (likely(obj))
		return obj;
	if (objpool_is_by_page(cache))
		return alloc_by_page(cache, gfp, _RET_IP_, true);
	return alloc_any(cache, gfp, cache->layout.size, _RET_IP_, NUMA_NO_NODE, true);
}
EXPORT_SYMBOL_GPL(objpool_cache_alloc_interruptible);

static noinline bool alloc_many(struct objpool_cache *cache, gfp_t gfp, size_t n, void **objs,
				unsigned long ip)
{
	struct objpool_request req = {
		.objs = objs, .n = n, .size = cache->layout.size, .gfp = gfp, .ip = ip,
	};

	if (!n)
		return true;
	if (likely(!objpool_goes_direct(cache, objpool_slow_flags_for(gfp))) ||
	    (gfp & OBJPOOL_GFP_NOT_PLAIN) || !objpool_may_get(cache, gfp, n))
		return alloc_general(cache, &req, NUMA_NO_NODE);

	req.got = objpool_backend_get_bulk(cache, objpool_first_gfp(cache, gfp), n, objs);
	return likely(req.got == n && objpool_admit_direct(cache, n)) ||
	       finish_direct(cache, &req, NUMA_NO_NODE);
}

static noinline bool alloc_many_by_page(struct objpool_cache *cache, gfp_t gfp, size_t n,
					void **objs, unsigned long ip)
{
	if (!alloc_many(cache, gfp, n, objs, ip))
		return false;
	while (n--)
		objs[n] = objpool_page_for_caller(objs[n]);
	return true;
}

bool objpool_cache_alloc_bulk(struct objpool_cache *cache, gfp_t gfp, size_t n, void **objs)
{
	__objpool_might_alloc(gfp);
	if (likely(!(gfp & __OBJPOOL_GFP_SLOW)) &&
	    likely(objpool_pop_bulk(__objpool_alloc_gate(&cache->front, gfp), n, objs))) {
		hand_out_many(cache, gfp, n, objs);
		return true;
	}
	if (objpool_is_by_page(cache))
		return alloc_many_by_page(cache, gfp, n, objs, _RET_IP_);
	return alloc_many(cache, gfp, n, objs, _RET_IP_);
}
EXPORT_SYMBOL_GPL(objpool_cache_alloc_bulk);
