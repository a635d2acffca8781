/* SPDX-License-Identifier: GPL-2.0 */
/* Charging memory to the cgroup that made a cache, whoever allocates it. */
#ifndef OBJPOOL_ACCOUNT_H
#define OBJPOOL_ACCOUNT_H

#include <linux/memcontrol.h>
#include <linux/sched/mm.h>

#include "report.h"

struct objpool_account {
	struct obj_cgroup *objcg;	/* NULL if nothing is charged */
	int quiet;			/* do not warn that __GFP_ACCOUNT is ignored */
};

int objpool_account_open(struct objpool_account *account);
void objpool_account_close(struct objpool_account *account);
struct mem_cgroup *objpool_account_get_memcg(const struct objpool_account *account);
bool objpool_account_is_full(const struct objpool_account *account);
void objpool_account_warn(struct objpool_account *account, const struct objpool_log *log);

/*
 * Until objpool_account_end(), charge what is allocated with *@gfp to @account. Return the active
 * memory cgroup from before, which the caller passes to objpool_account_end().
 */
static inline struct mem_cgroup *objpool_account_begin(const struct objpool_account *account,
						       gfp_t *gfp)
{
	if (likely(!account->objcg))
		return NULL;
	*gfp |= __GFP_ACCOUNT;
	return set_active_memcg(objpool_account_get_memcg(account));
}

static inline void objpool_account_end(const struct objpool_account *account,
				       struct mem_cgroup *before)
{
	if (unlikely(account->objcg))
		mem_cgroup_put(set_active_memcg(before));
}

#endif /* OBJPOOL_ACCOUNT_H */
