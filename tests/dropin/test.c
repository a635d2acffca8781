// SPDX-License-Identifier: GPL-2.0
/*
 * Uses every form of slab's interface through objpool_dropin.h, and asks objpool
 * what became of the objects. It needs no KUnit, so it runs on stock kernels.
 * dropin.sh loads it, and checks the log lines that it causes.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/delay.h>
#include <linux/mempool.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "tests/inside/testing.h"
#include "dropin/compat.h"

#define MANY	300
#define STAMP	0xa5

struct item {
	char before[40];
	struct rcu_head rcu;
#ifdef kfree_rcu_nolock
	struct kvfree_rcu_head link;
#endif
	char after[40];
} __aligned(32);

/* Each case gets a new cache of items, and must leave it empty. */
static struct kmem_cache *items;
static struct objpool_cache *pool;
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

static struct objpool_stats stats(struct objpool_cache *of)
{
	struct objpool_stats figures;

	objpool_cache_get_stats(of, &figures);
	return figures;
}

static unsigned long active(void)
{
	return stats(pool).active;
}

/* Hides a pointer's origin, so that the compiler lets it be read after its free. */
static void *launder(void *obj)
{
	OPTIMIZER_HIDE_VAR(obj);
	return obj;
}

static struct item *new_item(void)
{
	return memset(kmem_cache_alloc(items, GFP_KERNEL | __GFP_NOFAIL), STAMP,
		      sizeof(struct item));
}

/* The objpool cache behind @cache, or NULL if it is on slab. */
static struct objpool_cache *behind(struct kmem_cache *cache)
{
	void *obj = kmem_cache_alloc(cache, GFP_KERNEL | __GFP_NOFAIL);
	struct objpool_cache *found = objpool_cache_of(obj);

	kmem_cache_free(cache, obj);
	return found;
}

/* These two use up @cache. */
static bool moved(struct kmem_cache *cache)
{
	bool good = cache && behind(cache);

	kmem_cache_destroy(cache);
	return good;
}

static bool stayed(struct kmem_cache *cache)
{
	bool good = cache && !behind(cache) && kmem_cache_size(cache) && !kmem_cache_shrink(cache);

	kmem_cache_destroy(cache);
	return good;
}

static void stamp(void *obj)
{
	memset(obj, STAMP, sizeof(struct item));
}

static void creation(void)
{
	EXPECT(kmem_cache_size(items) == sizeof(struct item));
	EXPECT(moved(kmem_cache_create("moves", 1, 0, 0, NULL)));
	EXPECT(moved(kmem_cache_create("moves", OBJPOOL_MAX_SIZE, 0, 0, NULL)));
	EXPECT(moved(kmem_cache_create("moves", 64, 0, SLAB_PANIC, NULL)));
	EXPECT(moved(kmem_cache_create("moves", 64, 0, SLAB_RECLAIM_ACCOUNT | SLAB_MEM_SPREAD |
				       SLAB_NO_MERGE, NULL)));
	EXPECT(moved(kmem_cache_create_usercopy("moves", 64, 0, 0, 0, 0, NULL)));
#if DROPIN_SINCE(6, 12)
	EXPECT(moved(kmem_cache_create("moves", 64, NULL, 0)));
	EXPECT(moved(kmem_cache_create("moves", 64, &(struct kmem_cache_args){ .align = 16 }, 0)));
#endif
#if DROPIN_SINCE(6, 18)
	EXPECT(moved(kmem_cache_create("moves", 64,
				       &(struct kmem_cache_args){ .sheaf_capacity = 32 }, 0)));
#endif
	kmem_cache_destroy(NULL);
}

