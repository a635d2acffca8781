// SPDX-License-Identifier: GPL-2.0
/*
 * Giving a charged cache's empty slabs back when its cgroup is at its limit.
 *
 * That reclaim calls only the shrinkers that have something of the cgroup's, and a module can
 * say so only by a list_lru. So each charged cache or heap has an entry: a small object that is
 * charged to the cgroup, and lies on that cgroup's part of our list. If the cgroup is removed,
 * the kernel moves the entry to the parent's.
 *
 * All caches share one shrinker and one list, because each of those takes memory in every cgroup.
 */

#include <linux/completion.h>
#include <linux/list_lru.h>
#include <linux/refcount.h>

#include "../backend/backend.h"
#include "../compat.h"
#include "reclaim.h"

struct objpool_memcg_entry {
	struct list_head list;
	struct objpool_cache *cache;
	refcount_t refs;		/* the cache's own, and one for each scan that uses it */
	struct completion unused;
};

static struct kmem_cache *entries;
static struct shrinker *shrinker;
static struct list_lru lru;
static DECLARE_COMPLETION(lru_ready);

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
	struct objpool_usage usage = objpool_backend_usage(cache, NUMA_NO_NODE);
	unsigned long cached = 0;
	int nid;

	objpool_for_each_nid(nid)
		cached += READ_ONCE(cache->nodes[nid].depot.count);
	return usage.empty_pages + objpool_pages_of(&cache->layout, cached);
}

static unsigned long reclaim_gently(struct objpool_cache *cache)
{
	return objpool_reclaim_cache(cache, false);
}

/*
 * Short of a kill, the magazines are worth their IPIs, and the doomed pages a longer wait. But
 * kswapd works for the whole machine, and no kill in the cgroup follows from its failure.
 */
static unsigned long reclaim_hard(struct objpool_cache *cache)
{
	unsigned long pages;

	if (current_is_kswapd() || !objpool_account_is_full(cache->account))
		return 0;
	pages = objpool_reclaim_cache(cache, true);
	objpool_release_await(cache, false);
	return pages;
}

static OBJPOOL_LRU_CALLBACK(count_entry, item, sum)
{
	struct objpool_cache *cache = list_entry(item, struct objpool_memcg_entry, list)->cache;
	unsigned long *pages = sum;

	*pages += sum_over(cache, spare_pages);
	/*
	 * One page stands for the magazines and the doomed slabs of all the cgroup's caches.
	 * Reclaim scans so few only as its last resort, so it does not wait for a dtor before that.
	 */
	*pages = *pages ?: objpool_account_is_full(cache->account);
	return LRU_SKIP;
}

static unsigned long shrinker_count(struct shrinker *unused, struct shrink_control *sc)
{
	unsigned long pages = 0, all = ULONG_MAX;

	/*
	 * The list is made after the shrinker, whose number it needs. Cgroups that knew an earlier
	 * shrinker of that number may call at once.
	 */
	if (!completion_done(&lru_ready))
		return SHRINK_EMPTY;
	/* What the root cgroup has inherited is charged to nobody, and is the other shrinker's. */
	if (!sc->memcg || !parent_mem_cgroup(sc->memcg) || !list_lru_shrink_count(&lru, sc))
		return SHRINK_EMPTY;
	list_lru_walk_one(&lru, sc->nid, sc->memcg, count_entry, &pages, &all);
	return pages;
}

static void put_entry(struct objpool_memcg_entry *entry)
{
	if (refcount_dec_and_test(&entry->refs))
		complete(&entry->unused);
}

static OBJPOOL_LRU_CALLBACK(pick_entry, item, picked)
{
	struct objpool_memcg_entry *entry = list_entry(item, struct objpool_memcg_entry, list);

	refcount_inc(&entry->refs);
	*(struct objpool_memcg_entry **)picked = entry;
	return LRU_ROTATE;
}

/* Have @reclaim take pages from the cgroup's caches in turn, until it has got enough. */
static unsigned long reclaim_entries(struct shrink_control *sc,
				     unsigned long (*reclaim)(struct objpool_cache *cache))
{
	unsigned long pages = 0, left = list_lru_shrink_count(&lru, sc);

	for (; left && pages < max(sc->nr_to_scan, SWAP_CLUSTER_MAX); left--) {
		struct objpool_memcg_entry *entry = NULL;
		unsigned long one = 1;

		/* A reclaim sleeps, so it cannot be done under the list's lock. */
		list_lru_walk_one(&lru, sc->nid, sc->memcg, pick_entry, &entry, &one);
		if (!entry)
			break;
		pages += sum_over(entry->cache, reclaim);
		put_entry(entry);
	}
	return pages;
}

/* The machine's own reclaim comes here too. */
static unsigned long shrinker_scan(struct shrinker *unused, struct shrink_control *sc)
{
	unsigned long pages = reclaim_entries(sc, reclaim_gently);

	/* Those of them that are doomed are not free yet. */
	if (pages)
		objpool_release_wait();
	else
		pages = reclaim_entries(sc, reclaim_hard);
	sc->nr_scanned = max(pages, sc->nr_to_scan);
	return pages ?: SHRINK_STOP;
}

/* Answer the reclaim of the cgroup that @cache is charged to, if any. */
int objpool_memcg_register(struct objpool_cache *cache)
{
	/* A cgroup that is full is no reason to kill one of its tasks for this. */
	gfp_t gfp = GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN;
	struct objpool_memcg_entry *entry;
	struct mem_cgroup *memcg;

	if (!cache->account->objcg)
		return 0;
	memcg = objpool_account_begin(cache->account, &gfp);
	entry = kmem_cache_alloc_lru(entries, &lru, gfp);
	objpool_account_end(cache->account, memcg);
	if (!entry)
		return -ENOMEM;
	INIT_LIST_HEAD(&entry->list);
	entry->cache = cache;
	refcount_set(&entry->refs, 1);
	init_completion(&entry->unused);
	cache->memcg_entry = entry;
	list_lru_add_obj(&lru, &entry->list);
	return 0;
}

/* This waits for the scans that are under way. It may be called again. */
void objpool_memcg_unregister(struct objpool_cache *cache)
{
	struct objpool_memcg_entry *entry = cache->memcg_entry;

	if (!entry)
		return;
	list_lru_del_obj(&lru, &entry->list);
	put_entry(entry);
	wait_for_completion(&entry->unused);
	kmem_cache_free(entries, entry);
	cache->memcg_entry = NULL;
}

/* After a failure too, or without this, call objpool_memcg_exit(). */
int __init objpool_memcg_init(void)
{
	static const struct shrinker ops __initconst = {
		.count_objects = shrinker_count,
		.scan_objects = shrinker_scan,
		.seeks = 1,
		.batch = 1,
		.flags = SHRINKER_MEMCG_AWARE,
	};

	entries = KMEM_CACHE(objpool_memcg_entry, SLAB_ACCOUNT);
	shrinker = entries ? objpool_shrinker_start(&ops, NULL) : NULL;
	if (!shrinker || list_lru_init_memcg(&lru, shrinker))
		return -ENOMEM;
	complete(&lru_ready);
	return 0;
}

void objpool_memcg_exit(void)
{
	if (shrinker)
		objpool_shrinker_stop(shrinker);
	list_lru_destroy(&lru);
	kmem_cache_destroy(entries);
}
