/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of objpool_dropin.ko share. */
#ifndef OBJPOOL_DROPIN_INTERNAL_H
#define OBJPOOL_DROPIN_INTERNAL_H

#include <linux/export.h>
#include <linux/mempool.h>
#include <trace/events/kmem.h>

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

/* What to do with a call on a kmem_cache. */
enum dropin_route {
	DROPIN_SERVE,		/* try the shared cache */
	DROPIN_COUNT,		/* count it in the shared cache, and pass it on to slab */
	DROPIN_PASS,		/* there is no shared cache, so pass it on */
};

/* Look up @handle, which may be any pointer. Unless the result is DROPIN_PASS, set *@cache. */
static __always_inline enum dropin_route dropin_route(const struct kmem_cache *handle,
						      struct objpool_cache **cache)
{
	size_t offset = dropin_offset(handle);
	struct dropin_entry *entry;

	if (likely(dropin_serves(dropin_at(offset), handle))) {
		*cache = dropin_at(offset)->cache;
		return DROPIN_SERVE;
	}
	entry = dropin_at_late(offset);
	/* The search would find this case too, but that takes four instructions more. */
	if (likely(dropin_has(entry, handle)) && dropin_only_counts(entry->cache)) {
		*cache = entry->cache;
		return DROPIN_COUNT;
	}
	entry = dropin_search(entry, handle);
	if (!entry)
		return DROPIN_PASS;
	*cache = entry->cache;
	return !dropin_serves(entry, handle) && dropin_only_counts(*cache) ? DROPIN_COUNT :
									     DROPIN_SERVE;
}

static __always_inline struct kmem_cache *dropin_handle_of(const struct objpool_cache *cache)
{
	return cache->args.data;
}

/* cache.c */
int dropin_find_users(void);
void dropin_end_abandoned(void);
void dropin_end_all(void);

/* kmalloc.c */
int dropin_kmalloc_init(void);

/* rcu.c */
int dropin_rcu_init(void);
bool dropin_rcu_barrier(void);
void dropin_rcu_exit(void);

/* keep.c */
bool dropin_is_kept(const char *name);
bool dropin_is_enabled(void);

/*
 * The replacements. Each takes its type from the kernel function that it replaces, and has the same
 * contract and calling context. If a kernel changes one of those types, this module fails to build,
 * which is better than client modules failing at run time.
 */
#define __OBJPOOL_REPLACE(symbol, ours) \
	extern typeof(symbol) ours __asm__("objpool_dropin_" #symbol);
#include "objpool_dropin_symbols.h"

#endif /* OBJPOOL_DROPIN_INTERNAL_H */
