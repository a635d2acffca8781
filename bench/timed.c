// SPDX-License-Identifier: GPL-2.0
/* How a pattern is timed, and the patterns that use one CPU. */

#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/interrupt.h>
#include <linux/kernel_stat.h>
#include <linux/math64.h>
#include <linux/mm.h>
#include <linux/prandom.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/tick.h>
#include <linux/timekeeping.h>

#include "bench.h"
#include "compat.h"

/* Fills @order with a permutation that depends only on @n and @seed. */
void bench_shuffle(u32 *order, unsigned long n, u64 seed)
{
	struct rnd_state random;

	prandom_seed_state(&random, seed);
	for (u32 i = 0; i < n; i++) {
		u32 other = reciprocal_scale(prandom_u32_state(&random), i + 1);

		order[i] = i;
		swap(order[i], order[other]);
	}
}

/* Lets workers do what the last sample asked of them. */
static void pause_briefly(void)
{
	usleep_range(500, 600);
}

/*
 * Reports the time of one allocation and free. Two passes warm the pool.
 * A pass that is too short raises the number of rounds and starts the samples
 * afresh, since any before it were long enough only through some stall.
 */
static int take_samples(const struct bench_case *c, bench_sampler *sample, struct bench_job *job,
			unsigned int passes)
{
	u64 hundredths[BENCH_MAX_RUNS];
	unsigned int n = 0;
	s64 ns;

	job->rounds = DIV_ROUND_UP(1024, job->count);
	ns = sample(c, job);
	if (ns >= 0)
		ns = sample(c, job);
	while (ns >= 0 && n < c->runs) {
		pause_briefly();
		ns = sample(c, job);
		if (ns >= 0 && ns < c->sample_ns) {
			job->rounds *= min(div64_u64(c->sample_ns * 3 / 2, ns + 1) + 1, 64ULL);
			n = 0;
			continue;
		}
		hundredths[n++] = div64_u64(ns * 100, (u64)job->rounds * job->count * passes);
	}
	if (ns < 0)
		return ns;
	bench_report(c, "", "ns", hundredths, n);
	return 0;
}

/* Times @sample on a warm pool. The job has room for @shares times the case's count. */
int bench_time(const struct bench_case *c, bench_sampler *sample, unsigned int shares)
{
	struct bench_job job = { .size = c->size, .count = c->count };
	u32 *order = kvmalloc_array(c->count, sizeof(*order), GFP_KERNEL);
	int err = -ENOMEM;

	job.order = order;
	job.objs = kvmalloc_array(c->count * shares, sizeof(*job.objs), GFP_KERNEL);
	if (order && job.objs)
		job.pool = c->allocator->create(c->size, c->count * shares);
	if (job.pool) {
		bench_shuffle(order, c->count, 1);
		err = take_samples(c, sample, &job, 1);
		c->allocator->destroy(job.pool);
	}
	kvfree(job.objs);
	kvfree(order);
	return err;
}

static s64 time_loop(bench_loop *loop, const struct bench_job *job)
{
	u64 start = ktime_get_ns();

	if (!loop(job))
		return -ENOMEM;
	return ktime_get_ns() - start;
}

static s64 sample_one(const struct bench_case *c, const struct bench_job *job)
{
	return time_loop(c->allocator->loops->one, job);
}

int bench_one(const struct bench_case *c)
{
	return bench_time(c, sample_one, 1);
}

static s64 sample_held(const struct bench_case *c, const struct bench_job *job)
{
	return time_loop(c->allocator->loops->held, job);
}

int bench_held(const struct bench_case *c)
{
	return bench_time(c, sample_held, 1);
}

static s64 sample_random(const struct bench_case *c, const struct bench_job *job)
{
	return time_loop(c->allocator->loops->random, job);
}

int bench_random(const struct bench_case *c)
{
	return bench_time(c, sample_random, 1);
}

static s64 sample_bulk(const struct bench_case *c, const struct bench_job *job)
{
	return time_loop(c->allocator->bulk, job);
}

int bench_bulk(const struct bench_case *c)
{
	return c->allocator->bulk ? bench_time(c, sample_bulk, 1) : -EOPNOTSUPP;
}

