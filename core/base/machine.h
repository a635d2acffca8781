/* SPDX-License-Identifier: GPL-2.0 */
/* What all caches share: their list, the workqueues, global counters, and the memory nodes. */
#ifndef OBJPOOL_MACHINE_H
#define OBJPOOL_MACHINE_H

#include <linux/kcsan-checks.h>
#include <linux/nodemask.h>
#include <linux/percpu.h>
#include <linux/rculist.h>
#include <linux/rwsem.h>
#include <linux/sched/isolation.h>
#include <linux/topology.h>
#include <linux/workqueue.h>

#include "../compat.h"
#include "lock.h"

/*
 * There are three workqueues, because work that frees memory must not queue behind work that waits
 * for memory, and reclaim must not depend on a client's code, which may wait for any other work.
 *
 * objpool_free_wq runs the reaper and completes RCU frees. objpool_grow_wq grows caches.
 * objpool_client_wq has all work that calls a client's ctor, dtor or store, and makes heaps'
 * classes.
 */
extern struct workqueue_struct *objpool_free_wq, *objpool_grow_wq, *objpool_client_wq;

/* Nobody tells us when memory comes back, so whoever must have some tries again this often. */
#define OBJPOOL_RETRY_TIME	(HZ / 10)

/* These mean something only when summed over the CPUs. */
DECLARE_PER_CPU(unsigned long, objpool_idle_bytes);	/* in empty slabs, piles and depots */
DECLARE_PER_CPU(unsigned long, objpool_pages_released);	/* given back since the load */

/* If this task is in reclaim, count @pages that we have freed as its progress. */
static inline void objpool_credit_reclaim(unsigned long pages)
{
	/* Slab adds to the same count from interrupts. It is only a hint to reclaim. */
	kcsan_disable_current();
	mm_account_reclaimed_pages(pages);
	kcsan_enable_current();
}

/*
 * The bytes that we have given back to SLAB_TYPESAFE_BY_RCU kmem_caches, whose pages become free
 * only after a grace period. objpool_release_rcu_delayed() resets this when it starts to wait.
 */
extern atomic64_t objpool_rcu_delayed_bytes;

/* Where the page allocator or slab can be called on behalf of a call. See objpool_mm_begin(). */
enum objpool_mm_place {
	OBJPOOL_MM_HERE,
	OBJPOOL_MM_IN_IRQ_WORK,
	OBJPOOL_MM_IN_THREAD,
};

/* The task that is between objpool_mm_begin() and objpool_mm_end() on this CPU */
DECLARE_PER_CPU(struct task_struct *, objpool_mm_caller);

/*
 * The list of all caches. A cache is on it from when it can be used until its destroy begins, and
 * again if the destroy finds live objects and leaves the cache dead.
 *
 * A heap's class is added by its first allocation, which may be unable to sleep. So adding takes
 * only a spinlock, and may happen during a walk of the list. Removing takes the rwsem as well.
 */
extern struct list_head objpool_caches;
extern struct rw_semaphore objpool_caches_lock;		/* keeps caches from leaving */
extern struct objpool_lock objpool_arrivals_lock;	/* keeps caches from being added */

/* Hold objpool_caches_lock. */
#define objpool_for_each_cache(cache) \
	list_for_each_entry_lockless(cache, &objpool_caches, registry)

extern int objpool_mem_nodes[MAX_NUMNODES];
extern void *objpool_linear_end;

int objpool_queues_create(void);
void objpool_queues_destroy(void);
unsigned long objpool_sum(unsigned long __percpu *figure);
void objpool_update_mem_nodes(void);
void objpool_update_linear_end(void);
void objpool_register(struct list_head *entry);
void objpool_unregister(struct list_head *entry);

/*
 * A call that is legal in any context, such as a free, wants to call the page allocator or slab.
 * Return where that is safe. After OBJPOOL_MM_HERE the caller may call them itself, without
 * sleeping, and must then call objpool_mm_end(). After any other result it must hand the job on.
 *
 * @holds_no_mm_lock is for a caller that knows this although interrupts may be off. Our own
 * irq_work does, since it has interrupted code that had them on. So does an allocation whose mask
 * lets it call the allocators.
 */
