// SPDX-License-Identifier: GPL-2.0
/* Direct caches: which masks make one, and that its short ways keep the limit and the reserve. */

#include "core/cache.h"
#include "harness.h"

/* Whether a call with @bit, which is in __OBJPOOL_GFP_SLOW, gets a special object from @store. */
static bool means_something(const struct objpool_store *store, gfp_t bit)
{
	if (bit == __GFP_ACCOUNT)
		return true;
	if (bit == __GFP_THISNODE || store == &objpool_slab_store)
		return false;
	if (bit == __GFP_DMA)
		return IS_ENABLED(CONFIG_ZONE_DMA);
	if (bit == __GFP_DMA32)
		return IS_ENABLED(CONFIG_ZONE_DMA32);
	return store != &objpool_page_store && (bit == __GFP_MOVABLE || IS_ENABLED(CONFIG_HIGHMEM));
}

static void only_a_bit_that_means_something_makes_it_direct(struct kunit *test)
{
	static const gfp_t bits[] = {
		__GFP_ACCOUNT, __GFP_DMA, __GFP_DMA32, __GFP_HIGHMEM, __GFP_MOVABLE, __GFP_THISNODE,
	};
	struct log_watch *log = watch_log(test);

	if (is_direct(store_of(test)))
		kunit_skip(test, "the cache is direct on this kernel");
	for (int i = 0; i < ARRAY_SIZE(bits); i++) {
		struct objpool_cache *cache = SOURCED(test, 64);
		bool turns = means_something(store_of(test), bits[i]);
		void *objs[3];

		forget_lines(log);
		KUNIT_ASSERT_EQ(test, take_up_to(cache, GFP_KERNEL | bits[i], objs, 3), 3);
		give(cache, objs, 3);
		KUNIT_EXPECT_EQ_MSG(test, objpool_is_direct(cache), turns, "%pGg", &bits[i]);
		KUNIT_EXPECT_EQ(test, lines_with(log, "turns direct"), turns);
		KUNIT_EXPECT_EQ(test, lines_with(log, "__GFP_ACCOUNT"), bits[i] == __GFP_ACCOUNT);
	}
}

static void the_stores_own_zone_changes_nothing(struct kunit *test)
{
	struct objpool_pages *pages = scratch(test, sizeof(*pages));
	struct objpool_cache *cache;

	pages->gfp = GFP_DMA32;
	cache = CACHE(test, PAGE_SIZE, .store = &objpool_page_store, .data = pages);
	objpool_cache_free(cache, objpool_cache_alloc(cache, GFP_KERNEL | GFP_DMA32));
	KUNIT_EXPECT_EQ(test, objpool_is_direct(cache), is_direct(&objpool_page_store));
}

/* Only the first call has the bit. */
static struct objpool_cache *turn_direct(struct kunit *test, struct objpool_cache *cache)
{
	void *obj = objpool_cache_alloc(cache, GFP_KERNEL_ACCOUNT);

	KUNIT_ASSERT_NOT_NULL(test, obj);
	keep_reaper_away(cache);
	objpool_cache_free(cache, obj);
	objpool_cache_shrink(cache);
	return cache;
}

static void the_limit_and_the_reserve_hold(struct kunit *test)
{
	/* A small limit is always near. The other is far, until most of it is in use. */
	for (size_t limit = 50; limit <= 1000; limit += 950) {
		struct objpool_cache *cache = SOURCED(test, 64, .reserve = 3, .limit = limit);
		void **objs = obj_array(test, limit + 1);
		size_t got = take_up_to(turn_direct(test, cache), GFP_TRY, objs, limit + 1);

		KUNIT_EXPECT_EQ(test, got, limit);
		KUNIT_EXPECT_TRUE(test, objpool_cache_is_full(cache));
		KUNIT_EXPECT_LE(test, stats_of(cache).total, limit + 3);
		give(cache, objs, got);
		KUNIT_EXPECT_TRUE(test, eventually(stats_of(cache).total == 3));

		objpool_cache_fail_grow(cache, true);
		for (int round = 0; round < 2; round++) {
			got = take_up_to(cache, round ? GFP_TRY : OBJPOOL_GFP_ANY, objs, 4);
			KUNIT_EXPECT_EQ(test, got, 3);
			give(cache, objs, got);
		}
	}
}

