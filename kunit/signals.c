// SPDX-License-Identifier: GPL-2.0
/* objpool_cache_alloc_interruptible(), and signals. tests/faults/waits.sh has the freezer. */

#include <linux/sched/signal.h>

#include "harness.h"

/* The ways to make a caller wait. */
static const struct kind waiting_kinds[] = {
	{ "fixed", { .reserve = 1, .limit = 1 } },
	{ "reserve", { .reserve = 1 } },
	{ "nofail_at_a_limit", { .limit = 1 } },
	{ "nofail_without_memory" },
};

KUNIT_ARRAY_PARAM_DESC(waiting, waiting_kinds, name);

struct caller {
	struct objpool_cache *cache;
	gfp_t gfp;
	bool deaf, signalled_first;
	struct task_struct *task;
	struct job *job;
	void *obj;
};

static void call(void *arg)
{
	struct caller *caller = arg;

	allow_signal(SIGUSR1);
	WRITE_ONCE(caller->task, current);
	if (caller->signalled_first)
		send_sig(SIGUSR1, current, 1);
	if (caller->deaf)
		caller->obj = objpool_cache_alloc(caller->cache, caller->gfp);
	else
		caller->obj = objpool_cache_alloc_interruptible(caller->cache, caller->gfp);
}

static struct caller *start(struct kunit *test, struct caller model)
{
	struct caller *caller = memcpy(scratch(test, sizeof(model)), &model, sizeof(model));
	const struct kind *kind = test->param_value;

	caller->gfp = GFP_KERNEL | (kind->args.reserve ? 0 : __GFP_NOFAIL);
	caller->job = job_start(test, 1, call, caller);
	return caller;
}

/* A cache whose only object is *@obj. */
static struct objpool_cache *exhausted(struct kunit *test, void **obj)
{
	struct objpool_cache *cache = cache_of_kind(test, SZ_32K);

	*obj = take_one(test, cache);
	objpool_cache_fail_grow(cache, true);
	/* The worker may have refilled the reserve. */
	while (objpool_cache_alloc(cache, GFP_TRY))
		;
	return cache;
}

/* Free @obj, so that a caller on any CPU can have it. */
static void release(struct objpool_cache *cache, void *obj)
{
	objpool_cache_free(cache, obj);
	objpool_cache_fail_grow(cache, false);
}

static void a_signal_ends_the_wait_and_the_next_is_served(struct kunit *test)
{
	void *obj;
	struct objpool_cache *cache = exhausted(test, &obj);
	struct caller *first = start(test, (struct caller){ cache }), *second;
	u64 failures = stats_of(cache).failures;

	KUNIT_EXPECT_TRUE(test, job_blocks(first->job));
	second = start(test, (struct caller){ cache });
	KUNIT_EXPECT_TRUE(test, job_blocks(second->job));

	send_sig(SIGUSR1, READ_ONCE(first->task), 1);
	KUNIT_EXPECT_TRUE(test, eventually(job_done(first->job)));
	KUNIT_EXPECT_FALSE(test, job_done(second->job));
	release(cache, obj);
	job_join(test, second->job);
	KUNIT_EXPECT_TRUE(test, !first->obj && second->obj);
	KUNIT_EXPECT_EQ(test, stats_of(cache).failures, failures + 1);
}

static void a_pending_signal_only_rules_out_a_wait(struct kunit *test)
{
	void *obj;
	struct objpool_cache *cache = exhausted(test, &obj);
	struct caller *caller = start(test, (struct caller){ cache, .signalled_first = true });

	KUNIT_EXPECT_TRUE(test, eventually(job_done(caller->job)));
	KUNIT_EXPECT_NULL(test, caller->obj);
	release(cache, obj);
	caller = start(test, (struct caller){ cache, .signalled_first = true });
	job_join(test, caller->job);
	KUNIT_EXPECT_NOT_NULL(test, caller->obj);
}

static void a_plain_allocation_waits_on(struct kunit *test)
{
	void *obj;
	struct objpool_cache *cache = exhausted(test, &obj);
	struct caller *caller = start(test, (struct caller){ cache, .deaf = true,
							     .signalled_first = true });

	KUNIT_EXPECT_TRUE(test, job_blocks(caller->job));
	release(cache, obj);
	job_join(test, caller->job);
	KUNIT_EXPECT_NOT_NULL(test, caller->obj);
}

static void a_signal_that_comes_with_the_free_loses_no_object(struct kunit *test)
{
	void *obj;
	struct objpool_cache *cache = exhausted(test, &obj);

	for (int round = 0; round < 40; round++) {
		struct caller *caller = start(test, (struct caller){ cache });

		KUNIT_ASSERT_TRUE(test, eventually(READ_ONCE(caller->task) &&
						   !task_is_running(caller->task)));
		/* A thread that has ended is not running either. */
		KUNIT_ASSERT_FALSE(test, job_done(caller->job));
		send_sig(SIGUSR1, caller->task, 1);
		udelay(round * round);
		objpool_cache_free(cache, obj);
		job_join(test, caller->job);
		obj = caller->obj ?: take_one(test, cache);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(a_signal_ends_the_wait_and_the_next_is_served, waiting_gen_params),
	KUNIT_CASE_PARAM(a_pending_signal_only_rules_out_a_wait, waiting_gen_params),
	KUNIT_CASE_PARAM(a_plain_allocation_waits_on, waiting_gen_params),
	KUNIT_CASE_PARAM(a_signal_that_comes_with_the_free_loses_no_object, waiting_gen_params),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_signals",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
