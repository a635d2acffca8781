/* SPDX-License-Identifier: GPL-2.0 */
/* The list of all caches. */
#ifndef OBJPOOL_REGISTRY_H
#define OBJPOOL_REGISTRY_H

#include <linux/rculist.h>
#include <linux/rwsem.h>

#include "lock.h"

extern struct list_head objpool_caches;
extern struct rw_semaphore objpool_caches_lock;	/* keeps caches from leaving */
extern struct objpool_lock objpool_arrivals_lock;	/* keeps them from arriving */

/* Hold objpool_caches_lock. */
#define objpool_for_each_cache(cache) \
	list_for_each_entry_lockless(cache, &objpool_caches, registry)

void objpool_register(struct list_head *entry);
void objpool_unregister(struct list_head *entry);

#endif /* OBJPOOL_REGISTRY_H */
