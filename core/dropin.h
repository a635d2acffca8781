/* SPDX-License-Identifier: GPL-2.0 */
/* What objpool.ko exports for objpool_dropin.ko. This is not API. */
#ifndef OBJPOOL_CORE_DROPIN_H
#define OBJPOOL_CORE_DROPIN_H

#include "../objpool.h"

/**
 * objpool_alloc_for() - get an object on behalf of another caller
 * @cache: the cache
 * @gfp: as for objpool_cache_alloc_node()
 * @node: as for objpool_cache_alloc_node()
 * @ip: the call site that debug mode and tracing are to show
 *
 * Context: As objpool_cache_alloc().
 * Return: The object, or NULL.
 */
void *objpool_alloc_for(struct objpool_cache *cache, gfp_t gfp, int node, unsigned long ip);

/**
 * objpool_injects_failures() - tell whether fail_nth or fail_every is set
 * @cache: the cache
 *
 * Context: Any.
 * Return: True if the next allocation may be made to fail.
 */
bool objpool_injects_failures(struct objpool_cache *cache);

#endif /* OBJPOOL_CORE_DROPIN_H */
