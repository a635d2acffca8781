// SPDX-License-Identifier: GPL-2.0
/*
 * A line of waiters. One is woken only when its request has been dealt with, so
 * it needs no timer, and wakes once. What it waits for is the caller's business.
 */

#include <linux/rcupdate.h>
#include <linux/sched.h>

#include "wait.h"

void objpool_waiters_init(struct objpool_waiters *waiters)
{
	INIT_LIST_HEAD(&waiters->line);
}

/* Put the calling task last in line, or @ahead of all. Return whether it is the first. */
bool objpool_wait_join(struct objpool_waiters *waiters, struct objpool_waiter *waiter, bool ahead)
{
	waiter->task = current;
	list_add_tail(&waiter->list, ahead ? waiters->line.next : &waiters->line);
	return list_is_first(&waiter->list, &waiters->line);
}

/* Return what objpool_wait_wake() was given. */
int objpool_wait_sleep(struct objpool_waiter *waiter)
{
	for (;;) {
		/* A pool may stay full for long, and that is no hung task. */
		set_current_state(TASK_IDLE);
		/* Pairs with objpool_wait_wake(). */
		if (!smp_load_acquire(&waiter->task))
			break;
		schedule();
	}
	__set_current_state(TASK_RUNNING);
	return waiter->result;
}

void objpool_wait_leave(struct objpool_waiter *waiter)
{
	list_del(&waiter->list);
}

/* Let a waiter that has left the line go on. This needs no lock. */
void objpool_wait_wake(struct objpool_waiter *waiter, int result)
{
	struct task_struct *task = waiter->task;

	/* The task may see the store, return and exit before it is woken. */
	rcu_read_lock();
	waiter->result = result;
	/* The last access. Pairs with objpool_wait_sleep(). */
	smp_store_release(&waiter->task, NULL);
	wake_up_process(task);
	rcu_read_unlock();
}
