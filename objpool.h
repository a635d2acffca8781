/* SPDX-License-Identifier: GPL-2.0 */
/*
 * objpool: caches of fixed-size objects, built on page allocations.
 *
 * This is not the kernel's <linux/objpool.h>. A file may include both.
 */
#ifndef OBJPOOL_CACHE_H
#define OBJPOOL_CACHE_H

#include <linux/build_bug.h>
#include <linux/gfp.h>
#include <linux/percpu.h>
#include <linux/preempt.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/types.h>

struct objpool_cache;
struct objpool_heap;

/* The largest object of a cache. */
#define OBJPOOL_MAX_SIZE	SZ_1M

/* Allocate in any context, from memory that the cache already has. */
#define OBJPOOL_GFP_ANY		__GFP_NOWARN

#define OBJPOOL_HWCACHE_ALIGN	0x1U
#define OBJPOOL_TYPESAFE_BY_RCU	0x2U
#define OBJPOOL_DEBUG		0x4U

/**
 * struct objpool_cache_args - the options of a cache; zero is each one's default
 * @align: a power of two up to PAGE_SIZE. Objects never get less than
 *	kmem_cache would give them.
 * @flags: %OBJPOOL_HWCACHE_ALIGN aligns objects to cache lines, as slab's flag
 *	does. %OBJPOOL_TYPESAFE_BY_RCU lets a freed object be reused at once, but
 *	keeps its page for a grace period. %OBJPOOL_DEBUG checks every call.
 * @reserve: while fewer objects than this are live, an allocation succeeds on
 *	any CPU, whatever the page allocator says
 * @limit: the most objects that may be live at once. Equal to @reserve, it makes
 *	a fixed pool that takes all its memory at creation.
 * @ctor: runs once when a slot is made, in the context of the allocation that
 *	grows the cache or in a worker, and returns 0 or an error. What it sets up
 *	survives free and reuse. It gets that caller's gfp, with %__GFP_NORETRY if
 *	the caller can wait for the reserve instead.
 * @dtor: runs once before the slot's page is given back: in process context,
 *	never from reclaim, and under %OBJPOOL_TYPESAFE_BY_RCU after a grace
 *	period. Without a @ctor, slots start as zeroes and keep their contents as
 *	constructed ones do.
 * @data: passed to @ctor and @dtor
 */
struct objpool_cache_args {
	unsigned int align;
	unsigned int flags;
	unsigned long reserve;
	unsigned long limit;
	int (*ctor)(void *obj, void *data, gfp_t gfp);
	void (*dtor)(void *obj, void *data);
	void *data;
};

/**
 * struct objpool_stats - the figures of a cache, exact while it is idle
 * @active: objects that callers hold
 * @total: slots in all slabs
 * @slabs: slabs, each one compound page
 * @pages: pages in all slabs
 * @allocs: objects handed out
 * @frees: objects taken back
 * @failures: allocation calls that failed
 * @errors: misuse and corruption detected
 */
struct objpool_stats {
	unsigned long active;
	unsigned long total;
	unsigned long slabs, pages;
	u64 allocs, frees, failures;
	u64 errors;
};

/**
 * struct objpool_heap_args - the options of a heap; zero is each one's default
 * @limit: the most bytes that may be live at once, counted in rounded sizes
 * @flags: the flags of the heap's caches. They do not reach large objects.
 */
struct objpool_heap_args {
	size_t limit;
	unsigned int flags;
};

/*
 * From here to objpool_cache_create() is not API: it is what the inline paths
 * need to see. Whoever changes it raises the version in these two names, so
 * that a client built before the change fails to load.
 */
#define objpool_cache_create	objpool_cache_create_v1
#define objpool_heap_create	objpool_heap_create_v1

/*
 * A magazine: one CPU's stack of free objects. It belongs to whoever set @busy
 * with preemption off. An interrupt that finds @busy set goes around it.
 */
struct objpool_mag {
	bool busy;
	int credit;		/* allocations until the slow path must look in */
	void **top;		/* the newest object, or the NULL at @base */
	void **end;		/* @top may rise this far */
	u64 frees;
	u64 granted;		/* all credit ever given */
	void **base;
	unsigned int batch;	/* objects that the next refill takes */
};

