// SPDX-License-Identifier: GPL-2.0

/* The names of caches, and the lists of names that module parameters hold. */

#include <linux/export.h>
#include <linux/slab.h>
#include <linux/string_helpers.h>

#include "name.h"
#include "report.h"

/**
 * objpool_escape_name() - copy a name so that it is one field in the table or in a log line
 * @name: the caller's name, which may be NULL or too long
 * @max_len: the most bytes that @name may have
 * @kind: what is being named, such as "cache", for the log
 *
 * Context: Process context; sleeps.
 * Return: A copy from kmalloc(), with spaces, backslashes and unprintable bytes escaped. Or NULL,
 * after a log line that says why the @kind cannot be created.
 */
char *objpool_escape_name(const char *name, size_t max_len, const char *kind)
{
	const unsigned int how = ESCAPE_OCTAL | ESCAPE_NAP | ESCAPE_APPEND;
	char *copy;
	int len;

	if (!name || !*name) {
		pr_err("cannot create a %s: it has no name\n", kind);
		return NULL;
	}
	if (strnlen(name, max_len + 1) > max_len) {
		pr_err("cannot create a %s: its name is longer than %zu bytes\n", kind, max_len);
		return NULL;
	}

	len = string_escape_str(name, NULL, 0, how, " \\");
	copy = kzalloc(len + 1, GFP_KERNEL | __GFP_NOWARN);
	if (copy)
		string_escape_str(name, copy, len, how, " \\");
	else
		pr_err("cannot create a %s: no memory\n", kind);
	return copy;
}
EXPORT_SYMBOL_GPL(objpool_escape_name);

/* Whether the @len bytes at @word are @name, or a prefix of it and a '*'. Case is ignored. */
static bool matches(const char *word, size_t len, const char *name)
{
	if (word[len - 1] == '*')
		return !strncasecmp(word, name, len - 1);
	return strlen(name) == len && !strncasecmp(word, name, len);
}

/**
 * objpool_is_named() - tell whether a list names a cache
 * @list: names and prefixes that end in '*', with commas or spaces between them
 * @name: the cache's name, as the table shows it
 *
 * Context: Any.
 * Return: True if it does.
 */
bool objpool_is_named(const char *list, const char *name)
{
	while (*list) {
		size_t len = strcspn(list, ", \t\n");

		if (len && matches(list, len, name))
			return true;
		list += len ?: 1;
	}
	return false;
}
EXPORT_SYMBOL_GPL(objpool_is_named);
