// SPDX-License-Identifier: GPL-2.0
/* Loads on a machine whose memory, or whose large blocks, something else has taken. */

#include <linux/mm.h>
#include <linux/sched/mm.h>

#include "compare.h"
#include "tests/famine.h"

#define BURST_BYTES	(100 * SZ_1M)

/* An allocation that has not returned after this long is waiting for the hog. */
#define STALL_TIME	(10 * HZ)

static int take_freed(struct job *job, struct burst *burst, long used_before)
{
	int err = burst_fill(burst);

	for (unsigned long cycle = 0; !err && cycle < job->n; cycle++) {
		burst_free(burst);
		err = burst_fill(burst);
	}
	hog_leave(0);
	burst_free(burst);
	job->results[0] = KIB(hog_take(GFP_AT_ONCE, 0, BURST_BYTES / PAGE_SIZE));
	hog_release();
	return err;
}

/*
 * Cycle N times through a burst. Then free it with all other memory taken, and ask for as much
 * with GFP_ATOMIC. Gives the KiB that this got, and those of the machine.
 */
static int atomic(struct job *job)
{
	return with_burst(job, BURST_BYTES / job->pool.size, take_freed);
}

static int count_blocks(struct job *job, struct burst *burst, long used_before)
{
	int err;

	hog_fragment(pages_free() * 3 / 4);
	err = burst_fill(burst);
	job->results[0] = blocks_free(3);
	job->results[1] = blocks_free(9);
	hog_release();
	return err;
}

/*
 * Break up three quarters of free memory, as time does, and grow a cache to N MiB. Gives the
 * blocks of order 3 and of order 9 that are left.
 */
static int blocks(struct job *job)
{
	return with_burst(job, job->n * SZ_1M / job->pool.size, count_blocks);
}

static void begin_famine(void)
{
	register_oom_notifier(&no_killing);
	hog_exhaust();
}

static void end_famine(void)
{
	hog_release();
	unregister_oom_notifier(&no_killing);
}

static int take_as_reclaimer(struct job *job, struct burst *burst, long used_before)
{
	unsigned int flags;
	unsigned long got;
	long reserves;

	begin_famine();
	reserves = pages_free();
	flags = memalloc_noreclaim_save();
	for (got = 0; got < burst->count; got++) {
		burst->objs[got] = pool_alloc(burst->pool, GFP_KERNEL | __GFP_NOWARN);
		if (!burst->objs[got])
			break;
	}
	/* Any pages that the pool left count too, but not those out of this task's reach. */
	hog_take(GFP_KERNEL, 0, LONG_MAX);
	reserves -= pages_free();
	memalloc_noreclaim_restore(flags);
	end_famine();
	job->results[0] = reserves > 0 ? 100 * got * job->pool.size / (reserves * PAGE_SIZE) : 0;
	return 0;
}

/*
 * With memory exhausted, a PF_MEMALLOC task asks for N objects. Gives the percentage of its
 * reserves that it got so. Their size varies by a third, with what is left on its CPU's lists.
 */
static int memalloc(struct job *job)
{
	return with_burst(job, job->n, take_as_reclaimer);
}

struct insister {
	struct team team;
	struct burst *burst;
	unsigned long got;
};

static void insist(struct team *team)
{
	struct insister *insister = container_of(team, struct insister, team);
	struct burst *burst = insister->burst;

	for (unsigned long i = 0; i < burst->count; i++) {
		burst->objs[i] = pool_alloc(burst->pool, GFP_KERNEL | __GFP_NOFAIL);
		if (!burst->objs[i])
			break;
		WRITE_ONCE(insister->got, i + 1);
	}
}

static int take_without_fail(struct job *job, struct burst *burst, long used_before)
{
	struct insister insister = { .burst = burst };
	int err = team_create(&insister.team, 1, insist);
	unsigned long seen;

	if (err)
		return err;
	begin_famine();
	team_start(&insister.team);
	do {
		seen = READ_ONCE(insister.got);
		wait_for_completion_timeout(&insister.team.done, STALL_TIME);
	} while (READ_ONCE(insister.got) != seen);
	end_famine();

	job->results[0] = seen;
	wait_for_completion(&insister.team.done);
	team_end(&insister.team);
	return 0;
}

/* Gives how many of N objects __GFP_NOFAIL gets with memory exhausted, before it stalls. */
static int nofail(struct job *job)
{
	return with_burst(job, job->n, take_without_fail);
}

/* Take all memory but N MiB, until "relent". */
static int squeeze(struct job *job)
{
	hog_leave(PAGES(job->n));
	return 0;
}

static int relent(struct job *job)
{
	hog_release();
	return 0;
}

const struct load scarce_loads[] = {
	{ "atomic", atomic },
	{ "blocks", blocks },
	{ "memalloc", memalloc },
	{ "nofail", nofail },
	{ "squeeze", squeeze },
	{ "relent", relent },
	{}
};
