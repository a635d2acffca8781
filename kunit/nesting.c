// SPDX-License-Identifier: GPL-2.0
/* A ctor or a dtor that calls objpool in turn. */

#include "harness.h"

#define SIZE		SZ_32K
#define CHILDREN	4

struct family {
	const struct habit *habit;
	struct objpool_cache *cache;
	atomic_t built, ended, busy;
	void *children[CHILDREN];	/* live objects that the dtor may free */
};

struct habit {
	const char *name;
	void (*act)(struct family *family);
	unsigned int flags;
};

static void borrow_one(struct family *family)
{
	objpool_cache_free(family->cache, objpool_cache_alloc(family->cache, GFP_KERNEL));
}

static void free_children(struct family *family)
{
	for (int i = 0; i < CHILDREN; i++)
		objpool_cache_free(family->cache, xchg(&family->children[i], NULL));
}

static void shrink_own(struct family *family)
{
	objpool_cache_shrink(family->cache);
}

static const struct habit habits[] = {
	{ "allocates", borrow_one },
	{ "frees", free_children },
	{ "shrinks", shrink_own },
	{ "allocates_typesafe", borrow_one, OBJPOOL_TYPESAFE_BY_RCU },
	{ "frees_typesafe", free_children, OBJPOOL_TYPESAFE_BY_RCU },
	{ "shrinks_typesafe", shrink_own, OBJPOOL_TYPESAFE_BY_RCU },
};

KUNIT_ARRAY_PARAM_DESC(habit, habits, name);

static int count_ctor(void *obj, void *data, gfp_t gfp)
{
	struct family *family = data;

	atomic_inc(&family->built);
	return 0;
}

/* A shrink runs further dtors, which must not go on to shrink without end. */
static void habitual_dtor(void *obj, void *data)
{
	struct family *family = data;

	if (atomic_inc_return(&family->busy) <= 2)
		family->habit->act(family);
	atomic_dec(&family->busy);
	atomic_inc(&family->ended);
}

/* A cache that has had @n objects, beside the children. */
static struct family *make_family(struct kunit *test, size_t n)
{
	struct family *family = scratch(test, sizeof(*family));

	family->habit = test->param_value;
	family->cache = disown(test, CACHE(test, SIZE, .flags = family->habit->flags,
					   .ctor = count_ctor, .dtor = habitual_dtor,
					   .data = family));
	for (int i = 0; family->habit->act == free_children && i < CHILDREN; i++)
		family->children[i] = take_one(test, family->cache);
	churn(test, family->cache, n);
	return family;
}

/* The harness sees to it that every page has come back. */
static void expect_clean_end(struct kunit *test, struct family *family)
{
	job_join(test, job_start(test, 1, destroy_job, family->cache));
	KUNIT_EXPECT_EQ(test, atomic_read(&family->ended), atomic_read(&family->built));
}

static void a_dtor_uses_its_cache_in_destroy(struct kunit *test)
{
	expect_clean_end(test, make_family(test, 10));
}

static void a_dtor_uses_its_cache_in_shrink(struct kunit *test)
{
	struct family *family = make_family(test, 10);

	job_join(test, job_start(test, 1, shrink_job, family->cache));
	KUNIT_EXPECT_GT(test, atomic_read(&family->ended), 0);
	expect_clean_end(test, family);
}

static void a_dtor_uses_its_cache_in_the_background(struct kunit *test)
{
	struct family *family = make_family(test, 200);

	KUNIT_EXPECT_TRUE(test, eventually(atomic_read(&family->ended)));
	expect_clean_end(test, family);
}

static int inner_ctor(void *obj, void *started, gfp_t gfp)
{
	complete(started);
	linger();
	return 0;
}

/* Lockdep sees the inner cache's destroy wait for its worker only if that is running. */
static int outer_ctor(void *obj, void *data, gfp_t gfp)
{
	DECLARE_COMPLETION_ONSTACK(started);
	const struct objpool_cache_args args = { .ctor = inner_ctor, .data = &started };
	struct objpool_cache *inner = objpool_cache_create("inner", SIZE, &args);

	if (!inner)
		return -ENOMEM;
	objpool_cache_free(inner, objpool_cache_alloc(inner, OBJPOOL_GFP_ANY));
	await(&started);
	objpool_cache_destroy(inner);
	return 0;
}

static void a_ctor_in_a_worker_makes_and_destroys_a_cache(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, SIZE, .ctor = outer_ctor);
	int lockdep_is_on = debug_locks;

	KUNIT_EXPECT_TRUE(test, eventually(objpool_cache_alloc(cache, OBJPOOL_GFP_ANY)));
	KUNIT_EXPECT_EQ(test, debug_locks, lockdep_is_on);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(a_dtor_uses_its_cache_in_destroy, habit_gen_params),
	KUNIT_CASE_PARAM(a_dtor_uses_its_cache_in_shrink, habit_gen_params),
	KUNIT_CASE_PARAM(a_dtor_uses_its_cache_in_the_background, habit_gen_params),
	KUNIT_CASE(a_ctor_in_a_worker_makes_and_destroys_a_cache),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_nesting",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
