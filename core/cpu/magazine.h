/* SPDX-License-Identifier: GPL-2.0 */
/* The pops and pushes that objpool.h does not need: behind the outer gates, and in bulk. */
#ifndef OBJPOOL_MAGAZINE_H
#define OBJPOOL_MAGAZINE_H

#include "../cache.h"

/* In the seat of a CPU that has no magazine yet. It is shut, and never written. */
extern struct objpool_mag objpool_mag_to_come;

/* Take this CPU's magazine out, or return NULL if it has none, or that is out or being drained. */
static __always_inline struct objpool_mag *objpool_mag_enter(struct objpool_cache *cache)
{
	struct objpool_hold hold;
	struct objpool_mag *mag = __objpool_enter(&hold, &cache->gate.inner);

	if (likely(mag != &__objpool_no_mag)) {
		/* Only who holds the seat can put a new magazine in it, and does so by leaving. */
		mag = this_cpu_read(hold.seats->own);
		if (likely(mag != &objpool_mag_to_come))
			return mag;
	}
	__objpool_leave(hold, mag);
	return NULL;
}

static __always_inline void objpool_mag_leave(struct objpool_cache *cache, struct objpool_mag *mag)
{
	__objpool_leave(__objpool_hold(cache->mags.seats), mag);
}

static inline struct objpool_mag *objpool_mag_of(struct objpool_cache *cache, int cpu)
{
	return READ_ONCE(per_cpu_ptr(cache->mags.seats, cpu)->own);
}

/* The magazine's objects, oldest first. */
static __always_inline void **objpool_mag_objs(struct objpool_mag *mag)
{
	return mag->objs + 1;
}

static __always_inline void *objpool_mag_newest(const struct objpool_mag *mag)
{
	return mag->objs[mag->level];
}

/* Take and count an object, or return NULL. */
static __always_inline void *objpool_mag_pop(struct objpool_mag *mag)
{
	void *obj = objpool_mag_newest(mag);

	if (likely(obj))
		le64_add_cpu(&mag->state, -1);
	return obj;
}

/*
 * Free and count an object that is on node @nid, or return false. A magazine
 * takes only so many of other nodes, or one could go round for ever.
 */
static __always_inline bool objpool_mag_push(struct objpool_cache *cache, struct objpool_mag *mag,
					     void *obj, int nid)
{
	if (unlikely(mag->level == mag->capacity))
		return false;
	if (unlikely(objpool_mark(cache, nid) != mag->mark)) {
		if (mag->nr_remote >= cache->mags.capacity)
			return false;
		mag->nr_remote++;
	}
	mag->objs[mag->level + 1] = obj;
	le64_add_cpu(&mag->state, __OBJPOOL_ONE_FREE);
	return true;
}

/*
 * __objpool_push() for an object that is known to be the cache's. A kmem_cache's has a @folio.
 * One that is not @keyed is compared with the newest instead.
 */
static __always_inline bool objpool_push_checked(struct objpool_cache *cache, void *obj,
						 struct folio *folio, const bool of_slab,
						 const bool keyed)
{
	struct objpool_hold hold;
	struct objpool_mag *mag;
	size_t level;

	if (of_slab && objpool_slub_is_uncacheable(folio, obj))
		return false;
	mag = __objpool_enter(&hold, &cache->gate.checked);
	level = READ_ONCE(mag->level);
	if (likely((u8)level != mag->capacity) &&
	    (!of_slab || likely(objpool_slub_stamp(folio) == mag->slab_stamp)) &&
	    likely(keyed ? __objpool_set_key(&cache->front.key, obj) : mag->objs[level] != obj)) {
		mag->objs[level + 1] = obj;
		le64_add_cpu(&mag->state, __OBJPOOL_ONE_FREE);
		__objpool_leave(hold, mag);
		return true;
	}
	__objpool_leave(hold, mag);
	return false;
}

/* The same for any address of the linear map, if the cache's store is @slab. */
static __always_inline bool objpool_push_slab_object(struct objpool_cache *cache,
						     struct kmem_cache *slab, void *obj)
{
	struct folio *folio;

	return likely(objpool_slub_owns(slab, obj, &folio)) &&
	       objpool_push_checked(cache, obj, folio, true, true);
}

/* Take and count all @n objects, or none. */
static __always_inline bool objpool_pop_bulk(struct objpool_seat __percpu *const *gate, size_t n,
					     void **objs)
{
	struct objpool_hold hold;
	struct objpool_mag *mag;
	bool done;

	mag = __objpool_enter(&hold, gate);
	done = n - 1 < mag->level;
	if (likely(done)) {
		le64_add_cpu(&mag->state, -(u64)n);
		memcpy(objs, objpool_mag_objs(mag) + mag->level, n * sizeof(*objs));
	}
	__objpool_leave(hold, mag);
	return done;
}

static __always_inline bool objpool_push_one(const struct objpool_marks *marks, unsigned long mark,
					     const struct objpool_key *key, void **top, void *obj)
{
	/* The first test is for NULL, and shares its work with the owner check. */
	if (unlikely(!((unsigned long)obj & marks->slab_mask)) ||
	    unlikely(!__objpool_has_mark(marks, obj, mark)) ||
	    unlikely(!__objpool_set_key(key, obj)))
		return false;
	top[1] = obj;
	return true;
}

/* Free and count objects, up to the first that __objpool_push() would not take at @gate. */
static __always_inline size_t objpool_push_bulk(struct objpool_cache *cache,
						struct objpool_seat __percpu *const *gate, size_t n,
						void *const *objs)
{
	const struct objpool_marks marks = cache->front.marks;
	const struct objpool_key key = cache->front.key;
	struct objpool_hold hold;
	struct objpool_mag *mag;
	unsigned long mark;
	size_t done;
	void **top;

	mag = __objpool_enter(&hold, gate);
	n = min_t(size_t, n, mag->capacity - mag->level);
	top = mag->objs + mag->level;
	mark = mag->mark;

	/* Eight at a time, which nearly does away with the cost of the loop itself. */
	for (done = 0; done + 8 <= n; done += 8) {
#pragma GCC unroll 8
		for (size_t i = 0; i < 8; i++) {
			if (!objpool_push_one(&marks, mark, &key, top + done + i, objs[done + i])) {
				done += i;
				goto out;
			}
		}
	}
	while (done < n && objpool_push_one(&marks, mark, &key, top + done, objs[done]))
		done++;
out:
	if (done)
		le64_add_cpu(&mag->state, done * __OBJPOOL_ONE_FREE);
	__objpool_leave(hold, mag);
	return done;
}

#endif /* OBJPOOL_MAGAZINE_H */
