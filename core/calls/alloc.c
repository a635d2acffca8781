// SPDX-License-Identifier: GPL-2.0
/* Allocation, where the inline path does not reach: the ways in, and the short ways out. */

#include "../cpu/magazine.h"
#include "double_free.h"
#include "equip.h"

bool objpool_gfp_ok(struct objpool_cache *cache, gfp_t gfp)
{
	if (unlikely(gfp & __GFP_ACCOUNT & ~cache->backend.uncacheable_gfp))
		objpool_account_warn(cache->account, &cache->log);

	if (unlikely(gfp & cache->backend.refused_gfp))
		objpool_report(&cache->log, NULL, 0,
			       "cannot allocate from a DMA zone, highmem or movable memory: %pGg",
			       &gfp);
	else if (unlikely((gfp & __GFP_ZERO) && objpool_slow(&cache->gate, OBJPOOL_SLOW_NO_ZERO)))
		objpool_report(&cache->log, NULL, 0, "cannot zero an object that %s",
			       cache->backend.opaque ? "is opaque" : "has a ctor");
	else
		return true;
	return false;
}

/* The bits that no short way can honour. Our own pages ignore a charge, once they have said so. */
static __always_inline gfp_t slow_bits(const struct objpool_cache *cache, gfp_t gfp)
{
	gfp &= __OBJPOOL_GFP_SLOW;
	return unlikely(gfp) && READ_ONCE(cache->account->quiet) ? gfp & ~__GFP_ACCOUNT : gfp;
}

/* A store is about to make an object that suits no other caller, and a free cannot tell which. */
static void note_uncacheable(struct objpool_cache *cache, struct objpool_request *req)
{
	req->uncacheable = req->gfp & cache->backend.uncacheable_gfp;
	if (req->uncacheable && req->may_grow && !objpool_is_direct(cache))
		objpool_set_slow(&cache->gate, OBJPOOL_SLOW_DIRECT, true);
}

/* Take and count an object, from a magazine that the depot refills if it can. Or return NULL. */
noinline void *objpool_refill_and_pop(struct objpool_cache *cache)
{
	struct objpool_mag *mag = objpool_mag_enter(cache);
	void *obj;

	if (unlikely(!mag))
		return NULL;
	if (!mag->level && objpool_quota_active(cache))
		objpool_limit_refill(cache, mag);
	else if (!mag->level)
		objpool_mag_refill(cache, mag, objpool_mem_node(), SIZE_MAX);
	obj = objpool_mag_pop(mag);
	objpool_mag_leave(cache, mag);
	objpool_limit_run_pending(cache);
	return obj;
}

/* Take and count one of the free objects that this CPU or its node has, or return NULL. */
static __always_inline void *take_cached(struct objpool_cache *cache)
{
	if (objpool_slow(&cache->gate, OBJPOOL_SLOW_NEAR))
		return objpool_loan_pop(&cache->loans);
	return objpool_refill_and_pop(cache);
}

/* Set the request's node from the caller's. Return false if the request cannot be met. */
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
		return false;
	}

	req->placed = node_state(node, N_MEMORY);
	if (req->placed)
		req->nid = node;
	return req->placed || !binding;
}

