// SPDX-License-Identifier: GPL-2.0
/* The checks that are always on. */

#include <linux/kasan.h>

#include "harness.h"

#define SIZE	64

/* Take every slot that @cache has left: each once, and none that is already in @held. */
static void expect_no_double_hand_out(struct kunit *test, struct objpool_cache *cache,
				      void **held, size_t n)
{
	size_t total = stats_of(cache).total, got;
	void **objs = memcpy(obj_array(test, n + total), held, n * sizeof(*held));

	objpool_cache_fail_grow(cache, true);
	got = take_up_to(cache, GFP_TRY, objs + n, total);
	objpool_cache_fail_grow(cache, false);
	expect_disjoint(test, objs, n + got, SIZE);
	for (size_t i = n; i < n + got; i++)
		KUNIT_ASSERT_PTR_EQ(test, objpool_cache_of(objs[i]), cache);
	give(cache, objs + n, got);
}

KUNIT_ARRAY_PARAM_DESC(kind, kinds, name);

/* At every depth, since the first free may be the one that fills or flushes a magazine. */
static void immediate_double_free(struct kunit *test)
{
	struct objpool_cache *cache = cache_of_kind(test, SIZE);
	void **objs = take(test, cache, 301);

	allow_errors(test);
	for (int i = 1; i <= 300; i++) {
		objpool_cache_free(cache, objs[i]);
		objpool_cache_free(cache, objs[i]);
		KUNIT_ASSERT_EQ(test, stats_of(cache).errors, i);
		KUNIT_ASSERT_EQ(test, stats_of(cache).frees, i);
	}
	expect_no_double_hand_out(test, cache, objs, 1);
}

/* At every place, since the array is pushed several objects at a time. */
static void immediate_double_free_in_a_bulk(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, SIZE);
	void **kept = take(test, cache, 1);

	allow_errors(test);
	for (int at = 1; at <= 10; at++) {
		void **objs = obj_array(test, 11);

		KUNIT_ASSERT_EQ(test, take_up_to(cache, GFP_KERNEL, objs, 10), 10);
		objs[10] = objs[at];
		objs[at] = objs[at - 1];
		objpool_cache_free_bulk(cache, 11, objs);
		KUNIT_ASSERT_EQ(test, stats_of(cache).errors, at);
		KUNIT_ASSERT_EQ(test, stats_of(cache).active, 1);
	}
	expect_no_double_hand_out(test, cache, kept, 1);
}

/* The last of these frees is the one that fills the reserve. */
static void immediate_double_free_to_a_short_reserve(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, SZ_32K, .reserve = 4);
	void **objs;

	allow_errors(test);
	objpool_cache_fail_grow(cache, true);
	objs = take(test, cache, 4);
	for (int i = 0; i < 4; i++) {
		objpool_cache_free(cache, objs[i]);
		objpool_cache_free(cache, objs[i]);
		KUNIT_ASSERT_EQ(test, stats_of(cache).errors, i + 1);
	}
	expect_no_double_hand_out(test, cache, objs, 0);
}

/* This one is caught only in its slab, after it has come off the books. So they are wrong. */
static void a_late_double_free_does_not_use_up_the_limit(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, SZ_32K, .limit = 1000);
	void **objs = take(test, disown(test, cache), 2);

	give(cache, objs, 2);
	objpool_cache_free(cache, objs[0]);
	objpool_cache_shrink(cache);
	KUNIT_EXPECT_EQ(test, stats_of(cache).errors, 1);
	KUNIT_EXPECT_EQ(test, take_up_to(cache, GFP_TRY, objs, 2), 2);
	give(cache, objs, 2);
	objpool_cache_destroy(cache);
}

/* Leave the first of 20 objects live, and the others on their slab's free list. */
static void **make_free_list(struct kunit *test, struct objpool_cache *cache)
{
	void **objs = take(test, cache, 20);

	for (int i = 0; i < 20; i++)
		memset(objs[i], 0, SIZE);
	give(cache, objs + 1, 19);
	EXPECT_SOUND(test, cache);
	return objs;
}

