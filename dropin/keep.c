// SPDX-License-Identifier: GPL-2.0
/* The list of caches to leave on slab. */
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