/*
 * The start of every cache. An open gate points to the cache's magazines, and a
 * closed one to magazines that are always busy. Every feature that needs a say
 * in a call closes a gate, so a plain cache pays for none of them.
 */
struct objpool_gates {
	struct objpool_mag __percpu *alloc;
	struct objpool_mag __percpu *free;
};

#define __OBJPOOL_HEAP_STEP	8
#define __OBJPOOL_HEAP_MAX	4096

/* The start of every heap. */
struct objpool_heap_map {
	size_t inline_max;	/* larger sizes go out of line */
	struct objpool_cache *cache[__OBJPOOL_HEAP_MAX / __OBJPOOL_HEAP_STEP];
};

#define __OBJPOOL_GFP_REFUSED	(__GFP_DMA | __GFP_DMA32 | __GFP_HIGHMEM | __GFP_MOVABLE)
#define __OBJPOOL_GFP_SLOW	(__OBJPOOL_GFP_REFUSED | __GFP_THISNODE | __GFP_ZERO)

void *__objpool_cache_alloc(struct objpool_cache *cache, gfp_t gfp);
void __objpool_cache_free(struct objpool_cache *cache, void *obj);
void __objpool_cache_free_rcu(struct objpool_cache *cache, void *obj, struct rcu_head *head);
void *__objpool_heap_alloc(struct objpool_heap *heap, size_t size, gfp_t gfp);
void __objpool_heap_free(struct objpool_heap *heap, void *obj, size_t size);

/*
 * Call with preemption off, which is also the RCU read section that lets
 * another CPU close @gate, wait for a grace period and empty the magazine.
 */
static __always_inline bool __objpool_enter(struct objpool_mag __percpu *const *gate,
					    struct objpool_mag **mag)
{
	*mag = raw_cpu_ptr(READ_ONCE(*gate));
	if (unlikely((*mag)->busy))
		return false;
	(*mag)->busy = true;
	barrier();
	return true;
}

static __always_inline void __objpool_leave(struct objpool_mag *mag)
{
	barrier();
	mag->busy = false;
}

static __always_inline void *__objpool_pop(struct objpool_mag __percpu *const *gate)
{
	struct objpool_mag *mag;
	void *obj;

	preempt_disable();
	if (likely(__objpool_enter(gate, &mag))) {
		obj = *mag->top;
		if (likely(obj) && likely(--mag->credit >= 0)) {
			mag->top--;
			__objpool_leave(mag);
			preempt_enable();
			return obj;
		}
		__objpool_leave(mag);
	}
	preempt_enable();
	return NULL;
}

static __always_inline bool __objpool_push(struct objpool_mag __percpu *const *gate, void *obj)
{
	struct objpool_mag *mag;
	void **top;

	preempt_disable();
	if (likely(__objpool_enter(gate, &mag))) {
		top = mag->top;
		/* The slow path reports the double free. */
		if (likely(top != mag->end) && likely(*top != obj)) {
			top[1] = obj;
			mag->top = top + 1;
			mag->frees++;
			__objpool_leave(mag);
			preempt_enable();
			return true;
		}
		__objpool_leave(mag);
	}
	preempt_enable();
	return false;
}

/**
 * objpool_cache_create() - make a cache
 * @name: for the table and the log, up to 255 bytes. It is copied, and caches
 *	may share one.
 * @size: of an object, from 1 to %OBJPOOL_MAX_SIZE bytes
 * @args: the options, or NULL for the defaults
 *
 * Context: Process context; sleeps.
 * Return: The cache, or NULL after one log line with the cause.
 */
struct objpool_cache *objpool_cache_create(const char *name, size_t size,
					   const struct objpool_cache_args *args);

static inline struct objpool_cache *
__objpool_cache_create_aligned(const char *name, size_t size, unsigned int align,
			       const struct objpool_cache_args *args)
{
	struct objpool_cache_args copy = {};

	if (args)
		copy = *args;
	/* An alignment that is no power of two stays, to be refused. */
	if (copy.align < align && !(copy.align & (copy.align - 1)))
		copy.align = align;
	return objpool_cache_create(name, size, &copy);
}

