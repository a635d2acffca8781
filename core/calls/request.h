/* SPDX-License-Identifier: GPL-2.0 */
/* An allocation on the general path. For the files of this folder. */
#ifndef OBJPOOL_REQUEST_H
#define OBJPOOL_REQUEST_H

#include "../backend/backend.h"
#include "../limit/limit.h"

/* What a call may do, by its context and its mask. Each level includes those before it. */
enum objpool_context {
	OBJPOOL_MAY_TRYLOCK,	/* it is in NMI, or in a tracer under one of our locks */
	OBJPOOL_MAY_SPIN,
	OBJPOOL_MAY_GROW,	/* it may call the kernel's allocators */
	OBJPOOL_MAY_SLEEP,
};

struct objpool_request {
	/* What the caller asks for */
	void **objs;
	size_t n;
	size_t size;			/* the bytes of each object that the caller may use */
	gfp_t gfp;
	int nid;
	bool placed;			/* the caller has asked for @nid, which is not just ours */
	bool interruptible;		/* a signal ends its wait */
	bool store_was_asked;		/* by a direct cache's short way, which has set @got */
	enum objpool_context context;
	unsigned long ip;		/* the call site */

	/* The plan, from the cache's limit and reserve as they were when it was made */
	unsigned long limit, reserve;
	gfp_t max_gfp;			/* the most that an attempt may use */

	struct objpool_growth growth;	/* of this attempt. If its mask is 0, that does not grow. */
	size_t got;			/* objects gathered so far; not yet counted or charged */
	enum objpool_failure failure;	/* if it fails; for want of memory, unless this is set */
};

/* alloc.c */
void *objpool_alloc_cached(struct objpool_cache *cache, gfp_t gfp, int node);
void objpool_turn_direct(struct objpool_cache *cache, gfp_t gfp, unsigned long ip);
void objpool_hand_over(struct objpool_cache *cache, struct objpool_request *req);

/* request.c */
bool objpool_pfmemalloc_allowed(gfp_t gfp);
bool objpool_fill_request(struct objpool_cache *cache, struct objpool_request *req);

/* wait.c */
bool objpool_wait_in_line(struct objpool_cache *cache, struct objpool_request *req);
bool objpool_is_interrupted(const struct objpool_request *req);

/* charge.c */
enum objpool_result objpool_check_room(struct objpool_cache *cache, struct objpool_request *req);
enum objpool_result objpool_charge_request(struct objpool_cache *cache,
					   struct objpool_request *req);
enum objpool_result objpool_charge_locked(struct objpool_cache *cache, struct objpool_request *req);

/* gather.c */
bool objpool_gather(struct objpool_cache *cache, struct objpool_request *req);
enum objpool_result objpool_gather_locked(struct objpool_cache *cache, struct objpool_request *req);
void objpool_ungather(struct objpool_cache *cache, struct objpool_request *req, size_t keep,
		      bool locked);

/* The slow flags that keep an allocation with @gfp from a free object of the cache's. */
static __always_inline unsigned int objpool_slow_flags_for(gfp_t gfp)
{
	return OBJPOOL_SLOW_ON_ALLOC | (gfp & __GFP_ZERO ? OBJPOOL_SLOW_NO_ZERO : 0);
}

static inline bool objpool_may_sleep(const struct objpool_request *req)
{
	return req->context == OBJPOOL_MAY_SLEEP;
}

static inline bool objpool_is_nofail(const struct objpool_request *req)
{
	return objpool_may_sleep(req) && (req->gfp & __GFP_NOFAIL);
}

/* Whether the request can count on the reserve: it fits there, and may wait for frees. */
static inline bool objpool_fits_reserve(const struct objpool_request *req)
{
	return objpool_may_sleep(req) && req->n <= req->reserve;
}

/* Whether the request waits instead of failing. */
static inline bool objpool_waits(const struct objpool_request *req)
{
	return objpool_is_nofail(req) ||
	       (objpool_fits_reserve(req) && !(req->gfp & (__GFP_NORETRY | __GFP_RETRY_MAYFAIL)));
}

#endif /* OBJPOOL_REQUEST_H */
