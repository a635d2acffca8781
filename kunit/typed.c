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

static struct kunit_case cases[] = {
	KUNIT_CASE(init_and_fini_run_on_every_call),
	KUNIT_CASE(neither_runs_without_an_object),
	KUNIT_CASE(a_failed_init_frees_the_object),
	KUNIT_CASE(both_are_optional),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_typed",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
