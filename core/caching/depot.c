// SPDX-License-Identifier: GPL-2.0
/*
 * A node's depot: an array of free objects in front of its slabs.
 *
 * It takes a magazine's overflow, and hands it to the next refill on any of the
 * node's CPUs, without looking up a slab or touching an object. A worker makes
 * it when a magazine first overflows, and it goes when the cache falls idle.
 */

#include <linux/kmemleak.h>

#include "../internal.h"

#define DRAIN_BATCH	32

bool objpool_all_on_node(int nid, size_t n, void *const *objs)
{
	if (nr_online_nodes == 1)
		return true;
	while (n--)
		if (page_to_nid(virt_to_page(objs[n])) != nid)
			return false;
	return true;
}

/* Node locked. */
static size_t depot_take(struct objpool_node *node, size_t n, void **objs)
{
	n = min_t(size_t, n, node->depot_count);
	if (n) {
		node->depot_count -= n;
		memcpy(objs, node->depot + node->depot_count, n * sizeof(*objs));
	}
	return n;
}

/* Take up to @n objects, at most a magazine's worth, from what node @nid has. */
size_t objpool_node_take(struct objpool_cache *cache, int nid, size_t n, void **objs)
{
	struct objpool_node *node = &cache->nodes[nid];
	unsigned long flags;
	size_t got;

	if (!objpool_lock_or_try(&node->lock, flags))
		return 0;

	got = depot_take(node, n, objs);
	if (got < n)
		got += objpool_slabs_take(node, n - got, objs + got);
	raw_spin_unlock_irqrestore(&node->lock, flags);
	return got;
}

/*
 * Whether the slabs in use have a hole for every two objects. Reusing objects from
 * the depot would keep them so. Through the slabs, some fill up and others empty.
 */
static bool is_sparse(struct objpool_cache *cache, struct objpool_node *node)
{
	unsigned long holes = node->total - node->empty_slots - node->out;

	return holes > node->out / 2 + cache->layout.max_slots;
}

static bool depot_put(struct objpool_cache *cache, struct objpool_node *node, size_t n,
		      void *const *objs)
{
	unsigned long flags;
	bool fits;

	/* A deep run of frees need not take the lock twice for each magazine. */
	if (READ_ONCE(node->depot_count) + n > cache->depot_capacity)
		return false;

	raw_spin_lock_irqsave(&node->lock, flags);
	fits = node->depot && node->depot_count + n <= cache->depot_capacity &&
	       !is_sparse(cache, node);
	if (fits) {
		memcpy(node->depot + node->depot_count, objs, n * sizeof(*objs));
		node->depot_count += n;
	} else if (!node->depot) {
		node->wants_depot = true;
		objpool_wish(&cache->kick, OBJPOOL_WISH_GROW);
	}
	raw_spin_unlock_irqrestore(&node->lock, flags);
	return fits;
}

/* Take back at most a magazine's worth. Only a full one of local objects is for the depot. */
void objpool_node_put(struct objpool_cache *cache, size_t n, void *const *objs)
{
	int nid = numa_mem_id();

	if (n < cache->capacity || in_nmi() || !objpool_all_on_node(nid, n, objs) ||
	    !depot_put(cache, &cache->nodes[nid], n, objs))
		objpool_slabs_put(cache, n, objs);
}

/* Only the supply worker calls this. */
void objpool_depot_create(struct objpool_cache *cache, struct objpool_node *node)
{
	void **depot = kmalloc_array_node(cache->depot_capacity, sizeof(*depot),
					  GFP_NOWAIT | __GFP_NOMEMALLOC | __GFP_NOWARN,
					  node - cache->nodes);

	/* Stale entries would hide leaks. */
	kmemleak_no_scan(depot);

	raw_spin_lock_irq(&node->lock);
	node->wants_depot = false;
	node->depot = depot;
	objpool_wish(&cache->kick, OBJPOOL_WISH_REAP);
	raw_spin_unlock_irq(&node->lock);
}

/* Under the cache's lock, so that a request at the limit does not miss objects on their way. */
static void drain_some(struct objpool_cache *cache, struct objpool_node *node)
{
	void *objs[DRAIN_BATCH];
	size_t n;

	raw_spin_lock_irq(&cache->lock);
	raw_spin_lock(&node->lock);
	n = depot_take(node, DRAIN_BATCH, objs);
	raw_spin_unlock(&node->lock);
	objpool_slabs_put(cache, n, objs);
	raw_spin_unlock_irq(&cache->lock);
}

/* Mutex held. Put the depots' objects back in their slabs, and free those that stay empty. */
void objpool_depots_drain(struct objpool_cache *cache)
{
	struct objpool_node *node;
	void **depot;

	objpool_for_each_node(node, cache) {
		for (int left = READ_ONCE(node->depot_count); left > 0; left -= DRAIN_BATCH)
			drain_some(cache, node);

		depot = NULL;
		raw_spin_lock_irq(&node->lock);
		if (!node->depot_count)
			swap(depot, node->depot);
		raw_spin_unlock_irq(&node->lock);
		kfree(depot);
	}
}
