// SPDX-License-Identifier: GPL-2.0
/*
 * Allocating the descriptors of slabs, and repacking them.
 *
 * After a burst, thousands of descriptors are freed. If they came from kmalloc(), any unrelated
 * object that stayed among them would pin a page. So they have a kmem_cache of their own. The
 * exception is debug mode, where a descriptor's size depends on its number of tracks.
 */

#include <linux/kmemleak.h>

#include "slab.h"

/*
 * SLAB_NOLEAKTRACE keeps the kmem_cache from being merged, and from getting sheaves, whose free
 * objects would pin pages too. Under kmemleak we do without it, since kmemleak_no_scan() below
 * needs a descriptor that kmemleak knows.
 */
#define UNMERGED_FLAGS	(IS_ENABLED(CONFIG_DEBUG_KMEMLEAK) ? 0 : SLAB_NOLEAKTRACE)

/* Repacking is not worthwhile for a node that never had so many slabs: 4 pages of descriptors. */
#define LEAST_PEAK	256

static struct kmem_cache *descriptors;

/* Allocate a zeroed descriptor with room for so many @tracks, which is 0 outside debug mode. */
struct objpool_slab *objpool_descriptor_alloc(unsigned int tracks, int nid, gfp_t gfp)
{
	struct objpool_slab *slab;

	if (tracks)
		slab = kzalloc_node(struct_size(slab, tracks, tracks), gfp, nid);
	else
		slab = kmem_cache_alloc_node(descriptors, gfp | __GFP_ZERO, nid);
	/* If kmemleak saw slab->base, it would never report a leak of the slab's first object. */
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

/*
 * Replace the descriptor *@slab with a copy, and point *@slab at that. Return false if there is no
 * memory, or if somebody else has the cache pinned.
 */
static bool move_descriptor(struct objpool_node *node, struct objpool_slab **slab)
{
	struct objpool_slab *old = *slab, *new;
	unsigned long flags;
	bool alone;

	/* We hold the cache's mutex, under which nothing may reclaim. */
	new = objpool_descriptor_alloc(0, old->nid, GFP_NOWAIT | __GFP_NOMEMALLOC | __GFP_NOWARN);
	if (!new)
		return false;

	flags = objpool_lock(&node->lock);
	/* One pin is ours. Whoever has another may hold a pointer to this descriptor. */
	alone = node->pins == 1;
	if (alone) {
		*new = *old;
		list_replace(&old->all, &new->all);
		/* A full slab is on no chain. */
		if (!objpool_slab_is_full(old))
			list_replace(&old->chain, &new->chain);
		objpool_owner_move(virt_to_head_page(new->base), new);
	}
	objpool_unlock(&node->lock, flags);

	if (alone) {
		/*
		 * A lookup by address may still be reading the old one, with only preemption off.
		 */
		call_rcu(&old->rcu, free_after_rcu);
		*slab = new;
	} else {
		objpool_descriptor_free(old->cache, new);
	}
	return alone;
}

/*
 * Move the descriptors of node @nid together, if the node has lost three quarters of its slabs
 * since the last time. After a burst, the descriptors of the surviving slabs lie one or two to a
 * page, and those pages can add half to the cache's size. Copies that are made now fill a few
 * pages, and the other pages become free.
 */
void objpool_descriptors_repack(struct objpool_cache *cache, int nid)
{
	struct objpool_node *node = &cache->nodes[nid].slabs;
	unsigned long peak = objpool_read_racy(node->peak);
	unsigned long left = objpool_read_racy(node->slabs);
	struct objpool_slab *slab;
	unsigned long flags;

	lockdep_assert_held(&cache->mutex);
	/* Debug mode writes its tracks without a lock, so a copy could miss an update. */
	if (peak < LEAST_PEAK || left > peak / 4 || (cache->args.flags & OBJPOOL_DEBUG))
		return;

	flags = objpool_lock(&node->lock);
	node->peak = node->slabs;
	objpool_unlock(&node->lock, flags);

	objpool_slabs_pin(cache, 1);
	/*
	 * Skip slabs with a single slot, since a lone object's link is in the descriptor and is
	 * written without a lock too. @left ends the loop even if the cache keeps growing.
	 */
	objpool_for_each_slab(slab, cache)
		if (slab->nid == nid && slab->slots > 1 &&
		    (!left-- || !move_descriptor(node, &slab)))
			break;
	objpool_slabs_pin(cache, -1);
}

int __init objpool_descriptors_init(void)
{
	descriptors = KMEM_CACHE(objpool_slab, SLAB_HWCACHE_ALIGN | UNMERGED_FLAGS);
	return descriptors ? 0 : -ENOMEM;
}

/* This is also safe if objpool_descriptors_init() has failed, or was never called. */
void objpool_descriptors_exit(void)
{
	/* Wait for the old descriptors that repacking has passed to call_rcu(). */
	rcu_barrier();
	kmem_cache_destroy(descriptors);
}
