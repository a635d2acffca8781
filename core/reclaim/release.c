// SPDX-License-Identifier: GPL-2.0
/*
 * Giving empty slabs back to the page allocator, and objects to their store.
 *
 * What needs a grace period or a client's code is "doomed": it leaves the cache at once, and is
 * released in the background. So is a surplus that a free could not give back itself.
 *
 * A dtor or a put may be slow, or block, and must hold up no other cache. So each cache that has
 * one releases from a work item of its own. That cannot be on a WQ_MEM_RECLAIM queue, because a
 * dtor may flush ordinary work. But when memory has run out, an ordinary queue may get no worker.
 * So a thread of ours stands in for any such work that has not started after a moment. A second
 * thread serves the other caches, and so never runs a client's code.
 */

#include <linux/delay.h>
#include <linux/rcupdate.h>
#include <linux/swap.h>

#include "../backend/backend.h"
#include "../calls/calls.h"
#include "../limit/limit.h"
#include "../reserve/reserve.h"
#include "reclaim.h"

#define TURN_PAGES	(SZ_16M / PAGE_SIZE)
#define STAND_IN_DELAY	DIV_ROUND_UP(HZ, 100)

/* How long reclaim may wait for each doomed page, and for all of them. */
#define WAIT_PER_PAGE	(50 * NSEC_PER_USEC)
#define LONGEST_WAIT	(100 * NSEC_PER_MSEC)
#define POLL_US		250

/* A client's code that does not return within PATIENCE is not waited for during the next GRUDGE. */
#define PATIENCE	HZ
#define GRUDGE		(60 * HZ)

static struct kthread_worker *plain_thread, *dtor_thread;
static atomic_long_t pages_discarded, pages_released;	/* ever, of all caches */
static atomic64_t wait_deadline;			/* of reclaim, in ns */

void objpool_release_soon(struct objpool_cache *cache)
{
	struct objpool_release *release = cache->release;

	if (!objpool_is_live(cache))
		return;
	if (cache->backend.release_calls_client) {
		if (queue_work(objpool_client_wq, &release->work))
			WRITE_ONCE(release->queued_at, jiffies);
		kthread_queue_delayed_work(dtor_thread, &release->thread_work, STAND_IN_DELAY);
	} else {
		kthread_queue_delayed_work(plain_thread, &release->thread_work, 0);
	}
}

/*
 * Reclaim should wait for pages that are about to be free, or it would go on to empty a client's
 * cache. But it must not run at the pace of a slow dtor. So each page buys a fixed wait when it
 * is release, however long it then takes. Of two updates at once one may be lost, which only
 * shortens a wait.
 */
static void extend_wait(u64 pages)
{
	u64 now = ktime_get_ns(), end = max_t(u64, atomic64_read(&wait_deadline), now);

	atomic64_set(&wait_deadline, min(end + pages * WAIT_PER_PAGE, now + LONGEST_WAIT));
}

static unsigned long discard_for_worker(struct objpool_cache *cache, enum objpool_trim how)
{
	/* Surplus goes in turns, so that the first pages are free soon. */
	unsigned long most = how == OBJPOOL_TRIM_SURPLUS ? TURN_PAGES : ULONG_MAX, pages;

	/* Until we know how many, whoever is short of memory must see that some are to come. */
	atomic_long_add(SWAP_CLUSTER_MAX, &pages_discarded);
	pages = cache->backend.ops->trim(cache, how, most, &cache->release->discard);
	atomic_long_add(pages - SWAP_CLUSTER_MAX, &pages_discarded);
	if (pages) {
		extend_wait(pages);
		if (cache->args.flags & OBJPOOL_TYPESAFE_BY_RCU)
			cache->release->rcu_cookie = start_poll_synchronize_rcu();
	}
	if (objpool_has_discards(&cache->release->discard))
		objpool_release_soon(cache);
	return pages;
}

/* Take empty slabs out of the cache, release or doom them, and return their pages. */
unsigned long objpool_trim(struct objpool_cache *cache, enum objpool_trim how)
{
	unsigned long pages;
	struct objpool_discard discard = OBJPOOL_DISCARD_INIT(discard);

	lockdep_assert_held(&cache->mutex);
	/* The reserve has first call on what is free, until the cache's end. */
	if (!cache->walkers && objpool_is_live(cache))
		objpool_reserve_top_up(cache);
	if (how == OBJPOOL_TRIM_ALL)
		objpool_backend_fade_wanted(cache, true);
	if (cache->backend.release_in_worker)
		return discard_for_worker(cache, how);

	pages = cache->backend.ops->trim(cache, how, ULONG_MAX, &discard);
	for (; objpool_has_discards(&discard); cond_resched())
		cache->backend.ops->release(cache, &discard);
	return pages;
}

/*
 * Release what is release, as one batch, and return whether more is. If another task is at that,
 * leave all to it: its last step, under the mutex, sees whatever has come meanwhile.
 *
 * New surplus is doomed last, and waits for the next batch. So all caches share a
 * grace period, and one that refills can reuse its slabs while the dtors run.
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
	objpool_trim(cache, OBJPOOL_TRIM_SURPLUS);
	more = objpool_has_discards(&release->discard);
	objpool_mutex_unlock(cache);
	wake_up_all(&release->batch_done);
	return more;
}

static void release_in_worker(struct work_struct *work)
{
	release_batch(container_of(work, struct objpool_release, work)->cache);
}

static void release_in_thread(struct kthread_work *work)
{
	struct objpool_release *release = container_of(work, struct objpool_release, thread_work.work);
	struct objpool_cache *cache = release->cache;

	if (cache->backend.release_calls_client) {
		if (!work_pending(&release->work))
			return;
		/* The timer may be from an earlier time that the work was queued. */
		if (time_before(jiffies, READ_ONCE(release->queued_at) + STAND_IN_DELAY)) {
			objpool_release_soon(cache);
			return;
		}
	}
	release_batch(cache);
}

