// SPDX-License-Identifier: GPL-2.0
/*
 * The reserve: a stack of free objects that all CPUs share, and that only an allocation with
 * nowhere else to go may use. While the reserve is short, every object that comes back goes there
 * first. So outside a walk, and with deferred objects counted as live:
 *
 *	live objects + objects on loan + reserve.count >= args.reserve
 */

#include "../backend/backend.h"
#include "../cpu/cpu.h"
#include "../observe/observe.h"
#include "../quota.h"
#include "reserve.h"

#define DEFERRED_STEP	16		/* frees, in one hold of the lock */
#define COPY_STEP	1024UL		/* pointers, in one hold of the lock */

/* Make an empty array for @n of the cache's objects. */
int objpool_reserve_create(struct objpool_cache *cache, struct objpool_reserve *reserve,
			   unsigned long n)
{
	if (!n)
		return 0;
	if (size_mul(n, cache->layout.stride) >> PAGE_SHIFT >= totalram_pages())
		return -ENOMEM;
	reserve->objs = kvmalloc_array(n, sizeof(void *), OBJPOOL_GFP_RESERVE);
	if (!reserve->objs)
		return -ENOMEM;
	objpool_hook_array(cache, reserve->objs);
	return 0;
}

void objpool_reserve_destroy(struct objpool_reserve *reserve)
{
	kvfree(reserve->objs);
}

/* Say whether the cache has @any reserve for frees to look at. That holds after a grace period. */
void objpool_reserve_announce(struct objpool_cache *cache, bool any)
{
	/* x86 keeps loads in order, so there a free may do without smp_rmb(). */
	if (!IS_ENABLED(CONFIG_X86) && !IS_ENABLED(CONFIG_UML_X86))
		objpool_set_slow(&cache->gate, OBJPOOL_SLOW_RMB, any);
}

static void wake_waiters(struct objpool_cache *cache)
{
	objpool_assert_held(&cache->quota->lock);
	if (objpool_has_waiters(cache))
		objpool_need_handler(&cache->pending);
}

static unsigned long reserve_room(struct objpool_cache *cache)
{
	objpool_assert_held(&cache->quota->lock);
	return cache->args.reserve - cache->reserve.count;
}

static void update_short(struct objpool_cache *cache)
{
	objpool_set_slow_locked(&cache->gate, OBJPOOL_SLOW_SHORT, reserve_room(cache));
}

static void reserve_push(struct objpool_cache *cache, size_t n, void *const *objs)
{
	struct objpool_reserve *reserve = &cache->reserve;

	memcpy(reserve->objs + reserve->count, objs, n * sizeof(*objs));
	WRITE_ONCE(reserve->count, reserve->count + n);
}

/* Whether @obj is what the reserve has taken in last. The caller may spin. */
bool objpool_reserve_has_newest(struct objpool_cache *cache, const void *obj)
{
	const struct objpool_reserve *reserve = &cache->reserve;
	unsigned long flags = objpool_lock(&cache->quota->lock);
	bool has = reserve->count && reserve->objs[reserve->count - 1] == obj;

	objpool_unlock(&cache->quota->lock, flags);
	return has;
}

/* Take up to @n objects, which are not charged yet. */
size_t objpool_reserve_take(struct objpool_cache *cache, size_t n, void **objs)
{
	struct objpool_reserve *reserve = &cache->reserve;

	objpool_assert_held(&cache->quota->lock);
	n = min_t(size_t, n, reserve->count);
	if (!n)
		return 0;
	WRITE_ONCE(reserve->count, reserve->count - n);
	WRITE_ONCE(cache->reserve_used, cache->reserve_used + n);
	reserve->copied = min(reserve->copied, reserve->count);
	memcpy(objs, reserve->objs + reserve->count, n * sizeof(*objs));
	update_short(cache);
	/*
	 * Whichever CPU comes to free one of these objects must find the reserve short, even if
	 * the object got there with no barrier. Pairs with objpool_reserve_is_short():
	 * reserve-short.litmus.
	 */
	smp_wmb();
	objpool_set_pending(&cache->pending, OBJPOOL_WORK_GROW);
	return n;
}

/*
 * Take back at most a magazine's worth of charged objects, whose frees have been counted, and
 * uncharge them. The reserve comes first. @nid is as for objpool_depot_put().
 */
void objpool_put_charged(struct objpool_cache *cache, int nid, size_t n, void *const *objs)
{
	size_t done = min_t(size_t, n, reserve_room(cache));

	if (done) {
		reserve_push(cache, done, objs + n - done);
		update_short(cache);
	}
	if (done < n)
		done += objpool_depot_put(cache, nid, n - done, objs);
	objpool_charge(cache, -done);
	if (done)
		wake_waiters(cache);

	/* A caller that may not spin has found a lock taken. These stay charged for now. */
	while (done < n)
		objpool_backend_defer(cache, objs[n - ++done]);
}

/* Complete a few of the deferred frees, and return how many. */
unsigned int objpool_complete_some_deferred(struct objpool_cache *cache)
{
	unsigned int done;
	void *obj;

	for (done = 0; done < DEFERRED_STEP && objpool_backend_undefer(cache, &obj); done++)
		if (likely(obj))
			objpool_put_charged(cache, NUMA_NO_NODE, 1, &obj);
	return done;
}

/*
 * Complete as many frees as are deferred now. We cannot go on until there are none, because a
 * tracer of our locks may defer a new one at each step. The caller must be allowed to spin.
 */
