// SPDX-License-Identifier: GPL-2.0
/*
 * Deferred frees. A free in NMI, or from a tracer under one of our locks, may not spin for a lock.
 * If its magazine cannot take the object, it leaves the object here, with no lock. The handler of
 * pending work completes such frees, and so does an allocation that needs their objects.
 *
 * A deferred object has been counted as freed, but is still charged to the cache's limit.
 */

#include <linux/kmemleak.h>

#include "backend.h"
#include "link.h"
#include "slab/slab.h"
#include "store/store.h"

/* The word for the link of @obj. NULL if @obj is not one of the cache's objects that are out. */
static u64 *link_of(struct objpool_cache *cache, void *obj)
{
	if (!cache->args.store)
		return objpool_slabs_link_word(cache, obj);
	return objpool_store_node_of(cache, obj) == NUMA_NO_NODE ? NULL : obj + cache->layout.link;
}

/* This is no llist, because a link must be encoded: it stands in for the object's key. */
static bool push_on_list(struct objpool_cache *cache, void *obj)
{
	void *first = READ_ONCE(cache->deferred.incoming);
	u64 *link = link_of(cache, obj);

	if (unlikely(!link))
		return false;
	do {
		/* The last object links to itself, since NULL would not pass for a key. */
		encode_link(link, cache->keys.pointer, (unsigned long)(first ?: obj));
		/* Pairs with objpool_backend_undefer(): defer-list.litmus. */
	} while (!try_cmpxchg(&cache->deferred.incoming, &first, obj));
	return true;
}

static void *pop_from_list(struct objpool_cache *cache)
{
	struct objpool_deferred *deferred = &cache->deferred;
	void *obj = deferred->taken ?: xchg(&deferred->incoming, NULL), *next;
	u64 *link;

	/* The objects behind a corrupt link are lost, but the count still has them. */
	if (unlikely(!obj))
		return NULL;

	deferred->taken = NULL;
	link = link_of(cache, obj);
	if (unlikely(!link)) {
		objpool_report(&cache->log, NULL, 0,
			       "corrupt free list, from a write after a free in NMI");
		return NULL;
	}
	next = decode_pointer(link, cache->keys.pointer);
	store_word(link, unlinked_word(cache));
	if (next != obj)
		deferred->taken = next;
	if (!cache->args.store)
		kmemleak_not_leak(obj);
	return obj;
}

/* In any context. The free of @obj has been counted. */
void objpool_backend_defer(struct objpool_cache *cache, void *obj)
{
	if (unlikely(!(cache->store.in_trays ? objpool_trays_park(&cache->store.trays, obj) :
					       push_on_list(cache, obj)))) {
		objpool_drop_freed(cache, obj);
		return;
	}
	/* The count rises last, so each object that it has can be found. */
	atomic_long_inc(&cache->deferred.count);
	objpool_need_handler(&cache->pending);
}

/* Take a deferred object, or return false. *@obj is NULL for one that has been lost. */
bool objpool_backend_undefer(struct objpool_cache *cache, void **obj)
{
	objpool_assert_held(&cache->quota->lock);
	/* kmemleak must hear of the free before the object is used again, and cannot in NMI. */
	if (IS_ENABLED(CONFIG_DEBUG_KMEMLEAK) && in_nmi())
		return false;
	/* We see each object that is counted. Pairs with push_on_list(): defer-list.litmus. */
	if (!atomic_long_add_unless(&cache->deferred.count, -1, 0))
		return false;
	*obj = cache->store.in_trays ? objpool_trays_unpark(&cache->store.trays) :
				       pop_from_list(cache);
	return true;
}
