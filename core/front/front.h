/* SPDX-License-Identifier: GPL-2.0 */
/* The top layer: creating, resizing, walking and destroying caches, heaps, workers and debugfs. */
#ifndef OBJPOOL_FRONT_H
#define OBJPOOL_FRONT_H

#include "../cache.h"

/* heap.c */
void objpool_heap_teardown(struct objpool_heap *heap);

/* cache.c */
struct objpool_cache *objpool_build(const char *name, size_t size,
				    const struct objpool_cache_args *args,
				    struct objpool_heap *heap, enum objpool_sharing sharing,
				    gfp_t gfp);
struct objpool_cache *objpool_create(const char *name, size_t size,
				     const struct objpool_cache_args *args,
				     struct objpool_heap *heap, enum objpool_sharing sharing,
				     const void *owner);
bool objpool_publish(struct objpool_cache *cache, struct objpool_cache **place);
void objpool_destroy_prime_lockdep(void);
void objpool_might_destroy(void);
bool objpool_cache_shut_down(struct objpool_cache *cache, bool keep);
void objpool_cache_teardown(struct objpool_cache *cache);
void objpool_adopt(struct objpool_cache *cache, struct module *mod);
bool objpool_orphan(struct objpool_cache *cache, struct module *mod);

/* walk.c */
unsigned long objpool_walk_begin(struct objpool_cache *cache);
void objpool_walk_end(struct objpool_cache *cache);

/* async.c */
int objpool_workers_create(struct objpool_cache *cache, gfp_t gfp);
void objpool_workers_adapt(struct objpool_cache *cache);
void objpool_workers_stop(struct objpool_cache *cache);
void objpool_workers_destroy(struct objpool_cache *cache);
bool objpool_fill_reserve(struct objpool_cache *cache, gfp_t gfp);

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
