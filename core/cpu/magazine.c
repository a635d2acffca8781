// SPDX-License-Identifier: GPL-2.0
/*
 * Magazines: making, filling and emptying them. objpool.h has their fast path.
 *
 * A new or flushed magazine is shut: it has no capacity. So the first call to use it comes here,
 * opens it, and asks for the reaper, which will flush it again once the cache is idle.
 *
 * A magazine counts its frees but not its allocations, which saves the fast path an instruction.
 * The allocations are whatever went in, by a free or by a refill, and is no longer there.
 */

#include "../backend/backend.h"
#include "../observe/observe.h"
#include "../quota.h"
#include "cpu.h"

/*
 * The most that a refill takes for a caller that names a node, if other callers may get what is
 * left over. It is enough to make the node's lock cheap, and is few objects on the wrong node.
 */
#define PLACED_BATCH	8

struct objpool_mag objpool_mag_placeholder __ro_after_init = { .objs = { NULL } };

/* This also opens the gates. A cache whose @mag_capacity is 0 uses no magazines. */
int objpool_cpus_create(struct objpool_cache *cache, unsigned int mag_capacity, gfp_t gfp)
{
	const struct objpool_seat seat = { &objpool_mag_placeholder, &objpool_mag_placeholder };
	int cpu;

	cache->mag_capacity = mag_capacity;
	cache->cpus = alloc_percpu_gfp(struct objpool_cpu, gfp);
	if (!cache->cpus)
		return -ENOMEM;
	for_each_possible_cpu(cpu)
		per_cpu_ptr(cache->cpus, cpu)->seat = seat;

	objpool_gate_init(&cache->gate, &cache->front.gates, &cache->cpus->seat,
			  &cache->quota->lock);
	return 0;
}

/* Also after a failure of objpool_cpus_create(), or without it. */
void objpool_cpus_destroy(struct objpool_cache *cache)
{
	int cpu;

	if (!cache->cpus)
		return;
	for_each_possible_cpu(cpu)
		if (objpool_mag_of(cache, cpu) != &objpool_mag_placeholder)
			kfree(objpool_mag_of(cache, cpu));
	free_percpu(cache->cpus);
}

/*
 * This CPU lacks its magazine or its loan. Have @create make that, or if we cannot allocate here,
 * leave it to the grow work. Meanwhile the CPU's calls do without. A call that @may_grow the cache
 * may allocate even with interrupts off.
 */
void objpool_cpu_init(struct objpool_cache *cache, bool may_grow,
		      bool (*create)(struct objpool_cache *cache, int cpu, gfp_t gfp))
{
	const gfp_t gfp = GFP_NOWAIT | __GFP_NOMEMALLOC | __GFP_NOWARN;
	bool done = false;

	if (objpool_is_pending(&cache->pending, OBJPOOL_WORK_CPU_INIT))
		return;
	if (objpool_mm_begin(may_grow) == OBJPOOL_MM_HERE) {
		done = create(cache, smp_processor_id(), gfp);
		objpool_mm_end();
	}
	/* If the work misses this CPU, the CPU's next call asks again. So we need no barrier. */
	if (!done)
		objpool_set_pending(&cache->pending, OBJPOOL_WORK_CPU_INIT);
}

/* See that @cpu has a magazine, if the cache uses them. Return false if there is no memory. */
bool objpool_mag_create(struct objpool_cache *cache, int cpu, gfp_t gfp)
{
	struct objpool_mag **own = &per_cpu_ptr(cache->cpus, cpu)->seat.own, *mag;

	if (!READ_ONCE(cache->mag_capacity) || READ_ONCE(*own) != &objpool_mag_placeholder)
		return true;
	/* A change of the limit may raise the capacity, but never above a batch. */
	mag = kzalloc_node(ALIGN(struct_size(mag, objs, cache->layout.batch + 1),
				 cache_line_size()), gfp, objpool_cpu_mem_node(cpu));
	if (!mag)
		return false;
	objpool_hook_array(cache, mag);
	objpool_mag_shut(mag);
	/* Pairs with the address dependency of whoever reads the pointer: cpu-init.litmus. */
	if (cmpxchg_release(own, &objpool_mag_placeholder, mag) != &objpool_mag_placeholder)
		kfree(mag);
	return true;
}

