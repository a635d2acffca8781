/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The fast path of a free, for each function that has one. An object goes to this CPU's magazine,
 * else to the node's free objects, else to slab.
 *
 * While slab's tracepoint for a call is on, every such call goes to slab, by the slow path.
 *
 * All calls here are tail calls, so that the fast path needs no stack frame.
 */
#ifndef OBJPOOL_DROPIN_FREE_H
#define OBJPOOL_DROPIN_FREE_H

#include "internal.h"
#include "core/calls/double_free.h"

/* free.c */
void dropin_free_slow(struct kmem_cache *handle, void *obj, struct objpool_cache *cache,
		      unsigned long ip);
void dropin_kfree_slow(const void *obj, struct objpool_cache *cache, unsigned long ip);

/* What has become of a free. */
enum dropin_outcome {
	DROPIN_DONE,		/* the object is in the magazine */
	DROPIN_FOR_SLAB,	/* it is counted if need be, and is to be passed on to slab */
	DROPIN_SLOW,		/* the slow path must decide */
};

/* Offer @cache an object of its kmem_cache, whose slab starts at @folio. */
static __always_inline enum dropin_outcome dropin_offer(struct objpool_cache *cache,
							struct folio *folio, void *obj)
{
	__objpool_check_locks(cache, obj);
	if (objpool_slub_is_uncacheable(folio, obj))
		return DROPIN_SLOW;
	if (likely(objpool_push_unmarked(cache, obj, folio, true, true)))
		return DROPIN_DONE;
	/* Slab would not see that we hold the object already, so a pass needs that check too. */
	if (!objpool_use_pass(&objpool_mag_here(cache)->free_passes) ||
	    !dropin_only_counts(cache) || objpool_may_have_key(cache, obj))
		return DROPIN_SLOW;
	objpool_count_frees(cache, 1);
	return DROPIN_FOR_SLAB;
}

/*
 * Offer @obj, which is in the linear map, to the cache that it is from. That is set in *@cache.
 * Slab traces a single kfree(), and not the objects of a free @in_bulk.
 */
static __always_inline enum dropin_outcome dropin_offer_unnamed(const void *obj, const bool in_bulk,
								struct objpool_cache **cache)
{
	struct folio *folio;

	/* If the page is not a slab, what it has in place of an owner is no kmem_cache. */
	switch (dropin_route(objpool_slub_owner_of(obj, &folio), cache)) {
	case DROPIN_SERVE:
		if (!in_bulk && trace_kfree_enabled())
			return DROPIN_SLOW;
		return dropin_offer(*cache, folio, (void *)obj);
	case DROPIN_COUNT:
		objpool_count_frees(*cache, 1);
		fallthrough;
	default:
		return DROPIN_FOR_SLAB;
	}
}

/* For a caller with many objects: finish a free. Return false if the object is for slab. */
static __always_inline bool dropin_settle(enum dropin_outcome outcome, struct objpool_cache *cache,
					  void *obj)
{
	return outcome == DROPIN_DONE ||
	       (outcome == DROPIN_SLOW && objpool_shared_free(cache, obj, true, _RET_IP_));
}

/* kfree() */
static __always_inline void dropin_free_unnamed(const void *obj)
{
	enum dropin_outcome outcome = DROPIN_FOR_SLAB;
	struct objpool_cache *cache;

	if (likely(!ZERO_OR_NULL_PTR(obj)))
		outcome = dropin_offer_unnamed(obj, false, &cache);
	if (outcome == DROPIN_FOR_SLAB)
		kfree(obj);
	else if (outcome == DROPIN_SLOW)
		dropin_kfree_slow(obj, cache, _RET_IP_);
}

/* kmem_cache_free() */
static __always_inline void dropin_free_named(struct kmem_cache *handle, void *obj)
{
	enum dropin_outcome outcome = DROPIN_FOR_SLAB;
	struct objpool_cache *cache;
	struct folio *folio;

	switch (dropin_route(handle, &cache)) {
	case DROPIN_SERVE:
		if (unlikely(!obj))
			return;
		if (trace_kmem_cache_free_enabled() ||
		    unlikely(!objpool_slub_owns(handle, obj, &folio)))
			outcome = DROPIN_SLOW;
		else
			outcome = dropin_offer(cache, folio, obj);
		break;
	case DROPIN_COUNT:
		if (unlikely(!obj))
			return;
		objpool_count_frees(cache, 1);
		break;
	case DROPIN_PASS:
		break;
	}
	if (outcome == DROPIN_FOR_SLAB)
		kmem_cache_free(handle, obj);
	else if (outcome == DROPIN_SLOW)
		dropin_free_slow(handle, obj, cache, _RET_IP_);
}

/*
 * The entry of the kmem_cache that @obj belongs to, or NULL. @obj is anything that kvfree() takes.
 * If there is an entry, *@folio is the start of the object's slab.
 */
static __always_inline struct dropin_entry *dropin_entry_of(const void *obj, struct folio **folio)
{
	return objpool_is_linear(obj) ? dropin_find(objpool_slub_owner_of(obj, folio)) : NULL;
}

/*
 * Check and count a free of one of @cache's objects that does not go to the magazine now. Return
 * false for a double free, which must go no further.
 */
static __always_inline bool dropin_count_free(struct objpool_cache *cache, const void *obj)
{
	/* Nearly always the object plainly has no key, and we can spare ourselves the call. */
	if (unlikely(objpool_slow(&cache->gate, OBJPOOL_SLOW_HOOKS | OBJPOOL_SLOW_KEYLESS) ||
		     is_kfence_address(obj) || objpool_may_have_key(cache, (void *)obj)))
		return objpool_shared_pass_free(cache, (void *)obj, _RET_IP_);
	objpool_count_frees(cache, 1);
	return true;
}

#endif /* OBJPOOL_DROPIN_FREE_H */
