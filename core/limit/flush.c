// SPDX-License-Identifier: GPL-2.0
/*
 * Flushing: taking back the free objects that CPUs hold.
 *
 * Only its own CPU can tell that a magazine is not in use. So there are three ways to get at one:
 *
 * - The caller knows that nobody uses it: the CPU is offline, the cache has no users, or the gates
 *   have been closed for a grace period. That is objpool_flush_cpus().
 * - A caller that may sleep sends an IPI and waits for it. That is objpool_flush_in_use().
 * - A limit that has come near sends IPIs that nobody waits for. That is objpool_flush_remote().
 *
 * A CPU that has not used the cache since it was last idle has no magazine open, and gets no IPI.
 */

#include <linux/delay.h>

#include "../cpu/cpu.h"
#include "../reserve/reserve.h"
#include "limit.h"

#define POLL_US		10
#define PATIENCE_US	20000

/* This CPU opens a magazine that is charged to @quota, or has it open, before it drops the lock. */
void objpool_flush_note_open(struct objpool_quota *quota)
{
	objpool_assert_held(&quota->lock);
	if (cpumask_test_cpu(smp_processor_id(), quota->flush.open))
		return;
	cpumask_set_cpu(smp_processor_id(), quota->flush.open);
	WRITE_ONCE(quota->flush.unanswered, false);
}

/* Clear the bit of @cpu, unless another member still has its magazine open there. */
static void note_shut(struct objpool_quota *quota, int cpu)
{
	struct objpool_cache *member;

	objpool_for_each_member(member, quota)
		if (objpool_mag_is_open(member, cpu))
			return;
	cpumask_clear_cpu(cpu, quota->flush.open);
}

/* Empty and shut the magazine of @cpu, which nobody may be using. Every flush ends here. */
static void cpu_flush(struct objpool_cache *cache, int cpu)
{
	struct objpool_mag *mag = objpool_mag_of(cache, cpu);
	size_t n = mag->level;

	objpool_assert_held(&cache->quota->lock);
	if (!mag->capacity)
		return;
	objpool_put_charged(cache, NUMA_NO_NODE, n, objpool_mag_objs(mag));
	objpool_mag_shut(mag);

	/*
	 * An inactive quota's charge is the sum of mag->loaded and the skipped charges. The two
	 * calls above have taken @n off each of those, so we add it back once.
	 */
	if (objpool_quota_active(cache))
		note_shut(cache->quota, cpu);
	else
		objpool_note_skipped_charge(cache, n);
}

/* With the cache's lock. Return false if the magazine is shut, or we have interrupted its user. */
bool objpool_flush_this_cpu(struct objpool_cache *cache)
{
	int cpu = smp_processor_id();
	struct objpool_hold hold;
	struct objpool_mag *mag;

	if (!objpool_mag_is_open(cache, cpu))
		return false;
	/* We take it out of its seat, whatever the gates say, so that an NMI leaves it alone. */
	mag = __objpool_enter(&hold, &cache->gate.seats);
	if (mag != &__objpool_no_mag)
		cpu_flush(cache, cpu);
	__objpool_leave(hold, mag);
	return mag != &__objpool_no_mag;
}

/*
 * Flush the magazines of @cpus, which nobody may be using. Whatever @cpus has, this also flushes
 * all loans and completes the deferred frees, since those can be had at any time.
 */
void objpool_flush_cpus(struct objpool_cache *cache, const struct cpumask *cpus)
{
	unsigned long flags;
	int cpu;

	lockdep_assert_held(&cache->mutex);
	objpool_complete_deferred(cache);
	for_each_cpu(cpu, cpus) {
		flags = objpool_lock(&cache->quota->lock);
		cpu_flush(cache, cpu);
		objpool_unlock(&cache->quota->lock, flags);
	}
	if (!objpool_quota_active(cache))
		return;
	objpool_for_each_cpu_racy(cpu, cache->member.lent) {
		flags = objpool_lock(&cache->quota->lock);
		objpool_loan_flush(cache, cpu);
		objpool_unlock(&cache->quota->lock, flags);
	}
}

/* Put all free objects but the reserve's in the backend. The cache has no users. */
void objpool_flush_unused(struct objpool_cache *cache)
{
	objpool_flush_cpus(cache, cpu_possible_mask);
	objpool_depots_drain(cache, true);
}

struct local_flush {
	struct objpool_cache *cache;
	bool done;
};

static void flush_locally(void *info)
{
	struct local_flush *flush = info;
	unsigned long flags = objpool_lock(&flush->cache->quota->lock);

	flush->done = objpool_flush_this_cpu(flush->cache);
	objpool_unlock(&flush->cache->quota->lock, flags);
}

/* As objpool_flush_unused(), for a cache that may have users. */
void objpool_flush_in_use(struct objpool_cache *cache)
{
	struct local_flush flush = { cache };
	int cpu;

	lockdep_assert_held(&cache->mutex);
	if (cache->walkers)
		return;
	/* An IPI that lands in the middle of a call can do nothing, so we send another. */
	objpool_for_each_cpu_racy(cpu, cpu_online_mask)
		while (objpool_mag_is_open(cache, cpu) &&
		       !smp_call_function_single(cpu, flush_locally, &flush, true) && !flush.done)
			cond_resched();
	objpool_flush_cpus(cache, cpu_none_mask);
	objpool_depots_drain(cache, true);
}

