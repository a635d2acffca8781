// SPDX-License-Identifier: GPL-2.0
/* Freeing, where the inline path does not reach. A free never sleeps; an intruder takes no lock. */

#include "../cpu/magazine.h"
#include "double_free.h"
#include "equip.h"

static __always_inline bool is_retired(struct objpool_cache *cache, void *obj)
{
	return objpool_slow(&cache->gate, OBJPOOL_SLOW_RCU) &&
	       objpool_is_retired(cache, obj, READ_ONCE(cache->rcu_offset));
}

static __always_inline int check_free(struct objpool_cache *cache, void *obj, size_t size,
				      unsigned long ip)
{
	int nid = objpool_mem_node();

	/* Most objects are in a slab of this node, which the mark shows in one load. */
	if ((cache->backend.slow & OBJPOOL_SLOW_UNMARKED) ||
	    unlikely(!objpool_has_mark_of(cache, obj, nid))) {
		nid = objpool_backend_check_owner(cache, obj, size, ip);
		if (unlikely(nid == NUMA_NO_NODE))
			return nid;
	}
	if (likely(!objpool_is_free(cache, obj) && !is_retired(cache, obj)))
		return nid;
	objpool_report_double_free(&cache->log, obj, ip);
	return NUMA_NO_NODE;
}

/* Return the node of @obj if it is a live object of the cache's, or report it: NUMA_NO_NODE. */
int objpool_check_free(struct objpool_cache *cache, void *obj, size_t size, unsigned long ip)
{
	return check_free(cache, obj, size, ip);
}

/* The slow flags, as they were when the caller got its object or later. */
static __always_inline unsigned int slow_flags_after(struct objpool_cache *cache)
{
	/* The object's address comes before the state of the reserve. */
	if (objpool_slow(&cache->gate, OBJPOOL_SLOW_RMB))
		smp_rmb();	/* pairs with objpool_reserve_take() */
	return objpool_slow(&cache->gate, ~0U);
}

static void make_room(struct objpool_cache *cache, struct objpool_mag *mag)
{
	if (objpool_quota_active(cache))
		objpool_limit_make_room(cache, mag);
	else if (objpool_allow_spin() || !mag->level)
		objpool_mag_make_room(cache, mag);
}

/* Return false if the magazine cannot be used. */
static __always_inline bool put_in_magazine(struct objpool_cache *cache, void *obj, int nid)
{
	struct objpool_mag *mag = objpool_mag_enter(cache);
	bool done;

	if (unlikely(!mag))
		return false;
	if (mag->level == mag->capacity)
		make_room(cache, mag);
	done = objpool_mag_push(cache, mag, obj, nid);
	objpool_mag_leave(cache, mag);
	return done;
}

static void defer_free(struct objpool_cache *cache, void *obj)
{
	objpool_count_frees(&cache->counts, 1);
	objpool_backend_defer(cache, obj);
}

/* Around the magazine. */
static noinline void put_around(struct objpool_cache *cache, void *obj, int nid)
{
	bool intruder = !objpool_allow_spin();

	/* What is deferred stays charged. */
	if (!objpool_skip_charge(cache, intruder ? 0 : -1)) {
		objpool_loan_free(cache, obj, nid);
	} else if (intruder) {
		defer_free(cache, obj);
	} else {
		objpool_count_frees(&cache->counts, 1);
		objpool_backend_put(cache, 1, &obj);
	}
}

/* A short reserve has first call on a free. An intruder cannot lock it, and goes around. */
static noinline bool put_while_short(struct objpool_cache *cache, void *obj, int nid)
{
	return objpool_allow_spin() &&
	       (objpool_reserve_put(cache, obj) || put_in_magazine(cache, obj, nid));
}

/* What is not to be cached goes back where it came from as soon as it can, or to the reserve. */
static noinline void put_scarce(struct objpool_cache *cache, void *obj, unsigned int slow)
{
	if (!(slow & OBJPOOL_SLOW_SHORT) || !objpool_allow_spin() ||
	    !objpool_reserve_put(cache, obj))
		put_around(cache, obj, OBJPOOL_UNCACHEABLE);
}

/*
 * Free an object that is the cache's and on node @nid, after the checks and the hooks. To bound
 * its cost, a call that is busy giving pages back moves no batch of objects as well.
 */
static __always_inline void put_object(struct objpool_cache *cache, void *obj, int nid)
{
	unsigned int slow = slow_flags_after(cache);
	bool done = true;

	objpool_set_key(cache, obj);
	objpool_equip(cache);
	if (unlikely(nid == OBJPOOL_UNCACHEABLE))
		put_scarce(cache, obj, slow);
	else if (slow & OBJPOOL_SLOW_NEAR)
		done = objpool_loan_push(&cache->loans, obj, nid != objpool_mem_node());
	else if (unlikely(slow & OBJPOOL_SLOW_SHORT))
		done = put_while_short(cache, obj, nid);
	else
		done = put_in_magazine(cache, obj, nid);

	if (unlikely(!done))
		put_around(cache, obj, nid);
	objpool_backend_trim_some(cache, nid);
	objpool_run_pending(&cache->pending);
}

/* Tell the hooks of a free, and wipe the object. Return false if the free must not go on. */
static __always_inline bool run_hooks(struct objpool_cache *cache, void *obj, size_t size,
				      unsigned long ip)
{
	return !objpool_slow(&cache->gate, OBJPOOL_SLOW_HOOKS | OBJPOOL_SLOW_WIPE) ||
	       objpool_hook_free(cache, obj, size, ip);
}

/* Free an object that has passed the checks, and is on node @nid. */
void objpool_free_checked(struct objpool_cache *cache, void *obj, int nid, unsigned long ip)
{
	if (run_hooks(cache, obj, cache->layout.size, ip))
		put_object(cache, obj, nid);
}

