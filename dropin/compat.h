/* SPDX-License-Identifier: GPL-2.0 */
/* How slab's interface differs between kernels. core/probe.sh sets the OBJPOOL_HAVE_ macros. */
#ifndef OBJPOOL_DROPIN_COMPAT_H
#define OBJPOOL_DROPIN_COMPAT_H

#include <linux/rcupdate.h>
#include <linux/slab.h>
#include <linux/timer.h>

/*
 * Since 6.10, slab's allocation calls are macros that set a profiling tag and call a _noprof
 * function. We call that function, so that the allocation keeps the tag of the module's call site.
 */
#if OBJPOOL_HAVE_NOPROF
#define NOPROF(fn)	fn##_noprof
#else
#define NOPROF(fn)	fn
#endif

#if !OBJPOOL_HAVE_CACHE_ARGS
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

/*
 * The functions behind kmalloc(). We write to the newest kernel's interface, in which a call may
 * have a set of buckets to allocate from, and a token that chooses among the copies of a size.
 */
#ifndef DECL_BUCKET_PARAMS
#define DECL_BUCKET_PARAMS(size, b)		size_t size
#define PASS_BUCKET_PARAMS(size, b)		(size)
#define PASS_BUCKET_PARAM(b)			NULL
#endif

#if OBJPOOL_HAVE_KMALLOC_CACHE
#define slab_kmalloc_cache			__kmalloc_cache_noprof
#define slab_kmalloc_cache_node			__kmalloc_cache_node_noprof
#else
#define slab_kmalloc_cache			NOPROF(kmalloc_trace)
#define slab_kmalloc_cache_node			NOPROF(kmalloc_node_trace)
#endif

#if OBJPOOL_HAVE_TRACK_CALLER_PREFIX
#define slab_kmalloc_track_caller		NOPROF(__kmalloc_node_track_caller)
#else
#define slab_kmalloc_track_caller		NOPROF(kmalloc_node_track_caller)
#endif

#if OBJPOOL_HAVE_KVMALLOC_BUCKETS
#define slab_kvmalloc_node			__kvmalloc_node_noprof
#else
#define slab_kvmalloc_node			NOPROF(kvmalloc_node)
#endif

/* kvmalloc() takes an alignment, which matters only if it goes on to vmalloc(). */
#ifdef kvmalloc_node_align
#define DECL_ALIGN_PARAMS(align, gfp)		unsigned long align, gfp_t gfp
#define PASS_ALIGN_PARAMS(align, gfp)		(align), (gfp)
#else
#define DECL_ALIGN_PARAMS(align, gfp)		gfp_t gfp
#define PASS_ALIGN_PARAMS(align, gfp)		(gfp)
#endif

/* dropin_kmalloc_copy() is the copy of a size that slab would choose for a call made at @ip. */
#ifdef DECL_TOKEN_PARAMS
#define DROPIN_KMALLOC_COPIES			(KMALLOC_PARTITION_CACHES_NR + 1)
#define dropin_kmalloc_copy(token, ip)		kmalloc_type(0, token)
#else
#define kmalloc_token_t				int
#define __kmalloc_token(size)			0
#define DECL_TOKEN_PARAMS(size, token)		size_t size
#define PASS_TOKEN_PARAM(token)			0
#define DECL_KMALLOC_PARAMS(size, b, token)	DECL_BUCKET_PARAMS(size, b)
#define PASS_KMALLOC_PARAMS(size, b, token)	PASS_BUCKET_PARAMS(size, b)
#ifdef RANDOM_KMALLOC_CACHES_NR
#define DROPIN_KMALLOC_COPIES			(RANDOM_KMALLOC_CACHES_NR + 1)
#define dropin_kmalloc_copy(token, ip)		kmalloc_type(0, ip)
#else
#define DROPIN_KMALLOC_COPIES			1
#define dropin_kmalloc_copy(token, ip)		KMALLOC_NORMAL
#endif
#endif

#if !OBJPOOL_HAVE_CALL_RCU_HURRY
#define call_rcu_hurry				call_rcu
#endif

#if !OBJPOOL_HAVE_TIMER_DELETE_SYNC
#define timer_delete_sync			del_timer_sync
#endif

/*
 * We gather kfree_rcu() into batches where the kernel does. Elsewhere its kvfree_rcu_barrier() is
 * inline, so we could not make that wait for ours. And with DEBUG_OBJECTS_RCU_HEAD the kernel's
 * kfree_rcu() checks each call, and so must get it.
 */
#define DROPIN_USES_BATCHES \
	((IS_ENABLED(CONFIG_KVFREE_RCU_BATCHED) || \
	  (OBJPOOL_HAVE_KVFREE_IN_RCUTREE && !IS_ENABLED(CONFIG_TINY_RCU))) && \
	 !IS_ENABLED(CONFIG_DEBUG_OBJECTS_RCU_HEAD))

/* From 6.15 on, no call_rcu() is a kfree_rcu(). */
#ifndef __is_kvfree_rcu_offset
#define __is_kvfree_rcu_offset(offset)		false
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

#if !OBJPOOL_HAVE_KVFREE_OFFSET
#define dropin_rcu_arg_t		void *
#define dropin_rcu_object(head, arg)	(arg)
#else
#define dropin_rcu_arg_t		rcu_callback_t
#define dropin_rcu_object(head, arg)	((head) ? (void *)(head) - (long)(arg) : (void *)(arg))
#endif

#endif /* OBJPOOL_DROPIN_COMPAT_H */
