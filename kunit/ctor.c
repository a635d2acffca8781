// SPDX-License-Identifier: GPL-2.0
/* Constructed objects. */

#include <linux/workqueue.h>

#include "harness.h"

#define BUILT	0x6275696cUL

struct widget {
	unsigned long state;	/* where a plain cache keeps its link */
	struct widget *self;
	char body[480];
};

struct workshop {
	atomic_t attempts, built, wrecked;
	atomic_t bad_dtors;	/* on no widget, or in the wrong context */
	int fail_at;		/* the attempt that fails, from 1; negative: all */
	gfp_t gfp;
	bool by_worker;
};

static int build(void *obj, void *data, gfp_t gfp)
{
	struct workshop *shop = data;
	struct widget *widget = obj;

	if (atomic_inc_return(&shop->attempts) == shop->fail_at || shop->fail_at < 0)
		return -ENOMEM;
	might_sleep_if(gfpflags_allow_blocking(gfp));
	shop->gfp = gfp;
	shop->by_worker = current_work();
	memset(widget, 0x42, sizeof(*widget));
	widget->state = BUILT;
	widget->self = widget;
	atomic_inc(&shop->built);
	return 0;
}

static bool is_built(const struct widget *widget)
{
	return widget->state == BUILT && widget->self == widget &&
	       filled_with(widget->body, 0x42, sizeof(widget->body));
}

static void wreck(void *obj, void *data)
{
	struct workshop *shop = data;
	struct widget *widget = obj;

	might_alloc(GFP_KERNEL);	/* lockdep objects to this in reclaim */
	if (!is_built(widget) || !in_task() || current->flags & PF_MEMALLOC)
		atomic_inc(&shop->bad_dtors);
	widget->state = 0;
	atomic_inc(&shop->wrecked);
}

#define WIDGETS(test, shop, ...) \
	CACHE(test, sizeof(struct widget), .ctor = build, .dtor = wreck, .data = shop, __VA_ARGS__)

static struct workshop *make_workshop(struct kunit *test)
{
	return scratch(test, sizeof(struct workshop));
}

static void expect_all_wrecked(struct kunit *test, struct workshop *shop)
{
	KUNIT_EXPECT_EQ(test, atomic_read(&shop->wrecked), atomic_read(&shop->built));
	KUNIT_EXPECT_EQ(test, atomic_read(&shop->bad_dtors), 0);
}

static void churn_widgets(struct kunit *test, struct objpool_cache *cache, size_t n)
{
	void **objs = take(test, cache, n);

	for (size_t i = 0; i < n; i++)
		KUNIT_ASSERT_TRUE(test, is_built(objs[i]));
	give(cache, objs, n);
}

static void state_survives_free_and_reuse(struct kunit *test)
{
	static const struct objpool_cache_args variants[] = {
		{}, { .flags = OBJPOOL_DEBUG }, { .flags = OBJPOOL_TYPESAFE_BY_RCU },
		{ .reserve = 20 }, { .reserve = 400, .limit = 400 },
	};

	for (int v = 0; v < ARRAY_SIZE(variants); v++) {
		struct workshop *shop = make_workshop(test);
		struct objpool_cache *cache = WIDGETS(test, shop, .flags = variants[v].flags,
						      .reserve = variants[v].reserve,
						      .limit = variants[v].limit);

		churn_widgets(test, cache, 400);
		EXPECT_SOUND(test, cache);	/* puts them all on free lists */
		churn_widgets(test, cache, 400);
		take(test, cache, 100);
		objpool_cache_reset(cache);
		churn_widgets(test, cache, 400);
		KUNIT_EXPECT_LT(test, atomic_read(&shop->built), 2 * 400);
		objpool_cache_destroy(disown(test, cache));
		expect_all_wrecked(test, shop);
	}
}

static void runs_once_per_slot(struct kunit *test)
{
	struct workshop *shop = make_workshop(test);
	struct objpool_cache *cache = WIDGETS(test, shop);
	void **objs = take(test, cache, 200);

	KUNIT_EXPECT_EQ(test, atomic_read(&shop->built), stats_of(cache).total);
	KUNIT_EXPECT_EQ(test, atomic_read(&shop->wrecked), 0);
	give(cache, objs + 1, 199);
	objpool_cache_shrink(cache);
	KUNIT_EXPECT_EQ(test, atomic_read(&shop->built) - atomic_read(&shop->wrecked),
			stats_of(cache).total);
	KUNIT_EXPECT_TRUE(test, is_built(objs[0]));
}

