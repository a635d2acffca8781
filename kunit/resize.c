// SPDX-License-Identifier: GPL-2.0
/* Changing the limit and the reserve of a cache that is in use. */

#include "harness.h"

#define SET_LIMIT(test, cache, n)   KUNIT_ASSERT_EQ(test, objpool_cache_set_limit(cache, n), 0)
#define SET_RESERVE(test, cache, n) KUNIT_ASSERT_EQ(test, objpool_cache_set_reserve(cache, n), 0)

#define MOST	3000

/* How many more objects the cache gives, up to MOST. They go back at once. */
static size_t room_in(struct kunit *test, struct objpool_cache *cache)
{
	void **objs = obj_array(test, MOST);
	size_t n = take_up_to(cache, GFP_TRY, objs, MOST);

	give(cache, objs, n);
	return n;
}

/* How many it gives if it cannot grow, and has nothing to spare. */
static size_t guaranteed_by(struct kunit *test, struct objpool_cache *cache)
{
	size_t n;

	objpool_cache_fail_grow(cache, true);
	objpool_cache_shrink(cache);
	n = room_in(test, cache);
	objpool_cache_fail_grow(cache, false);
	return n;
}

/* One to a slab, so that a reserve has not a slot more than it promised. */
#define LONE	(store_of(test) ? 64 : SZ_32K)

static void bad_values_change_nothing(struct kunit *test)
{
	struct objpool_cache *cache = SOURCED(test, LONE, .reserve = 4, .limit = 10);
	struct objpool_cache *open = SOURCED(test, LONE, .reserve = 4);

	KUNIT_EXPECT_EQ(test, objpool_cache_set_limit(cache, 3), -EINVAL);
	KUNIT_EXPECT_EQ(test, objpool_cache_set_reserve(cache, 11), -EINVAL);
	KUNIT_EXPECT_EQ(test, room_in(test, cache), 10);
	KUNIT_EXPECT_EQ(test, guaranteed_by(test, cache), 4);

	KUNIT_EXPECT_EQ(test, objpool_cache_set_reserve(open, ULONG_MAX), -ENOMEM);
	churn(test, open, 6);
	objpool_cache_fail_grow(open, true);
	KUNIT_EXPECT_EQ(test, objpool_cache_set_reserve(open, 200), -ENOMEM);
	KUNIT_EXPECT_EQ(test, guaranteed_by(test, open), 4);
	SET_LIMIT(test, open, 4);
}

static void a_first_limit_counts_what_is_live(struct kunit *test)
{
	struct objpool_cache *cache = SOURCED(test, 64, .reserve = 8);
	void **bulk = obj_array(test, 200);

	need_cpus(test);
	hold(test, cache, 100);
	KUNIT_ASSERT_TRUE(test, objpool_cache_alloc_bulk(cache, GFP_KERNEL, 200, bulk));
	give_later(test, cache, bulk, 200);
	churn_everywhere(test, cache, 150);

	SET_LIMIT(test, cache, 350);
	for (int cpu = 0; cpu < TEST_CPUS; cpu++) {
		move_to(test, cpu);
		KUNIT_EXPECT_EQ(test, room_in(test, cache), 50);
	}
}

static void a_limit_can_rise_fall_and_go(struct kunit *test)
{
	static const unsigned long limits[] = { 2000, 20, 1, 700, 0, 300 };
	struct objpool_cache *cache = SOURCED(test, 64, .limit = 10);

	need_cpus(test);
	for (int i = 0; i < ARRAY_SIZE(limits); i++) {
		SET_LIMIT(test, cache, limits[i]);
		churn_everywhere(test, cache, min_not_zero(limits[i], 50UL));
		KUNIT_EXPECT_EQ(test, room_in(test, cache), limits[i] ?: MOST);
	}
}

