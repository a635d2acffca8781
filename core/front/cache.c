// SPDX-License-Identifier: GPL-2.0
/* Creating and destroying a cache, and what happens if its module unloads without doing so. */

#include <linux/debugfs.h>
#include <linux/module.h>

#include "../backend/backend.h"
#include "../calls/calls.h"
#include "../cpu/cpu.h"
#include "../dropin.h"
#include "../limit/limit.h"
#include "../observe/observe.h"
#include "../reclaim/reclaim.h"
#include "../reserve/reserve.h"
#include "front.h"

static bool debug;
module_param(debug, bool, 0644);
MODULE_PARM_DESC(debug, "Give OBJPOOL_DEBUG to every cache without a store that is made from now on");

#ifdef CONFIG_LOCKDEP
static struct lockdep_map destroy_map = STATIC_LOCKDEP_MAP_INIT("objpool destroy", &destroy_map);
#endif

/*
 * A destroy waits for the cache's grow work, which may be in reclaim. So a destroy must not be
 * called from reclaim, or under a lock that reclaim takes. A might_alloc() in each destroy would
 * miss the first case, because it does nothing for a task that is in reclaim already. Instead we
 * tell lockdep once, here, that destroy_map depends on reclaim, and each destroy takes that map.
 */
void __init objpool_destroy_prime_lockdep(void)
{
	lock_map_acquire(&destroy_map);
	might_alloc(GFP_KERNEL);
	lock_map_release(&destroy_map);
}

void objpool_might_destroy(void)
{
	might_sleep();
	lock_map_acquire(&destroy_map);
	lock_map_release(&destroy_map);
}

/*
 * Free a cache that is not on the list of caches, and may be only partly built. If the cache is
 * dead, the pages of its live objects stay allocated.
 */
void objpool_cache_teardown(struct objpool_cache *cache)
{
	objpool_workers_destroy(cache);
	objpool_rcu_destroy(cache);
	objpool_limit_destroy(cache);
	objpool_reserve_destroy(&cache->reserve);
	objpool_cpus_destroy(cache);
	cache->backend.ops->exit(cache);
	objpool_account_close(&cache->own_account);
	mutex_destroy(&cache->resize.mutex);
	mutex_destroy(&cache->mutex);
	kfree(cache->log.name);
	kfree(cache);
}

/*
 * Allocate a cache and set up its layers, from the bottom. The cache has no objects yet, and is not
 * on the list of caches. @name has been escaped and is from kmalloc(); we take it over, and free it
 * on failure. For a heap's class this runs inside an allocation, and sleeps only if @gfp allows.
 */
struct objpool_cache *objpool_build(const char *name, size_t size,
				    const struct objpool_cache_args *args,
				    struct objpool_heap *heap, enum objpool_sharing sharing,
				    gfp_t gfp)
{
	struct objpool_cache *cache = kzalloc(struct_size(cache, nodes, OBJPOOL_NR_LISTS), gfp);
	bool shares_quota = heap && heap->bytes.limit;
	gfp_t pcpu_gfp = gfp;

	if (!cache) {
		kfree(name);
		return NULL;
	}
	cache->heap = heap;
	cache->args = *args;
	cache->backend.sharing = sharing;
	mutex_init(&cache->mutex);
	mutex_init(&cache->resize.mutex);
	objpool_log_init(&cache->log, name);
	/* A heap's own cache is built first, and its classes then use that cache's account. */
	cache->account = heap && heap->own ? heap->own->account : &cache->own_account;
	INIT_LIST_HEAD(&cache->waiters);
	objpool_backend_init(cache, size);
	objpool_zeroing_init(&cache->front.zeroing, cache->backend.opaque ? 0 : size,
			     cache->backend.keeps_state,
			     OBJPOOL_SANITIZED || (args->flags & OBJPOOL_DEBUG) ||
			     (cache->backend.slow & OBJPOOL_SLOW_BY_PAGE));
	objpool_depots_init(cache);
	objpool_quota_init(&cache->own_quota, args->limit);
	/* A heap's limit is in bytes, and a cache's in objects. */
	objpool_member_init(cache, shares_quota ? &heap->bytes : &cache->own_quota,
			    shares_quota ? size : 1);

	/*
	 * The per-CPU allocator takes a mutex for a caller that may sleep. The holder of that mutex
	 * may be in reclaim, waiting for the I/O that our caller is doing. So unless the caller
	 * could enter full reclaim itself, ask for per-CPU memory without sleeping.
	 */
	if (heap && ((current_gfp_context(gfp) & GFP_KERNEL) != GFP_KERNEL ||
		     (current->flags & PF_MEMALLOC)))
		pcpu_gfp = objpool_gfp_nowait(pcpu_gfp);
	if (objpool_workers_create(cache, gfp) || objpool_backend_create(cache, pcpu_gfp) ||
	    objpool_cpus_create(cache, objpool_limit_mag_capacity(cache), pcpu_gfp) ||
	    objpool_reserve_create(cache, &cache->reserve, args->reserve) ||
	    objpool_limit_create(cache, pcpu_gfp) || objpool_rcu_create(cache, pcpu_gfp)) {
		objpool_cache_teardown(cache);
		return NULL;
	}
	objpool_reserve_announce(cache, args->reserve);
	return cache;
}

