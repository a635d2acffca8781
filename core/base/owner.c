// SPDX-License-Identifier: GPL-2.0
/* Marking our pages, and telling them from all others. */

#include <linux/uaccess.h>

#include "../cache.h"

/*
 * Where the struct page of address 0 would be, if the array of struct pages reached that far. Any
 * address of the linear map will do to work that out, and we use the last page.
 */
unsigned long objpool_page_origin(void)
{
	unsigned long some = (unsigned long)(high_memory - 1) & PAGE_MASK;

	return (unsigned long)virt_to_page((void *)some) - __objpool_page_offset(some);
}

/* @order is the usual order of the cache's slabs. */
void objpool_marks_init(struct objpool_marks *marks, unsigned int order)
{
	marks->slab_mask = PAGE_MASK << order;
	marks->origin = objpool_page_origin();
}

/*
 * Write the mark of @slab into its head page.
 *
 * Each node has a second mark, which fails the inline owner check but passes the full one. A slab
 * gets that in two cases:
 *
 * - It is smaller than the usual order. The inline check rounds an address down to the usual order,
 *   so with the first mark this slab would vouch for other owners' pages that follow it.
 * - The inline path would not find the key in its free objects: the key is in the descriptor, or
 *   has not been written yet.
 */
void objpool_owner_mark(const struct objpool_slab *slab)
{
	const struct objpool_layout *layout = &slab->cache->layout;
	bool second = slab->order != layout->order || layout->lone || slab->unkeyed;

	WRITE_ONCE(virt_to_folio(slab->base)->index,
		   objpool_mark(slab->cache, slab->nid + (second ? OBJPOOL_NR_LISTS : 0)));
}

void objpool_owner_set(struct page *page, struct objpool_slab *slab)
{
	set_page_private(page, (unsigned long)slab);
	objpool_owner_mark(slab);
}

/* Point the head @page at @slab, which is a new copy of its descriptor. */
void objpool_owner_move(struct page *page, struct objpool_slab *slab)
{
	/*
	 * A lookup without the node's lock must see the whole copy. Pairs with the address
	 * dependency in objpool_slab_in(): descriptor-move.litmus.
	 */
	smp_store_release(&page->private, (unsigned long)slab);
}

void objpool_owner_clear(struct page *page)
{
	page_folio(page)->index = 0;
	set_page_private(page, 0);
}

/* The full owner check: whether @folio has either mark of @cache, for any node. */
static bool has_mark_of(const struct folio *folio, const struct objpool_cache *cache)
{
	/*
	 * If the page is not ours, its owner may be writing this word. Our own always has a mark.
	 */
	unsigned long mark = data_race(folio->index);

	return (mark & 1) && objpool_mark_nid(cache, mark) < 2 * OBJPOOL_NR_LISTS;
}

/*
 * The slab of @cache that holds @addr, or NULL. @addr may be any address at all. See struct
 * objpool_slab for how long the result stays valid.
 */
struct objpool_slab *objpool_slab_in(const struct objpool_cache *cache, const void *addr)
{
	struct folio *folio;

	if (!virt_addr_valid(addr))
		return NULL;
	folio = virt_to_folio(addr);
	return has_mark_of(folio, cache) ? READ_ONCE(folio->private) : NULL;
}

/* As objpool_slab_in(), for a caller that does not know the cache. */
struct objpool_slab *objpool_slab_find(const void *addr)
{
	struct objpool_cache *cache;
	struct objpool_slab *slab;
	struct folio *folio;
	void *base;

	if (!virt_addr_valid(addr))
		return NULL;
	folio = virt_to_folio(addr);
	if (folio_test_slab(folio))
		return NULL;

	/*
	 * A page that is not ours may have anything in its private field, so nothing read through
	 * it can be trusted. The page is ours if the field leads to a descriptor whose cache
	 * matches the page's mark, and whose objects lie in this very page.
	 */
	slab = objpool_read_racy(folio->private);
	if (!slab || !virt_addr_valid(slab) || get_kernel_nofault(cache, &slab->cache) ||
	    !has_mark_of(folio, cache) || !virt_addr_valid(cache) ||
	    get_kernel_nofault(base, &slab->base))
		return NULL;
	return (unsigned long)(base - folio_address(folio)) < folio_size(folio) ? slab : NULL;
}

struct objpool_cache *objpool_cache_of(const void *addr)
{
	struct objpool_cache *cache;
	struct objpool_slab *slab;

	/* Repacking may replace the descriptor, and frees the old one after a grace period. */
	preempt_disable();
	slab = objpool_slab_find(addr);
	cache = slab ? slab->cache : NULL;
	preempt_enable();
	return cache;
}
EXPORT_SYMBOL_GPL(objpool_cache_of);

void *objpool_object_of(const void *addr)
{
	struct objpool_slab *slab;
	void *obj;

	preempt_disable();
	slab = objpool_slab_find(addr);
	obj = slab ? objpool_object(slab, (addr - slab->base) / slab->cache->layout.stride) : NULL;
	preempt_enable();
	return obj;
}
EXPORT_SYMBOL_GPL(objpool_object_of);
