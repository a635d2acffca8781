// SPDX-License-Identifier: GPL-2.0
/* objpool_cache_relocate(): what a pass gives back, what it moves, and when it says no. */

#include <linux/prandom.h>
#include <linux/sort.h>

#include "harness.h"

#define SIZE	200
#define BURST	(IS_ENABLED(CONFIG_KASAN) ? 4000 : 12000)

struct entry {
	struct rcu_head rcu;
	unsigned long built;
	size_t number;
};

/* The survivors of a burst. Each knows its place in @objs. */
struct table {
	struct kunit *test;
	struct objpool_cache *cache;
	bool by_rcu;
	void **objs;
	size_t n;
};

/* Allocate @n objects, and free all but @percent of them at random. */
static struct table *burst(struct kunit *test, struct objpool_cache *cache, size_t n,
			   unsigned int percent)
{
	struct table *table = scratch(test, sizeof(*table));
	struct rnd_state random;

	*table = (struct table){ .test = test, .cache = cache, .objs = take(test, cache, n) };
	prandom_seed_state(&random, n);
	for (table->n = n; table->n > n * percent / 100; table->n--) {
		size_t pick = prandom_u32_state(&random) % table->n;

		swap(table->objs[pick], table->objs[table->n - 1]);
		objpool_cache_free(cache, table->objs[table->n - 1]);
	}
	for (size_t i = 0; i < table->n; i++)
		((struct entry *)table->objs[i])->number = i;
	return table;
}

static bool move(struct table *table, struct entry *old)
{
	struct entry *new = objpool_cache_relocate(table->cache, old);

	if (!new)
		return false;
	KUNIT_EXPECT_EQ(table->test, node_of(new), node_of(old));
	new->number = old->number;
	table->objs[old->number] = new;
	if (table->by_rcu)
		objpool_cache_free_rcu(table->cache, old, rcu);
	else
		objpool_cache_free(table->cache, old);
	return true;
}

/* Return how many objects moved. */
static size_t pass(struct table *table)
{
	size_t moved = 0;

	for (size_t i = 0; i < table->n; i++)
		moved += move(table, table->objs[i]);
	return moved;
}

static void compact(struct table *table, unsigned int passes)
{
	while (passes--) {
		pass(table);
		objpool_cache_shrink(table->cache);
	}
	for (size_t i = 0; i < table->n; i++)
		KUNIT_ASSERT_EQ(table->test, ((struct entry *)table->objs[i])->number, i);
	expect_disjoint(table->test, table->objs, table->n, objpool_cache_size(table->cache));
}

/* The cache has slots for a quarter more than @needed, and no more. */
static void expect_dense(struct table *table, size_t needed)
{
	KUNIT_EXPECT_LE(table->test, stats_of(table->cache).total, needed * 5 / 4);
	KUNIT_EXPECT_EQ(table->test, objpool_cache_compactable(table->cache), 0);
}

static void three_passes_leave_little_more_than_the_live_bytes(struct kunit *test)
{
	for (size_t size = 100; size <= 300; size += 100) {
		struct objpool_cache *cache = CACHE(test, size);
		size_t n = IS_ENABLED(CONFIG_KASAN) ? 20000 : 300000;
		struct table *table = burst(test, cache, n, 5);
		size_t live = table->n * (IS_ENABLED(CONFIG_KASAN) ? size + 16 : size);

		objpool_cache_shrink(cache);
		KUNIT_EXPECT_GT(test, stats_of(cache).pages * PAGE_SIZE, 6 * live);
		compact(table, 3);
		KUNIT_EXPECT_LE(test, stats_of(cache).pages * PAGE_SIZE, live * 5 / 4);
		KUNIT_EXPECT_EQ(test, stats_of(cache).active, table->n);
		KUNIT_EXPECT_EQ(test, stats_of(cache).failures, 0);
	}
}

static int build(void *obj, void *data, gfp_t gfp)
{
	((struct entry *)obj)->built = (unsigned long)obj;
	return 0;
}

static void unbuild(void *obj, void *data)
{
	((struct entry *)obj)->built = 0;
}

static const struct kind compact_kinds[] = {
	{ "plain" },
	{ "debug", { .flags = OBJPOOL_DEBUG } },
	{ "typesafe", { .flags = OBJPOOL_TYPESAFE_BY_RCU } },
	{ "ctor", { .ctor = build, .dtor = unbuild } },
	{ "reserve", { .reserve = 300 } },
	{ "limit", { .limit = BURST } },
	{ "skips_retired", { .flags = OBJPOOL_LIMIT_SKIPS_RETIRED, .limit = BURST } },
};

