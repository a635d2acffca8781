// SPDX-License-Identifier: GPL-2.0
/*
 * Debug mode: red zones, poison, and a record of who allocated and freed each object.
 *
 * That record is the slot's "track". Tracks follow the slab's descriptor, out of reach of an
 * overrun. A free changes the track's state from live to retired with a cmpxchg, so of two frees at
 * once only one succeeds, and no lock is needed. The state then becomes free: at once, or for an
 * RCU free after the grace period.
 */

#include <linux/kasan.h>
#include <linux/kmsan-checks.h>
#include <linux/poison.h>

#include "observe.h"

static bool slab_holds(const struct objpool_slab *slab, const void *addr)
{
	return addr >= slab->base && addr < objpool_object(slab, slab->slots);
}

/* The track of the slot that @addr lies in. NULL outside debug mode, or if it is in no slot. */
struct objpool_track *objpool_track_of(struct objpool_slab *slab, const void *addr)
{
	if (!(slab->cache->args.flags & OBJPOOL_DEBUG) || !slab_holds(slab, addr))
		return NULL;
	return &slab->tracks[(addr - slab->base) / slab->cache->layout.stride];
}

static void report_size(struct objpool_cache *cache, struct objpool_track *track, void *obj,
			size_t size, unsigned long ip)
{
	objpool_report(&cache->log, track, ip,
		       "wrong size in the free of %p: %zu, but allocated with %u",
		       obj, size, track->size);
}

static struct objpool_slab *vet_free(struct objpool_cache *cache, void *obj, size_t size,
				     unsigned long ip)
{
	struct objpool_slab *slab = objpool_slab_find(obj);
	struct objpool_track *track;
	unsigned int inside;

	if (!slab || !slab_holds(slab, obj)) {
		objpool_report(&cache->log, NULL, ip, "free of %p, which is not an objpool object",
			       obj);
		return NULL;
	}

	inside = (obj - slab->base) % slab->cache->layout.stride;
	track = objpool_track_of(slab, obj);
	/* Say which mistake it is. An object of another class of this heap means a wrong size. */
	if (inside)
		objpool_report(&cache->log, track, ip,
			       "free of interior pointer %p, %u bytes into an object", obj, inside);
	else if (slab->cache == cache)
		return slab;
	else if (track && cache->heap && cache->heap == slab->cache->heap)
		report_size(cache, track, obj, size, ip);
	else
		objpool_report(&cache->log, track, ip, "free to the wrong cache: %p belongs to %s",
			       obj, slab->cache->log.name);
	return NULL;
}

/*
 * Return the slab of @obj, if @obj is the start of one of @cache's objects. Otherwise report what
 * is wrong with the free, and return NULL.
 *
 * Outside debug mode the descriptor may be replaced at any time, so the caller may only compare the
 * result with NULL.
 */
struct objpool_slab *objpool_vet_free(struct objpool_cache *cache, void *obj, size_t size,
				      unsigned long ip)
{
	struct objpool_slab *slab;

	preempt_disable();
	slab = vet_free(cache, obj, size, ip);
	preempt_enable();
	return slab;
}

/* Whether @obj is the start of an object that a caller holds. */
bool objpool_debug_is_live(struct objpool_cache *cache, const void *obj)
{
	struct objpool_slab *slab = objpool_slab_in(cache, obj);
	struct objpool_track *track = slab ? objpool_track_of(slab, obj) : NULL;

	return track && obj == objpool_object(slab, track - slab->tracks) &&
	       atomic_read(&track->state) == OBJPOOL_LIVE;
}

/* memset() for red zones and free objects, which KASAN has been told that nobody may touch. */
static void paint_bytes(void *start, u8 value, size_t len)
{
	kasan_disable_current();
	memset(start, value, len);
	kasan_enable_current();
}

/*
 * Check that the bytes of @obj from offset @from up to @to are all @value. If not, report the first
 * that differs as a @mistake, and restore them so that the damage is reported only once.
 */
