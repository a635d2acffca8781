/* SPDX-License-Identifier: GPL-2.0 */
/* The life of a cache, and what people see of it. */
#ifndef OBJPOOL_FRONT_H
#define OBJPOOL_FRONT_H

#include "../cache.h"

/* life.c */
struct objpool_cache *objpool_create(const char *name, size_t size,
				     const struct objpool_cache_args *args,
				     struct objpool_heap *heap, struct objpool_quota *bytes);
bool objpool_orphan(struct objpool_cache *cache, struct module *mod);

/* debugfs.c */
#ifdef CONFIG_DEBUG_FS
void objpool_debugfs_init(void);
void objpool_debugfs_exit(void);
void objpool_debugfs_add(struct objpool_cache *cache);
#else
static inline void objpool_debugfs_init(void) { }
static inline void objpool_debugfs_exit(void) { }
static inline void objpool_debugfs_add(struct objpool_cache *cache) { }
#endif

#endif /* OBJPOOL_FRONT_H */
