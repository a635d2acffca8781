/* SPDX-License-Identifier: GPL-2.0 */
/* From an address to the slab that holds it. */
#ifndef OBJPOOL_OWNER_H
#define OBJPOOL_OWNER_H

#include <linux/list.h>
#include <linux/mm.h>

#include "report.h"

#define OBJPOOL_SEAL	0x6f626a70UL

struct objpool_cache;
struct objpool_node;

/*
 * A slab: one compound page, whose head's private field points here.
 *
 * Each slot is fresh (still to be carved), on the free list, out, or lost behind
 * a corrupt link. The list runs from @head through slot numbers, and ends at the
 * number @slots. A slab is
 *
 *	empty, on its node's empty chain, and all fresh,	if no slot is out;
 *	full, and on no chain,			if none is fresh or on the list;
 *	on its node's partial chain		otherwise.
 *
 * Only store/slab.c writes it, under @node->lock once it is published.
 */
struct objpool_slab {
	struct objpool_cache *cache;
	struct objpool_node *node;
	void *base;			/* the object of slot 0 */
	long link;			/* from an object to its link */
	unsigned long span;		/* @slots strides */
	unsigned int slots;
	unsigned int head;
	unsigned int out;
	unsigned int lost;
	unsigned int fresh;
	u16 cursor, mul, add;		/* the order of carving; see objpool_carve() */
	u8 order;

	struct list_head chain;
	struct list_head all;
	unsigned long empty_since;	/* jiffies */
	unsigned long seal;		/* tells a descriptor from other pages' private data */
	unsigned long lone_link;	/* the link of an object that fills its slab */
	struct objpool_track tracks[];	/* in debug mode */
};

void objpool_owner_set(struct page *page, struct objpool_slab *slab);
void objpool_owner_clear(struct page *page);
struct objpool_slab *objpool_slab_find(const void *addr);

/* For one of our pages, its descriptor. For the kernel's slab, NULL. For others, anything. */
static __always_inline struct objpool_slab *objpool_slab_of(const void *addr)
{
	struct folio *folio = virt_to_folio(addr);

	if (unlikely(folio_test_slab(folio)))
		return NULL;
	return (struct objpool_slab *)page_private(&folio->page);
}

static inline bool objpool_slab_holds(const struct objpool_slab *slab, const void *addr)
{
	return (unsigned long)(addr - slab->base) < slab->span;
}

#endif /* OBJPOOL_OWNER_H */
