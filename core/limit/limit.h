/* SPDX-License-Identifier: GPL-2.0 */
/* The limit. Only this folder knows whether it is near or far; limit.c explains the two. */
#ifndef OBJPOOL_LIMIT_H
#define OBJPOOL_LIMIT_H

#include <linux/rculist.h>

#include "../quota.h"
#include "loan.h"

struct objpool_cpu_figures;

/* How a step of an allocation has ended. */
enum objpool_result {
	OBJPOOL_OK,
	OBJPOOL_NO_MEMORY,	/* the cache has too few free objects, and could not grow */
	OBJPOOL_AT_LIMIT,	/* only a free can help */
	OBJPOOL_FLUSHING,	/* that depends on magazines which other CPUs are still to flush */
	OBJPOOL_PAUSED,		/* enough was done for one hold of the lock; more can be */
};

/*
 * The pauses that one call may make: enough for every loan and magazine of a heap, and many
 * deferred frees. Only a tracer that defers a free at each step gets so far.
 */
#define OBJPOOL_MAX_PAUSES	(1024 + 40 * nr_cpu_ids)

#define objpool_for_each_member(cache, quota) \
	list_for_each_entry_lockless(cache, &(quota)->members, member.list)

/* limit.c: for calls */
void *objpool_limit_alloc(struct objpool_cache *cache, int node);
void objpool_limit_free(struct objpool_cache *cache, void *obj, int nid, bool reserve_short);
enum objpool_result objpool_limit_admit(struct objpool_cache *cache, unsigned long amount);
enum objpool_result objpool_limit_admit_fully(struct objpool_cache *cache, unsigned long amount,
					      unsigned long *flags);
bool objpool_limit_pause(struct objpool_quota *quota, unsigned long *flags, unsigned int *pauses);
enum objpool_result objpool_limit_find_objects(struct objpool_cache *cache);
bool objpool_limit_charge(struct objpool_cache *cache, size_t n);
void objpool_limit_tell_waiters(struct objpool_cache *cache);
void objpool_limit_retire(struct objpool_cache *cache);
void objpool_limit_unretire(struct objpool_cache *cache);
void objpool_limit_run_pending(struct objpool_quota *quota);
bool objpool_limit_is_reached(struct objpool_quota *quota, unsigned long least);

/* limit.c: for the life of a quota and its members */
void objpool_quota_init(struct objpool_quota *quota, unsigned long limit);
void objpool_member_init(struct objpool_cache *cache, struct objpool_quota *quota,
			 unsigned long weight);
unsigned int objpool_limit_mag_capacity(const struct objpool_cache *cache);
int objpool_limit_create(struct objpool_cache *cache, gfp_t gfp);
void objpool_limit_join(struct objpool_cache *cache);
void objpool_limit_destroy(struct objpool_cache *cache);
int objpool_limit_prepare(struct objpool_cache *cache);
void objpool_quota_activate(struct objpool_cache *cache);
void objpool_limit_change(struct objpool_cache *cache, unsigned long limit);
void objpool_limit_relax(struct objpool_cache *cache, unsigned long quiet);

/* flush.c */
void objpool_flush_cpus(struct objpool_cache *cache, const struct cpumask *cpus);
void objpool_flush_unused(struct objpool_cache *cache);
void objpool_flush_in_use(struct objpool_cache *cache);
bool objpool_flush_this_cpu(struct objpool_cache *cache);
void objpool_flush_note_open(struct objpool_quota *quota);
void objpool_flush_remote(struct objpool_quota *quota);
bool objpool_flush_wait(struct objpool_quota *quota, bool may_sleep, unsigned int *waited);
void objpool_flush_sync(struct objpool_quota *quota);
void objpool_flush_init(struct objpool_quota *quota);
int objpool_flush_create(struct objpool_quota *quota);
void objpool_flush_destroy(struct objpool_quota *quota);

