// SPDX-License-Identifier: GPL-2.0
/* Long random runs against a model: a list of the live objects, and three counts. */

#include <linux/module.h>
#include <linux/prandom.h>

#include "harness.h"

static unsigned long seed = 1;
module_param(seed, ulong, 0444);
MODULE_PARM_DESC(seed, "Seed of the model suite");

static unsigned int steps = 1200;
module_param(steps, uint, 0444);
MODULE_PARM_DESC(steps, "Operations in each run of the model suite");

#define MAX_LIVE	1500
#define MAX_BULK	200

struct subject {
	const char *name;
	size_t size;
	struct objpool_cache_args args;
	gfp_t gfp;		/* added to every mask */
	bool elastic;		/* its limit and reserve change */
};

struct model {
	struct kunit *test;
	const struct subject *subject;
	struct objpool_cache *cache;
	unsigned long limit, reserve;
	struct rnd_state random;
	unsigned int step;
	bool starved;
	u64 allocs, frees, failures;
	size_t pending;		/* RCU frees that may not have completed */
	size_t live;
	void *objs[MAX_LIVE + MAX_BULK];
	u8 tags[MAX_LIVE + MAX_BULK];	/* what each object is filled with */
};

#define REQUIRE(model, cond) \
	KUNIT_ASSERT_TRUE_MSG((model)->test, cond, "seed %lu, step %u", seed, (model)->step)

static u32 below(struct model *model, u32 bound)
{
	return prandom_u32_state(&model->random) % bound;
}

/* Mostly a few, and now and then enough to go through a magazine. */
static size_t some(struct model *model)
{
	return 1 + below(model, below(model, 16) ? 6 : MAX_BULK);
}

/* Hold the outcome of a request for @n objects, now at the end of the list, to the contract. */
static void judge(struct model *model, size_t n, gfp_t gfp, bool granted)
{
	const struct objpool_cache_args *args = &model->subject->args;
	size_t size = model->subject->size, at_most = model->live + model->pending + n;
	size_t align = args->align ?: ARCH_SLAB_MINALIGN;
	size_t counted = args->flags & OBJPOOL_LIMIT_SKIPS_RETIRED ? model->live + n : at_most;
	bool can_grow = !model->starved && gfpflags_allow_blocking(gfp);

	if (!granted) {
		REQUIRE(model, at_most > model->reserve);
		REQUIRE(model, !can_grow || (model->limit && counted > model->limit));
		model->failures++;
		return;
	}
	REQUIRE(model, !model->limit || model->live + n <= model->limit);
	for (model->allocs += n; n--; model->live++) {
		void *obj = model->objs[model->live];

		REQUIRE(model, args->store || objpool_cache_of(obj) == model->cache);
		REQUIRE(model, is_handle(obj) || IS_ALIGNED((unsigned long)obj, align));
		REQUIRE(model, !(gfp & __GFP_ZERO) || filled_with(obj, 0, size));
		model->tags[model->live] = 1 + below(model, 255);
		fill(obj, model->tags[model->live], size);
	}
}

static gfp_t some_gfp(struct model *model)
{
	gfp_t gfp = below(model, 4) ? GFP_KERNEL | __GFP_RETRY_MAYFAIL : OBJPOOL_GFP_ANY;
	const struct objpool_cache_args *args = &model->subject->args;

	gfp |= model->subject->gfp;
	return args->ctor || is_opaque(args->store) || below(model, 4) ? gfp : gfp | __GFP_ZERO;
}

static void alloc_singly(struct model *model)
{
	gfp_t gfp = some_gfp(model);

	for (size_t n = some(model); n && model->live < MAX_LIVE; n--)
		judge(model, 1, gfp, take_up_to(model->cache, gfp, &model->objs[model->live], 1));
}

static void alloc_on_a_node(struct model *model)
{
	int node = cpu_to_mem(below(model, TEST_CPUS));
	gfp_t gfp = some_gfp(model);

	if (model->live >= MAX_LIVE)
		return;
	model->objs[model->live] = objpool_cache_alloc_node(model->cache, gfp, node);
	judge(model, 1, gfp, model->objs[model->live]);
}

