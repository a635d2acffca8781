// SPDX-License-Identifier: GPL-2.0
/* kmalloc() and its relatives. No other module uses the header, so the counts are ours alone. */

#include <linux/uaccess.h>

#include "test.h"

#define SIZE	90

/* Hides a size, so that the call is the one for a size that is known at run time. */
static size_t unknown(size_t size)
{
	OPTIMIZER_HIDE_VAR(size);
	return size;
}

/* The figures of all kmalloc caches together. */
static struct objpool_stats all_stats(void)
{
	struct objpool_stats sum = {};

	for (int copy = 0; copy < DROPIN_KMALLOC_COPIES; copy++) {
		for (int i = 0; i <= KMALLOC_SHIFT_HIGH; i++) {
			struct objpool_stats one = stats(kmalloc_caches[KMALLOC_NORMAL + copy][i]);

			sum.total += one.total;
			sum.active += one.active;
			sum.allocs += one.allocs;
			sum.frees += one.frees;
			sum.errors += one.errors;
		}
	}
	return sum;
}

static const char text[SIZE] = { [0 ... SIZE - 2] = 'x' };
static mempool_t *mempool;

/* Not inline, so that each form has one call site, and so one copy of its size. */
static noinline void *allocate(int form)
{
	switch (form) {
	case 0: return kmalloc(SIZE, GFP_KERNEL);
	case 1: return kmalloc(unknown(SIZE), GFP_ATOMIC);
	case 2: return kzalloc(SIZE, GFP_NOIO);
	case 3: return kcalloc(unknown(2), SIZE / 2, GFP_KERNEL);
	case 4: return kmalloc_node(SIZE, GFP_KERNEL, numa_mem_id());
	case 5: return kmalloc_node(unknown(SIZE), GFP_KERNEL, numa_mem_id());
	case 6: return kmalloc_track_caller(SIZE, GFP_KERNEL);
	case 7: return kvmalloc(SIZE, GFP_KERNEL);
	case 8: return kmemdup(text, SIZE, GFP_KERNEL);
	case 9: return kstrdup(text, GFP_KERNEL);
	case 10: return mempool_alloc(mempool, GFP_NOIO);
	}
	return NULL;
}

static void release(int form, void *obj)
{
	if (form == 7)
		kvfree(obj);
	else if (form == 10)
		mempool_free(obj, mempool);
	else
		kfree(obj);
}

/* The first rounds make the magazine. In the last, the object is seen to leave it and return. */
static void each_form_is_served(void)
{
	mempool = mempool_create_kmalloc_pool(2, SIZE);
	migrate_disable();
	for (int form = 0; EXPECT(mempool) && form <= 10; form++) {
		unsigned long before = 0, during = 0;

		for (int round = 0; round < 3; round++) {
			void *obj;

			before = all_stats().total;
			obj = allocate(form);
			during = all_stats().total;
			EXPECT(obj && ksize(obj) == kmalloc_size_roundup(SIZE));
			EXPECT(!(form == 8 || form == 9) || !memcmp(obj, text, SIZE));
			release(form, obj);
		}
		EXPECT(before - during == kmalloc_is_cached() && all_stats().total == before);
	}
	migrate_enable();
	mempool_destroy(mempool);
	EXPECT(!kstrdup(NULL, GFP_KERNEL));
	EXPECT(!all_stats().errors);
}

static void each_size_is_slabs(void)
{
	for (size_t size = 1; size <= SZ_4K; size += size < 300 ? 1 : 4) {
		u64 allocs = all_stats().allocs;
		void *obj = kmalloc(unknown(size), GFP_KERNEL | __GFP_NOFAIL);

		EXPECT(all_stats().allocs - allocs == (kmalloc_is_cached() && size <= SZ_2K));
		EXPECT(is_kfence_address(obj) ||
		       kmem_cache_size(owner_of(obj)) == kmalloc_size_roundup(size));
		/* Hardened usercopy ends the guest if it does not allow all of the object. */
		check_object_size(obj, unknown(size), true);
		kfree(obj);
	}
	EXPECT(kmalloc(unknown(0), GFP_KERNEL) == ZERO_SIZE_PTR);
	EXPECT(!kmalloc(unknown(SIZE_MAX), GFP_KERNEL | __GFP_NOWARN));
}

/* With free objects of the ordinary kind at hand, which none of these may be given. */
static void other_kinds_stay_apart(void)
{
	static const gfp_t kinds[] = { __GFP_ACCOUNT, __GFP_DMA, __GFP_RECLAIMABLE };

	for (int i = 0; i < ARRAY_SIZE(kinds); i++) {
		gfp_t gfp = GFP_KERNEL | kinds[i];
		void *theirs = objpool_outsider.kmalloc_any(SIZE, gfp);
		struct objpool_stats before;
		void *ours[3];

		kfree(allocate(1));
		before = all_stats();
		ours[0] = kmalloc(SIZE, gfp);
		ours[1] = kmalloc(unknown(SIZE), gfp);
		ours[2] = kmemdup(text, SIZE, gfp);
		for (int j = 0; j < ARRAY_SIZE(ours); j++) {
			EXPECT(!(gfp & KMALLOC_NOT_NORMAL_BITS) ||
			       owner_of(ours[j]) == owner_of(theirs));
			kfree(ours[j]);
		}
		kfree(theirs);
		EXPECT(!(gfp & KMALLOC_NOT_NORMAL_BITS) || all_stats().frees == before.frees);
	}
}

