/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of objpool_dropin.ko share. */
#ifndef OBJPOOL_DROPIN_INTERNAL_H
#define OBJPOOL_DROPIN_INTERNAL_H

#include <linux/export.h>
#include <linux/mempool.h>

/* This module calls slab's real functions, so objpool_dropin.h must not rename them here. */
#define __OBJPOOL_DROPIN_ITSELF
#include "objpool_dropin.h"
#include "compat.h"
#include "table.h"
#include "core/cpu/cpu.h"
#include "core/dropin.h"

#undef pr_fmt
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

/*
 * Whether a call on @cache, which the fast paths no longer serve, need only be counted and passed
 * on to slab. That is so unless the cache is being traced, or is to fail on purpose.
 */
static __always_inline bool dropin_only_counts(const struct objpool_cache *cache)
{
	const unsigned int bars = OBJPOOL_SLOW_TRACE | OBJPOOL_SLOW_FAIL | OBJPOOL_SLOW_STARVED;

	/* With READ_ONCE(), gcc would spend an instruction on a load that the test can make. */
	return likely(!(data_race(cache->gate.slow) & bars));
}

/* cache.c */
int dropin_find_users(void);
void dropin_end_abandoned(void);
void dropin_end_all(void);

/* keep.c */
bool dropin_is_kept(const char *name);

/*
 * The exports. Each takes its type from the kernel function that it replaces, and has the same
 * contract and calling context. If a kernel changes one of those types, this module fails to build,
 * which is better than client modules failing at run time.
 */
#if DROPIN_SINCE(6, 12)
extern typeof(__kmem_cache_create_args) objpool_dropin_create_args;
#else
extern typeof(kmem_cache_create) objpool_dropin_create;
extern typeof(kmem_cache_create_usercopy) objpool_dropin_create_usercopy;
#endif
extern typeof(kmem_cache_destroy) objpool_dropin_destroy;
extern typeof(kmem_cache_shrink) objpool_dropin_shrink;

extern typeof(NOPROF(kmem_cache_alloc)) objpool_dropin_alloc;
extern typeof(NOPROF(kmem_cache_alloc_lru)) objpool_dropin_alloc_lru;
extern typeof(NOPROF(kmem_cache_alloc_node)) objpool_dropin_alloc_node;
extern typeof(NOPROF(kmem_cache_alloc_bulk)) objpool_dropin_alloc_bulk;
extern typeof(mempool_alloc_slab) objpool_dropin_mempool_alloc;

extern typeof(kmem_cache_free) objpool_dropin_free;
extern typeof(kmem_cache_free_bulk) objpool_dropin_free_bulk;
extern typeof(mempool_free_slab) objpool_dropin_mempool_free;
extern typeof(kfree) objpool_dropin_kfree;
extern typeof(kvfree) objpool_dropin_kvfree;
extern typeof(kfree_sensitive) objpool_dropin_kfree_sensitive;
#ifdef __OBJPOOL_DROPIN_TINY_RCU
extern typeof(call_rcu) objpool_dropin_call_rcu;
#else
extern typeof(kvfree_call_rcu) objpool_dropin_kvfree_call_rcu;
#endif

#endif /* OBJPOOL_DROPIN_INTERNAL_H */
