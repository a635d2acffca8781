// SPDX-License-Identifier: GPL-2.0
/* Calls from code that cannot sleep, and from interrupts that land inside other calls. */

#include "harness.h"

struct call {
	struct objpool_cache *cache;
	gfp_t gfp;
	size_t n;
	void **objs;
	struct objpool_stats stats;
	bool in_nmi;
};

static void alloc_each(void *arg)
{
	struct call *call = arg;

	call->n = take_up_to(call->cache, call->gfp, call->objs, call->n);
	call->in_nmi = in_nmi();
}

static void free_each(void *arg)
{
	struct call *call = arg;

	give(call->cache, call->objs, call->n);
	objpool_cache_get_stats(call->cache, &call->stats);
}

static void alloc_all(void *arg)
{
	struct call *call = arg;

	if (!objpool_cache_alloc_bulk(call->cache, call->gfp, call->n, call->objs))
		call->n = 0;
}

static void free_all(void *arg)
{
	struct call *call = arg;

	objpool_cache_free_bulk(call->cache, call->n, call->objs);
}

KUNIT_ARRAY_PARAM_DESC(context, contexts, name);

/* Nothing else uses these caches, so not even an NMI has a reason to fail. */
static void alloc_and_free(struct kunit *test)
{
	const struct context *context = test->param_value;

	for_each_kind(kind) {
		struct objpool_cache_args args = kind->args;
		struct call call = { .gfp = OBJPOOL_GFP_ANY, .n = 130 };

		/* These would not keep so many free objects. */
		if (is_direct(args.store) || args.store == &objpool_page_store)
			args.reserve = 270;
		call.cache = make_cache(test, kind->name, 64, &args);
		call.objs = take(test, call.cache, 280);

		/* Live neighbours keep the worker from taking the slabs away. */
		for (int i = 0; i < 140; i++)
			swap(call.objs[i], call.objs[2 * i]);
		give(call.cache, call.objs, 140);
		give_later(test, call.cache, call.objs + 140, 140);

		context->run(test, alloc_each, &call);
		KUNIT_ASSERT_EQ_MSG(test, call.n, 130, "%s", kind->name);
		context->run(test, free_all, &call);
		context->run(test, alloc_all, &call);
		KUNIT_ASSERT_EQ_MSG(test, call.n, 130, "%s", kind->name);
		expect_disjoint(test, call.objs, 130, 64);
		context->run(test, free_each, &call);
		KUNIT_EXPECT_EQ_MSG(test, call.stats.active, 140, "%s", kind->name);
	}
}

static void frees_empty_whole_slabs(struct kunit *test)
{
	const struct context *context = test->param_value;

	for_each_source(source) {
		struct objpool_cache *cache = make_cache(test, source->name, 256, &source->args);
		struct call call = { cache, 0, 500, take(test, cache, 500) };

		move_to(test, TEST_CPUS - 1);
		context->run(test, free_each, &call);
		KUNIT_EXPECT_EQ_MSG(test, stats_of(cache).active, 0, "%s", source->name);
		objpool_cache_shrink(cache);
		KUNIT_EXPECT_EQ_MSG(test, stats_of(cache).pages, 0, "%s", source->name);
		move_to(test, 0);
	}
}

static bool gets_one(struct kunit *test, const struct context *context, struct call *call)
{
	call->n = 1;
	context->run(test, alloc_each, call);
	give(call->cache, call->objs, call->n);
	return call->n;
}

static void an_empty_cache_calls_the_worker(struct kunit *test)
{
	const struct context *context = test->param_value;

	for_each_source(source) {
		struct objpool_cache *cache = make_cache(test, source->name, 64, &source->args);
		struct call call = { cache, OBJPOOL_GFP_ANY, 1, obj_array(test, 1) };

		gets_one(test, context, &call);
		KUNIT_ASSERT_TRUE_MSG(test, eventually(stats_of(cache).total), "%s", source->name);
		KUNIT_EXPECT_TRUE_MSG(test, eventually(gets_one(test, context, &call)), "%s",
				      source->name);
	}
}

/* Of those who might grow the cache here, only the worker can sleep. */
static int note_caller(void *obj, void *by_caller, gfp_t gfp)
{
	*(bool *)by_caller |= !gfpflags_allow_blocking(gfp);
	return 0;
}

static void gfp_atomic_grows_only_where_it_may(struct kunit *test)
{
	const struct context *context = test->param_value;
	bool *by_caller = scratch(test, sizeof(*by_caller));
	struct objpool_cache *cache = CACHE(test, 64, .ctor = note_caller, .data = by_caller);
	struct call call = { cache, GFP_ATOMIC, 1, obj_array(test, 1) };
	bool nmi = context->run == run_in_nmi;
	bool may_grow = IS_ENABLED(CONFIG_PREEMPT_RT) ? context->run == run_in_softirq : !nmi;

	if (IS_ENABLED(CONFIG_PROVE_RAW_LOCK_NESTING) && may_grow && context->raw)
		kunit_skip(test, "lockdep forbids GFP_ATOMIC here");
	context->run(test, alloc_each, &call);
	KUNIT_EXPECT_EQ(test, call.in_nmi, nmi);
	KUNIT_EXPECT_EQ(test, *by_caller, may_grow);
	KUNIT_EXPECT_TRUE(test, call.n || !may_grow);
}

