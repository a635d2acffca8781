// SPDX-License-Identifier: GPL-2.0
/*
 * Compaction: an RCU hash table that gives memory back without dropping an entry.
 *
 * A burst of flows leaves one in twenty, scattered over the cache's pages. When memory is
 * short the shrinker moves them together, while a reader goes on looking them up.
 * To see it: echo 2 >/proc/sys/vm/drop_caches
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/hashtable.h>
#include <linux/jhash.h>
#include <linux/kthread.h>
#include <linux/module.h>

#include "objpool.h"
#include "compat.h"

#define BURST	40000

struct flow {
	struct hlist_node node;
	struct rcu_head rcu;
	u32 key;
	u32 state[40];
};

static struct objpool_cache *flows;
static DEFINE_HASHTABLE(table, 10);
static DEFINE_SPINLOCK(table_lock);	/* for whoever changes the table or a flow */
static struct shrinker *shrinker;
static struct task_struct *reader;
static unsigned long lookups, wrong;

static bool survives(u32 key)
{
	return jhash_1word(key, 0) % 20 == 0;
}

static int insert(u32 key)
{
	struct flow *flow = objpool_cache_alloc(flows, GFP_KERNEL);

	if (!flow)
		return -ENOMEM;
	flow->key = key;
	memset32(flow->state, ~key, ARRAY_SIZE(flow->state));
	spin_lock(&table_lock);
	hash_add_rcu(table, &flow->node, key);
	spin_unlock(&table_lock);
	return 0;
}

/* Call @fn for each flow, with the lock held. */
static void visit_flows(void (*fn)(struct flow *flow))
{
	struct hlist_node *next;
	struct flow *flow;

	for (unsigned int i = 0; i < HASH_SIZE(table); i++) {
		spin_lock(&table_lock);
		hlist_for_each_entry_safe(flow, next, &table[i], node)
			fn(flow);
		spin_unlock(&table_lock);
		cond_resched();
	}
}

static void drop(struct flow *flow)
{
	hash_del_rcu(&flow->node);
	objpool_cache_free_rcu(flows, flow, rcu);
}

static void expire(struct flow *flow)
{
	if (!survives(flow->key))
		drop(flow);
}

/* A reader finds the old flow or the new one, and either is whole. */
static void move(struct flow *old)
{
	struct flow *new = objpool_cache_relocate(flows, old);

	if (!new)
		return;
	*new = *old;
	hlist_replace_rcu(&old->node, &new->node);
	objpool_cache_free_rcu(flows, old, rcu);
}

static unsigned long count_pages(struct shrinker *unused, struct shrink_control *sc)
{
	return objpool_cache_compactable(flows);
}

/* One pass does it all, however little reclaim has asked for. */
static unsigned long compact(struct shrinker *unused, struct shrink_control *sc)
{
	if (!objpool_cache_compactable(flows))
		return SHRINK_STOP;
	visit_flows(move);
	return objpool_cache_shrink(flows);
}

static bool is_there(u32 key)
{
	bool found = false;
	struct flow *flow;

	rcu_read_lock();
	hash_for_each_possible_rcu(table, flow, node, key)
		found |= flow->key == key && flow->state[key % ARRAY_SIZE(flow->state)] == ~key;
	rcu_read_unlock();
	return found;
}

static int read_on(void *unused)
{
	while (!kthread_should_stop()) {
		for (u32 key = 0; key < BURST; key++, lookups++) {
			wrong += is_there(key) != survives(key);
			cond_resched();
		}
		schedule_timeout_interruptible(1);
	}
	return 0;
}

static void table_exit(void)
{
	if (!IS_ERR_OR_NULL(reader))
		kthread_stop(reader);
	shrinker_free(shrinker);
	visit_flows(drop);
	objpool_cache_destroy(flows);
	pr_info("%lu lookups, %lu wrong\n", lookups, wrong);
}

static int __init table_init(void)
{
	int err = 0;

	flows = OBJPOOL_CACHE(flow, NULL);
	if (!flows)
		return -ENOMEM;
	for (u32 key = 0; key < BURST && !err; key++)
		err = insert(key);
	visit_flows(expire);
	objpool_cache_shrink(flows);

	shrinker = shrinker_alloc(0, KBUILD_MODNAME);
	reader = kthread_run(read_on, NULL, KBUILD_MODNAME);
	if (err || !shrinker || IS_ERR(reader)) {
		table_exit();
		return -ENOMEM;
	}
	shrinker->count_objects = count_pages;
	shrinker->scan_objects = compact;
	shrinker->seeks = DEFAULT_SEEKS;
	shrinker_register(shrinker);
	return 0;
}

module_init(table_init);
module_exit(table_exit);
MODULE_DESCRIPTION("objpool sample: a hash table that compacts itself");
MODULE_LICENSE("GPL");
