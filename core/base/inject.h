/* SPDX-License-Identifier: GPL-2.0 */
/* Fault injection, to test a client's error paths. */
#ifndef OBJPOOL_INJECT_H
#define OBJPOOL_INJECT_H

#include <linux/atomic.h>

#include "gate.h"

struct objpool_inject {
	unsigned int every;	/* one allocation in so many fails; 0 for none */
	atomic_t calls;		/* allocations since @every was set */
	atomic_t nth;		/* counts down to a single allocation that fails */
};

void objpool_inject_every(struct objpool_inject *inject, struct objpool_gate *gate,
			  unsigned int every);
void objpool_inject_nth(struct objpool_inject *inject, struct objpool_gate *gate, int nth);
bool objpool_should_fail(struct objpool_inject *inject, struct objpool_gate *gate);

static inline bool objpool_may_fail(const struct objpool_inject *inject)
{
	return READ_ONCE(inject->every) || atomic_read(&inject->nth);
}

#endif /* OBJPOOL_INJECT_H */
