// SPDX-License-Identifier: GPL-2.0
/*
 * Compaction: which objects are to move, and where to. The client makes a "pass": it calls
 * objpool_cache_relocate() for each of its live objects, and moves those that get a new place.
 *
 * A "hole" is a free slot in a slab that is in use. The fewest objects move if we empty the
 * emptiest slabs, as many of them as the holes in the other slabs can take in. Such a slab is
 * "leaving".
 *
 * To know which slabs those are, a pass begins with a survey, which sorts the node's partial slabs
 * into grades of fullness, a few slabs in each call. The result is a plan: for each grade, how many
 * slots' worth of slabs may leave. A slab is picked to leave when a call comes across it. It is
 * then set aside, so that moves do not fill it again, and allocations do so only as a last resort.
 *
 * The plan does not depend on when the old objects come back to their slabs, so they may wait in a
 * magazine or for a grace period.
 */

#include "slab.h"

#define SLABS_PER_CALL	128	/* bounds the time for which a call holds the node's lock */
#define TOLERANCE	16	/* a pass needs one hole for every so many objects */

/* Return the holes in the node's slabs, or 0 if they are too few to be worth a pass. */
static unsigned long nr_holes_to_fill(const struct objpool_cache *cache,
				      const struct objpool_node *node)
{
	/* If the last pass missed objects, the next one is to finish the job, however small. */
	long tolerated = READ_ONCE(node->plan.missed) ? 0 :
			 objpool_read_racy(node->out) / TOLERANCE;
	long holes = objpool_nr_holes(node);

	/* With less than a slab's worth of holes, no slab could be emptied. */
	return holes >= max_t(long, cache->layout.slots, tolerated) ? holes : 0;
}

/* About how many pages a pass would empty. This takes no lock. */
unsigned long objpool_slabs_compactable(struct objpool_cache *cache)
{
	unsigned long slabs = 0;
	int nid;

	objpool_for_each_nid(nid)
		slabs += nr_holes_to_fill(cache, &cache->nodes[nid].slabs) / cache->layout.slots;
	return slabs << cache->layout.order;
}

/* How full a slab is, from 0 for the emptiest to OBJPOOL_GRADES - 1. */
static unsigned int grade_of(const struct objpool_slab *slab)
{
	return slab->out * OBJPOOL_GRADES / (slab->slots + 1);
}

/*
 * End the survey or the plan, and return the slabs that were set aside to the end of the partial
 * chain. Their @leaving stays set until an object is taken from them, or the next survey clears it.
 */
static void drop_plan(struct objpool_node *node)
{
	objpool_assert_held(&node->lock);
	list_splice_tail_init(&node->plan.aside, &node->partial);
	WRITE_ONCE(node->plan.stage, OBJPOOL_PLAN_NONE);
}

/* Drop the node's plan, so that the next pass begins with a new survey. */
void objpool_plan_forget(struct objpool_node *node)
{
	unsigned long flags = objpool_lock(&node->lock);

	drop_plan(node);
	objpool_unlock(&node->lock, flags);
}

/*
 * Turn the survey's count of slots in each grade into the number that may leave.
 *
 * The objects of the leaving slabs must fit in the holes of the other slabs. A slab's objects and
 * its own holes add up to its slots, so this holds as long as the leaving slabs have no more slots
 * than the whole node has holes.
 */
static void make_plan(struct objpool_node *node)
{
	struct objpool_plan *plan = &node->plan;
	unsigned long holes = max(objpool_nr_holes(node), 0L);

	/* The emptiest grades get their share first. */
	for (u32 *slots = plan->slots; slots < plan->slots + OBJPOOL_GRADES; slots++) {
		*slots = min_t(unsigned long, *slots, holes);
		holes -= *slots;
	}
	list_splice_init(&plan->aside, &node->partial);
	plan->out = node->out;
	plan->calls = min_t(unsigned long, 2 * node->out, U32_MAX);
	WRITE_ONCE(plan->stage, OBJPOOL_PLAN_MADE);
}

/*
 * Survey a few more slabs, and return whether there is a plan now. The slabs that have been counted
 * wait in @plan->aside, so the survey is complete when the partial chain is empty.
 */
