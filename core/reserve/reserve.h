/* SPDX-License-Identifier: GPL-2.0 */
/* The reserve. */
#ifndef OBJPOOL_RESERVE_H
#define OBJPOOL_RESERVE_H

#include "../cache.h"

/* A reserve that is too large is an error, and no reason to kill a process. */
#define OBJPOOL_GFP_RESERVE	(GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOMEMALLOC | __GFP_NOWARN)

int objpool_reserve_create(struct objpool_cache *cache, struct objpool_reserve *reserve,
			   unsigned long n);
void objpool_reserve_destroy(struct objpool_reserve *reserve);
void objpool_reserve_announce(struct objpool_cache *cache, bool any);
size_t objpool_reserve_take(struct objpool_cache *cache, size_t n, void **objs);
bool objpool_reserve_free(struct objpool_cache *cache, void *obj);
bool objpool_reserve_has_newest(struct objpool_cache *cache, const void *obj);
bool objpool_reserve_top_up(struct objpool_cache *cache);
bool objpool_reserve_copy_some(struct objpool_cache *cache, struct objpool_reserve *new,
			       unsigned long size);
void objpool_reserve_copy_abort(struct objpool_cache *cache);
void objpool_reserve_replace(struct objpool_cache *cache, struct objpool_reserve *new,
			     unsigned long size);
void objpool_reserve_compact(struct objpool_cache *cache);
void objpool_reserve_drain(struct objpool_cache *cache, struct objpool_reserve *reserve);
void objpool_put_charged(struct objpool_cache *cache, int nid, size_t n, void *const *objs);
unsigned int objpool_complete_some_deferred(struct objpool_cache *cache);
void objpool_complete_deferred(struct objpool_cache *cache);

/* Whether the reserve is short, as it was when the caller got its object or later. */
static __always_inline bool objpool_reserve_is_short(struct objpool_cache *cache)
{
	if (objpool_slow(&cache->gate, OBJPOOL_SLOW_RMB)) {
		/*
		 * The caller's load of the object's address comes before our load of the flag.
		 * Pairs with objpool_reserve_take(): reserve-short.litmus.
		 */
		smp_rmb();
	}
	return objpool_slow(&cache->gate, OBJPOOL_SLOW_SHORT);
}

#endif /* OBJPOOL_RESERVE_H */
