/* SPDX-License-Identifier: GPL-2.0 */
/* Slab's calls, as made by a module that was built without objpool_dropin.h. */
#ifndef OBJPOOL_DROPIN_OUTSIDER_H
#define OBJPOOL_DROPIN_OUTSIDER_H

#include <linux/mempool.h>
#include <linux/slab.h>

struct outsider {
	struct kmem_cache *(*create)(const char *name, unsigned int size, slab_flags_t flags);
	void (*destroy)(struct kmem_cache *cache);
	int (*shrink)(struct kmem_cache *cache);
	unsigned int (*size)(struct kmem_cache *cache);
	void *(*alloc)(struct kmem_cache *cache, gfp_t gfp);
	void (*free)(struct kmem_cache *cache, void *obj);
	bool (*alloc_bulk)(struct kmem_cache *cache, size_t n, void **objs);
	void (*free_bulk)(struct kmem_cache *cache, size_t n, void **objs);
	void *(*kmalloc_any)(size_t size, gfp_t gfp);
	void (*free_by_address)(const void *obj);
	mempool_t *(*create_mempool)(int reserve, struct kmem_cache *cache);
};

extern const struct outsider objpool_outsider;

#endif /* OBJPOOL_DROPIN_OUTSIDER_H */