/* A ctor keeps slab from merging these with caches in use, which would not shrink. */
static void what_stays_on_slab(void)
{
	const unsigned int size = sizeof(struct item);

	EXPECT(stayed(kmem_cache_create("stays_dma", size, 0, SLAB_CACHE_DMA, stamp)));
	EXPECT(stayed(kmem_cache_create("stays_dma32", size, 0, SLAB_CACHE_DMA32, stamp)));
	EXPECT(stayed(kmem_cache_create_usercopy("stays_usercopy", size, 0, 0, 8, 8, stamp)));
	EXPECT(stayed(kmem_cache_create("stays_huge", OBJPOOL_MAX_SIZE + 8, 0, 0, stamp)));
	EXPECT(stayed(kmem_cache_create("stays_aligned", size, 2 * PAGE_SIZE, 0, stamp)));
	EXPECT(stayed(kmem_cache_create("cifs_io_request", size, 0, 0, stamp)));
	if (SLAB_ACCOUNT)
		EXPECT(stayed(kmem_cache_create("charged", size, 0, SLAB_ACCOUNT, stamp)));
	if (IS_ENABLED(CONFIG_DEBUG_KMEMLEAK))
		EXPECT(stayed(kmem_cache_create("untraced", size, 0, SLAB_NOLEAKTRACE, stamp)));
}

/* The script loads objpool_dropin.ko with keep=" Stays_Named, stays_prefix*". */
static void opting_out(void)
{
	const unsigned int size = sizeof(struct item);

	EXPECT(stayed(kmem_cache_create("stays_flagged", size, 0, OBJPOOL_DROPIN_KEEP, stamp)));
	EXPECT(stayed(kmem_cache_create("stays_named", size, 0, 0, stamp)));
	EXPECT(stayed(kmem_cache_create("stays_prefix_1", size, 0, 0, stamp)));
	EXPECT(moved(kmem_cache_create("stays_name", size, 0, 0, NULL)));
	EXPECT(moved(kmem_cache_create("stays_named_not", size, 0, 0, NULL)));
}

static void the_kernels_caches(void)
{
	struct kmem_cache *theirs = kmalloc_caches[KMALLOC_NORMAL][kmalloc_index(256)];
	mempool_t *mempool = mempool_create_slab_pool(2, theirs);

	EXPECT(kmem_cache_size(theirs) == 256);
	EXPECT(kmem_cache_alloc_bulk(theirs, GFP_KERNEL, 4, objs));
	objs[4] = kmem_cache_alloc(theirs, GFP_KERNEL);
	objs[5] = kmem_cache_alloc_node(theirs, GFP_KERNEL, first_online_node);
	objs[6] = kmem_cache_alloc_lru(theirs, NULL, GFP_KERNEL);
	objs[7] = mempool_alloc(mempool, GFP_KERNEL);
	for (int i = 0; i < 8; i++)
		EXPECT(objs[i] && !objpool_cache_of(objs[i]) && ksize(objs[i]) == 256);
	mempool_free(objs[7], mempool);
	kmem_cache_free(theirs, objs[6]);
	kmem_cache_free_bulk(theirs, 6, objs);
	mempool_destroy(mempool);
}

static bool aligned(unsigned int size, unsigned int align, slab_flags_t flags, unsigned int want)
{
	struct kmem_cache *cache = kmem_cache_create("moves", size, align, flags, NULL);
	bool good = cache && kmem_cache_alloc_bulk(cache, GFP_KERNEL, MANY, objs);

	if (good) {
		for (int i = 0; i < MANY; i++)
			good &= IS_ALIGNED((unsigned long)objs[i], want);
		kmem_cache_free_bulk(cache, MANY, objs);
	}
	return moved(cache) && good;
}

static void alignment(void)
{
	EXPECT(aligned(3, 0, 0, ARCH_SLAB_MINALIGN));
	EXPECT(aligned(24, 2, 0, ARCH_SLAB_MINALIGN));
	EXPECT(aligned(40, 256, 0, 256));
	EXPECT(aligned(40, 256, SLAB_RED_ZONE | SLAB_TYPESAFE_BY_RCU, 256));
	EXPECT(aligned(40, PAGE_SIZE, 0, PAGE_SIZE));
	EXPECT(aligned(200, 0, SLAB_HWCACHE_ALIGN, cache_line_size()));
	EXPECT(aligned(24, 0, SLAB_HWCACHE_ALIGN, 32));
}