static void a_free_serves_a_waiter_at_the_limit(struct kunit *test)
{
	struct objpool_cache *cache = SOURCED(test, 64, .reserve = 1, .limit = 4);
	void **objs = hold(test, turn_direct(test, cache), 4);
	struct request *req = request_on(test, 1, cache, GFP_KERNEL, 1);

	KUNIT_ASSERT_TRUE(test, job_blocks(req->job));
	objpool_cache_free(cache, objs[0]);
	objs[0] = NULL;
	job_join(test, req->job);
	KUNIT_EXPECT_TRUE(test, req->granted);
	give_granted(req);
}

static void a_first_limit_counts_what_is_live(struct kunit *test)
{
	struct objpool_cache *cache = turn_direct(test, SOURCED(test, 64));
	void **objs = give_later(test, cache, obj_array(test, 10), 10);

	churn(test, cache, 7);
	hold(test, cache, 6);
	KUNIT_ASSERT_EQ(test, objpool_cache_set_limit(cache, 10), 0);
	KUNIT_EXPECT_EQ(test, take_up_to(cache, GFP_TRY, objs, 10), 4);
}

static void objects_are_zeroed_and_placed(struct kunit *test)
{
	const struct objpool_store *store = store_of(test);
	struct objpool_cache *cache = turn_direct(test, SOURCED(test, 64));
	int node;

	if (is_opaque(store))
		kunit_skip(test, "a handle has no contents");
	for (int i = 0; i < 4; i++) {
		for_each_node_state(node, N_NORMAL_MEMORY) {
			void *obj = objpool_cache_alloc_node(cache, GFP_KERNEL | __GFP_ZERO |
							     __GFP_THISNODE, node);

			KUNIT_ASSERT_NOT_NULL(test, obj);
			KUNIT_EXPECT_TRUE(test, filled_with(obj, 0, 64));
			KUNIT_EXPECT_TRUE(test, node_of(obj) == node || !is_ready_made(store));
			fill(obj, 0xa7, 64);
			objpool_cache_free(cache, obj);
		}
	}
}

static void bulk_calls_are_whole_and_checked(struct kunit *test)
{
	struct objpool_cache *cache = turn_direct(test, SOURCED(test, 64, .limit = 100));
	void **objs = obj_array(test, 101);

	KUNIT_ASSERT_TRUE(test, objpool_cache_alloc_bulk(cache, GFP_KERNEL, 70, objs));
	expect_disjoint(test, objs, 70, 64);
	KUNIT_EXPECT_FALSE(test, objpool_cache_alloc_bulk(cache, GFP_TRY, 31, objs + 70));
	KUNIT_EXPECT_EQ(test, stats_of(cache).active, 70);

	/*
	 * NULL is skipped. An object that comes twice is refused, if it can have a key. But with
	 * init_on_free each object is freed by itself, and the store may have it back by then.
	 */
	allow_errors(test);
	objs[70] = NULL;
	objs[71] = NULL;
	if (!is_opaque(store_of(test)) && !IS_ENABLED(CONFIG_KMSAN) && !want_init_on_free())
		objs[71] = objs[69];
	objpool_cache_free_bulk(cache, 72, objs);
	KUNIT_EXPECT_EQ(test, stats_of(cache).errors, !!objs[71]);
	KUNIT_EXPECT_EQ(test, stats_of(cache).active, 0);
	KUNIT_EXPECT_TRUE(test, eventually(!stats_of(cache).total));
}

