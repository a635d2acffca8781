/* SPDX-License-Identifier: GPL-2.0 */
/* The page store from inside: for its own files, and for walks, which need its slabs. */
#ifndef OBJPOOL_SLAB_H
#define OBJPOOL_SLAB_H

#include "../base/lock.h"
#include "../base/owner.h"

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
	struct list_head all;		/* removal also takes the cache's mutex */
	unsigned long slabs, pages;
	unsigned long empty_pages, empty_slots;
	unsigned long idle_pages;	/* the fewest that were empty since the last trim */
	unsigned long total, out;	/* sums over the slabs, without lost slots */
};

/* Hold the cache's mutex, or be one of its walkers. */
#define objpool_for_each_slab(slab, cache) \
	for (slab = NULL; (slab = objpool_next_slab(cache, slab)); cond_resched())

void objpool_node_init(struct objpool_node *node);
void objpool_slab_init(struct objpool_slab *slab, struct objpool_cache *cache, struct page *page,
		       unsigned int slots);
void objpool_slab_publish(struct objpool_slab *slab);
bool objpool_slabs_trim(struct objpool_node *node, unsigned long keep, bool all,
			struct list_head *gone);
void objpool_slabs_end(struct objpool_node *node, struct list_head *gone);
unsigned int objpool_slab_reset(struct objpool_slab *slab);
bool objpool_slab_free_map(struct objpool_slab *slab, unsigned long *map);
struct objpool_slab *objpool_next_slab(struct objpool_cache *cache, struct objpool_slab *slab);

static inline bool objpool_slab_is_full(const struct objpool_slab *slab)
{
	return slab->head == slab->slots && !slab->fresh;
}

#endif /* OBJPOOL_SLAB_H */
