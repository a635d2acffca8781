// SPDX-License-Identifier: GPL-2.0
/* The limit: never more than it, and never a refusal below it. */

#include "harness.h"

static void is_exact(struct kunit *test)
{
	static const unsigned long limits[] = { 1, 2, 7, 126, 127, 1000 };
	void **objs = obj_array(test, 1001);

	for (int i = 0; i < ARRAY_SIZE(limits); i++) {
		unsigned long limit = limits[i];
		struct objpool_cache *cache = SOURCED(test, 64, .limit = limit);

		KUNIT_ASSERT_EQ(test, take_up_to(cache, GFP_KERNEL, objs, limit - 1), limit - 1);
		KUNIT_EXPECT_FALSE(test, objpool_cache_is_full(cache));
		KUNIT_ASSERT_EQ(test, take_up_to(cache, GFP_KERNEL, objs + limit - 1, 2), 1);
		KUNIT_EXPECT_TRUE(test, objpool_cache_is_full(cache));
		KUNIT_EXPECT_NULL(test, objpool_cache_alloc_node(cache, GFP_KERNEL, 0));
		KUNIT_EXPECT_EQ(test, stats_of(cache).failures, 2);

		objpool_cache_free(cache, objs[0]);
		KUNIT_EXPECT_FALSE(test, objpool_cache_is_full(cache));
		objs[0] = take_one(test, cache);
		KUNIT_EXPECT_NULL(test, objpool_cache_alloc(cache, GFP_KERNEL));
		give(cache, objs, limit);
	}
}

static void objects_on_other_cpus_cause_no_refusal(struct kunit *test)
{
	struct objpool_cache *cache = SOURCED(test, 64, .limit = 100);
	void **objs;
	bool served;

	if (is_direct(store_of(test)) || store_of(test) == &objpool_page_store)
		kunit_skip(test, "this cache would not keep so many free objects");
	objs = take(test, cache, 100);
	objpool_cache_fail_grow(cache, true);
	for (int turn = 0; turn < 2 * TEST_CPUS; turn++) {
		for (unsigned int cpu = 0; cpu < TEST_CPUS; cpu++) {
			move_to(test, cpu);
			give(cache, objs + 25 * cpu, 25);
		}
		move_to(test, turn % TEST_CPUS);
		if (turn < TEST_CPUS)
			served = take_up_to(cache, OBJPOOL_GFP_ANY, objs, 100) == 100;
		else
			served = objpool_cache_alloc_bulk(cache, OBJPOOL_GFP_ANY, 100, objs);
		KUNIT_ASSERT_TRUE_MSG(test, served, "turn %d", turn);
		KUNIT_ASSERT_NULL(test, objpool_cache_alloc(cache, OBJPOOL_GFP_ANY));
	}
	give(cache, objs, 100);
}

static void a_failed_growth_uses_none_of_it(struct kunit *test)
{
	struct objpool_cache *cache = SOURCED(test, 64, .limit = 4);
	void *objs[5];

	objpool_cache_fail_grow(cache, true);
	for (int i = 0; i < 5; i++) {
		KUNIT_EXPECT_NULL(test, objpool_cache_alloc(cache, GFP_TRY));
		KUNIT_EXPECT_FALSE(test, objpool_cache_alloc_bulk(cache, GFP_TRY, 3, objs));
	}
	KUNIT_EXPECT_FALSE(test, objpool_cache_is_full(cache));
	objpool_cache_fail_grow(cache, false);
	KUNIT_ASSERT_EQ(test, take_up_to(cache, GFP_KERNEL, objs, 5), 4);
	give(cache, objs, 4);
}

static void a_bulk_above_it_fails_at_once(struct kunit *test)
{
	struct objpool_cache *cache = SOURCED(test, 64, .reserve = 4, .limit = 4);
	struct request *req = request_on(test, 1, cache, GFP_KERNEL | __GFP_NOFAIL, 5);

	job_join(test, req->job);
	KUNIT_EXPECT_FALSE(test, req->granted);
	churn(test, cache, 4);
}

static void expect_wait_for_a_free(struct kunit *test, struct objpool_cache *cache, gfp_t gfp)
{
	void **objs = hold(test, cache, 50);
	struct request *req = request_on(test, TEST_CPUS - 1, cache, gfp, 1);

	KUNIT_EXPECT_TRUE(test, job_blocks(req->job));
	objpool_cache_free(cache, xchg(objs, NULL));
	job_join(test, req->job);
	KUNIT_EXPECT_TRUE(test, req->granted);
	KUNIT_EXPECT_TRUE(test, objpool_cache_is_full(cache));
	give_granted(req);
}

static void nofail_waits_at_it(struct kunit *test)
{
	expect_wait_for_a_free(test, SOURCED(test, 64, .limit = 50), GFP_KERNEL | __GFP_NOFAIL);
}

static void a_cache_with_a_reserve_waits_at_it(struct kunit *test)
{
	expect_wait_for_a_free(test, SOURCED(test, 64, .reserve = 2, .limit = 50), GFP_KERNEL);
}

static void a_fixed_pool_never_asks_for_pages(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 200, .reserve = 300, .limit = 300);
	unsigned long pages = stats_of(cache).pages;
	void **objs = obj_array(test, 301);
	struct page_watch *watch = watch_pages(test);

	/* A CPU's first call makes its loan, and kmalloc() may need a page for that. */
	churn_everywhere(test, cache, 1);
	for (unsigned int cpu = 0; cpu < TEST_CPUS; cpu++) {
		size_t got;

		move_to(test, cpu);
		watch->calls = 0;
		got = take_up_to(cache, GFP_TRY, objs, 301);
		give(cache, objs, got);
		objpool_cache_free(cache, objpool_cache_alloc_node(cache, GFP_TRY, 0));
		KUNIT_EXPECT_EQ(test, watch->calls, 0);
		KUNIT_EXPECT_EQ(test, got, 300);
	}
	KUNIT_EXPECT_EQ(test, take_up_to(cache, OBJPOOL_GFP_ANY, objs, 301), 300);
	linger();	/* nor does its worker */
	KUNIT_EXPECT_EQ(test, stats_of(cache).pages, pages);
}

