/* SPDX-License-Identifier: GPL-2.0 */
/* One allocation or free: the order in which the layers below are asked. */
#ifndef OBJPOOL_CALLS_H
#define OBJPOOL_CALLS_H

#include <linux/gfp.h>
#include <linux/hardirq.h>

struct objpool_cache;

/* Whether the kernel's allocators may be called here, with @gfp. */
static inline bool objpool_may_grow(gfp_t gfp)
{
	if (IS_ENABLED(CONFIG_PREEMPT_RT) && !preemptible())
		return false;
	return (gfp & __GFP_RECLAIM) && !in_nmi();
}

/* alloc.c */
void *objpool_alloc_sized(struct objpool_cache *cache, gfp_t gfp, size_t size, unsigned long ip);
bool objpool_gfp_ok(struct objpool_cache *cache, gfp_t gfp);

/* free.c */
bool objpool_free_sized(struct objpool_cache *cache, void *obj, size_t size, unsigned long ip);

#endif /* OBJPOOL_CALLS_H */