#ifdef CONFIG_SLAB_BUCKETS
/* Real buckets can never be destroyed, so we make a set by hand that has only one size. */
static void buckets_stay_apart(void)
{
	static kmem_buckets buckets;
	struct kmem_cache *bucket = objpool_outsider.create("bucket", 128, SLAB_NO_MERGE);
	void *obj;

	buckets[kmalloc_index(128)] = bucket;
	kfree(kmalloc(unknown(128), GFP_KERNEL));
	obj = kmem_buckets_alloc(&buckets, 128, GFP_KERNEL);
	EXPECT(owner_of(obj) == bucket);
	kfree(obj);
	obj = kmem_buckets_valloc(&buckets, 128, GFP_KERNEL);
	EXPECT(owner_of(obj) == bucket);
	kvfree(obj);
	EXPECT(!objpool_outsider.shrink(bucket));
	objpool_outsider.destroy(bucket);
}
#endif

/* Each site is a function of its own. Within one, gcc may give all sites the same address. */
#define DEFINE_SITE(n)						\
static noinline void site_##n(size_t size)			\
{								\
	objs[n] = kmalloc(size, GFP_KERNEL);			\
}

DEFINE_SITE(0)
DEFINE_SITE(1)
DEFINE_SITE(2)
DEFINE_SITE(3)
DEFINE_SITE(4)
DEFINE_SITE(5)
DEFINE_SITE(6)
DEFINE_SITE(7)

static void (*const sites[])(size_t size) = {
	site_0, site_1, site_2, site_3, site_4, site_5, site_6, site_7,
};

#define SITES	ARRAY_SIZE(sites)

/* If the copies were mixed, a site would get the object that its neighbour has just freed. */
static void expect_copies_apart(size_t size)
{
	struct kmem_cache *owners[SITES];
	bool several = false;

	for (int round = 0; round < 4; round++) {
		for (int i = 0; i < SITES; i++)
			sites[i](unknown(size));
		for (int i = 0; i < SITES; i++) {
			if (!round)
				owners[i] = owner_of(objs[i]);
			EXPECT(owner_of(objs[i]) == owners[i]);
			several |= owners[i] != owners[0];
			kfree(objs[i]);
		}
	}
	EXPECT(several == (DROPIN_KMALLOC_COPIES > 1));
}

/* The second size is not cached, and must not lose its caller on the way to slab. */
static void copies_stay_apart(void)
{
	expect_copies_apart(SIZE);
	expect_copies_apart(SZ_4K);
}

/* krealloc() relies on zeroes up to the end of what ksize() says. */
static void zeroing(void)
{
	bool at_boot = want_init_on_alloc(GFP_KERNEL) || want_init_on_free();

	for (size_t size = 5; kmalloc_is_cached() && size <= SZ_2K; size += size / 2) {
		for (int round = 0; round < 4; round++) {
			gfp_t gfp = GFP_KERNEL | __GFP_NOFAIL | (round % 2 ? __GFP_ZERO : 0);
			size_t whole = kmalloc_size_roundup(size);
			void *obj = krealloc(kmalloc(unknown(size), gfp), whole, gfp);

			EXPECT(!(at_boot || round % 2) || !memchr_inv(obj, 0, whole));
			memset(obj, STAMP, whole);
			kfree(obj);
		}
	}
}

/* Such a row's counts drift apart without bound, and so does nothing else. */
static void one_way(void)
{
	const long many = IS_ENABLED(CONFIG_KASAN) ? MANY : 40000;
	/* A full depot, a node's 128 KiB, and the magazine of each CPU to which we are moved. */
	unsigned long most = all_stats().total + 2048 + SZ_128K / 512 + U8_MAX * num_online_cpus();

	for (long i = 0; i < many; i++, cond_resched())
		kfree(objpool_outsider.kmalloc_any(512, GFP_KERNEL));
	EXPECT(all_stats().total <= most);
	for (long i = 0; i < many; i++, cond_resched())
		objpool_outsider.free_by_address(kmalloc(unknown(256), GFP_KERNEL));
	EXPECT(all_stats().total <= most);
	EXPECT(!all_stats().active && !all_stats().errors);
}

const struct test_case kmalloc_cases[] = {
	CASE(each_form_is_served),
	CASE(each_size_is_slabs),
	CASE(other_kinds_stay_apart),
#ifdef CONFIG_SLAB_BUCKETS
	CASE(buckets_stay_apart),
#endif
	CASE(copies_stay_apart),
	CASE(zeroing),
	CASE(one_way),
	{}
};
