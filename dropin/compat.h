/* SPDX-License-Identifier: GPL-2.0 */
/* How slab's interface differs between kernels. */
#ifndef OBJPOOL_DROPIN_COMPAT_H
#define OBJPOOL_DROPIN_COMPAT_H

#include <linux/rcupdate.h>
#include <linux/slab.h>
#include <linux/version.h>

#define DROPIN_SINCE(major, minor)	(LINUX_VERSION_CODE >= KERNEL_VERSION(major, minor, 0))

/* The function behind an allocation macro. It keeps the caller's profiling tag. */
#if DROPIN_SINCE(6, 10)
#define NOPROF(fn)	fn##_noprof
#else
#define NOPROF(fn)	fn
#endif

#if !DROPIN_SINCE(6, 12)
struct kmem_cache_args {
	unsigned int align;
	unsigned int useroffset;
	unsigned int usersize;
	void (*ctor)(void *obj);
};

static inline struct kmem_cache *__kmem_cache_create_args(const char *name, unsigned int size,
							  struct kmem_cache_args *args,
							  slab_flags_t flags)
{
	return kmem_cache_create_usercopy(name, size, args->align, flags, args->useroffset,
					  args->usersize, args->ctor);
}
#endif

#ifndef SLAB_MEM_SPREAD
#define SLAB_MEM_SPREAD		0
#endif
#ifndef SLAB_NO_MERGE
#define SLAB_NO_MERGE		0
#endif
#ifndef SLAB_NO_SHEAVES
#define SLAB_NO_SHEAVES		0
#endif

/* What kmem_cache_alloc_bulk() returns: the count at first, and later a bool. */
#define dropin_bulk_t	typeof(NOPROF(kmem_cache_alloc_bulk)(NULL, 0, 0, NULL))

#ifndef DECL_TOKEN_PARAMS
#define DECL_TOKEN_PARAMS(size, token)	size_t size
#define PASS_TOKEN_PARAMS(size, token)	size
#endif

/* krealloc() and kvrealloc(): their symbols, and what follows the pointer in a call. */
#if DROPIN_SINCE(6, 18)
#define slab_krealloc		krealloc_node_align_noprof
#define slab_kvrealloc		kvrealloc_node_align_noprof
#define KREALLOC_PARAMS		DECL_TOKEN_PARAMS(size, token), unsigned long align, gfp_t gfp, \
				int node
#define KREALLOC_ARGS		PASS_TOKEN_PARAMS(size, token), align, gfp, node
#define KREALLOC_PLACE		align, node
#else
#define slab_krealloc		NOPROF(krealloc)
#define slab_kvrealloc		NOPROF(kvrealloc)
#define KREALLOC_PARAMS		size_t size, gfp_t gfp
#define KREALLOC_ARGS		size, gfp
#define KREALLOC_PLACE		1, NUMA_NO_NODE
#endif

/*
 * The arguments of kvfree_call_rcu(). Only the first word of a head is sure to
 * be there: the newest kernels have one with no function pointer.
 */
#ifdef kfree_rcu_nolock
#define dropin_rcu_head		kvfree_rcu_head
#else
#define dropin_rcu_head		rcu_head
#endif

#if DROPIN_SINCE(6, 3)
#define dropin_rcu_arg_t	void *
#else
#define dropin_rcu_arg_t	rcu_callback_t
#endif

#if DROPIN_SINCE(6, 12) && !DROPIN_SINCE(7, 3) && !defined(CONFIG_TINY_RCU)
#define DROPIN_HAS_KVFREE_RCU_BARRIER
#endif

#endif /* OBJPOOL_DROPIN_COMPAT_H */
