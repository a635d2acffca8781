// SPDX-License-Identifier: GPL-2.0

/* The store whose objects are struct page pointers. */

#include "harness.h"

#define PAINT	0x5a

#define BY_PAGE(test, order, ...) \
	CACHE(test, PAGE_SIZE << (order), .store = &objpool_struct_page_store, \
	      .data = pages_of_order(test, order), __VA_ARGS__)

static struct objpool_pages *pages_of_order(struct kunit *test, unsigned int order)
{
	struct objpool_pages *pages = scratch(test, sizeof(*pages));

	pages->order = order;
	return pages;
}

static void expect_page(struct kunit *test, struct page *page, unsigned int order)
{
	KUNIT_ASSERT_TRUE(test, page && pfn_valid(page_to_pfn(page)));
	KUNIT_EXPECT_EQ(test, compound_order(page), order);
	KUNIT_EXPECT_EQ(test, page_count(page), 1);
	memset(page_address(page), PAINT, PAGE_SIZE << order);
}

/* The second round is served with what the first has freed. */
static void try_every_call(struct kunit *test, struct objpool_cache *cache, unsigned int order,
			   gfp_t gfp)
{
	void *pages[8] = {};

	for (int round = 0; round < 2; round++) {
		pages[0] = objpool_cache_alloc(cache, gfp);
		pages[1] = objpool_cache_alloc_interruptible(cache, gfp);
		pages[2] = objpool_cache_alloc_node(cache, gfp, numa_mem_id());
		pages[3] = objpool_cache_alloc_node(cache, gfp, NUMA_NO_NODE);
		KUNIT_ASSERT_TRUE(test, objpool_cache_alloc_bulk(cache, gfp, 3, pages + 4));
		for (int i = 0; i < 7; i++)
			expect_page(test, pages[i], order);
		KUNIT_EXPECT_EQ(test, stats_of(cache).active, 7);

		objpool_cache_free(cache, pages[0]);
		objpool_cache_free_bulk(cache, 7, pages + 1);	/* the last is NULL */
		KUNIT_EXPECT_EQ(test, stats_of(cache).active, 0);
	}
}

static void every_call_deals_in_struct_pages(struct kunit *test)
{
	try_every_call(test, BY_PAGE(test, 0), 0, GFP_KERNEL);
	try_every_call(test, BY_PAGE(test, 2, .limit = 1000), 2, GFP_NOIO | __GFP_HIGHMEM);
	try_every_call(test, BY_PAGE(test, 0, .reserve = 7, .limit = 7), 0, OBJPOOL_GFP_ANY);
	/* This mask makes the cache direct. */
	try_every_call(test, BY_PAGE(test, 1), 1, GFP_KERNEL_ACCOUNT);
}

static void zeroing_clears_the_pages_bytes(struct kunit *test)
{
	struct objpool_cache *cache = BY_PAGE(test, 0);
	struct page *page = take_one(test, cache);

	expect_page(test, page, 0);
	objpool_cache_free(cache, page);
	page = objpool_cache_alloc(cache, want_init_on_alloc(0) ? GFP_KERNEL :
								  GFP_KERNEL | __GFP_ZERO);
	KUNIT_ASSERT_NOT_NULL(test, page);
	KUNIT_EXPECT_TRUE(test, filled_with(page_address(page), 0, PAGE_SIZE));
	expect_page(test, page, 0);
	objpool_cache_free(cache, page);
}

DEFINE_OBJPOOL_TYPE(typed_page, struct page, NULL, NULL)

static void a_typed_call_leaves_the_struct_page_alone(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, sizeof(struct page),
					    .store = &objpool_struct_page_store);
	struct page *page = typed_page_new(cache, GFP_KERNEL | __GFP_ZERO);

	expect_page(test, page, 0);
	typed_page_delete(cache, page);
}

static void a_failure_is_null(struct kunit *test)
{
	struct objpool_cache *cache = BY_PAGE(test, 0);
	void *pages[2];

	objpool_cache_fail_grow(cache, true);
	KUNIT_EXPECT_NULL(test, objpool_cache_alloc(cache, GFP_TRY));
	KUNIT_EXPECT_NULL(test, objpool_cache_alloc_node(cache, GFP_TRY, numa_mem_id()));
	KUNIT_EXPECT_FALSE(test, objpool_cache_alloc_bulk(cache, GFP_TRY, 2, pages));
}

static void bad_frees_are_refused(struct kunit *test)
{
	struct objpool_cache *cache = BY_PAGE(test, 0);
	struct page *page = take_one(test, cache);

	allow_errors(test);
	objpool_cache_free(cache, page_address(page));
	objpool_cache_free(cache, *hold(test, BY_PAGE(test, 1), 1));
	objpool_cache_free_rcu(cache, page, rcu_head);
	KUNIT_EXPECT_EQ(test, stats_of(cache).errors, 3);
	KUNIT_EXPECT_EQ(test, stats_of(cache).active, 1);

	keep_reaper_away(cache);
	objpool_cache_free(cache, page);
	if (!is_direct(&objpool_page_store)) {
		objpool_cache_free(cache, page);
		KUNIT_EXPECT_EQ(test, stats_of(cache).errors, 4);
	}
}

/* A client's store may be built on these. */
static void its_functions_can_be_called(struct kunit *test)
{
	const struct objpool_store *store = &objpool_struct_page_store;
	void *page;

	KUNIT_ASSERT_EQ(test, store->get(NULL, GFP_KERNEL, 1, &page), 1);
	expect_page(test, page, 0);
	get_page(page);
	store->put(NULL, 1, &page);
	KUNIT_EXPECT_EQ(test, page_count(page), 1);
	put_page(page);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(every_call_deals_in_struct_pages),
	KUNIT_CASE(zeroing_clears_the_pages_bytes),
	KUNIT_CASE(a_typed_call_leaves_the_struct_page_alone),
	KUNIT_CASE(a_failure_is_null),
	KUNIT_CASE(bad_frees_are_refused),
	KUNIT_CASE(its_functions_can_be_called),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_by_page",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
