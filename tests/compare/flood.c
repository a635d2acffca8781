// SPDX-License-Identifier: GPL-2.0
/* Threads that do nothing but allocate and free by RCU. */

#include <linux/sched.h>

#include "compare.h"

#define THREADS		4
#define STRIDE		256		/* objects between two weighings */
#define LAST_PAGES	PAGES(32)	/* a flood stops here, short of the OOM killer */

struct flood {
	struct team team;
	struct pool *pool;
	gfp_t gfp;
	atomic_long_t left;
	atomic_long_t least_free;
	atomic_long_t failures;
};

static bool note_free_pages(struct flood *flood)
{
	long least = atomic_long_read(&flood->least_free), now = pages_free();

	while (now < least && !atomic_long_try_cmpxchg(&flood->least_free, &least, now))
		;
	return min(now, least) > LAST_PAGES;
}

static void pour(struct team *team)
{
	struct flood *flood = container_of(team, struct flood, team);

	while (note_free_pages(flood) && atomic_long_sub_return(STRIDE, &flood->left) >= 0) {
		for (int i = 0; i < STRIDE; i++) {
			struct retiree *obj = pool_alloc(flood->pool, flood->gfp);

			if (obj)
				flood->pool->ops->free_rcu(flood->pool, obj);
			else
				atomic_long_inc(&flood->failures);
		}
		/* Under -icount, QEMU may else stall the other CPU, and so RCU, for a second. */
		cpu_relax();
		cond_resched();
	}
}

/* Pass N objects through the cache. Gives the most KiB that it took, and the calls that failed. */
static int run_flood(struct job *job, gfp_t gfp)
{
	struct flood flood = { .pool = &job->pool, .gfp = gfp, .left = ATOMIC_LONG_INIT(job->n) };
	long free_before;
	int err;

	err = team_create(&flood.team, THREADS, pour);
	if (err)
		return err;
	pages_used_at_rest();
	free_before = pages_free();
	atomic_long_set(&flood.least_free, free_before);

	err = pool_create(&job->pool);
	if (!err) {
		team_start(&flood.team);
		wait_for_completion(&flood.team.done);
		job->results[0] = KIB(free_before - atomic_long_read(&flood.least_free));
		job->results[1] = atomic_long_read(&flood.failures);
		/* Before 6.12, kmem_cache_destroy() does not wait for kfree_rcu(). */
		pages_used_at_rest();
		pool_destroy(&job->pool);
	}
	team_end(&flood.team);
	return err;
}

static int flood_kernel(struct job *job)
{
	return run_flood(job, GFP_KERNEL);
}

static int flood_atomic(struct job *job)
{
	return run_flood(job, GFP_ATOMIC | __GFP_NOWARN);
}

const struct load flood_loads[] = {
	{ "flood-kernel", flood_kernel },
	{ "flood-atomic", flood_atomic },
	{}
};
