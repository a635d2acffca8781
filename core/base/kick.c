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

#include "kick.h"

bool objpool_reaper_is_due;

static void run_handler(struct irq_work *work)
{
	struct objpool_kick *kick = container_of(work, struct objpool_kick, irq_work);

	if (!objpool_kick_is_stopped(kick))
		kick->handler(kick);
	atomic_dec_return(&kick->runs);
}

/* An irq_work that has begun can be queued again, and then runs on both CPUs. Note if it may. */
static void queue_handler(struct objpool_kick *kick)
{
	bool running = atomic_inc_return(&kick->runs) > 1 || irq_work_is_busy(&kick->irq_work);

	if (!irq_work_queue(&kick->irq_work))
		atomic_dec(&kick->runs);
	else if (running)
		set_bit(OBJPOOL_KICK_OVERLAPPED, &kick->state);
}

void objpool_kick_init(struct objpool_kick *kick, void (*handler)(struct objpool_kick *kick))
{
	/* Hard, because on PREEMPT_RT syncing any other kind may wait for a grace period. */
	kick->irq_work = IRQ_WORK_INIT_HARD(run_handler);
	kick->handler = handler;
}

/* The handler does not start again. This waits for the irq_work, and not for calls or workers. */
void objpool_kick_stop(struct objpool_kick *kick)
{
	set_bit(OBJPOOL_KICK_STOPPED, &kick->state);
	/* Pairs with the barrier that irq_work has before it calls the handler. */
	smp_mb__after_atomic();
	irq_work_sync(&kick->irq_work);
	/* Of two runs at once, that waits only for the first to end. Both have interrupts off. */
	if (test_and_clear_bit(OBJPOOL_KICK_OVERLAPPED, &kick->state))
		synchronize_rcu();
}

/* There is something for the handler to do. */
void objpool_kick_note(struct objpool_kick *kick)
{
	/* Any CPU may run the handler, and must see why. Pairs with objpool_kick_raise(). */
	smp_mb__before_atomic();
	set_bit(OBJPOOL_KICK_DUE, &kick->state);
}

void objpool_kick_raise(struct objpool_kick *kick)
{
	unsigned int cpu = raw_smp_processor_id();

	/*
	 * A CPU on its way down runs its irq_work one last time. Work queued during or
	 * after that is stranded, and blocks all later irq_work when the CPU returns.
	 * The kick stays due, for the hotplug callback.
	 */
	if (unlikely(cpu_dying(cpu) && !cpu_online(cpu)))
		return;
	if (!test_and_clear_bit(OBJPOOL_KICK_DUE, &kick->state) || objpool_kick_is_stopped(kick))
		return;
	if (irqs_disabled() || in_nmi())
		queue_handler(kick);
	else
		kick->handler(kick);
}

/*
 * Call after changing what the worker will look at. The worker takes the wish
 * before it looks, so the lock of that state orders the two.
 */
void objpool_wish(struct objpool_kick *kick, enum objpool_wish wish)
{
	if (test_bit(wish, &kick->ignored) || objpool_is_wished(kick, wish) ||
	    test_and_set_bit(wish, &kick->state))
		return;
	if (wish != OBJPOOL_WISH_REAP || !READ_ONCE(objpool_reaper_is_due))
		objpool_kick_note(kick);
}

void objpool_wish_taken(struct objpool_kick *kick, enum objpool_wish wish)
{
	clear_bit(wish, &kick->state);
	/* For state that has no lock. Pairs with the smp_mb() before such an objpool_wish(). */
	smp_mb__after_atomic();
}
