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

/* A full batch is used again as soon as it may be, which must not be while a reader is there. */
static void readers_keep_whole_batches(void)
{
	/* This leaves batches that are ready, or nearly. */
	for (int i = 0; i < MANY; i++)
		kfree_rcu(new_item(), rcu);
	for (int i = 0; i < MANY; i++)
		objs[i] = new_item();
	synchronize_rcu();

	rcu_read_lock();
	for (int i = 0; i < MANY; i++)
		kfree_rcu((struct item *)objs[i], rcu);
	for (int i = 0; i < 4 * MANY; i++)
		kfree_rcu((struct item *)kmem_cache_zalloc(items, GFP_ATOMIC), rcu);
	for (int i = 0; i < MANY; i++)
		EXPECT(!memchr_inv(objs[i], STAMP, offsetof(struct item, rcu)));
	rcu_read_unlock();
}

/* Nobody waits for these, and yet they come back: the full batches, and then the open one. */
static void objects_come_back_by_themselves(void)
{
	if (!uses_batches())
		return;
	take_many(items, GFP_KERNEL);
	for (int i = 0; i < MANY; i++)
		kfree_rcu((struct item *)objs[i], rcu);
	for (int tries = 0; tries < 1000 && cached(items) < MANY; tries++)
		msleep(20);
	EXPECT(cached(items) == MANY);
}

#if OBJPOOL_HAVE_BARRIER_EXPORT
static void the_barrier_waits_for_batches(void)
{
	take_many(items, GFP_KERNEL);
	for (int i = 0; i < MANY; i++)
		kfree_rcu((struct item *)objs[i], rcu);
	kvfree_rcu_barrier();
	EXPECT(cached(items) == (uses_batches() ? MANY : 0));
}
#endif

/* No batch can be allocated here, and slab must not be called. */
static void under_a_raw_lock(void)
{
	static DEFINE_RAW_SPINLOCK(lock);

	take_many(items, GFP_KERNEL);
	kfree_rcu((struct item *)objs[0], rcu);
	raw_spin_lock_irq(&lock);
	for (int i = 1; i < MANY; i++)
		kfree_rcu((struct item *)objs[i], rcu);
	raw_spin_unlock_irq(&lock);
}

static void counted_at_the_call(void)
{
	struct item *theirs = kmalloc(sizeof(*theirs), GFP_KERNEL);

	kfree_rcu(new_item(), rcu);
	EXPECT(stats(items).frees == 1);
	for (int i = 1; i < MANY; i++)
		kfree_rcu(new_item(), rcu);
	kvfree_rcu(new_item(), rcu);
	kfree_rcu_mightsleep(new_item());
	kvfree_rcu_mightsleep(new_item());

	kfree_rcu(theirs, rcu);
	kfree_rcu_mightsleep(kmalloc(8, GFP_KERNEL));
	kvfree_rcu_mightsleep(vmalloc(PAGE_SIZE));
	await_batches();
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
	CASE(readers_keep_whole_batches),
	CASE(objects_come_back_by_themselves),
#if OBJPOOL_HAVE_BARRIER_EXPORT
	CASE(the_barrier_waits_for_batches),
#endif
	CASE(under_a_raw_lock),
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
