// SPDX-License-Identifier: GPL-2.0
/* Loads that count instructions. They need one CPU, whose clock goes 1 ns for each. */

#include <linux/delay.h>
#include <linux/hardirq.h>
#include <linux/kernel_stat.h>
#include <linux/string.h>

#include "compare.h"

/* What shows that something else than the call under test has run. */
struct disturbances {
	irq_cpustat_t cpu_interrupts;
	unsigned long device_interrupts;
	long buddy_pages;
};

static void read_disturbances(struct disturbances *seen)
{
	memset(seen, 0, sizeof(*seen));
#ifdef CONFIG_X86
	memcpy(&seen->cpu_interrupts, raw_cpu_ptr(&irq_stat), sizeof(irq_cpustat_t));
#endif
	seen->device_interrupts = kstat_cpu_irqs_sum(0);
	seen->buddy_pages = pages_in_buddy();
}

static void free_nothing(struct pool *pool, void *obj)
{
}

/*
 * What @free costs, or 0 if it was interrupted. A free may give pages to the page allocator's
 * per-CPU list, and that counts. One in which that list spills does not: emptying it costs
 * whoever comes last many thousands, on either side.
 */
static noinline long time_free(void (*free)(struct pool *pool, void *obj), struct pool *pool,
			       void *obj, bool irqs_off)
{
	struct disturbances before, after;
	u64 start, end;

	if (irqs_off)
		local_irq_disable();
	OPTIMIZER_HIDE_VAR(free);
	read_disturbances(&before);
	start = ktime_get_ns();
	free(pool, obj);
	end = ktime_get_ns();
	read_disturbances(&after);
	if (irqs_off)
		local_irq_enable();
	return memcmp(&before, &after, sizeof(before)) ? 0 : end - start;
}

/* With interrupts off too, since a free that raises one is seen only so. */
static int time_frees(struct job *job, struct burst *burst, bool shuffled)
{
	long overhead = time_free(free_nothing, NULL, NULL, true);

	for (int irqs_off = 0; irqs_off <= 1; irqs_off++) {
		int err = burst_fill(burst);

		if (err)
			return err;
		if (shuffled)
			burst_shuffle(burst);
		for (unsigned long i = 0; i < burst->count; i++) {
			long cost = time_free(burst->pool->ops->free, burst->pool, burst->objs[i],
					      irqs_off) - overhead;

			burst->objs[i] = NULL;
			job->results[irqs_off] = max(job->results[irqs_off], cost);
			cond_resched();
		}
	}
	return 0;
}

static int time_in_order(struct job *job, struct burst *burst, long used_before)
{
	return time_frees(job, burst, false);
}

static int time_shuffled(struct job *job, struct burst *burst, long used_before)
{
	return time_frees(job, burst, true);
}

/* Free N objects. Gives the dearest call with interrupts on, and with them off. */
static int free_ordered(struct job *job)
{
	return with_burst(job, job->n, time_in_order);
}

static int free_random(struct job *job)
{
	return with_burst(job, job->n, time_shuffled);
}

struct queue {
	struct team team;
	struct pool *pool;
	atomic_t arrived, served;
};

static void wait_in_line(struct team *team)
{
	struct queue *queue = container_of(team, struct queue, team);
	void *obj;

	atomic_inc(&queue->arrived);
	obj = pool_alloc(queue->pool, GFP_KERNEL);
	if (!obj)
		return;
	atomic_inc(&queue->served);
	pool_free(queue->pool, obj);
}

static int time_queue(struct job *job, struct burst *burst, long used_before)
{
	struct queue queue = { .pool = burst->pool };
	int err = burst_fill(burst) ?: team_create(&queue.team, job->n, wait_in_line);
	u64 start;

	if (err)
		return err;
	ssleep(1);
	start = busy_ns();
	team_start(&queue.team);
	do
		msleep(20);
	while (atomic_read(&queue.arrived) < job->n);
	burst_free(burst);
	wait_for_completion(&queue.team.done);
	job->results[0] = busy_ns() - start;

	team_end(&queue.team);
	return atomic_read(&queue.served) == job->n ? 0 : -ENOMEM;
}

/*
 * N threads wait for an empty fixed pool. Gives what it costs to serve them. Each frees at once,
 * which is mempool's best case: it wakes them all, and none has to sleep again.
 */
static int waiters(struct job *job)
{
	return with_burst(job, FIXED_OBJECTS, time_queue);
}

/* Gives the instructions since boot. */
static int busy(struct job *job)
{
	job->results[0] = busy_ns();
	return 0;
}

const struct load cost_loads[] = {
	{ "free-ordered", free_ordered },
	{ "free-random", free_random },
	{ "waiters", waiters },
	{ "busy", busy },
	{}
};
