// SPDX-License-Identifier: GPL-2.0
/* Loads in which one client could cost others: by a dtor that blocks, or by its priority. */

#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/sched.h>

#include "compare.h"
#include "tests/compat.h"

#define LIVE		32
#define BURST_BYTES	(140 * SZ_1M)
#define TICK_NS		(50 * NSEC_PER_USEC)

DECLARE_COMPLETION(dtors_unblocked);
static struct pool blocked;

/* Make a pool, and allocate and free N objects. Its dtors then block, until "unblock". */
static int block(struct job *job)
{
	struct burst burst;
	int err;

	if (blocked.ops)
		return -EEXIST;
	reinit_completion(&dtors_unblocked);
	blocked = job->pool;
	err = pool_create(&blocked);
	if (err) {
		blocked.ops = NULL;
		return err;
	}
	err = burst_init(&burst, &blocked, job->n);
	if (err)
		return err;
	err = burst_fill(&burst);
	burst_end(&burst);
	ssleep(1);
	return err;
}

void neighbour_end(void)
{
	complete_all(&dtors_unblocked);
	if (blocked.ops)
		pool_destroy(&blocked);
	blocked.ops = NULL;
}

static int unblock(struct job *job)
{
	neighbour_end();
	return 0;
}

/* Free the objects from @first on, @n of them, in one section with interrupts off. */
static void free_with_irqs_off(struct burst *burst, unsigned long first, unsigned long n)
{
	local_irq_disable();
	for (unsigned long i = first; i < min(first + n, burst->count); i++) {
		if (burst->objs[i])
			pool_free(burst->pool, burst->objs[i]);
		burst->objs[i] = NULL;
	}
	local_irq_enable();
}

static int replace_in_real_time(struct job *job, struct burst *burst, long used_before)
{
	sched_set_fifo(current);
	for (unsigned long i = 0; i < job->n; i++) {
		free_with_irqs_off(burst, i % LIVE, 1);
		burst->objs[i % LIVE] = pool_alloc(burst->pool, GFP_ATOMIC | __GFP_NOWARN |
						   __GFP_ACCOUNT);
		job->results[0] += !burst->objs[i % LIVE];
	}
	sched_set_normal(current, 0);
	return 0;
}

/* A real-time task replaces one of its few objects, N times. Gives the calls that failed. */
static int realtime_churn(struct job *job)
{
	return with_burst(job, LIVE, replace_in_real_time);
}

static int free_in_real_time(struct job *job, struct burst *burst, long used_before)
{
	int err = burst_fill(burst);

	hog_leave(0);
	sched_set_fifo(current);
	for (unsigned long i = 0; i < burst->count; i += job->n)
		free_with_irqs_off(burst, i, job->n);
	job->results[0] = KIB(hog_take(GFP_AT_ONCE, 0, BURST_BYTES / PAGE_SIZE));
	sched_set_normal(current, 0);
	hog_release();
	return err;
}

/*
 * With all other memory taken, a real-time task frees a burst, N objects to each section with
 * interrupts off. Gives the KiB that it then gets from the page allocator.
 */
static int realtime_burst(struct job *job)
{
	return with_burst(job, BURST_BYTES / job->pool.size, free_in_real_time);
}

static int count_refusals(struct job *job, struct burst *burst, long used_before)
{
	for (unsigned long i = 0; i < burst->count; i++) {
		burst->objs[i] = pool_alloc(burst->pool, GFP_ATOMIC | __GFP_NOWARN);
		job->results[0] += !burst->objs[i];
		cond_resched();
	}
	return 0;
}

/* Gives how many of N calls with GFP_ATOMIC fail. */
static int grow_atomically(struct job *job)
{
	return with_burst(job, job->n, count_refusals);
}

static s64 latest_ns;

static enum hrtimer_restart note_lateness(struct hrtimer *timer)
{
	latest_ns = max(latest_ns, ktime_get() - hrtimer_get_expires(timer));
	hrtimer_forward_now(timer, TICK_NS);
	return HRTIMER_RESTART;
}

static int time_resize(struct job *job, struct burst *burst, long used_before)
{
	static struct hrtimer timer;
	struct pool *pool = burst->pool;
	int err = pool->ops->set_reserve(pool, job->n);

	latest_ns = 0;
	hrtimer_setup(&timer, note_lateness, CLOCK_MONOTONIC, HRTIMER_MODE_REL_HARD);
	hrtimer_start(&timer, TICK_NS, HRTIMER_MODE_REL_HARD);
	err = err ?: pool->ops->set_reserve(pool, job->n + 1);
	err = err ?: pool->ops->set_reserve(pool, job->n - 1);
	hrtimer_cancel(&timer);
	job->results[0] = latest_ns;
	return err;
}

/* Raise and lower a reserve of N. Gives the nanoseconds by which a timer was late, at most. */
static int resize_reserve(struct job *job)
{
	return with_burst(job, 1, time_resize);
}

/* Gives the milliseconds since boot. */
static int read_clock(struct job *job)
{
	job->results[0] = ktime_to_ms(ktime_get());
	return 0;
}

/* Gives the KiB in use, once the machine has come to rest. */
static int weigh_machine(struct job *job)
{
	job->results[0] = KIB(pages_used_at_rest());
	return 0;
}

const struct load neighbour_loads[] = {
	{ "block", block },
	{ "unblock", unblock },
	{ "realtime-churn", realtime_churn },
	{ "realtime-burst", realtime_burst },
	{ "grow-atomically", grow_atomically },
	{ "resize-reserve", resize_reserve },
	{ "clock", read_clock },
	{ "weigh-machine", weigh_machine },
	{}
};
