/* SPDX-License-Identifier: GPL-2.0 */
/* The tasks that wait for objects, in line. The cache's lock protects it. */
#ifndef OBJPOOL_WAIT_H
#define OBJPOOL_WAIT_H

#include <linux/list.h>

struct objpool_waiters {
	struct list_head line;
};

struct objpool_waiter {
	struct list_head list;
	struct task_struct *task;	/* NULL once it may go on */
};

void objpool_waiters_init(struct objpool_waiters *waiters);
bool objpool_wait_join(struct objpool_waiters *waiters, struct objpool_waiter *waiter);
bool objpool_is_interrupted(void);
bool objpool_wait_sleep(struct objpool_waiter *waiter, long timeout, bool interruptible);
void objpool_wait_leave(struct objpool_waiter *waiter);
void objpool_wait_wake(struct objpool_waiter *waiter);

static inline bool objpool_is_in_line(const struct objpool_waiter *waiter)
{
	return !list_empty(&waiter->list);
}

/* Without the lock, this is a hint. */
static inline bool objpool_has_waiters(const struct objpool_waiters *waiters)
{
	return !list_empty(&waiters->line);
}

static inline struct objpool_waiter *objpool_first_waiter(struct objpool_waiters *waiters)
{
	return list_first_entry_or_null(&waiters->line, struct objpool_waiter, list);
}

#endif /* OBJPOOL_WAIT_H */
