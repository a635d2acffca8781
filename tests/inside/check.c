// SPDX-License-Identifier: GPL-2.0
/* The validator, which the tests run. Each check returns the invariant that does not hold. */

#include <linux/bitmap.h>

#include "../../core/cache.h"
#include "testing.h"

static const char *check_slab(struct objpool_cache *cache, struct objpool_slab *slab)
{
	DECLARE_BITMAP(map, OBJPOOL_MAX_SLOTS);

	if (slab->cache != cache || objpool_slab_find(slab->base) != slab)
		return "a page leads to its slab";
	if (slab->out + slab->fresh + slab->lost > slab->slots)
		return "a slab's counts fit its slots";
	if (!objpool_slab_free_map(slab, map))
		return "a slab's free list agrees with its counts";
	if (!(cache->args.flags & OBJPOOL_DEBUG) || slab->lost)
		return NULL;

	for (unsigned int slot = 0; slot < slab->slots; slot++)
		if (test_bit(slot, map) != (atomic_read(&slab->tracks[slot].state) == OBJPOOL_FREE))
			return "debug mode and the slab agree on what is free";
	return NULL;
}

static const char *check_node(struct objpool_node *node, int nid)
{
	unsigned long slabs = 0, pages = 0, total = 0, out = 0, chained = 0;
	unsigned long empty_pages = 0, empty_slots = 0;
	struct objpool_slab *slab;

	/* The grow work may be adding slabs. */
	objpool_assert_held(&node->lock);
	list_for_each_entry(slab, &node->all, all) {
		slabs++;
		pages += 1 << slab->order;
		total += slab->slots - slab->lost;
		out += slab->out;
		chained += !objpool_slab_is_full(slab);
	}
	list_for_each_entry(slab, &node->partial, chain) {
		if (slab->nid != nid || !slab->out || objpool_slab_is_full(slab))
			return "the partial chain has only partial slabs";
		chained--;
	}
	list_for_each_entry(slab, &node->empty, chain) {
		if (slab->nid != nid || slab->out)
			return "the empty chain has only empty slabs";
		empty_pages += 1 << slab->order;
		empty_slots += slab->slots;
		chained--;
	}

	if (chained)
		return "every slab with a free slot is on a chain";
	if (slabs != node->slabs || pages != node->pages || total != node->total ||
	    out != node->out || empty_pages != node->empty_pages ||
	    empty_slots != node->empty_slots || node->idle_pages > empty_pages)
		return "a node's figures are the sums over its slabs";
	return NULL;
}

static const char *check_cache(struct objpool_cache *cache, unsigned long reserved)
{
	struct objpool_stats stats;
	struct objpool_slab *slab;
	unsigned long live = 0;
	unsigned long flags;
	const char *broken;
	int nid;

	objpool_for_each_slab(slab, cache) {
		broken = check_slab(cache, slab);
		if (broken)
			return broken;
		live += slab->out;
	}
	objpool_for_each_nid_and_scarce(nid) {
		struct objpool_node *node = &cache->nodes[nid].slabs;

		flags = objpool_lock(&node->lock);
		broken = check_node(node, nid);
		objpool_unlock(&node->lock, flags);
		if (broken)
			return broken;
	}

	objpool_cache_get_stats(cache, &stats);
	if (stats.allocs - stats.frees != live)
		return "allocations less frees are the slots that are out";
	if (reserved + live < cache->args.reserve)
		return "reserved and live objects make up the reserve";
	if (cache->args.limit && (cache->quota->charged != live || live > cache->args.limit))
		return "the charge is the live objects, and within the limit";
	return NULL;
}

const char *objpool_cache_check(struct objpool_cache *cache)
{
	const char *broken = check_cache(cache, objpool_walk_begin(cache));

	objpool_walk_end(cache);
	return broken;
}
EXPORT_SYMBOL_GPL(objpool_cache_check);
