// SPDX-License-Identifier: GPL-2.0
/*
 * A CPU's magazine and loan are made when it first uses the cache, so a cache costs
 * little on CPUs that never do. Until then its calls go around them.
 */

#include "equip.h"

int objpool_equip_create(struct objpool_cache *cache, gfp_t gfp)
{
	cache->equipped = kzalloc(nr_cpu_ids, gfp);
	return cache->equipped ? 0 : -ENOMEM;
}

void objpool_equip_destroy(struct objpool_cache *cache)
{
	kfree(cache->equipped);
}

static bool equip_cpu(struct objpool_cache *cache, int cpu, gfp_t gfp)
{
	u8 *state = &cache->equipped[cpu];

	/* We see what the cache needs, or must come again. Pairs with objpool_equip_anew(). */
	smp_store_mb(*state, OBJPOOL_EQUIPPED);
	if (objpool_mag_create(cache, cpu, gfp) && objpool_loan_create(cache, cpu, gfp))
		return true;
	WRITE_ONCE(*state, OBJPOOL_WANTED);
	return false;
}

/* The cache may have come to use magazines, or loans. */
void objpool_equip_anew(struct objpool_cache *cache)
{
	int cpu;

	/* Pairs with equip_cpu(). */
	smp_mb();
	for_each_possible_cpu(cpu)
		WRITE_ONCE(cache->equipped[cpu], OBJPOOL_BARE);
}

void objpool_equip_here(struct objpool_cache *cache)
{
	int cpu = raw_smp_processor_id();
	bool done = false;

	if (objpool_mm_begin(false) == OBJPOOL_MM_HERE) {
		done = equip_cpu(cache, cpu, GFP_NOWAIT | __GFP_NOMEMALLOC | __GFP_NOWARN);
		objpool_mm_end();
	}
	if (done)
		return;
	WRITE_ONCE(cache->equipped[cpu], OBJPOOL_WANTED);
	objpool_set_pending_mb(&cache->pending, OBJPOOL_WORK_CPU_INIT);
}

/* Equip the CPUs that could not do it themselves. Return false if there is no memory. */
bool objpool_equip_wanted(struct objpool_cache *cache, gfp_t gfp)
{
	int cpu;

	for_each_possible_cpu(cpu)
		if (READ_ONCE(cache->equipped[cpu]) == OBJPOOL_WANTED &&
		    !equip_cpu(cache, cpu, gfp))
			return false;
	return true;
}
