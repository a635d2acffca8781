// SPDX-License-Identifier: GPL-2.0
/*
 * RCU frees. Each CPU queues its own, linked through their rcu_heads: an open batch
 * gathers while the one before it waits for its grace period, and the one before
 * that is freed.
 *
 * Whoever adds to a queue also frees what is ready there, faster than it adds, so
 * no number of CPUs can outrun the freeing. A worker finishes what they leave.
 */

#include <linux/delay.h>
#include <linux/prefetch.h>
#include <linux/sched/isolation.h>

#include "../limit/limit.h"
#include "../observe/observe.h"
#include "calls.h"
#include "double_free.h"

#define STEP		32		/* each of so many calls frees */
#define STEP_FREES	40		/* up to so many, which the caller will soon use again */
#define FLOOD_BYTES	SZ_2M		/* on one CPU */
#define NAP_US		50

/*
 * After a grace period the objects are cold, and to follow the list would miss the cache for one
 * after the other. So the high half of a head's place says how far off another one is, to
 * prefetch. A distance that does not fit, like any on a 32-bit machine, only wastes the prefetch.
 */
#define HINT_SHIFT	32
#define HINT_UNIT	6		/* the log of the bytes that it counts */

struct objpool_rcu_queue {
	struct objpool_retired *open;
	unsigned int added;		/* by its own CPU alone */

	unsigned int taken;
	atomic_t claimed;		/* whoever has set it may change all from @taken on */
	struct objpool_retired *waiting, *ready;
	unsigned long cookie;		/* of @waiting */
};

static unsigned int queue_length(const struct objpool_rcu_queue *queue)
{
	return max_t(int, READ_ONCE(queue->added) - READ_ONCE(queue->taken), 0);
}

/* Not this_cpu_inc_return(), for which some architectures mask interrupts. */
static unsigned int count_added(struct objpool_rcu_queue *queue)
{
	unsigned int before;

	do {
		before = READ_ONCE(queue->added);
	} while (cmpxchg_local(&queue->added, before, before + 1) != before);
	return before + 1;
}

static struct objpool_retired *next_of(const struct objpool_retired *head, unsigned long secret)
{
	return (struct objpool_retired *)(head->next ^ objpool_retired_mask(head, secret));
}

/* Return whether @head is the first of its batch. */
static bool add_to_open(struct objpool_rcu_queue *queue, struct objpool_retired *head,
			unsigned long secret)
{
	struct objpool_retired *first = READ_ONCE(queue->open);

	do {
		head->next = (unsigned long)first ^ objpool_retired_mask(head, secret);
		/*
		 * The caller goes on to ask for the worker. Either the worker sees this object, or
		 * the caller sees its bit clear. Pairs with objpool_clear_pending():
		 * rcu-queue.litmus.
		 */
	} while (!try_cmpxchg(&queue->open, &first, head));
	return !first;
}

/*
 * Have the STEP heads from @head on, which are still warm, each point STEP heads further.
 * Preemption has been off since @head was added, so none has had its grace period,
 * provided that this CPU is online.
 */
static void point_ahead(struct objpool_retired *head, unsigned long secret)
{
	struct objpool_retired *ahead = head;

	for (int i = 0; ahead && i < STEP; i++)
		ahead = next_of(ahead, secret);
	for (int i = 0; ahead && i < STEP; i++) {
		u64 hint = ((void *)ahead - (void *)head) >> HINT_UNIT;

		/* An interrupt may be doing the same. */
		WRITE_ONCE(head->place, (u32)READ_ONCE(head->place) | hint << HINT_SHIFT);
		head = next_of(head, secret);
		ahead = next_of(ahead, secret);
	}
}

static void advance_batches(struct objpool_cache *cache, struct objpool_rcu_queue *queue)
{
	lockdep_assert_preemption_disabled();
	if (!queue->ready && queue->waiting && poll_state_synchronize_rcu(queue->cookie)) {
		WRITE_ONCE(queue->ready, queue->waiting);
		WRITE_ONCE(queue->waiting, NULL);
	}
	if (!queue->waiting && READ_ONCE(queue->open)) {
		WRITE_ONCE(queue->waiting, xchg(&queue->open, NULL));
		WRITE_ONCE(queue->cookie, get_state_synchronize_rcu());
		WRITE_ONCE(cache->rcu.advanced, jiffies);
	}
}

/* Whether only a grace period can move the queue on. Without a claim, this is a hint. */
static bool is_stuck(const struct objpool_rcu_queue *queue)
{
	return !READ_ONCE(queue->ready) && READ_ONCE(queue->waiting) &&
	       !poll_state_synchronize_rcu(READ_ONCE(queue->cookie));
}

/*
 * A walk may miss the cache for each object, so it leaves interrupts on. A free that finds the
 * queue claimed has no need to wait, since the holder will do its work.
 */
