/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Wishes: what a call needs done, and cannot do in its own context.
 *
 * Any layer may note a wish, under any lock. Only the call that came into
 * objpool acts on it, with objpool_kick() after its last unlock.
 */
#ifndef OBJPOOL_KICK_H
#define OBJPOOL_KICK_H

#include <linux/bitops.h>
#include <linux/irq_work.h>

enum objpool_wish {
	OBJPOOL_WISH_GROW,	/* run the grow work */
	OBJPOOL_WISH_EQUIP,	/* the same, for a CPU's magazine or loan */
	OBJPOOL_WISH_SHED,	/* give back the empty slabs that are too many */
	OBJPOOL_WISH_REAP,	/* be visited in the reaper's next round */
	OBJPOOL_WISH_RCU,	/* complete RCU frees after a grace period */
	OBJPOOL_WISH_HURRY,	/* expedite that grace period */
	OBJPOOL_NR_WISHES,

	/* The other bits of the state */
	OBJPOOL_KICK_DUE = OBJPOOL_NR_WISHES,
	OBJPOOL_KICK_STOPPED,
	OBJPOOL_KICK_OVERLAPPED,	/* the irq_work may have run on two CPUs at once */
};

struct objpool_kick {
	unsigned long state;
	unsigned long ignored;		/* wishes */
	void (*handler)(struct objpool_kick *kick);
	struct irq_work irq_work;
	atomic_t runs;			/* of the irq_work: about to be queued, or not over */
};

/* The reaper's next round is still to begin, so it will see a wish without a kick. */
extern bool objpool_reaper_is_due;

void objpool_kick_init(struct objpool_kick *kick, void (*handler)(struct objpool_kick *kick));
void objpool_kick_stop(struct objpool_kick *kick);
void objpool_kick_note(struct objpool_kick *kick);
void objpool_kick_raise(struct objpool_kick *kick);
void objpool_wish(struct objpool_kick *kick, enum objpool_wish wish);
void objpool_wish_taken(struct objpool_kick *kick, enum objpool_wish wish);

static inline void objpool_kick_ignore(struct objpool_kick *kick, enum objpool_wish wish, bool on)
{
	assign_bit(wish, &kick->ignored, on);
}

static inline bool objpool_is_wished(const struct objpool_kick *kick, enum objpool_wish wish)
{
	return test_bit(wish, &kick->state);
}

static inline bool objpool_kick_is_stopped(const struct objpool_kick *kick)
{
	return test_bit(OBJPOOL_KICK_STOPPED, &kick->state);
}

static inline bool objpool_kick_is_due(const struct objpool_kick *kick)
{
	return test_bit(OBJPOOL_KICK_DUE, &kick->state);
}

/* Have the handler run, if anything was noted for it. Hold no lock of the cache's. */
static inline void objpool_kick(struct objpool_kick *kick)
{
	if (unlikely(objpool_kick_is_due(kick)))
		objpool_kick_raise(kick);
}

#endif /* OBJPOOL_KICK_H */
