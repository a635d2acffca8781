// SPDX-License-Identifier: GPL-2.0
/* A queue of waiters. What they wait for, and the retries, are the caller's business. */

#include <linux/sched.h>

#include "wait.h"

#define RETRY_TIME	(HZ / 10)

void objpool_waiters_init(struct objpool_waiters *waiters)
{
	raw_spin_lock_init(&waiters->lock);
	INIT_LIST_HEAD(&waiters->list);
}

void objpool_waiters_wake(struct objpool_waiters *waiters)
{
	struct objpool_waiter *waiter;
	unsigned long flags;

	raw_spin_lock_irqsave(&waiters->lock, flags);
	list_for_each_entry(waiter, &waiters->list, list)
		complete(&waiter->woken);
	raw_spin_unlock_irqrestore(&waiters->lock, flags);
}

void objpool_wait_begin(struct objpool_waiters *waiters, struct objpool_waiter *waiter)
{
	raw_spin_lock_irq(&waiters->lock);
	list_add_tail(&waiter->list, &waiters->list);
	raw_spin_unlock_irq(&waiters->lock);
}

/* Sleep until woken. Nobody tells us when memory comes back, so that wait has a time-out. */
void objpool_wait_sleep(struct objpool_waiter *waiter, bool for_memory)
{
	if (for_memory)
		wait_for_completion_io_timeout(&waiter->woken, RETRY_TIME);
	else	/* a pool may stay full for long, and that is no hung task */
		wait_for_completion_state(&waiter->woken, TASK_IDLE);
	while (try_wait_for_completion(&waiter->woken))
		;
}

void objpool_wait_end(struct objpool_waiters *waiters, struct objpool_waiter *waiter)
{
	raw_spin_lock_irq(&waiters->lock);
	list_del(&waiter->list);
	raw_spin_unlock_irq(&waiters->lock);
}