/*
 * Make a cache ready for use, store it in *@place and add it to the list of caches. Return false,
 * having done nothing, if *@place is set: another caller has made the same class of a heap first.
 */
bool objpool_publish(struct objpool_cache *cache, struct objpool_cache **place)
{
	unsigned long flags = objpool_lock(&objpool_arrivals_lock);
	bool first = !*place;

	if (first) {
		objpool_hooks_init(cache);
		objpool_limit_join(cache);
		/*
		 * Whoever finds the cache in *@place must see it set up. Pairs with the address
		 * dependency of the lookups in heap.c: cache-publish.litmus.
		 */
		smp_store_release(place, cache);
		objpool_register(&cache->registry);
	}
	objpool_unlock(&objpool_arrivals_lock, flags);
	return first;
}

/*
 * Stop the cache's workers, and give back all of its memory that holds no live object. The cache
 * has no users, and is not on the list of caches.
 */
static void empty_cache(struct objpool_cache *cache)
{
	unsigned long pages;

	/* Flush IPIs and RCU frees from earlier calls may still be on their way. */
	objpool_flush_sync(cache->quota);
	objpool_rcu_flush(cache);
	WRITE_ONCE(cache->state, OBJPOOL_CACHE_DYING);
	objpool_workers_stop(cache);

	/* A dtor may free objects to its own cache, which can empty more slabs. */
	do {
		objpool_rcu_flush(cache);
		mutex_lock(&cache->mutex);
		objpool_flush_unused(cache);
		objpool_reserve_drain(cache, &cache->reserve);
		pages = objpool_trim(cache, OBJPOOL_TRIM_ALL);
		objpool_mutex_unlock(cache);
		objpool_release_now(cache);
	} while (pages && cache->args.dtor);
	/* A dtor that has used the cache may have sent new flush IPIs. */
	objpool_flush_sync(cache->quota);
}

/*
 * Create a cache, or with @heap that heap's own cache. @name has been escaped, and is copied.
 * @owner is an address in the module that is to destroy the cache. A failure is logged.
 */
struct objpool_cache *objpool_create(const char *name, size_t size,
				     const struct objpool_cache_args *args,
				     struct objpool_heap *heap, enum objpool_sharing sharing,
				     const void *owner)
{
	const gfp_t gfp = GFP_KERNEL | __GFP_NOWARN;
	struct objpool_cache_args copy = {};
	struct objpool_cache *cache = NULL, *place = NULL;
	const char *fault;
	char *own_name;

	if (args)
		copy = *args;
	fault = objpool_backend_check_args(size, &copy, READ_ONCE(debug));
	own_name = fault ? NULL : kstrdup(name, gfp);
	if (own_name)
		cache = objpool_build(own_name, size, &copy, heap, sharing, gfp);
	if (cache && (((copy.flags & OBJPOOL_ACCOUNT) && objpool_account_open(cache->account)) ||
		      !objpool_fill_reserve(cache, OBJPOOL_GFP_RESERVE) ||
		      objpool_memcg_register(cache))) {
		/* The reserve may be partly filled, with objects that need their dtor. */
		empty_cache(cache);
		cache->backend.ops->abandon(cache);
		objpool_cache_teardown(cache);
		cache = NULL;
	}
	if (!cache) {
		pr_err("%s: cannot create: %s\n", name, fault ?: "no memory");
		return NULL;
	}

	cache->owner = owner;
	objpool_publish(cache, heap ? &heap->own : &place);
	/*
	 * Filling the reserve may have asked for the reaper, and a round may have missed the cache
	 * because it was not on the list yet. The handler arms the reaper again.
	 */
	objpool_need_handler(&cache->pending);
	objpool_run_pending(&cache->pending);
	return cache;
}

static struct objpool_cache *create_named(const char *name, size_t size,
					  const struct objpool_cache_args *args,
					  enum objpool_sharing sharing, const void *owner)
{
	const char *escaped = objpool_escape_name(name, NAME_MAX, "cache");
	struct objpool_cache *cache;

	if (!escaped)
		return NULL;
	cache = objpool_create(escaped, size, args, NULL, sharing, owner);
	kfree(escaped);
	if (cache)
		objpool_debugfs_add(cache);
	return cache;
}

