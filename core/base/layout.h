/* SPDX-License-Identifier: GPL-2.0 */
/* Where objects lie in a slab. */
#ifndef OBJPOOL_LAYOUT_H
#define OBJPOOL_LAYOUT_H

#include "../../objpool.h"

#define OBJPOOL_MIN_ALIGN	8
#define OBJPOOL_REDZONE		16
/* A walk keeps one bit for each slot of a slab on its stack. */
#define OBJPOOL_MAX_SLOTS	(ALIGN(SZ_32K, (int)PAGE_SIZE) / OBJPOOL_MIN_ALIGN)

/*
 * A slab is @offset bytes and then a row of slots, @stride apart:
 *
 *	plain:			[ object, which holds the link while free ]
 *	ctor, dtor, TYPESAFE:	[ object | link ]
 *	debug:	     [ red zone ][ object | red zone | link | the next one's red zone ]
 *
 * The link's word also holds the key of a free object that is on no list.
 */
struct objpool_layout {
	unsigned int size;		/* as the caller gave it */
	unsigned int align;
	unsigned int stride;
	unsigned int reciprocal;	/* 2^32 / @stride, rounded up */
	unsigned int offset;		/* non-zero if there are red zones */
	unsigned int link;		/* from the start of the object */
	unsigned int order;		/* of a slab, unless memory is too broken up for it */
	unsigned int min_order;		/* of a slab then */
	unsigned int slots;		/* in a slab of @order */
	bool lone;			/* an object fills its slab; the descriptor has its link */
	unsigned int batch;		/* the most objects that move under one hold of a lock */
};

const char *objpool_check_args(size_t size, const struct objpool_cache_args *args);
void objpool_lay_out(struct objpool_layout *layout, size_t size,
		     const struct objpool_cache_args *args);
void objpool_lay_out_stored(struct objpool_layout *layout, size_t size, unsigned int stride,
			    unsigned int link);
unsigned int objpool_slots(const struct objpool_layout *layout, unsigned int order);

/* What @n objects add up to. */
static inline unsigned long objpool_pages_of(const struct objpool_layout *layout, unsigned long n)
{
	return DIV_ROUND_UP_ULL((u64)n * layout->stride, PAGE_SIZE);
}

/* Whether a free object's bytes still matter to its owner. */
static inline bool objpool_keeps_state(const struct objpool_cache_args *args)
{
	return args->ctor || args->dtor || (args->flags & OBJPOOL_TYPESAFE_BY_RCU);
}

static inline bool objpool_skips_retired(const struct objpool_cache_args *args)
{
	return args->flags & OBJPOOL_LIMIT_SKIPS_RETIRED;
}

/* Whether the reserve has every object that the cache can ever need. */
static inline bool objpool_is_fixed(const struct objpool_cache_args *args)
{
	unsigned long limit = READ_ONCE(args->limit);

	return limit && limit == READ_ONCE(args->reserve) && !objpool_skips_retired(args);
}

#endif /* OBJPOOL_LAYOUT_H */
