// SPDX-License-Identifier: GPL-2.0
/*
 * The heap: objects of any size. Up to __OBJPOOL_HEAP_MAX, sizes are rounded up to a class, and
 * each class is a cache that is made by its first allocation. Larger objects come from kvmalloc().
 *
 * heap->map leads from a size to its class, or to heap->own while the class does not exist. That
 * cache never has an object, so the inline path fails on it and comes here.
 */

#include "../backend/backend.h"
#include "../calls/calls.h"
#include "../limit/limit.h"
#include "../observe/observe.h"
#include "../reclaim/reclaim.h"
#include "front.h"

/* The longest name of a heap. A class adds "-<size>" to it. */
#define NAME_LENGTH	(NAME_MAX - (sizeof("-" __stringify(__OBJPOOL_HEAP_MAX)) - 1))
#define FINE_CLASSES	16

/*
 * The sizes go in steps of 8 up to 128, and then four to each doubling: 160, 192, 224, 256, 320...
 */
static size_t class_size(unsigned int class)
{
	unsigned int coarse = class - FINE_CLASSES;

	if (class < FINE_CLASSES)
		return (class + 1) * __OBJPOOL_HEAP_STEP;
	return (5 + coarse % 4) * 32 << coarse / 4;
}

static unsigned int class_for(size_t size)
{
	unsigned int class = 0;

	while (class_size(class) < size)
		class++;
	return class;
}

/*
 * Like kmalloc(), we align an object to the largest power of two that divides the size asked for.
 * No size in a class has a larger such divisor than the class's own size, so it is enough to align
 * each class by its own size.
 */
static unsigned int class_align(unsigned int class)
{
	return max_t(unsigned int, BIT(__ffs(class_size(class))), ARCH_KMALLOC_MINALIGN);
}

/* Have the inline path find @cache for the sizes of @class. */
static void map_class(struct objpool_heap *heap, unsigned int class, struct objpool_cache *cache)
{
	size_t step = class ? class_size(class - 1) / __OBJPOOL_HEAP_STEP : 0;

	/*
	 * Another CPU may have made @cache. Whoever finds the cache through the map entries that we
	 * write must see it set up too. Pairs with the address dependency in __objpool_class():
	 * heap-class.litmus.
	 */
	smp_mb();
	for (; step < class_size(class) / __OBJPOOL_HEAP_STEP; step++)
		WRITE_ONCE(heap->map.cache[step], cache);
}

/*
 * Return the cache of @class, making it if need be, or NULL if there is no memory. Callers may be
 * unable to sleep, so none waits for another: each builds a cache, and the losers free theirs.
 */
static struct objpool_cache *make_class(struct objpool_heap *heap, unsigned int class, gfp_t gfp)
{
	const struct objpool_cache_args args = {
		.align = class_align(class), .flags = heap->own->args.flags,
	};
	struct objpool_cache *cache;
	const char *name;

	if (!READ_ONCE(heap->classes[class])) {
		name = kasprintf(gfp, "%s-%zu", heap->own->log.name, class_size(class));
		cache = name ? objpool_build(name, class_size(class), &args, heap,
					     OBJPOOL_NOT_SHARED, gfp) : NULL;
		if (cache && !objpool_publish(cache, &heap->classes[class]))
			objpool_cache_teardown(cache);
	}
	/* Even if we have failed, another caller may have succeeded. */
	cache = READ_ONCE(heap->classes[class]);
	if (cache)
		map_class(heap, class, cache);
	return cache;
}

