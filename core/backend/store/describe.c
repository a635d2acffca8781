// SPDX-License-Identifier: GPL-2.0
/*
 * What the objects of each kind of store are like: where a free one has room for its key and its
 * link, whether it may be cached at all, and which bits of a mask ask for a special one.
 */

#include "../../base/slub.h"
#include "../../observe/observe.h"
#include "store.h"

/*
 * This kernel checks or tracks each slab object and each page from its allocation to its free. A
 * cache that kept free objects would hide frees from it.
 */
#define KERNEL_TRACKS_OBJECTS	(OBJPOOL_SANITIZED || IS_ENABLED(CONFIG_KASAN) || \
				 IS_ENABLED(CONFIG_DEBUG_OBJECTS_FREE))

/* The bits of a mask that choose a zone which this kernel has, below the normal one. */
#define GFP_LOW_ZONES	((IS_ENABLED(CONFIG_ZONE_DMA) ? __GFP_DMA : 0) | \
			 (IS_ENABLED(CONFIG_ZONE_DMA32) ? __GFP_DMA32 : 0))

static bool gives_pages(const struct objpool_store *store)
{
	return store == &objpool_page_store || store == &objpool_struct_page_store;
}

/* Return what is wrong with the arguments for a ready-made store, or NULL if nothing is. */
const char *objpool_store_check(size_t size, const struct objpool_cache_args *args)
{
	const struct objpool_pages *pages = args->data;

	if (args->store == &objpool_slab_store) {
		if (!args->data)
			return "the slab store has no kmem_cache as its data";
		if (size > kmem_cache_size(args->data))
			return "the size is above that of the kmem_cache";
		/* Any other failure is no error: describe_slab() then makes the cache direct. */
		if (objpool_slub_learn() == -ENOMEM)
			return "no memory";
	} else if (gives_pages(args->store)) {
		if (pages && pages->order > get_order(KMALLOC_MAX_SIZE))
			return "the order is above the page allocator's";
		if (size > PAGE_SIZE << (pages ? pages->order : 0))
			return "the size is above that of the pages";
	}
	return NULL;
}

/*
 * The usual layout of a store's free object: the key in its first 8 bytes, and the link in the next
 * 8 unless the cache has trays. @room is how many bytes of a free object we may write.
 */
static void lay_out_words(struct objpool_cache *cache, size_t size, unsigned int stride,
			  size_t room)
{
	objpool_lay_out_stored(&cache->layout, size, stride, sizeof(u64));
	/* Under KMSAN there is no key, because clearing it would make its word look initialized. */
	if (room < sizeof(u64) || IS_ENABLED(CONFIG_KMSAN))
		cache->backend.slow |= OBJPOOL_SLOW_KEYLESS;
}

/* Describe a cache whose store is a kmem_cache. */
static void describe_slab(struct objpool_cache *cache, size_t size)
{
	const slab_flags_t debug_flags = OBJPOOL_SLUB_CHECKS | SLAB_TRACE | SLAB_FAILSLAB;
	/* If we cannot read slab's private fields, we assume the worst of them. */
	struct objpool_slub_shape shape = { .flags = debug_flags | SLAB_TYPESAFE_BY_RCU };
	struct objpool_backend *backend = &cache->backend;
	struct kmem_cache *slab = cache->args.data;
	size_t room;

	cache->store.kind = OBJPOOL_STORE_SLAB;
	backend->unchecked = objpool_slub_learn();
	if (!backend->unchecked) {
		backend->slub = slab;
		shape = *objpool_slub_shape(slab);
		if (objpool_slub_has_ctor(slab))
			backend->slow |= OBJPOOL_SLOW_NO_ZERO;
	}
	/* With a ctor or SLAB_TYPESAFE_BY_RCU, we may write no byte of a free object. */
	backend->rcu_delayed = shape.flags & SLAB_TYPESAFE_BY_RCU;
	backend->keeps_state = (backend->slow & OBJPOOL_SLOW_NO_ZERO) || backend->rcu_delayed;
	room = backend->keeps_state ? 0 : kmem_cache_size(slab);

	/*
	 * If the kernel or slab's debug flags check each object, slab must see every call, and we
	 * must write no link. So the cache is direct, and has trays. The same goes if an object has
	 * no room for a link, and slab's own free pointer is shorter than our 64 bits, so that we
	 * cannot borrow that word either.
	 */
	cache->store.in_trays = KERNEL_TRACKS_OBJECTS || (shape.flags & debug_flags) ||
				(room < sizeof(u64) && sizeof(void *) < sizeof(u64));
	if (!cache->store.in_trays)
		cache->store.bare_slab = slab;
	/* With SLAB_ACCOUNT, only slab can charge each object to the cgroup of its caller. */
	if (cache->store.in_trays || (shape.flags & SLAB_ACCOUNT))
		backend->slow |= OBJPOOL_SLOW_DIRECT;
	/* Zeroing in whole 8-byte words would run into the next object. */
	if (shape.stride < ALIGN(size, OBJPOOL_MIN_ALIGN))
		backend->slow |= OBJPOOL_SLOW_EXACT;

	if (cache->store.in_trays || room >= 2 * sizeof(u64)) {
		lay_out_words(cache, size, shape.stride ?: size, room);
		return;
	}
	/*
	 * There is no room for two words, so one is both the key and the link. If the object's
	 * contents must survive, we use the word that slab keeps for its own free pointer.
	 */
	cache->front.key.offset = backend->keeps_state ? shape.link : 0;
	objpool_lay_out_stored(&cache->layout, size, shape.stride, cache->front.key.offset);
}

