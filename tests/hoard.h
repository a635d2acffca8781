/* SPDX-License-Identifier: GPL-2.0 */
/* Pages that a test takes out of the machine's reach, and keeps in a list. */
#ifndef OBJPOOL_TESTS_HOARD_H
#define OBJPOOL_TESTS_HOARD_H

#include <linux/mm.h>
#include <linux/sched.h>

/* Take up to @pages in blocks of @order, and return how many pages that gave. */
static inline long hoard_take(struct list_head *hoard, gfp_t gfp, unsigned int order, long pages)
{
	long taken;

	for (taken = 0; pages - taken >= 1L << order; taken += 1L << order) {
		struct page *page = alloc_pages(gfp | __GFP_COMP | __GFP_NOWARN, order);

		if (!page)
			break;
		list_add(&page->lru, hoard);
	}
	return taken;
}

static inline void hoard_release(struct list_head *hoard)
{
	struct page *page, *next;

	list_for_each_entry_safe(page, next, hoard, lru) {
		list_del(&page->lru);
		__free_pages(page, compound_order(page));
		cond_resched();
	}
}

#endif /* OBJPOOL_TESTS_HOARD_H */
