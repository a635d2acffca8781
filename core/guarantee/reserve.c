// SPDX-License-Identifier: GPL-2.0
/*
 * The reserve: a stash of free objects that all CPUs share, and that only an
 * allocation with nowhere else to go may use. While it is short, frees go to it.
 */

#include <linux/kmemleak.h>

#include "../internal.h"

void objpool_wake(struct objpool_cache *cache)
{
	lockdep_assert_held(&cache->lock);
	if (objpool_has_waiters(&cache->waiters))
		objpool_kick_note(&cache->kick);
}

/* Cache locked. With a limit, a recall refills the stash, so frees need not. */
static void stash_changed(struct objpool_cache *cache)
{
	if (!cache->args.limit)
		objpool_set_slow_locked(&cache->gate, OBJPOOL_SLOW_SHORT,
				      cache->stashed < cache->args.reserve);
}

/* Cache locked. How many more objects the stash should have. */
static unsigned long shortfall(struct objpool_cache *cache)
{
	unsigned long wanted = cache->args.reserve;

	if (cache->args.limit)
		wanted = min(wanted, cache->args.limit - cache->charged);
	return wanted - min(wanted, cache->stashed);
}

/* Cache locked, and the stash has @n. */
size_t objpool_reserve_take(struct objpool_cache *cache, size_t n, void **objs)
{
	cache->stashed -= n;
	memcpy(objs, cache->stash + cache->stashed, n * sizeof(*objs));
	stash_changed(cache);
	/*
	 * Whoever is handed one of these objects, however it travels, must find
	 * the stash short when freeing it. Pairs with order_reserve().
	 */
	smp_wmb();
	objpool_wish(&cache->kick, OBJPOOL_WISH_GROW);
	return n;
}

/* Cache locked. */
static bool is_newest(struct objpool_cache *cache, void *obj)
{
	return cache->stashed && cache->stash[cache->stashed - 1] == obj;
}

/* Cache locked. Take back at most a magazine's worth of charged objects, to the stash first. */
void objpool_put_locked(struct objpool_cache *cache, size_t n, void *const *objs)
{
	size_t kept = min_t(size_t, n, cache->args.reserve - cache->stashed);

	if (unlikely(n == 1 && is_newest(cache, *objs))) {
		objpool_count_frees(&cache->counts, -1);
		objpool_report_double_free(&cache->log, *objs);
		return;
	}

	if (kept) {
		memcpy(cache->stash + cache->stashed, objs, kept * sizeof(*objs));
		cache->stashed += kept;
		objpool_wake(cache);
	}
	stash_changed(cache);
	if (kept < n)
		objpool_node_put(cache, n - kept, objs + kept);

	/* In NMI the rest was deferred, and will come here again. */
	if (cache->args.limit)
		WRITE_ONCE(cache->charged, cache->charged - (in_nmi() ? kept : n));
}

/*
 * Free @obj to the stash of a cache with no limit, or open the gate and return
 * false. The free that fills the stash leaves the gate closed, so that the next
 * one is still compared with it.
 */
bool objpool_reserve_put(struct objpool_cache *cache, void *obj)
{
	unsigned long flags;
	bool taken = true;

	raw_spin_lock_irqsave(&cache->lock, flags);
	if (unlikely(is_newest(cache, obj))) {
		objpool_report_double_free(&cache->log, obj);
	} else if (cache->stashed < cache->args.reserve) {
		cache->stash[cache->stashed++] = obj;
		objpool_count_frees(&cache->counts, 1);
		objpool_wake(cache);
	} else {
		stash_changed(cache);
		taken = false;
	}
	raw_spin_unlock_irqrestore(&cache->lock, flags);
	return taken;
}

/* Mutex held. Refill the stash from the slabs. Return whether that was enough. */
bool objpool_reserve_top_up(struct objpool_cache *cache)
{
	unsigned long missing = cache->args.reserve;
	size_t got;

	for (int nid = 0; missing && nid < nr_node_ids; nid += !got) {
		raw_spin_lock_irq(&cache->lock);
		missing = shortfall(cache);
		got = objpool_node_take(cache, nid, min_t(size_t, missing, cache->capacity),
					cache->stash + cache->stashed);
		if (got) {
			cache->stashed += got;
			stash_changed(cache);
			objpool_wake(cache);
		}
		raw_spin_unlock_irq(&cache->lock);
		cond_resched();
	}
	return !missing;
}

/* Refill the stash, growing the cache with @gfp as far as needed. */
bool objpool_reserve_fill(struct objpool_cache *cache, gfp_t gfp)
{
	bool done;

	do {
		/* A walker tops up when it leaves. */
		mutex_lock(&cache->mutex);
		done = cache->walkers || objpool_reserve_top_up(cache);
		mutex_unlock(&cache->mutex);
	} while (!done && objpool_grow(cache, numa_mem_id(), gfp, GFP_KERNEL));
	return done;
}

/* Mutex held, and the cache has no users. Put the stash back in the slabs. */
void objpool_reserve_spill(struct objpool_cache *cache)
{
	size_t n;

	do {
		raw_spin_lock_irq(&cache->lock);
		n = min_t(size_t, cache->stashed, cache->capacity);
		cache->stashed -= n;
		objpool_slabs_put(cache, n, cache->stash + cache->stashed);
		stash_changed(cache);
		raw_spin_unlock_irq(&cache->lock);
		cond_resched();
	} while (n);
}

int objpool_reserve_create(struct objpool_cache *cache)
{
	/* A reserve that is too large is an error, and no reason to kill a process. */
	const gfp_t gfp = GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOMEMALLOC | __GFP_NOWARN;
	unsigned long reserve = cache->args.reserve;

	if (!reserve)
		return 0;
	if (size_mul(reserve, cache->layout.stride) >> PAGE_SHIFT >= totalram_pages())
		return -ENOMEM;
	cache->stash = kvmalloc_array(reserve, sizeof(*cache->stash), gfp);
	if (!cache->stash)
		return -ENOMEM;
	/* Stale entries would hide leaks. */
	kmemleak_no_scan(cache->stash);

	/* x86 keeps loads in order, so there the inline free may do without smp_rmb(). */
	objpool_set_slow(&cache->gate, OBJPOOL_SLOW_RMB, !IS_ENABLED(CONFIG_X86));
	return objpool_reserve_fill(cache, gfp) ? 0 : -ENOMEM;
}
