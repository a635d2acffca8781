/* SPDX-License-Identifier: GPL-2.0 */
/* The page store from inside: for its own files, and for walks, which need its slabs. */
#ifndef OBJPOOL_SLAB_H
#define OBJPOOL_SLAB_H

#include "../base/lock.h"
#include "../base/owner.h"
#include "store.h"

/* The most slabs that one free gives back, which bounds its cost. */
#define OBJPOOL_SHED_SLABS	2

/* The empty pages that any node may keep. */
#define OBJPOOL_BASE_ALLOWANCE	(SZ_128K / PAGE_SIZE)

/* A cache's secrets. */
struct objpool_keys {
	unsigned long link;		/* encodes links */
	unsigned long shuffle;		/* decides the order of carving */
};

/* A cache's slabs on one node. */
struct objpool_node {
	struct objpool_lock lock;	/* all of the node, and its slabs */
	struct list_head partial;
	struct list_head empty;		/* the longest empty last */
	struct list_head all;		/* nothing is removed while the cache is pinned */
	unsigned long slabs, pages;
	unsigned long peak;		/* of @slabs, since the last repack */
	unsigned long total, out;	/* sums over the slabs, without lost slots */

	/* empty.c */
	unsigned long empty_pages, empty_slots;
	unsigned long idle_pages;	/* the fewest that were empty since the last trim */
	unsigned long shed_pages;	/* given back since then, and not needed again yet */
	unsigned long earned_pages;	/* the allowance, beyond what any node has */
	unsigned long wanted;		/* free slots, for callers that cannot grow; no lock */

	/* pages.c */
	struct llist_head spent;	/* descriptors; taking any needs the lock */
};

/* Pin the cache first. */
#define objpool_for_each_slab(slab, cache) \
	for (slab = NULL; (slab = objpool_next_slab(cache, slab)); cond_resched())

/* slab.c */
void objpool_node_init(struct objpool_node *node);
void objpool_slab_init(struct objpool_slab *slab, struct objpool_cache *cache, struct page *page,
		       unsigned int slots);
unsigned int objpool_slab_reset(struct objpool_slab *slab);
bool objpool_slab_free_map(struct objpool_slab *slab, unsigned long *map);
struct objpool_slab *objpool_next_slab(struct objpool_cache *cache, struct objpool_slab *slab);

/* repack.c */
void objpool_repack(struct objpool_cache *cache, int nid);

/* empty.c */
void objpool_chain_empty(struct objpool_node *node, struct objpool_slab *slab);
void objpool_unchain_empty(struct objpool_node *node, struct objpool_slab *slab);
void objpool_slab_publish(struct objpool_slab *slab);
bool objpool_memory_is_ample(void);
bool objpool_can_spare(struct objpool_cache *cache, const struct objpool_node *node);
struct objpool_slab *objpool_slab_withdraw(struct objpool_cache *cache, int nid,
					   enum objpool_trim how);
void objpool_node_trimmed(struct objpool_node *node, enum objpool_trim how);
void objpool_pin(struct objpool_cache *cache);
void objpool_unpin(struct objpool_cache *cache);

/* Without the lock, this is a hint. */
static inline bool objpool_is_over_allowance(const struct objpool_node *node, int nid)
{
	long over = READ_ONCE(node->empty_pages) -
		    (nid == OBJPOOL_SCARCE ? 0 : OBJPOOL_BASE_ALLOWANCE);

	return over > 0 && (nid == OBJPOOL_SCARCE || over > READ_ONCE(node->earned_pages) ||
			    !objpool_memory_is_ample());
}

static inline bool objpool_slab_is_full(const struct objpool_slab *slab)
{
	return slab->head == slab->slots && !slab->fresh;
}

#endif /* OBJPOOL_SLAB_H */
