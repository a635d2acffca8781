/* SPDX-License-Identifier: GPL-2.0 */
/* The benchmark runs patterns on allocators. docs/performance.md has the method. */
#ifndef OBJPOOL_BENCH_H
#define OBJPOOL_BENCH_H

#include <linux/types.h>

#define BENCH_MAX_RUNS	31

/* The reserve of the allocators that have one. */
#define BENCH_RESERVE	16

/**
 * struct bench_job - what one CPU is to do
 * @pool: the allocator's handle
 * @size: of an object
 * @count: objects held at once
 * @rounds: how often to get and free them
 * @objs: room for @count objects
 * @order: a permutation of the indexes of @objs
 */
struct bench_job {
	void *pool;
	size_t size;
	unsigned long count;
	unsigned long rounds;
	void **objs;
	const u32 *order;
};

/* Returns false, having freed what it got, if an allocation failed. */
typedef bool bench_loop(const struct bench_job *job);

/* The loops of loops.h, compiled for one allocator. */
struct bench_loops {
	bench_loop *one, *atomic, *held, *random, *fill;
	void (*drain)(const struct bench_job *job);
};

/**
 * struct bench_allocator - one contestant
 * @name: as the allocators parameter gives it
 * @create: returns a handle that can have @most objects live, or NULL. If there
 *	is no @create, this kernel lacks the allocator.
 * @destroy: undoes @create
 * @loops: its loops
 * @bulk: its bulk loop, if it has bulk calls
 * @one_cpu: it is unsafe on several CPUs
 * @compact: does what it can to give memory back while the job's objects are live
 * @size: the only size that it serves, or 0. Entries for other sizes may have the same name.
 */
struct bench_allocator {
	const char *name;
	void *(*create)(size_t size, unsigned long most);
	void (*destroy)(void *pool);
	const struct bench_loops *loops;
	bench_loop *bulk;
	bool one_cpu;
	void (*compact)(const struct bench_job *job);
	size_t size;
};

/* Each list ends with an entry that has no name. */
extern const struct bench_allocator bench_ours[], bench_dropin[], bench_slab[], bench_prealloc[];
extern const struct bench_allocator bench_typed[];

/**
 * struct bench_case - one pattern on one allocator at one size
 * @pattern: its name, with the count
 * @allocator: the allocator
 * @size: of an object
 * @count: the pattern's number of objects
 * @runs: how many samples to take
 * @sample_ns: the least that a sample should last
 */
struct bench_case {
	const char *pattern;
	const struct bench_allocator *allocator;
	size_t size;
	unsigned long count;
	unsigned int runs;
	u64 sample_ns;
};

/* Runs @job once, and returns the nanoseconds that it took or an error. */
typedef s64 bench_sampler(const struct bench_case *c, const struct bench_job *job);

/* slab.c: kmalloc() and kfree() as the core kernel calls them, without the drop-in header */
void *bench_core_kmalloc(size_t size, gfp_t gfp);
void bench_core_kfree(const void *obj);

/* fair.c, which is only for user-mode Linux */
bool bench_kernel_is_fair(void);

/* main.c */
void bench_report(const struct bench_case *c, const char *stage, const char *unit,
		  u64 *hundredths, unsigned int n);

/* timed.c */
void bench_shuffle(u32 *order, unsigned long n, u64 seed);
int bench_time(const struct bench_case *c, bench_sampler *sample, unsigned int shares);

/* The patterns. Each reports its figures, and returns 0, -EOPNOTSUPP or another error. */
int bench_one(const struct bench_case *c);
int bench_held(const struct bench_case *c);
int bench_random(const struct bench_case *c);
int bench_bulk(const struct bench_case *c);
int bench_softirq(const struct bench_case *c);
int bench_classic(const struct bench_case *c);
int bench_retired(const struct bench_case *c);
int bench_remote(const struct bench_case *c);
int bench_handed(const struct bench_case *c);
int bench_parallel(const struct bench_case *c);
int bench_memory(const struct bench_case *c);
int bench_burst(const struct bench_case *c);

#endif /* OBJPOOL_BENCH_H */
