// SPDX-License-Identifier: GPL-2.0
/*
 * Giving empty slabs back to the page allocator, and objects to their store.
 *
 * A trim takes free memory out of the cache, and usually releases it at once. But if the release
 * needs a grace period or the client's code, the memory goes on the cache's discard list, and the
 * release worker gives it back in the background. That worker also trims the surplus that a free
 * could not give back itself.
 *
 * A dtor or a store's put may be slow, or block, and must hold up no other cache. So for a cache
 * that has one, the release worker is a work item of its own. That work cannot be on a
 * WQ_MEM_RECLAIM queue, because a dtor may flush ordinary work. But when memory has run out, an
 * ordinary queue may get no worker. So dtor_thread stands in for any such work that has not started
 * after STAND_IN_DELAY. For all other caches the release worker is plain_thread, which never runs a
 * client's code.
 */

#include <linux/delay.h>
#include <linux/rcupdate.h>
#include <linux/swap.h>

#include "../backend/backend.h"
#include "../calls/calls.h"
#include "../dropin.h"
#include "../limit/limit.h"
#include "../reserve/reserve.h"
#include "reclaim.h"

#define TURN_PAGES	(SZ_16M / PAGE_SIZE)	/* the most surplus that one trim discards */
#define STAND_IN_DELAY	DIV_ROUND_UP(HZ, 100)

/* How long reclaim may wait for each discarded page, and for all of them together. */
#define WAIT_PER_PAGE	(50 * NSEC_PER_USEC)
#define LONGEST_WAIT	(100 * NSEC_PER_MSEC)
#define POLL_US		250

/*
 * If a cache's dtor or put is found blocked, with no call having returned for PATIENCE, then
 * objpool_release_await() does not wait for that cache during the next NO_WAIT_TIME.
 */
#define PATIENCE	HZ
#define NO_WAIT_TIME	(60 * HZ)

static struct kthread_worker *plain_thread, *dtor_thread;
static atomic_long_t pages_discarded, pages_released;	/* running totals, of all caches */
static atomic64_t wait_deadline;			/* in ns; see extend_wait() */

/* Queue the cache's release worker, to start in @delay jiffies. This does not sleep. */
static void queue_release(struct objpool_cache *cache, unsigned long delay)
{
	struct objpool_release *release = cache->release;

	/* Destroy has stopped the workers, or is about to, and calls objpool_release_now(). */
	if (!objpool_is_live(cache))
		return;
	if (!cache->backend.release_calls_client) {
		kthread_queue_delayed_work(plain_thread, &release->thread_work, delay);
		return;
	}
	if (queue_delayed_work(objpool_client_wq, &release->work, delay))
		WRITE_ONCE(release->due_at, jiffies + delay);
	else if (!delay && timer_pending(&release->work.timer))
		mod_delayed_work(objpool_client_wq, &release->work, 0);
	kthread_queue_delayed_work(dtor_thread, &release->thread_work, STAND_IN_DELAY);
}

/* For the handler of pending work. A waiter may need what the store is to get back. */
void objpool_release_soon(struct objpool_cache *cache)
{
	queue_release(cache, objpool_release_may_linger(cache) && !objpool_has_waiters(cache));
}

/*
 * Move the deadline until which objpool_release_wait() may wait, for @pages that were discarded.
 *
 * Reclaim should wait for pages that are about to be free, or it would go on to evict more of a
 * client's objects. But reclaim must not run at the pace of a slow dtor. So each page adds a fixed
 * time when it is discarded, however long its release then takes. Of two updates at once one may be
 * lost, which only shortens a wait.
 */
static void extend_wait(u64 pages)
{
	u64 now = ktime_get_ns(), end = max_t(u64, atomic64_read(&wait_deadline), now);

	atomic64_set(&wait_deadline, min(end + pages * WAIT_PER_PAGE, now + LONGEST_WAIT));
}

/* Trim the cache onto its discard list, queue the release worker, and return the pages trimmed. */
static unsigned long discard_for_worker(struct objpool_cache *cache, enum objpool_trim how)
{
	/* A large surplus is discarded a part at a time, so that the first pages are free soon. */
	unsigned long most = how == OBJPOOL_TRIM_SURPLUS ? TURN_PAGES : ULONG_MAX, pages;

	/*
	 * During the trim, the pages count neither as idle nor as discarded. Add a few in advance,
	 * so that reclaim and the OOM notifier see that some are on their way.
	 */
	atomic_long_add(SWAP_CLUSTER_MAX, &pages_discarded);
	pages = cache->backend.ops->trim(cache, how, most, &cache->release->discard);
	atomic_long_add(pages - SWAP_CLUSTER_MAX, &pages_discarded);
	if (pages) {
		extend_wait(pages);
		/* Start the grace period now. The newest cookie covers all of the list. */
		if (cache->args.flags & OBJPOOL_TYPESAFE_BY_RCU)
			cache->release->rcu_cookie = start_poll_synchronize_rcu();
	}
	if (objpool_has_discards(&cache->release->discard))
		queue_release(cache, 0);
	return pages;
}

