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

/* shared.c */
void objpool_shared_forget_charges(struct objpool_cache *cache);

/* stats.c */
void objpool_note_failure(struct objpool_cache *cache, enum objpool_failure why, unsigned long ip);
unsigned long objpool_raise_peak(struct objpool_cache *cache, long pages);
void __objpool_note_peak(struct objpool_cache *cache);

/*
 * Call this before the cache may give memory back, to keep its peak_pages.
 *
 * To add up a cache's pages reads from each node, and with a store from each CPU, which is too dear
 * for every growth. But a peak is lost only when memory leaves the cache, so we look then.
 *
 * A cache that one CPU fills while another empties it grows with every batch. So with a store we
 * look only once in a jiffy, and leave has_grown set for the first call in a later one.
 */
static inline void objpool_note_peak(struct objpool_cache *cache)
{
	unsigned long now;

	if (likely(!READ_ONCE(cache->has_grown)))
		return;
	/* On a 32-bit machine, time_after() would be wrong once the last look is 25 days ago. */
	now = jiffies;
	if (READ_ONCE(cache->peak_noted_at) != now)
		__objpool_note_peak(cache);
}

#endif /* OBJPOOL_CALLS_H */
