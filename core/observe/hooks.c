// SPDX-License-Identifier: GPL-2.0
/*
 * The hooks for all that must see each allocation and free: debug mode, KASAN, KMSAN, kmemleak,
 * tracing and init_on_free. Each of those sets a slow flag, so the inline path has no hook.
 *
 * Every slot is registered with kmemleak for as long as its slab lives. That way kmemleak follows
 * the pointers in free objects that a ctor has set up, and in objects that were allocated in a
 * context where kmemleak cannot be called. But it may report a slot as leaked only while the slot
 * is live.
 */

#include <linux/kasan.h>
#include <linux/kmemleak.h>
#include <linux/kmsan-checks.h>

#include "observe.h"
#include "trace.h"

/*
 * Generic KASAN has one shadow byte for every 8 bytes of memory. 0 means that all 8 may be used,
 * and 1 to 7 that only the first so many may. The values below forbid all 8, and say why.
 */
#define KASAN_GRANULE	8
#define KASAN_FREED	0xff
#define KASAN_REDZONE	0xfe

static void shadow_fill(void *addr, size_t size, u8 value)
{
	if (IS_ENABLED(CONFIG_KASAN_GENERIC))
		kasan_poison(addr, ALIGN(size, KASAN_GRANULE), value, false);
}

/* Let the first @size bytes of an object be used, and no more. */
static void shadow_open(struct objpool_cache *cache, void *obj, size_t size)
{
	size_t whole = ALIGN_DOWN(size, KASAN_GRANULE);

	shadow_fill(obj + whole, cache->layout.size - whole, KASAN_REDZONE);
	shadow_fill(obj, whole, 0);
	/* If @size ends inside a granule, its shadow byte is the number of usable bytes. */
	shadow_fill(obj + whole, size - whole, size - whole);
}

/* Forbid all use of a free object, unless RCU readers are allowed to look at it. */
static void shadow_close(struct objpool_cache *cache, void *obj)
{
	if (cache->args.flags & OBJPOOL_TYPESAFE_BY_RCU)
		shadow_open(cache, obj, cache->layout.size);
	else
		shadow_fill(obj, cache->layout.size, KASAN_FREED);
}

/* Tell KMSAN that what an earlier user or debug mode left in an object is uninitialized. */
static void forget_contents(struct objpool_cache *cache, void *obj, size_t size)
{
	if (!objpool_keeps_state(&cache->args))
		kmsan_poison_memory(obj, size, 0);
}

/* Set the slow flags that a new cache starts with, just before it joins the list of caches. */
void objpool_hooks_init(struct objpool_cache *cache)
{
	bool zeroable = !cache->backend.keeps_state;

	objpool_assert_held(&objpool_arrivals_lock);
	objpool_set_slow(&cache->gate, OBJPOOL_SLOW_DEBUG, cache->args.flags & OBJPOOL_DEBUG);
	objpool_trace_update(cache);
	objpool_set_slow(&cache->gate, cache->backend.slow, true);
	objpool_set_slow(&cache->gate, OBJPOOL_SLOW_WIPE, zeroable && want_init_on_free());
}

/*
 * @obj is about to go to the caller at @ip, who will use @size bytes of it. @gfp is 0 in a context
 * where the kernel's allocators may not be called.
 */
void objpool_hook_alloc(struct objpool_cache *cache, void *obj, size_t size, gfp_t gfp,
			unsigned long ip)
{
	if (cache->args.flags & OBJPOOL_DEBUG)
		objpool_debug_alloc(obj, size, ip);
	if (!cache->args.store) {
		shadow_open(cache, obj, size);
		forget_contents(cache, obj, size);
	}
	/*
	 * Register the slot anew, so that kmemleak may report it, and with this caller's stack.
	 * That allocates, so without @gfp a leak of this object goes unnoticed.
	 */
	if (!cache->args.store && gfp) {
		kmemleak_free(obj);
		kmemleak_alloc(obj, cache->layout.size, 1, gfp);
	}
	if (objpool_slow(&cache->gate, OBJPOOL_SLOW_TRACE))
		trace_objpool_alloc(cache, obj, ip);
}

