// SPDX-License-Identifier: GPL-2.0
/*
 * The calls on a shared cache that its magazines cannot serve. core/dropin.h says what a shared
 * cache is. Only objpool_dropin.ko calls these functions.
 */

#include "../backend/backend.h"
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
 * The cache has been direct, and has counted all its calls but not which were charged. Take a
 * quarter of its past as charged, so that only the calls to come decide whether it turns again.
 */
void objpool_shared_forget_charges(struct objpool_cache *cache)
{
	struct objpool_stats stats;

	objpool_cache_get_stats(cache, &stats);
	atomic_long_set(&cache->nr_charged, round_down(stats.allocs / 4, JUDGE_EVERY));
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

/* Get and count all @n objects from the free ones of this CPU and its node, or none. */
static noinline bool gather_cached(struct objpool_cache *cache, gfp_t gfp, size_t n, void **objs,
				   unsigned long ip)
{
	/* With no mask for growth the cache does not grow. And slab would give local objects. */
	struct objpool_request req = {
		.objs = objs, .n = n, .size = cache->layout.size, .gfp = gfp | __GFP_THISNODE,
		.ip = ip, .nid = objpool_mem_node(), .context = OBJPOOL_MAY_GROW,
	};

	if (!objpool_gather(cache, &req)) {
		objpool_ungather(cache, &req, 0, false);
		return false;
	}
	objpool_count_allocs(cache, n);
	objpool_hand_over(cache, &req);
	return true;
}

static void set_passes(struct objpool_cache *cache, u8 for_allocs, u8 for_frees)
{
	struct objpool_mag *mag = objpool_mag_here(cache);

	if (mag != &objpool_mag_placeholder) {
		WRITE_ONCE(mag->alloc_passes, for_allocs);
		WRITE_ONCE(mag->free_passes, for_frees);
	}
}

/* Take @n cached objects for a call that the cache can serve. Return false if slab is to. */
static bool take_cached(struct objpool_cache *cache, gfp_t gfp, int node, size_t n, void **objs,
			unsigned long ip)
{
	int nid = node == NUMA_NO_NODE ? objpool_mem_node() : node;

	objpool_mag_init(cache, __objpool_may_grow(gfp));
	if (n > 1) {
		if (gather_cached(cache, gfp, n, objs, ip))
			return true;
	} else {
		*objs = objpool_alloc_cached(cache, gfp, node);
		if (*objs)
			return true;
		/* The node has objects, which were of no use to this call only. */
		if (objpool_depot_nr_free(cache, nid))
			return false;
		n = cache->layout.batch;
		set_passes(cache, n, 0);
	}
	cache->backend.ops->allocs_passed(cache, nid, n);
	return false;
}

/**
 * objpool_shared_alloc() - allocate objects, if the cache has them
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
	bool served;

	__objpool_might_alloc(gfp);
	if (unlikely(objpool_slow(&cache->gate, OBJPOOL_SLOW_FAIL)) && !(gfp & __GFP_NOFAIL) &&
	    objpool_should_fail(&cache->inject, &cache->gate))
		goto fail;
	/* Until the first memory cgroup is made, slab ignores this bit. */
	if (!memcg_kmem_online())
		gfp &= ~__GFP_ACCOUNT;
	served = cache_can_serve(cache, gfp, node, n, ip) &&
		 take_cached(cache, gfp, node, n, objs, ip);
	objpool_run_pending(&cache->pending);
	if (served)
		return 0;
	if (READ_ONCE(cache->emptied))
		set_passes(cache, U8_MAX, 0);
	/*
	 * With fail_grow set the cache is to get no new objects, so slab must not be asked either.
	 */
	if (likely(!objpool_is_starved(cache)) || (gfp & __GFP_NOFAIL))
		return -EAGAIN;
fail:
	objpool_note_failure(cache, OBJPOOL_FAILED_INJECTED, ip);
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
 * Context: As kmem_cache_alloc().
 */
void objpool_shared_note_allocs(struct objpool_cache *cache, size_t n, void *const *objs,
				unsigned long ip)
{
	if (unlikely(!n))
		objpool_note_failure(cache, OBJPOOL_FAILED_MEMORY, ip);
	else
		objpool_notice_profiling(cache, *objs);
	objpool_count_allocs(cache, n);
	for (size_t i = 0; objpool_slow(&cache->gate, OBJPOOL_SLOW_TRACE) && i < n; i++)
		objpool_hook_alloc(cache, objs[i], cache->layout.size, 0, ip);
	objpool_run_pending(&cache->pending);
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
	objpool_trace_free(cache, obj, ip);
	return true;
}
EXPORT_SYMBOL_GPL(objpool_shared_pass_free);

/* Whether to keep a freed object of node @nid, for which the fast path has found no place. */
static bool wants_object(struct objpool_cache *cache, int nid)
{
	struct objpool_mag *mag = objpool_mag_here(cache);
	u8 capacity = objpool_read_racy(mag->capacity);

	/* With these flags, no allocation would take it from the magazine. */
	if (objpool_slow(&cache->gate, OBJPOOL_SLOW_ON_ALLOC))
		return false;
	/*
	 * The magazine is full, and the node has given so many objects back to slab in a row that
	 * it now keeps none. This object would only take the long way there.
	 *
	 * For kmalloc() that may go on for ever. A module's own cache is at the end of a burst, and
	 * the long way ends in slab's bulk free. Single frees would leave megabytes in the sheaves
	 * of newer kernels.
	 */
	if (objpool_is_kmalloc(cache) && capacity && objpool_read_racy(mag->level) == capacity &&
	    cache->backend.ops->is_sparse(cache, nid) && !objpool_depot_nr_free(cache, nid) &&
	    objpool_allow_spin()) {
		set_passes(cache, 0, cache->layout.batch);
		cache->backend.ops->frees_passed(cache, nid, cache->layout.batch);
		return false;
	}
	set_passes(cache, 0, 0);
	return true;
}

/**
 * objpool_shared_free() - free an object to the cache, if it may be cached
 * @cache: a shared cache
 * @obj: the object, which is not NULL
 * @may_keep: false if slab must see this free, which is then only checked and counted
 * @ip: the call site
 *
 * Context: As kmem_cache_free().
 * Return: False if the caller is to pass @obj on to slab. True if the cache has taken @obj, or has
 * reported a double free. The caller need not count the free in either case.
 */
bool objpool_shared_free(struct objpool_cache *cache, void *obj, bool may_keep, unsigned long ip)
{
	int nid = objpool_backend_check_owner(cache, obj, cache->layout.size, ip);

	/* The object is not this kmem_cache's. That has been reported, and slab deals with it. */
	if (unlikely(nid == NUMA_NO_NODE))
		return false;
	/* An uncacheable object is charged, or is from KFENCE or the emergency reserves. */
	if (nid == OBJPOOL_UNCACHEABLE || !may_keep || !wants_object(cache, nid))
		return !objpool_shared_pass_free(cache, obj, ip);
	if (!refuse_double_free(cache, obj, ip))
		objpool_free_checked(cache, obj, nid, ip);
	objpool_run_pending(&cache->pending);
	return true;
}
EXPORT_SYMBOL_GPL(objpool_shared_free);
