// SPDX-License-Identifier: GPL-2.0
/* OBJPOOL_LIMIT_SKIPS_RETIRED: a full table that evicts by RCU, and then inserts. */

#include "harness.h"

#define SKIPS	OBJPOOL_LIMIT_SKIPS_RETIRED

struct entry {
	unsigned long key;
	struct rcu_head rcu;
};

static void retire(struct objpool_cache *cache, struct entry *entry)
{
	objpool_cache_free_rcu(cache, entry, rcu);
}

/* Replace the oldest of @size entries @times, and return how often the new one was refused. */
static unsigned int refusals(struct kunit *test, struct objpool_cache *cache, size_t size,
			     unsigned int times)
{
	void **table = hold(test, cache, size);
	unsigned int refused = 0;

	for (unsigned int i = 0; i < times; i++) {
		retire(cache, table[i % size]);
		table[i % size] = objpool_cache_alloc(cache, GFP_TRY);
		refused += !table[i % size];
		/* The limit is still exact. */
		if (!refused && i % 97 == 0)
			KUNIT_ASSERT_NULL(test, objpool_cache_alloc(cache, GFP_TRY));
	}
	return refused;
}

static void no_insertion_is_refused(struct kunit *test)
{
	const size_t size = sizeof(struct entry);
	/* The tests' own store has only so many. */
	unsigned int times = store_of(test) || IS_ENABLED(CONFIG_KASAN) ? 3000 : 20000;

	if (is_opaque(store_of(test)))
		kunit_skip(test, "a handle has no room for an rcu_head");
	KUNIT_EXPECT_GT(test, refusals(test, SOURCED(test, size, .limit = 1000), 1000, times), 0);
	KUNIT_EXPECT_EQ(test, refusals(test, SOURCED(test, size, .limit = 1000, .flags = SKIPS),
				       1000, times), 0);
	KUNIT_EXPECT_EQ(test, refusals(test, SOURCED(test, size, .limit = 8, .reserve = 8,
						     .flags = SKIPS), 8, 500), 0);
}

static const struct kind retiring_kinds[] = {
	{ "plain", { .flags = SKIPS } },
	{ "debug", { .flags = SKIPS | OBJPOOL_DEBUG } },
};

KUNIT_ARRAY_PARAM_DESC(retiring, retiring_kinds, name);

static void retired_objects_stay_whole_and_then_leave_no_room(struct kunit *test)
{
	struct objpool_cache *cache = cache_of_kind(test, sizeof(struct entry));
	struct entry **old = (void *)take(test, cache, 50);
	void **new = obj_array(test, 51);
	struct job *reader;

	KUNIT_ASSERT_EQ(test, objpool_cache_set_limit(cache, 50), 0);
	reader = reader_start(test, 2);
	for (int i = 0; i < 50; i++) {
		old[i]->key = i;
		retire(cache, old[i]);
	}
	KUNIT_EXPECT_FALSE(test, objpool_cache_is_full(cache));
	KUNIT_ASSERT_EQ(test, take_up_to(cache, GFP_TRY | __GFP_ZERO, new, 51), 50);
	KUNIT_EXPECT_EQ(test, stats_of(cache).active, 100);
	for (int i = 0; i < 50; i++)
		KUNIT_EXPECT_EQ(test, old[i]->key, i);

	job_stop(test, reader);
	KUNIT_EXPECT_TRUE(test, eventually(stats_of(cache).active == 50));
	for (int cpu = 0; cpu < TEST_CPUS; cpu++) {
		move_to(test, cpu);
		KUNIT_EXPECT_NULL(test, objpool_cache_alloc(cache, GFP_TRY));
	}
}

static void an_eviction_serves_a_waiter_at_once(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, sizeof(struct entry), .limit = 2, .flags = SKIPS);
	void **objs = take(test, cache, 2);
	struct request *waiter = request_on(test, 1, cache, GFP_KERNEL | __GFP_NOFAIL, 1);

	KUNIT_EXPECT_TRUE(test, job_blocks(waiter->job));
	keep_rcu_worker_away(cache, true);
	retire(cache, objs[0]);
	KUNIT_EXPECT_TRUE(test, objpool_cache_is_full(cache));
	job_join(test, waiter->job);
	KUNIT_EXPECT_TRUE(test, waiter->granted);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(no_insertion_is_refused, each_source),
	KUNIT_CASE_PARAM(retired_objects_stay_whole_and_then_leave_no_room, retiring_gen_params),
	KUNIT_CASE(an_eviction_serves_a_waiter_at_once),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_retired",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
