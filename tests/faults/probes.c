// SPDX-License-Identifier: GPL-2.0
/* Commands that set up or look at what a shell cannot reach. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sched.h>

#include "puppet.h"

#define FILL	0x3c

/* Past the words that hold a free-list link, or what the puppet's ctor made. */
#define HEAD	(2 * sizeof(void *))

static size_t nonzero_bytes(const u8 *obj, size_t size)
{
	size_t count = 0;

	while (size--)
		count += !!obj[size];
	return count;
}

/*
 * Fill @n objects, free most of them, and take as many again. Some come back
 * through their slabs, which the rest keep from being released. Count the ones
 * that were not zeroes while they were free, and when they came back.
 */
static int recycle(unsigned long n, unsigned long *dirty_free, unsigned long *dirty_new)
{
	size_t size = objpool_cache_size(puppet_cache);
	void **objs = kvcalloc(n, sizeof(*objs), GFP_KERNEL);
	unsigned long i;

	if (!objs || !objpool_cache_alloc_bulk(puppet_cache, GFP_KERNEL, n, objs)) {
		kvfree(objs);
		return -ENOMEM;
	}
	for (i = 0; i < n; i++) {
		memset(objs[i] + HEAD, FILL, size - HEAD);
		if (i % 8 == 0)
			continue;
		drop_object(puppet_cache, objs[i]);
		*dirty_free += nonzero_bytes(objs[i], size) > sizeof(void *);
		if (i == n / 2 + 1)
			objpool_cache_shrink(puppet_cache);
	}
	for (i = 0; i < n; i++) {
		if (i % 8 == 0)
			continue;
		objs[i] = take_object(puppet_cache);
		*dirty_new += !objs[i] || nonzero_bytes(objs[i], size);
	}
	objpool_cache_free_bulk(puppet_cache, n, objs);
	kvfree(objs);
	return 0;
}

static int zero_when_free(unsigned long n)
{
	unsigned long dirty_free = 0, dirty_new = 0;

	return recycle(n, &dirty_free, &dirty_new) ?: dirty_free ? -EILSEQ : 0;
}

static int zero_when_new(unsigned long n)
{
	unsigned long dirty_free = 0, dirty_new = 0;

	return recycle(n, &dirty_free, &dirty_new) ?: dirty_new ? -EILSEQ : 0;
}

/* Every object that was freed still had its contents. */
static int dirty_when_free(unsigned long n)
{
	unsigned long dirty_free = 0, dirty_new = 0;

	return recycle(n, &dirty_free, &dirty_new) ?:
	       dirty_free == n - DIV_ROUND_UP(n, 8) ? 0 : -EILSEQ;
}

/* Most came back with theirs. The others may be slots that were never used. */
static int dirty_when_new(unsigned long n)
{
	unsigned long dirty_free = 0, dirty_new = 0;

	return recycle(n, &dirty_free, &dirty_new) ?: dirty_new > n / 2 ? 0 : -EILSEQ;
}

static unsigned long survivor;
module_param(survivor, ulong, 0644);
MODULE_PARM_DESC(survivor, "The address of an object, to hand to the module's next life");

static int leave_survivor(unsigned long n)
{
	void *obj = take_object(puppet_cache);

	if (!obj)
		return -ENOMEM;
	memset(obj, FILL, objpool_cache_size(puppet_cache));
	survivor = (unsigned long)obj;
	return 0;
}

/* Its page is still allocated, and its @n bytes are as they were left. */
static int survivor_intact(unsigned long n)
{
	void *obj = (void *)survivor;

	if (!virt_addr_valid(obj) || !page_count(virt_to_head_page(obj)))
		return -EFAULT;
	return memchr_inv(obj, FILL, n) ? -EILSEQ : 0;
}

/* Hold an object that has the only pointer to some kmalloc memory; @n = 0 lets go. */
static int keep_pointer(unsigned long n)
{
	static void **keeper;

	if (keeper) {
		kfree(*keeper);
		drop_object(puppet_cache, keeper);
	}
	keeper = n ? take_object(puppet_cache) : NULL;
	if (keeper)
		*keeper = kmalloc(48, GFP_KERNEL);
	return n && !keeper ? -ENOMEM : 0;
}

#ifdef CONFIG_FAULT_INJECTION
/* Return whether the failure that was armed has happened. */
static bool disarm(void)
{
	return !xchg(&current->fail_nth, 0);
}

