/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel's symbols that objpool_dropin.ko replaces. This is the only list of them.
 *
 * Each line has a symbol of the kernel's, and the name that its replacement has in our source. The
 * replacement is exported as the kernel's symbol with "objpool_dropin_" in front. Whoever includes
 * this file first defines what a line is to become: objpool_dropin.h renames the symbol,
 * internal.h declares the function, and exports.c exports it. objpool-apply then finds the list
 * for a kernel in Module.symvers.
 *
 * __OBJPOOL_IF() has the condition under which a kernel has those symbols. In a client it is always
 * true: objpool_dropin.h says why.
 */

#ifndef __OBJPOOL_IF
#define __OBJPOOL_IF(condition)	(condition)
#endif

/* Since 6.10, slab's allocation calls are macros, which end in a function with this suffix. */
#undef __OBJPOOL_REPLACE_ALLOC
#ifndef __OBJPOOL_DROPIN_ITSELF
#define __OBJPOOL_REPLACE_ALLOC(symbol, ours) \
	__OBJPOOL_REPLACE(symbol##_noprof, ours) __OBJPOOL_REPLACE(symbol, ours)
#elif OBJPOOL_HAVE_NOPROF
#define __OBJPOOL_REPLACE_ALLOC(symbol, ours)	__OBJPOOL_REPLACE(symbol##_noprof, ours)
#else
#define __OBJPOOL_REPLACE_ALLOC(symbol, ours)	__OBJPOOL_REPLACE(symbol, ours)
#endif

/* Creating, destroying and shrinking a cache */
#if __OBJPOOL_IF(OBJPOOL_HAVE_CACHE_ARGS)
__OBJPOOL_REPLACE(__kmem_cache_create_args, dropin_create_args)
#endif
#if __OBJPOOL_IF(!OBJPOOL_HAVE_CACHE_ARGS)
__OBJPOOL_REPLACE(kmem_cache_create, dropin_create)
__OBJPOOL_REPLACE(kmem_cache_create_usercopy, dropin_create_usercopy)
#endif
__OBJPOOL_REPLACE(kmem_cache_destroy, dropin_destroy)
__OBJPOOL_REPLACE(kmem_cache_shrink, dropin_shrink)

/* Calls that name the cache */
__OBJPOOL_REPLACE_ALLOC(kmem_cache_alloc, dropin_alloc)
__OBJPOOL_REPLACE_ALLOC(kmem_cache_alloc_lru, dropin_alloc_lru)
__OBJPOOL_REPLACE_ALLOC(kmem_cache_alloc_node, dropin_alloc_node)
__OBJPOOL_REPLACE_ALLOC(kmem_cache_alloc_bulk, dropin_alloc_bulk)
__OBJPOOL_REPLACE(kmem_cache_free, dropin_free)
__OBJPOOL_REPLACE(kmem_cache_free_bulk, dropin_free_bulk)

/* kmalloc() of a size that the compiler knows */
#if __OBJPOOL_IF(OBJPOOL_HAVE_KMALLOC_CACHE)
__OBJPOOL_REPLACE_ALLOC(__kmalloc_cache, dropin_kmalloc_cache)
__OBJPOOL_REPLACE_ALLOC(__kmalloc_cache_node, dropin_kmalloc_cache_node)
#endif
#if __OBJPOOL_IF(!OBJPOOL_HAVE_KMALLOC_CACHE)
__OBJPOOL_REPLACE_ALLOC(kmalloc_trace, dropin_kmalloc_cache)
__OBJPOOL_REPLACE_ALLOC(kmalloc_node_trace, dropin_kmalloc_cache_node)
#endif

/* kmalloc() of any size, and its relatives */
#if __OBJPOOL_IF(OBJPOOL_HAVE_KVMALLOC_BUCKETS)
__OBJPOOL_REPLACE_ALLOC(__kvmalloc_node, dropin_kvmalloc_node)
#endif
#if __OBJPOOL_IF(!OBJPOOL_HAVE_KVMALLOC_BUCKETS)
__OBJPOOL_REPLACE_ALLOC(kvmalloc_node, dropin_kvmalloc_node)
#endif
#if __OBJPOOL_IF(OBJPOOL_HAVE_TRACK_CALLER_PREFIX)
__OBJPOOL_REPLACE_ALLOC(__kmalloc_node_track_caller, dropin_kmalloc_track_caller)
#endif
#if __OBJPOOL_IF(!OBJPOOL_HAVE_TRACK_CALLER_PREFIX)
__OBJPOOL_REPLACE_ALLOC(kmalloc_node_track_caller, dropin_kmalloc_track_caller)
#endif
__OBJPOOL_REPLACE_ALLOC(__kmalloc, dropin_kmalloc)
__OBJPOOL_REPLACE_ALLOC(__kmalloc_node, dropin_kmalloc_node)
__OBJPOOL_REPLACE_ALLOC(kmemdup, dropin_kmemdup)
__OBJPOOL_REPLACE(kstrdup, dropin_kstrdup)

/* Frees that name only the object */
__OBJPOOL_REPLACE(kfree, dropin_kfree)
__OBJPOOL_REPLACE(kfree_sensitive, dropin_kfree_sensitive)
__OBJPOOL_REPLACE(kvfree, dropin_kvfree)

/*
 * kfree_rcu(). Before 6.15, Tiny RCU has that inline: it calls call_rcu(), with the rcu_head's
 * offset in place of a function.
 */
#if defined(CONFIG_TINY_RCU) && !defined(CONFIG_KASAN_GENERIC)
#define __OBJPOOL_DROPIN_CALL_RCU 1
__OBJPOOL_REPLACE(call_rcu, dropin_call_rcu)
#endif
#if __OBJPOOL_IF(!OBJPOOL_HAVE_KVFREE_IN_RCUTREE || !__is_defined(__OBJPOOL_DROPIN_CALL_RCU))
#define __OBJPOOL_DROPIN_KVFREE_CALL_RCU
__OBJPOOL_REPLACE(kvfree_call_rcu, dropin_kvfree_call_rcu)
#endif

/* The calls that wait for kfree_rcu() */
#if __OBJPOOL_IF(OBJPOOL_HAVE_BARRIER_EXPORT)
__OBJPOOL_REPLACE(kvfree_rcu_barrier, dropin_kvfree_rcu_barrier)
#endif
#if __OBJPOOL_IF(OBJPOOL_HAVE_CACHE_BARRIER_EXPORT)
__OBJPOOL_REPLACE(kvfree_rcu_barrier_on_cache, dropin_kvfree_rcu_barrier_on_cache)
#endif

/*
 * Mempools, and the functions that they are made with. With either of these options a mempool
 * checks the objects in its reserve, but only if it recognizes the kernel's own functions.
 */
#if !defined(CONFIG_KASAN) && !defined(CONFIG_SLUB_DEBUG_ON)
#define __OBJPOOL_DROPIN_MEMPOOLS
__OBJPOOL_REPLACE_ALLOC(mempool_alloc, dropin_mempool_alloc)
__OBJPOOL_REPLACE(mempool_free, dropin_mempool_free)
__OBJPOOL_REPLACE(mempool_alloc_slab, dropin_mempool_alloc_slab)
__OBJPOOL_REPLACE(mempool_free_slab, dropin_mempool_free_slab)
__OBJPOOL_REPLACE(mempool_kmalloc, dropin_mempool_kmalloc)
__OBJPOOL_REPLACE(mempool_kfree, dropin_mempool_kfree)
#endif

#undef __OBJPOOL_REPLACE
