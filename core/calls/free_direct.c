// SPDX-License-Identifier: GPL-2.0
/*
 * The short way of a free to a direct cache, whose store sees every call.
 *
 * Unless the reserve needs the object, or a quick test finds fault with it, the object goes
 * straight to the store. Where the store cannot be called, the object goes on the outgoing list.
 */

#include "../backend/direct.h"
#include "../limit/limit.h"
#include "../reserve/reserve.h"
#include "calls.h"
#include "double_free.h"

static bool uncharge(struct objpool_cache *cache, size_t n)
{
	bool done;

	preempt_disable();
	done = objpool_uncharge_unlocked(cache, n);
	preempt_enable();
	return done;
}

/* Count @n objects that have been uncharged, and given to the store or put on the outgoing list. */
static __always_inline void finish_frees(struct objpool_cache *cache, size_t n)
{
	objpool_count_frees(cache, n);
	objpool_announce_room(cache);
	objpool_run_pending(&cache->pending);
}

static noinline void free_any(struct objpool_cache *cache, void *obj, unsigned long ip)
{
	if (likely(!objpool_reserve_is_short(cache) && objpool_allow_spin() &&
		   objpool_is_plainly_ours(cache, obj) && !objpool_is_double_free(cache, obj) &&
		   uncharge(cache, 1))) {
		objpool_backend_give(cache, obj);
		finish_frees(cache, 1);
	} else {
		objpool_free_sized(cache, obj, cache->layout.size, ip);
	}
}

/* Uncharge a live object for which objpool_backend_is_bare(), and give it to slab, if we may. */
static __always_inline bool give_bare(struct objpool_cache *cache, void *obj)
{
	bool done;

	if (unlikely(objpool_mm_begin(false) != OBJPOOL_MM_HERE))
		return false;
	/* That has turned preemption off, except on PREEMPT_RT. */
	done = IS_ENABLED(CONFIG_PREEMPT_RT) ? uncharge(cache, 1) :
					       objpool_uncharge_unlocked(cache, 1);
	if (unlikely(!done)) {
		objpool_mm_end();
		return false;
	}
	objpool_backend_give_bare(cache, obj);
	objpool_mm_end();
	return true;
}

/* @slow has the cache's slow flags, as the caller has just read them. */
notrace void objpool_free_direct(struct objpool_cache *cache, void *obj, unsigned int slow,
				 unsigned long ip)
{
	const unsigned int bars = OBJPOOL_SLOW_SHORT | OBJPOOL_SLOW_RMB | OBJPOOL_SLOW_RCU;

	/* Nearly every free is of a charged slab object, and needs only these tests. */
	if (likely(!(slow & bars) && objpool_backend_is_bare(cache, obj) &&
		   !objpool_may_have_key(cache, obj) && give_bare(cache, obj)))
		finish_frees(cache, 1);
	else
		free_any(cache, obj, ip);
}

/* Free @n objects that have passed the checks, and have their keys. */
static void free_batch(struct objpool_cache *cache, size_t n, void **objs, unsigned long ip)
{
	if (likely(uncharge(cache, n))) {
		objpool_backend_give_bulk(cache, n, objs);
		finish_frees(cache, n);
		return;
	}
	while (n--) {
		objpool_clear_key(cache, objs[n]);
		objpool_free_sized(cache, objs[n], cache->layout.size, ip);
	}
}

/* A store may reorder the array that it is given, so it gets a copy, a batch at a time. */
void objpool_free_direct_bulk(struct objpool_cache *cache, size_t n, void **objs, unsigned long ip)
{
	/* An @ip of 0 completes RCU frees, whose rcu_heads need no further look. */
	bool in_batches = objpool_allow_spin() && !objpool_is_keyless(cache) &&
			  !objpool_reserve_is_short(cache) &&
			  !(ip && objpool_slow(&cache->gate, OBJPOOL_SLOW_RCU));
	void *batch[OBJPOOL_GIVE_BATCH];

	for (void **end = objs + n; objs < end;) {
		size_t count = 0;

		for (; objs < end && count < ARRAY_SIZE(batch); objs++) {
			if (unlikely(!*objs))
				continue;
			/* With its key, an object is caught if it comes again in this batch. */
			if (likely(in_batches &&
				   (objpool_backend_is_bare(cache, *objs) ||
				    objpool_is_plainly_ours(cache, *objs)) &&
				   __objpool_set_key(&cache->front.key, *objs)))
				batch[count++] = *objs;
			else
				free_any(cache, *objs, ip);
		}
		if (count)
			free_batch(cache, count, batch, ip);
	}
}
