// SPDX-License-Identifier: GPL-2.0
/*
 * Loans: free objects on a CPU that any other CPU can take back. They stand in for magazines while
 * a limit is near.
 *
 * A magazine is its CPU's alone, so an atomic allocation elsewhere cannot get at its objects. A
 * loan's owner moves the top with cmpxchg instead. That lets any CPU, in any context, flush the
 * loan with one xchg. Lent objects stay charged to the limit, so using a loan writes nothing that
 * other CPUs share.
 *
 * A flushed loan's top is the NULL past its end, so the loan looks both empty and full. Only its
 * own CPU renews it, and not while a call that we have interrupted is busy with it. So the owner's
 * cmpxchg cannot mistake a later loan for the one that it read. tests/ordering/ has a Spin model.
 */

#include "../backend/backend.h"
#include "../cpu/cpu.h"
#include "../observe/observe.h"
#include "../reserve/reserve.h"
#include "limit.h"

/* A free may have to flush a whole loan to the backend, so a loan is small. */
#define MOST_LENT	12

/* Stands in for the loan of a CPU that has none yet. It looks busy, and is never written. */
static struct objpool_loan placeholder __ro_after_init = {
	.busy = true,
	.end = placeholder.base,
	.top = placeholder.base + 1,
	.base = { NULL, NULL },
};

static struct objpool_loan *loan_of(struct objpool_cache *cache, int cpu)
{
	return READ_ONCE(*per_cpu_ptr(cache->member.loans, cpu));
}

/*
 * For a new cache, or at least a grace period before its quota becomes active. After a failure,
 * call this again or objpool_loans_destroy().
 */
int objpool_loans_create(struct objpool_cache *cache, gfp_t gfp)
{
	struct objpool_member *member = &cache->member;
	int cpu;

	if (member->loans)
		return 0;
	if (!cpumask_available(member->lent) && !zalloc_cpumask_var(&member->lent, gfp))
		return -ENOMEM;
	member->loans = alloc_percpu_gfp(struct objpool_loan *, gfp);
	if (!member->loans)
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		per_cpu(*member->loans, cpu) = &placeholder;
	return 0;
}

void objpool_loans_destroy(struct objpool_cache *cache)
{
	int cpu;

	for_each_possible_cpu(cpu)
		if (cache->member.loans && loan_of(cache, cpu) != &placeholder)
			kfree(loan_of(cache, cpu));
	free_percpu(cache->member.loans);
	free_cpumask_var(cache->member.lent);
}

/* See that @cpu can have a loan, if the cache has a limit. Return false if there is no memory. */
bool objpool_loan_create(struct objpool_cache *cache, int cpu, gfp_t gfp)
{
	struct objpool_loan **own, *loan;
	size_t capacity = MOST_LENT;

	if (!objpool_quota_active(cache) || loan_of(cache, cpu) != &placeholder)
		return true;
	/* A fixed pool's loan is flushed to the reserve, for the price of a copy. */
	if (objpool_is_fixed(&cache->args))
		capacity = max_t(size_t, capacity, READ_ONCE(cache->args.limit));
	capacity = min_t(size_t, capacity, cache->layout.batch);

	loan = kzalloc_node(ALIGN(struct_size(loan, base, capacity + 2), cache_line_size()), gfp,
			    objpool_cpu_mem_node(cpu));
	if (!loan)
		return false;
	objpool_hook_array(cache, loan);
	loan->end = loan->base + capacity;
	loan->top = loan->end + 1;
	loan->batch = OBJPOOL_FIRST_BATCH;
	own = per_cpu_ptr(cache->member.loans, cpu);
	/* Pairs with the address dependency of whoever reads the pointer: cpu-init.litmus. */
	if (cmpxchg_release(own, &placeholder, loan) != &placeholder)
		kfree(loan);
	return true;
}

/* If the cache is using loans and this CPU has none, make one or have that done. */
void objpool_loan_init(struct objpool_cache *cache, bool may_grow)
{
	if (objpool_limit_is_near(cache) && !objpool_is_direct(cache) &&
	    unlikely(this_cpu_read(*cache->member.loans) == &placeholder))
		objpool_cpu_init(cache, may_grow, objpool_loan_create);
}

/* Take back what @cpu has on loan, from any CPU. */
void objpool_loan_flush(struct objpool_cache *cache, int cpu)
{
	struct objpool_loan *loan = loan_of(cache, cpu);
	int nid = NUMA_NO_NODE;
	void **top;

	objpool_assert_held(&cache->quota->lock);
	if (!cpumask_test_cpu(cpu, cache->member.lent))
		return;
	__cpumask_clear_cpu(cpu, cache->member.lent);
	/* We see the entries below the top. Pairs with objpool_loan_push(): loan-recall.litmus. */
	top = xchg(&loan->top, loan->end + 1);
	/* Only a full loan of local objects is worth the depot's while. */
	if (top == loan->end && !objpool_read_racy(loan->nr_remote))
		nid = objpool_cpu_mem_node(cpu);
	objpool_put_charged(cache, nid, top - loan->base, loan->base + 1);
}

