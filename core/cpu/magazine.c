// SPDX-License-Identifier: GPL-2.0
/*
 * Magazines: filling and emptying them. objpool.h has their fast path.
 *
 * A new or drained magazine is shut: it has no capacity, so the first call to use
 * it comes here and asks for the reaper, which will drain it again.
 *
 * A magazine counts its frees and not its allocations. Those are whatever went
 * in, by a free or by a refill, and is no longer there.
 */

#include "magazine.h"

struct objpool_mag objpool_mag_to_come __ro_after_init = { .objs = { NULL } };

/* Make the seats. A CPU gets its magazine when it first uses the cache. */
int objpool_mags_create(struct objpool_cache *cache, unsigned int capacity, gfp_t gfp)
{
	const struct objpool_seat seat = { &objpool_mag_to_come, &objpool_mag_to_come };
	int cpu;

	cache->mags.capacity = capacity;
	cache->mags.seats = alloc_percpu_gfp(struct objpool_seat, gfp);
	if (!cache->mags.seats)
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		per_cpu(*cache->mags.seats, cpu) = seat;

	objpool_gate_init(&cache->gate, &cache->front.gates, cache->mags.seats,
			  &cache->quota->lock);
	return 0;
}

/* Also after a failure of objpool_mags_create(), or without it. */
void objpool_mags_destroy(struct objpool_cache *cache)
{
	int cpu;

	if (!cache->mags.seats)
		return;
	for_each_possible_cpu(cpu)
		if (objpool_mag_of(cache, cpu) != &objpool_mag_to_come)
			kfree(objpool_mag_of(cache, cpu));
	free_percpu(cache->mags.seats);
}

/* They are all shut, and none is in use. Each was made for the most that this can be. */
void objpool_mags_resize(struct objpool_cache *cache, unsigned int capacity)
{
	WRITE_ONCE(cache->mags.capacity, capacity);
}

/* See that @cpu has a magazine, if the cache uses them. Return false if there is no memory. */
bool objpool_mag_create(struct objpool_cache *cache, int cpu, gfp_t gfp)
{
	struct objpool_seat *seat = per_cpu_ptr(cache->mags.seats, cpu);
	struct objpool_mag *mag;

	if (!READ_ONCE(cache->mags.capacity) || objpool_mag_of(cache, cpu) != &objpool_mag_to_come)
		return true;
	mag = kzalloc_node(ALIGN(struct_size(mag, objs, cache->layout.batch + 1),
				 cache_line_size()), gfp, objpool_cpu_mem_node(cpu));
	if (!mag)
		return false;
	objpool_hook_array(cache, mag);
	objpool_mag_shut(mag);
	if (cmpxchg(&seat->own, &objpool_mag_to_come, mag) != &objpool_mag_to_come)
		kfree(mag);
	return true;
}

/* Objects come, or with a negative @n go, that no caller has freed or allocated. */
static void change_level(struct objpool_mag *mag, long n)
{
	WRITE_ONCE(mag->loaded, mag->loaded + n);
	le64_add_cpu(&mag->state, n);
}

/* Ready this CPU's empty magazine for objects of its node. */
static void start_afresh(struct objpool_cache *cache, struct objpool_mag *mag)
{
	bool was_open = mag->capacity;
	int nid = objpool_mem_node();

	mag->mark = objpool_mark(cache, nid);
	mag->slab_stamp = objpool_slub_stamp_for(nid);
	mag->nr_remote = 0;
	WRITE_ONCE(mag->capacity, cache->mags.capacity);
	if (likely(was_open))
		return;

	objpool_set_pending_mb(&cache->pending, OBJPOOL_WORK_REAP);
}

static void note_filled(struct objpool_cache *cache, struct objpool_mag *mag, int nid, size_t n)
{
	change_level(mag, n);
	if (unlikely(objpool_mark(cache, nid) != mag->mark))
		mag->nr_remote = n;
}

/* Give this CPU's empty magazine at @most so many objects of node @nid. Return how many. */
size_t objpool_mag_refill(struct objpool_cache *cache, struct objpool_mag *mag, int nid,
			  size_t most)
{
	u8 batch = mag->batch;
	size_t n;

	start_afresh(cache, mag);
	n = min_t(size_t, most, objpool_next_batch(&batch, cache->mags.capacity));
	n = objpool_depot_take(cache, nid, n, objpool_mag_objs(mag));
	if (n)
		mag->batch = batch;
	note_filled(cache, mag, nid, n);
	return n;
}

/* For a call that keeps no books. The cache may have got a limit since its caller looked. */
static __always_inline struct objpool_mag *enter_unlimited(struct objpool_cache *cache)
{
	struct objpool_mag *mag = objpool_mag_enter(cache);

	if (likely(!mag || !objpool_quota_active(cache)))
		return mag;
	objpool_mag_leave(cache, mag);
	return NULL;
}

