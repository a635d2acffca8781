// SPDX-License-Identifier: GPL-2.0
/* The page store, between its slabs and the page allocator. */

#include <linux/bitmap.h>
#include <linux/kmemleak.h>
#include <linux/random.h>
#include <linux/rcupdate.h>

#include "../cache.h"

/* The tests keep a count of their own, which outlives the caches. */
#ifdef OBJPOOL_TESTING
#include "../../tests/inside/testing.h"
#else
static void objpool_testing_count_pages(long pages) { }
#endif

/* The memory for a slab. */
struct site {
	struct page *page;
	struct objpool_slab *slab;
};

void objpool_store_init(struct objpool_cache *cache)
{
	int nid;

	get_random_bytes(&cache->keys, sizeof(cache->keys));
	objpool_marks_init(&cache->front.marks, cache->layout.order);
	objpool_for_each_nid(nid)
		objpool_node_init(&cache->nodes[nid].slabs);
}

static bool alloc_site(struct objpool_cache *cache, struct site *site, int nid, gfp_t page_gfp,
		       gfp_t slab_gfp, unsigned int order)
{
	bool debug = cache->args.flags & OBJPOOL_DEBUG;
	unsigned int tracks = debug ? objpool_slots(&cache->layout, order) : 0;

	if (order > PAGE_ALLOC_COSTLY_ORDER)
		page_gfp |= __GFP_NOWARN;
	if (cache->args.dtor && !cache->args.ctor)
		page_gfp |= __GFP_ZERO;

	site->page = alloc_pages_node(nid, page_gfp | __GFP_COMP, order);
	if (!site->page)
		return false;
	site->slab = kzalloc_node(struct_size(site->slab, tracks, tracks), slab_gfp,
				  page_to_nid(site->page));
	if (!site->slab) {
		__free_pages(site->page, order);
		return false;
	}
	/* Its pointer to the first object would hide a leak of that one. */
	kmemleak_no_scan(site->slab);
	objpool_testing_count_pages(1 << order);
	return true;
}

static void free_site(struct page *page, struct objpool_slab *slab)
{
	unsigned int order = compound_order(page);

	objpool_testing_count_pages(-(1 << order));
	__free_pages(page, order);
	kfree(slab);
}

/*
 * Run the ctor, and return how many slots there are. They end where it first
 * fails: undoing those before would need the dtor, which may not run here.
 */
static unsigned int construct_slots(struct objpool_cache *cache, struct page *page, gfp_t gfp)
{
	const struct objpool_cache_args *args = &cache->args;
	const struct objpool_layout *layout = &cache->layout;
	unsigned int slots = objpool_slots(layout, compound_order(page));
	void *base = page_address(page) + layout->offset;

	for (unsigned int slot = 0; args->ctor && slot < slots; slot++)
		if (args->ctor(base + slot * layout->stride, args->data, gfp))
			return slot;
	return slots;
}

/* Add a slab to the cache, on @nid if the page allocator can. */
bool objpool_store_grow(struct objpool_cache *cache, int nid, gfp_t page_gfp, gfp_t ctor_gfp)
{
	const gfp_t easy = page_gfp & ~(__GFP_RECLAIM | __GFP_HIGH | __GFP_RETRY_MAYFAIL);
	const gfp_t slab_gfp = page_gfp & ~__GFP_THISNODE;
	const struct objpool_layout *layout = &cache->layout;
	unsigned int order = layout->order, slots;
	struct site site;

	if (READ_ONCE(cache->inject.grow))
		return false;

	/* A smaller slab will do, so a large one is not worth reclaim or a warning. */
	if (!(order > layout->min_order &&
	      alloc_site(cache, &site, nid, easy | __GFP_NOWARN, slab_gfp | __GFP_NOWARN, order)) &&
	    !alloc_site(cache, &site, nid, page_gfp, slab_gfp, layout->min_order))
		return false;

	slots = construct_slots(cache, site.page, ctor_gfp);
	if (!slots) {
		free_site(site.page, site.slab);
		return false;
	}

	objpool_slab_init(site.slab, cache, site.page, slots);
	objpool_hook_grow(site.slab, slab_gfp);
	objpool_slab_publish(site.slab);
	return true;
}

