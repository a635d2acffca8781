// SPDX-License-Identifier: GPL-2.0
/*
 * Frees that an intruder could not complete. They wait on a lock-free list, counted
 * as freed but still charged, for the kick's handler, or a request that needs them.
 */

#include <linux/kmemleak.h>

#include "../cache.h"

static bool link_in(struct objpool_cache *cache, void *obj)
{
	unsigned long first = READ_ONCE(cache->deferred.incoming);

	do {
		/* The last object links to itself, since NULL would not pass for a key. */
		if (!objpool_store_link(cache, obj, (void *)first ?: obj))
			return false;
	} while (!try_cmpxchg(&cache->deferred.incoming, &first, (unsigned long)obj));
	return true;
}

/* An object that cannot hold a link is counted once it is parked, so each that counts is found. */
static bool park(struct objpool_cache *cache, void *obj)
{
	unsigned long count = READ_ONCE(cache->deferred.incoming);

	if (unlikely(!objpool_store_park(cache, obj)))
		return false;
	while (!try_cmpxchg(&cache->deferred.incoming, &count, count + 1))
		;
	return true;
}

void objpool_defer(struct objpool_cache *cache, void *obj)
{
	if (likely(cache->source.in_trays ? park(cache, obj) : link_in(cache, obj)))
		objpool_need_handler(&cache->pending);
	else
		objpool_drop_freed(cache, obj);
}

/* Take one object off the list, or return NULL. */
void *objpool_deferred_next(struct objpool_cache *cache)
{
	struct objpool_deferred *deferred = &cache->deferred;
	unsigned long first;
	void *obj, *next = NULL;

	objpool_assert_held(&cache->quota->lock);
	/* kmemleak must hear of these objects, and cannot in NMI. */
	if (!objpool_has_deferred(deferred) || (IS_ENABLED(CONFIG_DEBUG_KMEMLEAK) && in_nmi()))
		return NULL;

	first = deferred->taken ?: xchg(&deferred->incoming, 0);
	if (cache->source.in_trays) {
		WRITE_ONCE(deferred->taken, first - 1);
		return objpool_store_unpark(cache);
	}

	obj = (void *)first;
	if (likely(objpool_store_unlink(cache, obj, &next))) {
		kmemleak_not_leak(obj);
	} else {
		objpool_report(&cache->log, NULL, 0,
			       "corrupt free list, from a write after a free in NMI");
		obj = NULL;
	}
	WRITE_ONCE(deferred->taken, next == obj ? 0 : (unsigned long)next);
	return obj;
}
