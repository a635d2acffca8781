// SPDX-License-Identifier: GPL-2.0
/* The ready-made stores: a kmem_cache, and pages. */

#include "harness.h"

#define SIZE	96
#define PAINT	0x5a

#define OVER_SLAB(test, slab)	CACHE(test, SIZE, .store = &objpool_slab_store, .data = slab)

static struct objpool_cache *over_pages(struct kunit *test, unsigned int order, gfp_t gfp)
{
	struct objpool_pages *pages = scratch(test, sizeof(*pages));

	*pages = (struct objpool_pages){ .order = order, .gfp = gfp };
	return CACHE(test, PAGE_SIZE << order, .store = &objpool_page_store, .data = pages);
}

static void the_size_must_fit(struct kunit *test)
{
	struct objpool_cache_args args = { .store = &objpool_slab_store };
	struct objpool_pages pages = { .order = 1 };
	struct log_watch *log = watch_log(test);

	expect_no_cache(test, log, SIZE, &args, "");
	args.data = make_slab(test, SIZE, 0, NULL);
	expect_no_cache(test, log, SIZE + 1, &args, "size");
	churn(test, make_cache(test, "smaller", SIZE - 1, &args), 1);

	args = (struct objpool_cache_args){ .store = &objpool_page_store };
	expect_no_cache(test, log, PAGE_SIZE + 1, &args, "size");
	args.data = &pages;
	expect_no_cache(test, log, 2 * PAGE_SIZE + 1, &args, "size");
	pages.order = BITS_PER_LONG;
	expect_no_cache(test, log, SIZE, &args, "");
}

static void paint(void *obj)
{
	memset(obj, PAINT, SIZE);
}

static void a_slab_ctors_state_survives(struct kunit *test)
{
	struct objpool_cache *cache = OVER_SLAB(test, make_slab(test, SIZE, 0, paint));
	void **objs;

	churn(test, cache, 200);
	objs = hold(test, cache, 200);
	for (int i = 0; i < 200; i++)
		KUNIT_ASSERT_TRUE(test, filled_with(objs[i], PAINT, SIZE));

	allow_errors(test);
	churn(test, cache, 10);		/* even with an object at hand */
	KUNIT_EXPECT_NULL(test, objpool_cache_zalloc(cache, GFP_KERNEL));
	KUNIT_EXPECT_EQ(test, stats_of(cache).errors, 1);
}

static void typesafe_contents_survive(struct kunit *test)
{
	struct kmem_cache *slab = make_slab(test, SIZE, SLAB_TYPESAFE_BY_RCU, NULL);
	struct objpool_cache *cache = OVER_SLAB(test, slab);
	void *obj;

	if (is_direct(&objpool_slab_store))
		kunit_skip(test, "the cache is direct on this kernel");
	obj = memset(take_one(test, cache), PAINT, SIZE);
	objpool_cache_free(cache, obj);
	KUNIT_ASSERT_PTR_EQ(test, *hold(test, cache, 1), obj);
	KUNIT_EXPECT_TRUE(test, filled_with(obj, PAINT, SIZE));
}

static void a_charged_or_checked_kmem_cache_makes_it_direct(struct kunit *test)
{
	const slab_flags_t flags[] = {
		IS_ENABLED(CONFIG_MEMCG) ? SLAB_ACCOUNT : 0,
		IS_ENABLED(CONFIG_SLUB_DEBUG) ? SLAB_POISON : 0,
		IS_ENABLED(CONFIG_SLUB_DEBUG) ? SLAB_RED_ZONE : 0,
	};

	for (int i = 0; i < ARRAY_SIZE(flags); i++) {
		struct kmem_cache *slab = make_slab(test, SIZE, flags[i], NULL);
		struct objpool_cache *cache = OVER_SLAB(test, slab);

		keep_reaper_away(cache);
		hold(test, cache, 5);
		churn(test, cache, 5);
		if (flags[i] || is_direct(&objpool_slab_store))
			KUNIT_EXPECT_TRUE_MSG(test, eventually(stats_of(cache).total == 5),
					      "row %d", i);
	}
}

/* The magazine is open and has room, so the stranger meets the inline path first. */
static void expect_refusal(struct kunit *test, struct objpool_cache *cache, void *stranger,
			   const char *what)
{
	struct { struct rcu_head rcu; } *item = memset(stranger, PAINT, SIZE);
	struct objpool_stats before, after;
	void **objs;

	churn(test, cache, 1);
	before = stats_of(cache);
	objpool_cache_free(cache, stranger);
	objpool_cache_free_bulk(cache, 1, &stranger);
	objpool_cache_free_rcu(cache, item, rcu);
	after = stats_of(cache);
	KUNIT_EXPECT_EQ_MSG(test, after.errors, before.errors + 3, "%s", what);
	KUNIT_EXPECT_EQ_MSG(test, after.frees, before.frees, "%s", what);

	objs = take(test, cache, 4);
	for (int i = 0; i < 4; i++)
		KUNIT_ASSERT_PTR_NE_MSG(test, objs[i], stranger, "%s", what);
	give(cache, objs, 4);
	objpool_cache_shrink(cache);
	KUNIT_EXPECT_TRUE_MSG(test, filled_with(stranger, PAINT, SIZE), "%s", what);
}