/*
 * Tell kmemleak about a new @array for pointers to free objects, such as a magazine.
 *
 * Stale entries point to objects that are live by now, and would hide their leaks, so we keep
 * kmemleak from scanning the array. With a store we cannot: only our own objects are marked as no
 * leak while they are free, and kmemleak must find a store's free objects through the array.
 */
void objpool_hook_array(struct objpool_cache *cache, void *array)
{
	if (!cache->args.store)
		kmemleak_no_scan(array);
}

/*
 * Check a free of @size bytes by the caller at @ip, and run its hooks. An @ip of 0 means that this
 * completes an RCU free. Return false after a report, and the free must then not go on.
 */
bool objpool_hook_free(struct objpool_cache *cache, void *obj, size_t size, unsigned long ip)
{
	bool debug = cache->args.flags & OBJPOOL_DEBUG;
	struct objpool_slab *slab;

	/* A store has no debug mode, and tells the sanitizers of its objects itself. */
	if (cache->args.store) {
		objpool_trace_free(cache, obj, ip);
		if (objpool_slow(&cache->gate, OBJPOOL_SLOW_WIPE))
			memset(obj, 0, cache->layout.size);
		return true;
	}

	slab = objpool_vet_free(cache, obj, size, ip);
	if (!slab)
		return false;
	/* An RCU free has retired its object already, when the client made the call. */
	if (debug && ip && !objpool_debug_retire(slab, obj, size, ip))
		return false;
	objpool_trace_free(cache, obj, ip);

	if (debug) {
		objpool_debug_free(slab, obj);
	} else if (objpool_slow(&cache->gate, OBJPOOL_SLOW_WIPE) ||
		   (IS_ENABLED(CONFIG_DEBUG_KMEMLEAK) && !objpool_keeps_state(&cache->args))) {
		/* This is for kmemleak too: stale pointers in a free object would hide leaks. */
		kasan_disable_current();
		memset(obj, 0, cache->layout.size);
		kasan_enable_current();
	}

	/*
	 * kmemleak takes a lock. A free in NMI is deferred, and objpool_backend_undefer() tells it.
	 */
	if (!in_nmi())
		kmemleak_not_leak(obj);
	forget_contents(cache, obj, cache->layout.size);
	shadow_close(cache, obj);
	return true;
}

/* For a new slab, after the ctor has run and before the slab is added to its node. */
void objpool_hook_grow(struct objpool_slab *slab, gfp_t gfp)
{
	struct objpool_cache *cache = slab->cache;
	bool debug = cache->args.flags & OBJPOOL_DEBUG;

	trace_objpool_grow(slab);
	if (!debug && !OBJPOOL_SANITIZED)
		return;

	/* Whatever lies between the objects stays a red zone to KASAN. */
	shadow_fill(slab->base - cache->layout.offset, PAGE_SIZE << slab->order, KASAN_REDZONE);
	for (unsigned int slot = 0; slot < slab->slots; slot++) {
		void *obj = objpool_object(slab, slot);

		if (debug)
			objpool_debug_new_slot(slab, obj);
		/* With a min_count of 0, kmemleak scans the slot but never reports it. */
		kmemleak_alloc(obj, cache->layout.size, 0, gfp);
		shadow_close(cache, obj);
	}
}

/*
 * For each free slot of a slab that is being released or abandoned. The dtor runs next, so KASAN
 * must allow access to the object.
 */
void objpool_hook_destroy_slot(struct objpool_slab *slab, void *obj)
{
	if (slab->cache->args.flags & OBJPOOL_DEBUG)
		objpool_debug_check_slot(slab, obj);
	kmemleak_free(obj);
	shadow_open(slab->cache, obj, slab->cache->layout.size);
}

/* The slab's pages are about to go back to the page allocator. */
void objpool_hook_release(struct objpool_slab *slab)
{
	trace_objpool_release(slab);
	shadow_fill(slab->base - slab->cache->layout.offset, PAGE_SIZE << slab->order, 0);
}
