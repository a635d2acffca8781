// SPDX-License-Identifier: GPL-2.0
/*
 * A client that uses every name in docs/api.md, and loads only if each does what that page says.
 * "make test-samples" loads it, and fails if the page has a name that this file lacks.
 *
 * It stands for the clients that others have written. Add to it when the API grows. If a change
 * to objpool needs an edit to what is here already, that change breaks those clients too.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "objpool.h"

#define FEW	4
#define MANY	4000
#define MAGIC	0x600d

/* May sleep, and fails instead of waiting for a free. */
#define GFP_TRY	(GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN)

struct item {
	unsigned long key;
	struct rcu_head rcu;
	char text[48];
};

static void *objs[MANY];
static bool failed;

static bool expect(bool good, const char *what, int line)
{
	if (!good) {
		pr_err("line %d: expected %s\n", line, what);
		failed = true;
	}
	return good;
}

#define EXPECT(cond)	expect(cond, #cond, __LINE__)

static struct objpool_stats stats_of(struct objpool_cache *cache)
{
	struct objpool_stats stats;

	objpool_cache_get_stats(cache, &stats);
	return stats;
}

/* Make a cache of items, run @test on it, and expect every object back. */
static void with_cache(void (*test)(struct objpool_cache *cache),
		       const struct objpool_cache_args *options)
{
	struct objpool_cache *cache = objpool_cache_create("item", sizeof(struct item), options);

	if (!EXPECT(cache))
		return;
	test(cache);
	objpool_cache_shrink(cache);	/* waits for RCU frees */
	if (!EXPECT(!stats_of(cache).active && !stats_of(cache).errors))
		pr_err("... after %ps\n", test);
	objpool_cache_destroy(cache);
}

static void allocate_and_count(struct objpool_cache *cache)
{
	struct item *item = objpool_cache_alloc(cache, GFP_KERNEL);
	struct objpool_stats stats;

	if (!EXPECT(item))
		return;
	EXPECT(objpool_cache_size(cache) == sizeof(*item));
	EXPECT(objpool_cache_of(item->text) == cache && !objpool_cache_of(objs));
	EXPECT(objpool_object_of(item->text) == item && !objpool_object_of(objs));
	memset(item, 0xff, sizeof(*item));
	objpool_cache_free(cache, item);

	objs[0] = objpool_cache_zalloc(cache, GFP_KERNEL);
	EXPECT(objs[0] && !memchr_inv(objs[0], 0, sizeof(*item)));
	objs[1] = objpool_cache_alloc_interruptible(cache, GFP_KERNEL);
	objs[2] = objpool_cache_alloc_node(cache, GFP_KERNEL | __GFP_THISNODE, first_memory_node);
	EXPECT(objs[1] && objs[2] && page_to_nid(virt_to_page(objs[2])) == first_memory_node);

	objpool_cache_get_stats(cache, &stats);
	EXPECT(stats.allocs == 4 && stats.frees == 1 && stats.active == 3);
	EXPECT(stats.total >= stats.active && stats.slabs && stats.pages >= stats.slabs);
	EXPECT(!stats.failures && !stats.errors);
	EXPECT(!stats.refused && !stats.waits && !stats.reserve_used);
	EXPECT(stats.misses && stats.misses <= stats.allocs && stats.peak_pages >= stats.pages);
	objpool_cache_free_bulk(cache, 3, objs);
}

/* Take FEW objects, expect each to be a multiple of @align, and free them. */
static void expect_aligned(struct objpool_cache *cache, unsigned long align)
{
	if (!EXPECT(objpool_cache_alloc_bulk(cache, GFP_KERNEL, FEW, objs)))
		return;
	for (int i = 0; i < FEW; i++)
		EXPECT(IS_ALIGNED((unsigned long)objs[i], align));
	objpool_cache_free_bulk(cache, FEW, objs);
}

static void aligned_to_512(struct objpool_cache *cache)
{
	expect_aligned(cache, 512);
}

static void aligned_to_a_line(struct objpool_cache *cache)
{
	expect_aligned(cache, cache_line_size());
}

/* The cache is a fixed pool of FEW objects, whose limit skips retired ones. */
static void fill_and_resize(struct objpool_cache *cache)
{
	if (!EXPECT(objpool_cache_alloc_bulk(cache, OBJPOOL_GFP_ANY, FEW, objs)))
		return;
	EXPECT(objpool_cache_is_full(cache));
	EXPECT(!objpool_cache_alloc(cache, GFP_TRY) && stats_of(cache).failures == 1);

	/* The read section keeps the grace period from ending. */
	rcu_read_lock();
	objpool_cache_free_rcu(cache, (struct item *)objs[0], rcu);
	EXPECT(!objpool_cache_is_full(cache));
	rcu_read_unlock();
	objpool_cache_free_bulk(cache, FEW - 1, objs + 1);

	EXPECT(objpool_cache_set_limit(cache, FEW - 1) == -EINVAL);
	EXPECT(objpool_cache_set_reserve(cache, 2 * FEW) == -EINVAL);
	EXPECT(!objpool_cache_set_limit(cache, 2 * FEW));
	EXPECT(!objpool_cache_set_reserve(cache, 2 * FEW));
	if (EXPECT(objpool_cache_alloc_bulk(cache, GFP_KERNEL, 2 * FEW, objs))) {
		EXPECT(objpool_cache_is_full(cache));
		objpool_cache_free_bulk(cache, 2 * FEW, objs);
	}
}

