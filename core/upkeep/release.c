// SPDX-License-Identifier: GPL-2.0
/*
 * Giving empty slabs back to the page allocator, and objects to their store.
 *
 * Whatever needs a client's code or a grace period goes through a thread, and so does
 * the surplus of a free that could not call the kernel's allocators. It is no workqueue
 * since it must run when memory has run out, and a dtor may flush ordinary work,
 * which the work of a WQ_MEM_RECLAIM queue must not.
 */

#include <linux/rcupdate.h>
#include <linux/swap.h>

#include "../cache.h"

#define PATIENCE	HZ
#define TURN_PAGES	(SZ_16M / PAGE_SIZE)

/* A dtor or a client's put may block, and must not hold up the caches that have none. */
enum { PLAIN, DTOR, NR_LANES };

static struct lane {
	struct kthread_worker *thread;
	atomic_long_t in, out;		/* pages that have ever been doomed, and released */
	long stuck_at;			/* @out, when reclaim last waited in vain */
} lanes[NR_LANES] = { [PLAIN].stuck_at = -1, [DTOR].stuck_at = -1 };

static struct lane *lane_of(const struct objpool_cache *cache)
{
	return &lanes[objpool_ends_in_client(cache) ? DTOR : PLAIN];
}

void objpool_release_soon(struct objpool_cache *cache)
{
	if (!objpool_kick_is_stopped(&cache->kick))
		kthread_queue_work(lane_of(cache)->thread, &cache->doomed.work);
}

static unsigned long doom_slabs(struct objpool_cache *cache, enum objpool_trim how)
{
	/* Surplus goes in turns, so that the first pages are free soon. */
	unsigned long most = how == OBJPOOL_TRIM_SURPLUS ? TURN_PAGES : ULONG_MAX, pages;

	/* Until we know how many, whoever is short of memory must see that some are to come. */
	atomic_long_add(SWAP_CLUSTER_MAX, &lane_of(cache)->in);
	pages = objpool_store_trim(cache, how, most, &cache->doomed.gone);
	atomic_long_add(pages - SWAP_CLUSTER_MAX, &lane_of(cache)->in);
	if (!pages)
		return 0;
	if (cache->args.flags & OBJPOOL_TYPESAFE_BY_RCU)
		cache->doomed.rcu_cookie = start_poll_synchronize_rcu();
	objpool_release_soon(cache);
	return pages;
}

/* Take empty slabs out of the cache, release or doom them, and return their pages. */
unsigned long objpool_trim(struct objpool_cache *cache, enum objpool_trim how)
{
	unsigned long pages;
	struct objpool_gone gone = OBJPOOL_GONE_INIT(gone);

	lockdep_assert_held(&cache->mutex);
	/* The reserve has first call on what is free, until the cache's end. */
	if (!cache->walkers && !objpool_kick_is_stopped(&cache->kick))
		objpool_reserve_top_up(cache);
	if (objpool_ends_slowly(cache))
		return doom_slabs(cache, how);

	pages = objpool_store_trim(cache, how, ULONG_MAX, &gone);
	for (; objpool_any_gone(&gone); cond_resched())
		objpool_store_release(cache, &gone);
	return pages;
}

static void release_doomed(struct objpool_cache *cache)
{
	unsigned long cookie;
	struct objpool_gone gone = OBJPOOL_GONE_INIT(gone);

	mutex_lock(&cache->mutex);
	list_splice_init(&cache->doomed.gone.slabs, &gone.slabs);
	swap(cache->doomed.gone.objects, gone.objects);
	cookie = cache->doomed.rcu_cookie;
	mutex_unlock(&cache->mutex);

	if ((cache->args.flags & OBJPOOL_TYPESAFE_BY_RCU) && objpool_any_gone(&gone))
		cond_synchronize_rcu(cookie);
	for (; objpool_any_gone(&gone); cond_resched())
		atomic_long_add(objpool_store_release(cache, &gone), &lane_of(cache)->out);
}

/*
 * New surplus is doomed last, and waits for the next turn. So all caches share a
 * grace period, and one that refills can reuse its slabs while the dtors run.
 */
static void release_work(struct kthread_work *work)
{
	struct objpool_cache *cache = container_of(work, struct objpool_cache, doomed.work);

	release_doomed(cache);
	objpool_wish_taken(&cache->kick, OBJPOOL_WISH_SHED);
	mutex_lock(&cache->mutex);
	objpool_trim(cache, OBJPOOL_TRIM_SURPLUS);
	mutex_unlock(&cache->mutex);
	objpool_kick(&cache->kick);
}

