// SPDX-License-Identifier: GPL-2.0
/*
 * Any context: a tracer that allocates its events in NMI.
 *
 * It interrupts each CPU in turn, and the handler records what was running
 * there. On x86 the interrupt is an NMI. Other architectures let no module send
 * one, so there it is an ordinary IPI. A profiler would call record() from a
 * perf counter's overflow handler instead.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/cpu.h>
#include <linux/llist.h>
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/smp.h>

#include "objpool.h"

#define ROUNDS 100

struct tracer_event {
	struct llist_node link;
	unsigned int cpu;
	pid_t pid;
	bool in_nmi;
};

static struct objpool_cache *event_cache;
static LLIST_HEAD(events);
static atomic_t dropped;

static void record(void *unused)
{
	struct tracer_event *event = objpool_cache_alloc(event_cache, OBJPOOL_GFP_ANY);

	/* An NMI cannot wait for the code that it interrupted, so even a reserve may fail it. */
	if (!event) {
		atomic_inc(&dropped);
		return;
	}
	event->cpu = smp_processor_id();
	event->pid = current->pid;
	event->in_nmi = in_nmi();
	llist_add(&event->link, &events);
}

#ifdef CONFIG_X86_LOCAL_APIC
#include <asm/apic.h>
#include <asm/nmi.h>

/* The CPU that owes us an event, or -1. Any other NMI is not ours. */
static int target = -1;

static int handle_nmi(unsigned int type, struct pt_regs *regs)
{
	if (READ_ONCE(target) != smp_processor_id())
		return NMI_DONE;
	record(NULL);
	/* Publishes the event; pairs with the acquire in interrupt(). */
	smp_store_release(&target, -1);
	return NMI_HANDLED;
}

static int tracer_start(void)
{
	return register_nmi_handler(NMI_LOCAL, handle_nmi, 0, KBUILD_MODNAME);
}

static void tracer_stop(void)
{
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
}

static void interrupt(unsigned int cpu)
{
	preempt_disable();
	/* Orders the store before the NMI, and so before the load in handle_nmi(). */
	smp_store_mb(target, cpu);
	apic->send_IPI_mask(cpumask_of(cpu), NMI_VECTOR);
	/* Pairs with the release in handle_nmi(). */
	smp_cond_load_acquire(&target, VAL < 0);
	preempt_enable();
}
#else
static int tracer_start(void)
{
	return 0;
}

static void tracer_stop(void)
{
}

static void interrupt(unsigned int cpu)
{
	smp_call_function_single(cpu, record, NULL, true);
}
#endif

static int trace(void)
{
	unsigned int sent = 0, kept = 0, nmis = 0, idle = 0;
	struct tracer_event *event, *next;
	unsigned int round, cpu;

	for (round = 0; round < ROUNDS; round++) {
		cpus_read_lock();
		for_each_online_cpu(cpu) {
			interrupt(cpu);
			sent++;
		}
		cpus_read_unlock();

		llist_for_each_entry_safe(event, next, llist_del_all(&events), link) {
			pr_debug("CPU %u was running pid %d\n", event->cpu, event->pid);
			kept++;
			nmis += event->in_nmi;
			idle += !event->pid;
			objpool_cache_free(event_cache, event);
		}
		cond_resched();
	}

	pr_info("%u events, %u in NMI, %u of an idle CPU, %d dropped\n", kept, nmis, idle,
		atomic_read(&dropped));
	return kept + atomic_read(&dropped) == sent ? 0 : -EIO;
}

static void tracer_exit(void)
{
	objpool_cache_destroy(event_cache);
}

static int __init tracer_init(void)
{
	/* OBJPOOL_GFP_ANY uses only memory that the cache has, so start it with some. */
	struct objpool_cache_args args = { .reserve = 16 * num_possible_cpus() };
	int err;

	event_cache = OBJPOOL_CACHE(tracer_event, &args);
	if (!event_cache)
		return -ENOMEM;

	err = tracer_start();
	if (!err) {
		err = trace();
		tracer_stop();
	}
	if (err)
		tracer_exit();
	return err;
}

module_init(tracer_init);
module_exit(tracer_exit);
MODULE_DESCRIPTION("objpool sample: a tracer that allocates in NMI");
MODULE_LICENSE("GPL");
