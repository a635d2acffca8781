// SPDX-License-Identifier: GPL-2.0
/*
 * Telling people about misuse and leaks. A report is not a WARN: the mistake was
 * contained, and panic_on_warn should not take the machine down for it.
 */

#include <linux/hardirq.h>
#include <linux/ratelimit.h>
#include <linux/sched.h>
#include <linux/seq_file.h>
#include <linux/stacktrace.h>

#include "lock.h"

/* Frames of our own that may lie between the call site and here. */
#define OWN_FRAMES	8

/* @name is from objpool_escape_name(), and stays the caller's to free. */
void objpool_log_init(struct objpool_log *log, const char *name)
{
	log->name = name;
	ratelimit_default_init(&log->ratelimit);
}

/* Record the stack from the return address @ip up, or from here if @ip is 0. */
void objpool_stack_save(struct objpool_stack *stack, unsigned long ip)
{
	unsigned long frames[OWN_FRAMES + OBJPOOL_FRAMES] = {};
	unsigned int first = 0;

#ifdef CONFIG_STACKTRACE
	/* The frame pointer unwinder warns if an NMI has landed in the middle of a task switch. */
	if (!in_nmi() || !IS_ENABLED(CONFIG_UNWINDER_FRAME_POINTER))
		stack_trace_save(frames, ARRAY_SIZE(frames), 1);
#endif
	/* Skip objpool's own frames. Even if @ip is not found, it becomes the first frame below. */
	while (ip && first < OWN_FRAMES && frames[first] != ip)
		first++;

	stack->pid = current->pid;
	stack->cpu = raw_smp_processor_id();
	memcpy(stack->frames, frames + first, sizeof(stack->frames));
	if (ip)
		stack->frames[0] = ip;
}

/* Print a line to @m, or to the kernel log if @m is NULL. */
static __printf(2, 3) void print_line(struct seq_file *m, const char *fmt, ...)
{
	struct va_format line = { .fmt = fmt };
	va_list args;

	va_start(args, fmt);
	line.va = &args;
	if (m)
		seq_printf(m, "%pV\n", &line);
	else
		pr_err("  %pV\n", &line);
	va_end(args);
}

/*
 * Whether @ip has a symbol. Without one, as after its module has been unloaded, %pS would print the
 * raw address.
 */
static bool has_symbol(unsigned long ip)
{
	char start[3];

	snprintf(start, sizeof(start), "%pS", (void *)ip);
	return strcmp(start, "0x");
}

static void print_frames(struct seq_file *m, const struct objpool_stack *stack)
{
	for (int i = 0; i < OBJPOOL_FRAMES && stack->frames[i]; i++) {
		if (has_symbol(stack->frames[i]))
			print_line(m, "  %pS", (void *)stack->frames[i]);
		else
			print_line(m, "  (no symbol)");
	}
}

/* Print that @count live objects were allocated at @site: to @m, or to the log if that is NULL. */
void objpool_print_site(struct seq_file *m, unsigned long count, const struct objpool_stack *site)
{
	print_line(m, "%lu live, allocated at:", count);
	print_frames(m, site);
}

static void print_stack(const char *what, const struct objpool_stack *tracked)
{
	/* In a double free, the other free may be writing this. The log then gets mixed frames. */
	struct objpool_stack stack = data_race(*tracked);

	if (!stack.frames[0])
		return;
	print_line(NULL, "%s by pid %d on CPU %d:", what, stack.pid, stack.cpu);
	print_frames(NULL, &stack);
}

DEFINE_PER_CPU(unsigned int, objpool_ranks_held);	/* lock.h keeps it; reports wait for 0 */
DEFINE_PER_CPU(bool, objpool_report_due);
static DEFINE_PER_CPU(char[256], held_back);

/*
 * Save a report until this CPU has dropped its last lock, because printing to a console can take
 * milliseconds. There is room for one, so any more errors before then are only counted.
 */
static void hold_back(const struct objpool_log *log, struct va_format *mistake)
{
	if (!this_cpu_xchg(objpool_report_due, true))
		snprintf(*this_cpu_ptr(&held_back), sizeof(held_back), "%.128s: %pV", log->name,
			 mistake);
}

static void print_found(unsigned long ip)
{
	struct objpool_stack here;

	objpool_stack_save(&here, ip);
	print_stack("found", &here);
}

/* Called after an unlock, with interrupts off. If no lock is left, log what hold_back() saved. */
void objpool_report_now(void)
{
	if (__this_cpu_read(objpool_ranks_held) || !this_cpu_xchg(objpool_report_due, false))
		return;
	pr_err("%s\n", *this_cpu_ptr(&held_back));
	print_found(0);
}

/*
 * Count an error and log it, subject to the cache's rate limit. In any context. The log shows the
 * stack of the caller at @ip and, if there is a @track, those of the object's allocation and free.
 */
void objpool_report(struct objpool_log *log, const struct objpool_track *track,
		    unsigned long ip, const char *fmt, ...)
{
	struct va_format mistake = { .fmt = fmt };
	va_list args;

	atomic64_inc(&log->errors);
	if (!___ratelimit(&log->ratelimit, KBUILD_MODNAME))
		return;

	va_start(args, fmt);
	mistake.va = &args;
	if (this_cpu_read(objpool_ranks_held)) {
		hold_back(log, &mistake);
	} else {
		pr_err("%s: %pV\n", log->name, &mistake);
		print_found(ip);
		if (track) {
			print_stack("allocated", &track->alloc);
			print_stack("freed", &track->free);
		}
	}
	va_end(args);
}

void objpool_report_double_free(struct objpool_log *log, const void *obj, unsigned long ip)
{
	objpool_report(log, NULL, ip, "double free of %p", obj);
}
