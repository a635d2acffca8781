// SPDX-License-Identifier: GPL-2.0
/* A cache's store: what its objects are like, whose and where one is, and the calls to it. */

#include "../../cache.h"
#include "../link.h"

/* The kernel itself checks or tracks each object of slab's and each page. */
#define WATCHED		(OBJPOOL_SANITIZED || IS_ENABLED(CONFIG_KASAN) || \
			 IS_ENABLED(CONFIG_DEBUG_OBJECTS_FREE))

/* What is wrong with the data of a ready-made store, or NULL. */
const char *objpool_source_check(size_t size, const struct objpool_cache_args *args)
{
	const struct objpool_pages *pages = args->data;

	if (args->store == &objpool_slab_store) {
		if (!args->data)
			return "the slab store has no kmem_cache as its data";
		if (size > kmem_cache_size(args->data))
			return "the size is above that of the kmem_cache";
		if (objpool_slub_learn() == -ENOMEM)
			return "no memory";
	} else if (args->store == &objpool_page_store) {
		if (pages && pages->order > get_order(KMALLOC_MAX_SIZE))
			return "the order is above the page allocator's";
		if (size > PAGE_SIZE << (pages ? pages->order : 0))
			return "the size is above that of the pages";
	}
	return NULL;
}

static void know_own(struct objpool_cache *cache, size_t size)
{
	struct objpool_source *source = &cache->source;

	source->placed = true;
	source->keeps_state = objpool_keeps_state(&cache->args);
	source->slow = cache->args.ctor ? OBJPOOL_SLOW_NO_ZERO : 0;
	objpool_lay_out(&cache->layout, size, &cache->args);
	cache->front.key.offset = cache->layout.link;
	if (cache->layout.lone)
		source->slow |= OBJPOOL_SLOW_KEYLESS;
}

/*
 * A free object of a store has its key in its first word, and its link in the second. It has
 * no key unless it has @room bytes that we may write. Nor under KMSAN, which would take the
 * word for initialized once we had cleared it.
 */
static void lay_out_words(struct objpool_cache *cache, size_t size, unsigned int stride,
			  size_t room)
{
	objpool_lay_out_stored(&cache->layout, size, stride, sizeof(u64));
	if (room < sizeof(u64) || IS_ENABLED(CONFIG_KMSAN))
		cache->source.slow |= OBJPOOL_SLOW_KEYLESS;
}

/* If slab watches its objects, it must see every call, and we must touch nothing around them. */
static void know_slab(struct objpool_cache *cache, size_t size)
{
	const slab_flags_t watching = OBJPOOL_SLUB_CHECKS | SLAB_TRACE | SLAB_FAILSLAB;
	struct objpool_slub_shape shape = { .flags = watching | SLAB_TYPESAFE_BY_RCU };
	struct objpool_source *source = &cache->source;
	struct kmem_cache *slab = cache->args.data;
	size_t room;

	source->kind = OBJPOOL_SOURCE_SLAB;
	source->placed = !objpool_slub_learn();
	if (source->placed)
		shape = *objpool_slub_shape(slab);
	if (source->placed && objpool_slub_has_ctor(slab))
		source->slow |= OBJPOOL_SLOW_NO_ZERO;
	source->late = shape.flags & SLAB_TYPESAFE_BY_RCU;
	source->keeps_state = (source->slow & OBJPOOL_SLOW_NO_ZERO) || source->late;
	room = source->keeps_state ? 0 : kmem_cache_size(slab);

	/* With no room, slab's own link must do for ours. It is too short on a 32-bit machine. */
	source->in_trays = WATCHED || (shape.flags & watching) ||
			   (room < sizeof(u64) && sizeof(void *) < sizeof(u64));
	if (source->in_trays || (shape.flags & SLAB_ACCOUNT))
		source->slow |= OBJPOOL_SLOW_DIRECT;
	if (shape.stride < ALIGN(size, OBJPOOL_MIN_ALIGN))
		source->slow |= OBJPOOL_SLOW_EXACT;

	if (source->in_trays || room >= 2 * sizeof(u64)) {
		lay_out_words(cache, size, shape.stride ?: size, room);
		return;
	}
	/* One word is both the key and the link. A constructed object stays whole. */
	cache->front.key.offset = source->keeps_state ? shape.link : 0;
	objpool_lay_out_stored(&cache->layout, size, shape.stride, cache->front.key.offset);
}

static void know_pages(struct objpool_cache *cache, size_t size)
{
	struct objpool_source *source = &cache->source;

	source->kind = OBJPOOL_SOURCE_PAGES;
	source->placed = true;
	if (cache->args.data)
		source->pages = *(struct objpool_pages *)cache->args.data;
	source->in_trays = WATCHED;
	if (WATCHED || (source->pages.gfp & __GFP_ACCOUNT))
		source->slow |= OBJPOOL_SLOW_DIRECT;
	lay_out_words(cache, size, PAGE_SIZE << source->pages.order, PAGE_SIZE);
}

