/* SPDX-License-Identifier: GPL-2.0 */
/* What the matrix needs of newer kernels, on older ones. */
#ifndef OBJPOOL_MATRIX_COMPAT_H
#define OBJPOOL_MATRIX_COMPAT_H

#include <linux/gfp.h>
#include <linux/version.h>

#include "tests/compat.h"

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 14, 0)
#define matrix_alloc_pages_bulk	alloc_pages_bulk_array
#else
#define matrix_alloc_pages_bulk	alloc_pages_bulk
#endif

#endif /* OBJPOOL_MATRIX_COMPAT_H */