static unsigned long peek(const void *obj)
{
	return READ_ONCE_NOCHECK(*(unsigned long *)obj);
}

static void poke(void *obj, unsigned long value)
{
	kasan_disable_current();
	WRITE_ONCE(*(unsigned long *)obj, value);
	kasan_enable_current();
}

static void a_corrupt_link_is_never_followed(struct kunit *test)
{
	allow_errors(test);
	for (int way = 0; way < 5; way++) {
		struct objpool_cache *cache = CACHE(test, SIZE);
		void **objs = make_free_list(test, cache);
		const unsigned long forgeries[] = {
			0,
			(unsigned long)objs[0],
			(unsigned long)scratch(test, SIZE),
			peek(objs[5]),		/* a real link, from another object */
			peek(objs[10]) ^ BIT(BITS_PER_LONG - 9),
		};

		poke(objs[10], forgeries[way]);
		expect_no_double_hand_out(test, cache, objs, 1);
		KUNIT_EXPECT_EQ_MSG(test, stats_of(cache).errors, 1, "forgery %d", way);

		/* The cache goes on, and gets even that slab back. */
		churn(test, cache, 200);
		objpool_cache_free(cache, objs[0]);
		objpool_cache_shrink(cache);
		KUNIT_EXPECT_EQ_MSG(test, stats_of(cache).pages, 0, "forgery %d", way);
		KUNIT_EXPECT_EQ_MSG(test, stats_of(cache).errors, 1, "forgery %d", way);
	}
}

static void the_validator_sees_a_corrupt_link(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, SIZE);
	void **objs = make_free_list(test, cache);
	unsigned long link = peek(objs[10]);

	poke(objs[10], ~link);
	KUNIT_EXPECT_NOT_NULL(test, objpool_cache_check(cache));
	poke(objs[10], link);
}

static void a_link_reveals_nothing(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, SIZE);
	void **objs = make_free_list(test, cache);

	for (int i = 1; i < 20; i++) {
		KUNIT_EXPECT_GT(test, peek(objs[i]), SZ_64K);
		KUNIT_EXPECT_NULL(test, objpool_cache_of((void *)peek(objs[i])));
	}
	/* Nor is it left for the next owner. */
	take(test, cache, stats_of(cache).total - 1);
	for (int i = 1; i < 20; i++)
		KUNIT_EXPECT_EQ(test, peek(objs[i]), 0);
}

static void slots_come_in_a_shuffled_order(struct kunit *test)
{
	unsigned int neighbours = 0, repeats = 0;
	void **previous = NULL;

	if (!IS_ENABLED(CONFIG_SLAB_FREELIST_RANDOM))
		kunit_skip(test, "slab does not shuffle in this kernel");
	for (int round = 0; round < 20; round++) {
		void **objs = take(test, CACHE(test, SIZE), 40);

		for (int i = 1; i < 40; i++) {
			neighbours += abs(objs[i] - objs[i - 1]) < 2 * SIZE;
			repeats += previous &&
				   offset_in_page(objs[i]) == offset_in_page(previous[i]);
		}
		previous = objs;
	}
	/* Chance gives about 30 of each, and a fixed order over 700. */
	KUNIT_EXPECT_LT(test, neighbours, 300);
	KUNIT_EXPECT_LT(test, repeats, 300);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(immediate_double_free, kind_gen_params),
	KUNIT_CASE(immediate_double_free_in_a_bulk),
	KUNIT_CASE(immediate_double_free_to_a_short_reserve),
	KUNIT_CASE(a_late_double_free_does_not_use_up_the_limit),
	KUNIT_CASE(a_corrupt_link_is_never_followed),
	KUNIT_CASE(the_validator_sees_a_corrupt_link),
	KUNIT_CASE(a_link_reveals_nothing),
	KUNIT_CASE(slots_come_in_a_shuffled_order),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_hardening",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
