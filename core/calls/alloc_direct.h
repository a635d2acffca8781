/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The parts of alloc.c's short way for a direct cache, whose store sees every call.
 *
 * Such a cache has nothing to add to the store but its limit and its reserve. While neither is in
 * the way, a call goes straight to the store and is only counted. Otherwise the call takes the
 * general path, with whatever objects the store has given it so far.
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
	return likely(__objpool_may_grow(gfp)) && likely(objpool_allow_spin()) &&
	       !objpool_backend_has_backlog(cache) && likely(objpool_limit_has_room(cache, n));
}

/* A mask with one of these bits needs more care than objpool_first_gfp() takes. */
#define OBJPOOL_GFP_NOT_PLAIN	(__GFP_THISNODE | __GFP_NOFAIL)

/* As on the general path, a caller that can fall back on the reserve does not reclaim at first. */
static __always_inline gfp_t objpool_first_gfp(struct objpool_cache *cache, gfp_t gfp)
{
	return READ_ONCE(cache->args.reserve) ? objpool_gfp_opportunistic(gfp) : gfp;
}

/* Charge and count @n objects that the store has given, unless that needs the general path. */
static __always_inline bool objpool_admit_direct(struct objpool_cache *cache, size_t n)
{
	if (unlikely(!objpool_charge_unlocked(cache, n)))
		return false;
	objpool_count_allocs(cache, n);
	return true;
}

#endif /* OBJPOOL_ALLOC_DIRECT_H */
