// SPDX-License-Identifier: GPL-2.0
/*
 * The calls on a shared cache that its magazines cannot serve. core/dropin.h says what a shared
 * cache is. Only objpool_dropin.ko calls these functions.
 */

#include "../cpu/cpu.h"
#include "../dropin.h"
#include "../observe/observe.h"
#include "calls.h"
#include "double_free.h"
#include "request.h"

/* After each so many charged objects, we judge whether the cache is still of any use. */
#define JUDGE_EVERY	64

/*
 * A call that charges a cgroup goes to slab. If its object is freed to the cache, that costs more
 * than two calls which the cache serves can save. So once such objects are a quarter of all
 * that it has seen, the cache turns direct.
 */
static noinline void note_charged_call(struct objpool_cache *cache, gfp_t gfp, size_t n,
				       unsigned long ip)
{
	unsigned long charged = atomic_long_add_return(n, &cache->nr_charged);
	struct objpool_stats stats;

	if (charged % JUDGE_EVERY >= n || !__objpool_may_grow(gfp))
		return;
	objpool_cache_get_stats(cache, &stats);
	if (charged > stats.allocs / 4)
		objpool_turn_direct(cache, gfp, ip);
}

/*
 * Whether a cached object may do for this call. Slab gets the calls that ask for a cgroup charge, a
 * node without memory, or zeroes despite a ctor. It also gets all calls on a direct cache, and
 * those that may not spin.
 */
static bool cache_can_serve(struct objpool_cache *cache, gfp_t gfp, int node, size_t n,
			    unsigned long ip)
{
	unsigned int bars = OBJPOOL_SLOW_DIRECT | (gfp & __GFP_ZERO ? OBJPOOL_SLOW_NO_ZERO : 0);

	if (objpool_slow(&cache->gate, bars) || !objpool_allow_spin())
		return false;
	if (unlikely(gfp & __GFP_ACCOUNT)) {
		note_charged_call(cache, gfp, n, ip);
		return false;
	}
	return node == NUMA_NO_NODE || objpool_node_has_memory(node);
}

/* Whether the cache is to grow for this call. Slab has no cheap batch from a given node. */
static bool may_gather(gfp_t gfp, int node)
{
	return !(gfp & __GFP_THISNODE) && (node == NUMA_NO_NODE || node == objpool_mem_node());
}

/*
 * Get and count all @n objects, or none: from the cache's free objects, or by growing it without
 * reclaim or the emergency reserves.
 */
static noinline bool gather_opportunistic(struct objpool_cache *cache, gfp_t gfp, int node,
					  size_t n, void **objs, unsigned long ip)
{
	struct objpool_request req = {
		.objs = objs, .n = n, .size = cache->layout.size, .gfp = gfp, .ip = ip,
		.nid = objpool_mem_node(), .placed = node != NUMA_NO_NODE,
		.context = gfpflags_allow_blocking(gfp) ? OBJPOOL_MAY_SLEEP : OBJPOOL_MAY_GROW,
		.growth.gfp = objpool_gfp_opportunistic(gfp),
		.growth.pfmemalloc = objpool_pfmemalloc_allowed(gfp),
	};
	bool done;

	objpool_mag_init(cache, __objpool_may_grow(gfp));
	done = objpool_gather(cache, &req);
	if (likely(done)) {
		objpool_count_allocs(cache, n);
		objpool_hand_over(cache, &req);
	} else {
		objpool_ungather(cache, &req, 0, false);
	}
	objpool_alloc_exit(cache);
	return done;
}

/**
 * objpool_shared_alloc() - allocate objects, if the cache can do so cheaply
 * @cache: a shared cache
 * @gfp: the mask that the caller gave to slab's function
 * @node: the node that the caller asked for, or NUMA_NO_NODE
 * @n: how many objects, which is not 0
 * @objs: receives the objects
 * @ip: the call site
 *
 * Context: As kmem_cache_alloc().
 * Return: 0 with all @n objects; -EAGAIN if the caller is to ask slab for them; or -ENOMEM for an
 * injected failure.
 */