static void a_limit_below_the_live_count_refuses_until_enough_are_freed(struct kunit *test)
{
	struct objpool_cache *cache = SOURCED(test, 64, .limit = 1000);
	void **objs = take(test, cache, 100);

	SET_LIMIT(test, cache, 40);
	KUNIT_EXPECT_EQ(test, stats_of(cache).active, 100);
	for (size_t live = 100; live >= 40; live--) {
		KUNIT_EXPECT_EQ_MSG(test, room_in(test, cache), 0, "%zu live", live);
		KUNIT_EXPECT_TRUE(test, objpool_cache_is_full(cache));
		objpool_cache_free(cache, objs[live - 1]);
	}
	KUNIT_EXPECT_EQ(test, room_in(test, cache), 1);
	give(cache, objs, 39);
}

static void a_far_limit_leaves_the_inline_path_open(struct kunit *test)
{
	struct objpool_cache *caches[] = { CACHE(test, 64), CACHE(test, 64, .limit = 4) };

	if (IS_ENABLED(CONFIG_KASAN) || IS_ENABLED(CONFIG_DEBUG_KMEMLEAK))
		kunit_skip(test, "a sanitizer closes that path");
	for (int i = 0; i < ARRAY_SIZE(caches); i++) {
		churn(test, caches[i], 4);
		SET_LIMIT(test, caches[i], 100000);
		keep_reaper_away(caches[i]);
		churn(test, caches[i], 4);
		KUNIT_EXPECT_NOT_NULL(test, __objpool_take(caches[i], GFP_KERNEL));
	}
}

static void a_raised_limit_serves_the_waiters_in_order(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 64, .reserve = 2, .limit = 2);
	struct request *first, *second;

	take(test, cache, 2);
	first = request_on(test, 1, cache, GFP_KERNEL, 1);
	KUNIT_EXPECT_TRUE(test, job_blocks(first->job));
	second = request_on(test, 2, cache, GFP_KERNEL, 1);
	KUNIT_EXPECT_TRUE(test, job_blocks(second->job));

	SET_LIMIT(test, cache, 3);
	job_join(test, first->job);
	KUNIT_EXPECT_TRUE(test, job_blocks(second->job));
	SET_LIMIT(test, cache, 0);
	job_join(test, second->job);
	KUNIT_EXPECT_TRUE(test, first->granted && second->granted);
}

static void a_waiter_that_no_longer_fits_fails(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 64, .limit = 10);
	struct request *large, *small;

	take(test, cache, 5);
	large = request_on(test, 1, cache, GFP_KERNEL | __GFP_NOFAIL, 8);
	KUNIT_EXPECT_TRUE(test, job_blocks(large->job));
	small = request_on(test, 2, cache, GFP_KERNEL | __GFP_NOFAIL, 1);
	KUNIT_EXPECT_TRUE(test, job_blocks(small->job));

	SET_LIMIT(test, cache, 7);
	job_join(test, large->job);
	job_join(test, small->job);
	KUNIT_EXPECT_TRUE(test, small->granted && !large->granted);
}

/* A request that only the store can serve never joins the line. */
static void so_does_one_that_polls_a_store(struct kunit *test)
{
	struct objpool_cache *cache = SOURCED(test, 64, .limit = 10);
	struct request *req;

	hold(test, cache, 5);
	req = request_on(test, 1, cache, GFP_KERNEL_ACCOUNT | __GFP_NOFAIL, 8);
	KUNIT_EXPECT_TRUE(test, job_blocks(req->job));
	SET_LIMIT(test, cache, 7);
	job_join(test, req->job);
	KUNIT_EXPECT_FALSE(test, req->granted);
}

static void a_waiter_outside_the_new_reserve_starts_again(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, SZ_32K, .reserve = 2);
	struct request *plain, *nofail;

	objpool_cache_fail_grow(cache, true);
	take(test, cache, 2);
	plain = request_on(test, 1, cache, GFP_KERNEL, 1);
	nofail = request_on(test, 2, cache, GFP_KERNEL | __GFP_NOFAIL, 1);
	KUNIT_EXPECT_TRUE(test, job_blocks(plain->job) && job_blocks(nofail->job));

	SET_RESERVE(test, cache, 0);
	job_join(test, plain->job);
	KUNIT_EXPECT_FALSE(test, plain->granted);
	KUNIT_EXPECT_TRUE(test, job_blocks(nofail->job));
	objpool_cache_fail_grow(cache, false);
	job_join(test, nofail->job);
	KUNIT_EXPECT_TRUE(test, nofail->granted);
}

