/* SPDX-License-Identifier: GPL-2.0 */
/* The backend's parts of a cache. */
#ifndef OBJPOOL_BACKEND_TYPES_H
#define OBJPOOL_BACKEND_TYPES_H

#include <linux/list.h>
#include <linux/llist.h>
#include <linux/nodemask.h>

#include "../../objpool.h"
#include "../base/lock.h"

/*
 * cache->nodes[] has an entry for each node and one more, which belongs to no CPU. No magazine is
 * refilled from that entry, and it keeps nothing that could be given back. It has three uses:
 *
 * OBJPOOL_PFMEMALLOC_LIST holds the slabs that came from the page allocator's emergency reserves.
 * Only callers that may use those reserves take objects from it.
 *
 * OBJPOOL_OUTGOING_LIST holds a store's objects that are on their way back to the store.
 *
 * OBJPOOL_UNCACHEABLE stands for the node of an object that a free must keep out of magazines and
 * depots. The backend takes such an object in on one of the two lists above.
 */
#define OBJPOOL_NR_LISTS	(nr_node_ids + 1)
#define OBJPOOL_PFMEMALLOC_LIST	nr_node_ids
#define OBJPOOL_OUTGOING_LIST	nr_node_ids
#define OBJPOOL_UNCACHEABLE	nr_node_ids

/* Who else calls a cache's store. If anyone does, we cannot count the objects that are out. */
enum objpool_sharing {
	OBJPOOL_NOT_SHARED,
	OBJPOOL_SHARED,			/* code that was built without the drop-in header may */
	OBJPOOL_SHARED_KMALLOC,		/* all the kernel does */
};

/* All that the layers above know of a cache's backend. Only the last two fields ever change. */
struct objpool_backend {
	const struct objpool_backend_ops *ops;
	struct kmem_cache *slub;	/* if the objects' slab pages show their owner */
	unsigned int slow;		/* the slow flags that these objects need */

	gfp_t passed_gfp;		/* the bits of a caller's mask that growth is to use */
	gfp_t refused_gfp;		/* those that are an error */
	gfp_t uncacheable_gfp;		/* those that ask for an object that suits nobody else */

	bool has_nodes;			/* free objects are kept apart by node */
	bool unchecked;			/* there is no telling whether an object is the cache's */
	bool opaque;			/* objects are handles, and are never read or written */
	bool keeps_state;		/* the bytes of a free object still matter to the client */
	bool grow_calls_client;		/* growth runs a ctor or a client's get, which may block */
	bool release_calls_client;	/* giving memory back runs a dtor or a client's put */
	bool release_in_worker;		/* it does that, or needs a grace period */
	bool usage_is_per_cpu;		/* its memory is counted per CPU, and is dear to sum */
	bool rcu_delayed;		/* what is given back is free only after a grace period */
	enum objpool_sharing sharing : 8;

	bool orphan;			/* the client's code has been unloaded, and is not called */
	bool broken;			/* the store has given unusable objects, and is not asked */
};

/* A cache's secrets. */
struct objpool_keys {
	u64 pointer, slot;		/* encode links of these two kinds; see link.h */
	unsigned long retired;		/* encodes the rcu_head of an object that RCU is to free */
	unsigned long shuffle;		/* decides the order in which slots are carved */
};

/* Frees that could not take a lock. defer.c has them. */
struct objpool_deferred {
	atomic_long_t count;
	void *incoming;			/* a lock-free list */
	void *taken;			/* from @incoming, as a whole; under the cache's lock */
};

/* Which free memory a trim takes. */
enum objpool_trim {
	OBJPOOL_TRIM_SURPLUS,	/* what is beyond the working set */
	OBJPOOL_TRIM_IDLE,	/* also what nobody has used since the last such trim */
	OBJPOOL_TRIM_ALL,	/* all; this also forgets the working set, and what was wanted */
};

