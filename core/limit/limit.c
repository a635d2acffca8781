// SPDX-License-Identifier: GPL-2.0
/*
 * The limit: never more live objects than it, and no refusal below it.
 *
 * Far from its limit, a cache uses ordinary magazines, and with them the inline path. The objects
 * in a magazine stay charged, so only a refill or an overflow has to take the lock. But no other
 * CPU can get at those objects.
 *
 * So once the room left falls below a margin, the limit is near: the gates close, every CPU is
 * asked to flush its magazine, and calls use loans instead. Those cost a locked instruction, and
 * can be flushed from anywhere. The margin is there so that the magazines are back long before a
 * request needs them. A request that would be refused all the same waits for them first.
 *
 * tests/ordering/ has a Spin model of waiters against the two modes.
 */

#include "../backend/backend.h"
#include "../cpu/cpu.h"
#include "../reserve/reserve.h"
#include "limit.h"

/* In objects. A limit that allows fewer than LEAST_SPARE beyond the reserve is always near. */
#define LEAST_SPARE	256
#define MOST_MARGIN	4096UL

/* No magazine opens from now on. The call's exit asks for those that are open. */
static void set_near(struct objpool_quota *quota)
{
	struct objpool_cache *member;

	objpool_assert_held(&quota->lock);
	quota->near_at = jiffies;
	if (quota->near)
		return;
	objpool_for_each_member(member, quota)
		objpool_set_slow_locked(&member->gate, OBJPOOL_SLOW_NEAR, true);
	WRITE_ONCE(quota->near, true);
}

static void check_margin(struct objpool_cache *cache, unsigned long amount)
{
	if (objpool_quota_left(cache->quota) < size_add(amount, cache->member.margin))
		set_near(cache->quota);
}

void objpool_limit_run_pending(struct objpool_quota *quota)
{
	struct objpool_cache *member;

	objpool_flush_remote(quota);
	objpool_for_each_member(member, quota)
		objpool_run_pending(&member->pending);
}

/* A CPU that is offline, on its way up or down, could not be asked to flush its magazine. */
static bool may_open_here(void)
{
	return objpool_allow_spin() && cpu_online(smp_processor_id());
}

/* objpool_mag_alloc() for an active quota: take and count an object, or return NULL. */
void *objpool_limit_alloc(struct objpool_cache *cache, int node)
{
	struct objpool_mag *mag;
	unsigned long flags;
	void *obj;

	/* All of a fixed pool is reserve, and that ignores nodes. */
	if (objpool_limit_is_near(cache))
		return objpool_loan_pop(cache,
					objpool_is_fixed(&cache->args) ? NUMA_NO_NODE : node);

	mag = objpool_mag_enter(cache);
	if (unlikely(!mag))
		return NULL;
	if (!objpool_mag_has(mag, node) && may_open_here()) {
		flags = objpool_lock(&cache->quota->lock);
		/* In a direct cache, objpool_charge_unlocked() could take the room meanwhile. */
		if (!objpool_limit_is_near(cache) && !objpool_is_direct(cache)) {
			long n = objpool_mag_refill(cache, mag, node, objpool_quota_room(cache));

			objpool_flush_note_open(cache->quota);
			objpool_charge(cache, n);
			check_margin(cache, 0);
		}
		objpool_unlock(&cache->quota->lock, flags);
	}
	obj = objpool_mag_pop(cache, mag, node);
	objpool_mag_leave(cache, mag);

	/* The refill may have brought the limit near. */
	if (unlikely(READ_ONCE(cache->quota->near)))
		objpool_flush_remote(cache->quota);
	return obj;
}

static void make_room(struct objpool_cache *cache, struct objpool_mag *mag)
{
	unsigned long flags;

	if (!may_open_here())
		return;
	flags = objpool_lock(&cache->quota->lock);
	if (!objpool_limit_is_near(cache)) {
		objpool_flush_note_open(cache->quota);
		objpool_charge(cache, -objpool_mag_make_room(cache, mag));
	}
	objpool_unlock(&cache->quota->lock, flags);
}

/* Free and count an object of node @nid, for an active quota. In any context. */
void objpool_limit_free(struct objpool_cache *cache, void *obj, int nid, bool reserve_short)
{
	bool cacheable = nid != OBJPOOL_UNCACHEABLE;

	/* A loan will do even for a short reserve, because any CPU can flush it to the reserve. */
	if (cacheable && objpool_limit_is_near(cache)) {
		if (objpool_loan_push(cache, obj, nid != objpool_mem_node()))
			return;
		objpool_loan_init(cache, false);
	} else if ((reserve_short && objpool_reserve_free(cache, obj)) ||
		   (cacheable && objpool_mag_free(cache, obj, nid, make_room))) {
		return;
	}
	objpool_loan_free(cache, obj, nid);
}