static __always_inline enum objpool_mm_place objpool_mm_begin(bool holds_no_mm_lock)
{
	/*
	 * We called the allocators, and a tracer or an interrupt inside them has called us again.
	 * To call them once more could recurse without end.
	 */
	if (this_cpu_read(objpool_mm_caller) == current)
		return OBJPOOL_MM_IN_THREAD;

	if (IS_ENABLED(CONFIG_PREEMPT_RT) || IS_ENABLED(CONFIG_PROVE_RAW_LOCK_NESTING)) {
		/*
		 * On PREEMPT_RT the allocators take sleeping locks, and PROVE_RAW_LOCK_NESTING has
		 * lockdep apply the same rules. If our caller holds a spinlock_t there, that shows
		 * as an RCU read section.
		 */
		if (!preemptible() || rcu_preempt_depth())
			return OBJPOOL_MM_IN_THREAD;
	} else if (!holds_no_mm_lock && (irqs_disabled() || in_nmi())) {
		/*
		 * The caller may hold one of the allocators' locks. With interrupts on it cannot
		 * hold one, or an interrupt handler that allocates would deadlock too.
		 */
		return OBJPOOL_MM_IN_IRQ_WORK;
	}
	/* objpool_mm_end() must run on this CPU. Turning preemption off is far the cheaper way. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		migrate_disable();
	else
		preempt_disable();
	this_cpu_write(objpool_mm_caller, current);
	return OBJPOOL_MM_HERE;
}

static __always_inline void objpool_mm_end(void)
{
	this_cpu_write(objpool_mm_caller, NULL);
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		migrate_enable();
	else
		preempt_enable();
}

/*
 * Turn @gfp into a mask that does not sleep. If it had a reclaim bit it keeps one, because from
 * Linux 6.18 to 7.1 slab takes a mask with neither bit to mean that the caller may not even spin.
 */
static inline gfp_t objpool_gfp_nowait(gfp_t gfp)
{
	if (gfp & __GFP_DIRECT_RECLAIM)
		gfp |= __GFP_KSWAPD_RECLAIM;
	return gfp & ~(__GFP_DIRECT_RECLAIM | __GFP_NOFAIL);
}

/* Turn @gfp into a mask for optional memory: no direct reclaim, warning or emergency reserves. */
static inline gfp_t objpool_gfp_opportunistic(gfp_t gfp)
{
	return objpool_gfp_nowait(gfp) | __GFP_NOMEMALLOC | __GFP_NOWARN;
}

/* A kmem_cache has its zone from its own flags. It ignores a mask's zone bits, or warns of them. */
static inline gfp_t objpool_gfp_for_slab(gfp_t gfp)
{
	return gfp & ~GFP_ZONEMASK;
}

/*
 * The memory node of @cpu: its own node, or the nearest that has memory. cpu_to_mem() will not do,
 * because on x86 it may return a node without any.
 */
static inline int objpool_cpu_mem_node(int cpu)
{
	return IS_ENABLED(CONFIG_NUMA) ? READ_ONCE(objpool_mem_nodes[max(cpu_to_node(cpu), 0)]) : 0;
}

/* If so we avoid expedited grace periods, which send an IPI to each busy CPU, isolated or not. */
static inline bool objpool_has_isolated_cpus(void)
{
	return housekeeping_enabled(HK_TYPE_DOMAIN) || housekeeping_enabled(HK_TYPE_TICK);
}

/* Whether @node, which may be any number, is a node that has memory. */
static inline bool objpool_node_has_memory(int node)
{
	return node >= 0 && node < nr_node_ids && node_state(node, N_MEMORY);
}

/* The memory node of this CPU. */
static inline int objpool_mem_node(void)
{
	return IS_ENABLED(CONFIG_NUMA) ? READ_ONCE(objpool_mem_nodes[numa_node_id()]) : 0;
}

#endif /* OBJPOOL_MACHINE_H */
