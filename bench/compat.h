/* SPDX-License-Identifier: GPL-2.0 */
/* Which peers this kernel has. */
#ifndef OBJPOOL_BENCH_COMPAT_H
#define OBJPOOL_BENCH_COMPAT_H

#include <linux/slab.h>
#include <linux/version.h>

#include "tests/compat.h"

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 7, 0)
#define BENCH_HAS_LIB_OBJPOOL
#include <linux/objpool.h>
#endif

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 12, 0)
#define BENCH_DESTROY_AWAITS_KFREE_RCU	true
#else
#define BENCH_DESTROY_AWAITS_KFREE_RCU	false
#endif

#if LINUX_VERSION_MAJOR >= 7
#define BENCH_HAS_SHEAVES
#endif

#endif /* OBJPOOL_BENCH_COMPAT_H */
