// SPDX-License-Identifier: GPL-2.0
/* Memory that is added while objpool is loaded. */
#include <linux/io.h>
#include <linux/memory_hotplug.h>
#include <linux/mm.h>

#include "puppet.h"

static phys_addr_t added_from;

/* Add the @n MiB that follow the end of memory. The boot must have left them out, with mem=. */
static int add_rest(unsigned long n)
{
	added_from = PFN_PHYS(node_end_pfn(0));
#ifdef CONFIG_MEMORY_HOTPLUG
	return add_memory(0, added_from, (u64)n << 20, MHP_NONE);
#else
	return -EOPNOTSUPP;
#endif
}

/* Hold @n objects, and fail unless the last one lies in the added memory. */
static int alloc_added(unsigned long n)
{
	void *obj = NULL;

	while (n--) {
		obj = take_object(puppet_cache);
		if (!puppet_hold(obj))
			return -ENOMEM;
	}
	return obj && virt_to_phys(obj) >= added_from ? 0 : -ERANGE;
}

const struct command puppet_hotplug[] = {
	{ "add-rest", add_rest },
	{ "alloc-added", alloc_added, true },
	{}
};
