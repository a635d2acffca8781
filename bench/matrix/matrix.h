/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The matrix sets each way to use objpool beside what a user would otherwise call. Each such pair
 * is a cell. This module counts the instructions of one side of a cell at a time, and
 * scripts/rig/bench_cells.py says which sides there are.
 */
#ifndef OBJPOOL_MATRIX_H
#define OBJPOOL_MATRIX_H

#include <linux/bits.h>
#include <linux/gfp.h>
#include <linux/types.h>

#define MATRIX_SIZE		64	/* of an object, unless it is a page or large */
#define MATRIX_LARGE_SIZE	8192
#define MATRIX_RESERVE		16
#define MATRIX_BULK		20	/* objects in a bulk call */

/* What a pool is like. An allocator ignores the traits that it cannot have. */
enum matrix_trait {
	MATRIX_CTOR		= BIT(0),
	MATRIX_TYPESAFE		= BIT(1),
	MATRIX_ACCOUNT		= BIT(2),
	MATRIX_RESERVED		= BIT(3),
	MATRIX_FAR_LIMIT	= BIT(4),
	MATRIX_NEAR_LIMIT	= BIT(5),
	MATRIX_FIXED		= BIT(6),
	MATRIX_LARGE		= BIT(7),
	MATRIX_OPAQUE		= BIT(8),
	MATRIX_ATOMIC_PUT	= BIT(15),
	MATRIX_MEMPOOL		= BIT(9),
	MATRIX_CLIENT		= BIT(10),	/* a mempool with the functions of client.c */
	MATRIX_MERGEABLE	= BIT(11),	/* slab may merge the kmem_cache with another */
};

struct matrix_object {
	struct rcu_head rcu;
	u8 rest[MATRIX_SIZE - sizeof(struct rcu_head)];
};

/**
 * struct matrix_pool - a cache, heap or mempool that is being measured
 * @traits: of enum matrix_trait
 * @most: objects that will be live at once
 * @size: of an object
 * @handle: what the calls take as their first argument
 * @slab: the kmem_cache that the objects come from, if there is one
 */
struct matrix_pool {
	unsigned int traits;
	unsigned long most;
	size_t size;
	void *handle;
	struct kmem_cache *slab;
};

/**
 * struct matrix_job - the arguments of a loop
 * @handle: the pool's
 * @size: of an object
 * @gfp: the mask of each allocation
 * @node: for the calls that take one
 * @count: how many objects to get or to free; a multiple of MATRIX_BULK
 * @objs: room for them
 */
struct matrix_job {
	void *handle;
	size_t size;
	gfp_t gfp;
	int node;
	unsigned long count;
	void **objs;
};

/* Returns false, having freed what it got, if an allocation failed. */
typedef bool matrix_loop(const struct matrix_job *job);

/**
 * struct matrix_loops - the loops of loops.h, compiled for one allocation call and its free
 * @churn: frees each object as soon as it has it
 * @fill: gets all the objects
 * @drain: frees them
 */
struct matrix_loops {
	matrix_loop *churn, *fill, *drain;
};

/* An allocation call and its free. The second loops turn interrupts off around each call. */
struct matrix_call {
	const char *name;
	struct matrix_loops irqs_on, irqs_off;
};

/**
 * struct matrix_allocator - one way into objpool, or one of the kernel's allocators
 * @name: as a request gives it
 * @size: of its objects, unless they are large
 * @create: sets the pool's handle, or returns false
 * @destroy: undoes @create, also one that has failed
 * @await_rcu: returns once all that was freed by RCU is free. NULL if it has no such call.
 * @calls: ends with NULL
 */
struct matrix_allocator {
	const char *name;
	size_t size;
	bool (*create)(struct matrix_pool *pool);
	void (*destroy)(struct matrix_pool *pool);
	void (*await_rcu)(struct matrix_pool *pool);
	const struct matrix_call *const *calls;
};

extern const struct matrix_allocator matrix_own, matrix_slab_store, matrix_page_store,
	matrix_client_store, matrix_heap, matrix_header, matrix_slab, matrix_kmalloc, matrix_page;

enum matrix_context { MATRIX_TASK, MATRIX_SOFTIRQ, MATRIX_IRQS_OFF };
enum matrix_pattern { MATRIX_ONE, MATRIX_MANY, MATRIX_GROWING };

/* One side of a cell. */
struct matrix_side {
	const struct matrix_allocator *allocator;
	const struct matrix_call *call;
	enum matrix_context context;
	enum matrix_pattern pattern;
	unsigned int traits;
	gfp_t gfp;
	int node;
};

/* count.c */
long matrix_count(const struct matrix_side *side);

/* crowd.c */
int matrix_count_crowd(const struct matrix_allocator *allocator, unsigned int caches);

/* idle.c */
bool matrix_idle_start(void);
void matrix_idle_stop(void);
u64 matrix_idle_ns(void);

/* main.c */
const struct matrix_call *matrix_find_call(const struct matrix_allocator *allocator,
					   const char *name);

/* client.c */
extern const struct objpool_store matrix_store, matrix_atomic_store, matrix_opaque_store;
void *matrix_client_alloc(gfp_t gfp, void *slab);
void matrix_client_free(void *obj, void *slab);

/* slab.c */
struct kmem_cache *matrix_create_slab(const struct matrix_pool *pool);
void matrix_await_kfree_rcu(struct matrix_pool *pool);

/* The work of a ctor, on either side. */
static inline void matrix_construct(void *obj)
{
	((struct matrix_object *)obj)->rest[0] = 1;
}

#endif /* OBJPOOL_MATRIX_H */