/* loan.c */
int objpool_loans_create(struct objpool_cache *cache, gfp_t gfp);
void objpool_loans_destroy(struct objpool_cache *cache);
bool objpool_loan_create(struct objpool_cache *cache, int cpu, gfp_t gfp);
void objpool_loan_init(struct objpool_cache *cache, bool may_grow);
void objpool_lend(struct objpool_cache *cache, int nid);
void objpool_loan_free(struct objpool_cache *cache, void *obj, int nid);
bool objpool_loan_has_newest(struct objpool_cache *cache, const void *obj);
void objpool_loan_flush(struct objpool_cache *cache, int cpu);
bool objpool_loan_flush_any(struct objpool_cache *cache);
void objpool_loan_figures(struct objpool_cache *cache, int cpu, struct objpool_cpu_figures *sum);

static inline bool objpool_limit_is_near(const struct objpool_cache *cache)
{
	return objpool_slow(&cache->gate, OBJPOOL_SLOW_NEAR);
}

/* Whether @slow, the flags that turned a call from the inline path, only send it to the loan. */
static __always_inline bool objpool_only_needs_loan(unsigned int slow)
{
	return slow == OBJPOOL_SLOW_NEAR;
}

/* Whether the limit, if there is one, is likely to let objpool_charge_unlocked() succeed. */
static __always_inline bool objpool_limit_has_room(struct objpool_cache *cache, size_t n)
{
	/* Without a limit, the charge is 0 and the ceiling is LONG_MAX. */
	return atomic_long_read(&cache->own_quota.charged) + (long)(n - 1) <
	       data_race(cache->member.ceiling);	/* a hint, as the charge is */
}

/*
 * For a direct cache: charge @n objects, unless that needs anything that takes the lock. Such a
 * cache is no heap's, so it has its own quota, and each object counts for 1.
 */
static __always_inline bool objpool_charge_unlocked(struct objpool_cache *cache, size_t n)
{
	struct objpool_quota *quota = &cache->own_quota;

	/*
	 * The limit changes only after the gates have been closed for a grace period. So it holds
	 * for as long as we have preemption off, if we find them open.
	 */
	preempt_disable();
	if (!READ_ONCE(quota->limit)) {
		objpool_note_skipped_charge(cache, n);
	} else if (unlikely(!objpool_gates_are_open(&cache->gate) || objpool_has_waiters(cache) ||
			    !objpool_quota_try_add(quota, n, READ_ONCE(cache->member.ceiling)))) {
		preempt_enable();
		return false;
	}
	preempt_enable();
	return true;
}

/* Make room under the limit without the lock, by adding @change to the quota's @counter. */
static __always_inline void objpool_add_room(atomic_long_t *counter, long change)
{
	/*
	 * The caller goes on to objpool_announce_room(). Either a task that is joining the line
	 * finds the room, or the caller finds that task. Pairs with the barriers of the handler
	 * that the task runs: retire-waiter.litmus.
	 */
	atomic_long_add_return(change, counter);
}

static __always_inline void objpool_announce_room(struct objpool_cache *cache)
{
	if (unlikely(objpool_has_waiters(cache)))
		objpool_limit_tell_waiters(cache);
}

/*
 * For a direct cache, with preemption off: uncharge @n live objects that are about to go back to
 * the store. Call objpool_announce_room() once they have.
 *
 * A reserve that is being raised under a limit counts on the live objects to come back to it. So
 * this fails while the gates are closed for such a change, and while the reserve is short after it.
 */
static __always_inline bool objpool_uncharge_unlocked(struct objpool_cache *cache, size_t n)
{
	if (!READ_ONCE(cache->own_quota.limit)) {
		objpool_note_skipped_charge(cache, -n);
		return true;
	}
	if (unlikely(!objpool_gates_are_open(&cache->gate) ||
		     objpool_slow(&cache->gate, OBJPOOL_SLOW_SHORT)))
		return false;
	objpool_add_room(&cache->own_quota.charged, -n);
	return true;
}

/*
 * The exit of an allocation. If the call has found the limit near, it may also have flushed objects
 * of a heap's other classes, and other CPUs must be asked for their magazines.
 */
static inline void objpool_alloc_exit(struct objpool_cache *cache)
{
	if (unlikely(READ_ONCE(cache->quota->near)))
		objpool_limit_run_pending(cache->quota);
	else
		objpool_run_pending(&cache->pending);
}

#endif /* OBJPOOL_LIMIT_H */
