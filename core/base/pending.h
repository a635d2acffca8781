/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Pending work: what a call needs done, but cannot do where it finds that out.
 *
 * Deep inside a call, locks are held and the magazine may be out, so nothing there can queue work
 * or wake a task. Such code only sets a bit. On its way out of objpool the call runs
 * objpool_run_pending(), which has the cache's handler look at the bits and start the workers.
 */
#ifndef OBJPOOL_PENDING_H
#define OBJPOOL_PENDING_H

#include <linux/bitops.h>
#include <linux/irq_work.h>

/* The bits of objpool_pending.state. Each stays set until its worker begins. */
enum objpool_work {
	OBJPOOL_WORK_GROW,	/* refill the reserve, or grow for callers that cannot */
	OBJPOOL_WORK_CPU_INIT,	/* make a CPU's magazine or loan */
	OBJPOOL_WORK_RELEASE,	/* give back the free memory that the cache may not keep */
	OBJPOOL_WORK_REAP,	/* be visited in the reaper's next round */
	OBJPOOL_WORK_RCU,	/* complete RCU frees after a grace period */
	OBJPOOL_WORK_EXPEDITE,	/* expedite that grace period */
	OBJPOOL_NR_WORKS,
};

/* The other bits of that word. */
enum {
	OBJPOOL_PENDING_HANDLER = OBJPOOL_NR_WORKS,	/* the handler has something new to do */
	OBJPOOL_PENDING_STOPPED,	/* the handler must not start again */
	OBJPOOL_PENDING_OVERLAPPED,	/* the irq_work may have run on two CPUs at once */
};

struct objpool_pending {
	unsigned long state;
	unsigned long ignored;		/* a bit for each kind of work that is never to be set */
	void (*handler)(struct objpool_pending *pending);
	struct irq_work irq_work;	/* runs @handler for a call that has interrupts off */
	atomic_t runs;			/* of @irq_work, from its queueing to the handler's end */
};

void objpool_pending_init(struct objpool_pending *pending,
			  void (*handler)(struct objpool_pending *pending));
void objpool_pending_stop(struct objpool_pending *pending);
void objpool_need_handler(struct objpool_pending *pending);
void objpool_set_pending(struct objpool_pending *pending, enum objpool_work work);
void objpool_set_pending_mb(struct objpool_pending *pending, enum objpool_work work);
void objpool_clear_pending(struct objpool_pending *pending, enum objpool_work work);
void objpool_queue_pending(struct objpool_pending *pending);
void __objpool_run_pending(struct objpool_pending *pending);

static inline void objpool_pending_ignore(struct objpool_pending *pending, enum objpool_work work,
					  bool ignore)
{
	assign_bit(work, &pending->ignored, ignore);
}

static inline bool objpool_is_pending(const struct objpool_pending *pending, enum objpool_work work)
{
	return test_bit(work, &pending->state);
}

/* For the exit of a call, in any context: have the handler run, if it has anything to do. */
static inline void objpool_run_pending(struct objpool_pending *pending)
{
	if (unlikely(test_bit(OBJPOOL_PENDING_HANDLER, &pending->state)))
		__objpool_run_pending(pending);
}

#endif /* OBJPOOL_PENDING_H */
