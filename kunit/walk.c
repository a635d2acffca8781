// SPDX-License-Identifier: GPL-2.0
/* objpool_cache_for_each() and objpool_cache_reset(). */

#include "harness.h"

#define COUNT	500

struct item {
	unsigned int visits;
	bool live;
	struct rcu_head rcu;
};

struct walk {
	struct objpool_cache *cache;
	void **objs;		/* the live ones, with NULL between */
	unsigned int live, visits, strangers, stop_at;
};

static int visit(void *obj, void *arg)
{
	struct walk *walk = arg;
	struct item *item = obj;

	might_sleep();
	if (item->live)
		item->visits++;
	else
		walk->strangers++;
	return ++walk->visits == walk->stop_at ? -ECANCELED : 0;
}

/* Leave a third live, and the rest in magazines, the reserve, slabs and pending RCU frees. */
static struct walk *scatter(struct kunit *test, struct objpool_cache *cache)
{
	struct walk *walk = scratch(test, sizeof(*walk));

	walk->cache = cache;
	walk->objs = take(test, cache, COUNT);
	for (int i = 0; i < COUNT; i++) {
		struct item *item = walk->objs[i];

		if (i % (COUNT / TEST_CPUS) == 0)
			move_to(test, i / (COUNT / TEST_CPUS));
		*item = (struct item){ .live = i % 3 == 0 };
		if (item->live) {
			walk->live++;
			continue;
		}
		walk->objs[i] = NULL;
		if (i % 50 == 1)
			objpool_cache_free_rcu(cache, item, rcu);
		else
			objpool_cache_free(cache, item);
	}
	return walk;
}

KUNIT_ARRAY_PARAM_DESC(kind, kinds, name);

static void visits_exactly_the_live_objects(struct kunit *test)
{
	struct walk *walk = scatter(test, cache_of_kind(test, sizeof(struct item)));

	for (int pass = 1; pass <= 2; pass++) {
		KUNIT_EXPECT_EQ(test, objpool_cache_for_each(walk->cache, visit, walk), 0);
		KUNIT_EXPECT_EQ(test, walk->visits, pass * walk->live);
		KUNIT_EXPECT_EQ(test, walk->strangers, 0);
		for (int i = 0; i < COUNT; i += 3)
			KUNIT_ASSERT_EQ(test, ((struct item *)walk->objs[i])->visits, pass);
	}
	KUNIT_EXPECT_EQ(test, stats_of(walk->cache).active, walk->live);
}

static int count_visit(void *obj, void *count)
{
	++*(size_t *)count;
	return 0;
}

static size_t count_live(struct objpool_cache *cache)
{
	size_t count = 0;

	objpool_cache_for_each(cache, count_visit, &count);
	return count;
}

static void visits_empty_and_full_slabs_of_any_size(struct kunit *test)
{
	static const struct { size_t size, count; } loads[] = {
		{ 1, 4000 }, { 1000, 100 }, { SZ_128K, 3 },
	};

	for (int i = 0; i < ARRAY_SIZE(loads); i++) {
		struct objpool_cache *cache = CACHE(test, loads[i].size);
		void **objs;

		KUNIT_EXPECT_EQ(test, count_live(cache), 0);
		objs = take(test, cache, loads[i].count);
		KUNIT_EXPECT_EQ(test, count_live(cache), loads[i].count);
		give(cache, objs, loads[i].count);
		KUNIT_EXPECT_EQ(test, count_live(cache), 0);
	}
}

static void a_non_zero_return_stops_the_walk(struct kunit *test)
{
	struct walk *walk = scatter(test, CACHE(test, sizeof(struct item)));

	walk->stop_at = 7;
	KUNIT_EXPECT_EQ(test, objpool_cache_for_each(walk->cache, visit, walk), -ECANCELED);
	KUNIT_EXPECT_EQ(test, walk->visits, 7);
	KUNIT_EXPECT_EQ(test, count_live(walk->cache), walk->live);
}

static int visit_and_free(void *obj, void *arg)
{
	struct walk *walk = arg;

	visit(obj, walk);
	((struct item *)obj)->live = false;
	objpool_cache_free(walk->cache, obj);
	return 0;
}

static void the_visitor_may_free_its_object(struct kunit *test)
{
	struct walk *walk = scatter(test, cache_of_kind(test, 512));

	KUNIT_EXPECT_EQ(test, objpool_cache_for_each(walk->cache, visit_and_free, walk), 0);
	KUNIT_EXPECT_EQ(test, walk->visits, walk->live);
	KUNIT_EXPECT_EQ(test, walk->strangers, 0);
	KUNIT_EXPECT_EQ(test, stats_of(walk->cache).active, 0);
}

static int visit_and_walk(void *obj, void *arg)
{
	struct walk *walk = arg;

	if (!walk->visits && count_live(walk->cache) != walk->live)
		return -EILSEQ;
	return visit(obj, walk);
}

