// SPDX-License-Identifier: GPL-2.0
/*
 * Fault injection, behind the debugfs files fail_every, fail_nth and fail_grow. While either of the
 * first two is armed, OBJPOOL_SLOW_FAIL sends allocations to the slow path, which asks
 * objpool_should_fail().
 */

#include "inject.h"

static void update_gate(struct objpool_inject *inject, struct objpool_gate *gate)
{
	unsigned long flags;

	/*
	 * The allocation that used up @nth may be one that cannot take the lock. The gates then
	 * stay closed, which only costs speed.
	 */
	if (!objpool_allow_spin())
		return;
	flags = objpool_lock(gate->lock);
	objpool_set_slow_locked(gate, OBJPOOL_SLOW_FAIL, objpool_may_fail(inject));
	objpool_unlock(gate->lock, flags);
}

void objpool_inject_every(struct objpool_inject *inject, struct objpool_gate *gate,
			  unsigned int every)
{
	atomic_set(&inject->calls, 0);
	WRITE_ONCE(inject->every, every);
	update_gate(inject, gate);
}

void objpool_inject_nth(struct objpool_inject *inject, struct objpool_gate *gate, int nth)
{
	atomic_set(&inject->nth, nth);
	update_gate(inject, gate);
}

/* Count an allocation, and return whether it is to fail. In any context. */
bool objpool_should_fail(struct objpool_inject *inject, struct objpool_gate *gate)
{
	unsigned int every = READ_ONCE(inject->every);

	/*
	 * Exactly one call takes @nth from 1 to 0. It fails, and opens the gates again if it can.
	 */
	if (atomic_dec_if_positive(&inject->nth) == 0) {
		update_gate(inject, gate);
		return true;
	}
	return every && (unsigned int)atomic_inc_return(&inject->calls) % every == 0;
}
