// SPDX-License-Identifier: GPL-2.0
/* What a visitor does to a pool, and what it checks of each object and each refusal. */
#include <linux/delay.h>
#include <linux/nodemask.h>
#include <linux/rcupdate.h>
#include <linux/string.h>

#include "torture.h"

#define TAIL		0xa7
#define HEAP_MIN	(offsetof(struct item, rcu) + 1)
#define HEAP_SMALL_MAX	4096

/* An object bears this from its allocation to its free, and at no other time. */
static unsigned long live_mark(const struct item *item)
{
	return (unsigned long)item ^ 0x11fe57a3;
}

static size_t size_of(const struct pool *pool, const struct item *item)
{
	return pool->kind->size ?: item->size;
}

static __always_inline void stamp(struct pool *pool, struct item *item, size_t size)
{
	const struct kind *kind = pool->kind;

	if (READ_ONCE(item->stamp) == live_mark(item))
		torture_fail("%s: an object was handed out twice", kind->name);
	WRITE_ONCE(item->stamp, live_mark(item));
	if (size > sizeof(item->stamp))
		((u8 *)item)[size - 1] = TAIL;
	if (!kind->size)
		item->size = size;
}

void unstamp(struct pool *pool, struct item *item)
{
	size_t size;

	if (READ_ONCE(item->stamp) != live_mark(item)) {
		torture_fail("%s: a live object lost its stamp", pool->kind->name);
		return;
	}
	size = size_of(pool, item);
	if (size > sizeof(item->stamp) && ((u8 *)item)[size - 1] != TAIL)
		torture_fail("%s: the end of a live object was overwritten", pool->kind->name);
	WRITE_ONCE(item->stamp, 0);
}

atomic_long_t scarce_objects, relocations;

/* The page allocator also opens its reserves to __GFP_NOFAIL, once the OOM killer has run. */
static void check_entitlement(struct pool *pool, struct item *item, gfp_t gfp)
{
	bool entitled = (gfp & __GFP_NOFAIL) ||
			((current->flags & PF_MEMALLOC) && !in_hardirq() && !in_nmi());
	const struct objpool_store *store = pool->kind->args.store;

	/* The other stores' objects are slab's, which has no such mark. */
	if ((store && store != &objpool_page_store) || !page_is_pfmemalloc(virt_to_head_page(item)))
		return;
	atomic_long_inc(&scarce_objects);
	/* A reserve that was set after the object was made may have taken it in. */
	if (!pool->kind->elastic && (!entitled || pool->kind->args.reserve))
		torture_fail("%s: a caller with %pGg got the emergency reserves", pool->kind->name,
			     &gfp);
}

/* Check a new object, and stamp it. */
static void receive(struct pool *pool, struct item *item, size_t size, gfp_t gfp)
{
	const struct kind *kind = pool->kind;
	static atomic_long_t serial;

	if (!IS_ALIGNED((unsigned long)item, kind->args.align ?: 8))
		torture_fail("%s: an object is misaligned", kind->name);
	if ((gfp & __GFP_ZERO) && memchr_inv(item, 0, size))
		torture_fail("%s: an object was not zeroed", kind->name);
	if (kind->args.ctor && item->built != built_mark(item))
		torture_fail("%s: an object lost its constructed state", kind->name);
	check_entitlement(pool, item, gfp);
	if (kind->rcu)
		WRITE_ONCE(item->serial, atomic_long_inc_return(&serial));
	stamp(pool, item, size);
}

/* Call before asking for @n objects. The result is for refused(). */
static long claim(struct pool *pool, unsigned int n)
{
	long released = atomic_long_read_acquire(&pool->released);

	atomic_long_add_return(n, &pool->claimed);
	return released;
}

static void release(struct pool *pool, unsigned int n)
{
	atomic_long_add_return_release(n, &pool->released);
}

