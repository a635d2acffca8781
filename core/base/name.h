/* SPDX-License-Identifier: GPL-2.0 */
/* The names of caches, and the lists of names that module parameters hold. */
#ifndef OBJPOOL_NAME_H
#define OBJPOOL_NAME_H

#include <linux/types.h>

/* The bytes in such a list */
#define OBJPOOL_NAMES_SIZE	1024

char *objpool_escape_name(const char *name, size_t max_len, const char *kind);
bool objpool_is_named(const char *list, const char *name);

#endif /* OBJPOOL_NAME_H */
