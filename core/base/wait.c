// SPDX-License-Identifier: GPL-2.0
/*
 * A line of waiters. One is woken only when its request is complete. What it waits
 * for is the caller's business.
 */

#include <linux/freezer.h>
#include <linux/rcupdate.h>
#include <linux/sched/signal.h>

#include "wait.h"

void objpool_waiters_init(struct objpool_waiters *waiters)
{
	INIT_LIST_HEAD(&waiters->line);
}

/* Put the calling task last in line. Return whether it is the first. */
bool objpool_wait_join(struct objpool_waiters *waiters, struct objpool_waiter *waiter)
{
	waiter->task = current;
	list_add_tail(&waiter->list, &waiters->line);
	return list_is_first(&waiter->list, &waiters->line);
}

/* Whether a signal or the freezer wants the calling task. */
bool objpool_is_interrupted(void)
{
	return signal_pending(current) || freezing(current);
}

/* Return false if objpool_wait_wake() has not come within @timeout, or before an interruption. */
bool objpool_wait_sleep(struct objpool_waiter *waiter, long timeout, bool interruptible)
{
	bool woken;

	for (;;) {
		/* A pool may stay full for long, and that is no hung task. */
		set_current_state(interruptible ? TASK_INTERRUPTIBLE : TASK_IDLE);
		/* Pairs with objpool_wait_wake(). */
		woken = !smp_load_acquire(&waiter->task);
		if (woken || !timeout || (interruptible && objpool_is_interrupted()))
			break;
		timeout = schedule_timeout(timeout);
	}
	__set_current_state(TASK_RUNNING);
	return woken;
}

void objpool_wait_leave(struct objpool_waiter *waiter)
{
	list_del_init(&waiter->list);
}

/* Let a waiter go on that another has taken out of the line. This needs no lock. */
void objpool_wait_wake(struct objpool_waiter *waiter)
{
	struct task_struct *task = waiter->task;

	/* The task may see the store, return and exit before it is woken. */
	rcu_read_lock();
	/* The last access. Pairs with objpool_wait_sleep(). */
	smp_store_release(&waiter->task, NULL);
	wake_up_process(task);
	rcu_read_unlock();
}
