/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The reserve and the limit. With L objects live, and outside a walk:
 *
 *	L + (objects on loan) + reserve.count >= args.reserve
 *
 * If there is a limit, the objects that are live, on loan or in a magazine are
 * charged to it, each with its cache's weight:
 *
 *	quota.charged - quota.retired <= quota.limit
 *
 * A deferred object still counts as live here. The cache's lock protects both. Only a
 * limit that has been lowered can be below the charge, and then nothing is lent.
 */
#ifndef OBJPOOL_GUARANTEE_H
#define OBJPOOL_GUARANTEE_H

#include <linux/rculist.h>
#include <linux/smp.h>

#include "../base/pending.h"
#include "../cpu/cpu.h"
#include "loan.h"

/* A reserve that is too large is an error, and no reason to kill a process. */
#define OBJPOOL_GFP_RESERVE	(GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOMEMALLOC | __GFP_NOWARN)

/*
 * The steps that a recall may take: for every loan and magazine of a heap, and many
 * deferred frees. Only a tracer that defers one at each step reaches it.
 */
#define OBJPOOL_MAX_STEPS	(1024 + 40 * nr_cpu_ids)

/* Whether the limit is near. */
struct objpool_nearness {
	bool all;			/* every member has its gates closed for it */
	unsigned int recallers;		/* between two holds of the lock; nothing is lent */
	unsigned long seen;		/* when it last was, in jiffies */
};

/* Getting the members' magazines back. */
struct objpool_recall {
	cpumask_var_t open;		/* CPUs on which one is open */
	cpumask_var_t sent;		/* CPUs whose errand is taken */
	call_single_data_t *errands;	/* one for each CPU */
	atomic_t under_way;		/* errands that may still touch a member */
	bool unanswered;		/* a caller has given up on this recall */
	struct objpool_pending for_intruder;	/* which cannot send errands itself */
};

/* A limit, and what counts against it: one cache's objects, or the bytes of a heap. */
struct objpool_quota {
	struct objpool_lock lock;
	unsigned long limit;		/* 0 if there has never been one */
	unsigned long charged;
	atomic_long_t retired;		/* the part that the limit skips; rises without the lock */
	bool refused;			/* a request, and no object has moved since */
	struct list_head members;	/* one leaves only while none of them is in use */
	struct objpool_nearness near;	/* limit.c */
	struct objpool_recall recall;	/* recall.c */
};

/*
 * What counts against the limit, which can be more than one that has been lowered. The
 * books can be negative: until they are complete, and after a double free.
 */
static inline unsigned long objpool_quota_used(const struct objpool_quota *quota)
{
	return max_t(long, READ_ONCE(quota->charged) - atomic_long_read(&quota->retired), 0);
}

/* How much more may be charged. Without the lock, that is a hint. */
static inline unsigned long objpool_quota_left(const struct objpool_quota *quota)
{
	unsigned long limit = READ_ONCE(quota->limit);

	return limit ? limit - min(limit, objpool_quota_used(quota)) : ULONG_MAX;
}

/* A cache as a member of its quota. */
struct objpool_share {
	unsigned long weight;		/* the charge for one object */
	struct list_head list;
};

#define objpool_for_each_member(cache, quota) \
	list_for_each_entry_lockless(cache, &(quota)->members, share.list)

struct objpool_reserve {
	void **objs;
	unsigned long count;
	unsigned long copied;		/* the first so many are in the array that replaces this */
};

/* limit.c */
unsigned int objpool_limit_mag_capacity(const struct objpool_cache *cache);
int objpool_limit_create(struct objpool_cache *cache, gfp_t gfp);
void objpool_limit_change(struct objpool_cache *cache, unsigned long limit);
int objpool_limit_admit(struct objpool_cache *cache, unsigned long amount);
bool objpool_limit_pause(struct objpool_quota *quota, unsigned long *flags, unsigned int *steps);
int objpool_limit_admit_fully(struct objpool_cache *cache, unsigned long amount,
			      unsigned long *flags);
