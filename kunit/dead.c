// SPDX-License-Identifier: GPL-2.0
/* Calls on a cache or a heap that was destroyed with live objects. */

#include "harness.h"

#define SURVIVORS	6

struct item {
	struct rcu_head rcu;
	char body[48];
};

KUNIT_ARRAY_PARAM_DESC(kind, kinds, name);

static struct objpool_cache *dead_cache(struct kunit *test, struct item **items)
{
	unsigned long before = objpool_pages_held();
	struct objpool_cache *cache = cache_of_kind(test, sizeof(struct item));

	for (int i = 0; i < SURVIVORS; i++)
		items[i] = memset(take_one(test, cache), 0x3c, sizeof(struct item));
	/* It dies with open magazines. */
	churn_everywhere(test, cache, 10);
	objpool_cache_destroy(disown(test, cache));
	allow_leak(test, objpool_pages_held() - before);
	return cache;
}

struct late_free {
	struct objpool_cache *cache;
	void *obj;
};

static void free_late(void *arg)
{
	struct late_free *late = arg;

	objpool_cache_free(late->cache, late->obj);
}

static void a_late_free_is_harmless(struct kunit *test)
{
	struct item *items[SURVIVORS];
	struct objpool_cache *cache = dead_cache(test, items);

	KUNIT_EXPECT_EQ(test, stats_of(cache).active, SURVIVORS);
	objpool_cache_free(cache, items[0]);
	objpool_cache_free_bulk(cache, 2, (void **)&items[1]);
	objpool_cache_free_rcu(cache, items[3], rcu);
	send_irq(test, 1, free_late, &(struct late_free){ cache, items[4] });
	KUNIT_EXPECT_EQ(test, stats_of(cache).active, 1);

	objpool_cache_free(cache, items[5]);
	KUNIT_EXPECT_EQ(test, objpool_cache_shrink(cache), 0);
	KUNIT_EXPECT_EQ(test, stats_of(cache).active, 0);
	KUNIT_EXPECT_EQ(test, stats_of(cache).errors, 0);
	for (int i = 0; i < SURVIVORS; i++)
		KUNIT_EXPECT_TRUE(test, filled_with(items[i], 0x3c, sizeof(struct item)));
}

static void allocation_and_a_second_destroy_are_refused(struct kunit *test)
{
	struct item *items[SURVIVORS];
	struct objpool_cache *cache = dead_cache(test, items);
	void *objs[2];

	objpool_cache_free(cache, items[0]);
	KUNIT_EXPECT_NULL(test, objpool_cache_alloc(cache, GFP_KERNEL));
	KUNIT_EXPECT_NULL(test, objpool_cache_alloc_node(cache, OBJPOOL_GFP_ANY, 0));
	KUNIT_EXPECT_FALSE(test, objpool_cache_alloc_bulk(cache, GFP_KERNEL, 2, objs));
	KUNIT_EXPECT_EQ(test, stats_of(cache).errors, 3);

	objpool_cache_destroy(cache);
	KUNIT_EXPECT_EQ(test, stats_of(cache).errors, 4);
	objpool_cache_free(cache, items[1]);
	KUNIT_EXPECT_EQ(test, stats_of(cache).active, SURVIVORS - 2);
}

static int stop_walk(void *obj, void *arg)
{
	return 1;
}

static void walks_are_refused(struct kunit *test)
{
	struct item *items[SURVIVORS];
	struct objpool_cache *cache = dead_cache(test, items);

	KUNIT_EXPECT_LT(test, objpool_cache_for_each(cache, stop_walk, NULL), 0);
	objpool_cache_reset(cache);
	KUNIT_EXPECT_EQ(test, stats_of(cache).errors, 2);
	KUNIT_EXPECT_EQ(test, stats_of(cache).active, SURVIVORS);
}

static const struct heap_kind {
	const char *name;
	struct objpool_heap_args args;
} heap_kinds[] = {
	{ "plain" },
	{ "limit", { .limit = SZ_1M } },
	{ "debug", { .flags = OBJPOOL_DEBUG } },
};

KUNIT_ARRAY_PARAM_DESC(heap_kind, heap_kinds, name);

static void a_dead_heap_takes_frees_and_refuses_the_rest(struct kunit *test)
{
	/* A class that is dead, one that went with the heap, one that never was, and none */
	static const size_t sizes[] = { 40, 200, 1000, SZ_8K };
	const struct heap_kind *kind = test->param_value;
	struct objpool_heap *heap = objpool_heap_create("late", &kind->args);
	struct log_watch *log = watch_log(test);
	struct objpool_cache *class;
	void *small, *large;

	KUNIT_ASSERT_NOT_NULL(test, heap);
	small = objpool_heap_alloc(heap, 40, GFP_KERNEL | __GFP_NOFAIL);
	large = objpool_heap_alloc(heap, SZ_8K, GFP_KERNEL | __GFP_NOFAIL);
	objpool_heap_free(heap, objpool_heap_alloc(heap, 200, GFP_KERNEL), 200);
	class = objpool_cache_of(memset(small, 0x3c, 40));
	allow_leak(test, BIT(slab_order(small)));
	objpool_heap_destroy(heap);

	forget_lines(log);
	objpool_heap_free(heap, small, 40);
	objpool_heap_free(heap, large, SZ_8K);
	KUNIT_EXPECT_EQ(test, lines_with(log, ""), 0);
	KUNIT_EXPECT_EQ(test, stats_of(class).active, 0);
	KUNIT_EXPECT_TRUE(test, filled_with(small, 0x3c, 40));

	for (int i = 0; i < ARRAY_SIZE(sizes); i++)
		KUNIT_EXPECT_NULL(test, objpool_heap_alloc(heap, sizes[i], GFP_KERNEL));
	KUNIT_EXPECT_EQ(test, lines_with(log, "allocation after destroy"), ARRAY_SIZE(sizes));
	objpool_heap_destroy(heap);
	KUNIT_EXPECT_EQ(test, lines_with(log, "late: destroyed twice"), 1);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(a_late_free_is_harmless, kind_gen_params),
	KUNIT_CASE_PARAM(allocation_and_a_second_destroy_are_refused, kind_gen_params),
	KUNIT_CASE_PARAM(walks_are_refused, kind_gen_params),
	KUNIT_CASE_PARAM(a_dead_heap_takes_frees_and_refuses_the_rest, heap_kind_gen_params),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_dead",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