/**
 * OBJPOOL_CACHE() - make a cache with the name, size and alignment of a struct
 * @struct_name: the struct's tag
 * @args: as for objpool_cache_create()
 *
 * Context: Process context; sleeps.
 * Return: As objpool_cache_create().
 */
#define OBJPOOL_CACHE(struct_name, args)					\
	__objpool_cache_create_aligned(#struct_name, sizeof(struct struct_name),	\
				       __alignof__(struct struct_name), args)

/**
 * objpool_cache_destroy() - free a cache
 * @cache: the cache, or NULL. Every other call on it must have returned.
 *
 * Waits for pending RCU frees. If objects are still live, it logs how many and
 * leaves their pages allocated, so that a leak does not become a use after
 * free. To drop them on purpose, call objpool_cache_reset() first.
 *
 * Context: Process context; sleeps. It waits for the cache's workers, so the
 * caller must hold no lock that the ctor or the dtor takes.
 */
void objpool_cache_destroy(struct objpool_cache *cache);

/**
 * objpool_cache_alloc() - get an object
 * @cache: the cache
 * @gfp: how the cache may grow. Reclaim and placement bits reach the page
 *	allocator, but its emergency reserves are never used. %__GFP_ACCOUNT is
 *	dropped. A DMA zone, highmem or movable is a counted error.
 *
 * If @gfp may sleep, the call waits instead of failing when it has
 * %__GFP_NOFAIL, or when the cache has a reserve and @gfp has neither
 * %__GFP_NORETRY nor %__GFP_RETRY_MAYFAIL.
 *
 * Context: As @gfp allows; any with %OBJPOOL_GFP_ANY. In NMI, and in
 * non-preemptible code on PREEMPT_RT, every @gfp is taken as %OBJPOOL_GFP_ANY.
 * In NMI the call may always fail.
 * Return: The object, or NULL.
 */
static __always_inline void *objpool_cache_alloc(struct objpool_cache *cache, gfp_t gfp)
{
	if (likely(!(gfp & __OBJPOOL_GFP_SLOW))) {
		void *obj = __objpool_pop(&((struct objpool_gates *)cache)->alloc);

		if (likely(obj))
			return obj;
	}
	return __objpool_cache_alloc(cache, gfp);
}

/**
 * objpool_cache_zalloc() - get an object filled with zeroes
 * @cache: the cache. If it has a ctor, the call is a counted error and fails.
 * @gfp: as for objpool_cache_alloc()
 *
 * Context: As objpool_cache_alloc().
 * Return: The object, or NULL.
 */
static __always_inline void *objpool_cache_zalloc(struct objpool_cache *cache, gfp_t gfp)
{
	return objpool_cache_alloc(cache, gfp | __GFP_ZERO);
}

/**
 * objpool_cache_alloc_node() - get an object from a NUMA node
 * @cache: the cache
 * @gfp: as for objpool_cache_alloc(). %__GFP_THISNODE makes @node binding,
 *	except for objects of the reserve.
 * @node: the preferred node, or %NUMA_NO_NODE
 *
 * Context: As objpool_cache_alloc().
 * Return: The object, or NULL.
 */
void *objpool_cache_alloc_node(struct objpool_cache *cache, gfp_t gfp, int node);

/**
 * objpool_cache_free() - give an object back
 * @cache: the cache that it came from
 * @obj: the object, or NULL
 *
 * Context: Any, including NMI and under a raw spinlock.
 */
static __always_inline void objpool_cache_free(struct objpool_cache *cache, void *obj)
{
	if (likely(obj) && unlikely(!__objpool_push(&((struct objpool_gates *)cache)->free, obj)))
		__objpool_cache_free(cache, obj);
}

/**
 * objpool_cache_alloc_bulk() - get several objects, or none
 * @cache: the cache
 * @gfp: as for objpool_cache_alloc()
 * @n: how many. More than the limit fails at once. More than the reserve has no
 *	guarantee, and waits only with %__GFP_NOFAIL.
 * @objs: receives the objects
 *
 * A caller that waits holds nothing meanwhile, so callers cannot deadlock on a
 * small reserve.
 *
 * Context: As objpool_cache_alloc().
 * Return: True if @objs has all @n.
 */
bool objpool_cache_alloc_bulk(struct objpool_cache *cache, gfp_t gfp, size_t n, void **objs);