/*
 * Move to @gone what nobody has used since the last call, or @all that is unused.
 * That also withdraws what callers asked to have ready. Return whether more will
 * be old enough later.
 */
bool objpool_store_trim(struct objpool_cache *cache, bool all, struct list_head *gone)
{
	bool more = false;
	int nid;

	objpool_for_each_nid(nid) {
		if (all)
			WRITE_ONCE(cache->nodes[nid].wanted, 0);
		more |= objpool_slabs_trim(&cache->nodes[nid].slabs,
					   objpool_store_wanted(cache, nid), all, gone);
	}
	return more;
}

/* Move everything to @gone, used or not. */
void objpool_store_end(struct objpool_cache *cache, struct list_head *gone)
{
	int nid;

	objpool_for_each_nid(nid)
		objpool_slabs_end(&cache->nodes[nid].slabs, gone);
}

/* End the slots that are not live, which in a slab that is @empty is all of them. */
static void retire_slots(struct objpool_slab *slab, bool empty)
{
	const struct objpool_cache_args *args = &slab->cache->args;
	DECLARE_BITMAP(map, OBJPOOL_MAX_SLOTS);
	unsigned int slot;

	if (empty)
		bitmap_fill(map, slab->slots);
	else
		objpool_slab_free_map(slab, map);

	for_each_set_bit(slot, map, slab->slots) {
		objpool_hook_retire_slot(slab, objpool_object(slab, slot));
		if (args->dtor)
			args->dtor(objpool_object(slab, slot), args->data);
	}
}

/* Give back the slabs on @gone, and count the pages. One with a live object stays for ever. */
unsigned long objpool_store_release(struct objpool_cache *cache, struct list_head *gone)
{
	struct objpool_slab *slab, *next;
	unsigned long pages = 0;

	if ((cache->args.flags & OBJPOOL_TYPESAFE_BY_RCU) && !list_empty(gone))
		synchronize_rcu();

	list_for_each_entry_safe(slab, next, gone, all) {
		struct page *page = virt_to_head_page(slab->base);

		if (cache->args.dtor || (cache->args.flags & OBJPOOL_DEBUG) || OBJPOOL_SANITIZED)
			retire_slots(slab, !slab->out);

		objpool_owner_clear(page);
		if (slab->out) {
			kfree(slab);
		} else {
			pages += 1 << slab->order;
			objpool_hook_release(slab);
			free_site(page, slab);
		}
		cond_resched();
	}
	return pages;
}

/* Have node @nid grown to @n free slots, and kept there until memory is short. */
void objpool_store_want(struct objpool_cache *cache, int nid, size_t n)
{
	if (n > objpool_store_wanted(cache, nid))
		WRITE_ONCE(cache->nodes[nid].wanted, n);
	/* Pairs with objpool_wish_taken(). */
	smp_mb();
	objpool_wish(&cache->kick, OBJPOOL_WISH_GROW);
}

unsigned long objpool_store_wanted(struct objpool_cache *cache, int nid)
{
	return READ_ONCE(cache->nodes[nid].wanted);
}

/*
 * Whether the slabs in use have a hole for every two objects. If objects then come
 * back to them, some fill up and others empty. It is read without the lock.
 */
bool objpool_store_is_sparse(struct objpool_cache *cache, int nid)
{
	struct objpool_node *node = &cache->nodes[nid].slabs;
	long out = READ_ONCE(node->out);
	long holes = READ_ONCE(node->total) - READ_ONCE(node->empty_slots) - out;

	return holes > out / 2 + (long)(cache->layout.slots + cache->layout.batch);
}

/* The figures of node @nid, or of all for NUMA_NO_NODE. Calls under way blur them. */
void objpool_store_usage(struct objpool_cache *cache, int nid, struct objpool_usage *usage)
{
	int each;

	*usage = (struct objpool_usage){};
	objpool_for_each_nid(each) {
		struct objpool_node *node = &cache->nodes[each].slabs;

		if (nid != NUMA_NO_NODE && nid != each)
			continue;
		usage->slabs += READ_ONCE(node->slabs);
		usage->pages += READ_ONCE(node->pages);
		usage->empty_pages += READ_ONCE(node->empty_pages);
		usage->total += READ_ONCE(node->total);
		usage->out += READ_ONCE(node->out);
	}
}
