/* SPDX-License-Identifier: GPL-2.0 */
/* What differs between the kernels that run the suites. */
#ifndef OBJPOOL_KUNIT_COMPAT_H
#define OBJPOOL_KUNIT_COMPAT_H

#include <linux/version.h>

/* The head of a function that generates a case's parameters. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 18, 0)
#define GENERATOR(name)	const void *(name)(const void *prev, char *desc)
#else
#define GENERATOR(name)	const void *(name)(struct kunit *test, const void *prev, char *desc)
#endif

#endif /* OBJPOOL_KUNIT_COMPAT_H */
