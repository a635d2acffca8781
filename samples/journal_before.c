// SPDX-License-Identifier: GPL-2.0

/*
 * A journal on slab, with a kmem_cache and two mempools. docs/porting.md ports it to objpool, step
 * by step, and journal_after.c is the result.
 *
 * Each record has a header, a page of data and a label of any length. A record must be writable
 * when memory is out, so its header and its page come from mempools.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/highmem.h>
#include <linux/mempool.h>
#include <linux/module.h>
#include <linux/slab.h>

#define RECORDS		1000
#define IN_FLIGHT	8

struct header {
	u64 sequence;
	u64 sum;
};

struct record {
	struct header *header;
	struct page *data;
	char *label;
	size_t label_size;
};

static struct kmem_cache *records;
static mempool_t *headers;
static mempool_t *pages;

static struct record *new_record(unsigned int sequence)
{
	struct record *record;

	record = kmem_cache_zalloc(records, GFP_KERNEL);
	if (!record)
		return NULL;
	record->label_size = 10 + sequence % 100;
	record->label = kmalloc(record->label_size, GFP_KERNEL);
	if (!record->label) {
		kmem_cache_free(records, record);
		return NULL;
	}
	memset(record->label, 'j', record->label_size);

	/* These two may sleep, and so cannot fail. */
	record->header = mempool_alloc(headers, GFP_NOIO);
	record->data = mempool_alloc(pages, GFP_NOIO);
	*record->header = (struct header){ .sequence = sequence };
	memset_page(record->data, 0, sequence, PAGE_SIZE);
	return record;
}

static void free_record(struct record *record)
{
	mempool_free(record->data, pages);
	mempool_free(record->header, headers);
	kfree(record->label);
	kfree(record);
}

/* Stands for the device: it adds up all that a record holds. */
static u64 write_record(struct record *record)
{
	const u8 *data = kmap_local_page(record->data);
	struct header *header = record->header;

	header->sum = header->sequence;
	for (size_t i = 0; i < PAGE_SIZE; i += PAGE_SIZE / 16)
		header->sum += data[i];
	kunmap_local(data);
	for (size_t i = 0; i < record->label_size; i++)
		header->sum += record->label[i];
	return header->sum;
}

static void journal_exit(void)
{
	mempool_destroy(pages);
	mempool_destroy(headers);
	kmem_cache_destroy(records);
}

static bool journal_create(void)
{
	records = KMEM_CACHE(record, 0);
	headers = mempool_create_kmalloc_pool(IN_FLIGHT, sizeof(struct header));
	pages = mempool_create_page_pool(IN_FLIGHT, 0);
	return records && headers && pages;
}

static int __init journal_init(void)
{
	u64 sum = 0;

	if (!journal_create())
		goto fail;
	for (unsigned int sequence = 0; sequence < RECORDS; sequence++) {
		struct record *record = new_record(sequence);

		if (!record)
			goto fail;
		sum += write_record(record);
		free_record(record);
	}
	pr_info("%d records, sum %llu\n", RECORDS, sum);
	return 0;
fail:
	journal_exit();
	return -ENOMEM;
}

module_init(journal_init);
module_exit(journal_exit);
MODULE_DESCRIPTION("objpool sample: a module before its port");
MODULE_LICENSE("GPL");
