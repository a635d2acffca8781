// SPDX-License-Identifier: GPL-2.0
/* The heap: objects of mixed sizes. */

#include "harness.h"

#define LARGEST_CLASS	4096

static struct objpool_stats heap_stats(struct objpool_heap *heap)
{
	struct objpool_stats stats;

	objpool_heap_get_stats(heap, &stats);
	return stats;
}

static void *get(struct kunit *test, struct objpool_heap *heap, size_t size, gfp_t gfp)
{
	void *obj = objpool_heap_alloc(heap, size, gfp);

	KUNIT_ASSERT_NOT_NULL_MSG(test, obj, "size %zu", size);
	return obj;
}

/* Each object stays live while its neighbour in size is made and filled. */
static void walk_sizes(struct kunit *test, struct objpool_heap *heap, size_t step)
{
	void *previous = NULL;
	size_t size;

	for (size = 1; size <= LARGEST_CLASS + 100; size += step) {
		void *obj = get(test, heap, size, GFP_KERNEL);

		KUNIT_ASSERT_TRUE(test, IS_ALIGNED((unsigned long)obj, 8));
		if (size <= LARGEST_CLASS)
			KUNIT_ASSERT_GE(test, objpool_cache_size(objpool_cache_of(obj)), size);
		else
			KUNIT_ASSERT_NULL(test, objpool_cache_of(obj));
		memset(obj, size, size);
		if (previous) {
			size_t last = size - step;

			KUNIT_ASSERT_TRUE_MSG(test, filled_with(previous, last, last), "%zu", last);
			objpool_heap_free(heap, previous, last);
		}
		previous = obj;
	}
	objpool_heap_free(heap, previous, size - step);
	KUNIT_EXPECT_EQ(test, heap_stats(heap).active, 0);
	KUNIT_EXPECT_EQ(test, heap_stats(heap).errors, 0);
}

static void every_size_works(struct kunit *test)
{
	walk_sizes(test, make_heap(test, 0, 0), 1);
	walk_sizes(test, make_heap(test, SZ_16K, 0), 7);
	walk_sizes(test, make_heap(test, 0, OBJPOOL_DEBUG), 7);
}

static void objects_are_aligned_as_kmallocs(struct kunit *test)
{
	static const unsigned int flags[] = { 0, OBJPOOL_DEBUG, OBJPOOL_TYPESAFE_BY_RCU };

	for (int f = 0; f < ARRAY_SIZE(flags); f++) {
		struct objpool_heap *heap = make_heap(test, 0, flags[f]);

		for (size_t size = 8; size <= LARGEST_CLASS; size += size < 256 ? 8 : 64) {
			void *objs[3];

			for (int i = 0; i < ARRAY_SIZE(objs); i++) {
				objs[i] = get(test, heap, size, GFP_KERNEL);
				KUNIT_EXPECT_EQ_MSG(test, (unsigned long)objs[i] % (size & -size),
						    0, "size %zu, flags %#x", size, flags[f]);
			}
			for (int i = 0; i < ARRAY_SIZE(objs); i++)
				objpool_heap_free(heap, objs[i], size);
		}
		kunit_release_action(test, destroy_heap, heap);
	}
}

static void size_zero_and_null(struct kunit *test)
{
	struct objpool_heap *heap = make_heap(test, 8, 0);
	void *only = get(test, heap, 8, GFP_KERNEL);

	KUNIT_EXPECT_PTR_EQ(test, objpool_heap_alloc(heap, 0, GFP_KERNEL), ZERO_SIZE_PTR);
	objpool_heap_free(heap, ZERO_SIZE_PTR, 0);
	objpool_heap_free(heap, NULL, 8);
	objpool_heap_destroy(NULL);
	KUNIT_EXPECT_TRUE(test, objpool_heap_is_full(heap));
	KUNIT_EXPECT_EQ(test, heap_stats(heap).frees, 0);
	objpool_heap_free(heap, only, 8);
}

static void small_classes_step_by_eight(struct kunit *test)
{
	struct objpool_heap *heap = make_heap(test, 0, 0);

	for (size_t size = 1; size <= 128; size++) {
		void *obj = get(test, heap, size, GFP_KERNEL);

		KUNIT_EXPECT_EQ(test, objpool_cache_size(objpool_cache_of(obj)), ALIGN(size, 8));
		objpool_heap_free(heap, obj, size);
	}
}

