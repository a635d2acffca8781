/* SPDX-License-Identifier: GPL-2.0 */
/* Charging memory to the cgroup that made a cache, whoever allocates it. */
#ifndef OBJPOOL_ACCOUNT_H
#define OBJPOOL_ACCOUNT_H

#include <linux/sched/mm.h>

#include "report.h"

struct objpool_account {
	struct mem_cgroup *memcg;	/* NULL if nothing is charged */
	int quiet;			/* __GFP_ACCOUNT is dropped without a word */
};

void objpool_account_open(struct objpool_account *account);
void objpool_account_close(struct objpool_account *account);
bool objpool_account_is_under(const struct objpool_account *account,
			      const struct mem_cgroup *memcg);
bool objpool_account_is_full(const struct objpool_account *account);
void objpool_account_warn(struct objpool_account *account, const struct objpool_log *log);

/*
 * With __GFP_HIGH the kernel makes a charge that is over the limit, and leaves the reckoning to
 * the cgroup's tasks. Interrupts could so grow a cache without end.
 */
static inline gfp_t objpool_account_mask(const struct objpool_account *account, gfp_t gfp)
{
	if (unlikely(account->memcg) && objpool_account_is_full(account))
		gfp &= ~__GFP_HIGH;
	return gfp;
}

/* Have what is allocated with *@gfp charged to @account. The result is for the next function. */
static inline struct mem_cgroup *objpool_account_begin(const struct objpool_account *account,
						       gfp_t *gfp)
{
	if (likely(!account->memcg))
		return NULL;
	*gfp |= __GFP_ACCOUNT;
	return set_active_memcg(account->memcg);
}

static inline void objpool_account_end(const struct objpool_account *account,
				       struct mem_cgroup *before)
{
	if (unlikely(account->memcg))
		set_active_memcg(before);
}

#endif /* OBJPOOL_ACCOUNT_H */
