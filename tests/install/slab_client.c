// SPDX-License-Identifier: GPL-2.0
/* Holds one object of a kmem_cache, which the drop-in header moves to objpool. */
#include <linux/module.h>
#include <linux/slab.h>

static struct kmem_cache *cache;
static void *object;

static int __init slab_client_init(void)
{
	cache = kmem_cache_create("slab_client", 40, 0, 0, NULL);
	if (!cache)
		return -ENOMEM;
	object = kmem_cache_alloc(cache, GFP_KERNEL | __GFP_NOFAIL);
	return 0;
}

static void __exit slab_client_exit(void)
{
	kmem_cache_free(cache, object);
	kmem_cache_destroy(cache);
}

module_init(slab_client_init);
module_exit(slab_client_exit);
MODULE_DESCRIPTION("A client of the installed drop-in header");
MODULE_LICENSE("GPL");
