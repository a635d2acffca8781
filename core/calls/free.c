// SPDX-License-Identifier: GPL-2.0
/* Freeing, where the inline path does not reach. A free never sleeps, and in NMI takes no lock. */

#include <linux/kmemleak.h>

#include "../caching/magazine.h"

static __always_inline void order_reserve(struct objpool_cache *cache)
{
	if (!cache->args.reserve)
		return;
	/* The object's address before the state of the stash. Pairs with objpool_reserve_take(). */
	smp_rmb();
}

/* Free the first of @objs, and as many more as is cheap. Return how many that was. */
static size_t put_some(struct objpool_cache *cache, size_t n, void *const *objs, bool *refused)
{
	bool is_short = objpool_slow(&cache->gate, OBJPOOL_SLOW_SHORT);
	size_t done;

	if (unlikely(is_short) && !in_nmi()) {
		int err = objpool_reserve_put(cache, *objs);

		if (err == -EINVAL)
			objpool_report_double_free(&cache->log, *objs);
		if (err != -ENOSPC)
			return 1;
		is_short = false;
	}
	done = is_short ? 0 : objpool_mag_give(cache, n, objs, refused);
	if (likely(done))
		return done;

	/* Around the magazine, which is busy, closed or behind a short reserve. */
	objpool_count_frees(&cache->counts, 1);
	if (in_nmi())
		objpool_defer(cache, *objs);
	else
		objpool_store_put(cache, 1, objs);
	return 1;
}

/* For a cache with no limit, after the hooks. Return false if an object was refused. */
static bool put_objects(struct objpool_cache *cache, size_t n, void *const *objs)
{
	bool refused = false;

	order_reserve(cache);
	for (size_t done = 0; done < n;)
		done += objs[done] ? put_some(cache, n - done, objs + done, &refused) : 1;
	objpool_kick(&cache->kick);
	return !refused;
}

static bool free_to_loan(struct objpool_cache *cache, void *obj)
{
	bool stray = nr_online_nodes > 1 && objpool_store_node_of(cache, obj) != numa_mem_id();
	bool freed = objpool_loan_push(&cache->loans, obj, stray) ||
		     objpool_loan_free(cache, obj, stray);

	if (unlikely(!freed))
		objpool_report_double_free(&cache->log, obj);
	objpool_kick(&cache->kick);
	return freed;
}

static noinline bool free_slowly(struct objpool_cache *cache, void *obj, size_t size,
				 unsigned long ip)
{
	if (objpool_slow(&cache->gate, OBJPOOL_SLOW_ON_FREE) && !objpool_hook_free(cache, obj, size, ip))
		return false;

	if (IS_ENABLED(CONFIG_DEBUG_KMEMLEAK) && in_nmi()) {
		objpool_count_frees(&cache->counts, 1);
		objpool_defer(cache, obj);
		objpool_kick(&cache->kick);
		return true;
	}
	if (cache->args.limit)
		return free_to_loan(cache, obj);
	return put_objects(cache, 1, &obj);
}

static __always_inline bool free_diverted(struct objpool_cache *cache, void *obj, size_t size,
					  unsigned long ip)
{
	if (likely(!objpool_slow(&cache->gate, OBJPOOL_SLOW_ON_FREE))) {
		if (cache->args.limit)
			return free_to_loan(cache, obj);
		order_reserve(cache);
		if (!objpool_slow(&cache->gate, OBJPOOL_SLOW_SHORT) &&
		    __objpool_push(&cache->gate.inner, obj))
			return true;
	}
	return free_slowly(cache, obj, size, ip);
}

/*
 * Free an object that was allocated with @size, for the caller at @ip. An @ip of
 * 0 completes an RCU free. Return false if the free was refused as a mistake.
 */
bool objpool_free_sized(struct objpool_cache *cache, void *obj, size_t size, unsigned long ip)
{
	return free_diverted(cache, obj, size, ip);
}

void __objpool_cache_free(struct objpool_cache *cache, void *obj)
{
	free_diverted(cache, obj, cache->layout.size, _RET_IP_);
}
EXPORT_SYMBOL_GPL(__objpool_cache_free);

static noinline void free_rest(struct objpool_cache *cache, size_t n, void **objs, unsigned long ip)
{
	if (likely(!objpool_slow(&cache->gate, OBJPOOL_SLOW_ON_FREE | OBJPOOL_SLOW_LIMIT))) {
		put_objects(cache, n, objs);
		return;
	}
	for (size_t i = 0; i < n; i++)
		if (objs[i])
			objpool_free_sized(cache, objs[i], cache->layout.size, ip);
}

void objpool_cache_free_bulk(struct objpool_cache *cache, size_t n, void **objs)
{
	size_t done = objpool_push_bulk(cache, n, objs);

	if (unlikely(done < n))
		free_rest(cache, n - done, objs + done, _RET_IP_);
}
EXPORT_SYMBOL_GPL(objpool_cache_free_bulk);
