// SPDX-License-Identifier: GPL-2.0
/* Caches that check and destroy themselves when a case ends, and their objects. */

#include <kunit/test-bug.h>
#include <linux/kasan.h>
#include <linux/module.h>
#include <linux/sort.h>

#include "core/cache.h"
#include "../harness.h"

struct fixture {
	unsigned long pages;	/* what objpool should hold when the case is over */
	bool errors_allowed;
};

static void expect_pages_back(void *arg)
{
	struct kunit *test = arg;
	struct fixture *fixture = test->priv;

	KUNIT_EXPECT_EQ(test, objpool_pages_held(), fixture->pages);
}

int harness_init(struct kunit *test)
{
	struct fixture *fixture = scratch(test, sizeof(*fixture));

	fixture->pages = objpool_pages_held();
	test->priv = fixture;
	move_to(test, 0);
	return kunit_add_action(test, expect_pages_back, test);
}

void allow_errors(struct kunit *test)
{
	struct fixture *fixture = test->priv;

	fixture->errors_allowed = true;
}

void allow_leak(struct kunit *test, unsigned long pages)
{
	struct fixture *fixture = test->priv;

	fixture->pages += pages;
}

static void retire_cache(void *arg)
{
	struct objpool_cache *cache = arg;
	struct kunit *test = kunit_get_current_test();
	struct fixture *fixture = test->priv;

	EXPECT_SOUND(test, cache);
	if (cache->args.store)
		KUNIT_EXPECT_EQ_MSG(test, stats_of(cache).active, 0, "%s", cache->log.name);
	else if (stats_of(cache).active)
		objpool_cache_reset(cache);
	if (!fixture->errors_allowed)
		KUNIT_EXPECT_EQ(test, stats_of(cache).errors, 0);
	objpool_cache_destroy(cache);
}

struct objpool_cache *make_cache(struct kunit *test, const char *name, size_t size,
				 const struct objpool_cache_args *args)
{
	struct objpool_cache_args copy;
	struct objpool_cache *cache;

	if (args && args->store && !args->data) {
		copy = *args;
		copy.data = store_data(test, args->store, size);
		args = &copy;
	}
	cache = objpool_cache_create(name, size, args);
	KUNIT_ASSERT_NOT_NULL_MSG(test, cache, "size %zu", size);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, retire_cache, cache), 0);
	return cache;
}

struct objpool_cache *disown(struct kunit *test, struct objpool_cache *cache)
{
	kunit_remove_action(test, retire_cache, cache);
	return cache;
}

void destroy_heap(void *heap)
{
	objpool_heap_destroy(heap);
}

struct objpool_heap *make_heap(struct kunit *test, size_t limit, unsigned int flags)
{
	struct objpool_heap_args args = { .limit = limit, .flags = flags };
	struct objpool_heap *heap = objpool_heap_create("mixed", limit || flags ? &args : NULL);

	KUNIT_ASSERT_NOT_NULL(test, heap);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, destroy_heap, heap), 0);
	return heap;
}

void keep_reaper_away(struct objpool_cache *cache)
{
	objpool_pending_ignore(&cache->pending, OBJPOOL_WORK_REAP, true);
	/* The cache's calls so far may have asked for the reaper already. */
	clear_bit(OBJPOOL_WORK_REAP, &cache->pending.state);
}

void keep_rcu_worker_away(struct objpool_cache *cache, bool away)
{
	objpool_pending_ignore(&cache->pending, OBJPOOL_WORK_RCU, away);
}

static int idle_ctor(void *obj, void *data, gfp_t gfp)
{
	return 0;
}

static void idle_dtor(void *obj, void *data)
{
}

const struct kind kinds[NR_KINDS] = {
	{ "plain" },
	{ "debug", { .flags = OBJPOOL_DEBUG } },
	{ "typesafe", { .flags = OBJPOOL_TYPESAFE_BY_RCU } },
	{ "ctor", { .ctor = idle_ctor, .dtor = idle_dtor } },
	{ "reserve", { .reserve = 32 } },
	{ "limit", { .limit = KIND_ROOM } },
	{ "fixed", { .reserve = KIND_ROOM, .limit = KIND_ROOM } },
};

struct objpool_cache *cache_of_kind(struct kunit *test, size_t size)
{
	const struct kind *kind = test->param_value;

	return make_cache(test, test->name, size, &kind->args);
}

KUNIT_DEFINE_ACTION_WRAPPER(free_scratch, kvfree, const void *);

void *scratch(struct kunit *test, size_t size)
{
	void *mem = kvzalloc(size, GFP_KERNEL);

	KUNIT_ASSERT_NOT_NULL(test, mem);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, free_scratch, mem), 0);
	return mem;
}

size_t take_up_to(struct objpool_cache *cache, gfp_t gfp, void **objs, size_t max)
{
	size_t n;

	for (n = 0; n < max; n++) {
		objs[n] = objpool_cache_alloc(cache, gfp);
		if (!objs[n])
			break;
	}
	return n;
}

void *take_one(struct kunit *test, struct objpool_cache *cache)
{
	void *obj = objpool_cache_alloc(cache, GFP_KERNEL | __GFP_RETRY_MAYFAIL);

	KUNIT_ASSERT_NOT_NULL(test, obj);
	return obj;
}

void **take(struct kunit *test, struct objpool_cache *cache, size_t n)
{
	void **objs = obj_array(test, n);

	KUNIT_ASSERT_EQ(test, take_up_to(cache, GFP_KERNEL | __GFP_RETRY_MAYFAIL, objs, n), n);
	return objs;
}

void give(struct objpool_cache *cache, void **objs, size_t n)
{
	for (size_t i = 0; i < n; i++)
		objpool_cache_free(cache, objs[i]);
}

struct holding {
	struct objpool_cache *cache;
	void **objs;
	size_t n;
};

static void give_holding(void *arg)
{
	struct holding *holding = arg;

	give(holding->cache, holding->objs, holding->n);
}

void **give_later(struct kunit *test, struct objpool_cache *cache, void **objs, size_t n)
{
	struct holding *holding = scratch(test, sizeof(*holding));

	*holding = (struct holding){ cache, objs, n };
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, give_holding, holding), 0);
	return objs;
}

void churn(struct kunit *test, struct objpool_cache *cache, size_t n)
{
	give(cache, take(test, cache, n), n);
}

void churn_everywhere(struct kunit *test, struct objpool_cache *cache, size_t n)
{
	for (int cpu = TEST_CPUS - 1; cpu >= 0; cpu--) {
		move_to(test, cpu);
		churn(test, cache, n);
	}
}

static int by_address(const void *a, const void *b)
{
	void *const *left = a, *const *right = b;

	return (*left > *right) - (*left < *right);
}

void expect_disjoint(struct kunit *test, void **objs, size_t n, size_t size)
{
	void **sorted = memcpy(obj_array(test, n), objs, n * sizeof(*objs));

	sort(sorted, n, sizeof(*sorted), by_address, NULL);
	for (size_t i = 1; i < n; i++)
		KUNIT_ASSERT_GE_MSG(test, sorted[i] - sorted[i - 1],
				    is_handle(sorted[i]) ? 1 : size, "two objects overlap");
}

void scribble(void *byte)
{
	kasan_disable_current();
	WRITE_ONCE(*(u8 *)byte, ~READ_ONCE(*(u8 *)byte));
	kasan_enable_current();
}

MODULE_DESCRIPTION("KUnit suites for objpool");
MODULE_LICENSE("GPL");
