// SPDX-License-Identifier: GPL-2.0
/* What holds for a cache over any store, and not for one on our own pages. */

#include "core/cache.h"
#include "harness.h"

#define SIZE		PAGE_SIZE
#define BURST		1000
#define KEPT		(SZ_128K / SIZE)	/* by a node, and again by a magazine */
#define SURVIVORS	4
#define KASAN_RED_ZONE	(IS_ENABLED(CONFIG_KASAN) ? 128 : 0)	/* of a slab object of 1 KiB */

static int idle_ctor(void *obj, void *data, gfp_t gfp)
{
	return 0;
}

static void idle_dtor(void *obj, void *data)
{
}

static void create_refuses_what_needs_our_slabs(struct kunit *test)
{
	static const struct objpool_cache_args bad[] = {
		{ .ctor = idle_ctor },
		{ .dtor = idle_dtor },
		{ .align = 64 },
		{ .flags = OBJPOOL_HWCACHE_ALIGN },
		{ .flags = OBJPOOL_TYPESAFE_BY_RCU },
		{ .flags = OBJPOOL_DEBUG },
		{ .flags = OBJPOOL_RECLAIMABLE },
		{ .flags = OBJPOOL_ACCOUNT },
	};
	void *data = store_data(test, store_of(test), 64);
	struct log_watch *log = watch_log(test);

	for (int i = 0; i < ARRAY_SIZE(bad); i++) {
		struct objpool_cache_args args = bad[i];

		args.store = store_of(test);
		args.data = data;
		expect_no_cache(test, log, 64, &args, "store");
	}
}

static int stop_walk(void *obj, void *arg)
{
	return -EINTR;
}

static void resets_and_walks_are_errors(struct kunit *test)
{
	struct objpool_cache *cache = SOURCED(test, 64);
	struct log_watch *log = watch_log(test);

	allow_errors(test);
	hold(test, cache, 10);
	KUNIT_EXPECT_EQ(test, objpool_cache_for_each(cache, stop_walk, NULL), -EOPNOTSUPP);
	KUNIT_EXPECT_EQ(test, stats_of(cache).errors, 1);
	objpool_cache_reset(cache);
	KUNIT_EXPECT_EQ(test, stats_of(cache).errors, 2);
	KUNIT_EXPECT_EQ(test, stats_of(cache).active, 10);
	KUNIT_EXPECT_EQ(test, lines_with(log, "are_errors: "), 2);
}

static void the_figures_count_what_was_taken(struct kunit *test)
{
	struct objpool_cache *cache = SOURCED(test, 1024);
	size_t bytes = store_of(test) == &objpool_page_store ? PAGE_SIZE : 1024;
	size_t red_zone = store_of(test) == &objpool_slab_store ? KASAN_RED_ZONE : 0;
	struct objpool_stats stats = stats_of(cache);

	KUNIT_EXPECT_EQ(test, stats.total + stats.pages, 0);
	hold(test, cache, 41);
	objpool_cache_shrink(cache);
	stats = stats_of(cache);
	KUNIT_EXPECT_EQ(test, stats.total, 41);
	KUNIT_EXPECT_EQ(test, stats.slabs, 0);
	KUNIT_EXPECT_GE(test, stats.pages, DIV_ROUND_UP(41 * bytes, PAGE_SIZE));
	KUNIT_EXPECT_LE(test, stats.pages, DIV_ROUND_UP(41 * (bytes + red_zone), PAGE_SIZE));
}

static void a_fixed_pool_takes_exactly_its_objects(struct kunit *test)
{
	struct objpool_cache *cache = SOURCED(test, 64, .reserve = 37, .limit = 37);
	void **objs = obj_array(test, 38);

	for (unsigned int cpu = 0; cpu < TEST_CPUS; cpu++) {
		size_t got = take_up_to(cache, cpu % 2 ? GFP_TRY : OBJPOOL_GFP_ANY, objs, 38);

		KUNIT_EXPECT_EQ(test, got, 37);
		move_to(test, cpu);
		give(cache, objs, got);
		KUNIT_EXPECT_EQ(test, stats_of(cache).total, 37);
	}
	objpool_cache_shrink(cache);
	KUNIT_EXPECT_EQ(test, stats_of(cache).total, 37);
}

static void need_caching(struct kunit *test)
{
	if (is_direct(store_of(test)))
		kunit_skip(test, "the cache is direct on this kernel");
}

/* At every depth, since the first free may be the one that fills or flushes a magazine. */
static void an_immediate_double_free_is_caught(struct kunit *test)
{
	struct objpool_cache *cache = SOURCED(test, 2000);
	void **objs;

	need_caching(test);
	allow_errors(test);
	objs = take(test, cache, 200);
	for (int i = 0; i < 200; i++) {
		objpool_cache_free(cache, objs[i]);
		objpool_cache_free(cache, objs[i]);
		KUNIT_ASSERT_EQ(test, stats_of(cache).errors, i + 1);
	}
}

static void burst(struct kunit *test, struct objpool_cache *cache, void **objs)
{
	KUNIT_ASSERT_EQ(test, take_up_to(cache, GFP_KERNEL, objs, BURST), BURST);
	give(cache, objs, BURST);
}

/* Some of it goes back through a worker. */
static bool keeps_little(struct objpool_cache *cache)
{
	return eventually(stats_of(cache).total <= (num_online_nodes() + 1) * KEPT);
}

