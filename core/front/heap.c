// SPDX-License-Identifier: GPL-2.0
/* The heap: a cache for each size class, and the kernel's allocator above them. */

#include <linux/xarray.h>

#include "front.h"

#define SUFFIX_MAX	(sizeof("-" __stringify(__OBJPOOL_HEAP_MAX)) - 1)

struct objpool_heap {
	struct objpool_heap_map map;
	bool debug;
	const char *name;		/* escaped */

	struct objpool_quota bytes ____cacheline_aligned_in_smp;	/* if there is a limit */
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
	return __objpool_class(heap, min_t(size_t, size - 1, __OBJPOOL_HEAP_MAX - 1) + 1);
}

/* The classes charge their own objects. */
static bool charge_large(struct objpool_heap *heap, size_t size, gfp_t gfp)
{
	struct objpool_cache *cache = class_of(heap, size);
	size_t bytes = kmalloc_size_roundup(size) ?: size;
	unsigned int waited = 0;
	unsigned long flags;
	int err;

	if (!heap->bytes.limit)
		return true;
	do {
		flags = objpool_lock(&heap->bytes.lock);
		err = objpool_limit_admit(cache, bytes);
		if (!err)
			objpool_quota_add(&heap->bytes, bytes);
		objpool_unlock(&heap->bytes.lock, flags);
		objpool_limit_kick(cache);
	} while (err == -EAGAIN &&
		 objpool_recall_wait(&heap->bytes, gfpflags_allow_blocking(gfp), &waited));

	if (err)
		objpool_count_failure(&cache->counts);
	return !err;
}

static void uncharge_large(struct objpool_heap *heap, size_t size)
{
	unsigned long flags;

	if (!heap->bytes.limit)
		return;
	flags = objpool_lock(&heap->bytes.lock);
	objpool_quota_add(&heap->bytes, -(kmalloc_size_roundup(size) ?: size));
	objpool_unlock(&heap->bytes.lock, flags);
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

static void *get_large(struct objpool_heap *heap, size_t size, gfp_t gfp)
{
	gfp_t ours = (gfp & ~__GFP_ACCOUNT) | __GFP_NOMEMALLOC;
	void *obj = size > INT_MAX ? NULL : kvmalloc(size, ours);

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

static void *alloc_large(struct objpool_heap *heap, size_t size, gfp_t gfp)
{
	void *obj;

	if (!objpool_gfp_ok(class_of(heap, size), gfp) || !__objpool_may_grow(gfp) ||
	    objpool_is_intruder() || !charge_large(heap, size, gfp))
		return NULL;
	obj = get_large(heap, size, gfp);
	if (!obj)
		uncharge_large(heap, size);
	return obj;
}

static void free_large(struct objpool_heap *heap, void *obj, size_t size, unsigned long ip)
{
	struct objpool_cache *cache = class_of(heap, size);
	struct objpool_slab *slab = objpool_slab_find(obj);

	if (slab) {
		objpool_report(&cache->log, objpool_track_of(slab, obj), ip,
			       "wrong size in the free of %p: %zu, but it belongs to %s",
			       obj, size, slab->cache->log.name);
	} else if (heap->debug && record_size(heap, obj, 0) <= 0) {
		objpool_report(&cache->log, NULL, ip,
			       "free of %p, which is not a live large object", obj);
	} else {
		atomic_long_dec(&heap->large);
		kvfree(obj);
		uncharge_large(heap, size);
	}
}

void *__objpool_heap_alloc(struct objpool_heap *heap, size_t size, gfp_t gfp)
{
	if (unlikely(!size))
		return ZERO_SIZE_PTR;
	if (likely(size <= __OBJPOOL_HEAP_MAX))
		return objpool_alloc_sized(class_of(heap, size), gfp, size, _RET_IP_);
	return alloc_large(heap, size, gfp);
}
EXPORT_SYMBOL_GPL(__objpool_heap_alloc);

void __objpool_heap_free(struct objpool_heap *heap, void *obj, size_t size)
{
	size_t known = heap->debug ? xa_to_value(xa_load(&heap->sizes, (unsigned long)obj)) : 0;

	if (unlikely(obj == ZERO_SIZE_PTR))
		return;
	if (unlikely(known && known != size))
		objpool_report(&class_of(heap, size)->log, NULL, _RET_IP_,
			       "wrong size in the free of %p: %zu, but allocated with %zu",
			       obj, size, known);
	else if (unlikely(!size))
		objpool_report(&class_of(heap, size)->log, NULL, _RET_IP_,
			       "wrong size in the free of %p: 0", obj);
	else if (likely(size <= __OBJPOOL_HEAP_MAX))
		objpool_free_sized(class_of(heap, size), obj, size, _RET_IP_);
	else
		free_large(heap, obj, size, _RET_IP_);
}
EXPORT_SYMBOL_GPL(__objpool_heap_free);

bool objpool_heap_is_full(struct objpool_heap *heap)
{
	return READ_ONCE(heap->bytes.refused) ||
	       objpool_limit_is_reached(&heap->bytes, __OBJPOOL_HEAP_STEP);
}
EXPORT_SYMBOL_GPL(objpool_heap_is_full);

static bool create_classes(struct objpool_heap *heap, const char *name, unsigned int flags)
{
	const struct objpool_cache_args args = { .flags = flags };
	struct objpool_quota *bytes = heap->bytes.limit ? &heap->bytes : NULL;
	char class_name[NAME_MAX + 1];
	struct objpool_cache *cache;
	size_t step = 0;

	for_each_class(size) {
		snprintf(class_name, sizeof(class_name), "%s-%zu", name, size);
		cache = objpool_create(class_name, size, &args, heap, bytes);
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
	xa_init_flags(&heap->sizes, XA_FLAGS_LOCK_IRQ);
	objpool_quota_init(&heap->bytes, args ? args->limit : 0);
	if (objpool_recall_create(&heap->bytes)) {
		pr_err("%s: cannot create: no memory\n", escaped);
		objpool_heap_destroy(heap);
		return NULL;
	}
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
	objpool_recall_destroy(&heap->bytes);
	xa_destroy(&heap->sizes);
	kfree(heap->name);
	kfree(heap);
}
EXPORT_SYMBOL_GPL(objpool_heap_destroy);