/*
 * Complete the RCU free of an object that the limit has skipped. Another may have taken its
 * place there, so it cannot go to a magazine or a loan, which count. Not for an intruder.
 */
void objpool_free_retired(struct objpool_cache *cache, void *obj)
{
	int nid = objpool_check_free(cache, obj, cache->layout.size, 0);
	bool valid = nid != NUMA_NO_NODE && run_hooks(cache, obj, cache->layout.size, 0);
	unsigned long flags;

	if (valid)
		objpool_set_key(cache, obj);
	objpool_count_frees(&cache->counts, valid);

	flags = objpool_lock(&cache->quota->lock);
	objpool_quota_unretire(cache);
	if (valid)
		objpool_put_charged(cache, NUMA_NO_NODE, 1, &obj);
	objpool_unlock(&cache->quota->lock, flags);
	if (valid)
		objpool_backend_trim_some(cache, nid);
	objpool_run_pending(&cache->pending);
}

static noinline void free_with_hooks(struct objpool_cache *cache, void *obj, size_t size,
				     unsigned long ip)
{
	bool debug = objpool_slow(&cache->gate, OBJPOOL_SLOW_DEBUG);
	int nid = NUMA_NO_NODE;

	/* A dead cache's pages stay for ever, and the object stays with them. */
	if (unlikely(objpool_is_dead(cache))) {
		if (objpool_backend_check_owner(cache, obj, size, ip) != NUMA_NO_NODE)
			objpool_count_frees(&cache->counts, 1);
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
		defer_free(cache, obj);
		objpool_run_pending(&cache->pending);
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
		return;
	}
	nid = check_free(cache, obj, size, ip);
	if (unlikely(nid == NUMA_NO_NODE))
		return;
	if (slow & OBJPOOL_SLOW_WIPE)
		__objpool_zero(obj, cache->front.zeroing.asked);
	put_object(cache, obj, nid);
}

/* A fixed pool is always near its limit, so a loan gets a short way with no stack frame. */
static __always_inline bool free_to_loan(struct objpool_cache *cache, void *obj)
{
	/* The key comes first: once the object is on loan, another CPU may hand it out. */
	if (!objpool_has_mark_of(cache, obj, objpool_mem_node()) ||
	    !__objpool_set_key(&cache->front.key, obj))
		return false;
	if (likely(objpool_loan_push(&cache->loans, obj, false)))
		return true;
	__objpool_clear_key(&cache->front.key, obj);
	return false;
}

/* A store's objects have no mark, so the inline path leaves all of their frees to this. */
static __always_inline bool free_to_magazine(struct objpool_cache *cache, void *obj)
{
	struct kmem_cache *slub = cache->backend.slub;

	if (slub)
		return likely(objpool_is_linear(obj)) && objpool_push_slab_object(cache, slub, obj);
	return cache->backend.unchecked &&
	       objpool_push_checked(cache, obj, NULL, false, !objpool_is_keyless(cache));
}

/* The inline path, with a look at the rcu_head first. */
static noinline void free_beside_rcu(struct objpool_cache *cache, void *obj, unsigned long ip)
{
	if (unlikely(!objpool_is_plainly_live(cache, obj, READ_ONCE(cache->rcu_offset)) ||
		     !__objpool_push(&cache->front, &cache->gate.checked, obj)))
		objpool_free_sized(cache, obj, cache->layout.size, ip);
}

void __objpool_cache_free(struct objpool_cache *cache, void *obj)
{
	unsigned int slow = objpool_slow(&cache->gate, OBJPOOL_SLOW_ON_FREE | OBJPOOL_SLOW_NEAR |
					 OBJPOOL_SLOW_UNMARKED | OBJPOOL_SLOW_RCU);

	if (slow == OBJPOOL_SLOW_NEAR) {
		if (likely(free_to_loan(cache, obj)))
			return;
	} else if (likely(slow == OBJPOOL_SLOW_UNMARKED)) {
		if (likely(free_to_magazine(cache, obj)))
			return;
	} else if (slow == OBJPOOL_SLOW_RCU) {
		free_beside_rcu(cache, obj, _RET_IP_);
		return;
	}
	objpool_free_sized(cache, obj, cache->layout.size, _RET_IP_);
}
EXPORT_SYMBOL_GPL(__objpool_cache_free);

/*
 * Free objects, of which the first goes the slow way. So does each that stops a push. An @ip
 * of 0 completes RCU frees, which need no further look at their rcu_heads.
 */
noinline void objpool_free_many(struct objpool_cache *cache, size_t n, void **objs,
				unsigned long ip)
{
	struct objpool_seat __percpu *const *gate = ip ? &cache->front.gates.free :
							 &cache->gate.checked;
	bool quick = !ip || !objpool_slow(&cache->gate, OBJPOOL_SLOW_RCU);

	for (size_t done = 0; done < n;
	     done += objpool_push_bulk(cache, gate, n - done, objs + done)) {
		if (objs[done] && !(quick && free_to_magazine(cache, objs[done])))
			objpool_free_sized(cache, objs[done], cache->layout.size, ip);
		done++;
	}
}

void objpool_cache_free_bulk(struct objpool_cache *cache, size_t n, void **objs)
{
	size_t done;

	for (size_t i = 0; IS_ENABLED(CONFIG_LOCKDEP) && i < n; i++)
		if (objs[i])
			__objpool_check_locks(cache, objs[i]);
	done = objpool_push_bulk(cache, &cache->front.gates.free, n, objs);
	if (unlikely(done < n))
		objpool_free_many(cache, n - done, objs + done, _RET_IP_);
}
EXPORT_SYMBOL_GPL(objpool_cache_free_bulk);