static void alloc_in_bulk(struct model *model)
{
	void **end = &model->objs[model->live];
	gfp_t gfp = some_gfp(model);
	size_t n = some(model);

	if (model->live < MAX_LIVE)
		judge(model, n, gfp, objpool_cache_alloc_bulk(model->cache, gfp, n, end));
}

/* Move up to @n random objects to just past the end of the list, and return how many. */
static size_t retire(struct model *model, size_t n)
{
	n = min(n, model->live);
	for (size_t i = 0; i < n; i++) {
		size_t pick = below(model, model->live--);

		REQUIRE(model, filled_with(model->objs[pick], model->tags[pick],
					   model->subject->size));
		swap(model->objs[pick], model->objs[model->live]);
		model->tags[pick] = model->tags[model->live];
	}
	model->frees += n;
	return n;
}

static void free_singly(struct model *model)
{
	size_t n = retire(model, some(model));

	give(model->cache, &model->objs[model->live], n);
}

static void free_in_bulk(struct model *model)
{
	size_t n = retire(model, some(model));

	objpool_cache_free_bulk(model->cache, n, &model->objs[model->live]);
}

static void free_by_rcu(struct model *model)
{
	struct { struct rcu_head rcu; } *obj;

	if (model->subject->size < sizeof(*obj) || is_opaque(model->subject->args.store) ||
	    !retire(model, 1))
		return;
	obj = model->objs[model->live];
	objpool_cache_free_rcu(model->cache, obj, rcu);
	model->pending++;
}

/* Offer a run of objects for relocation. */
static void relocate(struct model *model)
{
	size_t size = model->subject->size, first = below(model, MAX_LIVE);

	for (size_t n = min(model->live, 4 * some(model)); n && !model->subject->args.store; n--) {
		size_t i = (first + n) % model->live;
		void *new = objpool_cache_relocate(model->cache, model->objs[i]);

		if (!new)
			continue;
		REQUIRE(model, !model->limit || model->live < model->limit);
		REQUIRE(model, virt_to_head_page(new) != virt_to_head_page(model->objs[i]));
		memcpy(new, model->objs[i], size);
		objpool_cache_free(model->cache, xchg(&model->objs[i], new));
		model->allocs++;
		model->frees++;
	}
}

static void resize(struct model *model)
{
	unsigned long limit = model->limit, reserve = model->reserve;
	int err;

	if (!model->subject->elastic)
		return;
	if (below(model, 2)) {
		limit = below(model, 4) ? below(model, below(model, 2) ? 200 : MAX_LIVE) : reserve;
		err = objpool_cache_set_limit(model->cache, limit);
	} else {
		reserve = below(model, 4) ? below(model, 200) : limit;
		err = objpool_cache_set_reserve(model->cache, reserve);
	}
	if (limit && reserve > limit) {
		REQUIRE(model, err == -EINVAL);
	} else if (err) {
		REQUIRE(model, err == -ENOMEM && model->starved && reserve > model->reserve);
	} else {
		model->limit = limit;
		model->reserve = reserve;
	}
}

static void change_cpu(struct model *model)
{
	move_to(model->test, below(model, TEST_CPUS));
}

static void change_supply(struct model *model)
{
	model->starved = !below(model, 4);
	objpool_cache_fail_grow(model->cache, model->starved);
}

static void shrink(struct model *model)
{
	objpool_cache_shrink(model->cache);
	model->pending = 0;
	REQUIRE(model, stats_of(model->cache).slabs <= model->live + model->reserve);
}

static void reset(struct model *model)
{
	size_t n = retire(model, model->live);

	if (model->subject->args.store) {
		give(model->cache, model->objs, n);
		return;
	}
	objpool_cache_reset(model->cache);
	model->pending = 0;
}

static int sum_addresses(void *obj, void *sum)
{
	*(unsigned long *)sum += (unsigned long)obj;
	return 0;
}

static void walk(struct model *model)
{
	unsigned long expected = 0, visited = 0;

	if (model->subject->args.store)
		return;
	for (size_t i = 0; i < model->live; i++)
		sum_addresses(model->objs[i], &expected);
	objpool_cache_for_each(model->cache, sum_addresses, &visited);
	model->pending = 0;
	REQUIRE(model, visited == expected);
}

static void validate(struct model *model)
{
	EXPECT_SOUND(model->test, model->cache);
	model->pending = 0;
	expect_disjoint(model->test, model->objs, model->live, model->subject->size);
}