static void allocation(void)
{
	int n = 0, node;

	objs[n++] = kmem_cache_alloc(items, GFP_ATOMIC);
	objs[n++] = kmem_cache_alloc_lru(items, NULL, GFP_NOFS);
	objs[n++] = kmem_cache_alloc_node(items, GFP_NOIO, NUMA_NO_NODE);
	objs[n++] = kmem_cache_alloc(items, GFP_KERNEL | __GFP_DMA | __GFP_MOVABLE);
	for_each_node_state(node, N_NORMAL_MEMORY) {
		objs[n] = kmem_cache_alloc_node(items, GFP_KERNEL | __GFP_THISNODE, node);
		EXPECT(objs[n] && page_to_nid(virt_to_page(objs[n])) == node);
		n++;
	}
	EXPECT(active() == n);
	while (n--) {
		EXPECT(IS_ALIGNED((unsigned long)objs[n], __alignof__(struct item)));
		kmem_cache_free(items, objs[n]);
	}
}

static void zeroing(void)
{
	for (int i = 0; i < MANY; i++)
		objs[i] = new_item();
	kmem_cache_free_bulk(items, MANY, objs);
	objs[0] = kmem_cache_zalloc(items, GFP_KERNEL);
	EXPECT(kmem_cache_alloc_bulk(items, GFP_KERNEL | __GFP_ZERO, MANY - 1, objs + 1));
	for (int i = 0; i < MANY; i++)
		EXPECT(!memchr_inv(objs[i], 0, sizeof(struct item)));
	kmem_cache_free_bulk(items, MANY, objs);
}

static void bulk(void)
{
	EXPECT(!kmem_cache_alloc_bulk(items, GFP_KERNEL, 0, objs));
	EXPECT(kmem_cache_alloc_bulk(items, GFP_KERNEL, MANY, objs) == (dropin_bulk_t)MANY);
	EXPECT(active() == MANY);
	kmem_cache_free_bulk(items, MANY - 2, objs + 2);
	EXPECT(active() == 2);
	objs[2] = kmalloc(8, GFP_KERNEL);
	objs[3] = NULL;
	kfree_bulk(4, objs);
}

static void shrinking(void)
{
	struct item *item = new_item();

	EXPECT(kmem_cache_shrink(items));
	kmem_cache_free(items, item);
	EXPECT(!kmem_cache_shrink(items));
	EXPECT(!stats(pool).pages);
}

static void constructors(void)
{
	struct kmem_cache *cache = kmem_cache_create("moves", sizeof(struct item), 0, 0, stamp);

	for (int round = 0; round < 2; round++) {
		EXPECT(kmem_cache_alloc_bulk(cache, GFP_KERNEL, MANY, objs));
		for (int i = 0; i < MANY; i++)
			EXPECT(!memchr_inv(objs[i], STAMP, sizeof(struct item)));
		kmem_cache_free_bulk(cache, MANY, objs);
		objpool_cache_check(behind(cache));	/* sends them down to their slabs */
	}
	objs[0] = kmem_cache_zalloc(cache, GFP_KERNEL);
	EXPECT(objs[0] && !memchr_inv(objs[0], 0, sizeof(struct item)));
	kmem_cache_free(cache, objs[0]);
	EXPECT(moved(cache));
}

static struct kmem_cache *create_typesafe(void)
{
	return kmem_cache_create("moves", sizeof(struct item), 0, SLAB_TYPESAFE_BY_RCU, NULL);
}

/* A reader may look at all of a freed object, until its grace period ends. */
static void readable_after_free(struct kmem_cache *cache)
{
	if (!EXPECT(cache && kmem_cache_alloc_bulk(cache, GFP_KERNEL, MANY, objs)))
		return;
	for (int i = 0; i < MANY; i++)
		stamp(objs[i]);
	rcu_read_lock();
	kmem_cache_free_bulk(cache, MANY, objs);
	for (int i = 0; i < MANY; i++)
		EXPECT(!memchr_inv(objs[i], STAMP, sizeof(struct item)));
	rcu_read_unlock();
	EXPECT(moved(cache));
}

static void typesafe(void)
{
	readable_after_free(create_typesafe());
#if DROPIN_SINCE(6, 12)
	readable_after_free(kmem_cache_create("moves", sizeof(struct item),
					      (&(struct kmem_cache_args){
						.use_freeptr_offset = true,
						.freeptr_offset = offsetof(struct item, rcu),
					      }), SLAB_TYPESAFE_BY_RCU));
#endif
}