/* Whether what the actor has read of the limit and the reserve has held for all of its move. */
static bool is_steady(struct pool *pool, struct actor *actor)
{
	/* Pairs with pool_resize(). */
	smp_rmb();
	return !(actor->changes & 1) && READ_ONCE(pool->changes) == actor->changes;
}

/* @amount is in the unit of the limit: objects, or for a heap bytes. */
static void hold(struct pool *pool, struct actor *actor, long amount)
{
	long held = atomic_long_add_return(amount, &pool->held);
	unsigned long limit = READ_ONCE(pool->limit);

	if (amount > 0 && limit && held > (long)limit && is_steady(pool, actor))
		torture_fail("%s: %ld live, past the limit of %lu", pool->kind->name, held, limit);
}

/* A call for @n objects failed. Was it allowed to? */
static void refused(struct pool *pool, struct actor *actor, gfp_t gfp, unsigned int n,
		    long released)
{
	unsigned long most, limit = READ_ONCE(pool->limit), promised = READ_ONCE(pool->reserve);
	bool patient = gfpflags_allow_blocking(gfp) && !(gfp & __GFP_NORETRY);

	atomic_long_inc(&pool->failures);
	if (pool->heap || actor->context == IN_NMI || !is_steady(pool, actor) ||
	    (limit && n > limit))
		return;

	if ((gfp & __GFP_NOFAIL) || (patient && n <= promised))
		torture_fail("%s: a call failed that should have waited", pool->kind->name);

	/* No more than this were live at any moment of the call, with the ones it asked for. */
	most = atomic_long_add_return(0, &pool->claimed) - released;
	if (pool->kind->fed && patient)
		promised = limit;
	if (most <= promised)
		torture_fail("%s: denied %u in context %d with at most %lu live of %lu promised",
			     pool->kind->name, n, actor->context, most - n, promised);
}

static size_t pick_size(struct pool *pool, struct rnd_state *rnd)
{
	if (pool->cache)
		return pool->kind->size;
	return HEAP_MIN + roll(rnd, (one_in(rnd, 8) ? HEAP_SMALL_MAX : 160) - HEAP_MIN + 1);
}

/* From what the cache deals in to an item, or back. */
static __always_inline void *convert(const struct pool *pool, void *obj)
{
	return is_opaque(pool->kind) ? invert(obj) : obj;
}

static __always_inline void *alloc_one(struct pool *pool, size_t size, gfp_t gfp)
{
	if (pool->heap)
		return objpool_heap_alloc(pool->heap, size, gfp);
	return convert(pool, objpool_cache_alloc(pool->cache, gfp));
}

static __always_inline void free_one(struct pool *pool, void *obj, size_t size)
{
	if (pool->heap)
		objpool_heap_free(pool->heap, obj, size);
	else
		objpool_cache_free(pool->cache, convert(pool, obj));
}

/* Fill the actor's batch with up to @n new objects, and return how many. */
static unsigned int get_batch(struct pool *pool, struct actor *actor, gfp_t gfp, unsigned int n)
{
	const struct objpool_cache_args *args = &pool->kind->args;
	bool bulk = pool->cache && one_in(&actor->rnd, 3);
	int node = pool->cache && one_in(&actor->rnd, 8) ? roll(&actor->rnd, nr_node_ids) : -1;
	long released, amount = 0;
	unsigned int got;

	if (!args->ctor && !is_opaque(pool->kind) && one_in(&actor->rnd, 8))
		gfp |= __GFP_ZERO;
	if (pool->kind->turns && one_in(&actor->rnd, 256))
		gfp |= __GFP_ACCOUNT;
	if (pool->cache && is_bounded(pool->kind)) {
		n = min_t(unsigned long, n, args->limit ?: n);
		/* To wait with objects in hand would be our deadlock, not the cache's. */
		if (!bulk && gfpflags_allow_blocking(gfp))
			n = 1;
	}
	if (node >= 0 && !node_online(node))
		node = NUMA_NO_NODE;

	released = claim(pool, n);
	if (bulk && !objpool_cache_alloc_bulk(pool->cache, gfp, n, actor->batch)) {
		refused(pool, actor, gfp, n, released);
		release(pool, n);
		return 0;
	}
	for (got = 0; got < n; got++) {
		size_t size = pick_size(pool, &actor->rnd);
		struct item *item;

		if (bulk)
			item = convert(pool, actor->batch[got]);
		else if (node >= 0)
			item = convert(pool, objpool_cache_alloc_node(pool->cache, gfp, node));
		else
			item = alloc_one(pool, size, gfp);
		if (!item) {
			/* What we claimed and never asked for was not live. */
			refused(pool, actor, gfp, 1, released + (n - got - 1));
			release(pool, n - got);
			break;
		}
		receive(pool, item, size, gfp);
		actor->batch[got] = item;
		amount += pool->heap ? size : 1;
	}
	hold(pool, actor, amount);
	atomic_long_add(got, &pool->allocs);
	actor->ops += got;
	return got;
}

