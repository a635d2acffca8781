/* SPDX-License-Identifier: GPL-2.0 */
/* Taking a raw spinlock in code that an NMI may run. */
#ifndef OBJPOOL_LOCK_H
#define OBJPOOL_LOCK_H

#include <linux/hardirq.h>
#include <linux/spinlock.h>

/*
 * raw_spin_lock_irqsave(), and true. An NMI may have interrupted the holder, so
 * it only tries. Without SMP a trylock always succeeds, so there it gets none.
 */
#define objpool_lock_or_try(lock, flags)					\
	((likely(!in_nmi()) && ({ raw_spin_lock_irqsave(lock, flags); 1; })) ||	\
	 (IS_ENABLED(CONFIG_SMP) && raw_spin_trylock_irqsave(lock, flags)))

#endif /* OBJPOOL_LOCK_H */
