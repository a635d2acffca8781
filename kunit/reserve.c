// SPDX-License-Identifier: GPL-2.0
/* The reserve: objects to be had whatever the page allocator says. */

#include "harness.h"

/* One to a slab, so that a cache has not a slot more than it promised. */
#define SIZE	SZ_32K
#define RESERVE	8

static struct objpool_cache *starved_cache(struct kunit *test, size_t size, unsigned long reserve)
{
	struct objpool_cache *cache = SOURCED(test, size, .reserve = reserve);

	objpool_cache_fail_grow(cache, true);
	return cache;
}

static void exactly_the_promise_on_each_cpu(struct kunit *test)
{
	struct objpool_cache *cache = starved_cache(test, SIZE, RESERVE);
	void *objs[RESERVE + 1];

	KUNIT_ASSERT_EQ(test, stats_of(cache).total, RESERVE);
	for (int turn = 0; turn < 2 * TEST_CPUS; turn++) {
		gfp_t gfp = turn < TEST_CPUS ? OBJPOOL_GFP_ANY : GFP_TRY;

		move_to(test, turn % TEST_CPUS);
		KUNIT_ASSERT_EQ(test, take_up_to(cache, gfp, objs, RESERVE + 1), RESERVE);
		expect_disjoint(test, objs, RESERVE, SIZE);
		give(cache, objs, RESERVE);
	}
}

/* Small objects also fill magazines, where no other CPU would find them. */
static void magazines_do_not_hide_it(struct kunit *test)
{
	struct objpool_cache *cache = starved_cache(test, 64, 50);
	void **objs = obj_array(test, 1000);

	for (int turn = 0; turn < 3 * TEST_CPUS; turn++) {
		size_t got;

		move_to(test, turn % TEST_CPUS);
		got = take_up_to(cache, OBJPOOL_GFP_ANY, objs, turn % 3 ? 1000 : 50);
		KUNIT_ASSERT_GE_MSG(test, got, 50, "turn %d", turn);
		if (turn % 2)
			give(cache, objs, got);
		else
			objpool_cache_free_bulk(cache, got, objs);
	}
}

/* The slots beyond the reserve are freed into one CPU's magazine, and the reserve is used. */
static void holds_while_fewer_are_live(struct kunit *test)
{
	struct objpool_cache *cache = starved_cache(test, 64, 20);
	void **objs = obj_array(test, 1000);
	size_t total = take_up_to(cache, OBJPOOL_GFP_ANY, objs, 1000);

	KUNIT_ASSERT_EQ(test, total, stats_of(cache).total);
	move_to(test, 1);
	give(cache, objs + 5, total - 5);
	move_to(test, 2);
	KUNIT_ASSERT_EQ(test, take_up_to(cache, OBJPOOL_GFP_ANY, objs + 5, 15), 15);
	give(cache, objs, 20);
}

/* Only for this thread. The worker may still add slabs, so there can be more than promised. */
static void with_the_page_allocator_failing(struct kunit *test)
{
	struct objpool_cache *cache = SOURCED(test, SIZE, .reserve = RESERVE);
	void *objs[RESERVE];
	size_t got;

	deny_pages(test, 0);
	got = take_up_to(cache, GFP_TRY, objs, RESERVE);
	allow_pages();
	KUNIT_EXPECT_EQ(test, got, RESERVE);
	give(cache, objs, got);
}

static void is_no_limit(struct kunit *test)
{
	struct objpool_cache *cache = SOURCED(test, 256, .reserve = RESERVE);

	hold(test, cache, 500);
	KUNIT_EXPECT_FALSE(test, objpool_cache_is_full(cache));
}

static void survives_shrink_pressure_and_reset(struct kunit *test)
{
	struct objpool_cache *cache = SOURCED(test, SIZE, .reserve = RESERVE);
	void *objs[RESERVE + 1];

	churn_everywhere(test, cache, 3 * RESERVE);
	objpool_cache_fail_grow(cache, true);
	press_memory(test);
	objpool_cache_shrink(cache);
	KUNIT_ASSERT_EQ(test, take_up_to(cache, GFP_TRY, objs, RESERVE + 1), RESERVE);
	if (store_of(test))
		give(cache, objs, RESERVE);
	else
		objpool_cache_reset(cache);
	objpool_cache_shrink(cache);
	move_to(test, TEST_CPUS - 1);
	KUNIT_ASSERT_EQ(test, take_up_to(cache, GFP_TRY, objs, RESERVE + 1), RESERVE);
	give(cache, objs, RESERVE);
}

