// SPDX-License-Identifier: GPL-2.0
/* Callers that compete for too few objects: who is served, who is woken, and who fails. */

#include "harness.h"

#define OBJECTS	4

/* The ways to make a caller wait. */
static const struct kind scarce_kinds[] = {
	{ "fixed", { .reserve = OBJECTS, .limit = OBJECTS } },
	{ "reserve", { .reserve = OBJECTS } },
	{ "nofail_at_a_limit", { .limit = OBJECTS } },
};

KUNIT_ARRAY_PARAM_DESC(scarce, scarce_kinds, name);

struct line {
	struct objpool_cache *cache;
	void **held;			/* all that there is */
	struct request *waiters[OBJECTS];
	unsigned int length;
};

static void exhaust(struct kunit *test, struct line *line)
{
	const struct kind *kind = test->param_value;

	need_cpus(test);
	/* One to a slab, so that a reserve has not a slot more than it promised. */
	*line = (struct line){ .cache = cache_of_kind(test, kind->args.limit ? 64 : SZ_32K) };
	objpool_cache_fail_grow(line->cache, kind->args.reserve);
	line->held = take(test, line->cache, OBJECTS);
}

static struct request *join_line(struct kunit *test, struct line *line, size_t n)
{
	const struct kind *kind = test->param_value;
	gfp_t gfp = GFP_KERNEL | (kind->args.reserve ? 0 : __GFP_NOFAIL);
	struct request *req = request_on(test, (line->length + 1) % TEST_CPUS, line->cache, gfp, n);

	line->waiters[line->length++] = req;
	KUNIT_EXPECT_TRUE(test, job_blocks(req->job));
	return req;
}

/* A bit for each waiter that has been served. */
static unsigned int served(struct line *line)
{
	unsigned int bits = 0;

	for (unsigned int i = 0; i < line->length; i++)
		bits |= job_done(line->waiters[i]->job) << i;
	return bits;
}

static void free_next(struct line *line)
{
	objpool_cache_free(line->cache, *line->held++);
}

static void waiters_are_served_in_order(struct kunit *test)
{
	struct line line;

	exhaust(test, &line);
	for (int i = 0; i < OBJECTS; i++)
		join_line(test, &line, 1);
	for (int i = 0; i < OBJECTS; i++) {
		free_next(&line);
		eventually(hweight32(served(&line)) > i);
		KUNIT_EXPECT_EQ(test, served(&line), GENMASK(i, 0));
		KUNIT_EXPECT_TRUE(test, line.waiters[i]->granted);
	}
	KUNIT_EXPECT_EQ(test, stats_of(line.cache).failures, 0);
}

static void a_bulk_waiter_is_not_overtaken(struct kunit *test)
{
	struct line line;

	exhaust(test, &line);
	join_line(test, &line, 2);
	join_line(test, &line, 1);
	free_next(&line);
	/* This one comes when there is an object that would do for it. */
	join_line(test, &line, 1);
	KUNIT_EXPECT_EQ(test, served(&line), 0);

	free_next(&line);
	eventually(served(&line));
	KUNIT_EXPECT_EQ(test, served(&line), 1);
	free_next(&line);
	free_next(&line);
	KUNIT_EXPECT_TRUE(test, eventually(served(&line) == 7));
}

static void a_free_wakes_only_whom_it_serves(struct kunit *test)
{
	struct request *first, *bulk, *last;
	unsigned long switches;
	struct line line;

	exhaust(test, &line);
	first = join_line(test, &line, 1);
	bulk = join_line(test, &line, 2);
	last = join_line(test, &line, 1);
	switches = job_switches(bulk->job) + job_switches(last->job);

	free_next(&line);
	free_next(&line);
	KUNIT_EXPECT_TRUE(test, eventually(served(&line)));
	linger();
	KUNIT_EXPECT_TRUE(test, first->granted);
	KUNIT_EXPECT_EQ(test, job_switches(bulk->job) + job_switches(last->job), switches);
	free_next(&line);
	free_next(&line);
	KUNIT_EXPECT_TRUE(test, eventually(served(&line) == 7));
}

static const struct kind growing_kinds[] = {
	{ "plain" },
	{ "reserve", { .reserve = OBJECTS } },
	{ "limit", { .limit = KIND_ROOM } },
};

KUNIT_ARRAY_PARAM_DESC(growing, growing_kinds, name);

struct bystander {
	struct objpool_cache *cache;
	struct task_struct *caller;
	size_t wants, got;
	void *objs[KIND_ROOM];
};

/* Just as a bulk call finds that the cache cannot grow, another caller comes. */
static int intervene(void *obj, void *data, gfp_t gfp)
{
	struct bystander *other = data;

	if (!other->wants)
		return 0;
	if (current == other->caller) {
		other->got = take_up_to(other->cache, OBJPOOL_GFP_ANY, other->objs, other->wants);
		give(other->cache, other->objs, other->got);
	}
	return -ENOMEM;
}

static void a_failing_bulk_call_makes_no_other_fail(struct kunit *test)
{
	struct objpool_cache_args args = ((const struct kind *)test->param_value)->args;
	struct bystander *other = scratch(test, sizeof(*other));
	void **objs = obj_array(test, KIND_ROOM);

	args.ctor = intervene;
	args.data = other;
	other->cache = make_cache(test, test->name, 64, &args);
	take_one(test, other->cache);
	other->caller = current;
	other->wants = stats_of(other->cache).total - 1;

	KUNIT_EXPECT_FALSE(test, objpool_cache_alloc_bulk(other->cache, GFP_TRY, other->wants + 1,
							  objs));
	KUNIT_EXPECT_EQ(test, other->got, other->wants);
	KUNIT_EXPECT_EQ(test, stats_of(other->cache).failures, 1);
}

/* The one ahead needs objects that the second holds. Large ones, so that it takes many batches. */
static void a_waiter_that_holds_objects_goes_out_of_turn(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, SZ_32K, .limit = 40);
	void **held = take(test, cache, 4);
	struct request *ahead = request_on(test, 1, cache, GFP_KERNEL | __GFP_NOFAIL, 38), *second;

	KUNIT_EXPECT_TRUE(test, job_blocks(ahead->job));
	second = request_on(test, 2, cache, GFP_KERNEL | __GFP_NOFAIL, 9);
	KUNIT_EXPECT_TRUE(test, eventually(job_done(second->job)));
	KUNIT_EXPECT_FALSE(test, job_done(ahead->job));

	give(cache, held, 4);
	if (job_done(second->job))
		give(cache, second->objs, 9);
	job_join(test, ahead->job);
	give(cache, ahead->objs, 38);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_waiter_that_holds_objects_goes_out_of_turn),
	KUNIT_CASE_PARAM(waiters_are_served_in_order, scarce_gen_params),
	KUNIT_CASE_PARAM(a_bulk_waiter_is_not_overtaken, scarce_gen_params),
	KUNIT_CASE_PARAM(a_free_wakes_only_whom_it_serves, scarce_gen_params),
	KUNIT_CASE_PARAM(a_failing_bulk_call_makes_no_other_fail, growing_gen_params),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_fairness",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
