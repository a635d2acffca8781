// SPDX-License-Identifier: GPL-2.0
/*
 * Measures the machine. No allocator is asked what it holds, so its descriptors, its per-CPU
 * memory and its files all count.
 */
#include <linux/delay.h>
#include <linux/kernel_stat.h>
#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/tick.h>
#include <linux/vmstat.h>

#include "compare.h"

static unsigned int rest = 12;
module_param(rest, uint, 0444);
MODULE_PARM_DESC(rest, "Seconds by which either side, or kfree_rcu(), may put off a free");

static long sum_zones(long (*figure)(struct zone *zone, unsigned int order), unsigned int order)
{
	long sum = 0;
	int node;

	for_each_online_node(node) {
		struct zone *zones = NODE_DATA(node)->node_zones;

		for (struct zone *zone = zones; zone < zones + MAX_NR_ZONES; zone++)
			if (populated_zone(zone))
				sum += figure(zone, order);
	}
	return sum;
}

static long zone_blocks(struct zone *zone, unsigned int order)
{
	long blocks = 0;

	for (unsigned int each = order; each < ARRAY_SIZE(zone->free_area); each++)
		blocks += READ_ONCE(zone->free_area[each].nr_free) << (each - order);
	return blocks;
}

static long zone_listed(struct zone *zone, unsigned int unused)
{
	long pages = 0;
	int cpu;

	for_each_online_cpu(cpu)
		pages += READ_ONCE(per_cpu_ptr(zone->per_cpu_pageset, cpu)->count);
	return pages;
}

/* How many blocks of @order the free lists could give. */
long blocks_free(unsigned int order)
{
	return sum_zones(zone_blocks, order);
}

long pages_in_buddy(void)
{
	return blocks_free(0);
}

/* With those on the page allocator's per-CPU lists. */
long pages_free(void)
{
	return pages_in_buddy() + sum_zones(zone_listed, 0);
}

long pages_used(void)
{
	return totalram_pages() - pages_free();
}

/* What an earlier load freed must not be credited to the next. */
long pages_used_at_rest(void)
{
	ssleep(rest);
	return pages_used();
}

/* With one CPU whose clock counts instructions: those of every task and interrupt so far. */
u64 busy_ns(void)
{
	return ktime_get_ns() - get_cpu_idle_time_us(0, NULL) * NSEC_PER_USEC;
}
