// SPDX-License-Identifier: GPL-2.0
/* The calls on a shared cache that a magazine cannot serve. dropin.h says what that is. */

#include "../cpu/cpu.h"
#include "../dropin.h"
#include "../observe/observe.h"
#include "calls.h"
#include "double_free.h"
#include "request.h"

static bool is_made_to_fail(struct objpool_cache *cache, gfp_t gfp)
{
	return unlikely(objpool_slow(&cache->gate, OBJPOOL_SLOW_FAIL)) && !(gfp & __GFP_NOFAIL) &&
	       objpool_should_fail(&cache->inject, &cache->gate);
}

static bool suits(struct objpool_cache *cache, gfp_t gfp, int node)
{
	unsigned int bars = OBJPOOL_SLOW_DIRECT | (gfp & __GFP_ZERO ? OBJPOOL_SLOW_NO_ZERO : 0);

	return !(gfp & __OBJPOOL_GFP_SLOW) && !objpool_slow(&cache->gate, bars) &&
	       (node == NUMA_NO_NODE || node == objpool_mem_node()) && objpool_allow_spin();
}

/* Get objects from the cache, or such as slab gives without reclaim. */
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

	objpool_mag_init(cache);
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
 * objpool_shared_alloc() - get objects, if that is no trouble
 * @cache: a shared cache
 * @gfp: the caller's
 * @node: the caller's
 * @n: how many, which is not 0
 * @objs: receives them
 * @ip: the call site
 *
 * Context: As kmem_cache_alloc().
 * Return: 0; -EAGAIN if slab is to be asked; or -ENOMEM for an injected failure.
 */
int objpool_shared_alloc(struct objpool_cache *cache, gfp_t gfp, int node, size_t n, void **objs,
			 unsigned long ip)
{
	if (is_made_to_fail(cache, gfp))
		goto fail;
	if (suits(cache, gfp, node)) {
		__objpool_might_alloc(gfp);
		*objs = n == 1 && node == NUMA_NO_NODE ? objpool_alloc_cached(cache, gfp) : NULL;
		if (*objs || gather_opportunistic(cache, gfp, node, n, objs, ip))
			return 0;
	}
	if (likely(!READ_ONCE(cache->inject.grow)) || (gfp & __GFP_NOFAIL))
		return -EAGAIN;
fail:
	objpool_count_failures(cache, 1);
	return -ENOMEM;
}
EXPORT_SYMBOL_GPL(objpool_shared_alloc);

/**
 * objpool_shared_note_allocs() - count what slab has given in the cache's place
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

static noinline bool refuse_if_free(struct objpool_cache *cache, void *obj, unsigned long ip)
{
	if (!__objpool_is_free(cache, obj))
		return false;
	objpool_report_double_free(&cache->log, obj, ip);
	return true;
}

/* Report a free of an object that the cache holds. A KFENCE object may end short of the key. */
static __always_inline bool refuses(struct objpool_cache *cache, void *obj, unsigned long ip)
{
	return !objpool_is_keyless(cache) && !is_kfence_address(obj) &&
	       objpool_may_have_key(cache, obj) && refuse_if_free(cache, obj, ip);
}

/**
 * objpool_shared_pass_free() - check and count a free that slab is to make
 * @cache: a shared cache
 * @obj: one of its objects
 * @ip: the call site
 *
 * Context: Any.
 * Return: False after reporting a double free, which must not reach slab.
 */
bool objpool_shared_pass_free(struct objpool_cache *cache, void *obj, unsigned long ip)
{
	if (refuses(cache, obj, ip))
		return false;
	objpool_count_frees(cache, 1);
	if (objpool_slow(&cache->gate, OBJPOOL_SLOW_TRACE))
		objpool_trace_free(cache, obj, ip);
	return true;
}
EXPORT_SYMBOL_GPL(objpool_shared_pass_free);

/**
 * objpool_shared_free() - take an object, if it may be cached
 * @cache: a shared cache
 * @obj: what the caller has freed to it, which is not NULL
 * @ip: the call site
 *
 * Context: As kmem_cache_free().
 * Return: False if @obj is to go to slab. Either way it has been counted, or refused.
 */
bool objpool_shared_free(struct objpool_cache *cache, void *obj, unsigned long ip)
{
	int nid = objpool_backend_check_owner(cache, obj, cache->layout.size, ip);

	if (unlikely(nid == NUMA_NO_NODE))
		return false;
	if (nid == OBJPOOL_UNCACHEABLE)
		return !objpool_shared_pass_free(cache, obj, ip);
	if (!refuses(cache, obj, ip))
		objpool_free_checked(cache, obj, nid, ip);
	objpool_run_pending(&cache->pending);
	return true;
}
EXPORT_SYMBOL_GPL(objpool_shared_free);
