/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The charge: what counts against a cache's limit.
 *
 * An object is charged while it is live, deferred, on loan or in a magazine. It is not while it is
 * in a depot, the backend or the reserve. The cache's lock protects the charge, but a direct
 * cache's short ways change it with an atomic operation alone. Either way:
 *
 *	quota->charged - quota->retired <= quota->limit
 *
 * Only a limit that has been lowered can be below the charge, and then nothing is lent.
 *
 * That lock would slow a cache that has no limit. So a quota is inactive until its first limit.
 * Until then each CPU only adds up the charges that it has skipped, so that limit/limit.c can work
 * out the true charge if a limit ever comes.
 */
#ifndef OBJPOOL_QUOTA_H
#define OBJPOOL_QUOTA_H

#include "cache.h"

/* Once a quota is active it stays so, even if the limit is taken off again. */
static inline bool objpool_quota_active(const struct objpool_cache *cache)
{
	return READ_ONCE(cache->quota->limit);
}

/* The charge can be negative: while the quota is being activated, and after a double free. */
static inline unsigned long objpool_quota_used(const struct objpool_quota *quota)
{
	return max(atomic_long_read(&quota->charged) - atomic_long_read(&quota->retired), 0L);
}

/* How much more may be charged. Without the lock, this is a hint. */
static inline unsigned long objpool_quota_left(const struct objpool_quota *quota)
{
	unsigned long limit = READ_ONCE(quota->limit);

	return limit ? limit - min(limit, objpool_quota_used(quota)) : ULONG_MAX;
}

/* The same, in objects of @cache. */
static inline unsigned long objpool_quota_room(const struct objpool_cache *cache)
{
	return objpool_quota_left(cache->quota) / cache->member.weight;
}

/* Change an active quota's charge. An @amount of 0 only says that an object has moved. */
static inline void objpool_quota_add(struct objpool_quota *quota, long amount)
{
	objpool_assert_held(&quota->lock);
	atomic_long_add(amount, &quota->charged);
	WRITE_ONCE(quota->refused, false);
}

/* Add @amount to the charge, unless that would take it above @most. */
static __always_inline bool objpool_quota_try_add(struct objpool_quota *quota, long amount,
						  long most)
{
	long charged = atomic_long_read(&quota->charged);

	do {
		if (unlikely(charged + amount > most))
			return false;
	} while (unlikely(!atomic_long_try_cmpxchg(&quota->charged, &charged, charged + amount)));
	return true;
}

/* Preemption has been off since the caller found the quota inactive. */
static inline void objpool_note_skipped_charge(struct objpool_cache *cache, long n)
{
	lockdep_assert_preemption_disabled();
	local_add(n, this_cpu_ptr(cache->member.skipped));
}

/* With the cache's lock: charge @n objects, or uncharge -@n. */
static inline void objpool_charge(struct objpool_cache *cache, long n)
{
	if (objpool_quota_active(cache))
		objpool_quota_add(cache->quota, n * cache->member.weight);
	else
		objpool_note_skipped_charge(cache, n);
}

/*
 * The same without the lock, or return false if the quota is active. Preemption is off meanwhile,
 * so the per-CPU sums are final one grace period after a quota has become active.
 */
static __always_inline bool objpool_skip_charge(struct objpool_cache *cache, long n)
{
	bool skips;

	preempt_disable();
	skips = !objpool_quota_active(cache);
	if (skips)
		objpool_note_skipped_charge(cache, n);
	preempt_enable();
	return skips;
}

#endif /* OBJPOOL_QUOTA_H */
