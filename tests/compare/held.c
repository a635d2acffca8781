// SPDX-License-Identifier: GPL-2.0
/* A cache that stays between commands, so that the script can act on the machine around it. */

#include <linux/list.h>
#include <linux/sched.h>
#include <linux/spinlock.h>

#include "compare.h"
#include "core/compat.h"

static struct pool pool;
static struct shrinker *shrinker;

/* The live objects, oldest first. Each starts with its link. */
static LIST_HEAD(objects);
static DEFINE_SPINLOCK(objects_lock);
static unsigned long nr_objects;

static int add_object(void)
{
	struct list_head *obj = pool_alloc(&pool, GFP_KERNEL);

	if (!obj)
		return -ENOMEM;
	spin_lock(&objects_lock);
	list_add_tail(obj, &objects);
	nr_objects++;
	spin_unlock(&objects_lock);
	cond_resched();
	return 0;
}

static unsigned long free_oldest(unsigned long n)
{
	unsigned long freed;

	for (freed = 0; freed < n; freed++) {
		struct list_head *obj = NULL;

		spin_lock(&objects_lock);
		if (nr_objects) {
			nr_objects--;
			obj = objects.next;
			list_del(obj);
		}
		spin_unlock(&objects_lock);
		if (!obj)
			break;
		pool_free(&pool, obj);
		cond_resched();
	}
	return freed;
}

static unsigned long count_objects(struct shrinker *unused, struct shrink_control *sc)
{
	return READ_ONCE(nr_objects);
}

static unsigned long scan_objects(struct shrinker *unused, struct shrink_control *sc)
{
	return free_oldest(sc->nr_to_scan);
}

static int open_pool(struct job *job)
{
	int err;

	if (pool.ops)
		return -EEXIST;
	pool = job->pool;
	err = pool_create(&pool);
	if (err)
		pool.ops = NULL;
	return err;
}

/* Make the cache, and allocate N objects. */
static int hold(struct job *job)
{
	int err = open_pool(job);

	while (!err && nr_objects < job->n)
		err = add_object();
	return err;
}

/*
 * Make the cache, and allocate until N MiB are free, beside the per-CPU lists: the OOM killer may
 * run while another CPU's is long. Gives the objects, and the MiB that they took.
 */
static int fill(struct job *job)
{
	long used_before = pages_used_at_rest();
	int err = open_pool(job);

	while (!err && (nr_objects % 64 || pages_in_buddy() > PAGES(job->n)))
		err = add_object();
	job->results[0] = nr_objects;
	job->results[1] = (pages_used() - used_before) / PAGES(1);
	return err;
}

/* Make the cache, allocate N objects, and free them in random order. */
static int scatter(struct job *job)
{
	struct burst burst;
	int err = open_pool(job) ?: burst_init(&burst, &pool, job->n);

	if (err)
		return err;
	err = burst_fill(&burst);
	burst_shuffle(&burst);
	burst_end(&burst);
	return err;
}

/* Allocate an object and free it by RCU, N times. */
static int retire(struct job *job)
{
	for (unsigned long i = 0; pool.ops && i < job->n; i++) {
		struct retiree *obj = pool_alloc(&pool, GFP_KERNEL);

		if (!obj)
			return -ENOMEM;
		pool.ops->free_rcu(&pool, obj);
		cond_resched();
	}
	return pool.ops ? 0 : -ENODEV;
}

/* From now on reclaim may free the objects, through a shrinker such as any client would have. */
static int offer(struct job *job)
{
	static const struct shrinker ops = {
		.count_objects = count_objects,
		.scan_objects = scan_objects,
		.seeks = DEFAULT_SEEKS,
	};

	if (shrinker)
		return -EEXIST;
	shrinker = objpool_shrinker_start(&ops, NULL);
	return shrinker ? 0 : -ENOMEM;
}

/* Free the objects. Gives how many there were. */
static int release(struct job *job)
{
	job->results[0] = free_oldest(ULONG_MAX);
	return 0;
}

void held_end(void)
{
	if (shrinker)
		objpool_shrinker_stop(shrinker);
	shrinker = NULL;
	free_oldest(ULONG_MAX);
	if (pool.ops)
		pool_destroy(&pool);
	pool.ops = NULL;
}

/* Gives the KiB that came back. */
static int destroy(struct job *job)
{
	long used_before = pages_used();

	held_end();
	job->results[0] = KIB(used_before - pages_used());
	return 0;
}

const struct load held_loads[] = {
	{ "hold", hold },
	{ "fill", fill },
	{ "scatter", scatter },
	{ "retire", retire },
	{ "offer", offer },
	{ "release", release },
	{ "destroy", destroy },
	{}
};