static void a_reserve_can_rise_fall_and_go(struct kunit *test)
{
	static const unsigned long reserves[] = { 40, 150, 3, 0, 7 };
	struct objpool_cache *cache = SOURCED(test, LONE);

	need_cpus(test);
	hold(test, cache, 5);
	for (int i = 0; i < ARRAY_SIZE(reserves); i++) {
		SET_RESERVE(test, cache, reserves[i]);
		move_to(test, i % TEST_CPUS);
		KUNIT_EXPECT_EQ(test, guaranteed_by(test, cache), reserves[i]);
		/* Frees have refilled it. */
		KUNIT_EXPECT_EQ(test, guaranteed_by(test, cache), reserves[i]);
	}
}

static void a_raised_reserve_takes_no_more_than_the_limit_lets_out(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, SZ_32K, .limit = 10);
	void **objs = take(test, cache, 10);

	objpool_cache_fail_grow(cache, true);
	SET_RESERVE(test, cache, 10);
	give(cache, objs, 10);
	KUNIT_EXPECT_EQ(test, guaranteed_by(test, cache), 10);
}

static void a_fixed_pool_can_be_resized(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, SZ_32K, .reserve = 8, .limit = 8);

	take(test, cache, 2);
	SET_LIMIT(test, cache, 30);
	KUNIT_EXPECT_EQ(test, room_in(test, cache), 28);
	SET_RESERVE(test, cache, 30);
	KUNIT_EXPECT_EQ(test, guaranteed_by(test, cache), 28);

	SET_RESERVE(test, cache, 4);
	SET_LIMIT(test, cache, 4);
	KUNIT_EXPECT_EQ(test, room_in(test, cache), 2);
	press_memory(test);
	KUNIT_EXPECT_LE(test, stats_of(cache).total, 2 + 4);
}

static int try_to_resize(void *obj, void *cache)
{
	return objpool_cache_set_limit(cache, 5) == -EBUSY &&
	       objpool_cache_set_reserve(cache, 5) == -EBUSY;
}

static void a_walk_cannot_resize(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 64);

	take_one(test, cache);
	KUNIT_EXPECT_EQ(test, objpool_cache_for_each(cache, try_to_resize, cache), 1);
	KUNIT_EXPECT_EQ(test, room_in(test, cache), MOST);
}

static void raise_reserve(void *cache)
{
	objpool_cache_set_reserve(cache, 20);
}

static int count_one(void *obj, void *count)
{
	++*(int *)count;
	return 0;
}

/* The reader holds the change up once that has gathered its objects. */
static void a_walk_in_the_middle_of_a_change_finds_only_live_objects(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, SZ_32K);
	struct job *reader = reader_start(test, 2), *job = job_start(test, 1, raise_reserve, cache);
	int count = 0;

	KUNIT_EXPECT_TRUE(test, eventually(stats_of(cache).total == 20) && job_blocks(job));
	objpool_cache_for_each(cache, count_one, &count);
	objpool_cache_reset(cache);
	job_stop(test, reader);
	job_join(test, job);
	KUNIT_EXPECT_EQ(test, count, 0);
	KUNIT_EXPECT_EQ(test, guaranteed_by(test, cache), 20);
}

static void a_heap_s_cache_is_refused(struct kunit *test)
{
	struct objpool_heap *heap = make_heap(test, 0, 0);
	struct log_watch *log = watch_log(test);
	void *obj = objpool_heap_alloc(heap, 64, GFP_KERNEL | __GFP_NOFAIL);

	KUNIT_EXPECT_EQ(test, objpool_cache_set_limit(objpool_cache_of(obj), 1), -EINVAL);
	KUNIT_EXPECT_NULL(test, objpool_cache_relocate(objpool_cache_of(obj), obj));
	KUNIT_EXPECT_EQ(test, lines_with(log, " a heap"), 2);
	objpool_heap_free(heap, obj, 64);
}

