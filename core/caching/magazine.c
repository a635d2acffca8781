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

#define MAG_MAX		126		/* makes the array 1 KiB */
#define MAG_BYTES	SZ_128K
#define DEPOT_MAX	2048
#define DEPOT_BYTES	SZ_4M
/* Refills start small, so that one CPU does not take all of a small cache's only page. */
#define FIRST_BATCH	4
/* Allocations between two looks for objects of other nodes. */
#define NUMA_CREDIT	1024

static void shut(struct objpool_mag *mag)
{
	mag->top = mag->base;
	WRITE_ONCE(mag->end, mag->base);
	mag->batch = FIRST_BATCH;
}

int objpool_mags_create(struct objpool_cache *cache)
{
	const gfp_t gfp = GFP_KERNEL | __GFP_NOWARN;
	unsigned int stride = cache->layout.stride;
	size_t bytes;
	int cpu;

	cache->capacity = clamp_t(unsigned int, MAG_BYTES / stride, 1, MAG_MAX);
	cache->depot_capacity = min_t(unsigned int, DEPOT_BYTES / stride, DEPOT_MAX);
	bytes = ALIGN((cache->capacity + 2) * sizeof(void *), cache_line_size());

	cache->cpus = alloc_percpu_gfp(struct objpool_cpu, gfp);
	if (!cache->cpus || !zalloc_cpumask_var(&cache->lent, gfp))
		return -ENOMEM;

	for_each_possible_cpu(cpu) {
		struct objpool_mag *mag = &per_cpu_ptr(cache->cpus, cpu)->mag;

		mag->base = kzalloc_node(bytes, gfp, cpu_to_node(cpu));
		if (!mag->base)
			return -ENOMEM;
		/* Stale entries would hide leaks. */
		kmemleak_no_scan(mag->base);
		shut(mag);
		if (cache->args.limit) {
			mag->end = mag->base + cache->capacity;
			mag->top = mag->end + 1;	/* frozen */
		}
	}

	objpool_gate_init(&cache->gate, &cache->gates, &cache->cpus->mag, &cache->lock);
	objpool_set_slow(&cache->gate, OBJPOOL_SLOW_LIMIT, cache->args.limit);
	return 0;
}

/* Also undoes a part of objpool_mags_create(). */
void objpool_mags_destroy(struct objpool_cache *cache)
{
	int cpu;

	if (!cache->cpus)
		return;
	for_each_possible_cpu(cpu)
		kfree(per_cpu_ptr(cache->cpus, cpu)->mag.base);
	free_percpu(cache->cpus);
	free_cpumask_var(cache->lent);
}

/* Renew the credit. A magazine's allocations are what it was granted, less what is left. */
void objpool_mag_grant(struct objpool_mag *mag)
{
	int credit = nr_online_nodes > 1 ? NUMA_CREDIT : SZ_1M;

	mag->granted += credit - max(mag->credit, 0);
	mag->credit = credit;
}

/*
 * The size of this refill. Refills in a row double it. The first after an overflow
 * is half a magazine, or a caller could swing between full and empty on every call.
 */
unsigned int objpool_mag_batch(struct objpool_cache *cache, struct objpool_mag *mag)
{
	unsigned int batch = min(mag->batch, cache->capacity);

	mag->batch = 2 * batch;
	return batch;
}

void objpool_mag_overflowed(struct objpool_cache *cache, struct objpool_mag *mag)
{
	mag->batch = DIV_ROUND_UP(cache->capacity, 2);
}

static void unshut(struct objpool_cache *cache, struct objpool_mag *mag)
{
	WRITE_ONCE(mag->end, mag->base + cache->capacity);
	/* Pairs with objpool_wish_taken(): it sees @end, or we see that it has run. */
	smp_mb();
	objpool_wish(&cache->kick, OBJPOOL_WISH_REAP);
}

static void flush(struct objpool_cache *cache, struct objpool_mag *mag)
{
	objpool_node_put(cache, mag->top - mag->base, mag->base + 1);
	mag->top = mag->base;
	objpool_mag_overflowed(cache, mag);
}

/* Send the magazine's objects home unless the newest @n are all on node @nid. */
static void evict_remote(struct objpool_cache *cache, struct objpool_mag *mag, int nid, size_t n)
{
	n = min_t(size_t, n, mag->top - mag->base);
	if (!objpool_all_on_node(nid, n, mag->top + 1 - n))
		flush(cache, mag);
}

/* Give the magazine credit for @n allocations, and if it is empty objects from node @nid. */
static void replenish(struct objpool_cache *cache, struct objpool_mag *mag, int nid, int n)
{
	/* A free does not look at the node, so a remote object could go round for ever. */
	if (unlikely(mag->credit < n)) {
		evict_remote(cache, mag, numa_mem_id(), cache->capacity);
		objpool_mag_grant(mag);
	}
	/* A large request is served from the node directly, which saves a copy. */
	if (mag->top != mag->base || (n > 1 && n >= cache->capacity / 2))
		return;
	if (unlikely(mag->end == mag->base))
		unshut(cache, mag);
	mag->top += objpool_node_take(cache, nid, objpool_mag_batch(cache, mag), mag->base + 1);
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

/*
 * Close the gates, if that is needed to drain the magazines. After a true, wait
 * for a grace period, call objpool_mags_drain() and then objpool_gates_reopen().
 */
bool objpool_mags_close(struct objpool_cache *cache)
{
	bool in_use = false;
	int cpu;

	if (cache->args.limit)
		return false;
	for_each_possible_cpu(cpu) {
		struct objpool_mag *mag = &per_cpu_ptr(cache->cpus, cpu)->mag;

		in_use |= READ_ONCE(mag->end) != mag->base;
	}
	if (in_use)
		objpool_gates_close(&cache->gate);
	return in_use;
}

/*
 * Mutex held. Empty and shut the magazines of @cpus, which nobody may be using.
 * With a limit, empty them all instead, which is safe at any time.
 */
void objpool_mags_drain(struct objpool_cache *cache, const struct cpumask *cpus)
{
	int cpu;

	lockdep_assert_held(&cache->mutex);
	raw_spin_lock_irq(&cache->lock);
	objpool_flush_deferred(cache);
	raw_spin_unlock_irq(&cache->lock);

	if (cache->args.limit) {
		for_each_cpu(cpu, cache->lent) {
			raw_spin_lock_irq(&cache->lock);
			objpool_recall_cpu(cache, cpu);
			raw_spin_unlock_irq(&cache->lock);
		}
		return;
	}

	for_each_cpu(cpu, cpus) {
		struct objpool_mag *mag = &per_cpu_ptr(cache->cpus, cpu)->mag;

		objpool_slabs_put(cache, mag->top - mag->base, mag->base + 1);
		shut(mag);
	}
}
