// SPDX-License-Identifier: GPL-2.0
/* The figures of a cache. */

#include <linux/kasan.h>

#include "harness.h"

#define ROUNDS	5
#define BURST	96

static void exact_after_every_call(struct kunit *test)
{
	struct objpool_cache *cache = cache_of_kind(test, 200);
	void **objs = obj_array(test, 300);

	for (int i = 0; i < 600; i++) {
		struct objpool_stats stats = stats_of(cache);

		KUNIT_ASSERT_EQ(test, stats.allocs, min(i, 300));
		KUNIT_ASSERT_EQ(test, stats.frees, max(i - 300, 0));
		KUNIT_ASSERT_EQ(test, stats.active, stats.allocs - stats.frees);
		KUNIT_ASSERT_GE(test, stats.total, stats.active);
		KUNIT_ASSERT_EQ(test, stats.failures, 0);
		if (i % 70 == 0)
			move_to(test, i / 70 % TEST_CPUS);
		if (i < 300)
			objs[i] = take_one(test, cache);
		else
			objpool_cache_free(cache, objs[i - 300]);
	}
}

static void slabs_and_pages_are_those_of_the_objects(struct kunit *test)
{
	unsigned long before = objpool_pages_held(), slabs = 0, pages = 0;
	struct objpool_cache *cache = CACHE(test, 1000);
	void **objs = obj_array(test, 400);
	size_t n;

	KUNIT_ASSERT_EQ(test, take_up_to(cache, GFP_KERNEL, objs, 150), 150);
	objpool_cache_fail_grow(cache, true);
	n = 150 + take_up_to(cache, GFP_TRY, objs + 150, 250);
	for (size_t i = 0; i < n; i++) {
		size_t first = 0;

		while (virt_to_head_page(objs[first]) != virt_to_head_page(objs[i]))
			first++;
		if (first == i) {
			slabs++;
			pages += BIT(slab_order(objs[i]));
		}
	}
	KUNIT_EXPECT_EQ(test, stats_of(cache).total, n);
	KUNIT_EXPECT_EQ(test, stats_of(cache).slabs, slabs);
	KUNIT_EXPECT_EQ(test, stats_of(cache).pages, pages);
	KUNIT_EXPECT_EQ(test, objpool_pages_held(), before + pages);
}

struct bursts {
	struct objpool_cache *cache;
	void **kept;
};

static void bursts(void *arg)
{
	struct bursts *bursts = arg;
	struct objpool_cache *cache = bursts->cache;
	void *objs[BURST];

	for (int round = 0; round < ROUNDS; round++)
		give(cache, objs, take_up_to(cache, GFP_KERNEL, objs, BURST));
	take_up_to(cache, GFP_KERNEL, bursts->kept + 3 * raw_smp_processor_id(), 3);
}

static void exact_after_all_cpus_raced(struct kunit *test)
{
	struct objpool_cache *cache = cache_of_kind(test, 2000);	/* for a small magazine */
	void **kept = give_later(test, cache, obj_array(test, TEST_CPUS * 3), TEST_CPUS * 3);
	struct bursts *racers = scratch(test, sizeof(*racers));

	*racers = (struct bursts){ cache, kept };
	race(test, bursts, racers);
	KUNIT_EXPECT_EQ(test, stats_of(cache).allocs, TEST_CPUS * (ROUNDS * BURST + 3));
	KUNIT_EXPECT_EQ(test, stats_of(cache).frees, TEST_CPUS * ROUNDS * BURST);
	KUNIT_EXPECT_EQ(test, stats_of(cache).active, TEST_CPUS * 3);
}

/* Counting must not cost a write that other CPUs would see. */
static void the_fast_path_leaves_the_cache_unwritten(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 64);
	size_t size = ksize(cache);
	void *before = scratch(test, size);
	bool unwritten = false;

	churn(test, cache, 10);
	/* The worker or a refill may come between, but not every time. */
	for (int try = 0; try < 10 && !unwritten; try++) {
		kasan_disable_current();
		memcpy(before, cache, size);
		objpool_cache_free(cache, take_one(test, cache));
		unwritten = !memcmp(before, cache, size);
		kasan_enable_current();
	}
	KUNIT_EXPECT_TRUE(test, unwritten);
}

static void only_the_limit_counts_as_refusing(struct kunit *test)
{
	struct objpool_cache *cache = SOURCED(test, 64, .limit = 8);
	void **objs = obj_array(test, 9);

	objpool_cache_fail_grow(cache, true);
	KUNIT_EXPECT_NULL(test, objpool_cache_alloc(cache, GFP_TRY));
	objpool_cache_fail_grow(cache, false);
	KUNIT_EXPECT_EQ(test, stats_of(cache).refused, 0);

	KUNIT_EXPECT_FALSE(test, objpool_cache_alloc_bulk(cache, GFP_KERNEL, 9, objs));
	hold(test, cache, 8);
	KUNIT_EXPECT_NULL(test, objpool_cache_alloc(cache, GFP_TRY));
	KUNIT_EXPECT_NULL(test, objpool_cache_alloc(cache, OBJPOOL_GFP_ANY));
	KUNIT_EXPECT_EQ(test, stats_of(cache).refused, 3);
	KUNIT_EXPECT_EQ(test, stats_of(cache).failures, 4);
	KUNIT_EXPECT_EQ(test, stats_of(cache).waits, 0);
}

