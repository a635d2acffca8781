// SPDX-License-Identifier: GPL-2.0
/*
 * Relocation: allocating a replacement for a live object, so that its slab can become empty. The
 * backend chooses the new place, and declines if the move would do no good. The caller copies the
 * object and frees the old one.
 */

#include "../observe/observe.h"
#include "request.h"

/* The checks that need no lock. Return whether @obj may be worth moving, and report any misuse. */
static bool may_move(struct objpool_cache *cache, void *obj, unsigned long ip)
{
	int err;

	if (unlikely(!cache->backend.ops->relocate || cache->heap)) {
		objpool_report(&cache->log, NULL, ip,
			       "relocate needs objpool's own pages, not a %s",
			       cache->heap ? "heap" : "store");
		return false;
	}
	if (unlikely(objpool_is_dead(cache))) {
		objpool_report(&cache->log, NULL, ip, "relocate after destroy");
		return false;
	}
	err = cache->backend.ops->may_move(cache, obj);
	/*
	 * The backend knows only that @obj is in its memory. Debug mode also knows if it is live.
	 */
	if (likely(err != -EINVAL) &&
	    (!objpool_slow(&cache->gate, OBJPOOL_SLOW_DEBUG) || objpool_debug_is_live(cache, obj)))
		return !err;
	objpool_report(&cache->log, NULL, ip, "relocate of %p, which is none of its live objects",
		       obj);
	return false;
}

static noinline void *alloc_in_place_of(struct objpool_cache *cache, void *obj, unsigned long ip)
{
	void *new = NULL;
	struct objpool_request req = { .objs = &new, .n = 1, .size = cache->layout.size, .ip = ip };
	unsigned long flags;

	if (!objpool_allow_spin())
		return NULL;
	flags = objpool_lock(&cache->quota->lock);
	/*
	 * Until the caller frees @obj both objects are live, so the new one needs room under the
	 * limit. It must not be taken ahead of a task that waits in line.
	 */
	if (objpool_limit_admit_fully(cache, 1, &flags) == OBJPOOL_OK &&
	    !objpool_has_waiters(cache))
		new = cache->backend.ops->relocate(cache, obj);
	if (new)
		objpool_charge(cache, 1);
	objpool_unlock(&cache->quota->lock, flags);

	if (new) {
		objpool_count_allocs(cache, 1);
		objpool_hand_over(cache, &req);
	}
	objpool_alloc_exit(cache);
	return new;
}

void *objpool_cache_relocate(struct objpool_cache *cache, void *obj)
{
	if (!obj || !may_move(cache, obj, _RET_IP_))
		return NULL;
	return alloc_in_place_of(cache, obj, _RET_IP_);
}
EXPORT_SYMBOL_GPL(objpool_cache_relocate);

unsigned long objpool_cache_compactable(struct objpool_cache *cache)
{
	if (!cache->backend.ops->compactable || cache->heap || objpool_is_dead(cache))
		return 0;
	return cache->backend.ops->compactable(cache);
}
EXPORT_SYMBOL_GPL(objpool_cache_compactable);
