/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A loan is a CPU's stack of free objects. That CPU pushes and pops without a lock, by a cmpxchg
 * on the top. Any CPU that holds the cache's lock may flush the loan: it takes the objects
 * by an xchg, which leaves a top that means "no loan". Only the owner renews it, also under the
 * lock. A flag, busy, keeps an interrupt away from a loan that the interrupted code is using.
 *
 * Here a task, an interrupt and an NMI on the owner's CPU, allocate and free for ever, and
 * another CPU flushes. An error means that an object was handed out twice, or was lost.
 *
 * The code treats all objects alike, so the model follows one, and has any number of others.
 * The code is in loan.h and loan.c.
 */

#define WATCHED		1
#define OTHER		2

#define CAPACITY	2
#define FLUSHED		(CAPACITY + 1)

/* The processes, in the order of their definitions */
#define me		_pid
#define TASK		0
#define IRQ		1
#define NMI		2
#define REMOTE		3

byte slot[CAPACITY + 2];	/* the first and the last stay 0 */
byte top = FLUSHED;
bool busy, lent;

bool locked, irqs_off;
bool in_call[4];		/* for each process */

/* The watched object is with a caller, or among those that any CPU can get under the lock. */
bool outside = true;

#define on_loan(i)	(top != FLUSHED && top >= i && slot[i] == WATCHED)

inline give(what)
{
	atomic {
		assert(what == OTHER || (what == WATCHED && !outside));
		outside = outside || what == WATCHED;
		what = 0
	}
}

inline take(into)
{
	if
	:: outside -> outside = false; into = WATCHED
	:: into = OTHER
	fi
}

/* Whenever no call is under way, the object is in exactly one place. */
inline end_call()
{
	d_step {
		in_call[me] = false;
		if
		:: !in_call[TASK] && !in_call[IRQ] && !in_call[NMI] && !in_call[REMOTE] ->
			assert(outside + on_loan(1) + on_loan(2) == 1)
		:: else
		fi
	}
}

inline lock()
{
	atomic { !locked -> locked = true; irqs_off = (me != REMOTE) }
}

inline unlock()
{
	locked = false; irqs_off = false
}

#ifndef WITHOUT_BUSY_CHECK_IN_PUSH_AND_POP
#define may_enter	(!busy)
#else
#define may_enter	true
#endif

#ifndef WITHOUT_BUSY_CHECK_IN_RENEWAL
#define may_renew	(!busy)
#else
#define may_renew	true
#endif

/* objpool_loan_pop(). It leaves obj at 0 if it fails. */
inline pop()
{
	busy = true;
	seen = top;
	obj = slot[seen];
	atomic {
		if
#ifndef WITHOUT_CMPXCHG_IN_POP
		:: obj && top == seen -> top = seen - 1
#else
		:: obj -> top = seen - 1
#endif
		:: else -> obj = 0
		fi;
		seen = 0
	};
	busy = false
}

/* objpool_loan_push(). It clears obj if it succeeds. */
inline push()
{
	busy = true;
	seen = top;
	if
	:: atomic { seen < CAPACITY -> slot[seen + 1] = obj };
		atomic {
			if
#ifndef WITHOUT_CMPXCHG_IN_PUSH
			:: top == seen -> top = seen + 1; obj = 0
			:: else
#else
			:: top = seen + 1; obj = 0
#endif
			fi;
			seen = 0
		};
		busy = false
	:: atomic { seen >= CAPACITY -> seen = 0; busy = false }
	fi
}

/* objpool_loan_flush() */
inline flush()
{
	if
#ifndef WITHOUT_XCHG_IN_FLUSH
	:: atomic { lent -> lent = false; seen = top; top = FLUSHED };
#else
	:: atomic { lent -> lent = false; seen = top };
		top = FLUSHED;
#endif
		do
		:: atomic { seen -> obj2 = slot[seen]; give(obj2); seen-- }
		:: else -> break
		od
	:: else
	fi
}

inline flush_own()
{
#ifndef WITHOUT_FLUSH_BEFORE_RENEWAL
	flush()
#else
	skip
#endif
}

/* objpool_lend(): a loan of as many objects as the limit suggests, which may be none. */
inline lend()
{
#ifndef WITHOUT_SLOTS_BEFORE_TOP
	do
	:: atomic { seen < CAPACITY -> seen++; take(slot[seen]) }
	:: atomic { lent = true; top = seen; seen = 0; break }
	od
#else
	d_step { lent = true; top = 1 };
	atomic { take(slot[1]) }
#endif
}

/* An allocation that the loan could not serve. It may flush the loan without renewing it. */
inline alloc_locked()
{
	lock();
	if
	:: may_renew -> flush_own(); lend()
	:: flush()
	fi;
	atomic { unlock(); end_call() }
}

/* objpool_loan_free() */
inline free_locked()
{
	lock();
	if
	:: may_renew ->
		flush_own();
		atomic { slot[1] = obj; obj = 0 };
		atomic { lent = true; top = 1 }
	:: else -> give(obj)
	fi;
	atomic { unlock(); end_call() }
}

#define may_start	(me != IRQ || !irqs_off)

inline make_calls()
{
end:	do
	:: atomic { may_start && may_enter -> in_call[me] = true };
		pop();
		atomic {
			if
			:: obj -> give(obj)
			:: else
			fi;
			end_call()
		}
	:: atomic { may_start && may_enter -> in_call[me] = true; take(obj) };
		push();
		if
		:: atomic { !obj -> end_call() }
		:: atomic { obj && me == NMI -> give(obj); end_call() }	/* by a lock-free list */
		:: obj && me != NMI -> free_locked()
		fi

	/* A call may come to the lock without a push or a pop. An NMI only tries that. */
	:: atomic { me != NMI && may_start -> in_call[me] = true };
		alloc_locked()
	:: atomic { me != NMI && may_start -> in_call[me] = true; take(obj) };
		free_locked()
	:: atomic { me == NMI && !locked -> in_call[me] = true; alloc_locked() }
	od
}

/* A context stands still while one that has interrupted it is in a call. */
active proctype task() provided (!in_call[IRQ] && !in_call[NMI])
{
	byte obj, obj2, seen;

	make_calls()
}

active proctype irq() provided (!in_call[NMI])
{
	byte obj, obj2, seen;

	make_calls()
}

active proctype nmi()
{
	byte obj, obj2, seen;

	make_calls()
}

active proctype remote()
{
	byte obj2, seen;

end:	do
	:: atomic { !locked -> lock(); in_call[me] = true };
		flush();
		atomic { unlock(); end_call() }
	od
}
