// SPDX-License-Identifier: GPL-2.0
/* Going through all slabs of a cache: to visit or drop their objects, or to list them. */

#include <linux/bitmap.h>
#include <linux/seq_file.h>

#include "../../observe/observe.h"
#include "slab.h"

/*
 * Pin the cache with a @change of 1, and unpin it with -1. While it is pinned, no slab is released,
 * and no other task replaces a descriptor. So a walk can hold on to a slab without a lock.
 */
void objpool_slabs_pin(struct objpool_cache *cache, int change)
{
	unsigned long flags;
	int nid;

	objpool_for_each_list(nid) {
		struct objpool_node *node = &cache->nodes[nid].slabs;

		flags = objpool_lock(&node->lock);
		node->pins += change;
		objpool_unlock(&node->lock, flags);
	}
}

/* The slab after @slab, or the first if @slab is NULL. See objpool_for_each_slab(). */
struct objpool_slab *objpool_next_slab(struct objpool_cache *cache, struct objpool_slab *slab)
{
	int nid = slab ? slab->nid : 0;
	struct list_head *next;
	unsigned long flags;

	for (; nid < OBJPOOL_NR_LISTS; nid++, slab = NULL) {
		struct objpool_node *node = &cache->nodes[nid].slabs;

		flags = objpool_lock(&node->lock);
		/* A pin does not keep new slabs from being added, so we need the lock. */
		next = slab ? slab->all.next : node->all.next;
		objpool_unlock(&node->lock, flags);
		if (next != &node->all)
			return list_entry(next, struct objpool_slab, all);
	}
	return NULL;
}

/*
 * Call @fn for each object of @slab that is out, until it returns non-zero. The caller has put all
 * free objects back in their slabs, so those that are out are the live ones.
 */
static int visit_slab(struct objpool_slab *slab, int (*fn)(void *obj, void *arg), void *arg)
{
	DECLARE_BITMAP(map, OBJPOOL_MAX_SLOTS);
	unsigned int slot;
	int ret;

	if (!slab->out)
		return 0;
	/*
	 * With a corrupt list we cannot tell which slots are free. It is better to miss live
	 * objects than to pass free ones to @fn.
	 */
	if (!objpool_slab_free_map(slab, map) || slab->lost) {
		objpool_report(&slab->cache->log, NULL, 0,
			       "corrupt free list in the slab at %p, which is left out of a walk",
			       slab->base);
		return 0;
	}

	for_each_clear_bit(slot, map, slab->slots) {
		ret = fn(objpool_object(slab, slot), arg);
		if (ret)
			return ret;
	}
	return 0;
}

int objpool_slabs_for_each(struct objpool_cache *cache, int (*fn)(void *obj, void *arg), void *arg)
{
	struct objpool_slab *slab;
	int ret;

	objpool_for_each_slab(slab, cache) {
		ret = visit_slab(slab, fn, arg);
		if (ret)
			return ret;
	}
	return 0;
}

struct reset {
	struct objpool_cache *cache;
	unsigned long ip;
};

static int run_free_hooks(void *obj, void *arg)
{
	struct reset *reset = arg;

	objpool_hook_free(reset->cache, obj, reset->cache->layout.size, reset->ip);
	return 0;
}

/* Free every live object, for the caller at @ip, and return how many there were. */
unsigned long objpool_slabs_reset(struct objpool_cache *cache, unsigned long ip)
{
	struct reset reset = { cache, ip };
	struct objpool_slab *slab;
	unsigned long freed = 0;

	objpool_for_each_slab(slab, cache) {
		if (!slab->out)
			continue;
		debug_check_no_locks_freed(slab->base, slab->slots * cache->layout.stride);
		/*
		 * Reset is one step for each slab, unless a hook or init_on_free needs each object.
		 */
		if (objpool_slow(&cache->gate, OBJPOOL_SLOW_ON_FREE))
			visit_slab(slab, run_free_hooks, &reset);
		freed += objpool_slab_reset(slab);
	}
	return freed;
}

void objpool_slabs_show_slabs(struct objpool_cache *cache, struct seq_file *m)
{
	struct objpool_slab *slab;

	seq_printf(m, "%4s %-7s %5s %5s %5s %5s\n",
		   "node", "state", "order", "slots", "out", "full");
	objpool_slabs_pin(cache, 1);
	objpool_for_each_slab(slab, cache) {
		unsigned int out = objpool_read_racy(slab->out);
		/* A slab that is in use may change under any listing. */
		bool full = data_race(objpool_slab_is_full(slab));

		seq_printf(m, "%4d %-7s %5u %5u %5u %4u%%\n",
			   page_to_nid(virt_to_page(slab->base)),
			   !out ? "empty" : full ? "full" : "partial",
			   slab->order, slab->slots, out, 100 * out / slab->slots);
		if (seq_has_overflowed(m))
			break;
	}
	objpool_slabs_pin(cache, -1);
}

/*
 * Among the call sites that have live objects, find the one with the lowest address above @after.
 * Return how many it has, or 0 if there is no such site, and copy the stack of one to @site.
 */
static unsigned long next_site(struct objpool_cache *cache, unsigned long after,
			       struct objpool_stack *site)
{
	struct objpool_slab *slab;
	unsigned long count = 0;

	objpool_for_each_slab(slab, cache) {
		for (unsigned int slot = 0; slot < slab->slots; slot++) {
			struct objpool_track *track = &slab->tracks[slot];
			unsigned long ip = objpool_read_racy(track->alloc.frames[0]);

			if (atomic_read(&track->state) != OBJPOOL_LIVE || ip <= after)
				continue;
			/* For a lower site than the best so far, start the count again. */
			if (!count || ip < site->frames[0]) {
				/* If the slot is used again meanwhile, the frames may be mixed. */
				data_race(*site = track->alloc);
				site->frames[0] = ip;
				count = 0;
			}
			count += ip == site->frames[0];
		}
	}
	return count;
}

/*
 * In debug mode, list the live objects by call site: to @m, or to the log if that is NULL. This
 * walks the whole cache once for each site, and in return needs no memory.
 */
void objpool_slabs_show_sites(struct objpool_cache *cache, struct seq_file *m)
{
	struct objpool_stack site = {};
	unsigned long count;

	objpool_slabs_pin(cache, 1);
	while ((count = next_site(cache, site.frames[0], &site)))
		objpool_print_site(m, count, &site);
	objpool_slabs_pin(cache, -1);
}
