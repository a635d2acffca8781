/* SPDX-License-Identifier: GPL-2.0 */
/* One allocation or free: the order in which the layers below are asked. */
#ifndef OBJPOOL_CALLS_H
#define OBJPOOL_CALLS_H

#include <linux/gfp.h>

struct objpool_cache;

/* An allocation on its way through the general path. */
struct objpool_request {
	void **objs;
	size_t n;
	size_t size;		/* bytes of each object that the caller may use */
	gfp_t gfp;		/* the caller's */
	unsigned long ip;	/* the call site */
	int nid;
	bool placed;		/* the caller cares about @nid */
	bool interruptible;	/* its wait */
	bool allow_spin;	/* see objpool_allow_spin() */
	bool uncacheable;		/* its mask asks a store for what no stocked object is */
	bool may_grow;		/* the context allows it */

	/* Private to request.c and gather.c */
	size_t got;		/* gathered so far; not yet counted or charged */
	gfp_t page_gfp, ctor_gfp;	/* for growth */
	bool locked;		/* charge_request() has the cache's lock */
	bool pfmemalloc;		/* to the emergency reserves */
	bool reserve_first;	/* this attempt is not to grow, though it may */
	bool reserved;		/* it may sleep, and is no larger than the reserve */
	bool fifo;		/* to waiters, as it would join them */
};

static inline bool objpool_may_sleep(const struct objpool_request *req)
{
	return req->may_grow && gfpflags_allow_blocking(req->gfp);
}

/* alloc.c */
void *objpool_alloc_sized(struct objpool_cache *cache, gfp_t gfp, size_t size, unsigned long ip);
bool objpool_gfp_ok(struct objpool_cache *cache, gfp_t gfp);
void *objpool_refill_and_pop(struct objpool_cache *cache);
void objpool_hand_over(struct objpool_cache *cache, struct objpool_request *req);

/* request.c */
bool objpool_pfmemalloc_allowed(gfp_t gfp);
bool objpool_alloc_or_wait(struct objpool_cache *cache, struct objpool_request *req);
bool objpool_serve_waiters(struct objpool_cache *cache);

/* gather.c */
bool objpool_gather(struct objpool_cache *cache, struct objpool_request *req);
int objpool_gather_locked(struct objpool_cache *cache, struct objpool_request *req);
void objpool_ungather(struct objpool_cache *cache, struct objpool_request *req, size_t keep);

/* free.c */
int objpool_check_free(struct objpool_cache *cache, void *obj, size_t size, unsigned long ip);
void objpool_free_sized(struct objpool_cache *cache, void *obj, size_t size, unsigned long ip);
void objpool_free_checked(struct objpool_cache *cache, void *obj, int nid, unsigned long ip);
void objpool_free_retired(struct objpool_cache *cache, void *obj);
void objpool_free_many(struct objpool_cache *cache, size_t n, void **objs, unsigned long ip);

/* equip.c */
int objpool_equip_create(struct objpool_cache *cache, gfp_t gfp);
void objpool_equip_destroy(struct objpool_cache *cache);
void objpool_equip_anew(struct objpool_cache *cache);
bool objpool_equip_wanted(struct objpool_cache *cache, gfp_t gfp);

#endif /* OBJPOOL_CALLS_H */
