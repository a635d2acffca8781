// SPDX-License-Identifier: GPL-2.0
/* Sizes, alignment, names and bad arguments. */

#include <linux/kprobes.h>	/* and with it the kernel's own <linux/objpool.h> */
#include <linux/vmalloc.h>

#include "harness.h"

/* Objects must be aligned, lie apart, and keep every byte while their neighbours come and go. */
static void exercise(struct kunit *test, struct objpool_cache *cache, size_t align)
{
	size_t size = objpool_cache_size(cache);
	size_t n = clamp(SZ_32K / max(size, align), 3, 40);
	void **objs = take(test, cache, n);

	expect_disjoint(test, objs, n, size);
	for (size_t i = 0; i < n; i++) {
		KUNIT_ASSERT_TRUE_MSG(test, IS_ALIGNED((unsigned long)objs[i], align),
				      "size %zu, alignment %zu", size, align);
		memset(objs[i], i, size);
	}
	for (size_t i = 1; i < n; i += 2)
		objpool_cache_free(cache, objs[i]);
	EXPECT_SOUND(test, cache);
	for (size_t i = 0; i < n; i += 2) {
		KUNIT_ASSERT_TRUE_MSG(test, filled_with(objs[i], i, size), "size %zu", size);
		objpool_cache_free(cache, objs[i]);
	}
	KUNIT_EXPECT_EQ(test, stats_of(cache).errors, 0);
	objpool_cache_destroy(disown(test, cache));
}

static void exercise_size(struct kunit *test, size_t size, const struct objpool_cache_args *args)
{
	struct objpool_cache *cache = make_cache(test, test->name, size, args);

	KUNIT_ASSERT_EQ(test, objpool_cache_size(cache), size);
	exercise(test, cache, ARCH_SLAB_MINALIGN);
}

static void sizes_from_one_byte_to_the_maximum(struct kunit *test)
{
	for (size_t size = 1; size <= 9; size++)
		exercise_size(test, size, NULL);
	for (size_t size = 16; size <= OBJPOOL_MAX_SIZE; size *= 2) {
		exercise_size(test, size * 3 / 4 - 1, NULL);
		exercise_size(test, size, NULL);
	}
}

/* These keep a link, red zones or both beside the object. */
static void sizes_with_metadata(struct kunit *test)
{
	static const size_t sizes[] = { 1, 9, PAGE_SIZE - 1, PAGE_SIZE, SZ_32K, OBJPOOL_MAX_SIZE };
	static const unsigned int flags[] = {
		OBJPOOL_TYPESAFE_BY_RCU, OBJPOOL_DEBUG, OBJPOOL_TYPESAFE_BY_RCU | OBJPOOL_DEBUG,
	};

	for (int f = 0; f < ARRAY_SIZE(flags); f++) {
		struct objpool_cache_args args = { .flags = flags[f] };

		for (int i = 0; i < ARRAY_SIZE(sizes); i++)
			exercise_size(test, sizes[i], &args);
	}
}

static void every_alignment(struct kunit *test)
{
	for (unsigned int align = 1; align <= PAGE_SIZE; align *= 2) {
		size_t expected = max(align, ARCH_SLAB_MINALIGN);

		exercise(test, CACHE(test, align + 1, .align = align), expected);
		exercise(test, CACHE(test, 24, .align = align, .flags = OBJPOOL_DEBUG), expected);
	}
}

/* As with slab, an object of half a line or less shares its line. */
static void cache_line_alignment(struct kunit *test)
{
	unsigned int flags = OBJPOOL_HWCACHE_ALIGN;
	size_t line = cache_line_size();

	exercise(test, CACHE(test, line + 8, .flags = flags), line);
	exercise(test, CACHE(test, line / 2 + 1, .flags = flags), line);
	exercise(test, CACHE(test, line / 2 - 8, .flags = flags), line / 2);
	exercise(test, CACHE(test, 8, .flags = flags, .align = 4 * line), 4 * line);
}

struct wide_thing {
	char bytes[130];
} __aligned(128);

static void from_a_struct(struct kunit *test)
{
	struct objpool_cache_args args = { .align = 8, .flags = OBJPOOL_DEBUG };
	struct objpool_cache *cache = OBJPOOL_CACHE(wide_thing, &args);

	KUNIT_ASSERT_NOT_NULL(test, cache);
	KUNIT_EXPECT_EQ(test, objpool_cache_size(cache), sizeof(struct wide_thing));
	KUNIT_EXPECT_NOT_NULL(test, detail_path(test, "wide_thing", "sites"));
	exercise(test, cache, __alignof__(struct wide_thing));

	cache = OBJPOOL_CACHE(wide_thing, NULL);
	KUNIT_ASSERT_NOT_NULL(test, cache);
	exercise(test, cache, __alignof__(struct wide_thing));

	args.align = 24;
	KUNIT_EXPECT_NULL(test, OBJPOOL_CACHE(wide_thing, &args));

	args = (struct objpool_cache_args){ .store = &objpool_page_store };
	cache = OBJPOOL_CACHE(wide_thing, &args);
	KUNIT_EXPECT_NOT_NULL(test, cache);
	objpool_cache_destroy(cache);
}

