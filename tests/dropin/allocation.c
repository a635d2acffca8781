// SPDX-License-Identifier: GPL-2.0
/* Each way to allocate, and what the row makes of it. */

#include <linux/spinlock.h>

#include "test.h"

static void objects_are_slabs(void)
{
	warm(items);
	take_many(items, GFP_KERNEL);
	for (int i = 0; i < MANY; i++)
		EXPECT(PageSlab(virt_to_head_page(objs[i])) && !objpool_cache_of(objs[i]));
	free_many(items);
}

static void forms(void)
{
	int n = 0;

	objs[n++] = kmem_cache_alloc(items, GFP_ATOMIC);
	objs[n++] = kmem_cache_alloc(items, GFP_NOWAIT);
	objs[n++] = kmem_cache_alloc(items, GFP_NOIO | __GFP_MEMALLOC);
	objs[n++] = kmem_cache_alloc(items, GFP_KERNEL_ACCOUNT);
	objs[n++] = kmem_cache_alloc(items, GFP_KERNEL | __GFP_DMA | __GFP_MOVABLE);
	objs[n++] = kmem_cache_alloc_lru(items, NULL, GFP_NOFS);
	objs[n++] = kmem_cache_alloc_node(items, GFP_NOIO, NUMA_NO_NODE);
	EXPECT(active() == n && stats(items).allocs == n);
	while (n--) {
		EXPECT(objs[n] && IS_ALIGNED((unsigned long)objs[n], __alignof__(struct item)));
		kfree(objs[n]);
	}
}

/* After the first node, the free objects at hand are all of another. */
static void nodes(void)
{
	int node;

	for_each_node_state(node, N_NORMAL_MEMORY) {
		for (int i = 0; i < MANY; i++) {
			objs[i] = kmem_cache_alloc_node(items, GFP_KERNEL | __GFP_THISNODE |
							__GFP_NOFAIL, node);
			EXPECT(page_to_nid(virt_to_page(objs[i])) == node);
		}
		EXPECT(active() == MANY);
		free_many(items);
	}
}

static void bulk(void)
{
	EXPECT(!kmem_cache_alloc_bulk(items, GFP_KERNEL, 0, objs) ==
	       !objpool_outsider.alloc_bulk(items, 0, objs));
	for (int round = 0; round < 2; round++) {
		/* The count at first, and later a bool. */
		__auto_type got = kmem_cache_alloc_bulk(items, GFP_KERNEL, MANY, objs);

		if (!EXPECT(got == (typeof(got))MANY))
			return;
		EXPECT(active() == MANY);
		kmem_cache_free_bulk(items, MANY - 2, objs + 2);
		EXPECT(active() == 2);
		kmem_cache_free_bulk(items, 2, objs);
	}
}

/* Every other object is replaced, so zeroes that go too far land on a live one. */
static void zeroes(unsigned int size, gfp_t gfp)
{
	struct kmem_cache *cache = kmem_cache_create("moves", size, 0, SLAB_PANIC, NULL);

	take_many(cache, GFP_KERNEL);
	for (int i = 0; i < MANY; i++)
		memset(objs[i], STAMP, size);
	for (int i = 0; i < MANY; i += 2)
		kmem_cache_free(cache, objs[i]);
	for (int i = 0; i < MANY; i += 2) {
		if (i % 6 == 0)
			objs[i] = kmem_cache_alloc(cache, gfp);
		else if (i % 6 == 2)
			objs[i] = kmem_cache_alloc_node(cache, gfp, NUMA_NO_NODE);
		else if (!kmem_cache_alloc_bulk(cache, gfp, 1, &objs[i]))
			objs[i] = NULL;
	}
	for (int i = 0; i < MANY; i++) {
		EXPECT(objs[i] && !memchr_inv(objs[i], i % 2 ? STAMP : 0, size));
		kfree(objs[i]);
	}
	kmem_cache_destroy(cache);
}

static const unsigned int odd_sizes[] = { 8, 13, 24, 72, 100, 256, 264, 1000 };

static void zalloc(void)
{
	for (int i = 0; i < ARRAY_SIZE(odd_sizes); i++)
		zeroes(odd_sizes[i], GFP_KERNEL | __GFP_ZERO);
}

/* Slab's poison, where it checks a cache, takes the place of the zeroes. */
static void zeroing_at_boot(void)
{
	if (!caching || !(want_init_on_alloc(GFP_KERNEL) || want_init_on_free()))
		return;
	for (int i = 0; i < ARRAY_SIZE(odd_sizes); i++)
		zeroes(odd_sizes[i], GFP_KERNEL);
}

/* Enough for objpool to go to slab, whose bulk calls turn interrupts on in some kernels. */
static void under_a_lock(void)
{
	static DEFINE_SPINLOCK(lock);
	void **list = NULL, **obj;
	unsigned long flags;
	bool masked;

	spin_lock_irqsave(&lock, flags);
	masked = irqs_disabled();
	for (int i = 0; i < 10 * MANY; i++) {
		obj = kmem_cache_alloc(items, GFP_ATOMIC);
		if (!EXPECT(obj))
			break;
		*obj = list;
		list = obj;
	}
	EXPECT(irqs_disabled() == masked);
	while ((obj = list)) {
		list = *obj;
		kmem_cache_free(items, obj);
	}
	EXPECT(irqs_disabled() == masked);
	spin_unlock_irqrestore(&lock, flags);
}

static __maybe_unused void mempools(void)
{
	mempool_t *made = mempool_create_slab_pool(4, items);
	mempool_t embedded = {};

	if (!EXPECT(made))
		return;
	EXPECT(!mempool_init_slab_pool(&embedded, 2, items));
	EXPECT(active() == 6);
	for (int i = 0; i < MANY; i++)
		objs[i] = mempool_alloc(made, GFP_NOIO);
	EXPECT(active() == MANY + 6);
	for (int i = 0; i < MANY; i++)
		mempool_free(objs[i], made);
	EXPECT(active() == 6);
	EXPECT(!mempool_resize(made, MANY));
	EXPECT(active() == MANY + 2);
	mempool_destroy(made);
	mempool_exit(&embedded);
}

static void shrinking(void)
{
	struct item *item = new_item();

	warm(items);
	EXPECT(kmem_cache_shrink(items));
	EXPECT(stats(items).total == 1);
	kmem_cache_free(items, item);
	EXPECT(!kmem_cache_shrink(items));
	EXPECT(!stats(items).total && !stats(items).pages);
}

const struct test_case allocation_cases[] = {
	CASE(objects_are_slabs),
	CASE(forms),
	CASE(nodes),
	CASE(bulk),
	CASE(zalloc),
	CASE(zeroing_at_boot),
	CASE(under_a_lock),
#ifdef __OBJPOOL_DROPIN_MEMPOOLS
	CASE(mempools),
#endif
	CASE(shrinking),
	{}
};
