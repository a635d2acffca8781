/* SPDX-License-Identifier: GPL-2.0 */
/* The pops and pushes that objpool.h does not need: in bulk, and on loan. */
#ifndef OBJPOOL_MAGAZINE_H
#define OBJPOOL_MAGAZINE_H

#include "../cache.h"

/* Take and count all @n objects, or none. */
static __always_inline bool objpool_pop_bulk(struct objpool_cache *cache, size_t n, void **objs)
{
	struct objpool_mag *mag;
	bool done = false;

	preempt_disable();
	if (likely(__objpool_enter(&cache->gates.alloc, &mag))) {
		done = n <= mag->top - mag->base && (int)n <= mag->credit;
		if (likely(done)) {
			mag->credit -= n;
			mag->top -= n;
			memcpy(objs, mag->top + 1, n * sizeof(*objs));
		}
		__objpool_leave(mag);
	}
	preempt_enable();
	return done;
}

static __always_inline bool objpool_push_one(void **top, void *const *objs, size_t i)
{
	if (unlikely(!objs[i]) || unlikely(objs[i] == top[i]))
		return false;
	top[i + 1] = objs[i];
	return true;
}

/* Push and count objects, up to the first that is NULL, is a repeat or does not fit. */
static __always_inline size_t objpool_mag_push(struct objpool_mag *mag, size_t n,
					       void *const *objs)
{
	size_t room = min_t(size_t, n, mag->end - mag->top), done = 0;
	void **top = mag->top;

	/* Four at a time, which nearly does away with the cost of the loop itself. */
	while (room - done >= 4 && objpool_push_one(top, objs, done) &&
	       objpool_push_one(top, objs, done + 1) && objpool_push_one(top, objs, done + 2) &&
	       objpool_push_one(top, objs, done + 3))
		done += 4;
	while (done < room && objpool_push_one(top, objs, done))
		done++;

	mag->top = top + done;
	mag->frees += done;
	return done;
}

static __always_inline size_t objpool_push_bulk(struct objpool_cache *cache, size_t n,
						void *const *objs)
{
	struct objpool_mag *mag;
	size_t done = 0;

	preempt_disable();
	if (likely(__objpool_enter(&cache->gates.free, &mag))) {
		done = objpool_mag_push(mag, n, objs);
		__objpool_leave(mag);
	}
	preempt_enable();
	return done;
}

#endif /* OBJPOOL_MAGAZINE_H */
