// SPDX-License-Identifier: GPL-2.0
/* Moves a case between CPUs, and runs threads beside it. */

#include <linux/completion.h>
#include <linux/sched/task.h>

#include "../harness.h"

struct job {
	struct task_struct *task;
	void (*fn)(void *arg);
	void *arg;
	struct completion started, done;
};

static void need_cpu(struct kunit *test, unsigned int cpu)
{
	if (cpu >= nr_cpu_ids || !cpu_online(cpu))
		kunit_skip(test, "needs CPU %u", cpu);
}

void need_cpus(struct kunit *test)
{
	for (unsigned int cpu = 0; cpu < TEST_CPUS; cpu++)
		need_cpu(test, cpu);
}

void move_to(struct kunit *test, unsigned int cpu)
{
	need_cpu(test, cpu);
	KUNIT_ASSERT_EQ(test, set_cpus_allowed_ptr(current, cpumask_of(cpu)), 0);
}

static int job_main(void *arg)
{
	struct job *job = arg;

	complete(&job->started);
	job->fn(job->arg);
	complete_all(&job->done);
	return 0;
}

static void reap(void *arg)
{
	struct job *job = arg;

	kthread_stop_put(job->task);
}

struct job *job_start(struct kunit *test, unsigned int cpu, void (*fn)(void *arg), void *arg)
{
	struct job *job = scratch(test, sizeof(*job));

	need_cpu(test, cpu);
	job->fn = fn;
	job->arg = arg;
	init_completion(&job->started);
	init_completion(&job->done);
	job->task = kthread_create(job_main, job, "objpool_job/%u", cpu);
	KUNIT_ASSERT_NOT_ERR_OR_NULL(test, job->task);
	get_task_struct(job->task);
	kthread_bind(job->task, cpu);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, reap, job), 0);
	wake_up_process(job->task);
	wait_for_completion(&job->started);
	return job;
}

bool job_done(struct job *job)
{
	return completion_done(&job->done);
}

unsigned long job_switches(struct job *job)
{
	return READ_ONCE(job->task->nvcsw) + READ_ONCE(job->task->nivcsw);
}

bool job_blocks(struct job *job)
{
	if (!eventually(!task_is_running(job->task)))
		return false;
	linger();
	return !job_done(job);
}

/* The newline gets the message out even if the job then hangs the cleanup. */
void job_join(struct kunit *test, struct job *job)
{
	KUNIT_ASSERT_TRUE_MSG(test, wait_for_completion_timeout(&job->done, PATIENCE),
			      "%ps is stuck\n", job->fn);
}

void job_stop(struct kunit *test, struct job *job)
{
	kunit_release_action(test, reap, job);
}

struct race {
	void (*fn)(void *arg);
	void *arg;
	struct completion go;
};

static unsigned long race_end;

bool keep_racing(unsigned int round)
{
	return round < 8 || (round < 5000 && time_before(jiffies, race_end));
}

static void racer(void *arg)
{
	struct race *race = arg;

	await(&race->go);
	race->fn(race->arg);
}

void race(struct kunit *test, void (*fn)(void *arg), void *arg)
{
	struct race *race = scratch(test, sizeof(*race));
	struct job *jobs[TEST_CPUS];

	need_cpus(test);
	race->fn = fn;
	race->arg = arg;
	init_completion(&race->go);
	for (unsigned int cpu = 0; cpu < TEST_CPUS; cpu++)
		jobs[cpu] = job_start(test, cpu, racer, race);
	race_end = jiffies + HZ;
	complete_all(&race->go);
	for (unsigned int cpu = 0; cpu < TEST_CPUS; cpu++)
		job_join(test, jobs[cpu]);
}

static void read_section(void *inside)
{
	unsigned long end = jiffies + 15 * HZ;	/* short of a stall warning */

	rcu_read_lock();
	complete(inside);
	while (!kthread_should_stop() && time_before(jiffies, end))
		cpu_relax();
	rcu_read_unlock();
}

struct job *reader_start(struct kunit *test, unsigned int cpu)
{
	struct completion *inside = scratch(test, sizeof(*inside));
	struct job *job;

	init_completion(inside);
	job = job_start(test, cpu, read_section, inside);
	wait_for_completion(inside);
	return job;
}

void destroy_job(void *cache)
{
	objpool_cache_destroy(cache);
}

void shrink_job(void *cache)
{
	objpool_cache_shrink(cache);
}

static void request_job(void *arg)
{
	struct request *req = arg;

	if (req->n > 1)
		req->granted = objpool_cache_alloc_bulk(req->cache, req->gfp, req->n, req->objs);
	else
		req->granted = take_up_to(req->cache, req->gfp, req->objs, 1);
}

struct request *request_on(struct kunit *test, unsigned int cpu, struct objpool_cache *cache,
			   gfp_t gfp, size_t n)
{
	struct request *req = scratch(test, struct_size(req, objs, n));

	req->cache = cache;
	req->gfp = gfp;
	req->n = n;
	req->job = job_start(test, cpu, request_job, req);
	return req;
}
