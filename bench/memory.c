// SPDX-License-Identifier: GPL-2.0
/* The memory and burst patterns: how many bytes an allocator holds. */

#include <linux/delay.h>
#include <linux/math64.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/vmstat.h>

#include "bench.h"

/* Long enough for an allocator that gives memory back in the background. */
#define STAGE_SECONDS	15

/* Each round of churn replaces a quarter of the survivors. */
#define CHURN_ROUNDS	50

/*
 * The page allocator's free pages, with those on its per-CPU lists. No
 * allocator is asked what it holds, so descriptors and caches of its own count.
 */
static long free_pages_now(void)
{
	long pages = 0;
	int node, cpu;

	for_each_online_node(node) {
		struct zone *zones = NODE_DATA(node)->node_zones;

		for (struct zone *zone = zones; zone < zones + MAX_NR_ZONES; zone++) {
			if (!populated_zone(zone))
				continue;
			pages += zone_page_state_snapshot(zone, NR_FREE_PAGES);
			for_each_online_cpu(cpu)
				pages += READ_ONCE(per_cpu_ptr(zone->per_cpu_pageset, cpu)->count);
		}
	}
	return pages;
}

static void report(const struct bench_case *c, const char *stage, long free_before,
		   unsigned long live)
{
	u64 pages = max(free_before - free_pages_now(), 0L);
	u64 hundredths = div64_u64(pages * PAGE_SIZE * 100, live);

	bench_report(c, stage, "bytes", &hundredths, 1);
}

/* Frees all but @keep of @job's objects, chosen at random. Returns a job for the gap. */
static struct bench_job thin_out(const struct bench_loops *loops, const struct bench_job *job,
				 unsigned long keep, u32 *order, u64 seed)
{
	struct bench_job gap = *job;

	bench_shuffle(order, job->count, seed);
	for (unsigned long i = 0; i < job->count; i++)
		swap(job->objs[i], job->objs[order[i]]);
	gap.objs += keep;
	gap.count -= keep;
	loops->drain(&gap);
	return gap;
}

static int weigh(const struct bench_case *c, struct bench_job *job, u32 *order, long free_before)
{
	const struct bench_loops *loops = c->allocator->loops;
	unsigned long survivors = DIV_ROUND_UP(job->count, 10);

	if (!loops->fill(job))
		return -ENOMEM;
	msleep(20);
	report(c, ":full", free_before, job->count);

	thin_out(loops, job, survivors, order, 0);
	job->count = survivors;
	for (int round = 1; round <= CHURN_ROUNDS; round++) {
		struct bench_job gap = thin_out(loops, job, survivors * 3 / 4, order, round);

		if (!loops->fill(&gap)) {
			job->count -= gap.count;
			loops->drain(job);
			return -ENOMEM;
		}
		msleep(STAGE_SECONDS * MSEC_PER_SEC / CHURN_ROUNDS);
	}
	report(c, ":churned", free_before, survivors);

	ssleep(STAGE_SECONDS);
	report(c, ":idle", free_before, survivors);
	loops->drain(job);
	return 0;
}

/* What happens before each second's figure. scripts/rig/bench_results.py has these too. */
enum { FILL_AT = 1, THIN_AT = 5, COMPACT_FROM = 11, PASSES = 3, LAST_SECOND = 15 };

/* Report all the bytes held, second by second, through a burst of which 1 in 20 survives. */
static int follow(const struct bench_case *c, struct bench_job *job, u32 *order, long free_before)
{
	const struct bench_loops *loops = c->allocator->loops;
	char stage[8];

	for (int second = 0; second <= LAST_SECOND; second++) {
		if (second == FILL_AT && !loops->fill(job))
			return -ENOMEM;
		if (second == THIN_AT)
			job->count -= thin_out(loops, job, job->count / 20, order, 0).count;
		if (second >= COMPACT_FROM && second < COMPACT_FROM + PASSES)
			c->allocator->compact(job);
		ssleep(1);
		snprintf(stage, sizeof(stage), ":%d", second);
		report(c, stage, free_before, 1);
	}
	loops->drain(job);
	return 0;
}

static int with_pool(const struct bench_case *c,
		     int (*measure)(const struct bench_case *c, struct bench_job *job, u32 *order,
				    long free_before))
{
	struct bench_job job = { .size = c->size, .count = c->count };
	u32 *order = kvmalloc_array(c->count, sizeof(*order), GFP_KERNEL);
	int err = -ENOMEM;
	long free_before;

	job.objs = kvmalloc_array(c->count, sizeof(*job.objs), GFP_KERNEL);
	/* What the case before this one freed must not be credited to it. */
	ssleep(STAGE_SECONDS);
	free_before = free_pages_now();
	if (order && job.objs)
		job.pool = c->allocator->create(c->size, c->count);
	if (job.pool) {
		err = measure(c, &job, order, free_before);
		c->allocator->destroy(job.pool);
	}
	kvfree(job.objs);
	kvfree(order);
	return err;
}

int bench_memory(const struct bench_case *c)
{
	return with_pool(c, weigh);
}

int bench_burst(const struct bench_case *c)
{
	return c->allocator->compact ? with_pool(c, follow) : -EOPNOTSUPP;
}