/* Make the classes that allocations could not, and give new classes their debugfs files. */
static void heap_work(struct work_struct *work)
{
	struct objpool_heap *heap = container_of(work, struct objpool_heap, work);

	for (unsigned int class = 0; class < OBJPOOL_HEAP_CLASSES; class++) {
		struct objpool_cache *cache = READ_ONCE(heap->classes[class]);

		if (atomic_read(&heap->missed[class]))
			cache = make_class(heap, class, GFP_KERNEL | __GFP_NOWARN);
		if (!cache)
			continue;
		if (!cache->dir)
			objpool_debugfs_add(cache);
		if (atomic_read(&heap->missed[class])) {
			/*
			 * The calls that failed had no class to be counted in. They may not be able
			 * to grow the class either, so have an object ready for their next try.
			 */
			atomic64_add(atomic_xchg(&heap->missed[class], 0), &cache->failures);
			objpool_backend_want(cache, objpool_mem_node(), 1);
			objpool_run_pending(&cache->pending);
		}
	}
}

static void handle_pending(struct objpool_pending *pending)
{
	queue_work(objpool_client_wq, &container_of(pending, struct objpool_heap, pending)->work);
}

/*
 * make_class() for an allocation with @gfp, or NULL if that call may not use the kernel's
 * allocators.
 *
 * Without GFP_KERNEL, per-CPU memory comes only from pages that are populated already, which a
 * worker of the kernel's replenishes. So a caller that may sleep gives that worker time, and
 * retries.
 */
static struct objpool_cache *make_class_for(struct objpool_heap *heap, unsigned int class,
					    gfp_t gfp)
{
	/* The bits that say how hard to try. The others are about the object, and not the cache. */
	const gfp_t passed = __GFP_RECLAIM | __GFP_HIGH | __GFP_IO | __GFP_FS | __GFP_NORETRY |
			     __GFP_RETRY_MAYFAIL | __GFP_MEMALLOC | __GFP_NOMEMALLOC;
	int tries = gfpflags_allow_blocking(gfp) && !(gfp & __GFP_NORETRY) ? 10 : 1;
	struct objpool_cache *cache;

	if (!__objpool_may_grow(gfp) || !objpool_allow_spin())
		return NULL;
	while (!(cache = make_class(heap, class, (gfp & passed) | __GFP_NOWARN))) {
		if (!gfpflags_allow_blocking(gfp) || (!(gfp & __GFP_NOFAIL) && !--tries))
			break;
		schedule_timeout_uninterruptible(DIV_ROUND_UP(HZ, 100));
	}
	return cache;
}

/* Large objects come from kvmalloc(), and are counted in heap->own. */

/* The bytes that a large object of @size counts for, in the limit and in the statistics. */
static size_t rounded(size_t size)
{
	return kmalloc_size_roundup(size) ?: size;
}

static bool is_debug(const struct objpool_heap *heap)
{
	return heap->own->args.flags & OBJPOOL_DEBUG;
}

/* Charge a large object to the heap's limit, if there is one. Return false if it does not fit. */
static bool charge_large(struct objpool_heap *heap, size_t size, gfp_t gfp)
{
	struct objpool_quota *quota = &heap->bytes;
	size_t bytes = rounded(size);
	unsigned int waited = 0;
	unsigned long flags;
	enum objpool_result result;

	if (!quota->limit)
		return true;
	/*
	 * Free objects in the classes' magazines are charged too, so we may have to wait for a
	 * flush.
	 */
	do {
		flags = objpool_lock(&quota->lock);
		result = objpool_limit_admit_fully(heap->own, bytes, &flags);
		if (result == OBJPOOL_OK)
			objpool_quota_add(quota, bytes);
		objpool_unlock(&quota->lock, flags);
		objpool_alloc_exit(heap->own);
	} while (result == OBJPOOL_FLUSHING &&
		 objpool_flush_wait(quota, gfpflags_allow_blocking(gfp), &waited));
	return result == OBJPOOL_OK;
}

static void uncharge_large(struct objpool_heap *heap, size_t size)
{
	unsigned long flags;

	if (!heap->bytes.limit)
		return;
	flags = objpool_lock(&heap->bytes.lock);
	objpool_quota_add(&heap->bytes, -rounded(size));
	objpool_unlock(&heap->bytes.lock, flags);
}

