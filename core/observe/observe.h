/* SPDX-License-Identifier: GPL-2.0 */
/* The hooks for debug mode, the sanitizers and tracing. */
#ifndef OBJPOOL_OBSERVE_H
#define OBJPOOL_OBSERVE_H

#include "../cache.h"

/* This kernel has a checker that must be told of every allocation and free. */
#define OBJPOOL_SANITIZED (IS_ENABLED(CONFIG_KASAN_GENERIC) || IS_ENABLED(CONFIG_KMSAN) || \
			   IS_ENABLED(CONFIG_DEBUG_KMEMLEAK))

/* hooks.c */
void objpool_hooks_init(struct objpool_cache *cache);
void objpool_hook_alloc(struct objpool_cache *cache, void *obj, size_t size, gfp_t gfp,
			unsigned long ip);
bool objpool_hook_free(struct objpool_cache *cache, void *obj, size_t size, unsigned long ip);
void objpool_hook_array(struct objpool_cache *cache, void *array);
void objpool_hook_grow(struct objpool_slab *slab, gfp_t gfp);
void objpool_hook_destroy_slot(struct objpool_slab *slab, void *obj);
void objpool_hook_release(struct objpool_slab *slab);

/* trace.c */
void objpool_trace_update(struct objpool_cache *cache);
void objpool_trace_free(struct objpool_cache *cache, void *obj, unsigned long ip);
void objpool_trace_failure(struct objpool_cache *cache, enum objpool_failure why, unsigned long ip);

/* debug.c */
struct objpool_track *objpool_track_of(struct objpool_slab *slab, const void *addr);
struct objpool_slab *objpool_vet_free(struct objpool_cache *cache, void *obj, size_t size,
				      unsigned long ip);
bool objpool_debug_is_live(struct objpool_cache *cache, const void *obj);
void objpool_debug_new_slot(struct objpool_slab *slab, void *obj);
void objpool_debug_check_slot(struct objpool_slab *slab, void *obj);
void objpool_debug_alloc(void *obj, size_t size, unsigned long ip);
bool objpool_debug_retire(struct objpool_slab *slab, void *obj, size_t size, unsigned long ip);
void objpool_debug_free(struct objpool_slab *slab, void *obj);

#endif /* OBJPOOL_OBSERVE_H */
