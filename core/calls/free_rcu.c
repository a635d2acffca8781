// SPDX-License-Identifier: GPL-2.0
/*
 * RCU frees. An object that waits for its grace period is called retired.
 *
 * Each CPU has a queue of retired objects, linked through their rcu_heads, in three batches. New
 * objects join the open batch. The waiting batch has a cookie, and waits for that grace period. The
 * ready batch has had its grace period, and is being freed.
 *
 * A caller that adds to a queue also frees ready objects from it, faster than it adds, so no number
 * of CPUs can outrun the freeing. A worker frees what the callers leave.
 */

#include <linux/delay.h>
#include <linux/prefetch.h>

#include "../limit/limit.h"
#include "../observe/observe.h"
#include "by_page.h"
#include "calls.h"
#include "double_free.h"

#define STEP		32		/* one call in so many also frees ready objects... */
#define STEP_FREES	40		/* ...up to so many, which its CPU will soon use again */
#define FLOOD_BYTES	SZ_2M		/* a larger backlog on one CPU is a flood */
#define NAP_US		50

/*
 * After a grace period the objects are cold, and following the list would take one CPU cache miss
 * after another. So the high half of head->place holds a hint: the distance to a head further down
 * the list, which free_ready() prefetches. A distance that does not fit, like any on a 32-bit
 * machine, only wastes the prefetch.
 */
#define HINT_SHIFT	32
#define HINT_UNIT	6		/* the distance is in units of 1 << HINT_UNIT bytes */

struct objpool_rcu_queue {
	struct objpool_retired *open;
	unsigned int added;		/* objects ever queued; only this CPU writes it */

	unsigned int taken;		/* objects ever taken off, to be freed */
	atomic_t claimed;		/* a trylock for @taken and the fields below */
	struct objpool_retired *waiting, *ready;
	unsigned long cookie;		/* the grace period that @waiting waits for */
};

/* The two counts are read at different moments, so their difference can be negative. */
static unsigned int queue_length(const struct objpool_rcu_queue *queue)
{
	return max_t(int, READ_ONCE(queue->added) - READ_ONCE(queue->taken), 0);
}

/*
 * Count an object, and return the new count. This must be safe against interrupts and NMIs, and
 * some architectures implement this_cpu_inc_return() by masking interrupts only.
 */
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

/* Add @head to the open batch, without a lock. Return whether that batch was empty. */
static bool add_to_open(struct objpool_rcu_queue *queue, struct objpool_retired *head,
			unsigned long secret)
{
	struct objpool_retired *first = READ_ONCE(queue->open);

	do {
		head->next = (unsigned long)first ^ objpool_retired_mask(head, secret);
		/*
		 * The caller goes on to set OBJPOOL_WORK_RCU. Either the worker sees this object,
		 * or the caller sees that bit clear. Pairs with objpool_clear_pending():
		 * rcu-queue.litmus.
		 */
	} while (!try_cmpxchg(&queue->open, &first, head));
	return !first;
}

/*
 * Give each of the STEP newest heads, which are still warm, a hint to the head STEP further on.
 *
 * We may write to those heads only while none of them can have been freed. Preemption has been off
 * since @head was added, which holds up their grace period, provided that this CPU is online.
 */
static void set_prefetch_hints(struct objpool_retired *head, unsigned long secret)
{
	struct objpool_retired *ahead = head;

	for (int i = 0; ahead && i < STEP; i++)
		ahead = next_of(ahead, secret);
	for (int i = 0; ahead && i < STEP; i++) {
		u64 hint = ((void *)ahead - (void *)head) >> HINT_UNIT;

		/* An interrupt may be writing a hint to the same head. Either hint will do. */
		WRITE_ONCE(head->place, (u32)READ_ONCE(head->place) | hint << HINT_SHIFT);
		head = next_of(head, secret);
		ahead = next_of(ahead, secret);
	}
}

/*
 * With the queue claimed: move the waiting batch to ready, and the open one to waiting, if we can.
 */
