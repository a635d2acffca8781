// SPDX-License-Identifier: GPL-2.0
/*
 * kfree_rcu() of objpool's objects.
 *
 * Neither call_rcu() nor objpool_cache_free_rcu() will do: both need two words
 * of the object, and kfree_rcu() may lend only one. That word links the object
 * into a per-CPU list, which a worker frees after a grace period.
 */
#include "internal.h"

#include <linux/cpumask.h>
#include <linux/irq_work.h>
#include <linux/llist.h>
#include <linux/rwsem.h>
#include <linux/sched.h>
#include <linux/workqueue.h>

struct rcu_queue {
	struct llist_head heads;
	struct llist_node *batch;	/* taken from @heads, and in its grace period */
	struct irq_work kick;		/* the caller may hold any lock */
	struct work_struct work;
	int cpu;
};

static DEFINE_PER_CPU(struct rcu_queue, queues);
static struct workqueue_struct *workers;

/* A worker holds this shared to drain its own queue, and a barrier alone to drain all. */
static DECLARE_RWSEM(drain_lock);

static void drain(const struct cpumask *cpus)
{
	struct llist_node *head, *next;
	bool any = false;
	int cpu;

	for_each_cpu(cpu, cpus) {
		struct rcu_queue *queue = per_cpu_ptr(&queues, cpu);

		queue->batch = llist_del_all(&queue->heads);
		any |= !!queue->batch;
	}
	if (!any)
		return;

	synchronize_rcu();
	for_each_cpu(cpu, cpus) {
		llist_for_each_safe(head, next, per_cpu_ptr(&queues, cpu)->batch) {
			objpool_cache_free(objpool_cache_of(head), objpool_object_of(head));
			cond_resched();
		}
	}
}

static void drain_one(struct work_struct *work)
{
	down_read(&drain_lock);
	drain(cpumask_of(container_of(work, struct rcu_queue, work)->cpu));
	up_read(&drain_lock);
}

static void drain_all(void)
{
	down_write(&drain_lock);
	drain(cpu_possible_mask);
	up_write(&drain_lock);
}

static void kick(struct irq_work *irq_work)
{
	queue_work(workers, &container_of(irq_work, struct rcu_queue, kick)->work);
}

/* Returns false if @head is in an object of the kernel's. */
static bool defer_ours(void *head)
{
	/* After a migration this is another CPU's queue, which does as well. */
	struct rcu_queue *queue = raw_cpu_ptr(&queues);

	if (!objpool_cache_of(head))
		return false;
	if (llist_add(head, &queue->heads))
		irq_work_queue(&queue->kick);
	return true;
}

#ifdef __OBJPOOL_DROPIN_TINY_RCU
void objpool_dropin_call_rcu(struct rcu_head *head, rcu_callback_t func)
{
	if (!__is_kvfree_rcu_offset((unsigned long)func) || !defer_ours(head))
		call_rcu(head, func);
}
EXPORT_SYMBOL_GPL(objpool_dropin_call_rcu);
#else
/* With no @head the caller may sleep, and @arg is the object. */
void objpool_dropin_kvfree_call_rcu(struct dropin_rcu_head *head, dropin_rcu_arg_t arg)
{
	if (!head && objpool_cache_of((void *)arg)) {
		synchronize_rcu();
		objpool_dropin_kfree((void *)arg);
	} else if (!head || !defer_ours(head)) {
		kvfree_call_rcu(head, arg);
	}
}
EXPORT_SYMBOL_GPL(objpool_dropin_kvfree_call_rcu);
#endif

#ifdef kfree_rcu_nolock
void objpool_dropin_kfree_call_rcu_nolock(struct kvfree_rcu_head *head, void *obj)
{
	if (!defer_ours(head))
		kfree_call_rcu_nolock(head, obj);
}
EXPORT_SYMBOL_GPL(objpool_dropin_kfree_call_rcu_nolock);
#endif

/* Callbacks go first, since they may call kfree_rcu(). */
void objpool_dropin_rcu_barrier(void)
{
	rcu_barrier();
	drain_all();
}
EXPORT_SYMBOL_GPL(objpool_dropin_rcu_barrier);

#ifdef DROPIN_HAS_KVFREE_RCU_BARRIER
void objpool_dropin_kvfree_rcu_barrier(void)
{
	kvfree_rcu_barrier();
	drain_all();
}
EXPORT_SYMBOL_GPL(objpool_dropin_kvfree_rcu_barrier);
#endif

int __init dropin_rcu_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct rcu_queue *queue = per_cpu_ptr(&queues, cpu);

		init_irq_work(&queue->kick, kick);
		INIT_WORK(&queue->work, drain_one);
		queue->cpu = cpu;
	}
	workers = alloc_workqueue(KBUILD_MODNAME, WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	return workers ? 0 : -ENOMEM;
}

void __exit dropin_rcu_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		irq_work_sync(&per_cpu_ptr(&queues, cpu)->kick);
	destroy_workqueue(workers);
}
