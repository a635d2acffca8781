// SPDX-License-Identifier: GPL-2.0
/* While a call may be made to fail, the gate sends every allocation here. */

#include <linux/debugfs.h>

#include "inject.h"

static void update_gate(struct objpool_inject *inject, struct objpool_gate *gate)
{
	unsigned long flags;

	/* The gate stays closed, which is only slower. */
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

void objpool_inject_grow_file(struct objpool_inject *inject, struct dentry *dir)
{
	debugfs_create_bool("fail_grow", 0600, dir, &inject->grow);
}

bool objpool_should_fail(struct objpool_inject *inject, struct objpool_gate *gate)
{
	unsigned int every = READ_ONCE(inject->every);

	if (atomic_dec_if_positive(&inject->nth) == 0) {
		update_gate(inject, gate);
		return true;
	}
	return every && (unsigned int)atomic_inc_return(&inject->calls) % every == 0;
}
