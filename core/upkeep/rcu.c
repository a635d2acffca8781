// SPDX-License-Identifier: GPL-2.0
/*
 * RCU frees. They gather on a list, through their own rcu_heads, while the batch
 * before them waits for its grace period. A cache has one callback in flight.
 */

#include "../cache.h"

/* What an object's rcu_head holds meanwhile. */
struct retired {
	struct llist_node node;
	void *obj;
};

static_assert(sizeof(struct retired) <= sizeof(struct rcu_head));

/* A queue of their own, since a worker that grows a cache may be waiting for them. */
static struct workqueue_struct *rcu_wq;

/* Start a round, if one is needed and none is under way. @finished ends the current one. */
static void advance_round(struct objpool_cache *cache, bool finished)
{
	unsigned long flags;
	bool start;

	/* objpool_rcu_flush() spins from the start of a round until it is queued. */
	preempt_disable();
	raw_spin_lock_irqsave(&cache->rcu.lock, flags);
	WRITE_ONCE(cache->rcu.finished, cache->rcu.finished + finished);
	start = cache->rcu.started == cache->rcu.finished && !llist_empty(&cache->rcu.pending);
	if (start) {
		WRITE_ONCE(cache->rcu.batch, llist_del_all(&cache->rcu.pending));
		cache->rcu.started++;
	}
	raw_spin_unlock_irqrestore(&cache->rcu.lock, flags);

	if (start)
		queue_rcu_work(rcu_wq, &cache->rcu.work);
	preempt_enable();
}

static void free_batch(struct work_struct *work)
{
	struct objpool_cache *cache = container_of(work, struct objpool_cache, rcu.work.work);
	struct llist_node *batch = xchg(&cache->rcu.batch, NULL);
	struct retired *retired, *next;

	llist_for_each_entry_safe(retired, next, batch, node) {
		void *obj = retired->obj;

		if (!__objpool_push(cache, obj))
			objpool_free_sized(cache, obj, cache->layout.size, 0);
		cond_resched();
	}
	advance_round(cache, true);
}

static bool may_retire(struct objpool_cache *cache, void *obj, struct llist_node *node,
		       unsigned long ip)
{
	if (objpool_slow(&cache->gate, OBJPOOL_SLOW_DEBUG)) {
		struct objpool_slab *slab = objpool_vet_free(cache, obj, cache->layout.size, ip);

		return slab && objpool_debug_retire(slab, obj, cache->layout.size, ip);
	}
	if (unlikely(READ_ONCE(cache->rcu.pending.first) == node ||
		     READ_ONCE(cache->rcu.batch) == node)) {
		objpool_report_double_free(&cache->log, obj);
		return false;
	}
	return objpool_owns(cache, obj, ip);
}

void __objpool_cache_free_rcu(struct objpool_cache *cache, void *obj, struct rcu_head *head)
{
	struct retired *retired = (struct retired *)head;

	/* The head may be another owner's memory, so nothing is written before this. */
	if (!may_retire(cache, obj, &retired->node, _RET_IP_))
		return;

	retired->obj = obj;
	if (llist_add(&retired->node, &cache->rcu.pending))
		advance_round(cache, false);
}
EXPORT_SYMBOL_GPL(__objpool_cache_free_rcu);

void objpool_rcu_init(struct objpool_cache *cache)
{
	raw_spin_lock_init(&cache->rcu.lock);
	INIT_RCU_WORK(&cache->rcu.work, free_batch);
}

/* Complete the RCU frees made so far. With none pending, this waits for no grace period. */
void objpool_rcu_flush(struct objpool_cache *cache)
{
	unsigned long last;

	raw_spin_lock_irq(&cache->rcu.lock);
	last = cache->rcu.started + !llist_empty(&cache->rcu.pending);
	raw_spin_unlock_irq(&cache->rcu.lock);

	while ((long)(last - READ_ONCE(cache->rcu.finished)) > 0) {
		/* We may have preempted the free that is about to start this round. */
		advance_round(cache, false);
		flush_rcu_work(&cache->rcu.work);
	}
	flush_work(&cache->rcu.work.work);
}

int __init objpool_rcu_queue_create(void)
{
	rcu_wq = alloc_workqueue("objpool_rcu", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	return rcu_wq ? 0 : -ENOMEM;
}

/* Also after a failure of objpool_rcu_queue_create(), or without it. */
void objpool_rcu_queue_destroy(void)
{
	if (rcu_wq)
		destroy_workqueue(rcu_wq);
}
