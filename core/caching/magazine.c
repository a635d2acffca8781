// SPDX-License-Identifier: GPL-2.0
/*
 * Magazines, and the gates in front of them. objpool.h has their fast path.
 *
 * A magazine's array is a NULL, room for the cache's capacity, and another NULL.
 * A new or drained one is shut: its @end is its @base, so the first call to use
 * it comes here and starts the worker that will drain it again. A cache with a
 * limit uses its magazines by other rules, which are in limit.c.
 */

#include <linux/kmemleak.h>

#include "magazine.h"

/* Allocations between two looks for objects of other nodes. */
#define NUMA_CREDIT	1024

static void shut(struct objpool_mag *mag)
{
	mag->top = mag->base;
	WRITE_ONCE(mag->end, mag->base);
	mag->batch = OBJPOOL_FIRST_BATCH;
}

int objpool_mags_create(struct objpool_cache *cache)
{
	const gfp_t gfp = GFP_KERNEL | __GFP_NOWARN;
	size_t bytes = ALIGN((cache->layout.batch + 2) * sizeof(void *), cache_line_size());
	int cpu;

	cache->mags.cpus = alloc_percpu_gfp(struct objpool_mag, gfp);
	if (!cache->mags.cpus)
		return -ENOMEM;

	for_each_possible_cpu(cpu) {
		struct objpool_mag *mag = per_cpu_ptr(cache->mags.cpus, cpu);

		mag->base = kzalloc_node(bytes, gfp, cpu_to_node(cpu));
		if (!mag->base)
			return -ENOMEM;
		/* Stale entries would hide leaks. */
		kmemleak_no_scan(mag->base);
		shut(mag);
	}

	objpool_gate_init(&cache->gate, &cache->gates, cache->mags.cpus, &cache->lock);
	return 0;
}

/* Also undoes a part of objpool_mags_create(). */
void objpool_mags_destroy(struct objpool_cache *cache)
{
	int cpu;

	if (!cache->mags.cpus)
		return;
	for_each_possible_cpu(cpu)
		kfree(per_cpu_ptr(cache->mags.cpus, cpu)->base);
	free_percpu(cache->mags.cpus);
}

/* Renew the credit. A magazine's allocations are what it was granted, less what is left. */
static void objpool_mag_grant(struct objpool_mag *mag)
{
	int credit = nr_online_nodes > 1 ? NUMA_CREDIT : SZ_1M;

	mag->granted += credit - max(mag->credit, 0);
	mag->credit = credit;
}

static void unshut(struct objpool_cache *cache, struct objpool_mag *mag)
{
	WRITE_ONCE(mag->end, mag->base + cache->layout.batch);
	/* Pairs with objpool_wish_taken(): it sees @end, or we see that it has run. */
	smp_mb();
	objpool_wish(&cache->kick, OBJPOOL_WISH_REAP);
}

static bool all_on_node(struct objpool_cache *cache, int nid, size_t n, void *const *objs)
{
	while (nr_online_nodes > 1 && n--)
		if (objpool_store_node_of(cache, objs[n]) != nid)
			return false;
	return true;
}

static void flush(struct objpool_cache *cache, struct objpool_mag *mag)
{
	size_t n = mag->top - mag->base, done;
	int nid = numa_mem_id();

	if (n < cache->layout.batch || !all_on_node(cache, nid, n, mag->base + 1))
		nid = NUMA_NO_NODE;
	done = objpool_depot_put(cache, nid, n, mag->base + 1);
	memmove(mag->base + 1, mag->base + 1 + done, (n - done) * sizeof(void *));
	mag->top -= done;
	objpool_halve_batch(&mag->batch, cache->layout.batch);
}

/* Send the magazine's objects home unless the newest @n are all on node @nid. */
static void evict_remote(struct objpool_cache *cache, struct objpool_mag *mag, int nid, size_t n)
{
	n = min_t(size_t, n, mag->top - mag->base);
	if (!all_on_node(cache, nid, n, mag->top + 1 - n))
		flush(cache, mag);
}

