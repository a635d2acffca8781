/* SPDX-License-Identifier: GPL-2.0 */
/* Free objects as arrays of pointers: a magazine on each CPU, and a depot on each node. */
#ifndef OBJPOOL_CPU_H
#define OBJPOOL_CPU_H

#include "../base/slub.h"
#include "../cache.h"

/* Refills start small, so that one CPU does not take all of a small cache's only page. */
#define OBJPOOL_FIRST_BATCH	4

/* What a CPU has counted, and the free objects that it has. */
struct objpool_cpu_figures {
	u64 allocs, frees;
	unsigned long held;
};

/* Stands in for the magazine of a CPU that has none yet. It is shut, and never written. */
extern struct objpool_mag objpool_mag_placeholder;

/* magazine.c */
int objpool_cpus_create(struct objpool_cache *cache, unsigned int mag_capacity, gfp_t gfp);
void objpool_cpus_destroy(struct objpool_cache *cache);
void objpool_cpu_init(struct objpool_cache *cache, bool may_grow,
		      bool (*create)(struct objpool_cache *cache, int cpu, gfp_t gfp));
bool objpool_mag_create(struct objpool_cache *cache, int cpu, gfp_t gfp);
void objpool_mags_resize(struct objpool_cache *cache, unsigned int capacity);
long objpool_mag_refill(struct objpool_cache *cache, struct objpool_mag *mag, int node,
			size_t most);
size_t objpool_mag_make_room(struct objpool_cache *cache, struct objpool_mag *mag);
void objpool_mag_shut(struct objpool_mag *mag);
void *objpool_mag_alloc(struct objpool_cache *cache, int node);
size_t objpool_mag_take(struct objpool_cache *cache, int nid, bool placed, size_t n, void **objs);
bool objpool_mag_load(struct objpool_cache *cache, int nid, size_t n, void *const *objs);
bool objpool_mags_in_use(struct objpool_cache *cache);
void objpool_mag_figures(struct objpool_cache *cache, int cpu, struct objpool_cpu_figures *sum);

/* depot.c */
void objpool_depots_init(struct objpool_cache *cache);
size_t objpool_depot_take(struct objpool_cache *cache, int nid, size_t n, void **objs);
size_t objpool_depot_put(struct objpool_cache *cache, int nid, size_t n, void *const *objs);
bool objpool_depot_push(struct objpool_cache *cache, int nid, size_t n, void *const *objs);
void objpool_depot_drain_if_sparse(struct objpool_cache *cache, int nid);
unsigned long objpool_depot_nr_free(struct objpool_cache *cache, int nid);
void objpool_depot_create(struct objpool_cache *cache, int nid);
void objpool_depots_drain(struct objpool_cache *cache, bool all);

/* The size of this refill. Refills in a row double it. */
static inline unsigned int objpool_next_batch(u8 *batch, unsigned int capacity)
{
	unsigned int now = min_t(unsigned int, *batch, capacity);

	*batch = min(2 * now, capacity);
	return now;
}

/* After an overflow. With a whole refill next, a caller could swing between full and empty. */
static inline void objpool_halve_batch(u8 *batch, unsigned int capacity)
{
	*batch = DIV_ROUND_UP(capacity, 2);
}

static inline struct objpool_mag *objpool_mag_of(struct objpool_cache *cache, int cpu)
{
	return READ_ONCE(per_cpu_ptr(cache->cpus, cpu)->seat.own);
}

/* A magazine is open from its first use until it is flushed. */
static inline bool objpool_mag_is_open(struct objpool_cache *cache, int cpu)
{
	return READ_ONCE(objpool_mag_of(cache, cpu)->capacity);
}

/* The magazine's objects, oldest first. */
static __always_inline void **objpool_mag_objs(struct objpool_mag *mag)
{
	return mag->objs + 1;
}

/* Give this CPU a magazine if it has none, or have that done. In any context. */
static __always_inline void objpool_mag_init(struct objpool_cache *cache, bool may_grow)
{
	if (unlikely(this_cpu_read(cache->cpus->seat.own) == &objpool_mag_placeholder) &&
	    READ_ONCE(cache->mag_capacity))
		objpool_cpu_init(cache, may_grow, objpool_mag_create);
}

/*
 * Take this CPU's magazine out of its seat, whatever the slow flags say. Return NULL if the CPU has
 * none, if we have interrupted a call that has it, or if it is being flushed.
 */
static __always_inline struct objpool_mag *objpool_mag_enter(struct objpool_cache *cache)
{
	struct objpool_hold hold;
	struct objpool_mag *mag = __objpool_enter(&hold, &cache->gate.inner);

	if (likely(mag != &__objpool_no_mag)) {
		/* A magazine that has just been made gets into the seat when we leave. */
		mag = this_cpu_read(hold.seats->own);
		if (likely(mag != &objpool_mag_placeholder))
			return mag;
	}
	__objpool_leave(hold, mag);
	return NULL;
}

static __always_inline void objpool_mag_leave(struct objpool_cache *cache, struct objpool_mag *mag)
{
	__objpool_leave(__objpool_hold(cache->gate.seats), mag);
}

static __always_inline void *objpool_mag_newest(const struct objpool_mag *mag)
{
	return mag->objs[mag->level];
}

/*
 * Whether the newest object will do for a caller that wants @node. That is NUMA_NO_NODE if any node
 * will do, as it must be if the backend has no nodes.
 */
static __always_inline bool objpool_mag_has(const struct objpool_mag *mag, int node)
{
	return objpool_is_on(objpool_mag_newest(mag), node);
}