static int count_one(void *obj, void *count)
{
	++*(int *)count;
	return 0;
}

static void walk_and_reset(struct objpool_cache *cache)
{
	int count = 0;

	EXPECT(objpool_cache_alloc_bulk(cache, GFP_KERNEL, FEW, objs));
	EXPECT(!objpool_cache_for_each(cache, count_one, &count) && count == FEW);
	objpool_cache_reset(cache);
}

/* One object in ten survives a burst, and is then offered a better place. */
static void compact(struct objpool_cache *cache)
{
	unsigned long pages;

	if (!EXPECT(objpool_cache_alloc_bulk(cache, GFP_KERNEL, MANY, objs)))
		return;
	for (int i = 0; i < MANY; i++) {
		if (i % 10) {
			objpool_cache_free(cache, objs[i]);
			objs[i] = NULL;
		}
	}
	objpool_cache_shrink(cache);
	pages = stats_of(cache).pages;
	EXPECT(objpool_cache_compactable(cache) > 0);

	for (int i = 0; i < MANY; i++) {
		void *new = objpool_cache_relocate(cache, objs[i]);

		if (new) {
			objpool_cache_free(cache, objs[i]);
			objs[i] = new;
		}
	}
	objpool_cache_shrink(cache);
	EXPECT(stats_of(cache).pages <= pages / 2);
	objpool_cache_free_bulk(cache, MANY, objs);
}

static int items_ended;

static void item_init(struct item *item)
{
	item->key = MAGIC;
}

static void item_fini(struct item *item)
{
	items_ended++;
}

DEFINE_OBJPOOL_TYPE(item, struct item, item_init, item_fini)

static void use_a_typed_cache(void)
{
	struct objpool_cache *cache = OBJPOOL_CACHE(item, NULL);
	struct item *item;

	if (!EXPECT(cache))
		return;
	EXPECT(objpool_cache_size(cache) == sizeof(*item));
	item = item_new(cache, GFP_KERNEL);
	EXPECT(item && item->key == MAGIC);
	item_delete(cache, item);
	EXPECT(items_ended == 1 && !stats_of(cache).active);
	objpool_cache_destroy(cache);
}

static void use_plain_caches(void)
{
	static const unsigned int flags[] = {
		0, OBJPOOL_TYPESAFE_BY_RCU, OBJPOOL_DEBUG, OBJPOOL_RECLAIMABLE, OBJPOOL_ACCOUNT,
	};
	const struct objpool_cache_args sector = { .align = 512 };
	const struct objpool_cache_args line = { .flags = OBJPOOL_HWCACHE_ALIGN };
	const struct objpool_cache_args fixed = {
		.reserve = FEW, .limit = FEW, .flags = OBJPOOL_LIMIT_SKIPS_RETIRED,
	};

	for (int i = 0; i < ARRAY_SIZE(flags); i++)
		with_cache(allocate_and_count, &(struct objpool_cache_args){ .flags = flags[i] });
	with_cache(aligned_to_512, &sector);
	with_cache(aligned_to_a_line, &line);
	with_cache(fill_and_resize, &fixed);
	with_cache(walk_and_reset, NULL);
	with_cache(compact, NULL);
}

static void use_the_largest_size(void)
{
	struct objpool_cache *cache = objpool_cache_create("largest", OBJPOOL_MAX_SIZE, NULL);

	EXPECT(cache && objpool_cache_size(cache) == OBJPOOL_MAX_SIZE);
	objpool_cache_destroy(cache);
	EXPECT(!objpool_cache_create("too_large", OBJPOOL_MAX_SIZE + 1, NULL));
}

static int construct(void *obj, void *built, gfp_t gfp)
{
	item_init(obj);
	atomic_inc(built);
	return 0;
}

static void destruct(void *obj, void *built)
{
	atomic_dec(built);
}

static void comes_constructed(struct objpool_cache *cache)
{
	struct item *item = objpool_cache_alloc(cache, GFP_KERNEL);

	EXPECT(item && item->key == MAGIC);
	objpool_cache_free(cache, item);
}