static void bad_arguments(struct kunit *test)
{
	static const struct {
		const char *cause, *name;
		size_t size;
		struct objpool_cache_args args;
	} bad[] = {
		{ "size", "bad", 0 },
		{ "size", "bad", OBJPOOL_MAX_SIZE + 1 },
		{ "size", "bad", SIZE_MAX },
		{ "align", "bad", 64, { .align = 24 } },
		{ "align", "bad", 64, { .align = 2 * PAGE_SIZE } },
		{ "flag", "bad", 64, { .flags = 0x80000000 } },
		{ "name", NULL, 64 },
		{ "name", "", 64 },
		{ "limit", "bad", 64, { .reserve = 9, .limit = 8 } },
		{ "memory", "bad", 64, { .reserve = ULONG_MAX } },
	};
	struct log_watch *log = watch_log(test);

	for (int i = 0; i < ARRAY_SIZE(bad); i++) {
		struct objpool_cache *cache;

		forget_lines(log);
		cache = objpool_cache_create(bad[i].name, bad[i].size, &bad[i].args);
		KUNIT_EXPECT_NULL_MSG(test, cache, "row %d", i);
		KUNIT_EXPECT_EQ_MSG(test, lines_with(log, ""), 1, "row %d", i);
		KUNIT_EXPECT_EQ_MSG(test, lines_with(log, bad[i].cause), 1, "row %d", i);
		objpool_cache_destroy(cache);
	}
}

static void longest_name(struct kunit *test)
{
	char *name = memset(scratch(test, 257), 'n', 256);

	KUNIT_EXPECT_NULL(test, objpool_cache_create(name, 64, NULL));
	name[255] = '\0';
	churn(test, make_cache(test, name, 64, NULL), 1);
	KUNIT_EXPECT_NOT_NULL(test, strstr(read_file(test, "debugfs", "objpool"), name));
}

static void arguments_are_copied(struct kunit *test)
{
	struct objpool_cache_args args = { .limit = 2 };
	char name[] = "borrowed";
	struct objpool_cache *cache = make_cache(test, name, 64, &args);

	memset(name, 'x', strlen(name));
	args.limit = 1;
	KUNIT_EXPECT_NOT_NULL(test, strstr(read_file(test, "debugfs", "objpool"), "\nborrowed "));
	KUNIT_EXPECT_EQ(test, take_up_to(cache, GFP_KERNEL, obj_array(test, 3), 3), 2);
}

static void no_memory_for_the_reserve(struct kunit *test)
{
	struct objpool_cache_args args = { .reserve = 4 };
	struct log_watch *log = watch_log(test);
	struct objpool_cache *cache;

	deny_pages(test, get_order(SZ_256K));
	cache = objpool_cache_create("starved", SZ_256K, &args);
	allow_pages();
	KUNIT_EXPECT_NULL(test, cache);
	KUNIT_EXPECT_EQ(test, lines_with(log, ""), 1);
	KUNIT_EXPECT_EQ(test, lines_with(log, "memory"), 1);
	objpool_cache_destroy(cache);
}

static void null_is_accepted(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 64);
	struct objpool_cache *checked = CACHE(test, 64, .flags = OBJPOOL_DEBUG);

	churn(test, cache, 1);
	objpool_cache_free(cache, NULL);
	objpool_cache_free(checked, NULL);
	objpool_cache_destroy(NULL);
	KUNIT_EXPECT_EQ(test, stats_of(cache).frees, 1);
	KUNIT_EXPECT_EQ(test, stats_of(checked).frees, 0);
}

static void owner_of_an_address(struct kunit *test)
{
	struct objpool_cache *small = CACHE(test, 64), *big = CACHE(test, SZ_64K);
	struct page *page = alloc_pages(GFP_KERNEL | __GFP_COMP, 1);
	void *mapped = vmalloc(PAGE_SIZE);

	KUNIT_EXPECT_PTR_EQ(test, objpool_cache_of(take_one(test, small)), small);
	KUNIT_EXPECT_PTR_EQ(test, objpool_cache_of(take_one(test, big) + SZ_64K - 1), big);
	KUNIT_EXPECT_NULL(test, objpool_cache_of(NULL));
	KUNIT_EXPECT_NULL(test, objpool_cache_of(ZERO_SIZE_PTR));
	KUNIT_EXPECT_NULL(test, objpool_cache_of(scratch(test, 64)));
	KUNIT_EXPECT_NULL(test, objpool_cache_of(&page));
	KUNIT_EXPECT_NULL(test, objpool_cache_of(kinds));
	KUNIT_EXPECT_NULL(test, objpool_cache_of(mapped));
	vfree(mapped);

	/* Others keep what they like in a page's private field. */
	KUNIT_ASSERT_NOT_NULL(test, page);
	set_page_private(page, page_private(virt_to_head_page(take_one(test, small))));
	KUNIT_EXPECT_NULL(test, objpool_cache_of(page_address(page)));
	set_page_private(page, 0xdead0001);
	KUNIT_EXPECT_NULL(test, objpool_cache_of(page_address(page)));
	set_page_private(page, 0);
	__free_pages(page, 1);
}

/* The real test is that this file compiles. */
static void beside_the_kernels_objpool(struct kunit *test)
{
	struct objpool_cache *cache = OBJPOOL_CACHE(objpool_head, NULL);

	KUNIT_ASSERT_NOT_NULL(test, cache);
	KUNIT_EXPECT_EQ(test, objpool_cache_size(cache), sizeof(struct objpool_head));
	objpool_cache_destroy(cache);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(sizes_from_one_byte_to_the_maximum),
	KUNIT_CASE(sizes_with_metadata),
	KUNIT_CASE(every_alignment),
	KUNIT_CASE(cache_line_alignment),
	KUNIT_CASE(from_a_struct),
	KUNIT_CASE(bad_arguments),
	KUNIT_CASE(longest_name),
	KUNIT_CASE(arguments_are_copied),
	KUNIT_CASE(no_memory_for_the_reserve),
	KUNIT_CASE(null_is_accepted),
	KUNIT_CASE(owner_of_an_address),
	KUNIT_CASE(beside_the_kernels_objpool),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_create",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
