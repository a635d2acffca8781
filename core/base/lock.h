/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Raw spinlocks that their holder's CPU may come back to.
 *
 * Turning interrupts off keeps out neither an NMI nor the handler of a tracepoint
 * or a kprobe, and any of them may call objpool. So each CPU keeps track of the
 * ranks of the locks that it holds or waits for, and spins only for a higher one.
 */
#ifndef OBJPOOL_LOCK_H
#define OBJPOOL_LOCK_H

#include <linux/cpumask.h>
#include <linux/hardirq.h>
#include <linux/percpu.h>
#include <linux/spinlock.h>

#include "report.h"

/* Far enough apart for a sum to count the locks of each. */
enum objpool_rank {
	OBJPOOL_RANK_CACHE	= BIT(0),
	OBJPOOL_RANK_DEPOT	= BIT(8),
	OBJPOOL_RANK_NODE	= BIT(16),
};

struct objpool_lock {
	raw_spinlock_t raw;
	enum objpool_rank rank;
};

DECLARE_PER_CPU(unsigned int, objpool_ranks_held);

#define objpool_lock_init(lock, its_rank)	\
do {						\
	raw_spin_lock_init(&(lock)->raw);	\
	(lock)->rank = its_rank;		\
} while (0)

#define objpool_assert_held(lock)	lockdep_assert_held(&(lock)->raw)

/*
 * Read a word that whoever has its lock, or its CPU, changes by plain stores. The race is
 * benign: the result is a hint, is checked, or is a figure that is exact only while idle.
 */
#define objpool_read_racy(word)	data_race(READ_ONCE(word))

static __always_inline unsigned int objpool_next_cpu_racy(int cpu, const struct cpumask *mask)
{
	/* A CPU that joins or leaves the mask meanwhile may be seen or not. */
	return data_race(cpumask_next(cpu, mask));
}

/* for_each_cpu(), without the mask's lock. */
#define objpool_for_each_cpu_racy(cpu, mask) \
	for ((cpu) = -1; (cpu) = objpool_next_cpu_racy(cpu, mask), (cpu) < nr_cpu_ids;)

static __always_inline bool objpool_may_spin(enum objpool_rank rank)
{
	return !in_nmi() && this_cpu_read(objpool_ranks_held) < rank;
}

/*
 * An intruder is a call in NMI, or one that has come in under a lock of ours. It
 * may only try locks. Ask before taking any.
 */
static __always_inline bool objpool_allow_spin(void)
{
	return objpool_may_spin(OBJPOOL_RANK_CACHE);
}

static __always_inline unsigned long objpool_note_rank(enum objpool_rank rank)
{
	unsigned long flags;

	local_irq_save(flags);
	__this_cpu_add(objpool_ranks_held, rank);
	barrier();
	return flags;
}

static __always_inline void objpool_forget_rank(enum objpool_rank rank, unsigned long flags)
{
	barrier();
	__this_cpu_sub(objpool_ranks_held, rank);
	if (unlikely(__this_cpu_read(objpool_report_due)))
		objpool_report_now();
	local_irq_restore(flags);
}

/* Turn interrupts off, take @lock, and return the flags for objpool_unlock(). */
static __always_inline unsigned long objpool_lock(struct objpool_lock *lock)
{
	unsigned long flags = objpool_note_rank(lock->rank);

	raw_spin_lock(&lock->raw);
	return flags;
}

static __always_inline void objpool_unlock(struct objpool_lock *lock, unsigned long flags)
{
	/* Once it is unlocked, another CPU may free the lock. */
	enum objpool_rank rank = lock->rank;

	/* The unlock cannot reschedule with interrupts off, so we give it a second chance. */
	preempt_disable();
	raw_spin_unlock(&lock->raw);
	objpool_forget_rank(rank, flags);
	preempt_enable();
}

/* Without SMP a trylock always succeeds, so there nobody may try. */
static __always_inline bool objpool_trylock(struct objpool_lock *lock, unsigned long *flags)
{
	if (!IS_ENABLED(CONFIG_SMP))
		return false;
	*flags = objpool_note_rank(lock->rank);
	if (raw_spin_trylock(&lock->raw))
		return true;
	objpool_forget_rank(lock->rank, *flags);
	return false;
}

/* Take @lock and return true, unless waiting for it might never end. */
#define objpool_lock_or_try(lock, flags)						\
	((likely(objpool_may_spin((lock)->rank)) && ({ flags = objpool_lock(lock); 1; })) ||	\
	 objpool_trylock(lock, &(flags)))

#endif /* OBJPOOL_LOCK_H */
