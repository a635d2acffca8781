/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What objpool.ko exports for objpool_dropin.ko. This is not API.
 *
 * A shared cache is a cache in front of a kmem_cache that other code may call directly too. It
 * serves only the calls that it can serve cheaply, and the drop-in passes the rest on to slab. So a
 * shared cache need not know which objects are out, and never has to reclaim or wait. Each function
 * here is legal in any context in which the slab function that it replaces is.
 */
#ifndef OBJPOOL_CORE_DROPIN_H
#define OBJPOOL_CORE_DROPIN_H

#include "cache.h"

/* front/cache.c */
struct objpool_cache *objpool_shared_create(const char *name, struct kmem_cache *slab,
					    const void *owner);
bool objpool_debug_is_on(void);

/* calls/shared.c */
int objpool_shared_alloc(struct objpool_cache *cache, gfp_t gfp, int node, size_t n, void **objs,
			 unsigned long ip);
void objpool_shared_note_allocs(struct objpool_cache *cache, size_t n, void *const *objs,
				unsigned long ip);
bool objpool_shared_free(struct objpool_cache *cache, void *obj, unsigned long ip);
bool objpool_shared_pass_free(struct objpool_cache *cache, void *obj, unsigned long ip);

#endif /* OBJPOOL_CORE_DROPIN_H */
