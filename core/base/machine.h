/* SPDX-License-Identifier: GPL-2.0 */
/* What all caches share: their list, our queues and figures, and the machine's nodes. */
#ifndef OBJPOOL_MACHINE_H
#define OBJPOOL_MACHINE_H

#include <linux/kcsan-checks.h>
#include <linux/nodemask.h>
#include <linux/percpu.h>
#include <linux/rculist.h>
#include <linux/rwsem.h>
#include <linux/topology.h>
#include <linux/workqueue.h>

#include "../compat.h"
#include "lock.h"

/*
 * Work that frees memory must not queue behind work that waits for some, and
 * reclaim must not depend on a client's code, which may wait for any other work.
 */
extern struct workqueue_struct *objpool_free_wq, *objpool_grow_wq, *objpool_client_wq;

/* These mean something only when summed over the CPUs. */
DECLARE_PER_CPU(unsigned long, objpool_idle_bytes);	/* in empty slabs and in depots */
DECLARE_PER_CPU(unsigned long, objpool_pages_released);

/* Tell the reclaim that this task is in, if any, of pages that have become free. */
static inline void objpool_credit_reclaim(unsigned long pages)
{
	/* Slab adds to the same count from interrupts. It is only a hint to reclaim. */
	kcsan_disable_current();
	mm_account_reclaimed_pages(pages);
	kcsan_enable_current();
}

/* What stores that free their pages by RCU have had back, since anybody last waited for that. */
extern atomic64_t objpool_rcu_delayed_bytes;

/* Where a call may have the kernel's allocators called. */
enum objpool_mm_place {
	OBJPOOL_MM_HERE,
	OBJPOOL_MM_IN_IRQ_WORK,
	OBJPOOL_MM_IN_THREAD,
};

/*
 * The list of all caches. A cache is on it from when it can be used until its destroy begins, and
 * again if that leaves the cache dead. A heap's class arrives with its first allocation, which may
 * not sleep, so arriving and leaving have different locks.
 */
extern struct list_head objpool_caches;
extern struct rw_semaphore objpool_caches_lock;		/* keeps caches from leaving */
extern struct objpool_lock objpool_arrivals_lock;	/* keeps them from arriving */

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
enum objpool_mm_place objpool_mm_begin(bool in_irq_work);
void objpool_mm_end(void);
void objpool_register(struct list_head *entry);
void objpool_unregister(struct list_head *entry);

/*
 * @gfp for an attempt that does not sleep. It keeps a reclaim bit if it had one, because from 6.18
 * to 7.1 slab reads a mask with neither as that of a caller who may not even spin for a lock.
 */
static inline gfp_t objpool_gfp_nowait(gfp_t gfp)
{
	if (gfp & __GFP_DIRECT_RECLAIM)
		gfp |= __GFP_KSWAPD_RECLAIM;
	return gfp & ~(__GFP_DIRECT_RECLAIM | __GFP_NOFAIL);
}

/* @gfp for memory that would be handy, but is worth no reclaim, warning or emergency reserve. */
static inline gfp_t objpool_gfp_opportunistic(gfp_t gfp)
{
	return objpool_gfp_nowait(gfp) | __GFP_NOMEMALLOC | __GFP_NOWARN;
}

/* Where @cpu gets its memory. Unlike cpu_to_mem(), on x86 too this is a node that has some. */
static inline int objpool_cpu_mem_node(int cpu)
{
	return IS_ENABLED(CONFIG_NUMA) ? READ_ONCE(objpool_mem_nodes[max(cpu_to_node(cpu), 0)]) : 0;
}

static inline int objpool_mem_node(void)
{
	return IS_ENABLED(CONFIG_NUMA) ? READ_ONCE(objpool_mem_nodes[numa_node_id()]) : 0;
}

#endif /* OBJPOOL_MACHINE_H */
