// SPDX-License-Identifier: GPL-2.0
/*
 * Loans: free objects on a CPU that any other CPU can take back. They stand in
 * for magazines while a limit is near.
 *
 * A magazine is its CPU's alone, so an atomic allocation elsewhere cannot get at
 * its objects. A loan's owner moves the top with cmpxchg instead. That lets any
 * CPU, in any context, recall the loan with one xchg. Lent objects stay charged
 * to the limit, so using a loan writes nothing that other CPUs share.
 *
 * A recalled loan's top is the NULL past its end, so it looks both empty and
 * full. Only its own CPU renews it, and not while it is busy, so the owner's
 * cmpxchg cannot mistake a later loan for the one that it read.
 */

#include <linux/kmemleak.h>

#include "../cache.h"

int objpool_loans_create(struct objpool_cache *cache)
{
	const gfp_t gfp = GFP_KERNEL | __GFP_NOWARN;
	size_t capacity = clamp_t(size_t, objpool_quota_room(cache), 1, cache->layout.batch);
	size_t bytes = ALIGN((capacity + 2) * sizeof(void *), cache_line_size());
	struct objpool_loans *loans = &cache->loans;
	int cpu;

	loans->cpus = alloc_percpu_gfp(struct objpool_loan, gfp);
	if (!loans->cpus || !zalloc_cpumask_var(&loans->lent, gfp))
		return -ENOMEM;

	for_each_possible_cpu(cpu) {
		struct objpool_loan *loan = per_cpu_ptr(loans->cpus, cpu);

		loan->base = kzalloc_node(bytes, gfp, cpu_to_node(cpu));
		if (!loan->base)
			return -ENOMEM;
		/* Stale entries would hide leaks. */
		kmemleak_no_scan(loan->base);
		loan->end = loan->base + capacity;
		loan->top = loan->end + 1;
		loan->batch = OBJPOOL_FIRST_BATCH;
	}
	return 0;
}

/* Also undoes a part of objpool_loans_create(), or none of it. */
void objpool_loans_destroy(struct objpool_cache *cache)
{
	struct objpool_loans *loans = &cache->loans;
	int cpu;

	if (!loans->cpus)
		return;
	for_each_possible_cpu(cpu)
		kfree(per_cpu_ptr(loans->cpus, cpu)->base);
	free_percpu(loans->cpus);
	free_cpumask_var(loans->lent);
}

void objpool_loan_recall(struct objpool_cache *cache, int cpu)
{
	struct objpool_loan *loan = per_cpu_ptr(cache->loans.cpus, cpu);
	void **top;

	objpool_assert_held(&cache->quota->lock);
	if (!cpumask_test_cpu(cpu, cache->loans.lent))
		return;
	__cpumask_clear_cpu(cpu, cache->loans.lent);
	top = xchg(&loan->top, loan->end + 1);
	objpool_quota_return(cache,
			     top == loan->end && !READ_ONCE(loan->strays) ? cpu_to_mem(cpu) :
									    NUMA_NO_NODE,
			     top - loan->base, loan->base + 1);
}

/* Recall all of a cache's loans. Afterwards every call takes the lock. */
void objpool_loans_recall(struct objpool_cache *cache)
{
	int cpu;

	for_each_cpu(cpu, cache->loans.lent)
		objpool_loan_recall(cache, cpu);
}

/* This CPU's loan, recalled, if it may have a new one. */
static struct objpool_loan *loan_to_renew(struct objpool_cache *cache)
{
	struct objpool_loan *loan = this_cpu_ptr(cache->loans.cpus);

	/* A waiter must hear of every free. */
	if (loan->busy || objpool_has_waiters(&cache->waiters) ||
	    !objpool_slow(&cache->gate, OBJPOOL_SLOW_NEAR))
		return NULL;
	objpool_loan_recall(cache, smp_processor_id());
	return loan;
}

static void start_loan(struct objpool_cache *cache, struct objpool_loan *loan, size_t n, bool stray)
{
	objpool_assert_held(&cache->quota->lock);
	__cpumask_set_cpu(smp_processor_id(), cache->loans.lent);
	loan->strays = stray;
	/* For an NMI on this CPU. Other CPUs take the lock. */
	barrier();
	WRITE_ONCE(loan->top, loan->base + n);
	objpool_wish(&cache->kick, OBJPOOL_WISH_REAP);
}

/* If the limit is near, lend this CPU a batch, and leave at least as much for the others. */
void objpool_lend(struct objpool_cache *cache)
{
	struct objpool_loan *loan = loan_to_renew(cache);
	size_t n;

	if (!loan)
		return;
	n = objpool_next_batch(&loan->batch, loan->end - loan->base);
	n = min_t(size_t, n, objpool_quota_room(cache) / 2);
	if (objpool_is_fixed(&cache->args))
		n = objpool_reserve_take(cache, n, loan->base + 1);
	else
		n = objpool_depot_take(cache, numa_mem_id(), n, loan->base + 1);
	objpool_quota_charge(cache, n);
	start_loan(cache, loan, n, false);
}

/* Free a charged object that no loan or magazine took. Return false for a double free. */
bool objpool_loan_free(struct objpool_cache *cache, void *obj, bool stray)
{
	struct objpool_loan *loan;
	unsigned long flags;
	void *newest;

	/* Of another CPU's loan, we could see a new top over a stale entry. */
	newest = *READ_ONCE(get_cpu_ptr(cache->loans.cpus)->top);
	put_cpu_ptr(cache->loans.cpus);
	if (newest == obj)
		return false;

	objpool_count_frees(&cache->counts, 1);
	if (objpool_is_intruder()) {
		objpool_defer(cache, obj);
		return true;
	}

	flags = objpool_lock(&cache->quota->lock);
	loan = loan_to_renew(cache);
	if (loan) {
		objpool_halve_batch(&loan->batch, loan->end - loan->base);
		loan->base[1] = obj;
		objpool_quota_charge(cache, 0);
		start_loan(cache, loan, 1, stray);
	} else {
		objpool_quota_return(cache, NUMA_NO_NODE, 1, &obj);
	}
	objpool_unlock(&cache->quota->lock, flags);
	return true;
}

/* Add the figures of @cpu's loan, if the cache has loans. */
void objpool_loan_figures(struct objpool_cache *cache, int cpu, struct objpool_cpu_figures *sum)
{
	struct objpool_loan *loan;
	void **top;

	if (!cache->loans.cpus)
		return;
	loan = per_cpu_ptr(cache->loans.cpus, cpu);
	top = READ_ONCE(loan->top);
	sum->allocs += READ_ONCE(loan->allocs);
	sum->frees += READ_ONCE(loan->frees);
	sum->held += top <= loan->end ? top - loan->base : 0;
}