static void large_objects_are_passed_on(struct kunit *test)
{
	struct objpool_heap *heap = make_heap(test, 0, 0);
	struct objpool_heap *limited = make_heap(test, SZ_1M, 0);
	void *obj = get(test, heap, SZ_8M, GFP_KERNEL | __GFP_ZERO);

	KUNIT_EXPECT_TRUE(test, filled_with(obj + SZ_8M - PAGE_SIZE, 0, PAGE_SIZE));
	KUNIT_EXPECT_EQ(test, heap_stats(heap).pages, 0);
	objpool_heap_free(heap, obj, SZ_8M);
	KUNIT_EXPECT_NULL(test, objpool_heap_alloc(heap, SIZE_MAX, GFP_TRY));
	KUNIT_EXPECT_NULL(test, objpool_heap_alloc(limited, SIZE_MAX, GFP_TRY));

	obj = get(test, limited, SZ_1M, GFP_KERNEL);
	KUNIT_EXPECT_NULL(test, objpool_heap_alloc(limited, 1, GFP_KERNEL));
	objpool_heap_free(limited, obj, SZ_1M);
	objpool_heap_free(limited, get(test, limited, 1, GFP_KERNEL), 1);
}

static void zeroes_on_request(struct kunit *test)
{
	struct objpool_heap *heap = make_heap(test, 0, 0);

	for (size_t size = 3; size < 3 * LARGEST_CLASS; size *= 3) {
		void *obj = memset(get(test, heap, size, GFP_KERNEL), 0xff, size);

		objpool_heap_free(heap, obj, size);
		obj = get(test, heap, size, GFP_KERNEL | __GFP_ZERO);
		KUNIT_EXPECT_TRUE_MSG(test, filled_with(obj, 0, size), "size %zu", size);
		objpool_heap_free(heap, obj, size);
	}
}

static size_t mixed_size(size_t i)
{
	return 128 << i % 3;
}

static void a_megabyte_fills_and_serves_again(struct kunit *test)
{
	struct objpool_heap *heap = make_heap(test, SZ_1M, 0);
	void **objs = obj_array(test, SZ_1M / 128);
	size_t n, used = 0;

	for (n = 0; used + mixed_size(n) <= SZ_1M; used += mixed_size(n++)) {
		if (n % 900 == 0) {
			move_to(test, n / 900 % TEST_CPUS);
			KUNIT_ASSERT_FALSE(test, objpool_heap_is_full(heap));
		}
		objs[n] = get(test, heap, mixed_size(n), GFP_KERNEL);
	}
	KUNIT_EXPECT_NULL(test, objpool_heap_alloc(heap, mixed_size(n), GFP_KERNEL));
	KUNIT_EXPECT_NULL(test, objpool_heap_alloc(heap, 512, GFP_KERNEL | __GFP_NOFAIL));
	KUNIT_EXPECT_TRUE(test, objpool_heap_is_full(heap));

	/* The room that one class gives up on one CPU serves another class on another. */
	objpool_heap_free(heap, objs[2], 512);
	KUNIT_EXPECT_FALSE(test, objpool_heap_is_full(heap));
	move_to(test, 1);
	objs[2] = NULL;
	objpool_heap_free(heap, get(test, heap, 384, GFP_KERNEL), 384);

	while (n--)
		objpool_heap_free(heap, objs[n], mixed_size(n));
	KUNIT_EXPECT_EQ(test, heap_stats(heap).active, 0);
}

/* Each class is left with free objects on each CPU, which are charged until they come back. */
static void cached_objects_cause_no_refusal(struct kunit *test)
{
	struct objpool_heap *heap = make_heap(test, SZ_1M, 0);

	need_cpus(test);
	for (unsigned int cpu = 0; cpu < TEST_CPUS; cpu++) {
		move_to(test, cpu);
		for (size_t size = 8; size <= LARGEST_CLASS; size *= 2)
			objpool_heap_free(heap, get(test, heap, size, GFP_KERNEL), size);
	}
	objpool_heap_free(heap, get(test, heap, SZ_1M, GFP_KERNEL), SZ_1M);
	KUNIT_EXPECT_FALSE(test, objpool_heap_is_full(heap));
}

