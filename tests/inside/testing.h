/* SPDX-License-Identifier: GPL-2.0 */
/* What objpool.ko exports when it is built together with its tests. This is not API. */
#ifndef OBJPOOL_TESTING_H
#define OBJPOOL_TESTING_H

#include "../../objpool.h"

/**
 * objpool_cache_check() - verify the invariants of a cache
 * @cache: the cache. The caller keeps its other users out.
 *
 * Completes pending frees, checks the magazines, loans and depots, and empties them. Then checks
 * each slab's free list and chain, and the counters, reserve and limit against the slabs.
 *
 * Context: Process context; sleeps.
 * Return: NULL, or the invariant that does not hold.
 */
const char *objpool_cache_check(struct objpool_cache *cache);

/**
 * objpool_cache_fail_grow() - make every page allocation of a cache fail
 * @cache: the cache
 * @fail: whether to. This is the fail_grow file of objpool.d/.
 *
 * Context: Any.
 */
void objpool_cache_fail_grow(struct objpool_cache *cache, bool fail);

/**
 * objpool_heap_get_stats() - sum the figures of a heap's caches
 * @heap: the heap
 * @stats: receives them. Large objects count only in the failures and errors.
 *
 * Context: Process context; sleeps.
 */
void objpool_heap_get_stats(struct objpool_heap *heap, struct objpool_stats *stats);

/**
 * objpool_pages_held() - count the pages that objpool has taken and not given back
 *
 * Context: Any.
 * Return: The count over all caches, with the pages that leaks left behind.
 */
unsigned long objpool_pages_held(void);

/* Not exported: the page store calls it. */
void objpool_testing_count_pages(long pages);

#endif /* OBJPOOL_TESTING_H */
