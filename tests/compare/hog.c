// SPDX-License-Identifier: GPL-2.0
/* The rest of the machine, which has taken the memory. */

#include <linux/delay.h>
#include <linux/mm.h>
#include <linux/sched.h>

#include "compare.h"
#include "tests/famine.h"

/* It neither reclaims nor wakes kswapd, so no shrinker hears of the hog. */
#define GFP_QUIET	__GFP_NOWARN

#define HUGE_ORDER	9
#define EXHAUST_SECONDS	30

static LIST_HEAD(hoard);

long hog_take(gfp_t gfp, unsigned int order, long pages)
{
	return hoard_take(&hoard, gfp, order, pages);
}

/* Take what is free, but for @pages or the emergency reserves. */
void hog_leave(long pages)
{
	for (int order = HUGE_ORDER; order >= 0; order -= 3) {
		hog_take(GFP_QUIET, order, pages_free() - pages);
		cond_resched();
	}
}

/* Take what reclaim can find too, and what other CPUs' lists give up as time passes. */
void hog_exhaust(void)
{
	hog_leave(0);
	for (int second = 0; second < EXHAUST_SECONDS; second++) {
		ssleep(1);
		hog_take(GFP_KERNEL | __GFP_RETRY_MAYFAIL, 0, LONG_MAX);
	}
}

/* Keep one page in eight of so many @pages, which leaves no block of order 3 among them. */
void hog_fragment(long pages)
{
	struct page *page, *next;
	LIST_HEAD(holes);

	for (; pages > 0; pages--) {
		page = alloc_page(GFP_QUIET);
		if (!page)
			break;
		list_add(&page->lru, page_to_pfn(page) % 8 ? &holes : &hoard);
	}
	list_for_each_entry_safe(page, next, &holes, lru)
		__free_page(page);
}

void hog_release(void)
{
	hoard_release(&hoard);
}
