// SPDX-License-Identifier: GPL-2.0
/*
 * objpool_dropin.ko, which has the functions that objpool_dropin.h redirects a module's calls to.
 */
#include "internal.h"

#include <linux/module.h>

/* The module that is unloading may have had its kmem_cache destroyed by code that we do not see. */
static int module_event(struct notifier_block *block, unsigned long state, void *mod)
{
	if (state == MODULE_STATE_GOING)
		dropin_end_abandoned();
	return NOTIFY_DONE;
}

/* Called before objpool.ko's notifier, which would report an abandoned cache as left behind. */
static struct notifier_block module_notifier = { .notifier_call = module_event, .priority = 1 };

static void end_caches(void)
{
	dropin_rcu_exit();
	dropin_end_all();
	dropin_table_exit();
}

static int __init dropin_init(void)
{
	int err;

	dropin_table_init();
	err = dropin_rcu_init() ?: dropin_find_users() ?: dropin_kmalloc_init() ?:
	      register_module_notifier(&module_notifier);
	if (err)
		end_caches();
	return err;
}

static void __exit dropin_exit(void)
{
	unregister_module_notifier(&module_notifier);
	end_caches();
}

module_init(dropin_init);
module_exit(dropin_exit);

MODULE_DESCRIPTION("Puts objpool before the slab caches of modules built with objpool_dropin.h");
MODULE_LICENSE("GPL");
MODULE_VERSION(OBJPOOL_VERSION_STRING);
