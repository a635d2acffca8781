// SPDX-License-Identifier: GPL-2.0
/*
 * Adds up the time in which the guest's one CPU is halted, since the clock jumps over that.
 *
 * The kernel's own figure will not do: 7.3 counts a short sleep in whole ticks, and takes a softirq
 * that interrupts the halt for idle time. RCU's callbacks run in those.
 */

#include <linux/ktime.h>
#include <linux/string.h>
#include <linux/tracepoint.h>

#include "matrix.h"

#define IDLE_EXIT	UINT_MAX	/* cpu_idle's state when the halt ends */

static u64 idle_ns;
static u64 halted_at;	/* 0 while the CPU works */

static void end_halt(void)
{
	if (halted_at)
		WRITE_ONCE(idle_ns, idle_ns + ktime_get_ns() - halted_at);
	halted_at = 0;
}

static void on_cpu_idle(void *data, unsigned int state, unsigned int cpu)
{
	if (state == IDLE_EXIT)
		end_halt();
	else
		halted_at = ktime_get_ns();
}

static void on_softirq(void *data, unsigned int vector)
{
	end_halt();
}

static struct probe {
	const char *name;
	void *function;
	struct tracepoint *attached;
} probes[] = {
	{ "cpu_idle", on_cpu_idle },
	{ "softirq_entry", on_softirq },
};

static void attach(struct tracepoint *tracepoint, void *data)
{
	struct probe *probe = data;

	if (!strcmp(tracepoint->name, probe->name) &&
	    !tracepoint_probe_register(tracepoint, probe->function, NULL))
		probe->attached = tracepoint;
}

/* Returns false if the kernel lacks the tracepoints. Call matrix_idle_stop() either way. */
bool matrix_idle_start(void)
{
	if (!IS_ENABLED(CONFIG_TRACEPOINTS))
		return false;
	for (int i = 0; i < ARRAY_SIZE(probes); i++) {
		for_each_kernel_tracepoint(attach, &probes[i]);
		if (!probes[i].attached)
			return false;
	}
	return true;
}

void matrix_idle_stop(void)
{
	if (!IS_ENABLED(CONFIG_TRACEPOINTS))
		return;
	for (int i = 0; i < ARRAY_SIZE(probes); i++)
		if (probes[i].attached)
			tracepoint_probe_unregister(probes[i].attached, probes[i].function, NULL);
	tracepoint_synchronize_unregister();
}

u64 matrix_idle_ns(void)
{
	return READ_ONCE(idle_ns);
}