static void advance_batches(struct objpool_cache *cache, struct objpool_rcu_queue *queue)
{
	lockdep_assert_preemption_disabled();
	if (!queue->ready && queue->waiting && poll_state_synchronize_rcu(queue->cookie)) {
		WRITE_ONCE(queue->ready, queue->waiting);
		WRITE_ONCE(queue->waiting, NULL);
	}
	if (!queue->waiting && READ_ONCE(queue->open)) {
		WRITE_ONCE(queue->waiting, xchg(&queue->open, NULL));
		/*
		 * The cookie comes after the xchg(), so that it covers every object of the batch.
		 */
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
 * Try to claim @queue, and if that succeeds return with preemption off. Interrupts stay on, because
 * following the list may miss the CPU cache for each object. A free that finds the queue claimed
 * need not wait, since the holder is freeing the ready objects in its place.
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

static void wait_for_claim(struct objpool_rcu_queue *queue)
{
	while (!claim_queue(queue))
		cpu_relax();
}

static void release_queue(struct objpool_rcu_queue *queue)
{
	/* Pairs with claim_queue(): rcu-claim.litmus. */
	atomic_set_release(&queue->claimed, 0);
	preempt_enable();
}

/*
 * Take up to STEP_FREES ready objects off a queue that the caller has claimed, release the queue,
 * and then free the objects. Return how many they were.
 */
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
		/* The low half of head->place, once decoded, is the head's offset in its object. */
		objs[n++] = (void *)head - (u32)(head->place ^ objpool_retired_mask(head, secret));
		next = next_of(head, secret);
		/*
		 * The object's next user must not learn the secret, and its free must not be taken
		 * for a double free because the object still looks retired.
		 */
		*head = (struct objpool_retired){};
	}
	WRITE_ONCE(queue->ready, head);
	WRITE_ONCE(queue->taken, queue->taken + n);
	release_queue(queue);

	/*
	 * An object that the limit has skipped must not enter a magazine: see
	 * objpool_free_retired().
	 */
	if (!objpool_skips_retired(&cache->args))
		objpool_free_many(cache, n, objs, 0);
	else
		for (size_t i = 0; i < n; i++)
			objpool_free_retired(cache, objs[i]);
	return n;
}

/*
 * Free the ready objects of every CPU, and start the next batches' wait. Return whether any queue
 * still has objects.
 *
 * Unless we are to free @all, we leave a queue to its own CPU if that CPU is freeing at least half
 * as fast as we are, because there the objects are used again while they are warm.
 */
static bool free_all_ready(struct objpool_cache *cache, bool all)
{
	bool more = false;
	int cpu;

	for_each_possible_cpu(cpu) {
		struct objpool_rcu_queue *queue = per_cpu_ptr(cache->rcu.queues, cpu);
		unsigned int taken = READ_ONCE(queue->taken), length = queue_length(queue);

		for (size_t done = 0, n = 1; n && done < length; done += n, cond_resched()) {
			if (!all && READ_ONCE(queue->taken) - taken > done + STEP + done / 2)
				break;
			wait_for_claim(queue);
			n = free_ready(cache, queue);
		}

		/* objpool_rcu_flush() must come after whoever has emptied the queue. */
		if (all)
			wait_for_claim(queue);
		more |= !!queue_length(queue);
		if (all)
			release_queue(queue);
	}
	if (more && !all)
		objpool_set_pending(&cache->pending, OBJPOOL_WORK_RCU);
	objpool_run_pending(&cache->pending);
	return more;
}

/* The worker. The handler of pending work queues it to run after a grace period. */
static void rcu_work_fn(struct work_struct *work)
{
	struct objpool_cache *cache = container_of(work, struct objpool_cache, rcu.work.work);

	objpool_clear_pending(&cache->pending, OBJPOOL_WORK_RCU);
	free_all_ready(cache, false);
}

/*
 * The full checks of an RCU free. Return whether @obj, with its rcu_head at @offset, is a live
 * object of the cache's and is to be queued. A bad free is reported.
 */
static noinline bool check_retire(struct objpool_cache *cache, void *obj, unsigned int offset,
				  unsigned long ip)
{
	/* Readers may be using the page's bytes, so it has no place for an rcu_head. */
	if (objpool_is_by_page(cache)) {
		objpool_report(&cache->log, NULL, ip, "cannot free the struct page %p by RCU", obj);
		return false;
	}
	/* A dead cache never reuses an object, so it only counts the free, and can do that now. */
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
	/*
	 * objpool_check_free() has looked only at the rcu_head at cache->rcu_offset, if at any. An
	 * object may have several, and this call may use another.
	 */
	if (objpool_is_retired(cache, obj, offset)) {
		objpool_report_double_free(&cache->log, obj, ip);
		return false;
	}
	objpool_enable_rcu_check(cache, offset);
	return true;
}

/* As check_retire(), but with a shortcut for a cache that has had an RCU free before. */
static __always_inline bool may_retire(struct objpool_cache *cache, void *obj, unsigned int offset,
				       unsigned long ip)
{
	const unsigned int bars = OBJPOOL_SLOW_HOOKS | OBJPOOL_SLOW_DEAD | OBJPOOL_SLOW_KEYLESS;

	return likely(objpool_slow(&cache->gate, bars | OBJPOOL_SLOW_RCU) == OBJPOOL_SLOW_RCU &&
		      objpool_is_plainly_ours(cache, obj) &&
		      objpool_is_plainly_live(cache, obj, offset)) ||
	       check_retire(cache, obj, offset, ip);
}

/*
 * The backlog of @queue is too large. Expedite the grace period, and have allocations wait for it
 * before they grow the cache.
 */