static void an_nmi_never_waits(struct kunit *test)
{
	struct objpool_cache *cache = SOURCED(test, 64, .reserve = 2, .limit = 2);
	struct call call = { cache, GFP_KERNEL | __GFP_NOFAIL, 3, obj_array(test, 3) };

	run_in_nmi(test, alloc_each, &call);
	KUNIT_EXPECT_EQ(test, call.n, 2);
	free_each(&call);
}

static void a_free_wakes_a_waiter(struct kunit *test)
{
	const struct context *context = test->param_value;

	for_each_source(source) {
		struct objpool_cache *cache = CACHE(test, 64, .reserve = 2, .limit = 2,
						    .store = source->args.store);
		struct call call = { cache, 0, 1, hold(test, cache, 2) };
		struct request *req = request_on(test, 2, cache, GFP_KERNEL, 1);

		KUNIT_EXPECT_TRUE_MSG(test, job_blocks(req->job), "%s", source->name);
		context->run(test, free_each, &call);
		job_join(test, req->job);
		KUNIT_EXPECT_PTR_EQ_MSG(test, req->objs[0], call.objs[0], "%s", source->name);
		call.objs[0] = req->objs[0];
	}
}

/*
 * A task and the interrupts on its CPU each hold objects, marked with their
 * holder. An object that is handed out twice loses its mark.
 */
#define HANDFUL	140	/* more than a magazine holds */

struct holder {
	struct objpool_cache *cache;
	gfp_t gfp;
	size_t held, turn;
	unsigned long calls, allocs, stolen;
	void *objs[HANDFUL];
};

/* Swing between holding nothing and holding a lot, one call at a time. */
static void step(struct holder *holder)
{
	void *obj;

	WRITE_ONCE(holder->calls, holder->calls + 1);
	if (holder->held < holder->turn) {
		obj = objpool_cache_alloc(holder->cache, holder->gfp);
		if (obj) {
			*word_of(obj) = (unsigned long)holder;
			holder->objs[holder->held++] = obj;
			holder->allocs++;
		}
		if (!obj || holder->held == holder->turn)
			holder->turn = 0;
	} else if (holder->held) {
		obj = holder->objs[--holder->held];
		holder->stolen += *word_of(obj) != (unsigned long)holder;
		*word_of(obj) = 0;
		objpool_cache_free(holder->cache, obj);
	} else {
		holder->turn = 1 + holder->calls % HANDFUL;
	}
}

static void step_until_stopped(void *holder)
{
	while (!kthread_should_stop()) {
		for (int i = 0; i < 1000; i++)
			step(holder);
		cond_resched();
	}
}

static void three_steps(void *holder)
{
	for (int i = 0; i < 3; i++)
		step(holder);
}

static struct holder *make_holder(struct kunit *test, struct objpool_cache *cache, gfp_t gfp)
{
	struct holder *holder = scratch(test, sizeof(*holder));

	holder->cache = cache;
	holder->gfp = gfp;
	return holder;
}

static void interrupts_land_inside_calls(struct kunit *test)
{
	/* Without a reserve, a direct cache has next to nothing for interrupts. */
	struct objpool_cache *cache = is_direct(store_of(test)) ?
				      SOURCED(test, 64, .reserve = 2 * HANDFUL) :
				      cache_of_kind(test, 64);
	struct holder *task = make_holder(test, cache, GFP_KERNEL);
	struct holder *irq = make_holder(test, cache, OBJPOOL_GFP_ANY);
	struct holder *nmi = make_holder(test, cache, OBJPOOL_GFP_ANY);
	struct job *job = job_start(test, 1, step_until_stopped, task);

	for (int hit = 0; hit < 180; hit++) {
		unsigned long calls = READ_ONCE(task->calls);

		/* Let the task move on, so that each lands somewhere else. */
		while (READ_ONCE(task->calls) == calls)
			cond_resched();
		if (hit % 3)
			send_nmi(test, 1, three_steps, nmi);
		else
			send_irq(test, 1, three_steps, irq);
	}
	job_stop(test, job);

	KUNIT_EXPECT_GT(test, irq->allocs, 0);
	KUNIT_EXPECT_GT(test, nmi->allocs, 0);
	KUNIT_EXPECT_EQ(test, task->stolen + irq->stolen + nmi->stolen, 0);
	EXPECT_SOUND(test, cache);
	KUNIT_EXPECT_EQ(test, stats_of(cache).allocs, task->allocs + irq->allocs + nmi->allocs);
	KUNIT_EXPECT_EQ(test, stats_of(cache).active, task->held + irq->held + nmi->held);
	give(cache, task->objs, task->held);
	give(cache, irq->objs, irq->held);
	give(cache, nmi->objs, nmi->held);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(alloc_and_free, context_gen_params),
	KUNIT_CASE_PARAM(frees_empty_whole_slabs, context_gen_params),
	KUNIT_CASE_PARAM(an_empty_cache_calls_the_worker, context_gen_params),
	KUNIT_CASE_PARAM(gfp_atomic_grows_only_where_it_may, context_gen_params),
	KUNIT_CASE_PARAM(an_nmi_never_waits, each_source),
	KUNIT_CASE_PARAM(a_free_wakes_a_waiter, context_gen_params),
	KUNIT_CASE_PARAM(interrupts_land_inside_calls, each_kind),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_context",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
