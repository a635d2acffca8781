// SPDX-License-Identifier: GPL-2.0

/* make test-builds compiles this with the drop-in header, and looks at what it imports. */
#include <linux/module.h>
#include <linux/slab.h>

static int __init client_init(void)
{
	struct kmem_cache *cache = kmem_cache_create("client", 40, 0, OBJPOOL_DROPIN_KEEP, NULL);

	kfree(kmem_cache_alloc(cache, GFP_KERNEL));
	kfree(kmemdup(cache, 8, GFP_KERNEL));
	kmem_cache_destroy(cache);
	return 0;
}
module_init(client_init);

MODULE_DESCRIPTION("A client of the drop-in header");
MODULE_LICENSE("GPL");