/* The store has 10 objects in all. */
static size_t get_from_stock(void *data, gfp_t gfp, size_t n, void **objs)
{
	struct books *books = data;

	return books_get(books, gfp, min_t(size_t, n, 10 - atomic_long_read(&books->out)), objs);
}

/* The store has 6 left, so the reserve must make up the other 2. */
static void what_the_store_gave_is_not_thrown_away(struct kunit *test)
{
	static const struct objpool_store store = { .get = get_from_stock, .put = books_put };
	struct objpool_cache *cache = CACHE(test, 64, .store = &store, .reserve = 4);
	void *objs[8];

	turn_direct(test, cache);
	KUNIT_ASSERT_TRUE(test, objpool_cache_alloc_bulk(cache, GFP_NOWAIT, 8, objs));
	expect_disjoint(test, objs, 8, 64);
	give(cache, objs, 8);
}

static unsigned int refusals;

static size_t refuse_nowait(void *books, gfp_t gfp, size_t n, void **objs)
{
	if (gfpflags_allow_blocking(gfp))
		return books_get(books, gfp, n, objs);
	books_require(books, !(gfp & __GFP_NOFAIL), "get had __GFP_NOFAIL, and could not sleep");
	refusals++;
	return 0;
}

static void a_store_that_refuses_is_asked_once(struct kunit *test)
{
	static const struct objpool_store store = { .get = refuse_nowait, .put = books_put };
	struct objpool_cache *cache = turn_direct(test, CACHE(test, 64, .store = &store));
	void *objs[2];

	refusals = 0;
	KUNIT_EXPECT_NULL(test, objpool_cache_alloc(cache, GFP_NOWAIT));
	KUNIT_EXPECT_NULL(test, objpool_cache_alloc(cache, GFP_NOWAIT | __GFP_NOFAIL));
	KUNIT_EXPECT_FALSE(test, objpool_cache_alloc_bulk(cache, GFP_NOWAIT, 2, objs));
	KUNIT_EXPECT_EQ(test, refusals, 3);
	KUNIT_EXPECT_EQ(test, stats_of(cache).failures, 3);
}

static void turning_direct_empties_the_cache(struct kunit *test)
{
	struct objpool_cache *cache = SOURCED(test, 64);
	void **obj = give_later(test, cache, obj_array(test, 1), 1);

	keep_reaper_away(cache);
	churn_everywhere(test, cache, 20);
	*obj = objpool_cache_alloc(cache, GFP_KERNEL_ACCOUNT);
	KUNIT_EXPECT_TRUE(test, eventually(stats_of(cache).total == 1));
}

/* A reserve that is raised to the limit is filled by the frees of the objects that are live. */
static void frees_fill_a_reserve_that_was_raised(struct kunit *test)
{
	struct objpool_cache *cache = turn_direct(test, SOURCED(test, 64, .limit = 4));
	void **objs = take(test, cache, 4);

	KUNIT_ASSERT_EQ(test, objpool_cache_set_reserve(cache, 4), 0);
	give(cache, objs, 2);
	objpool_cache_free_bulk(cache, 2, objs + 2);
	objpool_cache_fail_grow(cache, true);
	KUNIT_ASSERT_EQ(test, take_up_to(cache, GFP_TRY, objs, 4), 4);
	give(cache, objs, 4);
}

struct rivals {
	struct objpool_cache *cache;
	atomic_t live, most;
};

static void take_turns(void *arg)
{
	struct rivals *rivals = arg;

	for (unsigned int round = 0; keep_racing(round); round++) {
		void *objs[4];
		size_t got = take_up_to(rivals->cache, GFP_TRY, objs, ARRAY_SIZE(objs));
		int live = atomic_add_return(got, &rivals->live);

		if (live > atomic_read(&rivals->most))
			atomic_set(&rivals->most, live);
		atomic_sub(got, &rivals->live);
		give(rivals->cache, objs, got);
	}
}

