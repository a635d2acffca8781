// SPDX-License-Identifier: GPL-2.0
/* A caller's mistakes. Only a kernel with a hardened slab survives some, and warns of those. */

#include "test.h"

static void expect_refused(void *stray)
{
	struct kmem_cache *cache = kmem_cache_create("misused", sizeof(struct item), 0, SLAB_PANIC,
						     NULL);

	warm(cache);
	kmem_cache_free(cache, launder(stray));
	EXPECT(!caching || stats(cache).errors == 1);
	take_many(cache, GFP_KERNEL);
	for (int i = 0; i < MANY; i++)
		EXPECT(objs[i] != stray);
	free_many(cache);
	kmem_cache_destroy(cache);
}

static __maybe_unused void an_object_of_kmallocs(void)
{
	expect_refused(kmalloc(sizeof(struct item), GFP_KERNEL | __GFP_NOFAIL));
}

static __maybe_unused void an_object_of_another_cache(void)
{
	expect_refused(new_item());
}

/* As lkdtm's SLAB_FREE_PAGE does. Slab warns that the page is none of its own. */
static __maybe_unused void a_page_to_no_cache(void)
{
	unsigned long page = __get_free_page(GFP_KERNEL | __GFP_NOFAIL);

	kmem_cache_free(launder(NULL), (void *)page);
	EXPECT(page_count(virt_to_page((void *)page)) == 1);
	free_page(page);
}

static void free_again(struct item *item, int way)
{
	if (way == 0)
		kmem_cache_free(items, item);
	else if (way == 1)
		kmem_cache_free_bulk(items, 1, (void **)&item);
	else if (way == 2)
		kfree(item);
	else if (way == 3)
		kfree_sensitive(item);
	else
		kfree_rcu(item, rcu);
}

/* The first of these have been flushed from the magazine by the last. */
static void every_double_free_is_refused(void)
{
	struct objpool_cache *cache = objpool_shared_cache_of(items);

	if (!caching)
		return;
	warm(items);
	for (int i = 0; i < MANY; i++)
		free_again(launder(objs[i]), i % 5);
	EXPECT(stats(items).errors == MANY);

	take_many(items, GFP_KERNEL);
	for (int i = 0; i < MANY; i++)
		*(long *)objs[i] = i;
	for (int i = 0; i < MANY; i++)
		EXPECT(*(long *)objs[i] == i);
	free_many(items);
	EXPECT(!objpool_cache_check(cache));
	/* The errors were meant. */
	kmem_cache_destroy(items);
	items = NULL;
}

/* Free an object twice, if objpool takes it the first time. Return whether it did. */
static bool kfree_twice(struct kmem_cache *owner)
{
	unsigned long before;
	bool taken;
	void *obj;

	/* No flush of the magazine can end while we are here. */
	preempt_disable();
	obj = kmem_cache_alloc(owner, GFP_ATOMIC);
	before = cached(owner);
	kfree(launder(obj));
	taken = cached(owner) == before + 1;
	if (taken)
		kfree(obj);
	preempt_enable();
	return taken;
}

/* After so many frees in a row, those that find the magazine full go straight to slab. */
static void a_double_kfree_is_refused(void)
{
	const long many = 2000;
	void **all = kvmalloc_array(many, sizeof(*all), GFP_KERNEL);
	struct kmem_cache *owner;
	u64 errors, doubles = 0;

	if (!EXPECT(all) || !kmalloc_is_cached() || IS_ENABLED(CONFIG_PREEMPT_RT))
		goto out;
	migrate_disable();
	for (long i = 0; i < many; i++)
		all[i] = objpool_outsider.kmalloc_any(SZ_1K, GFP_KERNEL | __GFP_NOFAIL);
	owner = owner_of(all[0]);
	errors = stats(owner).errors;
	for (long i = 0; i < many; i++) {
		kfree(all[i]);
		if (i % 16 == 0)
			doubles += kfree_twice(owner);
	}
	migrate_enable();
	EXPECT(stats(owner).errors == errors + doubles && doubles);
out:
	kvfree(all);
}

static void a_double_kfree_rcu_is_refused(void)
{
	struct item *item;

	if (!uses_batches())
		return;
	item = new_item();
	kfree_rcu((struct item *)launder(item), rcu);
	kfree_rcu(item, rcu);
	await_batches();
	EXPECT(stats(items).errors == 1 && stats(items).frees == 1 && cached(items) == 1);
	kmem_cache_destroy(items);
	items = NULL;
}

const struct test_case misuse_cases[] = {
	CASE(every_double_free_is_refused),
	CASE(a_double_kfree_is_refused),
	CASE(a_double_kfree_rcu_is_refused),
#ifdef CONFIG_SLAB_FREELIST_HARDENED
#if SURVIVES_NO_CACHE
	CASE(a_page_to_no_cache),
#endif
	CASE(an_object_of_kmallocs),
	UNEVEN_CASE(an_object_of_another_cache),
#endif
	{}
};
