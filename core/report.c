// SPDX-License-Identifier: GPL-2.0
/*
 * Telling people about misuse and leaks. A report is not a WARN: the mistake was
 * contained, and panic_on_warn should not take the machine down for it.
 */

#include <linux/kallsyms.h>
#include <linux/seq_file.h>
#include <linux/stacktrace.h>

#include "internal.h"

/* Frames of our own that may lie between the call site and here. */
#define OWN_FRAMES	8

/* Record the stack from the return address @ip up, or from here if @ip is 0. */
void objpool_stack_save(struct objpool_stack *stack, unsigned long ip)
{
	unsigned long frames[OWN_FRAMES + OBJPOOL_FRAMES] = {};
	unsigned int first = 0;

#ifdef CONFIG_STACKTRACE
	/* That unwinder warns when an NMI has landed in the middle of a task switch. */
	if (!in_nmi() || !IS_ENABLED(CONFIG_UNWINDER_FRAME_POINTER))
		stack_trace_save(frames, ARRAY_SIZE(frames), 1);
#endif
	while (ip && first < OWN_FRAMES && frames[first] != ip)
		first++;

	stack->pid = current->pid;
	stack->cpu = raw_smp_processor_id();
	memcpy(stack->frames, frames + first, sizeof(stack->frames));
	if (ip)
		stack->frames[0] = ip;
}

/* To @m, or without one to the log. */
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

/* Where there is no symbol, as after a module has gone, %pS shows the bare address. */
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

static void print_stack(const char *what, const struct objpool_stack *stack)
{
	if (!stack->frames[0])
		return;
	print_line(NULL, "%s by pid %d on CPU %d:", what, stack->pid, stack->cpu);
	print_frames(NULL, stack);
}

/* Count an error, and log it with the stacks of @track, if any, and of the caller at @ip. */
void objpool_report(struct objpool_cache *cache, const struct objpool_track *track,
		    unsigned long ip, const char *fmt, ...)
{
	struct va_format mistake = { .fmt = fmt };
	struct objpool_stack here;
	va_list args;

	atomic64_inc(&cache->errors);
	if (!___ratelimit(&cache->ratelimit, KBUILD_MODNAME))
		return;

	va_start(args, fmt);
	mistake.va = &args;
	pr_err("%s: %pV\n", cache->name, &mistake);
	va_end(args);

	objpool_stack_save(&here, ip);
	print_stack("found", &here);
	if (track) {
		print_stack("allocated", &track->alloc);
		print_stack("freed", &track->free);
	}
}

void objpool_report_double_free(struct objpool_cache *cache, const void *obj)
{
	objpool_report(cache, NULL, 0, "double free of %p", obj);
}

/* Count the live objects of the lowest call site above @after, and copy the stack of one. */
static unsigned long next_site(struct objpool_cache *cache, unsigned long after,
			       struct objpool_stack *site)
{
	struct objpool_slab *slab;
	unsigned long count = 0;

	objpool_for_each_slab(slab, cache) {
		for (unsigned int slot = 0; slot < slab->slots; slot++) {
			struct objpool_track *track = &slab->tracks[slot];
			unsigned long ip = READ_ONCE(track->alloc.frames[0]);

			if (atomic_read(&track->state) != OBJPOOL_LIVE || ip <= after)
				continue;
			if (!count || ip < site->frames[0]) {
				*site = track->alloc;
				site->frames[0] = ip;
				count = 0;
			}
			count += ip == site->frames[0];
		}
	}
	return count;
}

/* Mutex held. In debug mode, list the live objects by call site, to @m or to the log. */
void objpool_report_sites(struct objpool_cache *cache, struct seq_file *m)
{
	struct objpool_stack site = {};
	unsigned long count;

	if (!(cache->args.flags & OBJPOOL_DEBUG))
		return;
	while ((count = next_site(cache, site.frames[0], &site))) {
		print_line(m, "%lu live, allocated at:", count);
		print_frames(m, &site);
	}
}
