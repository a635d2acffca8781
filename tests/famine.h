/* SPDX-License-Identifier: GPL-2.0 */
/* For a test that takes all memory for a while. */
#ifndef OBJPOOL_TESTS_FAMINE_H
#define OBJPOOL_TESTS_FAMINE_H

#include <linux/delay.h>
#include <linux/oom.h>

/* Whoever else wants memory, such as a new kernel thread, is told to try again. */
static int stay_oom_killer(struct notifier_block *nb, unsigned long unused, void *freed)
{
	msleep(20);
	++*(unsigned long *)freed;
	return NOTIFY_OK;
}

/* Register this before the memory is taken, and unregister it once that is back. */
static struct notifier_block no_killing = { .notifier_call = stay_oom_killer };

#endif /* OBJPOOL_TESTS_FAMINE_H */
