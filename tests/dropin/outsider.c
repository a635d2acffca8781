// SPDX-License-Identifier: GPL-2.0
/* The rest of the kernel: Kbuild compiles this module without objpool_dropin.h. */

#include <linux/module.h>

#include "outsider.h"

#ifdef OBJPOOL_DROPIN_KEEP
#error "this file tests nothing if it is built with the header"
#endif

static struct kmem_cache *create(const char *name, unsigned int size, slab_flags_t flags)
{
	return kmem_cache_create(name, size, 0, flags, NULL);
}

static void *alloc(struct kmem_cache *cache, gfp_t gfp)
{
	return kmem_cache_alloc(cache, gfp);
}

static bool alloc_bulk(struct kmem_cache *cache, size_t n, void **objs)
{
	return kmem_cache_alloc_bulk(cache, GFP_KERNEL, n, objs);
}

static void *kmalloc_any(size_t size, gfp_t gfp)
{
	return kmalloc(size, gfp);
}

static mempool_t *create_mempool(int reserve, struct kmem_cache *cache)
{
	return mempool_create_slab_pool(reserve, cache);
}

const struct outsider objpool_outsider = {
	.create = create,
	.destroy = kmem_cache_destroy,
	.shrink = kmem_cache_shrink,
	.size = kmem_cache_size,
	.alloc = alloc,
	.free = kmem_cache_free,
	.alloc_bulk = alloc_bulk,
	.free_bulk = kmem_cache_free_bulk,
	.kmalloc_any = kmalloc_any,
	.free_by_address = kfree,
	.create_mempool = create_mempool,
};
EXPORT_SYMBOL_GPL(objpool_outsider);

MODULE_DESCRIPTION("Uses slab without objpool_dropin.h, for its tests");
MODULE_LICENSE("GPL");
