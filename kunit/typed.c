// SPDX-License-Identifier: GPL-2.0
/* DEFINE_OBJPOOL_TYPE(). */

#include "harness.h"

struct ticket {
	int serial;
};

static int issued, torn, last_torn;
static bool sold_out;

static void issue(struct ticket *ticket)
{
	ticket->serial = ++issued;
}

static int try_issue(struct ticket *ticket)
{
	if (sold_out)
		return -ENOSPC;
	issue(ticket);
	return 0;
}

static void tear(struct ticket *ticket)
{
	last_torn = ticket->serial;
	torn++;
}

DEFINE_OBJPOOL_TYPE(ticket, struct ticket, issue, tear)
DEFINE_OBJPOOL_TYPE(scarce, struct ticket, try_issue, tear)
DEFINE_OBJPOOL_TYPE(blank, struct ticket, NULL, NULL)

static_assert(__same_type(ticket_new(NULL, 0), struct ticket *));
static_assert(__same_type(&ticket_delete, void (*)(struct objpool_cache *, struct ticket *)));

static struct objpool_cache *open_office(struct kunit *test, unsigned long limit)
{
	issued = 0;
	torn = 0;
	sold_out = false;
	return CACHE(test, sizeof(struct ticket), .limit = limit);
}

static void init_and_fini_run_on_every_call(struct kunit *test)
{
	struct objpool_cache *cache = open_office(test, 0);

	for (int serial = 1; serial <= 10; serial++) {
		struct ticket *ticket = ticket_new(cache, GFP_KERNEL);

		KUNIT_ASSERT_NOT_NULL(test, ticket);
		KUNIT_EXPECT_EQ(test, ticket->serial, serial);
		ticket_delete(cache, ticket);
		KUNIT_EXPECT_EQ(test, last_torn, serial);
	}
	KUNIT_EXPECT_EQ(test, torn, 10);
	KUNIT_EXPECT_EQ(test, stats_of(cache).frees, 10);
}

static void neither_runs_without_an_object(struct kunit *test)
{
	struct objpool_cache *cache = open_office(test, 1);

	take_one(test, cache);
	KUNIT_EXPECT_NULL(test, ticket_new(cache, GFP_KERNEL));
	KUNIT_EXPECT_NULL(test, scarce_new(cache, GFP_KERNEL));
	ticket_delete(cache, NULL);
	KUNIT_EXPECT_EQ(test, issued + torn, 0);
}

static void a_failed_init_frees_the_object(struct kunit *test)
{
	struct objpool_cache *cache = open_office(test, 0);

	scarce_delete(cache, scarce_new(cache, GFP_KERNEL));
	KUNIT_EXPECT_EQ(test, last_torn, 1);
	sold_out = true;
	KUNIT_EXPECT_NULL(test, scarce_new(cache, GFP_KERNEL));
	KUNIT_EXPECT_EQ(test, torn, 1);
	KUNIT_EXPECT_EQ(test, stats_of(cache).active, 0);
}

static void both_are_optional(struct kunit *test)
{
	struct objpool_cache *cache = open_office(test, 0);
	struct ticket *ticket = blank_new(cache, GFP_KERNEL | __GFP_ZERO);

	KUNIT_ASSERT_NOT_NULL(test, ticket);
	KUNIT_EXPECT_EQ(test, ticket->serial, 0);
	blank_delete(cache, ticket);
	KUNIT_EXPECT_EQ(test, stats_of(cache).frees, 1);
}

#define DEFINE_BYTES(size)						\
struct bytes_##size { u8 at[size]; };					\
									\
DEFINE_OBJPOOL_TYPE(bytes_##size, struct bytes_##size, NULL, NULL)	\
									\
static void *new_##size(struct objpool_cache *cache, gfp_t gfp)		\
{									\
	return bytes_##size##_new(cache, gfp);				\
}

/* Each size has its own inline stores, but for the first and the last, which have none. */
DEFINE_BYTES(4)
DEFINE_BYTES(8)
DEFINE_BYTES(13)
DEFINE_BYTES(64)
DEFINE_BYTES(128)
DEFINE_BYTES(136)

static const struct type {
	size_t size;
	void *(*new)(struct objpool_cache *cache, gfp_t gfp);
} types[] = {
	{ 4, new_4 }, { 8, new_8 }, { 13, new_13 }, { 64, new_64 }, { 128, new_128 },
	{ 136, new_136 },
};

#define DIRT	0xa7
#define COUNT	40

/* Half of the objects stay live, to catch a store past the end of the others. */
static void expect_zeroes(struct kunit *test, const struct type *type, size_t size, gfp_t gfp)
{
	struct objpool_cache *cache = SOURCED(test, size);
	void **objs = hold(test, cache, 2 * COUNT);

	for (int i = 0; i < 2 * COUNT; i++)
		fill(objs[i], DIRT, size);
	give(cache, objs, COUNT);
	for (int i = 0; i < COUNT; i++)
		objs[i] = type->new(cache, gfp);
	for (int i = 0; i < 2 * COUNT && want_init_on_alloc(gfp); i++)
		KUNIT_ASSERT_TRUE_MSG(test, filled_with(objs[i], i < COUNT ? 0 : DIRT, size),
				      "%zu bytes in %zu", type->size, size);
}

/* If new left the key in an object, the free at the end of the case would be an error. */
static void new_zeroes_all_of_the_object_and_no_more(struct kunit *test)
{
	if (is_opaque(store_of(test)))
		kunit_skip(test, "a handle has no contents");
	for (const struct type *type = types; type < types + ARRAY_SIZE(types); type++) {
		for (size_t size = type->size; size < type->size + 20; size += 19) {
			expect_zeroes(test, type, size, GFP_KERNEL | __GFP_ZERO);
			expect_zeroes(test, type, size, GFP_KERNEL);
		}
	}
}

static void new_keeps_what_must_survive_a_free(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 64, .flags = OBJPOOL_TYPESAFE_BY_RCU);
	void *obj = new_64(cache, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, obj);
	memset(obj, DIRT, 64);
	objpool_cache_free(cache, obj);
	KUNIT_ASSERT_PTR_EQ(test, new_64(cache, GFP_KERNEL), obj);
	KUNIT_EXPECT_TRUE(test, filled_with(obj, DIRT, 64));
	objpool_cache_free(cache, obj);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(init_and_fini_run_on_every_call),
	KUNIT_CASE(neither_runs_without_an_object),
	KUNIT_CASE(a_failed_init_frees_the_object),
	KUNIT_CASE(both_are_optional),
	KUNIT_CASE_PARAM(new_zeroes_all_of_the_object_and_no_more, each_source),
	KUNIT_CASE(new_keeps_what_must_survive_a_free),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_typed",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