KUNIT_ARRAY_PARAM_DESC(compact, compact_kinds, name);

static void compact_kind(struct kunit *test, bool by_rcu)
{
	const struct objpool_cache_args *args = &((const struct kind *)test->param_value)->args;
	struct table *table = burst(test, cache_of_kind(test, SIZE), BURST, 10);

	table->by_rcu = by_rcu;
	compact(table, 3);
	expect_dense(table, table->n + args->reserve);
	for (size_t i = 0; args->ctor && i < table->n; i++)
		KUNIT_ASSERT_EQ(test, ((struct entry *)table->objs[i])->built,
				(unsigned long)table->objs[i]);
}

static void every_kind_compacts(struct kunit *test)
{
	compact_kind(test, false);
}

static void old_objects_may_leave_by_rcu(struct kunit *test)
{
	compact_kind(test, true);
}

static void a_reserve_that_frees_have_refilled_is_compacted_too(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, SIZE, .reserve = BURST / 10, .limit = BURST);
	void **objs = take(test, cache, BURST - BURST / 10), **last;
	struct table table = { .test = test, .cache = cache };

	objpool_cache_fail_grow(cache, true);
	last = take(test, cache, BURST / 10);
	for (size_t i = 0; i < BURST - BURST / 10; i += 9)
		objpool_cache_free(cache, xchg(&objs[i], NULL));
	give(cache, objs, BURST - BURST / 10);
	give(cache, last, BURST / 10);
	compact(&table, 3);
	expect_dense(&table, BURST / 10);
	take(test, cache, BURST / 10);
}

static void a_dense_cache_moves_nothing(struct kunit *test)
{
	for (unsigned int percent = 96; percent <= 100; percent += 4) {
		struct table *table = burst(test, CACHE(test, SIZE), BURST, percent);

		objpool_cache_shrink(table->cache);
		KUNIT_EXPECT_EQ(test, objpool_cache_compactable(table->cache), 0);
		KUNIT_EXPECT_EQ(test, pass(table), 0);
	}
}

static void what_a_pass_has_missed_is_not_left_for_dense(struct kunit *test)
{
	struct table *table = burst(test, CACHE(test, SIZE), 3 * BURST, 50);
	struct objpool_stats stats;

	objpool_cache_shrink(table->cache);
	compact(table, 3);
	stats = stats_of(table->cache);
	KUNIT_EXPECT_EQ(test, stats.slabs, DIV_ROUND_UP(table->n, stats.total / stats.slabs));
}

static int by_value(const void *a, const void *b)
{
	const unsigned long *left = a, *right = b;

	return (*left < *right) - (*left > *right);
}

/* The objects outside the fullest slabs that could hold them all. */
static size_t fewest_moves(struct table *table)
{
	struct objpool_stats stats = stats_of(table->cache);
	unsigned long *slabs = scratch(table->test, table->n * sizeof(*slabs));
	unsigned long *counts = scratch(table->test, table->n * sizeof(*counts));
	size_t moves = table->n, last = 0;

	for (size_t i = 0; i < table->n; i++)
		slabs[i] = (unsigned long)virt_to_head_page(table->objs[i]);
	sort(slabs, table->n, sizeof(*slabs), by_value, NULL);
	for (size_t i = 0; i < table->n; i++) {
		last += i && slabs[i] != slabs[i - 1];
		counts[last]++;
	}
	sort(counts, table->n, sizeof(*counts), by_value, NULL);
	for (size_t i = 0; i < DIV_ROUND_UP(table->n, stats.total / stats.slabs); i++)
		moves -= counts[i];
	return moves;
}

static void no_more_objects_move_than_must(struct kunit *test)
{
	for (unsigned int percent = 10; percent <= 70; percent += 30) {
		struct table *table = burst(test, CACHE(test, SIZE), BURST, percent);
		size_t fewest, moved = 0;

		objpool_cache_shrink(table->cache);
		fewest = fewest_moves(table);
		/* With no shrink between them, a pass finds the old objects still out. */
		table->by_rcu = percent == 40;
		for (int i = 0; i < 3; i++)
			moved += pass(table);
		objpool_cache_shrink(table->cache);
		KUNIT_EXPECT_LE_MSG(test, moved, fewest, "%u%% live", percent);
		expect_dense(table, table->n);
	}
}

