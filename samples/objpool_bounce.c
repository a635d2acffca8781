// SPDX-License-Identifier: GPL-2.0
/*
 * The page store: bounce pages for a device that reaches only the first 4 GiB.
 *
 * A write is copied into whole pages of that zone, which the "device" then adds
 * up. The reserve has the pages of one write, so writing needs no free memory.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/string.h>

#include "objpool.h"

#define WRITE_PAGES	4
#define WRITES		200

static struct objpool_cache *bounce_pages;

/* The sum of the bytes that the device can reach. */
static unsigned long device_read(struct page *page)
{
	const u8 *bytes = page_address(page);
	unsigned long sum = 0;
	unsigned int i;

	if (upper_32_bits(PFN_PHYS(page_to_pfn(page))))
		return 0;
	for (i = 0; i < PAGE_SIZE; i++)
		sum += bytes[i];
	return sum;
}

/* Write pages that are full of @byte, and return whether the device saw them so. */
static bool write_pages(u8 byte)
{
	void *pages[WRITE_PAGES];
	unsigned long sum = 0;
	unsigned int i;

	/* This may sleep and asks for no more than the reserve, so it cannot fail. */
	objpool_cache_alloc_bulk(bounce_pages, GFP_NOIO, WRITE_PAGES, pages);
	for (i = 0; i < WRITE_PAGES; i++) {
		memset(pages[i], byte, PAGE_SIZE);
		/* An object is the kernel address of a page of its own. */
		sum += device_read(virt_to_page(pages[i]));
	}
	objpool_cache_free_bulk(bounce_pages, WRITE_PAGES, pages);
	return sum == WRITE_PAGES * PAGE_SIZE * byte;
}

static void bounce_exit(void)
{
	objpool_cache_destroy(bounce_pages);
}

static int __init bounce_init(void)
{
	/* The zone goes here, and not in each call's mask, so that the pages can be cached. */
	static struct objpool_pages low_pages = { .order = 0, .gfp = GFP_DMA32 };
	struct objpool_cache_args args = {
		.store = &objpool_page_store,
		.data = &low_pages,
		.reserve = WRITE_PAGES,
	};
	unsigned int i, bad = 0;

	bounce_pages = objpool_cache_create("bounce_page", PAGE_SIZE, &args);
	if (!bounce_pages)
		return -ENOMEM;

	for (i = 1; i <= WRITES; i++)
		if (!write_pages(i))
			bad++;
	pr_info("%u writes, %u bad\n", WRITES, bad);
	if (bad)
		bounce_exit();
	return bad ? -EIO : 0;
}

module_init(bounce_init);
module_exit(bounce_exit);
MODULE_DESCRIPTION("objpool sample: a pool of pages with a reserve");
MODULE_LICENSE("GPL");