static void a_heaps_limit_counts_as_refusing(struct kunit *test)
{
	struct objpool_heap *heap = make_heap(test, 256, 0);
	struct objpool_stats stats;

	KUNIT_EXPECT_NULL(test, objpool_heap_alloc(heap, 512, GFP_KERNEL));
	KUNIT_EXPECT_NULL(test, objpool_heap_alloc(heap, 8192, GFP_KERNEL));
	objpool_heap_get_stats(heap, &stats);
	KUNIT_EXPECT_EQ(test, stats.refused, 2);
}

static void a_call_that_waits_counts_once_and_does_not_fail(struct kunit *test)
{
	struct objpool_cache *cache = SOURCED(test, 64, .reserve = 2, .limit = 2);
	void **objs = take(test, cache, 2);
	struct request *req = request_on(test, 1, cache, GFP_KERNEL, 2);

	KUNIT_ASSERT_TRUE(test, job_blocks(req->job));
	objpool_cache_free(cache, objs[0]);
	linger();
	objpool_cache_free(cache, objs[1]);
	job_join(test, req->job);
	give_granted(req);
	KUNIT_EXPECT_EQ(test, stats_of(cache).waits, 1);
	KUNIT_EXPECT_EQ(test, stats_of(cache).failures + stats_of(cache).refused, 0);
}

static void the_reserve_counts_only_when_it_is_needed(struct kunit *test)
{
	struct objpool_cache *cache = SOURCED(test, 2048, .reserve = 5);
	void **objs = give_later(test, cache, obj_array(test, 300), 300);

	churn(test, cache, 20);
	KUNIT_EXPECT_EQ(test, stats_of(cache).reserve_used, 0);
	objpool_cache_fail_grow(cache, true);
	KUNIT_EXPECT_LT(test, take_up_to(cache, GFP_TRY, objs, 300), 300);
	KUNIT_EXPECT_EQ(test, stats_of(cache).reserve_used, 5);
}

static void a_refill_is_a_miss_and_a_warm_magazine_has_none(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 64);
	struct objpool_stats cold, warm, refilled;

	keep_reaper_away(cache);
	churn(test, cache, 1000);
	cold = stats_of(cache);
	KUNIT_EXPECT_GT(test, cold.misses, 0);
	KUNIT_EXPECT_LT(test, cold.misses, cold.allocs / 4);

	for (int i = 0; i < 100; i++)
		churn(test, cache, 1);
	warm = stats_of(cache);
	KUNIT_EXPECT_EQ(test, warm.misses, cold.misses);

	/* No magazine holds so many, and the cache has no need to grow for them. */
	churn(test, cache, 600);
	refilled = stats_of(cache);
	KUNIT_EXPECT_EQ(test, refilled.peak_pages, warm.peak_pages);
	KUNIT_EXPECT_GT(test, refilled.misses, warm.misses);
}

/* Nobody reads the figures while the burst is held. */
static void the_peak_outlasts_a_burst(struct kunit *test)
{
	struct objpool_cache *cache = SOURCED(test, PAGE_SIZE);

	if (is_direct(store_of(test)))
		kunit_skip(test, "the cache is direct on this kernel");
	/* If the reaper noted a store's peak, the rest of the burst could pass in that jiffy. */
	keep_reaper_away(cache);
	churn(test, cache, 300);
	objpool_cache_shrink(cache);
	KUNIT_EXPECT_EQ(test, stats_of(cache).pages, 0);
	KUNIT_EXPECT_GE(test, stats_of(cache).peak_pages, 300);
	KUNIT_EXPECT_LE(test, stats_of(cache).peak_pages, 400);
}

/* The cache grows in the very jiffy in which it has noted its peak, and never again. */
static void the_peak_has_a_burst_that_follows_a_trim(struct kunit *test)
{
	struct objpool_cache *cache = SOURCED(test, PAGE_SIZE);
	void **objs;

	if (is_direct(store_of(test)))
		kunit_skip(test, "the cache is direct on this kernel");
	keep_reaper_away(cache);
	schedule_timeout_uninterruptible(1);
	churn(test, cache, 1);
	objpool_cache_shrink(cache);
	objs = take(test, cache, 40);

	schedule_timeout_uninterruptible(2);
	give(cache, objs, 40);
	objpool_cache_shrink(cache);
	KUNIT_EXPECT_GE(test, stats_of(cache).peak_pages, 40);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(exact_after_every_call, each_kind),
	KUNIT_CASE(slabs_and_pages_are_those_of_the_objects),
	KUNIT_CASE_PARAM(exact_after_all_cpus_raced, each_kind),
	KUNIT_CASE(the_fast_path_leaves_the_cache_unwritten),
	KUNIT_CASE_PARAM(only_the_limit_counts_as_refusing, each_source),
	KUNIT_CASE(a_heaps_limit_counts_as_refusing),
	KUNIT_CASE_PARAM(a_call_that_waits_counts_once_and_does_not_fail, each_source),
	KUNIT_CASE_PARAM(the_reserve_counts_only_when_it_is_needed, each_source),
	KUNIT_CASE(a_refill_is_a_miss_and_a_warm_magazine_has_none),
	KUNIT_CASE_PARAM(the_peak_outlasts_a_burst, each_source),
	KUNIT_CASE_PARAM(the_peak_has_a_burst_that_follows_a_trim, each_source),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_stats",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
