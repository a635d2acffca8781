/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the suites share. Whatever a case gets from here is undone when it ends,
 * in reverse order, even after a failed assertion.
 */
#ifndef OBJPOOL_HARNESS_H
#define OBJPOOL_HARNESS_H

#include <kunit/test.h>
#include <kunit/test-bug.h>
#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/jiffies.h>
#include <linux/kthread.h>
#include <linux/mm.h>

#include "tests/books.h"
#include "tests/inside/testing.h"

#include "compat.h"

/* May sleep, and fails instead of waiting for a free. */
#define GFP_TRY		(GFP_KERNEL | __GFP_NORETRY | __GFP_NOWARN)

/* Only a case that fails waits this long. */
#define PATIENCE	(40 * HZ)

/*
 * A wait that times out fails the case, whether or not its caller looks at the result. Jobs and
 * workers do not know their case, so they warn instead, which fails the whole run.
 */
static inline bool expect_in_time(bool in_time, const char *what, const char *file, int line)
{
	struct kunit *test = kunit_get_current_test();

	if (test && !in_time)
		KUNIT_FAIL(test, "%s:%d: timed out waiting for %s", file, line, what);
	WARN(!test && !in_time, "%s:%d: timed out waiting for %s\n", file, line, what);
	return in_time;
}

/* Wait for @completion. If it never comes, fail and return false. */
#define await(completion) \
	expect_in_time(wait_for_completion_timeout(completion, PATIENCE), #completion, \
		       __FILE__, __LINE__)