void objpool_complete_deferred(struct objpool_cache *cache)
{
	long left = atomic_long_read(&cache->deferred.count);
	unsigned long flags;
	unsigned int done;

	do {
		flags = objpool_lock(&cache->quota->lock);
		done = objpool_complete_some_deferred(cache);
		objpool_unlock(&cache->quota->lock, flags);
		left -= done;
	} while (done && left > 0);
}

/* Free and count @obj, to a reserve that was short. Return false if it is full after all. */
bool objpool_reserve_free(struct objpool_cache *cache, void *obj)
{
	unsigned long flags;
	bool room;

	if (unlikely(!objpool_allow_spin())) {
		objpool_count_frees(cache, 1);
		objpool_backend_defer(cache, obj);
		return true;
	}

	flags = objpool_lock(&cache->quota->lock);
	room = reserve_room(cache);
	if (room) {
		/*
		 * Even if this fills the reserve, we leave the gate closed. An object that has no
		 * key can then be caught if the next free is of that same object.
		 */
		reserve_push(cache, 1, &obj);
		objpool_charge(cache, -1);
		objpool_count_frees(cache, 1);
		wake_waiters(cache);
	} else {
		update_short(cache);
	}
	objpool_unlock(&cache->quota->lock, flags);
	return room;
}

/* How many objects the reserve lacks. It needs no more than the limit would let out. */
static unsigned long reserve_shortfall(struct objpool_cache *cache)
{
	unsigned long wanted = min(cache->args.reserve, objpool_quota_room(cache));

	return wanted - min(wanted, cache->reserve.count);
}

/* Refill the reserve from the cache's free objects. Return whether those were enough. */
bool objpool_reserve_top_up(struct objpool_cache *cache)
{
	struct objpool_reserve *reserve = &cache->reserve;
	unsigned long missing = cache->args.reserve;
	unsigned long flags;
	size_t got;

	lockdep_assert_held(&cache->mutex);
	for (int nid = 0; missing && nid < nr_node_ids; nid += !got) {
		flags = objpool_lock(&cache->quota->lock);
		missing = reserve_shortfall(cache);
		got = objpool_depot_take(cache, nid, min_t(size_t, missing, cache->layout.batch),
					 reserve->objs + reserve->count);
		if (got) {
			WRITE_ONCE(reserve->count, reserve->count + got);
			update_short(cache);
			wake_waiters(cache);
		}
		objpool_unlock(&cache->quota->lock, flags);
		cond_resched();
	}
	return !missing;
}

/*
 * Copy a few of the reserve's objects to @new, an array for @size, behind those that @new has.
 * Return true once all are there that @new has room for.
 *
 * The lock may be dropped between two calls, but not the cache's mutex. The reserve is a stack, so
 * only objpool_reserve_take() can make copies stale, and it then lowers reserve->copied.
 */
bool objpool_reserve_copy_some(struct objpool_cache *cache, struct objpool_reserve *new,
			       unsigned long size)
{
	struct objpool_reserve *reserve = &cache->reserve;
	unsigned long all = min(reserve->count, size - new->count);
	unsigned long n = min(all - reserve->copied, COPY_STEP);

	lockdep_assert_held(&cache->mutex);
	objpool_assert_held(&cache->quota->lock);
	if (n)
		memcpy(new->objs + new->count + reserve->copied, reserve->objs + reserve->copied,
		       n * sizeof(*new->objs));
	reserve->copied += n;
	return reserve->copied == all;
}

void objpool_reserve_copy_abort(struct objpool_cache *cache)
{
	objpool_assert_held(&cache->quota->lock);
	cache->reserve.copied = 0;
}

/* Once the copying is over, exchange the reserve with @new. The caller then drains the old one. */
void objpool_reserve_replace(struct objpool_cache *cache, struct objpool_reserve *new,
			     unsigned long size)
{
	struct objpool_reserve *reserve = &cache->reserve, old = *reserve;

	objpool_assert_held(&cache->quota->lock);
	reserve->objs = new->objs;
	reserve->copied = 0;
	WRITE_ONCE(reserve->count, new->count + old.copied);
	WRITE_ONCE(cache->args.reserve, size);
	update_short(cache);
	*new = old;
}

/* Frees refill the reserve, so its objects can be as scattered as live ones. Move them too. */
void objpool_reserve_compact(struct objpool_cache *cache)
{
	const struct objpool_backend_ops *ops = cache->backend.ops;
	struct objpool_reserve *reserve = &cache->reserve;
	unsigned long flags;

	lockdep_assert_held(&cache->mutex);
	if (!ops->compactable || !ops->compactable(cache))
		return;
	for (unsigned long i = 0; i < READ_ONCE(reserve->count); i++) {
		void *obj;

		flags = objpool_lock(&cache->quota->lock);
		obj = i < reserve->count ? ops->relocate(cache, reserve->objs[i]) : NULL;
		if (obj) {
			swap(obj, reserve->objs[i]);
			objpool_backend_put(cache, 1, &obj);
		}
		objpool_unlock(&cache->quota->lock, flags);
		cond_resched();
	}
}

/*
 * Put the objects of @reserve in the backend, except those that were copied to another reserve. If
 * @reserve is the cache's own, the cache has no users.
 */
void objpool_reserve_drain(struct objpool_cache *cache, struct objpool_reserve *reserve)
{
	unsigned long flags;
	size_t n;

	lockdep_assert_held(&cache->mutex);
	do {
		flags = objpool_lock(&cache->quota->lock);
		n = min_t(size_t, reserve->count - reserve->copied, cache->layout.batch);
		WRITE_ONCE(reserve->count, reserve->count - n);
		objpool_backend_put(cache, n, reserve->objs + reserve->count);
		update_short(cache);
		objpool_unlock(&cache->quota->lock, flags);
		cond_resched();
	} while (n);
}