/* Below the ceiling a call charges without the lock, and above it with the lock. */
static void the_limit_holds_in_a_race(struct kunit *test)
{
	struct rivals *rivals = scratch(test, sizeof(*rivals));

	need_cpus(test);
	rivals->cache = turn_direct(test, SOURCED(test, 64, .reserve = 1, .limit = 6));
	race(test, take_turns, rivals);
	KUNIT_EXPECT_LE(test, atomic_read(&rivals->most), 6);
}

static void free_objects(void *arg)
{
	struct request *req = arg;

	give(req->cache, req->objs, req->n);
}

/* Few objects wait for the next tick, and many do not. Neither waits for the reaper. */
static void frees_with_interrupts_off_reach_the_store(struct kunit *test)
{
	struct request *req = scratch(test, struct_size(req, objs, 300));

	req->cache = turn_direct(test, SOURCED(test, 64));
	for (req->n = 1; req->n <= 300; req->n += 299) {
		KUNIT_ASSERT_EQ(test, take_up_to(req->cache, GFP_KERNEL, req->objs, req->n),
				req->n);
		run_under_raw_lock(test, free_objects, req);
		KUNIT_EXPECT_TRUE(test, eventually(!stats_of(req->cache).total));
	}
}

static void put_anywhere(void *books, size_t n, void **objs)
{
	books_require(books, !irqs_disabled() && !in_nmi(), "put was called with interrupts off");
	while (n--)
		books_put_one(books, objs[n]);
}

static const struct objpool_store atomic_store = {
	.get = books_get,
	.put = put_anywhere,
	.atomic_put = true,
};

struct parting {
	struct objpool_cache *cache;
	void *obj;
	long out;	/* of the store, right after the free */
};

static void free_and_look(void *arg)
{
	struct parting *parting = arg;
	struct books *books = parting->cache->args.data;

	objpool_cache_free(parting->cache, parting->obj);
	parting->out = atomic_long_read(&books->out);
}

static void an_atomic_put_is_called_by_the_free(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 64, .store = &atomic_store);
	struct parting parting = { cache, objpool_cache_alloc(cache, GFP_KERNEL_ACCOUNT) };
	struct books *books = cache->args.data;

	free_and_look(&parting);
	/* With init_on_free the free takes the general path, which leaves put to the worker. */
	if (!want_init_on_free())
		KUNIT_EXPECT_EQ(test, parting.out, 0);

	/* Where not even kfree() would be safe, a worker still does it. */
	for (int c = 0; c < NR_CONTEXTS; c++) {
		parting.obj = take_one(test, cache);
		contexts[c].run(test, free_and_look, &parting);
		KUNIT_EXPECT_TRUE_MSG(test, eventually(!atomic_long_read(&books->out)), "%s",
				      contexts[c].name);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(only_a_bit_that_means_something_makes_it_direct, each_store),
	KUNIT_CASE(the_stores_own_zone_changes_nothing),
	KUNIT_CASE_PARAM(the_limit_and_the_reserve_hold, each_store),
	KUNIT_CASE_PARAM(a_free_serves_a_waiter_at_the_limit, each_store),
	KUNIT_CASE_PARAM(a_first_limit_counts_what_is_live, each_store),
	KUNIT_CASE_PARAM(objects_are_zeroed_and_placed, each_store),
	KUNIT_CASE_PARAM(bulk_calls_are_whole_and_checked, each_store),
	KUNIT_CASE(what_the_store_gave_is_not_thrown_away),
	KUNIT_CASE(a_store_that_refuses_is_asked_once),
	KUNIT_CASE_PARAM(turning_direct_empties_the_cache, each_store),
	KUNIT_CASE_PARAM(frees_fill_a_reserve_that_was_raised, each_store),
	KUNIT_CASE_PARAM(the_limit_holds_in_a_race, each_store),
	KUNIT_CASE_PARAM(frees_with_interrupts_off_reach_the_store, each_store),
	KUNIT_CASE(an_atomic_put_is_called_by_the_free),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_direct",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