struct objpool_cache *__objpool_cache_create(const char *name, size_t size,
					     const struct objpool_cache_args *args,
					     const void *owner)
{
	return create_named(name, size, args, OBJPOOL_NOT_SHARED, owner);
}
EXPORT_SYMBOL_GPL(__objpool_cache_create);

/**
 * objpool_shared_create() - make a shared cache in front of a kmem_cache
 * @name: as for objpool_cache_create()
 * @slab: the kmem_cache that the objects come from
 * @sharing: who else calls @slab
 * @owner: an address in the module that is to destroy the cache
 *
 * Context: Process context; sleeps.
 * Return: As objpool_cache_create().
 */
struct objpool_cache *objpool_shared_create(const char *name, struct kmem_cache *slab,
					    enum objpool_sharing sharing, const void *owner)
{
	const struct objpool_cache_args args = { .store = &objpool_slab_store, .data = slab };

	return create_named(name, kmem_cache_size(slab), &args, sharing, owner);
}
EXPORT_SYMBOL_GPL(objpool_shared_create);

/**
 * objpool_debug_is_on() - read the debug parameter
 *
 * Context: Any.
 * Return: Whether new caches are to check every call.
 */
bool objpool_debug_is_on(void)
{
	return READ_ONCE(debug);
}
EXPORT_SYMBOL_GPL(objpool_debug_is_on);

/*
 * Destroy a cache. Return false if it has been freed, or true if it is left dead.
 *
 * A cache is left dead if it has live objects, or if the caller says to @keep it. Whoever has those
 * objects may still free them, so the struct must stay valid until objpool unloads.
 */
bool objpool_cache_shut_down(struct objpool_cache *cache, bool keep)
{
	struct objpool_usage usage;
	unsigned long flags;

	/* Put the cache out of reach of the shrinkers, the reaper and debugfs. */
	objpool_memcg_unregister(cache);
	objpool_unregister(&cache->registry);
	debugfs_remove(cache->dir);
	empty_cache(cache);

	/* Every free object is back in the backend now, so those that are still out are live. */
	usage = objpool_backend_usage(cache, NUMA_NO_NODE);
	if (usage.out) {
		pr_err("%s: destroyed with %lu live objects, %s stay allocated\n",
		       cache->log.name, usage.out, usage.slabs ? "whose pages" : "which");
		if (cache->args.flags & OBJPOOL_DEBUG)
			cache->backend.ops->show_sites(cache, NULL);
	}
	WRITE_ONCE(cache->state, OBJPOOL_CACHE_DEAD);
	objpool_set_slow(&cache->gate, OBJPOOL_SLOW_DEAD, true);

	/*
	 * ->abandon() runs the dtor on the free objects in the slabs that stay. RCU readers may
	 * still be looking at those objects.
	 */
	if (usage.out && (cache->args.flags & OBJPOOL_TYPESAFE_BY_RCU))
		synchronize_rcu();
	cache->backend.ops->abandon(cache);
	if (!usage.out && !keep) {
		objpool_cache_teardown(cache);
		return false;
	}

	/* Back on the list, the dead cache shows in debugfs, and is freed when objpool unloads. */
	flags = objpool_lock(&objpool_arrivals_lock);
	objpool_register(&cache->registry);
	objpool_unlock(&objpool_arrivals_lock, flags);
	return true;
}

void objpool_cache_destroy(struct objpool_cache *cache)
{
	if (!cache)
		return;
	objpool_might_destroy();
	if (objpool_is_dead(cache))
		objpool_report(&cache->log, NULL, _RET_IP_, "destroyed twice");
	else
		objpool_cache_shut_down(cache, false);
}
EXPORT_SYMBOL_GPL(objpool_cache_destroy);

/*
 * @mod has finished its init. If it created the cache, cache->owner may point into its init code,
 * which is about to be freed. Point to the struct module instead, which lasts as long as @mod.
 */
void objpool_adopt(struct objpool_cache *cache, struct module *mod)
{
	if (within_module((unsigned long)READ_ONCE(cache->owner), mod))
		WRITE_ONCE(cache->owner, mod);
}

/*
 * @mod is being unloaded. Report the cache if @mod created it, or has its ctor, dtor or store. In
 * the second case, see that those are not called again and return true: the caller must then wait
 * for any that are running.
 */
bool objpool_orphan(struct objpool_cache *cache, struct module *mod)
{
	bool made = within_module((unsigned long)READ_ONCE(cache->owner), mod);
	/* An orphan's pointers are stale, and may point into a module that was loaded since. */
	bool calls = objpool_backend_calls_module(cache, mod) && !objpool_is_orphan(cache);

	if (objpool_is_dead(cache) || (!made && !calls))
		return false;
	pr_err("%s: its module is gone and did not destroy it\n", cache->log.name);
	WRITE_ONCE(cache->owner, NULL);
	if (calls)
		WRITE_ONCE(cache->backend.orphan, true);
	return calls;
}
