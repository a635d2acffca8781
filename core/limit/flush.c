// SPDX-License-Identifier: GPL-2.0
/*
 * Getting back the magazines that are charged to a limit.
 *
 * Only its own CPU can tell that a magazine is not in use, so that CPU is sent an
 * errand: an IPI that nobody waits for. If it lands in the middle of a call, the
 * magazine stays open, and whoever needs it next asks again. A CPU that has not
 * used the cache since it was last idle has no magazine open, and gets no IPI.
 */

#include <linux/delay.h>

#include "../cpu/magazine.h"

#define POLL_US		10
#define PATIENCE_US	20000

/* Clear the bit of @cpu, unless a magazine is still open there. */
static void note_shut(struct objpool_quota *quota, int cpu)
{
	struct objpool_cache *member;

	objpool_assert_held(&quota->lock);
	objpool_for_each_member(member, quota)
		if (objpool_mag_is_open(member, cpu))
			return;
	cpumask_clear_cpu(cpu, quota->recall.open);
}

/* This CPU opens a magazine, or has it open, before it drops the lock. */
void objpool_recall_note_open(struct objpool_quota *quota)
{
	objpool_assert_held(&quota->lock);
	if (cpumask_test_cpu(smp_processor_id(), quota->recall.open))
		return;
	cpumask_set_cpu(smp_processor_id(), quota->recall.open);
	WRITE_ONCE(quota->recall.unanswered, false);
}

/* Take back the cache's magazine of @cpu, which nobody may be using. */
void objpool_recall_unused(struct objpool_cache *cache, int cpu)
{
	struct objpool_mag *mag = objpool_mag_of(cache, cpu);

	if (!mag->capacity)
		return;
	objpool_put_charged(cache, NUMA_NO_NODE, mag->level, objpool_mag_objs(mag));
	objpool_mag_shut(mag);
	note_shut(cache->quota, cpu);
}

/* The same for @cpu that is this one or offline. False if it is shut, or a call has it. */
bool objpool_recall_idle(struct objpool_cache *cache, int cpu)
{
	if (!objpool_mag_is_open(cache, cpu) || !objpool_mag_seize(cache, cpu))
		return false;
	objpool_recall_unused(cache, cpu);
	objpool_mag_yield(cache, cpu);
	return true;
}

static void recall_members(struct objpool_quota *quota, int cpu)
{
	struct objpool_cache *member;
	unsigned long flags;

	objpool_for_each_member(member, quota) {
		flags = objpool_lock(&quota->lock);
		objpool_recall_idle(member, cpu);
		objpool_unlock(&quota->lock, flags);
		objpool_run_pending(&member->pending);
	}
}

static void end_errand(struct objpool_recall *recall, int cpu)
{
	clear_bit_unlock(cpu, cpumask_bits(recall->sent));
	/* The last access. Pairs with objpool_recall_sync(). */
	atomic_dec_return_release(&recall->under_way);
}

static void run_errand(void *info)
{
	struct objpool_quota *quota = info;

	recall_members(quota, smp_processor_id());
	end_errand(&quota->recall, smp_processor_id());
}

/* Return false if @cpu is offline. */
static bool send_errand(struct objpool_recall *recall, int cpu)
{
	if (cpumask_test_cpu(cpu, recall->sent) || cpumask_test_and_set_cpu(cpu, recall->sent))
		return true;
	atomic_inc(&recall->under_way);
	if (!smp_call_function_single_async(cpu, &recall->errands[cpu]))
		return true;
	end_errand(recall, cpu);
	return false;
}

/* See that every open magazine is on its way back. In any context, with no lock held. */
void objpool_recall_ask(struct objpool_quota *quota)
{
	struct objpool_recall *recall = &quota->recall;
	int cpu, here;

	/* No magazine opens while the limit is near, and one that shuts needs no errand. */
	if (data_race(cpumask_empty(recall->open)))
		return;
	if (!objpool_allow_spin()) {
		objpool_need_handler(&recall->for_intruder);
		objpool_run_pending(&recall->for_intruder);
		return;
	}

	here = get_cpu();
	objpool_for_each_cpu_racy(cpu, recall->open)
		if (cpu == here || !send_errand(recall, cpu))
			recall_members(quota, cpu);
	put_cpu();
}

static void ask_for_intruder(struct objpool_pending *pending)
{
	objpool_recall_ask(container_of(pending, struct objpool_quota, recall.for_intruder));
}

/* This CPU's magazine does not count: it is open only if we have interrupted its user. */
bool objpool_recall_awaits_others(const struct objpool_quota *quota)
{
	objpool_assert_held(&quota->lock);
	return cpumask_any_but(quota->recall.open, smp_processor_id()) < nr_cpu_ids;
}

/*
 * Give the errands a moment, and return whether the request is to be tried again.
 * @waited starts at 0.
 *
 * A caller that cannot be preempted may hold a lock that the other CPU is spinning
 * for, with interrupts off. So it gives up after a while, and those after it do
 * not wait for the same recall again. It counts the time itself, since the clock
 * may depend on that other CPU.
 */
bool objpool_recall_wait(struct objpool_quota *quota, bool sleeps, unsigned int *waited)
{
	if (sleeps) {
		cond_resched();
	} else if (!preemptible()) {
		if (*waited >= PATIENCE_US)
			WRITE_ONCE(quota->recall.unanswered, true);
		if (!objpool_allow_spin() || READ_ONCE(quota->recall.unanswered))
			return false;
	}
	udelay(POLL_US);
	*waited += POLL_US;
	return true;
}

/* Wait for the errands. Only an allocation sends more. */
void objpool_recall_sync(struct objpool_quota *quota)
{
	objpool_pending_stop(&quota->recall.for_intruder);
	/* Pairs with end_errand(). */
	while (atomic_read_acquire(&quota->recall.under_way))
		schedule_timeout_uninterruptible(1);
}

void objpool_recall_init(struct objpool_quota *quota)
{
	objpool_pending_init(&quota->recall.for_intruder, ask_for_intruder);
}

/* What a limit needs. After a failure, call this again or objpool_recall_destroy(). */
int objpool_recall_create(struct objpool_quota *quota)
{
	const gfp_t gfp = GFP_KERNEL | __GFP_NOWARN;
	struct objpool_recall *recall = &quota->recall;
	int cpu;

	recall->errands = recall->errands ?: kcalloc(nr_cpu_ids, sizeof(*recall->errands), gfp);
	if (!recall->errands ||
	    !(cpumask_available(recall->open) || zalloc_cpumask_var(&recall->open, gfp)) ||
	    !(cpumask_available(recall->sent) || zalloc_cpumask_var(&recall->sent, gfp)))
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		INIT_CSD(&recall->errands[cpu], run_errand, quota);
	return 0;
}

void objpool_recall_destroy(struct objpool_quota *quota)
{
	kfree(quota->recall.errands);
	free_cpumask_var(quota->recall.sent);
	free_cpumask_var(quota->recall.open);
}
