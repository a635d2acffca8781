/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A call that needs a worker sets that work's pending bit, and asks for the cache's handler, which
 * queues every work whose bit is set. With interrupts on, the call runs the handler itself. With
 * them off it queues an irq_work, which may run after the call has returned, and on two CPUs at
 * once. Workers ask for the handler too, and so queue themselves and each other.
 *
 * Here two calls are made, and the cache is destroyed at any time after they have returned. An
 * error means that a handler, an irq_work or a worker touched the cache after it was freed, or
 * that all came to rest before the destroy with work left undone.
 *
 * The code is in pending.c and objpool_workers_stop(). irq_work is as in Linux 6.12. The work that
 * releases slabs is left out: it is cancelled like the one that grows the cache.
 */

#define GROW		0	/* a work that destroy cancels, and that may requeue itself */
#define RCU		1	/* a work that destroy flushes */

/* The cache */
bool todo[2];			/* what each work has yet to see; void after the stop */
bool pending[2];
bool need_handler, stopped, overlapped;
byte runs;

/* The irq_work */
#define PENDING		1
#define BUSY		2
byte flags;
bool raised;			/* queued on a CPU that has interrupts on again */

/* The workqueue */
bool queued[2], running[2], cancelling;
byte retries = 1;		/* how often workers may find more to do */

/* Each process has a bit. Interrupts off are an RCU read section. */
byte irqs_off, awaited;

#define ME		(1 << _pid)

inline irq_enable()
{
	irqs_off = irqs_off & ~ME; awaited = awaited & ~ME
}

/* While a work is being cancelled, it cannot be queued. */
inline queue_work(work)
{
	queued[work] = queued[work] || work != GROW || !cancelling
}

inline handler()
{
	if
	:: pending[GROW] -> queue_work(GROW)
	:: else
	fi;
	if
	:: pending[RCU] -> queue_work(RCU)
	:: else
	fi
}

/* objpool_set_pending() */
inline set_pending(work)
{
	if
	:: atomic { !pending[work] -> pending[work] = true }; need_handler = true
	:: else
	fi
}

/* With interrupts off. The irq_work runs on this CPU, once they are on again. */
inline queue_irq_work()
{
#ifndef WITHOUT_COUNT_OF_RUNS
	atomic { runs++; earlier = (runs > 1) };
#else
	runs++;
#endif
#ifndef WITHOUT_BUSY_CHECK
	earlier = earlier || (flags & BUSY);
#endif
	if
	:: atomic { !(flags & PENDING) -> flags = PENDING | BUSY };
		atomic {
			overlapped = overlapped || earlier; earlier = false;
			irq_enable(); raised = true
		}
	:: atomic { flags & PENDING -> earlier = false };
		atomic { runs--; irq_enable() }
	fi
}

#ifndef WITHOUT_STOP_CHECK_IN_CALL
#define may_run		(!stopped)
#else
#define may_run		true
#endif

/* objpool_run_pending() */
inline run_pending(may_have_irqs_off)
{
	if
#ifndef WITHOUT_CLEAR_BEFORE_HANDLER
	:: atomic { need_handler -> need_handler = false };
#else
	:: need_handler;
#endif
		if
		:: atomic { may_run && may_have_irqs_off -> irqs_off = irqs_off | ME };
			queue_irq_work()
		:: may_run -> handler()
		:: else
		fi;
#ifdef WITHOUT_CLEAR_BEFORE_HANDLER
		need_handler = false
#endif
	:: else
	fi
}

inline make_call(work)
{
	todo[work] = true;
	set_pending(work);
	run_pending(true)
}

/* irq_work_single() on two CPUs. They are alike, so the second runs only while the first does. */
active [2] proctype irq_work()
{
end:	do
	:: atomic {
			raised && (_pid == 0 || (irqs_off & 1)) ->
			raised = false; irqs_off = irqs_off | ME; flags = BUSY
		};
		if
		:: !stopped -> handler()
		:: else
		fi;
		runs--;
		atomic { flags = (flags == BUSY -> 0 : flags); irq_enable() }
	od
}

inline begin_work(work)
{
	atomic { queued[work] -> queued[work] = false; running[work] = true };
#ifndef WITHOUT_CLEAR_BEFORE_WORK
	pending[work] = false;
	todo[work] = false
#else
	todo[work] = false;
	pending[work] = false
#endif
}

/* It runs a client's code, which may call into the cache with interrupts off. */
active proctype grow_worker()
{
	bool earlier;

end:	do
	:: begin_work(GROW);
		if
		:: atomic { retries && !stopped -> retries-- };
			queue_work(GROW);
			need_handler = true
		:: need_handler = true
		fi;
		run_pending(true);
		running[GROW] = false
	od
}

/* It frees objects, which may make either work pending. */
active proctype rcu_worker()
{
	bool earlier;

end:	do
	:: begin_work(RCU);
		if
		:: atomic { retries -> retries--; todo[RCU] = !stopped }; set_pending(RCU)
		:: atomic { retries -> retries--; todo[GROW] = !stopped }; set_pending(GROW)
		:: skip
		fi;
		run_pending(false);
		running[RCU] = false
	od
}

inline stop_workers()
{
	/* objpool_pending_stop() */
	atomic { stopped = true; todo[GROW] = false; todo[RCU] = false };
#ifndef WITHOUT_IRQ_WORK_SYNC
	!(flags & BUSY);
#endif
#ifndef WITHOUT_GRACE_PERIOD
	if
	:: overlapped ->
#ifdef WITHOUT_OVERLAP_BIT_STAYING_SET
		/* The first pass's grace period misses a run that a worker queues meanwhile. */
		overlapped = false;
#endif
		awaited = irqs_off;
		!awaited
	:: else
	fi;
#endif

#ifndef WITHOUT_CANCEL
	d_step { cancelling = true; queued[GROW] = false };
	d_step { !running[GROW] -> cancelling = false };
#endif

#ifndef WITHOUT_FLUSH
	/* This waits for the run that is queued by now, and not for one that is queued later. */
	if
	:: queued[RCU] -> !queued[RCU]
	:: else
	fi;
	!running[RCU]
#endif
}

/* The task may move to another CPU between any two calls. */
active proctype user()
{
	bool earlier;

	make_call(RCU);
	if
	:: make_call(GROW)
	:: make_call(RCU)
	fi;

	/* Either wait until all is at rest, or destroy at once. */
	if
	:: skip; timeout -> assert(!todo[GROW] && !todo[RCU])
	:: skip
	fi;
	stop_workers();
#ifndef WITHOUT_SECOND_PASS
	stop_workers();
#endif

	/* The cache is freed here. Each of these would still touch it. */
	assert(!raised && !irqs_off);
	assert(!queued[GROW] && !running[GROW] && !queued[RCU] && !running[RCU])
}
