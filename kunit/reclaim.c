// SPDX-License-Identifier: GPL-2.0
/* Giving memory back: on request, under pressure, and when idle. */

#include "core/cache.h"
#include "harness.h"

/* A new cache has the fewest pages that will hold its reserve. */
static unsigned long pages_when_new(struct kunit *test, const struct kind *kind, size_t size)
{
	return stats_of(make_cache(test, "new", size, &kind->args)).pages;
}

static void shrink_reaches_every_cpu(struct kunit *test)
{
	struct objpool_cache *cache = cache_of_kind(test, 256);
	unsigned long before, returned;

	for (unsigned int cpu = 0; cpu < TEST_CPUS; cpu++) {
		void **objs = take(test, cache, 300);

		move_to(test, (cpu + 1) % TEST_CPUS);
		give(cache, objs, 300);
	}
	before = stats_of(cache).pages;
	returned = objpool_cache_shrink(cache);
	/* A store's surplus may have been on its way back already. */
	if (store_of(test))
		KUNIT_EXPECT_LE(test, returned, before);
	else
		KUNIT_EXPECT_EQ(test, returned, before - stats_of(cache).pages);
	KUNIT_EXPECT_EQ(test, stats_of(cache).pages, pages_when_new(test, test->param_value, 256));
	KUNIT_EXPECT_EQ(test, objpool_cache_shrink(cache), 0);
	churn_everywhere(test, cache, 10);
}

static void shrink_keeps_exactly_the_slabs_in_use(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 256);
	void **objs = take(test, cache, 1000);
	void *first = memset(objs[0], 1, 256), *last = memset(objs[999], 2, 256);

	give(cache, objs + 1, 998);
	objpool_cache_shrink(cache);
	KUNIT_EXPECT_EQ(test, stats_of(cache).slabs, 2);
	KUNIT_EXPECT_EQ(test, stats_of(cache).pages,
			BIT(slab_order(first)) + BIT(slab_order(last)));
	KUNIT_EXPECT_TRUE(test, filled_with(first, 1, 256) && filled_with(last, 2, 256));
}

struct tenant {
	struct objpool_cache *cache;
	unsigned long rounds, refused, spoilt;
};

static void use_until_stopped(void *arg)
{
	struct tenant *tenant = arg;
	void *objs[96];

	while (!kthread_should_stop()) {
		size_t n = take_up_to(tenant->cache, GFP_KERNEL, objs, ARRAY_SIZE(objs));

		tenant->refused += n < ARRAY_SIZE(objs);
		for (size_t i = 0; i < n; i++)
			*word_of(objs[i]) = (unsigned long)&objs[i];
		for (size_t i = 0; i < n; i++)
			tenant->spoilt += *word_of(objs[i]) != (unsigned long)&objs[i];
		give(tenant->cache, objs, n);
		WRITE_ONCE(tenant->rounds, tenant->rounds + 1);
		cond_resched();
	}
}

static void shrink_races_with_users(struct kunit *test)
{
	struct objpool_cache *cache = cache_of_kind(test, 2000);	/* for a small magazine */
	struct tenant *tenants = scratch(test, 2 * sizeof(*tenants));
	struct job *jobs[2];

	for (int i = 0; i < 2; i++) {
		tenants[i].cache = cache;
		jobs[i] = job_start(test, i + 1, use_until_stopped, &tenants[i]);
	}
	for (int i = 0; i < 8 || READ_ONCE(tenants[0].rounds) < 8; i++)
		objpool_cache_shrink(cache);
	for (int i = 0; i < 2; i++) {
		job_stop(test, jobs[i]);
		KUNIT_EXPECT_EQ(test, tenants[i].refused, 0);
		KUNIT_EXPECT_EQ(test, tenants[i].spoilt, 0);
	}
	KUNIT_EXPECT_EQ(test, stats_of(cache).active, 0);
}

static void pressure_takes_empty_slabs_at_once(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 1024);
	void **objs = take(test, cache, 1000);
	unsigned long full = stats_of(cache).pages;

	give(cache, objs, 1000);
	press_memory(test);
	KUNIT_EXPECT_LT(test, stats_of(cache).pages, full / 2);
}

