// SPDX-License-Identifier: GPL-2.0
/*
 * An account holds an obj_cgroup, as a charged slab object does. When its memory cgroup is
 * removed, that comes to point to the parent, which takes over the charges. A reference to the
 * memory cgroup itself would keep it dying for as long as the cache lives.
 */

#include <linux/memcontrol.h>

#include "account.h"
#include "lock.h"

#ifdef CONFIG_MEMCG

/* For the calling task's cgroup. The root one is never charged. */
int objpool_account_open(struct objpool_account *account)
{
	/* No export gives a module its obj_cgroup, but a charged page points to it. */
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

/* Also without objpool_account_open(). */
void objpool_account_close(struct objpool_account *account)
{
	if (account->objcg)
		obj_cgroup_put(account->objcg);
}

/* The cgroup that pays now, with a reference. One that cannot be got is handing over. */
struct mem_cgroup *objpool_account_get_memcg(const struct objpool_account *account)
{
	struct mem_cgroup *memcg;

	rcu_read_lock();
	do
		memcg = obj_cgroup_memcg(account->objcg);
	while (!css_tryget(&memcg->css));
	rcu_read_unlock();
	return memcg;
}

/* Whether its cgroup, or one above that, has no room for another slab. */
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

/* A caller has asked for a charge. That is no error, but its memory escapes its cgroup. */
void objpool_account_warn(struct objpool_account *account, const struct objpool_log *log)
{
	if (!READ_ONCE(account->quiet) && objpool_allow_spin() && !xchg(&account->quiet, true))
		pr_warn("%s: __GFP_ACCOUNT is ignored: use OBJPOOL_ACCOUNT, or the slab store\n",
			log->name);
}
