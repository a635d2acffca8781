// SPDX-License-Identifier: GPL-2.0
/*
 * The three kinds of store: a kmem_cache, whole pages, and a client's own get and put. The first
 * two are the "ready-made" stores. This file calls each kind's get and put, and finds an object's
 * owner and node.
 *
 * A cache calls get_from_slab() and get_from_pages() directly, and not through their struct
 * objpool_store, because the get in that struct cannot be asked for a node.
 */

#include "../../base/slub.h"
#include "../link.h"
#include "store.h"

/*
 * Get up to @n objects from a kmem_cache, in bulk where we can. Slab's bulk calls take no node, and
 * in older kernels they turn interrupts on. From Linux 6.18 to 7.1 they also warn of a mask with no
 * reclaim bit, which a user of the drop-in header may well pass.
 */
static size_t get_from_slab(struct kmem_cache *slab, int nid, gfp_t gfp, size_t n, void **objs)
{
	bool here = nid == NUMA_NO_NODE || (nid == numa_mem_id() && !(gfp & __GFP_THISNODE));
	size_t got = 0;

	gfp = objpool_gfp_for_slab(gfp);
	if (n > 1 && here && (gfp & __GFP_RECLAIM) && !irqs_disabled())
		return kmem_cache_alloc_bulk(slab, gfp, n, objs) ? n : 0;
	while (got < n && (objs[got] = kmem_cache_alloc_node(slab, gfp, nid)))
		got++;
	return got;
}

static size_t slab_get(void *slab, gfp_t gfp, size_t n, void **objs)
{
	return get_from_slab(slab, NUMA_NO_NODE, gfp, n, objs);
}

static void slab_put(void *slab, size_t n, void **objs)
{
	/* As in get_from_slab(), the bulk call is only for a caller that has interrupts on. */
	if (n > 1 && !irqs_disabled())
		kmem_cache_free_bulk(slab, n, objs);
	else
		while (n--)
			kmem_cache_free(slab, *objs++);
}

const struct objpool_store objpool_slab_store = { slab_get, slab_put, .atomic_put = true };
EXPORT_SYMBOL_GPL(objpool_slab_store);

/* Get up to @n blocks of pages. An object is the address of its block. */
static size_t get_from_pages(const struct objpool_pages *pages, int nid, gfp_t gfp, size_t n,
			     void **objs)
{
	size_t got;

	/* The pages must have a kernel address, and keep it. */
	gfp &= ~(__GFP_HIGHMEM | __GFP_MOVABLE);
	gfp |= __GFP_COMP | (pages->gfp & (__GFP_DMA | __GFP_DMA32 | __GFP_ACCOUNT));
	/* The page allocator takes __GFP_NOFAIL only up to order 1. Above, our caller retries. */
	if (pages->order > 1)
		gfp &= ~__GFP_NOFAIL;

	for (got = 0; got < n; got++) {
		struct page *page = nid == NUMA_NO_NODE ? alloc_pages(gfp, pages->order) :
							  alloc_pages_node(nid, gfp, pages->order);

		if (!page)
			break;
		objs[got] = page_address(page);
	}
	return got;
}

static size_t pages_get(void *pages, gfp_t gfp, size_t n, void **objs)
{
	return get_from_pages(pages ?: &(struct objpool_pages){}, NUMA_NO_NODE, gfp, n, objs);
}

static void pages_put(void *pages, size_t n, void **objs)
{
	while (n--)
		folio_put(virt_to_folio(*objs++));
}

const struct objpool_store objpool_page_store = { pages_get, pages_put, .atomic_put = true };
EXPORT_SYMBOL_GPL(objpool_page_store);

static size_t struct_pages_get(void *pages, gfp_t gfp, size_t n, void **objs)
{
	n = pages_get(pages, gfp, n, objs);
	for (size_t i = 0; i < n; i++)
		objs[i] = virt_to_page(objs[i]);
	return n;
}

static void struct_pages_put(void *pages, size_t n, void **objs)
{
	while (n--)
		put_page(*objs++);
}

/*
 * No cache calls these two functions. A cache over this store is one over objpool_page_store, and
 * only its calls turn an address into a struct page and back: see calls/by_page.h.
 */
const struct objpool_store objpool_struct_page_store = {
	struct_pages_get, struct_pages_put, .opaque = true, .atomic_put = true
};
EXPORT_SYMBOL_GPL(objpool_struct_page_store);

/*
 * As get_from_slab(), but free any KFENCE objects at once, and try again if that leaves none. Such
 * an object lacks the padding of a slab's slot, which our link and our zeroing may use.
 */
static size_t get_unfenced(struct kmem_cache *slab, int nid, gfp_t gfp, size_t n, void **objs)
{
	size_t got;

	do {
		got = get_from_slab(slab, nid, gfp, n, objs);
		if (!got || !objpool_slub_fences())
			break;
		for (size_t i = got; i--;) {
			if (is_kfence_address(objs[i])) {
				kmem_cache_free(slab, objs[i]);
				objs[i] = objs[--got];
			}
		}
	} while (!got);
	return got;
}

