// SPDX-License-Identifier: GPL-2.0
/* A second free is refused wherever the cache holds the object, and a first one never is. */

#include <linux/kasan.h>

#include "harness.h"

#define COUNT	24

struct item {
	char before[24];
	struct rcu_head rcu;
};

/* The reaper would give a store its objects back, and a second free of those is the store's. */
static struct objpool_cache *holding_cache(struct kunit *test, size_t size)
{
	struct objpool_cache *cache;

	if (is_opaque(store_of(test)) || is_direct(store_of(test)))
		kunit_skip(test, "the cache keeps no key, or no object");
	cache = cache_of_kind(test, size);
	keep_reaper_away(cache);
	allow_errors(test);
	return cache;
}

static void expect_refused(struct kunit *test, struct objpool_cache *cache, void **objs, size_t n,
			   const char *where)
{
	struct objpool_stats before = stats_of(cache), after;

	give(cache, objs, n);
	objpool_cache_free_bulk(cache, n, objs);
	after = stats_of(cache);
	KUNIT_ASSERT_EQ_MSG(test, after.errors, before.errors + 2 * n, "%zu bytes, %s",
			    objpool_cache_size(cache), where);
	KUNIT_ASSERT_EQ(test, after.frees, before.frees);
}

/* Free @n objects, and then again at each stop on their way down. One more stays live. */
static void free_twice_everywhere(struct kunit *test, struct objpool_cache *cache, size_t n)
{
	void **objs = take(test, cache, n);

	hold(test, cache, 1);
	give(cache, objs, n);
	expect_refused(test, cache, objs, n, "on this CPU");
	move_to(test, 1);
	churn(test, cache, 1);
	expect_refused(test, cache, objs, n, "on another CPU");
	EXPECT_SOUND(test, cache);
	churn(test, cache, 1);
	expect_refused(test, cache, objs, n, "after a flush");
	move_to(test, 0);

	objs = take(test, cache, 2 * n);
	expect_disjoint(test, objs, 2 * n, objpool_cache_size(cache));
	give(cache, objs, 2 * n);
}

static void wherever_the_object_is(struct kunit *test)
{
	free_twice_everywhere(test, holding_cache(test, 8), COUNT);
	free_twice_everywhere(test, holding_cache(test, 64), COUNT);
	free_twice_everywhere(test, holding_cache(test, PAGE_SIZE), 5);
}

static int idle_ctor(void *obj, void *data, gfp_t gfp)
{
	return 0;
}

/* Neither the object nor its slab has room for the key. */
static void an_object_that_fills_its_slab(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, SZ_32K, .ctor = idle_ctor);

	allow_errors(test);
	keep_reaper_away(cache);
	free_twice_everywhere(test, cache, 2);
}

static void paint(void *obj)
{
	memset(obj, 0x5a, 64);
}

static void a_slab_object_that_keeps_its_contents(struct kunit *test)
{
	struct kmem_cache *slabs[] = {
		make_slab(test, 64, 0, paint), make_slab(test, 64, SLAB_TYPESAFE_BY_RCU, NULL),
	};

	if (is_direct(&objpool_slab_store))
		kunit_skip(test, "the cache is direct on this kernel");
	allow_errors(test);
	for (int i = 0; i < ARRAY_SIZE(slabs); i++) {
		struct objpool_cache *cache;

		cache = CACHE(test, 64, .store = &objpool_slab_store, .data = slabs[i]);
		keep_reaper_away(cache);
		free_twice_everywhere(test, cache, COUNT);
	}
}

/* Even a direct cache holds the objects of its reserve. */
static void deep_in_the_reserve(struct kunit *test)
{
	struct objpool_cache *cache;
	void **objs;

	if (is_opaque(store_of(test)))
		kunit_skip(test, "a handle has no room for a key");
	cache = SOURCED(test, 64, .reserve = COUNT, .limit = COUNT);
	allow_errors(test);
	objs = take(test, cache, COUNT);
	give(cache, objs, COUNT);
	EXPECT_SOUND(test, cache);
	expect_refused(test, cache, objs, COUNT, "in the reserve");
}

struct round {
	struct objpool_cache *cache;
	void **objs;
};

static void free_all_twice(void *arg)
{
	struct round *round = arg;

	give(round->cache, round->objs, COUNT);
	give(round->cache, round->objs, COUNT);
}

/* That CPU has no magazine yet, and an NMI cannot make one. */
static void among_deferred_frees(struct kunit *test)
{
	struct objpool_cache *cache = holding_cache(test, 8);
	struct round round = { cache, take(test, cache, COUNT) };

	send_nmi(test, 1, free_all_twice, &round);
	KUNIT_EXPECT_EQ(test, stats_of(cache).errors, COUNT);
	KUNIT_EXPECT_EQ(test, stats_of(cache).frees, COUNT);
}

static void after_a_reset(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 64);
	void **objs = take(test, cache, 200), *live;

	allow_errors(test);
	objpool_cache_reset(cache);
	/* This opens the magazine, and takes one of the slabs into use again. */
	live = take_one(test, cache);
	for (int i = 0; i < 200; i++)
		if (objs[i] != live)
			expect_refused(test, cache, objs + i, 1, "after a reset");
}

