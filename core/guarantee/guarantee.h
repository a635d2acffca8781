/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The reserve and the limit. With L objects live, and outside a walk:
 *
 *	L + (objects on loan) + reserve.count >= args.reserve
 *	L + (objects on loan) = quota.charged <= quota.limit, if there is one
 *
 * A deferred object still counts as live here. The cache's lock protects both.
 */
#ifndef OBJPOOL_GUARANTEE_H
#define OBJPOOL_GUARANTEE_H

#include "../caching/caching.h"
#include "loan.h"

/* A reserve that is too large is an error, and no reason to kill a process. */
#define OBJPOOL_GFP_RESERVE	(GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOMEMALLOC | __GFP_NOWARN)

struct objpool_quota {
	unsigned long limit;		/* 0 if there is none */
	unsigned long charged;
};

struct objpool_reserve {
	void **objs;
	unsigned long count;
};

/* limit.c */
int objpool_limit_create(struct objpool_cache *cache);
bool objpool_limit_admits(struct objpool_cache *cache, size_t n);
void objpool_limit_drain(struct objpool_cache *cache);

/* loan.c */
int objpool_loans_create(struct objpool_cache *cache);
void objpool_loans_destroy(struct objpool_cache *cache);
void objpool_lend(struct objpool_cache *cache);
bool objpool_loan_free(struct objpool_cache *cache, void *obj, bool stray);
void objpool_loan_recall(struct objpool_cache *cache, int cpu);
void objpool_loans_recall(struct objpool_cache *cache);
void objpool_loan_figures(struct objpool_cache *cache, int cpu, struct objpool_cpu_figures *sum);

/* quota.c */
int objpool_quota_create(struct objpool_cache *cache);
void objpool_quota_destroy(struct objpool_cache *cache);
unsigned long objpool_quota_room(const struct objpool_cache *cache);
void objpool_quota_charge(struct objpool_cache *cache, long n);
void objpool_quota_return(struct objpool_cache *cache, int nid, size_t n, void *const *objs);
void objpool_quota_catch_up(struct objpool_cache *cache);
size_t objpool_reserve_take(struct objpool_cache *cache, size_t n, void **objs);
int objpool_reserve_put(struct objpool_cache *cache, void *obj);
bool objpool_reserve_top_up(struct objpool_cache *cache);
void objpool_reserve_spill(struct objpool_cache *cache);

/* defer.c */
void objpool_defer(struct objpool_cache *cache, void *obj);
void *objpool_deferred_take(struct objpool_cache *cache);
void *objpool_deferred_next(struct objpool_cache *cache, void **list);

#endif /* OBJPOOL_GUARANTEE_H */
