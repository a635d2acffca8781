// SPDX-License-Identifier: GPL-2.0
/* The files of objpool.d/ that make a cache's allocations fail. */

#include "harness.h"

static int try_set(struct kunit *test, const char *knob, const char *value)
{
	const char *path = detail_path(test, test->name, knob);

	KUNIT_ASSERT_NOT_NULL(test, path);
	return write_file(test, "debugfs", path, value);
}

static void set(struct kunit *test, const char *knob, const char *value)
{
	KUNIT_ASSERT_EQ(test, try_set(test, knob, value), 0);
}

/* Make 12 calls, and return a mask of those that failed. */
static unsigned int failing_calls(struct objpool_cache *cache)
{
	unsigned int failed = 0;

	for (int call = 0; call < 12; call++) {
		void *obj = objpool_cache_alloc(cache, GFP_TRY);

		failed |= !obj << call;
		objpool_cache_free(cache, obj);
	}
	return failed;
}

static void fail_every(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 64), *other = make_cache(test, "other", 64, NULL);

	churn(test, cache, 10);		/* even with objects at hand */
	set(test, "fail_every", "4\n");
	KUNIT_EXPECT_EQ(test, failing_calls(cache), BIT(3) | BIT(7) | BIT(11));
	KUNIT_EXPECT_EQ(test, failing_calls(other), 0);
	KUNIT_EXPECT_STREQ(test, "4\n", read_file(test, "debugfs",
						  detail_path(test, test->name, "fail_every")));
	set(test, "fail_every", "1");
	KUNIT_EXPECT_EQ(test, failing_calls(cache), GENMASK(11, 0));
	set(test, "fail_every", "0");
	KUNIT_EXPECT_EQ(test, failing_calls(cache), 0);
	KUNIT_EXPECT_EQ(test, stats_of(cache).failures, 3 + 12);
}

static void fail_nth(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 64, .limit = 1);

	set(test, "fail_nth", "5\n");
	KUNIT_EXPECT_EQ(test, failing_calls(cache), BIT(4));
	set(test, "fail_nth", "1");
	KUNIT_EXPECT_EQ(test, failing_calls(cache), BIT(0));
	set(test, "fail_nth", "3");
	set(test, "fail_nth", "0");
	KUNIT_EXPECT_EQ(test, failing_calls(cache), 0);
}

static void every_kind_of_call_fails(struct kunit *test)
{
	struct objpool_cache *cache = SOURCED(test, 64);
	void *objs[4];

	churn(test, cache, 10);
	set(test, "fail_every", "1");
	if (!is_opaque(store_of(test)))
		KUNIT_EXPECT_NULL(test, objpool_cache_zalloc(cache, GFP_KERNEL));
	KUNIT_EXPECT_NULL(test, objpool_cache_alloc(cache, OBJPOOL_GFP_ANY));
	KUNIT_EXPECT_NULL(test, objpool_cache_alloc_node(cache, GFP_KERNEL, 0));
	KUNIT_EXPECT_FALSE(test, objpool_cache_alloc_bulk(cache, GFP_KERNEL, 4, objs));
	KUNIT_EXPECT_EQ(test, stats_of(cache).active, 0);
}

/* Their callers have no error path to test. */
static void calls_that_cannot_fail_are_spared(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 64, .reserve = 2);

	set(test, "fail_every", "1");
	KUNIT_EXPECT_NOT_NULL(test, objpool_cache_alloc(cache, GFP_KERNEL));
	KUNIT_EXPECT_NOT_NULL(test, objpool_cache_alloc(cache, GFP_KERNEL | __GFP_NOFAIL));
}

static void fail_grow(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 64);

	set(test, "fail_grow", "Y\n");
	KUNIT_EXPECT_EQ(test, failing_calls(cache), GENMASK(11, 0));
	set(test, "fail_grow", "n");
	take_one(test, cache);
	set(test, "fail_grow", "1");
	KUNIT_EXPECT_EQ(test, failing_calls(cache), 0);
}

static void nonsense_is_refused(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 64);

	KUNIT_EXPECT_LT(test, try_set(test, "fail_every", "often"), 0);
	KUNIT_EXPECT_LT(test, try_set(test, "fail_nth", "-1"), 0);
	KUNIT_EXPECT_EQ(test, failing_calls(cache), 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(fail_every),
	KUNIT_CASE(fail_nth),
	KUNIT_CASE_PARAM(every_kind_of_call_fails, each_source),
	KUNIT_CASE(calls_that_cannot_fail_are_spared),
	KUNIT_CASE(fail_grow),
	KUNIT_CASE(nonsense_is_refused),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_inject",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
