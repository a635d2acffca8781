/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The short way of an allocation from a direct cache, whose store sees every call. For alloc.c.
 *
 * Such a cache has nothing to add to the store but its limit and its reserve. While neither is in
 * the way, a call goes straight to the store and is only counted. Anything else is left to the
 * general path, so these functions may give up at any point, with nothing changed.
 */
#ifndef OBJPOOL_ALLOC_DIRECT_H
#define OBJPOOL_ALLOC_DIRECT_H

#include "../backend/direct.h"
#include "../limit/limit.h"

/*
 * The slow flags that keep a call from this way. A reserve that is short may have waiters, whom the
 * call must not overtake.
 */
#define OBJPOOL_BARS_ALLOC_DIRECT \
	((OBJPOOL_SLOW_ON_ALLOC & ~OBJPOOL_SLOW_DIRECT) | OBJPOOL_SLOW_SHORT | OBJPOOL_SLOW_STARVED)

/* Whether the cache is direct, and has none of those flags nor any of @also. */
static __always_inline bool objpool_goes_direct(struct objpool_cache *cache, unsigned int also)
{
	return objpool_slow(&cache->gate, OBJPOOL_SLOW_DIRECT | OBJPOOL_BARS_ALLOC_DIRECT | also) ==
	       OBJPOOL_SLOW_DIRECT;
}

/* Whether a call for @n objects may go to the store. A cache that is at its limit must not grow. */
static __always_inline bool objpool_may_get(struct objpool_cache *cache, gfp_t gfp, size_t n)
{
	return likely(__objpool_may_grow(gfp) && objpool_allow_spin() &&
		      !objpool_backend_has_backlog(cache) && objpool_limit_has_room(cache, n));
}

/* As on the general path, a caller that has the reserve to fall back on does not reclaim at first. */
static __always_inline gfp_t objpool_first_gfp(struct objpool_cache *cache, gfp_t gfp)
{
	return READ_ONCE(cache->args.reserve) ? objpool_gfp_opportunistic(gfp) : gfp;
}

/* Get and count an object of @node, ready for its caller. NULL is no failure. */
static __always_inline void *objpool_alloc_direct(struct objpool_cache *cache, gfp_t gfp, int node)
{
	void *obj;

	if (!objpool_may_get(cache, gfp, 1))
		return NULL;
	obj = objpool_backend_get(cache, objpool_first_gfp(cache, gfp), node);
	if (unlikely(!obj))
		return NULL;
	/* Others may have used up the room while the store made the object. */
	if (unlikely(!objpool_charge_unlocked(cache, 1))) {
		objpool_backend_give_later(cache, obj);
		return NULL;
	}
	objpool_count_allocs(cache, 1);
	return obj;
}

/* The same for all of @n objects, or none. */
static inline bool objpool_alloc_direct_bulk(struct objpool_cache *cache, gfp_t gfp, size_t n,
					     void **objs)
{
	size_t got;

	if (!objpool_may_get(cache, gfp, n))
		return false;
	got = objpool_backend_get_bulk(cache, objpool_first_gfp(cache, gfp), n, objs);
	if (likely(got == n && objpool_charge_unlocked(cache, n))) {
		objpool_count_allocs(cache, n);
		return true;
	}
	while (got)
		objpool_backend_give_later(cache, objs[--got]);
	return false;
}

#endif /* OBJPOOL_ALLOC_DIRECT_H */
