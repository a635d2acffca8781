// SPDX-License-Identifier: GPL-2.0
/* How much of a burst a cache keeps once it has been freed. */

#include <linux/prandom.h>

#include "core/cache.h"
#include "harness.h"

#define SIZE		SZ_8K
#define BURST		(SZ_16M / SIZE)
#define BURST_PAGES	(SZ_16M / PAGE_SIZE)

/* In empty slabs, and in all: with those that a full depot and a magazine pin */
#define EMPTY_PAGES	(SZ_256K / PAGE_SIZE)
#define KEPT_PAGES	(SZ_8M / PAGE_SIZE)

static void idle_dtor(void *obj, void *data)
{
}

static const struct way {
	const char *name;
	struct objpool_cache_args args;
	bool irqs_off;
} ways[] = {
	{ "task" },
	{ "irqs_off", .irqs_off = true },
	{ "dtor", { .dtor = idle_dtor } },
	{ "typesafe", { .flags = OBJPOOL_TYPESAFE_BY_RCU } },
};

KUNIT_ARRAY_PARAM_DESC(way, ways, name);

static void burst(struct kunit *test, struct objpool_cache *cache, void **objs, bool irqs_off)
{
	KUNIT_ASSERT_EQ(test, take_up_to(cache, GFP_KERNEL, objs, BURST), BURST);
	for (int i = 0; i < BURST; i++) {
		if (irqs_off)
			local_irq_disable();
		objpool_cache_free(cache, objs[i]);
		if (irqs_off)
			local_irq_enable();
	}
}

static unsigned long empty_pages(struct objpool_cache *cache)
{
	return READ_ONCE(cache->nodes[numa_node_id()].slabs.empty_pages);
}

static void a_first_burst_goes_back_as_it_is_freed(struct kunit *test)
{
	const struct way *way = test->param_value;
	unsigned long most = objpool_pages_held() + KEPT_PAGES;
	struct objpool_cache *cache = make_cache(test, test->name, SIZE, &way->args);

	keep_reaper_away(cache);
	burst(test, cache, obj_array(test, BURST), way->irqs_off);
	/* The others leave it to a thread. */
	if (way != &ways[0])
		eventually(objpool_pages_held() <= most && empty_pages(cache) <= EMPTY_PAGES);
	KUNIT_EXPECT_LE(test, empty_pages(cache), EMPTY_PAGES);
	KUNIT_EXPECT_LE(test, objpool_pages_held(), most);
}

/* Near a limit a free flushes a whole loan, which here empties more slabs than it may trim. */
static void what_frees_cannot_trim_goes_to_the_worker(struct kunit *test)
{
	const size_t size = 2 * PAGE_SIZE, per_slab = BIT(PAGE_ALLOC_COSTLY_ORDER) / 2, n = 240;
	struct objpool_cache *cache = CACHE(test, size, .limit = n);
	void **objs;

	keep_reaper_away(cache);
	objs = take(test, cache, n);
	/* First all but one object of each slab, so that each later free empties one. */
	for (int last = 0; last < 2; last++)
		for (size_t i = 0; i < n; i++)
			if (IS_ALIGNED((unsigned long)objs[i], per_slab * size) == last)
				objpool_cache_free(cache, objs[i]);
	eventually(empty_pages(cache) <= EMPTY_PAGES);
}

/* If it left new slabs empty, a trim could take them from under it. */
static void a_bulk_request_fills_each_new_slab(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 8);
	const size_t n = 20000;
	void **objs = obj_array(test, n);
	unsigned long most_empty;

	KUNIT_ASSERT_TRUE(test, objpool_cache_alloc_bulk(cache, GFP_KERNEL, n, objs));
	most_empty = READ_ONCE(cache->nodes[numa_node_id()].slabs.wss.high);
	KUNIT_EXPECT_LE(test, most_empty, BIT(cache->layout.order));
}

static void a_repeating_burst_stays_until_memory_is_short(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, SIZE);
	struct page_watch *watch = watch_pages(test);
	void **objs = obj_array(test, BURST);
	int rounds = 0;

	keep_reaper_away(cache);
	do {
		watch->calls = 0;
		burst(test, cache, objs, false);
	} while (watch->calls && ++rounds < 5);
	KUNIT_EXPECT_EQ(test, watch->calls, 0);
	KUNIT_EXPECT_GE(test, stats_of(cache).pages, BURST_PAGES);

	press_memory(test);
	KUNIT_EXPECT_LE(test, stats_of(cache).pages, KEPT_PAGES);
	burst(test, cache, objs, false);
	KUNIT_EXPECT_LE(test, stats_of(cache).pages, KEPT_PAGES);
}

/* For longer than the reaper's period. Return the fewest slots that a burst has left. */
static size_t repeat_burst(struct kunit *test, struct objpool_cache *cache, size_t n)
{
	unsigned long end = jiffies + 5 * HZ / 2;
	size_t fewest = SIZE_MAX;

	do {
		churn(test, cache, n);
		fewest = min_t(size_t, fewest, stats_of(cache).total);
		msleep(100);
	} while (time_before(jiffies, end));
	return fewest;
}

