// SPDX-License-Identifier: GPL-2.0
/*
 * What a call cannot do in its own context: wake waiters, and have the cache
 * grown. The caller may be an NMI or hold a runqueue's lock, so every request
 * goes through the cache's irq_work.
 */

#include <linux/completion.h>
#include <linux/cpumask.h>

#include "../internal.h"

#define GROW_GFP	(GFP_KERNEL | __GFP_NORETRY | __GFP_NOMEMALLOC | __GFP_NOWARN)

/*
 * RCU frees have their own queue, since a worker that grows a cache may be waiting
 * for them. Caches with a ctor or a dtor have one that reclaim does not depend on,
 * since those may wait for any other work.
 */
static struct workqueue_struct *plain_wq, *callback_wq;
struct workqueue_struct *objpool_rcu_wq;

static void interrupted(struct irq_work *work)
{
	struct objpool_cache *cache = container_of(work, struct objpool_cache, kick.irq_work);

	if (objpool_kick_is_stopped(&cache->kick))
		return;

	raw_spin_lock(&cache->lock);
	objpool_flush_deferred(cache);
	raw_spin_unlock(&cache->lock);

	objpool_waiters_wake(&cache->waiters);

	if (objpool_is_wished(&cache->kick, OBJPOOL_WISH_GROW))
		queue_work(cache->wq, &cache->supply_work);
	if (objpool_is_wished(&cache->kick, OBJPOOL_WISH_REAP))
		queue_delayed_work(cache->wq, &cache->tidy_work, OBJPOOL_IDLE_TIME);
}

static unsigned long free_slots(struct objpool_node *node)
{
	unsigned long slots;

	raw_spin_lock_irq(&node->lock);
	slots = node->total - node->out + node->depot_count;
	raw_spin_unlock_irq(&node->lock);
	return slots;
}

/* Read anew for each slab: the shrinker withdraws the wish, and frees what it brought. */
static unsigned long wanted(struct objpool_cache *cache, struct objpool_node *node)
{
	unsigned long slots = READ_ONCE(node->wanted);

	if (objpool_kick_is_stopped(&cache->kick))
		return 0;
	if (cache->args.limit)
		slots = min(slots, cache->args.limit - READ_ONCE(cache->charged));
	return slots;
}

/* Grow @node itself if it has memory, and else any, until the cache has what @node wants. */
static void grow_node(struct objpool_cache *cache, struct objpool_node *node)
{
	int nid = node - cache->nodes;
	struct objpool_node *other;
	unsigned long anywhere;

	for (; free_slots(node) < wanted(cache, node); cond_resched()) {
		if (objpool_grow(cache, nid, GROW_GFP | __GFP_THISNODE, GFP_KERNEL))
			continue;
		anywhere = 0;
		objpool_for_each_node(other, cache)
			anywhere += free_slots(other);
		if (anywhere >= wanted(cache, node) ||
		    !objpool_grow(cache, nid, GROW_GFP, GFP_KERNEL))
			break;
	}
}

static void supply(struct work_struct *work)
{
	struct objpool_cache *cache = container_of(work, struct objpool_cache, supply_work);
	struct objpool_node *node;

	objpool_wish_taken(&cache->kick, OBJPOOL_WISH_GROW);
	objpool_reserve_fill(cache, GROW_GFP);
	objpool_for_each_node(node, cache) {
		grow_node(cache, node);
		if (READ_ONCE(node->wants_depot))
			objpool_depot_create(cache, node);
	}
	objpool_kick(&cache->kick);
}

void objpool_workers_init(struct objpool_cache *cache)
{
	objpool_waiters_init(&cache->waiters);
	objpool_kick_init(&cache->kick, interrupted, !objpool_is_fixed(&cache->args));
	cache->tidy.drained = jiffies - HZ;

	/* Twice, for two lockdep classes: a plain cache's work takes no lock of a client. */
	if (cache->args.ctor || cache->args.dtor) {
		cache->wq = callback_wq;
		INIT_WORK(&cache->supply_work, supply);
		INIT_DELAYED_WORK(&cache->tidy_work, objpool_tidy);
	} else {
		cache->wq = plain_wq;
		INIT_WORK(&cache->supply_work, supply);
		INIT_DELAYED_WORK(&cache->tidy_work, objpool_tidy);
	}
}

/* After this nothing runs on the cache's behalf but its RCU frees and the shrinker. */
void objpool_workers_stop(struct objpool_cache *cache)
{
	objpool_kick_stop(&cache->kick);
	cancel_work_sync(&cache->supply_work);
	cancel_delayed_work_sync(&cache->tidy_work);
	/* A worker may have raised it once more. This time it queues nothing. */
	objpool_kick_stop(&cache->kick);
}

/* Wait for the ctors and dtors that workers are running. */
void objpool_flush_callbacks(void)
{
	flush_workqueue(callback_wq);
}

/* After a failure too, call objpool_queues_destroy(). */
int __init objpool_queues_create(void)
{
	plain_wq = alloc_workqueue("objpool", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	callback_wq = alloc_workqueue("objpool_callback", WQ_UNBOUND, 0);
	objpool_rcu_wq = alloc_workqueue("objpool_rcu", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	return plain_wq && callback_wq && objpool_rcu_wq ? 0 : -ENOMEM;
}

void objpool_queues_destroy(void)
{
	if (objpool_rcu_wq)
		destroy_workqueue(objpool_rcu_wq);
	if (callback_wq)
		destroy_workqueue(callback_wq);
	if (plain_wq)
		destroy_workqueue(plain_wq);
}