/* kmemleak could not follow a link. */
static void know_client(struct objpool_cache *cache, size_t size)
{
	struct objpool_source *source = &cache->source;
	bool ragged = size % OBJPOOL_MIN_ALIGN;

	source->kind = OBJPOOL_SOURCE_CLIENT;
	source->keeps_state = source->ops.opaque;
	source->in_trays = source->ops.opaque || ragged || size < 2 * sizeof(u64) ||
			   IS_ENABLED(CONFIG_DEBUG_KMEMLEAK);
	if (source->ops.opaque)
		source->slow |= OBJPOOL_SLOW_NO_ZERO;
	else if (ragged)
		source->slow |= OBJPOOL_SLOW_EXACT;
	lay_out_words(cache, size, size, source->ops.opaque ? 0 : size);
}

void objpool_source_init(struct objpool_cache *cache, size_t size)
{
	const struct objpool_store *store = cache->args.store;

	if (!store) {
		know_own(cache, size);
		return;
	}
	cache->source.ops = *store;
	cache->source.slow = OBJPOOL_SLOW_UNMARKED;
	objpool_trays_init(&cache->trays);
	if (store == &objpool_slab_store)
		know_slab(cache, size);
	else if (store == &objpool_page_store)
		know_pages(cache, size);
	else
		know_client(cache, size);
}

static void *data_of(struct objpool_cache *cache)
{
	return cache->source.kind == OBJPOOL_SOURCE_PAGES ? &cache->source.pages : cache->args.data;
}

