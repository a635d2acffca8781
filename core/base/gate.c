// SPDX-License-Identifier: GPL-2.0
/*
 * A gate is a pointer to the cache's magazines, or to one that no call can use.
 * So a feature that needs a say in calls costs nothing to caches without it.
 */

#include "gate.h"

#define CLOSES_ALLOC	(OBJPOOL_SLOW_HOOKS | OBJPOOL_SLOW_LIMIT | OBJPOOL_SLOW_FAIL | \
			 OBJPOOL_SLOW_ZERO)
#define CLOSES_FREE	(OBJPOOL_SLOW_HOOKS | OBJPOOL_SLOW_LIMIT | OBJPOOL_SLOW_WIPE | \
			 OBJPOOL_SLOW_SHORT | OBJPOOL_SLOW_RMB)

static DEFINE_PER_CPU(struct objpool_mag, closed) = { .busy = true };

static void set_gates(struct objpool_gate *gate)
{
	struct objpool_mag __percpu *mags = gate->drainers ? &closed : gate->mags;

	/* A drain comes before the gates open. Pairs with the dependency in __objpool_enter(). */
	smp_mb();
	WRITE_ONCE(gate->inner, mags);
	WRITE_ONCE(gate->outer->alloc, gate->slow & CLOSES_ALLOC ? &closed : mags);
	WRITE_ONCE(gate->outer->free, gate->slow & CLOSES_FREE ? &closed : mags);
}

void objpool_gate_init(struct objpool_gate *gate, struct objpool_gates *outer,
		       struct objpool_mag __percpu *mags, raw_spinlock_t *lock)
{
	*gate = (struct objpool_gate){ .outer = outer, .mags = mags, .lock = lock };
	set_gates(gate);
}

void objpool_set_slow_locked(struct objpool_gate *gate, unsigned int flags, bool on)
{
	unsigned int slow = on ? gate->slow | flags : gate->slow & ~flags;

	lockdep_assert_held(gate->lock);
	if (slow != gate->slow) {
		WRITE_ONCE(gate->slow, slow);
		set_gates(gate);
	}
}

void objpool_set_slow(struct objpool_gate *gate, unsigned int flags, bool on)
{
	unsigned long irq_flags;

	raw_spin_lock_irqsave(gate->lock, irq_flags);
	objpool_set_slow_locked(gate, flags, on);
	raw_spin_unlock_irqrestore(gate->lock, irq_flags);
}

static void count_drainers(struct objpool_gate *gate, int change)
{
	raw_spin_lock_irq(gate->lock);
	gate->drainers += change;
	set_gates(gate);
	raw_spin_unlock_irq(gate->lock);
}

/* Close every gate. After a grace period, no CPU is using its magazine. */
void objpool_gates_close(struct objpool_gate *gate)
{
	count_drainers(gate, 1);
}

void objpool_gates_reopen(struct objpool_gate *gate)
{
	count_drainers(gate, -1);
}
