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

#define OBJPOOL_MIN_ALIGN	8
#define OBJPOOL_REDZONE		16
/* A walk keeps one bit for each slot of a slab on its stack. */
#define OBJPOOL_MAX_SLOTS	(ALIGN(SZ_32K, (int)PAGE_SIZE) / OBJPOOL_MIN_ALIGN)
#define OBJPOOL_FRAMES		10
#define OBJPOOL_SANITIZED \
	(IS_ENABLED(CONFIG_KASAN_GENERIC) || IS_ENABLED(CONFIG_DEBUG_KMEMLEAK))

/*
 * A slab is @offset bytes and then a row of slots, @stride apart:
 *
 *	plain:			[ object, which holds the link while free ]
 *	ctor, dtor, TYPESAFE:	[ object | link ]
 *	debug:	     [ red zone ][ object | red zone | link | the next one's red zone ]
 */
struct objpool_layout {
	unsigned int size;		/* as the caller gave it */
	unsigned int align;
	unsigned int stride;
	unsigned int reciprocal;	/* 2^32 / @stride, rounded up */
	unsigned int offset;		/* non-zero if there are red zones */
	unsigned int link;		/* from the start of the object */
	unsigned int min_order, max_order;
	unsigned int max_slots;		/* in a slab of @max_order */
};

/* Not a stack depot handle: the depot locks and allocates, and this runs in NMI. */
struct objpool_stack {
	pid_t pid;
	int cpu;
	unsigned long frames[OBJPOOL_FRAMES];	/* from the call site up; the rest are 0 */
};

enum objpool_track_state { OBJPOOL_FREE, OBJPOOL_LIVE, OBJPOOL_RETIRED };

/* What debug mode knows about a slot. */
struct objpool_track {
	atomic_t state;
	unsigned int size;		/* less than the cache's, if a heap asked for less */
	struct objpool_stack alloc, free;
};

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
	local64_t allocs, frees;	/* those that @mag has not counted */
};

/* Why calls leave the inline path. */
enum {
	OBJPOOL_DIVERT_DEBUG	= BIT(0),
	OBJPOOL_DIVERT_SANITIZE	= BIT(1),	/* a KASAN or kmemleak kernel */
	OBJPOOL_DIVERT_TRACE	= BIT(2),
	OBJPOOL_DIVERT_FAIL	= BIT(3),	/* failures are being injected */
	OBJPOOL_DIVERT_ZERO	= BIT(4),	/* init_on_alloc */
	OBJPOOL_DIVERT_WIPE	= BIT(5),	/* init_on_free */
	OBJPOOL_DIVERT_LIMIT	= BIT(6),
	OBJPOOL_DIVERT_SHORT	= BIT(7),	/* frees must refill the reserve */
	OBJPOOL_DIVERT_RMB	= BIT(8),	/* frees need a barrier to see SHORT */

	OBJPOOL_HOOKS		= OBJPOOL_DIVERT_DEBUG | OBJPOOL_DIVERT_SANITIZE |
				  OBJPOOL_DIVERT_TRACE,
	OBJPOOL_ALLOC_HOOKS	= OBJPOOL_HOOKS | OBJPOOL_DIVERT_FAIL,
	OBJPOOL_FREE_HOOKS	= OBJPOOL_HOOKS | OBJPOOL_DIVERT_WIPE,
};

/* Bits of objpool_cache.state. The first three ask a worker for something. */
enum { OBJPOOL_SUPPLY, OBJPOOL_TIDY, OBJPOOL_PRESSURE, OBJPOOL_STOPPED };

struct objpool_cache {
	/* Read by every call, and seldom written. @lock protects the first four. */
	struct objpool_gates gates;
	struct objpool_mag __percpu *gate;	/* closed only to drain the magazines */
	unsigned int divert;
	unsigned int drainers;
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

	raw_spinlock_t wait_lock;		/* @waiters */
	struct list_head waiters;

	/* RCU frees. @lock protects the batch and the rounds. */
	struct llist_head rcu_pending;
	struct llist_node *rcu_batch;		/* waiting for its grace period */
	unsigned long rcu_started, rcu_finished;
	struct rcu_work rcu_work;

	/* Held to move free objects or to remove slabs; never over a callback or an allocation. */
	struct mutex mutex;
	unsigned int walkers;			/* they keep slabs and free objects in place */

	struct irq_work irq_work;
	struct workqueue_struct *wq;
	struct work_struct supply_work;
	struct delayed_work tidy_work;
	struct {				/* private to @tidy_work */
		u64 calls;
		unsigned long rcu_cookie;
		unsigned long drained;		/* jiffies */
		bool draining;
	} tidy;

	atomic64_t failures, errors;
	struct ratelimit_state ratelimit;
	unsigned int fail_every;
	atomic_t fail_calls, fail_nth;
	bool fail_grow;

	const char *name;			/* escaped */
	struct objpool_heap *heap;		/* if this is a size class */
	struct list_head registry;
	struct dentry *dir;

	struct objpool_node nodes[];
};

#endif /* OBJPOOL_CORE_CACHE_H */
