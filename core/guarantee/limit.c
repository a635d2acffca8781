// SPDX-License-Identifier: GPL-2.0
/*
 * The limit.
 *
 * A counter of live objects would be a shared write in every call. It would also
 * leave objects in magazines where an atomic allocation on another CPU cannot
 * get them. So a cache with a limit lends objects to its magazines instead: they
 * stay charged, and the owner moves its magazine's top with cmpxchg. That lets
 * any CPU, in any context, freeze a magazine with one xchg and take the loan
 * back. Nothing is refused before every loan has been recalled.
 *
 * A frozen magazine's top is the NULL past its end, so it looks both empty and
 * full. Only its own CPU thaws it, and not while it is busy, so the owner's
 * cmpxchg cannot mistake a later loan for the one that it read.
 */

#include "../caching/magazine.h"

/* Cache locked. */
void objpool_recall_cpu(struct objpool_cache *cache, int cpu)
{
	struct objpool_mag *mag = &per_cpu_ptr(cache->cpus, cpu)->mag;
	void **top;

	if (!cpumask_test_cpu(cpu, cache->lent))
		return;
	__cpumask_clear_cpu(cpu, cache->lent);
	top = xchg(&mag->top, mag->end + 1);
	objpool_put_locked(cache, top - mag->base, mag->base + 1);
}

/* Cache locked. Afterwards the charge is the number of live objects, and every call locks. */
void objpool_recall(struct objpool_cache *cache)
{
	int cpu;

	for_each_cpu(cpu, cache->lent)
		objpool_recall_cpu(cache, cpu);
}

/* Cache locked. Whether @n more objects may be live. */
bool objpool_has_room(struct objpool_cache *cache, size_t n)
{
	int cpu;

	for_each_cpu(cpu, cache->lent) {
		if (n <= cache->args.limit - cache->charged)
			break;
		objpool_recall_cpu(cache, cpu);
	}
	return n <= cache->args.limit - cache->charged;
}

/* Cache locked. This CPU's magazine, empty and frozen, if it may have a new loan. */
static struct objpool_mag *borrower(struct objpool_cache *cache)
{
	struct objpool_mag *mag = &this_cpu_ptr(cache->cpus)->mag;

	/* A waiter must hear of every free. */
	if (mag->busy || objpool_has_waiters(&cache->waiters))
		return NULL;
	objpool_recall_cpu(cache, smp_processor_id());
	return mag;
}

/* Cache locked. */
static void thaw(struct objpool_cache *cache, struct objpool_mag *mag, size_t n)
{
	__cpumask_set_cpu(smp_processor_id(), cache->lent);
	/* For an NMI on this CPU. Other CPUs take the lock. */
	barrier();
	WRITE_ONCE(mag->top, mag->base + n);
	objpool_wish(&cache->kick, OBJPOOL_WISH_REAP);
}

/* Cache locked. Lend this CPU a batch, and leave at least as much for the others. */
void objpool_lend(struct objpool_cache *cache)
{
	struct objpool_mag *mag = borrower(cache);
	size_t n;

	if (!mag)
		return;
	n = min_t(size_t, objpool_mag_batch(cache, mag), (cache->args.limit - cache->charged) / 2);
	if (objpool_is_fixed(&cache->args))
		n = objpool_reserve_take(cache, min_t(size_t, n, cache->stashed), mag->base + 1);
	else
		n = objpool_node_take(cache, numa_mem_id(), n, mag->base + 1);
	cache->charged += n;
	objpool_mag_grant(mag);
	thaw(cache, mag, n);
}

/* Free an object that objpool_loan_push() did not take. Return false for a double free. */
bool objpool_limit_free(struct objpool_cache *cache, void *obj)
{
	struct objpool_mag *mag;
	unsigned long flags;
	void *newest;

	/* Of another CPU's magazine, we could see a new top over a stale entry. */
	newest = *READ_ONCE(get_cpu_ptr(cache->cpus)->mag.top);
	put_cpu_ptr(cache->cpus);
	if (newest == obj) {
		objpool_report_double_free(&cache->log, obj);
		return false;
	}

	objpool_count_frees(&cache->counts, 1);
	if (in_nmi()) {
		objpool_defer(cache, obj);
		objpool_kick(&cache->kick);
		return true;
	}

	raw_spin_lock_irqsave(&cache->lock, flags);
	mag = borrower(cache);
	if (mag) {
		objpool_mag_overflowed(cache, mag);
		mag->base[1] = obj;
		thaw(cache, mag, 1);
	} else {
		objpool_put_locked(cache, 1, &obj);
		objpool_wake(cache);
	}
	raw_spin_unlock_irqrestore(&cache->lock, flags);
	objpool_kick(&cache->kick);
	return true;
}

bool objpool_cache_is_full(struct objpool_cache *cache)
{
	int cpu;

	if (!cache->args.limit || READ_ONCE(cache->charged) < cache->args.limit ||
	    READ_ONCE(cache->deferred))
		return false;
	for_each_cpu(cpu, cache->lent)
		if (READ_ONCE(*READ_ONCE(per_cpu_ptr(cache->cpus, cpu)->mag.top)))
			return false;
	return true;
}
EXPORT_SYMBOL_GPL(objpool_cache_is_full);