/* Through the first two slabs, and one slot into the third. */
static void failing_at_any_slot_leaks_nothing(struct kunit *test)
{
	unsigned long pages = objpool_pages_held();

	for (int nth = 1; nth <= 3 * PAGE_SIZE / sizeof(struct widget) + 1; nth++) {
		struct workshop *shop = make_workshop(test);
		struct objpool_cache *cache = WIDGETS(test, shop);
		void **objs = obj_array(test, nth + 10);
		size_t got;

		shop->fail_at = nth;
		got = take_up_to(cache, GFP_KERNEL, objs, nth + 10);
		if (got < nth + 10)	/* it fails only once */
			got += take_up_to(cache, GFP_KERNEL, objs + got, nth + 10 - got);
		KUNIT_ASSERT_EQ_MSG(test, got, nth + 10, "failing at %d", nth);
		for (size_t i = 0; i < got; i++)
			KUNIT_ASSERT_TRUE_MSG(test, is_built(objs[i]), "failing at %d", nth);
		give(cache, objs, got);
		EXPECT_SOUND(test, cache);
		objpool_cache_destroy(disown(test, cache));
		expect_all_wrecked(test, shop);
		KUNIT_ASSERT_EQ_MSG(test, objpool_pages_held(), pages, "failing at %d", nth);
	}
}

static void always_failing_fails_the_call(struct kunit *test)
{
	struct workshop *shop = make_workshop(test);
	struct objpool_cache_args args = {
		.reserve = 4, .ctor = build, .dtor = wreck, .data = shop,
	};
	struct objpool_cache *cache = WIDGETS(test, shop);

	shop->fail_at = -1;
	KUNIT_EXPECT_NULL(test, objpool_cache_alloc(cache, GFP_KERNEL));
	KUNIT_EXPECT_EQ(test, stats_of(cache).failures, 1);
	KUNIT_EXPECT_EQ(test, stats_of(cache).pages, 0);
	KUNIT_EXPECT_NULL(test, objpool_cache_create(test->name, sizeof(struct widget), &args));
	KUNIT_EXPECT_EQ(test, atomic_read(&shop->wrecked), 0);
}

static void gets_the_callers_gfp_or_the_workers(struct kunit *test)
{
	const gfp_t context = __GFP_RECLAIM | __GFP_IO | __GFP_FS;
	struct workshop *shop = make_workshop(test);
	struct objpool_cache *cache = WIDGETS(test, shop);

	KUNIT_EXPECT_NOT_NULL(test, objpool_cache_alloc(WIDGETS(test, shop), GFP_NOIO));
	KUNIT_EXPECT_TRUE(test, (shop->gfp & context) == GFP_NOIO && !shop->by_worker);
	KUNIT_EXPECT_NOT_NULL(test, objpool_cache_alloc(WIDGETS(test, shop), GFP_NOWAIT));
	KUNIT_EXPECT_FALSE(test, gfpflags_allow_blocking(shop->gfp));

	KUNIT_ASSERT_TRUE(test, eventually(objpool_cache_alloc(cache, OBJPOOL_GFP_ANY)));
	KUNIT_EXPECT_TRUE(test, gfpflags_allow_blocking(shop->gfp) && shop->by_worker);
}

static void the_dtor_never_runs_from_reclaim(struct kunit *test)
{
	struct workshop *shop = make_workshop(test);
	struct objpool_cache *cache = WIDGETS(test, shop);

	churn_widgets(test, cache, 2000);
	press_memory(test);
	KUNIT_EXPECT_TRUE(test, eventually(atomic_read(&shop->wrecked) >= 1000));
	objpool_cache_destroy(disown(test, cache));
	expect_all_wrecked(test, shop);
}

static void the_dtor_spares_a_leaked_object(struct kunit *test)
{
	struct workshop *shop = make_workshop(test);
	struct objpool_cache *cache = WIDGETS(test, shop);
	struct widget *widget = take_one(test, cache);

	allow_leak(test, BIT(slab_order(widget)));
	objpool_cache_destroy(disown(test, cache));
	KUNIT_EXPECT_TRUE(test, is_built(widget));
}

static void count_marks(void *obj, void *data)
{
	*(unsigned long *)data += *(unsigned long *)obj;
}

static void a_dtor_alone_starts_from_zeroes(struct kunit *test)
{
	unsigned long *marks = scratch(test, sizeof(*marks));
	struct objpool_cache *cache = CACHE(test, 64, .dtor = count_marks, .data = marks);
	void **objs = take(test, cache, 300);

	for (int i = 0; i < 300; i++) {
		KUNIT_ASSERT_TRUE(test, filled_with(objs[i], 0, 64));
		*(unsigned long *)objs[i] = 1;
	}
	give(cache, objs, 300);
	objpool_cache_destroy(disown(test, cache));
	KUNIT_EXPECT_EQ(test, *marks, 300);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(state_survives_free_and_reuse),
	KUNIT_CASE(runs_once_per_slot),
	KUNIT_CASE(failing_at_any_slot_leaks_nothing),
	KUNIT_CASE(always_failing_fails_the_call),
	KUNIT_CASE(gets_the_callers_gfp_or_the_workers),
	KUNIT_CASE(the_dtor_never_runs_from_reclaim),
	KUNIT_CASE(the_dtor_spares_a_leaked_object),
	KUNIT_CASE(a_dtor_alone_starts_from_zeroes),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_ctor",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
