/* SPDX-License-Identifier: GPL-2.0 */
/* Failures on purpose, to try a client's error paths. */
#ifndef OBJPOOL_INJECT_H
#define OBJPOOL_INJECT_H

#include <linux/atomic.h>

#include "gate.h"

struct dentry;

struct objpool_inject {
	unsigned int every;	/* each call of this many fails */
	atomic_t calls;		/* since @every was set */
	atomic_t nth;		/* counts down to one call that fails */
	bool grow;		/* the store gets no more memory */
};

void objpool_inject_every(struct objpool_inject *inject, struct objpool_gate *gate,
			  unsigned int every);
void objpool_inject_nth(struct objpool_inject *inject, struct objpool_gate *gate, int nth);
void objpool_inject_grow_file(struct objpool_inject *inject, struct dentry *dir);
bool objpool_should_fail(struct objpool_inject *inject, struct objpool_gate *gate);

static inline bool objpool_may_fail(const struct objpool_inject *inject)
{
	return READ_ONCE(inject->every) || atomic_read(&inject->nth);
}

#endif /* OBJPOOL_INJECT_H */
