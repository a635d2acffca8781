// SPDX-License-Identifier: GPL-2.0
/* The ready-made stores. A cache calls their gets by name, so that it can ask for a node. */

#include <linux/export.h>

#include "store.h"

/*
 * Slab's bulk calls take no node, and in older kernels turn interrupts on. From 6.18 to 7.1 they
 * warn of a mask with no reclaim bit, which a caller through the header may well have.
 */
size_t objpool_ready_get_slab(struct kmem_cache *slab, int nid, gfp_t gfp, size_t n, void **objs)
{
	bool here = nid == NUMA_NO_NODE || (nid == numa_mem_id() && !(gfp & __GFP_THISNODE));
	size_t got = 0;

	if (n > 1 && here && (gfp & __GFP_RECLAIM) && !irqs_disabled())
		return kmem_cache_alloc_bulk(slab, gfp, n, objs) ? n : 0;
	while (got < n && (objs[got] = kmem_cache_alloc_node(slab, gfp, nid)))
		got++;
	return got;
}

static size_t slab_get(void *slab, gfp_t gfp, size_t n, void **objs)
{
	return objpool_ready_get_slab(slab, NUMA_NO_NODE, gfp, n, objs);
}

static void slab_put(void *slab, size_t n, void **objs)
{
	if (n > 1 && !irqs_disabled())
		kmem_cache_free_bulk(slab, n, objs);
	else
		while (n--)
			kmem_cache_free(slab, *objs++);
}

const struct objpool_store objpool_slab_store = { slab_get, slab_put };
EXPORT_SYMBOL_GPL(objpool_slab_store);

/* The objects are addresses, so the pages must have one, and keep it. */
size_t objpool_ready_get_pages(const struct objpool_pages *pages, int nid, gfp_t gfp, size_t n,
			       void **objs)
{
	size_t got;

	gfp &= ~(__GFP_HIGHMEM | __GFP_MOVABLE);
	gfp |= __GFP_COMP | (pages->gfp & (__GFP_DMA | __GFP_DMA32 | __GFP_ACCOUNT));
	/* The page allocator takes that only for small blocks. For others, our caller retries. */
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
	return objpool_ready_get_pages(pages ?: &(struct objpool_pages){}, NUMA_NO_NODE, gfp, n,
				       objs);
}

static void pages_put(void *pages, size_t n, void **objs)
{
	while (n--)
		folio_put(virt_to_folio(*objs++));
}

const struct objpool_store objpool_page_store = { pages_get, pages_put };
EXPORT_SYMBOL_GPL(objpool_page_store);
