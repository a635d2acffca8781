// SPDX-License-Identifier: GPL-2.0
/* From a cache's arguments to the layout of its slabs. */

#include <linux/cpumask.h>
#include <linux/log2.h>

#include "layout.h"
#include "report.h"

#define BATCH_MAX	251		/* makes a magazine 2 KiB */
#define BATCH_BYTES	SZ_128K

/* What is wrong with the arguments, or NULL. */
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

	/* As on slab, objects of half a line or less share one. */
	if (args->flags & OBJPOOL_HWCACHE_ALIGN)
		align = max_t(unsigned int, align,
			      min_t(unsigned int, roundup_pow_of_two(size), cache_line_size()));
	return max(align, args->align);
}

/* An object that fits only without its padding gets a slab to itself. */
unsigned int objpool_slots(const struct objpool_layout *layout, unsigned int order)
{
	return max(((PAGE_SIZE << order) - layout->offset) / layout->stride, 1UL);
}

/*
 * The smallest order that holds enough objects and wastes little. As on slab,
 * enough is more on a machine with more CPUs. Up to the costly order, the page
 * allocator has per-CPU lists and tries hard.
 */
static unsigned int usual_order(const struct objpool_layout *layout)
{
	size_t enough = 4 * (fls(num_present_cpus()) + 1) * layout->stride;
	unsigned int first = min(get_order(enough), PAGE_ALLOC_COSTLY_ORDER);

	if (layout->min_order >= PAGE_ALLOC_COSTLY_ORDER)
		return layout->min_order;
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

/* A store's objects lie where it likes. Each takes about @stride bytes. */
void objpool_lay_out_stored(struct objpool_layout *layout, size_t size, unsigned int stride,
			    unsigned int link)
{
	*layout = (struct objpool_layout) {
		.size = size, .stride = stride, .link = link, .batch = batch_for(stride),
	};
}

void objpool_lay_out(struct objpool_layout *layout, size_t size,
		     const struct objpool_cache_args *args)
{
	unsigned int words = ALIGN(size, OBJPOOL_MIN_ALIGN), slot = words;
	bool debug = args->flags & OBJPOOL_DEBUG;
	unsigned int offset, order;

	layout->size = size;
	layout->align = alignment(size, args);
	layout->min_order = get_order(size);

	if (debug || objpool_keeps_state(args)) {
		layout->link = words;
		slot += sizeof(u64);
	}

	/* Red zones may double a slab, unless that makes it a costly one. */
	offset = ALIGN(OBJPOOL_REDZONE, layout->align);
	order = get_order(offset + words + OBJPOOL_REDZONE);
	if (debug && order <= max_t(unsigned int, layout->min_order, PAGE_ALLOC_COSTLY_ORDER)) {
		layout->offset = offset;
		layout->min_order = order;
		layout->link += OBJPOOL_REDZONE;
		slot += 2 * OBJPOOL_REDZONE;
	} else if (IS_ENABLED(CONFIG_KASAN_GENERIC)) {
		slot += OBJPOOL_REDZONE;
	}

	/* So may the link, and on the same condition. */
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
