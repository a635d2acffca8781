// SPDX-License-Identifier: GPL-2.0
/*
 * The limit: never more than it, and no refusal below it.
 *
 * Far from the limit, a cache uses ordinary magazines, and with them the inline
 * path. What is in a magazine stays charged, so only a refill or a flush has to
 * touch the books. But no other CPU can get at it.
 *
 * So once the room left falls below a margin, the limit is near: the gates close,
 * every CPU is asked for its magazines, and calls use loans, which cost a locked
 * instruction and can be taken back from anywhere. The margin is there so that
 * the magazines are back long before a request needs them. One that would be
 * refused all the same waits for them first.
 */

#include "../cpu/magazine.h"

/* In objects. A limit with less to spare is always near. */
#define LEAST_SPARE	256
#define MOST_MARGIN	4096UL

/* The objects that the limit allows beyond the reserve. */
static unsigned long nr_spare(const struct objpool_cache *cache)
{
	return cache->quota->limit / cache->share.weight - cache->args.reserve;
}

/*
 * All magazines together hold at most half of what is spare. So the objects of
 * the reserve always fit under the limit, and never wait for another CPU.
 */
unsigned int objpool_limit_mag_capacity(const struct objpool_cache *cache)
{
	unsigned long each;

	if (cache->backend.slow & OBJPOOL_SLOW_DIRECT)
		return 0;
	if (!objpool_quota_active(cache))
		return cache->layout.batch;
	each = nr_spare(cache) / (2 * num_possible_cpus());
	if (nr_spare(cache) < LEAST_SPARE || each < OBJPOOL_FIRST_BATCH)
		return 0;
	return min_t(unsigned long, each, cache->layout.batch);
}

static void set_margin(struct objpool_cache *cache)
{
	cache->margin = min(nr_spare(cache) / 4, MOST_MARGIN) * cache->share.weight;
}

int objpool_limit_create(struct objpool_cache *cache, gfp_t gfp)
{
	if (!objpool_quota_active(cache))
		return 0;
	set_margin(cache);
	objpool_set_slow(&cache->gate, OBJPOOL_SLOW_NEAR, !cache->mags.capacity);
	return objpool_loans_create(cache, gfp);
}

static bool is_near(const struct objpool_cache *cache)
{
	return objpool_slow(&cache->gate, OBJPOOL_SLOW_NEAR);
}

/* No magazine opens from now on. objpool_limit_run_pending() asks for those that are open. */
static void tighten(struct objpool_quota *quota)
{
	struct objpool_cache *member;

	objpool_assert_held(&quota->lock);
	quota->near.seen = jiffies;
	if (quota->near.all)
		return;
	objpool_for_each_member(member, quota)
		objpool_set_slow_locked(&member->gate, OBJPOOL_SLOW_NEAR, true);
	WRITE_ONCE(quota->near.all, true);
}

/*
 * Set the limit, and suit the rest to it and the reserve. The magazines are shut, and not
 * in use. The limit counts as near until objpool_limit_relax() finds otherwise.
 */
void objpool_limit_change(struct objpool_cache *cache, unsigned long limit)
{
	WRITE_ONCE(cache->args.limit, limit);
	if (!objpool_quota_active(cache))
		return;
	objpool_quota_set_limit(cache->quota, limit);
	set_margin(cache);
	objpool_mags_resize(cache, objpool_limit_mag_capacity(cache));
	tighten(cache->quota);
}

static void mind_margin(struct objpool_cache *cache, unsigned long amount)
{
	if (objpool_quota_left(cache->quota) < size_add(amount, cache->margin))
		tighten(cache->quota);
}

/* Take back a batch of the free objects that can be had at once, if there is one. */
static bool take_back_some(struct objpool_cache *cache)
{
	if (objpool_complete_some_deferred(cache))
		return true;
	return objpool_quota_active(cache) &&
	       (objpool_recall_idle(cache, smp_processor_id()) || objpool_loan_flush_any(cache));
}

/*
 * Whether @amount more may be charged: 0, or -ENOSPC. Or not yet: -EAGAIN if that
 * depends on magazines that have not come back, and -EBUSY if enough has been done
 * for one hold of the lock, and the caller is to objpool_limit_pause() and ask again.
 */
int objpool_limit_admit(struct objpool_cache *cache, unsigned long amount)
{
	struct objpool_quota *quota = cache->quota;
	struct objpool_cache *member;

	if (!quota->limit)
		return 0;
	mind_margin(cache, amount);
	if (amount <= objpool_quota_left(quota))
		return 0;

	objpool_for_each_member(member, quota)
		if (take_back_some(member))
			return amount <= objpool_quota_left(quota) ? 0 : -EBUSY;
	if (objpool_recall_awaits_others(quota))
		return -EAGAIN;
	objpool_quota_refuse(quota);
	return -ENOSPC;
}

/*
 * Let interrupts and other CPUs in, between two steps of a recall, and return whether
 * to go on. @steps starts at 0. Not for an intruder.
 */
bool objpool_limit_pause(struct objpool_quota *quota, unsigned long *flags, unsigned int *steps)
	__must_hold(&quota->lock.raw)
{
	if (++*steps > OBJPOOL_MAX_STEPS)
		return false;
	quota->near.recallers++;
	objpool_unlock(&quota->lock, *flags);
	*flags = objpool_lock(&quota->lock);
	quota->near.recallers--;
	return true;
}