static void debug_flags(void)
{
	static const slab_flags_t flags[] = {
		SLAB_CONSISTENCY_CHECKS, SLAB_RED_ZONE, SLAB_POISON, SLAB_STORE_USER,
	};
	struct item *item = new_item();

	for (int i = 0; i < ARRAY_SIZE(flags); i++) {
		struct kmem_cache *cache = kmem_cache_create("checked", 64, 0, flags[i], NULL);

		kmem_cache_free(cache, item);
		EXPECT(stats(behind(cache)).errors == 1);
		kmem_cache_destroy(cache);
	}
	kmem_cache_free(items, item);
}

static void starve(void)
{
	kmem_cache_shrink(items);
	objpool_cache_fail_grow(pool, true);
}

/* Only slab can use the reserves that get such a request out of a memory shortage. */
static void nofail(void)
{
	starve();
	EXPECT(!kmem_cache_alloc(items, GFP_KERNEL | __GFP_NOWARN));
	EXPECT(!kmem_cache_alloc_bulk(items, GFP_KERNEL | __GFP_NOWARN, 2, objs));
	objs[0] = kmem_cache_alloc(items, GFP_NOFS | __GFP_NOFAIL);
	EXPECT(objs[0] && !objpool_cache_of(objs[0]));
	objpool_cache_fail_grow(pool, false);
	objs[1] = kmem_cache_alloc(items, GFP_NOFS | __GFP_NOFAIL);
	EXPECT(objs[1] && objpool_cache_of(objs[1]) == pool);
	kmem_cache_free_bulk(items, 2, objs);
}

static void spilling(void)
{
	unsigned int saved;
	int n = 2;

	starve();
	EXPECT(kmem_cache_alloc_bulk(items, __GFP_NOWARN, n, objs));
	objs[n++] = kmem_cache_alloc(items, __GFP_NOWARN);
	objs[n++] = kmem_cache_alloc(items, GFP_ATOMIC);
	objs[n++] = kmem_cache_alloc(items, GFP_NOIO | __GFP_MEMALLOC);
	saved = memalloc_noreclaim_save();
	objs[n++] = kmem_cache_alloc(items, GFP_NOIO);
	EXPECT(!kmem_cache_alloc(items, GFP_NOWAIT | __GFP_NOMEMALLOC | __GFP_NOWARN));
	memalloc_noreclaim_restore(saved);
	objpool_cache_fail_grow(pool, false);

	if (IS_ENABLED(CONFIG_MEMCG)) {
		kmem_cache_free(items, new_item());	/* so that the magazine could serve them */
		objs[n++] = kmem_cache_alloc(items, GFP_KERNEL_ACCOUNT);
		objs[n++] = kmem_cache_alloc_lru(items, NULL, GFP_KERNEL_ACCOUNT);
		objs[n++] = kmem_cache_alloc_node(items, GFP_KERNEL_ACCOUNT, first_online_node);
		EXPECT(kmem_cache_alloc_bulk(items, GFP_KERNEL_ACCOUNT, 1, &objs[n++]));
	}
	for (int i = 0; i < n; i++)
		EXPECT(objs[i] && !objpool_cache_of(objs[i]));

	objs[n++] = new_item();
	kmem_cache_free(items, new_item());
	EXPECT(active() == 1);
	kmem_cache_free(items, objs[0]);
	kfree(objs[1]);
	kmem_cache_free_bulk(items, n - 2, objs + 2);
}

static void mempools(void)
{
	mempool_t *made = mempool_create_slab_pool(4, items);
	mempool_t embedded = {};

	EXPECT(made && !mempool_init_slab_pool(&embedded, 2, items));
	EXPECT(active() == 6);
	EXPECT(!mempool_resize(made, MANY));
	EXPECT(active() == MANY + 2);

	starve();
	for (int i = 0; i < MANY; i++) {
		objs[i] = mempool_alloc(made, GFP_NOIO);
		EXPECT(objpool_cache_of(objs[i]) == pool);
	}
	for (int i = 0; i < MANY; i++)
		mempool_free(objs[i], made);
	mempool_destroy(made);
	mempool_exit(&embedded);
}

