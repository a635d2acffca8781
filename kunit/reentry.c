// SPDX-License-Identifier: GPL-2.0
/* Tracers that call objpool from inside objpool, and reports of what is found there. */

#include "core/cache.h"
#include "harness.h"

#define SIZE	2000	/* for a small magazine, and slabs that come and go */
#define LOAD	100
#define STASH	48
#define HOLD_US	200
#define STORM	2000	/* events in interrupts, with none of the task between them */

static bool in_turns;
module_param(in_turns, bool, 0444);
MODULE_PARM_DESC(in_turns, "The CPUs take turns, so hot code may be patched");

struct item {
	unsigned long stamp;	/* while it is live */
	struct rcu_head rcu;
};

/* A cache or a heap, and what the tracer holds of it. */
struct target {
	struct objpool_cache *cache;
	struct objpool_heap *heap;
	atomic_t shared;	/* objects that were handed out twice */
	struct stash {
		unsigned int count;
		bool falling;
		struct item *items[STASH];
	} stashes[TEST_CPUS];
};

struct tracer {
	struct task_struct *task;
	struct target *target;
	unsigned int hits[TEST_CPUS], own_hits, streak, storms;
	bool busy[TEST_CPUS];
};

/* Not the bare address, which any empty list in a recycled page has left there. */
static unsigned long stamp_of(const struct item *item)
{
	return (unsigned long)item ^ 0x51a3c705;
}

static struct item *get(struct target *target, gfp_t gfp)
{
	struct item *item = target->heap ? objpool_heap_alloc(target->heap, SIZE, gfp) :
					   objpool_cache_alloc(target->cache, gfp);

	if (item && xchg(word_of(item), stamp_of(item)) == stamp_of(item))
		atomic_inc(&target->shared);
	return item;
}

static void put(struct target *target, struct item *item, bool by_rcu)
{
	if (!item)
		return;
	if (xchg(word_of(item), 0) != stamp_of(item))
		atomic_inc(&target->shared);
	if (target->heap)
		objpool_heap_free(target->heap, item, SIZE);
	else if (by_rcu && !is_handle(item))
		objpool_cache_free_rcu(target->cache, item, rcu);
	else
		objpool_cache_free(target->cache, item);
}

/* The stash swings between empty and full, so that the calls get past the magazine. */
static void swing(struct target *target, struct stash *stash)
{
	if (stash->falling) {
		put(target, stash->items[--stash->count], false);
		stash->falling = stash->count;
	} else {
		stash->items[stash->count++] = get(target, OBJPOOL_GFP_ANY);
		stash->falling = stash->count == STASH;
	}
}

/* The tracer's calls may ask for an irq_work, which it traces in turn. That has to end. */
static bool is_storm(struct tracer *tracer, struct target *target)
{
	tracer->streak = in_hardirq() ? tracer->streak + 1 : 0;
	if (tracer->streak == STORM && target->cache &&
	    irq_work_is_busy(&target->cache->pending.irq_work))
		tracer->storms++;
	return tracer->streak >= STORM;
}

/* Like any tracer, it does not trace itself. Of other tasks, such as workers, it takes a sample. */
static void on_event(void *data)
{
	struct tracer *tracer = data;
	struct target *target = READ_ONCE(tracer->target);
	unsigned int cpu = raw_smp_processor_id();

	if (!target || cpu >= TEST_CPUS || xchg(&tracer->busy[cpu], true))
		return;
	if (current == tracer->task)
		tracer->own_hits++;
	if (current == tracer->task ? !is_storm(tracer, target) : ++tracer->hits[cpu] % 16 == 0)
		swing(target, &target->stashes[cpu]);
	xchg(&tracer->busy[cpu], false);
}

