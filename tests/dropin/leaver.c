// SPDX-License-Identifier: GPL-2.0
/* A module that destroys neither the cache that its init made, nor the one that it made later. */
#include <linux/module.h>
#include <linux/slab.h>

static int make_later(const char *value, const struct kernel_param *kp)
{
	return kmem_cache_create("left_later", 40, 0, 0, NULL) ? 0 : -ENOMEM;
}
module_param_call(make_later, make_later, NULL, NULL, 0200);

static int __init leaver_init(void)
{
	return kmem_cache_create("left_from_init", 40, 0, 0, NULL) ? 0 : -ENOMEM;
}

static void __exit leaver_exit(void)
{
}

module_init(leaver_init);
module_exit(leaver_exit);
MODULE_DESCRIPTION("Leaves caches behind, through objpool_dropin.h");
MODULE_LICENSE("GPL");