static void keep_churning(void *cache)
{
	void *objs[40] = {};

	for (unsigned int i = 0; !kthread_should_stop(); i += 7) {
		void **obj = &objs[i % ARRAY_SIZE(objs)];

		objpool_cache_free(cache, xchg(obj, objpool_cache_alloc(cache, GFP_KERNEL)));
		cond_resched();
	}
	give(cache, objs, ARRAY_SIZE(objs));
}

static void it_converges_while_another_cpu_allocates_and_frees(struct kunit *test)
{
	struct table *table = burst(test, CACHE(test, SIZE), 3 * BURST, 10);
	struct job *job = job_start(test, 1, keep_churning, table->cache);

	compact(table, 3);
	job_stop(test, job);
	objpool_cache_shrink(table->cache);
	KUNIT_EXPECT_LE(test, stats_of(table->cache).total, table->n * 5 / 4);
}

static void nothing_moves_at_the_limit(struct kunit *test)
{
	struct table *table = burst(test, CACHE(test, SIZE), BURST, 10);

	KUNIT_ASSERT_EQ(test, objpool_cache_set_limit(table->cache, table->n), 0);
	KUNIT_EXPECT_EQ(test, pass(table), 0);
	KUNIT_EXPECT_EQ(test, stats_of(table->cache).failures, 0);

	objpool_cache_free(table->cache, table->objs[--table->n]);
	compact(table, 3);
	expect_dense(table, table->n);
}

static void half_a_pass(void *arg)
{
	struct table *table = arg;

	for (size_t i = 0; i < table->n / 2; i++)
		move(table, table->objs[i]);
}

static void it_works_in_every_context_and_never_grows(struct kunit *test)
{
	for (const struct context *at = contexts; at < contexts + NR_CONTEXTS; at++) {
		struct table *table = burst(test, CACHE(test, SIZE), 600, 10);
		struct objpool_stats before = stats_of(table->cache);

		at->run(test, half_a_pass, table);
		KUNIT_EXPECT_EQ_MSG(test, stats_of(table->cache).allocs > before.allocs,
				    at->run != run_in_nmi, "%s", at->name);
		KUNIT_EXPECT_LE(test, stats_of(table->cache).pages, before.pages);
	}
}

static void slabs_that_were_to_leave_can_still_be_filled(struct kunit *test)
{
	struct table *table = burst(test, CACHE(test, SIZE), BURST, 10);
	void **objs = obj_array(test, BURST);
	size_t holes;

	objpool_cache_shrink(table->cache);
	keep_reaper_away(table->cache);
	objpool_cache_fail_grow(table->cache, true);
	half_a_pass(table);
	EXPECT_SOUND(test, table->cache);
	holes = stats_of(table->cache).total - table->n;
	KUNIT_EXPECT_EQ(test, take_up_to(table->cache, GFP_TRY, objs, BURST), holes);
	KUNIT_EXPECT_EQ(test, pass(table), 0);
}

static void a_new_object_is_zeroed_as_any_other(struct kunit *test)
{
	struct table *table = burst(test, CACHE(test, SIZE), 600, 100);
	size_t moved = 0;

	if (!want_init_on_alloc(0))
		kunit_skip(test, "needs init_on_alloc");
	for (size_t i = 0; i < 600; i++) {
		fill(table->objs[i], 0xee, SIZE);
		if (i % 10)
			objpool_cache_free(table->cache, table->objs[i]);
	}
	objpool_cache_shrink(table->cache);
	for (size_t i = 0; i < 600; i += 10) {
		void *new = objpool_cache_relocate(table->cache, table->objs[i]);

		moved += !!new;
		KUNIT_EXPECT_TRUE(test, !new || filled_with(new, 0, SIZE));
	}
	KUNIT_EXPECT_GT(test, moved, 0);
}

static int move_visited(void *obj, void *table)
{
	move(table, obj);
	return 0;
}

static void a_walk_can_make_the_pass(struct kunit *test)
{
	struct table *table = burst(test, CACHE(test, SIZE), BURST, 10);

	for (int i = 0; i < 3; i++) {
		objpool_cache_for_each(table->cache, move_visited, table);
		objpool_cache_shrink(table->cache);
	}
	compact(table, 0);
	expect_dense(table, table->n);
}

