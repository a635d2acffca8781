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

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(exact_after_every_call, each_kind),
	KUNIT_CASE(slabs_and_pages_are_those_of_the_objects),
	KUNIT_CASE_PARAM(exact_after_all_cpus_raced, each_kind),
	KUNIT_CASE(the_fast_path_leaves_the_cache_unwritten),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_stats",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
