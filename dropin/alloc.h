/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The fast path of an allocation, for each function that has one. An object comes from this CPU's
 * magazine, else from the node's free objects, else from slab with the caller's arguments.
 *
 * While slab's tracepoint for a call is on, every such call goes to slab, so that none is missing
 * from the trace.
 *
 * All calls here are tail calls, so that the fast path needs no stack frame.
 */
#ifndef OBJPOOL_DROPIN_ALLOC_H
#define OBJPOOL_DROPIN_ALLOC_H

#include "internal.h"

/* The arguments of an allocation. The compiler folds this away. */
struct dropin_call {
	struct kmem_cache *handle;
	gfp_t gfp;
	int node;
	struct list_lru *lru;	/* matters only for a charged object, and none of those is cached */
	bool is_kmalloc;
	size_t size;		/* that kmalloc() was asked for, or else 0 */
};

/* alloc.c */
void *dropin_count_failure(struct objpool_cache *cache, unsigned long ip);
void *dropin_alloc_slow(struct objpool_cache *cache, gfp_t gfp, size_t size, struct list_lru *lru,
			int node, unsigned long ip);

static __always_inline void *dropin_from_slab(const struct dropin_call call)
{
	if (call.is_kmalloc && call.node != NUMA_NO_NODE)
		return slab_kmalloc_cache_node(call.handle, call.gfp, call.node, call.size);
	if (call.is_kmalloc)
		return slab_kmalloc_cache(call.handle, call.gfp, call.size);
	if (call.lru)
		return NOPROF(kmem_cache_alloc_lru)(call.handle, call.lru, call.gfp);
	if (call.node != NUMA_NO_NODE)
		return NOPROF(kmem_cache_alloc_node)(call.handle, call.gfp, call.node);
	return NOPROF(kmem_cache_alloc)(call.handle, call.gfp);
}

static __always_inline void *dropin_count_alloc(struct objpool_cache *cache, void *obj)
{
	if (unlikely(!obj))
		return dropin_count_failure(cache, _RET_IP_);
	objpool_count_allocs(cache, 1);
	return obj;
}

/*
 * dropin_from_slab(), counted in @cache. Each kind of call has a function, which then has little to
 * test. The parameters are in the order that leaves them in the fast path's registers.
 */
static noinline notrace void *dropin_alloc_counted(struct kmem_cache *handle, gfp_t gfp,
						   struct objpool_cache *cache)
{
	return dropin_count_alloc(cache, NOPROF(kmem_cache_alloc)(handle, gfp));
}

static noinline notrace void *dropin_alloc_counted_on(struct kmem_cache *handle, gfp_t gfp,
						      struct list_lru *lru, int node,
						      struct objpool_cache *cache)
{
	return dropin_count_alloc(cache,
				  dropin_from_slab((struct dropin_call){ handle, gfp, node, lru }));
}

static noinline notrace void *dropin_kmalloc_counted(struct kmem_cache *handle, gfp_t gfp,
						     size_t size, struct objpool_cache *cache)
{
	return dropin_count_alloc(cache, slab_kmalloc_cache(handle, gfp, size));
}

static noinline notrace void *dropin_kmalloc_counted_on(struct kmem_cache *handle, gfp_t gfp,
							int node, size_t size,
							struct objpool_cache *cache)
{
	return dropin_count_alloc(cache, slab_kmalloc_cache_node(handle, gfp, node, size));
}

static __always_inline void *dropin_counted(struct objpool_cache *cache,
					    const struct dropin_call call)
{
	if (call.is_kmalloc && call.node != NUMA_NO_NODE)
		return dropin_kmalloc_counted_on(call.handle, call.gfp, call.node, call.size,
						 cache);
	if (call.is_kmalloc)
		return dropin_kmalloc_counted(call.handle, call.gfp, call.size, cache);
	if (call.lru || call.node != NUMA_NO_NODE)
		return dropin_alloc_counted_on(call.handle, call.gfp, call.lru, call.node, cache);
	return dropin_alloc_counted(call.handle, call.gfp, cache);
}

static __always_inline bool dropin_hand_out(struct objpool_cache *cache, gfp_t gfp, void *obj,
					    void **result)
{
	if (unlikely(!obj))
		return false;
	*result = objpool_handed_out(&cache->front, gfp, obj);
	return true;
}

