/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From an address to the slab that holds it.
 *
 * We use two fields of a slab's head page. Its private field points to the slab's descriptor. Its
 * index field holds the mark, which is an odd address inside the slab's struct objpool_cache: the
 * offset into that struct tells the node. Other users of a page may leave a stale pointer in the
 * index field, even one to our cache, but such a pointer is aligned. So one comparison with the
 * mark is the whole of the owner check.
 */
#ifndef OBJPOOL_OWNER_H
#define OBJPOOL_OWNER_H

#include <linux/list.h>
#include <linux/mm.h>

#include "../../objpool.h"
#include "report.h"

/*
 * The descriptor of a slab, which is one compound page. The descriptor lies outside that page, and
 * is kept to 64 bytes because there may be one for every single page.
 *
 * Each slot of a slab is in one of four states:
 *
 *	fresh	not handed out since the slab was last empty, and on no list
 *	listed	on the free list, which links slot numbers from @head and ends with @slots
 *	out	taken from the slab: live, or free in a magazine, a depot or the like
 *	lost	behind a corrupt link, and unusable until the slab is empty
 *
 * A slab with no slot out is empty. All its slots are then fresh, and it is on its node's empty
 * chain. A slab with no fresh or listed slot is full, and is on no chain. Any other slab is
 * partial, and is on its node's partial chain or has been set aside by compaction.
 *
 * Apart from @tracks and @lone_link, only backend/slab/ writes a descriptor, and does so under the
 * node's lock once the slab has been added to its node.
 *
 * Outside debug mode, repacking may replace a descriptor with a copy. So whoever holds a pointer to
 * one needs the node's lock or a pin (objpool_slabs_pin()). To read only the fields that never
 * change, it is enough to have preemption off.
 */
struct objpool_slab {
	struct objpool_cache *cache;
	void *base;			/* the object of slot 0 */
	u16 slots, head;
	u16 out, fresh, lost;		/* how many slots are in each state */
	u16 cursor;			/* the slot that was carved last */
	u16 nid;			/* or OBJPOOL_PFMEMALLOC_LIST */
	u8 order;
	bool leaving : 1;		/* compaction is to empty it */
	bool unkeyed : 1;		/* it is empty, and its slots have yet to get their keys */
	union {
		struct list_head chain;	/* in the partial, the empty or the set-aside chain */
		u64 lone_link;		/* link and key of a lone object, while it is out */
	};
	union {
		struct list_head all;	/* in the node's list of all slabs, or a discard list */
		struct rcu_head rcu;	/* once a copy has taken its place */
	};
	struct objpool_track tracks[];	/* in debug mode, one for each slot */
};

unsigned long objpool_page_origin(void);
void objpool_marks_init(struct objpool_marks *marks, unsigned int order);
void objpool_owner_set(struct page *page, struct objpool_slab *slab);
void objpool_owner_mark(const struct objpool_slab *slab);
void objpool_owner_move(struct page *page, struct objpool_slab *slab);
void objpool_owner_clear(struct page *page);
struct objpool_slab *objpool_slab_in(const struct objpool_cache *cache, const void *addr);
struct objpool_slab *objpool_slab_find(const void *addr);

/* The first mark for node @nid, which is the one that the inline path accepts. */
static inline unsigned long objpool_mark(const struct objpool_cache *cache, int nid)
{
	return (unsigned long)cache + 1 + 2 * nid;
}

/* The inverse of objpool_mark(). For a second mark, the result is OBJPOOL_NR_LISTS higher. */
static inline unsigned long objpool_mark_nid(const struct objpool_cache *cache, unsigned long mark)
{
	return (mark - objpool_mark(cache, 0)) / 2;
}

#endif /* OBJPOOL_OWNER_H */
