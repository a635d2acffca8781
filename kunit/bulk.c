// SPDX-License-Identifier: GPL-2.0
/* The bulk calls. */

#include "harness.h"

static void any_count(struct kunit *test)
{
	static const size_t counts[] = { 0, 1, 2, 16, 63, 64, 125, 126, 127, KIND_ROOM };
	struct objpool_cache *cache = cache_of_kind(test, 40);
	u64 sum = 0;

	for (int i = 0; i < ARRAY_SIZE(counts); i++) {
		size_t n = counts[i];
		void **objs = obj_array(test, n + 1);

		objs[n] = test;
		KUNIT_ASSERT_TRUE(test, objpool_cache_alloc_bulk(cache, GFP_KERNEL, n, objs));
		KUNIT_EXPECT_PTR_EQ(test, objs[n], (void *)test);
		KUNIT_EXPECT_EQ(test, stats_of(cache).active, n);
		expect_disjoint(test, objs, n, 40);
		for (size_t j = 0; j < n; j++)
			fill(objs[j], 0xff, 40);
		objpool_cache_free_bulk(cache, n, objs);
		sum += n;
	}
	KUNIT_EXPECT_EQ(test, stats_of(cache).allocs, sum);
	KUNIT_EXPECT_EQ(test, stats_of(cache).frees, sum);
}

static void free_skips_null_and_keeps_the_array(struct kunit *test)
{
	struct objpool_cache *cache = cache_of_kind(test, 64);
	void **objs = take(test, cache, 300), **copy = obj_array(test, 300);
	void **kept = give_later(test, cache, obj_array(test, 24), 24);

	/* Runs of every length up to 23 lie between the gaps. */
	for (int i = 0, run = 0; i < 300; i += ++run)
		swap(objs[i], kept[run]);
	memcpy(copy, objs, 300 * sizeof(*objs));
	objpool_cache_free_bulk(cache, 300, objs);
	KUNIT_EXPECT_EQ(test, memcmp(objs, copy, 300 * sizeof(*objs)), 0);
	KUNIT_EXPECT_EQ(test, stats_of(cache).active, 24);
	KUNIT_EXPECT_EQ(test, stats_of(cache).frees, 276);
}

static void all_or_nothing(struct kunit *test)
{
	struct objpool_cache *cache = cache_of_kind(test, 256);
	const struct kind *kind = test->param_value;
	struct objpool_stats before, after;
	size_t room;
	void **objs;

	hold(test, cache, 50);
	objpool_cache_fail_grow(cache, true);
	before = stats_of(cache);
	room = min_not_zero(before.total, kind->args.limit) - 50;
	objs = obj_array(test, room + 1);

	KUNIT_EXPECT_FALSE(test, objpool_cache_alloc_bulk(cache, GFP_TRY, room + 1, objs));
	after = stats_of(cache);
	KUNIT_EXPECT_EQ(test, after.active, 50);
	KUNIT_EXPECT_EQ(test, after.allocs, before.allocs);
	KUNIT_EXPECT_EQ(test, after.frees, before.frees);
	KUNIT_EXPECT_EQ(test, after.failures, 1);

	KUNIT_ASSERT_TRUE(test, objpool_cache_alloc_bulk(cache, GFP_TRY, room, objs));
	expect_disjoint(test, objs, room, 256);
	give(cache, objs, room);
}

static void mixes_with_single_calls_and_other_cpus(struct kunit *test)
{
	struct objpool_cache *cache = SOURCED(test, 64);
	void **objs = obj_array(test, 2000);

	for (unsigned int cpu = 0; cpu < TEST_CPUS; cpu++) {
		KUNIT_ASSERT_TRUE(test, objpool_cache_alloc_bulk(cache, GFP_KERNEL, 1000, objs));
		KUNIT_ASSERT_EQ(test, take_up_to(cache, GFP_KERNEL, objs + 1000, 1000), 1000);
		expect_disjoint(test, objs, 2000, 64);
		move_to(test, (cpu + 1) % TEST_CPUS);
		give(cache, objs, 500);
		objpool_cache_free_bulk(cache, 1500, objs + 500);
		KUNIT_EXPECT_EQ(test, stats_of(cache).active, 0);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(any_count, each_kind),
	KUNIT_CASE_PARAM(free_skips_null_and_keeps_the_array, each_kind),
	KUNIT_CASE_PARAM(all_or_nothing, each_kind),
	KUNIT_CASE_PARAM(mixes_with_single_calls_and_other_cpus, each_source),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_bulk",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