/* Each poll uses the cache on this CPU, so it is never idle, and only pressure explains it. */
static unsigned long pages_while_in_use(struct kunit *test, struct objpool_cache *cache)
{
	press_memory(test);
	objpool_cache_free(cache, take_one(test, cache));
	msleep(100);
	return stats_of(cache).pages;
}

static void pressure_reaches_the_magazines(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 512);
	void **objs = take(test, cache, 2000);

	/* What is freed last, and so stays in the magazines, pins many slabs. */
	for (int i = 0; i < 2000; i++)
		if (i % 50)
			objpool_cache_free(cache, objs[i]);
	for (int i = 0; i < 2000; i += 50) {
		move_to(test, 1 + i * (TEST_CPUS - 1) / 2000);
		objpool_cache_free(cache, objs[i]);
	}
	move_to(test, 0);
	KUNIT_EXPECT_TRUE(test, eventually(pages_while_in_use(test, cache) <= 16));
}

static bool will_wake_a_cpu(struct objpool_cache *cache)
{
	return READ_ONCE(cache->reaper.visiting) ||
	       objpool_is_pending(&cache->pending, OBJPOOL_WORK_REAP);
}

/* A drain leaves these slabs in use, and as many stay so once their objects are in a magazine. */
static void frees_after_a_drain_do_not_pin_slabs(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 512);
	void **objs = take(test, cache, 2000);

	for (int i = 0; i < 2000; i++)
		if (i % 50)
			objpool_cache_free(cache, objs[i]);
	KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(cache->reaper.slabs)));
	press_memory(test);
	KUNIT_ASSERT_TRUE(test, eventually(!will_wake_a_cpu(cache)));
	move_to(test, 1);
	for (int i = 0; i < 2000; i += 50)
		objpool_cache_free(cache, objs[i]);
	move_to(test, 0);
	KUNIT_EXPECT_TRUE(test, eventually(pages_while_in_use(test, cache) <= 16));
}

/* All kinds at once, since this takes seconds. */
static void an_idle_cache_gives_all_back_and_rests(struct kunit *test)
{
	struct objpool_cache *caches[NR_KINDS + NR_STORES], **cache, *kept = CACHE(test, 256);
	struct objpool_cache *only_magazine = CACHE(test, 64);
	void *obj = memset(take_one(test, kept), 0x3c, 256);

	churn(test, only_magazine, 1);
	churn(test, kept, 500);
	cache = caches;
	for_each_kind(kind) {
		*cache = make_cache(test, kind->name, 256, &kind->args);
		churn_everywhere(test, *cache++, 200);
	}

	cache = caches;
	for_each_kind(kind) {
		unsigned long pages = pages_when_new(test, kind, 256);

		KUNIT_ASSERT_TRUE_MSG(test, eventually(stats_of(*cache).pages == pages), "%s",
				      kind->name);
		cache++;
	}
	KUNIT_EXPECT_TRUE(test, eventually(!stats_of(only_magazine).pages));
	KUNIT_EXPECT_TRUE(test, eventually(stats_of(kept).slabs == 1));
	KUNIT_EXPECT_TRUE(test, filled_with(obj, 0x3c, 256));
	KUNIT_ASSERT_TRUE(test, eventually(!will_wake_a_cpu(kept)));
	cache = caches;
	for_each_kind(kind) {
		KUNIT_ASSERT_TRUE_MSG(test, eventually(!will_wake_a_cpu(*cache)), "%s", kind->name);
		churn_everywhere(test, *cache++, 2);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(shrink_reaches_every_cpu, each_kind),
	KUNIT_CASE(shrink_keeps_exactly_the_slabs_in_use),
	KUNIT_CASE_PARAM(shrink_races_with_users, each_kind),
	KUNIT_CASE(pressure_takes_empty_slabs_at_once),
	KUNIT_CASE(pressure_reaches_the_magazines),
	KUNIT_CASE(frees_after_a_drain_do_not_pin_slabs),
	KUNIT_CASE(an_idle_cache_gives_all_back_and_rests),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_reclaim",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
