// SPDX-License-Identifier: GPL-2.0
/* How a store of the caller's own is called. Its books check the context of every call. */

#include <linux/completion.h>

#include "harness.h"

struct spy {
	struct books books;
	struct task_struct *task;	/* the case's */
	size_t most;			/* that one get gives */
	gfp_t needed;			/* a get without these bits gives nothing */
	gfp_t refused;			/* and so does one with any of these */
	long stock;			/* the most that may be out */
	unsigned int gets;		/* by @task */
	gfp_t masks[8];			/* of the first of them */
	bool locked, by_atomic_caller;
	struct completion put_reached, put_open;
};

static size_t spy_get(void *data, gfp_t gfp, size_t n, void **objs)
{
	struct spy *spy = data;

	if (in_task() && current == spy->task) {
		if (spy->gets < ARRAY_SIZE(spy->masks))
			spy->masks[spy->gets] = gfp;
		spy->gets++;
		spy->locked |= holds_lock();
	}
	/* A worker's mask may sleep. */
	if (!gfpflags_allow_blocking(gfp))
		spy->by_atomic_caller = true;
	if ((gfp & spy->needed) != spy->needed || (gfp & spy->refused))
		return 0;
	n = min_t(size_t, n, spy->stock - atomic_long_read(&spy->books.out));
	return books_get(&spy->books, gfp, min(n, spy->most), objs);
}

static void spy_put(void *data, size_t n, void **objs)
{
	struct spy *spy = data;

	complete(&spy->put_reached);
	await(&spy->put_open);
	books_put(&spy->books, n, objs);
}

static const struct objpool_store spy_store = { .get = spy_get, .put = spy_put };
static const struct objpool_store opaque_spy_store = { spy_get, spy_put, true };

static struct spy *make_spy(struct kunit *test)
{
	struct spy *spy = scratch(test, sizeof(*spy));

	spy->task = current;
	spy->most = SIZE_MAX;
	spy->stock = LONG_MAX;
	init_completion(&spy->put_reached);
	init_completion(&spy->put_open);
	complete_all(&spy->put_open);
	open_books(test, &spy->books, 64);
	return spy;
}

#define SPIED(test, spy, ...) CACHE(test, 64, .store = &spy_store, .data = spy, __VA_ARGS__)

static long nr_out(struct spy *spy)
{
	return atomic_long_read(&spy->books.out);
}

static void create_needs_get_and_put(struct kunit *test)
{
	static const struct objpool_store halves[] = { { .get = spy_get }, { .put = spy_put } };
	struct objpool_cache_args args = { .data = make_spy(test) };
	struct log_watch *log = watch_log(test);

	for (args.store = halves; args.store < halves + ARRAY_SIZE(halves); args.store++)
		expect_no_cache(test, log, 64, &args, "store");
}

static void a_reserve_that_cannot_be_filled_is_put_back(struct kunit *test)
{
	struct spy *spy = make_spy(test);
	struct objpool_cache_args args = { .store = &spy_store, .data = spy, .reserve = 300 };

	spy->stock = 299;
	expect_no_cache(test, watch_log(test), 64, &args, "memory");
	KUNIT_EXPECT_EQ(test, nr_out(spy), 0);
}

static void get_has_the_callers_whole_mask(struct kunit *test)
{
	static const gfp_t masks[] = {
		GFP_KERNEL, GFP_NOFS, GFP_NOIO | __GFP_MEMALLOC, GFP_NOWAIT, GFP_ATOMIC, GFP_TRY,
		GFP_KERNEL | __GFP_NOFAIL, GFP_KERNEL | __GFP_THISNODE, GFP_KERNEL | __GFP_COMP,
		GFP_KERNEL_ACCOUNT, GFP_KERNEL | GFP_DMA32, GFP_HIGHUSER_MOVABLE,
	};

	for (int i = 0; i < ARRAY_SIZE(masks); i++) {
		struct spy *spy = make_spy(test);
		struct objpool_cache *cache = SPIED(test, spy);

		objpool_cache_free(cache, objpool_cache_alloc(cache, masks[i]));
		KUNIT_EXPECT_EQ(test, stats_of(cache).frees, 1);
		KUNIT_EXPECT_EQ_MSG(test, spy->masks[0] | __GFP_NOWARN, masks[i] | __GFP_NOWARN,
				    "%pGg became %pGg", &masks[i], &spy->masks[0]);
	}
}