/* The magazines are all shut, and none is in use. */
void objpool_mags_resize(struct objpool_cache *cache, unsigned int capacity)
{
	WRITE_ONCE(cache->mag_capacity, capacity);
}

/* Objects come, or with a negative @n go, that no caller has freed or allocated. */
static void change_level(struct objpool_mag *mag, long n)
{
	WRITE_ONCE(mag->loaded, mag->loaded + n);
	le64_add_cpu(&mag->state, n);
}

/* Ready this CPU's empty magazine for objects of the CPU's node, and open it if it is shut. */
static void reopen(struct objpool_cache *cache, struct objpool_mag *mag)
{
	bool was_open = mag->capacity;
	int nid = objpool_mem_node();

	mag->mark = objpool_mark(cache, nid);
	mag->slab_stamp = objpool_slub_stamp_for(nid);
	mag->nr_remote = 0;
	WRITE_ONCE(mag->capacity, cache->mag_capacity);
	if (unlikely(!was_open))
		objpool_set_pending_mb(&cache->pending, OBJPOOL_WORK_REAP);
}

static void note_filled(struct objpool_cache *cache, struct objpool_mag *mag, int nid, size_t n)
{
	change_level(mag, n);
	if (unlikely(objpool_mark(cache, nid) != mag->mark))
		mag->nr_remote += n;
}

/* Add at @most so many objects of node @nid to this CPU's magazine, and return whether any came. */
static bool fill(struct objpool_cache *cache, struct objpool_mag *mag, int nid, size_t most)
{
	u8 batch = mag->batch;
	size_t n;

	if (!mag->level)
		reopen(cache, mag);
	n = min_t(size_t, most, objpool_next_batch(&batch, cache->mag_capacity));
	n = min_t(size_t, n, mag->capacity - mag->level);
	n = objpool_depot_take(cache, nid, n, objpool_mag_objs(mag) + mag->level);
	/* A refill that finds nothing says nothing of the demand. */
	if (n)
		mag->batch = batch;
	note_filled(cache, mag, nid, n);
	return n;
}

/* Open this CPU's magazine if it is shut, or else make room in it. Return how many objects left. */
size_t objpool_mag_make_room(struct objpool_cache *cache, struct objpool_mag *mag)
{
	int nid = objpool_mark_nid(cache, mag->mark);
	void **objs = objpool_mag_objs(mag);
	size_t n = mag->level;

	if (n) {
		/*
		 * The depot takes a whole magazine for the price of a copy, if all its objects are
		 * local. The backend costs more for each object, so it gets only the newest few.
		 */
		if (n < cache->mag_capacity || mag->nr_remote ||
		    !objpool_depot_push(cache, nid, n, objs)) {
			objpool_depot_drain_if_sparse(cache, nid);
			n = objpool_backend_put_some(cache, mag->nr_remote ? NUMA_NO_NODE : nid, n,
						     objs);
		}
		change_level(mag, -n);
		objpool_halve_batch(&mag->batch, cache->mag_capacity);
	}

	if (!mag->level) {
		reopen(cache, mag);
	} else if (n && mag->nr_remote) {
		/*
		 * Remote objects must all go back to their nodes in the end, and we do not know
		 * which they are. So we leave room for one object only. The next frees then come
		 * back here, until the magazine is empty.
		 */
		WRITE_ONCE(mag->capacity, mag->level + 1);
	}
	return n;
}

/*
 * The next pop is for a caller that has needed a refill. The statistics take every object that goes
 * around the magazine for a miss, so account for this one as if it did. A counter of its own would
 * cost each cache a word on every possible CPU.
 */
static void count_miss(struct objpool_cache *cache, struct objpool_mag *mag)
{
	WRITE_ONCE(mag->loaded, mag->loaded - 1);
	objpool_count_allocs(cache, 1);
	if (!objpool_quota_active(cache))
		objpool_note_skipped_charge(cache, 1);
}

/*
 * objpool_mag_has() is false for this CPU's magazine and @node. Add at @most so many objects for
 * which it is true, and return by how many the level has changed.
 */
