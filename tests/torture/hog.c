// SPDX-License-Identifier: GPL-2.0
/*
 * Memory runs out for real. The hog takes all there is, then gives back only
 * enough to run on, which makes the next round quick. It also yields before
 * the OOM killer would act, so a small GFP_KERNEL allocation still never fails.
 */
#include <linux/mm.h>
#include <linux/oom.h>
#include <linux/sched.h>

#include "torture.h"

#define HOG_SLACK	(SZ_16M / PAGE_SIZE)

static LIST_HEAD(hoard);
static DEFINE_SPINLOCK(hoard_lock);
static bool hog_yielded, hog_retired;

struct hoarded {
	struct list_head link;
	unsigned int order;
};

static unsigned long hog_release(unsigned long pages)
{
	unsigned long freed = 0;
	struct hoarded *block;

	while (freed < pages) {
		spin_lock(&hoard_lock);
		block = list_first_entry_or_null(&hoard, struct hoarded, link);
		if (block)
			list_del(&block->link);
		spin_unlock(&hoard_lock);
		if (!block)
			break;
		freed += 1UL << block->order;
		free_pages((unsigned long)block, block->order);
		cond_resched();
	}
	return freed;
}

static int hog_yield(struct notifier_block *nb, unsigned long unused, void *freed)
{
	WRITE_ONCE(hog_yielded, true);
	*(unsigned long *)freed += hog_release(HOG_SLACK / 8);
	return NOTIFY_OK;
}

static struct notifier_block hog_notifier = { .notifier_call = hog_yield };

/*
 * Take blocks of this order until there are none, or someone else is desperate.
 * What others free could feed us for ever, and starve NOFS callers, hence @time.
 */
static void hoard_blocks(gfp_t gfp, unsigned int order, unsigned long time)
{
	unsigned long end = jiffies + time;
	struct hoarded *block;

	while (!READ_ONCE(hog_yielded) && !READ_ONCE(hog_retired) && time_before(jiffies, end)) {
		block = (void *)__get_free_pages(gfp | __GFP_NOWARN, order);
		if (!block)
			break;
		block->order = order;
		spin_lock(&hoard_lock);
		list_add(&block->link, &hoard);
		spin_unlock(&hoard_lock);
		cond_resched();
	}
}

void hog_take_all(void)
{
	WRITE_ONCE(hog_yielded, false);
	hoard_blocks(GFP_NOWAIT, 6, 2 * HZ);
	hoard_blocks(GFP_NOWAIT, 3, 2 * HZ);
	/* This one runs the shrinkers. */
	hoard_blocks(GFP_KERNEL | __GFP_NORETRY, 0, HZ);
}

/* Take what has come free since. */
void hog_scrape(void)
{
	hoard_blocks(GFP_NOWAIT, 0, HZ / 10);
}

void hog_relent(void)
{
	hog_release(HOG_SLACK);
}

/* The first round is the long one, and is best done before anything competes with it. */
void hog_start(void)
{
	register_oom_notifier(&hog_notifier);
	hoard_blocks(GFP_NOWAIT, 6, PATIENCE);
	hog_relent();
}

/* Give everything back, and take no more. A block that is being taken is left to hog_stop(). */
void hog_retire(void)
{
	WRITE_ONCE(hog_retired, true);
	hog_release(ULONG_MAX);
}

void hog_stop(void)
{
	hog_release(ULONG_MAX);
	unregister_oom_notifier(&hog_notifier);
}
