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
DEFINE_PER_CPU(struct task_struct *, objpool_mm_caller);
EXPORT_PER_CPU_SYMBOL_GPL(objpool_mm_caller);
atomic64_t objpool_rcu_delayed_bytes;
int objpool_mem_nodes[MAX_NUMNODES] __read_mostly;
void *objpool_linear_end __read_mostly;
EXPORT_SYMBOL_GPL(objpool_linear_end);

LIST_HEAD(objpool_caches);
DECLARE_RWSEM(objpool_caches_lock);
struct objpool_lock objpool_arrivals_lock = {
	.raw = __RAW_SPIN_LOCK_UNLOCKED(objpool_arrivals_lock),
	.rank = OBJPOOL_RANK_CACHE,
};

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

/* Add up a per-CPU counter. One CPU's part may be negative, and so may a sum that races. */
unsigned long objpool_sum(unsigned long __percpu *figure)
{
	unsigned long sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(*per_cpu_ptr(figure, cpu));
	return sum;
}

/*
 * For each node, find the nearest one with memory that the kernel can use, which is normally the
 * node itself. Readers take no lock, since a stale answer only costs speed.
 */
void objpool_update_mem_nodes(void)
{
	int nid, other;

	for_each_node(nid) {
		int nearest = first_node(node_states[N_NORMAL_MEMORY]);

		for_each_node_state(other, N_NORMAL_MEMORY)
			if (node_distance(nid, other) < node_distance(nid, nearest))
				nearest = other;
		WRITE_ONCE(objpool_mem_nodes[nid], nearest);
	}
}

/*
 * Find the end of the linear map, for objpool_is_linear(). The value only ever rises. Not every
 * architecture raises high_memory when memory is hot-added, so we look at the nodes' spans too.
 */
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
 * Add a cache to the list. The caller takes objpool_arrivals_lock itself, so that in the same hold
 * it can give the cache the settings that apply to all caches, such as tracing.
 */
void objpool_register(struct list_head *entry)
{
	objpool_assert_held(&objpool_arrivals_lock);
	list_add_tail_rcu(entry, &objpool_caches);
}

void objpool_unregister(struct list_head *entry)
{
	unsigned long flags;

	/* The rwsem waits for those who walk the list, and the spinlock keeps out additions. */
	down_write(&objpool_caches_lock);
	flags = objpool_lock(&objpool_arrivals_lock);
	list_del(entry);
	objpool_unlock(&objpool_arrivals_lock, flags);
	up_write(&objpool_caches_lock);
}