static void exercise(struct target *target, struct item **items)
{
	/* With interrupts off, asking for the worker takes an irq_work, and so an IPI. */
	local_irq_disable();
	put(target, get(target, OBJPOOL_GFP_ANY), false);
	local_irq_enable();

	for (int i = 0; i < LOAD; i++)
		items[i] = get(target, i % 4 ? GFP_TRY : OBJPOOL_GFP_ANY);
	for (int i = 0; i < LOAD; i++) {
		bool irqs_off = i >= LOAD * 3 / 4;

		if (irqs_off)
			local_irq_disable();
		put(target, items[i], i == LOAD - 1);
		if (irqs_off)
			local_irq_enable();
	}
	if (target->cache)
		objpool_cache_shrink(target->cache);
}

static void hold_for_a_moment(struct objpool_lock *lock)
{
	raw_spin_lock_irq(&lock->raw);
	udelay(HOLD_US);
	raw_spin_unlock_irq(&lock->raw);
}

/* Make others wait for the cache's locks. This holds them unknown to objpool, so is not traced. */
static void contend(void *arg)
{
	struct tracer *tracer = arg;

	WRITE_ONCE(tracer->busy[raw_smp_processor_id()], true);
	while (!kthread_should_stop()) {
		struct target *target = READ_ONCE(tracer->target);

		if (target && target->cache) {
			hold_for_a_moment(&target->cache->quota->lock);
			hold_for_a_moment(&target->cache->nodes[0].slabs.lock);
		}
		cond_resched();
	}
}

static const struct event {
	const char *name;
	bool contended;
} events[] = {
	{ "ipi_send_cpu" }, { "contention_begin", .contended = true },
	{ "lock_acquire" }, { "lock_acquired" }, { "lock_release" },
	{ "kmalloc" }, { "kfree" }, { "mm_page_free" },
	{ "sched_waking" }, { "workqueue_queue_work" },
};

KUNIT_ARRAY_PARAM_DESC(event, events, name);

#define MAX_TARGETS	(NR_KINDS + NR_STORES + 2)

/* Each kind of cache, a heap, and a heap with a limit. Return their end. */
static struct target *make_targets(struct kunit *test, struct target *target)
{
	for_each_kind(kind)
		target++->cache = make_cache(test, kind->name, SIZE, &kind->args);
	target++->heap = make_heap(test, 0, 0);
	target++->heap = make_heap(test, SZ_1M, 0);
	return target;
}

static struct objpool_stats stats_of_target(struct target *target)
{
	struct objpool_stats stats;

	if (target->cache)
		return stats_of(target->cache);
	objpool_heap_get_stats(target->heap, &stats);
	return stats;
}

/* All kinds at once, since attaching is slow. */
static void a_tracer_gets_an_object_or_null(struct kunit *test)
{
	struct target *targets = scratch(test, MAX_TARGETS * sizeof(*targets)), *end;
	struct tracer *tracer = scratch(test, sizeof(*tracer));
	struct item **items = scratch(test, LOAD * sizeof(*items));
	const struct event *event = test->param_value;
	struct job *contender = NULL;
	struct probe *probe;

	/* Emulated CPUs that run at once can go on executing the int3 of a patch. */
	if (!in_turns)
		kunit_skip(test, "has a boot of its own");
	if (!has_tracepoint(event->name))
		kunit_skip(test, "needs that tracepoint");
	end = make_targets(test, targets);
	tracer->task = current;
	probe = attach_probe(test, event->name, on_event, tracer);
	if (event->contended)
		contender = job_start(test, 1, contend, tracer);

	for (struct target *target = targets; target < end; target++) {
		WRITE_ONCE(tracer->target, target);
		exercise(target, items);
	}
	WRITE_ONCE(tracer->target, NULL);
	if (contender)
		job_stop(test, contender);
	detach_probe(test, probe);

	KUNIT_EXPECT_EQ(test, tracer->storms, 0);
	/* CPUs that take turns need never meet at a lock. */
	KUNIT_EXPECT_TRUE(test, tracer->own_hits || event->contended);
	for (struct target *target = targets; target < end; target++) {
		for (int cpu = 0; cpu < TEST_CPUS; cpu++)
			for (int i = 0; i < target->stashes[cpu].count; i++)
				put(target, target->stashes[cpu].items[i], false);
		KUNIT_EXPECT_EQ(test, atomic_read(&target->shared), 0);
		KUNIT_EXPECT_EQ(test, stats_of_target(target).active, 0);
		KUNIT_EXPECT_EQ(test, stats_of_target(target).errors, 0);
	}
}

