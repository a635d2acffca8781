// SPDX-License-Identifier: GPL-2.0
/* Who holds the live objects of a debug cache. */

#include "../cache.h"

/* Count the live objects of the lowest call site above @after, and copy the stack of one. */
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

/* In debug mode, list the live objects by call site, to @m or to the log. */
void objpool_report_sites(struct objpool_cache *cache, struct seq_file *m)
{
	struct objpool_stack site = {};
	unsigned long count;

	if (!(cache->args.flags & OBJPOOL_DEBUG))
		return;
	objpool_pin(cache);
	while ((count = next_site(cache, site.frames[0], &site)))
		objpool_print_site(m, count, &site);
	objpool_unpin(cache);
}