/* For destroy, once the kick has been stopped: release all that is release, here. */
void objpool_release_now(struct objpool_cache *cache)
{
	cancel_work_sync(&cache->release->work);
	kthread_cancel_delayed_work_sync(&cache->release->thread_work);
	while (release_batch(cache))
		;
}

/* A worker that has yet to start, or is only short of CPU time, will get on without us. */
static bool sleeps_in_client(struct objpool_cache *cache)
{
	struct objpool_release *release = cache->release;

	lockdep_assert_held(&cache->mutex);
	return release->releaser && READ_ONCE(release->in_client) &&
	       !task_is_running(release->releaser);
}

/*
 * Wait for what the cache has doomed so far: for a second, or if @to_the_end, until the client's
 * dtor or put blocks for that long.
 *
 * That code may need a lock that our caller holds. A shrinker often does, and when drop_caches
 * calls one, nothing tells it from any other task. So the wait must be able to end in vain, and
 * must then not be repeated for each of the scans that follow.
 */
void objpool_release_await(struct objpool_cache *cache, bool to_the_end)
{
	struct objpool_release *release = cache->release;
	unsigned int last, returns;
	unsigned long cookie;
	bool waits;

	mutex_lock(&cache->mutex);
	last = release->batches + !!release->releaser + objpool_has_discards(&release->discard);
	/* A dtor may shrink its own cache. */
	waits = last != release->batches && release->releaser != current &&
		time_after_eq64(get_jiffies_64(), release->no_wait_until);
	cookie = release->rcu_cookie;
	objpool_mutex_unlock(cache);
	if (!waits)
		return;

	if (to_the_end && (cache->args.flags & OBJPOOL_TYPESAFE_BY_RCU))
		cond_synchronize_rcu(cookie);
	do {
		returns = READ_ONCE(cache->client_returns);
		wait_event_timeout(release->batch_done,
				   (int)(READ_ONCE(release->batches) - last) >= 0, PATIENCE);
		/* The mutex also lets our caller see all that the dtors have done. */
		mutex_lock(&cache->mutex);
		waits = (int)(release->batches - last) < 0;
		if (waits && returns == READ_ONCE(cache->client_returns) &&
		    sleeps_in_client(cache)) {
			release->no_wait_until = get_jiffies_64() + GRUDGE;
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
	if (!cache->walkers)
		objpool_reserve_compact(cache);
	pages = objpool_trim(cache, OBJPOOL_TRIM_ALL);
	if (cache->backend.ops->repack)
		cache->backend.ops->repack(cache);
	objpool_mutex_unlock(cache);

	/*
	 * The caller may be the client's shrinker, so no dtor ever runs here. Reclaim does not even
	 * wait for them: our own shrinker does that, as long as is worthwhile.
	 */
	if (cache->backend.release_calls_client && !(current->flags & PF_MEMALLOC))
		objpool_release_await(cache, true);
	return pages;
}
EXPORT_SYMBOL_GPL(objpool_cache_shrink);

/* Wait for the clients' code that is running in the background. */
void objpool_release_flush(void)
{
	flush_workqueue(objpool_client_wq);
	kthread_flush_worker(dtor_thread);
}

/*
 * A TYPESAFE kmem_cache frees its pages by RCU, and tells nobody when or how many.
 * So they count as a few doomed pages, until reclaim has had us wait for them.
 */
#define RCU_DELAYED_PAGES	SWAP_CLUSTER_MAX

static void wait_for_rcu_delayed(struct kthread_work *work)
{
	rcu_barrier();
	this_cpu_add(objpool_pages_released, RCU_DELAYED_PAGES);
	atomic_long_add(RCU_DELAYED_PAGES, &pages_released);
}

/* For whoever is about to wait for doomed pages. */
void objpool_release_rcu_delayed(void)
{
	static DEFINE_KTHREAD_WORK(work, wait_for_rcu_delayed);
	u64 bytes = atomic64_xchg(&objpool_rcu_delayed_bytes, 0);

	if (!bytes)
		return;
	extend_wait(bytes >> PAGE_SHIFT);
	atomic_long_add(RCU_DELAYED_PAGES, &pages_discarded);
	if (!kthread_queue_work(plain_thread, &work))
		atomic_long_sub(RCU_DELAYED_PAGES, &pages_discarded);
}

unsigned long objpool_discarded_pages(void)
{
	return max(atomic_long_read(&pages_discarded) - atomic_long_read(&pages_released), 0L) +
	       (atomic64_read(&objpool_rcu_delayed_bytes) ? RCU_DELAYED_PAGES : 0);
}

/* For reclaim: wait for a few doomed pages, as extend_wait() allows, and return how many came. */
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

/* This is not part of the cache, which kmalloc() would then round up from 2 KiB to 4. */
int objpool_release_create(struct objpool_cache *cache, gfp_t gfp)
{
	struct objpool_release *release = kzalloc(sizeof(*release), gfp);

	if (!release)
		return -ENOMEM;
	release->cache = cache;
	INIT_LIST_HEAD(&release->discard.slabs);
	init_waitqueue_head(&release->batch_done);
	INIT_WORK(&release->work, release_in_worker);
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
	/* Newer kernels leave that to the caller. */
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
