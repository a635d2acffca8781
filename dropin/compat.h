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

/* What kmem_cache_alloc_bulk() returns: the count at first, and later a bool. */
#define dropin_bulk_t	typeof(NOPROF(kmem_cache_alloc_bulk)(NULL, 0, 0, NULL))

/* The arguments of kvfree_call_rcu(). */
#ifdef kfree_rcu_nolock
#define dropin_rcu_head		kvfree_rcu_head
#else
#define dropin_rcu_head		rcu_head
#endif

#if DROPIN_SINCE(6, 3)
#define dropin_rcu_arg_t		void *
#define dropin_rcu_object(head, arg)	(arg)
#else
#define dropin_rcu_arg_t		rcu_callback_t
#define dropin_rcu_object(head, arg)	((head) ? (void *)(head) - (long)(arg) : (void *)(arg))
#endif

#endif /* OBJPOOL_DROPIN_COMPAT_H */
