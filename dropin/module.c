// SPDX-License-Identifier: GPL-2.0
/* The run-time half of objpool_dropin.h: load, unload and the list of caches to keep. */
#include "internal.h"

#include <linux/module.h>

#define SEPARATORS	", \t\n"

static char keep[1024];
module_param_string(keep, keep, sizeof(keep), 0644);
MODULE_PARM_DESC(keep, "Caches to leave on slab: name,name,prefix*");

static bool matches(const char *word, size_t len, const char *name)
{
	if (word[len - 1] == '*')
		return !strncasecmp(word, name, len - 1);
	return strlen(name) == len && !strncasecmp(word, name, len);
}

static bool is_listed(const char *word, const char *name)
{
	bool found = false;
	size_t len;

	while (*word && !found) {
		len = strcspn(word, SEPARATORS);
		found = len && matches(word, len, name);
		word += len ?: 1;
	}
	return found;
}

bool dropin_is_kept(const char *name)
{
	bool found;

	kernel_param_lock(THIS_MODULE);
	found = is_listed(keep, name);
	kernel_param_unlock(THIS_MODULE);
	return found;
}

/* The caches of the kernel's own modules whose handle reaches other code. */
bool dropin_is_shared(const char *name)
{
	return is_listed("cifs_io_* dccp_bind* drbd_al drbd_bm ip6_dst_cache jbd2_inode", name);
}

static int __init dropin_init(void)
{
	return dropin_rcu_init();
}

static void __exit dropin_exit(void)
{
	dropin_rcu_exit();
}

module_init(dropin_init);
module_exit(dropin_exit);

MODULE_DESCRIPTION("Serves the slab caches of modules built with objpool_dropin.h from objpool");
MODULE_LICENSE("GPL");
MODULE_VERSION(OBJPOOL_VERSION);
