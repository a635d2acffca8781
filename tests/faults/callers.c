// SPDX-License-Identifier: GPL-2.0
/* Allocations by other callers than a patient shell: interrupts, workers and waiters. */
#include <linux/delay.h>
#include <linux/freezer.h>
#include <linux/kthread.h>
#include <linux/timer.h>

#include "puppet.h"

/* As a system call would. */
static int wait_for_one(unsigned long n)
{
	return puppet_hold(objpool_cache_alloc_interruptible(puppet_cache, GFP_KERNEL)) ?
	       0 : -ERESTARTSYS;
}

static int wait_freezably(void *unused)
{
	set_freezable();
	while (wait_for_one(1))
		try_to_freeze();
	return 0;
}

/* The module must stay until the thread has its object. */
static int wait_in_thread(unsigned long n)
{
	return PTR_ERR_OR_ZERO(kthread_run(wait_freezably, NULL, "puppet_waiter"));
}

/* Get @n objects, even if a process must die for them. */
static int insist(unsigned long n)
{
	while (n--)
		if (!puppet_hold(objpool_cache_alloc(puppet_cache, GFP_KERNEL | __GFP_NOWARN)))
			return -ENOMEM;
	return 0;
}

static int alloc_nofail(unsigned long n)
{
	while (n--)
		puppet_hold(objpool_cache_alloc(puppet_cache, GFP_KERNEL | __GFP_NOFAIL));
	return 0;
}

static int alloc_by_worker(unsigned long n)
{
	while (n--)
		while (!puppet_hold(objpool_cache_alloc(puppet_cache, OBJPOOL_GFP_ANY)))
			if (msleep_interruptible(1))
				return -EINTR;
	return 0;
}

static unsigned long wanted;
static DECLARE_COMPLETION(fired);

static void alloc_atomically(struct timer_list *unused)
{
	while (wanted && puppet_hold(objpool_cache_alloc(puppet_cache, GFP_ATOMIC | __GFP_NOWARN)))
		wanted--;
	complete(&fired);
}

static int alloc_in_irq(unsigned long n)
{
	static DEFINE_TIMER(timer, alloc_atomically);

	wanted = n;
	mod_timer(&timer, jiffies);
	wait_for_completion(&fired);
	return wanted ? -ENOMEM : 0;
}

static int set_limit(unsigned long n)
{
	return objpool_cache_set_limit(puppet_cache, n);
}

static int set_reserve(unsigned long n)
{
	return objpool_cache_set_reserve(puppet_cache, n);
}

const struct command puppet_callers[] = {
	{ "wait", wait_for_one, true },
	{ "wait-in-thread", wait_in_thread, true },
	{ "insist", insist, true },
	{ "nofail", alloc_nofail, true },
	{ "alloc-by-worker", alloc_by_worker, true },
	{ "alloc-in-irq", alloc_in_irq, true },
	{ "set-limit", set_limit, true },
	{ "set-reserve", set_reserve, true },
	{}
};