/* Flush one batch of the charged free objects that can be had at once, if there is one. */
static bool flush_some(struct objpool_cache *cache)
{
	if (objpool_complete_some_deferred(cache))
		return true;
	return objpool_quota_active(cache) &&
	       (objpool_flush_this_cpu(cache) || objpool_loan_flush_any(cache));
}

/* With the lock: whether @amount more may be charged. Free objects are flushed to make room. */
enum objpool_result objpool_limit_admit(struct objpool_cache *cache, unsigned long amount)
{
	struct objpool_quota *quota = cache->quota;
	struct objpool_cache *member;

	if (!quota->limit)
		return OBJPOOL_OK;
	check_margin(cache, amount);
	if (amount <= objpool_quota_left(quota))
		return OBJPOOL_OK;

	objpool_for_each_member(member, quota)
		if (flush_some(member))
			return amount <= objpool_quota_left(quota) ? OBJPOOL_OK : OBJPOOL_PAUSED;

	/* If this CPU's magazine is still open, we have interrupted its user, and cannot wait. */
	if (cpumask_any_but(quota->flush.open, smp_processor_id()) < nr_cpu_ids)
		return OBJPOOL_FLUSHING;
	WRITE_ONCE(quota->refused, true);
	return OBJPOOL_AT_LIMIT;
}

/*
 * After OBJPOOL_PAUSED: drop the lock for a moment, to let interrupts and other CPUs in. Return
 * whether to go on. @pauses starts at 0. The caller must be allowed to spin.
 */
bool objpool_limit_pause(struct objpool_quota *quota, unsigned long *flags, unsigned int *pauses)
	__must_hold(&quota->lock.raw)
{
	if (++*pauses > OBJPOOL_MAX_PAUSES)
		return false;
	quota->pausing++;
	objpool_unlock(&quota->lock, *flags);
	*flags = objpool_lock(&quota->lock);
	quota->pausing--;
	return true;
}

/* objpool_limit_admit(), with as many pauses as it takes. */
enum objpool_result objpool_limit_admit_fully(struct objpool_cache *cache, unsigned long amount,
					      unsigned long *flags)
{
	enum objpool_result result;
	unsigned int pauses = 0;

	do
		result = objpool_limit_admit(cache, amount);
	while (result == OBJPOOL_PAUSED && objpool_limit_pause(cache->quota, flags, &pauses));
	return result == OBJPOOL_PAUSED ? OBJPOOL_AT_LIMIT : result;
}

/*
 * With the lock: a request is within any limit, but finds too few objects. Flush some of those that
 * CPUs hold, and return OBJPOOL_PAUSED. If there are none to be had at once, say whether any are.
 */
enum objpool_result objpool_limit_find_objects(struct objpool_cache *cache)
{
	struct objpool_cpu_figures sum = {};
	int cpu;

	if (flush_some(cache))
		return OBJPOOL_PAUSED;
	if (!objpool_quota_active(cache))
		return OBJPOOL_NO_MEMORY;
	for_each_cpu(cpu, cache->quota->flush.open) {
		objpool_mag_figures(cache, cpu, &sum);
		if (sum.held) {
			set_near(cache->quota);
			return OBJPOOL_FLUSHING;
		}
	}
	return OBJPOOL_NO_MEMORY;
}

/*
 * With the lock: charge @n objects that objpool_limit_admit() has found room for. That room may
 * have gone to objpool_charge_unlocked() since, and then the result is false.
 */
bool objpool_limit_charge(struct objpool_cache *cache, size_t n)
{
	struct objpool_quota *quota = cache->quota;
	long most;

	if (!quota->limit) {
		objpool_note_skipped_charge(cache, n);
		return true;
	}
	most = min_t(size_t, size_add(quota->limit, atomic_long_read(&quota->retired)), LONG_MAX);
	if (!objpool_quota_try_add(quota, n * cache->member.weight, most))
		return false;
	WRITE_ONCE(quota->refused, false);
	return true;
}

/* Room has come without a free object, so the cache must grow for its waiters. */
void objpool_limit_tell_waiters(struct objpool_cache *cache)
{
	objpool_set_pending(&cache->pending, OBJPOOL_WORK_GROW);
	objpool_need_handler(&cache->pending);
}

