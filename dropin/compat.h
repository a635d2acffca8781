/* SPDX-License-Identifier: GPL-2.0 */
/* How slab's interface differs between kernels. */
#ifndef OBJPOOL_DROPIN_COMPAT_H
#define OBJPOOL_DROPIN_COMPAT_H

#include <linux/rcupdate.h>
#include <linux/slab.h>
#include <linux/version.h>

#define DROPIN_SINCE(major, minor)	(LINUX_VERSION_CODE >= KERNEL_VERSION(major, minor, 0))

/*
 * Since 6.10, slab's allocation calls are macros that set a profiling tag and call a _noprof
 * function. We call that function, so that the allocation keeps the tag of the module's call site.
 */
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

/* The type that kmem_cache_alloc_bulk() returns: a count on older kernels, and a bool on newer. */
#define dropin_bulk_t	typeof(NOPROF(kmem_cache_alloc_bulk)(NULL, 0, 0, NULL))

/*
 * The types of kvfree_call_rcu()'s arguments, and how to find the object from them. Before 6.3 the
 * second argument is the head's offset in the object, or the object itself if there is no head.
 */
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