static bool survey_some(struct objpool_node *node)
{
	struct objpool_plan *plan = &node->plan;
	struct objpool_slab *slab;

	for (int i = 0; i < SLABS_PER_CALL && (slab = objpool_first_partial(node)); i++) {
		plan->slots[grade_of(slab)] += slab->slots;
		slab->leaving = false;
		list_move_tail(&slab->chain, &plan->aside);
	}
	if (objpool_first_partial(node)) {
		/* The object of this call stays where it is, and is left to the next pass. */
		WRITE_ONCE(plan->missed, true);
		return false;
	}
	make_plan(node);
	return true;
}

/*
 * Return whether the node has a plan to go by. If not, work towards one, if a pass is worthwhile.
 */
static bool have_plan(const struct objpool_cache *cache, struct objpool_node *node)
{
	struct objpool_plan *plan = &node->plan;

	if (plan->stage == OBJPOOL_PLAN_MADE) {
		/*
		 * A plan is stale after two calls for each object, which is two passes, or once the
		 * objects that are out have fallen by an eighth.
		 */
		if (plan->calls-- && node->out >= plan->out - plan->out / 8)
			return true;
		drop_plan(node);
	}
	if (plan->stage == OBJPOOL_PLAN_NONE) {
		if (!nr_holes_to_fill(cache, node))
			return false;
		memset(plan->slots, 0, sizeof(plan->slots));
		WRITE_ONCE(plan->missed, false);
		WRITE_ONCE(plan->stage, OBJPOOL_PLAN_SURVEY);
	}
	return survey_some(node);
}

/* Decide whether a partial slab is to leave, and set it aside if so. */
static bool pick(struct objpool_node *node, struct objpool_slab *slab)
{
	struct objpool_plan *plan = &node->plan;

	/* Allocations may have used up the holes since the plan was made. */
	if (slab->leaving || objpool_nr_holes(node) < slab->slots)
		return slab->leaving;
	/*
	 * If its own grade has no share left, it may use a fuller grade's, as it has less to move.
	 */
	for (unsigned int grade = grade_of(slab); grade < OBJPOOL_GRADES; grade++) {
		if (plan->slots[grade] >= slab->slots) {
			plan->slots[grade] -= slab->slots;
			list_move(&slab->chain, &plan->aside);
			slab->leaving = true;
			break;
		}
	}
	return slab->leaving;
}

/* Take a slot in the first partial slab that is not picked to leave, or return NULL. */
static void *take_staying(struct objpool_node *node)
{
	for (int i = 0; i < SLABS_PER_CALL; i++) {
		struct objpool_slab *slab = objpool_first_partial(node);

		/*
		 * Every partial slab is leaving, so the plan has nowhere left to move objects to.
		 */
		if (!slab) {
			drop_plan(node);
			return NULL;
		}
		if (!pick(node, slab))
			return objpool_slab_take(slab);
	}
	WRITE_ONCE(node->plan.missed, true);
	return NULL;
}

/*
 * A quick test without a lock, made before objpool_slabs_relocate(). Return 0 if @obj may have to
 * move, -EALREADY if it is well placed, and -EINVAL if it is not in the cache's memory.
 */
int objpool_slabs_may_move(struct objpool_cache *cache, const void *obj)
{
	struct objpool_slab *slab;
	int err = -EINVAL;

	preempt_disable();
	slab = objpool_slab_in(cache, obj);
	if (likely(slab)) {
		struct objpool_node *node = &cache->nodes[slab->nid].slabs;
		bool dense = !READ_ONCE(node->plan.stage) && !nr_holes_to_fill(cache, node);

		/* A race here only costs a locked look, or leaves the object to the next pass. */
		err = dense || data_race(objpool_slab_is_full(slab)) ? -EALREADY : 0;
	}
	preempt_enable();
	return err;
}

/* Take an object on the same node to replace the live @obj, or return NULL if @obj is to stay. */
void *objpool_slabs_relocate(struct objpool_cache *cache, const void *obj)
{
	int nid = objpool_slabs_node_of(cache, obj, NULL);
	struct objpool_node *node;
	struct objpool_slab *slab;
	unsigned long flags;
	void *new = NULL;

	if (nid == NUMA_NO_NODE || nid == OBJPOOL_PFMEMALLOC_LIST)
		return NULL;
	node = &cache->nodes[nid].slabs;
	flags = objpool_lock(&node->lock);
	slab = objpool_slab_in(cache, obj);
	/* If the caller has passed a free object, its slab may be empty or released by now. */
	if (slab && slab->nid == nid && slab->out && !objpool_slab_is_full(slab) &&
	    have_plan(cache, node) && pick(node, slab))
		new = take_staying(node);
	objpool_unlock(&node->lock, flags);
	return new;
}
