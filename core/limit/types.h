/* SPDX-License-Identifier: GPL-2.0 */
/* The limit's parts of a cache. */
#ifndef OBJPOOL_LIMIT_TYPES_H
#define OBJPOOL_LIMIT_TYPES_H

#include <linux/atomic.h>
#include <linux/cpumask.h>
#include <linux/smp.h>
#include <asm/local.h>

#include "../base/lock.h"
#include "../base/pending.h"

/* A CPU's loan: a stack of free objects between two NULLs, @base[0] and the one after @end. */
struct objpool_loan {
	bool busy;		/* a call is using it, so an interrupt of that call must not */
	u8 batch;		/* objects that the next loan is to have */
	unsigned int nr_remote;	/* objects of other nodes that have been freed to it */
	void **top;		/* the newest object; past @end if nothing is lent */
	void **end;
	u64 allocs, frees;
	void *base[];
};

/* The remote flush, which gets back the magazines that are charged to a quota. */
struct objpool_flush {
	cpumask_var_t open;		/* the CPUs on which a member has its magazine open */
	cpumask_var_t sent;		/* those whose IPI is on its way, or running */
	call_single_data_t *ipis;	/* one for each CPU */
	bool unanswered;		/* a caller has waited for these IPIs in vain */
	struct objpool_pending later;	/* sends them for a caller that may not spin */
};

/*
 * A limit, and what is charged to it: one cache's objects, or the bytes of a heap's classes. Those
 * caches are the quota's members. @lock is "the cache's lock" of each of them.
 */
struct objpool_quota {
	struct objpool_lock lock;
	unsigned long limit;		/* 0 until the first; ULONG_MAX once that is taken off */
	atomic_long_t charged;
	atomic_long_t retired;		/* the part of @charged that the limit skips; has no lock */
	bool refused;			/* a request was, and no object has moved since */
	bool near;			/* every member has its gates closed, and uses loans */
	unsigned int pausing;		/* calls that are flushing, and have dropped the lock */
	unsigned long near_at;		/* when the limit was last found near, in jiffies */
	struct list_head members;	/* one leaves only while none of them is in use */
	struct objpool_flush flush;
};

/* A cache as a member of its quota. */
struct objpool_member {
	unsigned long weight;		/* the charge for one object */
	unsigned long margin;		/* with less room than this, the limit is near */
	long ceiling;			/* up to which a direct cache charges without the lock */
	local_t __percpu *skipped;	/* charges, while the quota is inactive; see quota.h */
	struct objpool_loan * __percpu *loans;	/* only if the quota is active */
	cpumask_var_t lent;		/* the CPUs that have a loan; under the lock */
	struct list_head list;
};

#endif /* OBJPOOL_LIMIT_TYPES_H */
