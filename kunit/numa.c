// SPDX-License-Identifier: GPL-2.0
/* Placement on two nodes. The case starts on the near one. */

#include "core/cache.h"
#include "harness.h"

#define FAR_CPU		(TEST_CPUS - 1)
#define GFP_BOUND	(GFP_TRY | __GFP_THISNODE)

static int far_node(struct kunit *test)
{
	need_cpus(test);
	if (cpu_to_mem(FAR_CPU) == numa_mem_id())
		kunit_skip(test, "needs CPUs 0 and %d on different nodes", FAR_CPU);
	return cpu_to_mem(FAR_CPU);
}

static void *take_from(struct kunit *test, struct objpool_cache *cache, gfp_t gfp, int node)
{
	void *obj = objpool_cache_alloc_node(cache, gfp, node);

	KUNIT_ASSERT_NOT_NULL(test, obj);
	return obj;
}

static size_t count_on(int node, void **objs, size_t n)
{
	size_t count = 0;

	while (n--)
		count += node_of(objs[n]) == node;
	return count;
}

/* A fixed pool is all reserve. That ignores nodes, and so does a custom store. */
static bool follows_nodes(const struct kind *kind)
{
	return kind->args.store ? is_ready_made(kind->args.store) : kind->args.reserve != KIND_ROOM;
}

static void alloc_node_is_followed(struct kunit *test)
{
	struct objpool_cache *cache = cache_of_kind(test, 128);
	int nodes[] = { numa_mem_id(), far_node(test) };
	void **kept = give_later(test, cache, obj_array(test, 200), 200);

	churn_everywhere(test, cache, 20);
	for (int i = 0; i < 200; i++) {
		void *obj = take_from(test, cache, i & 2 ? GFP_KERNEL : GFP_BOUND, nodes[i & 1]);

		if (follows_nodes(test->param_value))
			KUNIT_ASSERT_EQ_MSG(test, node_of(obj), nodes[i & 1], "call %d", i);
		if (i % 3)
			objpool_cache_free(cache, obj);
		else
			kept[i] = obj;
	}
}

/* Long runs for one node are served by refills, which lie on top of the other node's objects. */
static void runs_on_either_node_are_followed(struct kunit *test)
{
	struct objpool_cache *cache = cache_of_kind(test, 128);
	int nodes[] = { numa_mem_id(), far_node(test) };
	void **objs = obj_array(test, KIND_ROOM);

	for (size_t run = 1; run <= KIND_ROOM / 2; run *= 3) {
		for (size_t i = 0; i < KIND_ROOM - 10; i++) {
			int node = nodes[i / run % 2];

			objs[i] = take_from(test, cache, GFP_KERNEL, node);
			if (follows_nodes(test->param_value))
				KUNIT_EXPECT_EQ_MSG(test, node_of(objs[i]), node, "run %zu", run);
		}
		give(cache, objs, KIND_ROOM - 10);
	}
}

static void a_remote_call_leaves_few_objects_for_others(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 64);
	int far = far_node(test);

	/* Refills are at their largest after this, and both nodes have many free objects. */
	churn_everywhere(test, cache, 1000);
	move_to(test, 0);
	take_from(test, cache, GFP_KERNEL, far);
	KUNIT_EXPECT_LT(test, count_on(far, take(test, cache, 300), 300), 8);
}

static void no_node_means_here(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 64);
	int far = far_node(test);

	KUNIT_EXPECT_NE(test, node_of(take_from(test, cache, GFP_KERNEL, NUMA_NO_NODE)), far);
	move_to(test, FAR_CPU);
	KUNIT_EXPECT_EQ(test, node_of(take_from(test, cache, GFP_KERNEL, NUMA_NO_NODE)), far);
}

static void a_preference_yields_and_thisnode_binds(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 64);
	int far = far_node(test);

	take(test, cache, 1);
	EXPECT_SOUND(test, cache);	/* leaves the free slots in their slab */
	objpool_cache_fail_grow(cache, true);
	KUNIT_EXPECT_NULL(test, objpool_cache_alloc_node(cache, GFP_BOUND, far));
	KUNIT_EXPECT_EQ(test, node_of(take_from(test, cache, GFP_TRY, far)), numa_mem_id());
}