/*
 * In debug mode, record the @size of a large object, or with 0 forget the object. Return the size
 * that was recorded before, 0 if there was none, or a negative error.
 */
static long record_size(struct objpool_heap *heap, void *obj, size_t size)
{
	unsigned long flags;
	void *old;

	xa_lock_irqsave(&heap->sizes, flags);
	old = __xa_store(&heap->sizes, (unsigned long)obj, size ? xa_mk_value(size) : NULL,
			 GFP_ATOMIC | __GFP_NOMEMALLOC | __GFP_NOWARN);
	xa_unlock_irqrestore(&heap->sizes, flags);
	return xa_err(old) ?: xa_to_value(old);
}

/* In debug mode, the size of @obj if that is a live large object. Else 0. */
static size_t large_size(struct objpool_heap *heap, void *obj)
{
	/*
	 * Every heap free that leaves the inline path comes here, so skip the lookup if we can. The
	 * race is benign: if @obj is a live large object, its entry keeps the array from being
	 * empty.
	 */
	if (data_race(xa_empty(&heap->sizes)))
		return 0;
	return xa_to_value(xa_load(&heap->sizes, (unsigned long)obj));
}

static void *kvmalloc_for(const struct objpool_account *account, size_t size, gfp_t gfp)
{
	struct mem_cgroup *memcg = objpool_account_begin(account, &gfp);
	void *obj = kvmalloc(size, gfp);

	objpool_account_end(account, memcg);
	return obj;
}

static void *get_large(struct objpool_heap *heap, size_t size, gfp_t gfp)
{
	/*
	 * kvmalloc() warns above INT_MAX. The heap's account decides on the cgroup, not the caller.
	 */
	void *obj = size > INT_MAX ? NULL :
		    kvmalloc_for(heap->own->account, size, gfp & ~__GFP_ACCOUNT);

	/*
	 * In debug mode an object without a record could not be freed, so we must not hand it out.
	 */
	while (obj && is_debug(heap) && record_size(heap, obj, size) < 0) {
		if (!(gfp & __GFP_NOFAIL) || !gfpflags_allow_blocking(gfp)) {
			kvfree(obj);
			return NULL;
		}
		schedule_timeout_uninterruptible(1);
	}
	return obj;
}

static void *fail_large(struct objpool_heap *heap, enum objpool_failure why, unsigned long ip)
{
	objpool_note_failure(heap->own, why, ip);
	return NULL;
}

static void *alloc_large(struct objpool_heap *heap, size_t size, gfp_t gfp, unsigned long ip)
{
	struct objpool_cache *own = heap->own;
	void *obj;

	if (!objpool_gfp_ok(own, gfp))
		return fail_large(heap, OBJPOOL_FAILED_MISUSE, ip);
	/* No large object is cached, so a call that may not use the kernel's allocators fails. */
	if (!__objpool_may_grow(gfp) || !objpool_allow_spin())
		return fail_large(heap, OBJPOOL_FAILED_MEMORY, ip);
	if (!charge_large(heap, size, gfp))
		return fail_large(heap, OBJPOOL_FAILED_LIMIT, ip);
	obj = get_large(heap, size, gfp);
	if (!obj) {
		uncharge_large(heap, size);
		return fail_large(heap, OBJPOOL_FAILED_MEMORY, ip);
	}
	objpool_count_allocs(own, 1);
	atomic_long_inc(&own->large);
	objpool_raise_peak(own,
			   atomic_long_add_return(rounded(size), &own->large_bytes) >> PAGE_SHIFT);
	return obj;
}

/* Debug mode's record of who allocated and freed @obj, for a report. NULL if @cache keeps none. */
static struct objpool_track *track_in(struct objpool_cache *cache, void *obj)
{
	struct objpool_slab *slab;

	slab = cache->args.flags & OBJPOOL_DEBUG ? objpool_slab_in(cache, obj) : NULL;
	return slab ? objpool_track_of(slab, obj) : NULL;
}

