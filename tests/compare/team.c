// SPDX-License-Identifier: GPL-2.0
/* Kernel threads that are made beforehand and ended afterwards, so that neither is measured. */

#include <linux/kthread.h>
#include <linux/slab.h>

#include "compare.h"

static int member(void *data)
{
	struct team *team = data;

	team->work(team);
	if (atomic_dec_and_test(&team->working))
		complete_all(&team->done);

	for (;;) {
		set_current_state(TASK_IDLE);
		if (kthread_should_stop())
			break;
		schedule();
	}
	__set_current_state(TASK_RUNNING);
	return 0;
}

/* The threads are dealt out to the CPUs. */
int team_create(struct team *team, unsigned int size, void (*work)(struct team *team))
{
	team->work = work;
	atomic_set(&team->working, size);
	init_completion(&team->done);
	team->tasks = kcalloc(size, sizeof(*team->tasks), GFP_KERNEL);
	if (!team->tasks)
		return -ENOMEM;

	for (team->size = 0; team->size < size; team->size++) {
		struct task_struct *task = kthread_create(member, team, "compare/%u", team->size);

		if (IS_ERR(task)) {
			team_end(team);
			return PTR_ERR(task);
		}
		kthread_bind(task, cpumask_local_spread(team->size, NUMA_NO_NODE));
		team->tasks[team->size] = task;
	}
	return 0;
}

void team_start(struct team *team)
{
	for (unsigned int i = 0; i < team->size; i++)
		wake_up_process(team->tasks[i]);
}

/* A team that was started must be done. */
void team_end(struct team *team)
{
	while (team->size)
		kthread_stop(team->tasks[--team->size]);
	kfree(team->tasks);
}
