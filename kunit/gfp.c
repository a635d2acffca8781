// SPDX-License-Identifier: GPL-2.0
/* What becomes of the caller's GFP flags. */

#include <linux/sched/mm.h>

#include "harness.h"

#define GFP_PASSED	(__GFP_RECLAIM | __GFP_IO | __GFP_FS | __GFP_HIGH | __GFP_NORETRY | \
			 __GFP_RETRY_MAYFAIL | __GFP_HARDWALL | __GFP_THISNODE)

static int reject(void *obj, void *last, gfp_t gfp)
{
	*(void **)last = obj;
	return -ENOMEM;
}

/* The flags of a cache's last try for a slab. The ctor sees to it that all earlier ones fail. */
static gfp_t last_resort_gfp(struct kunit *test, struct page_watch *watch, gfp_t gfp)
{
	void **last = obj_array(test, 1);
	struct objpool_cache *cache = CACHE(test, 64, .ctor = reject, .data = last);

	KUNIT_ASSERT_NULL(test, objpool_cache_alloc(cache, gfp));
	return call_behind(test, watch, *last)->gfp;
}

static void reclaim_and_placement_bits_are_passed_on(struct kunit *test)
{
	static const gfp_t masks[] = {
		GFP_KERNEL, GFP_NOFS, GFP_NOIO, GFP_NOWAIT, GFP_ATOMIC, GFP_USER,
		GFP_KERNEL | __GFP_NORETRY, GFP_KERNEL | __GFP_RETRY_MAYFAIL,
		GFP_KERNEL | __GFP_THISNODE,
	};
	struct page_watch *watch = watch_pages(test);

	for (int i = 0; i < ARRAY_SIZE(masks); i++) {
		gfp_t used = last_resort_gfp(test, watch, masks[i]);
		gfp_t changed = (used ^ masks[i]) & GFP_PASSED;

		KUNIT_EXPECT_FALSE_MSG(test, changed, "%pGg became %pGg", &masks[i], &used);
	}
}

static void only_a_cache_with_no_reserve_uses_the_emergency_ones(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, PAGE_SIZE / 32, .reserve = 1);
	struct page_watch *watch = watch_pages(test);
	gfp_t gfp = GFP_NOIO | __GFP_MEMALLOC, used = last_resort_gfp(test, watch, gfp);
	void **objs = obj_array(test, 100);

	KUNIT_EXPECT_TRUE(test, (used & __GFP_MEMALLOC) && !(used & __GFP_NOMEMALLOC));
	KUNIT_ASSERT_EQ(test, take_up_to(cache, gfp, objs, 100), 100);
	KUNIT_EXPECT_TRUE(test, call_behind(test, watch, objs[99])->gfp & __GFP_NOMEMALLOC);
}

static void accounting_is_dropped(struct kunit *test)
{
	gfp_t used = last_resort_gfp(test, watch_pages(test), GFP_KERNEL_ACCOUNT);

	KUNIT_EXPECT_FALSE(test, used & __GFP_ACCOUNT);
}

static void a_dropped_charge_warns_once(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 64);
	struct log_watch *log = watch_log(test);
	void **objs = obj_array(test, 3);

	KUNIT_EXPECT_EQ(test, take_up_to(CACHE(test, 64, .flags = OBJPOOL_ACCOUNT),
					 GFP_KERNEL_ACCOUNT, objs, 3), 3);
	churn(test, cache, 10);		/* even with an object at hand */
	KUNIT_EXPECT_EQ(test, lines_with(log, "__GFP_ACCOUNT is ignored"), 0);
	KUNIT_EXPECT_EQ(test, take_up_to(cache, GFP_KERNEL_ACCOUNT, objs, 3), 3);
	KUNIT_EXPECT_TRUE(test, objpool_cache_alloc_bulk(cache, GFP_KERNEL_ACCOUNT, 3, objs));
	KUNIT_EXPECT_EQ(test, lines_with(log, "__GFP_ACCOUNT is ignored"), 1);
}

static void a_high_order_neither_reclaims_nor_warns(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, PAGE_SIZE / 2);
	struct page_watch *watch = watch_pages(test);
	void *obj = take(test, cache, 20)[19];
	gfp_t used = call_behind(test, watch, obj)->gfp;

	KUNIT_ASSERT_GT(test, slab_order(obj), 0);
	KUNIT_EXPECT_FALSE(test, used & __GFP_DIRECT_RECLAIM);
	KUNIT_EXPECT_TRUE(test, used & __GFP_NOWARN);
}

/* Grow as a file system would from inside reclaim, with only single pages to be had. */
static void grows_under_noio_while_memory_is_short(struct kunit *test)
{
	struct objpool_cache *cache = cache_of_kind(test, 512);
	void **objs = obj_array(test, 200);
	size_t got;

	deny_pages(test, 1);
	/* Lockdep reports any allocation in here that could enter a file system. */
	fs_reclaim_acquire(GFP_KERNEL);
	got = take_up_to(cache, GFP_NOFS, objs, 100);
	got += take_up_to(cache, GFP_NOIO, objs + got, 100);
	fs_reclaim_release(GFP_KERNEL);
	allow_pages();
	KUNIT_EXPECT_EQ(test, got, 200);
	give(cache, objs, got);
}

