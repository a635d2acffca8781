// SPDX-License-Identifier: GPL-2.0
/* Runs a function in each of the contexts that cannot sleep. */

#include <linux/completion.h>
#include <linux/smp.h>
#include <linux/timer.h>

#ifdef CONFIG_X86_LOCAL_APIC
#include <asm/apic.h>
#include <asm/nmi.h>
#endif

#include "../harness.h"

static void run_unpreemptible(struct kunit *test, void (*fn)(void *arg), void *arg)
{
	preempt_disable();
	fn(arg);
	preempt_enable();
}

static void run_with_irqs_off(struct kunit *test, void (*fn)(void *arg), void *arg)
{
	local_irq_disable();
	fn(arg);
	local_irq_enable();
}

void run_under_raw_lock(struct kunit *test, void (*fn)(void *arg), void *arg)
{
	static DEFINE_RAW_SPINLOCK(lock);

	raw_spin_lock_irq(&lock);
	fn(arg);
	raw_spin_unlock_irq(&lock);
}

struct timer_call {
	struct timer_list timer;
	void (*fn)(void *arg);
	void *arg;
	struct completion done;
};

static void timer_fired(struct timer_list *timer)
{
	struct timer_call *call = container_of(timer, struct timer_call, timer);

	call->fn(call->arg);
	complete(&call->done);
}

void run_in_softirq(struct kunit *test, void (*fn)(void *arg), void *arg)
{
	struct timer_call *call = scratch(test, sizeof(*call));

	call->fn = fn;
	call->arg = arg;
	init_completion(&call->done);
	timer_setup(&call->timer, timer_fired, TIMER_PINNED);
	mod_timer(&call->timer, jiffies);
	wait_for_completion(&call->done);
	timer_delete_sync(&call->timer);
}

void send_irq(struct kunit *test, unsigned int cpu, void (*fn)(void *arg), void *arg)
{
	KUNIT_ASSERT_EQ(test, smp_call_function_single(cpu, fn, arg, true), 0);
}

#ifdef CONFIG_X86_LOCAL_APIC

static struct {
	bool registered;
	int cpu;		/* that has yet to run @fn, or -1 */
	void (*fn)(void *arg);
	void *arg;
} nmi_call = { .cpu = -1 };

static int nmi_arrived(unsigned int type, struct pt_regs *regs)
{
	/* Pairs with the release in send_nmi(). */
	if (smp_load_acquire(&nmi_call.cpu) != smp_processor_id())
		return NMI_DONE;
	nmi_call.fn(nmi_call.arg);
	/* Pairs with the acquire in send_nmi(). */
	smp_store_release(&nmi_call.cpu, -1);
	return NMI_HANDLED;
}

static void remove_handler(void *unused)
{
	unregister_nmi_handler(NMI_LOCAL, KBUILD_MODNAME);
	nmi_call.registered = false;
}

void send_nmi(struct kunit *test, unsigned int cpu, void (*fn)(void *arg), void *arg)
{
	if (!nmi_call.registered) {
		int err = register_nmi_handler(NMI_LOCAL, nmi_arrived, 0, KBUILD_MODNAME);

		KUNIT_ASSERT_EQ(test, err, 0);
		nmi_call.registered = true;
		KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, remove_handler, NULL), 0);
	}
	nmi_call.fn = fn;
	nmi_call.arg = arg;
	/* Pairs with the acquire in nmi_arrived(). */
	smp_store_release(&nmi_call.cpu, cpu);
	preempt_disable();
	__apic_send_IPI_mask(cpumask_of(cpu), NMI_VECTOR);
	preempt_enable();
	/* Pairs with the release in nmi_arrived(). */
	smp_cond_load_acquire(&nmi_call.cpu, VAL < 0);
}

#else

void send_nmi(struct kunit *test, unsigned int cpu, void (*fn)(void *arg), void *arg)
{
	kunit_skip(test, "needs an x86 APIC to send an NMI");
}

#endif

/* An interrupt to oneself is not the real thing, so step aside and send it from there. */
static void interrupt_here(struct kunit *test, typeof(send_irq) *send, void (*fn)(void *arg),
			   void *arg)
{
	unsigned int here = raw_smp_processor_id();

	move_to(test, !here);
	send(test, here, fn, arg);
	move_to(test, here);
}

static void run_in_hardirq(struct kunit *test, void (*fn)(void *arg), void *arg)
{
	interrupt_here(test, send_irq, fn, arg);
}

void run_in_nmi(struct kunit *test, void (*fn)(void *arg), void *arg)
{
	interrupt_here(test, send_nmi, fn, arg);
}

const struct context contexts[NR_CONTEXTS] = {
	{ "preempt_off", run_unpreemptible },
	{ "irqs_off", run_with_irqs_off },
	{ "raw_spinlock", run_under_raw_lock, .raw = true },
	{ "softirq", run_in_softirq },
	{ "hardirq", run_in_hardirq, .raw = true },
	{ "nmi", run_in_nmi, .raw = true },
};
