// SPDX-License-Identifier: GPL-2.0
/* The calls that name an object and not its cache. */

#include <linux/vmalloc.h>

#include "test.h"

static void frees_all_else(void (*free)(const void *obj))
{
	free(kmalloc(sizeof(struct item), GFP_KERNEL));
	free(kmalloc(SZ_64K, GFP_KERNEL));
	free(ZERO_SIZE_PTR);
	free(NULL);
}

static void counted_forms(void)
{
	void (*const frees[])(const void *obj) = { kfree, kvfree, kfree_sensitive };

	for (int i = 0; i < ARRAY_SIZE(frees); i++) {
		take_many(items, GFP_KERNEL);
		frees_all_else(frees[i]);
		EXPECT(active() == MANY);
		for (int j = 0; j < MANY; j++)
			frees[i](objs[j]);
		EXPECT(!active());
	}
	kvfree(vmalloc(PAGE_SIZE));
}

/* Most objects of such a cache are in the tail pages of a slab. */
static void large_objects(void)
{
	struct kmem_cache *cache = kmem_cache_create("moves", 3000, 0, SLAB_PANIC, NULL);

	take_many(cache, GFP_KERNEL);
	for (int i = 0; i < MANY; i++)
		kfree(objs[i]);
	EXPECT(stats(cache).frees == MANY && !stats(cache).errors);
	kmem_cache_destroy(cache);
}

static void bulk_of_several_caches(void)
{
	struct kmem_cache *other = kmem_cache_create("moves", 64, 0, SLAB_PANIC, NULL);

	for (int i = 0; i < MANY; i += 3) {
		objs[i] = new_item();
		objs[i + 1] = kmem_cache_alloc(other, GFP_KERNEL | __GFP_NOFAIL);
		objs[i + 2] = kmalloc(i ? 8 : SZ_64K, GFP_KERNEL);
	}
	kfree_bulk(MANY, objs);
	EXPECT(stats(other).frees == MANY / 3 && !stats(other).errors);
	kmem_cache_destroy(other);
}

static void the_kernels_own_forms(void)
{
	struct item *item = new_item();

	EXPECT(ksize(item) >= sizeof(*item));
	kvfree_sensitive(item, sizeof(*item));
	kfree_const(new_item());
#ifdef HAS_KVFREE_ATOMIC
	kvfree_atomic(new_item());
#endif
#ifdef HAS_NOLOCK
	kfree_nolock(kmalloc_nolock(8, 0, NUMA_NO_NODE));
#endif
}

static void reallocation(void)
{
	void *obj = krealloc(new_item(), 4 * sizeof(struct item), GFP_KERNEL);

	EXPECT(obj && is_stamped(obj));
	kfree(obj);
	EXPECT(krealloc(new_item(), 0, GFP_KERNEL) == ZERO_SIZE_PTR);
	obj = new_item();
	obj = kvrealloc(obj, SZ_64K, GFP_KERNEL);
	EXPECT(obj && is_stamped(obj));
	kvfree(obj);
}

/* A freed object of a TYPESAFE cache may be read, and nothing else wipes it. */
static void sensitive(void)
{
	struct kmem_cache *cache = kmem_cache_create("moves", sizeof(struct item), 0,
						     SLAB_TYPESAFE_BY_RCU | SLAB_PANIC, NULL);
	void *obj = kmem_cache_alloc(cache, GFP_KERNEL | __GFP_NOFAIL);

	stamp(obj);
	rcu_read_lock();
	kfree_sensitive(launder(obj));
	EXPECT(!memchr_inv(obj, 0, sizeof(struct item)));
	rcu_read_unlock();
	kmem_cache_destroy(cache);
}

/* By words, since a link that is stored in the object may have such a byte. */
static bool has_stamp_left(const unsigned long *obj)
{
	for (int i = 0; i < sizeof(struct item) / sizeof(*obj); i++)
		if (READ_ONCE(obj[i]) == REPEAT_BYTE(STAMP))
			return true;
	return false;
}

static void wiping_at_boot(void)
{
	if (!caching || !want_init_on_free())
		return;
	for (int i = 0; i < MANY; i++)
		objs[i] = new_item();
	for (int i = 0; i < MANY; i++) {
		void *obj = launder(objs[i]);

		if (i % 3 == 0)
			kmem_cache_free(items, objs[i]);
		else if (i % 3 == 1)
			kfree(objs[i]);
		else
			kmem_cache_free_bulk(items, 1, &objs[i]);
		EXPECT(!has_stamp_left(obj));
	}
}

const struct test_case freeing_cases[] = {
	CASE(counted_forms),
	CASE(large_objects),
	CASE(bulk_of_several_caches),
	UNEVEN_CASE(the_kernels_own_forms),
	UNEVEN_CASE(reallocation),
	CASE(sensitive),
	CASE(wiping_at_boot),
	{}
};
