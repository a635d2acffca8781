// SPDX-License-Identifier: GPL-2.0
/*
 * The replacements for kfree_rcu(), and for the calls that wait for it.
 *
 * The kernel would free the object to slab, and a module that frees only by RCU would then never
 * find one in a magazine. So each CPU gathers such objects in batches, which we free as kfree()
 * through the header does. A batch is an array of pointers, and the objects stay untouched. The
 * core's RCU queues need two words of each, and here an rcu_head may have one, or be missing.
 *
 * A batch that fills up joins its CPU's queue. The caller that needs the next batch empties the
 * oldest in the queue, if that has had its grace period, and uses it again. So objects reach the
 * magazine at the rate at which the CPU retires others, and neither overflow it nor leave it empty.
 *
 * A batch that is slow to fill, or that no caller comes for, is sent to call_rcu() instead.
 *
 * A CPU adds to its open batch with interrupts off, and takes no lock: a locked instruction would
 * be a large part of the call. Other CPUs only ever take the open batch away, in send_open().
 *
 * Whatever we do not take goes to the kernel's kfree_rcu(): objects that have no shared cache, and
 * all others while there is no open batch and we cannot have one.
 */
#include "free.h"

#include <linux/prefetch.h>
#include <linux/timer.h>

/* A batch is full with either of these, which is about half of what a magazine takes. */
#define BATCH_OBJECTS	120
#define BATCH_BYTES	SZ_64K

/* The longest that a batch stays open. */
#define BATCH_TIME	HZ

/*
 * A queue in use has an RCU callback that runs after each grace period, which we call a tick. A
 * batch is ready by its second tick. If no caller has taken it after STALE_TICKS, it is stale.
 */
#define STALE_TICKS	3

/*
 * With the first of these in the full batches of one CPU, we ask for a short grace period. At the
 * second we take no more objects: we retire them faster than slab, so a slow grace period would
 * cost more memory than it does there.
 */
#define FLOOD_BYTES	SZ_512K
#define MOST_BYTES	SZ_4M

/* After a grace period the objects are cold, so each is fetched this many frees ahead. */
#define LOOK_AHEAD	8

struct batch {
	struct list_head list;		/* in its queue */
	unsigned long cookie;		/* the grace period that it waits for there */
	unsigned int tick;		/* the queue's @ticks when it joined */
	struct rcu_head rcu;		/* once it is sent to call_rcu() */
	struct queue *queue;		/* if it was sent while it was open */

	unsigned int count;
	unsigned int bytes;		/* of the objects */
	void *objs[BATCH_OBJECTS];
};

struct queue {
	raw_spinlock_t lock;		/* raw, since kfree_rcu() is legal under any lock */
	struct batch *open;
	struct timer_list timer;	/* pending while there is an open batch */
	unsigned int settling;		/* batches on their way to batch_has_settled() */
	struct list_head full;		/* oldest first */
	unsigned long bytes;		/* of the objects in @full */
	unsigned int ticks;		/* so far */
	unsigned int ticks_left;	/* @rcu is pending while this is not 0 */
	struct rcu_head rcu;
};

static DEFINE_PER_CPU(struct queue, queues);

/* A batch is full of pointers that will be freed, so no other code's objects may lie next to it. */
static struct kmem_cache *batches __ro_after_init;

/*
 * Free the objects of a batch that has had its grace period. The caller is an RCU callback or an
 * RCU reader, so a cache that we find in the table cannot be destroyed under us.
 */
static void free_objects(struct batch *batch)
{
	void **end = batch->objs + batch->count;
	size_t for_slab = 0;

	for (void **at = batch->objs; at < end; at++) {
		struct objpool_cache *cache = NULL;
		enum dropin_outcome outcome = dropin_offer_unnamed(*at, true, &cache);

		if (at + LOOK_AHEAD < end)
			prefetchw(at[LOOK_AHEAD]);
		if (!dropin_settle(outcome, cache, *at))
			batch->objs[for_slab++] = *at;
		/* The free was counted at its call, and has just been counted again. */
		if (likely(cache))
			objpool_count_frees(cache, -1);
	}
	if (for_slab)
		kfree_bulk(for_slab, batch->objs);
}

static void free_batch(struct rcu_head *rcu)
{
	struct batch *batch = container_of(rcu, struct batch, rcu);

	free_objects(batch);
	kmem_cache_free(batches, batch);
}

/* The batch's CPU has stopped adding to it, so the grace period for its objects can begin. */
static void batch_has_settled(struct rcu_head *rcu)
{
	struct queue *queue = container_of(rcu, struct batch, rcu)->queue;
	unsigned long flags;

	raw_spin_lock_irqsave(&queue->lock, flags);
	queue->settling--;
	call_rcu_hurry(rcu, free_batch);
	raw_spin_unlock_irqrestore(&queue->lock, flags);
}

/*
 * Take the open batch away. Its CPU may be adding an object right now. But it does so with
 * interrupts off, which is an RCU read section, so after a grace period the batch stays as it is.
 *
 * The lock covers each call_rcu() here, so that whoever takes it next may rely on rcu_barrier().
 */
