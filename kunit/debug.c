// SPDX-License-Identifier: GPL-2.0
/* Debug mode: each mistake is counted once, and the cache keeps working. */

#include <linux/vmalloc.h>

#include "harness.h"

static const struct kind debug_kinds[] = {
	{ "plain", { .flags = OBJPOOL_DEBUG } },
	{ "typesafe", { .flags = OBJPOOL_DEBUG | OBJPOOL_TYPESAFE_BY_RCU } },
	{ "fixed", { .flags = OBJPOOL_DEBUG, .reserve = 300, .limit = 300 } },
};

KUNIT_ARRAY_PARAM_DESC(kind, debug_kinds, name);

/* @cache has counted @errors and has @live objects, and goes on without counting more. */
static void expect_caught(struct kunit *test, struct objpool_cache *cache, u64 errors,
			  unsigned long live)
{
	size_t size = objpool_cache_size(cache);
	void **objs;

	allow_errors(test);
	KUNIT_EXPECT_EQ(test, stats_of(cache).errors, errors);
	KUNIT_EXPECT_EQ(test, stats_of(cache).active, live);
	objs = take(test, cache, 100);
	expect_disjoint(test, objs, 100, size);
	for (int i = 0; i < 100; i++) {
		KUNIT_ASSERT_PTR_EQ(test, objpool_cache_of(objs[i]), cache);
		memset(objs[i], 0xee, size);
	}
	give(cache, objs, 100);
	EXPECT_SOUND(test, cache);
	KUNIT_EXPECT_EQ(test, stats_of(cache).errors, errors);
}

static void double_free(struct kunit *test)
{
	struct objpool_cache *cache = cache_of_kind(test, 64);
	void **objs = take(test, cache, 200);

	give(cache, objs + 1, 199);
	objpool_cache_free(cache, objs[199]);
	move_to(test, TEST_CPUS - 1);
	objpool_cache_free(cache, objs[1]);
	expect_caught(test, cache, 2, 1);
}

static void double_free_within_a_bulk(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 64, .flags = OBJPOOL_DEBUG);
	void **objs = take(test, cache, 3);
	void *twice[] = { objs[0], objs[1], objs[0], objs[2] };

	objpool_cache_free_bulk(cache, ARRAY_SIZE(twice), twice);
	expect_caught(test, cache, 1, 0);
}

static void double_free_through_rcu(struct kunit *test)
{
	struct { unsigned long key; struct rcu_head rcu; } *obj;
	struct objpool_cache *cache = CACHE(test, sizeof(*obj), .flags = OBJPOOL_DEBUG);

	obj = take_one(test, cache);
	rcu_read_lock();
	objpool_cache_free_rcu(cache, obj, rcu);
	objpool_cache_free_rcu(cache, obj, rcu);
	objpool_cache_free(cache, obj);
	rcu_read_unlock();
	EXPECT_SOUND(test, cache);
	expect_caught(test, cache, 2, 0);
}

static void free_after_reset(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 64, .flags = OBJPOOL_DEBUG);
	void *obj = take_one(test, cache);

	objpool_cache_reset(cache);
	objpool_cache_free(cache, obj);
	expect_caught(test, cache, 1, 0);
}

static void free_to_the_wrong_cache(struct kunit *test)
{
	struct objpool_cache *cache = cache_of_kind(test, 64), *owner = CACHE(test, 64);
	void *obj = memset(take_one(test, owner), 9, 64);

	objpool_cache_free(cache, obj);
	expect_caught(test, cache, 1, 0);
	KUNIT_EXPECT_TRUE(test, filled_with(obj, 9, 64));
	objpool_cache_free(owner, obj);
	expect_caught(test, owner, 0, 0);
}

static void interior_pointer(struct kunit *test)
{
	struct objpool_cache *cache = cache_of_kind(test, 64);
	void *obj = take_one(test, cache);

	objpool_cache_free(cache, obj + 1);
	objpool_cache_free(cache, obj + 32);
	objpool_cache_free(cache, obj - 8);
	expect_caught(test, cache, 3, 1);
	objpool_cache_free(cache, obj);
	expect_caught(test, cache, 3, 0);
}

static void pointers_that_are_not_ours(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 64, .flags = OBJPOOL_DEBUG);
	static u64 in_module[8];
	u64 on_stack[8] = {};
	void *strangers[] = {
		scratch(test, 64), scratch(test, SZ_64K), on_stack, in_module, vzalloc(PAGE_SIZE),
		ZERO_SIZE_PTR, ERR_PTR(-ENOMEM), LIST_POISON1,
	};

	for (int i = 0; i < ARRAY_SIZE(strangers); i++)
		objpool_cache_free(cache, strangers[i]);
	expect_caught(test, cache, ARRAY_SIZE(strangers), 0);
	for (int i = 0; i < 5; i++)
		KUNIT_EXPECT_TRUE(test, filled_with(strangers[i], 0, 64));
	vfree(strangers[4]);
}

