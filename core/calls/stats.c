// SPDX-License-Identifier: GPL-2.0
/* A cache's statistics. They are read without locks, so they are exact only while it is idle. */

#include "../backend/backend.h"
#include "../cpu/cpu.h"
#include "../limit/limit.h"
#include "../observe/observe.h"
#include "calls.h"

/*
 * The live objects, as far as the counts of calls tell. All the kernel allocates and frees the
 * objects of kmalloc(), so there the difference drifts without bound, and we report none.
 */
static u64 nr_live(struct objpool_cache *cache, const struct objpool_cpu_figures *calls)
{
	return objpool_is_kmalloc(cache) ? 0 : max_t(s64, calls->allocs - calls->frees, 0);
}

/*
 * Other code calls a shared cache's kmem_cache directly, so the backend cannot count the objects
 * that are out, and has reported only the free ones that it holds. Add those in magazines and
 * depots, and the live ones.
 */
static void add_shared(struct objpool_cache *cache, const struct objpool_cpu_figures *calls,
		       struct objpool_usage *usage)
{
	int nid;

	usage->total += calls->held + nr_live(cache, calls);
	objpool_for_each_nid(nid)
		usage->total += READ_ONCE(cache->nodes[nid].depot.count);
	usage->pages = objpool_pages_of(&cache->layout, usage->total);
}

/*
 * The most objects that can be live, or 0 if there is no limit. The charge can be above the limit
 * if the limit has been lowered, or skips retired objects.
 */
static unsigned long most_live(struct objpool_cache *cache)
{
	unsigned long limit = READ_ONCE(cache->args.limit);

	return limit ? max_t(unsigned long, limit, atomic_long_read(&cache->quota->charged)) : 0;
}

/* The cache holds so many @pages now. Return the most that it has ever held. */
unsigned long objpool_raise_peak(struct objpool_cache *cache, long pages)
{
	long peak = atomic_long_read(&cache->peak_pages);

	while (peak < pages && !atomic_long_try_cmpxchg(&cache->peak_pages, &peak, pages))
		;
	return max(peak, pages);
}

void __objpool_note_peak(struct objpool_cache *cache)
{
	struct objpool_stats stats;

	WRITE_ONCE(cache->has_grown, false);
	/* Where the pages are cheap to add up, the next look need not wait for another jiffy. */
	WRITE_ONCE(cache->peak_noted_at, cache->backend.usage_is_per_cpu ? jiffies : jiffies - 1);
	if (cache->backend.sharing)
		objpool_cache_get_stats(cache, &stats);		/* which raises the peak */
	else
		objpool_raise_peak(cache, objpool_backend_usage(cache, NUMA_NO_NODE).pages);
}

/* Count and trace an allocation, made at @ip, that has failed. In any context. */
void objpool_note_failure(struct objpool_cache *cache, enum objpool_failure why, unsigned long ip)
{
	atomic64_inc(&cache->failures);
	if (why == OBJPOOL_FAILED_LIMIT)
		atomic64_inc(&cache->refused);
	objpool_trace_failure(cache, why, ip);
}

void objpool_cache_get_stats(struct objpool_cache *cache, struct objpool_stats *stats)
{
	struct objpool_cpu_figures calls = {};
	struct objpool_usage usage;
	u64 misses = 0;
	int cpu;

	for_each_possible_cpu(cpu) {
		struct objpool_cpu *counts = per_cpu_ptr(cache->cpus, cpu);

		misses += local64_read(&counts->allocs);
		calls.frees += local64_read(&counts->frees);
		objpool_mag_figures(cache, cpu, &calls);
		objpool_loan_figures(cache, cpu, &calls);
	}
	calls.allocs += misses;
	usage = objpool_backend_usage(cache, NUMA_NO_NODE);
	if (cache->backend.sharing)
		add_shared(cache, &calls, &usage);
	/* Only a heap's own cache has large objects. */
	usage.total += max(atomic_long_read(&cache->large), 0L);
	usage.pages += max(atomic_long_read(&cache->large_bytes), 0L) / PAGE_SIZE;

	*stats = (struct objpool_stats) {
		.total = usage.total,
		.slabs = usage.slabs,
		.pages = usage.pages,
		.allocs = calls.allocs,
		.frees = calls.frees,
		.failures = atomic64_read(&cache->failures),
		.errors = atomic64_read(&cache->log.errors),
		.refused = atomic64_read(&cache->refused),
		.waits = atomic64_read(&cache->waits),
		.reserve_used = objpool_read_racy(cache->reserve_used),
		.misses = misses,
		.peak_pages = objpool_raise_peak(cache, usage.pages),
	};
	/*
	 * The CPUs were read one after the other, so the difference can be off in either direction.
	 * Keep it within what is possible.
	 */
	stats->active = min_t(u64, nr_live(cache, &calls),
			      min_not_zero(stats->total, most_live(cache)));
}
EXPORT_SYMBOL_GPL(objpool_cache_get_stats);

size_t objpool_cache_size(const struct objpool_cache *cache)
{
	return cache->layout.size;
}
EXPORT_SYMBOL_GPL(objpool_cache_size);
