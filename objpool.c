// SPDX-License-Identifier: GPL-2.0
/* Loading and unloading objpool.ko. Kbuild lists its layers, and docs/design.md explains them. */

#include <linux/module.h>

#include "core/backend/backend.h"
#include "core/front/front.h"
#include "core/reclaim/reclaim.h"

/*
 * Notice a client module that unloads without destroying its caches. Our workers must not go on
 * calling a ctor, dtor or store whose code has been freed.
 */
static int module_event(struct notifier_block *block, unsigned long state, void *mod)
{
	struct objpool_cache *cache;
	bool orphaned = false;

	down_read(&objpool_caches_lock);
	objpool_for_each_cache(cache) {
		if (state == MODULE_STATE_LIVE)
			objpool_adopt(cache, mod);
		else if (state == MODULE_STATE_GOING)
			orphaned |= objpool_orphan(cache, mod);
	}
	up_read(&objpool_caches_lock);

	/* A worker may be in the module's code right now, and must leave before that is freed. */
	if (orphaned)
		objpool_release_flush();
	return NOTIFY_DONE;
}

static struct notifier_block module_notifier = { .notifier_call = module_event };

static int __init objpool_module_init(void)
{
	int err = objpool_queues_create() ?: objpool_release_init() ?: objpool_memcg_init() ?:
		  objpool_backends_init() ?: objpool_pressure_init();

	if (err) {
		/* Each of these is safe even if its init has failed, or was not reached. */
		objpool_backends_exit();
		objpool_memcg_exit();
		objpool_release_exit();
		objpool_queues_destroy();
		return err;
	}
	objpool_closed_seats_init();
	objpool_destroy_prime_lockdep();
	register_module_notifier(&module_notifier);
	objpool_debugfs_init();
	return 0;
}
module_init(objpool_module_init);

/*
 * For unload: destroy a cache that its client has left, or free one that is dead.
 *
 * A destroy that finds live objects puts the cache back at the end of the list, dead, so the
 * caller's loop comes to it again. A heap's own cache goes back after the heap's classes, so the
 * heap can be freed together with that cache.
 */
static void dispose_of(struct objpool_cache *cache)
{
	struct objpool_heap *heap = cache->heap;
	bool last = heap && cache == heap->own;

	if (objpool_is_dead(cache)) {
		objpool_unregister(&cache->registry);
		objpool_cache_teardown(cache);
		if (last)
			objpool_heap_teardown(heap);
		return;
	}
	pr_err("%s: was never destroyed\n", (heap ? heap->own : cache)->log.name);
	if (heap)
		objpool_heap_destroy(heap);
	else
		objpool_cache_destroy(cache);
}

static void __exit objpool_module_exit(void)
{
	unregister_module_notifier(&module_notifier);
	while (!list_empty(&objpool_caches))
		dispose_of(list_first_entry(&objpool_caches, struct objpool_cache, registry));
	objpool_debugfs_exit();
	objpool_pressure_exit();
	objpool_memcg_exit();
	objpool_reaper_exit();
	objpool_release_exit();
	objpool_queues_destroy();
	objpool_backends_exit();
}
module_exit(objpool_module_exit);

MODULE_DESCRIPTION("Caches of fixed-size objects");
MODULE_VERSION(OBJPOOL_VERSION_STRING);
MODULE_LICENSE("GPL");