static void a_walk_may_contain_another(struct kunit *test)
{
	struct walk *walk = scatter(test, cache_of_kind(test, 512));

	KUNIT_EXPECT_EQ(test, objpool_cache_for_each(walk->cache, visit_and_walk, walk), 0);
	KUNIT_EXPECT_EQ(test, walk->visits, walk->live);
	KUNIT_EXPECT_EQ(test, walk->strangers, 0);
}

struct pressed_walk {
	struct kunit *test;
	struct walk *walk;
};

static int visit_under_pressure(void *obj, void *arg)
{
	struct pressed_walk *pressed = arg;

	visit_and_free(obj, pressed->walk);
	if (pressed->walk->visits % 40 == 0)
		press_memory(pressed->test);
	return 0;
}

/* The caller can keep its own users out, but not the shrinker. */
static void the_shrinker_may_run_during_the_walk(struct kunit *test)
{
	struct walk *walk = scatter(test, CACHE(test, SZ_8K));
	struct pressed_walk pressed = { test, walk };

	objpool_cache_for_each(walk->cache, visit_under_pressure, &pressed);
	KUNIT_EXPECT_EQ(test, walk->visits, walk->live);
	KUNIT_EXPECT_EQ(test, walk->strangers, 0);
}

static void reset_frees_everything(struct kunit *test)
{
	struct objpool_cache *cache = cache_of_kind(test, sizeof(struct item));
	void **objs = obj_array(test, KIND_ROOM);
	struct objpool_stats stats;

	scatter(test, cache);
	objpool_cache_reset(cache);
	stats = stats_of(cache);
	KUNIT_EXPECT_EQ(test, stats.active, 0);
	KUNIT_EXPECT_EQ(test, stats.allocs, COUNT);
	KUNIT_EXPECT_EQ(test, stats.frees, COUNT);
	KUNIT_EXPECT_EQ(test, count_live(cache), 0);
	EXPECT_SOUND(test, cache);

	/* No magazine remembers an object from before. */
	scatter(test, cache);
	objpool_cache_reset(cache);
	objpool_cache_reset(cache);
	for (int i = 0; i < KIND_ROOM; i++) {
		if (i % (KIND_ROOM / TEST_CPUS) == 0)
			move_to(test, i / (KIND_ROOM / TEST_CPUS));
		objs[i] = take_one(test, cache);
	}
	expect_disjoint(test, objs, KIND_ROOM, sizeof(struct item));
}

static void a_reset_pool_is_used_again(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 64);
	unsigned long pages;

	take(test, cache, 1000);
	pages = stats_of(cache).pages;
	for (int request = 0; request < 10; request++) {
		objpool_cache_reset(cache);
		take(test, cache, 1000);
	}
	KUNIT_EXPECT_LT(test, stats_of(cache).pages, 2 * pages);
}

static int finalise(void *obj, void *inner)
{
	objpool_cache_free(inner, *(void **)obj);
	return 0;
}

/* As an object pool's destructor would: each survivor owns an object of another cache. */
static void a_walk_then_reset_finalises_all_survivors(struct kunit *test)
{
	struct objpool_cache *inner = CACHE(test, 32, .flags = OBJPOOL_DEBUG);
	struct objpool_cache *outer = CACHE(test, sizeof(void *), .reserve = 16);
	struct log_watch *log = watch_log(test);
	void **owners = take(test, outer, COUNT);

	for (int i = 0; i < COUNT; i++)
		*(void **)owners[i] = take_one(test, inner);
	move_to(test, 1);
	for (int i = 0; i < COUNT; i += 2) {
		finalise(owners[i], inner);
		objpool_cache_free(outer, owners[i]);
	}
	objpool_cache_for_each(outer, finalise, inner);
	objpool_cache_reset(outer);
	objpool_cache_destroy(disown(test, outer));
	KUNIT_EXPECT_EQ(test, stats_of(inner).active, 0);
	KUNIT_EXPECT_EQ(test, lines_with(log, ""), 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(visits_exactly_the_live_objects, kind_gen_params),
	KUNIT_CASE(visits_empty_and_full_slabs_of_any_size),
	KUNIT_CASE(a_non_zero_return_stops_the_walk),
	KUNIT_CASE_PARAM(the_visitor_may_free_its_object, kind_gen_params),
	KUNIT_CASE_PARAM(a_walk_may_contain_another, kind_gen_params),
	KUNIT_CASE(the_shrinker_may_run_during_the_walk),
	KUNIT_CASE_PARAM(reset_frees_everything, kind_gen_params),
	KUNIT_CASE(a_reset_pool_is_used_again),
	KUNIT_CASE(a_walk_then_reset_finalises_all_survivors),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_walk",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