/* Free memory that has left a cache, and is still to be given back. */
struct objpool_discard {
	struct list_head slabs;
	unsigned long objects;		/* so many of those on the outgoing list */
};

#define OBJPOOL_DISCARD_INIT(name)	{ .slabs = LIST_HEAD_INIT(name.slabs) }

/* A node's working set, in pages of empty slabs or in a store's objects. wss.c explains it. */
struct objpool_wss {
	unsigned long low, high;	/* the fewest and the most that were free in this period */
	unsigned long returned;		/* given back in this period, and not needed again yet */
	unsigned long size;		/* what the node may keep, beyond what every node may */
};

/* The steps in which compaction measures a slab's fullness. */
#define OBJPOOL_GRADES		24

enum { OBJPOOL_PLAN_NONE, OBJPOOL_PLAN_SURVEY, OBJPOOL_PLAN_MADE };

/* What a node's compaction goes by. */
struct objpool_plan {
	u8 stage;
	bool missed;			/* a call ran out of steps, so another pass is worthwhile */
	u32 calls;			/* that the plan may still answer */
	unsigned long out;		/* the node's objects that were out when it was made */
	struct list_head aside;		/* partial slabs: those surveyed, and then those leaving */
	u32 slots[OBJPOOL_GRADES];	/* in the slabs surveyed, and then those that may leave */
};

/* A cache's slabs on one node. */
struct objpool_node {
	struct objpool_lock lock;	/* protects all of this, and the node's slabs */
	unsigned int pins;		/* while there are any, no slab leaves @all */
	struct list_head partial;
	struct list_head empty;		/* the one that has been empty longest is last */
	struct list_head all;
	unsigned long slabs, pages;
	unsigned long peak;		/* of @slabs, since their descriptors were last repacked */
	unsigned long total, out;	/* sums over the slabs, without lost slots */
	unsigned long empty_pages, empty_slots;
	struct objpool_wss wss;
	struct objpool_plan plan;
};

#define OBJPOOL_LANES		8

/* A store's free objects on one node, as a stack. */
struct objpool_pile {
	struct objpool_lock lock;	/* with trays, their lock serves all piles instead */
	union {
		void *lanes[OBJPOOL_LANES];	/* the top object of each; see pile.c */
		struct objpool_tray *tray;	/* the top one */
	};
	unsigned long count;
	unsigned long span;		/* the bits in which addresses have differed from ours */
	struct objpool_wss wss;
	unsigned long fallen;		/* objects given back in a row */
	unsigned int batch;		/* objects that the last growth asked for */
	bool strayed;			/* that growth found no memory on this node */
};

/* Arrays with a place for every object, for a store whose objects cannot hold a link. */
struct objpool_trays {
	struct objpool_lock lock;
	struct list_head all;		/* read under RCU */
	struct objpool_tray *spare;	/* those that are in no pile */
	unsigned long places, needed;
	atomic_long_t parked;
	struct objpool_tray *parking, *collecting;	/* where to start looking */
};

enum objpool_store_kind { OBJPOOL_STORE_SLAB, OBJPOOL_STORE_PAGES, OBJPOOL_STORE_CLIENT };

/* The store under a cache. */
struct objpool_store_state {
	enum objpool_store_kind kind;
	bool in_trays;			/* a free object cannot hold a link */
	struct objpool_store ops;	/* a copy, as the client's module may go */
	struct objpool_pages pages;	/* a copy of the page store's data */
	unsigned int backlog;		/* so many objects on the outgoing list are a backlog */
	unsigned int lingering;		/* fewer than so many may wait for the next tick */
	struct kmem_cache *bare_slab;	/* the store, if that is one and needs no trays */
	unsigned long __percpu *total;	/* objects that we have got, and have not put */
	unsigned long zones;		/* a bit for each zone modifier that get has been given */
	struct llist_head rejected;	/* struct page pointers that get has given as objects */
	struct objpool_trays trays;
};

#endif /* OBJPOOL_BACKEND_TYPES_H */
