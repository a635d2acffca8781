/* SPDX-License-Identifier: GPL-2.0 */
/* Clearing objects. */
#ifndef OBJPOOL_ZERO_H
#define OBJPOOL_ZERO_H

#include "../../objpool.h"

#define OBJPOOL_ZERO_SMALL	64

void objpool_zeroing_init(struct objpool_zeroing *zeroing, size_t size, bool keeps_state,
			  bool hands_off);
void *__objpool_zeroed(void *obj, size_t bytes);
void *__objpool_zeroed_small(void *obj, size_t bytes);
void objpool_zero_bulk(size_t n, void *const *objs, size_t bytes);

/* Whether an allocation with @gfp must clear its object, for __GFP_ZERO or for init_on_alloc. */
static inline bool objpool_wants_zeroes(const struct objpool_zeroing *zeroing, gfp_t gfp)
{
	return (gfp & __GFP_ZERO) || (want_init_on_alloc(0) && zeroing->unasked);
}

/* __objpool_zero_for() as a tail call, for a caller that is then to need no stack frame. */
static __always_inline void *objpool_zeroed_for(const struct objpool_zeroing *zeroing, gfp_t gfp,
						void *obj)
{
	if (gfp & __GFP_ZERO)
		return __objpool_zeroed(obj, zeroing->asked);
	if (!want_init_on_alloc(0))
		return obj;
	/* Without this, gcc keeps @obj in a third register, and must copy it on both ways out. */
	OPTIMIZER_HIDE_VAR(obj);
	return __objpool_zeroed(obj, zeroing->unasked);
}

/* The same for __objpool_hand_out(). */
static __always_inline void *objpool_handed_out(const struct objpool_front *front, gfp_t gfp,
						void *obj)
{
	__objpool_clear_key(&front->key, obj);
	return objpool_zeroed_for(&front->zeroing, gfp, obj);
}

#endif /* OBJPOOL_ZERO_H */
