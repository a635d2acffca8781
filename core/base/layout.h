/* SPDX-License-Identifier: GPL-2.0 */
/* Where objects lie in a slab. */
#ifndef OBJPOOL_LAYOUT_H
#define OBJPOOL_LAYOUT_H

#include "../../objpool.h"

#define OBJPOOL_MIN_ALIGN	8
#define OBJPOOL_REDZONE		16
/* The most slots that a slab can have. A walk keeps a bitmap of that size on its stack. */
#define OBJPOOL_MAX_SLOTS	(ALIGN(SZ_32K, (int)PAGE_SIZE) / OBJPOOL_MIN_ALIGN)

/*
 * A slab is @offset bytes and then a row of slots, @stride apart:
 *
 *	plain:			[ object, which holds the link while free ]
 *	ctor, dtor, TYPESAFE:	[ object | link ]
 *	debug:	     [ red zone ][ object | red zone | link | the next one's red zone ]
 *
 * The link chains a free object into its slab's free list. While a free object is on no list, as
 * in a magazine, the same word holds the cache's key.
 */
struct objpool_layout {
	unsigned int size;		/* as the caller gave it */
	unsigned int align;
	unsigned int stride;		/* from one object to the next */
	unsigned int reciprocal;	/* 2^32 / @stride, rounded up, to divide by it */
	unsigned int offset;		/* of the first object; 0 if there are no red zones */
	unsigned int link;		/* offset of the link from the start of the object */
	unsigned int order;		/* the usual order of a slab */
	unsigned int min_order;		/* the fallback: the least that holds one object */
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

/* The pages that @n objects take, rounded up. */
static inline unsigned long objpool_pages_of(const struct objpool_layout *layout, unsigned long n)
{
	return DIV_ROUND_UP_ULL((u64)n * layout->stride, PAGE_SIZE);
}

/* Whether a free object's bytes still matter to the client, so that we must not write to them. */
static inline bool objpool_keeps_state(const struct objpool_cache_args *args)
{
	return args->ctor || args->dtor || (args->flags & OBJPOOL_TYPESAFE_BY_RCU);
}

/* Whether an object stops counting against the limit as soon as it is freed by RCU. */
static inline bool objpool_skips_retired(const struct objpool_cache_args *args)
{
	return args->flags & OBJPOOL_LIMIT_SKIPS_RETIRED;
}

/* Whether the cache is a fixed pool: its reserve has every object that it can ever need. */
static inline bool objpool_is_fixed(const struct objpool_cache_args *args)
{
	unsigned long limit = READ_ONCE(args->limit);

	return limit && limit == READ_ONCE(args->reserve) && !objpool_skips_retired(args);
}

#endif /* OBJPOOL_LAYOUT_H */
