// SPDX-License-Identifier: GPL-2.0
/* OBJPOOL_TYPESAFE_BY_RCU and objpool_cache_free_rcu(), against real read sections. */

#include "harness.h"

struct entry {
	unsigned long key;
	struct rcu_head rcu;
	unsigned long value;
};

#define KEY	0x6b6579UL

static struct entry *new_entry(struct kunit *test, struct objpool_cache *cache)
{
	struct entry *entry = take_one(test, cache);

	entry->key = KEY;
	entry->value = KEY;
	return entry;
}

/* A cache of entries, of the case's kind and fixed at @fixed objects if that is not 0. */
static struct objpool_cache *entry_cache(struct kunit *test, unsigned long fixed)
{
	if (is_opaque(store_of(test)))
		kunit_skip(test, "a handle has no room for an rcu_head");
	if (fixed)
		return SOURCED(test, sizeof(struct entry), .reserve = fixed, .limit = fixed);
	return cache_of_kind(test, sizeof(struct entry));
}

static bool is_intact(const struct entry *entry)
{
	return READ_ONCE(entry->key) == KEY && READ_ONCE(entry->value) == KEY;
}

static void clear_key(void *obj, void *data)
{
	((struct entry *)obj)->key = 0;
}

static const struct kind typesafe_kinds[] = {
	{ "plain", { .flags = OBJPOOL_TYPESAFE_BY_RCU } },
	{ "debug", { .flags = OBJPOOL_TYPESAFE_BY_RCU | OBJPOOL_DEBUG } },
	{ "dtor", { .flags = OBJPOOL_TYPESAFE_BY_RCU, .dtor = clear_key } },
};

KUNIT_ARRAY_PARAM_DESC(typesafe, typesafe_kinds, name);

static void typesafe_reuses_at_once_and_keeps_contents(struct kunit *test)
{
	struct objpool_cache *cache = cache_of_kind(test, sizeof(struct entry));
	struct entry *entry = new_entry(test, cache);
	void **objs = obj_array(test, 1000);
	size_t total = stats_of(cache).total;

	new_entry(test, cache);		/* keeps the slab */
	objpool_cache_free(cache, entry);
	EXPECT_SOUND(test, cache);	/* puts it on the free list */
	KUNIT_EXPECT_TRUE(test, is_intact(entry));

	objpool_cache_fail_grow(cache, true);
	reader_start(test, 2);
	KUNIT_EXPECT_EQ(test, take_up_to(cache, GFP_TRY, objs, 1000), total - 1);
	KUNIT_EXPECT_TRUE(test, is_intact(entry));
}

/* While @reader lasts, the slab of @entry must. Once it has ended, @releaser must too. */
static void expect_page_outlasts(struct kunit *test, struct job *reader, struct job *releaser,
				 struct entry *entry, unsigned long pages)
{
	KUNIT_EXPECT_TRUE(test, job_blocks(releaser));
	linger();
	KUNIT_ASSERT_EQ(test, objpool_pages_held(), pages);
	KUNIT_EXPECT_TRUE(test, is_intact(entry));
	job_stop(test, reader);
	job_join(test, releaser);
}

static void typesafe_page_outlasts_a_reader_in_destroy(struct kunit *test)
{
	struct objpool_cache *cache = cache_of_kind(test, sizeof(struct entry));
	struct entry *entry = new_entry(test, cache);
	unsigned long pages = objpool_pages_held();
	struct job *reader = reader_start(test, 2);

	objpool_cache_free(cache, entry);
	expect_page_outlasts(test, reader, job_start(test, 1, destroy_job, disown(test, cache)),
			     entry, pages);
}

/*
 * A pending RCU free makes shrink wait for a grace period. That grace period does not cover the
 * late reader, which starts when it is under way, so the slab must wait for another.
 */
static void typesafe_page_outlasts_a_reader_in_shrink(struct kunit *test)
{
	struct objpool_cache *cache = cache_of_kind(test, sizeof(struct entry));
	struct entry *entry = new_entry(test, cache), *pending = new_entry(test, cache);
	unsigned long pages = objpool_pages_held();
	struct job *early, *shrinker, *late;

	rcu_barrier();
	early = reader_start(test, 2);
	objpool_cache_free_rcu(cache, pending, rcu);
	shrinker = job_start(test, 1, shrink_job, cache);
	KUNIT_EXPECT_TRUE(test, job_blocks(shrinker));
	late = reader_start(test, 3);
	objpool_cache_free(cache, entry);
	job_stop(test, early);

	linger();
	linger();
	KUNIT_ASSERT_EQ(test, objpool_pages_held(), pages);
	KUNIT_EXPECT_TRUE(test, is_intact(entry));
	job_stop(test, late);
	job_join(test, shrinker);
}