int objpool_shared_alloc(struct objpool_cache *cache, gfp_t gfp, int node, size_t n, void **objs,
			 unsigned long ip)
{
	if (unlikely(objpool_slow(&cache->gate, OBJPOOL_SLOW_FAIL)) && !(gfp & __GFP_NOFAIL) &&
	    objpool_should_fail(&cache->inject, &cache->gate))
		goto fail;
	/* Until the first memory cgroup is made, slab ignores this bit. */
	if (!memcg_kmem_online())
		gfp &= ~__GFP_ACCOUNT;
	if (cache_can_serve(cache, gfp, node, n, ip)) {
		__objpool_might_alloc(gfp);
		*objs = n == 1 ? objpool_alloc_cached(cache, gfp, node) : NULL;
		if (*objs || (may_gather(gfp, node) &&
			      gather_opportunistic(cache, gfp, node, n, objs, ip)))
			return 0;
	}
	objpool_run_pending(&cache->pending);
	/*
	 * With fail_grow set the cache is to get no new objects, so slab must not be asked either.
	 */
	if (likely(!objpool_is_starved(cache)) || (gfp & __GFP_NOFAIL))
		return -EAGAIN;
fail:
	objpool_count_failures(cache, 1);
	return -ENOMEM;
}
EXPORT_SYMBOL_GPL(objpool_shared_alloc);

/**
 * objpool_shared_note_allocs() - count and trace the objects that slab gave after an -EAGAIN
 * @cache: a shared cache
 * @n: how many objects; 0 for a failure
 * @objs: the objects
 * @ip: the call site
 *
 * Context: Any.
 */
void objpool_shared_note_allocs(struct objpool_cache *cache, size_t n, void *const *objs,
				unsigned long ip)
{
	if (unlikely(!n))
		objpool_count_failures(cache, 1);
	objpool_count_allocs(cache, n);
	for (size_t i = 0; objpool_slow(&cache->gate, OBJPOOL_SLOW_TRACE) && i < n; i++)
		objpool_hook_alloc(cache, objs[i], cache->layout.size, 0, ip);
}
EXPORT_SYMBOL_GPL(objpool_shared_note_allocs);

static noinline bool report_if_free(struct objpool_cache *cache, void *obj, unsigned long ip)
{
	if (!__objpool_is_free(cache, obj))
		return false;
	objpool_report_double_free(&cache->log, obj, ip);
	return true;
}

/*
 * If the cache already holds @obj as a free object, report the double free and return true. A
 * KFENCE object is not checked, because the key's word may lie beyond its end.
 */
static __always_inline bool refuse_double_free(struct objpool_cache *cache, void *obj,
					       unsigned long ip)
{
	return !objpool_is_keyless(cache) && !is_kfence_address(obj) &&
	       objpool_may_have_key(cache, obj) && report_if_free(cache, obj, ip);
}

/**
 * objpool_shared_pass_free() - check and count a free that the caller will pass on to slab
 * @cache: a shared cache
 * @obj: one of its objects
 * @ip: the call site
 *
 * Context: Any.
 * Return: False after reporting a double free, which must not reach slab.
 */
bool objpool_shared_pass_free(struct objpool_cache *cache, void *obj, unsigned long ip)
{
	if (refuse_double_free(cache, obj, ip))
		return false;
	objpool_count_frees(cache, 1);
	if (objpool_slow(&cache->gate, OBJPOOL_SLOW_TRACE))
		objpool_trace_free(cache, obj, ip);
	return true;
}
EXPORT_SYMBOL_GPL(objpool_shared_pass_free);

/**
 * objpool_shared_free() - free an object to the cache, if it may be cached
 * @cache: a shared cache
 * @obj: the object, which is not NULL
 * @ip: the call site
 *
 * Context: As kmem_cache_free().
 * Return: False if the caller is to pass @obj on to slab. True if the cache has taken @obj, or has
 * reported a double free. The caller need not count the free in either case.
 */
bool objpool_shared_free(struct objpool_cache *cache, void *obj, unsigned long ip)
{
	int nid = objpool_backend_check_owner(cache, obj, cache->layout.size, ip);

	/* The object is not this kmem_cache's. That has been reported, and slab deals with it. */
	if (unlikely(nid == NUMA_NO_NODE))
		return false;
	/* For instance a charged object, or one from KFENCE or the emergency reserves. */
	if (nid == OBJPOOL_UNCACHEABLE)
		return !objpool_shared_pass_free(cache, obj, ip);
	if (!refuse_double_free(cache, obj, ip))
		objpool_free_checked(cache, obj, nid, ip);
	objpool_run_pending(&cache->pending);
	return true;
}
EXPORT_SYMBOL_GPL(objpool_shared_free);