/* By every way that there is around the books. */
static void keep_calling(void *cache)
{
	void *objs[100];

	for (unsigned int round = 0; !kthread_should_stop(); round++) {
		size_t n = 1 + round * 37 % ARRAY_SIZE(objs);

		if (round % 2)
			n = take_up_to(cache, GFP_TRY, objs, n);
		else if (!objpool_cache_alloc_bulk(cache, GFP_TRY, n, objs))
			n = 0;
		give(cache, objs, n);
		cond_resched();
	}
}

static void a_first_limit_is_exact_though_calls_are_under_way(struct kunit *test)
{
	need_cpus(test);
	for (int round = 0; round < 4; round++) {
		struct objpool_cache *cache = SOURCED(test, 64, .reserve = round % 2 * 20);
		struct job *jobs[2];

		for (int i = 0; i < ARRAY_SIZE(jobs); i++)
			jobs[i] = job_start(test, 1 + i, keep_calling, cache);
		SET_LIMIT(test, cache, 200 + 400 * round);
		for (int i = 0; i < ARRAY_SIZE(jobs); i++)
			job_stop(test, jobs[i]);
		KUNIT_EXPECT_EQ(test, room_in(test, cache), 200 + 400 * round);
	}
}

struct taker {
	struct objpool_cache *cache;
	void **objs;
	unsigned long refused;
};

static void take_and_give_back(void *arg)
{
	struct taker *taker = arg;

	for (size_t n = 1; !kthread_should_stop(); n = (n * 7 + 1) % MOST, cond_resched()) {
		if (objpool_cache_alloc_bulk(taker->cache, OBJPOOL_GFP_ANY, n, taker->objs))
			give(taker->cache, taker->objs, n);
		else
			taker->refused++;
	}
}

/* It is copied in steps, between which objects come and go. */
static void a_large_reserve_changes_while_it_is_used(struct kunit *test)
{
	const unsigned long n = 20000;
	struct taker *taker = scratch(test, sizeof(*taker));
	struct job *job;

	taker->cache = CACHE(test, 8, .reserve = n, .limit = n);
	taker->objs = obj_array(test, n);
	job = job_start(test, 1, take_and_give_back, taker);
	for (int i = 1; i <= 6; i++)
		SET_RESERVE(test, taker->cache, n - i % 2 * 100);
	job_stop(test, job);

	KUNIT_EXPECT_EQ(test, taker->refused, 0);
	objpool_cache_fail_grow(taker->cache, true);
	KUNIT_ASSERT_EQ(test, take_up_to(taker->cache, GFP_TRY, taker->objs, n), n);
	expect_disjoint(test, taker->objs, n, 8);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_large_reserve_changes_while_it_is_used),
	KUNIT_CASE_PARAM(bad_values_change_nothing, each_source),
	KUNIT_CASE_PARAM(a_first_limit_counts_what_is_live, each_source),
	KUNIT_CASE_PARAM(a_limit_can_rise_fall_and_go, each_source),
	KUNIT_CASE_PARAM(a_limit_below_the_live_count_refuses_until_enough_are_freed, each_source),
	KUNIT_CASE(a_far_limit_leaves_the_inline_path_open),
	KUNIT_CASE(a_raised_limit_serves_the_waiters_in_order),
	KUNIT_CASE(a_waiter_that_no_longer_fits_fails),
	KUNIT_CASE_PARAM(so_does_one_that_polls_a_store, each_store),
	KUNIT_CASE(a_waiter_outside_the_new_reserve_starts_again),
	KUNIT_CASE_PARAM(a_reserve_can_rise_fall_and_go, each_source),
	KUNIT_CASE(a_raised_reserve_takes_no_more_than_the_limit_lets_out),
	KUNIT_CASE(a_fixed_pool_can_be_resized),
	KUNIT_CASE(a_walk_cannot_resize),
	KUNIT_CASE(a_walk_in_the_middle_of_a_change_finds_only_live_objects),
	KUNIT_CASE(a_heap_s_cache_is_refused),
	KUNIT_CASE_PARAM(a_first_limit_is_exact_though_calls_are_under_way, each_source),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_resize",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