static void the_reserve_comes_before_reclaim(struct kunit *test)
{
	struct spy *spy = make_spy(test);
	struct objpool_cache *cache = SPIED(test, spy, .reserve = 2);
	void **objs = give_later(test, cache, obj_array(test, 3), 3);

	objpool_cache_shrink(cache);
	/* Not even the worker gets any. */
	spy->needed = __GFP_DIRECT_RECLAIM | __GFP_COMP;
	spy->gets = 0;
	KUNIT_EXPECT_EQ(test, take_up_to(cache, GFP_NOIO | __GFP_COMP, objs, 2), 2);
	KUNIT_EXPECT_EQ(test, nr_out(spy), 2);
	KUNIT_EXPECT_EQ(test, take_up_to(cache, GFP_NOIO | __GFP_COMP, objs + 2, 1), 1);

	KUNIT_ASSERT_LE(test, spy->gets, ARRAY_SIZE(spy->masks));
	for (int i = 0; i < spy->gets; i++) {
		KUNIT_EXPECT_TRUE(test, spy->masks[i] & __GFP_NOMEMALLOC);
		KUNIT_EXPECT_FALSE(test, spy->masks[i] & (__GFP_IO | __GFP_FS));
		KUNIT_EXPECT_EQ(test, gfpflags_allow_blocking(spy->masks[i]), i == spy->gets - 1);
	}
}

/* A store may give fewer than it is asked for. */
static void get_is_called_with_no_lock_until_there_are_enough(struct kunit *test)
{
	for (unsigned long limit = 0; limit <= 300; limit += 300) {
		struct spy *spy = make_spy(test);
		struct objpool_cache *cache;
		void **objs = obj_array(test, 200);

		spy->most = 3;
		cache = SPIED(test, spy, .reserve = 10, .limit = limit);
		spy->locked = false;
		hold(test, cache, 100);
		KUNIT_ASSERT_TRUE(test, objpool_cache_alloc_bulk(cache, GFP_TRY, 200, objs));
		expect_disjoint(test, objs, 200, 64);
		give(cache, objs, 200);
		KUNIT_EXPECT_FALSE(test, spy->locked);
	}
}

static void a_direct_cache_calls_get_each_time(struct kunit *test)
{
	struct spy *spy = make_spy(test);
	struct objpool_cache *cache = SPIED(test, spy);

	/* What it cached before was not charged, and must not be handed out. */
	churn_everywhere(test, cache, 20);
	for (int i = 0; i < 2 * TEST_CPUS; i++) {
		gfp_t gfp = i < TEST_CPUS ? GFP_KERNEL_ACCOUNT : GFP_KERNEL;

		move_to(test, i % TEST_CPUS);
		spy->gets = 0;
		objpool_cache_free(cache, objpool_cache_alloc(cache, gfp));
		KUNIT_EXPECT_EQ_MSG(test, spy->gets, 1, "call %d", i);
	}
	KUNIT_EXPECT_TRUE(test, eventually(!nr_out(spy)));
}

/* The store has no more, so the only objects are those that were got with another mask. */
static void a_zone_is_not_served_from_the_stock(struct kunit *test)
{
	struct spy *spy = make_spy(test);
	struct objpool_cache *cache = SPIED(test, spy, .limit = 1000);

	keep_reaper_away(cache);
	churn(test, cache, 400);
	spy->needed = __GFP_COMP;
	KUNIT_EXPECT_NULL(test, objpool_cache_alloc(cache, OBJPOOL_GFP_ANY | __GFP_DMA32));
	KUNIT_EXPECT_NULL(test, objpool_cache_alloc(cache, GFP_TRY | __GFP_DMA32));
}

