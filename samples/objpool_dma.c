// SPDX-License-Identifier: GPL-2.0
/*
 * A store of one's own: a device's descriptors, from a dma_pool.
 *
 * The cache adds what a dma_pool lacks: a reserve, a limit, and calls under a
 * raw spinlock. The store is opaque, so objpool never writes to a descriptor,
 * and each keeps its bus address while it is free.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/dma-mapping.h>
#include <linux/dmapool.h>
#include <linux/module.h>
#include <linux/platform_device.h>

#include "objpool.h"

#define CHAIN_LENGTH	8
#define QUEUE_DEPTH	64
#define CHAINS		100

struct descriptor {
	__le64 next;		/* for the device: the bus address of the next one, or 0 */
	dma_addr_t address;	/* for the driver: that of this one */
};

static struct platform_device *device;
static struct dma_pool *coherent;
static struct objpool_cache *descriptors;
static DEFINE_RAW_SPINLOCK(queue_lock);

static size_t get_descriptors(void *pool, gfp_t gfp, size_t n, void **objs)
{
	size_t got;

	for (got = 0; got < n; got++) {
		dma_addr_t address;
		struct descriptor *desc = dma_pool_alloc(pool, gfp, &address);

		if (!desc)
			break;
		desc->address = address;
		objs[got] = desc;
	}
	return got;
}

static void put_descriptors(void *pool, size_t n, void **objs)
{
	while (n--) {
		struct descriptor *desc = objs[n];

		dma_pool_free(pool, desc, desc->address);
	}
}

static const struct objpool_store descriptor_store = {
	.get = get_descriptors,
	.put = put_descriptors,
	.opaque = true,
};

/* Follow bus addresses from @next, as the device would, and count the descriptors. */
static unsigned int device_walk(void **chain, dma_addr_t next)
{
	unsigned int i;

	for (i = 0; next && i < CHAIN_LENGTH; i++) {
		struct descriptor *desc = chain[i];

		if (desc->address != next)
			break;
		next = le64_to_cpu(desc->next);
	}
	return i;
}

/* Link a chain, and return whether the device got to its end. */
static bool submit_chain(void)
{
	void *chain[CHAIN_LENGTH];
	dma_addr_t head = 0;
	bool whole = false;
	int i;

	raw_spin_lock_irq(&queue_lock);
	if (objpool_cache_alloc_bulk(descriptors, OBJPOOL_GFP_ANY, CHAIN_LENGTH, chain)) {
		for (i = CHAIN_LENGTH - 1; i >= 0; i--) {
			struct descriptor *desc = chain[i];

			desc->next = cpu_to_le64(head);
			head = desc->address;
		}
		whole = device_walk(chain, head) == CHAIN_LENGTH;
		objpool_cache_free_bulk(descriptors, CHAIN_LENGTH, chain);
	}
	raw_spin_unlock_irq(&queue_lock);
	return whole;
}

static int submit_chains(void)
{
	unsigned int i, broken = 0;

	for (i = 0; i < CHAINS; i++)
		if (!submit_chain())
			broken++;
	pr_info("%u chains submitted, %u broken\n", CHAINS, broken);
	return broken ? -EIO : 0;
}

/* The cache goes first: it puts every descriptor back. */
static void dma_exit(void)
{
	objpool_cache_destroy(descriptors);
	dma_pool_destroy(coherent);
	platform_device_unregister(device);
}

static int __init dma_init(void)
{
	struct platform_device_info info = { .name = KBUILD_MODNAME, .dma_mask = DMA_BIT_MASK(32) };
	struct objpool_cache_args args = {
		.store = &descriptor_store,
		.reserve = CHAIN_LENGTH,
		.limit = QUEUE_DEPTH,
	};
	int err;

	device = platform_device_register_full(&info);
	if (IS_ERR(device))
		return PTR_ERR(device);

	coherent = dma_pool_create(KBUILD_MODNAME, &device->dev, sizeof(struct descriptor), 16, 0);
	args.data = coherent;
	if (coherent)
		descriptors = objpool_cache_create("descriptor", sizeof(struct descriptor), &args);
	err = descriptors ? submit_chains() : -ENOMEM;
	if (err)
		dma_exit();
	return err;
}

module_init(dma_init);
module_exit(dma_exit);
MODULE_DESCRIPTION("objpool sample: a store over a dma_pool");
MODULE_LICENSE("GPL");
