// SPDX-License-Identifier: GPL-2.0
/*
 * The working set: how much free memory a node of a cache may keep.
 *
 * The machine cannot use a page that we keep, but to get the page again costs more than to
 * allocate all the objects in it. So a node starts with a small base, and its working set grows by
 * whatever it gave back and then needed again in the same period. A burst that comes once is
 * returned as it is freed, and one that keeps coming stays. The reaper ends a period every 2 s.
 *
 * The caller holds the lock of the node whose working set it changes.
 */

#include <linux/mm.h>

#include "wss.h"

/* The working sets hold only while their sum is under one part in so many of the free memory. */
#define SHARE	4

static atomic_long_t total_bytes;

bool objpool_memory_is_ample(void)
{
	return atomic_long_read(&total_bytes) >> PAGE_SHIFT <
	       global_zone_page_state(NR_FREE_PAGES) / SHARE;
}

static void change_size(struct objpool_wss *wss, long n, unsigned int unit)
{
	if (n) {
		wss->size += n;
		atomic_long_add(n * unit, &total_bytes);
	}
}

/* The node has had to grow by @n. What it gave back in this period, it should have kept. */
void objpool_wss_needed(struct objpool_wss *wss, unsigned long n, unsigned int unit)
{
	n = min(n, wss->returned);
	wss->returned -= n;
	if (n && objpool_memory_is_ample())
		change_size(wss, n, unit);
}

/* After a trim that has left the node @nr_free. A trim of the surplus alone ends no period. */
void objpool_wss_end_period(struct objpool_wss *wss, unsigned long nr_free, unsigned int unit,
			    enum objpool_trim how)
{
	unsigned long lost = wss->size;

	/*
	 * The swing between the most and the fewest that were free is what the period used. The
	 * rest fades by a quarter, and by a fixed amount too so that it does reach zero.
	 */
	if (how == OBJPOOL_TRIM_IDLE)
		lost = min(lost - min(lost, wss->high - wss->low),
			   lost / 4 + DIV_ROUND_UP(OBJPOOL_BASE_BYTES, unit));
	change_size(wss, -lost, unit);
	wss->returned = 0;
	wss->low = nr_free;
	wss->high = nr_free;
}
