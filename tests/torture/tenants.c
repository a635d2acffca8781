// SPDX-License-Identifier: GPL-2.0
/* Clients that fill memory with objects, and free them from their shrinker. */
#include <linux/sched.h>
#include <linux/spinlock.h>

#include "core/compat.h"
#include "torture.h"

#define SIZE		1024
#define BURST_MAX	2000

/* Together, most of what the hog leaves. */
#define LODGERS_MAX	(SZ_4M / SIZE)

struct lodger {
	struct list_head link;
	struct objpool_cache *cache;
};

static void vacate(void *obj, void *data)
{
	if (!in_task() || (current->flags & PF_MEMALLOC))
		torture_fail("tenant: dtor ran in an interrupt or in reclaim");
}

static struct tenant {
	const char *name;
	struct objpool_cache_args args;
	struct objpool_cache *cache;
	struct list_head lodgers;
	unsigned long count, allocs;
} tenants[] = {
	{ "tenant", { .flags = OBJPOOL_RECLAIMABLE } },
	{ "tenant-dtor", { .flags = OBJPOOL_RECLAIMABLE, .dtor = vacate } },
	{ "tenant-typesafe", { .flags = OBJPOOL_RECLAIMABLE | OBJPOOL_TYPESAFE_BY_RCU } },
};

#define for_each_tenant(t) for ((t) = tenants; (t) < tenants + ARRAY_SIZE(tenants); (t)++)

static DEFINE_SPINLOCK(lodgers_lock);
static struct shrinker *shrinker;
static atomic_long_t evicted;

/* Free the oldest @n objects, and return how many there were. */
static unsigned long evict(struct tenant *tenant, unsigned long n)
{
	struct lodger *lodger;
	unsigned long done;

	for (done = 0; done < n; done++) {
		spin_lock(&lodgers_lock);
		lodger = list_first_entry_or_null(&tenant->lodgers, struct lodger, link);
		if (lodger) {
			list_del(&lodger->link);
			WRITE_ONCE(tenant->count, tenant->count - 1);
		}
		spin_unlock(&lodgers_lock);
		if (!lodger)
			break;
		if (lodger->cache != tenant->cache)
			torture_fail("%s: a live object was overwritten", tenant->name);
		objpool_cache_free(tenant->cache, lodger);
	}
	return done;
}

static unsigned long count_lodgers(struct shrinker *unused, struct shrink_control *sc)
{
	struct tenant *tenant;
	unsigned long count = 0;

	for_each_tenant(tenant)
		count += READ_ONCE(tenant->count);
	return count;
}

static unsigned long scan_lodgers(struct shrinker *unused, struct shrink_control *sc)
{
	static atomic_t scans;
	unsigned int turn = atomic_inc_return(&scans);
	struct tenant *tenant = &tenants[turn % ARRAY_SIZE(tenants)];
	unsigned long freed = evict(tenant, sc->nr_to_scan);

	/* Some clients go on to shrink their cache. */
	if (turn % 16 == 0)
		objpool_cache_shrink(tenant->cache);
	atomic_long_add(freed, &evicted);
	return freed;
}

/* For one thread only. */
void tenants_move_in(struct actor *actor)
{
	struct tenant *tenant = &tenants[roll(&actor->rnd, ARRAY_SIZE(tenants))];
	unsigned int n = roll(&actor->rnd, BURST_MAX);

	for (; n && READ_ONCE(tenant->count) < LODGERS_MAX; n--) {
		struct lodger *lodger;

		lodger = objpool_cache_alloc(tenant->cache, GFP_KERNEL | __GFP_NOWARN);
		if (!lodger)
			return;
		lodger->cache = tenant->cache;
		spin_lock(&lodgers_lock);
		list_add_tail(&lodger->link, &tenant->lodgers);
		WRITE_ONCE(tenant->count, tenant->count + 1);
		spin_unlock(&lodgers_lock);
		tenant->allocs++;
		cond_resched();
	}
}

unsigned long tenants_evicted(void)
{
	return atomic_long_read(&evicted);
}

int tenants_start(void)
{
	static const struct shrinker ops = {
		.count_objects = count_lodgers,
		.scan_objects = scan_lodgers,
		.seeks = 1,
	};
	struct tenant *tenant;

	for_each_tenant(tenant) {
		INIT_LIST_HEAD(&tenant->lodgers);
		tenant->cache = objpool_cache_create(tenant->name, SIZE, &tenant->args);
		if (!tenant->cache)
			return -ENOMEM;
	}
	shrinker = objpool_shrinker_start(&ops, NULL);
	return shrinker ? 0 : -ENOMEM;
}

void tenants_stop(void)
{
	struct tenant *tenant;

	if (shrinker)
		objpool_shrinker_stop(shrinker);
	for_each_tenant(tenant) {
		if (!tenant->cache)
			break;
		evict(tenant, ULONG_MAX);
		retire_cache(tenant->name, tenant->cache, tenant->allocs);
	}
}
