// SPDX-License-Identifier: GPL-2.0
/* A cache's figures. They are read without locks, so calls under way blur them. */

#include "../internal.h"

void objpool_cache_get_stats(struct objpool_cache *cache, struct objpool_stats *stats)
{
	struct objpool_node *node;
	int cpu;

	*stats = (struct objpool_stats) {
		.failures = atomic64_read(&cache->counts.failures),
		.errors = atomic64_read(&cache->log.errors),
	};

	for_each_possible_cpu(cpu) {
		struct objpool_cpu *own = per_cpu_ptr(cache->cpus, cpu);
		struct objpool_cpu_counts *counts = per_cpu_ptr(cache->counts.cpus, cpu);
		int credit = READ_ONCE(own->mag.credit);

		stats->allocs += READ_ONCE(own->mag.granted) - max(credit, 0) +
				 local64_read(&counts->allocs);
		stats->frees += READ_ONCE(own->mag.frees) + local64_read(&counts->frees);
	}
	objpool_for_each_node(node, cache) {
		stats->total += READ_ONCE(node->total);
		stats->slabs += READ_ONCE(node->slabs);
		stats->pages += READ_ONCE(node->pages);
	}

	if (stats->allocs > stats->frees)
		stats->active = min_t(u64, stats->allocs - stats->frees,
				      min_not_zero(stats->total, cache->args.limit));
}
EXPORT_SYMBOL_GPL(objpool_cache_get_stats);

size_t objpool_cache_size(const struct objpool_cache *cache)
{
	return cache->layout.size;
}
EXPORT_SYMBOL_GPL(objpool_cache_size);
