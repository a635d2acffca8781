// SPDX-License-Identifier: GPL-2.0
/* What a cache costs the machine, and where that shows. */

#include "core/cache.h"
#include "harness.h"

#define PAGES	((long)(SZ_16M / PAGE_SIZE))

/* The counters lag by what each CPU has not passed on, and slab moves them too. */
static void expect_about(struct kunit *test, enum node_stat_item item, long pages)
{
	KUNIT_EXPECT_LT_MSG(test, abs((long)global_node_page_state_pages(item) - pages), PAGES / 4,
			    "item %d", item);
}

static void expect_counted_as(struct kunit *test, unsigned int flags, enum node_stat_item item,
			      enum node_stat_item other)
{
	struct objpool_cache *cache = CACHE(test, SZ_32K, .flags = flags);
	long before = global_node_page_state_pages(item);
	long other_before = global_node_page_state_pages(other);
	void **objs = take(test, cache, SZ_16M / SZ_32K);

	expect_about(test, item, before + PAGES);
	expect_about(test, other, other_before);
	give(cache, objs, SZ_16M / SZ_32K);
	objpool_cache_shrink(cache);
	expect_about(test, item, before);
}

static void pages_count_as_unreclaimable_slab(struct kunit *test)
{
	expect_counted_as(test, 0, NR_SLAB_UNRECLAIMABLE_B, NR_SLAB_RECLAIMABLE_B);
}

static void reclaimable_pages_count_as_such(struct kunit *test)
{
	expect_counted_as(test, OBJPOOL_RECLAIMABLE, NR_SLAB_RECLAIMABLE_B,
			  NR_SLAB_UNRECLAIMABLE_B);
}

static void only_reclaimable_pages_are_grouped_as_such(struct kunit *test)
{
	struct objpool_cache *reclaimable = CACHE(test, 64, .flags = OBJPOOL_RECLAIMABLE);
	struct objpool_cache *plain = CACHE(test, 64);
	struct page_watch *watch = watch_pages(test);

	KUNIT_EXPECT_TRUE(test, call_behind(test, watch, take_one(test, reclaimable))->gfp &
				__GFP_RECLAIMABLE);
	KUNIT_EXPECT_FALSE(test, call_behind(test, watch, take_one(test, plain))->gfp &
				 __GFP_RECLAIMABLE);
}

KUNIT_ARRAY_PARAM_DESC(context, contexts, name);

/* A bit for each CPU that has a magazine. The others share one that is not in the heap. */
static unsigned int cpus_with_magazine(struct objpool_cache *cache)
{
	unsigned int bits = 0;

	for (int cpu = 0; cpu < TEST_CPUS; cpu++)
		bits |= virt_addr_valid(READ_ONCE(per_cpu_ptr(cache->cpus, cpu)->seat.own)) << cpu;
	return bits;
}

struct first_use {
	struct objpool_cache *cache;
	void *obj;		/* to free, or NULL to allocate */
};

static void use_once(void *arg)
{
	struct first_use *use = arg;

	objpool_cache_free(use->cache,
			   use->obj ?: objpool_cache_alloc(use->cache, OBJPOOL_GFP_ANY));
}

static void only_cpus_that_use_a_cache_get_a_magazine(struct kunit *test)
{
	const struct context *context = test->param_value;
	struct first_use use = { CACHE(test, 64) };

	if (IS_ENABLED(CONFIG_DEBUG_KMEMLEAK) && context->run == run_in_nmi)
		kunit_skip(test, "under kmemleak, a free in NMI has no use for a magazine");
	need_cpus(test);
	KUNIT_EXPECT_EQ(test, cpus_with_magazine(use.cache), 0);
	use.obj = take_one(test, use.cache);
	KUNIT_EXPECT_EQ(test, cpus_with_magazine(use.cache), BIT(0));

	move_to(test, 1);
	context->run(test, use_once, &use);
	eventually(cpus_with_magazine(use.cache) & BIT(1));
	KUNIT_EXPECT_EQ(test, cpus_with_magazine(use.cache), BIT(0) | BIT(1));

	use.obj = NULL;
	move_to(test, 3);
	context->run(test, use_once, &use);
	eventually(cpus_with_magazine(use.cache) & BIT(3));
	objpool_cache_shrink(use.cache);
	KUNIT_EXPECT_EQ(test, cpus_with_magazine(use.cache), BIT(0) | BIT(1) | BIT(3));
	KUNIT_EXPECT_EQ(test, stats_of(use.cache).active, 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(pages_count_as_unreclaimable_slab),
	KUNIT_CASE(reclaimable_pages_count_as_such),
	KUNIT_CASE(only_reclaimable_pages_are_grouped_as_such),
	KUNIT_CASE_PARAM(only_cpus_that_use_a_cache_get_a_magazine, context_gen_params),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_footprint",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
