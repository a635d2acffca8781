/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A cache with a limit charges to it the objects that are live, and the free ones that CPUs hold.
 * Far from the limit, a CPU holds them in its magazine, which other CPUs can only ask it to flush,
 * by IPI. An IPI that finds the magazine in use does nothing. Near the limit, a CPU holds them in a
 * loan, which any CPU can flush by itself. A task that finds no room waits in line. A free to
 * a magazine or a loan wakes nobody, so neither may be started while there are waiters.
 *
 * Here a task on each of two CPUs allocates and frees, and may stop at any time. An error means
 * that the limit was exceeded, that the charge is wrong, or that all came to rest with a task
 * asleep whose request fits under the limit. A waiter also tries again by itself after 5 s, but
 * must not need that, so the model leaves it out.
 *
 * Objects are only counted, memory never runs out, and a hold of the cache's lock is one step.
 * loan.pml and pending.pml check what is a single step here. The code is in limit.c, flush.c,
 * loan.c and wait.c.
 */

#define LIMIT		3
#define MARGIN		1	/* with less room than this, the limit is near */
#define MAG_SIZE	2
#define LOAN_SIZE	1

/* How an attempt to allocate ends */
#define DONE		0
#define AT_LIMIT	1	/* only a free can help */
#define FLUSHING	2	/* another CPU has yet to flush its magazine */
#define PAUSED		3	/* some objects were taken back, but not enough */

/* Under the cache's lock */
byte charged, pausing;
bool near;
byte line[2], waiters;		/* the CPUs of the tasks that wait */
bool need_handler;

/* For each CPU */
bool mag_open[2], mag_in_use[2], lent[2];
byte mag[2], loan[2];
byte wants[2];			/* the size of its task's request, until that is complete */
bool ipi_sent[2], in_irq[2];

/* The handler's next try, by delayed work. LATE is once nothing else can happen. */
#define SOON		1
#define LATE		2
byte retry;

/* Only for the checks */
byte live;
byte vain_retries;

#define room		(LIMIT - charged)
#define min(a, b)	((a) < (b) -> (a) : (b))
#define other		(1 - cpu)
#define stuck		(waiters && live + wants[line[0]] <= LIMIT)

inline hand_out(n)
{
	live = live + n;
	assert(live <= LIMIT && charged <= LIMIT)
}

inline uncharge(n)
{
#ifndef WITHOUT_HANDLER_AFTER_FREE
	need_handler = need_handler || (n && waiters);
#endif
	charged = charged - n;
	n = 0
}

inline flush_loan(whose)
{
	uncharge(loan[whose]);
	lent[whose] = false
}

#ifndef WITHOUT_IN_USE_CHECK_IN_FLUSH
#define can_flush	(mag_open[cpu] && !mag_in_use[cpu])
#else
#define can_flush	mag_open[cpu]
#endif

inline flush_here()
{
	if
	:: can_flush -> uncharge(mag[cpu]); mag_open[cpu] = false
	:: else
	fi
}

#ifndef WITHOUT_WAITER_CHECK_IN_LENDING
#define may_lend	(near && !pausing && !waiters)
#else
#define may_lend	(near && !pausing)
#endif

/* objpool_limit_admit() for the request of CPU @whose, and then the charge and a new loan */
inline admit(whose)
{
#ifndef WITHOUT_SWITCH_TO_LOANS
	near = near || room < wants[whose] + MARGIN;
#endif
	result = DONE;
	if
	:: wants[whose] > room ->
		result = PAUSED;
		if
		:: can_flush -> flush_here()
#ifndef WITHOUT_FLUSH_OF_LOANS
		:: !can_flush && lent[0] -> flush_loan(0)
		:: !can_flush && !lent[0] && lent[1] -> flush_loan(1)
#endif
		:: else ->
#ifndef WITHOUT_WAIT_FOR_MAGAZINES
			result = (mag_open[other] -> FLUSHING : AT_LIMIT)
#else
			result = AT_LIMIT
#endif
		fi
	:: else
	fi;
	if
	:: wants[whose] <= room ->
		result = DONE;
		charged = charged + wants[whose];
		hand_out(wants[whose]);
		if
		:: wants[whose] == 1 && may_lend ->
			flush_loan(cpu);
			loan[cpu] = min(LOAN_SIZE, room / 2);
			charged = charged + loan[cpu];
			lent[cpu] = true
		:: else
		fi;
		wants[whose] = 0
	:: else
	fi
}

