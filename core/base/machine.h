/* SPDX-License-Identifier: GPL-2.0 */
/* What all caches share: the machine's nodes, its allocators, and our queues and figures. */
#ifndef OBJPOOL_MACHINE_H
#define OBJPOOL_MACHINE_H

#include <linux/kcsan-checks.h>
#include <linux/nodemask.h>
#include <linux/percpu.h>
#include <linux/topology.h>
#include <linux/workqueue.h>

#include "../compat.h"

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

/* Whether a hard interrupt may call the allocators. Lockdep may hold any kernel to RT's rule. */
#define OBJPOOL_MM_IN_IRQ \
	(!IS_ENABLED(CONFIG_PREEMPT_RT) && !IS_ENABLED(CONFIG_PROVE_RAW_LOCK_NESTING))

extern int objpool_mem_nodes[MAX_NUMNODES];
extern void *objpool_linear_end;

int objpool_queues_create(void);
void objpool_queues_destroy(void);
unsigned long objpool_sum(unsigned long __percpu *figure);
void objpool_update_mem_nodes(void);
void objpool_update_linear_end(void);
bool objpool_mm_is_nested(void);
bool objpool_mm_begin(bool in_irq_work);
void objpool_mm_end(void);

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