static void use_a_ctor_and_a_dtor(void)
{
	atomic_t built = ATOMIC_INIT(0);
	const struct objpool_cache_args args = {
		.ctor = construct, .dtor = destruct, .data = &built,
	};

	with_cache(comes_constructed, &args);
	EXPECT(!atomic_read(&built));
}

static void comes_from_slab(struct objpool_cache *cache)
{
	void *obj = objpool_cache_alloc(cache, GFP_KERNEL);

	EXPECT(obj && PageSlab(virt_to_head_page(obj)));
	objpool_cache_free(cache, obj);
}

static void use_the_slab_store(void)
{
	struct kmem_cache *slab = KMEM_CACHE(item, 0);
	const struct objpool_cache_args args = { .store = &objpool_slab_store, .data = slab };

	if (EXPECT(slab))
		with_cache(comes_from_slab, &args);
	kmem_cache_destroy(slab);
}

static void use_the_page_store(void)
{
	struct objpool_pages pages = { .order = 1, .gfp = GFP_DMA32 };
	const struct objpool_cache_args args = { .store = &objpool_page_store, .data = &pages };
	struct objpool_cache *cache = objpool_cache_create("pages", 2 * PAGE_SIZE, &args);
	void *obj = cache ? objpool_cache_alloc(cache, GFP_KERNEL) : NULL;

	if (EXPECT(obj)) {
		EXPECT(compound_order(virt_to_page(obj)) == 1);
		EXPECT(page_zonenum(virt_to_page(obj)) <= gfp_zone(GFP_DMA32));
		objpool_cache_free(cache, obj);
	}
	objpool_cache_destroy(cache);
}

static void use_the_struct_page_store(void)
{
	const struct objpool_cache_args args = { .store = &objpool_struct_page_store };
	struct objpool_cache *cache = objpool_cache_create("pages", PAGE_SIZE, &args);
	struct page *page = cache ? objpool_cache_zalloc(cache, GFP_KERNEL) : NULL;

	if (EXPECT(page)) {
		EXPECT(page_count(page) == 1 && !memchr_inv(page_address(page), 0, PAGE_SIZE));
		objpool_cache_free(cache, page);
		EXPECT(!stats_of(cache).active && !stats_of(cache).errors);
	}
	objpool_cache_destroy(cache);
}

/* A store of the numbers from 1 to FEW. Bit N of *@taken is set while the cache has N. */
static size_t get_number(void *taken, gfp_t gfp, size_t n, void **numbers)
{
	for (unsigned long number = 1; number <= FEW; number++) {
		if (!test_and_set_bit(number, taken)) {
			numbers[0] = (void *)number;
			return 1;
		}
	}
	return 0;
}

static void put_numbers(void *taken, size_t n, void **numbers)
{
	while (n--)
		clear_bit((unsigned long)numbers[n], taken);
}

static void comes_as_a_number(struct objpool_cache *cache)
{
	void *obj = objpool_cache_alloc(cache, GFP_KERNEL);

	EXPECT(obj && (unsigned long)obj <= FEW);
	objpool_cache_free(cache, obj);
}

static void use_an_own_store(void)
{
	static const struct objpool_store store = {
		.get = get_number, .put = put_numbers, .opaque = true, .atomic_put = true,
	};
	unsigned long taken = 0;
	const struct objpool_cache_args args = { .store = &store, .data = &taken };

	with_cache(comes_as_a_number, &args);
	EXPECT(!taken);
}

static void use_a_heap(void)
{
	const struct objpool_heap_args heap_args = { .limit = 256, .flags = OBJPOOL_RECLAIMABLE };
	struct objpool_heap *heap = objpool_heap_create("mixed", &heap_args);
	void *obj;

	if (!EXPECT(heap))
		return;
	EXPECT(objpool_heap_alloc(heap, 0, GFP_KERNEL) == ZERO_SIZE_PTR);
	obj = objpool_heap_alloc(heap, 256, GFP_KERNEL);
	EXPECT(obj && IS_ALIGNED((unsigned long)obj, 256));
	EXPECT(objpool_heap_is_full(heap) && !objpool_heap_alloc(heap, 8, GFP_TRY));
	objpool_heap_free(heap, obj, 256);
	EXPECT(!objpool_heap_is_full(heap));
	objpool_heap_destroy(heap);
}

static int __init client_init(void)
{
	use_plain_caches();
	use_a_typed_cache();
	use_the_largest_size();
	use_a_ctor_and_a_dtor();
	use_the_slab_store();
	use_the_page_store();
	use_the_struct_page_store();
	use_an_own_store();
	use_a_heap();
	return failed ? -EINVAL : 0;
}
module_init(client_init);

static void __exit client_exit(void)
{
}
module_exit(client_exit);

MODULE_DESCRIPTION("A client that uses all of objpool's API");
MODULE_LICENSE("GPL");
