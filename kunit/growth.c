// SPDX-License-Identifier: GPL-2.0
/* Slabs: when a cache makes one, how large, and what happens when it cannot. */

#include <linux/uaccess.h>

#include "harness.h"

static void a_few_objects_hold_one_page(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 64);

	KUNIT_EXPECT_EQ(test, stats_of(cache).pages, 0);
	take(test, cache, 10);
	KUNIT_EXPECT_EQ(test, stats_of(cache).pages, 1);
	KUNIT_EXPECT_EQ(test, stats_of(cache).slabs, 1);
}

static void the_last_freed_is_the_next_used(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 64);
	void **objs = take(test, cache, 5);

	objpool_cache_free(cache, objs[1]);
	objpool_cache_free(cache, objs[3]);
	KUNIT_EXPECT_PTR_EQ(test, take_one(test, cache), objs[3]);
	KUNIT_EXPECT_PTR_EQ(test, take_one(test, cache), objs[1]);
}

static void freed_slots_are_used_before_growing(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 64);
	void **objs = take(test, cache, 1500);
	unsigned long pages = stats_of(cache).pages;

	for (int i = 0; i < 1500; i += 2)
		objpool_cache_free(cache, objs[i]);
	for (int i = 0; i < 1500; i += 2)
		objs[i] = take_one(test, cache);
	KUNIT_EXPECT_EQ(test, stats_of(cache).pages, pages);
	expect_disjoint(test, objs, 1500, 64);
}

/* Objects that only ever travel from one CPU to another must find their way back. */
static void a_consumer_feeds_its_producer(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 64);

	for (int round = 0; round < 12; round++) {
		void **objs = take(test, cache, 500);

		move_to(test, round % 2 ? 1 : TEST_CPUS - 1);
		give(cache, objs, 500);
		move_to(test, 0);
	}
	KUNIT_EXPECT_LT(test, stats_of(cache).total, 12 * 500 / 2);
}

static void a_slab_is_as_small_as_its_objects_allow(struct kunit *test)
{
	static const struct { size_t size; unsigned int order; } rows[] = {
		{ 8, 0 }, { 64, 0 }, { 192, 0 }, { PAGE_SIZE / 4 - 16, 2 }, { PAGE_SIZE, 3 },
	};

	need_cpus(test);
	for (int r = 0; r < ARRAY_SIZE(rows); r++) {
		struct objpool_cache *cache = CACHE(test, rows[r].size);
		unsigned long seen = 0;

		for (int i = 0; i < 600; i++)
			seen |= BIT(slab_order(take_one(test, cache)));
		KUNIT_EXPECT_EQ_MSG(test, seen, BIT(rows[r].order), "size %zu", rows[r].size);
	}
}

static void objects_pack_perfectly(struct kunit *test)
{
	if (IS_ENABLED(CONFIG_KASAN))
		kunit_skip(test, "KASAN needs red zones");
	for (size_t size = 8; size <= SZ_64K; size *= 2) {
		struct objpool_cache *cache = CACHE(test, size);

		take(test, cache, SZ_128K / size);
		KUNIT_EXPECT_EQ(test, stats_of(cache).total * size,
				stats_of(cache).pages * PAGE_SIZE);
	}
}

static void falls_back_to_the_smallest_order(struct kunit *test)
{
	static const size_t sizes[] = { PAGE_SIZE / 4, PAGE_SIZE + 8 };

	for (int s = 0; s < ARRAY_SIZE(sizes); s++) {
		struct objpool_cache *cache = CACHE(test, sizes[s]);
		unsigned int order = get_order(sizes[s]);
		void **objs = obj_array(test, 60);
		size_t got;

		deny_pages(test, order + 1);
		got = take_up_to(cache, GFP_KERNEL, objs, 60);
		allow_pages();
		KUNIT_ASSERT_EQ(test, got, 60);
		KUNIT_EXPECT_EQ(test, stats_of(cache).pages, stats_of(cache).slabs << order);
		KUNIT_EXPECT_EQ(test, stats_of(cache).failures, 0);

		/* The shortage is not remembered for good. */
		take(test, cache, 300);
		KUNIT_EXPECT_GT(test, stats_of(cache).pages, stats_of(cache).slabs << order);
	}
}

