/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A cache is made of its layers' parts, here from the bottom up. Each part is
 * written by one file, and read by that one and those above it. docs/design.md
 * has the states of an object and the lock order.
 */
#ifndef OBJPOOL_CORE_CACHE_H
#define OBJPOOL_CORE_CACHE_H

#include <linux/export.h>
#include <linux/mutex.h>
#include <linux/nodemask.h>
#include <linux/sched.h>
#include <linux/topology.h>

#include "base/account.h"
#include "base/count.h"
#include "base/gate.h"
#include "base/inject.h"
#include "base/pending.h"
#include "base/layout.h"
#include "base/lock.h"
#include "base/machine.h"
#include "base/owner.h"
#include "base/report.h"
#include "base/wait.h"
#include "base/zero.h"
#include "observe/observe.h"
#include "base/slub.h"
#include "backend/types.h"
#include "cpu/cpu.h"
#include "limit/limit.h"
#include "calls/calls.h"
#include "reclaim/reclaim.h"

enum objpool_state {
	OBJPOOL_CACHE_LIVE,
	OBJPOOL_CACHE_DYING,	/* destroy has begun: no worker starts, and the cache cannot grow */
	OBJPOOL_CACHE_DEAD,	/* destroy found live objects: the cache only counts late frees */
};

struct objpool_cache {
	/* Read by every call, and seldom written. */
	struct objpool_front front;		/* gate.c, owner.c, zero.c, store/ */
	struct objpool_gate gate;		/* gate.c */
	struct objpool_layout layout;		/* layout.c */
	struct objpool_cache_args args;		/* life.c; later limit.c and reserve.c */
	struct objpool_heap *heap;		/* life.c: if this is one of a heap's */
	struct objpool_account *account;	/* life.c: a heap's caches share one */
	struct objpool_backend backend;		/* backend/ */
	struct objpool_keys keys;		/* store.c */
	struct objpool_mags mags;		/* magazine.c */
	struct objpool_loans loans;		/* loan.c */
	u8 *equipped;				/* equip.c: for each CPU */
	enum objpool_state state;		/* front/cache.c */
	unsigned int rcu_offset;		/* double_free.c: of an object's rcu_head */
	struct objpool_pending pending;		/* kick.c */
	struct objpool_share share;		/* quota.c */
	unsigned long margin;			/* limit.c: with less room, the limit is near */

	/*
	 * The quota's lock is "the cache's lock". It also protects the gates, the
	 * reserve, and who has a loan. The classes of a heap with a limit share one.
	 */
	struct objpool_quota *quota;		/* quota.c */
	struct objpool_quota own_quota ____cacheline_aligned_in_smp;
	struct objpool_reserve reserve;		/* reserve.c */
	struct objpool_deferred deferred;	/* defer.c */
	struct objpool_waiters waiters;		/* wait.c */

	struct objpool_counts counts ____cacheline_aligned_in_smp;	/* count.h */
	atomic_t trims_owed;			/* store.c: by frees with interrupts off */
	struct objpool_store_state store;	/* backend/store/ */
	unsigned int client_returns;		/* backend/: from the dtor or the put */
	struct objpool_inject inject;		/* inject.c */
	struct objpool_account own_account;	/* account.c */
	struct objpool_log log;			/* report.c */
	const void *owner;			/* life.c: an address in that module */
	struct list_head registry;		/* registry.c */

	/* Held to drain or to trim the cache; never over a callback, or reclaim. */
	struct mutex mutex;
	unsigned int walkers;			/* walk.c: free objects stay in place */
	struct objpool_resize resize;		/* resize.c */
	struct objpool_reaper reaper;		/* reaper.c */
	struct objpool_workers workers;		/* workers.c */
	struct objpool_release *release;		/* release.c */
	struct objpool_rcu rcu;			/* rcu.c */
	struct objpool_memcg_entry *memcg_entry;	/* memcg.c */
	struct dentry *dir;			/* debugfs.c */

	struct {
		struct objpool_depot depot;	/* depot.c */
		unsigned long wanted;		/* store.c: for callers that cannot grow */
		union {
			struct objpool_node slabs;	/* slab.c, empty.c */
			struct objpool_pile pile;	/* pile.c, stock.c */
		};
	} ____cacheline_aligned_in_smp nodes[];	/* OBJPOOL_NR_LISTS */
};

#define objpool_for_each_nid(nid) for (nid = 0; nid < nr_node_ids; nid++)
#define objpool_for_each_list(nid) for (nid = 0; nid < OBJPOOL_NR_LISTS; nid++)

static inline bool objpool_is_dead(const struct objpool_cache *cache)
{
	return READ_ONCE(cache->state) == OBJPOOL_CACHE_DEAD;
}

static inline bool objpool_is_live(const struct objpool_cache *cache)
{
	return READ_ONCE(cache->state) == OBJPOOL_CACHE_LIVE;
}

/* Whether its ctor, dtor or store has gone with a module, so that none may be called. */
static inline bool objpool_is_orphan(const struct objpool_cache *cache)
{
	return READ_ONCE(cache->backend.orphan);
}

/* Whether it keeps the books of one. Once it does, it always will. */
static inline bool objpool_quota_active(const struct objpool_cache *cache)
{
	return READ_ONCE(cache->quota->limit);
}

/*
 * Unless the cache has a limit, note that @n objects would have been charged to one, and
 * return true. Preemption is off, so a grace period after a first limit the notes are final.
 */
static __always_inline bool objpool_skip_charge(struct objpool_cache *cache, long n)
{
	bool skips;

	preempt_disable();
	skips = !objpool_quota_active(cache);
	if (skips)
		objpool_note_skipped_charge(&cache->counts, n);
	preempt_enable();
	return skips;
}

/* Whether every object that it has was made for the reserve, so that none is ever to go. */
static inline bool objpool_has_no_surplus(const struct objpool_cache *cache)
{
	return objpool_is_fixed(&cache->args) && !READ_ONCE(cache->resize.changes);
}

/* Whether the store is to see every call, so that no free object is kept but the reserve. */
static inline bool objpool_is_direct(const struct objpool_cache *cache)
{
	return objpool_slow(&cache->gate, OBJPOOL_SLOW_DIRECT);
}

/* Show that the client's dtor or put is getting on. Only one task at a time runs those. */
static inline void objpool_note_client_return(struct objpool_cache *cache)
{
	WRITE_ONCE(cache->client_returns, cache->client_returns + 1);
}

/*
 * A free has been counted, and its object turns out to have no place in the cache. That is a
 * double free that got past the key, for instance because a write after free had erased it.
 */
static inline void objpool_drop_freed(struct objpool_cache *cache, const void *obj)
{
	objpool_count_frees(&cache->counts, -1);
	objpool_report_double_free(&cache->log, obj, 0);
}

static inline void *objpool_object(const struct objpool_slab *slab, unsigned int slot)
{
	return slab->base + slot * slab->cache->layout.stride;
}

#include "backend/backend.h"

#endif /* OBJPOOL_CORE_CACHE_H */
