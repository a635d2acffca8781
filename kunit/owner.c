// SPDX-License-Identifier: GPL-2.0
/* The owner check, which every kind of free makes without debug mode. */

#include <linux/vmalloc.h>

#include "harness.h"

#define SIZE	400
#define PAINT	0x5a

struct item {
	char before[16];
	struct rcu_head rcu;
	char after[16];
};

static void free_single(struct objpool_cache *cache, struct item *item)
{
	objpool_cache_free(cache, item);
}

static void free_in_bulk(struct objpool_cache *cache, struct item *item)
{
	objpool_cache_free_bulk(cache, 1, (void **)&item);
}

static void free_by_rcu(struct objpool_cache *cache, struct item *item)
{
	objpool_cache_free_rcu(cache, item, rcu);
}

static void (*const frees[])(struct objpool_cache *cache, struct item *item) = {
	free_single, free_in_bulk, free_by_rcu,
};

/* Everything that the cache has to give is its own. */
static void expect_only_its_own(struct kunit *test, struct objpool_cache *cache)
{
	void **objs = take(test, cache, 300);

	for (int i = 0; i < 300; i++)
		KUNIT_ASSERT_PTR_EQ(test, objpool_cache_of(objs[i]), cache);
	give(cache, objs, 300);
}

/* The magazine is open and has room, so the stranger meets the inline path first. */
static void expect_refusal(struct kunit *test, struct objpool_cache *cache, void *stranger,
			   const char *what)
{
	memset(stranger, PAINT, sizeof(struct item));
	for (int f = 0; f < ARRAY_SIZE(frees); f++) {
		struct objpool_stats before;

		churn(test, cache, 1);
		before = stats_of(cache);
		frees[f](cache, stranger);
		KUNIT_EXPECT_EQ_MSG(test, stats_of(cache).errors, before.errors + 1, "%s, free %d",
				    what, f);
		KUNIT_EXPECT_EQ_MSG(test, stats_of(cache).frees, before.frees, "%s", what);
		expect_only_its_own(test, cache);

		EXPECT_SOUND(test, cache);
		KUNIT_EXPECT_EQ_MSG(test, stats_of(cache).errors, before.errors + 1, "%s", what);
		KUNIT_EXPECT_TRUE_MSG(test, filled_with(stranger, PAINT, sizeof(struct item)),
				      "%s, free %d", what, f);
	}
}

KUNIT_ARRAY_PARAM_DESC(kind, kinds, name);

static void another_caches_object_is_refused(struct kunit *test)
{
	struct objpool_cache *cache = cache_of_kind(test, SIZE);
	struct objpool_cache *home = make_cache(test, "home", sizeof(struct item), NULL);
	struct log_watch *log = watch_log(test);
	void *obj = take_one(test, home);

	allow_errors(test);
	expect_refusal(test, cache, obj, "home");
	KUNIT_EXPECT_EQ(test, lines_with(log, "belongs to home"), ARRAY_SIZE(frees));

	KUNIT_EXPECT_EQ(test, stats_of(home).active, 1);
	objpool_cache_free(home, obj);
	KUNIT_EXPECT_EQ(test, stats_of(home).errors, 0);
}

KUNIT_DEFINE_ACTION_WRAPPER(release_vmalloc, vfree, const void *);

static void other_memory_is_refused(struct kunit *test)
{
	struct objpool_cache *cache = cache_of_kind(test, SIZE);
	void *mapped = vmalloc(PAGE_SIZE);
	static struct item in_data;
	struct item on_stack;

	KUNIT_ASSERT_NOT_NULL(test, mapped);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, release_vmalloc, mapped), 0);
	allow_errors(test);
	expect_refusal(test, cache, scratch(test, SIZE), "kmalloc");
	expect_refusal(test, cache, scratch(test, SZ_32K), "pages");
	expect_refusal(test, cache, mapped, "vmalloc");
	expect_refusal(test, cache, &on_stack, "stack");
	expect_refusal(test, cache, &in_data, "data");
}

/* At every place, since the array is pushed several objects at a time. */
static void the_rest_of_a_bulk_is_freed(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, SIZE);
	void *stranger = take_one(test, CACHE(test, SIZE));

	allow_errors(test);
	for (int at = 0; at < 11; at++) {
		void **objs = obj_array(test, 11);

		KUNIT_ASSERT_EQ(test, take_up_to(cache, GFP_KERNEL, objs, 10), 10);
		objs[10] = objs[at];
		objs[at] = stranger;
		objpool_cache_free_bulk(cache, 11, objs);
		KUNIT_ASSERT_EQ(test, stats_of(cache).errors, at + 1);
		KUNIT_ASSERT_EQ(test, stats_of(cache).active, 0);
	}
	expect_only_its_own(test, cache);
}

/* Two caches take single pages by turns, so each has the other's where its usual slab would be. */
static void a_small_slab_does_not_answer_for_its_neighbours(struct kunit *test)
{
	struct objpool_cache *caches[] = { CACHE(test, PAGE_SIZE / 2), CACHE(test, PAGE_SIZE / 2) };
	const int n = 400;
	void **objs = obj_array(test, n);

	deny_pages(test, 1);
	for (int i = 0; i < n; i++)
		objs[i] = objpool_cache_alloc(caches[i % 2], GFP_KERNEL);
	allow_pages();

	allow_errors(test);
	for (int i = 0; i < n; i++)
		objpool_cache_free(caches[!(i % 2)], objs[i]);
	for (int i = 0; i < n; i++)
		objpool_cache_free(caches[i % 2], objs[i]);
	for (int c = 0; c < 2; c++) {
		KUNIT_EXPECT_EQ(test, stats_of(caches[c]).errors, n / 2);
		KUNIT_EXPECT_EQ(test, stats_of(caches[c]).frees, n / 2);
	}
}

static void a_page_that_was_given_back_is_refused(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, PAGE_SIZE);
	void **objs = take(test, cache, 40);

	give(cache, objs, 38);
	objpool_cache_shrink(cache);
	objpool_cache_free(cache, objs[38]);
	KUNIT_ASSERT_NULL(test, objpool_cache_of(objs[0]));

	allow_errors(test);
	objpool_cache_free(cache, objs[0]);
	KUNIT_EXPECT_EQ(test, stats_of(cache).errors, 1);
	KUNIT_EXPECT_EQ(test, stats_of(cache).active, 1);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(another_caches_object_is_refused, kind_gen_params),
	KUNIT_CASE_PARAM(other_memory_is_refused, kind_gen_params),
	KUNIT_CASE(the_rest_of_a_bulk_is_freed),
	KUNIT_CASE(a_small_slab_does_not_answer_for_its_neighbours),
	KUNIT_CASE(a_page_that_was_given_back_is_refused),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_owner",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