static void freeing_by_address(void)
{
	void (*const frees[])(const void *obj) = {
		kfree, kvfree, kfree_const, kfree_sensitive,
#if DROPIN_SINCE(7, 3)
		kvfree_atomic,
#endif
	};
	struct item *item = new_item();

	EXPECT(ksize(item) == sizeof(*item));
	kvfree_sensitive(item, sizeof(*item));
	EXPECT(!active());
	for (int i = 0; i < ARRAY_SIZE(frees); i++) {
		frees[i](new_item());
		EXPECT(!active());
		frees[i](kmalloc(8, GFP_KERNEL));
		frees[i](kmalloc(SZ_64K, GFP_KERNEL));
		frees[i](ZERO_SIZE_PTR);
		frees[i](NULL);
	}
#if DROPIN_SINCE(6, 18)
	kfree_nolock(new_item());
	kfree_nolock(kmalloc_nolock(8, 0, NUMA_NO_NODE));
#endif
	kvfree(vmalloc(PAGE_SIZE));
	kvfree_sensitive(vmalloc(PAGE_SIZE), PAGE_SIZE);
	EXPECT(!ksize(NULL));
}

/* A freed object of a TYPESAFE cache may be read, and nothing else wipes it. */
static void wiping(void)
{
	struct kmem_cache *cache = create_typesafe();

	EXPECT(kmem_cache_alloc_bulk(cache, GFP_KERNEL, 2, objs));
	stamp(objs[0]);
	stamp(objs[1]);
	rcu_read_lock();
	kfree_sensitive(launder(objs[0]));
	kvfree_sensitive(launder(objs[1]), sizeof(struct item));
	EXPECT(!memchr_inv(objs[0], 0, sizeof(struct item)));
	EXPECT(!memchr_inv(objs[1], 0, sizeof(struct item)));
	rcu_read_unlock();
	EXPECT(moved(cache));
}

static void reallocation(void)
{
	const size_t size = sizeof(struct item);
	void *old = new_item(), *obj;

	obj = krealloc(launder(old), size, GFP_KERNEL);
	EXPECT(obj == old);
	obj = launder(krealloc(obj, 8, GFP_KERNEL | __GFP_ZERO));
	EXPECT(obj == old && !memchr_inv(obj, STAMP, 8) && !memchr_inv(obj + 8, 0, size - 8));
	EXPECT(krealloc(obj, 0, GFP_KERNEL) == ZERO_SIZE_PTR && !active());

	old = new_item();
	EXPECT(!krealloc(launder(old), 2 * KMALLOC_MAX_SIZE, GFP_KERNEL | __GFP_NOWARN));
	EXPECT(active() == 1);
	obj = krealloc_array(old, 2, size, GFP_KERNEL | __GFP_ZERO);
	EXPECT(obj && !memchr_inv(obj, STAMP, size) && !memchr_inv(obj + size, 0, size));
	old = obj;
	obj = krealloc(old, 4 * size, GFP_KERNEL);
	EXPECT(obj && !memchr_inv(obj, STAMP, size) && !active());
	kfree(obj);

#if DROPIN_SINCE(6, 12)
	obj = kvrealloc(new_item(), 2 * KMALLOC_MAX_SIZE, GFP_KERNEL);
#else
	obj = kvrealloc(new_item(), size, 2 * KMALLOC_MAX_SIZE, GFP_KERNEL);
#endif
	EXPECT(is_vmalloc_addr(obj) && !memchr_inv(obj, STAMP, size));
	kvfree(obj);
}

#if DROPIN_SINCE(6, 12)
static void charging_afterwards(void)
{
	void *theirs = kmalloc(8, GFP_KERNEL), *ours = new_item();

	EXPECT(kmem_cache_charge(theirs, GFP_KERNEL));
	EXPECT(kmem_cache_charge(ours, GFP_KERNEL));
	kfree(theirs);
	kfree(ours);
}
#endif

static void kfree_rcu_waits_for_readers(void)
{
	struct item *item = new_item();

	rcu_read_lock();
	kfree_rcu((struct item *)launder(item), rcu);
	mdelay(100);
	EXPECT(active() == 1);
	EXPECT(!memchr_inv(item->before, STAMP, sizeof(item->before)));
	EXPECT(!memchr_inv(item->after, STAMP, sizeof(item->after)));
	rcu_read_unlock();

	/* No barrier is needed. If it is never freed, the guest's time-out says so. */
	while (active())
		msleep(20);
}

