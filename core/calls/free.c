// SPDX-License-Identifier: GPL-2.0
/* Freeing, where the inline path does not reach. A free never sleeps; an intruder takes no lock. */

#include "../caching/magazine.h"
#include "equip.h"

/* The owner check in full. Return the node of @obj, or NUMA_NO_NODE after a report. */
noinline int objpool_find_owner(struct objpool_cache *cache, void *obj, size_t size,
				unsigned long ip)
{
	int nid = objpool_store_node_of(cache, obj);

	if (likely(nid != NUMA_NO_NODE))
		return nid;
	if (cache->args.store)
		objpool_report(&cache->log, NULL, ip, "free of %p, which is not from its store",
			       obj);
	else	/* only to say whose it is */
		objpool_vet_free(cache, obj, size, ip);
	return nid;
}

/* The same for our own pages, where the mark mostly tells. */
static __always_inline int check_owner(struct objpool_cache *cache, void *obj, size_t size,
				       unsigned long ip)
{
	int nid = objpool_home();

	if (likely(__objpool_has_mark(&cache->front.marks, obj, objpool_mark(cache, nid))))
		return nid;
	return objpool_find_owner(cache, obj, size, ip);
}

/* The same, for a free that will be completed later. */
bool objpool_owns(struct objpool_cache *cache, void *obj, unsigned long ip)
{
	if (cache->args.store)
		return objpool_find_owner(cache, obj, cache->layout.size, ip) != NUMA_NO_NODE;
	return check_owner(cache, obj, cache->layout.size, ip) != NUMA_NO_NODE;
}

/* The slow flags, as they were when the caller got its object or later. */
static __always_inline unsigned int slow_flags_after(struct objpool_cache *cache)
{
	/* The object's address comes before the state of the reserve. */
	if (objpool_slow(&cache->gate, OBJPOOL_SLOW_RMB))
		smp_rmb();	/* pairs with objpool_reserve_take() */
	return objpool_slow(&cache->gate, ~0U);
}

static void make_room(struct objpool_cache *cache, struct objpool_mag *mag, bool busy)
{
	if (objpool_has_limit(cache))
		objpool_limit_make_room(cache, mag, busy);
	else if (!objpool_is_intruder() || !mag->level)
		objpool_mag_make_room(cache, mag, busy);
}

/* Return 0, -EINVAL for a double free, or -ENOSPC if the magazine cannot be used. */
static __always_inline int put_in_magazine(struct objpool_cache *cache, void *obj, int nid,
					   bool busy)
{
	struct objpool_mag *mag = objpool_mag_enter(cache);
	int err = -EINVAL;

	if (unlikely(!mag))
		return -ENOSPC;
	if (likely(objpool_mag_newest(mag) != obj)) {
		if (mag->level == mag->capacity)
			make_room(cache, mag, busy);
		err = objpool_mag_push(cache, mag, obj, nid) ? 0 : -ENOSPC;
	}
	objpool_mag_leave(cache, mag);
	return err;
}

static void defer_free(struct objpool_cache *cache, void *obj)
{
	objpool_count_frees(&cache->counts, 1);
	objpool_defer(cache, obj);
}

/* Around the magazine. Return 0, or -EINVAL for a double free. */
static noinline int put_around(struct objpool_cache *cache, void *obj, int nid, bool busy)
{
	bool intruder = objpool_is_intruder();

	/* What is deferred stays charged. */
	if (!objpool_skip_books(cache, intruder ? 0 : -1))
		return objpool_loan_free(cache, obj, nid, busy) ? 0 : -EINVAL;
	if (intruder) {
		defer_free(cache, obj);
	} else {
		objpool_count_frees(&cache->counts, 1);
		objpool_store_put(cache, 1, &obj);
	}
	return 0;
}

/* A short reserve has first call on a free. An intruder cannot lock it, and goes around. */
static noinline int put_while_short(struct objpool_cache *cache, void *obj, int nid)
{
	int err;

	if (objpool_is_intruder())
		return -ENOSPC;
	err = objpool_reserve_put(cache, obj);
	return err == -ENOSPC ? put_in_magazine(cache, obj, nid, true) : err;
}

/* What is not to be cached goes back where it came from as soon as it can, or to the reserve. */
static noinline int put_scarce(struct objpool_cache *cache, void *obj, unsigned int slow)
{
	int err = -ENOSPC;

	if ((slow & OBJPOOL_SLOW_SHORT) && !objpool_is_intruder())
		err = objpool_reserve_put(cache, obj);
	if (err == -ENOSPC)
		err = put_around(cache, obj, OBJPOOL_SCARCE, true);
	objpool_store_shed(cache, OBJPOOL_SCARCE);
	return err;
}

/*
 * Free an object that is the cache's and on node @nid, after the hooks. To bound its
 * cost, a call that is busy giving pages back moves no batch of objects as well.
 */
static __always_inline void put_object(struct objpool_cache *cache, void *obj, int nid)
{
	unsigned int slow = slow_flags_after(cache);
	bool busy = nid == OBJPOOL_SCARCE || objpool_store_shed(cache, nid);
	int err;

	objpool_equip(cache);
	if (unlikely(nid == OBJPOOL_SCARCE))
		err = put_scarce(cache, obj, slow);
	else if (slow & OBJPOOL_SLOW_NEAR)
		err = objpool_loan_push(&cache->loans, obj, nid != objpool_home()) ? 0 : -ENOSPC;
	else if (unlikely(slow & OBJPOOL_SLOW_SHORT))
		err = put_while_short(cache, obj, nid);
	else
		err = put_in_magazine(cache, obj, nid, busy);

	if (unlikely(err == -ENOSPC))
		err = put_around(cache, obj, nid, busy);
	if (unlikely(err))
		objpool_report_double_free(&cache->log, obj);
	objpool_kick(&cache->kick);
}

