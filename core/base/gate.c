// SPDX-License-Identifier: GPL-2.0
/*
 * Opening and closing gates. An open gate points to the seats of the cache's magazines, and a
 * closed one to seats that never have a magazine. objpool.h shows how a call goes through a gate.
 *
 * A gate is closed while one of its slow flags is set, or while the magazines are being flushed. A
 * call that passed the gate just before may still be using its magazine, until a grace period ends.
 */

#include <linux/export.h>

#include "gate.h"

/* With level and capacity 0 this is both empty and full, so no call ever writes to it. */
struct objpool_mag __objpool_no_mag __ro_after_init = { .objs = { NULL } };
EXPORT_SYMBOL_GPL(__objpool_no_mag);

/* Where the closed gates of all caches lead. */
static DEFINE_PER_CPU(struct objpool_seat, closed);

/* No initializer can do this: the loader does not relocate a module's per-CPU data. */
void __init objpool_closed_seats_init(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		per_cpu(closed, cpu).mag = &__objpool_no_mag;
}

/* Bring every gate in line with the slow flags, and with the count of flushes under way. */
static void set_gates(struct objpool_gate *gate)
{
	struct objpool_seat __percpu *seats = gate->closers ? &closed : gate->seats;

	/*
	 * A CPU that finds a gate open again must see its magazine as the flush left it. Pairs
	 * with the address dependency in __objpool_enter(): gate-reopen.litmus. And it must see a
	 * new limit. Pairs with objpool_gates_are_open(): gate-limit.litmus.
	 */
	smp_mb();
	WRITE_ONCE(gate->inner, seats);
	WRITE_ONCE(gate->checked, gate->slow & OBJPOOL_CLOSES_CHECKED ? &closed : seats);
	WRITE_ONCE(gate->outer->alloc, gate->slow & OBJPOOL_CLOSES_ALLOC ? &closed : seats);
	WRITE_ONCE(gate->outer->zalloc, gate->slow & OBJPOOL_CLOSES_ZALLOC ? &closed : seats);
	WRITE_ONCE(gate->outer->free, gate->slow & OBJPOOL_CLOSES_FREE ? &closed : seats);
}

void objpool_gate_init(struct objpool_gate *gate, struct objpool_gates *outer,
		       struct objpool_seat __percpu *seats, struct objpool_lock *lock)
{
	*gate = (struct objpool_gate){ .outer = outer, .seats = seats, .lock = lock };
	set_gates(gate);
}

/* Set or clear slow @flags, and close or open the gates to match. Hold the cache's lock. */
void objpool_set_slow_locked(struct objpool_gate *gate, unsigned int flags, bool on)
{
	unsigned int slow = on ? gate->slow | flags : gate->slow & ~flags;

	objpool_assert_held(gate->lock);
	if (slow != gate->slow) {
		WRITE_ONCE(gate->slow, slow);
		set_gates(gate);
	}
}

/* The same, taking the lock. Return whether that has changed any flag. */
bool objpool_set_slow(struct objpool_gate *gate, unsigned int flags, bool on)
{
	unsigned long irq_flags = objpool_lock(gate->lock);
	unsigned int changed = (on ? ~gate->slow : gate->slow) & flags;

	objpool_set_slow_locked(gate, flags, on);
	objpool_unlock(gate->lock, irq_flags);
	return changed;
}

static void count_closers(struct objpool_gate *gate, int change)
{
	unsigned long flags;

	flags = objpool_lock(gate->lock);
	gate->closers += change;
	set_gates(gate);
	objpool_unlock(gate->lock, flags);
}

/*
 * Close every gate, even the inner one. After a grace period no CPU is using its magazine, so the
 * caller may flush them all. Calls nest, and each needs its objpool_gates_reopen().
 */
void objpool_gates_close(struct objpool_gate *gate)
{
	count_closers(gate, 1);
}

void objpool_gates_reopen(struct objpool_gate *gate)
{
	count_closers(gate, -1);
}