/* objpool_limit_admit(), for as many steps as it takes. The lock is dropped between them. */
int objpool_limit_admit_fully(struct objpool_cache *cache, unsigned long amount,
			      unsigned long *flags)
{
	unsigned int steps = 0;
	int err;

	do
		err = objpool_limit_admit(cache, amount);
	while (err == -EBUSY && objpool_limit_pause(cache->quota, flags, &steps));
	return err == -EBUSY ? -ENOSPC : err;
}

/*
 * A request is within any limit, and finds no object. Return -EBUSY after taking some
 * back, -EAGAIN if some are to come from other CPUs, and else -ENOMEM.
 */
int objpool_limit_scrape(struct objpool_cache *cache)
{
	struct objpool_cpu_figures sum = {};
	int cpu;

	if (take_back_some(cache))
		return -EBUSY;
	if (!objpool_quota_active(cache))
		return -ENOMEM;
	for_each_cpu(cpu, cache->quota->recall.open) {
		objpool_mag_figures(cache, cpu, &sum);
		if (sum.held) {
			tighten(cache->quota);
			return -EAGAIN;
		}
	}
	return -ENOMEM;
}

/* An offline CPU, on its way up or down, could not be asked for its magazine. */
static bool may_open_here(void)
{
	return objpool_allow_spin() && cpu_online(smp_processor_id());
}

/* As objpool_mag_refill(), if the limit is far. */
void objpool_limit_refill(struct objpool_cache *cache, struct objpool_mag *mag)
{
	unsigned long flags;

	if (!may_open_here())
		return;
	flags = objpool_lock(&cache->quota->lock);
	if (!is_near(cache)) {
		objpool_recall_note_open(cache->quota);
		objpool_quota_charge(cache, objpool_mag_refill(cache, mag, objpool_mem_node(),
							       objpool_quota_room(cache)));
		mind_margin(cache, 0);
	}
	objpool_unlock(&cache->quota->lock, flags);
}

/* As objpool_mag_make_room(), if the limit is far. */
void objpool_limit_make_room(struct objpool_cache *cache, struct objpool_mag *mag)
{
	unsigned long flags;

	if (!may_open_here())
		return;
	flags = objpool_lock(&cache->quota->lock);
	if (!is_near(cache)) {
		objpool_recall_note_open(cache->quota);
		objpool_quota_charge(cache, -objpool_mag_make_room(cache, mag));
	}
	objpool_unlock(&cache->quota->lock, flags);
}

/* objpool_run_pending() for a call that may have found the limit near, and dealt with other members. */
void objpool_limit_run_pending(struct objpool_cache *cache)
{
	struct objpool_quota *quota = cache->quota;
	struct objpool_cache *member;

	if (likely(!READ_ONCE(quota->near.all))) {
		objpool_run_pending(&cache->pending);
		return;
	}
	objpool_recall_ask(quota);
	objpool_for_each_member(member, quota)
		objpool_run_pending(&member->pending);
}

/* A waiter must hear of every free. */
static bool is_calm(struct objpool_cache *cache, unsigned long quiet)
{
	return jiffies - cache->quota->near.seen >= quiet && !objpool_has_waiters(&cache->waiters);
}

/* Go back to magazines, if the limit has not been near for @quiet jiffies and is well away. */
void objpool_limit_relax(struct objpool_cache *cache, unsigned long quiet)
{
	struct objpool_quota *quota = cache->quota;
	unsigned int steps = 0;
	unsigned long flags;

	lockdep_assert_held(&cache->mutex);
	if (!is_near(cache) || !cache->mags.capacity)
		return;

	flags = objpool_lock(&cache->quota->lock);
	while (is_calm(cache, quiet) && objpool_loan_flush_any(cache))
		if (!objpool_limit_pause(quota, &flags, &steps))
			break;
	if (is_calm(cache, quiet) && cpumask_empty(cache->loans.lent) &&
	    objpool_quota_left(quota) >= 2 * cache->margin) {
		WRITE_ONCE(quota->near.all, false);
		objpool_set_slow_locked(&cache->gate, OBJPOOL_SLOW_NEAR, false);
	}
	objpool_unlock(&cache->quota->lock, flags);
}

/* Take back every loan, and the magazines of @cpus, which nobody may be using. */
void objpool_limit_drain(struct objpool_cache *cache, const struct cpumask *cpus)
{
	unsigned long flags;
	int cpu;

	for_each_cpu(cpu, cpus) {
		flags = objpool_lock(&cache->quota->lock);
		objpool_recall_unused(cache, cpu);
		objpool_unlock(&cache->quota->lock, flags);
	}
	objpool_for_each_cpu_racy(cpu, cache->loans.lent) {
		flags = objpool_lock(&cache->quota->lock);
		objpool_loan_flush(cache, cpu);
		objpool_unlock(&cache->quota->lock, flags);
	}
}

/* Whether not even the @least request would be admitted, with every free object taken back. */
bool objpool_limit_is_reached(struct objpool_quota *quota, unsigned long least)
{
	struct objpool_cpu_figures sum = {};
	struct objpool_cache *member;
	int cpu;

	if (objpool_quota_left(quota) >= least)
		return false;
	objpool_for_each_member(member, quota) {
		if (objpool_has_deferred(member))
			return false;
		objpool_for_each_cpu_racy(cpu, member->loans.lent)
			objpool_loan_figures(member, cpu, &sum);
		objpool_for_each_cpu_racy(cpu, quota->recall.open)
			objpool_mag_figures(member, cpu, &sum);
	}
	return !sum.held;
}

bool objpool_cache_is_full(struct objpool_cache *cache)
{
	return objpool_limit_is_reached(cache->quota, 1);
}
EXPORT_SYMBOL_GPL(objpool_cache_is_full);