/* Take an object from this CPU's magazine, and return it in *@obj, ready for its caller. */
static __always_inline bool dropin_take(struct objpool_cache *cache, gfp_t gfp, int node,
					void **obj)
{
	const struct objpool_gates *gates = &cache->front.gates;

	__objpool_might_alloc(gfp);
	if (node != NUMA_NO_NODE)
		return dropin_hand_out(cache, gfp, objpool_pop_on(cache, gfp, node), obj);
	if (likely(!(gfp & (__OBJPOOL_GFP_SLOW | __GFP_ZERO))))
		return dropin_hand_out(cache, 0, __objpool_pop(&gates->alloc), obj);
	/* __GFP_ZERO has its own gate, which is closed if the cache has a ctor. */
	return likely(!(gfp & __OBJPOOL_GFP_SLOW)) &&
	       dropin_hand_out(cache, __GFP_ZERO, __objpool_pop(&gates->zalloc), obj);
}

/*
 * The same for kmalloc(), in fewer instructions. Its objects have no ctor, so one gate does for all
 * masks. Their key is in the first word, so zeroing clears that too. And most of them are small.
 */
static __always_inline bool dropin_take_kmalloc(struct objpool_cache *cache, gfp_t gfp, void **obj)
{
	u64 *found;

	__objpool_might_alloc(gfp);
	if (unlikely(gfp & __OBJPOOL_GFP_SLOW))
		return false;
	found = __objpool_pop(&cache->front.gates.alloc);
	if (unlikely(!found))
		return false;
	if (!want_init_on_alloc(gfp))
		*found = 0;
	else if (cache->front.zeroing.asked <= OBJPOOL_ZERO_SMALL)
		found = __objpool_zeroed_small(found, cache->front.zeroing.asked);
	else
		found = __objpool_zeroed(found, cache->front.zeroing.asked);
	*obj = found;
	return true;
}

/* Serve @call from @cache, which is in front of @call.handle. */
static __always_inline void *dropin_serve(struct objpool_cache *cache, struct dropin_call call)
{
	void *obj;

	if (likely(call.is_kmalloc && call.node == NUMA_NO_NODE ?
		   dropin_take_kmalloc(cache, call.gfp, &obj) :
		   dropin_take(cache, call.gfp, call.node, &obj)))
		return obj;
	/* If the fast path kept the handle until here, it would be short of a register. */
	call.handle = dropin_handle_of(cache);
	/* The slow path must see each charged call, to tell whether the cache is of any use. */
	if (!(call.gfp & __GFP_ACCOUNT) &&
	    objpool_use_pass(&objpool_mag_here(cache)->alloc_passes) && dropin_only_counts(cache))
		return dropin_counted(cache, call);
	return dropin_alloc_slow(cache, call.gfp, call.size, call.lru, call.node, _RET_IP_);
}

static __always_inline bool dropin_is_traced(const struct dropin_call call)
{
	return call.is_kmalloc ? trace_kmalloc_enabled() : trace_kmem_cache_alloc_enabled();
}

/*
 * Slab takes the call site from its return address, so it must return straight to our caller. We
 * therefore count the object beforehand, and do not learn of a failure.
 */
static __always_inline void *dropin_pass_traced(struct objpool_cache *cache,
						const struct dropin_call call)
{
	if (!dropin_only_counts(cache))
		return dropin_alloc_slow(cache, call.gfp, call.size, call.lru, call.node, _RET_IP_);
	objpool_count_allocs(cache, 1);
	return dropin_from_slab(call);
}

/* Serve @call, whose handle may be any kmem_cache. */
static __always_inline void *dropin_allocate(const struct dropin_call call)
{
	struct objpool_cache *cache;

	switch (dropin_route(call.handle, &cache)) {
	case DROPIN_SERVE:
		if (!dropin_is_traced(call))
			return dropin_serve(cache, call);
		break;
	case DROPIN_COUNT:
		if (!dropin_is_traced(call))
			return dropin_counted(cache, call);
		break;
	default:
		return dropin_from_slab(call);
	}
	return dropin_pass_traced(cache, call);
}

#endif /* OBJPOOL_DROPIN_ALLOC_H */