#define SHARE	12
#define LIMIT	(TEST_CPUS * SHARE)

struct contest {
	struct objpool_cache *cache;
	size_t appetite;
	atomic_t live;		/* never above the true count */
	atomic_t over, refused;
};

static void compete(void *arg)
{
	struct contest *contest = arg;
	size_t want = contest->appetite;
	void *objs[LIMIT + 1];

	for (int round = 0; keep_racing(round); round++) {
		size_t got = want;

		if (round % 4)
			got = take_up_to(contest->cache, GFP_TRY, objs, want);
		else if (!objpool_cache_alloc_bulk(contest->cache, GFP_TRY, want, objs))
			got = 0;
		atomic_add(got < want, &contest->refused);
		atomic_add(atomic_add_return(got, &contest->live) > LIMIT, &contest->over);
		if (round % 16 == 1)
			schedule_timeout_uninterruptible(1);
		atomic_sub(got, &contest->live);
		give(contest->cache, objs, got);
	}
}

static struct contest *make_contest(struct kunit *test, unsigned long reserve, size_t appetite)
{
	struct contest *contest = scratch(test, sizeof(*contest));

	contest->cache = CACHE(test, 64, .reserve = reserve, .limit = LIMIT);
	contest->appetite = appetite;
	return contest;
}

static const unsigned long reserves[] = { 0, SHARE, LIMIT };

static void describe_reserve(const unsigned long *reserve, char *desc)
{
	snprintf(desc, KUNIT_PARAM_DESC_SIZE, "reserve_%lu", *reserve);
}

KUNIT_ARRAY_PARAM(reserve, reserves, describe_reserve);

static void racing_cpus_never_pass_it(struct kunit *test)
{
	const unsigned long *reserve = test->param_value;
	struct contest *contest = make_contest(test, *reserve, LIMIT * 2 / 3);
	void *objs[LIMIT + 1];

	race(test, compete, contest);
	KUNIT_EXPECT_EQ(test, atomic_read(&contest->over), 0);
	KUNIT_EXPECT_EQ(test, take_up_to(contest->cache, GFP_TRY, objs, LIMIT + 1), LIMIT);
}

static void racing_cpus_are_never_refused_below_it(struct kunit *test)
{
	const unsigned long *reserve = test->param_value;
	struct contest *contest = make_contest(test, *reserve, SHARE);

	race(test, compete, contest);
	KUNIT_EXPECT_EQ(test, atomic_read(&contest->refused), 0);
}

static void racing_cpus_never_pass_it_over_a_store(struct kunit *test)
{
	struct contest *contest = scratch(test, sizeof(*contest));

	contest->cache = SOURCED(test, 64, .reserve = SHARE, .limit = LIMIT);
	contest->appetite = LIMIT * 2 / 3;
	race(test, compete, contest);
	KUNIT_EXPECT_EQ(test, atomic_read(&contest->over), 0);
	churn(test, contest->cache, LIMIT);
}

static void ask_for_too_much(void *arg)
{
	struct contest *contest = arg;
	void *objs[SHARE + 1];

	while (!kthread_should_stop()) {
		if (objpool_cache_alloc_bulk(contest->cache, GFP_TRY, SHARE + 1, objs))
			atomic_inc(&contest->over);
		atomic_inc(&contest->refused);
		cond_resched();
	}
}

/* A count that is raised first and lowered on refusal would shut the small request out. */
static void a_refused_request_crowds_out_no_other(struct kunit *test)
{
	const unsigned long *reserve = test->param_value;
	struct contest *contest = make_contest(test, *reserve, 0);
	struct objpool_cache *cache = contest->cache;
	void *objs[SHARE];
	struct job *job;

	take(test, cache, LIMIT - SHARE);
	job = job_start(test, 1, ask_for_too_much, contest);
	for (int round = 0; round < 70 || atomic_read(&contest->refused) < 500; round++) {
		KUNIT_ASSERT_EQ(test, take_up_to(cache, GFP_TRY, objs, SHARE), SHARE);
		give(cache, objs, SHARE);
	}
	job_stop(test, job);
	KUNIT_EXPECT_EQ(test, atomic_read(&contest->over), 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(is_exact, each_source),
	KUNIT_CASE_PARAM(objects_on_other_cpus_cause_no_refusal, each_source),
	KUNIT_CASE_PARAM(a_failed_growth_uses_none_of_it, each_source),
	KUNIT_CASE_PARAM(a_bulk_above_it_fails_at_once, each_source),
	KUNIT_CASE_PARAM(nofail_waits_at_it, each_source),
	KUNIT_CASE_PARAM(a_cache_with_a_reserve_waits_at_it, each_source),
	KUNIT_CASE(a_fixed_pool_never_asks_for_pages),
	KUNIT_CASE_PARAM(racing_cpus_never_pass_it, reserve_gen_params),
	KUNIT_CASE_PARAM(racing_cpus_are_never_refused_below_it, reserve_gen_params),
	KUNIT_CASE_PARAM(racing_cpus_never_pass_it_over_a_store, each_store),
	KUNIT_CASE_PARAM(a_refused_request_crowds_out_no_other, reserve_gen_params),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_limit",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
