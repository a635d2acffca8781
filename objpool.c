// SPDX-License-Identifier: GPL-2.0
/* The module. Kbuild lists the layers below it, and docs/design.md explains them. */

#include <linux/module.h>

#include "core/front/front.h"

/* A worker must not call into a module that has left a cache behind. */
static int module_event(struct notifier_block *block, unsigned long state, void *mod)
{
	struct objpool_cache *cache;
	bool found = false;

	if (state != MODULE_STATE_GOING)
		return NOTIFY_DONE;

	down_read(&objpool_caches_lock);
	objpool_for_each_cache(cache)
		found |= objpool_orphan(cache, mod);
	up_read(&objpool_caches_lock);

	if (found)
		objpool_flush_callbacks();
	return NOTIFY_DONE;
}

static struct notifier_block module_notifier = { .notifier_call = module_event };

static int __init objpool_module_init(void)
{
	int err = objpool_queues_create() ?: objpool_rcu_queue_create() ?: objpool_reclaim_init();

	if (err) {
		objpool_rcu_queue_destroy();
		objpool_queues_destroy();
		return err;
	}
	objpool_closed_seats_init();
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
	objpool_rcu_queue_destroy();
	objpool_queues_destroy();
}
module_exit(objpool_module_exit);

MODULE_DESCRIPTION("Caches of fixed-size objects");
MODULE_VERSION(OBJPOOL_VERSION);
MODULE_LICENSE("GPL");