static void free_large(struct objpool_heap *heap, void *obj, size_t size, unsigned long ip)
{
	struct objpool_cache *owner = objpool_cache_of(obj);

	/* An object in one of our slabs is not a large one, so the caller's size is wrong. */
	if (owner) {
		objpool_report(&heap->own->log, track_in(owner, obj), ip,
			       "wrong size in the free of %p: %zu, but it belongs to %s",
			       obj, size, owner->log.name);
	} else if (is_debug(heap) && record_size(heap, obj, 0) <= 0) {
		objpool_report(&heap->own->log, NULL, ip,
			       "free of %p, which is not a live large object", obj);
	} else {
		objpool_count_frees(heap->own, 1);
		atomic_long_dec(&heap->own->large);
		atomic_long_sub(rounded(size), &heap->own->large_bytes);
		kvfree(obj);
		uncharge_large(heap, size);
	}
}

/* An allocation that has no class: it is large, its class is not made yet, or the heap is dead. */
static noinline void *alloc_classless(struct objpool_heap *heap, size_t size, gfp_t gfp,
				      unsigned long ip)
{
	struct objpool_cache *cache;

	/* This fails, and reports an allocation after destroy. */
	if (objpool_is_dead(heap->own))
		return objpool_alloc_sized(heap->own, gfp, size, ip);
	if (size > __OBJPOOL_HEAP_MAX)
		return alloc_large(heap, size, gfp, ip);

	cache = make_class_for(heap, class_for(size), gfp);
	if (!cache) {
		atomic_inc(&heap->missed[class_for(size)]);
		objpool_trace_failure(heap->own, OBJPOOL_FAILED_MEMORY, ip);
	}
	/* Either way heap_work() has something to do: to make the class, or its debugfs files. */
	objpool_need_handler(&heap->pending);
	objpool_run_pending(&heap->pending);
	return cache ? objpool_alloc_sized(cache, gfp, size, ip) : NULL;
}

/* The class of @size, or heap->own if @size is 0 or large, or its class is not made yet. */
static struct objpool_cache *cache_for(struct objpool_heap *heap, size_t size)
{
	return likely(size - 1 < __OBJPOOL_HEAP_MAX) ? __objpool_class(heap, size) : heap->own;
}

void *__objpool_heap_alloc(struct objpool_heap *heap, size_t size, gfp_t gfp)
{
	struct objpool_cache *cache = cache_for(heap, size);

	if (likely(cache != heap->own))
		return objpool_alloc_sized(cache, gfp, size, _RET_IP_);
	return size ? alloc_classless(heap, size, gfp, _RET_IP_) : ZERO_SIZE_PTR;
}
EXPORT_SYMBOL_GPL(__objpool_heap_alloc);

void __objpool_heap_free(struct objpool_heap *heap, void *obj, size_t size)
{
	struct objpool_cache *cache = cache_for(heap, size);
	size_t known = large_size(heap, obj);

	if (unlikely(obj == ZERO_SIZE_PTR))
		return;
	if (unlikely(cache == heap->own)) {
		/*
		 * Another CPU may have made the class, and passed @obj to the caller. Our load of
		 * the map does not depend on @obj, so without this barrier it could miss the class.
		 * Pairs with the release by which the object was passed: heap-map.litmus.
		 */
		smp_rmb();
		cache = cache_for(heap, size);
	}
	if (unlikely(known && known != size))
		objpool_report(&cache->log, NULL, _RET_IP_,
			       "wrong size in the free of %p: %zu, but allocated with %zu",
			       obj, size, known);
	else if (unlikely(!size))
		objpool_report(&cache->log, NULL, _RET_IP_, "wrong size in the free of %p: 0", obj);
	else if (size > __OBJPOOL_HEAP_MAX)
		free_large(heap, obj, size, _RET_IP_);
	else	/* if the class does not exist, the owner check fails and reports whose @obj is */
		objpool_free_sized(cache, obj, size, _RET_IP_);
}
EXPORT_SYMBOL_GPL(__objpool_heap_free);

