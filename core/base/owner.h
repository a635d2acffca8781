/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From an address to the slab that holds it.
 *
 * A slab's head page has two words of ours: its private field points to the
 * descriptor, and its index is the mark of the slab's cache and node: an odd
 * address inside the cache. Others leave stale pointers in that word, but aligned
 * ones, so comparing the mark is the whole of the owner check.
 */
#ifndef OBJPOOL_OWNER_H
#define OBJPOOL_OWNER_H

#include <linux/list.h>
#include <linux/mm.h>

#include "../../objpool.h"
#include "report.h"

/*
 * A slab: one compound page. This takes 64 bytes, as a slab may be a single page.
 *
 * Each slot is fresh (still to be carved), on the free list, out, or lost behind
 * a corrupt link. The list runs from @head through slot numbers, and ends at the
 * number @slots. A slab is
 *
 *	empty, on its node's empty chain, and all fresh,		if no slot is out;
 *	full, and on no chain,					if none is fresh or on the list;
 *	on its node's partial chain, or set aside to compact,	otherwise.
 *
 * Only store/ writes it, under its node's lock once it is published. Outside debug
 * mode a copy may take its place. So a pointer to it needs that lock or a pin, or,
 * for the fields that never change, preemption off.
 */
struct objpool_slab {
	struct objpool_cache *cache;
	void *base;			/* the object of slot 0 */
	u16 slots, head;
	u16 out, fresh, lost;
	u16 cursor;			/* the slot that was carved last */
	u16 nid;			/* or OBJPOOL_PFMEMALLOC_LIST */
	u8 order;
	bool leaving : 1;		/* compaction is to empty it */
	bool unkeyed : 1;		/* it is empty, and its slots have yet to get their keys */
	union {
		struct list_head chain;
		u64 lone_link;		/* of an object that fills its slab, and is out */
	};
	union {
		struct list_head all;
		struct rcu_head rcu;	/* once a copy has taken its place */
	};
	struct objpool_track tracks[];	/* in debug mode */
};

unsigned long objpool_page_origin(void);
void objpool_marks_init(struct objpool_marks *marks, unsigned int order);
void objpool_owner_set(struct page *page, struct objpool_slab *slab);
void objpool_owner_mark(const struct objpool_slab *slab);
void objpool_owner_move(struct page *page, struct objpool_slab *slab);
void objpool_owner_clear(struct page *page);
struct objpool_slab *objpool_slab_in(const struct objpool_cache *cache, const void *addr);
struct objpool_slab *objpool_slab_find(const void *addr);

/* The mark of a slab on @nid that is of the cache's usual order. */
static inline unsigned long objpool_mark(const struct objpool_cache *cache, int nid)
{
	return (unsigned long)cache + 1 + 2 * nid;
}

static inline unsigned long objpool_mark_nid(const struct objpool_cache *cache, unsigned long mark)
{
	return (mark - objpool_mark(cache, 0)) / 2;
}

#endif /* OBJPOOL_OWNER_H */
