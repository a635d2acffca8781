// SPDX-License-Identifier: GPL-2.0
/* The module, and the life of a cache. */

#include <linux/debugfs.h>
#include <linux/module.h>
#include <linux/random.h>

#include "core/internal.h"

static bool debug;
module_param(debug, bool, 0644);
MODULE_PARM_DESC(debug, "Give OBJPOOL_DEBUG to every cache that is made from now on");

static void init_cache(struct objpool_cache *cache, size_t size)
{
	struct objpool_node *node;

	objpool_lay_out(&cache->layout, size, &cache->args);
	cache->key = get_random_long();
	cache->gfp_slow = __OBJPOOL_GFP_SLOW & ~(cache->args.ctor ? 0 : __GFP_ZERO);
	raw_spin_lock_init(&cache->lock);
	mutex_init(&cache->mutex);
	objpool_workers_init(cache);
	objpool_rcu_init(cache);

	objpool_for_each_node(node, cache) {
		raw_spin_lock_init(&node->lock);
		INIT_LIST_HEAD(&node->partial);
		INIT_LIST_HEAD(&node->empty);
		INIT_LIST_HEAD(&node->all);
	}
}

/* Give back every slab of a cache that nothing else can reach any more. */
static void empty_cache(struct objpool_cache *cache)
{
	struct objpool_slab *slab;
	struct objpool_node *node;
	unsigned long live = 0;
	LIST_HEAD(slabs);

	objpool_workers_stop(cache);

	mutex_lock(&cache->mutex);
	objpool_drain(cache);
	objpool_reserve_spill(cache);
	objpool_for_each_slab(slab, cache)
		live += slab->out;
	if (live) {
		pr_err("%s: destroyed with %lu live objects, whose pages stay allocated\n",
		       cache->log.name, live);
		objpool_report_sites(cache, NULL);
	}
	mutex_unlock(&cache->mutex);

	objpool_for_each_node(node, cache)
		list_splice(&node->all, &slabs);
	objpool_release(cache, &slabs);
}

static void free_cache(struct objpool_cache *cache)
{
	objpool_mags_destroy(cache);
	objpool_counts_destroy(&cache->counts);
	mutex_destroy(&cache->mutex);
	kvfree(cache->stash);
	kfree(cache->log.name);
	kfree(cache);
}

struct objpool_cache *objpool_create(const char *name, size_t size,
				     const struct objpool_cache_args *args,
				     struct objpool_heap *heap)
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
	init_cache(cache, size);

	if (objpool_counts_create(&cache->counts) || objpool_mags_create(cache))
		goto no_memory;
	if (objpool_reserve_create(cache)) {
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
	return objpool_create(name, size, args, NULL);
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

/* A worker must not call into a module that has left a cache behind. */
static int module_event(struct notifier_block *block, unsigned long state, void *mod)
{
	struct objpool_cache *cache;
	bool found = false;

	if (state != MODULE_STATE_GOING)
		return NOTIFY_DONE;

	down_read(&objpool_caches_lock);
	objpool_for_each_cache(cache) {
		struct objpool_cache_args *args = &cache->args;

		if (!within_module((unsigned long)args->ctor, mod) &&
		    !within_module((unsigned long)args->dtor, mod))
			continue;
		pr_err("%s: its module is gone and did not destroy it\n", cache->log.name);
		WRITE_ONCE(args->ctor, args->ctor ? gone_ctor : NULL);
		WRITE_ONCE(args->dtor, args->dtor ? gone_dtor : NULL);
		found = true;
	}
	up_read(&objpool_caches_lock);

	if (found)
		objpool_flush_callbacks();
	return NOTIFY_DONE;
}

static struct notifier_block module_notifier = { .notifier_call = module_event };

static int __init objpool_module_init(void)
{
	int err = objpool_queues_create() ?: objpool_reclaim_init();

	if (err) {
		objpool_queues_destroy();
		return err;
	}
	register_module_notifier(&module_notifier);
	objpool_debugfs_init();
	return 0;
}
module_init(objpool_module_init);

static void __exit objpool_module_exit(void)
{
	struct objpool_cache *cache, *next;

	unregister_module_notifier(&module_notifier);
	list_for_each_entry_safe(cache, next, &objpool_caches, registry) {
		pr_err("%s: was never destroyed\n", cache->log.name);
		objpool_cache_destroy(cache);
	}
	objpool_debugfs_exit();
	objpool_reclaim_exit();
	objpool_queues_destroy();
}
module_exit(objpool_module_exit);

MODULE_DESCRIPTION("Caches of fixed-size objects");
MODULE_VERSION(OBJPOOL_VERSION);
MODULE_LICENSE("GPL");
