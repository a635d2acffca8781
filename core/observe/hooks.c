// SPDX-License-Identifier: GPL-2.0
/*
 * Those who must hear of every object: debug mode, KASAN, KMSAN, kmemleak,
 * tracing and init_on_free.
 *
 * kmemleak knows every slot for as long as its slab lives, so that it follows
 * the pointers in constructed objects and in those that were allocated where it
 * cannot be called. A slot may be reported only while it is live.
 */

#include <linux/kasan.h>
#include <linux/kmemleak.h>
#include <linux/kmsan-checks.h>

#include "observe.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

/* Generic KASAN's shadow: one byte for 8, which says how many of them may be used, or why none. */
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
	shadow_fill(obj + whole, size - whole, size - whole);
}

static void shadow_close(struct objpool_cache *cache, void *obj)
{
	if (cache->args.flags & OBJPOOL_TYPESAFE_BY_RCU)
		shadow_open(cache, obj, cache->layout.size);
	else
		shadow_fill(obj, cache->layout.size, KASAN_FREED);
}

/* To KMSAN, whatever an earlier user or debug mode left in an object is not a value. */
static void forget_contents(struct objpool_cache *cache, void *obj, size_t size)
{
	if (!objpool_keeps_state(&cache->args))
		kmsan_poison_memory(obj, size, 0);
}

static unsigned int tracers;	/* changes under both of the registry's locks */

static void count_tracers(int change)
{
	struct objpool_cache *cache;
	unsigned long flags;

	down_write(&objpool_caches_lock);
	flags = objpool_lock(&objpool_arrivals_lock);
	tracers += change;
	objpool_unlock(&objpool_arrivals_lock, flags);
	objpool_for_each_cache(cache)
		objpool_set_slow(&cache->gate, OBJPOOL_SLOW_TRACE, tracers);
	up_write(&objpool_caches_lock);
}

int objpool_trace_on(void)
{
	count_tracers(1);
	return 0;
}

void objpool_trace_off(void)
{
	count_tracers(-1);
}

/* Before the cache's first call. */
void objpool_hooks_init(struct objpool_cache *cache)
{
	bool zeroable = !cache->backend.keeps_state;

	objpool_assert_held(&objpool_arrivals_lock);
	objpool_set_slow(&cache->gate, OBJPOOL_SLOW_DEBUG, cache->args.flags & OBJPOOL_DEBUG);
	objpool_set_slow(&cache->gate, OBJPOOL_SLOW_TRACE, tracers);
	objpool_set_slow(&cache->gate, cache->backend.slow, true);
	objpool_set_slow(&cache->gate, OBJPOOL_SLOW_WIPE, zeroable && want_init_on_free());
}

/* The caller at @ip will use @size bytes. @gfp is 0 where no allocator may be called. */
void objpool_hook_alloc(struct objpool_cache *cache, void *obj, size_t size, gfp_t gfp,
			unsigned long ip)
{
	if (cache->args.flags & OBJPOOL_DEBUG)
		objpool_debug_alloc(obj, size, ip);
	if (!cache->args.store) {
		shadow_open(cache, obj, size);
		forget_contents(cache, obj, size);
	}
	if (!cache->args.store && gfp) {
		kmemleak_free(obj);
		kmemleak_alloc(obj, cache->layout.size, 1, gfp);
	}
	trace_objpool_alloc(cache, obj, ip);
}

/* For a free that slab makes behind a shared cache. */
void objpool_trace_free(struct objpool_cache *cache, void *obj, unsigned long ip)
{
	trace_objpool_free(cache, obj, ip);
}

/*
 * An array for free objects. Its stale entries would hide leaks from kmemleak. But only
 * our own objects can be excused while they are free: a store's must be seen there.
 */
void objpool_hook_array(struct objpool_cache *cache, void *array)
{
	if (!cache->args.store)
		kmemleak_no_scan(array);
}

/*
 * Check and announce a free of @size bytes by the caller at @ip. An @ip of 0
 * completes an RCU free. Return false if the free must not go on.
 */
bool objpool_hook_free(struct objpool_cache *cache, void *obj, size_t size, unsigned long ip)
{
	bool debug = cache->args.flags & OBJPOOL_DEBUG;
	struct objpool_slab *slab;

	/* A store has no debug mode, and tells the sanitizers of its objects itself. */
	if (cache->args.store) {
		trace_objpool_free(cache, obj, ip);
		if (objpool_slow(&cache->gate, OBJPOOL_SLOW_WIPE))
			memset(obj, 0, cache->layout.size);
		return true;
	}

	slab = objpool_vet_free(cache, obj, size, ip);
	if (!slab)
		return false;
	if (debug && ip && !objpool_debug_retire(slab, obj, size, ip))
		return false;
	trace_objpool_free(cache, obj, ip);

	if (debug) {
		objpool_debug_free(slab, obj);
	} else if (objpool_slow(&cache->gate, OBJPOOL_SLOW_WIPE) ||
		   (IS_ENABLED(CONFIG_DEBUG_KMEMLEAK) && !objpool_keeps_state(&cache->args))) {
		/* For kmemleak, because stale pointers would hide leaks. */
		kasan_disable_current();
		memset(obj, 0, cache->layout.size);
		kasan_enable_current();
	}

	/* For an NMI, objpool_backend_undefer() does this. */
	if (!in_nmi())
		kmemleak_not_leak(obj);
	forget_contents(cache, obj, cache->layout.size);
	shadow_close(cache, obj);
	return true;
}

/* The slab is constructed, and not yet published. */
void objpool_hook_grow(struct objpool_slab *slab, gfp_t gfp)
{
	struct objpool_cache *cache = slab->cache;
	bool debug = cache->args.flags & OBJPOOL_DEBUG;

	trace_objpool_grow(slab);
	if (!debug && !OBJPOOL_SANITIZED)
		return;

	shadow_fill(slab->base - cache->layout.offset, PAGE_SIZE << slab->order, KASAN_REDZONE);
	for (unsigned int slot = 0; slot < slab->slots; slot++) {
		void *obj = objpool_object(slab, slot);

		if (debug)
			objpool_debug_new_slot(slab, obj);
		kmemleak_alloc(obj, cache->layout.size, 0, gfp);
		shadow_close(cache, obj);
	}
}

/* A free slot comes to its end. The dtor is next. */
void objpool_hook_retire_slot(struct objpool_slab *slab, void *obj)
{
	if (slab->cache->args.flags & OBJPOOL_DEBUG)
		objpool_debug_check_slot(slab, obj);
	kmemleak_free(obj);
	shadow_open(slab->cache, obj, slab->cache->layout.size);
}

void objpool_hook_release(struct objpool_slab *slab)
{
	trace_objpool_release(slab);
	shadow_fill(slab->base - slab->cache->layout.offset, PAGE_SIZE << slab->order, 0);
}