static noinline void handle_flood(struct objpool_cache *cache, struct objpool_rcu_queue *queue)
{
	unsigned long now = jiffies;

	/*
	 * An expedited grace period sends an IPI to each busy CPU. So if any CPUs are isolated, we
	 * let the backlog grow, as kfree_rcu() does, until it is a quarter of the available memory.
	 */
	if (objpool_has_isolated_cpus() &&
	    objpool_pages_of(&cache->layout, queue_length(queue)) < si_mem_available() / 4)
		return;
	objpool_set_pending(&cache->pending, OBJPOOL_WORK_EXPEDITE);
	/* If no batch has moved for a second, a reader is stalled, and waiting would be in vain. */
	if (now - READ_ONCE(cache->rcu.advanced) < HZ) {
		WRITE_ONCE(cache->rcu.awaited, READ_ONCE(queue->cookie));
		WRITE_ONCE(cache->rcu.flooded, now);
	}
}

/*
 * For an allocation that may sleep, and is about to grow the cache. During a flood, the objects
 * that the next grace period returns are better than new pages. So if handle_flood() has noted a
 * flood in the last two ticks, wait for that grace period, for two ticks at most.
 */
void objpool_rcu_throttle(struct objpool_cache *cache)
{
	unsigned long now = jiffies;

	if (likely(now - READ_ONCE(cache->rcu.flooded) > 2))
		return;
	while (!poll_state_synchronize_rcu(READ_ONCE(cache->rcu.awaited)) && jiffies - now < 2)
		usleep_range(NAP_US, 2 * NAP_US);
}

/*
 * Free a few ready objects of @queue. Return true if we have, or if somebody else has claimed the
 * queue and is doing so.
 */
static bool try_free_ready(struct objpool_cache *cache, struct objpool_rcu_queue *queue)
{
	/* objpool_free_retired() takes the cache's lock, so its caller must be allowed to spin. */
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
	bool frees_too;

	/*
	 * If the free is a bad one, @head may be somebody else's memory. So check before writing.
	 */
	if (!may_retire(cache, obj, offset, _RET_IP_))
		return;

	if (unlikely(objpool_skips_retired(&cache->args)))
		objpool_limit_retire(cache);
	retired->place = offset ^ (u32)objpool_retired_mask(retired, secret);
	queue = get_cpu_ptr(cache->rcu.queues);
	/*
	 * Every STEP-th call does the slow part, and so does the first of a batch, which must see
	 * to it that the batch starts to wait and that the worker will come.
	 */
	frees_too = count_added(queue) % STEP == 0;
	frees_too |= add_to_open(queue, retired, secret);
	if (unlikely(frees_too) && cpu_online(smp_processor_id()))
		set_prefetch_hints(retired, secret);
	put_cpu_ptr(cache->rcu.queues);

	if (unlikely(frees_too)) {
		if (!try_free_ready(cache, queue) &&
		    queue_length(queue) > FLOOD_BYTES / cache->layout.stride)
			handle_flood(cache, queue);
		objpool_set_pending(&cache->pending, OBJPOOL_WORK_RCU);
	}
	objpool_run_pending(&cache->pending);
}
EXPORT_SYMBOL_GPL(__objpool_cache_free_rcu);

/* Complete the RCU frees made so far. If the queues are empty, this waits for no grace period. */
void objpool_rcu_flush(struct objpool_cache *cache)
{
	/* A shared cache has no queues. */
	if (!cache->rcu.queues)
		return;
	/* It takes up to two grace periods: for the waiting batches, and then for the open ones. */
	for (int waits = 0; free_all_ready(cache, true) && waits < 2; waits++) {
		unsigned long cookie = get_state_synchronize_rcu();

		/*
		 * Callers of poll_state_synchronize_rcu() can miss a grace period that overlaps an
		 * expedited one. So one synchronize_rcu() may not be enough for the queues'
		 * cookies.
		 */
		while (!poll_state_synchronize_rcu(cookie))
			synchronize_rcu();
	}
	/*
	 * The worker may have taken objects off a queue, and not have freed them yet. We have
	 * looked at each queue under a claim, so flush_work() is sure to find it running.
	 */
	flush_work(&cache->rcu.work.work);
}

/* How many objects are retired, on all CPUs. */
unsigned long objpool_rcu_backlog(struct objpool_cache *cache)
{
	unsigned long sum = 0;
	int cpu;

	/*
	 * While any queue has objects, the worker is asked for or running. Otherwise skip the CPUs.
	 */
	if (objpool_is_pending(&cache->pending, OBJPOOL_WORK_RCU) ||
	    work_busy(&cache->rcu.work.work))
		for_each_possible_cpu(cpu)
			sum += queue_length(per_cpu_ptr(cache->rcu.queues, cpu));
	return sum;
}

int objpool_rcu_create(struct objpool_cache *cache, gfp_t gfp)
{
	/* Far enough in the past for objpool_rcu_throttle() to see no flood. */
	cache->rcu.flooded = jiffies - HZ;
	INIT_RCU_WORK(&cache->rcu.work, rcu_work_fn);
	/* The drop-in has its own batches for kfree_rcu(). */
	if (cache->backend.sharing)
		return 0;
	cache->rcu.queues = alloc_percpu_gfp(struct objpool_rcu_queue, gfp);
	return cache->rcu.queues ? 0 : -ENOMEM;
}

void objpool_rcu_destroy(struct objpool_cache *cache)
{
	free_percpu(cache->rcu.queues);
}
