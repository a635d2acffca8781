// SPDX-License-Identifier: GPL-2.0
/*
 * Actors that the kernel calls back: a shrinker and an RCU callback. Either may run in the middle
 * of what objpool waits for, and the shrinker even inside an allocation from the same pool.
 */
#include <linux/mutex.h>
#include <linux/rcupdate.h>

#include "core/compat.h"
#include "torture.h"

static struct actor in_reclaim = { .context = IN_RECLAIM };
static struct actor in_callback = { .context = IN_CALLBACK };
static struct shrinker *shrinker;
static struct rcu_head head;

static void visit(struct actor *actor)
{
	struct pool *pool = pool_pick(&actor->rnd);

	if (torture_is_over() || !pool_enter(pool))
		return;
	make_move(pool, actor, GFP_NOWAIT | __GFP_NOWARN);
	if (actor == &in_reclaim && pool->cache && one_in(&actor->rnd, 8))
		objpool_cache_shrink(pool->cache);
	pool_leave(pool);
	WRITE_ONCE(actor->turns, actor->turns + 1);
}

static unsigned long count_two(struct shrinker *unused, struct shrink_control *sc)
{
	return 2;
}

static unsigned long visit_from_reclaim(struct shrinker *unused, struct shrink_control *sc)
{
	static DEFINE_MUTEX(lock);

	/* Many tasks reclaim at once, and there is one actor. */
	if (mutex_trylock(&lock)) {
		visit(&in_reclaim);
		mutex_unlock(&lock);
	}
	return SHRINK_STOP;
}

static void visit_from_callback(struct rcu_head *unused)
{
	visit(&in_callback);
	if (!torture_is_over())
		call_rcu(&head, visit_from_callback);
}

int callbacks_start(void)
{
	/* With no seeks, reclaim scans half of the count each time that it comes by. */
	static const struct shrinker ops = {
		.count_objects = count_two,
		.scan_objects = visit_from_reclaim,
		.batch = 1,
	};

	torture_seed(&in_reclaim.rnd, 98);
	torture_seed(&in_callback.rnd, 99);
	call_rcu(&head, visit_from_callback);
	shrinker = objpool_shrinker_start(&ops, NULL);
	return shrinker ? 0 : -ENOMEM;
}

/* Call once the torture is over. */
void callbacks_stop(void)
{
	if (shrinker)
		objpool_shrinker_stop(shrinker);
	/* A callback that had begun before the end may have queued one more. */
	rcu_barrier();
	rcu_barrier();
}

void callbacks_progress(struct progress *progress)
{
	progress->turns[IN_RECLAIM] = READ_ONCE(in_reclaim.turns);
	progress->turns[IN_CALLBACK] = READ_ONCE(in_callback.turns);
}
