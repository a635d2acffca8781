// SPDX-License-Identifier: GPL-2.0
/*
 * One run of the torture test. Loading the module starts it, and the parameter
 * "state" goes from "running" to "passed" or "failed".
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/module.h>

#include "torture.h"

static unsigned long long seed = 1;
module_param(seed, ullong, 0444);
MODULE_PARM_DESC(seed, "Fixes each thread's and each interrupt's choices");

static unsigned long long ops = 1000000;
module_param(ops, ullong, 0444);
MODULE_PARM_DESC(ops, "Run until this many objects have been allocated or freed");

static unsigned long long irqs = 10000;
module_param(irqs, ullong, 0444);
MODULE_PARM_DESC(irqs, "... and this many softirqs, hard IRQs and NMIs have taken part");

static unsigned long rounds = 3;
module_param(rounds, ulong, 0444);
MODULE_PARM_DESC(rounds, "... and each disturbance and callback has come this many times");

static struct task_struct *conductor;
static atomic_t failures;
static char first_failure[160];
static bool have_failure, over, finished;

static int state_get(char *buffer, const struct kernel_param *kp)
{
	/* Pairs with torture_fail(). After a failure the run may never manage to finish. */
	if (smp_load_acquire(&have_failure))
		return sysfs_emit(buffer, "failed: %s\n", first_failure);
	return sysfs_emit(buffer, "%s\n", READ_ONCE(finished) ? "passed" : "running");
}

static int state_set(const char *value, const struct kernel_param *kp)
{
	return -EPERM;
}

static const struct kernel_param_ops state_ops = { .get = state_get, .set = state_set };
module_param_cb(state, &state_ops, NULL, 0444);
MODULE_PARM_DESC(state, "running, passed, or failed and why");

void torture_seed(struct rnd_state *rnd, unsigned int stream)
{
	int i;

	prandom_seed_state(rnd, seed * 1000003 + stream);
	/* Neighbouring seeds start out alike. */
	for (i = 0; i < 16; i++)
		prandom_u32_state(rnd);
}

/* Any context. Only the first failure is kept, since the rest follow from it. */
void torture_fail(const char *fmt, ...)
{
	va_list args;

	if (atomic_xchg(&failures, 1))
		return;
	va_start(args, fmt);
	vsnprintf(first_failure, sizeof(first_failure), fmt, args);
	va_end(args);
	pr_err("seed %llu failed: %s\n", seed, first_failure);
	/* Publishes the text to state_get(). */
	smp_store_release(&have_failure, true);
}

/* All stop at once, or on a slow kernel those that go on would starve the one that we wait for. */
bool torture_is_over(void)
{
	return READ_ONCE(over) || atomic_read(&failures);
}

void idle_until_stopped(void)
{
	while (!kthread_should_stop())
		schedule_timeout_idle(HZ);
}

static bool enough(void)
{
	struct progress p;

	actors_progress(&p);
	callbacks_progress(&p);
	return p.ops >= ops && chaos_rounds() >= rounds &&
	       min(p.turns[IN_RECLAIM], p.turns[IN_CALLBACK]) >= rounds &&
	       p.turns[IN_SOFTIRQ] + p.turns[IN_HARDIRQ] + p.turns[IN_NMI] >= irqs;
}

static void print_progress(void)
{
	struct progress p;

	actors_progress(&p);
	callbacks_progress(&p);
	pr_info("%llu operations, %llu softirqs, %llu hard IRQs, %llu NMIs, %llu collisions\n",
		p.ops, p.turns[IN_SOFTIRQ], p.turns[IN_HARDIRQ], p.turns[IN_NMI], p.collisions);
	pr_info("%llu visits by a shrinker, %llu by an RCU callback\n", p.turns[IN_RECLAIM],
		p.turns[IN_CALLBACK]);
	chaos_print();
}

static void watch(void)
{
	unsigned long next = jiffies + 30 * HZ;

	while (!enough() && !torture_is_over() && !kthread_should_stop()) {
		msleep(50);
		if (time_after(jiffies, next)) {
			print_progress();
			next = jiffies + 30 * HZ;
		}
	}
}

static int conduct(void *unused)
{
	unsigned long pages = objpool_pages_held();
	int err;

	hog_start();
	/* Each stop function copes with a start that failed, or never came. */
	err = pools_start() ?: actors_start() ?: callbacks_start() ?: chaos_start();
	if (err)
		torture_fail("cannot start: error %d", err);
	watch();
	WRITE_ONCE(over, true);
	/* In a famine, a debug kernel can take minutes over one disturbance. */
	hog_retire();
	chaos_stop();
	hog_stop();
	callbacks_stop();
	pools_close();
	actors_stop();
	pools_stop();

	print_progress();
	if (objpool_pages_held() != pages)
		torture_fail("%ld pages did not come back", objpool_pages_held() - pages);
	WRITE_ONCE(finished, true);
	idle_until_stopped();
	return 0;
}

static int __init torture_init(void)
{
	conductor = kthread_run(conduct, NULL, "torture");
	return PTR_ERR_OR_ZERO(conductor);
}
module_init(torture_init);

static void __exit torture_exit(void)
{
	kthread_stop(conductor);
}
module_exit(torture_exit);

MODULE_DESCRIPTION("Torture test of objpool");
MODULE_LICENSE("GPL");
