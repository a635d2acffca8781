/* SPDX-License-Identifier: GPL-2.0 */
/* The gates in front of a cache's magazines, and the reasons to close them. */
#ifndef OBJPOOL_GATE_H
#define OBJPOOL_GATE_H

#include "../../objpool.h"
#include "lock.h"

/* The slow flags: why calls leave the inline path. */
enum {
	OBJPOOL_SLOW_DEBUG	= BIT(0),
	OBJPOOL_SLOW_SANITIZE	= BIT(1),	/* a KASAN, KMSAN or kmemleak kernel */
	OBJPOOL_SLOW_TRACE	= BIT(2),
	OBJPOOL_SLOW_FAIL	= BIT(3),	/* failures are being injected */
	OBJPOOL_SLOW_NO_ZERO	= BIT(4),	/* zeroes must be refused */
	OBJPOOL_SLOW_WIPE	= BIT(5),	/* init_on_free */
	OBJPOOL_SLOW_NEAR	= BIT(6),	/* the limit is near */
	OBJPOOL_SLOW_SHORT	= BIT(7),	/* frees must refill the reserve */
	OBJPOOL_SLOW_RMB	= BIT(8),	/* frees need a barrier to see SHORT */
	OBJPOOL_SLOW_DEAD	= BIT(9),	/* destroyed with live objects */
	OBJPOOL_SLOW_UNMARKED	= BIT(10),	/* a store's objects have no mark */
	OBJPOOL_SLOW_DIRECT	= BIT(11),	/* the store must see every call */
	OBJPOOL_SLOW_EXACT	= BIT(12),	/* zeroing must not round the size up */
	OBJPOOL_SLOW_KEYLESS	= BIT(13),	/* an object has no word of its own for the key */
	OBJPOOL_SLOW_RCU	= BIT(14),	/* a free must look for an earlier one by RCU */

	/* The hooks of observe/ must see each object. */
	OBJPOOL_SLOW_HOOKS	= OBJPOOL_SLOW_DEBUG | OBJPOOL_SLOW_SANITIZE | OBJPOOL_SLOW_TRACE,
	/* No short way will do: every call takes the general path, one object at a time. */
	OBJPOOL_SLOW_GENERAL	= OBJPOOL_SLOW_HOOKS | OBJPOOL_SLOW_DEAD | OBJPOOL_SLOW_DIRECT |
				  OBJPOOL_SLOW_EXACT,
	OBJPOOL_SLOW_ON_ALLOC	= OBJPOOL_SLOW_GENERAL | OBJPOOL_SLOW_FAIL,
	OBJPOOL_SLOW_ON_FREE	= OBJPOOL_SLOW_GENERAL | OBJPOOL_SLOW_WIPE,

	/* The flags that close each gate */
	OBJPOOL_CLOSES_ALLOC	= OBJPOOL_SLOW_ON_ALLOC | OBJPOOL_SLOW_NEAR | OBJPOOL_SLOW_KEYLESS,
	OBJPOOL_CLOSES_ZALLOC	= OBJPOOL_CLOSES_ALLOC | OBJPOOL_SLOW_NO_ZERO,
	OBJPOOL_CLOSES_CHECKED	= OBJPOOL_SLOW_ON_FREE | OBJPOOL_SLOW_NEAR | OBJPOOL_SLOW_SHORT |
				  OBJPOOL_SLOW_RMB,
	OBJPOOL_CLOSES_FREE	= OBJPOOL_CLOSES_CHECKED | OBJPOOL_SLOW_UNMARKED |
				  OBJPOOL_SLOW_KEYLESS | OBJPOOL_SLOW_RCU,
};

/* @lock, which is the cache's, protects all that changes. Calls read without it. */
struct objpool_gate {
	struct objpool_seat __percpu *inner;	/* for our own code; closed only by a drain */
	struct objpool_seat __percpu *checked;	/* for a free that makes further checks */
	unsigned int slow;
	unsigned int drainers;
	struct objpool_gates *outer;		/* for the inline path */
	struct objpool_seat __percpu *seats;	/* where an open gate leads */
	struct objpool_lock *lock;
};

void objpool_closed_seats_init(void);
void objpool_gate_init(struct objpool_gate *gate, struct objpool_gates *outer,
		       struct objpool_seat __percpu *seats, struct objpool_lock *lock);
void objpool_set_slow_locked(struct objpool_gate *gate, unsigned int flags, bool on);
void objpool_set_slow(struct objpool_gate *gate, unsigned int flags, bool on);
void objpool_gates_close(struct objpool_gate *gate);
void objpool_gates_reopen(struct objpool_gate *gate);

/* Those of @flags that are set. */
static inline unsigned int objpool_slow(const struct objpool_gate *gate, unsigned int flags)
{
	return READ_ONCE(gate->slow) & flags;
}

#endif /* OBJPOOL_GATE_H */
