/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What objpool.ko exports for objpool_dropin.ko. This is not API.
 *
 * A shared cache is a cache in front of a kmem_cache that other code may call directly too. It
 * keeps objects that are freed to it, and hands those out again. It never grows: when it has no
 * object, the drop-in passes the call on to slab. So a shared cache need not know which objects are
 * out, and never has to reclaim or wait. Each function here is legal in any context in which the
 * slab function that it replaces is.
 *
 * Objects may flow one way for a long time: while a module builds a table, or because the rest of
 * the kernel frees what the module allocates, or the reverse. Each call then misses the magazine,
 * and to find each time that the node cannot help would cost as much as slab's own call. So the
 * slow path, when it finds that, gives the CPU a magazine's worth of "passes". A call that misses
 * the magazine and has a pass goes straight to slab.
 */
#ifndef OBJPOOL_CORE_DROPIN_H
#define OBJPOOL_CORE_DROPIN_H

#include "cache.h"

/* front/cache.c */
struct objpool_cache *objpool_shared_create(const char *name, struct kmem_cache *slab,
					    enum objpool_sharing sharing, const void *owner);
bool objpool_debug_is_on(void);

/* reclaim/release.c */
void objpool_shared_set_direct(struct objpool_cache *cache, bool direct);

/* calls/shared.c */
int objpool_shared_alloc(struct objpool_cache *cache, gfp_t gfp, int node, size_t n, void **objs,
			 unsigned long ip);
void objpool_shared_note_allocs(struct objpool_cache *cache, size_t n, void *const *objs,
				unsigned long ip);
bool objpool_shared_free(struct objpool_cache *cache, void *obj, bool may_keep, unsigned long ip);
bool objpool_shared_pass_free(struct objpool_cache *cache, void *obj, unsigned long ip);

/*
 * This CPU's magazine, for the sake of its passes. Those are read and written without taking the
 * magazine out of its seat, since a race can only gain or lose a few.
 */
static __always_inline struct objpool_mag *objpool_mag_here(struct objpool_cache *cache)
{
	return this_cpu_read(cache->cpus->seat.own);
}

/* Use up one of a magazine's @passes, or return false if there is none. */
static __always_inline bool objpool_use_pass(u8 *passes)
{
	u8 left = READ_ONCE(*passes);

	if (left)
		WRITE_ONCE(*passes, left - 1);
	return left;
}

#endif /* OBJPOOL_CORE_DROPIN_H */
