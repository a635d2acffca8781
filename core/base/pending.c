// SPDX-License-Identifier: GPL-2.0
/*
 * With interrupts off, the caller may be an NMI or hold a runqueue's lock, so it
 * can neither wake a task nor queue work. It raises the cache's irq_work, which
 * can. With interrupts on, that would run at once, so the call runs the handler
 * itself and saves the interrupt.
 */

#include <linux/cpumask.h>
#include <linux/hardirq.h>
#include <linux/rcupdate.h>
#include <linux/smp.h>

#include "pending.h"

bool objpool_reaper_is_due;

static void run_handler(struct irq_work *work)
{
	struct objpool_pending *pending = container_of(work, struct objpool_pending, irq_work);

	if (!objpool_kick_is_stopped(pending))
		pending->handler(pending);
	atomic_dec_return(&pending->runs);
}

/* An irq_work that has begun can be queued again, and then runs on both CPUs. Note if it may. */
static void queue_handler(struct objpool_pending *pending)
{
	bool running = atomic_inc_return(&pending->runs) > 1 || irq_work_is_busy(&pending->irq_work);

	if (!irq_work_queue(&pending->irq_work))
		atomic_dec(&pending->runs);
	else if (running)
		set_bit(OBJPOOL_KICK_OVERLAPPED, &pending->state);
}

void objpool_pending_init(struct objpool_pending *pending, void (*handler)(struct objpool_pending *pending))
{
	/* Hard, because on PREEMPT_RT syncing any other kind may wait for a grace period. */
	pending->irq_work = IRQ_WORK_INIT_HARD(run_handler);
	pending->handler = handler;
}

/* The handler does not start again. This waits for the irq_work, and not for calls or workers. */
void objpool_pending_stop(struct objpool_pending *pending)
{
	set_bit(OBJPOOL_KICK_STOPPED, &pending->state);
	/* Pairs with the barrier that irq_work has before it calls the handler. */
	smp_mb__after_atomic();
	irq_work_sync(&pending->irq_work);
	/* Of two runs at once, that waits only for the first to end. Both have interrupts off. */
	if (test_and_clear_bit(OBJPOOL_KICK_OVERLAPPED, &pending->state))
		synchronize_rcu();
}

/* There is something for the handler to do. */
void objpool_need_handler(struct objpool_pending *pending)
{
	/* Any CPU may run the handler, and must see why. Pairs with __objpool_run_pending(). */
	smp_mb__before_atomic();
	set_bit(OBJPOOL_KICK_DUE, &pending->state);
}

void __objpool_run_pending(struct objpool_pending *pending)
{
	unsigned int cpu = raw_smp_processor_id();

	/*
	 * A CPU on its way down runs its irq_work one last time. Work queued during or
	 * after that is stranded, and blocks all later irq_work when the CPU returns.
	 * The pending stays due, for the hotplug callback.
	 */
	if (unlikely(cpu_dying(cpu) && !cpu_online(cpu)))
		return;
	if (!test_and_clear_bit(OBJPOOL_KICK_DUE, &pending->state) || objpool_kick_is_stopped(pending))
		return;
	if (irqs_disabled() || in_nmi())
		queue_handler(pending);
	else
		pending->handler(pending);
}

/*
 * Call after changing what the worker will look at. The worker takes the wish
 * before it looks, so the lock of that state orders the two.
 */
void objpool_set_pending(struct objpool_pending *pending, enum objpool_work wish)
{
	if (test_bit(wish, &pending->ignored) || objpool_is_pending(pending, wish) ||
	    test_and_set_bit(wish, &pending->state))
		return;
	if (wish != OBJPOOL_WORK_REAP || !READ_ONCE(objpool_reaper_is_due))
		objpool_need_handler(pending);
}

void objpool_clear_pending(struct objpool_pending *pending, enum objpool_work wish)
{
	clear_bit(wish, &pending->state);
	/* For state that has no lock. Pairs with the smp_mb() before such an objpool_set_pending(). */
	smp_mb__after_atomic();
}
