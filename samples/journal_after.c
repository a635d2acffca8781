// SPDX-License-Identifier: GPL-2.0

/*
 * journal_before.c, ported to objpool. docs/porting.md goes through each change.
 *
 * Each record has a header, a page of data and a label of any length. A record must be writable
 * when memory is out, so its header and its page come from caches with a reserve.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/highmem.h>
#include <linux/module.h>

#include <objpool.h>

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

static struct objpool_cache *records;
static struct objpool_cache *headers;
static struct objpool_cache *pages;
static struct objpool_heap *labels;

static struct record *new_record(unsigned int sequence)
{
	struct record *record;

	record = objpool_cache_zalloc(records, GFP_KERNEL);
	if (!record)
		return NULL;
	record->label_size = 10 + sequence % 100;
	record->label = objpool_heap_alloc(labels, record->label_size, GFP_KERNEL);
	if (!record->label) {
		objpool_cache_free(records, record);
		return NULL;
	}
	memset(record->label, 'j', record->label_size);

	/* These two may sleep, and so cannot fail. */
	record->header = objpool_cache_alloc(headers, GFP_NOIO);
	record->data = objpool_cache_alloc(pages, GFP_NOIO);
	*record->header = (struct header){ .sequence = sequence };
	memset_page(record->data, 0, sequence, PAGE_SIZE);
	return record;
}

static void free_record(struct record *record)
{
	objpool_cache_free(pages, record->data);
	objpool_cache_free(headers, record->header);
	objpool_heap_free(labels, record->label, record->label_size);
	objpool_cache_free(records, record);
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
	objpool_heap_destroy(labels);
	objpool_cache_destroy(pages);
	objpool_cache_destroy(headers);
	objpool_cache_destroy(records);
}

static bool journal_create(void)
{
	const struct objpool_cache_args reserved = { .reserve = IN_FLIGHT };
	const struct objpool_cache_args page_pool = {
		.store = &objpool_struct_page_store, .reserve = IN_FLIGHT,
	};

	records = OBJPOOL_CACHE(record, NULL);
	headers = OBJPOOL_CACHE(header, &reserved);
	pages = objpool_cache_create("record_data", PAGE_SIZE, &page_pool);
	labels = objpool_heap_create("label", NULL);
	return records && headers && pages && labels;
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
MODULE_DESCRIPTION("objpool sample: a module after its port");
MODULE_LICENSE("GPL");