static void kfree_rcu_forms(void)
{
	struct item *theirs = kmalloc(sizeof(*theirs), GFP_KERNEL);

	kfree_rcu(theirs, rcu);
	kfree_rcu_mightsleep(kmalloc(8, GFP_KERNEL));
	kvfree_rcu_mightsleep(vmalloc(PAGE_SIZE));

	kfree_rcu_mightsleep(new_item());
	for (int i = 0; i < MANY; i++)
		kfree_rcu(new_item(), rcu);
	rcu_barrier();
	EXPECT(!active());
#ifdef DROPIN_HAS_KVFREE_RCU_BARRIER
	kvfree_rcu(new_item(), rcu);
	kvfree_rcu_barrier();
#endif
#ifdef kfree_rcu_nolock
	theirs = new_item();
	rcu_read_lock();
	kfree_rcu((struct item *)launder(theirs), link);
	EXPECT(!memchr_inv(theirs->after, STAMP, sizeof(theirs->after)));
	rcu_read_unlock();
	kfree_rcu_nolock(new_item(), link);
	rcu_barrier();
#endif
}

static void free_later(struct rcu_head *head)
{
	kfree_rcu(container_of(head, struct item, rcu), rcu);
}

/* A leak would leave pages behind, which run() sees. */
static void destroy_waits_for_rcu(void)
{
	for (int i = 0; i < MANY; i++) {
		kfree_rcu(new_item(), rcu);
		call_rcu(&new_item()->rcu, free_later);
	}
	kmem_cache_destroy(items);
	items = NULL;
}

static void run(void (*test)(void), const char *name)
{
	unsigned long pages = objpool_pages_held();

	failed = false;
	items = KMEM_CACHE(item, 0);
	pool = items ? behind(items) : NULL;
	if (EXPECT(pool)) {
		test();
		if (items)
			EXPECT(!active() && !stats(pool).errors && !objpool_cache_check(pool));
	}
	kmem_cache_destroy(items);
	EXPECT(objpool_pages_held() == pages);
	pr_info("%s %s\n", failed ? "not ok" : "ok", name);
}

/* A cache for the script, which reads its call sites and sets its knobs. */
static struct kmem_cache *watched;
static void *held[2];

static noinline void hold_one(void)
{
	held[0] = kmem_cache_alloc(watched, GFP_KERNEL);
}

static noinline void hold_another(void)
{
	held[1] = kmem_cache_alloc_lru(watched, NULL, GFP_KERNEL);
}

static int try_atomic(const char *value, const struct kernel_param *kp)
{
	void *obj = kmem_cache_alloc(watched, GFP_ATOMIC);

	if (!obj)
		return -ENOMEM;
	kmem_cache_free(watched, obj);
	return 0;
}
module_param_call(try_atomic, try_atomic, NULL, NULL, 0200);

#define RUN(test)	run(test, #test)

static int __init dropin_test_init(void)
{
	RUN(creation);
	RUN(what_stays_on_slab);
	RUN(opting_out);
	RUN(the_kernels_caches);
	RUN(alignment);
	RUN(allocation);
	RUN(zeroing);
	RUN(bulk);
	RUN(shrinking);
	RUN(constructors);
	RUN(typesafe);
	RUN(debug_flags);
	RUN(nofail);
	RUN(spilling);
	RUN(mempools);
	RUN(freeing_by_address);
	RUN(wiping);
	RUN(reallocation);
#if DROPIN_SINCE(6, 12)
	RUN(charging_afterwards);
#endif
	RUN(kfree_rcu_waits_for_readers);
	RUN(kfree_rcu_forms);
	RUN(destroy_waits_for_rcu);

	watched = kmem_cache_create("watched", 64, 0, SLAB_STORE_USER, NULL);
	if (!watched)
		return -ENOMEM;
	hold_one();
	hold_another();
	return 0;
}

static void __exit dropin_test_exit(void)
{
	kmem_cache_free_bulk(watched, ARRAY_SIZE(held), held);
	kmem_cache_destroy(watched);
}

module_init(dropin_test_init);
module_exit(dropin_test_exit);

MODULE_DESCRIPTION("Tests of objpool_dropin.h");
MODULE_LICENSE("GPL");
