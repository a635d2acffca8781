// SPDX-License-Identifier: GPL-2.0
/* What one cache holds after a burst of N objects, and where. */

#include <linux/delay.h>
#include <linux/mm.h>

#include "compare.h"

#define ONE_IN		500
#define LINGER_SECONDS	10
#define LIGHT_USE_MS	20
#define CHURN_ROUNDS	8

static int weigh_survivors(struct job *job, struct burst *burst, long used_before)
{
	int err = burst_fill(burst);

	for (unsigned long i = 0; i < burst->count; i++)
		if (i % ONE_IN)
			burst_free_one(burst, i);
	burst->pool->ops->shrink(burst->pool);
	rcu_barrier();		/* for what the shrink has freed by RCU */
	job->results[0] = KIB(pages_used() - used_before);
	return err;
}

/* Free all but a few, and shrink. Gives the KiB held. */
static int survivors(struct job *job)
{
	return with_burst(job, job->n, weigh_survivors);
}

static int weigh_lingering(struct job *job, struct burst *burst, long used_before)
{
	int err = burst_fill(burst);
	unsigned long end;

	burst_shuffle(burst);
	burst_free(burst);
	for (end = jiffies + LINGER_SECONDS * HZ; time_before(jiffies, end); msleep(LIGHT_USE_MS))
		pool_touch(burst->pool);
	job->results[0] = KIB(pages_used() - used_before);
	return err;
}

/* Free all in random order, and go on using the cache a little. Gives the KiB held. */
static int linger(struct job *job)
{
	return with_burst(job, job->n, weigh_lingering);
}

static int weigh_churned(struct job *job, struct burst *burst, long used_before)
{
	int err = burst_fill(burst);

	for (int round = 0; !err && round < CHURN_ROUNDS; round++) {
		burst_shuffle(burst);
		for (unsigned long i = 0; i < burst->count / 2; i++)
			burst_free_one(burst, i);
		err = burst_fill(burst);
	}
	job->results[0] = KIB(pages_used() - used_before);
	return err;
}

/* Replace a random half, several times. Gives the KiB held. */
static int churn(struct job *job)
{
	return with_burst(job, job->n, weigh_churned);
}

static int count_remote(struct job *job, struct burst *burst, long used_before)
{
	unsigned long remote = 0;
	int err = burst_fill(burst);

	if (err)
		return err;
	for (unsigned long i = 0; i < burst->count; i++)
		remote += page_to_nid(virt_to_page(burst->objs[i])) != numa_node_id();
	job->results[0] = remote * 100 / burst->count;
	return 0;
}

/* Gives the percentage that is not on the node of the caller, which is bound to one CPU. */
static int remote(struct job *job)
{
	return with_burst(job, job->n, count_remote);
}

const struct load weight_loads[] = {
	{ "survivors", survivors },
	{ "linger", linger },
	{ "churn", churn },
	{ "remote", remote },
	{}
};