/* An object counts for its size, whatever the store has really allocated. */
static void get_cannot_outrun_put(struct kunit *test)
{
	struct spy *spy = make_spy(test);
	struct objpool_cache *cache = CACHE(test, SZ_64K, .store = &opaque_spy_store, .data = spy);

	reinit_completion(&spy->put_open);
	for (int i = 0; i < 1000; i++)
		objpool_cache_free(cache, objpool_cache_alloc(cache, GFP_NOWAIT | __GFP_ACCOUNT));
	KUNIT_EXPECT_LE(test, nr_out(spy), SZ_32M / SZ_64K);
	KUNIT_EXPECT_EQ(test, stats_of(cache).failures, 0);
	/* But what is on its way back is not known to be in any other zone. */
	KUNIT_EXPECT_NULL(test, objpool_cache_alloc(cache, GFP_NOWAIT | __GFP_DMA32));
	complete_all(&spy->put_open);
	KUNIT_EXPECT_TRUE(test, eventually(!nr_out(spy)));
}

/* The store has no nodes, so what the cache has must not be counted once for each. */
static void the_worker_gets_all_that_is_wanted(struct kunit *test)
{
	struct spy *spy = make_spy(test);
	struct objpool_cache *cache = SPIED(test, spy);
	void **objs = obj_array(test, 500);

	spy->refused = __GFP_THISNODE;
	KUNIT_ASSERT_TRUE(test,
			  eventually(objpool_cache_alloc_bulk(cache, OBJPOOL_GFP_ANY, 500, objs)));
	give(cache, objs, 500);
}

static void alloc_atomically(void *cache)
{
	objpool_cache_free(cache, objpool_cache_alloc(cache, GFP_ATOMIC));
}

static void only_the_worker_calls_get_for_an_nmi(struct kunit *test)
{
	struct spy *spy = make_spy(test);
	struct objpool_cache *cache = SPIED(test, spy);

	run_in_nmi(test, alloc_atomically, cache);
	KUNIT_EXPECT_TRUE(test, eventually(nr_out(spy)));
	KUNIT_EXPECT_FALSE(test, spy->by_atomic_caller);

	objpool_cache_shrink(cache);
	run_in_softirq(test, alloc_atomically, cache);
	KUNIT_EXPECT_EQ(test, stats_of(cache).frees, 1);
}

/* The worker is asleep in put, with a direct cache's object, when the call comes. */
static void shrink_and_destroy_wait_for_put(struct kunit *test)
{
	for (int destroy = 0; destroy < 2; destroy++) {
		struct spy *spy = make_spy(test);
		struct objpool_cache *cache = SPIED(test, spy);
		void *obj = objpool_cache_alloc(cache, GFP_KERNEL_ACCOUNT);
		struct job *job;

		reinit_completion(&spy->put_open);
		objpool_cache_free(cache, obj);
		await(&spy->put_reached);
		job = destroy ? job_start(test, 1, destroy_job, disown(test, cache)) :
				job_start(test, 1, shrink_job, cache);
		KUNIT_EXPECT_TRUE(test, job_blocks(job));
		complete_all(&spy->put_open);
		job_join(test, job);
		KUNIT_EXPECT_EQ(test, nr_out(spy), 0);
	}
}

/* The books look at the bytes after each object. */
static void zeroing_is_exact(struct kunit *test)
{
	static const size_t sizes[] = { 1, 7, 8, 13, 100, 257 };
	void **objs = obj_array(test, 20);

	for (int s = 0; s < ARRAY_SIZE(sizes); s++) {
		struct objpool_cache *cache = CACHE(test, sizes[s], .store = &custom_store);

		for (int round = 0; round < 4; round++) {
			gfp_t gfp = round == 3 ? GFP_KERNEL : GFP_KERNEL | __GFP_ZERO;

			if (round == 2)
				KUNIT_ASSERT_TRUE(test,
						  objpool_cache_alloc_bulk(cache, gfp, 20, objs));
			else
				KUNIT_ASSERT_EQ(test, take_up_to(cache, gfp, objs, 20), 20);
			for (int i = 0; i < 20; i++) {
				bool zeroed = filled_with(objs[i], 0, sizes[s]);

				KUNIT_EXPECT_TRUE_MSG(test, zeroed || !want_init_on_alloc(gfp),
						      "size %zu", sizes[s]);
				fill(objs[i], 0xff, sizes[s]);
			}
			give(cache, objs, 20);
		}
	}
}

static const unsigned long odd_handles[] = {
	1, (unsigned long)ZERO_SIZE_PTR, PAGE_SIZE, LONG_MAX, LONG_MIN, -ENOMEM, ULONG_MAX,
};

