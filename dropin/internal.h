/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of objpool_dropin.ko share. */
#ifndef OBJPOOL_DROPIN_INTERNAL_H
#define OBJPOOL_DROPIN_INTERNAL_H

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/export.h>
#include <linux/mempool.h>
#include <linux/printk.h>
#include <linux/string.h>

#define __OBJPOOL_DROPIN_ITSELF
#include "objpool_dropin.h"
#include "compat.h"
#include "objpool.h"

/**
 * struct dropin_cache - a cache that has moved to objpool
 * @pool: where its objects come from
 * @spilled: @spill has been used, so a free must look at the object's address.
 *	Set before the first such object exists, and never cleared.
 * @ctor: the module's constructor, or NULL
 * @spill: a slab cache of the same shape, for the allocations that only slab can
 *	honour. It is made beforehand because those may not sleep.
 * @name: for the log
 *
 * The module's handle is this address plus one. That tells it from the kernel's
 * own caches, which modules use too.
 */
struct dropin_cache {
	struct objpool_cache *pool;
	bool spilled;
	void (*ctor)(void *obj);
	struct kmem_cache *spill;
	const char *name;
};

static __always_inline bool is_dropin(const struct kmem_cache *handle)
{
	return (unsigned long)handle & 1;
}

static __always_inline struct dropin_cache *to_dropin(struct kmem_cache *handle)
{
	return (void *)handle - 1;
}

static inline struct kmem_cache *to_handle(struct dropin_cache *cache)
{
	return (void *)cache + 1;
}

bool dropin_is_kept(const char *name);
bool dropin_is_shared(const char *name);
int dropin_rcu_init(void);
void dropin_rcu_exit(void);

/*
 * The exports. Each takes its type, and so its contract and its calling context,
 * from the kernel's function that it stands in for. A kernel that changes one
 * breaks this build, and not the modules at run time.
 */
#if DROPIN_SINCE(6, 12)
extern typeof(__kmem_cache_create_args) objpool_dropin_create_args;
extern typeof(kmem_cache_charge) objpool_dropin_charge;
#else
extern typeof(kmem_cache_create) objpool_dropin_create;
extern typeof(kmem_cache_create_usercopy) objpool_dropin_create_usercopy;
#endif
extern typeof(kmem_cache_destroy) objpool_dropin_destroy;
extern typeof(kmem_cache_shrink) objpool_dropin_shrink;
extern typeof(kmem_cache_size) objpool_dropin_size;

extern typeof(NOPROF(kmem_cache_alloc)) objpool_dropin_alloc;
extern typeof(NOPROF(kmem_cache_alloc_lru)) objpool_dropin_alloc_lru;
extern typeof(NOPROF(kmem_cache_alloc_node)) objpool_dropin_alloc_node;
extern typeof(NOPROF(kmem_cache_alloc_bulk)) objpool_dropin_alloc_bulk;
extern typeof(kmem_cache_free) objpool_dropin_free;
extern typeof(kmem_cache_free_bulk) objpool_dropin_free_bulk;
extern typeof(mempool_alloc_slab) objpool_dropin_mempool_alloc;
extern typeof(mempool_free_slab) objpool_dropin_mempool_free;

extern typeof(kfree) objpool_dropin_kfree;
extern typeof(kfree_const) objpool_dropin_kfree_const;
extern typeof(kfree_sensitive) objpool_dropin_kfree_sensitive;
extern typeof(kvfree) objpool_dropin_kvfree;
extern typeof(kvfree_sensitive) objpool_dropin_kvfree_sensitive;
extern typeof(ksize) objpool_dropin_ksize;
extern typeof(slab_krealloc) objpool_dropin_krealloc;
extern typeof(slab_kvrealloc) objpool_dropin_kvrealloc;
#if DROPIN_SINCE(6, 18)
extern typeof(kfree_nolock) objpool_dropin_kfree_nolock;
#endif
#if DROPIN_SINCE(7, 3)
extern typeof(kvfree_atomic) objpool_dropin_kvfree_atomic;
#endif

#ifdef __OBJPOOL_DROPIN_TINY_RCU
extern typeof(call_rcu) objpool_dropin_call_rcu;
#else
extern typeof(kvfree_call_rcu) objpool_dropin_kvfree_call_rcu;
#endif
#ifdef kfree_rcu_nolock
extern typeof(kfree_call_rcu_nolock) objpool_dropin_kfree_call_rcu_nolock;
#endif
extern typeof(rcu_barrier) objpool_dropin_rcu_barrier;
#ifdef DROPIN_HAS_KVFREE_RCU_BARRIER
extern typeof(kvfree_rcu_barrier) objpool_dropin_kvfree_rcu_barrier;
#endif

#endif /* OBJPOOL_DROPIN_INTERNAL_H */
