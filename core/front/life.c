// SPDX-License-Identifier: GPL-2.0
/* Making and ending a cache. */

#include <linux/debugfs.h>
#include <linux/module.h>

#include "front.h"

static bool debug;
module_param(debug, bool, 0644);
MODULE_PARM_DESC(debug, "Give OBJPOOL_DEBUG to every cache that is made from now on");

/* Set up the layers, from the bottom. After a failure, call free_cache(). */
static int init_cache(struct objpool_cache *cache, size_t size, struct objpool_quota *bytes)
{
	mutex_init(&cache->mutex);
	objpool_lay_out(&cache->layout, size, &cache->args);
	objpool_zeroing_init(&cache->front.zeroing, size, objpool_keeps_state(&cache->args));
	objpool_waiters_init(&cache->waiters);
	objpool_store_init(cache);
	objpool_depots_init(cache);
	objpool_quota_init(&cache->own_quota, cache->args.limit);
	objpool_quota_join(cache, bytes ?: &cache->own_quota, bytes ? size : 1);
	objpool_rcu_init(cache);
	objpool_reaper_init(cache);

	return objpool_counts_create(&cache->counts) ?:
	       objpool_mags_create(cache, objpool_limit_mag_capacity(cache)) ?:
	       objpool_reserve_create(cache) ?: objpool_recall_create(&cache->own_quota) ?:
	       objpool_limit_create(cache);
}

/* Give back all the memory of a cache that nothing else can reach any more. */
static void empty_cache(struct objpool_cache *cache)
{
	struct objpool_usage usage;
	LIST_HEAD(gone);

	objpool_recall_sync(cache->quota);
	objpool_workers_stop(cache);

	mutex_lock(&cache->mutex);
	objpool_drain(cache);
	objpool_reserve_spill(cache);
	objpool_store_usage(cache, NUMA_NO_NODE, &usage);
	if (usage.out) {
		pr_err("%s: destroyed with %lu live objects, whose pages stay allocated\n",
		       cache->log.name, usage.out);
		objpool_report_sites(cache, NULL);
	}
	objpool_store_end(cache, &gone);
	mutex_unlock(&cache->mutex);

	objpool_store_release(cache, &gone);
}

static void free_cache(struct objpool_cache *cache)
{
	objpool_quota_leave(cache);
	objpool_loans_destroy(cache);
	objpool_recall_destroy(&cache->own_quota);
	objpool_reserve_destroy(cache);
	objpool_mags_destroy(cache);
	objpool_counts_destroy(&cache->counts);
	mutex_destroy(&cache->mutex);
	kfree(cache->log.name);
	kfree(cache);
}

/* For a class of @heap, @bytes is the quota that it shares with the others, if any. */
struct objpool_cache *objpool_create(const char *name, size_t size,
				     const struct objpool_cache_args *args,
				     struct objpool_heap *heap, struct objpool_quota *bytes)
{
	static const struct objpool_cache_args defaults;
	struct objpool_cache *cache;
	const char *escaped, *fault;

	might_sleep();
	escaped = objpool_escape_name(name, NAME_MAX, "cache");
	if (!escaped)
		return NULL;

	args = args ?: &defaults;
	fault = objpool_check_args(size, args);
	cache = fault ? NULL : kzalloc(struct_size(cache, nodes, nr_node_ids),
				       GFP_KERNEL | __GFP_NOWARN);
	if (!cache) {
		pr_err("%s: cannot create: %s\n", escaped, fault ?: "no memory");
		kfree(escaped);
		return NULL;
	}

	objpool_log_init(&cache->log, escaped);
	cache->heap = heap;
	cache->args = *args;
	if (READ_ONCE(debug))
		cache->args.flags |= OBJPOOL_DEBUG;

	if (init_cache(cache, size, bytes))
		goto no_memory;
	if (!objpool_fill_reserve(cache, OBJPOOL_GFP_RESERVE)) {
		empty_cache(cache);
		goto no_memory;
	}

	down_write(&objpool_caches_lock);
	objpool_hooks_init(cache);
	objpool_register(&cache->registry);
	up_write(&objpool_caches_lock);
	objpool_debugfs_add(cache);
	objpool_kick(&cache->kick);
	return cache;

no_memory:
	pr_err("%s: cannot create: no memory\n", escaped);
	free_cache(cache);
	return NULL;
}

struct objpool_cache *objpool_cache_create(const char *name, size_t size,
					   const struct objpool_cache_args *args)
{
	return objpool_create(name, size, args, NULL, NULL);
}
EXPORT_SYMBOL_GPL(objpool_cache_create);

void objpool_cache_destroy(struct objpool_cache *cache)
{
	if (!cache)
		return;

	objpool_unregister(&cache->registry);
	debugfs_remove(cache->dir);

	objpool_rcu_flush(cache);
	empty_cache(cache);
	free_cache(cache);
}
EXPORT_SYMBOL_GPL(objpool_cache_destroy);

static int gone_ctor(void *obj, void *data, gfp_t gfp)
{
	return -ENODEV;
}

static void gone_dtor(void *obj, void *data)
{
}

/* If @mod, which is going, has the cache's ctor or dtor, see that they are not called again. */
bool objpool_orphan(struct objpool_cache *cache, struct module *mod)
{
	struct objpool_cache_args *args = &cache->args;

	if (!within_module((unsigned long)args->ctor, mod) &&
	    !within_module((unsigned long)args->dtor, mod))
		return false;
	pr_err("%s: its module is gone and did not destroy it\n", cache->log.name);
	WRITE_ONCE(args->ctor, args->ctor ? gone_ctor : NULL);
	WRITE_ONCE(args->dtor, args->dtor ? gone_dtor : NULL);
	return true;
}
