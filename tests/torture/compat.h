/* SPDX-License-Identifier: GPL-2.0 */
/* What the torture test needs of newer kernels, on older ones. */
#ifndef OBJPOOL_TORTURE_COMPAT_H
#define OBJPOOL_TORTURE_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/slab.h>
#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 13, 0)
static inline void torture_hrtimer_setup(struct hrtimer *timer,
					 enum hrtimer_restart (*fn)(struct hrtimer *),
					 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = fn;
}

#define hrtimer_setup torture_hrtimer_setup
#endif

/* Before 6.5. This one also keeps a kmem_cache from being merged. */
#ifndef SLAB_NO_MERGE
#define SLAB_NO_MERGE	SLAB_NOLEAKTRACE
#endif

#endif /* OBJPOOL_TORTURE_COMPAT_H */
