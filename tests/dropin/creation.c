// SPDX-License-Identifier: GPL-2.0
/* Which caches objpool stands in front of, and that each keeps what it was made with. */

#include <linux/uaccess.h>

#include "test.h"

#define SIZE	sizeof(struct item)

/* These three use up @cache. */
static bool moved(struct kmem_cache *cache)
{
	bool good = cache && objpool_shared_cache_of(cache) && holds_back(cache) == caching;

	kmem_cache_destroy(cache);
	return good;
}

static bool only_counted(struct kmem_cache *cache)
{
	bool good = cache && !holds_back(cache) && stats(cache).allocs && !stats(cache).active;

	kmem_cache_destroy(cache);
	return good;
}

static bool stayed(struct kmem_cache *cache)
{
	bool good = cache && !objpool_shared_cache_of(cache) && !holds_back(cache) &&
		    kmem_cache_size(cache) && !kmem_cache_shrink(cache);

	kmem_cache_destroy(cache);
	return good;
}

static void forms(void)
{
	struct kmem_cache *largest = kmem_cache_create("moves", OBJPOOL_MAX_SIZE, 0, 0, NULL);

	if (EXPECT(largest && objpool_shared_cache_of(largest)))
		kfree(kmem_cache_alloc(largest, GFP_KERNEL));
	kmem_cache_destroy(largest);
	EXPECT(kmem_cache_size(items) == SIZE);
	EXPECT(moved(kmem_cache_create("moves", 1, 0, 0, NULL)));
	EXPECT(moved(kmem_cache_create("moves", 64, 0, SLAB_PANIC, NULL)));
	EXPECT(moved(kmem_cache_create("moves", 64, 0, SLAB_RECLAIM_ACCOUNT, NULL)));
	EXPECT(moved(kmem_cache_create("moves", 64, 0, SLAB_NO_MERGE, NULL)));
#ifdef HAS_CACHE_ARGS
	EXPECT(moved(kmem_cache_create("moves", 64, NULL, 0)));
	EXPECT(moved(kmem_cache_create("moves", 64, &(struct kmem_cache_args){ .align = 16 }, 0)));
#endif
#ifdef HAS_SHEAVES
	EXPECT(moved(kmem_cache_create("moves", 64,
				       &(struct kmem_cache_args){ .sheaf_capacity = 32 }, 0)));
#endif
	kmem_cache_destroy(NULL);
}

/* A ctor keeps slab from merging these with caches in use, which would not shrink. */
static void what_stays_on_slab(void)
{
	EXPECT(stayed(kmem_cache_create("stays_huge", OBJPOOL_MAX_SIZE + 8, 0, 0, stamp)));
	if (SLAB_ACCOUNT)
		EXPECT(stayed(kmem_cache_create("stays_charged", SIZE, 0, SLAB_ACCOUNT, stamp)));
}

/* The script loads objpool_dropin.ko with keep=" Stays_Named, stays_prefix*". */
static void opting_out(void)
{
	EXPECT(stayed(kmem_cache_create("stays_flagged", SIZE, 0, OBJPOOL_DROPIN_KEEP, stamp)));
	EXPECT(stayed(kmem_cache_create("stays_named", SIZE, 0, 0, stamp)));
	EXPECT(stayed(kmem_cache_create("stays_prefix_1", SIZE, 0, 0, stamp)));
	EXPECT(moved(kmem_cache_create("stays_name", SIZE, 0, 0, NULL)));
	EXPECT(moved(kmem_cache_create("stays_named_not", SIZE, 0, 0, NULL)));
}

static void debug_flags(void)
{
	static const slab_flags_t flags[] = {
		SLAB_CONSISTENCY_CHECKS, SLAB_RED_ZONE, SLAB_POISON, SLAB_STORE_USER,
	};

	for (int i = 0; IS_ENABLED(CONFIG_SLUB_DEBUG) && i < ARRAY_SIZE(flags); i++)
		EXPECT(only_counted(kmem_cache_create("checked", 64, 0, flags[i], NULL)));
}

