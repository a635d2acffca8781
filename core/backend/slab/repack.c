// SPDX-License-Identifier: GPL-2.0
/*
 * Moving descriptors together. After a burst, those of the few slabs that survive lie
 * one or two to each of their pages, which can hold half as much again as the
 * slabs do. Copies made now fill a few of those pages, and the others become free.
 */

#include "../../cache.h"

#define LEAST_PEAK	256	/* slabs, whose descriptors are 4 pages */

/* Return false if it cannot be moved now. */
static bool move_descriptor(struct objpool_node *node, struct objpool_slab **slab)
{
	struct objpool_slab *old = *slab, *new;
	unsigned long flags;
	bool alone;

	new = objpool_descriptor_alloc(0, old->nid, GFP_NOWAIT | __GFP_NOMEMALLOC | __GFP_NOWARN);
	if (!new)
		return false;

	flags = objpool_lock(&node->lock);
	/* Another's pin is for a pointer to a descriptor. */
	alone = atomic_read(&old->cache->pins) == 1;
	if (alone) {
		*new = *old;
		list_replace(&old->all, &new->all);
		if (!objpool_slab_is_full(old))
			list_replace(&old->chain, &new->chain);
		objpool_owner_move(virt_to_head_page(new->base), new);
	}
	objpool_unlock(&node->lock, flags);

	if (alone) {
		objpool_descriptor_retire(old);
		*slab = new;
	} else {
		objpool_descriptor_free(old->cache, new);
	}
	return alone;
}

/* Repack node @nid, if it has lost three quarters of its slabs since the last time. */
void objpool_repack(struct objpool_cache *cache, int nid)
{
	struct objpool_node *node = &cache->nodes[nid].slabs;
	unsigned long peak = objpool_read_racy(node->peak), left = objpool_read_racy(node->slabs);
	struct objpool_slab *slab;
	unsigned long flags;

	lockdep_assert_held(&cache->mutex);
	/* Tracks are written with no lock, and so is the link of an object that fills its slab. */
	if (peak < LEAST_PEAK || left > peak / 4 || (cache->args.flags & OBJPOOL_DEBUG))
		return;

	flags = objpool_lock(&node->lock);
	node->peak = node->slabs;
	objpool_unlock(&node->lock, flags);

	objpool_pin(cache);
	objpool_for_each_slab(slab, cache)
		if (slab->nid == nid && slab->slots > 1 &&
		    (!left-- || !move_descriptor(node, &slab)))
			break;
	objpool_unpin(cache);
}
