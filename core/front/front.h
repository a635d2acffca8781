/* SPDX-License-Identifier: GPL-2.0 */
/* The life of a cache, and what people see of it. */
#ifndef OBJPOOL_FRONT_H
#define OBJPOOL_FRONT_H

#include <linux/xarray.h>

#include "../cache.h"

#define OBJPOOL_HEAP_CLASSES	36

/*
 * A class is made by its first allocation. Until then the map leads to @own, the
 * cache that stands for the heap itself. That has no slabs and no magazines, but a
 * name, a row, and the counts of large objects.
 */
struct objpool_heap {
	struct objpool_heap_map map;
	struct objpool_cache *own;
	struct objpool_cache *classes[OBJPOOL_HEAP_CLASSES];
	atomic_t refused[OBJPOOL_HEAP_CLASSES];	/* calls that could not make the class */
	struct objpool_pending pending;
	struct work_struct work;		/* makes those classes, and all their files */

	struct objpool_quota bytes ____cacheline_aligned_in_smp;	/* if there is a limit */
	struct xarray sizes;			/* in debug mode, of the large objects */
};

/* heap.c */
void objpool_heap_teardown(struct objpool_heap *heap);

/* large.c */
void *objpool_large_alloc(struct objpool_heap *heap, size_t size, gfp_t gfp);
void objpool_large_free(struct objpool_heap *heap, void *obj, size_t size, unsigned long ip);
size_t objpool_large_size(struct objpool_heap *heap, void *obj);

/* life.c */
struct objpool_cache *objpool_build(const char *name, size_t size,
				    const struct objpool_cache_args *args,
				    struct objpool_heap *heap, gfp_t gfp);
struct objpool_cache *objpool_create(const char *name, size_t size,
				     const struct objpool_cache_args *args,
				     struct objpool_heap *heap, const void *owner);
bool objpool_publish(struct objpool_cache *cache, struct objpool_cache **place);
void objpool_destroy_prime_lockdep(void);
void objpool_might_destroy(void);
bool objpool_cache_shut_down(struct objpool_cache *cache, bool keep);
void objpool_cache_teardown(struct objpool_cache *cache);
void objpool_adopt(struct objpool_cache *cache, struct module *mod);
bool objpool_orphan(struct objpool_cache *cache, struct module *mod);

/* cgroup.c */
int objpool_memcg_init(void);
void objpool_memcg_exit(void);
int objpool_memcg_register(struct objpool_cache *cache);
void objpool_memcg_unregister(struct objpool_cache *cache);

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
