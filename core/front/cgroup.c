// SPDX-License-Identifier: GPL-2.0
/*
 * Giving a charged cache's empty slabs back when its cgroup is at its limit.
 *
 * That reclaim calls only the shrinkers that have something of the cgroup's, and a module can
 * say so only by a list_lru. So each charged cache or heap has a shrinker with a list, and on
 * that an anchor: a small object that is charged to the cgroup, and stays there.
 */

#include <linux/list_lru.h>

#include "../compat.h"
#include "front.h"

struct objpool_watch {
	struct shrinker *shrinker;
	struct list_lru lru;
	struct list_head *anchor;
};

static struct kmem_cache *anchors;

/* Add up what @fn says of the cache, or of the classes of the heap that it stands for. */
static unsigned long sum_over(struct objpool_cache *cache,
			      unsigned long (*fn)(struct objpool_cache *cache))
{
	unsigned long sum = 0;

	if (!cache->heap)
		return fn(cache);
	for (unsigned int class = 0; class < OBJPOOL_HEAP_CLASSES; class++) {
		struct objpool_cache *member = READ_ONCE(cache->heap->classes[class]);

		sum += member ? fn(member) : 0;
	}
	return sum;
}

static unsigned long spare_pages(struct objpool_cache *cache)
{
	struct objpool_usage usage;
	unsigned long cached = 0;
	int nid;

	objpool_store_usage(cache, NUMA_NO_NODE, &usage);
	objpool_for_each_nid(nid)
		cached += READ_ONCE(cache->nodes[nid].depot.count);
	return usage.empty_pages + objpool_pages_of(&cache->layout, cached);
}

static unsigned long squeeze_gently(struct objpool_cache *cache)
{
	return objpool_squeeze(cache, false);
}

static unsigned long squeeze_hard(struct objpool_cache *cache)
{
	return objpool_squeeze(cache, true);
}

/* A shrinker's number is reused, so other cgroups call too. SHRINK_EMPTY ends that. */
static unsigned long watch_count(struct shrinker *shrinker, struct shrink_control *sc)
{
	struct objpool_cache *cache = objpool_shrinker_data(shrinker);

	if (!objpool_account_is_under(cache->account, sc->memcg))
		return SHRINK_EMPTY;
	/* One page stands for the magazines and the doomed, which are reclaim's last resort. */
	return sum_over(cache, spare_pages) + objpool_account_is_full(cache->account);
}

/* The machine's own reclaim comes here too. Only a cgroup at its limit is worth IPIs and waits. */
static unsigned long watch_scan(struct shrinker *shrinker, struct shrink_control *sc)
{
	struct objpool_cache *cache = objpool_shrinker_data(shrinker);
	unsigned long pages = sum_over(cache, squeeze_gently);
	bool full = objpool_account_is_full(cache->account);

	if (!pages && full)
		pages = sum_over(cache, squeeze_hard);
	if (objpool_ends_slowly(cache))
		pages = pages || full ? objpool_release_wait() : 0;
	sc->nr_scanned = max(pages, sc->nr_to_scan);
	return pages ?: SHRINK_STOP;
}

static int drop_anchor(struct objpool_watch *watch, const struct objpool_account *account)
{
	/* A cgroup that is full is no reason to kill one of its tasks for this. */
	gfp_t gfp = GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN;
	struct mem_cgroup *memcg = objpool_account_begin(account, &gfp);

	watch->anchor = kmem_cache_alloc_lru(anchors, &watch->lru, gfp);
	objpool_account_end(account, memcg);
	if (!watch->anchor)
		return -ENOMEM;
	INIT_LIST_HEAD(watch->anchor);
	list_lru_add_obj(&watch->lru, watch->anchor);
	return 0;
}

/* Answer the reclaim of the cgroup that @cache is charged to, if any. */
int objpool_cgroup_watch(struct objpool_cache *cache)
{
	static const struct shrinker ops = {
		.count_objects = watch_count,
		.scan_objects = watch_scan,
		.seeks = 1,
		.batch = 1,
		.flags = SHRINKER_MEMCG_AWARE,
	};
	struct objpool_watch *watch;

	if (!cache->account->memcg)
		return 0;
	watch = kzalloc(sizeof(*watch), GFP_KERNEL | __GFP_NOWARN);
	if (!watch)
		return -ENOMEM;
	cache->watch = watch;
	watch->shrinker = objpool_shrinker_start(&ops, cache);
	if (watch->shrinker && !list_lru_init_memcg(&watch->lru, watch->shrinker) &&
	    !drop_anchor(watch, cache->account))
		return 0;
	objpool_cgroup_unwatch(cache);
	return -ENOMEM;
}

/* This waits for a scan that is under way. It may be called again. */
void objpool_cgroup_unwatch(struct objpool_cache *cache)
{
	struct objpool_watch *watch = cache->watch;

	if (!watch)
		return;
	if (watch->anchor) {
		list_lru_del_obj(&watch->lru, watch->anchor);
		kmem_cache_free(anchors, watch->anchor);
	}
	list_lru_destroy(&watch->lru);
	if (watch->shrinker)
		objpool_shrinker_stop(watch->shrinker);
	kfree(watch);
	cache->watch = NULL;
}

int __init objpool_cgroup_init(void)
{
	anchors = kmem_cache_create("objpool_anchor", sizeof(struct list_head), 0, SLAB_ACCOUNT,
				    NULL);
	return anchors ? 0 : -ENOMEM;
}

/* Also after a failure of objpool_cgroup_init(), or without it. */
void objpool_cgroup_exit(void)
{
	kmem_cache_destroy(anchors);
}
