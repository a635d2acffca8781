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

/* Whether the account's memory counts towards @memcg, which for the root one it does not. */
bool objpool_account_is_under(const struct objpool_account *account, const struct mem_cgroup *memcg)
{
	for (struct mem_cgroup *at = account->memcg; at; at = parent_mem_cgroup(at))
		if (at == memcg)
			return parent_mem_cgroup(at);
	return false;
}

/* Whether its cgroup, or one above that, has no room for another slab. */
bool objpool_account_is_full(const struct objpool_account *account)
{
#ifdef CONFIG_MEMCG
	for (struct mem_cgroup *at = account->memcg; at; at = parent_mem_cgroup(at))
		if (page_counter_read(&at->memory) + BIT(PAGE_ALLOC_COSTLY_ORDER) >
		    READ_ONCE(at->memory.max))
			return true;
#endif
	return false;
}

/* A caller has asked for a charge. That is no error, but its memory escapes its cgroup. */
void objpool_account_warn(struct objpool_account *account, const struct objpool_log *log)
{
	if (!READ_ONCE(account->quiet) && !objpool_is_intruder() && !xchg(&account->quiet, true))
		pr_warn("%s: __GFP_ACCOUNT is ignored: use OBJPOOL_ACCOUNT, or the slab store\n",
			log->name);
}
