// SPDX-License-Identifier: GPL-2.0
/* What the tests may see and do, and other modules may not. */

#include "../../core/cache.h"
#include "testing.h"

static atomic_long_t pages_held;

void objpool_testing_count_pages(long pages)
{
	atomic_long_add(pages, &pages_held);
}

unsigned long objpool_pages_held(void)
{
	return atomic_long_read(&pages_held);
}
EXPORT_SYMBOL_GPL(objpool_pages_held);

void objpool_cache_fail_grow(struct objpool_cache *cache, bool fail)
{
	objpool_inject_grow(&cache->inject, fail);
}
EXPORT_SYMBOL_GPL(objpool_cache_fail_grow);

void objpool_heap_get_stats(struct objpool_heap *heap, struct objpool_stats *sum)
{
	const struct objpool_heap_map *map = (void *)heap;
	struct objpool_stats stats;

	memset(sum, 0, sizeof(*sum));
	for (int step = 0; step < ARRAY_SIZE(map->cache); step++) {
		if (step && map->cache[step] == map->cache[step - 1])
			continue;
		objpool_cache_get_stats(map->cache[step], &stats);
		sum->active += stats.active;
		sum->total += stats.total;
		sum->slabs += stats.slabs;
		sum->pages += stats.pages;
		sum->allocs += stats.allocs;
		sum->frees += stats.frees;
		sum->failures += stats.failures;
		sum->errors += stats.errors;
	}
}
EXPORT_SYMBOL_GPL(objpool_heap_get_stats);