static void typesafe_page_outlasts_a_reader_under_pressure(struct kunit *test)
{
	unsigned long pages, others = objpool_pages_held();
	struct objpool_cache *cache = cache_of_kind(test, 1024);
	void **objs = take(test, cache, 500);
	struct entry *entry = new_entry(test, cache);
	struct job *reader;

	press_memory(test);	/* sets up what the next one would wait for */
	/* A slab that was empty already need not outlast this reader. */
	eventually(objpool_pages_held() == others + stats_of(cache).pages);
	pages = objpool_pages_held();
	reader = reader_start(test, 2);
	objpool_cache_free(cache, entry);
	give(cache, objs, 500);
	press_memory(test);
	linger();
	KUNIT_ASSERT_EQ(test, objpool_pages_held(), pages);
	KUNIT_EXPECT_TRUE(test, is_intact(entry));
	job_stop(test, reader);
	KUNIT_EXPECT_TRUE(test, eventually(objpool_pages_held() < pages));
}

static void free_rcu_waits_for_readers(struct kunit *test)
{
	struct objpool_cache *cache = entry_cache(test, 0);
	struct entry *first = new_entry(test, cache), *second = new_entry(test, cache);
	struct job *early = reader_start(test, 2), *late;

	/* The second joins when the first one's grace period has begun, and needs its own. */
	objpool_cache_free_rcu(cache, first, rcu);
	linger();
	late = reader_start(test, 3);
	objpool_cache_free_rcu(cache, second, rcu);
	KUNIT_ASSERT_EQ(test, stats_of(cache).active, 2);
	KUNIT_EXPECT_TRUE(test, is_intact(first));
	job_stop(test, early);
	linger();
	KUNIT_ASSERT_GE(test, stats_of(cache).active, 1);
	KUNIT_EXPECT_TRUE(test, is_intact(second));
	job_stop(test, late);
	KUNIT_EXPECT_TRUE(test, eventually(stats_of(cache).frees == 2));
}

static void free_rcu_accepts_null(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, sizeof(struct entry));
	struct entry *entries[] = { NULL, new_entry(test, cache) }, **next = entries;

	objpool_cache_free_rcu(cache, *next++, rcu);
	KUNIT_EXPECT_PTR_EQ(test, next, &entries[1]);
	EXPECT_SOUND(test, cache);
	KUNIT_EXPECT_EQ(test, stats_of(cache).frees, 0);
}

static void free_rcu_finds_a_head_on_a_later_page(struct kunit *test)
{
	struct { char body[3 * PAGE_SIZE]; struct rcu_head rcu; } *obj;
	struct objpool_cache *cache = CACHE(test, sizeof(*obj), .limit = 5);

	for (int i = 0; i < 5; i++) {
		obj = take_one(test, cache);
		objpool_cache_free_rcu(cache, obj, rcu);
	}
	objpool_cache_shrink(cache);
	KUNIT_EXPECT_EQ(test, stats_of(cache).pages, 0);
}

static void an_rcu_free_counts_against_the_limit_until_done(struct kunit *test)
{
	struct objpool_cache *cache = entry_cache(test, 1);
	struct entry *entry = new_entry(test, cache);
	struct job *reader = reader_start(test, 2);
	struct request *req;

	objpool_cache_free_rcu(cache, entry, rcu);
	KUNIT_EXPECT_TRUE(test, objpool_cache_is_full(cache));
	KUNIT_EXPECT_NULL(test, objpool_cache_alloc(cache, GFP_TRY));
	req = request_on(test, 1, cache, GFP_KERNEL, 1);
	KUNIT_EXPECT_TRUE(test, job_blocks(req->job));
	job_stop(test, reader);
	job_join(test, req->job);
	KUNIT_EXPECT_PTR_EQ(test, req->objs[0], (void *)entry);
	give_granted(req);
}

struct pending {
	struct objpool_cache *cache;
	void **objs;
	size_t n;
};

static void free_all_rcu(void *arg)
{
	struct pending *pending = arg;

	for (size_t i = 0; i < pending->n; i++)
		objpool_cache_free_rcu(pending->cache, (struct entry *)pending->objs[i], rcu);
}

