// SPDX-License-Identifier: GPL-2.0
/* The replacements for the functions that free an object at once, and the slow path of free.h. */
#include "free.h"

#include <linux/mm.h>

noinline void dropin_free_slow(struct kmem_cache *handle, void *obj, struct objpool_cache *cache,
			       unsigned long ip)
{
	if (!objpool_shared_free(cache, obj, !trace_kmem_cache_free_enabled(), ip))
		kmem_cache_free(handle, obj);
}

noinline void dropin_kfree_slow(const void *obj, struct objpool_cache *cache, unsigned long ip)
{
	if (!objpool_shared_free(cache, (void *)obj, !trace_kfree_enabled(), ip))
		kfree(obj);
}

notrace void dropin_free(struct kmem_cache *handle, void *obj)
{
	dropin_free_named(handle, obj);
}

notrace void dropin_kfree(const void *obj)
{
	dropin_free_unnamed(obj);
}

/* For anything in the linear map, kvfree() is kfree(). */
notrace void dropin_kvfree(const void *obj)
{
	if (likely(objpool_is_linear(obj)))
		dropin_free_unnamed(obj);
	else
		kvfree(obj);
}

/* Slab knows how much of the object to wipe, and the object is then slab's. */
void dropin_kfree_sensitive(const void *obj)
{
	struct folio *folio;
	struct dropin_entry *entry = dropin_entry_of(obj, &folio);

	if (!entry || dropin_count_free(entry->cache, obj))
		kfree_sensitive(obj);
}

/* Whether a shared cache has taken @obj. @cache is in front of the caller's @handle, if any. */
static __always_inline bool take_from_bulk(struct kmem_cache *handle, struct objpool_cache *cache,
					   void *obj)
{
	enum dropin_outcome outcome = DROPIN_SLOW;
	struct folio *folio;

	if (!handle)
		outcome = objpool_is_linear(obj) ? dropin_offer_unnamed(obj, true, &cache) :
						   DROPIN_FOR_SLAB;
	else if (likely(objpool_slub_owns(handle, obj, &folio)))
		outcome = dropin_offer(cache, folio, obj);
	return dropin_settle(outcome, cache, obj);
}

/*
 * Offer each object to its shared cache. The objects that are left go to slab in runs, and not one
 * by one, so that slab's bulk free keeps its advantage.
 */
void dropin_free_bulk(struct kmem_cache *handle, size_t n, void **objs)
{
	struct objpool_cache *cache = NULL;
	/* kfree_bulk() passes no handle, so each object's cache is looked up. */
	enum dropin_route route = handle ? dropin_route(handle, &cache) : DROPIN_SERVE;
	size_t start = 0;	/* of the current run for slab */

	if (route == DROPIN_COUNT)
		objpool_count_frees(cache, n);
	for (size_t i = 0; route == DROPIN_SERVE && i < n; i++) {
		if (objs[i] && !take_from_bulk(handle, cache, objs[i]))
			continue;
		if (start < i)
			kmem_cache_free_bulk(handle, i - start, objs + start);
		start = i + 1;
	}
	if (start < n)
		kmem_cache_free_bulk(handle, n - start, objs + start);
}