/*
 * Take the free memory that @how selects out of the backend, and release it or put it on the
 * discard list. Return its pages. This never runs the client's code, and never waits for a grace
 * period.
 */
unsigned long objpool_trim(struct objpool_cache *cache, enum objpool_trim how)
{
	unsigned long pages;
	struct objpool_discard discard = OBJPOOL_DISCARD_INIT(discard);

	lockdep_assert_held(&cache->mutex);
	objpool_note_peak(cache);
	/*
	 * A short reserve gets the free objects first, unless a walk or a destroy has emptied it.
	 */
	if (!cache->walkers && objpool_is_live(cache))
		objpool_reserve_top_up(cache);
	/* Forget what callers wanted kept, or the grow work would allocate it again. */
	if (how == OBJPOOL_TRIM_ALL)
		objpool_backend_forget_wanted(cache);
	if (cache->backend.release_in_worker)
		return discard_for_worker(cache, how);

	pages = cache->backend.ops->trim(cache, how, ULONG_MAX, &discard);
	for (; objpool_has_discards(&discard); cond_resched())
		cache->backend.ops->release(cache, &discard);
	return pages;
}

/* A cache that has turned direct will never hand out the free objects that it had by then. */
static void empty_if_direct(struct objpool_cache *cache)
{
	if (!objpool_is_direct(cache) || cache->emptied || !objpool_is_live(cache) ||
	    (cache->backend.slow & OBJPOOL_SLOW_DIRECT))
		return;
	objpool_flush_in_use(cache);
	objpool_trim(cache, OBJPOOL_TRIM_ALL);
	WRITE_ONCE(cache->emptied, true);
}

/**
 * objpool_shared_set_direct() - have a shared cache keep no objects, or keep them again
 * @cache: a shared cache
 * @direct: whether it is to give back what it has, and pass every call on to slab
 *
 * A cache that has been direct from its start stays so. One that had turned direct because of
 * charged calls or profiling starts afresh, and turns direct again if those go on.
 *
 * Context: Process context; sleeps.
 */
void objpool_shared_set_direct(struct objpool_cache *cache, bool direct)
{
	if (cache->backend.slow & OBJPOOL_SLOW_DIRECT)
		return;
	mutex_lock(&cache->mutex);
	if (objpool_is_direct(cache) && !direct)
		objpool_shared_forget_charges(cache);
	if (objpool_set_slow(&cache->gate, OBJPOOL_SLOW_DIRECT, direct))
		WRITE_ONCE(cache->emptied, false);
	empty_if_direct(cache);
	objpool_mutex_unlock(cache);
}
EXPORT_SYMBOL_GPL(objpool_shared_set_direct);

/*
 * Release all that is on the discard list now, as one batch, and return whether the list has more
 * by the end. If another task is releasing a batch, leave everything to that task: its last step,
 * under the mutex, finds whatever has been discarded meanwhile.
 *
 * New surplus is trimmed last, and waits for the next batch. That way the grace periods of all
 * caches overlap, and a cache that fills up again can reuse its slabs while the dtors run.
 */
static bool release_batch(struct objpool_cache *cache)
{
	struct objpool_release *release = cache->release;
	struct objpool_discard discard = OBJPOOL_DISCARD_INIT(discard);
	unsigned long cookie;
	bool more;

	mutex_lock(&cache->mutex);
	if (release->releaser) {
		objpool_mutex_unlock(cache);
		return false;
	}
	release->releaser = current;
	list_splice_init(&release->discard.slabs, &discard.slabs);
	swap(release->discard.objects, discard.objects);
	cookie = release->rcu_cookie;
	objpool_mutex_unlock(cache);

	/* The mutex is not held here, because a dtor may block, or call into its own cache. */
	if ((cache->args.flags & OBJPOOL_TYPESAFE_BY_RCU) && objpool_has_discards(&discard))
		cond_synchronize_rcu(cookie);
	WRITE_ONCE(release->in_client, true);
	for (; objpool_has_discards(&discard); cond_resched())
		atomic_long_add(cache->backend.ops->release(cache, &discard), &pages_released);
	WRITE_ONCE(release->in_client, false);

	mutex_lock(&cache->mutex);
	release->releaser = NULL;
	WRITE_ONCE(release->batches, release->batches + 1);
	objpool_clear_pending(&cache->pending, OBJPOOL_WORK_RELEASE);
	/* If these discard anything, they also queue the worker again. */
	empty_if_direct(cache);
	objpool_trim(cache, OBJPOOL_TRIM_SURPLUS);
	more = objpool_has_discards(&release->discard);
	objpool_mutex_unlock(cache);
	wake_up_all(&release->batch_done);
	return more;
}

