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

#include "../cache.h"

#define MOST_LENT	12

/* For a CPU that has no loan of its own yet. It is never written. */
static struct objpool_loan loan_to_come __ro_after_init = {
	.busy = true,
	.end = loan_to_come.base,
	.top = loan_to_come.base + 1,
	.base = { NULL, NULL },
};

static struct objpool_loan *loan_of(struct objpool_cache *cache, int cpu)
{
	return READ_ONCE(*per_cpu_ptr(READ_ONCE(cache->loans.cpus), cpu));
}

/* The cache may be in use, but has no limit in force yet. */
int objpool_loans_create(struct objpool_cache *cache, gfp_t gfp)
{
	struct objpool_loans *loans = &cache->loans;
	struct objpool_loan * __percpu *cpus;
	int cpu;

	cpus = alloc_percpu_gfp(struct objpool_loan *, gfp);
	if (!cpus || !zalloc_cpumask_var(&loans->lent, gfp)) {
		free_percpu(cpus);
		return -ENOMEM;
	}
	for_each_possible_cpu(cpu)
		per_cpu(*cpus, cpu) = &loan_to_come;
	/* Pairs with the dependency in loan_of(). */
	smp_store_release(&loans->cpus, cpus);
	return 0;
}

/* Also after a failure of objpool_loans_create(), or without it. */
void objpool_loans_destroy(struct objpool_cache *cache)
{
	struct objpool_loans *loans = &cache->loans;
	int cpu;

	if (!loans->cpus)
		return;
	for_each_possible_cpu(cpu)
		if (loan_of(cache, cpu) != &loan_to_come)
			kfree(loan_of(cache, cpu));
	free_percpu(loans->cpus);
	free_cpumask_var(loans->lent);
}

/*
 * A free may have to send a whole loan back. A fixed pool's goes to the reserve for
 * the price of a copy, but any other may go to the store. A loan outlasts a change of
 * the limit, so even the lowest gets one that suits the highest.
 */
static size_t loan_capacity(struct objpool_cache *cache)
{
	size_t most = objpool_is_fixed(&cache->args) ? READ_ONCE(cache->args.limit) : 0;

	return min_t(size_t, cache->layout.batch, max_t(size_t, most, MOST_LENT));
}

/* See that @cpu can have a loan, if the cache uses them. Return false if there is no memory. */
bool objpool_loan_create(struct objpool_cache *cache, int cpu, gfp_t gfp)
{
	size_t capacity = loan_capacity(cache);
	struct objpool_loan *loan;

	if (!READ_ONCE(cache->loans.cpus) || loan_of(cache, cpu) != &loan_to_come)
		return true;
	loan = kzalloc_node(ALIGN(struct_size(loan, base, capacity + 2), cache_line_size()), gfp,
			    objpool_cpu_mem_node(cpu));
	if (!loan)
		return false;
	objpool_hook_array(cache, loan);
	loan->end = loan->base + capacity;
	loan->top = loan->end + 1;
	loan->batch = OBJPOOL_FIRST_BATCH;
	if (cmpxchg(per_cpu_ptr(cache->loans.cpus, cpu), &loan_to_come, loan) != &loan_to_come)
		kfree(loan);
	return true;
}

void objpool_loan_flush(struct objpool_cache *cache, int cpu)
{
	struct objpool_loan *loan = loan_of(cache, cpu);
	int nid = NUMA_NO_NODE;
	void **top;

	objpool_assert_held(&cache->quota->lock);
	if (!cpumask_test_cpu(cpu, cache->loans.lent))
		return;
	__cpumask_clear_cpu(cpu, cache->loans.lent);
	top = xchg(&loan->top, loan->end + 1);
	if (top == loan->end && !objpool_read_racy(loan->nr_remote))
		nid = objpool_cpu_mem_node(cpu);
	objpool_put_charged(cache, nid, top - loan->base, loan->base + 1);
}