static void send_open(struct queue *queue)
{
	struct batch *batch = queue->open;

	lockdep_assert_held(&queue->lock);
	if (!batch)
		return;
	WRITE_ONCE(queue->open, NULL);
	batch->queue = queue;
	queue->settling++;
	call_rcu_hurry(&batch->rcu, batch_has_settled);
}

static void dequeue(struct queue *queue, struct batch *batch)
{
	list_del(&batch->list);
	WRITE_ONCE(queue->bytes, queue->bytes - batch->bytes);
}

/* Send the full batches that have seen at least so many @ticks. */
static void send_full(struct queue *queue, unsigned int ticks)
{
	struct batch *batch, *next;

	lockdep_assert_held(&queue->lock);
	list_for_each_entry_safe(batch, next, &queue->full, list) {
		if (queue->ticks - batch->tick < ticks)
			break;
		dequeue(queue, batch);
		call_rcu_hurry(&batch->rcu, free_batch);
	}
}

static void open_for_too_long(struct timer_list *timer)
{
	struct queue *queue = container_of(timer, struct queue, timer);
	unsigned long flags;

	raw_spin_lock_irqsave(&queue->lock, flags);
	send_open(queue);
	raw_spin_unlock_irqrestore(&queue->lock, flags);
}

static void tick(struct rcu_head *rcu)
{
	struct queue *queue = container_of(rcu, struct queue, rcu);
	unsigned long flags;

	raw_spin_lock_irqsave(&queue->lock, flags);
	queue->ticks++;
	send_full(queue, STALE_TICKS);
	if (--queue->ticks_left)
		call_rcu_hurry(rcu, tick);
	raw_spin_unlock_irqrestore(&queue->lock, flags);
}

/* This CPU's open batch is full, and joins the queue. Interrupts are off. */
static noinline void close_batch(struct queue *queue)
{
	struct batch *batch;

	raw_spin_lock(&queue->lock);
	batch = queue->open;
	/* send_open() may just have taken it. */
	if (!batch)
		goto out;
	WRITE_ONCE(queue->open, NULL);
	batch->cookie = get_state_synchronize_rcu();
	batch->tick = queue->ticks;
	list_add_tail(&batch->list, &queue->full);
	WRITE_ONCE(queue->bytes, queue->bytes + batch->bytes);
	/* The ticks also see to it that grace periods happen. */
	if (!queue->ticks_left)
		call_rcu_hurry(&queue->rcu, tick);
	/*
	 * A caller may take the batch until it is stale. Two ticks later a whole grace period has
	 * passed, and that caller has finished. dropin_rcu_barrier() relies on this.
	 */
	queue->ticks_left = STALE_TICKS + 2;
out:
	raw_spin_unlock(&queue->lock);
}

/* If the oldest batch of @queue has had its grace period, free its objects and return it. */
static struct batch *recycle_batch(struct queue *queue)
{
	struct batch *batch;
	unsigned long flags;

	rcu_read_lock();
	raw_spin_lock_irqsave(&queue->lock, flags);
	batch = list_first_entry_or_null(&queue->full, struct batch, list);
	if (batch && poll_state_synchronize_rcu(batch->cookie))
		dequeue(queue, batch);
	else
		batch = NULL;
	raw_spin_unlock_irqrestore(&queue->lock, flags);
	if (batch)
		free_objects(batch);
	rcu_read_unlock();
	return batch;
}

/* No batch of @queue is ready, so it needs one more, unless it has too many. */
static struct batch *new_batch(struct queue *queue)
{
	unsigned long bytes = READ_ONCE(queue->bytes);

	if (bytes > FLOOD_BYTES && !objpool_has_isolated_cpus())
		start_poll_synchronize_rcu_expedited();
	if (bytes > MOST_BYTES)
		return NULL;
	return kmem_cache_alloc(batches, GFP_NOWAIT | __GFP_NOMEMALLOC | __GFP_NOWARN);
}

/* Give this CPU an open batch, if this context may call slab. */
static noinline void open_batch(void)
{
	/* If we move to another CPU meanwhile, we only take a batch from further away. */
	struct queue *queue = raw_cpu_ptr(&queues);
	struct batch *batch;
	unsigned long flags;

	/*
	 * objpool_mm_begin() only tests the context here. If we stayed inside it, the frees below
	 * would take themselves for nested calls, and leave their work to a thread.
	 */
	if (objpool_mm_begin(false) != OBJPOOL_MM_HERE)
		return;
	objpool_mm_end();

	batch = recycle_batch(queue) ?: new_batch(queue);
	if (!batch)
		return;
	batch->count = 0;
	batch->bytes = 0;

	/* Only its own CPU may open a queue's batch, or add_to_batch() would need a barrier. */
	local_irq_save(flags);
	queue = this_cpu_ptr(&queues);
	raw_spin_lock(&queue->lock);
	/* An interrupt or another task may have been quicker. */
	if (!queue->open) {
		WRITE_ONCE(queue->open, batch);
		batch = NULL;
		if (!timer_pending(&queue->timer))
			mod_timer(&queue->timer, jiffies + BATCH_TIME);
	}
	raw_spin_unlock(&queue->lock);
	local_irq_restore(flags);
	if (batch)
		kmem_cache_free(batches, batch);
}

