// SPDX-License-Identifier: GPL-2.0
/* From a cache's arguments to the layout of its slabs. */

#include <linux/cpumask.h>
#include <linux/log2.h>

#include "layout.h"
#include "report.h"

/* A magazine holds at most so many objects, and at most so many bytes of them. */
#define BATCH_MAX	250
#define BATCH_BYTES	SZ_128K

/* With the NULL below its objects. One byte more, and kmalloc() would give it twice as much. */
static_assert(sizeof(struct objpool_mag) + (BATCH_MAX + 1) * sizeof(void *) <= SZ_2K);

/* Return what is wrong with the arguments, as text for the log, or NULL if nothing is. */
const char *objpool_check_args(size_t size, const struct objpool_cache_args *args)
{
	if (!size)
		return "the size is 0";
	if (size > OBJPOOL_MAX_SIZE)
		return "the size is above OBJPOOL_MAX_SIZE";
	if (args->align && !is_power_of_2(args->align))
		return "the alignment is not a power of two";
	if (args->align > PAGE_SIZE)
		return "the alignment is above PAGE_SIZE";
	if (args->flags & ~(OBJPOOL_HWCACHE_ALIGN | OBJPOOL_TYPESAFE_BY_RCU | OBJPOOL_DEBUG |
			    OBJPOOL_RECLAIMABLE | OBJPOOL_ACCOUNT | OBJPOOL_LIMIT_SKIPS_RETIRED))
		return "a flag is unknown";
	if (args->limit && args->reserve > args->limit)
		return "the reserve is above the limit";
	if (!args->store)
		return NULL;
	if (!args->store->get || !args->store->put)
		return "the store lacks get or put";
	if (args->ctor || args->dtor)
		return "a ctor or a dtor needs objpool's own pages, not a store";
	if ((args->flags & ~OBJPOOL_LIMIT_SKIPS_RETIRED) || args->align)
		return "flags and an alignment need objpool's own pages, not a store";
	return NULL;
}

static unsigned int alignment(size_t size, const struct objpool_cache_args *args)
{
	unsigned int align = max_t(unsigned int, arch_slab_minalign(), OBJPOOL_MIN_ALIGN);

	/* As in SLUB, objects of half a cache line or less share a line, but never straddle two. */
	if (args->flags & OBJPOOL_HWCACHE_ALIGN)
		align = max_t(unsigned int, align,
			      min_t(unsigned int, roundup_pow_of_two(size), cache_line_size()));
	return max(align, args->align);
}

/*
 * The slots in a slab of @order. The stride may be larger than the slab, if the object fits and the
 * padding after it does not. Such a slab still has one slot.
 */
unsigned int objpool_slots(const struct objpool_layout *layout, unsigned int order)
{
	return max(((PAGE_SIZE << order) - layout->offset) / layout->stride, 1UL);
}

/*
 * Choose the order of the cache's slabs: the smallest that holds enough objects and wastes little.
 * As in SLUB, "enough" grows with the number of CPUs. We stay within PAGE_ALLOC_COSTLY_ORDER if the
 * object allows, since up to there the page allocator has per-CPU lists and tries hard.
 */
static unsigned int usual_order(const struct objpool_layout *layout)
{
	size_t enough = 4 * (fls(num_present_cpus()) + 1) * layout->stride;
	unsigned int first = min(get_order(enough), PAGE_ALLOC_COSTLY_ORDER);

	if (layout->min_order >= PAGE_ALLOC_COSTLY_ORDER)
		return layout->min_order;
	/* Accept a waste of 1/16 of the slab, failing that 1/8, and failing that 1/4. */
	for (unsigned int share = 16; share > 2; share /= 2) {
		for (unsigned int order = first; order <= PAGE_ALLOC_COSTLY_ORDER; order++) {
			size_t bytes = PAGE_SIZE << order;

			if (objpool_slots(layout, order) * layout->stride >= bytes - bytes / share)
				return order;
		}
	}
	return first;
}

static unsigned int batch_for(unsigned int stride)
{
	return clamp_t(unsigned int, BATCH_BYTES / stride, 1, BATCH_MAX);
}

/*
 * The layout for a cache over a store. The store places the objects, so there are no slabs to
 * describe, and @stride is only an estimate of the memory that each object takes.
 */
void objpool_lay_out_stored(struct objpool_layout *layout, size_t size, unsigned int stride,
			    unsigned int link)
{
	*layout = (struct objpool_layout) {
		.size = size, .stride = stride, .link = link, .batch = batch_for(stride),
	};
}

/* The layout for a cache of our own pages. layout.h has a picture. */
void objpool_lay_out(struct objpool_layout *layout, size_t size,
		     const struct objpool_cache_args *args)
{
	unsigned int words = ALIGN(size, OBJPOOL_MIN_ALIGN), slot = words;
	bool debug = args->flags & OBJPOOL_DEBUG;
	unsigned int offset, order;

	layout->size = size;
	layout->align = alignment(size, args);
	layout->min_order = get_order(size);

	/* If a free object holds poison or the client's state, the link must go after it. */
	if (debug || objpool_keeps_state(args)) {
		layout->link = words;
		slot += sizeof(u64);
	}

	/*
	 * Red zones may raise the order that one object needs. We accept that up to the costly
	 * order, and beyond it do without them.
	 */
	offset = ALIGN(OBJPOOL_REDZONE, layout->align);
	order = get_order(offset + words + OBJPOOL_REDZONE);
	if (debug && order <= max_t(unsigned int, layout->min_order, PAGE_ALLOC_COSTLY_ORDER)) {
		layout->offset = offset;
		layout->min_order = order;
		layout->link += OBJPOOL_REDZONE;
		slot += 2 * OBJPOOL_REDZONE;
	} else if (IS_ENABLED(CONFIG_KASAN_GENERIC)) {
		/* Leave a gap after each object, in which KASAN can catch an overrun. */
		slot += OBJPOOL_REDZONE;
	}

	/*
	 * A link after the object may raise the order too, and we accept that on the same terms.
	 * Otherwise the object is "lone": it fills its slab, and the descriptor holds its link.
	 */
	order = get_order(layout->offset + layout->link + sizeof(u64));
	layout->lone = order > max_t(unsigned int, layout->min_order, PAGE_ALLOC_COSTLY_ORDER);
	if (!layout->lone)
		layout->min_order = max(layout->min_order, order);

	layout->stride = ALIGN(slot, layout->align);
	layout->reciprocal = DIV_ROUND_UP_ULL(BIT_ULL(32), layout->stride);
	layout->order = usual_order(layout);
	layout->slots = objpool_slots(layout, layout->order);
	layout->batch = batch_for(layout->stride);
}
