// SPDX-License-Identifier: GPL-2.0
/* The caches and heaps under torture: their kinds, their births, their audits and deaths. */
#include <linux/delay.h>
#include <linux/mm.h>

#include "torture.h"

static int build(void *obj, void *data, gfp_t gfp)
{
	static atomic_t calls;
	struct pool *pool = data;
	struct item *item = obj;

	/* Not while the pool is being made: filling a reserve has to succeed. */
	if (READ_ONCE(pool->open) && atomic_inc_return(&calls) % 61 == 0)
		return -ENOMEM;
	item->stamp = 0;
	item->built = built_mark(item);
	atomic_long_inc(&pool->slots_built);
	return 0;
}

static void unbuild(void *obj, void *data)
{
	struct pool *pool = data;
	struct item *item = obj;

	might_sleep();
	if (!in_task() || (current->flags & PF_MEMALLOC))
		torture_fail("%s: dtor ran in an interrupt or in reclaim", pool->kind->name);
	if (item->built != built_mark(item))
		torture_fail("%s: dtor got an object that is not constructed", pool->kind->name);
	if (pool->kind->slow)
		usleep_range(500, 1000);
	WRITE_ONCE(item->built, 0);
	atomic_long_dec(&pool->slots_built);
}

#define BUILT	.ctor = build, .dtor = unbuild
#define SLAB	.store = &objpool_slab_store
#define PAGES	.store = &objpool_page_store
#define BOOKED	.store = &booked_store
#define OPAQUE	.store = &opaque_store

/* A shelf is about as long as the reserve or limit, to keep the cache near that edge. */
static const struct kind kinds[] = {
	{ "plain",	   64, 4096 },
	{ "word",	    8, 4096 },
	{ "odd",	  203,	512, { .flags = OBJPOOL_HWCACHE_ALIGN } },
	{ "aligned",	 1100,	256, { .align = 512 } },
	{ "big",	20000,	 16 },
	{ "debug",	   72,	256, { .flags = OBJPOOL_DEBUG } },
	{ "reserve",	  512,	 48, { .reserve = 64 } },
	{ "limit",	   96,	256, { .limit = 200 }, .fed = true },
	{ "limit-wide",	   56, 1024, { .limit = 700 } },
	{ "bounded-wide",  88, 1024, { .reserve = 40, .limit = 600 } },
	{ "fixed",	  128,	 32, { .reserve = 32, .limit = 32 } },
	{ "fixed-wide",	   40,	512, { .reserve = 400, .limit = 400 } },
	{ "bounded",	 1024,	 64, { .reserve = 24, .limit = 56 } },
	{ "ctor",	  160,	512, { BUILT } },
	{ "slow-dtor",	 2000,	128, { BUILT }, .slow = true },
	{ "typesafe",	  700,	 64, { .flags = OBJPOOL_TYPESAFE_BY_RCU, BUILT } },
	{ "rcu",	   80,	256, .rcu = true },
	{ "rcu-debug",	   48,	 64, { .flags = OBJPOOL_DEBUG }, .rcu = true },
	{ "everything",	  300,	 48, { .flags = OBJPOOL_TYPESAFE_BY_RCU | OBJPOOL_DEBUG,
				       .reserve = 16, .limit = 40, BUILT } },
	{ "rcu-skipping",  80,	256, { .flags = OBJPOOL_LIMIT_SKIPS_RETIRED, .limit = 200 },
	  .rcu = true, .fed = true },
	{ "elastic",	  104, 1024, .elastic = true, .fed = true },
	{ "elastic-fixed", 600,	128, { .reserve = 64, .limit = 64 }, .elastic = true },
	{ "heap",	    0, 1024 },
	{ "heap-limit",	    0,	256, { .limit = SZ_64K } },
	{ "heap-debug",	    0,	128, { .flags = OBJPOOL_DEBUG } },
	{ "slab",	   72, 2048, { SLAB } },
	{ "slab-bounded", 200, 1024, { SLAB, .reserve = 40, .limit = 600 } },
	{ "slab-rcu",	   80,	256, { SLAB }, .rcu = true },
	{ "slab-direct",  120,	 64, { SLAB, .reserve = 24, .limit = 56 }, .charged = true },
	{ "slab-elastic",  72,	512, { SLAB }, .elastic = true },
	{ "direct-elastic", 72,	128, { SLAB }, .elastic = true, .charged = true },
	{ "pages",  PAGE_SIZE,	 64, { PAGES } },
	{ "pages-bounded", 6000, 24, { PAGES, .reserve = 8, .limit = 20 } },
	{ "booked",	   43,	512, { BOOKED }, .turns = true },
	{ "booked-limit",  96,	256, { BOOKED, .limit = 200 }, .fed = true },
	{ "opaque",	   32, 1024, { OPAQUE } },
	{ "opaque-reserve", 32,	 48, { OPAQUE, .reserve = 64 } },
	{ "opaque-fixed",  32,	 32, { OPAQUE, .reserve = 32, .limit = 32 } },
};

