/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a cache is made of. This has types and accessors only. The functions of each layer are in
 * that layer's own header, which a file includes if it calls them. docs/design.md has the layers,
 * the states of an object and the lock order.
 */
#ifndef OBJPOOL_CORE_CACHE_H
#define OBJPOOL_CORE_CACHE_H

#include <linux/export.h>
#include <linux/kthread.h>
#include <linux/mutex.h>
#include <linux/nodemask.h>
#include <linux/sched.h>
#include <linux/topology.h>
#include <linux/wait.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>
#include <asm/local64.h>

#include "backend/types.h"
#include "base/account.h"
#include "base/gate.h"
#include "base/inject.h"
#include "base/layout.h"
#include "base/lock.h"
#include "base/machine.h"
#include "base/name.h"
#include "base/owner.h"
#include "base/pending.h"
#include "base/report.h"
#include "base/zero.h"
#include "limit/types.h"

/* Every cache has this on each possible CPU, so it is small. A magazine is made at first use. */
struct objpool_cpu {
	struct objpool_seat seat;

	/* Not this_cpu_add(), which on some architectures loses the update of an NMI. */
	local64_t allocs, frees;	/* those that no magazine or loan has counted */
};

/* A node's array of free objects, between the magazines and the backend. */
struct objpool_depot {
	struct objpool_lock lock;
	unsigned int count, capacity;
	unsigned int idle;		/* the lowest @count since the last drain */
	bool wanted;			/* the grow work is to make @objs */
	void **objs;			/* NULL until a magazine has overflowed */
};

/* A stack of free objects, under the cache's lock. */
struct objpool_reserve {
	void **objs;
	unsigned long count;
	unsigned long copied;		/* the first so many are in the array that replaces this */
};

/* Frees by RCU. */
struct objpool_rcu {
	struct objpool_rcu_queue __percpu *queues;
	unsigned long advanced;		/* when a batch last began to wait, in jiffies */
	unsigned long flooded;		/* when the backlog was last too large, in jiffies */
	unsigned long awaited;		/* the grace period that ends that flood */
	struct rcu_work work;
};

/* What the reaper remembers of a cache. */
struct objpool_reaper {
	u64 calls;			/* that the cache had seen at the last round */
	unsigned long slabs;		/* in use after the last flush of its magazines */
	unsigned long active;		/* objects that were live before that flush */
	bool visiting, idle, flushes, closed;	/* in this round */
};

/* Memory that has left the cache, and is waiting for the client's code or for a grace period. */
struct objpool_release {
	struct objpool_cache *cache;

	/* Under the cache's mutex */
	struct objpool_discard discard;
	unsigned long rcu_cookie;	/* of the newest */
	struct task_struct *releaser;	/* has taken a batch from @discard, and is releasing it */
	unsigned int batches;		/* released so far */

	bool in_client;			/* @releaser waits for nothing of ours any more */
	wait_queue_head_t batch_done;
	u64 no_wait_until;		/* in jiffies; a wait for the client has been in vain */
	struct delayed_work work;	/* if there is such code */
	unsigned long due_at;		/* when @work is to start, in jiffies */
	struct kthread_delayed_work thread_work;
};

/* A change of the limit or the reserve. Those are in cache->args, and change under all locks. */
struct objpool_resize {
	struct mutex mutex;		/* taken first, and held while the cache grows */
	bool has_happened;
	unsigned long charge_then;	/* for the validator: it may be above a lowered limit */
	struct objpool_reserve stash;	/* the reserve to be; filled under the cache's mutex */
};

struct objpool_workers {
	struct delayed_work grow;
	struct lock_class_key key;	/* of the works that run the client's code */
	unsigned int deferring_runs;	/* of the handler, in a row, that left frees deferred */
};

/* Why an allocation has failed. The tracepoint objpool_failure shows it. */
enum objpool_failure {
	OBJPOOL_FAILED_MEMORY,
	OBJPOOL_FAILED_LIMIT,
	OBJPOOL_FAILED_INJECTED,	/* by fail_nth, fail_every or fail_grow */
	OBJPOOL_FAILED_SIGNAL,		/* which has ended an interruptible wait */
	OBJPOOL_FAILED_MISUSE,		/* which has been reported */
};

enum objpool_state {
	OBJPOOL_CACHE_LIVE,
	OBJPOOL_CACHE_DYING,	/* destroy has begun: no worker starts, and the cache cannot grow */
	OBJPOOL_CACHE_DEAD,	/* destroy found live objects: the cache only counts late frees */
};

