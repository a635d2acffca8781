/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests and the benchmark need of newer kernels, on older ones. */
#ifndef OBJPOOL_TESTS_COMPAT_H
#define OBJPOOL_TESTS_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/slab.h>
#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 13, 0)
static inline void compat_hrtimer_setup(struct hrtimer *timer,
					enum hrtimer_restart (*fn)(struct hrtimer *),
					clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = fn;
}

#define hrtimer_setup compat_hrtimer_setup
#endif

/* Before 6.5. The older flag also prevents merging, and its only other effect is on kmemleak. */
#ifndef SLAB_NO_MERGE
#define SLAB_NO_MERGE	SLAB_NOLEAKTRACE
#endif

#endif /* OBJPOOL_TESTS_COMPAT_H */