static void release_in_worker(struct work_struct *work)
{
	release_batch(container_of(work, struct objpool_release, work.work)->cache);
}

static void release_in_thread(struct kthread_work *work)
{
	struct objpool_release *release = container_of(work, struct objpool_release,
						       thread_work.work);
	struct objpool_cache *cache = release->cache;

	if (cache->backend.release_calls_client) {
		/* We only stand in for a work item that has not started. */
		if (!delayed_work_pending(&release->work))
			return;
		/* Our timer may date from an earlier queueing of the work. If so, wait again. */
		if (time_before(jiffies, READ_ONCE(release->due_at) + STAND_IN_DELAY)) {
			queue_release(cache, 0);
			return;
		}
	}
	release_batch(cache);
}

/* For destroy, after objpool_pending_stop(): empty the discard list in the caller's context. */
void objpool_release_now(struct objpool_cache *cache)
{
	cancel_delayed_work_sync(&cache->release->work);
	kthread_cancel_delayed_work_sync(&cache->release->thread_work);
	while (release_batch(cache))
		;
}

/*
 * Whether the release worker is asleep in the client's dtor or put. A worker that has yet to start,
 * or is only short of CPU time, cannot be waiting for our caller.
 */
static bool sleeps_in_client(struct objpool_cache *cache)
{
	struct objpool_release *release = cache->release;

	lockdep_assert_held(&cache->mutex);
	return release->releaser && READ_ONCE(release->in_client) &&
	       !task_is_running(release->releaser);
}

/*
 * Wait until all that the cache has discarded so far is released. Wait for PATIENCE at most, or if
 * @to_the_end, for as long as the client's dtor or put does not block for PATIENCE.
 *
 * The dtor or put may need a lock that our caller holds. A client's shrinker often holds such a
 * lock, and when drop_caches calls that shrinker, we cannot tell it from any other task. So the
 * wait must be able to give up, and must then not be repeated for each of the scans that follow.
 */
void objpool_release_await(struct objpool_cache *cache, bool to_the_end)
{
	struct objpool_release *release = cache->release;
	unsigned int last, returns;
	unsigned long cookie;
	bool waits;

	mutex_lock(&cache->mutex);
	/* Wait for the batch that is being released, if any, and one more for the discard list. */
	last = release->batches + !!release->releaser + objpool_has_discards(&release->discard);
	/* A dtor may shrink its own cache, and must not wait for itself. */
	waits = last != release->batches && release->releaser != current &&
		time_after_eq64(get_jiffies_64(), release->no_wait_until);
	cookie = release->rcu_cookie;
	objpool_mutex_unlock(cache);
	if (!waits)
		return;

	/* The grace period comes before any dtor, and is not to count against PATIENCE. */
	if (to_the_end && (cache->args.flags & OBJPOOL_TYPESAFE_BY_RCU))
		cond_synchronize_rcu(cookie);
	do {
		returns = READ_ONCE(cache->client_returns);
		wait_event_timeout(release->batch_done,
				   (int)(READ_ONCE(release->batches) - last) >= 0, PATIENCE);
		/* The mutex also lets our caller see all that the dtors have done. */
		mutex_lock(&cache->mutex);
		waits = (int)(release->batches - last) < 0;
		/*
		 * Give up if no dtor or put has returned during the wait, and one is blocked now.
		 */
		if (waits && returns == READ_ONCE(cache->client_returns) &&
		    sleeps_in_client(cache)) {
			release->no_wait_until = get_jiffies_64() + NO_WAIT_TIME;
			waits = false;
		}
		objpool_mutex_unlock(cache);
	} while (waits && to_the_end);
}

unsigned long objpool_cache_shrink(struct objpool_cache *cache)
{
	unsigned long pages;

	might_sleep();
	objpool_rcu_flush(cache);

	mutex_lock(&cache->mutex);
	objpool_flush_in_use(cache);
	/* Objects in the reserve can pin slabs too, so move them together before the trim. */
	if (!cache->walkers)
		objpool_reserve_compact(cache);
	pages = objpool_trim(cache, OBJPOOL_TRIM_ALL);
	if (cache->backend.ops->repack)
		cache->backend.ops->repack(cache);
	objpool_mutex_unlock(cache);

	/*
	 * The caller may be the client's shrinker, and hold a lock that the dtor needs. So dtors
	 * run only in the release worker. A caller in reclaim does not even wait for that worker:
	 * our own shrinker does, for as long as extend_wait() allows.
	 */
	if (cache->backend.release_calls_client && !(current->flags & PF_MEMALLOC))
		objpool_release_await(cache, true);
	return pages;
}
EXPORT_SYMBOL_GPL(objpool_cache_shrink);