static void no_lock_is_held_while_growing(struct kunit *test)
{
	struct objpool_cache *caches[] = {
		CACHE(test, PAGE_SIZE / 2),
		CACHE(test, PAGE_SIZE / 2, .limit = 100),
		CACHE(test, PAGE_SIZE / 2, .flags = OBJPOOL_DEBUG),
	};
	struct page_watch *watch = watch_pages(test);

	for (int c = 0; c < ARRAY_SIZE(caches); c++) {
		for (int i = 0; i < 20; i++) {
			void *obj = objpool_cache_alloc(caches[c], GFP_NOFS);
			const struct page_call *call = call_behind(test, watch, obj);

			KUNIT_ASSERT_FALSE(test, call->locked);
			KUNIT_ASSERT_FALSE(test, call->gfp & __GFP_FS);
		}
	}
}

static void zones_are_refused(struct kunit *test)
{
	static const gfp_t zones[] = { __GFP_DMA, __GFP_DMA32, __GFP_HIGHMEM, __GFP_MOVABLE };
	struct objpool_cache *cache = CACHE(test, 64);
	void *objs[2];

	allow_errors(test);
	churn(test, cache, 10);		/* even with an object at hand */
	for (int i = 0; i < ARRAY_SIZE(zones); i++) {
		gfp_t gfp = GFP_KERNEL | zones[i];

		KUNIT_EXPECT_NULL(test, objpool_cache_alloc(cache, gfp));
		KUNIT_EXPECT_NULL(test, objpool_cache_alloc_node(cache, gfp, 0));
		KUNIT_EXPECT_FALSE(test, objpool_cache_alloc_bulk(cache, gfp, 2, objs));
		KUNIT_EXPECT_EQ(test, stats_of(cache).errors, 3 * (i + 1));
	}
	KUNIT_EXPECT_EQ(test, stats_of(cache).active, 0);
}

/* The page allocator would warn about __GFP_NOFAIL at this order. */
static void nofail_waits_for_memory(struct kunit *test)
{
	struct objpool_cache *cache = SOURCED(test, SZ_64K);
	struct request *one, *bulk;

	objpool_cache_fail_grow(cache, true);
	one = request_on(test, 1, cache, GFP_KERNEL | __GFP_NOFAIL, 1);
	bulk = request_on(test, 2, cache, GFP_NOFS | __GFP_NOFAIL, 3);
	KUNIT_EXPECT_TRUE(test, job_blocks(one->job));
	KUNIT_EXPECT_TRUE(test, job_blocks(bulk->job));
	objpool_cache_fail_grow(cache, false);
	job_join(test, one->job);
	job_join(test, bulk->job);
	KUNIT_EXPECT_TRUE(test, one->granted && bulk->granted);
	KUNIT_EXPECT_EQ(test, stats_of(cache).active, 4);
	KUNIT_EXPECT_EQ(test, stats_of(cache).failures, 0);
	give_granted(one);
	give_granted(bulk);
}

static void any_leaves_growth_to_the_worker(struct kunit *test)
{
	static const size_t sizes[] = { 64, SZ_128K };
	struct page_watch *watch = watch_pages(test);

	for (int s = 0; s < ARRAY_SIZE(sizes); s++) {
		struct objpool_cache *cache = CACHE(test, sizes[s]);

		watch->calls = 0;
		objpool_cache_alloc(cache, OBJPOOL_GFP_ANY);
		KUNIT_ASSERT_TRUE(test, eventually(stats_of(cache).total));

		/* It keeps up for as long as there is demand. */
		while (stats_of(cache).slabs < 4)
			KUNIT_ASSERT_TRUE(test,
					  eventually(objpool_cache_alloc(cache, OBJPOOL_GFP_ANY)));
		for (int i = 0; i < min(watch->calls, ARRAY_SIZE(watch->last)); i++) {
			struct page *page = watch->last[i].page;

			KUNIT_EXPECT_FALSE(test, page && objpool_cache_of(page_address(page)));
		}
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(reclaim_and_placement_bits_are_passed_on),
	KUNIT_CASE(only_a_cache_with_no_reserve_uses_the_emergency_ones),
	KUNIT_CASE(accounting_is_dropped),
	KUNIT_CASE(a_dropped_charge_warns_once),
	KUNIT_CASE(a_high_order_neither_reclaims_nor_warns),
	KUNIT_CASE_PARAM(grows_under_noio_while_memory_is_short, each_kind),
	KUNIT_CASE(no_lock_is_held_while_growing),
	KUNIT_CASE(zones_are_refused),
	KUNIT_CASE_PARAM(nofail_waits_for_memory, each_source),
	KUNIT_CASE(any_leaves_growth_to_the_worker),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_gfp",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
