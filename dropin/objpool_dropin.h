/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Moves a module's slab caches to objpool, with no edit to its source: compile
 * it with "-include objpool_dropin.h", and load objpool_dropin.ko first.
 *
 * Only the symbols that the module links to are renamed. The kernel's macros
 * and inlines follow by themselves, and since no kernel type is seen early,
 * pr_fmt() and the CRCs of the module's own exports stay as they were.
 *
 * A cache, or an object to be freed, must not reach code that was built without
 * this header. docs/porting.md says how to keep such a cache on slab.
 */
#ifndef OBJPOOL_DROPIN_H
#define OBJPOOL_DROPIN_H

#include <linux/version.h>

/* Among the flags of kmem_cache_create(): leave this cache on slab. */
#define OBJPOOL_DROPIN_KEEP	((__force slab_flags_t)0x80000000U)

/* Tiny RCU once had kfree_rcu() inline, as call_rcu() with an offset for a function. */
#if defined(CONFIG_TINY_RCU) && !defined(CONFIG_KASAN_GENERIC) && \
	LINUX_VERSION_CODE < KERNEL_VERSION(6, 15, 0)
#define __OBJPOOL_DROPIN_TINY_RCU
#endif

#ifndef __OBJPOOL_DROPIN_ITSELF

/* The life of a cache */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 12, 0)
#pragma redefine_extname __kmem_cache_create_args	objpool_dropin_create_args
#else
#pragma redefine_extname kmem_cache_create		objpool_dropin_create
#pragma redefine_extname kmem_cache_create_usercopy	objpool_dropin_create_usercopy
#endif
#pragma redefine_extname kmem_cache_destroy		objpool_dropin_destroy
#pragma redefine_extname kmem_cache_shrink		objpool_dropin_shrink
#pragma redefine_extname kmem_cache_size		objpool_dropin_size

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

/* Calls that name only the object */
#pragma redefine_extname kfree				objpool_dropin_kfree
#pragma redefine_extname kfree_const			objpool_dropin_kfree_const
#pragma redefine_extname kfree_nolock			objpool_dropin_kfree_nolock
#pragma redefine_extname kfree_sensitive		objpool_dropin_kfree_sensitive
#pragma redefine_extname kvfree				objpool_dropin_kvfree
#pragma redefine_extname kvfree_atomic			objpool_dropin_kvfree_atomic
#pragma redefine_extname kvfree_sensitive		objpool_dropin_kvfree_sensitive
#pragma redefine_extname ksize				objpool_dropin_ksize
#pragma redefine_extname kmem_cache_charge		objpool_dropin_charge
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 18, 0)
#pragma redefine_extname krealloc_node_align_noprof	objpool_dropin_krealloc
#pragma redefine_extname kvrealloc_node_align_noprof	objpool_dropin_kvrealloc
#elif LINUX_VERSION_CODE >= KERNEL_VERSION(6, 10, 0)
#pragma redefine_extname krealloc_noprof		objpool_dropin_krealloc
#pragma redefine_extname kvrealloc_noprof		objpool_dropin_kvrealloc
#else
#pragma redefine_extname krealloc			objpool_dropin_krealloc
#pragma redefine_extname kvrealloc			objpool_dropin_kvrealloc
#endif

/* kfree_rcu(), and the ways to wait for it */
#ifdef __OBJPOOL_DROPIN_TINY_RCU
#pragma redefine_extname call_rcu			objpool_dropin_call_rcu
#else
#pragma redefine_extname kvfree_call_rcu		objpool_dropin_kvfree_call_rcu
#endif
#pragma redefine_extname kfree_call_rcu_nolock		objpool_dropin_kfree_call_rcu_nolock
#pragma redefine_extname rcu_barrier			objpool_dropin_rcu_barrier
#ifndef CONFIG_TINY_RCU
#pragma redefine_extname kvfree_rcu_barrier		objpool_dropin_kvfree_rcu_barrier
#endif

#endif /* __OBJPOOL_DROPIN_ITSELF */
#endif /* OBJPOOL_DROPIN_H */
