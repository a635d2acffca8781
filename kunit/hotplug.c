// SPDX-License-Identifier: GPL-2.0
/* CPUs that go offline and come back. */

#include <linux/cpu.h>
#include <linux/cpuhotplug.h>

#include "harness.h"

/* It shares a node with CPU 0, which can then use all that it leaves. */
#define VICTIM	1

static void bring_back(void *unused)
{
	add_cpu(VICTIM);
}

static void unplug(struct kunit *test)
{
	if (!IS_ENABLED(CONFIG_HOTPLUG_CPU))
		kunit_skip(test, "needs CONFIG_HOTPLUG_CPU");
	need_cpus(test);
	move_to(test, 0);
	KUNIT_ASSERT_EQ(test, remove_cpu(VICTIM), 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, bring_back, NULL), 0);
}

static void replug(struct kunit *test)
{
	kunit_release_action(test, bring_back, NULL);
	KUNIT_ASSERT_TRUE(test, cpu_online(VICTIM));
}

/* All kinds at once, since unplugging is slow. */
static void an_offline_cpu_keeps_nothing(struct kunit *test)
{
	struct objpool_cache *caches[NR_KINDS + NR_STORES], **cache = caches;
	void **objs = obj_array(test, 2 * KIND_ROOM);

	move_to(test, VICTIM);
	for_each_kind(kind) {
		void **taken;

		*cache = make_cache(test, kind->name, 64, &kind->args);
		taken = give_later(test, *cache, take(test, *cache, 40), 10);
		give(*cache, taken + 10, 30);
		objpool_cache_fail_grow(*cache++, true);
	}
	unplug(test);

	/* Such a call cannot drain a magazine, so it finds only what was drained for it. */
	cache = caches;
	for_each_kind(kind) {
		struct objpool_stats stats = stats_of(*cache);
		size_t got = take_up_to(*cache, OBJPOOL_GFP_ANY, objs, 2 * KIND_ROOM);
		size_t slots = min_not_zero(stats_of(*cache).total, kind->args.limit);

		KUNIT_EXPECT_EQ_MSG(test, stats.allocs, 40, "%s", kind->name);
		KUNIT_EXPECT_EQ_MSG(test, stats.frees, 30, "%s", kind->name);
		KUNIT_EXPECT_EQ_MSG(test, 10 + got, slots, "%s", kind->name);
		give(*cache++, objs, got);
	}
}

static void a_returning_cpu_uses_old_and_new_caches(struct kunit *test)
{
	struct objpool_cache *caches[2] = { CACHE(test, 64) };
	void **held;

	move_to(test, VICTIM);
	held = take(test, caches[0], 200);
	churn(test, caches[0], 200);
	unplug(test);
	give(caches[0], held, 200);
	objpool_cache_shrink(caches[0]);
	KUNIT_EXPECT_EQ(test, stats_of(caches[0]).pages, 0);
	caches[1] = CACHE(test, 64);
	replug(test);

	move_to(test, VICTIM);
	for (int c = 0; c < 2; c++) {
		held = take(test, caches[c], 200);
		expect_disjoint(test, held, 200, 64);
		give(caches[c], held, 200);
		KUNIT_EXPECT_EQ(test, stats_of(caches[c]).frees, c ? 200 : 600);
		KUNIT_EXPECT_EQ(test, stats_of(caches[c]).active, 0);
	}
}

static void retire_some(struct kunit *test, struct objpool_cache *cache, int n)
{
	struct { struct rcu_head rcu; } *obj;

	while (n--) {
		obj = take_one(test, cache);
		objpool_cache_free_rcu(cache, obj, rcu);
	}
}

/* In two of the caches, the frees are sure to be pending still when the CPU has gone. */
static void rcu_frees_outlive_their_cpu(struct kunit *test)
{
	struct objpool_cache *left = CACHE(test, sizeof(struct rcu_head));
	struct objpool_cache *used = CACHE(test, sizeof(struct rcu_head));
	struct objpool_cache *shrunk = CACHE(test, sizeof(struct rcu_head));

	keep_rcu_worker_away(used, true);
	keep_rcu_worker_away(shrunk, true);
	move_to(test, VICTIM);
	retire_some(test, used, 50);
	retire_some(test, shrunk, 50);
	retire_some(test, left, 50);
	unplug(test);
	KUNIT_EXPECT_TRUE(test, eventually(!stats_of(left).active));

	keep_rcu_worker_away(used, false);
	retire_some(test, used, 1);
	KUNIT_EXPECT_TRUE(test, eventually(!stats_of(used).active));
	objpool_cache_shrink(shrunk);
	KUNIT_EXPECT_EQ(test, stats_of(shrunk).pages, 0);
}

/* A state that x86 leaves unused, and that is torn down after the last run of irq_work. */
#define LAST_BREATH	CPUHP_AP_DUMMY_TIMER_STARTING

static struct {
	struct objpool_cache *cache;
	void *obj;
} bequest;

static int free_bequest(unsigned int cpu)
{
	objpool_cache_free(bequest.cache, xchg(&bequest.obj, NULL));
	return 0;
}

static void remove_last_breath(void *unused)
{
	cpuhp_remove_state_nocalls(LAST_BREATH);
}

static void a_dying_cpu_wakes_a_waiter(struct kunit *test)
{
	struct request *req;

	need_cpus(test);
	bequest.cache = CACHE(test, 64, .reserve = 1, .limit = 1);
	bequest.obj = take_one(test, bequest.cache);
	req = request_on(test, 0, bequest.cache, GFP_KERNEL, 1);
	KUNIT_EXPECT_TRUE(test, job_blocks(req->job));

	if (cpuhp_setup_state_nocalls(LAST_BREATH, "objpool/test", NULL, free_bequest)) {
		free_bequest(0);
		kunit_skip(test, "the hotplug state is taken");
	}
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, remove_last_breath, NULL), 0);
	unplug(test);
	job_join(test, req->job);
	KUNIT_EXPECT_TRUE(test, req->granted);
}

static struct kunit_case cases[] = {
	KUNIT_CASE(an_offline_cpu_keeps_nothing),
	KUNIT_CASE(a_returning_cpu_uses_old_and_new_caches),
	KUNIT_CASE(rcu_frees_outlive_their_cpu),
	KUNIT_CASE(a_dying_cpu_wakes_a_waiter),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_hotplug",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
