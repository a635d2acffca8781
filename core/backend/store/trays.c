// SPDX-License-Identifier: GPL-2.0
/*
 * Trays: arrays of pointers, for a store's free objects that cannot hold a link.
 *
 * A free can neither fail nor allocate, so we make room for an object before we get it from the
 * store. Each object adds two places to the trays, though it is not tied to any particular ones:
 *
 * - One in @piled, for a pile. A pile is then a stack of trays, under the trays' lock.
 * - One in @parked, for a deferred free. Its caller may not spin for the lock, so it "parks" the
 *   object in any empty place of any tray, with atomic operations only.
 *
 * Parking and unparking each go round the list of all trays, starting where they last succeeded.
 */

#include <linux/rculist.h>

#include "store.h"

#define PLACES		29	/* makes a tray 512 bytes */

/*
 * A cache with trays has two piles: one for all nodes, and the outgoing list. The top tray of each
 * may be nearly empty, so we keep two trays' worth of places more than there are objects.
 */
#define SLACK		(2 * PLACES)

struct objpool_tray {
	struct list_head all;
	union {
		struct objpool_tray *below;	/* in its pile, or among the spares */
		struct rcu_head rcu;
	};
	atomic_t claims;			/* places of @parked that are spoken for */
	void *piled[PLACES];
	void *parked[PLACES];
};

void objpool_trays_init(struct objpool_trays *trays)
{
	objpool_lock_init(&trays->lock, OBJPOOL_RANK_NODE);
	INIT_LIST_HEAD(&trays->all);
}

void objpool_trays_destroy(struct objpool_trays *trays)
{
	struct objpool_tray *tray, *next;

	list_for_each_entry_safe(tray, next, &trays->all, all)
		kfree(tray);
}

static unsigned long places_wanted(const struct objpool_trays *trays)
{
	objpool_assert_held(&trays->lock);
	return trays->needed ? trays->needed + SLACK : 0;
}

static void make_spare(struct objpool_trays *trays, struct objpool_tray *tray)
{
	tray->below = trays->spare;
	trays->spare = tray;
}

/*
 * Make places for @n more objects, or return false if there is no memory. The objects are counted
 * even then, so the caller must call objpool_trays_remove() for any that it does not get.
 */
bool objpool_trays_add(struct objpool_trays *trays, size_t n, gfp_t gfp)
{
	unsigned long flags = objpool_lock(&trays->lock);
	struct objpool_tray *tray;

	trays->needed += n;
	while (trays->places < places_wanted(trays)) {
		/* Nothing is allocated under a raw lock. */
		objpool_unlock(&trays->lock, flags);
		tray = kzalloc(sizeof(*tray), gfp & ~__OBJPOOL_GFP_SLOW);
		if (!tray)
			return false;
		flags = objpool_lock(&trays->lock);
		list_add_tail_rcu(&tray->all, &trays->all);
		make_spare(trays, tray);
		WRITE_ONCE(trays->places, trays->places + PLACES);
	}
	objpool_unlock(&trays->lock, flags);
	return true;
}

/*
 * @n objects no longer need places, so free the trays that are now too many. The caller is in a
 * context where the kernel's allocators may be called.
 */
void objpool_trays_remove(struct objpool_trays *trays, size_t n)
{
	unsigned long flags = objpool_lock(&trays->lock);
	struct objpool_tray *tray;

	trays->needed -= min_t(unsigned long, n, trays->needed);
	/*
	 * A tray can go only if it is in no pile and has nothing parked. By claiming all its
	 * places, we keep anybody from parking there from now on.
	 */
	while ((tray = trays->spare) && trays->places >= places_wanted(trays) + PLACES) {
		/* Pairs with objpool_trays_unpark(): tray-claim.litmus. */
		if (atomic_cmpxchg(&tray->claims, 0, PLACES))
			break;
		trays->spare = tray->below;
		list_del_rcu(&tray->all);
		/*
		 * These two are only ever pointed at a tray while one of its places is claimed for
		 * an object. That cannot happen any more, so they will not come back to this one.
		 */
		cmpxchg(&trays->parking, tray, NULL);
		cmpxchg(&trays->collecting, tray, NULL);
		WRITE_ONCE(trays->places, trays->places - PLACES);
		objpool_unlock(&trays->lock, flags);
		/* Other CPUs may still be passing over the tray, without the lock. */
		kfree_rcu(tray, rcu);
		flags = objpool_lock(&trays->lock);
	}
	objpool_unlock(&trays->lock, flags);
}

