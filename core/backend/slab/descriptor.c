// SPDX-License-Identifier: GPL-2.0
/*
 * The memory of slabs' descriptors. A burst leaves thousands to free, and any object that
 * stays among them pins a page. So they have a kmem_cache of their own, except in debug mode.
 */

#include <linux/kmemleak.h>

#include "../../cache.h"

/* This keeps the cache unmerged, and without sheaves, whose free objects would pin pages too. */
#define APART	(IS_ENABLED(CONFIG_DEBUG_KMEMLEAK) ? 0 : SLAB_NOLEAKTRACE)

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

/* For one without tracks. Its cache need not last. */
void objpool_descriptor_retire(struct objpool_slab *slab)
{
	call_rcu(&slab->rcu, free_after_rcu);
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
