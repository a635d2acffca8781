// SPDX-License-Identifier: GPL-2.0
/* The heap: a cache for each size class, and the kernel's allocator above them. */

#include <linux/xarray.h>

#include "front.h"

#define SUFFIX_MAX	(sizeof("-" __stringify(__OBJPOOL_HEAP_MAX)) - 1)

struct objpool_heap {
	struct objpool_heap_map map;
	size_t limit;
	bool debug;
	const char *name;		/* escaped */

	atomic_long_t charged ____cacheline_aligned_in_smp;	/* bytes, if there is a limit */
	bool refused;			/* by the limit, since the last change */
	atomic_long_t large;		/* live large objects */
	struct xarray sizes;		/* in debug mode, theirs */
};

/* Steps of 8 up to 128, and then four classes to each doubling. */
static size_t next_class(size_t size)
{
	return size + (size < 128 ? __OBJPOOL_HEAP_STEP : rounddown_pow_of_two(size) / 4);
}

#define for_each_class(size) \
	for (size_t size = __OBJPOOL_HEAP_STEP; size <= __OBJPOOL_HEAP_MAX; size = next_class(size))

/* The cache that serves @size. For large objects, the last one keeps the count of errors. */
static struct objpool_cache *class_of(struct objpool_heap *heap, size_t size)
{
	size_t last = min_t(size_t, size - 1, __OBJPOOL_HEAP_MAX - 1);

	return heap->map.cache[last / __OBJPOOL_HEAP_STEP];
}

static size_t rounded(struct objpool_heap *heap, size_t size)
{
	if (size > __OBJPOOL_HEAP_MAX)
		return kmalloc_size_roundup(size);
	return class_of(heap, size)->layout.size;
}

/* With cmpxchg, because adding first and undoing later would refuse others in between. */
static bool charge(struct objpool_heap *heap, size_t size)
{
	long charged = atomic_long_read(&heap->charged);
	size_t bytes = rounded(heap, size);
	bool fits;

	do {
		fits = bytes <= heap->limit - charged;
	} while (fits && !atomic_long_try_cmpxchg(&heap->charged, &charged, charged + bytes));
	WRITE_ONCE(heap->refused, !fits);
	return fits;
}

static void uncharge(struct objpool_heap *heap, size_t size)
{
	atomic_long_sub(rounded(heap, size), &heap->charged);
	WRITE_ONCE(heap->refused, false);
}

/* Record the @size of a large object, or with 0 forget it. Return the size that it had. */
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

static void *alloc_large(struct objpool_heap *heap, size_t size, gfp_t gfp)
{
	void *obj;

	if (size > INT_MAX || !objpool_gfp_ok(class_of(heap, size), gfp) || !objpool_may_grow(gfp))
		return NULL;
	obj = kvmalloc(size, (gfp & ~__GFP_ACCOUNT) | __GFP_NOMEMALLOC);
	if (!obj)
		return NULL;

	while (heap->debug && record_size(heap, obj, size) < 0) {
		if (!(gfp & __GFP_NOFAIL) || !gfpflags_allow_blocking(gfp)) {
			kvfree(obj);
			return NULL;
		}
		schedule_timeout_uninterruptible(1);
	}
	atomic_long_inc(&heap->large);
	return obj;
}

static bool free_large(struct objpool_heap *heap, void *obj, size_t size, unsigned long ip)
{
	struct objpool_cache *cache = class_of(heap, size);
	struct objpool_slab *slab = objpool_slab_find(obj);

	if (slab) {
		objpool_report(&cache->log, objpool_track_of(slab, obj), ip,
			       "wrong size in the free of %p: %zu, but it belongs to %s",
			       obj, size, slab->cache->log.name);
		return false;
	}
	if (heap->debug && record_size(heap, obj, 0) <= 0) {
		objpool_report(&cache->log, NULL, ip,
			       "free of %p, which is not a live large object", obj);
		return false;
	}
	atomic_long_dec(&heap->large);
	kvfree(obj);
	return true;
}

