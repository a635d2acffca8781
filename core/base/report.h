/* SPDX-License-Identifier: GPL-2.0 */
/* Telling people about misuse. */
#ifndef OBJPOOL_REPORT_H
#define OBJPOOL_REPORT_H

#include <linux/atomic.h>
#include <linux/percpu.h>
#include <linux/ratelimit_types.h>
#include <linux/types.h>

#undef pr_fmt
#define pr_fmt(fmt) "objpool: " fmt	/* for objpool.c, KBUILD_MODNAME is objpool_main */

#define OBJPOOL_FRAMES	10

struct seq_file;

struct objpool_log {
	const char *name;		/* from objpool_escape_name() */
	atomic64_t errors;
	struct ratelimit_state ratelimit;
};

/* A saved call stack. We cannot use lib/stackdepot, which locks and allocates, in NMI. */
struct objpool_stack {
	pid_t pid;
	int cpu;
	unsigned long frames[OBJPOOL_FRAMES];	/* from the call site up; the rest are 0 */
};

/* A retired object has been freed by its caller, but the free is not complete yet. */
enum objpool_track_state { OBJPOOL_FREE, OBJPOOL_LIVE, OBJPOOL_RETIRED };

/* What debug mode knows about a slot. */
struct objpool_track {
	atomic_t state;			/* an enum objpool_track_state */
	unsigned int size;		/* less than the cache's, if a heap asked for less */
	struct objpool_stack alloc, free;
};

/* This CPU found an error under a lock, and objpool_report_now() is still to log it. */
DECLARE_PER_CPU(bool, objpool_report_due);

__cold void objpool_report_now(void);
void objpool_log_init(struct objpool_log *log, const char *name);
void objpool_stack_save(struct objpool_stack *stack, unsigned long ip);
void objpool_print_site(struct seq_file *m, unsigned long count, const struct objpool_stack *site);
__printf(4, 5) __cold void objpool_report(struct objpool_log *log,
					  const struct objpool_track *track, unsigned long ip,
					  const char *fmt, ...);
__cold void objpool_report_double_free(struct objpool_log *log, const void *obj, unsigned long ip);

#endif /* OBJPOOL_REPORT_H */
