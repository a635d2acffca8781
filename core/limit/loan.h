/* SPDX-License-Identifier: GPL-2.0 */
/* A CPU's use of its loan. loan.c says why it is right. */
#ifndef OBJPOOL_LOAN_H
#define OBJPOOL_LOAN_H

#include <linux/atomic.h>
#include <linux/cpumask.h>
#include <linux/percpu.h>

/* A stack between two NULLs: @base, and the one after @end. */
struct objpool_loan {
	bool busy;		/* an interrupt that finds it set goes around the loan */
	u8 batch;		/* objects that the next loan has */
	unsigned int nr_remote;	/* frees of other nodes' objects */
	void **top;		/* the newest object; past @end if nothing is lent */
	void **end;
	u64 allocs, frees;
	void *base[];
};

struct objpool_loans {
	struct objpool_loan * __percpu *cpus;
	cpumask_var_t lent;	/* under the cache's lock */
};

static __always_inline struct objpool_loan *objpool_loan_enter(struct objpool_loans *loans)
{
	struct objpool_loan *loan;

	preempt_disable();
	loan = this_cpu_read(*loans->cpus);
	if (unlikely(READ_ONCE(loan->busy))) {
		preempt_enable();
		return NULL;
	}
	WRITE_ONCE(loan->busy, true);
	barrier();
	return loan;
}

static __always_inline void objpool_loan_leave(struct objpool_loan *loan)
{
	barrier();
	WRITE_ONCE(loan->busy, false);
	kcsan_release();	/* as in __objpool_leave() */
	preempt_enable();
}

/* Take and count an object, or return NULL. */
static __always_inline void *objpool_loan_pop(struct objpool_loans *loans)
{
	struct objpool_loan *loan = objpool_loan_enter(loans);
	void **top, *obj;

	if (unlikely(!loan))
		return NULL;
	top = READ_ONCE(loan->top);
	obj = *top;
	if (likely(obj && try_cmpxchg(&loan->top, &top, top - 1)))
		loan->allocs++;
	else
		obj = NULL;
	objpool_loan_leave(loan);
	return obj;
}

/*
 * Free and count an object, or return false. A @remote is from another node. The
 * loan takes only so many of those, or one could go round here for ever.
 */
static __always_inline bool objpool_loan_push(struct objpool_loans *loans, void *obj, bool remote)
{
	struct objpool_loan *loan = objpool_loan_enter(loans);
	bool done = false;
	void **top;

	if (unlikely(!loan))
		return false;
	top = READ_ONCE(loan->top);
	if (likely(top < loan->end) &&
	    (likely(!remote) || ++loan->nr_remote <= loan->end - loan->base)) {
		top[1] = obj;
		done = try_cmpxchg(&loan->top, &top, top + 1);
		if (likely(done))
			loan->frees++;
	}
	objpool_loan_leave(loan);
	return done;
}

#endif /* OBJPOOL_LOAN_H */
