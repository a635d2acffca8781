/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What objpool.ko exports for objpool_dropin.ko. This is not API.
 *
 * A shared cache is one over the slab store whose kmem_cache others call too. It
 * only ever offers what is cheap, and leaves the rest to slab, so it needs to know
 * neither who has its objects nor how to fail. All of these are legal wherever
 * the call of slab's that they stand before is.
 */
#ifndef OBJPOOL_CORE_DROPIN_H
#define OBJPOOL_CORE_DROPIN_H

#include "cache.h"

/* life.c */
struct objpool_cache *objpool_shared_create(const char *name, struct kmem_cache *slab,
					    const void *owner);
bool objpool_debug_is_on(void);

/* shared.c */
int objpool_shared_alloc(struct objpool_cache *cache, gfp_t gfp, int node, size_t n, void **objs,
			 unsigned long ip);
void objpool_shared_note_allocs(struct objpool_cache *cache, size_t n, void *const *objs,
				unsigned long ip);
bool objpool_shared_free(struct objpool_cache *cache, void *obj, unsigned long ip);
bool objpool_shared_pass_free(struct objpool_cache *cache, void *obj, unsigned long ip);

#endif /* OBJPOOL_CORE_DROPIN_H */