static void some_callers_never_wait(struct kunit *test)
{
	static const gfp_t masks[] = {
		GFP_KERNEL | __GFP_NORETRY, GFP_KERNEL | __GFP_RETRY_MAYFAIL,
		GFP_NOWAIT, GFP_ATOMIC,
	};
	struct objpool_cache *cache = starved_cache(test, SIZE, 1);

	hold(test, cache, 1);
	for (int i = 0; i < ARRAY_SIZE(masks); i++) {
		struct request *req = request_on(test, 1, cache, masks[i], 1);

		job_join(test, req->job);
		KUNIT_EXPECT_FALSE(test, req->granted);
	}
	KUNIT_EXPECT_EQ(test, stats_of(cache).failures, ARRAY_SIZE(masks));
}

static void a_waiter_gets_what_another_cpu_frees(struct kunit *test)
{
	struct objpool_cache *cache = starved_cache(test, SIZE, 2);
	void **objs = hold(test, cache, 2);
	struct request *req = request_on(test, TEST_CPUS - 1, cache, GFP_NOIO, 1);

	KUNIT_EXPECT_TRUE(test, job_blocks(req->job));
	objpool_cache_free(cache, objs[1]);
	job_join(test, req->job);
	KUNIT_EXPECT_PTR_EQ(test, req->objs[0], objs[1]);
	KUNIT_EXPECT_EQ(test, stats_of(cache).failures, 0);
}

static void a_waiter_gets_memory_that_comes_back(struct kunit *test)
{
	struct objpool_cache *cache = starved_cache(test, SIZE, 2);
	struct request *req;

	hold(test, cache, 2);
	req = request_on(test, 1, cache, GFP_KERNEL, 1);
	KUNIT_EXPECT_TRUE(test, job_blocks(req->job));
	objpool_cache_fail_grow(cache, false);
	job_join(test, req->job);
	KUNIT_EXPECT_TRUE(test, req->granted);
	give_granted(req);
}

/* A fixed pool's waiters have no timer, so a lost wake-up leaves one stuck. */
static void every_waiter_is_woken(struct kunit *test)
{
	struct objpool_cache *cache = SOURCED(test, 64, .reserve = 3, .limit = 3);
	void **objs = take(test, cache, 3);
	struct request *reqs[3];

	for (int i = 0; i < 3; i++)
		reqs[i] = request_on(test, i + 1, cache, GFP_KERNEL, 1);
	KUNIT_EXPECT_TRUE(test, job_blocks(reqs[2]->job));
	objpool_cache_free_bulk(cache, 3, objs);
	for (int i = 0; i < 3; i++) {
		job_join(test, reqs[i]->job);
		KUNIT_EXPECT_TRUE(test, reqs[i]->granted);
	}
	for (int i = 0; i < 3; i++)
		give_granted(reqs[i]);
}

static void a_bulk_waiter_holds_nothing(struct kunit *test)
{
	struct objpool_cache *cache = starved_cache(test, SIZE, RESERVE);
	void **objs = hold(test, cache, RESERVE - 3);
	struct request *req = request_on(test, 1, cache, GFP_KERNEL, 4);

	KUNIT_EXPECT_TRUE(test, job_blocks(req->job));
	KUNIT_EXPECT_EQ(test, stats_of(cache).active, RESERVE - 3);
	churn(test, cache, 3);
	KUNIT_EXPECT_FALSE(test, job_done(req->job));
	objpool_cache_free(cache, xchg(objs, NULL));
	job_join(test, req->job);
	KUNIT_EXPECT_TRUE(test, req->granted);
	give_granted(req);
}

static void more_than_the_reserve_does_not_wait(struct kunit *test)
{
	struct objpool_cache *cache = starved_cache(test, SIZE, RESERVE);
	struct request *req = request_on(test, 1, cache, GFP_KERNEL, RESERVE + 1);

	job_join(test, req->job);
	KUNIT_EXPECT_FALSE(test, req->granted);
	churn(test, cache, RESERVE);
}