static bool claim_queue(struct objpool_rcu_queue *queue)
{
	preempt_disable();
	/* Pairs with release_queue(): rcu-claim.litmus. */
	if (!atomic_read(&queue->claimed) && !atomic_xchg_acquire(&queue->claimed, 1))
		return true;
	preempt_enable();
	return false;
}

static void release_queue(struct objpool_rcu_queue *queue)
{
	/* Pairs with claim_queue(): rcu-claim.litmus. */
	atomic_set_release(&queue->claimed, 0);
	preempt_enable();
}

/* Release a claimed queue, free a few objects whose grace period is over, and return how many. */
static size_t free_ready(struct objpool_cache *cache, struct objpool_rcu_queue *queue)
{
	const unsigned long secret = cache->keys.retired;
	struct objpool_retired *head, *next;
	void *objs[STEP_FREES];
	size_t n = 0;

	advance_batches(cache, queue);
	for (head = queue->ready; head && n < ARRAY_SIZE(objs); head = next) {
		long hint = (s64)(u64)head->place >> HINT_SHIFT;

		prefetchw((void *)head + hint * (1 << HINT_UNIT));
		objs[n++] = (void *)head - (u32)(head->place ^ objpool_retired_mask(head, secret));
		next = next_of(head, secret);
		/* The next owner must not see the secret, nor have its free refused for it. */
		*head = (struct objpool_retired){};
	}
	WRITE_ONCE(queue->ready, head);
	WRITE_ONCE(queue->taken, queue->taken + n);
	release_queue(queue);

	if (!objpool_skips_retired(&cache->args))
		objpool_free_many(cache, n, objs, 0);
	else
		for (size_t i = 0; i < n; i++)
			objpool_free_retired(cache, objs[i]);
	return n;
}

/*
 * Free what is ready on any CPU, and start the next batches' wait. Return whether any is left.
 *
 * With @all, every queue is claimed at least once, even an empty one. Without, a queue is left to
 * its own CPU if that CPU is freeing about as fast as we are, because there the objects are used
 * again while they are warm.
 */
static bool free_all_ready(struct objpool_cache *cache, bool all)
{
	bool more = false;
	int cpu;

	for_each_possible_cpu(cpu) {
		struct objpool_rcu_queue *queue = per_cpu_ptr(cache->rcu.queues, cpu);
		unsigned int taken = READ_ONCE(queue->taken), length = queue_length(queue);
		size_t done = 0, n;

		if (!all && !length)
			continue;
		do {
			while (!claim_queue(queue))
				cpu_relax();
			n = free_ready(cache, queue);
			done += n;
			cond_resched();
		} while (n && done < length &&
			 (all || READ_ONCE(queue->taken) - taken <= done + STEP + done / 2));
		more |= !!queue_length(queue);
	}
	if (more && !all)
		objpool_set_pending(&cache->pending, OBJPOOL_WORK_RCU);
	objpool_run_pending(&cache->pending);
	return more;
}

static void finish_frees(struct work_struct *work)
{
	struct objpool_cache *cache = container_of(work, struct objpool_cache, rcu.work.work);

	objpool_clear_pending(&cache->pending, OBJPOOL_WORK_RCU);
	free_all_ready(cache, false);
}

/* Whether @obj, with its rcu_head at @offset, is a live object of the cache's. */
static noinline bool check_retire(struct objpool_cache *cache, void *obj, unsigned int offset,
				  unsigned long ip)
{
	if (unlikely(objpool_is_dead(cache))) {
		objpool_free_sized(cache, obj, cache->layout.size, ip);
		return false;
	}
	if (objpool_slow(&cache->gate, OBJPOOL_SLOW_DEBUG)) {
		struct objpool_slab *slab = objpool_vet_free(cache, obj, cache->layout.size, ip);

		return slab && objpool_debug_retire(slab, obj, cache->layout.size, ip);
	}
	if (unlikely(objpool_check_free(cache, obj, cache->layout.size, ip) == NUMA_NO_NODE))
		return false;
	/* That has looked at one head at most, and an object may have several. */
	if (objpool_is_retired(cache, obj, offset)) {
		objpool_report_double_free(&cache->log, obj, ip);
		return false;
	}
	objpool_watch_rcu_head(cache, offset);
	return true;
}

static __always_inline bool may_retire(struct objpool_cache *cache, void *obj, unsigned int offset,
				       unsigned long ip)
{
	const unsigned int bars = OBJPOOL_SLOW_GENERAL | OBJPOOL_SLOW_UNMARKED;

	return likely(objpool_slow(&cache->gate, bars | OBJPOOL_SLOW_RCU) == OBJPOOL_SLOW_RCU &&
		      objpool_is_plainly_live(cache, obj, offset)) ||
	       check_retire(cache, obj, offset, ip);
}