static void free_all(struct objpool_cache *cache, void **objs, bool by_rcu)
{
	for (int i = 0; i < COUNT; i++) {
		if (by_rcu)
			objpool_cache_free_rcu(cache, (struct item *)objs[i], rcu);
		else
			objpool_cache_free(cache, objs[i]);
	}
}

static void either_free_may_be_by_rcu(struct kunit *test)
{
	for (int by_rcu = 1; by_rcu <= 3; by_rcu++) {
		struct objpool_cache *cache = holding_cache(test, sizeof(struct item));
		void **objs = take(test, cache, COUNT);

		churn(test, cache, 1);
		rcu_read_lock();
		free_all(cache, objs, by_rcu & 1);
		free_all(cache, objs, by_rcu & 2);
		rcu_read_unlock();
		KUNIT_EXPECT_EQ_MSG(test, stats_of(cache).errors, COUNT, "way %d", by_rcu);
		EXPECT_SOUND(test, cache);
		KUNIT_EXPECT_EQ(test, stats_of(cache).frees, COUNT + 1);

		/* Nothing of the first free sticks to the object. */
		free_all(cache, take(test, cache, COUNT), by_rcu & 1);
		KUNIT_EXPECT_EQ_MSG(test, stats_of(cache).errors, COUNT, "way %d", by_rcu);
	}
}

static void a_copy_of_a_retired_object_is_live(struct kunit *test)
{
	struct objpool_cache *cache = holding_cache(test, sizeof(struct item));

	for (int by_rcu = 0; by_rcu < 2; by_rcu++) {
		void **olds = take(test, cache, COUNT), **news = take(test, cache, COUNT);

		rcu_read_lock();
		free_all(cache, olds, true);
		for (int i = 0; i < COUNT; i++)
			memcpy(news[i], olds[i], sizeof(struct item));
		free_all(cache, news, by_rcu);
		rcu_read_unlock();
	}
	KUNIT_EXPECT_EQ(test, stats_of(cache).errors, 0);
}

static __no_kasan_or_inline u64 first_word(const u64 *obj)
{
	return __READ_ONCE(*obj);
}

/* A user who chooses the bytes may know addresses, and may come within a bit of the key. */
static void a_first_free_is_never_refused(struct kunit *test)
{
	struct objpool_cache *cache = holding_cache(test, 16);
	u64 *obj = take_one(test, cache), key;

	objpool_cache_free(cache, obj);
	key = first_word(obj);
	for (int bit = 0; bit < 64; bit++) {
		u64 words[] = { key ^ BIT_ULL(bit), BIT_ULL(bit) - 1, (unsigned long)cache + bit };

		for (int way = 0; way <= ARRAY_SIZE(words); way++) {
			obj = take_one(test, cache);
			*obj = way < ARRAY_SIZE(words) ? words[way] : (unsigned long)obj;
			objpool_cache_free(cache, obj);
		}
	}
	KUNIT_EXPECT_EQ(test, stats_of(cache).errors, 0);
}

/* A store of one object, which stays readable. */
struct cell {
	u64 words[8];
	atomic_t out;
};

static size_t get_cell(void *data, gfp_t gfp, size_t n, void **objs)
{
	struct cell *cell = data;

	*objs = cell->words;
	return !atomic_xchg(&cell->out, 1);
}

static void put_cell(void *data, size_t n, void **objs)
{
	atomic_set(&((struct cell *)data)->out, 0);
}

static void the_key_reaches_no_caller_and_no_store(struct kunit *test)
{
	static const struct objpool_store store = { get_cell, put_cell };
	struct cell *cell = scratch(test, sizeof(*cell));
	struct objpool_cache *cache;

	cache = CACHE(test, sizeof(cell->words), .store = &store, .data = cell);
	for (int bulk = 0; bulk < 2; bulk++) {
		void *obj;

		churn(test, cache, 1);
		KUNIT_EXPECT_NE(test, cell->words[0], 0);
		if (bulk)
			KUNIT_ASSERT_TRUE(test, objpool_cache_alloc_bulk(cache, GFP_TRY, 1, &obj));
		else
			obj = take_one(test, cache);
		KUNIT_EXPECT_TRUE(test, filled_with(obj, 0, sizeof(cell->words)));
		objpool_cache_free(cache, obj);
		objpool_cache_shrink(cache);
		KUNIT_EXPECT_TRUE(test, filled_with(obj, 0, sizeof(cell->words)));
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(wherever_the_object_is, each_kind),
	KUNIT_CASE(an_object_that_fills_its_slab),
	KUNIT_CASE_PARAM(a_copy_of_a_retired_object_is_live, each_kind),
	KUNIT_CASE(a_slab_object_that_keeps_its_contents),
	KUNIT_CASE_PARAM(deep_in_the_reserve, each_source),
	KUNIT_CASE_PARAM(among_deferred_frees, each_kind),
	KUNIT_CASE(after_a_reset),
	KUNIT_CASE_PARAM(either_free_may_be_by_rcu, each_kind),
	KUNIT_CASE_PARAM(a_first_free_is_never_refused, each_source),
	KUNIT_CASE(the_key_reaches_no_caller_and_no_store),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_double_free",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