static struct pool pools[ARRAY_SIZE(kinds)];

/* The plain cache comes up most, since its path has the least protection; slow ones least. */
struct pool *pool_pick(struct rnd_state *rnd)
{
	unsigned int i;

	do
		i = one_in(rnd, 4) ? 0 : roll(rnd, ARRAY_SIZE(pools));
	while ((kinds[i].args.flags & OBJPOOL_DEBUG) && !one_in(rnd, 4));
	return &pools[i];
}

/* Any context. A visitor may use the pool until it calls pool_leave(). */
bool pool_enter(struct pool *pool)
{
	/* Fully ordered; pairs with the barrier in close_pool(). */
	atomic_inc_return(&pool->visitors);
	/* Pairs with open_pool(). */
	if (smp_load_acquire(&pool->open))
		return true;
	pool_leave(pool);
	return false;
}

void pool_leave(struct pool *pool)
{
	atomic_dec_return_release(&pool->visitors);
}

static void open_pool(struct pool *pool)
{
	/* Publishes the cache to pool_enter(). */
	smp_store_release(&pool->open, true);
}

static bool close_pool(struct pool *pool, struct actor *actor)
{
	unsigned long deadline = jiffies + PATIENCE;

	/* Either a visitor sees the pool closed, or we see the visitor; see pool_enter(). */
	smp_store_mb(pool->open, false);
	while (atomic_read_acquire(&pool->visitors)) {
		/* A visitor may be waiting for what is on the shelf. */
		if (is_bounded(pool->kind))
			clear_shelf(pool, actor);
		if (time_after(jiffies, deadline)) {
			torture_fail("%s: a call never returned", pool->kind->name);
			return false;
		}
		usleep_range(500, 1000);
	}
	return true;
}

static int create(struct pool *pool)
{
	const struct kind *kind = pool->kind;
	struct objpool_heap_args heap_args = { kind->args.limit, kind->args.flags };
	struct objpool_cache_args args = kind->args;

	args.data = args.store ? pool->store_data : pool;
	pool->limit = args.limit;
	pool->reserve = args.reserve;
	atomic_long_set(&pool->allocs, 0);
	atomic_long_set(&pool->failures, 0);
	if (kind->size)
		pool->cache = objpool_cache_create(kind->name, kind->size, &args);
	else
		pool->heap = objpool_heap_create(kind->name, &heap_args);
	if (!pool->cache && !pool->heap)
		return -ENOMEM;
	open_pool(pool);
	return 0;
}

static void destroy(struct pool *pool)
{
	objpool_cache_destroy(pool->cache);
	objpool_heap_destroy(pool->heap);
	pool->cache = NULL;
	pool->heap = NULL;
	store_audit(pool);
	if (atomic_long_read(&pool->slots_built))
		torture_fail("%s: ctor ran %ld times more than dtor", pool->kind->name,
			     atomic_long_read(&pool->slots_built));
}

static void expect(struct pool *pool, const char *what, unsigned long is, unsigned long want)
{
	if (is != want)
		torture_fail("%s: %s is %lu, not %lu", pool->kind->name, what, is, want);
}

static unsigned long shelved(struct pool *pool)
{
	unsigned long i, n = 0;

	for (i = 0; i < pool->kind->slots; i++)
		n += !!pool->shelf[i];
	return n;
}

/* Compare a closed pool's own figures with ours. */
static void audit(struct pool *pool)
{
	struct objpool_stats stats;
	const char *broken;

	if (pool->heap) {
		objpool_heap_get_stats(pool->heap, &stats);
	} else {
		broken = objpool_cache_check(pool->cache);
		if (broken)
			torture_fail("%s: %s", pool->kind->name, broken);
		objpool_cache_get_stats(pool->cache, &stats);
		expect(pool, "failures", stats.failures, atomic_long_read(&pool->failures));
	}
	expect(pool, "errors", stats.errors, 0);
	expect(pool, "active", stats.active, shelved(pool));
	expect(pool, "allocs", stats.allocs, atomic_long_read(&pool->allocs));
	expect(pool, "allocs - frees", stats.allocs - stats.frees, shelved(pool));
}

static int forget(void *obj, void *arg)
{
	struct pool *pool = arg;

	unstamp(pool, obj);
	atomic_long_dec(&pool->held);
	atomic_long_inc(&pool->released);
	return 0;
}