static bool aligned(unsigned int size, unsigned int align, slab_flags_t flags, unsigned int want)
{
	struct kmem_cache *cache = kmem_cache_create("moves", size, align, flags, NULL);
	bool good = cache;

	if (good) {
		take_many(cache, GFP_KERNEL);
		for (int i = 0; i < MANY; i++)
			good &= IS_ALIGNED((unsigned long)objs[i], want);
		free_many(cache);
	}
	return moved(cache) && good;
}

static void alignment(void)
{
	EXPECT(aligned(3, 0, 0, ARCH_SLAB_MINALIGN));
	EXPECT(aligned(40, 256, SLAB_TYPESAFE_BY_RCU, 256));
	EXPECT(aligned(40, PAGE_SIZE, 0, PAGE_SIZE));
	EXPECT(aligned(40, 2 * PAGE_SIZE, 0, 2 * PAGE_SIZE));
	EXPECT(aligned(200, 0, SLAB_HWCACHE_ALIGN, cache_line_size()));
}

static __maybe_unused bool in_zone(slab_flags_t flags, enum zone_type highest)
{
	struct kmem_cache *cache = kmem_cache_create("moves", SIZE, 0, flags, NULL);
	bool good = cache;

	if (good) {
		take_many(cache, GFP_KERNEL);
		for (int i = 0; i < MANY; i++)
			good &= page_zonenum(virt_to_page(objs[i])) <= highest;
		free_many(cache);
	}
	return moved(cache) && good;
}

static void dma_zones(void)
{
#ifdef CONFIG_ZONE_DMA
	EXPECT(in_zone(SLAB_CACHE_DMA, ZONE_DMA));
#endif
#ifdef CONFIG_ZONE_DMA32
	EXPECT(in_zone(SLAB_CACHE_DMA32, ZONE_DMA32));
#endif
}

/* Hardened usercopy ends the guest if the cache has lost its bounds. */
static void usercopy(void)
{
	struct kmem_cache *cache = kmem_cache_create_usercopy("moves", SIZE, 0, 0, 8, 16, NULL);
	unsigned long len = 16;
	void *obj;

	if (!EXPECT(cache))
		return;
	obj = kmem_cache_zalloc(cache, GFP_KERNEL | __GFP_NOFAIL);
	OPTIMIZER_HIDE_VAR(len);	/* a constant one is not checked */
	check_object_size(obj + 8, len, true);
	kmem_cache_free(cache, obj);
	EXPECT(moved(cache));
}

/* The second round is of objects that objpool has held, and the third of slab's again. */
static void constructors(void)
{
	struct kmem_cache *cache = kmem_cache_create("moves", SIZE, 0, 0, stamp);

	for (int round = 0; cache && round < 3; round++) {
		take_many(cache, GFP_KERNEL);
		for (int i = 0; i < MANY; i++)
			EXPECT(is_stamped(objs[i]));
		free_many(cache);
		if (round == 1)
			kmem_cache_shrink(cache);
	}
	EXPECT(moved(cache));
}

/* A reader may look at a freed object, but for a free pointer, until its grace period ends. */
static bool readable_after_free(struct kmem_cache *cache, size_t readable)
{
	bool good = cache;

	if (good) {
		take_many(cache, GFP_KERNEL);
		for (int i = 0; i < MANY; i++)
			stamp(objs[i]);
		rcu_read_lock();
		free_many(cache);
		for (int i = 0; i < MANY; i++)
			good &= !memchr_inv(objs[i], STAMP, readable);
		rcu_read_unlock();
	}
	return moved(cache) && good;
}

