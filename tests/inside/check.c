// SPDX-License-Identifier: GPL-2.0
/* The validator, which the tests run. Each check returns the invariant that does not hold. */

#include <linux/bitmap.h>

#include "../../core/backend/slab/slab.h"
#include "../../core/calls/calls.h"
#include "../../core/calls/double_free.h"
#include "../../core/cpu/cpu.h"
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

/* An array of free objects. Unless @nid is NUMA_NO_NODE, they are all to be on that node. */
static const char *check_array(struct objpool_cache *cache, void *const *objs, size_t n, int nid)
{
	for (size_t i = 0; i < n; i++) {
		int its = objs[i] ? objpool_backend_node_of(cache, objs[i]) : NUMA_NO_NODE;
		const u64 *key;

		if (its == NUMA_NO_NODE)
			return "a cached object is the cache's";
		if (nid != NUMA_NO_NODE && cache->backend.has_nodes && its != nid &&
		    its != OBJPOOL_UNCACHEABLE)
			return "a cached object is on its array's node";
		key = objpool_key_word(cache, objs[i]);
		if (key && (u16)load_word(key) != (u16)cache->front.key.secret)
			return "a cached object has the key";
	}
	return NULL;
}

static unsigned int nr_remote(struct objpool_cache *cache, struct objpool_mag *mag)
{
	unsigned int n = 0;

	for (unsigned int i = 0; i < mag->level; i++)
		n += !objpool_is_on(objpool_mag_objs(mag)[i], objpool_mark_nid(cache, mag->mark));
	return n;
}

static const char *check_cpu(struct objpool_cache *cache, int cpu)
{
	struct objpool_cpu *own = per_cpu_ptr(cache->cpus, cpu);
	struct objpool_mag *mag = objpool_mag_of(cache, cpu);
	bool active = objpool_quota_active(cache);
	struct objpool_loan *loan = active ? READ_ONCE(per_cpu(*cache->member.loans, cpu)) : NULL;
	bool lent = loan && loan->top <= loan->end;

	if (READ_ONCE(own->seat.mag) == &__objpool_no_mag)
		return "a magazine is in its seat between calls";
	if (mag->objs[0] || mag->level > mag->capacity || mag->capacity > cache->mag_capacity)
		return "a magazine is within its capacity";
	if (active && mag->capacity && !cpumask_test_cpu(cpu, cache->quota->flush.open))
		return "a limit knows of each open magazine";
	if (lent != (active && cpumask_test_cpu(cpu, cache->member.lent)))
		return "a limit knows of each loan";
	if (cache->backend.has_nodes && nr_remote(cache, mag) > mag->nr_remote)
		return "a magazine has counted each of its remote objects";

	return check_array(cache, objpool_mag_objs(mag), mag->level, NUMA_NO_NODE) ?:
	       (lent ? check_array(cache, loan->base + 1, loan->top - loan->base, NUMA_NO_NODE) :
		       NULL);
}

/* The magazines, loans and depots as the calls have left them, before anything is flushed. */
static const char *check_cached(struct objpool_cache *cache)
{
	const char *broken = NULL;
	unsigned long flags;
	int cpu, nid;

	mutex_lock(&cache->mutex);
	for_each_possible_cpu(cpu) {
		flags = objpool_lock(&cache->quota->lock);
		broken = broken ?: check_cpu(cache, cpu);
		objpool_unlock(&cache->quota->lock, flags);
	}
	objpool_for_each_nid(nid) {
		struct objpool_depot *depot = &cache->nodes[nid].depot;

		flags = objpool_lock(&depot->lock);
		broken = broken ?: check_array(cache, depot->objs, depot->count, nid);
		objpool_unlock(&depot->lock, flags);
	}
	objpool_mutex_unlock(cache);
	return broken;
}

static const char *check_guarantees(struct objpool_cache *cache, unsigned long reserved,
				    unsigned long live)
{
	if (reserved + live < cache->args.reserve)
		return "reserved and live objects make up the reserve";
	if (objpool_quota_active(cache) && !cache->heap &&
	    atomic_long_read(&cache->quota->charged) != live)
		return "the charge is the live objects";
	if (atomic_long_read(&cache->quota->retired))
		return "no object stays retired";
	/* Above a lowered limit, the live objects can only become fewer. */
	if (cache->args.limit && live > max(cache->args.limit, cache->resize.charge_then))
		return "the live objects are within the limit";
	cache->resize.charge_then = min(cache->resize.charge_then, live);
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
static const char *check_piles(struct objpool_cache *cache)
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

	if (!cache->backend.sharing && usage.out != live + reserved)
		return "what is out of the piles is live or reserved";
	if (cache->store.in_trays && cache->store.trays.places < usage.total)
		return "the trays have a place for every object";
	if (atomic_long_read(&cache->store.trays.parked))
		return "no object stays parked";
	return check_guarantees(cache, reserved, live);
}

/*
 * Take the cache's mutex at a moment when no worker has objects between the store and a pile. None
 * can start to, because each takes the mutex first.
 */
static void lock_at_rest(struct objpool_cache *cache)
{
	/* The handler trims for frees that had interrupts off. These wait for those that run it. */
	irq_work_sync(&cache->pending.irq_work);
	down_write(&objpool_caches_lock);
	up_write(&objpool_caches_lock);
	if (cache->backend.release_calls_client)
		flush_delayed_work(&cache->release->work);

	mutex_lock(&cache->mutex);
	while (cache->release->releaser ||
	       (!cache->backend.release_calls_client &&
		!list_empty(&cache->release->thread_work.work.node)) ||
	       (work_busy(&cache->workers.grow.work) & WORK_BUSY_RUNNING)) {
		objpool_mutex_unlock(cache);
		schedule_timeout_uninterruptible(1);
		mutex_lock(&cache->mutex);
	}
}

const char *objpool_cache_check(struct objpool_cache *cache)
{
	const char *cached, *broken;

	objpool_rcu_flush(cache);
	cached = check_cached(cache);
	if (cache->args.store) {
		lock_at_rest(cache);
		broken = check_piles(cache);
		objpool_mutex_unlock(cache);
	} else {
		broken = check_cache(cache, objpool_walk_begin(cache));
		objpool_walk_end(cache);
	}
	return broken ?: cached;
}
EXPORT_SYMBOL_GPL(objpool_cache_check);
