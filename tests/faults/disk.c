// SPDX-License-Identifier: GPL-2.0
/* Objects as the buffers of a disk: in a bio, and so in a scatterlist and a DMA mapping. */
#include <linux/bio.h>
#include <linux/blkdev.h>
#include <linux/file.h>
#include <linux/random.h>
#include <linux/scatterlist.h>

#include "puppet.h"

#define MOST	16

#ifdef CONFIG_BLOCK
static int transfer(struct block_device *disk, blk_opf_t op, size_t n, void **objs)
{
	size_t size = objpool_cache_size(puppet_cache);
	struct bio *bio = bio_alloc(disk, n, op, GFP_KERNEL);
	int err;

	for (size_t i = 0; i < n; i++)
		__bio_add_page(bio, virt_to_page(objs[i]), size, offset_in_page(objs[i]));
	err = submit_bio_wait(bio);
	bio_put(bio);
	return err;
}

/* Write the first @n objects, read them back into the rest, and compare by a scatterlist. */
static int round_trip(struct block_device *disk, size_t n, void **objs, void *copy)
{
	size_t size = objpool_cache_size(puppet_cache);
	struct scatterlist list[MOST];
	int err;

	sg_init_table(list, n);
	for (size_t i = 0; i < n; i++) {
		get_random_bytes(objs[i], size);
		sg_set_buf(&list[i], objs[n + i], size);
	}
	err = transfer(disk, REQ_OP_WRITE, n, objs) ?: transfer(disk, REQ_OP_READ, n, objs + n);
	for (size_t i = 0; !err && i < n; i++)
		if (sg_pcopy_to_buffer(list, n, copy, size, i * size) != size ||
		    memcmp(copy, objs[i], size))
			err = -EILSEQ;
	return err;
}

static int through_disk(unsigned long n)
{
	void *objs[2 * MOST + 1];
	struct file *file;
	int err = -ENOMEM;

	if (!n || n > MOST)
		return -EINVAL;
	file = filp_open("/dev/nvme0n1", O_RDWR, 0);
	if (IS_ERR(file))
		return PTR_ERR(file);
	if (objpool_cache_alloc_bulk(puppet_cache, GFP_KERNEL, 2 * n + 1, objs)) {
		err = round_trip(I_BDEV(file->f_mapping->host), n, objs, objs[2 * n]);
		objpool_cache_free_bulk(puppet_cache, 2 * n + 1, objs);
	}
	fput(file);
	return err;
}
#endif

const struct command puppet_disk[] = {
#ifdef CONFIG_BLOCK
	{ "through-disk", through_disk, true },
#endif
	{}
};
