// SPDX-License-Identifier: GPL-2.0
/* The validator, which the tests run. Each check returns the invariant that does not hold. */

#include <linux/bitmap.h>

#include "../../core/backend/slab/slab.h"
#include "../../core/calls/calls.h"
#include "../../core/front/front.h"
#include "../../core/limit/limit.h"
#include "../../core/reclaim/reclaim.h"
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
	bool planned = node->plan.stage == OBJPOOL_PLAN_MADE;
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
		if (slab->leaving && planned)
			return "a slab that is leaving has been set aside";
		chained--;
	}
	list_for_each_entry(slab, &node->plan.aside, chain) {
		if (slab->nid != nid || !slab->out || objpool_slab_is_full(slab) ||
		    slab->leaving != planned || !node->plan.stage)
			return "compaction has set aside only partial slabs that are in its plan";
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
	    empty_slots != node->empty_slots || node->wss.low > empty_pages)
		return "a node's figures are the sums over its slabs";
	return NULL;
}

static const char *check_guarantees(struct objpool_cache *cache, unsigned long reserved,
				    unsigned long live)
{
	if (reserved + live < cache->args.reserve)
		return "reserved and live objects make up the reserve";
	if (objpool_quota_active(cache) && !cache->heap && cache->quota->charged != live)
		return "the charge is the live objects";
	if (atomic_long_read(&cache->quota->retired))
		return "no object stays retired";
	if (cache->args.limit && live > cache->args.limit && !cache->resize.has_happened)
		return "the live objects are within the limit";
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
	objpool_for_each_list(nid) {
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
	return check_guarantees(cache, reserved, live);
}

/* The reserve stays in place: a store that sees every call would not give the same one again. */
static const char *check_stock(struct objpool_cache *cache)
{
	unsigned long flags, reserved, live;
	struct objpool_usage usage;
	struct objpool_stats stats;

	lockdep_assert_held(&cache->mutex);
	objpool_flush_unused(cache);
	flags = objpool_lock(&cache->quota->lock);
	reserved = cache->reserve.count;
	objpool_unlock(&cache->quota->lock, flags);
	usage = objpool_backend_usage(cache, NUMA_NO_NODE);
	objpool_cache_get_stats(cache, &stats);
	live = stats.allocs - stats.frees;

	if (!cache->backend.shared && usage.out != live + reserved)
		return "what is out of the stock is live or reserved";
	if (cache->store.in_trays && cache->store.trays.places < usage.total)
		return "the trays have a place for every object";
	if (atomic_long_read(&cache->store.trays.parked))
		return "no object stays parked";
	return check_guarantees(cache, reserved, live);
}

/* A worker may be between the store and the stock with some objects. */
static const char *check_stored(struct objpool_cache *cache)
{
	const char *broken;
	int tries = 20;

	objpool_rcu_flush(cache);
	do {
		flush_work(&cache->workers.grow.work);
		if (cache->backend.release_calls_client)
			objpool_release_await(cache, true);
		else
			kthread_flush_work(&cache->release->thread_work.work);
		mutex_lock(&cache->mutex);
		broken = check_stock(cache);
		objpool_mutex_unlock(cache);
	} while (broken && --tries);
	return broken;
}

const char *objpool_cache_check(struct objpool_cache *cache)
{
	const char *broken;

	if (cache->args.store)
		return check_stored(cache);
	broken = check_cache(cache, objpool_walk_begin(cache));
	objpool_walk_end(cache);
	return broken;
}
EXPORT_SYMBOL_GPL(objpool_cache_check);
