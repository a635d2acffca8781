// SPDX-License-Identifier: GPL-2.0
/* What the tests may see and do, and other modules may not. */

#include "../../core/front/front.h"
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
	objpool_set_slow(&cache->gate, OBJPOOL_SLOW_STARVED, fail);
}
EXPORT_SYMBOL_GPL(objpool_cache_fail_grow);

void objpool_heap_get_stats(struct objpool_heap *heap, struct objpool_stats *sum)
{
	struct objpool_stats stats;

	flush_work(&heap->work);
	objpool_cache_get_stats(heap->own, &stats);
	*sum = (struct objpool_stats){
		.failures = stats.failures, .refused = stats.refused, .errors = stats.errors,
	};
	for (int class = 0; class < OBJPOOL_HEAP_CLASSES; class++) {
		struct objpool_cache *cache = READ_ONCE(heap->classes[class]);

		if (!cache)
			continue;
		objpool_cache_get_stats(cache, &stats);
		sum->active += stats.active;
		sum->total += stats.total;
		sum->slabs += stats.slabs;
		sum->pages += stats.pages;
		sum->allocs += stats.allocs;
		sum->frees += stats.frees;
		sum->failures += stats.failures;
		sum->refused += stats.refused;
		sum->errors += stats.errors;
	}
}
EXPORT_SYMBOL_GPL(objpool_heap_get_stats);
