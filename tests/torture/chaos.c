// SPDX-License-Identifier: GPL-2.0
/* The disturbances. Each has a thread, so they also race with each other. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/completion.h>
#include <linux/cpu.h>
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/sched/mm.h>
#include <linux/workqueue.h>

#include "torture.h"

struct disturbance {
	const char *name;
	void (*once)(struct actor *actor);
	unsigned int pause_ms;		/* the longest, between two rounds */
	struct task_struct *task;
	struct actor actor;
};

static void nap(struct actor *actor, unsigned int longest_ms)
{
	fsleep(1 + roll(&actor->rnd, longest_ms * USEC_PER_MSEC));
}

static void renew(struct actor *actor)
{
	pool_renew(pool_pick(&actor->rnd), actor);
}

static void shrink(struct actor *actor)
{
	struct pool *pool = pool_pick(&actor->rnd);

	if (!pool_enter(pool))
		return;
	if (pool->cache)
		objpool_cache_shrink(pool->cache);
	pool_leave(pool);
}

/* Leave one cache with no spare slab and no way to get one, so that its reserve matters. */
static void starve(struct actor *actor)
{
	struct pool *pool;

	do
		pool = pool_pick(&actor->rnd);
	while (!pool->kind->size || pool->kind->fed ||
	       (!pool->kind->args.reserve && !one_in(&actor->rnd, 8)));

	if (!pool_enter(pool))
		return;
	objpool_cache_fail_grow(pool->cache, true);
	objpool_cache_shrink(pool->cache);
	nap(actor, 50);
	objpool_cache_fail_grow(pool->cache, false);
	pool_leave(pool);
}

/* Destroy a new cache just as its worker is asked to grow it, or with RCU frees pending. */
static void mayfly(struct actor *actor)
{
	struct objpool_cache *cache = objpool_cache_create("mayfly", sizeof(struct item), NULL);
	struct item *item;

	if (!cache) {
		torture_fail("%s: cannot be created", __func__);
		return;
	}
	item = objpool_cache_alloc(cache, one_in(&actor->rnd, 4) ? GFP_KERNEL : OBJPOOL_GFP_ANY);
	if (one_in(&actor->rnd, 2))
		objpool_cache_free_rcu(cache, item, rcu);
	else
		objpool_cache_free(cache, item);
	udelay(roll(&actor->rnd, 50));
	objpool_cache_destroy(cache);
}

#ifdef CONFIG_HOTPLUG_CPU
static void hotplug(struct actor *actor)
{
	unsigned int cpu = 1 + roll(&actor->rnd, nr_cpu_ids - 1);
	int err;

	if (cpu >= nr_cpu_ids || !cpu_online(cpu))
		return;
	err = remove_cpu(cpu);
	if (!err) {
		nap(actor, 100);
		err = add_cpu(cpu);
	}
	if (err)
		torture_fail("CPU %u cannot go offline and come back: error %d", cpu, err);
}
#endif

/* Act as reclaim does, which is entitled to the emergency reserves. */
static void dig_deep(struct actor *actor)
{
	struct pool *pool = pool_pick(&actor->rnd);
	unsigned int flags;

	if (!pool_enter(pool))
		return;
	/* So that the cache has to grow. */
	if (pool->cache && !pool->kind->rcu && !pool->kind->args.dtor)
		objpool_cache_shrink(pool->cache);
	hog_scrape();
	flags = memalloc_noreclaim_save();
	for (int i = 0; i < 8; i++)
		make_move(pool, actor, GFP_NOWAIT | __GFP_NOWARN);
	memalloc_noreclaim_restore(flags);
	pool_leave(pool);
}

static void famine(struct actor *actor)
{
	hog_take_all();
	for (int i = 0; i < 8; i++)
		dig_deep(actor);
	nap(actor, 100);
	hog_relent();
}

/*
 * In a busy pool the next free makes up for a lost wake-up. Here there is no
 * next free: a pool of one object is freed just as someone asks for it.
 */
static struct {
	struct workqueue_struct *queue;
	struct objpool_cache *cache;
	struct work_struct work;
	struct completion served;
	bool asking;
} baton;

