/* SPDX-License-Identifier: GPL-2.0 */
/* Loads that run alike on slab and on objpool. compare.sh asks for them, one command at a time. */
#ifndef OBJPOOL_COMPARE_H
#define OBJPOOL_COMPARE_H

#include <linux/bits.h>
#include <linux/completion.h>
#include <linux/gfp.h>
#include <linux/sizes.h>
#include <linux/types.h>

#define KIB(pages)	((long)(pages) * (long)(PAGE_SIZE / SZ_1K))
#define PAGES(mib)	((long)(mib) * (long)(SZ_1M / PAGE_SIZE))

/* What a pool is, beyond a plain cache. Each side comes as near to it as it can. */
enum trait {
	TRAIT_DTOR		= BIT(0),	/* slab has only the ctor */
	TRAIT_TYPESAFE		= BIT(1),
	TRAIT_RECLAIMABLE	= BIT(2),
	TRAIT_LIMIT		= BIT(3),	/* one that is never reached; slab has none */
	TRAIT_FIXED		= BIT(4),	/* FIXED_OBJECTS, made beforehand: a mempool */
	TRAIT_PRIVATE		= BIT(5),	/* that mempool has a kmem_cache of its own */
	TRAIT_DRY		= BIT(6),	/* it gets no more than it starts with */
	TRAIT_HEAP		= BIT(7),	/* kmalloc() */
	TRAIT_SKIPPING		= BIT(8),	/* a low limit, which skips retired objects */
	TRAIT_SLEEPY		= BIT(9),	/* the dtor or put sleeps 1 ms for each object */
	TRAIT_BLOCKED		= BIT(10),	/* ... or waits for dtors_unblocked */
	TRAIT_PUT		= BIT(11),	/* over a client's store; slab is plain */
	TRAIT_CHARGED		= BIT(12),	/* to its maker's cgroup: SLAB_ACCOUNT */
	TRAIT_DIRECT		= BIT(13),	/* that too, and ours is over the slab store */
};

#define FIXED_OBJECTS	16

/* GFP_ATOMIC when kswapd comes too late. Whether it does would otherwise be a race. */
#define GFP_AT_ONCE	(GFP_ATOMIC & ~__GFP_KSWAPD_RECLAIM)

/* The start of an object that is freed by RCU. */
struct retiree {
	struct rcu_head rcu;
};

struct pool;

/*
 * Only caches can shrink, our heap cannot free by RCU, and only ours and mempools
 * have a reserve.
 */
struct pool_ops {
	bool (*create)(struct pool *pool, const char *name);
	void (*destroy)(struct pool *pool);
	void *(*alloc)(struct pool *pool, gfp_t gfp);
	void (*free)(struct pool *pool, void *obj);
	void (*free_rcu)(struct pool *pool, struct retiree *obj);
	void (*shrink)(struct pool *pool);
	int (*set_reserve)(struct pool *pool, unsigned long n);
};

/* It stays where it was when it was made. */
struct pool {
	const struct pool_ops *ops;
	unsigned int traits;
	unsigned int size;
	void *handle;		/* from here on, the side's own */
	void *backing;
};

const struct pool_ops *slab_ops(unsigned int traits);
const struct pool_ops *our_ops(unsigned int traits);
const struct pool_ops *dropin_ops(unsigned int traits);

/* One command of the script. */
struct job {
	struct pool pool;	/* described, but not made */
	unsigned long n;	/* each load says of what */
	long results[2];
};

struct load {
	const char *name;
	int (*run)(struct job *job);
};

extern const struct load held_loads[], scarce_loads[], flood_loads[], weight_loads[],
			 crowd_loads[], cost_loads[], neighbour_loads[];
extern struct completion dtors_unblocked;

void held_end(void);
void crowd_end(void);
void neighbour_end(void);

/* main.c */
int pool_create(struct pool *pool);

static inline void pool_destroy(struct pool *pool)
{
	pool->ops->destroy(pool);
}

static inline void *pool_alloc(struct pool *pool, gfp_t gfp)
{
	return pool->ops->alloc(pool, gfp);
}

static inline void pool_free(struct pool *pool, void *obj)
{
	pool->ops->free(pool, obj);
}

static inline void pool_touch(struct pool *pool)
{
	void *obj = pool_alloc(pool, GFP_KERNEL);

	if (obj)
		pool_free(pool, obj);
}

/* meter.c */
long pages_in_buddy(void);
long pages_free(void);
long pages_used(void);
long pages_used_at_rest(void);
long blocks_free(unsigned int order);
u64 busy_ns(void);

/* burst.c: many objects of one pool. A NULL is a place with no object. */
struct burst {
	struct pool *pool;
	unsigned long count;
	void **objs;
};

int burst_init(struct burst *burst, struct pool *pool, unsigned long count);
int burst_fill(struct burst *burst);
void burst_shuffle(struct burst *burst);
void burst_free_one(struct burst *burst, unsigned long i);
void burst_free(struct burst *burst);
void burst_end(struct burst *burst);
int with_burst(struct job *job, unsigned long count,
	       int (*load)(struct job *job, struct burst *burst, long used_before));

/* hog.c */
long hog_take(gfp_t gfp, unsigned int order, long pages);
void hog_leave(long pages);
void hog_exhaust(void);
void hog_fragment(long pages);
void hog_release(void);

/* team.c: kernel threads that each run @work once. */
struct team {
	void (*work)(struct team *team);
	unsigned int size;
	struct task_struct **tasks;
	atomic_t working;
	struct completion done;
};

int team_create(struct team *team, unsigned int size, void (*work)(struct team *team));
void team_start(struct team *team);
void team_end(struct team *team);

#endif /* OBJPOOL_COMPARE_H */
