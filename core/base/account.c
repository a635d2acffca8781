// SPDX-License-Identifier: GPL-2.0
/*
 * An account keeps its cgroup from being freed, and not from being removed. After that
 * the kernel charges the parent, and has already moved the old charges there.
 */

#include <linux/memcontrol.h>

#include "account.h"
#include "lock.h"

/* For the calling task's cgroup. The root one is never charged. */
void objpool_account_open(struct objpool_account *account)
{
	struct mem_cgroup *memcg = get_mem_cgroup_from_mm(NULL);

	account->quiet = true;
	if (memcg && parent_mem_cgroup(memcg))
		account->memcg = memcg;
	else
		mem_cgroup_put(memcg);
}

/* Also without objpool_account_open(). */
void objpool_account_close(struct objpool_account *account)
{
	mem_cgroup_put(account->memcg);
}

/* A caller has asked for a charge. That is no error, but its memory escapes its cgroup. */
void objpool_account_warn(struct objpool_account *account, const struct objpool_log *log)
{
	if (!READ_ONCE(account->quiet) && !objpool_is_intruder() && !xchg(&account->quiet, true))
		pr_warn("%s: __GFP_ACCOUNT is ignored: use OBJPOOL_ACCOUNT, or the slab store\n",
			log->name);
}
