// SPDX-License-Identifier: GPL-2.0
/*
 * Empty slabs: how they join and leave a node, and how many it may keep.
 *
 * The machine cannot use a page that we keep, and to get it again costs more than
 * all the objects in it. So a node has an allowance. It starts small, and grows
 * by each page that the node gave back and then soon needed again. A burst that
 * comes once is returned as it is freed; one that keeps coming stays, as long
 * as all allowances together are a small share of what the machine still has free.
 */

#include "../../cache.h"

#define SHARE		4

static atomic_long_t all_earned;

/* The slab is on no chain, and none of its slots is out. */
void objpool_chain_empty(struct objpool_node *node, struct objpool_slab *slab)
{
	objpool_assert_held(&node->lock);
	list_add(&slab->chain, &node->empty);
	node->empty_pages += 1 << slab->order;
	node->empty_slots += slab->slots;
	node->peak_pages = max(node->peak_pages, node->empty_pages);
	this_cpu_add(objpool_idle_bytes, PAGE_SIZE << slab->order);
	if (!objpool_is_pending(&slab->cache->pending, OBJPOOL_WORK_REAP))
		objpool_set_pending(&slab->cache->pending, OBJPOOL_WORK_REAP);
}

void objpool_unchain_empty(struct objpool_node *node, struct objpool_slab *slab)
{
	objpool_assert_held(&node->lock);
	list_del(&slab->chain);
	node->empty_pages -= 1 << slab->order;
	node->empty_slots -= slab->slots;
	node->idle_pages = min(node->idle_pages, node->empty_pages);
	this_cpu_sub(objpool_idle_bytes, PAGE_SIZE << slab->order);
}

/* Whether the allowances that have been earned hold. */
bool objpool_memory_is_ample(void)
{
	return atomic_long_read(&all_earned) < global_zone_page_state(NR_FREE_PAGES) / SHARE;
}

/* Some allowance has grown by @pages, or with a negative number has shrunk. */
void objpool_note_earned(long pages)
{
	if (pages)
		atomic_long_add(pages, &all_earned);
}

/* What an @earned allowance loses in a period: a quarter and @base, but none that was @used. */
unsigned long objpool_fading(unsigned long earned, unsigned long used, unsigned long base)
{
	return min(earned - min(earned, used), earned / 4 + base);
}

static void earn_pages(struct objpool_node *node, long pages)
{
	objpool_assert_held(&node->lock);
	node->earned_pages += pages;
	objpool_note_earned(pages);
}

void objpool_slab_publish(struct objpool_slab *slab)
{
	struct objpool_node *node = &slab->cache->nodes[slab->nid].slabs;
	unsigned long flags = objpool_lock(&node->lock);
	unsigned long pages = 1UL << slab->order, missed = min(node->shed_pages, pages);

	list_add_tail(&slab->all, &node->all);
	node->slabs++;
	node->peak = max(node->peak, node->slabs);
	node->pages += pages;
	node->total += slab->slots;
	objpool_chain_empty(node, slab);

	node->shed_pages -= missed;
	if (missed && objpool_memory_is_ample())
		earn_pages(node, missed);
	objpool_unlock(&node->lock, flags);
}

/* Whether the node can do without a slab, if it has an empty one. */
bool objpool_can_spare(struct objpool_cache *cache, int nid)
{
	const struct objpool_node *node = &cache->nodes[nid].slabs;
	unsigned long wanted = READ_ONCE(cache->nodes[nid].wanted);

	return !atomic_read(&cache->pins) &&
	       (!wanted || objpool_nr_vacant(node) >= wanted + cache->layout.slots);
}

/* Take the slab that has been empty longest out of the cache, if it is to go. */
struct objpool_slab *objpool_slab_withdraw(struct objpool_cache *cache, int nid,
					   enum objpool_trim how)
{
	struct objpool_node *node = &cache->nodes[nid].slabs;
	unsigned long flags = objpool_lock(&node->lock);
	struct objpool_slab *slab = NULL;

	if (!list_empty(&node->empty) && objpool_can_spare(cache, nid) &&
	    (objpool_is_over_allowance(node, nid) || how == OBJPOOL_TRIM_ALL ||
	     (how == OBJPOOL_TRIM_IDLE && node->idle_pages))) {
		slab = list_last_entry(&node->empty, struct objpool_slab, chain);
		node->idle_pages -= min(node->idle_pages, 1UL << slab->order);
		objpool_unchain_empty(node, slab);
		list_del(&slab->all);
		node->slabs--;
		node->pages -= 1 << slab->order;
		node->total -= slab->slots;
		node->shed_pages += 1 << slab->order;
	}
	objpool_unlock(&node->lock, flags);
	return slab;
}

/* Begin a new period. The part of the allowance that the last did not use fades away. */
void objpool_node_trimmed(struct objpool_node *node, enum objpool_trim how)
{
	unsigned long flags = objpool_lock(&node->lock);
	unsigned long lost = node->earned_pages;

	if (how == OBJPOOL_TRIM_IDLE)
		lost = objpool_fading(lost, node->peak_pages - node->idle_pages,
				      OBJPOOL_BASE_ALLOWANCE);
	earn_pages(node, -lost);
	node->shed_pages = 0;
	node->idle_pages = node->empty_pages;
	node->peak_pages = node->empty_pages;
	objpool_unlock(&node->lock, flags);
}

/* Keep every slab in the cache. Whoever then takes a node's lock has waited for those that left. */
void objpool_pin(struct objpool_cache *cache)
{
	atomic_inc(&cache->pins);
}

void objpool_unpin(struct objpool_cache *cache)
{
	/* The holder's reads of slabs come first. Pairs with the tests of @pins. */
	atomic_dec_return_release(&cache->pins);
}
