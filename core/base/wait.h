/* SPDX-License-Identifier: GPL-2.0 */
/* The tasks that wait for an object. */
#ifndef OBJPOOL_WAIT_H
#define OBJPOOL_WAIT_H

#include <linux/completion.h>
#include <linux/list.h>
#include <linux/spinlock.h>

/* Not a wait queue, whose lock on PREEMPT_RT cannot be taken in a hard irq_work. */
struct objpool_waiters {
	raw_spinlock_t lock;
	struct list_head list;
};

struct objpool_waiter {
	struct list_head list;
	struct completion woken;
};

#define OBJPOOL_WAITER(name) \
	struct objpool_waiter name = { .woken = COMPLETION_INITIALIZER_ONSTACK(name.woken) }

void objpool_waiters_init(struct objpool_waiters *waiters);
void objpool_waiters_wake(struct objpool_waiters *waiters);
void objpool_wait_begin(struct objpool_waiters *waiters, struct objpool_waiter *waiter);
void objpool_wait_sleep(struct objpool_waiter *waiter, bool for_memory);
void objpool_wait_end(struct objpool_waiters *waiters, struct objpool_waiter *waiter);

/* A waiter is on the list before its attempt takes the cache's lock, so ask under that. */
static inline bool objpool_has_waiters(const struct objpool_waiters *waiters)
{
	return !list_empty(&waiters->list);
}

#endif /* OBJPOOL_WAIT_H */