long objpool_mag_refill(struct objpool_cache *cache, struct objpool_mag *mag, int node, size_t most)
{
	int nid = objpool_mem_node();
	long before = mag->level;

	/* Objects of other nodes stay below the new ones, as their own callers may be back soon. */
	if (unlikely(before || (node != NUMA_NO_NODE && node != nid))) {
		nid = node;
		most = min_t(size_t, most, PLACED_BATCH);
		if (before && before == mag->capacity)
			objpool_mag_make_room(cache, mag);
	}
	/* If none came, the caller takes the general path, whose allocations are all misses. */
	if (fill(cache, mag, nid, most))
		count_miss(cache, mag);
	return mag->level - before;
}

/* The magazine's objects, if any, have been given a place elsewhere. */
void objpool_mag_shut(struct objpool_mag *mag)
{
	change_level(mag, -(long)mag->level);
	WRITE_ONCE(mag->capacity, 0);
	mag->batch = OBJPOOL_FIRST_BATCH;
	WRITE_ONCE(mag->alloc_passes, 0);
	WRITE_ONCE(mag->free_passes, 0);
}

/*
 * The functions below move objects without charging them, so they are for a cache with no limit.
 * The cache may have got one since their caller looked. It cannot while the magazine is out.
 */
static __always_inline struct objpool_mag *enter_unlimited(struct objpool_cache *cache)
{
	struct objpool_mag *mag = objpool_mag_enter(cache);

	if (likely(!mag || !objpool_quota_active(cache)))
		return mag;
	objpool_mag_leave(cache, mag);
	return NULL;
}

/* Take and count an object of @node from this CPU's magazine, with a refill. Or return NULL. */
void *objpool_mag_alloc(struct objpool_cache *cache, int node)
{
	struct objpool_mag *mag = enter_unlimited(cache);
	void *obj;

	if (unlikely(!mag))
		return NULL;
	if (!objpool_mag_has(mag, node))
		objpool_mag_refill(cache, mag, node, SIZE_MAX);
	obj = objpool_mag_pop(cache, mag, node);
	objpool_mag_leave(cache, mag);
	return obj;
}

static bool has_only(struct objpool_cache *cache, const struct objpool_mag *mag, int nid)
{
	return !mag->level || (!mag->nr_remote && mag->mark == objpool_mark(cache, nid));
}

/*
 * Take up to @n objects from this CPU's magazine, which node @nid refills if it is empty. If they
 * are to be @placed, they are all on that node. The caller counts them.
 */
size_t objpool_mag_take(struct objpool_cache *cache, int nid, bool placed, size_t n, void **objs)
{
	struct objpool_mag *mag = enter_unlimited(cache);

	if (unlikely(!mag))
		return 0;
	if (unlikely(placed) && !has_only(cache, mag, nid))
		objpool_mag_make_room(cache, mag);

	/* A large request had better go to the node itself, which saves a copy. */
	if (!mag->level && (n == 1 || n < cache->mag_capacity / 2))
		fill(cache, mag, nid, SIZE_MAX);

	n = placed && !has_only(cache, mag, nid) ? 0 : min_t(size_t, n, mag->level);
	change_level(mag, -n);
	memcpy(objs, objpool_mag_objs(mag) + mag->level, n * sizeof(*objs));
	objpool_mag_leave(cache, mag);
	return n;
}

/* Put @n objects of node @nid in this CPU's magazine, if that is empty and takes them all. */
bool objpool_mag_load(struct objpool_cache *cache, int nid, size_t n, void *const *objs)
{
	struct objpool_mag *mag = enter_unlimited(cache);
	bool fits;

	if (unlikely(!mag))
		return false;
	fits = !mag->level && n <= cache->mag_capacity;
	if (likely(fits)) {
		reopen(cache, mag);
		memcpy(objpool_mag_objs(mag), objs, n * sizeof(*objs));
		note_filled(cache, mag, nid, n);
	}
	objpool_mag_leave(cache, mag);
	return fits;
}

bool objpool_mags_in_use(struct objpool_cache *cache)
{
	int cpu;

	for_each_possible_cpu(cpu)
		if (objpool_mag_is_open(cache, cpu))
			return true;
	return false;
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