#ifdef CONFIG_LOCKDEP
struct console_lines {
	unsigned int all, locked;
};

static void on_line(void *data, const char *text, size_t len)
{
	struct console_lines *lines = data;

	if (str_has_prefix(text, "objpool: ")) {
		lines->all++;
		lines->locked += !!current->lockdep_depth;
	}
}

/* A corrupt free list is found under the node's lock, and for some kinds the cache's too. */
static void no_report_is_printed_under_a_lock(struct kunit *test)
{
	struct console_lines *lines = scratch(test, sizeof(*lines));

	if (!debug_locks)
		kunit_skip(test, "lockdep is off");
	allow_errors(test);
	attach_probe(test, "console", on_line, lines);
	for (unsigned long limit = 0; limit <= 100; limit += 100) {
		struct objpool_cache *cache = disown(test, CACHE(test, 64, .limit = limit));
		void **objs = take(test, cache, 2);

		objpool_cache_free(cache, objs[1]);
		objpool_cache_shrink(cache);
		for (int i = 0; i < 64; i++)
			scribble(objs[1] + i);
		*lines = (struct console_lines){};
		take(test, cache, 20);
		KUNIT_EXPECT_EQ(test, stats_of(cache).errors, 1);
		KUNIT_EXPECT_GT(test, lines->all, 0);
		KUNIT_EXPECT_EQ(test, lines->locked, 0);
		objpool_cache_reset(cache);
		objpool_cache_destroy(cache);
	}
}
#else
static void no_report_is_printed_under_a_lock(struct kunit *test)
{
	kunit_skip(test, "needs CONFIG_LOCKDEP");
}
#endif

#ifdef CONFIG_LOCKDEP
struct lock_count {
	struct task_struct *task;
	struct objpool_node *node;
	unsigned int while_empty;
};

static void saw_lock(void *data, struct lockdep_map *lock, unsigned int subclass, int trylock,
		     int read, int check, struct lockdep_map *next, unsigned long ip)
{
	struct lock_count *count = data;

	if (in_task() && current == count->task && lock == &count->node->lock.raw.dep_map)
		count->while_empty += !objpool_read_racy(count->node->total);
}

/* This is here because it patches lock_acquire(), which only this suite's own boot can bear. */
static void a_miss_locks_an_empty_node_once(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 64);
	struct lock_count *count = scratch(test, sizeof(*count));

	if (!in_turns)
		kunit_skip(test, "has a boot of its own");
	/* The first call on a CPU makes its magazine, and so does not begin with a refill. */
	objpool_cache_free(cache, take_one(test, cache));
	objpool_cache_shrink(cache);
	KUNIT_ASSERT_EQ(test, stats_of(cache).total, 0);

	*count = (struct lock_count){ current, &cache->nodes[numa_node_id()].slabs };
	attach_probe(test, "lock_acquire", saw_lock, count);
	take_one(test, cache);
	/* Once to look for an object, and once to add the new slab. */
	KUNIT_EXPECT_EQ(test, count->while_empty, 2);
}
#endif

static struct kunit_case cases[] = {
	KUNIT_CASE(no_report_is_printed_under_a_lock),
	KUNIT_CASE_PARAM(a_tracer_gets_an_object_or_null, event_gen_params),
#ifdef CONFIG_LOCKDEP
	KUNIT_CASE(a_miss_locks_an_empty_node_once),
#endif
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_reentry",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