static void typesafe(void)
{
	EXPECT(readable_after_free(kmem_cache_create("moves", SIZE, 0, SLAB_TYPESAFE_BY_RCU, NULL),
				   SIZE));
#ifdef HAS_CACHE_ARGS
	struct kmem_cache_args args = {
		.use_freeptr_offset = true,
		.freeptr_offset = offsetof(struct item, rcu),
	};

	EXPECT(readable_after_free(kmem_cache_create("moves", SIZE, &args, SLAB_TYPESAFE_BY_RCU),
				   args.freeptr_offset));
#endif
}

/* Slab would make one cache of the three. */
static void twins(void)
{
	struct kmem_cache *twin = KMEM_CACHE(item, 0);
	struct kmem_cache *theirs = objpool_outsider.create("theirs", SIZE, 0);
	void *obj = new_item();

	if (EXPECT(twin && twin != items && theirs != items && theirs != twin)) {
		warm(twin);
		EXPECT(stats(twin).allocs == MANY && stats(items).allocs == 1);
	}
	EXPECT(moved(twin));
	objpool_outsider.destroy(theirs);
	EXPECT(is_stamped(obj) && active() == 1);
	kmem_cache_free(items, obj);
}

/* Every other one goes first, and those that stay must still be found. */
static void many_caches(void)
{
	static struct kmem_cache *caches[MANY];
	int count = IS_ENABLED(CONFIG_KASAN) ? 16 : MANY;	/* its destroy is slow */
	char name[24];

	for (int i = 0; i < count; i++) {
		snprintf(name, sizeof(name), "moves_%d", i);
		caches[i] = kmem_cache_create(name, 64, 0, SLAB_PANIC, NULL);
		objs[i] = kmem_cache_alloc(caches[i], GFP_KERNEL | __GFP_NOFAIL);
	}
	for (int first = 0; first < 2; first++) {
		for (int i = first; i < count; i += 2) {
			EXPECT(stats(caches[i]).active == 1);
			kfree(objs[i]);
			EXPECT(stats(caches[i]).frees == 1);
			kmem_cache_destroy(caches[i]);
		}
	}
}

#define MOST_CROWDED	3000

/* Make caches until one shares its bucket of the table with an earlier one. Return how many. */
static int crowd(struct kmem_cache **caches, int *earlier)
{
	char name[24];

	for (int n = 0; n < MOST_CROWDED; n++) {
		snprintf(name, sizeof(name), "moves_%d", n);
		caches[n] = kmem_cache_create(name, 64, 0, SLAB_PANIC, NULL);
		for (*earlier = 0; *earlier < n; ++*earlier)
			if (dropin_hash(caches[*earlier]) == dropin_hash(caches[n]))
				return n + 1;
	}
	return MOST_CROWDED;
}

/* The second cache of a bucket is served like the first, also once the first has gone. */
static void shared_bucket(void)
{
	static struct kmem_cache *caches[MOST_CROWDED];
	struct kmem_cache *second;
	int first, n;

	if (IS_ENABLED(CONFIG_KASAN))
		return;
	n = crowd(caches, &first);
	second = caches[n - 1];
	EXPECT(first < n - 1);
	for (int round = 0; round < 2; round++) {
		warm(second);
		kfree(kmem_cache_alloc(second, GFP_KERNEL | __GFP_NOFAIL));
		EXPECT(stats(second).frees == (round + 1) * (MANY + 1) && !stats(second).active);
		EXPECT(!cached(second) == !caching && !stats(caches[first]).allocs);
		kmem_cache_destroy(caches[first]);
		caches[first] = NULL;
	}
	while (n--)
		kmem_cache_destroy(caches[n]);
}

const struct test_case creation_cases[] = {
	CASE(forms),
	CASE(what_stays_on_slab),
	CASE(opting_out),
	CASE(debug_flags),
	CASE(alignment),
	CASE(dma_zones),
	CASE(usercopy),
	CASE(constructors),
	CASE(typesafe),
	CASE(twins),
	CASE(many_caches),
	CASE(shared_bucket),
	{}
};