static void check_paint(struct objpool_slab *slab, void *obj, long from, long to, u8 value,
			const char *mistake)
{
	struct objpool_track *track = objpool_track_of(slab, obj);
	void *bad;

	kmsan_unpoison_memory(obj + from, to - from);
	kasan_disable_current();
	bad = memchr_inv(obj + from, value, to - from);
	kasan_enable_current();
	if (likely(!bad))
		return;
	objpool_report(&slab->cache->log, track, 0, "%s of %p, at offset %td of %u bytes",
		       mistake, obj, bad - obj, track->size);
	paint_bytes(obj + from, value, to - from);
}

/*
 * The offset at which the red zone after an object ends. A layout without red zones still guards
 * the bytes between the size that a heap's caller asked for and the size of the class.
 */
static long redzone_end(const struct objpool_layout *layout)
{
	return layout->offset ? layout->link : layout->size;
}

static void check_redzones(struct objpool_slab *slab, void *obj, size_t size)
{
	const struct objpool_layout *layout = &slab->cache->layout;

	if (layout->offset)
		check_paint(slab, obj, -OBJPOOL_REDZONE, 0, SLUB_RED_ACTIVE, "underrun");
	check_paint(slab, obj, size, redzone_end(layout), SLUB_RED_ACTIVE, "overrun");
}

static void poison_object(struct objpool_cache *cache, void *obj)
{
	if (!objpool_keeps_state(&cache->args))
		paint_bytes(obj, POISON_FREE, cache->layout.size);
}

/* Give a slot of a new slab its red zones and its poison. */
void objpool_debug_new_slot(struct objpool_slab *slab, void *obj)
{
	const struct objpool_layout *layout = &slab->cache->layout;

	objpool_track_of(slab, obj)->size = layout->size;
	if (layout->offset)
		paint_bytes(obj - OBJPOOL_REDZONE, SLUB_RED_ACTIVE, OBJPOOL_REDZONE);
	paint_bytes(obj + layout->size, SLUB_RED_ACTIVE, redzone_end(layout) - layout->size);
	poison_object(slab->cache, obj);
}

/* Check that nobody has written to a free slot. */
void objpool_debug_check_slot(struct objpool_slab *slab, void *obj)
{
	struct objpool_cache *cache = slab->cache;

	if (!objpool_keeps_state(&cache->args))
		check_paint(slab, obj, 0, cache->layout.size, POISON_FREE, "write after free");
	check_redzones(slab, obj, cache->layout.size);
}

/* Check a free slot, and record that the caller at @ip now has @size bytes of it. */
void objpool_debug_alloc(void *obj, size_t size, unsigned long ip)
{
	struct objpool_slab *slab = objpool_slab_find(obj);
	struct objpool_track *track = objpool_track_of(slab, obj);

	objpool_debug_check_slot(slab, obj);
	/* A heap's caller may have asked for less than the class's size. The rest is red zone. */
	paint_bytes(obj + size, SLUB_RED_ACTIVE, slab->cache->layout.size - size);

	track->size = size;
	objpool_stack_save(&track->alloc, ip);
	/* Reports about this use of the slot must not show the free that ended the last one. */
	track->free.frames[0] = 0;
	atomic_set(&track->state, OBJPOOL_LIVE);
}

/*
 * The first half of a free, made when the client calls: check the size, and that the object is
 * live. Return false after a report, and the free must then not go on. The object's contents stay,
 * as RCU readers may still be using them.
 */
bool objpool_debug_retire(struct objpool_slab *slab, void *obj, size_t size, unsigned long ip)
{
	struct objpool_track *track = objpool_track_of(slab, obj);

	if (atomic_read(&track->state) == OBJPOOL_LIVE && size != track->size) {
		report_size(slab->cache, track, obj, size, ip);
		return false;
	}
	if (atomic_cmpxchg(&track->state, OBJPOOL_LIVE, OBJPOOL_RETIRED) != OBJPOOL_LIVE) {
		objpool_report(&slab->cache->log, track, ip, "double free of %p", obj);
		return false;
	}
	objpool_stack_save(&track->free, ip);
	return true;
}

/* The second half of a free, once nobody may use the object: check its red zones and poison it. */
void objpool_debug_free(struct objpool_slab *slab, void *obj)
{
	struct objpool_track *track = objpool_track_of(slab, obj);

	check_redzones(slab, obj, track->size);
	poison_object(slab->cache, obj);
	atomic_set(&track->state, OBJPOOL_FREE);
}
