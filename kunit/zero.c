// SPDX-License-Identifier: GPL-2.0
/* Zeroing, on request and by the kernel's init_on_alloc and init_on_free. */

#include "harness.h"

#define DIRT	0xa7
#define FEW	40
#define COUNT	150	/* more than a magazine holds */

static void **soil(struct kunit *test, struct objpool_cache *cache)
{
	void **objs = take(test, cache, COUNT);

	for (int i = 0; i < COUNT; i++)
		memset(objs[i], DIRT, objpool_cache_size(cache));
	give(cache, objs, COUNT);
	return objs;
}

static void expect_zeroes(struct kunit *test, struct objpool_cache *cache, void **objs)
{
	size_t size = objpool_cache_size(cache);

	for (int i = 0; i < COUNT; i++) {
		KUNIT_ASSERT_NOT_NULL(test, objs[i]);
		KUNIT_ASSERT_TRUE_MSG(test, filled_with(objs[i], 0, size), "size %zu", size);
		memset(objs[i], DIRT, size);
	}
	give(cache, objs, COUNT);
}

static void expect_every_call_zeroes(struct kunit *test, struct objpool_cache *cache, gfp_t gfp)
{
	void **objs = soil(test, cache);

	take_up_to(cache, gfp, objs, COUNT);
	expect_zeroes(test, cache, objs);

	KUNIT_ASSERT_TRUE(test, objpool_cache_alloc_bulk(cache, gfp, COUNT, objs));
	expect_zeroes(test, cache, objs);

	for (int i = 0; i < COUNT; i++)
		objs[i] = objpool_cache_alloc_node(cache, gfp, numa_node_id());
	expect_zeroes(test, cache, objs);
}

/* Half of the objects stay live, to catch a store past either end of the others. */
static void expect_exact_zeroes(struct kunit *test, size_t size)
{
	struct objpool_cache *cache = CACHE(test, size);
	void **objs = take(test, cache, 2 * FEW);

	for (int i = 0; i < 2 * FEW; i++)
		memset(objs[i], DIRT, size);

	for (int bulk = 0; bulk < 2; bulk++) {
		give(cache, objs, FEW);
		if (bulk)
			objpool_cache_alloc_bulk(cache, GFP_KERNEL | __GFP_ZERO, FEW, objs);
		for (int i = 0; i < FEW; i++) {
			if (!bulk)
				objs[i] = objpool_cache_zalloc(cache, GFP_KERNEL);
			KUNIT_ASSERT_TRUE_MSG(test, filled_with(objs[i], 0, size), "%zu", size);
			memset(objs[i], DIRT, size);
		}
		for (int i = FEW; i < 2 * FEW; i++)
			KUNIT_ASSERT_TRUE_MSG(test, filled_with(objs[i], DIRT, size), "%zu", size);
	}
	objpool_cache_reset(cache);
}

/* Each multiple of 8 up to 448 has a run of stores, or an overlap, of its own. */
static void zalloc_clears_any_size(struct kunit *test)
{
	static const size_t others[] = { 1, 7, 13, 100, 257, 1000, 5000 };

	for (size_t size = 8; size <= 464; size += 8)
		expect_exact_zeroes(test, size);
	for (int s = 0; s < ARRAY_SIZE(others); s++)
		expect_exact_zeroes(test, others[s]);
}

static void gfp_zero_clears_or_is_refused(struct kunit *test)
{
	struct objpool_cache *cache = cache_of_kind(test, 52);
	const struct kind *kind = test->param_value;
	void *objs[2];

	if (!kind->args.ctor && !is_opaque(kind->args.store)) {
		expect_every_call_zeroes(test, cache, GFP_KERNEL | __GFP_ZERO);
		return;
	}
	allow_errors(test);
	churn(test, cache, 10);
	KUNIT_EXPECT_NULL(test, objpool_cache_zalloc(cache, GFP_KERNEL));
	KUNIT_EXPECT_FALSE(test, objpool_cache_alloc_bulk(cache, GFP_KERNEL | __GFP_ZERO, 2, objs));
	KUNIT_EXPECT_EQ(test, stats_of(cache).errors, 2);
	KUNIT_EXPECT_EQ(test, stats_of(cache).active, 0);
}

static void stop_init_on_alloc(void *unused)
{
	static_branch_disable(&init_on_alloc);
}

/* Unlike init_on_free, this one can be switched on under a running kernel. */
static void start_init_on_alloc(struct kunit *test)
{
	if (want_init_on_alloc(0))
		return;
	static_branch_enable(&init_on_alloc);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, stop_init_on_alloc, NULL), 0);
}

static bool state_lasts(const struct kind *kind)
{
	return kind->args.ctor || (kind->args.flags & OBJPOOL_TYPESAFE_BY_RCU) ||
	       is_opaque(kind->args.store);
}

static void init_on_alloc_spares_only_lasting_state(struct kunit *test)
{
	const struct kind *kind = test->param_value;
	struct objpool_cache *cache;
	void *obj;

	start_init_on_alloc(test);
	cache = cache_of_kind(test, 52);
	if (!state_lasts(kind)) {
		expect_every_call_zeroes(test, cache, GFP_KERNEL);
		return;
	}
	obj = take_one(test, cache);
	fill(obj, DIRT, 52);
	objpool_cache_free(cache, obj);
	KUNIT_ASSERT_PTR_EQ(test, *hold(test, cache, 1), obj);
	KUNIT_EXPECT_TRUE(test, filled_with(obj, DIRT, 52));
}

static void init_on_free_wipes_all_but_lasting_state(struct kunit *test)
{
	const struct kind *kind = test->param_value;
	bool lasts = state_lasts(kind);
	/* No more than stay in the cache, and so may be looked at. */
	int n = kind->args.store == &objpool_page_store ? 4 : COUNT;
	struct objpool_cache *cache;

	if (!want_init_on_free() || (kind->args.flags & OBJPOOL_DEBUG))
		kunit_skip(test, "needs init_on_free, and no poison in its place");
	if (is_direct(kind->args.store))
		kunit_skip(test, "the store wipes what it gets back");
	cache = cache_of_kind(test, 52);

	for (int bulk = 0; bulk < 2; bulk++) {
		void **objs = take(test, cache, n);

		for (int i = 0; i < n; i++)
			fill(objs[i], DIRT, 52);
		if (bulk)
			objpool_cache_free_bulk(cache, n, objs);
		else
			give(cache, objs, n);
		/* The first word may be a link by now. */
		for (int i = 0; i < n && !is_handle(objs[i]); i++)
			KUNIT_ASSERT_TRUE(test, filled_with(objs[i] + 8, lasts ? DIRT : 0, 52 - 8));
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(zalloc_clears_any_size),
	KUNIT_CASE_PARAM(gfp_zero_clears_or_is_refused, each_kind),
	KUNIT_CASE_PARAM(init_on_alloc_spares_only_lasting_state, each_kind),
	KUNIT_CASE_PARAM(init_on_free_wipes_all_but_lasting_state, each_kind),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_zero",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
