/* SPDX-License-Identifier: GPL-2.0 */
/* Free objects as pointers: a magazine on each CPU, and a depot on each node. */
#ifndef OBJPOOL_CACHING_H
#define OBJPOOL_CACHING_H

#include <linux/minmax.h>

#include "../../objpool.h"
#include "../base/lock.h"

/* Refills start small, so that one CPU does not take all of a small cache's only page. */
#define OBJPOOL_FIRST_BATCH	4

struct objpool_mags {
	struct objpool_seat __percpu *seats;
	unsigned int capacity;		/* of an open magazine */
};

struct objpool_depot {
	struct objpool_lock lock;
	unsigned int count, capacity;
	unsigned int idle;		/* the fewest since the last trim */
	bool wanted;			/* the grow work is to make @objs */
	void **objs;			/* free objects of this node; NULL until needed */
};

/* What a CPU has counted, and the free objects that it has. */
struct objpool_cpu_figures {
	u64 allocs, frees;
	unsigned long held;
};

/* The size of this refill. Refills in a row double it. */
static inline unsigned int objpool_next_batch(u8 *batch, unsigned int capacity)
{
	unsigned int now = min_t(unsigned int, *batch, capacity);

	*batch = min(2 * now, capacity);
	return now;
}

/* After an overflow, or a caller could swing between full and empty on every call. */
static inline void objpool_halve_batch(u8 *batch, unsigned int capacity)
{
	*batch = DIV_ROUND_UP(capacity, 2);
}

/* magazine.c */
int objpool_mags_create(struct objpool_cache *cache, unsigned int capacity, gfp_t gfp);
void objpool_mags_destroy(struct objpool_cache *cache);
void objpool_mags_resize(struct objpool_cache *cache, unsigned int capacity);
bool objpool_mag_create(struct objpool_cache *cache, int cpu, gfp_t gfp);
size_t objpool_mag_refill(struct objpool_cache *cache, struct objpool_mag *mag, int nid,
			  size_t most);
bool objpool_mag_load(struct objpool_cache *cache, int nid, size_t n, void *const *objs);
size_t objpool_mag_make_room(struct objpool_cache *cache, struct objpool_mag *mag);
void objpool_mag_shut(struct objpool_mag *mag);
size_t objpool_mag_take(struct objpool_cache *cache, int nid, bool placed, size_t n, void **objs);
bool objpool_mag_seize(struct objpool_cache *cache, int cpu);
void objpool_mag_yield(struct objpool_cache *cache, int cpu);
bool objpool_mag_is_open(struct objpool_cache *cache, int cpu);
bool objpool_mags_in_use(struct objpool_cache *cache);
void objpool_mag_drain(struct objpool_cache *cache, int cpu);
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

#endif /* OBJPOOL_CACHING_H */