#define COLUMNS_BEFORE_COMPACTABLE	15

static void the_estimate_is_what_the_passes_give_back(struct kunit *test)
{
	struct table *table = burst(test, make_cache(test, "sparse", SIZE, NULL), BURST, 10);
	unsigned long estimate, pages, shown = 0;
	const char *row;
	char text[64];

	objpool_cache_shrink(table->cache);
	estimate = objpool_cache_compactable(table->cache);
	pages = stats_of(table->cache).pages;
	snprintf(text, sizeof(text), "would give back %lu pages\n", estimate);
	KUNIT_EXPECT_NOT_NULL(test, strstr(read_file(test, "debugfs",
						     detail_path(test, "sparse", "info")), text));
	row = strstr(read_file(test, "debugfs", "objpool"), "\nsparse ");
	KUNIT_ASSERT_NOT_NULL(test, row);
	for (int i = 0; i < COLUMNS_BEFORE_COMPACTABLE; i++)
		row = skip_spaces(strchrnul(row, ' '));
	KUNIT_EXPECT_TRUE(test, sscanf(row, "%lu %*u", &shown) == 1);
	KUNIT_EXPECT_EQ(test, shown, estimate);

	compact(table, 3);
	pages -= stats_of(table->cache).pages;
	KUNIT_EXPECT_LE(test, pages, estimate);
	KUNIT_EXPECT_GE(test, pages, estimate * 95 / 100);
}

static void mistakes_are_reported_and_move_nothing(struct kunit *test)
{
	struct table *table = burst(test, CACHE(test, SIZE, .flags = OBJPOOL_DEBUG), 600, 10);
	struct objpool_cache *plain = CACHE(test, SIZE), *cache = table->cache;
	void *wrong[] = { take_one(test, plain), table, table->objs[0] + 8, table->objs[599] };
	struct log_watch *log = watch_log(test);

	allow_errors(test);
	KUNIT_EXPECT_NULL(test, objpool_cache_relocate(cache, NULL));
	for (int i = 0; i < ARRAY_SIZE(wrong); i++)
		KUNIT_EXPECT_NULL(test, objpool_cache_relocate(cache, wrong[i]));
	KUNIT_EXPECT_NULL(test, objpool_cache_relocate(plain, table->objs[0]));
	KUNIT_EXPECT_EQ(test, lines_with(log, "none of its live objects"), ARRAY_SIZE(wrong) + 1);
	KUNIT_EXPECT_EQ(test, stats_of(cache).errors, ARRAY_SIZE(wrong));
	KUNIT_EXPECT_EQ(test, stats_of(cache).active, table->n);
}

static void a_store_is_refused(struct kunit *test)
{
	struct objpool_cache *cache = SOURCED(test, SIZE);
	struct log_watch *log = watch_log(test);

	allow_errors(test);
	KUNIT_EXPECT_NULL(test, objpool_cache_relocate(cache, *hold(test, cache, 1)));
	KUNIT_EXPECT_EQ(test, lines_with(log, "relocate needs objpool's own pages"), 1);
	KUNIT_EXPECT_EQ(test, objpool_cache_compactable(cache), 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(three_passes_leave_little_more_than_the_live_bytes),
	KUNIT_CASE_PARAM(every_kind_compacts, compact_gen_params),
	KUNIT_CASE_PARAM(old_objects_may_leave_by_rcu, compact_gen_params),
	KUNIT_CASE(a_reserve_that_frees_have_refilled_is_compacted_too),
	KUNIT_CASE(a_dense_cache_moves_nothing),
	KUNIT_CASE(what_a_pass_has_missed_is_not_left_for_dense),
	KUNIT_CASE(no_more_objects_move_than_must),
	KUNIT_CASE(it_converges_while_another_cpu_allocates_and_frees),
	KUNIT_CASE(nothing_moves_at_the_limit),
	KUNIT_CASE(it_works_in_every_context_and_never_grows),
	KUNIT_CASE(slabs_that_were_to_leave_can_still_be_filled),
	KUNIT_CASE(a_new_object_is_zeroed_as_any_other),
	KUNIT_CASE(a_walk_can_make_the_pass),
	KUNIT_CASE(the_estimate_is_what_the_passes_give_back),
	KUNIT_CASE(mistakes_are_reported_and_move_nothing),
	KUNIT_CASE_PARAM(a_store_is_refused, each_store),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_compact",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
