// SPDX-License-Identifier: GPL-2.0
/* Between slabs and the page allocator. No lock is held in this file. */

#include <linux/bitmap.h>
#include <linux/kmemleak.h>
#include <linux/log2.h>
#include <linux/rcupdate.h>

#include "../internal.h"

/* The tests keep a count of their own, which outlives the caches. */
#ifdef OBJPOOL_TESTING
#include "../../tests/inside/testing.h"
#else
static void objpool_testing_count_pages(long pages) { }
#endif

static struct objpool_slab *alloc_slab(struct objpool_cache *cache, int nid, gfp_t page_gfp,
				       gfp_t slab_gfp, unsigned int order)
{
	unsigned int slots = objpool_slots(&cache->layout, order);
	unsigned int tracks = cache->args.flags & OBJPOOL_DEBUG ? slots : 0;
	struct objpool_slab *slab;
	struct page *page;

	if (order > PAGE_ALLOC_COSTLY_ORDER)
		page_gfp |= __GFP_NOWARN;
	if (cache->args.dtor && !cache->args.ctor)
		page_gfp |= __GFP_ZERO;

	page = alloc_pages_node(nid, page_gfp | __GFP_COMP, order);
	if (!page)
		return NULL;
	slab = kzalloc_node(struct_size(slab, tracks, tracks), slab_gfp, page_to_nid(page));
	if (!slab) {
		__free_pages(page, order);
		return NULL;
	}
	/* Its pointer to the first object would hide a leak of that one. */
	kmemleak_no_scan(slab);

	slab->cache = cache;
	slab->base = page_address(page) + cache->layout.offset;
	slab->slots = slots;
	slab->order = order;
	objpool_testing_count_pages(1 << order);
	return slab;
}

static void free_slab(struct objpool_slab *slab)
{
	objpool_testing_count_pages(-(1 << slab->order));
	__free_pages(virt_to_head_page(slab->base), slab->order);
	kfree(slab);
}

/*
 * The slab ends where the ctor first fails. Undoing the slots before it would
 * need the dtor, which may not run in this context.
 */
static void construct(struct objpool_slab *slab, gfp_t gfp)
{
	const struct objpool_cache_args *args = &slab->cache->args;
	unsigned int slot = 0;

	while (slot < slab->slots && !args->ctor(objpool_object(slab, slot), args->data, gfp))
		slot++;
	slab->slots = slot;
}

/* Add a slab to the cache, on @nid if the page allocator can. Each doubles the node's pages. */
bool objpool_grow(struct objpool_cache *cache, int nid, gfp_t page_gfp, gfp_t ctor_gfp)
{
	const struct objpool_layout *layout = &cache->layout;
	unsigned int order = ilog2(READ_ONCE(cache->nodes[nid].pages) + 1);
	gfp_t slab_gfp = page_gfp & ~__GFP_THISNODE;
	struct objpool_slab *slab = NULL;

	if (READ_ONCE(cache->inject.grow))
		return false;

	order = min(order, layout->max_order);
	if (order > layout->min_order) {
		gfp_t easy = page_gfp & ~(__GFP_RECLAIM | __GFP_HIGH | __GFP_RETRY_MAYFAIL);

		slab = alloc_slab(cache, nid, easy | __GFP_NOWARN, slab_gfp | __GFP_NOWARN, order);
	}
	if (!slab)
		slab = alloc_slab(cache, nid, page_gfp, slab_gfp, layout->min_order);
	if (!slab)
		return false;

	if (cache->args.ctor)
		construct(slab, ctor_gfp);
	if (!slab->slots) {
		free_slab(slab);
		return false;
	}

	objpool_slab_init(slab, virt_to_head_page(slab->base));
	objpool_hook_grow(slab, slab_gfp);
	objpool_slab_publish(slab);
	return true;
}

/* End the slots that are not live, which in a slab that is @empty is all of them. */
static void retire_slots(struct objpool_slab *slab, bool empty)
{
	const struct objpool_cache_args *args = &slab->cache->args;
	DECLARE_BITMAP(map, OBJPOOL_MAX_SLOTS);
	unsigned int slot;

	if (empty)
		bitmap_fill(map, slab->slots);
	else
		objpool_slab_free_map(slab, map);

	for_each_set_bit(slot, map, slab->slots) {
		objpool_hook_retire_slot(slab, objpool_object(slab, slot));
		if (args->dtor)
			args->dtor(objpool_object(slab, slot), args->data);
	}
}

/*
 * Give back the pages of @slabs, which are linked by their @all and belong to no
 * node any more. Pages with a live object are left allocated for ever. Sleeps.
 */
unsigned long objpool_release(struct objpool_cache *cache, struct list_head *slabs)
{
	struct objpool_slab *slab, *next;
	unsigned long pages = 0;

	if ((cache->args.flags & OBJPOOL_TYPESAFE_BY_RCU) && !list_empty(slabs))
		synchronize_rcu();

	list_for_each_entry_safe(slab, next, slabs, all) {
		if (cache->args.dtor || (cache->args.flags & OBJPOOL_DEBUG) || OBJPOOL_SANITIZED)
			retire_slots(slab, !slab->out);

		objpool_slab_disown(slab);
		if (slab->out) {
			kfree(slab);
		} else {
			pages += 1 << slab->order;
			objpool_hook_release(slab);
			free_slab(slab);
		}
		cond_resched();
	}
	return pages;
}

/* Have node @nid grown to @n free slots, and kept there until memory is short. */
void objpool_ask_growth(struct objpool_cache *cache, int nid, size_t n)
{
	struct objpool_node *node = &cache->nodes[nid];

	if (n > READ_ONCE(node->wanted))
		WRITE_ONCE(node->wanted, n);
	/* Pairs with objpool_wish_taken(). */
	smp_mb();
	objpool_wish(&cache->kick, OBJPOOL_WISH_GROW);
}
