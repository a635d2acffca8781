// SPDX-License-Identifier: GPL-2.0
/*
 * A reserve: a write path that makes progress with no free memory.
 *
 * A write takes a request and a buffer for each of its sectors. The "device",
 * a worker in front of a RAM disk, frees them when it is done. Both caches
 * have a reserve, so the writer waits for the device instead of failing.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/string.h>
#include <linux/vmalloc.h>
#include <linux/workqueue.h>

#include "objpool.h"

#define SECTOR_BYTES	512
#define BLOCK_SECTORS	8
#define DISK_BLOCKS	1024
#define QUEUE_DEPTH	16

struct io_request {
	struct work_struct work;
	unsigned int block;
	void *sectors[BLOCK_SECTORS];
};

static struct objpool_cache *request_cache, *sector_cache;
static struct workqueue_struct *device;
static u8 (*disk)[BLOCK_SECTORS][SECTOR_BYTES];

/* The byte that fills a sector. It is never the zero of an unwritten one. */
static u8 pattern(unsigned int block, unsigned int sector)
{
	return (block * BLOCK_SECTORS + sector) % U8_MAX + 1;
}

static void complete_write(struct work_struct *work)
{
	struct io_request *request = container_of(work, struct io_request, work);
	unsigned int i;

	for (i = 0; i < BLOCK_SECTORS; i++)
		memcpy(disk[request->block][i], request->sectors[i], SECTOR_BYTES);
	objpool_cache_free_bulk(sector_cache, BLOCK_SECTORS, request->sectors);
	objpool_cache_free(request_cache, request);
}

/* There is no error path: with a reserve, an allocation that may sleep cannot fail. */
static void submit_write(unsigned int block)
{
	struct io_request *request = objpool_cache_alloc(request_cache, GFP_NOIO);
	unsigned int i;

	/* Taken one by one, several writers could each hold a part of the reserve for ever. */
	objpool_cache_alloc_bulk(sector_cache, GFP_NOIO, BLOCK_SECTORS, request->sectors);

	for (i = 0; i < BLOCK_SECTORS; i++)
		memset(request->sectors[i], pattern(block, i), SECTOR_BYTES);
	request->block = block;
	INIT_WORK(&request->work, complete_write);
	queue_work(device, &request->work);
}

static int write_and_verify(void)
{
	unsigned int block, i, bad = 0;

	for (block = 0; block < DISK_BLOCKS; block++)
		submit_write(block);
	flush_workqueue(device);

	for (block = 0; block < DISK_BLOCKS; block++)
		for (i = 0; i < BLOCK_SECTORS; i++)
			if (memchr_inv(disk[block][i], pattern(block, i), SECTOR_BYTES))
				bad++;
	pr_info("%u blocks written, %u bad sectors\n", DISK_BLOCKS, bad);
	return bad ? -EIO : 0;
}

static void io_exit(void)
{
	if (device)
		destroy_workqueue(device);
	objpool_cache_destroy(sector_cache);
	objpool_cache_destroy(request_cache);
	vfree(disk);
}

static int __init io_init(void)
{
	/* A fixed pool, which also bounds the queue. */
	struct objpool_cache_args requests = { .reserve = QUEUE_DEPTH, .limit = QUEUE_DEPTH };
	/* Enough for two writes at worst, and more while there is memory. */
	struct objpool_cache_args sectors = { .reserve = 2 * BLOCK_SECTORS, .align = SECTOR_BYTES };
	int err = -ENOMEM;

	disk = vzalloc(DISK_BLOCKS * sizeof(*disk));
	request_cache = OBJPOOL_CACHE(io_request, &requests);
	sector_cache = objpool_cache_create("io_sector", SECTOR_BYTES, &sectors);
	device = alloc_ordered_workqueue(KBUILD_MODNAME, WQ_MEM_RECLAIM);
	if (disk && request_cache && sector_cache && device)
		err = write_and_verify();
	if (err)
		io_exit();
	return err;
}

module_init(io_init);
module_exit(io_exit);
MODULE_DESCRIPTION("objpool sample: an I/O path with a reserve");
MODULE_LICENSE("GPL");