/* Free the first @n objects of the batch. @shelved: RCU readers may have seen them. */
static void put_batch(struct pool *pool, struct actor *actor, unsigned int n, bool shelved)
{
	long amount = 0;
	unsigned int i;

	for (i = 0; i < n; i++) {
		amount += pool->heap ? size_of(pool, actor->batch[i]) : 1;
		unstamp(pool, actor->batch[i]);
	}
	hold(pool, actor, -amount);

	if (pool->kind->rcu && shelved) {
		for (i = 0; i < n; i++)
			objpool_cache_free_rcu(pool->cache, (struct item *)actor->batch[i], rcu);
	} else if (pool->cache && one_in(&actor->rnd, 3)) {
		for (i = 0; i < n; i++)
			actor->batch[i] = convert(pool, actor->batch[i]);
		objpool_cache_free_bulk(pool->cache, n, actor->batch);
	} else {
		for (i = 0; i < n; i++)
			free_one(pool, actor->batch[i], size_of(pool, actor->batch[i]));
	}
	release(pool, n);
	actor->ops += n;
}

/* Put the batch, or gaps, in @n slots from @first, and free what was there. */
static void swap_shelf(struct pool *pool, struct actor *actor, unsigned int first,
		       unsigned int n, bool gaps)
{
	unsigned int i, out = 0;

	for (i = 0; i < n; i++) {
		struct item *item = gaps ? NULL : actor->batch[i];

		item = xchg(&pool->shelf[(first + i) % pool->kind->slots], item);
		if (item)
			actor->batch[out++] = item;
	}
	put_batch(pool, actor, out, true);
}

void clear_shelf(struct pool *pool, struct actor *actor)
{
	unsigned int first;

	for (first = 0; first < pool->kind->slots; first += BATCH_MAX)
		swap_shelf(pool, actor, first, BATCH_MAX, true);
}

/* Offer the objects of @n slots from @first for relocation, and shelve the new ones. */
static void compact(struct pool *pool, struct actor *actor, unsigned int first, unsigned int n)
{
	unsigned int out = 0;

	for (unsigned int i = 0; i < n; i++) {
		struct item **slot = &pool->shelf[(first + i) % pool->kind->slots];
		struct item *item = xchg(slot, NULL), *new;

		if (!item)
			continue;
		claim(pool, 1);
		new = objpool_cache_relocate(pool->cache, item);
		if (new) {
			receive(pool, new, pool->kind->size, 0);
			hold(pool, actor, 1);
			atomic_long_inc(&pool->allocs);
			atomic_long_inc(&relocations);
			actor->batch[out++] = item;
			actor->ops++;
		} else {
			release(pool, 1);
		}
		actor->batch[out] = xchg(slot, new ?: item);
		out += !!actor->batch[out];
	}
	put_batch(pool, actor, out, true);
}

