// SPDX-License-Identifier: GPL-2.0
/* Makes a crowd of kmem_caches, and counts the dearest of them, and kmalloc() beside them. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/math64.h>
#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "matrix.h"

#define PAIRS	100	/* in a sample */
#define SAMPLES	3	/* of which the first warms the cache, and an interrupt may spoil another */

/* Each is in another of kmalloc()'s caches, which the header must tell from its own. */
static const unsigned int kmalloc_sizes[] = { 8, 16, 32, 64, 96, 128, 192, 256, 512, 1024 };

static u64 least_instructions(matrix_loop *loop, const struct matrix_job *job)
{
	u64 least = U64_MAX;

	for (int i = 0; i < SAMPLES; i++) {
		u64 start = ktime_get_ns();

		if (loop(job))
			least = min(least, ktime_get_ns() - start);
	}
	cond_resched();
	return least;
}

/* Hundredths of an instruction for an allocation and its free, less the reading of the clock. */
static u64 count_pair(const struct matrix_call *call, void *handle, size_t size)
{
	struct matrix_job job = { .handle = handle, .size = size, .gfp = GFP_KERNEL };
	u64 empty = least_instructions(call->irqs_on.churn, &job);

	job.count = PAIRS;
	return div_u64(least_instructions(call->irqs_on.churn, &job) - empty, PAIRS) * 100;
}

/* Logs the figures. scripts/rig/bench_counts.py reads the lines. */
static void report(const struct matrix_allocator *allocator, const struct matrix_pool *pools,
		   unsigned int caches)
{
	const struct matrix_call *alloc = matrix_find_call(allocator, "alloc");
	const struct matrix_call *unrelated = matrix_find_call(allocator, "kmalloc");
	u64 dearest = 0;

	for (unsigned int i = 0; i < caches; i++)
		dearest = max(dearest, count_pair(alloc, pools[i].handle, pools[i].size));
	pr_info("%s %u dearest = %llu\n", allocator->name, caches, dearest);
	for (int i = 0; i < ARRAY_SIZE(kmalloc_sizes); i++)
		pr_info("%s %u kmalloc-%u = %llu\n", allocator->name, caches, kmalloc_sizes[i],
			count_pair(unrelated, NULL, kmalloc_sizes[i]));
}

/* @allocator is slab or the header. */
int matrix_count_crowd(const struct matrix_allocator *allocator, unsigned int caches)
{
	struct matrix_pool *pools = kvcalloc(caches, sizeof(*pools), GFP_KERNEL | __GFP_NOWARN);
	unsigned int made = 0;
	bool good = pools;

	for (; good && made < caches; made++) {
		pools[made].traits = MATRIX_MERGEABLE;
		pools[made].size = MATRIX_SIZE;
		good = allocator->create(&pools[made]);
	}
	if (good)
		report(allocator, pools, caches);
	while (made--)
		allocator->destroy(&pools[made]);
	kvfree(pools);
	return good ? 0 : -ENOMEM;
}
