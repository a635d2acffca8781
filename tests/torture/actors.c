// SPDX-License-Identifier: GPL-2.0
/* Who makes the moves: threads, and on each CPU a softirq, a hard IRQ and an NMI. */
#include <linux/cpuhotplug.h>
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/module.h>
#ifdef CONFIG_X86_LOCAL_APIC
#include <asm/apic.h>
#include <asm/nmi.h>
#endif

#include "tests/compat.h"
#include "torture.h"

/* With KASAN and lockdep, timers that find nothing to do would fill an emulated CPU. */
static unsigned int gap = IS_ENABLED(CONFIG_KASAN) ? 8000 : 1000;
module_param(gap, uint, 0444);
MODULE_PARM_DESC(gap, "The longest pause between a CPU's timer interrupts, in microseconds");

struct ticker {
	struct hrtimer timer;
	struct actor actor;
};

struct torture_cpu {
	struct ticker soft, hard;
	struct actor nmi;
	atomic_t nmi_sent;
	struct pool *last;	/* the pool that this CPU entered last */
	atomic_long_t collisions;
};

struct thread {
	struct task_struct *task;
	struct actor actor;
};

static struct torture_cpu __percpu *cpus;
static struct thread *threads;
static unsigned int nr_threads;
static int hotplug_state;
static struct progress final;

/* Has this interrupt landed where the code below it owns the magazine? */
static bool collides(struct pool *pool)
{
	struct objpool_front *front = (void *)pool->cache;
	struct objpool_seat *seat;

	if (!front)
		return false;
	seat = raw_cpu_ptr(READ_ONCE(front->gates.free));
	/* The seats behind a closed gate are empty too, but have no magazine of their own. */
	return seat->own && READ_ONCE(seat->mag) != seat->own;
}

static void take_turn(struct actor *actor, gfp_t gfp)
{
	struct torture_cpu *cpu = raw_cpu_ptr(cpus);
	struct pool *pool = READ_ONCE(cpu->last);

	/* An interrupt mostly goes for the pool that it is likely to have interrupted. */
	if (actor->context == IN_TASK || !pool || one_in(&actor->rnd, 4))
		pool = pool_pick(&actor->rnd);
	if (torture_is_over() || !pool_enter(pool))
		return;
	if (actor->context == IN_TASK)
		WRITE_ONCE(cpu->last, pool);
	else if (collides(pool))
		atomic_long_inc(&cpu->collisions);
	make_move(pool, actor, gfp | __GFP_NOWARN);
	pool_leave(pool);
	actor->turns++;
}

static int thread_main(void *arg)
{
	static const gfp_t masks[] = {
		GFP_KERNEL, GFP_KERNEL, GFP_KERNEL | __GFP_NOFAIL, GFP_KERNEL | __GFP_NORETRY,
		GFP_NOFS, GFP_NOIO, GFP_NOWAIT, GFP_ATOMIC, OBJPOOL_GFP_ANY,
	};
	struct actor *actor = arg;
	raw_spinlock_t lock;

	raw_spin_lock_init(&lock);
	while (!torture_is_over()) {
		if (one_in(&actor->rnd, 16)) {
			raw_spin_lock_irq(&lock);
			take_turn(actor, OBJPOOL_GFP_ANY);
			raw_spin_unlock_irq(&lock);
		} else {
			take_turn(actor, masks[roll(&actor->rnd, ARRAY_SIZE(masks))]);
		}
		/* A sleep lets the scheduler move us to another CPU. */
		if (one_in(&actor->rnd, 512))
			usleep_range(50, 500);
		cond_resched();
	}
	idle_until_stopped();
	return 0;
}

#ifdef CONFIG_X86_LOCAL_APIC
static int on_nmi(unsigned int type, struct pt_regs *regs)
{
	struct torture_cpu *cpu = this_cpu_ptr(cpus);

	if (!atomic_xchg(&cpu->nmi_sent, 0))
		return NMI_DONE;
	/* In NMI, every mask has to act as OBJPOOL_GFP_ANY. */
	take_turn(&cpu->nmi, one_in(&cpu->nmi.rnd, 2) ? GFP_ATOMIC : OBJPOOL_GFP_ANY);
	return NMI_HANDLED;
}

/* Interrupts are off, so the target cannot go offline. */
static void send_nmi(unsigned int cpu)
{
	if (cpu_online(cpu) && !atomic_xchg(&per_cpu_ptr(cpus, cpu)->nmi_sent, 1))
		apic->send_IPI_mask(cpumask_of(cpu), NMI_VECTOR);
}

static int nmis_start(void)
{
	return register_nmi_handler(NMI_LOCAL, on_nmi, 0, "objpool_torture");
}

static void nmis_stop(void)
{
	unsigned int cpu;

	for_each_online_cpu(cpu)
		while (atomic_read(&per_cpu_ptr(cpus, cpu)->nmi_sent))
			usleep_range(500, 1000);
	unregister_nmi_handler(NMI_LOCAL, "objpool_torture");
}
#else
static void send_nmi(unsigned int cpu) { }
static int nmis_start(void) { return 0; }
static void nmis_stop(void) { }
#endif

