// SPDX-License-Identifier: GPL-2.0
/*
 * The memory of slabs' descriptors. A burst leaves thousands to free, and any object that
 * stays among them pins a page. So they have a kmem_cache of their own, except in debug mode.
 */

#include <linux/kmemleak.h>

#include "slab.h"

/* This keeps the cache unmerged, and without sheaves, whose free objects would pin pages too. */
#define APART	(IS_ENABLED(CONFIG_DEBUG_KMEMLEAK) ? 0 : SLAB_NOLEAKTRACE)

/* Repacking is not worthwhile for a node that never had so many slabs: 4 pages of descriptors. */
#define LEAST_PEAK	256

static struct kmem_cache *descriptors;

/* A zeroed one, with room for the @tracks that debug mode needs. */
struct objpool_slab *objpool_descriptor_alloc(unsigned int tracks, int nid, gfp_t gfp)
{
	struct objpool_slab *slab;

	if (tracks)
		slab = kzalloc_node(struct_size(slab, tracks, tracks), gfp, nid);
	else
		slab = kmem_cache_alloc_node(descriptors, gfp | __GFP_ZERO, nid);
	/* Its pointer to the first object would hide a leak of that one. */
	kmemleak_no_scan(slab);
	return slab;
}

void objpool_descriptor_free(const struct objpool_cache *cache, struct objpool_slab *slab)
{
	if (cache->args.flags & OBJPOOL_DEBUG)
		kfree(slab);
	else
		kmem_cache_free(descriptors, slab);
}

static void free_after_rcu(struct rcu_head *head)
{
	kmem_cache_free(descriptors, container_of(head, struct objpool_slab, rcu));
}

/* Replace *@slab with a copy. Return false if that cannot be done now. */
static bool move_descriptor(struct objpool_node *node, struct objpool_slab **slab)
{
	struct objpool_slab *old = *slab, *new;
	unsigned long flags;
	bool alone;

	new = objpool_descriptor_alloc(0, old->nid, GFP_NOWAIT | __GFP_NOMEMALLOC | __GFP_NOWARN);
	if (!new)
		return false;

	flags = objpool_lock(&node->lock);
	/* One pin is ours. Whoever has another may hold a pointer to this descriptor. */
	alone = node->pins == 1;
	if (alone) {
		*new = *old;
		list_replace(&old->all, &new->all);
		if (!objpool_slab_is_full(old))
			list_replace(&old->chain, &new->chain);
		objpool_owner_move(virt_to_head_page(new->base), new);
	}
	objpool_unlock(&node->lock, flags);

	if (alone) {
		/* A lookup by address takes no lock, and only turns preemption off. */
		call_rcu(&old->rcu, free_after_rcu);
		*slab = new;
	} else {
		objpool_descriptor_free(old->cache, new);
	}
	return alone;
}

/*
 * Move the descriptors of node @nid together, if it has lost three quarters of its slabs since the
 * last time. After a burst, the descriptors of the surviving slabs lie one or two to a page, and
 * those pages can add half to the cache's size. Copies made now fill a few pages, and free the rest.
 */
void objpool_descriptors_repack(struct objpool_cache *cache, int nid)
{
	struct objpool_node *node = &cache->nodes[nid].slabs;
	unsigned long peak = objpool_read_racy(node->peak);
	unsigned long left = objpool_read_racy(node->slabs);
	struct objpool_slab *slab;
	unsigned long flags;

	lockdep_assert_held(&cache->mutex);
	/* Tracks are written with no lock, and so is the link of an object that fills its slab. */
	if (peak < LEAST_PEAK || left > peak / 4 || (cache->args.flags & OBJPOOL_DEBUG))
		return;

	flags = objpool_lock(&node->lock);
	node->peak = node->slabs;
	objpool_unlock(&node->lock, flags);

	objpool_slabs_pin(cache, 1);
	objpool_for_each_slab(slab, cache)
		if (slab->nid == nid && slab->slots > 1 &&
		    (!left-- || !move_descriptor(node, &slab)))
			break;
	objpool_slabs_pin(cache, -1);
}

int __init objpool_descriptors_init(void)
{
	descriptors = KMEM_CACHE(objpool_slab, SLAB_HWCACHE_ALIGN | APART);
	return descriptors ? 0 : -ENOMEM;
}

/* Also after a failure of objpool_descriptors_init(), or without it. */
void objpool_descriptors_exit(void)
{
	rcu_barrier();
	kmem_cache_destroy(descriptors);
}
