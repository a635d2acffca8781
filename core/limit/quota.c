// SPDX-License-Identifier: GPL-2.0
/*
 * The books of a limit: what is charged to it.
 *
 * A cache without a limit keeps none, as they would cost it a lock. Its CPUs only note what
 * they would have charged, so that the books can be opened when it gets one.
 */

#include "../cpu/magazine.h"

void objpool_quota_init(struct objpool_quota *quota, unsigned long limit)
{
	objpool_lock_init(&quota->lock, OBJPOOL_RANK_CACHE);
	quota->limit = limit;
	INIT_LIST_HEAD(&quota->members);
}

/* Each of the cache's objects is to count for @weight, once it has joined. */
void objpool_quota_share(struct objpool_cache *cache, struct objpool_quota *quota,
			 unsigned long weight)
{
	cache->quota = quota;
	cache->share.weight = weight;
	INIT_LIST_HEAD(&cache->share.list);
}

/* The other members may be in use, and their limit near. */
void objpool_quota_join(struct objpool_cache *cache)
{
	struct objpool_quota *quota = cache->quota;
	unsigned long flags = objpool_lock(&quota->lock);

	if (quota->near.all)
		objpool_set_slow_locked(&cache->gate, OBJPOOL_SLOW_NEAR, true);
	list_add_tail_rcu(&cache->share.list, &quota->members);
	objpool_unlock(&quota->lock, flags);
}

/* The other members' workers may still be looking at the list. */
void objpool_quota_leave(struct objpool_cache *cache)
{
	unsigned long flags;

	flags = objpool_lock(&cache->quota->lock);
	list_del(&cache->share.list);
	objpool_unlock(&cache->quota->lock, flags);
}

/*
 * Keep books from now on, with no limit yet. No magazine is in use. After a grace period,
 * objpool_quota_complete() is to add what calls have done without the books.
 */
void objpool_quota_open(struct objpool_cache *cache)
{
	struct objpool_quota *quota = cache->quota;
	unsigned long charged = 0, flags;
	int cpu;

	lockdep_assert_held(&cache->mutex);
	for_each_possible_cpu(cpu)
		charged += objpool_mag_of(cache, cpu)->loaded;

	flags = objpool_lock(&quota->lock);
	WRITE_ONCE(quota->charged, charged);
	WRITE_ONCE(quota->limit, ULONG_MAX);
	objpool_unlock(&quota->lock, flags);
}

/* The notes have only 32 bits. The rest come from knowing @about how many objects are live. */
void objpool_quota_complete(struct objpool_cache *cache, unsigned long about)
{
	struct objpool_quota *quota = cache->quota;
	unsigned long flags;
	u32 unbooked = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		unbooked += atomic_read(per_cpu_ptr(cache->counts.unbooked, cpu));

	flags = objpool_lock(&quota->lock);
	WRITE_ONCE(quota->charged, about + (s32)(quota->charged + unbooked - about));
	objpool_unlock(&quota->lock, flags);
}

/* The books stay open for good, so no limit is the highest one. */
void objpool_quota_set_limit(struct objpool_quota *quota, unsigned long limit)
{
	objpool_assert_held(&quota->lock);
	WRITE_ONCE(quota->limit, limit ?: ULONG_MAX);
}

/* objpool_quota_left(), in objects of @cache. */
unsigned long objpool_quota_room(const struct objpool_cache *cache)
{
	return objpool_quota_left(cache->quota) / cache->share.weight;
}

/* Change the charge. An @amount of 0 only says that an object has moved. */
void objpool_quota_add(struct objpool_quota *quota, long amount)
{
	objpool_assert_held(&quota->lock);
	WRITE_ONCE(quota->charged, quota->charged + amount);
	WRITE_ONCE(quota->refused, false);
}

/* Charge @n objects, or take back the charge of -@n. */
void objpool_quota_charge(struct objpool_cache *cache, long n)
{
	if (objpool_quota_active(cache))
		objpool_quota_add(cache->quota, n * cache->share.weight);
	else
		objpool_note_skipped_charge(&cache->counts, n);
}

/* A live object stops counting against the limit. In any context. */
void objpool_quota_retire(struct objpool_cache *cache)
{
	/* A new waiter finds the room, or we find the waiter. Pairs with objpool_need_handler(). */
	atomic_long_add_return(cache->share.weight, &cache->quota->retired);
	if (objpool_has_waiters(&cache->waiters)) {
		/* The room may be there, and not the object. */
		objpool_set_pending(&cache->pending, OBJPOOL_WORK_GROW);
		objpool_need_handler(&cache->pending);
	}
}

/* It counts again, and must be returned before the lock is dropped. */
void objpool_quota_unretire(struct objpool_cache *cache)
{
	objpool_assert_held(&cache->quota->lock);
	atomic_long_sub(cache->share.weight, &cache->quota->retired);
}

void objpool_quota_refuse(struct objpool_quota *quota)
{
	objpool_assert_held(&quota->lock);
	WRITE_ONCE(quota->refused, true);
}