/**
 * objpool_cache_free_bulk() - give several objects back
 * @cache: the cache that they came from
 * @n: how many
 * @objs: the objects. NULL entries are skipped, and the array is not changed.
 *
 * Context: Any.
 */
void objpool_cache_free_bulk(struct objpool_cache *cache, size_t n, void **objs);

/**
 * objpool_cache_free_rcu() - give an object back after a grace period
 * @cache: the cache that it came from
 * @obj: the object, or NULL. It counts as live until it has been freed.
 * @field: the name of a &struct rcu_head in @obj, which is overwritten
 *
 * Never allocates and never fails. Destroy, shrink, reset and for_each wait for
 * these frees; rcu_barrier() does not.
 *
 * Context: Wherever call_rcu() is legal.
 */
#define objpool_cache_free_rcu(cache, obj, field)			\
do {									\
	typeof(obj) __obj = (obj);					\
									\
	if (__obj)							\
		__objpool_cache_free_rcu(cache, __obj, &__obj->field);	\
} while (0)

/**
 * objpool_cache_shrink() - give back every page that holds no live object
 * @cache: the cache. Its reserve stays.
 *
 * Context: Process context; sleeps, and may wait for a grace period.
 * Return: The number of pages given back.
 */
unsigned long objpool_cache_shrink(struct objpool_cache *cache);

/**
 * objpool_cache_is_full() - tell whether a cache is at its limit
 * @cache: the cache
 *
 * Context: Any.
 * Return: True if it is. Another CPU may change that at once.
 */
bool objpool_cache_is_full(struct objpool_cache *cache);

/**
 * objpool_cache_reset() - free every live object
 * @cache: the cache. The caller keeps its other users out.
 *
 * Pending frees complete first. For a plain cache the cost is per slab, not per
 * object.
 *
 * Context: Process context; sleeps.
 */
void objpool_cache_reset(struct objpool_cache *cache);

/**
 * objpool_cache_for_each() - visit every live object
 * @cache: the cache. The caller keeps its other users out.
 * @fn: called for each object, with no lock held. It may sleep, and may free
 *	the object that it is given. A non-zero return stops the walk.
 * @arg: passed to @fn
 *
 * Pending frees complete first.
 *
 * Context: Process context; sleeps.
 * Return: What stopped the walk, or 0.
 */
int objpool_cache_for_each(struct objpool_cache *cache, int (*fn)(void *obj, void *arg),
			   void *arg);

/**
 * objpool_cache_get_stats() - read the figures of a cache
 * @cache: the cache
 * @stats: receives them
 *
 * Context: Any.
 */
void objpool_cache_get_stats(struct objpool_cache *cache, struct objpool_stats *stats);

/**
 * objpool_cache_size() - get the object size that a cache was made with
 * @cache: the cache
 *
 * Context: Any.
 * Return: The size in bytes.
 */
size_t objpool_cache_size(const struct objpool_cache *cache);

/**
 * objpool_cache_of() - find the cache that an address belongs to
 * @addr: any address. If it is in a cache's object, that must be live.
 *
 * Context: Any.
 * Return: The cache, or NULL if @addr is in none of objpool's pages.
 */
struct objpool_cache *objpool_cache_of(const void *addr);

/**
 * objpool_object_of() - find the start of the object that an address is in
 * @addr: any address. If it is in objpool's pages, it must be in a live object.
 *
 * Context: Any.
 * Return: The object, or NULL if @addr is in none of objpool's pages.
 */
void *objpool_object_of(const void *addr);

/**
 * DEFINE_OBJPOOL_TYPE() - define typed new and delete functions
 * @prefix: gives ``type *prefix_new(cache, gfp)`` and
 *	``void prefix_delete(cache, type *obj)``
 * @type: the objects' type
 * @init: ``void init(type *)`` or ``int init(type *)``, run by every new, or
 *	NULL. If it returns an error, new frees the object and returns NULL.
 * @fini: ``void fini(type *)``, run by every delete of an object, or NULL
 *
 * A function of any other type is a compile error.
 *
 * Context: New is as objpool_cache_alloc(), and delete as objpool_cache_free().
 */