/*
 * Make the cache direct if memory allocation profiling is on. Slab then records who allocated each
 * object, and that record stays true only if slab sees every call. @obj has just come from slab.
 *
 * Profiling can be turned on at any time, and not every kernel tells modules whether it is on. But
 * slab keeps the records in the same field of a slab's page as its cgroup charges. A plain
 * kmalloc() slab is never charged, so if that field is set there, it is for profiling.
 */
void __objpool_notice_profiling(struct objpool_cache *cache, const void *obj)
{
	void *probe;

	/* If the field is clear in the slab of @obj, we can spare ourselves the kmalloc(). */
	if (objpool_is_direct(cache) || is_kfence_address(obj) ||
	    !objpool_slub_charges(objpool_slub_folio(obj)))
		return;
	probe = kmalloc(1, GFP_NOWAIT | __GFP_NOWARN);
	if (probe && !is_kfence_address(probe) && objpool_slub_charges(objpool_slub_folio(probe))) {
		pr_info_once("memory allocation profiling is on, so calls are passed on to slab\n");
		objpool_set_slow(&cache->gate, OBJPOOL_SLOW_DIRECT, true);
		objpool_set_pending_mb(&cache->pending, OBJPOOL_WORK_RELEASE);
	}
	kfree(probe);
}

/* Objects from a client's store that we must not write to. Destroy gives them back. */
struct rejected {
	struct llist_node node;
	size_t n;
	void *objs[];
};

/* Never ask the store again, and keep @objs for destroy. Without memory for that, they leak. */
static void reject(struct objpool_cache *cache, size_t n, void *const *objs, gfp_t gfp)
{
	struct rejected *batch = kmalloc(struct_size(batch, objs, n), gfp & ~__OBJPOOL_GFP_SLOW);

	WRITE_ONCE(cache->backend.broken, true);
	if (!batch)
		return;
	batch->n = n;
	memcpy(batch->objs, objs, n * sizeof(*objs));
	llist_add(&batch->node, &cache->store.rejected);
}

/*
 * Call a client's get, and check what it returns. A store that was converted from a mempool may
 * return struct page pointers, and the compiler cannot catch that. Unless the store is opaque we
 * would write a key, a link or zeroes to them, and so corrupt the page allocator.
 */
static __always_inline size_t get_from_client(struct objpool_cache *cache, gfp_t gfp, size_t n,
					      void **objs)
{
	struct objpool_store_state *store = &cache->store;

	if (likely(!READ_ONCE(cache->backend.broken))) {
		size_t good = 0;

		/* import_direct() needs to know which zones the store has been asked for. */
		if (!test_bit(objpool_zone_bits(gfp), &store->zones))
			set_bit(objpool_zone_bits(gfp), &store->zones);
		n = min(n, store->ops.get(cache->args.data, gfp, n, objs));
		while (good < n && (store->ops.opaque || !objpool_is_struct_page(objs[good])))
			good++;
		if (likely(good == n))
			return n;
		reject(cache, n, objs, gfp);
	}
	objpool_report(&cache->log, NULL, 0,
		       "its store gives struct page pointers, so it must be opaque");
	return 0;
}

/* For destroy: give the objects that reject() has kept back to the store. */
void objpool_store_release_rejected(struct objpool_cache *cache)
{
	struct rejected *batch, *next;

	llist_for_each_entry_safe(batch, next, llist_del_all(&cache->store.rejected), node) {
		if (!objpool_is_orphan(cache))
			cache->store.ops.put(cache->args.data, batch->n, batch->objs);
		kfree(batch);
	}
}

static size_t call_get(struct objpool_cache *cache, int nid, gfp_t gfp, size_t n, void **objs)
{
	const struct objpool_store_state *store = &cache->store;

	if (objpool_is_orphan(cache))
		return 0;
	if (store->kind == OBJPOOL_STORE_CLIENT)
		return get_from_client(cache, gfp, n, objs);

	if (store->kind == OBJPOOL_STORE_PAGES)
		return get_from_pages(&store->pages, nid, gfp, n, objs);
	/* With trays the cache is direct already and writes no links, so any object will do. */
	if (store->in_trays)
		return get_from_slab(cache->args.data, nid, gfp, n, objs);

	n = get_unfenced(cache->args.data, nid, gfp, n, objs);
	if (n)
		objpool_notice_profiling(cache, objs[0]);
	return n;
}

void objpool_store_write_keys(struct objpool_cache *cache, size_t n, void *const *objs, u64 value)
{
	const unsigned long offset = cache->front.key.offset;

	if (cache->backend.slow & OBJPOOL_SLOW_KEYLESS)
		return;
	while (n--)
		store_word(objs[n] + offset, value);
}

/*
 * Get up to @n new objects from the store, on node @nid if the store can arrange that. Return how
 * many. They are as the store has made them. No lock is held.
 */
