/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The torture test. Actors (actors.c, callbacks.c) in every context visit pools
 * (pools.c) and move objects in and out of them (moves.c), while disturbances (chaos.c)
 * change the ground under both. run.c decides when there has been enough.
 */
#ifndef OBJPOOL_TORTURE_H
#define OBJPOOL_TORTURE_H

#include <linux/atomic.h>
#include <linux/kernel.h>
#include <linux/prandom.h>

#include "tests/inside/testing.h"

/* More than a magazine holds, so that one batch can overflow or empty it. */
#define BATCH_MAX	288

/*
 * A wait that lasts this long will never end. Under KASAN, on emulated CPUs
 * that take turns, one sound move can last 45 seconds.
 */
#define PATIENCE	((IS_ENABLED(CONFIG_KASAN) ? 180 : 20) * HZ)

enum context { IN_TASK, IN_SOFTIRQ, IN_HARDIRQ, IN_NMI, IN_RECLAIM, IN_CALLBACK, CONTEXTS };

/* A thread, a callback, or one CPU's interrupts of one kind. It never interrupts itself. */
struct actor {
	struct rnd_state rnd;
	enum context context;
	unsigned long ops;		/* objects allocated, plus objects freed */
	unsigned long turns;
	unsigned int changes;		/* of the pool, when this move began */
	void *batch[BATCH_MAX];
};

/* The start of an object. A kind uses only the fields that its size has room for. */
struct item {
	unsigned long stamp;
	union {
		unsigned long size;	/* in a heap */
		unsigned long built;	/* by the ctor */
		unsigned long serial;	/* of this allocation, if RCU frees it */
	};
	struct rcu_head rcu;
};

struct kind {
	const char *name;
	size_t size;			/* 0 for a heap */
	unsigned int slots;		/* on the shelf */
	struct objpool_cache_args args;	/* a heap takes the flags, and the limit as bytes */
	bool rcu;			/* shelved objects leave by objpool_cache_free_rcu() */
	bool fed;			/* its growth is never made to fail */
	bool charged;			/* its kmem_cache has SLAB_ACCOUNT, so it is direct */
	bool turns;			/* a rare call has __GFP_ACCOUNT, and makes it direct */
	bool slow;			/* its dtor sleeps */
	bool elastic;			/* its limit and reserve change */
};

/*
 * A cache or heap, and what we know of it. Objects that no visitor has in hand
 * are on the shelf, where any context on any CPU may take them. A pool that is
 * closed and has no visitors is therefore idle, with its live objects known.
 */
struct pool {
	const struct kind *kind;
	struct objpool_cache *cache;
	struct objpool_heap *heap;
	void *store_data;
	struct item **shelf;
	bool rising;			/* the shelf tends to fill, not to empty */

	unsigned long limit, reserve;
	unsigned int changes;		/* of those; odd during one */

	bool open;
	atomic_t visitors;

	/* Never more than is live: raised after an allocation, lowered before a free. */
	atomic_long_t held;
	/* Their difference is never less: one rises before an allocation, one after a free. */
	atomic_long_t claimed, released;
	atomic_long_t allocs, failures, slots_built;
};

static inline u32 roll(struct rnd_state *rnd, u32 sides)
{
	return reciprocal_scale(prandom_u32_state(rnd), sides);
}

static inline bool one_in(struct rnd_state *rnd, u32 n)
{
	return !roll(rnd, n);
}

/* What the ctor leaves in an object, and the dtor wipes. */
static inline unsigned long built_mark(const struct item *item)
{
	return (unsigned long)item ^ 0x6b17c705;
}

/* Whether a call may wait for what others hold. */
static inline bool is_bounded(const struct kind *kind)
{
	return kind->args.limit || kind->args.reserve || kind->elastic;
}

static inline bool is_opaque(const struct kind *kind)
{
	return kind->args.store && kind->args.store->opaque;
}

/* Turn an item into its opaque handle, or back. A cache that touched a handle would fault. */
static inline void *invert(const void *obj)
{
	return obj ? (void *)~(unsigned long)obj : NULL;
}

/* run.c */
void torture_seed(struct rnd_state *rnd, unsigned int stream);
__printf(1, 2) void torture_fail(const char *fmt, ...);
bool torture_is_over(void);
void idle_until_stopped(void);

/* pools.c */
int pools_start(void);
void pools_close(void);
void pools_stop(void);
struct pool *pool_pick(struct rnd_state *rnd);
bool pool_enter(struct pool *pool);
void pool_leave(struct pool *pool);
void pool_renew(struct pool *pool, struct actor *actor);
void pool_resize(struct actor *actor);
void retire_cache(const char *name, struct objpool_cache *cache, unsigned long allocs);

/* stores.c */
extern const struct objpool_store booked_store, opaque_store;

int store_open(struct pool *pool);
void store_audit(struct pool *pool);
void store_close(struct pool *pool);

/* moves.c */
extern atomic_long_t scarce_objects;	/* that came from the emergency reserves */
extern atomic_long_t relocations;

void make_move(struct pool *pool, struct actor *actor, gfp_t gfp);
void clear_shelf(struct pool *pool, struct actor *actor);
void unstamp(struct pool *pool, struct item *item);

/* actors.c */
struct progress {
	u64 ops;
	u64 turns[CONTEXTS];
	u64 collisions;		/* interrupts that found their CPU's magazine in use */
};

int actors_start(void);
void actors_stop(void);
void actors_progress(struct progress *progress);

/* callbacks.c */
int callbacks_start(void);
void callbacks_stop(void);
void callbacks_progress(struct progress *progress);

/* chaos.c */
int chaos_start(void);
void chaos_stop(void);
unsigned long chaos_rounds(void);
void chaos_print(void);

/* flood.c */
int flood_start(void);
void flood_stop(void);
void flood(struct actor *actor);

/* tenants.c */
int tenants_start(void);
void tenants_stop(void);
void tenants_move_in(struct actor *actor);
unsigned long tenants_evicted(void);

/* hog.c */
void hog_start(void);
void hog_take_all(void);
void hog_scrape(void);
void hog_relent(void);
void hog_retire(void);
void hog_stop(void);

#endif /* OBJPOOL_TORTURE_H */