static __always_inline void hook_stored(struct objpool_cache *cache, void *obj, unsigned long ip)
{
	if (objpool_slow(&cache->gate, OBJPOOL_SLOW_TRACE))
		objpool_hook_free_stored(cache, obj, ip);
	if (objpool_slow(&cache->gate, OBJPOOL_SLOW_WIPE))
		memset(obj, 0, cache->layout.size);
}

/* Free a store's object that has passed the owner check, and is on node @nid. */
void objpool_free_stored(struct objpool_cache *cache, void *obj, int nid, unsigned long ip)
{
	hook_stored(cache, obj, ip);
	put_object(cache, obj, nid);
}

/*
 * Complete the RCU free of an object that the limit has skipped. Another may have taken its
 * place there, so it cannot go to a magazine or a loan, which count. Not for an intruder.
 */
void objpool_free_retired(struct objpool_cache *cache, void *obj)
{
	int nid = objpool_find_owner(cache, obj, cache->layout.size, 0);
	bool valid = nid != NUMA_NO_NODE;
	unsigned long flags;

	if (valid && cache->args.store)
		hook_stored(cache, obj, 0);
	else if (valid && objpool_slow(&cache->gate, OBJPOOL_SLOW_ON_FREE))
		valid = objpool_hook_free(cache, obj, cache->layout.size, 0);
	objpool_count_frees(&cache->counts, valid);

	flags = objpool_lock(&cache->quota->lock);
	objpool_quota_unretire(cache);
	if (valid)
		objpool_quota_return(cache, NUMA_NO_NODE, 1, &obj);
	objpool_unlock(&cache->quota->lock, flags);
	if (valid)
		objpool_store_shed(cache, nid);
	objpool_kick(&cache->kick);
}

static noinline void free_with_hooks(struct objpool_cache *cache, void *obj, size_t size,
				     unsigned long ip)
{
	/* The page stays for ever, and the object with it. */
	if (unlikely(objpool_is_dead(cache))) {
		if (objpool_owns(cache, obj, ip))
			objpool_count_frees(&cache->counts, 1);
		return;
	}
	if (cache->args.store) {
		int nid = objpool_find_owner(cache, obj, size, ip);

		if (likely(nid != NUMA_NO_NODE))
			objpool_free_stored(cache, obj, nid, ip);
		return;
	}
	if (!objpool_hook_free(cache, obj, size, ip))
		return;
	/* kmemleak must hear of the object before it is used again, and cannot in NMI. */
	if (IS_ENABLED(CONFIG_DEBUG_KMEMLEAK) && in_nmi()) {
		defer_free(cache, obj);
		objpool_kick(&cache->kick);
		return;
	}
	put_object(cache, obj, objpool_store_node_of(cache, obj));
}

/* Free an object that was allocated with @size. @ip is as for objpool_hook_free(). */
void objpool_free_sized(struct objpool_cache *cache, void *obj, size_t size, unsigned long ip)
{
	unsigned int slow = objpool_slow(&cache->gate, OBJPOOL_SLOW_ON_FREE | OBJPOOL_SLOW_STORE);
	int nid;

	if (unlikely(slow & (OBJPOOL_SLOW_HOOKS | OBJPOOL_SLOW_STORE))) {
		free_with_hooks(cache, obj, size, ip);
		return;
	}
	nid = check_owner(cache, obj, size, ip);
	if (unlikely(nid == NUMA_NO_NODE))
		return;
	if (slow & OBJPOOL_SLOW_WIPE)
		__objpool_zero(obj, cache->front.zeroing.asked);
	put_object(cache, obj, nid);
}

/* A fixed pool is always near its limit, so a loan gets a short way with no stack frame. */
static __always_inline bool free_to_loan(struct objpool_cache *cache, void *obj)
{
	const unsigned int bars = OBJPOOL_SLOW_ON_FREE | OBJPOOL_SLOW_STORE;

	return objpool_slow(&cache->gate, bars | OBJPOOL_SLOW_NEAR) == OBJPOOL_SLOW_NEAR &&
	       __objpool_has_mark(&cache->front.marks, obj, objpool_mark(cache, objpool_home())) &&
	       objpool_loan_push(&cache->loans, obj, false);
}

/* A store's objects have no mark, so the inline path leaves all of their frees to this. */
static __always_inline bool free_to_magazine(struct objpool_cache *cache, void *obj)
{
	if (cache->source.kind == OBJPOOL_SOURCE_SLAB)
		return likely(objpool_is_linear(obj)) &&
		       objpool_push_slab_object(cache, cache->args.data, obj);
	return cache->source.kind == OBJPOOL_SOURCE_CLIENT &&
	       objpool_push_checked(cache, obj, NULL, false);
}

void __objpool_cache_free(struct objpool_cache *cache, void *obj)
{
	if (!free_to_loan(cache, obj) && !free_to_magazine(cache, obj))
		objpool_free_sized(cache, obj, cache->layout.size, _RET_IP_);
}
EXPORT_SYMBOL_GPL(__objpool_cache_free);

/* Free objects, of which the first goes the slow way. So does each that stops a push. */
noinline void objpool_free_many(struct objpool_cache *cache, size_t n, void **objs,
				unsigned long ip)
{
	for (size_t done = 0; done < n; done += objpool_push_bulk(cache, n - done, objs + done)) {
		if (objs[done] && !free_to_magazine(cache, objs[done]))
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
	done = objpool_push_bulk(cache, n, objs);
	if (unlikely(done < n))
		objpool_free_many(cache, n - done, objs + done, _RET_IP_);
}
EXPORT_SYMBOL_GPL(objpool_cache_free_bulk);
