/* SPDX-License-Identifier: GPL-2.0 */
/* The list of all caches. */
#ifndef OBJPOOL_REGISTRY_H
#define OBJPOOL_REGISTRY_H

#include <linux/list.h>
#include <linux/rwsem.h>

extern struct list_head objpool_caches;
extern struct rw_semaphore objpool_caches_lock;

/* Hold objpool_caches_lock. */
#define objpool_for_each_cache(cache) list_for_each_entry(cache, &objpool_caches, registry)

void objpool_register(struct list_head *entry);
void objpool_unregister(struct list_head *entry);

#endif /* OBJPOOL_REGISTRY_H */