static enum hrtimer_restart on_timer(struct hrtimer *timer)
{
	struct actor *actor = &container_of(timer, struct ticker, timer)->actor;
	bool hard = actor->context == IN_HARDIRQ;
	/* This option forbids the page allocator in a hard timer, though the kernel is not RT. */
	bool no_pages = hard && IS_ENABLED(CONFIG_PROVE_RAW_LOCK_NESTING) &&
			!IS_ENABLED(CONFIG_PREEMPT_RT);
	ktime_t start = ktime_get(), end;

	if (hard && one_in(&actor->rnd, 2))
		send_nmi(roll(&actor->rnd, nr_cpu_ids));
	take_turn(actor, no_pages || one_in(&actor->rnd, 2) ? OBJPOOL_GFP_ANY : GFP_ATOMIC);

	/* Pause in proportion to the work, or a slow guest would do nothing else. */
	end = ktime_get();
	hrtimer_set_expires(timer, end + min_t(s64, 16 * (end - start), 50 * NSEC_PER_MSEC) +
				   roll(&actor->rnd, gap * NSEC_PER_USEC));
	return HRTIMER_RESTART;
}

static int start_timers(unsigned int cpu)
{
	hrtimer_start(&per_cpu_ptr(cpus, cpu)->soft.timer, 0, HRTIMER_MODE_REL_PINNED_SOFT);
	hrtimer_start(&per_cpu_ptr(cpus, cpu)->hard.timer, 0, HRTIMER_MODE_REL_PINNED_HARD);
	return 0;
}

static int stop_timers(unsigned int cpu)
{
	hrtimer_cancel(&per_cpu_ptr(cpus, cpu)->soft.timer);
	hrtimer_cancel(&per_cpu_ptr(cpus, cpu)->hard.timer);
	return 0;
}

static void init_actor(struct actor *actor, enum context context, unsigned int index)
{
	actor->context = context;
	torture_seed(&actor->rnd, 100 + index * CONTEXTS + context);
}

static int interrupts_start(void)
{
	unsigned int i;
	int ret;

	for_each_possible_cpu(i) {
		struct torture_cpu *cpu = per_cpu_ptr(cpus, i);

		init_actor(&cpu->soft.actor, IN_SOFTIRQ, i);
		init_actor(&cpu->hard.actor, IN_HARDIRQ, i);
		init_actor(&cpu->nmi, IN_NMI, i);
		hrtimer_setup(&cpu->soft.timer, on_timer, CLOCK_MONOTONIC,
			      HRTIMER_MODE_REL_PINNED_SOFT);
		hrtimer_setup(&cpu->hard.timer, on_timer, CLOCK_MONOTONIC,
			      HRTIMER_MODE_REL_PINNED_HARD);
	}
	ret = nmis_start();
	if (ret)
		return ret;
	ret = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "objpool/torture", start_timers, stop_timers);
	if (ret < 0) {
		nmis_stop();
		return ret;
	}
	hotplug_state = ret;
	return 0;
}

int actors_start(void)
{
	/* More threads than CPUs, so that they preempt each other. */
	unsigned int wanted = num_online_cpus() + 2;

	cpus = alloc_percpu(struct torture_cpu);
	threads = kvcalloc(wanted, sizeof(*threads), GFP_KERNEL);
	if (!cpus || !threads)
		return -ENOMEM;

	for (; nr_threads < wanted; nr_threads++) {
		struct thread *thread = &threads[nr_threads];

		init_actor(&thread->actor, IN_TASK, nr_threads);
		thread->task = kthread_run(thread_main, &thread->actor, "torture/%u", nr_threads);
		if (IS_ERR(thread->task))
			return PTR_ERR(thread->task);
	}
	return interrupts_start();
}

void actors_stop(void)
{
	unsigned int i;

	for (i = 0; i < nr_threads; i++)
		kthread_stop(threads[i].task);
	if (hotplug_state) {
		cpuhp_remove_state(hotplug_state);
		nmis_stop();
	}
	actors_progress(&final);
	kvfree(threads);
	free_percpu(cpus);
	cpus = NULL;
}

static void add_actor(struct progress *progress, const struct actor *actor)
{
	/* A stale count only makes the run a little longer. */
	progress->ops += data_race(actor->ops);
	/* The same. */
	progress->turns[actor->context] += data_race(actor->turns);
}

void actors_progress(struct progress *progress)
{
	unsigned int i;

	*progress = final;
	if (!cpus)
		return;
	for (i = 0; i < nr_threads; i++)
		add_actor(progress, &threads[i].actor);
	for_each_possible_cpu(i) {
		struct torture_cpu *cpu = per_cpu_ptr(cpus, i);

		add_actor(progress, &cpu->soft.actor);
		add_actor(progress, &cpu->hard.actor);
		add_actor(progress, &cpu->nmi);
		progress->collisions += atomic_long_read(&cpu->collisions);
	}
}