int objpool_limit_scrape(struct objpool_cache *cache);
void objpool_limit_refill(struct objpool_cache *cache, struct objpool_mag *mag);
void objpool_limit_make_room(struct objpool_cache *cache, struct objpool_mag *mag);
void objpool_limit_run_pending(struct objpool_cache *cache);
void objpool_limit_relax(struct objpool_cache *cache, unsigned long quiet);
void objpool_limit_drain(struct objpool_cache *cache, const struct cpumask *cpus);
bool objpool_limit_is_reached(struct objpool_quota *quota, unsigned long least);

/* recall.c */
void objpool_recall_init(struct objpool_quota *quota);
int objpool_recall_create(struct objpool_quota *quota);
void objpool_recall_destroy(struct objpool_quota *quota);
void objpool_recall_note_open(struct objpool_quota *quota);
void objpool_recall_ask(struct objpool_quota *quota);
bool objpool_recall_awaits_others(const struct objpool_quota *quota);
bool objpool_recall_wait(struct objpool_quota *quota, bool sleeps, unsigned int *waited);
void objpool_recall_sync(struct objpool_quota *quota);
bool objpool_recall_idle(struct objpool_cache *cache, int cpu);
void objpool_recall_unused(struct objpool_cache *cache, int cpu);

/* loan.c */
int objpool_loans_create(struct objpool_cache *cache, gfp_t gfp);
void objpool_loans_destroy(struct objpool_cache *cache);
bool objpool_loan_create(struct objpool_cache *cache, int cpu, gfp_t gfp);
void objpool_lend(struct objpool_cache *cache);
void objpool_loan_free(struct objpool_cache *cache, void *obj, int nid);
bool objpool_loan_has_newest(struct objpool_cache *cache, const void *obj);
void objpool_loan_flush(struct objpool_cache *cache, int cpu);
bool objpool_loan_flush_any(struct objpool_cache *cache);
void objpool_loan_figures(struct objpool_cache *cache, int cpu, struct objpool_cpu_figures *sum);

/* reserve.c */
int objpool_reserve_create(struct objpool_cache *cache, struct objpool_reserve *reserve,
			   unsigned long n);
void objpool_reserve_destroy(struct objpool_reserve *reserve);
void objpool_reserve_announce(struct objpool_cache *cache, bool any);
size_t objpool_reserve_take(struct objpool_cache *cache, size_t n, void **objs);
bool objpool_reserve_put(struct objpool_cache *cache, void *obj);
bool objpool_reserve_has_newest(struct objpool_cache *cache, const void *obj);
bool objpool_reserve_top_up(struct objpool_cache *cache);
bool objpool_reserve_copy_some(struct objpool_cache *cache, struct objpool_reserve *new,
			       unsigned long size);
void objpool_reserve_copy_abort(struct objpool_cache *cache);
void objpool_reserve_replace(struct objpool_cache *cache, struct objpool_reserve *new,
			     unsigned long size);
void objpool_reserve_compact(struct objpool_cache *cache);
void objpool_reserve_drain(struct objpool_cache *cache, struct objpool_reserve *reserve);
void objpool_put_charged(struct objpool_cache *cache, int nid, size_t n, void *const *objs);
unsigned int objpool_complete_some_deferred(struct objpool_cache *cache);
void objpool_complete_deferred(struct objpool_cache *cache);

/* quota.c */
void objpool_quota_init(struct objpool_quota *quota, unsigned long limit);
void objpool_quota_share(struct objpool_cache *cache, struct objpool_quota *quota,
			 unsigned long weight);
void objpool_quota_join(struct objpool_cache *cache);
void objpool_quota_leave(struct objpool_cache *cache);
void objpool_quota_open(struct objpool_cache *cache);
void objpool_quota_complete(struct objpool_cache *cache, unsigned long about);
void objpool_quota_set_limit(struct objpool_quota *quota, unsigned long limit);
unsigned long objpool_quota_room(const struct objpool_cache *cache);
void objpool_quota_add(struct objpool_quota *quota, long amount);
void objpool_quota_charge(struct objpool_cache *cache, long n);
void objpool_quota_retire(struct objpool_cache *cache);
void objpool_quota_unretire(struct objpool_cache *cache);
void objpool_quota_refuse(struct objpool_quota *quota);

#endif /* OBJPOOL_GUARANTEE_H */
