// SPDX-License-Identifier: GPL-2.0
/* Several threads allocate and free by RCU as fast as they can. */
#include <linux/rcupdate.h>
#include <linux/sched.h>

#include "torture.h"

#define BURST_MAX	4000

/* Constructed, so that a drop remembers its last free. */
struct drop {
	struct rcu_head rcu;
	unsigned long cookie;	/* of a grace period that began before that free */
	bool retired;
	char body[200];
};

static struct objpool_cache *cache;
static atomic_long_t drops;

static int build_drop(void *obj, void *data, gfp_t gfp)
{
	((struct drop *)obj)->retired = false;
	return 0;
}

void flood(struct actor *actor)
{
	for (unsigned int n = roll(&actor->rnd, BURST_MAX); n; n--) {
		struct drop *drop = objpool_cache_alloc(cache, GFP_KERNEL | __GFP_NOWARN);

		if (!drop)
			return;
		if (drop->retired && !poll_state_synchronize_rcu(drop->cookie))
			torture_fail("%s: an object came back within its grace period", __func__);
		drop->retired = true;
		drop->cookie = get_state_synchronize_rcu();
		objpool_cache_free_rcu(cache, drop, rcu);
		atomic_long_inc(&drops);
		cond_resched();
	}
}

int flood_start(void)
{
	static const struct objpool_cache_args args = { .ctor = build_drop };

	cache = objpool_cache_create("flood", sizeof(struct drop), &args);
	return cache ? 0 : -ENOMEM;
}

void flood_stop(void)
{
	if (cache)
		retire_cache("flood", cache, atomic_long_read(&drops));
}