static void ask_for_baton(struct work_struct *work)
{
	void *obj;

	WRITE_ONCE(baton.asking, true);
	obj = objpool_cache_alloc(baton.cache, GFP_KERNEL);
	if (!obj)
		torture_fail("baton: a call failed that should have waited");
	objpool_cache_free(baton.cache, obj);
	complete(&baton.served);
}

static void handoff(struct actor *actor)
{
	void *obj = objpool_cache_alloc(baton.cache, OBJPOOL_GFP_ANY);

	if (!obj) {
		torture_fail("baton: refused with nothing live");
		return;
	}
	WRITE_ONCE(baton.asking, false);
	queue_work(baton.queue, &baton.work);
	while (!READ_ONCE(baton.asking)) {
		cond_resched();
		cpu_relax();
	}
	/* From before the waiter's first try until after it has gone to sleep. */
	ndelay(roll(&actor->rnd, 64 << roll(&actor->rnd, 11)));
	objpool_cache_free(baton.cache, obj);
	if (!wait_for_completion_timeout(&baton.served, PATIENCE))
		torture_fail("baton: a waiter slept through the only free");
}

static struct disturbance disturbances[] = {
	{ "renewals", renew, 30 },
	{ "shrinks", shrink, 30 },
	{ "resizes", pool_resize, 60 },
	{ "starvations", starve, 10 },
	{ "mayflies", mayfly, 10 },
	{ "handoffs", handoff, 4 },
	{ "floods", flood, 600 },
	{ "floods", flood, 600 },
	{ "floods", flood, 600 },
	{ "tenancies", tenants_move_in, 200 },
	{ "famines", famine, 2000 },
#ifdef CONFIG_HOTPLUG_CPU
	{ "hotplugs", hotplug, 1500 },
#endif
};

#define for_each_disturbance(d) \
	for ((d) = disturbances; (d) < disturbances + ARRAY_SIZE(disturbances); (d)++)

static int disturb(void *arg)
{
	/* Under KASAN a round takes so long that the actors would hardly run. */
	const unsigned int slowdown = IS_ENABLED(CONFIG_KASAN) ? 4 : 1;
	struct disturbance *d = arg;

	for (;;) {
		nap(&d->actor, d->pause_ms * slowdown);
		if (torture_is_over())
			break;
		d->once(&d->actor);
		WRITE_ONCE(d->actor.turns, d->actor.turns + 1);
	}
	idle_until_stopped();
	return 0;
}

int chaos_start(void)
{
	static const struct objpool_cache_args one = { .reserve = 1, .limit = 1 };
	struct disturbance *d;

	INIT_WORK(&baton.work, ask_for_baton);
	init_completion(&baton.served);
	baton.queue = alloc_workqueue("torture_baton", WQ_UNBOUND | WQ_HIGHPRI, 1);
	baton.cache = objpool_cache_create("baton", sizeof(long), &one);
	if (!baton.queue || !baton.cache || flood_start() || tenants_start())
		return -ENOMEM;

	for_each_disturbance(d) {
		struct task_struct *task;

		torture_seed(&d->actor.rnd, 1 + d - disturbances);
		task = kthread_run(disturb, d, "torture/%s", d->name);
		if (IS_ERR(task))
			return PTR_ERR(task);
		d->task = task;
	}
	return 0;
}

void chaos_stop(void)
{
	struct disturbance *d;

	for_each_disturbance(d)
		if (d->task)
			kthread_stop(d->task);
	tenants_stop();
	flood_stop();
	if (baton.queue)
		destroy_workqueue(baton.queue);
	objpool_cache_destroy(baton.cache);
}

/* The rounds of the disturbance that has had fewest. */
unsigned long chaos_rounds(void)
{
	unsigned long fewest = ULONG_MAX;
	struct disturbance *d;

	for_each_disturbance(d)
		fewest = min(fewest, READ_ONCE(d->actor.turns));
	return fewest;
}

void chaos_print(void)
{
	struct disturbance *d;
	char line[256];
	int len = 0;

	for_each_disturbance(d)
		len += scnprintf(line + len, sizeof(line) - len, "%s%lu %s", len ? ", " : "",
				 d->actor.turns, d->name);
	pr_info("%s\n", line);
	pr_info("%lu evictions by a shrinker, %ld objects from the emergency reserves\n",
		tenants_evicted(), atomic_long_read(&scarce_objects));
	pr_info("%ld relocations\n", atomic_long_read(&relocations));
}