static void the_limit_counts_rounded_sizes(struct kunit *test)
{
	struct objpool_heap *heap = make_heap(test, 160, 0);
	void *objs[10];

	for (int i = 0; i < 10; i++)
		objs[i] = get(test, heap, 9, GFP_KERNEL);
	KUNIT_EXPECT_TRUE(test, objpool_heap_is_full(heap));
	KUNIT_EXPECT_NULL(test, objpool_heap_alloc(heap, 1, GFP_KERNEL));
	for (int i = 0; i < 10; i++)
		objpool_heap_free(heap, objs[i], 9);
}

static void a_failed_growth_uses_none_of_the_limit(struct kunit *test)
{
	struct objpool_heap *heap = make_heap(test, SZ_8K, 0);
	void *small, *large;

	deny_pages(test, 0);
	small = objpool_heap_alloc(heap, 2048, GFP_TRY);
	allow_pages();
	KUNIT_EXPECT_NULL(test, small);
	large = get(test, heap, SZ_8K, GFP_KERNEL);
	objpool_heap_free(heap, large, SZ_8K);
}

struct tenants {
	struct objpool_heap *heap;
	atomic_t refused;
};

#define TENANT_BYTES	(128 + 256 + 512)

static void use_a_share(void *arg)
{
	struct tenants *tenants = arg;
	void *objs[3];

	for (int round = 0; keep_racing(round); round++) {
		for (int i = 0; i < 3; i++) {
			objs[i] = objpool_heap_alloc(tenants->heap, mixed_size(i), GFP_KERNEL);
			atomic_add(!objs[i], &tenants->refused);
		}
		for (int i = 0; i < 3; i++)
			objpool_heap_free(tenants->heap, objs[i], mixed_size(i));
	}
}

static void racing_cpus_are_never_refused_below_the_limit(struct kunit *test)
{
	struct tenants *tenants = scratch(test, sizeof(*tenants));

	tenants->heap = make_heap(test, TEST_CPUS * TENANT_BYTES, 0);
	race(test, use_a_share, tenants);
	KUNIT_EXPECT_EQ(test, atomic_read(&tenants->refused), 0);
}

struct visit {
	struct objpool_heap *heap;
	size_t size;
	void *obj;
};

static void alloc_atomically(void *arg)
{
	struct visit *visit = arg;

	visit->obj = objpool_heap_alloc(visit->heap, visit->size, GFP_ATOMIC);
}

static void alloc_anywhere(void *arg)
{
	struct visit *visit = arg;

	visit->obj = objpool_heap_alloc(visit->heap, visit->size, OBJPOOL_GFP_ANY);
}

static void free_anywhere(void *arg)
{
	struct visit *visit = arg;

	objpool_heap_free(visit->heap, visit->obj, visit->size);
}

/* Each context finds its class unused, and leaves the rest to the worker. */
static void works_in_any_context(struct kunit *test)
{
	struct visit visit = { make_heap(test, 128, 0) };

	for (int c = 0; c < NR_CONTEXTS; c++) {
		typeof(contexts[c].run) run = contexts[c].run;

		visit.size = 128 - 8 * c;
		eventually((run(test, alloc_anywhere, &visit), visit.obj));
		KUNIT_ASSERT_NOT_NULL_MSG(test, visit.obj, "%s", contexts[c].name);
		run(test, free_anywhere, &visit);
		KUNIT_EXPECT_EQ(test, heap_stats(visit.heap).frees, c + 1);
	}
}

static const struct bound {
	const char *name;
	size_t limit;
} bounds[] = { { "no_limit" }, { "limit", SZ_1M } };

KUNIT_ARRAY_PARAM_DESC(bound, bounds, name);

static struct objpool_heap *heap_of_bound(struct kunit *test)
{
	return make_heap(test, ((const struct bound *)test->param_value)->limit, 0);
}

/* Nothing is live, and so all of the limit is to be had. */
static void expect_all_back(struct kunit *test, struct objpool_heap *heap)
{
	KUNIT_EXPECT_EQ(test, heap_stats(heap).active, 0);
	KUNIT_EXPECT_EQ(test, heap_stats(heap).errors, 0);
	objpool_heap_free(heap, get(test, heap, SZ_1M, GFP_KERNEL), SZ_1M);
}

