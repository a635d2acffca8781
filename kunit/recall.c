// SPDX-License-Identifier: GPL-2.0
/* A limit that is large enough for magazines: on the way to it, and back. */

#include "harness.h"

#define LIMIT	2000

static bool is_near(struct kunit *test)
{
	return strstr(read_file(test, "debugfs", detail_path(test, test->name, "info")),
		      "near the limit");
}

/* A cache with nothing live, and free objects in every CPU's magazine. */
static struct objpool_cache *spread_cache(struct kunit *test, unsigned long reserve)
{
	struct objpool_cache *cache = CACHE(test, 64, .reserve = reserve, .limit = LIMIT);

	churn_everywhere(test, cache, 100);
	move_to(test, 0);
	KUNIT_ASSERT_FALSE(test, is_near(test));
	return cache;
}

static void magazines_come_back_before_they_are_needed(struct kunit *test)
{
	struct objpool_cache *cache = spread_cache(test, 0);
	void **objs = obj_array(test, LIMIT + 1);

	KUNIT_ASSERT_EQ(test, take_up_to(cache, GFP_KERNEL, objs, LIMIT / 4), LIMIT / 4);
	KUNIT_EXPECT_FALSE(test, is_near(test));
	KUNIT_ASSERT_EQ(test, take_up_to(cache, GFP_KERNEL, objs, LIMIT / 2), LIMIT / 2);
	KUNIT_EXPECT_TRUE(test, is_near(test));
	KUNIT_EXPECT_FALSE(test, objpool_cache_is_full(cache));
	KUNIT_EXPECT_EQ(test, take_up_to(cache, GFP_KERNEL, objs, LIMIT), LIMIT / 4);
	KUNIT_EXPECT_TRUE(test, objpool_cache_is_full(cache));
}

static void a_request_for_everything_waits_for_them(struct kunit *test)
{
	static const gfp_t masks[] = { GFP_TRY, GFP_NOWAIT | __GFP_NOWARN };
	void **objs = obj_array(test, LIMIT);

	for (int m = 0; m < ARRAY_SIZE(masks); m++) {
		struct objpool_cache *cache = SOURCED(test, 64, .limit = LIMIT);

		churn_everywhere(test, cache, 100);
		KUNIT_ASSERT_TRUE(test, objpool_cache_alloc_bulk(cache, masks[m], LIMIT, objs));
		KUNIT_EXPECT_NULL(test, objpool_cache_alloc(cache, masks[m]));
		give(cache, objs, LIMIT);
	}
}

static void they_serve_a_cache_that_cannot_grow(struct kunit *test)
{
	struct objpool_cache *cache = spread_cache(test, 0);
	void **objs = obj_array(test, LIMIT);
	size_t got;

	objpool_cache_fail_grow(cache, true);
	got = take_up_to(cache, GFP_TRY, objs, LIMIT);
	KUNIT_EXPECT_EQ(test, got, stats_of(cache).total);
}

static void a_waiter_hears_of_a_free_on_any_cpu(struct kunit *test)
{
	struct objpool_cache *cache = spread_cache(test, 8);
	void *held = take_one(test, cache);
	struct request *req = request_on(test, 1, cache, GFP_KERNEL | __GFP_NOFAIL, LIMIT);

	KUNIT_EXPECT_TRUE(test, job_blocks(req->job));
	move_to(test, TEST_CPUS - 1);
	objpool_cache_free(cache, held);
	job_join(test, req->job);
	KUNIT_EXPECT_TRUE(test, req->granted);
}

struct standoff {
	struct objpool_cache *cache;
	void **objs;
	size_t n;
	bool deaf, over;
	bool served, reserve_served;
};

static void ignore_interrupts(void *arg)
{
	struct standoff *standoff = arg;

	local_irq_disable();
	WRITE_ONCE(standoff->deaf, true);
	while (!READ_ONCE(standoff->over))
		cpu_relax();
	local_irq_enable();
}

static void ask_a_deaf_cpu(void *arg)
{
	struct standoff *standoff = arg;
	struct objpool_cache *cache = standoff->cache;

	/* Nothing that needs an answer from the other CPU may run here meanwhile. */
	preempt_disable();
	while (!READ_ONCE(standoff->deaf))
		cpu_relax();
	standoff->served = objpool_cache_alloc_bulk(cache, OBJPOOL_GFP_ANY, standoff->n,
						    standoff->objs);
	if (!standoff->served)
		standoff->reserve_served = objpool_cache_alloc_bulk(cache, OBJPOOL_GFP_ANY, 64,
								    standoff->objs);
	WRITE_ONCE(standoff->over, true);
	preempt_enable();
}

/* Ask for @n objects, as if another CPU were spinning for a lock that the caller holds. */
static struct standoff *stand_off(struct kunit *test, struct objpool_cache *cache, size_t n)
{
	struct standoff *standoff = scratch(test, sizeof(*standoff));
	struct job *asker, *deaf;

	*standoff = (struct standoff){ .cache = cache, .objs = obj_array(test, LIMIT), .n = n };
	asker = job_start(test, 2, ask_a_deaf_cpu, standoff);
	deaf = job_start(test, 1, ignore_interrupts, standoff);
	job_join(test, asker);
	job_join(test, deaf);
	return standoff;
}

