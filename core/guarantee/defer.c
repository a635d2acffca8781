// SPDX-License-Identifier: GPL-2.0
/*
 * Frees that an intruder could not complete. They wait on a lock-free list, counted
 * as freed but still charged, for the kick's handler, or a request that needs them.
 */

#include <linux/kmemleak.h>

#include "../cache.h"

void objpool_defer(struct objpool_cache *cache, void *obj)
{
	void *first = READ_ONCE(cache->deferred.incoming);

	do {
		if (unlikely(first == obj || !objpool_store_link(cache, obj, first))) {
			objpool_count_frees(&cache->counts, -1);
			objpool_report_double_free(&cache->log, obj);
			return;
		}
	} while (!try_cmpxchg(&cache->deferred.incoming, &first, obj));
	objpool_kick_note(&cache->kick);
}

/* Take one object off the list, or return NULL. */
void *objpool_deferred_next(struct objpool_cache *cache)
{
	struct objpool_deferred *deferred = &cache->deferred;
	void *obj, *next = NULL;

	objpool_assert_held(&cache->quota->lock);
	/* kmemleak must hear of these objects, and cannot in NMI. */
	if (!objpool_has_deferred(deferred) || (IS_ENABLED(CONFIG_DEBUG_KMEMLEAK) && in_nmi()))
		return NULL;

	obj = deferred->taken ?: xchg(&deferred->incoming, NULL);
	if (likely(objpool_store_unlink(cache, obj, &next))) {
		kmemleak_not_leak(obj);
	} else {
		objpool_report(&cache->log, NULL, 0,
			       "corrupt free list, from a write after a free in NMI");
		obj = NULL;
	}
	WRITE_ONCE(deferred->taken, next);
	return obj;
}