/* Flush one of the cache's loans, and return whether there was any. */
bool objpool_loan_flush_any(struct objpool_cache *cache)
{
	unsigned int cpu = cpumask_first(cache->member.lent);

	if (cpu >= nr_cpu_ids)
		return false;
	objpool_loan_flush(cache, cpu);
	return true;
}

/* Flush this CPU's loan and return it, if the CPU may have a new one. */
static struct objpool_loan *loan_to_renew(struct objpool_cache *cache)
{
	struct objpool_loan *loan = loan_of(cache, smp_processor_id());

	if (READ_ONCE(loan->busy) || !objpool_limit_is_near(cache) || objpool_is_direct(cache))
		return NULL;
	/*
	 * A free to a loan tells nobody, and a waiter must hear of every free. And a call that is
	 * flushing all loans, one for each hold of the lock, must come to an end.
	 */
	if (objpool_has_waiters(cache) || cache->quota->pausing)
		return NULL;
	objpool_loan_flush(cache, smp_processor_id());
	return objpool_quota_used(cache->quota) <= cache->quota->limit ? loan : NULL;
}

static void start_loan(struct objpool_cache *cache, struct objpool_loan *loan, size_t n,
		       bool remote)
{
	objpool_assert_held(&cache->quota->lock);
	__cpumask_set_cpu(smp_processor_id(), cache->member.lent);
	loan->nr_remote = remote;
	/* An NMI on this CPU must find the entries below the top. Other CPUs take the lock. */
	barrier();
	WRITE_ONCE(loan->top, loan->base + n);
	objpool_set_pending(&cache->pending, OBJPOOL_WORK_REAP);
}

/* If the limit is near, lend this CPU a batch of node @nid, and leave as much for the others. */
void objpool_lend(struct objpool_cache *cache, int nid)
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
		n = objpool_depot_take(cache, nid, n, loan->base + 1);
	objpool_charge(cache, n);
	start_loan(cache, loan, n, nid != objpool_mem_node());
}

/* Whether @obj, which the caller is freeing, is what this CPU's loan has taken in last. */
bool objpool_loan_has_newest(struct objpool_cache *cache, const void *obj)
{
	void *newest;

	if (!objpool_quota_active(cache))
		return false;
	/*
	 * Another CPU may have flushed the loan, allocated @obj and passed it to the caller. The
	 * load of the top does not depend on @obj, so it needs this to see that flush. Pairs with
	 * the release by which the object was passed: loan-top.litmus.
	 */
	smp_rmb();
	/* An interrupt may change the entry, but to @obj only by freeing that twice. */
	newest = data_race(*READ_ONCE(loan_of(cache, get_cpu())->top));
	put_cpu();
	return newest == obj;
}

/* Free and count a charged object of node @nid that found no room on this CPU. */
void objpool_loan_free(struct objpool_cache *cache, void *obj, int nid)
{
	struct objpool_loan *loan;
	unsigned long flags;

	objpool_count_frees(cache, 1);
	if (!objpool_allow_spin()) {
		objpool_backend_defer(cache, obj);
		return;
	}

	flags = objpool_lock(&cache->quota->lock);
	loan = nid == OBJPOOL_UNCACHEABLE ? NULL : loan_to_renew(cache);
	if (loan) {
		/* The object starts a new loan, and so stays charged. */
		objpool_halve_batch(&loan->batch, loan->end - loan->base);
		loan->base[1] = obj;
		objpool_charge(cache, 0);
		start_loan(cache, loan, 1, nid != objpool_mem_node());
	} else {
		objpool_put_charged(cache, NUMA_NO_NODE, 1, &obj);
	}
	objpool_unlock(&cache->quota->lock, flags);
}

/* Add the figures of @cpu's loan to @sum. */
void objpool_loan_figures(struct objpool_cache *cache, int cpu, struct objpool_cpu_figures *sum)
{
	struct objpool_loan *loan;
	void **top;

	if (!objpool_quota_active(cache))
		return;
	loan = loan_of(cache, cpu);
	top = READ_ONCE(loan->top);
	sum->allocs += objpool_read_racy(loan->allocs);
	sum->frees += objpool_read_racy(loan->frees);
	sum->held += top <= loan->end ? top - loan->base : 0;
}