static void expect_strangers_refused(struct kunit *test, struct objpool_cache *cache)
{
	u64 on_stack[SIZE / sizeof(u64)];

	allow_errors(test);
	expect_refusal(test, cache, take_one(test, CACHE(test, PAGE_SIZE)), "our own pages");
	expect_refusal(test, cache, *hold(test, CACHE(test, SIZE, .store = &objpool_slab_store), 1),
		       "another kmem_cache");
	expect_refusal(test, cache, scratch(test, SIZE), "kmalloc");
	expect_refusal(test, cache, scratch(test, PAGE_SIZE), "a page from kmalloc");
	expect_refusal(test, cache, *hold(test, over_pages(test, 2, 0), 1), "four pages");
	expect_refusal(test, cache, on_stack, "stack");
}

static void the_slab_store_refuses_strangers(struct kunit *test)
{
	expect_strangers_refused(test, OVER_SLAB(test, make_slab(test, SIZE, 0, NULL)));
}

static void the_page_store_refuses_strangers(struct kunit *test)
{
	for (unsigned int order = 0; order < 2; order++) {
		struct objpool_cache *cache = over_pages(test, order, 0);
		void *own = *hold(test, cache, 1);

		expect_strangers_refused(test, cache);
		expect_refusal(test, cache, own + (PAGE_SIZE << order) / 2, "its own middle");
		expect_refusal(test, cache, *hold(test, over_pages(test, !order, 0), 1),
			       "another order");
	}
}

/* Our reference keeps each page from being used again, so its count tells who else has it. */
static void pages_are_whole_and_go_back(struct kunit *test)
{
	for (unsigned int order = 0; order <= 4; order += 2) {
		struct objpool_cache *cache = over_pages(test, order, 0);
		void **objs = take(test, cache, 20);

		expect_disjoint(test, objs, 20, PAGE_SIZE << order);
		for (int i = 0; i < 20; i++) {
			KUNIT_EXPECT_TRUE(test, IS_ALIGNED(__pa(objs[i]), PAGE_SIZE << order));
			KUNIT_EXPECT_EQ(test, slab_order(objs[i]), order);
			get_page(virt_to_page(objs[i]));
		}
		give(cache, objs, 20);
		objpool_cache_shrink(cache);
		for (int i = 0; i < 20; i++) {
			KUNIT_EXPECT_EQ(test, page_count(virt_to_page(objs[i])), 1);
			put_page(virt_to_page(objs[i]));
		}
	}
}

static void the_stores_mask_is_added_to_the_callers(struct kunit *test)
{
	struct objpool_cache *cache = over_pages(test, 1, GFP_DMA32);
	struct page_watch *watch = watch_pages(test);
	void *obj = objpool_cache_alloc(cache, GFP_NOFS);
	gfp_t used = call_behind(test, watch, obj)->gfp;

	KUNIT_EXPECT_TRUE(test, used & __GFP_DMA32);
	KUNIT_EXPECT_FALSE(test, used & __GFP_FS);
	keep_reaper_away(cache);
	objpool_cache_free(cache, obj);
	linger();
	KUNIT_EXPECT_EQ(test, !stats_of(cache).total, is_direct(&objpool_page_store));
}

/* Some kernels take a mask with no reclaim bit for that of a caller who may not spin. */
static void a_mask_keeps_a_reclaim_bit(struct kunit *test)
{
	for (unsigned long reserve = 0; reserve < 2; reserve++) {
		struct objpool_cache *cache;
		struct page_watch *watch;

		cache = CACHE(test, PAGE_SIZE, .store = &objpool_page_store, .reserve = reserve);
		watch = watch_pages(test);
		for (int i = 0; i < 8; i++) {
			void **obj = give_later(test, cache, obj_array(test, 1), 1);

			*obj = objpool_cache_alloc(cache, GFP_KERNEL & ~__GFP_KSWAPD_RECLAIM);
			KUNIT_EXPECT_TRUE(test,
					  call_behind(test, watch, *obj)->gfp & __GFP_RECLAIM);
		}
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE(the_size_must_fit),
	KUNIT_CASE(a_slab_ctors_state_survives),
	KUNIT_CASE(typesafe_contents_survive),
	KUNIT_CASE(a_charged_or_checked_kmem_cache_makes_it_direct),
	KUNIT_CASE(the_slab_store_refuses_strangers),
	KUNIT_CASE(the_page_store_refuses_strangers),
	KUNIT_CASE(pages_are_whole_and_go_back),
	KUNIT_CASE(the_stores_mask_is_added_to_the_callers),
	KUNIT_CASE(a_mask_keeps_a_reclaim_bit),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_ready",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
