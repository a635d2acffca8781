/* SPDX-License-Identifier: GPL-2.0 */
/* One allocation or free: the order in which the layers below are asked. For the layers above. */
#ifndef OBJPOOL_CALLS_H
#define OBJPOOL_CALLS_H

#include "../cache.h"

/* alloc.c */
void *objpool_alloc_sized(struct objpool_cache *cache, gfp_t gfp, size_t size, unsigned long ip);
bool objpool_gfp_ok(struct objpool_cache *cache, gfp_t gfp);

/* wait.c */
bool objpool_serve_waiters(struct objpool_cache *cache);

/* free_rcu.c */
int objpool_rcu_create(struct objpool_cache *cache, gfp_t gfp);
void objpool_rcu_destroy(struct objpool_cache *cache);
void objpool_rcu_flush(struct objpool_cache *cache);
void objpool_rcu_throttle(struct objpool_cache *cache);
unsigned long objpool_rcu_backlog(struct objpool_cache *cache);

/* free_quick.c */
void objpool_free_many(struct objpool_cache *cache, size_t n, void **objs, unsigned long ip);

/* free_direct.c */
void objpool_free_direct(struct objpool_cache *cache, void *obj, unsigned int slow,
			 unsigned long ip);
void objpool_free_direct_bulk(struct objpool_cache *cache, size_t n, void **objs, unsigned long ip);

/* free.c */
int objpool_check_free(struct objpool_cache *cache, void *obj, size_t size, unsigned long ip);
void objpool_free_sized(struct objpool_cache *cache, void *obj, size_t size, unsigned long ip);
void objpool_free_checked(struct objpool_cache *cache, void *obj, int nid, unsigned long ip);
void objpool_free_retired(struct objpool_cache *cache, void *obj);

#endif /* OBJPOOL_CALLS_H */
