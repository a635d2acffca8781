// SPDX-License-Identifier: GPL-2.0
/*
 * Magazines: filling and emptying them. objpool.h has their fast path.
 *
 * A new or drained magazine is shut: it has no capacity, so the first call to use
 * it comes here and starts the worker that will drain it again.
 *
 * A magazine counts its frees and not its allocations. Those are whatever went
 * in, by a free or by a refill, and is no longer there.
 */

#include <linux/kmemleak.h>

#include "magazine.h"

int objpool_mags_create(struct objpool_cache *cache, unsigned int capacity)
{
	const gfp_t gfp = GFP_KERNEL | __GFP_NOWARN;
	struct objpool_mag *mag;
	size_t bytes = ALIGN(struct_size(mag, objs, capacity + 1), cache_line_size());
	int cpu;

	cache->mags.capacity = capacity;
	cache->mags.seats = alloc_percpu_gfp(struct objpool_seat, gfp);
	if (!cache->mags.seats)
		return -ENOMEM;

	for_each_possible_cpu(cpu) {
		mag = kzalloc_node(bytes, gfp, cpu_to_node(cpu));
		if (!mag)
			return -ENOMEM;
		/* Stale entries would hide leaks. */
		kmemleak_no_scan(mag);
		objpool_mag_shut(mag);
		*per_cpu_ptr(cache->mags.seats, cpu) = (struct objpool_seat){ mag, mag };
	}

	objpool_gate_init(&cache->gate, &cache->front.gates, cache->mags.seats,
			  &cache->quota->lock);
	return 0;
}

/* Also undoes a part of objpool_mags_create(). */
void objpool_mags_destroy(struct objpool_cache *cache)
{
	int cpu;

	if (!cache->mags.seats)
		return;
	for_each_possible_cpu(cpu)
		kfree(objpool_mag_of(cache, cpu));
	free_percpu(cache->mags.seats);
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
	mag->mark = objpool_mark(cache, numa_mem_id());
	mag->strays = 0;
	if (likely(mag->capacity))
		return;

	WRITE_ONCE(mag->capacity, cache->mags.capacity);
	/* Pairs with objpool_wish_taken(): it sees the capacity, or we see that it has run. */
	smp_mb();
	objpool_wish(&cache->kick, OBJPOOL_WISH_REAP);
}

/* Give this CPU's empty magazine at @most so many objects of node @nid. Return how many. */
size_t objpool_mag_refill(struct objpool_cache *cache, struct objpool_mag *mag, int nid,
			  size_t most)
{
	size_t n;

	start_afresh(cache, mag);
	n = min_t(size_t, most, objpool_next_batch(&mag->batch, mag->capacity));
	n = objpool_depot_take(cache, nid, n, objpool_mag_objs(mag));
	change_level(mag, n);
	if (unlikely(objpool_mark(cache, nid) != mag->mark))
		mag->strays = n;
	return n;
}

/* Where the magazine's objects may go together, as objpool_depot_put() wants to be told. */
int objpool_mag_depot(struct objpool_cache *cache, const struct objpool_mag *mag)
{
	if (mag->strays || mag->level < mag->capacity)
		return NUMA_NO_NODE;
	return objpool_mark_nid(cache, mag->mark);
}

/* The @n oldest objects have been given a place elsewhere. */
void objpool_mag_unload(struct objpool_mag *mag, size_t n)
{
	void **objs = objpool_mag_objs(mag);

	change_level(mag, -n);
	if (unlikely(mag->level))
		memmove(objs, objs + n, mag->level * sizeof(*objs));
	objpool_halve_batch(&mag->batch, mag->capacity);
}

/* Empty and open this CPU's magazine. An intruder may have to leave objects in it. */
void objpool_mag_make_room(struct objpool_cache *cache, struct objpool_mag *mag)
{
	if (mag->level)
		objpool_mag_unload(mag, objpool_depot_put(cache, objpool_mag_depot(cache, mag),
							  mag->level, objpool_mag_objs(mag)));
	if (likely(!mag->level))
		start_afresh(cache, mag);
}

/* The magazine is empty. */
void objpool_mag_shut(struct objpool_mag *mag)
{
	WRITE_ONCE(mag->capacity, 0);
	mag->batch = OBJPOOL_FIRST_BATCH;
}

static bool has_only(struct objpool_cache *cache, const struct objpool_mag *mag, int nid)
{
	return !mag->level || (!mag->strays && mag->mark == objpool_mark(cache, nid));
}

/*
 * Take up to @n objects from this CPU's magazine, which node @nid refills if it
 * is empty. If @placed, they are all on that node. They are not counted.
 */
size_t objpool_mag_take(struct objpool_cache *cache, int nid, bool placed, size_t n, void **objs)
{
	struct objpool_mag *mag = objpool_mag_enter(cache);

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

	return xchg(&seat->mag, &__objpool_no_mag) == seat->own;
}

void objpool_mag_yield(struct objpool_cache *cache, int cpu)
{
	struct objpool_seat *seat = per_cpu_ptr(cache->mags.seats, cpu);

	/* Pairs with the dependency in __objpool_enter(), if that CPU comes back. */
	smp_store_release(&seat->mag, seat->own);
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

	lockdep_assert_held(&cache->mutex);
	objpool_mag_unload(mag, objpool_store_put(cache, mag->level, objpool_mag_objs(mag)));
	objpool_mag_shut(mag);
}

void objpool_mag_figures(struct objpool_cache *cache, int cpu, struct objpool_cpu_figures *sum)
{
	struct objpool_mag *mag = objpool_mag_of(cache, cpu);
	u64 state = le64_to_cpu(READ_ONCE(mag->state));
	u64 frees = state >> 8, level = (u8)state;

	/* In the middle of a refill or a flush, this is off by that many. */
	sum->allocs += max_t(s64, frees + READ_ONCE(mag->loaded) - level, 0);
	sum->frees += frees;
	sum->held += level;
}