static void an_atomic_caller_does_not_wait_for_ever(struct kunit *test)
{
	struct standoff *standoff = stand_off(test, spread_cache(test, 64), LIMIT);

	KUNIT_EXPECT_FALSE(test, standoff->served);
	KUNIT_EXPECT_TRUE(test, standoff->reserve_served);
	KUNIT_EXPECT_EQ(test, take_up_to(standoff->cache, GFP_TRY, standoff->objs, LIMIT),
			LIMIT - 64);
}

static void it_needs_only_the_answers_that_make_room(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 64, .reserve = LIMIT / 2, .limit = LIMIT);

	need_cpus(test);
	take(test, cache, LIMIT / 2);
	move_to(test, 1);
	churn(test, cache, 1);
	move_to(test, 3);
	churn(test, cache, 60);
	move_to(test, 0);
	KUNIT_EXPECT_TRUE(test, stand_off(test, cache, LIMIT / 2 - 20)->served);
}

static void empty_magazines_are_not_recalled_for_want_of_memory(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 64, .limit = LIMIT);
	void **objs = obj_array(test, LIMIT);

	need_cpus(test);
	take_one(test, cache);
	objpool_cache_fail_grow(cache, true);
	/* The first refill is of four. */
	take(test, cache, 4);
	move_to(test, 1);
	KUNIT_EXPECT_EQ(test, take_up_to(cache, OBJPOOL_GFP_ANY, objs, LIMIT),
			stats_of(cache).total - 5);
	KUNIT_EXPECT_FALSE(test, is_near(test));
}

static void ask_in_bulk(void *arg)
{
	struct standoff *ask = arg;

	ask->served = objpool_cache_alloc_bulk(ask->cache, OBJPOOL_GFP_ANY, ask->n, ask->objs);
}

static void an_nmi_has_them_recalled_for_its_next_try(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 64, .reserve = LIMIT / 2, .limit = LIMIT);
	struct standoff ask = { .cache = cache, .objs = obj_array(test, LIMIT), .n = LIMIT / 2 };

	need_cpus(test);
	take(test, cache, LIMIT / 2);
	move_to(test, 1);
	churn(test, cache, 60);
	move_to(test, 0);
	KUNIT_ASSERT_FALSE(test, is_near(test));

	for (int try = 0; try < 5 && !ask.served; try++) {
		run_in_nmi(test, ask_in_bulk, &ask);
		linger();
	}
	KUNIT_EXPECT_TRUE(test, ask.served);
}

static void magazines_return_once_the_limit_is_far(struct kunit *test)
{
	struct objpool_cache *cache = spread_cache(test, 0);
	void **objs = take(test, cache, LIMIT);

	KUNIT_EXPECT_TRUE(test, is_near(test));
	give(cache, objs, LIMIT);
	KUNIT_EXPECT_TRUE(test, eventually((churn(test, cache, 1), msleep(100), !is_near(test))));

	churn_everywhere(test, cache, 100);
	KUNIT_EXPECT_EQ(test, take_up_to(cache, GFP_KERNEL, objs, LIMIT), LIMIT);
	KUNIT_EXPECT_NULL(test, objpool_cache_alloc(cache, GFP_KERNEL));
}

struct rush {
	struct objpool_cache *cache;
	atomic_t got;
};

/* Keep half of what comes, so that the magazine is in use whenever it is asked for. */
static void rush_to_the_limit(void *arg)
{
	struct rush *rush = arg;
	void *passing;

	while (objpool_cache_alloc(rush->cache, GFP_TRY)) {
		atomic_inc(&rush->got);
		passing = objpool_cache_alloc(rush->cache, GFP_TRY);
		objpool_cache_free(rush->cache, passing);
	}
}

static void racing_cpus_end_exactly_at_it(struct kunit *test)
{
	void **objs = obj_array(test, TEST_CPUS);

	for (int round = 0; round < 10; round++) {
		struct rush *rush = scratch(test, sizeof(*rush));
		size_t rest;

		rush->cache = CACHE(test, 64, .limit = LIMIT);
		race(test, rush_to_the_limit, rush);
		/* A racer may have been refused while each of the others had one in passing. */
		rest = take_up_to(rush->cache, GFP_TRY, objs, TEST_CPUS);
		KUNIT_ASSERT_LT(test, rest, TEST_CPUS);
		KUNIT_ASSERT_EQ(test, atomic_read(&rush->got) + rest, LIMIT);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(magazines_come_back_before_they_are_needed),
	KUNIT_CASE_PARAM(a_request_for_everything_waits_for_them, each_source),
	KUNIT_CASE(they_serve_a_cache_that_cannot_grow),
	KUNIT_CASE(a_waiter_hears_of_a_free_on_any_cpu),
	KUNIT_CASE(an_atomic_caller_does_not_wait_for_ever),
	KUNIT_CASE(it_needs_only_the_answers_that_make_room),
	KUNIT_CASE(empty_magazines_are_not_recalled_for_want_of_memory),
	KUNIT_CASE(an_nmi_has_them_recalled_for_its_next_try),
	KUNIT_CASE(magazines_return_once_the_limit_is_far),
	KUNIT_CASE(racing_cpus_end_exactly_at_it),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_recall",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
