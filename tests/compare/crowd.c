// SPDX-License-Identifier: GPL-2.0
/* Many pools at once. They stay until "disperse". */

#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/math64.h>
#include <linux/rcupdate.h>
#include <linux/workqueue.h>

#include "compare.h"

#define MOST_MEMBERS	10000
#define ENOUGH_PAGES	PAGES(64)	/* to know what one pool weighs */
#define USE_OBJECTS	100

struct member {
	struct pool pool;
	void *obj;
};

static struct member members[MOST_MEMBERS];
static unsigned int nr_members;
static struct task_struct *user;

static int add_member(const struct job *job, bool with_object)
{
	struct member *member = &members[nr_members];
	int err;

	if (nr_members == MOST_MEMBERS || user)
		return -EBUSY;
	member->pool = job->pool;
	err = pool_create(&member->pool);
	if (err)
		return err;
	nr_members++;
	member->obj = with_object ? pool_alloc(&member->pool, GFP_KERNEL) : NULL;
	cond_resched();
	return 0;
}

/* Add N pools, each with one live object. */
static int gather(struct job *job)
{
	int err = 0;

	for (unsigned long i = 0; !err && i < job->n; i++)
		err = add_member(job, true);
	return err;
}

static int weigh_members(struct job *job, bool with_object)
{
	long used_before = pages_used_at_rest(), made;

	for (made = 0; made < job->n && pages_used() - used_before < ENOUGH_PAGES; made++) {
		int err = add_member(job, with_object);

		if (err)
			return err;
	}
	if (!made)
		return -EINVAL;
	job->results[0] = (pages_used_at_rest() - used_before) * (long)PAGE_SIZE / made;
	return 0;
}

/* Add up to N pools. Gives the bytes for each. */
static int weigh_unused(struct job *job)
{
	return weigh_members(job, false);
}

/* The same, with one live object in each. */
static int weigh_used(struct job *job)
{
	return weigh_members(job, true);
}

static void use_briefly(struct work_struct *work)
{
	void *objs[USE_OBJECTS];

	for (struct member *member = members; member < members + nr_members; member++) {
		for (int i = 0; i < USE_OBJECTS; i++)
			objs[i] = pool_alloc(&member->pool, GFP_KERNEL);
		for (int i = 0; i < USE_OBJECTS; i++)
			if (objs[i])
				pool_free(&member->pool, objs[i]);
		cond_resched();
	}
}

/* Use the caches on every CPU, then shrink each. Gives the nanoseconds for one, waits included. */
static int shrink_each(struct job *job)
{
	static DECLARE_WORK(work, use_briefly);
	u64 start;
	int cpu;

	if (!nr_members)
		return -ENODEV;
	for_each_online_cpu(cpu) {
		schedule_work_on(cpu, &work);
		flush_work(&work);
	}
	start = ktime_get_ns();
	for (struct member *member = members; member < members + nr_members; member++)
		member->pool.ops->shrink(&member->pool);
	job->results[0] = div_u64(ktime_get_ns() - start, nr_members);
	return 0;
}

static int use_lightly(void *unused)
{
	while (!kthread_should_stop()) {
		for (struct member *member = members; member < members + nr_members; member++) {
			pool_touch(&member->pool);
			cond_resched();
		}
		schedule_timeout_idle(HZ);
	}
	return 0;
}

/* From now on, a thread uses each pool once a second. */
static int stir(struct job *job)
{
	struct task_struct *task;

	if (user)
		return -EEXIST;
	task = kthread_run(use_lightly, NULL, "compare");
	if (IS_ERR(task))
		return PTR_ERR(task);
	user = task;
	return 0;
}

void crowd_end(void)
{
	if (user)
		kthread_stop(user);
	user = NULL;
	while (nr_members) {
		struct member *member = &members[--nr_members];

		if (member->obj)
			pool_free(&member->pool, member->obj);
		pool_destroy(&member->pool);
		cond_resched();
	}
}

static int disperse(struct job *job)
{
	crowd_end();
	return 0;
}

/* Make N pools, use each, and destroy them. Gives the nanoseconds for all, waits included. */
static int come_and_go(struct job *job)
{
	u64 start = ktime_get_ns();
	int err = gather(job);

	crowd_end();
	job->results[0] = ktime_get_ns() - start;
	return err;
}

const struct load crowd_loads[] = {
	{ "gather", gather },
	{ "weigh-unused", weigh_unused },
	{ "weigh-used", weigh_used },
	{ "shrink-each", shrink_each },
	{ "stir", stir },
	{ "disperse", disperse },
	{ "come-and-go", come_and_go },
	{}
};
