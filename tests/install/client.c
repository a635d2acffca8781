// SPDX-License-Identifier: GPL-2.0
/* Holds one object of objpool's own API. */
#include <linux/module.h>

#include <objpool.h>

static struct objpool_cache *cache;
static void *object;

static int __init client_init(void)
{
	cache = objpool_cache_create("my client", 40, NULL);
	if (!cache)
		return -ENOMEM;
	object = objpool_cache_alloc(cache, GFP_KERNEL | __GFP_NOFAIL);
	return 0;
}

static void __exit client_exit(void)
{
	objpool_cache_free(cache, object);
	objpool_cache_destroy(cache);
}

module_init(client_init);
module_exit(client_exit);
MODULE_DESCRIPTION("A client of the installed objpool");
MODULE_LICENSE("GPL");