/* Get and count the request's objects. */
static bool fill_request(struct objpool_cache *cache, struct objpool_request *req)
{
	unsigned int slow = objpool_slow(&cache->gate, OBJPOOL_SLOW_ON_ALLOC);

	if (unlikely(slow & OBJPOOL_SLOW_DEAD)) {
		objpool_report(&cache->log, NULL, req->ip, "allocation after destroy");
		return false;
	}
	objpool_equip(cache);

	/* Hooks made this call miss the short way, which is no reason to miss its objects. */
	if (slow && !(slow & (OBJPOOL_SLOW_FAIL | OBJPOOL_SLOW_DIRECT)) && req->n == 1 &&
	    !req->placed && !req->uncacheable) {
		*req->objs = take_cached(cache);
		if (*req->objs) {
			objpool_run_pending(&cache->pending);
			return true;
		}
	}
	if (unlikely(!objpool_alloc_or_wait(cache, req)))
		return false;
	objpool_count_allocs(&cache->counts, req->n);
	return true;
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

/* Ready a request's objects for its caller. */
void objpool_hand_over(struct objpool_cache *cache, struct objpool_request *req)
{
	if (likely(!objpool_slow(&cache->gate, OBJPOOL_SLOW_GENERAL | OBJPOOL_SLOW_KEYLESS))) {
		hand_out_many(cache, req->gfp, req->n, req->objs);
		return;
	}
	/* A red zone starts at the very byte after those that were asked for. */
	for (size_t i = 0; i < req->n; i++) {
		objpool_clear_key(cache, req->objs[i]);
		objpool_hook_alloc(cache, req->objs[i], req->size, req->may_grow ? req->gfp : 0,
				   req->ip);
		if (objpool_wants_zeroes(&cache->front.zeroing, req->gfp))
			memset(req->objs[i], 0, req->size);
	}
}

/* The long way, which can do everything. */
static bool alloc_objects(struct objpool_cache *cache, struct objpool_request *req, int node)
{
	req->allow_spin = objpool_allow_spin();
	req->may_grow = __objpool_may_grow(req->gfp) && req->allow_spin;
	if (req->may_grow)
		might_alloc(req->gfp);
	note_uncacheable(cache, req);
	if (unlikely(!objpool_gfp_ok(cache, req->gfp) || !choose_node(cache, req, node) ||
		     !fill_request(cache, req))) {
		objpool_count_failures(&cache->counts, 1);
		return false;
	}

	objpool_hand_over(cache, req);
	return true;
}

static noinline void *alloc_one(struct objpool_cache *cache, gfp_t gfp, size_t size,
				unsigned long ip, int node)
{
	void *obj;
	struct objpool_request req = { .objs = &obj, .n = 1, .size = size, .gfp = gfp, .ip = ip };

	return alloc_objects(cache, &req, node) ? obj : NULL;
}

/* The short way, if only an empty magazine or a near limit turned the call from the inline path. */
static __always_inline void *alloc_cached(struct objpool_cache *cache, gfp_t gfp)
{
	unsigned int bars = OBJPOOL_SLOW_ON_ALLOC | (gfp & __GFP_ZERO ? OBJPOOL_SLOW_NO_ZERO : 0);
	void *obj;

	if (unlikely(slow_bits(cache, gfp)) || unlikely(objpool_slow(&cache->gate, bars)))
		return NULL;
	obj = take_cached(cache);
	if (unlikely(!obj))
		return NULL;
	objpool_clear_key(cache, obj);
	return __objpool_zero_for(&cache->front, gfp, obj);
}

/* An object of which the caller at @ip will use @size bytes. */
void *objpool_alloc_sized(struct objpool_cache *cache, gfp_t gfp, size_t size, unsigned long ip)
{
	return alloc_cached(cache, gfp) ?: alloc_one(cache, gfp, size, ip, NUMA_NO_NODE);
}

void *__objpool_cache_alloc(struct objpool_cache *cache, gfp_t gfp)
{
	unsigned int slow = objpool_slow(&cache->gate, OBJPOOL_SLOW_ON_ALLOC | OBJPOOL_SLOW_NEAR |
					 OBJPOOL_SLOW_NO_ZERO | OBJPOOL_SLOW_KEYLESS);
	void *obj;

	if (slow == OBJPOOL_SLOW_NEAR && likely(!(gfp & __OBJPOOL_GFP_SLOW))) {
		/* A fixed pool is always near its limit, so a loan gets a way with no frame. */
		obj = objpool_loan_pop(&cache->loans);
		if (likely(obj))
			return __objpool_hand_out(&cache->front, gfp, obj);
	} else if (slow == (OBJPOOL_SLOW_NO_ZERO | OBJPOOL_SLOW_KEYLESS) && cache->backend.opaque &&
		   likely(!(gfp & (__OBJPOOL_GFP_SLOW | __GFP_ZERO)))) {
		/* So does a handle, through which the inline path would clear a key. */
		obj = __objpool_pop(&cache->gate.inner);
		if (likely(obj))
			return obj;
	}
	return objpool_alloc_sized(cache, gfp, cache->layout.size, _RET_IP_);
}
EXPORT_SYMBOL_GPL(__objpool_cache_alloc);

void *objpool_cache_alloc_node(struct objpool_cache *cache, gfp_t gfp, int node)
{
	if (node != NUMA_NO_NODE && (nr_online_nodes > 1 || node != objpool_mem_node()))
		return alloc_one(cache, gfp, cache->layout.size, _RET_IP_, node);
	return __objpool_take(cache, gfp) ?:
	       objpool_alloc_sized(cache, gfp, cache->layout.size, _RET_IP_);
}
EXPORT_SYMBOL_GPL(objpool_cache_alloc_node);

static noinline void *alloc_or_give_up(struct objpool_cache *cache, gfp_t gfp, unsigned long ip)
{
	void *obj;
	struct objpool_request req = {
		.objs = &obj, .n = 1, .size = cache->layout.size, .gfp = gfp, .ip = ip,
		.interruptible = true,
	};

	return alloc_objects(cache, &req, NUMA_NO_NODE) ? obj : NULL;
}

void *objpool_cache_alloc_interruptible(struct objpool_cache *cache, gfp_t gfp)
{
	return __objpool_take(cache, gfp) ?: alloc_cached(cache, gfp) ?:
	       alloc_or_give_up(cache, gfp, _RET_IP_);
}
EXPORT_SYMBOL_GPL(objpool_cache_alloc_interruptible);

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
	__objpool_might_alloc(gfp);
	if (unlikely(gfp & __OBJPOOL_GFP_SLOW) ||
	    unlikely(!objpool_pop_bulk(__objpool_alloc_gate(&cache->front, gfp), n, objs)))
		return alloc_many(cache, gfp, n, objs, _RET_IP_);
	hand_out_many(cache, gfp, n, objs);
	return true;
}
EXPORT_SYMBOL_GPL(objpool_cache_alloc_bulk);
