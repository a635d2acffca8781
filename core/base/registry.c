// SPDX-License-Identifier: GPL-2.0
/* A cache is on the list from when it can be used until its destroy begins. */

#include "registry.h"

LIST_HEAD(objpool_caches);
DECLARE_RWSEM(objpool_caches_lock);

/* The caller has the lock, so that it can first catch up with what applies to all caches. */
void objpool_register(struct list_head *entry)
{
	lockdep_assert_held_write(&objpool_caches_lock);
	list_add_tail(entry, &objpool_caches);
}

void objpool_unregister(struct list_head *entry)
{
	down_write(&objpool_caches_lock);
	list_del(entry);
	up_write(&objpool_caches_lock);
}
