// SPDX-License-Identifier: GPL-2.0
/* The limit. Nothing is refused before every loan has been recalled. */

#include "../cache.h"

int objpool_limit_create(struct objpool_cache *cache)
{
	if (!objpool_has_limit(cache))
		return 0;
	objpool_set_slow(&cache->gate, OBJPOOL_SLOW_LIMIT, true);
	return objpool_loans_create(cache);
}

/* Whether @n more objects may be live. */
bool objpool_limit_admits(struct objpool_cache *cache, size_t n)
{
	int cpu;

	objpool_quota_catch_up(cache);
	if (!objpool_has_limit(cache))
		return true;
	for_each_cpu(cpu, cache->loans.lent) {
		if (n <= objpool_quota_room(cache))
			break;
		objpool_loan_recall(cache, cpu);
	}
	return n <= objpool_quota_room(cache);
}

/* Recall every loan, one for each hold of the lock. */
void objpool_limit_drain(struct objpool_cache *cache)
{
	int cpu;

	for_each_cpu(cpu, cache->loans.lent) {
		raw_spin_lock_irq(&cache->lock);
		objpool_loan_recall(cache, cpu);
		raw_spin_unlock_irq(&cache->lock);
	}
}

bool objpool_cache_is_full(struct objpool_cache *cache)
{
	struct objpool_cpu_figures sum = {};
	int cpu;

	if (objpool_quota_room(cache) || READ_ONCE(cache->deferred))
		return false;
	for_each_cpu(cpu, cache->loans.lent)
		objpool_loan_figures(cache, cpu, &sum);
	return !sum.held;
}
EXPORT_SYMBOL_GPL(objpool_cache_is_full);