struct diners {
	struct objpool_cache *cache;
	size_t need;
	atomic_t finished, shared;
};

static void dine(void *arg)
{
	struct diners *diners = arg;
	void *objs[RESERVE];

	for (int round = 0; keep_racing(round); round++) {
		if (!objpool_cache_alloc_bulk(diners->cache, GFP_NOIO, diners->need, objs))
			return;
		for (size_t i = 0; i < diners->need; i++)
			WRITE_ONCE(*word_of(objs[i]), current->pid);
		if (round % 16 == 0)
			schedule_timeout_uninterruptible(1);
		for (size_t i = 0; i < diners->need; i++)
			atomic_add(READ_ONCE(*word_of(objs[i])) != current->pid, &diners->shared);
		give(diners->cache, objs, diners->need);
	}
	atomic_inc(&diners->finished);
}

static void expect_all_fed(struct kunit *test, struct objpool_cache *cache, size_t need)
{
	struct diners *diners = scratch(test, sizeof(*diners));

	diners->cache = cache;
	diners->need = need;
	race(test, dine, diners);
	KUNIT_EXPECT_EQ(test, atomic_read(&diners->finished), TEST_CPUS);
	KUNIT_EXPECT_EQ(test, atomic_read(&diners->shared), 0);
}

static void threads_that_need_four_of_eight_all_finish(struct kunit *test)
{
	expect_all_fed(test, starved_cache(test, SIZE, RESERVE), 4);
	if (!store_of(test))
		expect_all_fed(test, CACHE(test, 64, .reserve = RESERVE, .limit = RESERVE), 4);
}

static void threads_that_share_one_object_all_finish(struct kunit *test)
{
	expect_all_fed(test, starved_cache(test, SIZE, 1), 1);
	expect_all_fed(test, CACHE(test, 64, .reserve = 1, .limit = 1), 1);
}

struct share {
	struct objpool_cache *cache;
	atomic_t refused;
};

static void use_a_share(void *arg)
{
	struct share *share = arg;
	void *objs[RESERVE / TEST_CPUS];

	for (int round = 0; keep_racing(round); round++) {
		size_t got = take_up_to(share->cache, OBJPOOL_GFP_ANY, objs, ARRAY_SIZE(objs));

		atomic_add(got < ARRAY_SIZE(objs), &share->refused);
		give(share->cache, objs, got);
	}
}

static void racing_cpus_are_never_refused_their_share(struct kunit *test)
{
	struct share *share = scratch(test, sizeof(*share));

	share->cache = starved_cache(test, SIZE, RESERVE);
	race(test, use_a_share, share);
	KUNIT_EXPECT_EQ(test, atomic_read(&share->refused), 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(exactly_the_promise_on_each_cpu, each_source),
	KUNIT_CASE_PARAM(magazines_do_not_hide_it, each_source),
	KUNIT_CASE_PARAM(holds_while_fewer_are_live, each_source),
	KUNIT_CASE_PARAM(with_the_page_allocator_failing, each_source),
	KUNIT_CASE_PARAM(is_no_limit, each_source),
	KUNIT_CASE_PARAM(survives_shrink_pressure_and_reset, each_source),
	KUNIT_CASE_PARAM(some_callers_never_wait, each_source),
	KUNIT_CASE_PARAM(a_waiter_gets_what_another_cpu_frees, each_source),
	KUNIT_CASE_PARAM(a_waiter_gets_memory_that_comes_back, each_source),
	KUNIT_CASE_PARAM(every_waiter_is_woken, each_source),
	KUNIT_CASE_PARAM(a_bulk_waiter_holds_nothing, each_source),
	KUNIT_CASE_PARAM(more_than_the_reserve_does_not_wait, each_source),
	KUNIT_CASE_PARAM(threads_that_need_four_of_eight_all_finish, each_source),
	KUNIT_CASE(threads_that_share_one_object_all_finish),
	KUNIT_CASE_PARAM(racing_cpus_are_never_refused_their_share, each_source),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_reserve",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