static int try_cache(unsigned int nth, unsigned long n, bool *injected)
{
	struct objpool_cache *cache;
	struct objpool_stats stats;
	unsigned long i, got = 0;
	void **objs;
	int err = 0;

	objs = kvcalloc(n, sizeof(*objs), GFP_KERNEL);
	if (!objs)
		return -ENOMEM;
	current->fail_nth = nth;
	cache = puppet_new_cache();
	for (i = 0; cache && i < n / 2; i++) {
		objs[got] = take_object(cache);
		got += !!objs[got];
	}
	if (cache && objpool_cache_alloc_bulk(cache, GFP_KERNEL | __GFP_NOWARN, n / 2, objs + got))
		got += n / 2;
	*injected = disarm();

	if (cache) {
		objpool_cache_get_stats(cache, &stats);
		if (stats.active != got || stats.errors || objpool_cache_check(cache))
			err = -EUCLEAN;
		/* One failure costs at most one call, which is counted. */
		if (stats.failures != (got != n / 2 * 2))
			err = -EILSEQ;
		objpool_cache_free_bulk(cache, got, objs);
		objpool_cache_destroy(cache);
	}
	kvfree(objs);
	return !err && !*injected && got != n / 2 * 2 ? -ENOMEM : err;
}

/* A lower limit is refused only if the reserve has really been raised. */
static int try_resize(unsigned int nth, unsigned long n, bool *injected)
{
	struct objpool_cache *cache = puppet_new_cache();
	int limit_err, reserve_err, err = 0;

	if (!cache)
		return -ENOMEM;
	current->fail_nth = nth;
	limit_err = objpool_cache_set_limit(cache, n);
	reserve_err = objpool_cache_set_reserve(cache, n);
	*injected = disarm();

	if (!!limit_err + !!reserve_err > *injected ||
	    !objpool_cache_set_limit(cache, n - 1) != !!reserve_err || objpool_cache_check(cache))
		err = -EILSEQ;
	objpool_cache_destroy(cache);
	return err;
}

static int try_heap(unsigned int nth, unsigned long n, bool *injected)
{
	static const size_t sizes[] = { 8, 128, 1000, 4096, 20000 };
	void *objs[ARRAY_SIZE(sizes)];
	struct objpool_heap *heap;
	int i, missing = 0;

	current->fail_nth = nth;
	heap = puppet_new_heap();
	for (i = 0; heap && i < ARRAY_SIZE(sizes); i++)
		objs[i] = objpool_heap_alloc(heap, sizes[i], GFP_KERNEL | __GFP_NOWARN);
	*injected = disarm();

	for (i = 0; heap && i < ARRAY_SIZE(sizes); i++) {
		missing += !objs[i];
		objpool_heap_free(heap, objs[i], sizes[i]);
	}
	objpool_heap_destroy(heap);
	return missing + !heap > *injected ? -ENOMEM : 0;
}

/* Fail the first allocation that @try makes, then the second, until it makes no more. */
static int fail_each(int (*try)(unsigned int nth, unsigned long n, bool *injected),
		     unsigned long n)
{
	unsigned long pages = objpool_pages_held();
	bool injected = true;
	unsigned int nth;
	int err;

	for (nth = 1; injected; nth++) {
		err = try(nth, n, &injected);
		if (!err && objpool_pages_held() != pages)
			err = -EBUSY;
		if (err) {
			pr_err("error %d with allocation %u failing\n", err, nth);
			return err;
		}
	}
	pr_info("failed each of %u allocations\n", nth - 2);
	return nth > 2 ? 0 : -ENODATA;
}

static int cache_survives_failures(unsigned long n)
{
	return fail_each(try_cache, n);
}

static int resize_survives_failures(unsigned long n)
{
	return fail_each(try_resize, n);
}

static int heap_survives_failures(unsigned long n)
{
	return fail_each(try_heap, n);
}
#endif

const struct command puppet_probes[] = {
	{ "zero-when-free", zero_when_free, true },
	{ "zero-when-new", zero_when_new, true },
	{ "dirty-when-free", dirty_when_free, true },
	{ "dirty-when-new", dirty_when_new, true },
	{ "leave-survivor", leave_survivor, true },
	{ "survivor-intact", survivor_intact },
	{ "keep-pointer", keep_pointer, true },
#ifdef CONFIG_FAULT_INJECTION
	{ "cache-survives-failures", cache_survives_failures },
	{ "resize-survives-failures", resize_survives_failures },
	{ "heap-survives-failures", heap_survives_failures },
#endif
	{}
};
