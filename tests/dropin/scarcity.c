// SPDX-License-Identifier: GPL-2.0
/* Allocations that fail on purpose, and those that only the emergency reserves can serve. */

#include "test.h"
#include "tests/famine.h"

static void starve(void)
{
	kmem_cache_shrink(items);
	objpool_cache_fail_grow(objpool_shared_cache_of(items), true);
}

static void slab_does_not_step_in(void)
{
	starve();
	EXPECT(!kmem_cache_alloc(items, GFP_KERNEL | __GFP_NOWARN));
	EXPECT(!kmem_cache_alloc(items, GFP_ATOMIC | __GFP_NOWARN));
	EXPECT(!kmem_cache_alloc_node(items, GFP_KERNEL | __GFP_NOWARN, numa_mem_id()));
	EXPECT(!kmem_cache_alloc_bulk(items, GFP_KERNEL | __GFP_NOWARN, 2, objs));
	EXPECT(stats(items).failures == 4);
	objpool_cache_fail_grow(objpool_shared_cache_of(items), false);
	EXPECT(holds_back(items) == caching);
}

static void nofail(void)
{
	starve();
	take_many(items, GFP_NOFS);
	EXPECT(active() == MANY);
	free_many(items);
}

static __maybe_unused void a_mempool_has_its_reserve(void)
{
	mempool_t *mempool = mempool_create_slab_pool(MANY, items);

	if (!EXPECT(mempool))
		return;
	starve();
	for (int i = 0; i < MANY; i++)
		objs[i] = mempool_alloc(mempool, GFP_NOIO);
	EXPECT(!mempool_alloc(mempool, GFP_NOWAIT));
	for (int i = 0; i < MANY; i++)
		mempool_free(objs[i], mempool);
	/* The reserve comes before the magazine. */
	EXPECT(mempool->curr_nr == MANY && !cached(items));
	mempool_destroy(mempool);
}

const struct test_case injection_cases[] = {
	CASE(slab_does_not_step_in),
	CASE(nofail),
#ifdef __OBJPOOL_DROPIN_MEMPOOLS
	CASE(a_mempool_has_its_reserve),
#endif
	{}
};

/* Slab marks such pages with this flag. */
static bool is_from_reserves(const void *obj)
{
	return obj && folio_test_active(virt_to_folio(obj));
}

static void reserves_are_not_cached(void)
{
	struct kmem_cache *cache = kmem_cache_create("moves", 1000, 0, SLAB_PANIC, NULL);
	LIST_HEAD(hoard);
	int seen = 0;

	register_oom_notifier(&no_killing);
	for (int order = 9; order >= 0; order -= 3)
		hoard_take(&hoard, __GFP_NOWARN, order, LONG_MAX);
	/*
	 * Without a reclaim bit, the slab of Linux 6.18 to 7.1 only tries its locks, and can fail.
	 * So the mask wakes kswapd, and we hoard what that frees.
	 */
	for (int i = 0; i < MANY; i++) {
		hoard_take(&hoard, __GFP_NOWARN, 0, LONG_MAX);
		objs[i] = kmem_cache_alloc(cache, GFP_NOWAIT | __GFP_MEMALLOC | __GFP_NOWARN);
	}
	hoard_release(&hoard);
	unregister_oom_notifier(&no_killing);

	for (int i = 0; i < MANY; i++) {
		bool precious = is_from_reserves(objs[i]);
		unsigned long before = cached(cache);

		if (!EXPECT(objs[i]))
			continue;
		if (i % 2)
			kfree(objs[i]);
		else
			kmem_cache_free(cache, objs[i]);
		EXPECT(!precious || cached(cache) <= before);
		seen += precious;
	}
	EXPECT(seen);
	kmem_cache_destroy(cache);
}

const struct test_case famine_cases[] = {
	CASE(reserves_are_not_cached),
	{}
};
