// SPDX-License-Identifier: GPL-2.0
/*
 * The memcg shrinker, which gives back the free memory of an OBJPOOL_ACCOUNT cache when the cgroup
 * that pays for it is reclaimed from.
 *
 * A cgroup's reclaim calls only the shrinkers that are known to have something of that cgroup's,
 * and a module can make that known only through a list_lru. So each such cache or heap has an
 * entry: a small object that is charged to the cgroup, and lies on that cgroup's part of our
 * list_lru. If the cgroup is removed, the kernel moves the entry to the parent's part.
 *
 * All caches share one shrinker and one list_lru, because each shrinker and each list_lru takes
 * memory in every cgroup.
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

/* Return @fn of @cache. For a heap's own cache, return the sum of @fn over the heap's classes. */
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

/* An estimate of what reclaim_gently() would get: the empty slabs, and the depots' objects. */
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
 * The last resort before an OOM kill in the cgroup. To avoid a kill, it is worth sending IPIs to
 * flush the magazines, and waiting longer for the release worker.
 */
static unsigned long reclaim_hard(struct objpool_cache *cache)
{
	unsigned long pages;

	/* kswapd works for the whole machine, and no kill in the cgroup follows if it fails. */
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
	 * We do not count magazines and discard lists. But if the cgroup is full and has nothing
	 * else, we report one page, so that reclaim_hard() gets its turn. Reclaim scans so small a
	 * count only as its last resort, and so does not wait for a dtor any earlier.
	 */
	*pages = *pages ?: objpool_account_is_full(cache->account);
	return LRU_SKIP;
}

static unsigned long shrinker_count(struct shrinker *unused, struct shrink_control *sc)
{
	unsigned long pages = 0, all = ULONG_MAX;

	/*
	 * A cache that the root cgroup has inherited is charged to nobody, and is left to the
	 * shrinker in pressure.c.
	 */
	if (!sc->memcg || !parent_mem_cgroup(sc->memcg))
		return SHRINK_EMPTY;
	/*
	 * The list_lru needs the shrinker's id, and so is made after the shrinker is registered. We
	 * can be called in between, for a cgroup that still has the bit of an earlier shrinker with
	 * the same id.
	 */
	if (!completion_done(&lru_ready) || !list_lru_shrink_count(&lru, sc))
		return SHRINK_EMPTY;
	list_lru_walk_one(&lru, sc->nid, sc->memcg, count_entry, &pages, &all);
	return pages;
}

static void put_entry(struct objpool_memcg_entry *entry)
{
	if (refcount_dec_and_test(&entry->refs))
		complete(&entry->unused);
}

/* Take a reference to the first entry, and move it to the end so that the caches take turns. */
static OBJPOOL_LRU_CALLBACK(pick_entry, item, picked)
{
	struct objpool_memcg_entry *entry = list_entry(item, struct objpool_memcg_entry, list);

	refcount_inc(&entry->refs);
	*(struct objpool_memcg_entry **)picked = entry;
	return LRU_ROTATE;
}

/*
 * Call @reclaim for the cgroup's caches in turn, until it has got enough pages or tried them all.
 */
static unsigned long reclaim_entries(struct shrink_control *sc,
				     unsigned long (*reclaim)(struct objpool_cache *cache))
{
	unsigned long pages = 0, left = list_lru_shrink_count(&lru, sc);

	for (; left && pages < max(sc->nr_to_scan, SWAP_CLUSTER_MAX); left--) {
		struct objpool_memcg_entry *entry = NULL;
		unsigned long one = 1;

		/* @reclaim sleeps, so it cannot be called under the list_lru's lock. */
		list_lru_walk_one(&lru, sc->nid, sc->memcg, pick_entry, &entry, &one);
		if (!entry)
			break;
		pages += sum_over(entry->cache, reclaim);
		put_entry(entry);
	}
	return pages;
}

/* Global reclaim calls this too, so the cgroup need not be at its limit. */
static unsigned long shrinker_scan(struct shrinker *unused, struct shrink_control *sc)
{
	unsigned long pages = reclaim_entries(sc, reclaim_gently);

	/*
	 * Some of those pages may only be on a discard list, so give the release worker a moment.
	 */
	if (pages)
		objpool_release_wait();
	else
		pages = reclaim_entries(sc, reclaim_hard);
	sc->nr_scanned = max(pages, sc->nr_to_scan);
	return pages ?: SHRINK_STOP;
}

/* If @cache is charged to a cgroup, have that cgroup's reclaim find the cache. */
int objpool_memcg_register(struct objpool_cache *cache)
{
	/* If the cgroup is full, fail the create, and do not kill one of the cgroup's tasks. */
	gfp_t gfp = GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN;
	struct objpool_memcg_entry *entry;
	struct mem_cgroup *memcg;

	if (!cache->account->objcg)
		return 0;
	/* The cgroup that the entry is charged to decides which part of the list_lru it goes on. */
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

/* Undo objpool_memcg_register(), and wait for the scans that use @cache. It may be called twice. */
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