/*
 * Each part names the file or the folder that writes it. With one node all of this must stay within
 * 2 KiB, or kmalloc() would give every cache 4.
 */
struct objpool_cache {
	/* Read by every call, and seldom written. */
	struct objpool_front front;		/* base/, backend/: what the inline path sees */
	struct objpool_gate gate;		/* base/gate.c */
	struct objpool_layout layout;		/* base/layout.c */
	struct objpool_backend backend;		/* backend/ */
	struct objpool_keys keys;		/* backend/backend.c */
	struct objpool_cpu __percpu *cpus;	/* cpu/magazine.c */
	unsigned int mag_capacity;		/* cpu/magazine.c: of an open magazine */
	unsigned int rcu_offset;		/* calls/double_free.c: of an object's rcu_head */
	struct objpool_cache_args args;		/* front/cache.c; later limit/ and reserve/ */
	struct objpool_heap *heap;		/* front/cache.c: if this is one of a heap's */
	struct objpool_account *account;	/* front/cache.c: a heap's caches share one */
	enum objpool_state state;		/* front/cache.c */
	struct objpool_pending pending;		/* base/pending.c */
	struct objpool_member member;		/* limit/ */
	atomic_long_t peak_pages;		/* calls/stats.c */
	unsigned long peak_noted_at;		/* calls/stats.c: in jiffies */

	/*
	 * The quota's lock is "the cache's lock". It also protects the gates, the reserve, the
	 * loans and the waiters. The classes of a heap with a limit share the heap's quota.
	 */
	struct objpool_quota *quota;		/* limit/limit.c */
	struct objpool_quota own_quota ____cacheline_aligned_in_smp;
	struct objpool_reserve reserve;		/* reserve/reserve.c */
	struct objpool_deferred deferred;	/* backend/defer.c */
	struct list_head waiters;		/* calls/wait.c */

	atomic64_t failures, refused, waits;	/* calls/ */
	u64 reserve_used;			/* reserve/reserve.c: under the cache's lock */
	atomic_long_t large, large_bytes;	/* front/heap.c: live objects that are in no slab */
	atomic_long_t nr_charged;		/* calls/shared.c: objects that slab has charged */
	atomic_t trims_owed;			/* backend/backend.c: by frees with IRQs off */
	unsigned int client_returns;		/* backend/: from the dtor or the store's put */
	struct objpool_store_state store;	/* backend/store/ */
	struct objpool_inject inject;		/* base/inject.c */
	struct objpool_account own_account;	/* base/account.c */
	struct objpool_log log;			/* base/report.c */
	const void *owner;			/* front/cache.c: an address in the client module */
	struct list_head registry;		/* base/machine.c */

	/* Held to flush or to trim the cache; never over a callback, or reclaim. */
	struct mutex mutex;
	unsigned int walkers;			/* front/walk.c: free objects stay in place */
	bool emptied;				/* reclaim/release.c: since it turned direct */
	bool has_grown;				/* backend/: since the peak was last noted */
	struct objpool_resize resize;		/* front/resize.c */
	struct objpool_reaper reaper;		/* reclaim/reaper.c */
	struct objpool_workers workers;		/* front/async.c */
	struct objpool_release *release;	/* reclaim/release.c */
	struct objpool_rcu rcu;			/* calls/free_rcu.c */
	struct objpool_memcg_entry *memcg_entry;	/* reclaim/memcg.c */
	struct dentry *dir;			/* front/debugfs.c */

	struct {
		struct objpool_depot depot;	/* cpu/depot.c */
		unsigned long wanted;		/* backend/backend.c */
		union {
			struct objpool_node slabs;	/* backend/slab/ */
			struct objpool_pile pile;	/* backend/store/ */
		};
	} ____cacheline_aligned_in_smp nodes[];	/* OBJPOOL_NR_LISTS */
};

#define OBJPOOL_HEAP_CLASSES	36

/*
 * A class is made by its first allocation. Until then the map leads to @own, the
 * cache that stands for the heap itself. That has no slabs and no magazines, but a
 * name, a row, and the counts of large objects.
 */
struct objpool_heap {
	struct objpool_heap_map map;
	struct objpool_cache *own;
	struct objpool_cache *classes[OBJPOOL_HEAP_CLASSES];
	atomic_t missed[OBJPOOL_HEAP_CLASSES];	/* calls that could not make the class */
	struct objpool_pending pending;
	struct work_struct work;		/* makes those classes, and all their files */

	struct objpool_quota bytes ____cacheline_aligned_in_smp;	/* if there is a limit */
	struct xarray sizes;			/* in debug mode, of the large objects */
};