static void out_of_memory_loses_nothing(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 256);
	void **held = take(test, cache, 100), **rest = obj_array(test, 1000);
	unsigned long total = stats_of(cache).total;
	size_t got;

	objpool_cache_fail_grow(cache, true);
	got = take_up_to(cache, GFP_KERNEL | __GFP_NOWARN, rest, 1000);
	KUNIT_EXPECT_EQ(test, 100 + got, total);
	KUNIT_EXPECT_EQ(test, stats_of(cache).active, total);
	KUNIT_EXPECT_EQ(test, stats_of(cache).failures, 1);

	objpool_cache_free(cache, held[0]);
	KUNIT_EXPECT_PTR_EQ(test, take_one(test, cache), held[0]);
	objpool_cache_fail_grow(cache, false);
	take(test, cache, 100);
	KUNIT_EXPECT_EQ(test, stats_of(cache).failures, 1);
}

static void padding_never_raises_a_large_order(struct kunit *test)
{
	static const unsigned int flags[] = { 0, OBJPOOL_DEBUG, OBJPOOL_TYPESAFE_BY_RCU };

	for (int f = 0; f < ARRAY_SIZE(flags); f++) {
		for (size_t size = SZ_64K; size <= OBJPOOL_MAX_SIZE; size *= 2) {
			struct objpool_cache *cache = CACHE(test, size, .flags = flags[f]);

			KUNIT_EXPECT_EQ_MSG(test, slab_order(take_one(test, cache)),
					    get_order(size), "flags %#x", flags[f]);
		}
	}
}

static void a_large_object_fails_cleanly(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, SZ_512K, .flags = OBJPOOL_DEBUG);
	void *obj;

	deny_pages(test, get_order(SZ_512K));
	obj = objpool_cache_alloc(cache, GFP_KERNEL);
	allow_pages();
	KUNIT_EXPECT_NULL(test, obj);
	KUNIT_EXPECT_EQ(test, stats_of(cache).failures, 1);
	KUNIT_EXPECT_EQ(test, stats_of(cache).pages, 0);
	churn(test, cache, 1);
}

static void usercopy_across_a_page_boundary(struct kunit *test)
{
	const size_t size = PAGE_SIZE * 3 / 4;
	struct objpool_cache *cache = CACHE(test, size);
	void **objs = take(test, cache, 20);
	void __user *buf = user_page(test);
	unsigned int crossing = 0;

	for (int i = 0; i < 20; i++) {
		/* A constant length would skip the hardened check. */
		size_t len = objpool_cache_size(cache);

		crossing += offset_in_page(objs[i]) + size > PAGE_SIZE;
		memset(objs[i], i + 1, size);
		KUNIT_ASSERT_EQ(test, copy_to_user(buf, objs[i], len), 0);
		memset(objs[i], 0, size);
		KUNIT_ASSERT_EQ(test, copy_from_user(objs[i], buf, len), 0);
		KUNIT_EXPECT_TRUE(test, filled_with(objs[i], i + 1, size));
	}
	KUNIT_EXPECT_GT(test, crossing, 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_few_objects_hold_one_page),
	KUNIT_CASE(the_last_freed_is_the_next_used),
	KUNIT_CASE(freed_slots_are_used_before_growing),
	KUNIT_CASE(a_consumer_feeds_its_producer),
	KUNIT_CASE(a_slab_is_as_small_as_its_objects_allow),
	KUNIT_CASE(objects_pack_perfectly),
	KUNIT_CASE(falls_back_to_the_smallest_order),
	KUNIT_CASE(out_of_memory_loses_nothing),
	KUNIT_CASE(padding_never_raises_a_large_order),
	KUNIT_CASE(a_large_object_fails_cleanly),
	KUNIT_CASE(usercopy_across_a_page_boundary),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_growth",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
