// SPDX-License-Identifier: GPL-2.0
/*
 * A cache is on the list from when it can be used until its destroy begins, and
 * again if that leaves it dead. A heap's class arrives with its first allocation,
 * so arriving does not sleep.
 */

#include "registry.h"

LIST_HEAD(objpool_caches);
DECLARE_RWSEM(objpool_caches_lock);
struct objpool_lock objpool_arrivals_lock = {
	.raw = __RAW_SPIN_LOCK_UNLOCKED(objpool_arrivals_lock),
	.rank = OBJPOOL_RANK_CACHE,
};

/* The caller has the lock, so that it can first catch up with what applies to all caches. */
void objpool_register(struct list_head *entry)
{
	objpool_assert_held(&objpool_arrivals_lock);
	list_add_tail_rcu(entry, &objpool_caches);
}

void objpool_unregister(struct list_head *entry)
{
	unsigned long flags;

	down_write(&objpool_caches_lock);
	flags = objpool_lock(&objpool_arrivals_lock);
	list_del(entry);
	objpool_unlock(&objpool_arrivals_lock, flags);
	up_write(&objpool_caches_lock);
}
