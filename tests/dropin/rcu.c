// SPDX-License-Identifier: GPL-2.0
/* kfree_rcu(), and what kmem_cache_destroy() waits for. If it fails to, slab warns of a leak. */

#include <linux/vmalloc.h>

#include "test.h"

#define DESTROYS	32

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

static bool spans_a_grace_period(void (*destroy)(struct kmem_cache *), struct kmem_cache *cache)
{
	unsigned long cookie;

	warm(cache);
	cookie = get_state_synchronize_rcu();
	destroy(cache);
	return poll_state_synchronize_rcu(cookie);
}

/* One may pass by chance, and slab itself waits for some in some kernels. */
static __maybe_unused void destroy_does_not_wait_otherwise(void)
{
	int ours = 0, slabs = 0;

	for (int i = 0; i < DESTROYS; i++) {
		ours += spans_a_grace_period(kmem_cache_destroy,
					     kmem_cache_create("moves", 64, 0, SLAB_PANIC, NULL));
		slabs += spans_a_grace_period(objpool_outsider.destroy,
					      objpool_outsider.create("theirs", 64,
								      SLAB_NO_MERGE | SLAB_PANIC));
	}
	pr_info("grace periods in %d destroys: %d, and %d on slab\n", DESTROYS, ours, slabs);
	EXPECT(ours < slabs + DESTROYS * 3 / 4);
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
#ifndef CONFIG_KASAN	/* whose quarantine makes every destroy wait */
	CASE(destroy_does_not_wait_otherwise),
#endif
	{}
};
