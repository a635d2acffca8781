// SPDX-License-Identifier: GPL-2.0
/*
 * An account is the memory cgroup that pays for the pages of an OBJPOOL_ACCOUNT cache.
 *
 * It holds an obj_cgroup, as a charged slab object does. When a memory cgroup is removed, its
 * obj_cgroup is pointed at the parent, which takes over the charges. If we held the memory cgroup
 * itself, it would linger in the dying state for as long as the cache lives.
 */

#include <linux/memcontrol.h>

#include "account.h"
#include "lock.h"

#ifdef CONFIG_MEMCG

/* Bind @account to the calling task's cgroup. For the root cgroup, nothing will be charged. */
int objpool_account_open(struct objpool_account *account)
{
	/* No export gives a module the task's obj_cgroup, but a charged page points to it. */
	struct page *page = alloc_page(GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_HIGH |
				       __GFP_NOWARN);

	if (!page)
		return -ENOMEM;
	account->quiet = true;
	if (page->memcg_data & MEMCG_DATA_KMEM) {
		account->objcg = (struct obj_cgroup *)(page->memcg_data & ~MEMCG_DATA_KMEM);
		obj_cgroup_get(account->objcg);
	}
	__free_page(page);
	return 0;
}

/* This is also safe for a zeroed account that was never opened. */
void objpool_account_close(struct objpool_account *account)
{
	if (account->objcg)
		obj_cgroup_put(account->objcg);
}

/* Return the memory cgroup that pays now, with a reference. @account must have an obj_cgroup. */
struct mem_cgroup *objpool_account_get_memcg(const struct objpool_account *account)
{
	struct mem_cgroup *memcg;

	rcu_read_lock();
	/* If the tryget fails, the cgroup has been removed, and the next look finds its parent. */
	do
		memcg = obj_cgroup_memcg(account->objcg);
	while (!css_tryget(&memcg->css));
	rcu_read_unlock();
	return memcg;
}

/* Whether the account's cgroup or an ancestor is too close to memory.max for an order-3 slab. */
bool objpool_account_is_full(const struct objpool_account *account)
{
	struct mem_cgroup *memcg = objpool_account_get_memcg(account), *at = memcg;

	while (at && page_counter_read(&at->memory) + BIT(PAGE_ALLOC_COSTLY_ORDER) <=
		     READ_ONCE(at->memory.max))
		at = parent_mem_cgroup(at);
	mem_cgroup_put(memcg);
	return at;
}

#else

int objpool_account_open(struct objpool_account *account)
{
	account->quiet = true;
	return 0;
}

void objpool_account_close(struct objpool_account *account)
{
}

struct mem_cgroup *objpool_account_get_memcg(const struct objpool_account *account)
{
	return NULL;
}

bool objpool_account_is_full(const struct objpool_account *account)
{
	return false;
}

#endif

/*
 * A caller has passed __GFP_ACCOUNT to a cache that charges nobody. That is no error, but the
 * memory escapes the caller's cgroup, so we say so once. A caller that may not spin does not print.
 */
void objpool_account_warn(struct objpool_account *account, const struct objpool_log *log)
{
	if (!READ_ONCE(account->quiet) && objpool_allow_spin() && !xchg(&account->quiet, true))
		pr_warn("%s: __GFP_ACCOUNT is ignored: use OBJPOOL_ACCOUNT, or the slab store\n",
			log->name);
}
