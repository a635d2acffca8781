// SPDX-License-Identifier: GPL-2.0
/*
 * Keeping the rest of the kernel from taking our pages for ordinary ones.
 *
 * Slab's pages have a type of their own, which a module cannot give its pages. Instead we add a
 * large negative bias to the reference count of a slab's head page. That has two effects:
 *
 * - sendpage_ok() is false, as it is for slab. So the network stack copies an object, and does
 *   not hold on to memory that we will hand to the next caller.
 * - Up to Linux 6.14, kfree() takes any page that is not slab's for a large kmalloc() and drops
 *   a reference. With the bias that does not free the page under its live objects. Later kernels
 *   warn of such a kfree(), and leave the page alone.
 *
 * A count of 0 would not do: a get_page() and a put_page() would then free the page, and memory
 * hotplug would take it for a free one.
 */

#include "../../cache.h"

#define BIAS	((int)BIT(30))

void objpool_refs_bias(struct page *page)
{
	page_ref_sub(page, BIAS);
}

/* Report the kfree() calls that the page of a slab has had, and undo what they did. */
void objpool_refs_mend(struct objpool_cache *cache, struct page *page)
{
	int dropped = 1 - BIAS - page_ref_count(page);

	if (likely(dropped <= 0))
		return;
	page_ref_add(page, dropped);
	mod_lruvec_page_state(page, NR_SLAB_UNRECLAIMABLE_B, dropped * page_size(page));
	objpool_report(&cache->log, NULL, 0,
		       "kfree() or kfree_rcu() was called on %d of the objects in the slab at %p",
		       dropped, page_address(page));
}

/* The page is about to be freed. */
void objpool_refs_unbias(struct objpool_cache *cache, struct page *page)
{
	objpool_refs_mend(cache, page);
	page_ref_add(page, BIAS);
}
