/* SPDX-License-Identifier: GPL-2.0 */
/* A CPU's use of its own loan, without a lock. loan.c says why that is right. */
#ifndef OBJPOOL_LOAN_H
#define OBJPOOL_LOAN_H

#include "../cache.h"

/* Return NULL if we have interrupted a call that is using the loan, or the CPU has none. */
static __always_inline struct objpool_loan *objpool_loan_enter(struct objpool_cache *cache)
{
	struct objpool_loan *loan;

	preempt_disable();
	loan = this_cpu_read(*cache->member.loans);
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

/* Take and count the newest object, if that is on @node. Else return NULL. */
static __always_inline void *objpool_loan_pop(struct objpool_cache *cache, int node)
{
	struct objpool_loan *loan = objpool_loan_enter(cache);
	void **top, *obj;

	if (unlikely(!loan))
		return NULL;
	top = READ_ONCE(loan->top);
	obj = *top;
	if (likely(objpool_is_on(obj, node) && try_cmpxchg(&loan->top, &top, top - 1)))
		loan->allocs++;
	else
		obj = NULL;
	objpool_loan_leave(loan);
	return obj;
}

/*
 * Free and count an object, or return false. The loan takes only so many objects that are @remote,
 * from other nodes, or one of those could go round on this CPU for ever.
 */
static __always_inline bool objpool_loan_push(struct objpool_cache *cache, void *obj, bool remote)
{
	struct objpool_loan *loan = objpool_loan_enter(cache);
	bool done = false;
	void **top;

	if (unlikely(!loan))
		return false;
	top = READ_ONCE(loan->top);
	if (likely(top < loan->end) &&
	    (likely(!remote) || ++loan->nr_remote <= loan->end - loan->base)) {
		top[1] = obj;
		/* Publishes the entry. Pairs with objpool_loan_flush(): loan-recall.litmus. */
		done = try_cmpxchg(&loan->top, &top, top + 1);
		if (likely(done))
			loan->frees++;
	}
	objpool_loan_leave(loan);
	return done;
}

#endif /* OBJPOOL_LOAN_H */