/* The walk must find exactly what is on the shelf, which reset then drops. */
static void walk_and_reset(struct pool *pool)
{
	objpool_cache_for_each(pool->cache, forget, pool);
	expect(pool, "what for_each missed", atomic_long_read(&pool->held), 0);
	objpool_cache_reset(pool->cache);
	memset(pool->shelf, 0, pool->kind->slots * sizeof(*pool->shelf));
}

/* Close a pool, then audit it, reset it or replace it, and open it again. */
void pool_renew(struct pool *pool, struct actor *actor)
{
	if (!close_pool(pool, actor))
		return;

	if (one_in(&actor->rnd, 2)) {
		if (pool->cache && !pool->kind->args.store && one_in(&actor->rnd, 2))
			walk_and_reset(pool);
		audit(pool);
		open_pool(pool);
		return;
	}

	/* An audit would finish the pending work that destroy has to cope with. */
	clear_shelf(pool, actor);
	destroy(pool);
	/* Filling a reserve never calls on the OOM killer, so the hog has to be asked. */
	for (int tries = pool->kind->args.reserve ? 3 : 1; tries; tries--) {
		if (!create(pool))
			return;
		hog_relent();
	}
	torture_fail("%s: cannot be created again", pool->kind->name);
}

/* Change the limit or the reserve of a pool that is in use. For one thread only. */
void pool_resize(struct actor *actor)
{
	unsigned long limit, reserve, value;
	struct pool *pool;
	int err;

	do
		pool = pool_pick(&actor->rnd);
	while (!pool->kind->elastic);
	if (!pool_enter(pool))
		return;
	limit = pool->limit;
	reserve = pool->reserve;
	value = one_in(&actor->rnd, 8) ? 0 : roll(&actor->rnd, 2 * pool->kind->slots);

	/* Pairs with is_steady(). */
	smp_store_mb(pool->changes, pool->changes + 1);
	if (one_in(&actor->rnd, 2)) {
		limit = one_in(&actor->rnd, 8) ? reserve : value;
		err = objpool_cache_set_limit(pool->cache, limit);
	} else {
		reserve = one_in(&actor->rnd, 8) ? limit : value / 4;
		err = objpool_cache_set_reserve(pool->cache, reserve);
	}
	if (limit && reserve > limit ? err != -EINVAL : err && err != -ENOMEM)
		torture_fail("%s: error %d for a limit of %lu and a reserve of %lu",
			     pool->kind->name, err, limit, reserve);
	if (!err) {
		WRITE_ONCE(pool->limit, limit);
		WRITE_ONCE(pool->reserve, reserve);
	}
	/* Pairs with make_move(). */
	smp_store_release(&pool->changes, pool->changes + 1);
	pool_leave(pool);
}

/* Audit and destroy a cache that is no pool's. It has had @allocs objects, and all are freed. */
void retire_cache(const char *name, struct objpool_cache *cache, unsigned long allocs)
{
	const char *broken = objpool_cache_check(cache);
	struct objpool_stats stats;

	objpool_cache_get_stats(cache, &stats);
	if (broken)
		torture_fail("%s: %s", name, broken);
	if (stats.allocs != allocs || stats.frees != allocs || stats.errors)
		torture_fail("%s: %llu allocs, %llu frees and %llu errors for %lu objects", name,
			     stats.allocs, stats.frees, stats.errors, allocs);
	objpool_cache_destroy(cache);
}

int pools_start(void)
{
	int i;

	for (i = 0; i < ARRAY_SIZE(pools); i++) {
		struct pool *pool = &pools[i];

		pool->kind = &kinds[i];
		pool->shelf = kvcalloc(kinds[i].slots, sizeof(*pool->shelf), GFP_KERNEL);
		if (!pool->shelf || store_open(pool) || create(pool))
			return -ENOMEM;
	}
	return 0;
}

/* See the last visitors out. Call with every disturbance stopped. */
void pools_close(void)
{
	static struct actor actor;

	torture_seed(&actor.rnd, 0);
	for (int i = 0; i < ARRAY_SIZE(pools); i++)
		close_pool(&pools[i], &actor);
}

/* Call with every actor stopped. */
void pools_stop(void)
{
	static struct actor actor;
	struct objpool_stats stats;
	struct pool *pool;

	torture_seed(&actor.rnd, 0);
	for (pool = pools; pool < pools + ARRAY_SIZE(pools); pool++) {
		if (pool->cache || pool->heap) {
			audit(pool);
			clear_shelf(pool, &actor);
			audit(pool);
		}
		if (pool->cache && !pool->reserve) {
			objpool_cache_shrink(pool->cache);
			objpool_cache_get_stats(pool->cache, &stats);
			expect(pool, "pages after shrink", stats.pages, 0);
			store_audit(pool);
		}
		destroy(pool);
		store_close(pool);
		kvfree(pool->shelf);
	}
}
