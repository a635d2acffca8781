// SPDX-License-Identifier: GPL-2.0
/*
 * Getting the handler of pending work run.
 *
 * A caller that has interrupts off may be an NMI or hold a runqueue's lock, so it can neither
 * wake a task nor queue work. It queues an irq_work, which can do both. With interrupts on, that
 * irq_work would run at once, so the caller runs the handler itself and saves the interrupt.
 *
 * tests/ordering/ has a Spin model of this protocol against objpool_pending_stop().
 */

#include <linux/cpumask.h>
#include <linux/hardirq.h>
#include <linux/rcupdate.h>
#include <linux/smp.h>

#include "pending.h"

static void run_in_irq_work(struct irq_work *work)
{
	struct objpool_pending *pending = container_of(work, struct objpool_pending, irq_work);

	if (!test_bit(OBJPOOL_PENDING_STOPPED, &pending->state))
		pending->handler(pending);
	atomic_dec(&pending->runs);
}

/*
 * An irq_work that has begun to run can be queued again, and may then run on two CPUs at once.
 * irq_work_sync() does not allow for that, so objpool_pending_stop() must be told.
 */
static void queue_irq_work(struct objpool_pending *pending)
{
	/* If a run has just ended its count, we must see it busy: pending-overlap.litmus. */
	bool running = atomic_inc_return(&pending->runs) > 1;

	running |= irq_work_is_busy(&pending->irq_work);
	if (!irq_work_queue(&pending->irq_work))
		atomic_dec(&pending->runs);
	else if (running)
		set_bit(OBJPOOL_PENDING_OVERLAPPED, &pending->state);
}

void objpool_pending_init(struct objpool_pending *pending,
			  void (*handler)(struct objpool_pending *pending))
{
	/* On PREEMPT_RT, irq_work_sync() of any other kind may wait for a grace period. */
	pending->irq_work = IRQ_WORK_INIT_HARD(run_in_irq_work);
	pending->handler = handler;
}

/*
 * Keep the handler from starting again, and wait for any run of it in the irq_work. A worker that
 * runs the handler itself is not waited for: the caller cancels the workers afterwards.
 */
void objpool_pending_stop(struct objpool_pending *pending)
{
	set_bit(OBJPOOL_PENDING_STOPPED, &pending->state);
	/*
	 * Either the irq_work sees the bit, or we see that the irq_work is busy. Pairs with the
	 * barrier that irq_work_single() has before it calls the function: pending-stop.litmus.
	 */
	smp_mb__after_atomic();
	irq_work_sync(&pending->irq_work);
	/*
	 * Of two runs at once, irq_work_sync() has waited only for the one that ended first. The
	 * other has interrupts off, so a grace period outlasts it. The bit stays set, because a
	 * worker may queue the irq_work once more, and an older run may then clear its busy flag.
	 */
	if (test_bit(OBJPOOL_PENDING_OVERLAPPED, &pending->state))
		synchronize_rcu();
}

/* Note that the handler has something to do. Any lock may be held. */
void objpool_need_handler(struct objpool_pending *pending)
{
	/*
	 * Any CPU may see the bit and run the handler, and must then see what the handler is
	 * needed for. Pairs with claim_handler(): pending-handler.litmus.
	 */
	smp_mb__before_atomic();
	set_bit(OBJPOOL_PENDING_HANDLER, &pending->state);
}

/* Return true if the caller is the one to have the handler run. */
static bool claim_handler(struct objpool_pending *pending)
{
	unsigned int cpu = raw_smp_processor_id();

	/*
	 * A CPU on its way down runs its irq_work one last time. An irq_work that is queued during
	 * or after that is stranded, and blocks all later ones when the CPU returns. So we leave
	 * the bit set, for the hotplug callback to find.
	 */
	if (unlikely(cpu_dying(cpu) && !cpu_online(cpu)))
		return false;
	/* Pairs with objpool_need_handler(): pending-handler.litmus. */
	return test_and_clear_bit(OBJPOOL_PENDING_HANDLER, &pending->state) &&
	       !test_bit(OBJPOOL_PENDING_STOPPED, &pending->state);
}

void __objpool_run_pending(struct objpool_pending *pending)
{
	if (!claim_handler(pending))
		return;
	if (irqs_disabled() || in_nmi())
		queue_irq_work(pending);
	else
		pending->handler(pending);
}

/*
 * As objpool_run_pending(), but always through the irq_work. This is for code that the handler
 * itself may have called, and that would otherwise recurse.
 */
void objpool_queue_pending(struct objpool_pending *pending)
{
	if (claim_handler(pending))
		queue_irq_work(pending);
}

/*
 * Ask for @work, after changing the state that its worker will look at.
 *
 * If the bit is set already, we count on the worker that is on its way. That worker clears the bit
 * before it looks. So if the state is under a lock, either it sees our change or we see the bit
 * clear. For state without a lock, use objpool_set_pending_mb().
 */
void objpool_set_pending(struct objpool_pending *pending, enum objpool_work work)
{
	if (!test_bit(work, &pending->ignored) && !objpool_is_pending(pending, work) &&
	    !test_and_set_bit(work, &pending->state))
		objpool_need_handler(pending);
}

void objpool_set_pending_mb(struct objpool_pending *pending, enum objpool_work work)
{
	/* Pairs with objpool_clear_pending(): pending-work.litmus. */
	smp_mb();
	objpool_set_pending(pending, work);
}

/* For a worker, before it looks at what there is to do. */
void objpool_clear_pending(struct objpool_pending *pending, enum objpool_work work)
{
	clear_bit(work, &pending->state);
	/* Pairs with objpool_set_pending_mb(): pending-work.litmus. */
	smp_mb__after_atomic();
}
