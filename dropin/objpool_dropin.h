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

/* Among the flags of kmem_cache_create(): leave this cache on slab. */
#define OBJPOOL_DROPIN_KEEP	((__force slab_flags_t)0x80000000U)

/*
 * Before 6.15, Tiny RCU's kfree_rcu() is inline, and calls call_rcu() with the rcu_head's offset in
 * place of a function. There, call_rcu() is the symbol to rename.
 */
#if defined(CONFIG_TINY_RCU) && !defined(CONFIG_KASAN_GENERIC) && \
	LINUX_VERSION_CODE < KERNEL_VERSION(6, 15, 0)
#define __OBJPOOL_DROPIN_TINY_RCU
#endif

/*
 * We gather kfree_rcu() into batches where the kernel does. Elsewhere its kvfree_rcu_barrier() is
 * inline, so we could not make that wait for ours.
 */
#if defined(CONFIG_KVFREE_RCU_BATCHED) || \
	(!defined(CONFIG_TINY_RCU) && LINUX_VERSION_CODE < KERNEL_VERSION(6, 15, 0))
#define __OBJPOOL_DROPIN_BATCHES
#endif

#ifndef __OBJPOOL_DROPIN_ITSELF

/*
 * Slab's symbols change their names between kernels, and renaming a symbol that does not exist does
 * nothing, silently. So refuse a kernel whose symbols we have not checked.
 */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0) || LINUX_VERSION_CODE >= KERNEL_VERSION(7, 4, 0)
#error "objpool_dropin.h knows slab's symbols in Linux 6.1 to 7.3 only: build without it"
#endif

#define __OBJPOOL_PRAGMA(words)	_Pragma(#words)
#define __OBJPOOL_REPLACE(symbol, ours) \
	__OBJPOOL_PRAGMA(redefine_extname symbol objpool_dropin_##symbol)
#include "objpool_dropin_symbols.h"

/*
 * The fortified kmemdup() names its symbol with an asm label, which the pragma does not change. So
 * the assembler must rename that one.
 */
#ifdef CONFIG_FORTIFY_SOURCE
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 10, 0)
__asm__(".set kmemdup_noprof, objpool_dropin_kmemdup_noprof");
#else
__asm__(".set kmemdup, objpool_dropin_kmemdup");
#endif
#endif

#endif /* __OBJPOOL_DROPIN_ITSELF */
#endif /* OBJPOOL_DROPIN_H */
