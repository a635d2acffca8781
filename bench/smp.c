// SPDX-License-Identifier: GPL-2.0
/* The patterns that use several CPUs. */

#include <linux/completion.h>
#include <linux/cpumask.h>
#include <linux/kthread.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>

#include "bench.h"

/* Batches on their way from the CPU that allocates to the one that frees. */
#define RING_BATCHES	4

struct hand;

/* The threads of one sample, each bound to a CPU. */
struct crew {
	const struct bench_loops *loops;
	const struct bench_job *job;
	bool (*work)(struct hand *hand);
	bool uses;		/* the CPU that frees an object first writes to it */
	atomic_t absent;
	bool failed;
	unsigned long filled ____cacheline_aligned;
	unsigned long drained ____cacheline_aligned;
};

struct hand {
	struct crew *crew;
	unsigned int index;
	u64 start, end;
	struct completion done;
};

/* Returns false if it is no use to wait any longer. */
static bool spin(struct crew *crew)
{
	cpu_relax();
	cond_resched();
	return !READ_ONCE(crew->failed);
}

static int hand_thread(void *arg)
{
	struct hand *hand = arg;
	struct crew *crew = hand->crew;

	atomic_dec(&crew->absent);
	while (atomic_read(&crew->absent))
		if (!spin(crew))
			goto out;
	hand->start = ktime_get_ns();
	if (!crew->work(hand))
		WRITE_ONCE(crew->failed, true);
	hand->end = ktime_get_ns();
out:
	kthread_complete_and_exit(&hand->done, 0);
}

/* Runs @crew on the first @n CPUs. Returns the time from the first start to the last end. */
static s64 run_crew(struct crew *crew, unsigned int n)
{
	struct hand *hands = kcalloc(n, sizeof(*hands), GFP_KERNEL);
	u64 start = U64_MAX, end = 0;
	unsigned int cpu, started = 0;

	if (!hands)
		return -ENOMEM;
	atomic_set(&crew->absent, n);
	for_each_online_cpu(cpu) {
		struct hand *hand = &hands[started];

		hand->crew = crew;
		hand->index = started;
		init_completion(&hand->done);
		if (IS_ERR(kthread_run_on_cpu(hand_thread, hand, cpu, "objpool_bench/%u")) ||
		    ++started == n)
			break;
	}
	if (started < n)
		WRITE_ONCE(crew->failed, true);
	while (started--) {
		wait_for_completion(&hands[started].done);
		start = min(start, hands[started].start);
		end = max(end, hands[started].end);
	}
	kfree(hands);
	return crew->failed ? -ENOMEM : end - start;
}

static struct bench_job ring_batch(const struct crew *crew, unsigned long round)
{
	struct bench_job batch = *crew->job;

	batch.objs += round % RING_BATCHES * batch.count;
	return batch;
}

static bool produce(struct crew *crew)
{
	for (unsigned long round = 0; round < crew->job->rounds; round++) {
		struct bench_job batch = ring_batch(crew, round);

		/* Pairs with the release in drain_batch(). */
		while (round - smp_load_acquire(&crew->drained) == RING_BATCHES)
			spin(crew);
		if (!crew->loops->fill(&batch))
			return false;
		/* Pairs with the acquire in consume(). */
		smp_store_release(&crew->filled, round + 1);
	}
	return true;
}

static void drain_batch(struct crew *crew)
{
	struct bench_job batch = ring_batch(crew, crew->drained);

	for (unsigned long i = 0; crew->uses && i < batch.count; i++)
		WRITE_ONCE(*(u8 *)batch.objs[i], 2);
	crew->loops->drain(&batch);
	/* Pairs with the acquire in produce(). */
	smp_store_release(&crew->drained, crew->drained + 1);
}

static bool consume(struct crew *crew)
{
	while (crew->drained < crew->job->rounds) {
		/* Pairs with the release in produce(). */
		if (smp_load_acquire(&crew->filled) != crew->drained)
			drain_batch(crew);
		else if (!spin(crew))
			return false;
	}
	return true;
}

static bool work_remote(struct hand *hand)
{
	return hand->index ? consume(hand->crew) : produce(hand->crew);
}

static s64 time_remote(const struct bench_case *c, const struct bench_job *job, bool uses)
{
	struct crew crew = {
		.loops = c->allocator->loops, .job = job, .work = work_remote, .uses = uses,
	};
	s64 ns = run_crew(&crew, 2);

	while (crew.drained < crew.filled)	/* left by a failure */
		drain_batch(&crew);
	return ns;
}

static s64 sample_remote(const struct bench_case *c, const struct bench_job *job)
{
	return time_remote(c, job, false);
}

static s64 sample_handed(const struct bench_case *c, const struct bench_job *job)
{
	return time_remote(c, job, true);
}

static bool can_share(const struct bench_case *c)
{
	return num_online_cpus() > 1 && !c->allocator->one_cpu;
}

/* One CPU allocates, in batches of the case's count, and another frees. */
int bench_remote(const struct bench_case *c)
{
	return can_share(c) ? bench_time(c, sample_remote, RING_BATCHES) : -EOPNOTSUPP;
}

/* The same, but the other CPU uses each object, whose first cache line so changes hands too. */
int bench_handed(const struct bench_case *c)
{
	return can_share(c) ? bench_time(c, sample_handed, RING_BATCHES) : -EOPNOTSUPP;
}

static bool work_parallel(struct hand *hand)
{
	const struct bench_loops *loops = hand->crew->loops;
	struct bench_job share = *hand->crew->job;

	share.objs += hand->index * share.count;
	return share.count == 1 ? loops->one(&share) : loops->held(&share);
}

static s64 sample_parallel(const struct bench_case *c, const struct bench_job *job)
{
	struct crew crew = { .loops = c->allocator->loops, .job = job, .work = work_parallel };

	return run_crew(&crew, num_online_cpus());
}

/* Every CPU holds the case's count of one pool's objects. The time is that seen by each CPU. */
int bench_parallel(const struct bench_case *c)
{
	return can_share(c) ? bench_time(c, sample_parallel, num_possible_cpus()) : -EOPNOTSUPP;
}