bool objpool_heap_is_full(struct objpool_heap *heap)
{
	/* A heap is full if it has just refused a request, or has no room for the smallest one. */
	return READ_ONCE(heap->bytes.refused) ||
	       objpool_limit_is_reached(&heap->bytes, __OBJPOOL_HEAP_STEP);
}
EXPORT_SYMBOL_GPL(objpool_heap_is_full);

/* Free a heap. Its classes and its own cache have been freed, or were never made. */
void objpool_heap_teardown(struct objpool_heap *heap)
{
	objpool_flush_destroy(&heap->bytes);
	xa_destroy(&heap->sizes);
	kfree(heap);
}

static struct objpool_heap *new_heap(size_t limit)
{
	struct objpool_heap *heap = kzalloc(sizeof(*heap), GFP_KERNEL | __GFP_NOWARN);

	if (!heap)
		return NULL;
	xa_init_flags(&heap->sizes, XA_FLAGS_LOCK_IRQ);
	objpool_pending_init(&heap->pending, handle_pending);
	INIT_WORK(&heap->work, heap_work);
	objpool_quota_init(&heap->bytes, limit);
	if (!limit || !objpool_flush_create(&heap->bytes))
		return heap;
	objpool_heap_teardown(heap);
	return NULL;
}

struct objpool_heap *__objpool_heap_create(const char *name, const struct objpool_heap_args *args,
					   const void *owner)
{
	const struct objpool_cache_args cache_args = { .flags = args ? args->flags : 0 };
	const char *escaped = objpool_escape_name(name, NAME_LENGTH, "heap");
	struct objpool_heap *heap;

	if (!escaped)
		return NULL;
	heap = new_heap(args ? args->limit : 0);
	if (!heap) {
		pr_err("%s: cannot create: no memory\n", escaped);
	} else if (objpool_create(escaped, __OBJPOOL_HEAP_MAX, &cache_args, heap,
				  OBJPOOL_NOT_SHARED, owner)) {
		/* No class exists yet. */
		for (unsigned int class = 0; class < OBJPOOL_HEAP_CLASSES; class++)
			map_class(heap, class, heap->own);
	} else {
		objpool_heap_teardown(heap);
		heap = NULL;
	}
	kfree(escaped);
	return heap;
}
EXPORT_SYMBOL_GPL(__objpool_heap_create);

/*
 * A heap that has live objects is left dead and not freed, like a cache, because whoever has those
 * objects may still free them.
 */
void objpool_heap_destroy(struct objpool_heap *heap)
{
	long large;
	bool dead;

	if (!heap)
		return;
	objpool_might_destroy();
	if (objpool_is_dead(heap->own)) {
		objpool_report(&heap->own->log, NULL, _RET_IP_, "destroyed twice");
		return;
	}
	/* The memcg shrinker and heap_work() both go through the classes, so stop them first. */
	objpool_memcg_unregister(heap->own);
	objpool_pending_stop(&heap->pending);
	cancel_work_sync(&heap->work);

	large = atomic_long_read(&heap->own->large);
	dead = large > 0;
	if (dead)
		pr_err("%s: destroyed with %ld live large objects, which stay allocated\n",
		       heap->own->log.name, large);

	for (unsigned int class = 0; class < OBJPOOL_HEAP_CLASSES; class++) {
		/*
		 * A dead class stays in the map, for the frees of its objects. The others must go.
		 */
		if (heap->classes[class] && objpool_cache_shut_down(heap->classes[class], false))
			dead = true;
		else
			map_class(heap, class, heap->own);
	}
	if (!objpool_cache_shut_down(heap->own, dead))
		objpool_heap_teardown(heap);
}
EXPORT_SYMBOL_GPL(objpool_heap_destroy);
