// SPDX-License-Identifier: GPL-2.0
/*
 * Frees that an intruder could not complete. They wait on a lock-free list, counted
 * as freed but still charged, for the next holder of the cache's lock.
 */

#include <linux/kmemleak.h>

#include "../cache.h"

void objpool_defer(struct objpool_cache *cache, void *obj)
{
	void *first = READ_ONCE(cache->deferred);

	do {
		if (unlikely(first == obj || !objpool_store_link(cache, obj, first))) {
			objpool_count_frees(&cache->counts, -1);
			objpool_report_double_free(&cache->log, obj);
			return;
		}
	} while (!try_cmpxchg(&cache->deferred, &first, obj));
	objpool_kick_note(&cache->kick);
}

/* Take the whole list, to go through with objpool_deferred_next(). */
void *objpool_deferred_take(struct objpool_cache *cache)
{
	if (likely(!READ_ONCE(cache->deferred)))
		return NULL;
	/* kmemleak must hear of these objects, and cannot in NMI. */
	if (IS_ENABLED(CONFIG_DEBUG_KMEMLEAK) && in_nmi())
		return NULL;
	return xchg(&cache->deferred, NULL);
}

void *objpool_deferred_next(struct objpool_cache *cache, void **list)
{
	void *obj = *list;

	if (!obj)
		return NULL;
	if (unlikely(!objpool_store_unlink(cache, obj, list))) {
		objpool_report(&cache->log, NULL, 0,
			       "corrupt free list, from a write after a free in NMI");
		return NULL;
	}
	kmemleak_not_leak(obj);
	return obj;
}