/* For OBJPOOL_LIMIT_SKIPS_RETIRED: a live object stops counting. In any context. */
void objpool_limit_retire(struct objpool_cache *cache)
{
	objpool_add_room(&cache->quota->retired, cache->member.weight);
	objpool_announce_room(cache);
}

/* The object counts again. The caller must uncharge it before it drops the lock. */
void objpool_limit_unretire(struct objpool_cache *cache)
{
	objpool_assert_held(&cache->quota->lock);
	atomic_long_sub(cache->member.weight, &cache->quota->retired);
}

/* Whether not even the @least request would be admitted, with every free object flushed. */
bool objpool_limit_is_reached(struct objpool_quota *quota, unsigned long least)
{
	struct objpool_cpu_figures sum = {};
	struct objpool_cache *member;
	int cpu;

	if (objpool_quota_left(quota) >= least)
		return false;
	objpool_for_each_member(member, quota) {
		if (objpool_has_deferred(member))
			return false;
		objpool_for_each_cpu_racy(cpu, member->member.lent)
			objpool_loan_figures(member, cpu, &sum);
		objpool_for_each_cpu_racy(cpu, quota->flush.open)
			objpool_mag_figures(member, cpu, &sum);
	}
	return !sum.held;
}

bool objpool_cache_is_full(struct objpool_cache *cache)
{
	return objpool_limit_is_reached(cache->quota, 1);
}
EXPORT_SYMBOL_GPL(objpool_cache_is_full);

/* Whether the limit has been far for @quiet jiffies. A waiter must hear of every free. */
static bool is_calm(struct objpool_cache *cache, unsigned long quiet)
{
	return jiffies - cache->quota->near_at >= quiet && !objpool_has_waiters(cache);
}

/* Go back to magazines, if the limit has been calm for @quiet jiffies and is well away. */
void objpool_limit_relax(struct objpool_cache *cache, unsigned long quiet)
{
	struct objpool_quota *quota = cache->quota;
	unsigned int pauses = 0;
	unsigned long flags;

	lockdep_assert_held(&cache->mutex);
	if (!objpool_limit_is_near(cache) || !cache->mag_capacity)
		return;

	flags = objpool_lock(&quota->lock);
	while (is_calm(cache, quiet) && objpool_loan_flush_any(cache))
		if (!objpool_limit_pause(quota, &flags, &pauses))
			break;
	/* Twice the margin, so that a load at the margin does not switch back and forth. */
	if (is_calm(cache, quiet) && cpumask_empty(cache->member.lent) &&
	    objpool_quota_left(quota) >= 2 * cache->member.margin) {
		WRITE_ONCE(quota->near, false);
		objpool_set_slow_locked(&cache->gate, OBJPOOL_SLOW_NEAR, false);
	}
	objpool_unlock(&quota->lock, flags);
}

/* With a @limit, call objpool_flush_create() too. */
void objpool_quota_init(struct objpool_quota *quota, unsigned long limit)
{
	objpool_lock_init(&quota->lock, OBJPOOL_RANK_CACHE);
	quota->limit = limit;
	INIT_LIST_HEAD(&quota->members);
	objpool_flush_init(quota);
}

/* Each of the cache's objects is to count for @weight in @quota. */
void objpool_member_init(struct objpool_cache *cache, struct objpool_quota *quota,
			 unsigned long weight)
{
	cache->quota = quota;
	cache->member.weight = weight;
	cache->member.ceiling = LONG_MAX;
	INIT_LIST_HEAD(&cache->member.list);
}

/* The objects that the limit allows beyond the reserve. */
static unsigned long nr_spare(const struct objpool_cache *cache)
{
	return cache->quota->limit / cache->member.weight - cache->args.reserve;
}

static void set_margin(struct objpool_cache *cache)
{
	unsigned long spare = nr_spare(cache), margin = min(spare / 4, MOST_MARGIN);

	cache->member.margin = margin * cache->member.weight;
	/*
	 * Above the ceiling a direct cache takes the general path, which uses the reserve and finds
	 * the limit near. Only a cache that has had magazines needs the margin for that.
	 */
	if (cache->backend.slow & OBJPOOL_SLOW_DIRECT)
		margin = 0;
	WRITE_ONCE(cache->member.ceiling, min_t(unsigned long, spare - margin, LONG_MAX));
}