static void thisnode_passes_over_remote_objects_at_hand(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 64);
	int far = far_node(test), near = numa_mem_id();
	void *objs[8];

	for (int call = 0; call < 3; call++) {
		for (int i = 0; i < 8; i++)
			objs[i] = take_from(test, cache, GFP_BOUND, far);
		give(cache, objs, 8);

		if (call == 0)
			KUNIT_ASSERT_EQ(test, take_up_to(cache, GFP_BOUND, objs, 8), 8);
		else if (call == 1)
			KUNIT_ASSERT_TRUE(test,
					  objpool_cache_alloc_bulk(cache, GFP_BOUND, 8, objs));
		else
			for (int i = 0; i < 8; i++)
				objs[i] = take_from(test, cache, GFP_BOUND, near);
		KUNIT_EXPECT_EQ_MSG(test, count_on(near, objs, 8), 8, "call %d", call);
	}
}

/* A few remote objects in a magazine could otherwise go round for ever. */
static void remote_objects_do_not_keep_coming(struct kunit *test)
{
	static const size_t working_sets[] = { 1, 16, 1000 };
	int far = far_node(test);

	for (int s = 0; s < ARRAY_SIZE(working_sets); s++) {
		struct objpool_cache *cache = CACHE(test, 64);
		size_t n = working_sets[s];
		void **objs;

		move_to(test, FAR_CPU);
		objs = take(test, cache, n);
		KUNIT_ASSERT_EQ(test, count_on(far, objs, n), n);
		move_to(test, 0);
		for (size_t calls = 0; calls < 100000 && count_on(far, objs, n); calls += n) {
			give(cache, objs, n);
			KUNIT_ASSERT_EQ(test, take_up_to(cache, GFP_KERNEL, objs, n), n);
		}
		KUNIT_EXPECT_EQ_MSG(test, count_on(far, objs, n), 0, "of %zu", n);
	}
}

/* As on a CPU that frees what another node's CPU has allocated. */
static void remote_frees_keep_using_the_magazine(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 64);
	void **objs;

	far_node(test);
	move_to(test, FAR_CPU);
	objs = take(test, cache, 2000);
	move_to(test, 0);
	keep_reaper_away(cache);
	give(cache, objs, 2000);
	/* The frees that no magazine has counted each took a node's lock. */
	KUNIT_EXPECT_LT(test, local64_read(&per_cpu_ptr(cache->cpus, 0)->frees), 100);
}

static void any_uses_the_memory_of_another_node(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 64);
	int far = far_node(test);
	void *obj;

	take_from(test, cache, GFP_BOUND, far);
	objpool_cache_fail_grow(cache, true);
	obj = objpool_cache_alloc(cache, OBJPOOL_GFP_ANY);
	KUNIT_ASSERT_NOT_NULL(test, obj);
	KUNIT_EXPECT_EQ(test, node_of(obj), far);
}

static void the_worker_grows_the_node_that_asked(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 64);
	gfp_t gfp = OBJPOOL_GFP_ANY | __GFP_THISNODE;
	int far = far_node(test);
	void *obj;

	KUNIT_ASSERT_TRUE(test, eventually((obj = objpool_cache_alloc_node(cache, gfp, far))));
	KUNIT_EXPECT_EQ(test, node_of(obj), far);
}

static void the_reserve_ignores_nodes(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 64, .reserve = 8);
	int nodes[] = { numa_mem_id(), far_node(test) };

	objpool_cache_fail_grow(cache, true);
	for (int i = 0; i < 8; i++)
		take_from(test, cache, GFP_BOUND, nodes[i & 1]);
	KUNIT_EXPECT_EQ(test, stats_of(cache).failures, 0);
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(alloc_node_is_followed, each_kind),
	KUNIT_CASE_PARAM(runs_on_either_node_are_followed, each_kind),
	KUNIT_CASE(a_remote_call_leaves_few_objects_for_others),
	KUNIT_CASE(no_node_means_here),
	KUNIT_CASE(a_preference_yields_and_thisnode_binds),
	KUNIT_CASE(thisnode_passes_over_remote_objects_at_hand),
	KUNIT_CASE(remote_objects_do_not_keep_coming),
	KUNIT_CASE(remote_frees_keep_using_the_magazine),
	KUNIT_CASE(any_uses_the_memory_of_another_node),
	KUNIT_CASE(the_worker_grows_the_node_that_asked),
	KUNIT_CASE(the_reserve_ignores_nodes),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_numa",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
