/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Raw spinlocks that are safe against re-entry on the CPU that holds them.
 *
 * Turning interrupts off keeps out neither an NMI nor the handler of a tracepoint or a kprobe, and
 * any of them may call objpool. If such a call spun for a lock that its own CPU holds, or took
 * locks out of order, it would deadlock. So each lock has a rank, and each CPU keeps the sum of the
 * ranks of the locks that it holds or waits for. Code that may have re-entered spins only for a
 * lock of a higher rank than all of those, and otherwise uses a trylock.
 */
#ifndef OBJPOOL_LOCK_H
#define OBJPOOL_LOCK_H

#include <linux/cpumask.h>
#include <linux/hardirq.h>
#include <linux/percpu.h>
#include <linux/spinlock.h>

#include "report.h"

/*
 * In lock order, outermost first. Each rank has its own byte of objpool_ranks_held, so that sum is
 * below a rank exactly if the CPU has no lock of that rank or a higher one.
 */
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
 * Read a word without the lock that protects it, or from another CPU than the one that owns it. The
 * writers use plain stores, so KCSAN must be told that the race is meant. The caller takes the
 * result as a hint, checks it later, or shows it in a figure that is exact only in an idle cache.
 */
#define objpool_read_racy(word)	data_race(READ_ONCE(word))

static __always_inline unsigned int objpool_next_cpu_racy(int cpu, const struct cpumask *mask)
{
	/* A CPU that joins or leaves the mask meanwhile may be seen or not. */
	return data_race(cpumask_next(cpu, mask));
}

/* for_each_cpu() for a caller that does not hold the lock under which @mask changes. */
#define objpool_for_each_cpu_racy(cpu, mask) \
	for ((cpu) = -1; (cpu) = objpool_next_cpu_racy(cpu, mask), (cpu) < nr_cpu_ids;)

/* Whether spinning for a lock of @rank is safe from deadlock here. */
static __always_inline bool objpool_may_spin(enum objpool_rank rank)
{
	return !in_nmi() && this_cpu_read(objpool_ranks_held) < rank;
}

/*
 * Whether this call may spin for our locks. It may not in NMI, or if it comes from a tracer that
 * has fired under one of our locks. Such a call may only use trylocks.
 *
 * Ask before taking any lock: the caller's own locks make the answer false too.
 */
static __always_inline bool objpool_allow_spin(void)
{
	return objpool_may_spin(OBJPOOL_RANK_CACHE);
}

/*
 * Turn interrupts off and count a lock as held. This comes before the lock is taken, and
 * objpool_forget_rank() after it is dropped, so a tracer inside the lock's code sees it counted.
 */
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
	/* Nothing is printed under a lock, so a report may have been waiting for this unlock. */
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
	/* Read the rank first: after the unlock, another CPU may free the lock's memory. */
	enum objpool_rank rank = lock->rank;

	/*
	 * raw_spin_unlock() cannot reschedule, as interrupts are still off. The preempt_enable()
	 * below comes after they are restored, so a pending reschedule is not missed.
	 */
	preempt_disable();
	raw_spin_unlock(&lock->raw);
	objpool_forget_rank(rank, flags);
	preempt_enable();
}

/*
 * As objpool_lock(), but return false if the lock is taken. Without SMP a trylock succeeds even if
 * the interrupted code holds the lock, so there this always fails.
 */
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

/* Spin for @lock where that is safe, and otherwise only try it. Return whether we have it. */
#define objpool_lock_or_try(lock, flags)						\
	((likely(objpool_may_spin((lock)->rank)) && ({ flags = objpool_lock(lock); 1; })) ||	\
	 objpool_trylock(lock, &(flags)))

#endif /* OBJPOOL_LOCK_H */