static void an_atomic_caller_makes_its_class(struct kunit *test)
{
	struct visit visit = { heap_of_bound(test) };

	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		kunit_skip(test, "PREEMPT_RT leaves that to the worker");
	for (int c = 0; c < NR_CONTEXTS; c++) {
		if (contexts[c].raw)
			continue;
		visit.size = 128 - 8 * c;
		contexts[c].run(test, alloc_atomically, &visit);
		KUNIT_EXPECT_NOT_NULL_MSG(test, visit.obj, "%s", contexts[c].name);
		contexts[c].run(test, free_anywhere, &visit);
	}
	expect_all_back(test, visit.heap);
}

static void one_refusal_has_the_class_made_and_filled(struct kunit *test)
{
	for (int c = 0; c < NR_CONTEXTS; c++) {
		struct visit visit = { heap_of_bound(test), 100 };

		contexts[c].run(test, alloc_anywhere, &visit);
		KUNIT_EXPECT_NULL(test, visit.obj);
		KUNIT_ASSERT_TRUE_MSG(test, eventually(heap_stats(visit.heap).total),
				      "%s", contexts[c].name);
		KUNIT_EXPECT_EQ(test, heap_stats(visit.heap).failures, 1);
		objpool_heap_free(visit.heap, get(test, visit.heap, 100, OBJPOOL_GFP_ANY), 100);
		expect_all_back(test, visit.heap);
	}
}

#define FINE_CLASSES	16

struct pioneers {
	struct objpool_heap *heap;
	atomic_t arrivals;
	void *objs[TEST_CPUS][FINE_CLASSES];
};

static void meet_at_each_class(void *arg)
{
	struct pioneers *pioneers = arg;
	void **objs = pioneers->objs[raw_smp_processor_id()];

	for (int i = 0; i < FINE_CLASSES; i++) {
		unsigned long end = jiffies + HZ;

		atomic_inc(&pioneers->arrivals);
		while (atomic_read(&pioneers->arrivals) < (i + 1) * TEST_CPUS &&
		       time_before(jiffies, end))
			cond_resched();
		objs[i] = objpool_heap_alloc(pioneers->heap, 8 * (i + 1), GFP_KERNEL);
	}
}

static void racing_cpus_make_each_class_once(struct kunit *test)
{
	struct pioneers *pioneers = scratch(test, sizeof(*pioneers));

	pioneers->heap = heap_of_bound(test);
	race(test, meet_at_each_class, pioneers);
	KUNIT_EXPECT_EQ(test, heap_stats(pioneers->heap).active, TEST_CPUS * FINE_CLASSES);
	for (int i = 0; i < FINE_CLASSES; i++) {
		struct objpool_cache *class = objpool_cache_of(pioneers->objs[0][i]);

		for (int cpu = 0; cpu < TEST_CPUS; cpu++) {
			KUNIT_EXPECT_PTR_EQ(test, objpool_cache_of(pioneers->objs[cpu][i]), class);
			objpool_heap_free(pioneers->heap, pioneers->objs[cpu][i], 8 * (i + 1));
		}
	}
	expect_all_back(test, pioneers->heap);
}

static void only_classes_in_use_are_in_the_table(struct kunit *test)
{
	struct objpool_heap *heap = make_heap(test, 0, 0);
	const char *row;
	void *obj;

	KUNIT_EXPECT_NULL(test, strstr(read_file(test, "debugfs", "objpool"), "\nmixed"));
	obj = get(test, heap, 20, GFP_KERNEL);
	row = strstr(read_file(test, "debugfs", "objpool"), "\nmixed");
	objpool_heap_free(heap, obj, 20);
	KUNIT_ASSERT_NOT_NULL(test, row);
	KUNIT_EXPECT_TRUE(test, str_has_prefix(row, "\nmixed-24 "));
	KUNIT_EXPECT_NULL(test, strstr(row + 1, "\nmixed"));
}

static void debug_catches_the_wrong_size(struct kunit *test)
{
	static const struct { size_t real, claimed; } lies[] = {
		{ 24, 64 }, { 64, 24 }, { 64, 0 }, { 64, SZ_8K }, { SZ_8K, 64 },
	};
	struct objpool_heap *heap = make_heap(test, SZ_8K, OBJPOOL_DEBUG);

	for (int i = 0; i < ARRAY_SIZE(lies); i++) {
		void *obj = get(test, heap, lies[i].real, GFP_KERNEL);

		objpool_heap_free(heap, obj, lies[i].claimed);
		KUNIT_EXPECT_EQ_MSG(test, heap_stats(heap).errors, i + 1, "row %d", i);
		objpool_heap_free(heap, obj, lies[i].real);
	}
	KUNIT_EXPECT_EQ(test, heap_stats(heap).errors, ARRAY_SIZE(lies));
	KUNIT_EXPECT_EQ(test, heap_stats(heap).active, 0);

	/* The count of bytes is still right. */
	objpool_heap_free(heap, get(test, heap, SZ_8K, GFP_KERNEL), SZ_8K);
	KUNIT_EXPECT_NULL(test, objpool_heap_alloc(heap, SZ_8K + 8, GFP_KERNEL));
}

