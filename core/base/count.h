/* SPDX-License-Identifier: GPL-2.0 */
/* The calls that no magazine or loan has counted. */
#ifndef OBJPOOL_COUNT_H
#define OBJPOOL_COUNT_H

#include <linux/atomic.h>
#include <linux/percpu.h>
#include <asm/local64.h>

/* Not this_cpu_add(), which on some architectures loses an NMI's update. */
struct objpool_cpu_counts {
	local64_t allocs, frees;
};

struct objpool_counts {
	struct objpool_cpu_counts __percpu *cpus;
	atomic_t __percpu *unbooked;		/* see objpool_skip_charge(); it may wrap */
	atomic64_t failures;
	atomic_long_t large, large_bytes;	/* a heap's live objects that are in no slab */
};

static inline int objpool_counts_create(struct objpool_counts *counts, gfp_t gfp)
{
	counts->cpus = alloc_percpu_gfp(struct objpool_cpu_counts, gfp);
	counts->unbooked = alloc_percpu_gfp(atomic_t, gfp);
	return counts->cpus && counts->unbooked ? 0 : -ENOMEM;
}

static inline void objpool_counts_destroy(struct objpool_counts *counts)
{
	free_percpu(counts->unbooked);
	free_percpu(counts->cpus);
}

static inline void objpool_count_allocs(struct objpool_counts *counts, long n)
{
	local64_add(n, &get_cpu_ptr(counts->cpus)->allocs);
	put_cpu_ptr(counts->cpus);
}

/* With -1, take back a free that was counted and then turned out to be none. */
static inline void objpool_count_frees(struct objpool_counts *counts, long n)
{
	local64_add(n, &get_cpu_ptr(counts->cpus)->frees);
	put_cpu_ptr(counts->cpus);
}

static inline void objpool_note_skipped_charge(struct objpool_counts *counts, long n)
{
	lockdep_assert_preemption_disabled();
	atomic_add(n, this_cpu_ptr(counts->unbooked));
}

static inline void objpool_count_failures(struct objpool_counts *counts, long n)
{
	atomic64_add(n, &counts->failures);
}

#endif /* OBJPOOL_COUNT_H */