/* KFENCE's objects have no room around them, for a link or for zeroes. They go straight back. */
static size_t get_unfenced(struct kmem_cache *slab, int nid, gfp_t gfp, size_t n, void **objs)
{
	size_t got;

	do {
		got = objpool_ready_get_slab(slab, nid, gfp, n, objs);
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
 * While allocations are profiled, slab notes who has each object, and only its own calls keep that
 * true. Profiling can be turned on at any time, and not every kernel tells modules whether it is.
 * But the notes hang where a slab's charges do, and a plain kmalloc() slab is never charged.
 */
static void notice_profiling(struct objpool_cache *cache, const void *obj)
{
	void *probe;

	if (objpool_is_direct(cache) || !objpool_slub_charges(objpool_slub_folio(obj)))
		return;
	probe = kmalloc(1, GFP_NOWAIT | __GFP_NOWARN);
	if (probe && !is_kfence_address(probe) && objpool_slub_charges(objpool_slub_folio(probe))) {
		pr_info_once("memory allocation profiling is on, so calls are passed on to slab\n");
		objpool_set_slow(&cache->gate, OBJPOOL_SLOW_DIRECT, true);
	}
	kfree(probe);
}

static bool is_struct_page(const void *obj)
{
	unsigned long pfn;

#ifdef SECTION_IN_PAGE_FLAGS
	/* Here page_to_pfn() would trust the first word to name a section that exists. */
	if (get_kernel_nofault(pfn, (const unsigned long *)obj) ||
	    !valid_section(__nr_to_section((pfn >> SECTIONS_PGSHIFT) & SECTIONS_MASK)))
		return false;
#endif
	pfn = page_to_pfn((const struct page *)obj);
	return pfn_valid(pfn) && pfn_to_page(pfn) == obj;
}

/* What a store has given and we must not touch. It goes back when the cache is destroyed. */
struct rejected {
	struct llist_node node;
	size_t n;
	void *objs[];
};

static void reject(struct objpool_cache *cache, size_t n, void *const *objs, gfp_t gfp)
{
	struct rejected *batch = kmalloc(struct_size(batch, objs, n), gfp & ~__OBJPOOL_GFP_SLOW);

	WRITE_ONCE(cache->source.gives_pages, true);
	if (!batch)
		return;
	batch->n = n;
	memcpy(batch->objs, objs, n * sizeof(*objs));
	llist_add(&batch->node, &cache->source.rejected);
}

/*
 * A mempool's functions may deal in struct page pointers, which are void pointers to the
 * compiler. If we wrote a key, a link or zeroes there, we would corrupt the page allocator.
 */
static size_t get_from_client(struct objpool_cache *cache, gfp_t gfp, size_t n, void **objs)
{
	const struct objpool_source *source = &cache->source;

	if (likely(!READ_ONCE(source->gives_pages))) {
		size_t good = 0;

		if (!test_bit(objpool_zone_bits(gfp), &source->zones))
			set_bit(objpool_zone_bits(gfp), &cache->source.zones);
		n = min(n, source->ops.get(cache->args.data, gfp, n, objs));
		while (good < n && (source->ops.opaque || !is_struct_page(objs[good])))
			good++;
		if (likely(good == n))
			return n;
		reject(cache, n, objs, gfp);
	}
	objpool_report(&cache->log, NULL, 0,
		       "its store gives struct page pointers, so it must be opaque");
	return 0;
}

/* For destroy. */
void objpool_source_put_rejected(struct objpool_cache *cache)
{
	struct rejected *batch, *next;

	llist_for_each_entry_safe(batch, next, llist_del_all(&cache->source.rejected), node) {
		if (!objpool_is_orphan(cache))
			cache->source.ops.put(cache->args.data, batch->n, batch->objs);
		kfree(batch);
	}
}

static size_t call_get(struct objpool_cache *cache, int nid, gfp_t gfp, size_t n, void **objs)
{
	const struct objpool_source *source = &cache->source;

	if (objpool_is_orphan(cache))
		return 0;
	if (source->kind == OBJPOOL_SOURCE_CLIENT)
		return get_from_client(cache, gfp, n, objs);

	/* The object is cleared as it is handed out. */
	gfp &= ~__GFP_ZERO;
	if (source->kind == OBJPOOL_SOURCE_PAGES)
		return objpool_ready_get_pages(&source->pages, nid, gfp, n, objs);
	if (source->in_trays)
		return objpool_ready_get_slab(cache->args.data, nid, gfp, n, objs);

	n = get_unfenced(cache->args.data, nid, gfp, n, objs);
	if (IS_ENABLED(CONFIG_MEM_ALLOC_PROFILING) && n)
		notice_profiling(cache, objs[0]);
	return n;
}

static void write_keys(struct objpool_cache *cache, size_t n, void *const *objs, u64 value)
{
	const unsigned long offset = cache->front.key.offset;

	if (cache->source.slow & OBJPOOL_SLOW_KEYLESS)
		return;
	while (n--)
		store_word(objs[n] + offset, value);
}

/* Get up to @n objects, of node @nid if the store has nodes and can. No lock is held. */
size_t objpool_source_get(struct objpool_cache *cache, int nid, gfp_t gfp, size_t n, void **objs)
{
	bool in_trays = cache->source.in_trays;
	size_t got = 0;

	if (!in_trays || objpool_trays_add(&cache->trays, n, gfp))
		got = call_get(cache, nid, gfp, n, objs);
	if (in_trays && got < n)
		objpool_trays_remove(&cache->trays, n - got);
	atomic_long_add(got, &cache->source.total);
	write_keys(cache, got, objs, cache->front.key.secret);
	return got;
}

void objpool_source_put(struct objpool_cache *cache, size_t n, void **objs)
{
	if (!objpool_is_orphan(cache)) {
		/* The store may hand the object to a caller who then frees it to us. */
		write_keys(cache, n, objs, 0);
		cache->source.ops.put(data_of(cache), n, objs);
	}
	if (objpool_ends_late(cache))
		atomic64_add(n * cache->layout.stride, &objpool_rcu_delayed_bytes);
	else if (objpool_has_client_store(cache))
		objpool_note_return(&cache->source);
	atomic_long_sub(n, &cache->source.total);
	if (cache->source.in_trays)
		objpool_trays_remove(&cache->trays, n);
}

static bool is_whole_page(struct objpool_cache *cache, struct folio *folio, const void *obj)
{
	return kasan_reset_tag(obj) == kasan_reset_tag(folio_address(folio)) &&
	       !folio_test_slab(folio) && folio_order(folio) == cache->source.pages.order &&
	       folio_ref_count(folio) && !objpool_slab_find(obj);
}

/* The node of an object that the store has just given. */
int objpool_source_node_of_new(struct objpool_cache *cache, const void *obj)
{
	struct folio *folio;

	if (cache->source.kind == OBJPOOL_SOURCE_SLAB) {
		folio = objpool_slub_folio(obj);
		return objpool_slub_is_pfmemalloc(folio) ? OBJPOOL_SCARCE :
						       objpool_slub_nid(&folio->page);
	}
	folio = virt_to_folio(obj);
	return page_is_pfmemalloc(&folio->page) ? OBJPOOL_SCARCE : folio_nid(folio);
}

/* The node for a free of @obj, which may be any address. NUMA_NO_NODE if it is not the store's. */
int objpool_source_node_of(struct objpool_cache *cache, const void *obj)
{
	bool direct = objpool_is_direct(cache);
	struct folio *folio;

	if (!cache->source.placed)
		return direct ? OBJPOOL_SCARCE : objpool_mem_node();
	if (unlikely(!objpool_is_linear(obj)))
		return NUMA_NO_NODE;

	if (cache->source.kind == OBJPOOL_SOURCE_SLAB) {
		if (unlikely(!objpool_slub_owns(cache->args.data, obj, &folio)))
			return NUMA_NO_NODE;
		if (direct || objpool_slub_is_pfmemalloc(folio) || objpool_slub_is_uncacheable(folio, obj))
			return OBJPOOL_SCARCE;
		return objpool_slub_nid(&folio->page);
	}
	if (unlikely(!is_whole_page(cache, virt_to_folio(obj), obj)))
		return NUMA_NO_NODE;
	return direct ? OBJPOOL_SCARCE : objpool_source_node_of_new(cache, obj);
}