#define DEFINE_OBJPOOL_TYPE(prefix, type, init, fini)					\
static inline __maybe_unused type *prefix##_new(struct objpool_cache *__cache, gfp_t __gfp) \
{											\
	typedef void (*__plain)(type *__obj);						\
	typedef int (*__fallible)(type *__obj);						\
	__plain __set = _Generic(init, __plain : init, __fallible : NULL, void * : NULL); \
	__fallible __try = _Generic(init, __fallible : init, default : NULL);		\
	type *__obj = objpool_cache_alloc(__cache, __gfp);				\
											\
	if (__obj && __set)								\
		__set(__obj);								\
	if (__obj && __try && __try(__obj)) {						\
		objpool_cache_free(__cache, __obj);					\
		__obj = NULL;								\
	}										\
	return __obj;									\
}											\
											\
static inline __maybe_unused void prefix##_delete(struct objpool_cache *__cache, type *__obj) \
{											\
	typedef void (*__plain)(type *__obj);						\
	__plain __end = _Generic(fini, __plain : fini, void * : NULL);			\
											\
	if (__obj && __end)								\
		__end(__obj);								\
	objpool_cache_free(__cache, __obj);						\
}

/**
 * objpool_heap_create() - make a heap, which serves objects of mixed sizes
 * @name: as for objpool_cache_create(), up to 250 bytes. Each size class in use
 *	shows in the table as ``name-size``.
 * @args: the options, or NULL for the defaults
 *
 * Context: Process context; sleeps.
 * Return: The heap, or NULL after one log line with the cause.
 */
struct objpool_heap *objpool_heap_create(const char *name, const struct objpool_heap_args *args);

/**
 * objpool_heap_destroy() - free a heap
 * @heap: the heap, or NULL. Live objects are logged and stay valid.
 *
 * Context: Process context; sleeps.
 */
void objpool_heap_destroy(struct objpool_heap *heap);

/**
 * objpool_heap_alloc() - get an object from a heap
 * @heap: the heap
 * @size: in bytes. More than 4096 is a large object, which kvmalloc() serves.
 * @gfp: as for objpool_cache_alloc(). Past the limit the call fails, whatever
 *	@gfp says.
 *
 * Context: As objpool_cache_alloc(); for a large object, as kvmalloc().
 * Return: The object, aligned to 8 bytes; %ZERO_SIZE_PTR for size 0; or NULL.
 */
static __always_inline void *objpool_heap_alloc(struct objpool_heap *heap, size_t size, gfp_t gfp)
{
	const struct objpool_heap_map *map = (void *)heap;

	if (likely(size - 1 < map->inline_max) && likely(!(gfp & __OBJPOOL_GFP_SLOW))) {
		struct objpool_cache *const *cache = map->cache;
		struct objpool_gates *gates = (void *)cache[(size - 1) / __OBJPOOL_HEAP_STEP];
		void *obj = __objpool_pop(&gates->alloc);

		if (likely(obj))
			return obj;
	}
	return __objpool_heap_alloc(heap, size, gfp);
}

/**
 * objpool_heap_free() - give an object back to a heap
 * @heap: the heap that it came from
 * @obj: the object, NULL or %ZERO_SIZE_PTR
 * @size: the size that it was allocated with
 *
 * Context: Any; for a large object, as kvfree().
 */
static __always_inline void objpool_heap_free(struct objpool_heap *heap, void *obj, size_t size)
{
	const struct objpool_heap_map *map = (void *)heap;

	if (unlikely(ZERO_OR_NULL_PTR(obj)))
		return;
	if (likely(size - 1 < map->inline_max)) {
		struct objpool_cache *const *cache = map->cache;
		struct objpool_gates *gates = (void *)cache[(size - 1) / __OBJPOOL_HEAP_STEP];

		if (likely(__objpool_push(&gates->free, obj)))
			return;
	}
	__objpool_heap_free(heap, obj, size);
}

/**
 * objpool_heap_is_full() - tell whether a heap is at its limit
 * @heap: the heap
 *
 * Context: Any.
 * Return: True if not even the smallest object fits, or if the limit refused a
 * request and nothing has been allocated or freed since. Another CPU may change
 * that at once.
 */
bool objpool_heap_is_full(struct objpool_heap *heap);

#endif /* OBJPOOL_CACHE_H */