/* Hurry the grace period, and slow the cache's growth, unless a stalled reader makes that vain. */
static noinline void stem_flood(struct objpool_cache *cache, struct objpool_rcu_queue *queue)
{
	unsigned long now = jiffies;

	/*
	 * An expedited grace period sends an IPI to each busy CPU. So where some are isolated, the
	 * backlog may grow as kfree_rcu()'s does, until it is a good part of the memory left.
	 */
	if ((housekeeping_enabled(HK_TYPE_DOMAIN) || housekeeping_enabled(HK_TYPE_TICK)) &&
	    objpool_pages_of(&cache->layout, queue_length(queue)) < si_mem_available() / 4)
		return;
	objpool_set_pending(&cache->pending, OBJPOOL_WORK_EXPEDITE);
	if (now - READ_ONCE(cache->rcu.advanced) < HZ) {
		WRITE_ONCE(cache->rcu.awaited, READ_ONCE(queue->cookie));
		WRITE_ONCE(cache->rcu.flooded, now);
	}
}

/*
 * For an allocation that may sleep, and is about to grow the cache. In a flood, the objects that
 * the next grace period returns are better than new pages. So wait for it, for two ticks at most.
 */
void objpool_rcu_throttle(struct objpool_cache *cache)
{
	unsigned long now = jiffies;

	if (likely(now - READ_ONCE(cache->rcu.flooded) > 2))
		return;
	while (!poll_state_synchronize_rcu(READ_ONCE(cache->rcu.awaited)) && jiffies - now < 2)
		usleep_range(NAP_US, 2 * NAP_US);
}

/* Free a few of the queue's objects if this call can. Return false if none is ready. */
static bool take_turn(struct objpool_cache *cache, struct objpool_rcu_queue *queue)
{
	if (is_stuck(queue) || (objpool_skips_retired(&cache->args) && !objpool_allow_spin()))
		return false;
	return !claim_queue(queue) || free_ready(cache, queue);
}

void __objpool_cache_free_rcu(struct objpool_cache *cache, void *obj, struct rcu_head *head)
{
	struct objpool_retired *retired = (struct objpool_retired *)head;
	const unsigned long secret = cache->keys.retired;
	unsigned int offset = (void *)head - obj;
	struct objpool_rcu_queue *queue;
	bool has_turn;

	/* The head may be another owner's memory, so nothing is written before this. */
	if (!may_retire(cache, obj, offset, _RET_IP_))
		return;

	if (unlikely(objpool_skips_retired(&cache->args)))
		objpool_limit_retire(cache);
	retired->place = offset ^ (u32)objpool_retired_mask(retired, secret);
	queue = get_cpu_ptr(cache->rcu.queues);
	has_turn = count_added(queue) % STEP == 0;
	has_turn |= add_to_open(queue, retired, secret);
	if (unlikely(has_turn) && cpu_online(smp_processor_id()))
		point_ahead(retired, secret);
	put_cpu_ptr(cache->rcu.queues);

	if (unlikely(has_turn)) {
		if (!take_turn(cache, queue) &&
		    queue_length(queue) > FLOOD_BYTES / cache->layout.stride)
			stem_flood(cache, queue);
		objpool_set_pending(&cache->pending, OBJPOOL_WORK_RCU);
	}
	objpool_run_pending(&cache->pending);
}
EXPORT_SYMBOL_GPL(__objpool_cache_free_rcu);

/* Complete the RCU frees made so far. With none pending, this waits for no grace period. */
void objpool_rcu_flush(struct objpool_cache *cache)
{
	if (!cache->rcu.queues)
		return;
	/* One for the batches that are waiting, and one for those that are open. */
	for (int waits = 0; free_all_ready(cache, true) && waits < 2; waits++) {
		unsigned long cookie = get_state_synchronize_rcu();

		/* A cookie can miss a grace period that overlaps an expedited one. */
		while (!poll_state_synchronize_rcu(cookie))
			synchronize_rcu();
	}
	/*
	 * The worker may have taken objects off a queue, and not have freed them yet. We have
	 * claimed each queue after it did, so flush_work() is sure to find it running.
	 */
	flush_work(&cache->rcu.work.work);
}

/* How many frees are pending. */
unsigned long objpool_rcu_backlog(struct objpool_cache *cache)
{
	unsigned long sum = 0;
	int cpu;

	if (objpool_is_pending(&cache->pending, OBJPOOL_WORK_RCU) || work_busy(&cache->rcu.work.work))
		for_each_possible_cpu(cpu)
			sum += queue_length(per_cpu_ptr(cache->rcu.queues, cpu));
	return sum;
}

int objpool_rcu_create(struct objpool_cache *cache, gfp_t gfp)
{
	cache->rcu.flooded = jiffies - HZ;
	INIT_RCU_WORK(&cache->rcu.work, finish_frees);
	cache->rcu.queues = alloc_percpu_gfp(struct objpool_rcu_queue, gfp);
	return cache->rcu.queues ? 0 : -ENOMEM;
}

/* A cache that will have no RCU free may go on without its queues. */
void objpool_rcu_destroy(struct objpool_cache *cache)
{
	free_percpu(cache->rcu.queues);
	cache->rcu.queues = NULL;
}