/* Recall one of the cache's loans, and return whether there was any. */
bool objpool_loan_flush_any(struct objpool_cache *cache)
{
	unsigned int cpu = cpumask_first(cache->loans.lent);

	if (cpu >= nr_cpu_ids)
		return false;
	objpool_loan_flush(cache, cpu);
	return true;
}

/* This CPU's loan, recalled, if it may have a new one. */
static struct objpool_loan *loan_to_renew(struct objpool_cache *cache)
{
	struct objpool_loan *loan = loan_of(cache, smp_processor_id());

	/* A waiter must hear of every free, and a recall must come to an end. */
	if (READ_ONCE(loan->busy) || objpool_has_waiters(&cache->waiters) ||
	    cache->quota->near.recallers || !objpool_slow(&cache->gate, OBJPOOL_SLOW_NEAR) ||
	    objpool_is_direct(cache))
		return NULL;
	objpool_loan_flush(cache, smp_processor_id());
	return objpool_quota_used(cache->quota) <= cache->quota->limit ? loan : NULL;
}

static void start_loan(struct objpool_cache *cache, struct objpool_loan *loan, size_t n, bool remote)
{
	objpool_assert_held(&cache->quota->lock);
	__cpumask_set_cpu(smp_processor_id(), cache->loans.lent);
	loan->nr_remote = remote;
	/* For an NMI on this CPU. Other CPUs take the lock. */
	barrier();
	WRITE_ONCE(loan->top, loan->base + n);
	objpool_set_pending(&cache->pending, OBJPOOL_WORK_REAP);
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
		n = objpool_depot_take(cache, objpool_mem_node(), n, loan->base + 1);
	objpool_quota_charge(cache, n);
	start_loan(cache, loan, n, false);
}

/* Whether @obj, which the caller is freeing, is what this CPU's loan has taken in last. */
bool objpool_loan_has_newest(struct objpool_cache *cache, const void *obj)
{
	void *newest;

	if (!READ_ONCE(cache->loans.cpus))
		return false;
	/*
	 * Another CPU may have recalled the loan, allocated @obj and passed it to the caller. The
	 * load of the top does not depend on @obj, so it needs this to see that recall. Pairs with
	 * the release by which the object was passed. See loan-top.litmus.
	 */
	smp_rmb();
	/* An interrupt may change the entry, but to @obj only by freeing that twice. */
	newest = data_race(*READ_ONCE(loan_of(cache, get_cpu())->top));
	put_cpu();
	return newest == obj;
}

/* Free a charged object of node @nid that no loan or magazine took. It starts a new loan. */
void objpool_loan_free(struct objpool_cache *cache, void *obj, int nid)
{
	bool remote = nid != objpool_mem_node();
	struct objpool_loan *loan = NULL;
	unsigned long flags;

	objpool_count_frees(&cache->counts, 1);
	if (!objpool_allow_spin()) {
		objpool_backend_defer(cache, obj);
		return;
	}

	flags = objpool_lock(&cache->quota->lock);
	if (nid != OBJPOOL_UNCACHEABLE)
		loan = loan_to_renew(cache);
	if (loan) {
		objpool_halve_batch(&loan->batch, loan->end - loan->base);
		loan->base[1] = obj;
		objpool_quota_charge(cache, 0);
		start_loan(cache, loan, 1, remote);
	} else {
		objpool_put_charged(cache, NUMA_NO_NODE, 1, &obj);
	}
	objpool_unlock(&cache->quota->lock, flags);
}

/* Add the figures of @cpu's loan, if the cache has loans. */
void objpool_loan_figures(struct objpool_cache *cache, int cpu, struct objpool_cpu_figures *sum)
{
	struct objpool_loan *loan;
	void **top;

	if (!READ_ONCE(cache->loans.cpus))
		return;
	loan = loan_of(cache, cpu);
	top = READ_ONCE(loan->top);
	sum->allocs += objpool_read_racy(loan->allocs);
	sum->frees += objpool_read_racy(loan->frees);
	sum->held += top <= loan->end ? top - loan->base : 0;
}
