// SPDX-License-Identifier: GPL-2.0
/* Frees to the wrong cache, which only a kernel with a hardened slab survives. It warns of them. */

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

const struct test_case misuse_cases[] = {
#ifdef CONFIG_SLAB_FREELIST_HARDENED
	CASE(an_object_of_kmallocs),
	UNEVEN_CASE(an_object_of_another_cache),
#endif
	{}
};
