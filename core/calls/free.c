// SPDX-License-Identifier: GPL-2.0
/*
 * The general path of a free, for what neither the inline path nor free_quick.c has taken.
 *
 * Mostly the magazine was only full. objpool_free_sized() then checks the object, and put_object()
 * makes room for it and gives back what the node may not keep. A free is legal in any context: it
 * never sleeps, and where it may not spin for a lock it defers the object.
 */

#include "../backend/backend.h"
#include "../cpu/cpu.h"
#include "../limit/limit.h"
#include "../observe/observe.h"
#include "../reserve/reserve.h"
#include "calls.h"
#include "double_free.h"

static __always_inline int check_free(struct objpool_cache *cache, void *obj, size_t size,
				      unsigned long ip)
{
	int nid = NUMA_NO_NODE;

	/* For most objects the mark shows the owner and the node, in one load. */
	if (!(cache->backend.slow & OBJPOOL_SLOW_UNMARKED))
		nid = objpool_marked_node(cache, obj);
	if (nid == NUMA_NO_NODE) {
		nid = objpool_backend_check_owner(cache, obj, size, ip);
		if (unlikely(nid == NUMA_NO_NODE))
			return nid;
	}
	if (likely(!objpool_is_double_free(cache, obj)))
		return nid;
	objpool_report_double_free(&cache->log, obj, ip);
	return NUMA_NO_NODE;
}

/* The node of @obj, if it is a live object of the cache's. Else NUMA_NO_NODE, after a report. */
int objpool_check_free(struct objpool_cache *cache, void *obj, size_t size, unsigned long ip)
{
	return check_free(cache, obj, size, ip);
}

static __always_inline void make_room(struct objpool_cache *cache, struct objpool_mag *mag)
{
	/*
	 * If the cache has just got a limit, the magazine is for limit/ to open. And a caller that
	 * may not spin may only open an empty magazine, which takes no lock.
	 */
	if (likely(!objpool_quota_active(cache)) && (objpool_allow_spin() || !mag->level))
		objpool_mag_make_room(cache, mag);
}

/* Free an object that the magazine cannot take. Return false if the cache has got a limit. */
static noinline bool put_in_backend(struct objpool_cache *cache, void *obj)
{
	bool may_spin = objpool_allow_spin();

	/* A deferred object stays charged. */
	if (!objpool_skip_charge(cache, may_spin ? -1 : 0))
		return false;
	objpool_count_frees(cache, 1);
	if (may_spin)
		objpool_backend_put(cache, 1, &obj);
	else
		objpool_backend_defer(cache, obj);
	return true;
}

/* Free and count an object, and return true, unless the cache has a limit. */
static __always_inline bool put_unlimited(struct objpool_cache *cache, void *obj, int nid,
					  bool reserve_short)
{
	if (objpool_quota_active(cache))
		return false;
	if (unlikely(reserve_short) && objpool_reserve_free(cache, obj))
		return true;
	if (likely(nid != OBJPOOL_UNCACHEABLE) && objpool_mag_free(cache, obj, nid, make_room))
		return true;
	return put_in_backend(cache, obj);
}

/* Free and count an object of node @nid, after the checks and the hooks. */
static __always_inline void put_object(struct objpool_cache *cache, void *obj, int nid)
{
	bool reserve_short = objpool_reserve_is_short(cache);

	objpool_set_key(cache, obj);
	if (!put_unlimited(cache, obj, nid, reserve_short))
		objpool_limit_free(cache, obj, nid, reserve_short);

	/* Making room may have emptied slabs. */
	objpool_note_peak(cache);
	objpool_backend_trim_some(cache, nid);
}

/* Tell the hooks of a free, and wipe the object. Return false if the free must not go on. */
static __always_inline bool run_hooks(struct objpool_cache *cache, void *obj, size_t size,
				      unsigned long ip)
{
	return !objpool_slow(&cache->gate, OBJPOOL_SLOW_HOOKS | OBJPOOL_SLOW_WIPE) ||
	       objpool_hook_free(cache, obj, size, ip);
}

static noinline void free_with_hooks(struct objpool_cache *cache, void *obj, size_t size,
				     unsigned long ip)
{
	bool debug = objpool_slow(&cache->gate, OBJPOOL_SLOW_DEBUG);
	int nid = NUMA_NO_NODE;

	/* A dead cache's pages stay for ever, and the object stays with them. */
	if (unlikely(objpool_is_dead(cache))) {
		if (objpool_backend_check_owner(cache, obj, size, ip) != NUMA_NO_NODE)
			objpool_count_frees(cache, 1);
		return;
	}
	/* Debug mode makes the checks in its hook, which has more to report. */
	if (!debug) {
		nid = objpool_check_free(cache, obj, size, ip);
		if (unlikely(nid == NUMA_NO_NODE))
			return;
	}
	if (!run_hooks(cache, obj, size, ip))
		return;

	/* kmemleak must hear of the object before it is used again, and cannot in NMI. */
	if (IS_ENABLED(CONFIG_DEBUG_KMEMLEAK) && in_nmi() &&
	    objpool_slow(&cache->gate, OBJPOOL_SLOW_SANITIZE)) {
		objpool_count_frees(cache, 1);
		objpool_backend_defer(cache, obj);
		return;
	}
	put_object(cache, obj, debug ? objpool_backend_node_of(cache, obj) : nid);
}

/* Free an object that was allocated with @size. @ip is as for objpool_hook_free(). */
void objpool_free_sized(struct objpool_cache *cache, void *obj, size_t size, unsigned long ip)
{
	unsigned int slow = objpool_slow(&cache->gate, OBJPOOL_SLOW_ON_FREE);
	int nid;

	if (unlikely(slow & OBJPOOL_SLOW_GENERAL)) {
		free_with_hooks(cache, obj, size, ip);
	} else {
		nid = check_free(cache, obj, size, ip);
		if (unlikely(nid == NUMA_NO_NODE))
			return;
		if (slow & OBJPOOL_SLOW_WIPE)
			__objpool_zero(obj, cache->front.zeroing.asked);
		put_object(cache, obj, nid);
	}
	objpool_run_pending(&cache->pending);
}

/* Free an object of node @nid that has passed the checks. The caller runs the pending work. */
void objpool_free_checked(struct objpool_cache *cache, void *obj, int nid, unsigned long ip)
{
	if (run_hooks(cache, obj, cache->layout.size, ip))
		put_object(cache, obj, nid);
}

/*
 * Complete the RCU free of an object that the limit has skipped. The caller may spin, and runs the
 * pending work.
 *
 * Another allocation may have used the room that this object left. Objects in a magazine or a loan
 * are charged, so caching this one there could exceed the limit.
 */
void objpool_free_retired(struct objpool_cache *cache, void *obj)
{
	int nid = objpool_check_free(cache, obj, cache->layout.size, 0);
	bool valid = nid != NUMA_NO_NODE && run_hooks(cache, obj, cache->layout.size, 0);
	unsigned long flags;

	if (valid)
		objpool_set_key(cache, obj);
	objpool_count_frees(cache, valid);

	flags = objpool_lock(&cache->quota->lock);
	objpool_limit_unretire(cache);
	if (valid)
		objpool_put_charged(cache, NUMA_NO_NODE, 1, &obj);
	objpool_unlock(&cache->quota->lock, flags);
	objpool_note_peak(cache);
	if (valid)
		objpool_backend_trim_some(cache, nid);
}