static void a_burst_stays_only_if_it_repeats(struct kunit *test)
{
	struct objpool_cache *cache = SOURCED(test, SIZE);
	void **objs = obj_array(test, BURST);
	int rounds = 0;

	need_caching(test);
	keep_reaper_away(cache);
	burst(test, cache, objs);
	KUNIT_EXPECT_TRUE(test, keeps_little(cache));

	do {
		burst(test, cache, objs);
		linger();
	} while (stats_of(cache).total < BURST && ++rounds < 8);
	KUNIT_EXPECT_GE(test, stats_of(cache).total, BURST);

	press_memory(test);
	KUNIT_EXPECT_TRUE(test, keeps_little(cache));
}

/* Take every object that the cache has, up to @most. It gets no more from its store. */
static size_t take_all(struct objpool_cache *cache, void **objs, size_t most)
{
	objpool_cache_fail_grow(cache, true);
	return take_up_to(cache, GFP_TRY, objs, most);
}

/* Each of the first places in a pile is tried, so the top and the bottom of every lane are. */
static void a_corrupt_link_in_a_pile_is_never_followed(struct kunit *test)
{
	if (IS_ENABLED(CONFIG_DEBUG_KMEMLEAK))
		kunit_skip(test, "piles have no links on this kernel");
	allow_errors(test);
	for (int victim = 0; victim < 3 * OBJPOOL_LANES; victim++) {
		struct objpool_cache *cache = CACHE(test, 64, .store = &custom_store);
		void **objs = obj_array(test, 100), **again = obj_array(test, 100);
		size_t n = take_up_to(cache, GFP_KERNEL, objs, 3 * OBJPOOL_LANES), got;

		keep_reaper_away(cache);
		n += take_all(cache, objs + n, 100 - n);
		give(cache, objs, n);
		EXPECT_SOUND(test, cache);	/* leaves all free objects in the pile */
		scribble(objs[victim] + cache->layout.link + 1);

		got = take_all(cache, again, 100);
		KUNIT_EXPECT_EQ_MSG(test, stats_of(cache).errors, 1, "object %d", victim);
		KUNIT_EXPECT_EQ(test, stats_of(cache).total, got);
		expect_disjoint(test, again, got, 64);

		/* The store's books must balance, so we put back what the cache has set aside. */
		for (size_t i = 0; i < n; i++) {
			bool lost = true;

			for (size_t j = 0; j < got; j++)
				lost &= again[j] != objs[i];
			if (lost)
				books_put(cache->args.data, 1, &objs[i]);
		}
		give(cache, again, got);
	}
}

static void live_objects_outlast_destroy(struct kunit *test)
{
	const struct objpool_store *store = store_of(test);
	void *data = store_data(test, store, 64);
	struct objpool_cache *cache = SOURCED(test, 64, .reserve = 2, .data = data);
	void **objs = take(test, cache, SURVIVORS);
	struct log_watch *log = watch_log(test);

	for (int i = 0; i < SURVIVORS; i++)
		fill(objs[i], 0x3c, 64);
	churn_everywhere(test, cache, 10);
	objpool_cache_destroy(disown(test, cache));
	KUNIT_EXPECT_EQ(test, lines_with(log, "outlast_destroy: destroyed with 4 live objects"), 1);

	objpool_cache_free(cache, objs[0]);
	objpool_cache_free_bulk(cache, 2, objs + 1);
	KUNIT_EXPECT_EQ(test, objpool_cache_shrink(cache), 0);
	KUNIT_EXPECT_EQ(test, stats_of(cache).active, 1);
	KUNIT_EXPECT_EQ(test, stats_of(cache).errors, 0);
	for (int i = 0; i < SURVIVORS; i++)
		KUNIT_EXPECT_TRUE(test, filled_with(objs[i], 0x3c, 64));
	/* The store's audit then shows that the cache put back all the others, and only those. */
	store->put(data, SURVIVORS, objs);
}

static void stop_debugging(void *test)
{
	write_file(test, "sysfs", "module/objpool/parameters/debug", "0");
}

static void the_debug_parameter_leaves_it_alone(struct kunit *test)
{
	struct objpool_cache *cache;

	KUNIT_ASSERT_EQ(test, write_file(test, "sysfs", "module/objpool/parameters/debug", "1"), 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, stop_debugging, test), 0);
	cache = SOURCED(test, 64);
	kunit_release_action(test, stop_debugging, test);
	churn(test, cache, 10);
	KUNIT_EXPECT_NULL(test, strstr(read_file(test, "debugfs",
						 detail_path(test, test->name, "info")), " debug"));
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(create_refuses_what_needs_our_slabs, each_store),
	KUNIT_CASE_PARAM(resets_and_walks_are_errors, each_store),
	KUNIT_CASE_PARAM(the_figures_count_what_was_taken, each_store),
	KUNIT_CASE_PARAM(a_fixed_pool_takes_exactly_its_objects, each_store),
	KUNIT_CASE_PARAM(an_immediate_double_free_is_caught, each_store),
	KUNIT_CASE_PARAM(a_burst_stays_only_if_it_repeats, each_store),
	KUNIT_CASE(a_corrupt_link_in_a_pile_is_never_followed),
	KUNIT_CASE_PARAM(live_objects_outlast_destroy, each_store),
	KUNIT_CASE_PARAM(the_debug_parameter_leaves_it_alone, each_store),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_store",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
