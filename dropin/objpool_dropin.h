/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Puts objpool's magazines in front of a module's slab caches and its kmalloc(), with no edit to
 * its source: compile it with "-include objpool_dropin.h", and load objpool_dropin.ko.
 *
 * This header only renames the symbols that the module links to. The kernel's macros and inline
 * functions end in those symbols, and so need no change. The header includes nothing that defines
 * pr_fmt() or a kernel type, so the module's own pr_fmt() and the CRCs of its exports stay as they
 * were.
 *
 * The handles are real kmem_caches and the objects are slab's, so code that was built without this
 * header may use them too.
 */
#ifndef OBJPOOL_DROPIN_H
#define OBJPOOL_DROPIN_H

#include <linux/version.h>

/*
 * Slab's symbols change between kernels. With only some of them renamed, a module could allocate
 * through objpool and free behind its back. So on a kernel whose symbols we have not checked, this
 * header does nothing, and objpool_dropin.ko is not built. dkms.conf repeats the two versions.
 */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 1, 0) && LINUX_VERSION_CODE < KERNEL_VERSION(7, 4, 0)
#define __OBJPOOL_DROPIN_KNOWS_SLAB
#endif

#ifdef __OBJPOOL_DROPIN_KNOWS_SLAB
/* Among the flags of kmem_cache_create(): leave this cache on slab. */
#define OBJPOOL_DROPIN_KEEP	((__force slab_flags_t)0x80000000U)
#else
#define OBJPOOL_DROPIN_KEEP	((__force slab_flags_t)0)

/* A kernel update must not break the module's build, even under -Werror. */
#pragma GCC diagnostic push
#pragma GCC diagnostic warning "-Wcpp"
#warning "objpool_dropin.h knows only Linux 6.1 to 7.3, so this module stays on slab"
#pragma GCC diagnostic pop
#endif

#if defined(__OBJPOOL_DROPIN_KNOWS_SLAB) && !defined(__OBJPOOL_DROPIN_ITSELF)

/*
 * To rename a symbol that the kernel lacks does nothing. So we rename each under all the names that
 * it has ever had, and need not know which of them this kernel uses. clang would warn of a name
 * that is now an inline function's.
 */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpragmas"
#endif
#define __OBJPOOL_IF(condition)	1
#define __OBJPOOL_PRAGMA(words)	_Pragma(#words)
#define __OBJPOOL_REPLACE(symbol, ours) \
	__OBJPOOL_PRAGMA(redefine_extname symbol objpool_dropin_##symbol)
#include "objpool_dropin_symbols.h"

/*
 * The fortified kmemdup() names its symbol with an asm label, which the pragma does not change. So
 * the assembler must rename that one, and here only the right name will do.
 */
#if defined(CONFIG_FORTIFY_SOURCE) && !defined(__CHECKER__)
#if __has_include(<linux/alloc_tag.h>)
__asm__(".set kmemdup_noprof, objpool_dropin_kmemdup_noprof");
#else
__asm__(".set kmemdup, objpool_dropin_kmemdup");
#endif
#endif

#endif /* renaming */
#endif /* OBJPOOL_DROPIN_H */