#define objpool_for_each_nid(nid)	for (nid = 0; nid < nr_node_ids; nid++)
#define objpool_for_each_list(nid)	for (nid = 0; nid < OBJPOOL_NR_LISTS; nid++)

/* All work on a whole cache holds its mutex. So this is the exit that runs what that work noted. */
static inline void objpool_mutex_unlock(struct objpool_cache *cache)
{
	mutex_unlock(&cache->mutex);
	objpool_run_pending(&cache->pending);
}

static inline bool objpool_is_live(const struct objpool_cache *cache)
{
	return READ_ONCE(cache->state) == OBJPOOL_CACHE_LIVE;
}

static inline bool objpool_is_dead(const struct objpool_cache *cache)
{
	return READ_ONCE(cache->state) == OBJPOOL_CACHE_DEAD;
}

/* Whether the cache's ctor, dtor or store has gone with a module, so that none may be called. */
static inline bool objpool_is_orphan(const struct objpool_cache *cache)
{
	return READ_ONCE(cache->backend.orphan);
}

/* Whether the backend is to see every call, so that no free object is kept but the reserve. */
static inline bool objpool_is_direct(const struct objpool_cache *cache)
{
	return objpool_slow(&cache->gate, OBJPOOL_SLOW_DIRECT);
}

/* Whether this is the shared cache in front of one of kmalloc()'s kmem_caches. */
static inline bool objpool_is_kmalloc(const struct objpool_cache *cache)
{
	return cache->backend.sharing == OBJPOOL_SHARED_KMALLOC;
}

/* Whether fail_grow is on, so that the backend is to get no more memory. */
static inline bool objpool_is_starved(const struct objpool_cache *cache)
{
	return objpool_slow(&cache->gate, OBJPOOL_SLOW_STARVED);
}

/* Whether every object that the cache has was made for its reserve, so that none is ever to go. */
static inline bool objpool_has_no_surplus(const struct objpool_cache *cache)
{
	return objpool_is_fixed(&cache->args) && !READ_ONCE(cache->resize.has_happened);
}

/* Without the cache's lock, this is a hint. */
static inline bool objpool_has_waiters(const struct objpool_cache *cache)
{
	return !list_empty(&cache->waiters);
}

/* Whether @obj is not NULL, and is on @node. Any object is on NUMA_NO_NODE. */
static __always_inline bool objpool_is_on(const void *obj, int node)
{
	/* The page's owner may be changing other bits of the word that has the node. */
	return obj && (node == NUMA_NO_NODE || data_race(page_to_nid(virt_to_page(obj))) == node);
}

/* Whether @obj, which may be any pointer, points to a struct page. */
static inline bool objpool_is_struct_page(const void *obj)
{
	unsigned long pfn;

#ifdef SECTION_IN_PAGE_FLAGS
	/* Here page_to_pfn() would trust the first word to name a section that exists. */
	if (get_kernel_nofault(pfn, (const unsigned long *)obj) ||
	    !valid_section(__nr_to_section((pfn >> SECTIONS_PGSHIFT) & SECTIONS_MASK)))
		return false;
#endif
	pfn = page_to_pfn((const struct page *)obj);
	return pfn_valid(pfn) && pfn_to_page(pfn) == obj;
}

/* Add @n to this CPU's @count, in any context. */
static __always_inline void objpool_count(local64_t __percpu *count, long n)
{
#if defined(CONFIG_X86_64) && !defined(CONFIG_UML)
	/* Here that is a single instruction, which neither preemption nor an NMI can split. */
	this_cpu_add(count->a.a.counter, n);
#else
	local64_add(n, get_cpu_ptr(count));
	put_cpu_ptr(count);
#endif
}

static inline void objpool_count_allocs(struct objpool_cache *cache, long n)
{
	objpool_count(&cache->cpus->allocs, n);
}

static inline void objpool_count_frees(struct objpool_cache *cache, long n)
{
	objpool_count(&cache->cpus->frees, n);
}

/*
 * A free has been counted, and its object turns out to have no place in the cache. That is a
 * double free that got past the key, for instance because a write after free had erased the key.
 */
static inline void objpool_drop_freed(struct objpool_cache *cache, const void *obj)
{
	objpool_count_frees(cache, -1);
	objpool_report_double_free(&cache->log, obj, 0);
}

static inline void *objpool_object(const struct objpool_slab *slab, unsigned int slot)
{
	return slab->base + slot * slab->cache->layout.stride;
}

#endif /* OBJPOOL_CORE_CACHE_H */
