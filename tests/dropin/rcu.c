// SPDX-License-Identifier: GPL-2.0
/* kfree_rcu(), and what kmem_cache_destroy() waits for. If it fails to, slab warns of a leak. */

#include <linux/delay.h>
#include <linux/sched.h>
#include <linux/vmalloc.h>

#include "test.h"

static void readers_keep_the_object(void)
{
	struct item *item = new_item();

	warm(items);
	rcu_read_lock();
	kfree_rcu((struct item *)launder(item), rcu);
	for (int i = 0; i < MANY; i++) {
		objs[i] = kmem_cache_zalloc(items, GFP_ATOMIC);
		EXPECT(objs[i] != item);
	}
	EXPECT(!memchr_inv(item->before, STAMP, sizeof(item->before)));
	EXPECT(!memchr_inv(item->after, STAMP, sizeof(item->after)));
	rcu_read_unlock();
	for (int i = 0; i < MANY; i++)
		kfree(objs[i]);
}

static void counted_at_the_call(void)
{
	struct item *theirs = kmalloc(sizeof(*theirs), GFP_KERNEL);

	for (int i = 0; i < MANY; i++)
		kfree_rcu(new_item(), rcu);
	kvfree_rcu(new_item(), rcu);
	kfree_rcu_mightsleep(new_item());
	kvfree_rcu_mightsleep(new_item());

	kfree_rcu(theirs, rcu);
	kfree_rcu_mightsleep(kmalloc(8, GFP_KERNEL));
	kvfree_rcu_mightsleep(vmalloc(PAGE_SIZE));
	EXPECT(stats(items).frees == MANY + 3);
}

#ifdef kfree_rcu_nolock
/* This head is one word, and what follows it is the reader's. */
static void short_heads(void)
{
	struct item *item = new_item();

	rcu_read_lock();
	kfree_rcu((struct item *)launder(item), link);
	EXPECT(!memchr_inv(item->after, STAMP, sizeof(item->after)));
	rcu_read_unlock();
	EXPECT(!active());
}
#endif

static void destroy_items(void)
{
	kmem_cache_destroy(items);
	items = NULL;
}

static void destroy_waits_for_kfree_rcu(void)
{
	kfree_rcu(new_item(), rcu);
	destroy_items();
}

static struct kmem_cache *doomed;
static atomic_t callbacks;

static void free_now(struct rcu_head *head)
{
	atomic_inc(&callbacks);
	kmem_cache_free(doomed, container_of(head, struct item, rcu));
}

static void free_later(struct rcu_head *head)
{
	atomic_inc(&callbacks);
	kfree_rcu(container_of(head, struct item, rcu), rcu);
}

static void destroy_with_pending(rcu_callback_t callback)
{
	doomed = items;
	atomic_set(&callbacks, 0);
	for (int i = 0; i < MANY; i++)
		call_rcu(&new_item()->rcu, callback);
	destroy_items();
	EXPECT(atomic_read(&callbacks) == MANY);
}

static void destroy_waits_for_call_rcu(void)
{
	destroy_with_pending(free_now);
}

static void destroy_waits_for_one_after_the_other(void)
{
	destroy_with_pending(free_later);
}

/* This stands for the end of a free, which has been counted and has yet to leave the cache. */
static void free_and_linger(struct rcu_head *head)
{
	free_now(head);
	mdelay(500);
	atomic_inc(&callbacks);
}

static void destroy_waits_for_a_callback_that_has_freed(void)
{
	cpumask_t allowed = current->cpus_mask;
	struct item *item;

	if (num_online_cpus() < 2)
		return;
	doomed = items;
	atomic_set(&callbacks, 0);
	/* If the callback's CPU had a slab of the cache, slab's own destroy would wait for it. */
	set_cpus_allowed_ptr(current, cpumask_of(0));
	item = new_item();
	set_cpus_allowed_ptr(current, cpumask_of(1));
	call_rcu(&item->rcu, free_and_linger);
	set_cpus_allowed_ptr(current, cpumask_of(0));
	while (active())
		usleep_range(500, 1000);
	destroy_items();
	EXPECT(atomic_read(&callbacks) == 2);
	rcu_barrier();
	set_cpus_allowed_ptr(current, &allowed);
}

const struct test_case rcu_cases[] = {
	CASE(readers_keep_the_object),
	CASE(counted_at_the_call),
#ifdef kfree_rcu_nolock
	CASE(short_heads),
#endif
	CASE(destroy_waits_for_kfree_rcu),
	CASE(destroy_waits_for_call_rcu),
	CASE(destroy_waits_for_one_after_the_other),
	CASE(destroy_waits_for_a_callback_that_has_freed),
	{}
};
