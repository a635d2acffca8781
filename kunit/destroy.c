// SPDX-License-Identifier: GPL-2.0
/* The end of a cache: what destroy waits for, and what it leaves. */

#include <linux/completion.h>
#include <linux/workqueue.h>

#include "harness.h"

KUNIT_ARRAY_PARAM_DESC(kind, kinds, name);

static void returns_every_page_in_silence(struct kunit *test)
{
	unsigned long before = objpool_pages_held();
	struct objpool_cache *cache = cache_of_kind(test, 128);
	struct log_watch *log = watch_log(test);

	churn_everywhere(test, cache, 300);
	objpool_cache_destroy(disown(test, cache));
	KUNIT_EXPECT_EQ(test, objpool_pages_held(), before);
	KUNIT_EXPECT_EQ(test, lines_with(log, ""), 0);
}

static void live_objects_are_reported_and_stay_valid(struct kunit *test)
{
	struct objpool_cache *cache = cache_of_kind(test, 256);
	struct log_watch *log = watch_log(test);
	void **objs = take(test, cache, 400);
	void *first = memset(objs[0], 1, 256), *last = memset(objs[399], 2, 256);

	KUNIT_ASSERT_PTR_NE(test, virt_to_head_page(first), virt_to_head_page(last));
	allow_leak(test, BIT(slab_order(first)) + BIT(slab_order(last)));
	give(cache, objs + 1, 398);
	objpool_cache_destroy(disown(test, cache));

	KUNIT_EXPECT_EQ(test, lines_with(log, "stay_valid: destroyed with 2 live objects"), 1);
	churn(test, CACHE(test, 256), 400);
	KUNIT_EXPECT_TRUE(test, filled_with(first, 1, 256) && filled_with(last, 2, 256));
	KUNIT_EXPECT_NE(test, page_count(virt_to_head_page(last)), 0);
	KUNIT_EXPECT_PTR_EQ(test, objpool_cache_of(last), cache);
}

/* A ctor that holds the worker up. */
struct turnstile {
	struct completion reached, open;
	atomic_t built;
};

static int held_ctor(void *obj, void *data, gfp_t gfp)
{
	struct turnstile *turnstile = data;

	complete(&turnstile->reached);
	await(&turnstile->open);
	atomic_inc(&turnstile->built);
	return 0;
}

static void counting_dtor(void *obj, void *data)
{
	struct turnstile *turnstile = data;

	atomic_dec(&turnstile->built);
}

static void waits_for_a_running_worker(struct kunit *test)
{
	struct turnstile *turnstile = scratch(test, sizeof(*turnstile));
	struct objpool_cache *cache;
	struct job *job;

	init_completion(&turnstile->reached);
	init_completion(&turnstile->open);
	cache = CACHE(test, 512, .ctor = held_ctor, .dtor = counting_dtor, .data = turnstile);
	KUNIT_ASSERT_NULL(test, objpool_cache_alloc(cache, OBJPOOL_GFP_ANY));
	KUNIT_ASSERT_TRUE(test, await(&turnstile->reached));

	job = job_start(test, 1, destroy_job, disown(test, cache));
	KUNIT_EXPECT_TRUE(test, job_blocks(job));
	rcu_barrier();	/* in case it was only waiting for RCU */
	KUNIT_EXPECT_TRUE(test, job_blocks(job));
	complete_all(&turnstile->open);
	job_join(test, job);
	KUNIT_EXPECT_EQ(test, atomic_read(&turnstile->built), 0);
}

static void ask_for_growth(void *cache)
{
	objpool_cache_free(cache, objpool_cache_alloc(cache, OBJPOOL_GFP_ANY));
}

/* The request for growth is still on its way: an irq_work, or work that has not begun. */
static void straight_after_calling_the_worker(struct kunit *test)
{
	void *data = store_of(test) ? store_data(test, store_of(test), 64) : NULL;
	unsigned long before = objpool_pages_held();

	for (int i = 0; i < (store_of(test) ? 8 : 40); i++) {
		struct objpool_cache *cache = disown(test, SOURCED(test, 64, .data = data));

		if (i % 2)
			send_nmi(test, 1, ask_for_growth, cache);
		else
			run_under_raw_lock(test, ask_for_growth, cache);
		objpool_cache_destroy(cache);
		KUNIT_ASSERT_EQ(test, objpool_pages_held(), before);
	}
	linger();
}

static void waits_for_no_grace_period_without_rcu(struct kunit *test)
{
	struct objpool_cache *cache = SOURCED(test, 64);
	struct job *reader;

	if (IS_ENABLED(CONFIG_LOCKDEP) && store_of(test) && !is_ready_made(store_of(test)))
		kunit_skip(test, "lockdep waits for one, to forget the key of a client's get");
	churn_everywhere(test, cache, 200);
	reader = reader_start(test, 2);
	job_join(test, job_start(test, 1, destroy_job, disown(test, cache)));
	KUNIT_EXPECT_FALSE(test, job_done(reader));
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(returns_every_page_in_silence, each_kind),
	KUNIT_CASE_PARAM(live_objects_are_reported_and_stay_valid, kind_gen_params),
	KUNIT_CASE(waits_for_a_running_worker),
	KUNIT_CASE_PARAM(straight_after_calling_the_worker, each_source),
	KUNIT_CASE_PARAM(waits_for_no_grace_period_without_rcu, each_source),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_destroy",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