/* A CPU gets no second IPI until the first is over. */
inline ask_other()
{
	ipi_sent[other] = ipi_sent[other] || mag_open[other]
}

/* objpool_serve_waiters() */
inline serve_first()
{
	if
	:: waiters ->
		admit(line[0]);
		if
		:: result == DONE -> waiters--; line[0] = line[1]; line[1] = 0
		:: else
		fi
	:: else -> result = AT_LIMIT
	fi;
#ifndef WITHOUT_RETRY_FOR_OWN_MAGAZINE
	/* If this CPU's magazine is still open, the handler has interrupted its user. */
	result = (result == AT_LIMIT && waiters && mag_open[cpu] -> FLUSHING : result)
#endif
}

/* objpool_run_pending(), and the handler. Each turn is one hold of the lock. */
inline run_pending()
{
	do
	:: atomic {
			if
			:: !more && !need_handler -> break
			:: else -> need_handler = need_handler && more
			fi;
			serve_first();
			more = waiters && (result == DONE || result == PAUSED);
			if
			:: result == FLUSHING ->
#ifndef WITHOUT_IPI_FROM_HANDLER
				ask_other();
#endif
#ifndef WITHOUT_RETRY
				if
				:: !retry -> retry = SOON
				:: !retry -> retry = LATE
				:: else
				fi
#endif
			:: else
			fi;
			result = DONE;
			if
			:: !more -> break
			:: else
			fi
		}
	od
}

/* After an allocation has dropped the lock */
inline flush_if_near()
{
	if
	:: near -> ask_other(); flush_here()
	:: else
	fi
}

#ifndef WITHOUT_NEAR_CHECK_UNDER_LOCK
#define may_open	(!near)
#else
#define may_open	true
#endif

/* Only the task changes its magazine while it has that in use, so it keeps the level to itself. */
inline enter_magazine()
{
	mag_in_use[cpu] = true;
	level = mag[cpu]
}

inline leave_magazine()
{
	mag[cpu] = level;
	level = 0;
	mag_in_use[cpu] = false
}

inline refill()
{
	mag_open[cpu] = true;
#ifndef WITHOUT_ROOM_CHECK_IN_REFILL
	level = min(MAG_SIZE, room);
#else
	level = MAG_SIZE;
#endif
	charged = charged + level;
	near = near || room < MARGIN
}

#define mag_has_room	(mag_open[cpu] && level < MAG_SIZE)

/*
 * A call reads near without the lock, so it may go a way that is no longer right. A task stands
 * still while its CPU is in an interrupt.
 */
