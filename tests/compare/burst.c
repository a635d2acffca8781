// SPDX-License-Identifier: GPL-2.0
/* Many objects of one pool, allocated and freed together. */

#include <linux/prandom.h>
#include <linux/sched.h>
#include <linux/vmalloc.h>

#include "compare.h"

int burst_init(struct burst *burst, struct pool *pool, unsigned long count)
{
	burst->pool = pool;
	burst->count = count;
	burst->objs = vcalloc(count, sizeof(*burst->objs));
	return burst->objs ? 0 : -ENOMEM;
}

/* Put an object in each place that has none. */
int burst_fill(struct burst *burst)
{
	for (unsigned long i = 0; i < burst->count; i++) {
		if (!burst->objs[i])
			burst->objs[i] = pool_alloc(burst->pool, GFP_KERNEL);
		if (!burst->objs[i])
			return -ENOMEM;
		cond_resched();
	}
	return 0;
}

/* In the same way each time, and so for both sides. */
void burst_shuffle(struct burst *burst)
{
	struct rnd_state random;

	prandom_seed_state(&random, burst->count);
	for (unsigned long left = burst->count; left > 1; left--) {
		unsigned long pick = prandom_u32_state(&random) % left;

		swap(burst->objs[left - 1], burst->objs[pick]);
	}
}

void burst_free_one(struct burst *burst, unsigned long i)
{
	if (burst->objs[i])
		pool_free(burst->pool, burst->objs[i]);
	burst->objs[i] = NULL;
	cond_resched();
}

void burst_free(struct burst *burst)
{
	for (unsigned long i = 0; i < burst->count; i++)
		burst_free_one(burst, i);
}

void burst_end(struct burst *burst)
{
	burst_free(burst);
	vfree(burst->objs);
}

/* Run @load with the job's pool and @count places. It is told the pages used before the pool. */
int with_burst(struct job *job, unsigned long count,
	       int (*load)(struct job *job, struct burst *burst, long used_before))
{
	struct burst burst;
	long used_before;
	int err;

	err = burst_init(&burst, &job->pool, count);
	if (err)
		return err;
	used_before = pages_used_at_rest();
	err = pool_create(&job->pool);
	if (!err) {
		err = load(job, &burst, used_before);
		burst_free(&burst);
		pool_destroy(&job->pool);
	}
	burst_end(&burst);
	return err;
}