/* Take and count the newest object, if it will do for @node. Else return NULL. */
static __always_inline void *objpool_mag_pop(struct objpool_cache *cache, struct objpool_mag *mag,
					     int node)
{
	void *obj = objpool_mag_newest(mag);

	if (unlikely(!objpool_is_on(obj, node)))
		return NULL;
	le64_add_cpu(&mag->state, -1);
	/* A remote object that was asked for is not going round here by mistake. */
	if (node != NUMA_NO_NODE && objpool_mark(cache, node) != mag->mark)
		mag->nr_remote--;
	return obj;
}

/* __objpool_pop_for() with a @node, which may be any number but NUMA_NO_NODE. */
static __always_inline void *objpool_pop_on(struct objpool_cache *cache, gfp_t gfp, int node)
{
	struct objpool_hold hold;
	struct objpool_mag *mag;
	void *obj;

	__objpool_might_alloc(gfp);
	if (unlikely(gfp & __OBJPOOL_GFP_SLOW & ~__GFP_THISNODE))
		return NULL;
	mag = __objpool_enter(&hold, __objpool_alloc_gate(&cache->front, gfp));
	obj = objpool_mag_pop(cache, mag, node);
	__objpool_leave(hold, mag);
	return obj;
}

/*
 * Whether @mag takes one more object of another node. Without a bound on those, one of them could
 * go round on this CPU for ever.
 */
static __always_inline bool objpool_mag_admit_remote(struct objpool_cache *cache,
						     struct objpool_mag *mag)
{
	if (mag->nr_remote >= cache->mag_capacity)
		return false;
	mag->nr_remote++;
	return true;
}

/*
 * Free and count an object of node @nid to this CPU's magazine, or return false. If the magazine is
 * full or shut, @make_room is called first.
 */
static __always_inline bool objpool_mag_free(struct objpool_cache *cache, void *obj, int nid,
					     void (*make_room)(struct objpool_cache *cache,
							       struct objpool_mag *mag))
{
	struct objpool_mag *mag;
	bool refused, fits;

	objpool_mag_init(cache, false);
	mag = objpool_mag_enter(cache);
	if (unlikely(!mag))
		return false;
	/* If a remote object is refused, we send others home, so that the next ones fit again. */
	refused = unlikely(objpool_mark(cache, nid) != mag->mark) && mag->capacity &&
		  mag->nr_remote >= cache->mag_capacity;
	if (mag->level == mag->capacity || refused)
		make_room(cache, mag);

	fits = !refused && mag->level != mag->capacity &&
	       (likely(objpool_mark(cache, nid) == mag->mark) ||
		objpool_mag_admit_remote(cache, mag));
	if (likely(fits))
		__objpool_put(mag, mag->level, obj);
	objpool_mag_leave(cache, mag);
	return fits;
}

/* __objpool_push() for an object whose slab has @mark, which may be that of any node. */
static __always_inline bool objpool_push_marked(struct objpool_cache *cache,
						struct objpool_seat __percpu *const *gate,
						void *obj, unsigned long mark)
{
	struct objpool_hold hold;
	struct objpool_mag *mag = __objpool_enter(&hold, gate);
	size_t level = READ_ONCE(mag->level);
	bool fits = (u8)level != mag->capacity &&
		    (mark == mag->mark || objpool_mag_admit_remote(cache, mag)) &&
		    __objpool_set_key(&cache->front.key, obj);

	if (fits)
		__objpool_put(mag, level, obj);
	__objpool_leave(hold, mag);
	return fits;
}

/*
 * __objpool_push() for an object that has no mark, and is known to be the cache's. One @of_slab is
 * a kmem_cache's, lies in @folio, and may be cached. One that is not @keyed can only be compared
 * with the newest.
 */
static __always_inline bool objpool_push_unmarked(struct objpool_cache *cache, void *obj,
						  struct folio *folio, const bool of_slab,
						  const bool keyed)
{
	struct objpool_hold hold;
	struct objpool_mag *mag;
	size_t level;

	mag = __objpool_enter(&hold, &cache->gate.checked);
	level = READ_ONCE(mag->level);
	if (likely((u8)level != mag->capacity) &&
	    (!of_slab || likely(objpool_slub_stamp(folio) == mag->slab_stamp) ||
	     (!objpool_slub_is_pfmemalloc(folio) && objpool_mag_admit_remote(cache, mag))) &&
	    likely(keyed ? __objpool_set_key(&cache->front.key, obj) : mag->objs[level] != obj)) {
		__objpool_put(mag, level, obj);
		__objpool_leave(hold, mag);
		return true;
	}
	__objpool_leave(hold, mag);
	return false;
}

/* The same for any address of the linear map, if the cache's objects are those of @slab. */
static __always_inline bool objpool_push_slab_object(struct objpool_cache *cache,
						     struct kmem_cache *slab, void *obj)
{
	struct folio *folio;

	return likely(objpool_slub_owns(slab, obj, &folio)) &&
	       !objpool_slub_is_uncacheable(folio, obj) &&
	       objpool_push_unmarked(cache, obj, folio, true, true);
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
#ifndef CONFIG_CC_IS_CLANG	/* which cannot unroll the owner check's asm goto, and would warn */
#pragma GCC unroll 8
#endif
		for (size_t i = 0; i < 8; i++) {
			if (!objpool_push_one(&marks, mark, &key, top + done + i, objs[done + i])) {
				/* Without this, gcc works out the sum before each test. */
				OPTIMIZER_HIDE_VAR(done);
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

#endif /* OBJPOOL_CPU_H */
