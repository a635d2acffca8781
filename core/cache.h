/* SPDX-License-Identifier: GPL-2.0 */
/* The structures of a cache. docs/design.md has the states of an object and the lock order. */
#ifndef OBJPOOL_CORE_CACHE_H
#define OBJPOOL_CORE_CACHE_H

#include <linux/cpumask.h>
#include <linux/irq_work.h>
#include <linux/list.h>
#include <linux/llist.h>
#include <linux/mutex.h>
#include <linux/ratelimit.h>
#include <linux/spinlock.h>
#include <linux/workqueue.h>
#include <asm/local64.h>

#include "../objpool.h"
#include "base/count.h"
#include "base/gate.h"
#include "base/inject.h"
#include "base/kick.h"
#include "base/layout.h"
#include "base/lock.h"
#include "base/registry.h"
#include "base/report.h"
#include "base/wait.h"

#define OBJPOOL_SANITIZED \
	(IS_ENABLED(CONFIG_KASAN_GENERIC) || IS_ENABLED(CONFIG_DEBUG_KMEMLEAK))

/*
 * A slab: one compound page, whose head's private field points here.
 *
 * Each slot is fresh (still to be carved), on the free list, out, or lost behind
 * a corrupt link. The list runs from @head through slot numbers, and ends at the
 * number @slots. A slab is
 *
 *	empty, on its node's empty chain, and all fresh,	if no slot is out;
 *	full, and on no chain,			if none is fresh or on the list;
 *	on its node's partial chain		otherwise.
 *
 * @node->lock protects all that changes.
 */
struct objpool_slab {
	struct objpool_cache *cache;
	struct objpool_node *node;
	void *base;			/* the object of slot 0 */
	long link;			/* from an object to its link */
	unsigned long span;		/* @slots strides */
	unsigned int slots;
	unsigned int head;
	unsigned int out;
	unsigned int lost;
	unsigned int fresh;
	u16 cursor, mul, add;		/* the order of carving; see objpool_carve() */
	u8 order;

	struct list_head chain;
	struct list_head all;
	unsigned long empty_since;	/* jiffies */
	unsigned long seal;		/* tells a descriptor from other pages' private data */
	unsigned long lone_link;	/* the link of an object that fills its slab */
	struct objpool_track tracks[];	/* in debug mode */
};

struct objpool_node {
	raw_spinlock_t lock;		/* all of the node, and its slabs */
	unsigned int depot_count;
	void **depot;			/* free objects of this node; NULL until needed */
	struct list_head partial;
	struct list_head empty;		/* the longest empty last */
	struct list_head all;		/* removal also takes the cache's mutex */
	unsigned long slabs, pages;
	unsigned long empty_pages, empty_slots;
	unsigned long total, out;	/* sums over the slabs, without lost slots */
	unsigned long wanted;		/* free slots to keep for callers that cannot grow */
	bool wants_depot;
} ____cacheline_aligned_in_smp;

struct objpool_cpu {
	struct objpool_mag mag;
};

enum {
	OBJPOOL_ALLOC_HOOKS	= OBJPOOL_SLOW_HOOKS | OBJPOOL_SLOW_FAIL,
	OBJPOOL_FREE_HOOKS	= OBJPOOL_SLOW_HOOKS | OBJPOOL_SLOW_WIPE,
};

enum { OBJPOOL_PRESSURE };

struct objpool_cache {
	/* Read by every call, and seldom written. */
	struct objpool_gates gates;
	struct objpool_gate gate;
	struct objpool_cpu __percpu *cpus;
	gfp_t gfp_slow;				/* bits that need the general path */
	unsigned int capacity;			/* of a magazine */
	unsigned int depot_capacity;
	struct objpool_layout layout;
	struct objpool_cache_args args;
	unsigned long key;			/* encodes links */
	unsigned long state;

	/*
	 * The reserve and the limit. With L objects live, and outside a walk:
	 *
	 *	@stashed + L + (objects lent to magazines) >= reserve
	 *	@charged = L + (objects lent to magazines) <= limit, if there is one
	 *
	 * An object on @deferred still counts as live here.
	 */
	raw_spinlock_t lock ____cacheline_aligned_in_smp;
	void **stash;
	unsigned long stashed;
	unsigned long charged;
	cpumask_var_t lent;			/* CPUs whose magazines are not frozen */
	void *deferred;				/* freed in NMI; lock-free */

	struct objpool_waiters waiters;

	/* RCU frees. @lock protects the batch and the rounds. */
	struct llist_head rcu_pending;
	struct llist_node *rcu_batch;		/* waiting for its grace period */
	unsigned long rcu_started, rcu_finished;
	struct rcu_work rcu_work;

	/* Held to move free objects or to remove slabs; never over a callback or an allocation. */
	struct mutex mutex;
	unsigned int walkers;			/* they keep slabs and free objects in place */

	struct objpool_kick kick;
	struct workqueue_struct *wq;
	struct work_struct supply_work;
	struct delayed_work tidy_work;
	struct {				/* private to @tidy_work */
		u64 calls;
		unsigned long rcu_cookie;
		unsigned long drained;		/* jiffies */
		bool draining;
	} tidy;

	struct objpool_counts counts;
	struct objpool_inject inject;
	struct objpool_log log;

	struct objpool_heap *heap;		/* if this is a size class */
	struct list_head registry;
	struct dentry *dir;

	struct objpool_node nodes[];
};

#endif /* OBJPOOL_CORE_CACHE_H */
