// SPDX-License-Identifier: GPL-2.0
/* Handles and objects that pass between this module ("here") and one built without the header. */

#include "test.h"

#define there	objpool_outsider

/* No object is out twice, whichever side gives it. */
static void expect_distinct(struct kmem_cache *cache)
{
	for (long i = 0; i < MANY; i++) {
		objs[i] = i % 2 ? there.alloc(cache, GFP_KERNEL | __GFP_NOFAIL) :
				  kmem_cache_alloc(cache, GFP_KERNEL | __GFP_NOFAIL);
		*(long *)objs[i] = i;
	}
	for (long i = 0; i < MANY; i++)
		EXPECT(*(long *)objs[i] == i);
	free_many(cache);
}

static void allocated_there_freed_here(void)
{
	for (int i = 0; i < MANY; i++)
		objs[i] = there.alloc(items, GFP_KERNEL | __GFP_NOFAIL);
	for (int i = 0; i < MANY; i += 3) {
		kmem_cache_free(items, objs[i]);
		kfree(objs[i + 1]);
		kfree_rcu((struct item *)objs[i + 2], rcu);
	}
	if (EXPECT(there.alloc_bulk(items, MANY, objs)))
		kmem_cache_free_bulk(items, MANY, objs);
	await_batches();
	EXPECT(!stats(items).allocs && stats(items).frees == 2 * MANY && !active());
	expect_distinct(items);
}

/* The row goes on showing them as active, and yet the cache has no leak to report. */
static void allocated_here_freed_there(void)
{
	warm(items);
	take_many(items, GFP_KERNEL);
	for (int i = 0; i < MANY; i += 2) {
		there.free(items, objs[i]);
		there.free_by_address(objs[i + 1]);
	}
	if (EXPECT(kmem_cache_alloc_bulk(items, GFP_KERNEL, MANY, objs)))
		there.free_bulk(items, MANY, objs);
	EXPECT(stats(items).allocs == 3 * MANY && stats(items).frees == MANY);
	expect_distinct(items);
	EXPECT(!kmem_cache_shrink(items));
}

static void measured_and_shrunk_there(void)
{
	struct item *item = new_item();

	warm(items);
	EXPECT(there.size(items) == sizeof(*item));
	EXPECT(there.shrink(items));
	expect_distinct(items);
	EXPECT(is_stamped(item));
	kmem_cache_free(items, item);
}

static void mempool_made_there(void)
{
	mempool_t *theirs = there.create_mempool(4, items);
	mempool_t *ours = mempool_create_slab_pool(4, items);

	for (int round = 0; EXPECT(theirs && ours) && round < 2; round++) {
		for (int i = 0; i < MANY; i++)
			objs[i] = mempool_alloc(round ? ours : theirs, GFP_NOIO);
		for (int i = 0; i < MANY; i++)
			mempool_free(objs[i], round ? theirs : ours);
	}
	expect_distinct(items);
	mempool_destroy(theirs);
	mempool_destroy(ours);
}

static void use_here(struct kmem_cache *theirs, unsigned int size)
{
	mempool_t *mempool = mempool_create_slab_pool(2, theirs);

	EXPECT(kmem_cache_size(theirs) >= size);
	if (EXPECT(mempool && kmem_cache_alloc_bulk(theirs, GFP_KERNEL, 4, objs))) {
		objs[4] = kmem_cache_alloc_node(theirs, GFP_KERNEL | __GFP_NOFAIL, numa_mem_id());
		objs[5] = kmem_cache_alloc_lru(theirs, NULL, GFP_KERNEL | __GFP_NOFAIL);
		mempool_free(mempool_alloc(mempool, GFP_KERNEL), mempool);
		kfree(objs[5]);
		kmem_cache_free_bulk(theirs, 5, objs);
	}
	mempool_destroy(mempool);
	expect_distinct(theirs);
}

static void made_there_destroyed_here(void)
{
	struct kmem_cache *merged = there.create("theirs", 64, SLAB_PANIC);
	struct kmem_cache *apart = there.create("theirs_apart", 64, SLAB_NO_MERGE | SLAB_PANIC);

	EXPECT(!objpool_shared_cache_of(apart));
	use_here(merged, 64);
	use_here(apart, 64);
	EXPECT(!kmem_cache_shrink(apart));
	kmem_cache_destroy(merged);
	kmem_cache_destroy(apart);
}

static void the_kernels_caches(void)
{
	use_here(kmalloc_caches[KMALLOC_NORMAL][kmalloc_index(256)], 256);
}

/* Slab may give the next cache the same handle, and that one is not ours. */
static void made_here_destroyed_there(void)
{
	struct kmem_cache *next;

	warm(items);
	there.destroy(items);
	items = NULL;
	for (int i = 0; i < 8; i++) {
		next = there.create("theirs", 512, SLAB_NO_MERGE | SLAB_PANIC);
		EXPECT(!objpool_shared_cache_of(next));
		use_here(next, 512);
		there.destroy(next);
	}
}

const struct test_case crossing_cases[] = {
	UNEVEN_CASE(allocated_there_freed_here),
	UNEVEN_CASE(allocated_here_freed_there),
	UNEVEN_CASE(measured_and_shrunk_there),
	UNEVEN_CASE(mempool_made_there),
	CASE(made_there_destroyed_here),
	CASE(the_kernels_caches),
	CASE(made_here_destroyed_there),
	{}
};