struct softirq_sample {
	struct tasklet_struct tasklet;
	struct completion done;
	bench_loop *loop;
	const struct bench_job *job;
	s64 ns;
};

static void run_in_softirq(struct tasklet_struct *tasklet)
{
	struct softirq_sample *sample = from_tasklet(sample, tasklet, tasklet);

	sample->ns = time_loop(sample->loop, sample->job);
	complete(&sample->done);
}

static s64 sample_softirq(const struct bench_case *c, const struct bench_job *job)
{
	struct softirq_sample sample = { .loop = c->allocator->loops->atomic, .job = job };

	init_completion(&sample.done);
	tasklet_setup(&sample.tasklet, run_in_softirq);
	tasklet_schedule(&sample.tasklet);
	wait_for_completion(&sample.done);
	tasklet_kill(&sample.tasklet);
	return sample.ns;
}

int bench_softirq(const struct bench_case *c)
{
	return bench_time(c, sample_softirq, 1);
}

/*
 * This task's CPU time, which the scheduler brings up to date when the task
 * sleeps. User-mode Linux keeps it only in ticks, so there it is elapsed time.
 */
static u64 cpu_time_ns(void)
{
	if (IS_ENABLED(CONFIG_UML))
		return ktime_get_ns();
	pause_briefly();
	return current->se.sum_exec_runtime;
}

#define CLASSIC_PASSES	2

static s64 sample_classic(const struct bench_case *c, const struct bench_job *job)
{
	struct bench_job life = *job;
	u64 start = cpu_time_ns();

	life.rounds = CLASSIC_PASSES;
	for (unsigned long i = 0; i < job->rounds; i++) {
		bool done;

		life.pool = c->allocator->create(c->size, c->count);
		if (!life.pool)
			return -ENOMEM;
		done = c->allocator->loops->held(&life);
		c->allocator->destroy(life.pool);
		if (!done)
			return -ENOMEM;
	}
	return cpu_time_ns() - start;
}

/* A pool's whole life: create it, twice get and free all the objects, destroy it. */
int bench_classic(const struct bench_case *c)
{
	struct bench_job job = { .size = c->size, .count = c->count };
	int err;

	job.objs = kvmalloc_array(c->count, sizeof(*job.objs), GFP_KERNEL);
	if (!job.objs)
		return -ENOMEM;
	err = take_samples(c, sample_classic, &job, CLASSIC_PASSES);
	kvfree(job.objs);
	return err;
}

#define RETIRED_STRIDE	256UL	/* objects between two chances for RCU's workers to run */

/* The time of every task and interrupt, on all CPUs. On user-mode Linux, elapsed time. */
static u64 busy_ns(void)
{
	u64 sum = 0;
	int cpu;

	if (IS_ENABLED(CONFIG_UML))
		return ktime_get_ns();
	for_each_online_cpu(cpu)
		sum += ktime_get_ns() - get_cpu_idle_time_us(cpu, NULL) * NSEC_PER_USEC;
	return sum;
}

static s64 sample_retired(const struct bench_case *c, const struct bench_job *job)
{
	unsigned long left = job->rounds * job->count;
	struct bench_job stride = *job;
	u64 start = busy_ns();

	stride.pool = c->allocator->create(c->size, c->count);
	if (!stride.pool)
		return -ENOMEM;
	for (; left; left -= stride.rounds) {
		stride.rounds = min(left, RETIRED_STRIDE);
		if (!c->allocator->loops->one(&stride))
			break;
		cond_resched();
	}
	c->allocator->destroy(stride.pool);
	return left ? -ENOMEM : busy_ns() - start;
}

/*
 * For an allocator that frees by RCU, where other tasks do half the work. This
 * counts all that the machine does until the pool is destroyed, which waits for it.
 */
int bench_retired(const struct bench_case *c)
{
	struct bench_job job = { .size = c->size, .count = c->count };

	if (!BENCH_DESTROY_AWAITS_KFREE_RCU || get_cpu_idle_time_us(0, NULL) == U64_MAX ||
	    c->size < sizeof(struct rcu_head))
		return -EOPNOTSUPP;
	return take_samples(c, sample_retired, &job, 1);
}
