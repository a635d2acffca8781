// SPDX-License-Identifier: GPL-2.0
/* What all caches share. */

#include <linux/hardirq.h>
#include <linux/mm.h>
#include <linux/mutex.h>
#include <linux/rcupdate.h>
#include <linux/sched.h>

#include "machine.h"

struct workqueue_struct *objpool_free_wq, *objpool_grow_wq, *objpool_client_wq;
DEFINE_PER_CPU(unsigned long, objpool_idle_bytes);
DEFINE_PER_CPU(unsigned long, objpool_pages_released);
atomic64_t objpool_rcu_delayed_bytes;
int objpool_mem_nodes[MAX_NUMNODES] __read_mostly;
void *objpool_linear_end __read_mostly;
EXPORT_SYMBOL_GPL(objpool_linear_end);

DEFINE_PER_CPU(unsigned int, objpool_ranks_held);

LIST_HEAD(objpool_caches);
DECLARE_RWSEM(objpool_caches_lock);
struct objpool_lock objpool_arrivals_lock = {
	.raw = __RAW_SPIN_LOCK_UNLOCKED(objpool_arrivals_lock),
	.rank = OBJPOOL_RANK_CACHE,
};

/* The task that is between objpool_mm_begin() and objpool_mm_end() on this CPU */
static DEFINE_PER_CPU(struct task_struct *, mm_caller);

/* After a failure too, call objpool_queues_destroy(). */
int __init objpool_queues_create(void)
{
	objpool_free_wq = alloc_workqueue("objpool_free", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	objpool_grow_wq = alloc_workqueue("objpool_grow", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	objpool_client_wq = alloc_workqueue("objpool_client", WQ_UNBOUND, 0);
	return objpool_free_wq && objpool_grow_wq && objpool_client_wq ? 0 : -ENOMEM;
}

void objpool_queues_destroy(void)
{
	if (objpool_client_wq)
		destroy_workqueue(objpool_client_wq);
	if (objpool_grow_wq)
		destroy_workqueue(objpool_grow_wq);
	if (objpool_free_wq)
		destroy_workqueue(objpool_free_wq);
}

unsigned long objpool_sum(unsigned long __percpu *figure)
{
	unsigned long sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(*per_cpu_ptr(figure, cpu));
	return sum;
}

/* Give each node the nearest that has memory for the kernel. A stale answer only costs speed. */
void objpool_update_mem_nodes(void)
{
	int nid, other;

	for_each_node(nid) {
		int home = first_node(node_states[N_NORMAL_MEMORY]);

		for_each_node_state(other, N_NORMAL_MEMORY)
			if (node_distance(nid, other) < node_distance(nid, home))
				home = other;
		WRITE_ONCE(objpool_mem_nodes[nid], home);
	}
}

/* Not every architecture raises high_memory for memory that is added, but its node spans it. */
void objpool_update_linear_end(void)
{
	static DEFINE_MUTEX(lock);
	void *end;
	int nid;

	mutex_lock(&lock);
	end = max(objpool_linear_end, high_memory);
	if (IS_ENABLED(CONFIG_MEMORY_HOTPLUG) && !IS_ENABLED(CONFIG_HIGHMEM)) {
		for_each_online_node(nid)
			if (node_spanned_pages(nid))
				end = max(end, __va(PFN_PHYS(node_end_pfn(nid)) - 1) + 1);
	}
	WRITE_ONCE(objpool_linear_end, end);
	mutex_unlock(&lock);
}

/*
 * For a call that is legal in any context: find out where the kernel's allocators can be called on
 * its behalf. With OBJPOOL_MM_HERE it may call them, without sleeping, until objpool_mm_end().
 */
enum objpool_mm_place objpool_mm_begin(bool in_irq_work)
{
	/* A tracer inside the allocators has called us, and we had called them. End the cycle. */
	if (this_cpu_read(mm_caller) == current)
		return OBJPOOL_MM_IN_THREAD;

	if (IS_ENABLED(CONFIG_PREEMPT_RT) || IS_ENABLED(CONFIG_PROVE_RAW_LOCK_NESTING)) {
		/*
		 * The allocators' locks sleep, or lockdep holds us to the rules as if they did. A
		 * spinlock_t that our caller holds shows as an RCU read section.
		 */
		if (!preemptible() || rcu_preempt_depth())
			return OBJPOOL_MM_IN_THREAD;
	} else if (!in_irq_work && (irqs_disabled() || in_nmi())) {
		/*
		 * The caller may hold one of the allocators' locks. With interrupts on it cannot,
		 * because an interrupt handler could allocate there too.
		 */
		return OBJPOOL_MM_IN_IRQ_WORK;
	}
	migrate_disable();
	this_cpu_write(mm_caller, current);
	return OBJPOOL_MM_HERE;
}

void objpool_mm_end(void)
{
	this_cpu_write(mm_caller, NULL);
	migrate_enable();
}

/* The caller has the lock, so that it can first catch up with what applies to all caches. */
void objpool_register(struct list_head *entry)
{
	objpool_assert_held(&objpool_arrivals_lock);
	list_add_tail_rcu(entry, &objpool_caches);
}

void objpool_unregister(struct list_head *entry)
{
	unsigned long flags;

	down_write(&objpool_caches_lock);
	flags = objpool_lock(&objpool_arrivals_lock);
	list_del(entry);
	objpool_unlock(&objpool_arrivals_lock, flags);
	up_write(&objpool_caches_lock);
}
