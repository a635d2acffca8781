// SPDX-License-Identifier: GPL-2.0
/*
 * Trays: arrays for free objects that cannot hold a link. A free can neither fail
 * nor allocate, so an object's place is made before the object is got.
 *
 * It has two. One is for a pile, which is a stack of trays under the lock. The other
 * is for an intruder, which has no lock, and parks the object in any empty place of
 * any tray. Parking and collecting each go round the trays from where they last were.
 */

#include <linux/rculist.h>

#include "store.h"

#define PLACES		29	/* makes a tray 512 bytes */

/* A cache with trays has two piles, and the top tray of each may be nearly empty. */
#define SLACK		(2 * PLACES)

struct objpool_tray {
	struct list_head all;
	union {
		struct objpool_tray *below;	/* in its pile, or among the spares */
		struct rcu_head rcu;
	};
	atomic_t claims;			/* on @parked; a tray that is leaving has all */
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

/* Make places for @n more objects. After a failure too, objpool_trays_remove() undoes it. */
bool objpool_trays_add(struct objpool_trays *trays, size_t n, gfp_t gfp)
{
	unsigned long flags = objpool_lock(&trays->lock);
	struct objpool_tray *tray;

	trays->needed += n;
	while (trays->places < places_wanted(trays)) {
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

/* @n objects have gone for good. Call where the kernel's allocators may be called. */
void objpool_trays_remove(struct objpool_trays *trays, size_t n)
{
	unsigned long flags = objpool_lock(&trays->lock);
	struct objpool_tray *tray;

	trays->needed -= min_t(unsigned long, n, trays->needed);
	while ((tray = trays->spare) && trays->places >= places_wanted(trays) + PLACES &&
	       !atomic_cmpxchg(&tray->claims, 0, PLACES)) {
		trays->spare = tray->below;
		list_del_rcu(&tray->all);
		/* Only who has a claim on a tray points these at it, so they stay clear. */
		cmpxchg(&trays->parking, tray, NULL);
		cmpxchg(&trays->collecting, tray, NULL);
		WRITE_ONCE(trays->places, trays->places - PLACES);
		objpool_unlock(&trays->lock, flags);
		kfree_rcu(tray, rcu);
		flags = objpool_lock(&trays->lock);
	}
	objpool_unlock(&trays->lock, flags);
}

/* Return false if there is no place, so that more objects were freed than there are. */
bool objpool_trays_push(struct objpool_trays *trays, struct objpool_pile *pile, void *obj)
{
	struct objpool_tray *tray = pile->top;

	objpool_assert_held(&trays->lock);
	if (pile->count % PLACES == 0) {
		tray = trays->spare;
		if (unlikely(!tray))
			return false;
		trays->spare = tray->below;
		tray->below = pile->top;
		pile->top = tray;
	}
	tray->piled[pile->count % PLACES] = obj;
	WRITE_ONCE(pile->count, pile->count + 1);
	return true;
}

/* The pile is not empty. The place is cleared, or it would hide a leak from kmemleak. */
void *objpool_trays_pop(struct objpool_trays *trays, struct objpool_pile *pile)
{
	struct objpool_tray *tray = pile->top;
	void *obj = NULL;

	objpool_assert_held(&trays->lock);
	WRITE_ONCE(pile->count, pile->count - 1);
	swap(obj, tray->piled[pile->count % PLACES]);
	if (pile->count % PLACES == 0) {
		pile->top = tray->below;
		make_spare(trays, tray);
	}
	return obj;
}

/* The tray after @tray, or the first, or NULL if there is none. Preemption off keeps them. */
static struct objpool_tray *next_tray(struct objpool_trays *trays, struct objpool_tray *tray)
{
	struct list_head *next = tray ? READ_ONCE(tray->all.next) : &trays->all;

	lockdep_assert_preemption_disabled();
	if (next == &trays->all)
		next = READ_ONCE(trays->all.next);
	return next == &trays->all ? NULL : list_entry(next, struct objpool_tray, all);
}

/* Return false as objpool_trays_push() does. */
bool objpool_trays_park(struct objpool_trays *trays, void *obj)
{
	struct objpool_tray *tray = READ_ONCE(trays->parking);

	/*
	 * Another CPU may have made the place for @obj, and passed @obj to the caller. Pairs with
	 * the release by which the object was passed. See tray-places.litmus.
	 */
	smp_rmb();
	atomic_long_inc(&trays->parked);
	while (!tray || !atomic_add_unless(&tray->claims, 1, PLACES)) {
		if (atomic_long_read(&trays->parked) > READ_ONCE(trays->places)) {
			atomic_long_dec(&trays->parked);
			return false;
		}
		tray = next_tray(trays, tray);
	}

	WRITE_ONCE(trays->parking, tray);
	/* The claim is for a place, though others may take the one that we see. */
	for (unsigned int i = 0; ; i = (i + 1) % PLACES)
		if (!READ_ONCE(tray->parked[i]) && !cmpxchg(&tray->parked[i], NULL, obj))
			return true;
}

/* Take one of the objects whose parking is known to be over. There is one taker at a time. */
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
			 * Once the claim ends, the tray may be removed. Its remover must then see
			 * @collecting point to it, to clear that: tray-claim.litmus.
			 */
			obj = xchg(&tray->parked[i], NULL);
			atomic_dec(&tray->claims);
			atomic_long_dec(&trays->parked);
			return obj;
		}
	}
}