size_t objpool_store_get(struct objpool_cache *cache, int nid, gfp_t gfp, size_t n, void **objs)
{
	bool in_trays = cache->store.in_trays;
	size_t got = 0;

	/* A free cannot allocate, so an object needs its place in the trays before we get it. */
	if (!in_trays || objpool_trays_add(&cache->store.trays, n, gfp))
		got = call_get(cache, nid, gfp, n, objs);
	if (in_trays && got < n)
		objpool_trays_remove(&cache->store.trays, n - got);
	this_cpu_add(*cache->store.total, got);
	return got;
}

/* The same for one object of a client's store, which we zero if that is asked for. Or NULL. */
void *objpool_store_get_from_client(struct objpool_cache *cache, gfp_t gfp)
{
	void *obj;

	if (unlikely(cache->store.in_trays || objpool_is_orphan(cache))) {
		if (!objpool_store_get(cache, NUMA_NO_NODE, gfp, 1, &obj))
			return NULL;
	} else if (likely(get_from_client(cache, gfp, 1, &obj))) {
		this_cpu_inc(*cache->store.total);
	} else {
		return NULL;
	}
	return __objpool_zero_for(&cache->front, gfp, obj);
}

/* objpool_store_get() for objects that are to be the cache's free ones, and so get keys. */
size_t objpool_store_import(struct objpool_cache *cache, int nid, gfp_t gfp, size_t n, void **objs)
{
	/* We zero an object when we hand it out. But a client's get has the caller's whole mask. */
	if (!objpool_has_client_store(cache))
		gfp &= ~__GFP_ZERO;
	n = objpool_store_get(cache, nid, gfp, n, objs);
	objpool_store_write_keys(cache, n, objs, cache->front.key.secret);
	return n;
}

/* Give @n free objects back to the store. The caller is in a context that may call its put. */
void objpool_store_release(struct objpool_cache *cache, size_t n, void **objs)
{
	/*
	 * The object may reach a caller who bypasses us, and who then frees it to this cache. If it
	 * still had the key, that would look like a double free. An orphan's objects may be gone.
	 */
	if (!objpool_is_orphan(cache))
		objpool_store_write_keys(cache, n, objs, 0);
	objpool_store_put_back(cache, n, objs);
	/* Reclaim may have to wait for a grace period, until this memory is free. */
	if (objpool_is_rcu_delayed(cache))
		atomic64_add(n * cache->layout.stride, &objpool_rcu_delayed_bytes);
}

/*
 * The owner check for the page store. Pages do not record their owner, so we can only check that
 * @obj starts an allocated block of the right order, which is neither SLUB's nor one of our slabs.
 */
static bool is_whole_page(struct objpool_cache *cache, struct folio *folio, const void *obj)
{
	return kasan_reset_tag(obj) == kasan_reset_tag(folio_address(folio)) &&
	       !folio_test_slab(folio) && folio_order(folio) == cache->store.pages.order &&
	       folio_ref_count(folio) && !objpool_slab_find(obj);
}

/*
 * The node of an object that a ready-made store has just returned, so that it needs no owner check.
 * OBJPOOL_UNCACHEABLE if it is from the emergency reserves.
 */
int objpool_store_node_of_new(struct objpool_cache *cache, const void *obj)
{
	struct folio *folio;

	if (cache->store.kind == OBJPOOL_STORE_SLAB) {
		folio = objpool_slub_folio(obj);
		return objpool_slub_is_pfmemalloc(folio) ? OBJPOOL_UNCACHEABLE :
							   objpool_slub_nid(&folio->page);
	}
	folio = virt_to_folio(obj);
	return page_is_pfmemalloc(&folio->page) ? OBJPOOL_UNCACHEABLE : folio_nid(folio);
}

/*
 * The node to which @obj is to be freed, or OBJPOOL_UNCACHEABLE if it must go back to the store.
 * @obj may be any address, and gives NUMA_NO_NODE if we can tell that it is not the store's.
 */
int objpool_store_node_of(struct objpool_cache *cache, const void *obj)
{
	bool direct = objpool_is_direct(cache);
	struct folio *folio;

	/* We know nothing about such an object, so we trust the caller and take it for local. */
	if (cache->backend.unchecked)
		return direct ? OBJPOOL_UNCACHEABLE : objpool_mem_node();
	if (unlikely(!objpool_is_linear(obj)))
		return NUMA_NO_NODE;

	if (cache->store.kind == OBJPOOL_STORE_SLAB) {
		if (unlikely(!objpool_slub_owns(cache->args.data, obj, &folio)))
			return NUMA_NO_NODE;
		if (direct || objpool_slub_is_pfmemalloc(folio) ||
		    objpool_slub_is_uncacheable(folio, obj))
			return OBJPOOL_UNCACHEABLE;
		return objpool_slub_nid(&folio->page);
	}
	if (unlikely(!is_whole_page(cache, virt_to_folio(obj), obj)))
		return NUMA_NO_NODE;
	return direct ? OBJPOOL_UNCACHEABLE : objpool_store_node_of_new(cache, obj);
}
