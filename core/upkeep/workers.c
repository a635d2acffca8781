// SPDX-License-Identifier: GPL-2.0
/* What is done on a cache's behalf when a call has kicked it: waking, growing and reaping. */

#include "../cache.h"

#define GROW_GFP	(GFP_KERNEL | __GFP_NORETRY | __GFP_NOMEMALLOC | __GFP_NOWARN)

/* Reclaim must not depend on the second: a ctor or a dtor may wait for any other work. */
static struct workqueue_struct *plain_wq, *callback_wq;

static void handle_kick(struct objpool_kick *kick)
{
	struct objpool_cache *cache = container_of(kick, struct objpool_cache, kick);
	struct objpool_workers *workers = &cache->workers;
	unsigned long flags;

	flags = objpool_lock(&cache->quota->lock);
	objpool_quota_catch_up(cache);
	objpool_unlock(&cache->quota->lock, flags);

	objpool_waiters_wake(&cache->waiters);
	if (objpool_is_wished(&cache->kick, OBJPOOL_WISH_GROW))
		queue_work(workers->wq, &workers->grow);
	if (objpool_is_wished(&cache->kick, OBJPOOL_WISH_REAP))
		queue_delayed_work(workers->wq, &workers->reap, OBJPOOL_IDLE_TIME);
}

/* Run the reap work after @delay, whenever it was due before. */
void objpool_reap_in(struct objpool_cache *cache, unsigned long delay)
{
	mod_delayed_work(cache->workers.wq, &cache->workers.reap, delay);
}

/* Refill the reserve, growing the cache with @gfp as far as needed. */
bool objpool_fill_reserve(struct objpool_cache *cache, gfp_t gfp)
{
	bool done;

	do {
		/* A walker tops up when it leaves. */
		mutex_lock(&cache->mutex);
		done = cache->walkers || objpool_reserve_top_up(cache);
		mutex_unlock(&cache->mutex);
	} while (!done && objpool_store_grow(cache, numa_mem_id(), gfp, GFP_KERNEL));
	return done;
}

/* The free objects that node @nid has for any of its CPUs. */
static unsigned long nr_spare(struct objpool_cache *cache, int nid)
{
	struct objpool_usage usage;

	objpool_store_usage(cache, nid, &usage);
	return usage.total - min(usage.out, usage.total) + READ_ONCE(cache->nodes[nid].depot.count);
}

/* Read anew for each slab: the shrinker withdraws the wish, and frees what it brought. */
static unsigned long nr_wanted(struct objpool_cache *cache, int nid)
{
	if (objpool_kick_is_stopped(&cache->kick))
		return 0;
	return min(objpool_store_wanted(cache, nid), objpool_quota_room(cache));
}

/* Grow node @nid itself if it has memory, and else any, until the cache has what it wants. */
static void grow_node(struct objpool_cache *cache, int nid)
{
	unsigned long anywhere;
	int other;

	for (; nr_spare(cache, nid) < nr_wanted(cache, nid); cond_resched()) {
		if (objpool_store_grow(cache, nid, GROW_GFP | __GFP_THISNODE, GFP_KERNEL))
			continue;
		anywhere = 0;
		objpool_for_each_nid(other)
			anywhere += nr_spare(cache, other);
		if (anywhere >= nr_wanted(cache, nid) ||
		    !objpool_store_grow(cache, nid, GROW_GFP, GFP_KERNEL))
			break;
	}
}

static void grow_work(struct work_struct *work)
{
	struct objpool_cache *cache = container_of(work, struct objpool_cache, workers.grow);
	int nid;

	objpool_wish_taken(&cache->kick, OBJPOOL_WISH_GROW);
	objpool_fill_reserve(cache, GROW_GFP);
	objpool_for_each_nid(nid) {
		grow_node(cache, nid);
		objpool_depot_create(cache, nid);
	}
	objpool_kick(&cache->kick);
}

void objpool_workers_init(struct objpool_cache *cache, work_func_t reap)
{
	struct objpool_workers *workers = &cache->workers;

	objpool_kick_init(&cache->kick, handle_kick, !objpool_is_fixed(&cache->args));

	/* Twice, for two lockdep classes: a plain cache's work takes no lock of a client. */
	if (cache->args.ctor || cache->args.dtor) {
		workers->wq = callback_wq;
		INIT_WORK(&workers->grow, grow_work);
		INIT_DELAYED_WORK(&workers->reap, reap);
	} else {
		workers->wq = plain_wq;
		INIT_WORK(&workers->grow, grow_work);
		INIT_DELAYED_WORK(&workers->reap, reap);
	}
}

/* After this nothing runs on the cache's behalf but its RCU frees and the shrinker. */
void objpool_workers_stop(struct objpool_cache *cache)
{
	/* A worker that was already in the handler may queue the other once more. */
	for (int pass = 0; pass < 2; pass++) {
		objpool_kick_stop(&cache->kick);
		cancel_work_sync(&cache->workers.grow);
		cancel_delayed_work_sync(&cache->workers.reap);
	}
}

/* Wait for the ctors and dtors that workers are running. */
void objpool_flush_callbacks(void)
{
	flush_workqueue(callback_wq);
}

/* After a failure too, call objpool_queues_destroy(). */
int __init objpool_queues_create(void)
{
	plain_wq = alloc_workqueue("objpool", WQ_UNBOUND | WQ_MEM_RECLAIM, 0);
	callback_wq = alloc_workqueue("objpool_callback", WQ_UNBOUND, 0);
	return plain_wq && callback_wq ? 0 : -ENOMEM;
}

void objpool_queues_destroy(void)
{
	if (callback_wq)
		destroy_workqueue(callback_wq);
	if (plain_wq)
		destroy_workqueue(plain_wq);
}