/* Release the cache's doomed slabs here. This waits for no other cache's dtor. */
void objpool_release_now(struct objpool_cache *cache)
{
	struct kthread_worker *thread = lane_of(cache)->thread;

	/* A dtor may shrink its own cache. */
	if (current != thread->task || thread->current_work != &cache->doomed.work)
		kthread_cancel_work_sync(&cache->doomed.work);
	objpool_wish_taken(&cache->kick, OBJPOOL_WISH_SHED);
	release_doomed(cache);
}

/* Wait for the dtors that the thread is running. */
void objpool_release_flush(void)
{
	kthread_flush_worker(lanes[DTOR].thread);
}

/*
 * A TYPESAFE kmem_cache frees its pages by RCU, and tells nobody when or how many.
 * So they count as a few doomed pages, until reclaim has had us wait for them.
 */
#define LATE_PAGES	SWAP_CLUSTER_MAX

static void await_late_pages(struct kthread_work *work)
{
	WRITE_ONCE(objpool_pages_are_late, false);
	rcu_barrier();
	this_cpu_add(objpool_pages_released, LATE_PAGES);
	atomic_long_add(LATE_PAGES, &lanes[PLAIN].out);
}

/* For whoever is about to wait for doomed pages. */
void objpool_release_hasten(void)
{
	static DEFINE_KTHREAD_WORK(work, await_late_pages);

	if (!READ_ONCE(objpool_pages_are_late))
		return;
	atomic_long_add(LATE_PAGES, &lanes[PLAIN].in);
	if (!kthread_queue_work(lanes[PLAIN].thread, &work))
		atomic_long_sub(LATE_PAGES, &lanes[PLAIN].in);
}

static unsigned long pages_in(struct lane *lane)
{
	return max(atomic_long_read(&lane->in) - atomic_long_read(&lane->out), 0L);
}

unsigned long objpool_doomed_pages(void)
{
	return pages_in(&lanes[PLAIN]) + pages_in(&lanes[DTOR]) +
	       (READ_ONCE(objpool_pages_are_late) ? LATE_PAGES : 0);
}

static bool is_worth_a_wait(struct lane *lane)
{
	return pages_in(lane) && current != lane->thread->task &&
	       atomic_long_read(&lane->out) != READ_ONCE(lane->stuck_at);
}

static long pages_out(void)
{
	return atomic_long_read(&lanes[PLAIN].out) + atomic_long_read(&lanes[DTOR].out);
}

/*
 * For reclaim: give the threads a moment, and return the pages that they released.
 * A dtor may be waiting for a lock that the caller holds. So after one wait in
 * vain, nobody waits for that thread again until it has moved.
 */
unsigned long objpool_release_wait(void)
{
	unsigned long end = jiffies + PATIENCE;
	long start = pages_out();

	objpool_release_hasten();
	while (pages_out() - start < SWAP_CLUSTER_MAX &&
	       (is_worth_a_wait(&lanes[PLAIN]) || is_worth_a_wait(&lanes[DTOR]))) {
		if (time_after(jiffies, end)) {
			for (struct lane *lane = lanes; lane < lanes + NR_LANES; lane++)
				if (pages_in(lane))
					WRITE_ONCE(lane->stuck_at, atomic_long_read(&lane->out));
			break;
		}
		schedule_timeout_uninterruptible(1);
	}
	return pages_out() - start;
}

void objpool_doomed_init(struct objpool_cache *cache)
{
	INIT_LIST_HEAD(&cache->doomed.gone.slabs);
	kthread_init_work(&cache->doomed.work, release_work);
}

static struct kthread_worker * __init run_thread(const char *name)
{
	struct kthread_worker *thread = kthread_create_worker(0, "%s", name);

	if (IS_ERR(thread))
		return NULL;
	/* Newer kernels leave that to the caller. */
	wake_up_process(thread->task);
	return thread;
}

/* After a failure too, or without this, call objpool_release_exit(). */
int __init objpool_release_init(void)
{
	lanes[PLAIN].thread = run_thread("objpool_release");
	lanes[DTOR].thread = run_thread("objpool_dtor");
	return lanes[PLAIN].thread && lanes[DTOR].thread ? 0 : -ENOMEM;
}

void objpool_release_exit(void)
{
	for (struct lane *lane = lanes; lane < lanes + NR_LANES; lane++)
		if (lane->thread)
			kthread_destroy_worker(lane->thread);
}