/* Give the magazine credit for @n allocations, and if it is empty objects from node @nid. */
static void replenish(struct objpool_cache *cache, struct objpool_mag *mag, int nid, int n)
{
	/* A free does not look at the node, so a remote object could go round for ever. */
	if (unlikely(mag->credit < n)) {
		evict_remote(cache, mag, numa_mem_id(), cache->layout.batch);
		objpool_mag_grant(mag);
	}
	/* A large request is served from the node directly, which saves a copy. */
	if (mag->top != mag->base || (n > 1 && n >= cache->layout.batch / 2))
		return;
	if (unlikely(mag->end == mag->base))
		unshut(cache, mag);
	mag->top += objpool_depot_take(cache, nid, objpool_next_batch(&mag->batch, cache->layout.batch),
				       mag->base + 1);
}

/* Make the next pop succeed, if the local node has free objects. */
void objpool_mag_refill(struct objpool_cache *cache)
{
	struct objpool_mag *mag;

	preempt_disable();
	if (likely(__objpool_enter(&cache->gate.inner, &mag))) {
		replenish(cache, mag, numa_mem_id(), 1);
		__objpool_leave(mag);
	}
	preempt_enable();
}

/*
 * Take up to @n objects from this CPU's magazine, which node @nid refills if it
 * is empty. If @placed, they are all on that node. They are not counted.
 */
size_t objpool_mag_take(struct objpool_cache *cache, int nid, bool placed, size_t n, void **objs)
{
	struct objpool_mag *mag;

	preempt_disable();
	if (unlikely(!__objpool_enter(&cache->gate.inner, &mag))) {
		preempt_enable();
		return 0;
	}

	if (unlikely(placed))
		evict_remote(cache, mag, nid, n);
	replenish(cache, mag, nid, n);

	n = min_t(size_t, n, mag->top - mag->base);
	mag->top -= n;
	mag->credit -= n;
	mag->granted -= n;
	memcpy(objs, mag->top + 1, n * sizeof(*objs));

	__objpool_leave(mag);
	preempt_enable();
	return n;
}

/*
 * Free the first of @objs to this CPU's magazine, making room if need be, and as
 * many more as then fit. Return how many were dealt with, which is 0 if the
 * magazine cannot be used.
 */
size_t objpool_mag_give(struct objpool_cache *cache, size_t n, void *const *objs, bool *refused)
{
	struct objpool_mag *mag;

	preempt_disable();
	if (unlikely(!__objpool_enter(&cache->gate.inner, &mag))) {
		preempt_enable();
		return 0;
	}

	if (unlikely(*objs == *mag->top)) {
		objpool_report_double_free(&cache->log, *objs);
		*refused = true;
		n = 1;
	} else {
		if (unlikely(mag->end == mag->base))
			unshut(cache, mag);
		else if (mag->top == mag->end && !in_nmi())
			flush(cache, mag);
		n = objpool_mag_push(mag, n, objs);
	}

	__objpool_leave(mag);
	preempt_enable();
	return n;
}

bool objpool_mags_in_use(struct objpool_cache *cache)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		struct objpool_mag *mag = per_cpu_ptr(cache->mags.cpus, cpu);

		if (READ_ONCE(mag->end) != mag->base)
			return true;
	}
	return false;
}

/* Empty and shut the magazine of @cpu, which nobody may be using. */
void objpool_mag_drain(struct objpool_cache *cache, int cpu)
{
	struct objpool_mag *mag = per_cpu_ptr(cache->mags.cpus, cpu);

	lockdep_assert_held(&cache->mutex);
	objpool_store_put(cache, mag->top - mag->base, mag->base + 1);
	shut(mag);
}

void objpool_mag_figures(struct objpool_cache *cache, int cpu, struct objpool_cpu_figures *sum)
{
	struct objpool_mag *mag = per_cpu_ptr(cache->mags.cpus, cpu);
	int credit = READ_ONCE(mag->credit);

	sum->allocs += READ_ONCE(mag->granted) - max(credit, 0);
	sum->frees += READ_ONCE(mag->frees);
	sum->held += READ_ONCE(mag->top) - mag->base;
}