static void one_byte_outside(struct kunit *test, bool after)
{
	static const size_t sizes[] = { 1, 13, 64, PAGE_SIZE };

	for (int s = 0; s < ARRAY_SIZE(sizes); s++) {
		struct objpool_cache *cache = cache_of_kind(test, sizes[s]);
		void *obj = take_one(test, cache);

		scribble(after ? obj + sizes[s] : obj - 1);
		objpool_cache_free(cache, obj);
		expect_caught(test, cache, 1, stats_of(cache).active);
	}
}

static void overrun_by_one_byte(struct kunit *test)
{
	one_byte_outside(test, true);
}

static void underrun_by_one_byte(struct kunit *test)
{
	one_byte_outside(test, false);
}

static void write_after_free(struct kunit *test)
{
	static const size_t offsets[] = { 0, 50, 99 };

	for (int i = 0; i < ARRAY_SIZE(offsets); i++) {
		struct objpool_cache *cache = CACHE(test, 100, .flags = OBJPOOL_DEBUG);
		void **objs = take(test, cache, 2);

		objpool_cache_free(cache, objs[0]);
		scribble(objs[0] + offsets[i]);
		churn(test, cache, stats_of(cache).total);
		expect_caught(test, cache, 1, 1);
	}
}

static void write_after_free_to_a_slot_never_used_again(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 100, .flags = OBJPOOL_DEBUG);
	void *obj = take_one(test, cache);

	objpool_cache_free(cache, obj);
	scribble(obj + 50);
	objpool_cache_shrink(cache);
	expect_caught(test, cache, 1, 0);
}

struct mistake {
	struct objpool_cache *cache;
	void *obj;
};

static void free_twice(void *arg)
{
	struct mistake *mistake = arg;

	objpool_cache_free(mistake->cache, mistake->obj);
	objpool_cache_free(mistake->cache, mistake->obj);
}

KUNIT_ARRAY_PARAM_DESC(context, contexts, name);

static void caught_in_any_context(struct kunit *test)
{
	const struct context *context = test->param_value;
	struct objpool_cache *cache = CACHE(test, 64, .flags = OBJPOOL_DEBUG);
	struct mistake mistake = { cache, take_one(test, cache) };

	context->run(test, free_twice, &mistake);
	expect_caught(test, cache, 1, 0);
}

static void reports_are_rate_limited_and_counts_are_not(struct kunit *test)
{
	struct objpool_cache *noisy = make_cache(test, "noisy", 64, &debug_kinds[0].args);
	struct objpool_cache *quiet = make_cache(test, "quiet", 64, &debug_kinds[0].args);
	struct log_watch *log = watch_log(test);

	for (int i = 0; i < 100; i++)
		objpool_cache_free(noisy, log);
	objpool_cache_free(quiet, log);
	KUNIT_EXPECT_GT(test, lines_with(log, "objpool: noisy: "), 0);
	KUNIT_EXPECT_LT(test, lines_with(log, "objpool: noisy: "), 50);
	KUNIT_EXPECT_EQ(test, lines_with(log, "objpool: quiet: "), 1);
	expect_caught(test, noisy, 100, 0);
}

#define PARAMETER	"module/objpool/parameters/debug"

static void the_module_parameter_covers_later_caches(struct kunit *test)
{
	struct objpool_cache *cache;
	void *obj;

	KUNIT_ASSERT_EQ(test, write_file(test, "sysfs", PARAMETER, "1\n"), 0);
	cache = objpool_cache_create(test->name, 64, NULL);
	KUNIT_EXPECT_EQ(test, write_file(test, "sysfs", PARAMETER, "0\n"), 0);
	KUNIT_ASSERT_NOT_NULL(test, cache);

	obj = take_one(test, cache);
	objpool_cache_free(cache, obj + 8);
	objpool_cache_free(cache, obj);
	expect_caught(test, cache, 1, 0);
	objpool_cache_destroy(cache);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(double_free, kind_gen_params),
	KUNIT_CASE(double_free_within_a_bulk),
	KUNIT_CASE(double_free_through_rcu),
	KUNIT_CASE(free_after_reset),
	KUNIT_CASE_PARAM(free_to_the_wrong_cache, kind_gen_params),
	KUNIT_CASE_PARAM(interior_pointer, kind_gen_params),
	KUNIT_CASE(pointers_that_are_not_ours),
	KUNIT_CASE_PARAM(overrun_by_one_byte, kind_gen_params),
	KUNIT_CASE_PARAM(underrun_by_one_byte, kind_gen_params),
	KUNIT_CASE(write_after_free),
	KUNIT_CASE(write_after_free_to_a_slot_never_used_again),
	KUNIT_CASE_PARAM(caught_in_any_context, context_gen_params),
	KUNIT_CASE(reports_are_rate_limited_and_counts_are_not),
	KUNIT_CASE(the_module_parameter_covers_later_caches),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_debug",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
