/* SPDX-License-Identifier: GPL-2.0 */
/* The gates in front of a cache's magazines, and the reasons to close them. */
#ifndef OBJPOOL_GATE_H
#define OBJPOOL_GATE_H

#include "../../objpool.h"
#include "lock.h"

/* The slow flags: the reasons why a cache's calls must leave the inline path. */
enum {
	OBJPOOL_SLOW_DEBUG	= BIT(0),	/* debug mode */
	OBJPOOL_SLOW_SANITIZE	= BIT(1),	/* a KASAN, KMSAN or kmemleak kernel */
	OBJPOOL_SLOW_TRACE	= BIT(2),	/* the alloc or the free tracepoint is on */
	OBJPOOL_SLOW_FAIL	= BIT(3),	/* failures are being injected */
	OBJPOOL_SLOW_NO_ZERO	= BIT(4),	/* __GFP_ZERO is an error: a ctor, or opaque */
	OBJPOOL_SLOW_WIPE	= BIT(5),	/* init_on_free */
	OBJPOOL_SLOW_NEAR	= BIT(6),	/* the limit is near */
	OBJPOOL_SLOW_SHORT	= BIT(7),	/* frees must refill the reserve */
	OBJPOOL_SLOW_RMB	= BIT(8),	/* frees need smp_rmb() before they test SHORT */
	OBJPOOL_SLOW_DEAD	= BIT(9),	/* destroyed with live objects */
	OBJPOOL_SLOW_UNMARKED	= BIT(10),	/* a store's objects have no mark */
	OBJPOOL_SLOW_DIRECT	= BIT(11),	/* the store must see every call */
	OBJPOOL_SLOW_EXACT	= BIT(12),	/* zeroing must not round the size up */
	OBJPOOL_SLOW_KEYLESS	= BIT(13),	/* an object has no word of its own for the key */
	OBJPOOL_SLOW_RCU	= BIT(14),	/* a free must look for an earlier one by RCU */
	OBJPOOL_SLOW_STARVED	= BIT(15),	/* fail_grow; the one flag that closes no gate */
	OBJPOOL_SLOW_BY_PAGE	= BIT(16),	/* callers know an object by its struct page */

	/* The hooks of observe/ must see each object. */
	OBJPOOL_SLOW_HOOKS	= OBJPOOL_SLOW_DEBUG | OBJPOOL_SLOW_SANITIZE | OBJPOOL_SLOW_TRACE,
	/* With any of these, no call is served from a magazine without passing the general path. */
	OBJPOOL_SLOW_GENERAL	= OBJPOOL_SLOW_HOOKS | OBJPOOL_SLOW_DEAD | OBJPOOL_SLOW_DIRECT |
				  OBJPOOL_SLOW_EXACT,
	/* The flags that add work to each allocation, or to each free */
	OBJPOOL_SLOW_ON_ALLOC	= OBJPOOL_SLOW_GENERAL | OBJPOOL_SLOW_FAIL,
	OBJPOOL_SLOW_ON_FREE	= OBJPOOL_SLOW_GENERAL | OBJPOOL_SLOW_WIPE,

	/* The flags that close each gate */
	OBJPOOL_CLOSES_ALLOC	= OBJPOOL_SLOW_ON_ALLOC | OBJPOOL_SLOW_NEAR | OBJPOOL_SLOW_KEYLESS |
				  OBJPOOL_SLOW_BY_PAGE,
	OBJPOOL_CLOSES_ZALLOC	= OBJPOOL_CLOSES_ALLOC | OBJPOOL_SLOW_NO_ZERO,
	OBJPOOL_CLOSES_CHECKED	= OBJPOOL_SLOW_ON_FREE | OBJPOOL_SLOW_NEAR | OBJPOOL_SLOW_SHORT |
				  OBJPOOL_SLOW_RMB,
	OBJPOOL_CLOSES_FREE	= OBJPOOL_CLOSES_CHECKED | OBJPOOL_SLOW_UNMARKED |
				  OBJPOOL_SLOW_KEYLESS | OBJPOOL_SLOW_RCU | OBJPOOL_SLOW_BY_PAGE,
};

/*
 * All of a cache's gates. Besides the three of the inline path, there are two for our own code:
 *
 * @inner is for the slow path, which has dealt with the slow flags itself. Only
 * objpool_gates_close() closes it.
 *
 * @checked is for a free that makes its own checks of the owner and for a double free. Unlike the
 * inline path's free gate, it stays open for OBJPOOL_SLOW_UNMARKED, _KEYLESS and _RCU.
 *
 * Writers hold @lock, which is the cache's lock. Calls read the gates and @slow without it.
 */
struct objpool_gate {
	struct objpool_seat __percpu *inner;
	struct objpool_seat __percpu *checked;
	unsigned int slow;			/* the slow flags that are set */
	unsigned int closers;			/* objpool_gates_close() calls in force */
	struct objpool_gates *outer;		/* for the inline path */
	struct objpool_seat __percpu *seats;	/* where an open gate leads */
	struct objpool_lock *lock;
};

void objpool_closed_seats_init(void);
void objpool_gate_init(struct objpool_gate *gate, struct objpool_gates *outer,
		       struct objpool_seat __percpu *seats, struct objpool_lock *lock);
void objpool_set_slow_locked(struct objpool_gate *gate, unsigned int flags, bool on);
bool objpool_set_slow(struct objpool_gate *gate, unsigned int flags, bool on);
void objpool_gates_close(struct objpool_gate *gate);
void objpool_gates_reopen(struct objpool_gate *gate);

/* Return which of the slow @flags are set. Without the cache's lock, that may change at once. */
static inline unsigned int objpool_slow(const struct objpool_gate *gate, unsigned int flags)
{
	return READ_ONCE(gate->slow) & flags;
}

/* Whether no objpool_gates_close() is in force. If so, we see all that was done under the last. */
static __always_inline bool objpool_gates_are_open(const struct objpool_gate *gate)
{
	/* Pairs with set_gates(): gate-limit.litmus. */
	return smp_load_acquire(&gate->inner) == gate->seats;
}

#endif /* OBJPOOL_GATE_H */