static void describe_pages(struct objpool_cache *cache, size_t size)
{
	struct objpool_store_state *store = &cache->store;

	store->kind = OBJPOOL_STORE_PAGES;
	store->ops = objpool_page_store;
	if (cache->args.store == &objpool_struct_page_store)
		cache->backend.slow |= OBJPOOL_SLOW_BY_PAGE;
	if (cache->args.data)
		store->pages = *(struct objpool_pages *)cache->args.data;
	cache->backend.uncacheable_gfp |= GFP_LOW_ZONES & ~store->pages.gfp;
	store->in_trays = KERNEL_TRACKS_OBJECTS;
	/* As in describe_slab(): pages that are tracked or charged cannot be cached. */
	if (KERNEL_TRACKS_OBJECTS || (store->pages.gfp & __GFP_ACCOUNT))
		cache->backend.slow |= OBJPOOL_SLOW_DIRECT;
	lay_out_words(cache, size, PAGE_SIZE << store->pages.order, PAGE_SIZE);
}

/*
 * Describe a cache over a client's store. We cannot check the owner of its objects or tell their
 * node, and its get and put may block.
 */
static void describe_client(struct objpool_cache *cache, size_t size)
{
	struct objpool_backend *backend = &cache->backend;
	bool opaque = cache->store.ops.opaque, odd_size = size % OBJPOOL_MIN_ALIGN;

	cache->store.kind = OBJPOOL_STORE_CLIENT;
	/*
	 * An object holds its own link only if we may write two whole words of it. Under kmemleak
	 * it never does: kmemleak cannot follow an encoded link, and would report the free objects
	 * as leaked.
	 */
	cache->store.in_trays = opaque || odd_size || size < 2 * sizeof(u64) ||
				IS_ENABLED(CONFIG_DEBUG_KMEMLEAK);
	backend->uncacheable_gfp |= GFP_LOW_ZONES | __GFP_MOVABLE |
				    (IS_ENABLED(CONFIG_HIGHMEM) ? __GFP_HIGHMEM : 0);
	backend->unchecked = true;
	backend->opaque = opaque;
	backend->keeps_state = opaque;
	backend->grow_calls_client = true;
	backend->release_calls_client = true;
	backend->release_in_worker = true;
	if (opaque)
		backend->slow |= OBJPOOL_SLOW_NO_ZERO;
	else if (odd_size)
		backend->slow |= OBJPOOL_SLOW_EXACT;
	lay_out_words(cache, size, size, opaque ? 0 : size);
}

/* Fill in cache->store, cache->layout, and all of cache->backend but its operations. */
void objpool_store_describe(struct objpool_cache *cache, size_t size)
{
	const struct objpool_store *store = cache->args.store;
	struct objpool_backend *backend = &cache->backend;

	cache->store.ops = *store;
	backend->slow = OBJPOOL_SLOW_UNMARKED;
	backend->usage_is_per_cpu = true;
	backend->passed_gfp = ~__GFP_NOFAIL;
	/* Each kind adds the zone bits that can make a difference to its objects. */
	backend->uncacheable_gfp = __GFP_ACCOUNT;

	if (store == &objpool_slab_store)
		describe_slab(cache, size);
	else if (gives_pages(store))
		describe_pages(cache, size);
	else
		describe_client(cache, size);
	/* Keeping objects apart by node needs their pages. And trays provide for one node only. */
	backend->has_nodes = !backend->unchecked && !cache->store.in_trays;
}
