// SPDX-License-Identifier: GPL-2.0
/*
 * What a call cannot do in its own context: wake waiters, and have the cache
 * grown. The caller may be an NMI or hold a runqueue's lock, so every request
 * goes through the cache's irq_work.
 */

#include <linux/completion.h>
#include <linux/cpumask.h>

#include "internal.h"

#define GROW_GFP	(GFP_KERNEL | __GFP_NORETRY | __GFP_NOMEMALLOC | __GFP_NOWARN)
#define RETRY_TIME	(HZ / 10)

/*
 * RCU frees have their own queue, since a worker that grows a cache may be waiting
 * for them. Caches with a ctor or a dtor have one that reclaim does not depend on,
 * since those may wait for any other work.
 */
static struct workqueue_struct *plain_wq, *callback_wq;
struct workqueue_struct *objpool_rcu_wq;

/* Not a wait queue, whose lock on PREEMPT_RT cannot be taken in a hard irq_work. */
struct waiter {
	struct list_head list;
	struct completion woken;
};

void objpool_interrupt(struct objpool_cache *cache)
{
	unsigned int cpu = raw_smp_processor_id();

	/*
	 * A CPU on its way down runs its irq_work one last time. Work queued during or
	 * after that is stranded, and blocks all later irq_work when the CPU returns.
	 * cpu_dead() calls again.
	 */
	if (unlikely(cpu_dying(cpu) && !cpu_online(cpu)))
		return;
	if (!test_bit(OBJPOOL_STOPPED, &cache->state))
		irq_work_queue(&cache->irq_work);
}

/*
 * Have a worker do @job, after changing what it will look at. A worker clears
 * the bit before it looks, so the lock of that state orders the two.
 */
void objpool_ask(struct objpool_cache *cache, int job)
{
	if (!test_bit(job, &cache->state) && !objpool_is_fixed(cache) &&
	    !test_and_set_bit(job, &cache->state))
		objpool_interrupt(cache);
}

/* Have node @nid grown to @n free slots, and kept there until memory is short. */
void objpool_ask_growth(struct objpool_cache *cache, int nid, size_t n)
{
	struct objpool_node *node = &cache->nodes[nid];

	if (n > READ_ONCE(node->wanted))
		WRITE_ONCE(node->wanted, n);
	/* Pairs with the barrier in supply(). */
	smp_mb();
	objpool_ask(cache, OBJPOOL_SUPPLY);
}

/* Cache locked. A waiter is on the list before its attempt takes that lock. */
void objpool_wake(struct objpool_cache *cache)
{
	if (!list_empty(&cache->waiters))
		objpool_interrupt(cache);
}

/* Repeat @attempt until it succeeds: after each wake-up, and on a timer if memory may help. */
void objpool_wait(struct objpool_cache *cache, struct objpool_request *req,
		  int (*attempt)(struct objpool_cache *cache, struct objpool_request *req))
{
	struct waiter waiter = { .woken = COMPLETION_INITIALIZER_ONSTACK(waiter.woken) };
	int err;

	raw_spin_lock_irq(&cache->wait_lock);
	list_add_tail(&waiter.list, &cache->waiters);
	raw_spin_unlock_irq(&cache->wait_lock);

	while ((err = attempt(cache, req))) {
		if (err == -ENOMEM)
			wait_for_completion_io_timeout(&waiter.woken, RETRY_TIME);
		else	/* a pool may stay full for long, and that is no hung task */
			wait_for_completion_state(&waiter.woken, TASK_IDLE);
		while (try_wait_for_completion(&waiter.woken))
			;
	}

	raw_spin_lock_irq(&cache->wait_lock);
	list_del(&waiter.list);
	raw_spin_unlock_irq(&cache->wait_lock);
}

static void interrupted(struct irq_work *work)
{
	struct objpool_cache *cache = container_of(work, struct objpool_cache, irq_work);
	struct waiter *waiter;

	if (test_bit(OBJPOOL_STOPPED, &cache->state))
		return;

	raw_spin_lock(&cache->lock);
	objpool_flush_deferred(cache);
	raw_spin_unlock(&cache->lock);

	raw_spin_lock(&cache->wait_lock);
	list_for_each_entry(waiter, &cache->waiters, list)
		complete(&waiter->woken);
	raw_spin_unlock(&cache->wait_lock);

	if (test_bit(OBJPOOL_SUPPLY, &cache->state))
		queue_work(cache->wq, &cache->supply_work);
	if (test_bit(OBJPOOL_TIDY, &cache->state))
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

	if (test_bit(OBJPOOL_STOPPED, &cache->state))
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

	clear_bit(OBJPOOL_SUPPLY, &cache->state);
	/* Pairs with the barrier in objpool_ask_growth(). */
	smp_mb__after_atomic();

	objpool_reserve_fill(cache, GROW_GFP);
	objpool_for_each_node(node, cache) {
		grow_node(cache, node);
		if (READ_ONCE(node->wants_depot))
			objpool_depot_create(cache, node);
	}
}

void objpool_workers_init(struct objpool_cache *cache)
{
	raw_spin_lock_init(&cache->wait_lock);
	INIT_LIST_HEAD(&cache->waiters);
	/* Hard, because on PREEMPT_RT syncing any other kind may wait for a grace period. */
	cache->irq_work = IRQ_WORK_INIT_HARD(interrupted);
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
	set_bit(OBJPOOL_STOPPED, &cache->state);
	/* Pairs with the barrier that irq_work has before it calls interrupted(). */
	smp_mb__after_atomic();
	irq_work_sync(&cache->irq_work);
	cancel_work_sync(&cache->supply_work);
	cancel_delayed_work_sync(&cache->tidy_work);
	/* A worker may have raised it once more. This time it queues nothing. */
	irq_work_sync(&cache->irq_work);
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