/* Put @n objects of node @nid in this CPU's magazine, if that is empty and takes them all. */
bool objpool_mag_load(struct objpool_cache *cache, int nid, size_t n, void *const *objs)
{
	struct objpool_mag *mag = enter_unlimited(cache);
	bool fits;

	if (unlikely(!mag))
		return false;
	fits = !mag->level && n <= cache->mags.capacity;
	if (likely(fits)) {
		start_afresh(cache, mag);
		memcpy(objpool_mag_objs(mag), objs, n * sizeof(*objs));
		note_filled(cache, mag, nid, n);
	}
	objpool_mag_leave(cache, mag);
	return fits;
}

/*
 * Open this CPU's magazine, or make room in it. Return how many objects left.
 *
 * The depot takes a whole magazine for the price of a copy. The store costs more
 * for each object, so it gets the newest few. Strays must all go home in the end, so
 * with any of those the capacity is cut to what is left and one more. The frees that
 * follow then come back here, until the magazine is empty.
 */
size_t objpool_mag_make_room(struct objpool_cache *cache, struct objpool_mag *mag)
{
	unsigned int capacity = cache->mags.capacity;
	int nid = objpool_mark_nid(cache, mag->mark);
	void **objs = objpool_mag_objs(mag);
	size_t n = mag->level;

	if (n) {
		if (n < capacity || mag->nr_remote || !objpool_depot_push(cache, nid, n, objs)) {
			objpool_depot_drain_if_sparse(cache, nid);
			n = objpool_backend_put_some(cache, n, objs);
		}
		change_level(mag, -n);
		objpool_halve_batch(&mag->batch, capacity);
	}
	if (!mag->level)
		start_afresh(cache, mag);
	else if (n && mag->nr_remote)
		WRITE_ONCE(mag->capacity, mag->level + 1);
	return n;
}

/* The magazine's objects, if any, have been given a place elsewhere. */
void objpool_mag_shut(struct objpool_mag *mag)
{
	change_level(mag, -(long)mag->level);
	WRITE_ONCE(mag->capacity, 0);
	mag->batch = OBJPOOL_FIRST_BATCH;
}

static bool has_only(struct objpool_cache *cache, const struct objpool_mag *mag, int nid)
{
	return !mag->level || (!mag->nr_remote && mag->mark == objpool_mark(cache, nid));
}

/*
 * Take up to @n objects from this CPU's magazine, which node @nid refills if it
 * is empty. If @placed, they are all on that node. They are not counted.
 */
size_t objpool_mag_take(struct objpool_cache *cache, int nid, bool placed, size_t n, void **objs)
{
	struct objpool_mag *mag = enter_unlimited(cache);

	if (unlikely(!mag))
		return 0;
	if (unlikely(placed) && !has_only(cache, mag, nid))
		objpool_mag_make_room(cache, mag);

	/* A large request is served from the node directly, which saves a copy. */
	if (!mag->level && (n == 1 || n < cache->mags.capacity / 2))
		objpool_mag_refill(cache, mag, nid, SIZE_MAX);

	n = placed && !has_only(cache, mag, nid) ? 0 : min_t(size_t, n, mag->level);
	change_level(mag, -n);
	memcpy(objs, objpool_mag_objs(mag) + mag->level, n * sizeof(*objs));
	objpool_mag_leave(cache, mag);
	return n;
}

/*
 * Take the magazine of @cpu out whatever the gates say, unless a call has it.
 * That CPU is this one, with preemption off, or it is offline.
 */
bool objpool_mag_seize(struct objpool_cache *cache, int cpu)
{
	struct objpool_seat *seat = per_cpu_ptr(cache->mags.seats, cpu);

	return xchg(&seat->mag, &__objpool_no_mag) != &__objpool_no_mag;
}

void objpool_mag_yield(struct objpool_cache *cache, int cpu)
{
	struct objpool_seat *seat = per_cpu_ptr(cache->mags.seats, cpu);

	/* Pairs with the dependency in __objpool_enter(), if that CPU comes back. */
	smp_store_release(&seat->mag, objpool_mag_of(cache, cpu));
}

bool objpool_mag_is_open(struct objpool_cache *cache, int cpu)
{
	return READ_ONCE(objpool_mag_of(cache, cpu)->capacity);
}

bool objpool_mags_in_use(struct objpool_cache *cache)
{
	int cpu;

	for_each_possible_cpu(cpu)
		if (objpool_mag_is_open(cache, cpu))
			return true;
	return false;
}

/* Empty and shut the magazine of @cpu, which nobody may be using. */
void objpool_mag_drain(struct objpool_cache *cache, int cpu)
{
	struct objpool_mag *mag = objpool_mag_of(cache, cpu);

	if (!mag->capacity)
		return;
	objpool_backend_put(cache, mag->level, objpool_mag_objs(mag));
	objpool_mag_shut(mag);
}

void objpool_mag_figures(struct objpool_cache *cache, int cpu, struct objpool_cpu_figures *sum)
{
	struct objpool_mag *mag = objpool_mag_of(cache, cpu);
	u64 state = le64_to_cpu(objpool_read_racy(mag->state));
	u64 frees = state >> 8, level = (u8)state;

	/* In the middle of a refill or a flush, this is off by that many. */
	sum->allocs += max_t(s64, frees + READ_ONCE(mag->loaded) - level, 0);
	sum->frees += frees;
	sum->held += level;
}