/* Poll until @cond holds. If it never does, fail and return false. */
#define eventually(cond)						\
({									\
	unsigned long __end = jiffies + PATIENCE;			\
	bool __held;							\
									\
	while (!(__held = (cond)) && time_before(jiffies, __end))	\
		schedule_timeout_uninterruptible(1);			\
	expect_in_time(__held, #cond, __FILE__, __LINE__);		\
})

/* Give what must not happen a chance to. */
static inline void linger(void)
{
	msleep(150);
}

/* harness/fixture.c: caches and their objects */

/* Every suite's init. The case starts on CPU 0, and must give every page back. */
int harness_init(struct kunit *test);

/*
 * A cache that must end with its invariants whole and no error. Live objects are dropped,
 * unless it has a store: then there must be none. A store without data gets store_data().
 */
struct objpool_cache *make_cache(struct kunit *test, const char *name, size_t size,
				 const struct objpool_cache_args *args);

/* The same, named after the case: CACHE(test, 64, .limit = 8). */
#define CACHE(test, size, ...) \
	make_cache(test, (test)->name, size, &(struct objpool_cache_args){ __VA_ARGS__ })

/* The same, over the store of the case's parameter, if that has one. */
#define SOURCED(test, size, ...) CACHE(test, size, .store = store_of(test), __VA_ARGS__)

/* Leave it to the case to destroy @cache. */
struct objpool_cache *disown(struct kunit *test, struct objpool_cache *cache);

/* A heap named "mixed". The action destroy_heap() ends it. */
struct objpool_heap *make_heap(struct kunit *test, size_t limit, unsigned int flags);
void destroy_heap(void *heap);

/* Declare that the case makes errors, or leaves pages behind, on purpose. */
void allow_errors(struct kunit *test);
void allow_leak(struct kunit *test, unsigned long pages);

/* Have the reaper, or the worker that completes RCU frees, hear nothing of @cache. */
void keep_reaper_away(struct objpool_cache *cache);
void keep_rcu_worker_away(struct objpool_cache *cache, bool away);

/* Each kind of cache on our own pages, as a case's parameter. Each can have KIND_ROOM live. */
#define KIND_ROOM	600
#define NR_KINDS	7

struct kind {
	const char *name;
	struct objpool_cache_args args;
};

extern const struct kind kinds[NR_KINDS];

struct objpool_cache *cache_of_kind(struct kunit *test, size_t size);

/* For a case whose parameter, if it has one, is a kind. */
static inline const struct objpool_store *store_of(struct kunit *test)
{
	const struct kind *kind = test->param_value;

	return kind ? kind->args.store : NULL;
}

static inline struct objpool_stats stats_of(struct objpool_cache *cache)
{
	struct objpool_stats stats;

	objpool_cache_get_stats(cache, &stats);
	return stats;
}

#define EXPECT_SOUND(test, cache) KUNIT_EXPECT_STREQ(test, objpool_cache_check(cache) ?: "", "")

/* Zeroed memory of any size. */
void *scratch(struct kunit *test, size_t size);

static inline void **obj_array(struct kunit *test, size_t n)
{
	return scratch(test, n * sizeof(void *));
}

/* Allocate or free one at a time. A refusal ends the case. */
void *take_one(struct kunit *test, struct objpool_cache *cache);
void **take(struct kunit *test, struct objpool_cache *cache, size_t n);
void give(struct objpool_cache *cache, void **objs, size_t n);

/* When the case ends, free what is then in @objs. That is scratch memory. */
void **give_later(struct kunit *test, struct objpool_cache *cache, void **objs, size_t n);

static inline void **hold(struct kunit *test, struct objpool_cache *cache, size_t n)
{
	return give_later(test, cache, take(test, cache, n), n);
}

/* Allocate until the cache refuses, or @max times, and return how many it gave. */
size_t take_up_to(struct objpool_cache *cache, gfp_t gfp, void **objs, size_t max);

/* Allocate and free @n objects: on this CPU, or on each in turn. */
void churn(struct kunit *test, struct objpool_cache *cache, size_t n);
void churn_everywhere(struct kunit *test, struct objpool_cache *cache, size_t n);

void expect_disjoint(struct kunit *test, void **objs, size_t n, size_t size);

/* An object of the opaque store is a small number, with a word elsewhere for its contents. */
static inline bool is_handle(const void *obj)
{
	return obj && (unsigned long)obj < BOOKS_MAX;
}

unsigned long *word_of(const void *obj);

static inline void fill(void *obj, u8 byte, size_t size)
{
	memset(word_of(obj), byte, is_handle(obj) ? sizeof(long) : size);
}

static inline bool filled_with(const void *obj, u8 byte, size_t size)
{
	return !memchr_inv(word_of(obj), byte, is_handle(obj) ? sizeof(long) : size);
}

static inline unsigned int slab_order(const void *obj)
{
	return compound_order(virt_to_head_page(obj));
}

static inline int node_of(const void *obj)
{
	return page_to_nid(virt_to_page(obj));
}

/* A caller's bug, hidden from KASAN: invert a byte that is not ours to write. */
void scribble(void *byte);

/* harness/stores.c: caches that take their objects from a store */

#define NR_STORES	4

/* Their data is a struct books. */
extern const struct objpool_store custom_store, opaque_store;

/*
 * Walk from NULL to NULL: over a kind for each store that this boot tests; over our own
 * pages and then those; or over all of kinds[] and then those.
 */
const struct kind *next_store(const struct kind *prev);
const struct kind *next_source(const struct kind *prev);
const struct kind *next_kind(const struct kind *prev);

#define for_each_kind(k) for (const struct kind *(k) = NULL; ((k) = next_kind(k));)
#define for_each_source(k) for (const struct kind *(k) = NULL; ((k) = next_source(k));)

/* The same, as a case's parameters. */
GENERATOR(each_store);
GENERATOR(each_source);
GENERATOR(each_kind);

/* What a store draws on. It must have every object back when the case ends. */
void *store_data(struct kunit *test, const struct objpool_store *store, size_t size);
struct kmem_cache *make_slab(struct kunit *test, size_t size, slab_flags_t flags,
			     void (*ctor)(void *obj));
void open_books(struct kunit *test, struct books *books, size_t size);

static inline bool is_ready_made(const struct objpool_store *store)
{
	return store == &objpool_slab_store || store == &objpool_page_store;
}

static inline bool is_opaque(const struct objpool_store *store)
{
	return store && store->opaque;
}

/* Whether this kernel has every cache over @store direct, so that it keeps no free objects. */
static inline bool is_direct(const struct objpool_store *store)
{
	return is_ready_made(store) && (IS_ENABLED(CONFIG_KASAN) || IS_ENABLED(CONFIG_KMSAN) ||
					IS_ENABLED(CONFIG_DEBUG_KMEMLEAK));
}

/* harness/jobs.c: other CPUs */

#define TEST_CPUS	4

/* Skip the case unless CPUs 0 to TEST_CPUS - 1 are online. */
void need_cpus(struct kunit *test);
void move_to(struct kunit *test, unsigned int cpu);

/* A thread on one CPU. It may expect, but not assert. */
struct job;

struct job *job_start(struct kunit *test, unsigned int cpu, void (*fn)(void *arg), void *arg);
bool job_done(struct job *job);

/* How often @job has left its CPU. */
unsigned long job_switches(struct job *job);

/* Wait until @job sleeps. False if it ends instead. */
__must_check bool job_blocks(struct job *job);

/* Wait for the end of @job, without waking it. The case ends if that never comes. */
void job_join(struct kunit *test, struct job *job);

/* End a job that loops until kthread_should_stop(). */
void job_stop(struct kunit *test, struct job *job);

/* Run @fn on TEST_CPUS CPUs at once, to its end. */
void race(struct kunit *test, void (*fn)(void *arg), void *arg);

/*
 * Whether a racer should run @round. A race is cut short after a second, because
 * emulated CPUs that queue for a spinlock can wait a host's time slice each.
 */
bool keep_racing(unsigned int round);

/* Start an RCU read section on @cpu. It lasts until job_stop(), or a few seconds. */
struct job *reader_start(struct kunit *test, unsigned int cpu);

/* Jobs that several suites need. The argument of the first two is a cache. */
void destroy_job(void *cache);
void shrink_job(void *cache);

struct request {
	struct objpool_cache *cache;
	gfp_t gfp;
	size_t n;
	struct job *job;
	bool granted;
	void *objs[];
};

/* Have @cpu ask for @n objects: by the bulk call, if more than one. */
struct request *request_on(struct kunit *test, unsigned int cpu, struct objpool_cache *cache,
			   gfp_t gfp, size_t n);

/* Free what a request that has ended got. */
static inline void give_granted(struct request *req)
{
	give(req->cache, req->objs, req->granted ? req->n : 0);
}

/* harness/contexts.c: code that cannot sleep */

#define NR_CONTEXTS	6

struct context {
	const char *name;
	/* Run @fn once, on the caller's CPU. */
	void (*run)(struct kunit *test, void (*fn)(void *arg), void *arg);
	bool raw;		/* where lockdep allows only raw locks */
};

extern const struct context contexts[NR_CONTEXTS];

void run_under_raw_lock(struct kunit *test, void (*fn)(void *arg), void *arg);
void run_in_softirq(struct kunit *test, void (*fn)(void *arg), void *arg);
void run_in_nmi(struct kunit *test, void (*fn)(void *arg), void *arg);

/* Interrupt @cpu, which is not the caller's, and wait for @fn. */
void send_irq(struct kunit *test, unsigned int cpu, void (*fn)(void *arg), void *arg);
void send_nmi(struct kunit *test, unsigned int cpu, void (*fn)(void *arg), void *arg);

/* harness/files.c: debugfs, sysfs and proc. @fs names the file system's type. */

char *read_file(struct kunit *test, const char *fs, const char *path);

/* Return 0, or the error of the write. */
int write_file(struct kunit *test, const char *fs, const char *path, const char *text);

/* The path in debugfs of a cache's file in objpool.d/, or NULL if it has no directory. */
char *detail_path(struct kunit *test, const char *cache_name, const char *file);

/* A page of user memory, for the case's own thread. */
void __user *user_page(struct kunit *test);

/* Run every shrinker. */
void press_memory(struct kunit *test);

/* Fail the calling thread's page allocations of @order and above, until allow_pages(). */
void deny_pages(struct kunit *test, unsigned int order);
void allow_pages(void);

/* harness/probes.c: what the kernel's tracepoints show */

struct probe;

/* Have the tracepoint @name call @fn, with @data before its own arguments. */
bool has_tracepoint(const char *name);
struct probe *attach_probe(struct kunit *test, const char *name, void *fn, void *data);
void detach_probe(struct kunit *test, struct probe *probe);

struct log_watch;

/* Collect objpool's log lines from now on. */
struct log_watch *watch_log(struct kunit *test);
unsigned int lines_with(struct log_watch *log, const char *text);
void forget_lines(struct log_watch *log);

/* Create must refuse this, with one line that has @cause in it. */
void expect_no_cache(struct kunit *test, struct log_watch *log, size_t size,
		     const struct objpool_cache_args *args, const char *cause);

/* Whether the caller is under a lock, or has interrupts off. */
bool holds_lock(void);

struct page_call {
	struct page *page;
	gfp_t gfp;
	bool locked;		/* under a lock, or with interrupts off */
};

struct page_watch {
	struct task_struct *task;
	unsigned int calls;
	struct page_call last[64];
};

/* Record the calling thread's page allocations from now on. */
struct page_watch *watch_pages(struct kunit *test);

/* The recent allocation that made the slab of @obj. */
const struct page_call *call_behind(struct kunit *test, struct page_watch *watch, const void *obj);

#endif /* OBJPOOL_HARNESS_H */