static size_t get_odd_handle(void *taken, gfp_t gfp, size_t n, void **objs)
{
	for (int i = 0; i < ARRAY_SIZE(odd_handles); i++) {
		if (!test_and_set_bit(i, taken)) {
			*objs = (void *)odd_handles[i];
			return 1;
		}
	}
	return 0;
}

static void put_odd_handles(void *taken, size_t n, void **objs)
{
	while (n--)
		for (int i = 0; i < ARRAY_SIZE(odd_handles); i++)
			if (objs[n] == (void *)odd_handles[i])
				change_bit(i, taken);
}

struct handles {
	struct objpool_cache *cache;
	void *objs[ARRAY_SIZE(odd_handles) + 1];
};

static void free_handles(void *arg)
{
	struct handles *handles = arg;

	give(handles->cache, handles->objs, ARRAY_SIZE(odd_handles));
}

static void a_handle_may_be_any_value(struct kunit *test)
{
	static const struct objpool_store store = { get_odd_handle, put_odd_handles, true };
	unsigned long *taken = scratch(test, sizeof(*taken));
	const size_t n = ARRAY_SIZE(odd_handles);

	for (unsigned long limit = 0; limit <= 100; limit += 100) {
		struct handles handles = {
			CACHE(test, 64, .store = &store, .data = taken, .limit = limit)
		};

		for (int c = 0; c < NR_CONTEXTS; c++) {
			size_t got = take_up_to(handles.cache, GFP_TRY, handles.objs, n + 1);

			KUNIT_ASSERT_EQ(test, got, n);
			contexts[c].run(test, free_handles, &handles);
			objpool_cache_shrink(handles.cache);
			KUNIT_EXPECT_EQ_MSG(test, *taken, 0, "%s", contexts[c].name);
		}
	}
}

/* As mempool_alloc_pages() and mempool_free_pages(). */
static size_t get_struct_page(void *out, gfp_t gfp, size_t n, void **objs)
{
	*objs = alloc_page(gfp & ~__GFP_ZERO);
	atomic_add(!!*objs, out);
	return !!*objs;
}

static void put_struct_pages(void *out, size_t n, void **objs)
{
	atomic_sub(n, out);
	while (n--)
		__free_page(objs[n]);
}

static void struct_pages_need_an_opaque_store(struct kunit *test)
{
	static const struct objpool_store plain = { get_struct_page, put_struct_pages };
	static const struct objpool_store opaque = { get_struct_page, put_struct_pages, true };
	atomic_t *out = scratch(test, sizeof(*out));
	struct log_watch *log = watch_log(test);
	struct objpool_cache *cache = CACHE(test, 64, .store = &plain, .data = out);

	allow_errors(test);
	for (int i = 0; i < 3; i++)
		KUNIT_ASSERT_NULL(test, objpool_cache_alloc(cache, GFP_KERNEL));
	KUNIT_EXPECT_NULL(test, objpool_cache_alloc(cache, GFP_KERNEL | __GFP_NOFAIL));
	KUNIT_EXPECT_GT(test, lines_with(log, "must be opaque"), 0);
	objpool_cache_destroy(disown(test, cache));
	KUNIT_EXPECT_EQ(test, atomic_read(out), 0);

	churn(test, CACHE(test, 64, .store = &opaque, .data = out), 10);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(create_needs_get_and_put),
	KUNIT_CASE(a_reserve_that_cannot_be_filled_is_put_back),
	KUNIT_CASE(get_has_the_callers_whole_mask),
	KUNIT_CASE(the_reserve_comes_before_reclaim),
	KUNIT_CASE(get_is_called_with_no_lock_until_there_are_enough),
	KUNIT_CASE(a_direct_cache_calls_get_each_time),
	KUNIT_CASE(a_zone_is_not_served_from_the_stock),
	KUNIT_CASE(get_cannot_outrun_put),
	KUNIT_CASE(the_worker_gets_all_that_is_wanted),
	KUNIT_CASE(only_the_worker_calls_get_for_an_nmi),
	KUNIT_CASE(shrink_and_destroy_wait_for_put),
	KUNIT_CASE(zeroing_is_exact),
	KUNIT_CASE(a_handle_may_be_any_value),
	KUNIT_CASE(struct_pages_need_an_opaque_store),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_custom",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