static void compare_figures(struct model *model)
{
	struct objpool_stats stats = stats_of(model->cache);
	unsigned long limit = model->limit;

	REQUIRE(model, stats.allocs == model->allocs);
	REQUIRE(model, stats.failures == model->failures);
	REQUIRE(model, stats.errors == 0);
	if (model->pending)
		return;
	REQUIRE(model, stats.frees == model->frees);
	REQUIRE(model, stats.active == model->live);
	REQUIRE(model, objpool_cache_is_full(model->cache) == (limit && model->live >= limit));
}

/* The weights add up to 1000. Frees trade places with allocations while the tide is out. */
static const struct {
	unsigned int weight;
	void (*rising)(struct model *model);
	void (*falling)(struct model *model);
} operations[] = {
	{ 320, alloc_singly, free_singly },
	{ 200, free_singly, alloc_singly },
	{ 200, alloc_in_bulk, free_in_bulk },
	{ 140, free_in_bulk, alloc_in_bulk },
	{ 40, alloc_on_a_node },
	{ 20, relocate },
	{ 10, resize },
	{ 30, change_cpu },
	{ 20, change_supply },
	{ 6, free_by_rcu },
	{ 7, validate },
	{ 3, walk },
	{ 3, shrink },
	{ 1, reset },
};

static void take_a_step(struct model *model)
{
	bool falling = model->step / 200 % 2;
	unsigned int lot = below(model, 1000), i;

	for (i = 0; lot >= operations[i].weight; i++)
		lot -= operations[i].weight;
	if (falling && operations[i].falling)
		operations[i].falling(model);
	else
		operations[i].rising(model);
}

static int fill_slot(void *obj, void *data, gfp_t gfp)
{
	*(u8 *)obj = 0;
	return 0;
}

static const struct subject subjects[] = {
	{ "one_byte", 1 },
	{ "plain", 72 },
	{ "aligned", 200, { .align = 256 } },
	{ "debug", 21, { .flags = OBJPOOL_DEBUG } },
	{ "typesafe_ctor", 40, { .flags = OBJPOOL_TYPESAFE_BY_RCU, .ctor = fill_slot } },
	{ "reserve", 300, { .reserve = 100 } },
	{ "limit", 64, { .limit = 400 } },
	{ "reserve_and_limit", 128, { .reserve = 30, .limit = 150 } },
	{ "fixed", 32, { .reserve = 250, .limit = 250 } },
	{ "elastic", 160, .elastic = true },
	{ "elastic_skipping", 96, { .flags = OBJPOOL_LIMIT_SKIPS_RETIRED }, .elastic = true },
};

KUNIT_ARRAY_PARAM_DESC(subject, subjects, name);

static void run(struct kunit *test, const struct subject *subject, unsigned int stream,
		unsigned int length)
{
	struct model *model = scratch(test, sizeof(*model));

	need_cpus(test);
	model->test = test;
	model->subject = subject;
	model->limit = subject->args.limit;
	model->reserve = subject->args.reserve;
	model->cache = make_cache(test, subject->name, subject->size, &subject->args);
	prandom_seed_state(&model->random, seed * ARRAY_SIZE(subjects) + stream);
	for (; model->step < length; model->step++) {
		take_a_step(model);
		compare_figures(model);
	}
	validate(model);
	give(model->cache, model->objs, retire(model, model->live));
}

static void random_operations(struct kunit *test)
{
	const struct subject *subject = test->param_value;

	run(test, subject, subject - subjects, steps);
}

static void random_operations_over_a_store(struct kunit *test)
{
	const struct objpool_store *store = store_of(test);
	const struct subject over[] = {
		{ "plain", 43, { .store = store } },
		{ "bounded", 128, { .store = store, .reserve = 30, .limit = 400 } },
		{ "direct", 64, { .store = store, .reserve = 30, .limit = 150 }, __GFP_ACCOUNT },
		{ "elastic", 64, { .store = store }, .elastic = true },
	};

	for (int i = 0; i < ARRAY_SIZE(over); i++)
		run(test, &over[i], i, steps / 2);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(random_operations, subject_gen_params),
	KUNIT_CASE_PARAM(random_operations_over_a_store, each_store),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_model",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