/* Add @obj, of the cache in @entry, to this CPU's batch. Return false if that cannot be done. */
static __always_inline bool add_to_batch(struct dropin_entry *entry, void *obj)
{
	struct batch *batch = NULL;
	struct queue *queue;
	unsigned long flags;

	/* This is only a hint. The pointer is read again below, with interrupts off. */
	if (unlikely(!data_race(raw_cpu_read(queues.open))))
		open_batch();

	local_irq_save(flags);
	queue = this_cpu_ptr(&queues);
	/*
	 * An RCU callback may get here while the cache is being destroyed. The destroy removes the
	 * entry, and then takes each open batch away under its queue's lock. So either we add to a
	 * batch that the destroy waits for, or this CPU has held the lock since, to open another,
	 * and sees that the entry is gone.
	 */
	if (likely(dropin_serves(entry, dropin_handle_of(entry->cache))))
		batch = READ_ONCE(queue->open);
	if (likely(batch)) {
		batch->objs[batch->count++] = obj;
		batch->bytes += entry->cache->layout.stride;
		if (batch->count == BATCH_OBJECTS || batch->bytes >= BATCH_BYTES)
			close_batch(queue);
	}
	local_irq_restore(flags);
	return batch;
}

/* Check and count a kfree_rcu() of @obj. Return false if the caller is to pass it to the kernel. */
static __always_inline bool retire(void *obj)
{
	struct dropin_entry *entry;
	struct objpool_cache *cache;
	struct folio *folio;

	entry = dropin_entry_of(obj, &folio);
	if (!entry)
		return false;
	cache = entry->cache;
	/* We take no object that will not end in a magazine, or that may be in one already. */
	if (!DROPIN_USES_BATCHES || objpool_slow(&cache->gate, OBJPOOL_SLOW_ON_ALLOC) ||
	    objpool_slub_is_uncacheable(folio, obj) || objpool_may_have_key(cache, obj))
		return !dropin_count_free(cache, obj);
	objpool_count_frees(cache, 1);
	return add_to_batch(entry, obj);
}

#ifdef __OBJPOOL_DROPIN_CALL_RCU
/* Every call_rcu() of the module comes here. Only an offset in @func makes it a kfree_rcu(). */
void dropin_call_rcu(struct rcu_head *head, rcu_callback_t func)
{
	if (!__is_kvfree_rcu_offset((unsigned long)func) ||
	    !retire((void *)head - (unsigned long)func))
		call_rcu(head, func);
}
#endif

#ifdef __OBJPOOL_DROPIN_KVFREE_CALL_RCU
void dropin_kvfree_call_rcu(struct dropin_rcu_head *head, dropin_rcu_arg_t arg)
{
	if (!retire(dropin_rcu_object(head, arg)))
		kvfree_call_rcu(head, arg);
}
#endif

/*
 * Wait until the objects in all batches are free, and all earlier RCU callbacks have run. Return
 * whether any queue was still ticking.
 */
bool dropin_rcu_barrier(void)
{
	bool ticking = false, settling = false;
	int cpu;

	for_each_possible_cpu(cpu) {
		struct queue *queue = per_cpu_ptr(&queues, cpu);

		raw_spin_lock_irq(&queue->lock);
		send_open(queue);
		send_full(queue, 0);
		ticking |= !!queue->ticks_left;
		settling |= !!queue->settling;
		raw_spin_unlock_irq(&queue->lock);
	}
	/* While a queue ticks, a caller may be in recycle_batch() with objects from it. */
	if (ticking)
		synchronize_rcu();
	/* A batch that was open takes two callbacks, and the first queues the second. */
	if (settling)
		rcu_barrier();
	rcu_barrier();
	return ticking;
}

#if OBJPOOL_HAVE_BARRIER_EXPORT
void dropin_kvfree_rcu_barrier(void)
{
	dropin_rcu_barrier();
	kvfree_rcu_barrier();
}
#endif

#if OBJPOOL_HAVE_CACHE_BARRIER_EXPORT
void dropin_kvfree_rcu_barrier_on_cache(struct kmem_cache *handle)
{
	dropin_rcu_barrier();
	kvfree_rcu_barrier_on_cache(handle);
}
#endif

int __init dropin_rcu_init(void)
{
	int cpu;

	batches = kmem_cache_create("objpool_rcu_batch", sizeof(struct batch), 0,
				    OBJPOOL_SLUB_ALONE, NULL);
	for_each_possible_cpu(cpu) {
		struct queue *queue = per_cpu_ptr(&queues, cpu);

		raw_spin_lock_init(&queue->lock);
		timer_setup(&queue->timer, open_for_too_long, 0);
		INIT_LIST_HEAD(&queue->full);
	}
	return batches ? 0 : -ENOMEM;
}

/* This module has no clients left. */
void dropin_rcu_exit(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		timer_delete_sync(&per_cpu_ptr(&queues, cpu)->timer);
	/* The ticks run out by themselves. */
	while (dropin_rcu_barrier())
		;
	kmem_cache_destroy(batches);
}
