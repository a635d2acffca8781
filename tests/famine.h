/* SPDX-License-Identifier: GPL-2.0 */
/* For a test that takes memory for a while: a hoard of pages, and a stay of the OOM killer. */
#ifndef OBJPOOL_TESTS_FAMINE_H
#define OBJPOOL_TESTS_FAMINE_H

#include <linux/delay.h>
#include <linux/mm.h>
#include <linux/oom.h>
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

/* Whoever else wants memory, such as a new kernel thread, is told to try again. */
static int stay_oom_killer(struct notifier_block *nb, unsigned long unused, void *freed)
{
	msleep(20);
	++*(unsigned long *)freed;
	return NOTIFY_OK;
}

/* Register this before the memory is taken, and unregister it once that is back. */
static struct notifier_block no_killing __maybe_unused = { .notifier_call = stay_oom_killer };

#endif /* OBJPOOL_TESTS_FAMINE_H */
