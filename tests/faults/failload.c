// SPDX-License-Identifier: GPL-2.0
/*
 * Fails the Nth allocation of objpool.ko's loading. /proc/self/fail-nth could
 * too, but only after counting through all that insmod does before.
 */
#include <linux/module.h>
#include <linux/sched.h>

static unsigned int nth;
module_param(nth, uint, 0644);
MODULE_PARM_DESC(nth, "The allocation to fail, or 0");

static bool injected;
module_param(injected, bool, 0444);
MODULE_PARM_DESC(injected, "Whether the last load made that many");

static int on_module(struct notifier_block *nb, unsigned long state, void *data)
{
	static bool armed;
	struct module *module = data;

	if (strcmp(module->name, "objpool"))
		return NOTIFY_DONE;
	if (armed)
		injected = !xchg(&current->fail_nth, 0);
	/* Every time, since busybox's insmod tries again after a failure. */
	armed = nth && state == MODULE_STATE_COMING;
	if (armed)
		current->fail_nth = nth;
	return NOTIFY_OK;
}

/* Last, so that the kernel's own notifiers have had their memory. */
static struct notifier_block notifier = { .notifier_call = on_module, .priority = INT_MIN };

static int __init failload_init(void)
{
	return register_module_notifier(&notifier);
}
module_init(failload_init);

static void __exit failload_exit(void)
{
	unregister_module_notifier(&notifier);
}
module_exit(failload_exit);

MODULE_DESCRIPTION("Fails one allocation while objpool loads");
MODULE_LICENSE("GPL");