static void a_repeating_burst_outlasts_the_reaper(struct kunit *test)
{
	struct objpool_cache *cache = SOURCED(test, 512);
	const size_t n = 10000;

	if (IS_ENABLED(CONFIG_KASAN) || (store_of(test) && !is_ready_made(store_of(test))))
		kunit_skip(test, "needs quick bursts, and frees that give back at once");
	/* The first round may still be answering an earlier case's want of memory. */
	repeat_burst(test, cache, n);
	for (int i = 0; i < 3; i++)
		churn(test, cache, n);
	KUNIT_EXPECT_GE(test, repeat_burst(test, cache, n), n - n / 50);
}

/* Each poll uses the cache, so it is never idle. */
static unsigned long pages_in_light_use(struct kunit *test, struct objpool_cache *cache)
{
	objpool_cache_free(cache, take_one(test, cache));
	return stats_of(cache).pages;
}

/* In random order, each object that stays in a magazine or a depot pins a slab of its own. */
static void light_use_does_not_pin_a_scattered_burst(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 192);
	const size_t n = 8000;
	void **objs = take(test, cache, n);
	struct rnd_state rnd;

	prandom_seed_state(&rnd, 1);
	for (size_t left = n; left; left--) {
		size_t pick = prandom_u32_state(&rnd) % left;

		/* The last ones go to magazines that will see no further call. */
		if (left <= 30 * (TEST_CPUS - 1) && left % 30 == 0)
			move_to(test, left / 30);
		objpool_cache_free(cache, objs[pick]);
		objs[pick] = objs[left - 1];
	}
	move_to(test, 0);
	eventually(pages_in_light_use(test, cache) <= 8);
	KUNIT_EXPECT_LE(test, stats_of(cache).pages, 8);
}

static void what_a_failure_asks_for_is_capped_and_fades(struct kunit *test)
{
	struct objpool_cache *cache = SOURCED(test, SIZE);
	const size_t n = SZ_64M / SIZE;
	unsigned long most = 0;

	if (is_direct(store_of(test)))
		kunit_skip(test, "a direct cache keeps nothing");
	KUNIT_ASSERT_FALSE(test, objpool_cache_alloc_bulk(cache, OBJPOOL_GFP_ANY, n,
							  obj_array(test, n)));
	KUNIT_ASSERT_TRUE(test, eventually(stats_of(cache).pages > EMPTY_PAGES));
	KUNIT_EXPECT_TRUE(test, eventually((most = max(most, stats_of(cache).pages),
					    stats_of(cache).pages <= EMPTY_PAGES)));
	KUNIT_EXPECT_LE(test, most, KEPT_PAGES);
}

static void shrink_waits_for_no_reader(struct kunit *test)
{
	struct objpool_cache *caches[] = {
		CACHE(test, 256),
		CACHE(test, 256, .flags = OBJPOOL_TYPESAFE_BY_RCU),
		CACHE(test, 256, .limit = KIND_ROOM),
	};
	struct job *reader;

	for (int c = 0; c < ARRAY_SIZE(caches); c++)
		churn_everywhere(test, caches[c], 100);
	reader = reader_start(test, 2);
	for (int c = 0; c < ARRAY_SIZE(caches); c++) {
		objpool_cache_shrink(caches[c]);
		KUNIT_EXPECT_FALSE_MSG(test, job_done(reader), "cache %d", c);
		KUNIT_EXPECT_EQ_MSG(test, stats_of(caches[c]).pages, 0, "cache %d", c);
	}
}

/* A free that is giving pages back does less than others, but it still remembers its object. */
static void a_double_free_is_seen_while_pages_go_back(struct kunit *test)
{
	const unsigned long n = 200;

	allow_errors(test);
	for (unsigned long limit = 0; limit <= n; limit += n) {
		struct objpool_cache *cache = CACHE(test, PAGE_SIZE, .limit = limit);
		void **objs = take(test, cache, n);

		for (unsigned long i = 0; i < n; i++) {
			objpool_cache_free(cache, objs[i]);
			objpool_cache_free(cache, objs[i]);
			KUNIT_ASSERT_EQ_MSG(test, stats_of(cache).errors, i + 1, "%lu", limit);
		}
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_double_free_is_seen_while_pages_go_back),
	/* First, since the reaper drains every cache in its next round after pressure. */
	KUNIT_CASE(light_use_does_not_pin_a_scattered_burst),
	KUNIT_CASE_PARAM(a_first_burst_goes_back_as_it_is_freed, way_gen_params),
	KUNIT_CASE(what_frees_cannot_trim_goes_to_the_worker),
	KUNIT_CASE(a_bulk_request_fills_each_new_slab),
	KUNIT_CASE(a_repeating_burst_stays_until_memory_is_short),
	KUNIT_CASE_PARAM(a_repeating_burst_outlasts_the_reaper, each_source),
	KUNIT_CASE_PARAM(what_a_failure_asks_for_is_capped_and_fades, each_source),
	KUNIT_CASE(shrink_waits_for_no_reader),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_surplus",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