/* Wait for any ctor, dtor or store of a client that is running in one of our workers. */
void objpool_release_flush(void)
{
	flush_workqueue(objpool_client_wq);
	kthread_flush_worker(dtor_thread);
}

/*
 * RCU-delayed pages. A SLAB_TYPESAFE_BY_RCU kmem_cache that is a cache's store frees its pages by
 * RCU, and tells nobody when or how many. So once it has had objects back from us, we count a
 * nominal number of pages as discarded, and count them as released after an rcu_barrier().
 */
#define RCU_DELAYED_PAGES	SWAP_CLUSTER_MAX

static void wait_for_rcu_delayed(struct kthread_work *work)
{
	rcu_barrier();
	this_cpu_add(objpool_pages_released, RCU_DELAYED_PAGES);
	atomic_long_add(RCU_DELAYED_PAGES, &pages_released);
}

/* Start that rcu_barrier(), if it is needed. For a caller that is about to wait for pages. */
void objpool_release_rcu_delayed(void)
{
	static DEFINE_KTHREAD_WORK(work, wait_for_rcu_delayed);
	u64 bytes = atomic64_xchg(&objpool_rcu_delayed_bytes, 0);

	if (!bytes)
		return;
	extend_wait(bytes >> PAGE_SHIFT);
	atomic_long_add(RCU_DELAYED_PAGES, &pages_discarded);
	/* If the work is queued already, it will count its pages as released only once. */
	if (!kthread_queue_work(plain_thread, &work))
		atomic_long_sub(RCU_DELAYED_PAGES, &pages_discarded);
}

/* The pages of all caches that have been discarded, and are not free yet. */
unsigned long objpool_discarded_pages(void)
{
	return max(atomic_long_read(&pages_discarded) - atomic_long_read(&pages_released), 0L) +
	       (atomic64_read(&objpool_rcu_delayed_bytes) ? RCU_DELAYED_PAGES : 0);
}

/*
 * For reclaim: wait until SWAP_CLUSTER_MAX discarded pages have been released, none is left, or the
 * deadline of extend_wait() has passed. Return how many were released meanwhile.
 */
unsigned long objpool_release_wait(void)
{
	long start = atomic_long_read(&pages_released), released = start;
	u64 end;

	objpool_release_rcu_delayed();
	end = atomic64_read(&wait_deadline);
	while (released - start < SWAP_CLUSTER_MAX &&
	       atomic_long_read(&pages_discarded) - released > 0 && ktime_get_ns() < end) {
		usleep_range(POLL_US, 2 * POLL_US);
		released = atomic_long_read(&pages_released);
	}
	return released - start;
}

/* This state is allocated apart, or kmalloc() would round the cache up from 2 KiB to 4. */
int objpool_release_create(struct objpool_cache *cache, gfp_t gfp)
{
	struct objpool_release *release = kzalloc(sizeof(*release), gfp);

	if (!release)
		return -ENOMEM;
	release->cache = cache;
	INIT_LIST_HEAD(&release->discard.slabs);
	init_waitqueue_head(&release->batch_done);
	INIT_DELAYED_WORK(&release->work, release_in_worker);
	kthread_init_delayed_work(&release->thread_work, release_in_thread);
	cache->release = release;
	return 0;
}

void objpool_release_destroy(struct objpool_cache *cache)
{
	kfree(cache->release);
}

static struct kthread_worker * __init run_thread(const char *name)
{
	struct kthread_worker *thread = kthread_create_worker(0, "%s", name);

	if (IS_ERR(thread))
		return NULL;
	/* On newer kernels, kthread_create_worker() does not start the thread. */
	wake_up_process(thread->task);
	return thread;
}

/* After a failure too, or without this, call objpool_release_exit(). */
int __init objpool_release_init(void)
{
	plain_thread = run_thread("objpool_release");
	dtor_thread = run_thread("objpool_dtor");
	return plain_thread && dtor_thread ? 0 : -ENOMEM;
}

void objpool_release_exit(void)
{
	if (dtor_thread)
		kthread_destroy_worker(dtor_thread);
	if (plain_thread)
		kthread_destroy_worker(plain_thread);
}
