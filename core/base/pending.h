/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Wishes: what a call needs done, and cannot do in its own context.
 *
 * Any layer may note a wish, under any lock. Only the call that came into
 * objpool acts on it, with objpool_run_pending() after its last unlock.
 */
#ifndef OBJPOOL_PENDING_H
#define OBJPOOL_PENDING_H

#include <linux/bitops.h>
#include <linux/irq_work.h>

enum objpool_work {
	OBJPOOL_WORK_GROW,	/* run the grow work */
	OBJPOOL_WORK_CPU_INIT,	/* the same, for a CPU's magazine or loan */
	OBJPOOL_WORK_RELEASE,	/* give back the empty slabs that are too many */
	OBJPOOL_WORK_REAP,	/* be visited in the reaper's next round */
	OBJPOOL_WORK_RCU,	/* complete RCU frees after a grace period */
	OBJPOOL_WORK_EXPEDITE,	/* expedite that grace period */
	OBJPOOL_NR_WISHES,

	/* The other bits of the state */
	OBJPOOL_KICK_DUE = OBJPOOL_NR_WISHES,
	OBJPOOL_KICK_STOPPED,
	OBJPOOL_KICK_OVERLAPPED,	/* the irq_work may have run on two CPUs at once */
};

struct objpool_pending {
	unsigned long state;
	unsigned long ignored;		/* wishes */
	void (*handler)(struct objpool_pending *pending);
	struct irq_work irq_work;
	atomic_t runs;			/* of the irq_work: about to be queued, or not over */
};

/* The reaper's next round is still to begin, so it will see a wish without a kick. */
extern bool objpool_reaper_is_due;

void objpool_pending_init(struct objpool_pending *pending, void (*handler)(struct objpool_pending *pending));
void objpool_pending_stop(struct objpool_pending *pending);
void objpool_need_handler(struct objpool_pending *pending);
void __objpool_run_pending(struct objpool_pending *pending);
void objpool_set_pending(struct objpool_pending *pending, enum objpool_work wish);
void objpool_clear_pending(struct objpool_pending *pending, enum objpool_work wish);

static inline void objpool_pending_ignore(struct objpool_pending *pending, enum objpool_work wish, bool on)
{
	assign_bit(wish, &pending->ignored, on);
}

static inline bool objpool_is_pending(const struct objpool_pending *pending, enum objpool_work wish)
{
	return test_bit(wish, &pending->state);
}

static inline bool objpool_kick_is_stopped(const struct objpool_pending *pending)
{
	return test_bit(OBJPOOL_KICK_STOPPED, &pending->state);
}

static inline bool objpool_kick_is_due(const struct objpool_pending *pending)
{
	return test_bit(OBJPOOL_KICK_DUE, &pending->state);
}

/* Have the handler run, if anything was noted for it. Hold no lock of the cache's. */
static inline void objpool_run_pending(struct objpool_pending *pending)
{
	if (unlikely(objpool_kick_is_due(pending)))
		__objpool_run_pending(pending);
}

#endif /* OBJPOOL_PENDING_H */