active [2] proctype task() provided (!in_irq[_pid])
{
	byte cpu = _pid, result, level;
	bool more, refused;

idle:	if
	:: atomic { !near -> vain_retries = 0; wants[cpu] = 1; goto alloc_far }
	:: atomic { near -> vain_retries = 0; wants[cpu] = 1; goto pop_loan }
	:: atomic { live && !near -> vain_retries = 0; live--; goto free_far }
	:: atomic { live && near -> vain_retries = 0; live--; goto push_loan }
	/* A bulk request can wait while there is room enough to go back to magazines. */
	:: atomic { cpu == 0 -> vain_retries = 0; wants[cpu] = LIMIT; goto alloc_locked }
	:: goto stop
	fi;

alloc_far:
	atomic { enter_magazine() };
	atomic {
		if
		:: level -> level--; hand_out(1); wants[cpu] = 0; leave_magazine(); goto idle
		:: !level && may_open -> refill()
		:: else
		fi
	};
	atomic {
		if
		:: level -> level--; hand_out(1); wants[cpu] = 0
		:: else
		fi;
		leave_magazine();
		goto after_attempt
	};

pop_loan:
	atomic {
		if
		:: loan[cpu] -> loan[cpu]--; hand_out(1); wants[cpu] = 0; goto idle
		:: else
		fi
	};

alloc_locked:
	atomic {
		pausing = pausing - (result == PAUSED);
		if
		:: waiters -> result = AT_LIMIT
		:: else -> admit(cpu)
		fi;
		if
		:: result == PAUSED -> pausing++; goto alloc_locked
		:: else -> refused = (result == AT_LIMIT); result = DONE
		fi
	};
after_attempt:
	atomic { flush_if_near() };
	run_pending();
	atomic {
		if
		:: !wants[cpu] -> goto idle
		:: wants[cpu] && !refused -> goto alloc_locked
		:: else -> refused = false
		fi;
		line[waiters] = cpu;
		waiters++;
#ifndef WITHOUT_HANDLER_AFTER_JOINING
		need_handler = need_handler || waiters == 1
#endif
	};
	run_pending();
end_asleep:
	atomic { !wants[cpu] -> goto idle };

free_far:
	atomic { enter_magazine() };
	atomic {
		if
		:: mag_has_room -> level++; leave_magazine(); goto idle
		:: !mag_has_room && may_open ->
			charged = charged - level; level = 0; mag_open[cpu] = true
		:: else -> leave_magazine(); goto free_locked
		fi
	};
	atomic { level++; leave_magazine(); goto idle };

push_loan:
	atomic {
		if
		:: lent[cpu] && loan[cpu] < LOAN_SIZE -> loan[cpu]++; goto idle
		:: else
		fi
	};

free_locked:
	atomic {
		if
		:: may_lend -> flush_loan(cpu); loan[cpu] = 1; lent[cpu] = true
		:: else -> level = 1; uncharge(level)
		fi
	};
	run_pending();
	goto idle;
stop:	skip
}

/* The remote flush IPI, and the irq_work that it queues if the handler is needed */
active [2] proctype ipi()
{
	byte cpu = _pid - 2, result;
	bool more;

end:	do
	:: atomic { ipi_sent[cpu] && !in_irq[cpu] -> in_irq[cpu] = true; flush_here() };
		atomic {
			ipi_sent[cpu] = false;
			more = need_handler;
			need_handler = false;
			in_irq[cpu] = more;
			if
			:: more
			:: else -> goto end
			fi
		};
		run_pending();
		in_irq[cpu] = false
	od
}

/* objpool_limit_relax(), which a periodic worker calls */
#ifndef WITHOUT_WAITER_CHECK_IN_RETURN_TO_MAGAZINES
#define calm		(near && !waiters)
#else
#define calm		near
#endif

active proctype relax()
{
end:	do
	:: atomic { calm && lent[0] -> flush_loan(0) }
	:: atomic { calm && lent[1] -> flush_loan(1) }
	:: atomic { calm && !lent[0] && !lent[1] && room >= 2 * MARGIN -> near = false }
	od
}

/* The delayed work. It cannot preempt a task that is using its magazine. */
#define can_run_on(c)	(!mag_in_use[c] && !in_irq[c])

active proctype worker()
{
	byte cpu, result;
	bool more;

end:	do
	:: atomic {
			if
			:: retry == SOON
			:: retry == LATE && timeout ->
				/* With all else at rest, a retry or two must be enough. */
				vain_retries++;
				assert(vain_retries <= 2)
			fi;
			retry = 0;
			need_handler = true
		};
		atomic {
			if
			:: can_run_on(0) -> cpu = 0
			:: can_run_on(1) -> cpu = 1
			fi;
			run_pending();
			cpu = 0
		}
	:: atomic {
			!retry && timeout ->
			assert(charged == live + mag[0] + mag[1] + loan[0] + loan[1]);
			assert(!stuck);
			break
		}
	od
}