static void free_rcu_needs_no_memory_and_no_sleep(struct kunit *test)
{
	struct objpool_cache *cache = entry_cache(test, 0);
	struct pending pending = { cache, take(test, cache, 1500), 500 };

	deny_pages(test, 0);
	free_all_rcu(&pending);
	allow_pages();
	pending.objs += 500;
	run_under_raw_lock(test, free_all_rcu, &pending);
	pending.objs += 500;
	send_irq(test, 1, free_all_rcu, &pending);
	KUNIT_EXPECT_TRUE(test, eventually(stats_of(cache).frees == 1500));
}

/* One worker could not keep up with many CPUs. */
static void callers_complete_the_frees_before_theirs(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, sizeof(struct entry));
	const size_t batch = 128, rounds = 8;

	keep_rcu_worker_away(cache, true);
	for (unsigned int cpu = 0; cpu < TEST_CPUS; cpu++) {
		unsigned long before = stats_of(cache).active;

		move_to(test, cpu);
		for (int round = 0; round < rounds; round++) {
			unsigned long cookie;

			free_all_rcu(&(struct pending){ cache, take(test, cache, batch), batch });
			cookie = get_state_synchronize_rcu();
			while (!poll_state_synchronize_rcu(cookie))
				synchronize_rcu_expedited();
		}
		KUNIT_EXPECT_LE_MSG(test, stats_of(cache).active - before, 3 * batch,
				    "CPU %u", cpu);
	}
}

static struct objpool_cache *with_thousands_pending(struct kunit *test, struct objpool_cache *cache)
{
	struct pending pending = { cache, take(test, cache, TEST_CPUS * 1000), 1000 };

	for (unsigned int cpu = 0; cpu < TEST_CPUS; cpu++, pending.objs += 1000) {
		move_to(test, cpu);
		free_all_rcu(&pending);
	}
	return cache;
}

static void destroy_after_thousands_of_frees(struct kunit *test)
{
	struct log_watch *log = watch_log(test);

	objpool_cache_destroy(disown(test, with_thousands_pending(test, entry_cache(test, 0))));
	rcu_barrier();
	KUNIT_EXPECT_EQ(test, lines_with(log, ""), 0);
}

static void reset_after_thousands_of_frees(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, sizeof(struct entry));
	void **objs;

	objpool_cache_reset(with_thousands_pending(test, cache));
	objs = take(test, cache, 1000);
	rcu_barrier();	/* a free that was still pending would take some of those */
	rcu_barrier();
	KUNIT_EXPECT_EQ(test, stats_of(cache).active, 1000);
	expect_disjoint(test, objs, 1000, sizeof(struct entry));
}

static void shrink_after_thousands_of_frees(struct kunit *test)
{
	struct objpool_cache *cache = with_thousands_pending(test, entry_cache(test, 0));

	objpool_cache_shrink(cache);
	KUNIT_EXPECT_EQ(test, stats_of(cache).pages, 0);
}

static void destroy_waits_for_the_readers_of_an_rcu_free(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, sizeof(struct entry));
	struct entry *entry = new_entry(test, cache);
	unsigned long pages = objpool_pages_held();
	struct job *reader = reader_start(test, 2);

	objpool_cache_free_rcu(cache, entry, rcu);
	expect_page_outlasts(test, reader, job_start(test, 1, destroy_job, disown(test, cache)),
			     entry, pages);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(typesafe_reuses_at_once_and_keeps_contents, typesafe_gen_params),
	KUNIT_CASE_PARAM(typesafe_page_outlasts_a_reader_in_destroy, typesafe_gen_params),
	KUNIT_CASE_PARAM(typesafe_page_outlasts_a_reader_in_shrink, typesafe_gen_params),
	KUNIT_CASE_PARAM(typesafe_page_outlasts_a_reader_under_pressure, typesafe_gen_params),
	KUNIT_CASE_PARAM(free_rcu_waits_for_readers, each_kind),
	KUNIT_CASE(free_rcu_accepts_null),
	KUNIT_CASE(free_rcu_finds_a_head_on_a_later_page),
	KUNIT_CASE_PARAM(an_rcu_free_counts_against_the_limit_until_done, each_source),
	KUNIT_CASE_PARAM(free_rcu_needs_no_memory_and_no_sleep, each_source),
	KUNIT_CASE(callers_complete_the_frees_before_theirs),
	KUNIT_CASE_PARAM(destroy_after_thousands_of_frees, each_source),
	KUNIT_CASE(reset_after_thousands_of_frees),
	KUNIT_CASE_PARAM(shrink_after_thousands_of_frees, each_source),
	KUNIT_CASE(destroy_waits_for_the_readers_of_an_rcu_free),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_rcu",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
