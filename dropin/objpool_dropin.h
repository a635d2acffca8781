/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Puts objpool's magazines in front of a module's slab caches, with no edit to its source: compile
 * it with "-include objpool_dropin.h", and load objpool_dropin.ko.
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

#ifndef __OBJPOOL_DROPIN_ITSELF

/*
 * Slab's symbols change their names between kernels, and renaming a symbol that does not exist does
 * nothing, silently. So refuse a kernel whose symbols we have not checked.
 */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0) || LINUX_VERSION_CODE >= KERNEL_VERSION(7, 4, 0)
#error "objpool_dropin.h knows slab's symbols in Linux 6.1 to 7.3 only: build without it"
#endif

/* Creating, destroying and shrinking a cache */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 12, 0)
#pragma redefine_extname __kmem_cache_create_args	objpool_dropin_create_args
#else
#pragma redefine_extname kmem_cache_create		objpool_dropin_create
#pragma redefine_extname kmem_cache_create_usercopy	objpool_dropin_create_usercopy
#endif
#pragma redefine_extname kmem_cache_destroy		objpool_dropin_destroy
#pragma redefine_extname kmem_cache_shrink		objpool_dropin_shrink

/* Calls that name the cache */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 10, 0)
#pragma redefine_extname kmem_cache_alloc_noprof	objpool_dropin_alloc
#pragma redefine_extname kmem_cache_alloc_lru_noprof	objpool_dropin_alloc_lru
#pragma redefine_extname kmem_cache_alloc_node_noprof	objpool_dropin_alloc_node
#pragma redefine_extname kmem_cache_alloc_bulk_noprof	objpool_dropin_alloc_bulk
#else
#pragma redefine_extname kmem_cache_alloc		objpool_dropin_alloc
#pragma redefine_extname kmem_cache_alloc_lru		objpool_dropin_alloc_lru
#pragma redefine_extname kmem_cache_alloc_node		objpool_dropin_alloc_node
#pragma redefine_extname kmem_cache_alloc_bulk		objpool_dropin_alloc_bulk
#endif
#pragma redefine_extname kmem_cache_free		objpool_dropin_free
#pragma redefine_extname kmem_cache_free_bulk		objpool_dropin_free_bulk
#pragma redefine_extname mempool_alloc_slab		objpool_dropin_mempool_alloc
#pragma redefine_extname mempool_free_slab		objpool_dropin_mempool_free

/* Frees that name only the object. Without these, objpool's statistics would miss such frees. */
#pragma redefine_extname kfree				objpool_dropin_kfree
#pragma redefine_extname kfree_sensitive		objpool_dropin_kfree_sensitive
#pragma redefine_extname kvfree				objpool_dropin_kvfree
#ifdef __OBJPOOL_DROPIN_TINY_RCU
#pragma redefine_extname call_rcu			objpool_dropin_call_rcu
#else
#pragma redefine_extname kvfree_call_rcu		objpool_dropin_kvfree_call_rcu
#endif

#endif /* __OBJPOOL_DROPIN_ITSELF */
#endif /* OBJPOOL_DROPIN_H */
