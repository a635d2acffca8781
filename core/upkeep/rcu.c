// SPDX-License-Identifier: GPL-2.0
/*
 * RCU frees. They gather on a list, through their own rcu_heads, while the batch
 * before them waits for its grace period. A cache has one callback in flight.
 */

#include "../internal.h"

/* What an object's rcu_head holds meanwhile. */
struct retired {
	struct llist_node node;
	void *obj;
};

static_assert(sizeof(struct retired) <= sizeof(struct rcu_head));

/* Start a round, if one is needed and none is under way. @finished ends the current one. */
static void advance(struct objpool_cache *cache, bool finished)
{
	unsigned long flags;
	bool start;

	/* objpool_rcu_flush() spins from the start of a round until it is queued. */
	preempt_disable();
	raw_spin_lock_irqsave(&cache->lock, flags);
	WRITE_ONCE(cache->rcu_finished, cache->rcu_finished + finished);
	start = cache->rcu_started == cache->rcu_finished && !llist_empty(&cache->rcu_pending);
	if (start) {
		WRITE_ONCE(cache->rcu_batch, llist_del_all(&cache->rcu_pending));
		cache->rcu_started++;
	}
	raw_spin_unlock_irqrestore(&cache->lock, flags);

	if (start)
		queue_rcu_work(objpool_rcu_wq, &cache->rcu_work);
	preempt_enable();
}

static void free_batch(struct work_struct *work)
{
	struct objpool_cache *cache = container_of(work, struct objpool_cache, rcu_work.work);
	struct llist_node *batch = xchg(&cache->rcu_batch, NULL);
	struct retired *retired, *next;

	llist_for_each_entry_safe(retired, next, batch, node) {
		objpool_free_sized(cache, retired->obj, cache->layout.size, 0);
		cond_resched();
	}
	advance(cache, true);
}

void __objpool_cache_free_rcu(struct objpool_cache *cache, void *obj, struct rcu_head *head)
{
	struct retired *retired = (struct retired *)head;

	if (objpool_slow(&cache->gate, OBJPOOL_SLOW_DEBUG)) {
		struct objpool_slab *slab = objpool_owner(cache, obj, cache->layout.size, _RET_IP_);

		if (!slab || !objpool_debug_retire(slab, obj, cache->layout.size, _RET_IP_))
			return;
	} else if (unlikely(READ_ONCE(cache->rcu_pending.first) == &retired->node ||
			    READ_ONCE(cache->rcu_batch) == &retired->node)) {
		objpool_report_double_free(&cache->log, obj);
		return;
	}

	retired->obj = obj;
	if (llist_add(&retired->node, &cache->rcu_pending))
		advance(cache, false);
}
EXPORT_SYMBOL_GPL(__objpool_cache_free_rcu);

void objpool_rcu_init(struct objpool_cache *cache)
{
	INIT_RCU_WORK(&cache->rcu_work, free_batch);
}

/* Complete the RCU frees made so far. With none pending, this waits for no grace period. */
void objpool_rcu_flush(struct objpool_cache *cache)
{
	unsigned long last;

	raw_spin_lock_irq(&cache->lock);
	last = cache->rcu_started + !llist_empty(&cache->rcu_pending);
	raw_spin_unlock_irq(&cache->lock);

	while ((long)(last - READ_ONCE(cache->rcu_finished)) > 0) {
		/* We may have preempted the free that is about to start this round. */
		advance(cache, false);
		flush_rcu_work(&cache->rcu_work);
	}
	flush_work(&cache->rcu_work.work);
}