/* One object at a time, with so little between calls that interrupts land inside them. */
static void spin(struct pool *pool, struct actor *actor, gfp_t gfp, unsigned int n)
{
	size_t size = pick_size(pool, &actor->rnd);
	long released = claim(pool, 1);
	unsigned int done;

	/* Whoever closes the pool waits for one call, and not for thousands. */
	for (done = 0; done < n && READ_ONCE(pool->open); done++) {
		struct item *item = alloc_one(pool, size, gfp);

		if (!item) {
			refused(pool, actor, gfp, 1, released);
			break;
		}
		stamp(pool, item, size);
		unstamp(pool, item);
		free_one(pool, item, size);
	}
	release(pool, 1);
	atomic_long_add(done, &pool->allocs);
	actor->ops += 2 * done;
}

/* Watch a shelved object, which others may free meanwhile, as a lockless reader would. */
static void peek(struct pool *pool, struct actor *actor)
{
	unsigned long before;
	struct item *item;

	rcu_read_lock();
	item = READ_ONCE(pool->shelf[roll(&actor->rnd, pool->kind->slots)]);
	if (item) {
		before = pool->kind->rcu ? READ_ONCE(item->serial) : built_mark(item);
		udelay(roll(&actor->rnd, 200));
		if (READ_ONCE(item->serial) != before)
			torture_fail("%s: an object went away under a reader", pool->kind->name);
	}
	rcu_read_unlock();
}

/* These cannot go on the shelf, where an NMI might free them. */
static void large_object(struct pool *pool, struct actor *actor)
{
	size_t size = HEAP_SMALL_MAX + 1 + roll(&actor->rnd, SZ_16K);
	struct item *item = objpool_heap_alloc(pool->heap, size, GFP_KERNEL | __GFP_NOWARN);

	if (!item)
		return;
	hold(pool, actor, size);
	stamp(pool, item, size);
	cond_resched();
	unstamp(pool, item);
	hold(pool, actor, -size);
	objpool_heap_free(pool->heap, item, size);
	actor->ops += 2;
}

/* Do one random thing to a pool that the caller has entered. */
void make_move(struct pool *pool, struct actor *actor, gfp_t gfp)
{
	const struct kind *kind = pool->kind;
	struct rnd_state *rnd = &actor->rnd;
	bool task = actor->context == IN_TASK;
	unsigned int n = 1 + roll(rnd, one_in(rnd, task ? 4 : 32) ? BATCH_MAX : 8);
	unsigned int first = roll(rnd, kind->slots);
	unsigned int move = roll(rnd, 16);

	/* Pairs with pool_resize(). */
	actor->changes = smp_load_acquire(&pool->changes);
	/* A debug cache unwinds the stack in every call, and would take up the whole run. */
	if (kind->args.flags & OBJPOOL_DEBUG) {
		n = min(n, 3U);
	} else if (task && move < 4) {
		/* Under KASAN so does slab, and no call is inline. */
		spin(pool, actor, gfp, IS_ENABLED(CONFIG_KASAN) ? n : 16 * n);
		return;
	}
	n = min(n, kind->slots);
	if (one_in(rnd, 256))
		WRITE_ONCE(pool->rising, !READ_ONCE(pool->rising));

	if (task && move == 4 && (kind->rcu || (kind->args.flags & OBJPOOL_TYPESAFE_BY_RCU)))
		peek(pool, actor);
	else if (move == 4 && pool->heap && gfpflags_allow_blocking(gfp))
		large_object(pool, actor);
	else if (move < 7 || (kind->rcu && actor->context == IN_NMI))
		put_batch(pool, actor, get_batch(pool, actor, gfp, n), false);
	else if (move == 7 && pool->cache && !kind->args.store)
		compact(pool, actor, first, min(n, BATCH_MAX / 2U));
	else if (one_in(rnd, 8) != READ_ONCE(pool->rising))
		swap_shelf(pool, actor, first, get_batch(pool, actor, gfp, n), false);
	else
		swap_shelf(pool, actor, first, n, true);
}