static void the_wrong_class_or_heap_is_always_caught(struct kunit *test)
{
	struct objpool_heap *heap = make_heap(test, 0, 0), *other = make_heap(test, SZ_1M, 0);
	void *obj = get(test, heap, 48, GFP_KERNEL);

	objpool_heap_free(heap, get(test, heap, 400, GFP_KERNEL), 400);
	objpool_heap_free(other, get(test, other, 48, GFP_KERNEL), 48);
	objpool_heap_free(heap, obj, 400);
	objpool_heap_free(other, obj, 48);
	KUNIT_EXPECT_EQ(test, heap_stats(heap).errors, 1);
	KUNIT_EXPECT_EQ(test, heap_stats(other).errors, 1);

	KUNIT_EXPECT_EQ(test, heap_stats(heap).active, 1);
	objpool_heap_free(heap, obj, 48);
	KUNIT_EXPECT_EQ(test, heap_stats(heap).active, 0);
}

static void bad_arguments(struct kunit *test)
{
	struct objpool_heap_args args = { .flags = 0x80000000 };
	char *name = memset(scratch(test, 252), 'h', 251);
	struct log_watch *log = watch_log(test);
	struct objpool_heap *heap;

	KUNIT_EXPECT_NULL(test, objpool_heap_create("bad", &args));
	KUNIT_EXPECT_NULL(test, objpool_heap_create(NULL, NULL));
	KUNIT_EXPECT_NULL(test, objpool_heap_create("", NULL));
	KUNIT_EXPECT_NULL(test, objpool_heap_create(name, NULL));
	KUNIT_EXPECT_EQ(test, lines_with(log, ""), 4);

	heap = objpool_heap_create(name + 1, NULL);
	KUNIT_EXPECT_NOT_NULL(test, heap);
	objpool_heap_destroy(heap);
}

static void destroy_leaves_live_objects_valid(struct kunit *test)
{
	struct objpool_heap *heap = make_heap(test, 0, 0);
	void *obj = memset(get(test, heap, 40, GFP_KERNEL), 7, 40);
	struct log_watch *log = watch_log(test);

	allow_leak(test, BIT(slab_order(obj)));
	kunit_release_action(test, destroy_heap, heap);
	KUNIT_EXPECT_EQ(test, lines_with(log, "mixed-40: destroyed with 1 live"), 1);
	KUNIT_EXPECT_TRUE(test, filled_with(obj, 7, 40));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(every_size_works),
	KUNIT_CASE(objects_are_aligned_as_kmallocs),
	KUNIT_CASE(size_zero_and_null),
	KUNIT_CASE(small_classes_step_by_eight),
	KUNIT_CASE(large_objects_are_passed_on),
	KUNIT_CASE(zeroes_on_request),
	KUNIT_CASE(a_megabyte_fills_and_serves_again),
	KUNIT_CASE(cached_objects_cause_no_refusal),
	KUNIT_CASE(the_limit_counts_rounded_sizes),
	KUNIT_CASE(a_failed_growth_uses_none_of_the_limit),
	KUNIT_CASE(racing_cpus_are_never_refused_below_the_limit),
	KUNIT_CASE(works_in_any_context),
	KUNIT_CASE_PARAM(an_atomic_caller_makes_its_class, bound_gen_params),
	KUNIT_CASE_PARAM(one_refusal_has_the_class_made_and_filled, bound_gen_params),
	KUNIT_CASE_PARAM(racing_cpus_make_each_class_once, bound_gen_params),
	KUNIT_CASE(only_classes_in_use_are_in_the_table),
	KUNIT_CASE(debug_catches_the_wrong_size),
	KUNIT_CASE(the_wrong_class_or_heap_is_always_caught),
	KUNIT_CASE(bad_arguments),
	KUNIT_CASE(destroy_leaves_live_objects_valid),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_heap",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