/* With the cache's lock: whether @cpu is offline, and we can flush its magazine from here. */
static bool is_abandoned(struct objpool_cache *cache, int cpu)
{
	/*
	 * The CPU cannot come back before the hotplug callback has flushed it, under this lock. But
	 * it may still be on its way down, in a tracer or an NMI that has the magazine out.
	 */
	return !cpu_online(cpu) &&
	       READ_ONCE(per_cpu_ptr(cache->cpus, cpu)->seat.mag) != &__objpool_no_mag;
}

/* Flush the members' magazines on @cpu, which is this one, or was found offline. */
static void flush_members(struct objpool_quota *quota, int cpu)
{
	struct objpool_cache *member;
	unsigned long flags;

	objpool_for_each_member(member, quota) {
		flags = objpool_lock(&quota->lock);
		if (cpu == smp_processor_id())
			objpool_flush_this_cpu(member);
		else if (is_abandoned(member, cpu))
			cpu_flush(member, cpu);
		objpool_unlock(&quota->lock, flags);
		/* The handler itself may have called us, on behalf of a waiter. */
		objpool_queue_pending(&member->pending);
	}
}

/* Return false if @cpu has an IPI on its way already. */
static bool claim_ipi(struct objpool_quota *quota, int cpu)
{
	unsigned long flags;
	bool taken;

	if (cpumask_test_cpu(cpu, quota->flush.sent))
		return false;
	flags = objpool_lock(&quota->lock);
	taken = cpumask_test_and_set_cpu(cpu, quota->flush.sent);
	objpool_unlock(&quota->lock, flags);
	return !taken;
}

/* Do what the IPI of @cpu is for. After this, objpool_flush_sync() may let the quota be freed. */
static void complete_ipi(struct objpool_quota *quota, int cpu)
{
	unsigned long flags;

	flush_members(quota, cpu);
	flags = objpool_lock(&quota->lock);
	cpumask_clear_cpu(cpu, quota->flush.sent);
	objpool_unlock(&quota->lock, flags);
}

static void flush_ipi(void *quota)
{
	complete_ipi(quota, smp_processor_id());
}

/*
 * See that every open magazine of @quota is on its way back. In any context. If an IPI lands in
 * the middle of a call, that magazine stays open, and whoever needs its objects comes here again.
 */
void objpool_flush_remote(struct objpool_quota *quota)
{
	struct objpool_flush *flush = &quota->flush;
	int cpu, here;

	/* No magazine opens while the limit is near, and one that shuts needs no IPI. */
	if (data_race(cpumask_empty(flush->open)))
		return;
	if (!objpool_allow_spin()) {
		objpool_need_handler(&flush->later);
		objpool_queue_pending(&flush->later);
		return;
	}

	here = get_cpu();
	objpool_for_each_cpu_racy(cpu, flush->open) {
		if (cpu == here)
			flush_members(quota, cpu);
		else if (claim_ipi(quota, cpu) &&
			 smp_call_function_single_async(cpu, &flush->ipis[cpu]))
			complete_ipi(quota, cpu);	/* that CPU is offline */
	}
	put_cpu();
}

static void flush_remote_later(struct objpool_pending *pending)
{
	objpool_flush_remote(container_of(pending, struct objpool_quota, flush.later));
}

/* Give the IPIs a moment, and return whether the request is to try again. @waited starts at 0. */
bool objpool_flush_wait(struct objpool_quota *quota, bool may_sleep, unsigned int *waited)
{
	if (may_sleep) {
		cond_resched();
	} else if (!preemptible()) {
		/*
		 * Our caller may hold a lock that the other CPU is spinning for, with interrupts
		 * off. So it gives up after a while, and later callers do not wait for the same
		 * IPIs again. We count the time ourselves, as the clock may depend on that CPU.
		 */
		if (*waited >= PATIENCE_US)
			WRITE_ONCE(quota->flush.unanswered, true);
		if (!objpool_allow_spin() || READ_ONCE(quota->flush.unanswered))
			return false;
	}
	udelay(POLL_US);
	*waited += POLL_US;
	return true;
}

/* For destroy: wait for the IPIs that have been sent. */
void objpool_flush_sync(struct objpool_quota *quota)
{
	unsigned long flags;
	bool any;

	objpool_pending_stop(&quota->flush.later);
	for (;;) {
		flags = objpool_lock(&quota->lock);
		any = quota->limit && !cpumask_empty(quota->flush.sent);
		objpool_unlock(&quota->lock, flags);
		if (!any)
			return;
		schedule_timeout_uninterruptible(1);
	}
}

void objpool_flush_init(struct objpool_quota *quota)
{
	objpool_pending_init(&quota->flush.later, flush_remote_later);
}

/* Make what an active quota needs. After a failure, call this again or objpool_flush_destroy(). */
int objpool_flush_create(struct objpool_quota *quota)
{
	const gfp_t gfp = GFP_KERNEL | __GFP_NOWARN;
	struct objpool_flush *flush = &quota->flush;
	int cpu;

	flush->ipis = flush->ipis ?: kcalloc(nr_cpu_ids, sizeof(*flush->ipis), gfp);
	if (!flush->ipis ||
	    !(cpumask_available(flush->open) || zalloc_cpumask_var(&flush->open, gfp)) ||
	    !(cpumask_available(flush->sent) || zalloc_cpumask_var(&flush->sent, gfp)))
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		INIT_CSD(&flush->ipis[cpu], flush_ipi, quota);
	return 0;
}

void objpool_flush_destroy(struct objpool_quota *quota)
{
	kfree(quota->flush.ipis);
	free_cpumask_var(quota->flush.sent);
	free_cpumask_var(quota->flush.open);
}