/* The capacity that the cache's magazines are to have. With 0 it uses none. */
unsigned int objpool_limit_mag_capacity(const struct objpool_cache *cache)
{
	unsigned long each;

	if (cache->backend.slow & OBJPOOL_SLOW_DIRECT)
		return 0;
	if (!objpool_quota_active(cache))
		return cache->layout.batch;
	/*
	 * All magazines together hold at most half of what is spare. So the objects of the reserve
	 * always fit under the limit, and never have to wait for another CPU's flush.
	 */
	each = nr_spare(cache) / (2 * num_possible_cpus());
	if (nr_spare(cache) < LEAST_SPARE || each < OBJPOOL_FIRST_BATCH)
		return 0;
	return min_t(unsigned long, each, cache->layout.batch);
}

/* For a new cache. After a failure too, or without this, call objpool_limit_destroy(). */
int objpool_limit_create(struct objpool_cache *cache, gfp_t gfp)
{
	if (!objpool_quota_active(cache)) {
		cache->member.skipped = alloc_percpu_gfp(local_t, gfp);
		return cache->member.skipped ? 0 : -ENOMEM;
	}
	set_margin(cache);
	objpool_set_slow(&cache->gate, OBJPOOL_SLOW_NEAR, !cache->mag_capacity);
	if (objpool_loans_create(cache, gfp))
		return -ENOMEM;
	return cache->args.limit ? objpool_flush_create(cache->quota) : 0;
}

/* The cache is about to be used. A heap's other classes may be already, and their limit near. */
void objpool_limit_join(struct objpool_cache *cache)
{
	struct objpool_quota *quota = cache->quota;
	unsigned long flags = objpool_lock(&quota->lock);

	if (quota->near)
		objpool_set_slow_locked(&cache->gate, OBJPOOL_SLOW_NEAR, true);
	list_add_tail_rcu(&cache->member.list, &quota->members);
	objpool_unlock(&quota->lock, flags);
}

void objpool_limit_destroy(struct objpool_cache *cache)
{
	/* The workers of a heap's other classes may still be going through the list. */
	unsigned long flags = objpool_lock(&cache->quota->lock);

	list_del(&cache->member.list);
	objpool_unlock(&cache->quota->lock, flags);
	objpool_loans_destroy(cache);
	free_percpu(cache->member.skipped);
	objpool_flush_destroy(&cache->own_quota);
}

/* Make what the cache needs for a first limit. It keeps that, even if the change then fails. */
int objpool_limit_prepare(struct objpool_cache *cache)
{
	if (objpool_quota_active(cache))
		return 0;
	return objpool_loans_create(cache, GFP_KERNEL | __GFP_NOWARN) ?:
	       objpool_flush_create(cache->quota);
}

/*
 * Make the quota active, with no limit yet, and work out its charge. The gates have been closed for
 * a grace period, so no magazine is in use. Other calls go on.
 */
void objpool_quota_activate(struct objpool_cache *cache)
{
	struct objpool_quota *quota = cache->quota;
	unsigned long charge = 0, flags;
	int cpu;

	/* What came through a magazine. The mutex keeps flushes from changing that meanwhile. */
	mutex_lock(&cache->mutex);
	for_each_possible_cpu(cpu)
		charge += objpool_mag_of(cache, cpu)->loaded;
	flags = objpool_lock(&quota->lock);
	WRITE_ONCE(quota->limit, ULONG_MAX);
	objpool_unlock(&quota->lock, flags);
	objpool_mutex_unlock(cache);

	/* What went around the magazines, once every call has seen that it must charge instead. */
	synchronize_rcu();
	for_each_possible_cpu(cpu)
		charge += local_read(per_cpu_ptr(cache->member.skipped, cpu));

	flags = objpool_lock(&quota->lock);
	objpool_quota_add(quota, charge);
	objpool_unlock(&quota->lock, flags);
}

/*
 * With the lock: set the limit, and suit the margin and the magazines to it and to the reserve. The
 * magazines are shut, and not in use. The limit is near until objpool_limit_relax() says otherwise.
 */
void objpool_limit_change(struct objpool_cache *cache, unsigned long limit)
{
	WRITE_ONCE(cache->args.limit, limit);
	if (!objpool_quota_active(cache))
		return;
	WRITE_ONCE(cache->quota->limit, limit ?: ULONG_MAX);
	set_margin(cache);
	objpool_mags_resize(cache, objpool_limit_mag_capacity(cache));
	set_near(cache->quota);
}
