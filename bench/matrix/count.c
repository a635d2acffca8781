// SPDX-License-Identifier: GPL-2.0
/*
 * Counts the instructions of one side of a cell. The guest has one CPU, and its clock advances by
 * a nanosecond for each instruction.
 *
 * A sample counts all that the CPU runs until it is idle again. So it has the work that the calls
 * leave to workers, irq_work and RCU callbacks, and it does not have sleep.
 */

#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/interrupt.h>
#include <linux/math64.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "matrix.h"

#define STRIDE		1000	/* objects between two chances for other tasks to run */
#define SAMPLES		2	/* the least counts, since unrelated work can only add */

/**
 * struct run - the measuring of one side
 * @side: the side
 * @loops: those of its call and context
 * @by_rcu: its call frees by RCU
 * @strides: in a sample
 * @objs: room for all the objects of a sample
 * @pool: the pool
 */
struct run {
	const struct matrix_side *side;
	const struct matrix_loops *loops;
	bool by_rcu;
	unsigned int strides;
	void **objs;
	struct matrix_pool pool;
};

static u64 busy_ns(void)
{
	return ktime_get_ns() - matrix_idle_ns();
}

/* Sleeps until nothing else is ready to run. */
static void await_idle(void)
{
	u64 before = matrix_idle_ns();

	do {
		usleep_range(500, 600);
	} while (matrix_idle_ns() == before);
}

struct softirq_call {
	struct tasklet_struct tasklet;
	struct completion done;
	matrix_loop *loop;
	const struct matrix_job *job;
	bool result;
};

static void run_tasklet(struct tasklet_struct *tasklet)
{
	struct softirq_call *call = from_tasklet(call, tasklet, tasklet);

	call->result = call->loop(call->job);
	complete(&call->done);
}

static bool call_in_softirq(matrix_loop *loop, const struct matrix_job *job)
{
	struct softirq_call call = { .loop = loop, .job = job };

	init_completion(&call.done);
	tasklet_setup(&call.tasklet, run_tasklet);
	/* This runs the tasklet at once, and not by way of ksoftirqd. */
	local_bh_disable();
	tasklet_schedule(&call.tasklet);
	local_bh_enable();
	wait_for_completion(&call.done);
	tasklet_kill(&call.tasklet);
	return call.result;
}

/* Runs @loop on @count objects, in the side's context. */
static bool call_loop(const struct run *run, matrix_loop *loop, void **objs, unsigned long count)
{
	const struct matrix_job job = {
		.handle = run->pool.handle,
		.size = run->pool.size,
		.gfp = run->side->gfp,
		.node = run->side->node,
		.count = count,
		.objs = objs,
	};
	bool done = run->side->context == MATRIX_SOFTIRQ ? call_in_softirq(loop, &job) : loop(&job);

	cond_resched();
	return done;
}

static bool run_stride(const struct run *run, unsigned int index, unsigned long count)
{
	const struct matrix_loops *loops = run->loops;

	switch (run->side->pattern) {
	case MATRIX_ONE:
		return call_loop(run, loops->churn, run->objs, count);
	case MATRIX_MANY:
		return call_loop(run, loops->fill, run->objs, count) &&
		       call_loop(run, loops->drain, run->objs, count);
	default:
		return call_loop(run, loops->fill, run->objs + index * count, count);
	}
}

/* The instructions of a sample with @count objects in each stride, or an error. */
static s64 sample(struct run *run, unsigned long count)
{
	unsigned int done = 0;
	u64 start, end;

	/* Start just after a tick, so that a short sample has none. */
	await_idle();
	schedule_timeout_uninterruptible(1);
	start = busy_ns();
	while (done < run->strides && run_stride(run, done, count))
		done++;
	if (run->by_rcu)
		run->side->allocator->await_rcu(&run->pool);
	await_idle();
	end = busy_ns();

	if (run->side->pattern == MATRIX_GROWING)
		call_loop(run, run->loops->drain, run->objs, done * count);
	return done < run->strides ? -ENOMEM : end - start;
}

static s64 least_of(struct run *run, unsigned int samples, unsigned long count)
{
	s64 least = S64_MAX;

	while (samples-- && least >= 0)
		least = min(least, sample(run, count));
	return least;
}

/* Unless it is to grow, the pool first gets samples that are thrown away. */
static bool warm_up(struct run *run)
{
	if (run->side->pattern == MATRIX_GROWING)
		return true;
	if (run->pool.most < STRIDE)
		return sample(run, STRIDE / 10) >= 0;
	/* objpool keeps the memory of many objects only once it has needed that twice. */
	return least_of(run, 2, STRIDE) >= 0;
}

/* The instructions that the objects add to a sample, in a pool that is made for the purpose. */
static s64 count_in_new_pool(struct run *run, unsigned int samples)
{
	const struct matrix_allocator *allocator = run->side->allocator;
	s64 full = -ENOMEM, empty = 0;

	run->pool.handle = NULL;
	run->pool.slab = NULL;
	if (allocator->create(&run->pool) && warm_up(run)) {
		full = least_of(run, samples, STRIDE);
		empty = least_of(run, SAMPLES, 0);
	}
	allocator->destroy(&run->pool);
	return full < 0 ? full : max_t(s64, full - empty, 0);
}

/* More than one, where a cost that comes once must be a small part. Large objects take long. */
static unsigned int strides_of(const struct run *run)
{
	bool small = run->pool.size == MATRIX_SIZE;

	if (run->by_rcu)
		return small ? 4 : 2;
	return run->side->pattern == MATRIX_GROWING && small ? 4 : 1;
}

/* The most objects that are live at once. One that is freed by RCU stays live for a while. */
static unsigned long most_live(const struct run *run)
{
	if (run->by_rcu || run->side->pattern != MATRIX_ONE)
		return run->strides * STRIDE;
	return MATRIX_BULK;
}

/* Returns hundredths of an instruction for each object, or an error. */
long matrix_count(const struct matrix_side *side)
{
	const struct matrix_call *call = side->call;
	struct run run = {
		.side = side,
		.loops = side->context == MATRIX_IRQS_OFF ? &call->irqs_off : &call->irqs_on,
		.by_rcu = !strcmp(call->name, "rcu"),
		.pool.traits = side->traits,
		.pool.size = side->allocator->size,
	};
	s64 least = S64_MAX;

	if (side->traits & MATRIX_LARGE)
		run.pool.size = MATRIX_LARGE_SIZE;
	run.strides = strides_of(&run);
	run.pool.most = most_live(&run);
	run.objs = kmalloc_array(run.strides * STRIDE, sizeof(*run.objs), GFP_KERNEL);
	if (!run.objs)
		return -ENOMEM;
	if (side->pattern == MATRIX_GROWING)
		for (int i = 0; i < SAMPLES; i++)
			least = min(least, count_in_new_pool(&run, 1));
	else
		least = count_in_new_pool(&run, SAMPLES);
	kfree(run.objs);
	return least < 0 ? least : div_u64(least * 100, run.strides * STRIDE);
}