/*
 * Push @obj onto @pile. Return false if there is no place for it. That means that more objects have
 * been freed than the cache has, as after a double free.
 */
bool objpool_trays_push(struct objpool_trays *trays, struct objpool_pile *pile, void *obj)
{
	struct objpool_tray *tray = pile->tray;

	objpool_assert_held(&trays->lock);
	/* The top tray is full, or the pile has none. */
	if (pile->count % PLACES == 0) {
		tray = trays->spare;
		if (unlikely(!tray))
			return false;
		trays->spare = tray->below;
		tray->below = pile->tray;
		pile->tray = tray;
	}
	tray->piled[pile->count % PLACES] = obj;
	WRITE_ONCE(pile->count, pile->count + 1);
	return true;
}

/* Pop an object from @pile, which must not be empty. */
void *objpool_trays_pop(struct objpool_trays *trays, struct objpool_pile *pile)
{
	struct objpool_tray *tray = pile->tray;
	void *obj = NULL;

	objpool_assert_held(&trays->lock);
	WRITE_ONCE(pile->count, pile->count - 1);
	/* Clear the place, since a stale pointer would hide a leak from kmemleak. */
	swap(obj, tray->piled[pile->count % PLACES]);
	if (pile->count % PLACES == 0) {
		pile->tray = tray->below;
		make_spare(trays, tray);
	}
	return obj;
}

/*
 * The tray after @tray, wrapping round at the end, or the first if @tray is NULL. NULL if there are
 * no trays. Trays are freed by RCU, so having preemption off keeps them valid.
 */
static struct objpool_tray *next_tray(struct objpool_trays *trays, struct objpool_tray *tray)
{
	struct list_head *next = tray ? READ_ONCE(tray->all.next) : &trays->all;

	lockdep_assert_preemption_disabled();
	if (next == &trays->all)
		next = READ_ONCE(trays->all.next);
	return next == &trays->all ? NULL : list_entry(next, struct objpool_tray, all);
}

/*
 * Park @obj for a deferred free, without a lock. Preemption is off. Return false if there is no
 * place for it, which as in objpool_trays_push() means that too many objects have been freed.
 */
bool objpool_trays_park(struct objpool_trays *trays, void *obj)
{
	struct objpool_tray *tray = READ_ONCE(trays->parking);

	/*
	 * Another CPU may have made the place for @obj, and passed @obj to the caller. Pairs with
	 * the release by which the object was passed. See tray-places.litmus.
	 */
	smp_rmb();
	atomic_long_inc(&trays->parked);
	/* Claim a place in some tray. There is one, unless more objects are parked than fit. */
	while (!tray || !atomic_add_unless(&tray->claims, 1, PLACES)) {
		if (atomic_long_read(&trays->parked) > READ_ONCE(trays->places)) {
			atomic_long_dec(&trays->parked);
			return false;
		}
		tray = next_tray(trays, tray);
	}

	WRITE_ONCE(trays->parking, tray);
	/*
	 * Our claim guarantees an empty place in this tray, but not which. Others may take the one
	 * that we see first, so we go round until we get one.
	 */
	for (unsigned int i = 0; ; i = (i + 1) % PLACES) {
		/* Whoever finds the object also finds @parking set: tray-claim.litmus. */
		if (!READ_ONCE(tray->parked[i]) && !cmpxchg(&tray->parked[i], NULL, obj))
			return true;
	}
}

/*
 * Take a parked object. The caller holds the cache's lock, so there is one taker at a time. It must
 * know from the count of deferred frees that an object is there, or the search would never end.
 */
void *objpool_trays_unpark(struct objpool_trays *trays)
{
	struct objpool_tray *tray = READ_ONCE(trays->collecting) ?: next_tray(trays, NULL);
	void *obj;

	for (; ; tray = next_tray(trays, tray)) {
		for (unsigned int i = 0; i < PLACES && atomic_read(&tray->claims); i++) {
			if (!READ_ONCE(tray->parked[i]))
				continue;
			WRITE_ONCE(trays->collecting, tray);
			/*
			 * Once we drop the claim, the tray may be removed. Its remover must then
			 * see @collecting point to the tray, to clear that: tray-claim.litmus.
			 */
			obj = xchg(&tray->parked[i], NULL);
			atomic_dec(&tray->claims);
			atomic_long_dec(&trays->parked);
			return obj;
		}
	}
}