void *__objpool_heap_alloc(struct objpool_heap *heap, size_t size, gfp_t gfp)
{
	void *obj;

	if (unlikely(!size))
		return ZERO_SIZE_PTR;
	if (heap->limit && !charge(heap, size)) {
		objpool_count_failure(&class_of(heap, size)->counts);
		return NULL;
	}

	if (likely(size <= __OBJPOOL_HEAP_MAX))
		obj = objpool_alloc_sized(class_of(heap, size), gfp, size, _RET_IP_);
	else
		obj = alloc_large(heap, size, gfp);
	if (unlikely(!obj) && heap->limit)
		uncharge(heap, size);
	return obj;
}
EXPORT_SYMBOL_GPL(__objpool_heap_alloc);

void __objpool_heap_free(struct objpool_heap *heap, void *obj, size_t size)
{
	size_t known = heap->debug ? xa_to_value(xa_load(&heap->sizes, (unsigned long)obj)) : 0;
	bool freed = false;

	if (unlikely(known && known != size))
		objpool_report(&class_of(heap, size)->log, NULL, _RET_IP_,
			       "wrong size in the free of %p: %zu, but allocated with %zu",
			       obj, size, known);
	else if (unlikely(!size))
		objpool_report(&class_of(heap, size)->log, NULL, _RET_IP_,
			       "wrong size in the free of %p: 0", obj);
	else if (likely(size <= __OBJPOOL_HEAP_MAX))
		freed = objpool_free_sized(class_of(heap, size), obj, size, _RET_IP_);
	else
		freed = free_large(heap, obj, size, _RET_IP_);

	if (freed && heap->limit)
		uncharge(heap, size);
}
EXPORT_SYMBOL_GPL(__objpool_heap_free);

bool objpool_heap_is_full(struct objpool_heap *heap)
{
	size_t room = heap->limit - atomic_long_read(&heap->charged);

	return heap->limit && (room < __OBJPOOL_HEAP_STEP || READ_ONCE(heap->refused));
}
EXPORT_SYMBOL_GPL(objpool_heap_is_full);

static bool create_classes(struct objpool_heap *heap, const char *name, unsigned int flags)
{
	const struct objpool_cache_args args = { .flags = flags };
	char class_name[NAME_MAX + 1];
	struct objpool_cache *cache;
	size_t step = 0;

	for_each_class(size) {
		snprintf(class_name, sizeof(class_name), "%s-%zu", name, size);
		cache = objpool_create(class_name, size, &args, heap);
		if (!cache)
			return false;
		heap->debug |= !!(cache->args.flags & OBJPOOL_DEBUG);
		while (step < size / __OBJPOOL_HEAP_STEP)
			heap->map.cache[step++] = cache;
	}
	return true;
}

struct objpool_heap *objpool_heap_create(const char *name, const struct objpool_heap_args *args)
{
	const char *escaped = objpool_escape_name(name, NAME_MAX - SUFFIX_MAX, "heap");
	struct objpool_heap *heap;

	if (!escaped)
		return NULL;
	heap = kzalloc(sizeof(*heap), GFP_KERNEL | __GFP_NOWARN);
	if (!heap) {
		pr_err("%s: cannot create: no memory\n", escaped);
		kfree(escaped);
		return NULL;
	}

	heap->name = escaped;
	heap->limit = args ? args->limit : 0;
	heap->map.inline_max = heap->limit ? 0 : __OBJPOOL_HEAP_MAX;
	xa_init_flags(&heap->sizes, XA_FLAGS_LOCK_IRQ);
	if (!create_classes(heap, name, args ? args->flags : 0)) {
		objpool_heap_destroy(heap);
		return NULL;
	}
	return heap;
}
EXPORT_SYMBOL_GPL(objpool_heap_create);

void objpool_heap_destroy(struct objpool_heap *heap)
{
	if (!heap)
		return;
	for_each_class(size)
		objpool_cache_destroy(class_of(heap, size));
	if (atomic_long_read(&heap->large))
		pr_err("%s: destroyed with %ld live large objects, which stay allocated\n",
		       heap->name, atomic_long_read(&heap->large));
	xa_destroy(&heap->sizes);
	kfree(heap->name);
	kfree(heap);
}
EXPORT_SYMBOL_GPL(objpool_heap_destroy);
