// SPDX-License-Identifier: GPL-2.0
/*
 * Compaction: which objects are to move, and where to.
 *
 * The fewest objects move if the emptiest slabs leave, as many as the holes in the
 * others can take in. To know which those are, a pass begins by sorting the node's
 * partial slabs by fullness, a few in each call. That gives a plan: how many slots of
 * each fullness may leave. A slab is picked when a call comes across it, and is then
 * set aside, so that neither moves nor allocations fill it again.
 *
 * The plan does not depend on when the old objects come back, so they may wait in a
 * magazine or for a grace period.
 */

#include "slab.h"

#define STEPS		128	/* slabs that one call looks at */
#define TOLERANCE	16	/* a hole for so many objects is not worth a move */

/* The holes in the node's slabs, if a pass is worth beginning. Else 0. */
static unsigned long nr_to_close(const struct objpool_cache *cache, const struct objpool_node *node)
{
	long tolerated = READ_ONCE(node->plan.missed) ? 0 : objpool_read_racy(node->out) / TOLERANCE;
	long holes = objpool_nr_holes(node);

	return holes >= max_t(long, cache->layout.slots, tolerated) ? holes : 0;
}

/* The pages that a pass would empty. It is read without a lock. */
unsigned long objpool_slabs_compactable(struct objpool_cache *cache)
{
	unsigned long slabs = 0;
	int nid;

	objpool_for_each_nid(nid)
		slabs += nr_to_close(cache, &cache->nodes[nid].slabs) / cache->layout.slots;
	return slabs << cache->layout.order;
}

static unsigned int grade_of(const struct objpool_slab *slab)
{
	return slab->out * OBJPOOL_GRADES / (slab->slots + 1);
}

/* Leaving slabs keep their mark until they are used, or the next survey finds them. */
static void drop_plan(struct objpool_node *node)
{
	objpool_assert_held(&node->lock);
	list_splice_tail_init(&node->plan.aside, &node->partial);
	WRITE_ONCE(node->plan.stage, OBJPOOL_PLAN_NONE);
}

/* The next call is to look at the slabs anew. */
void objpool_plan_forget(struct objpool_node *node)
{
	unsigned long flags = objpool_lock(&node->lock);

	drop_plan(node);
	objpool_unlock(&node->lock, flags);
}

/* A slab's objects and its holes add up to its slots, so as many slots may leave as are holes. */
static void make_plan(struct objpool_node *node)
{
	struct objpool_plan *plan = &node->plan;
	unsigned long holes = max(objpool_nr_holes(node), 0L);

	for (u32 *slots = plan->slots; slots < plan->slots + OBJPOOL_GRADES; slots++) {
		*slots = min_t(unsigned long, *slots, holes);
		holes -= *slots;
	}
	list_splice_init(&plan->aside, &node->partial);
	plan->out = node->out;
	plan->calls = min_t(unsigned long, 2 * node->out, U32_MAX);
	WRITE_ONCE(plan->stage, OBJPOOL_PLAN_MADE);
}

/* Grade a few slabs, and return whether there is a plan now. */
static bool survey_some(struct objpool_node *node)
{
	struct objpool_plan *plan = &node->plan;
	struct objpool_slab *slab;

	for (int i = 0; i < STEPS && (slab = objpool_first_partial(node)); i++) {
		plan->slots[grade_of(slab)] += slab->slots;
		slab->leaving = false;
		list_move_tail(&slab->chain, &plan->aside);
	}
	if (objpool_first_partial(node)) {
		WRITE_ONCE(plan->missed, true);
		return false;
	}
	make_plan(node);
	return true;
}

/* A plan serves for two passes, unless many objects are freed. */
static bool have_plan(const struct objpool_cache *cache, struct objpool_node *node)
{
	struct objpool_plan *plan = &node->plan;

	if (plan->stage == OBJPOOL_PLAN_MADE) {
		if (plan->calls-- && node->out >= plan->out - plan->out / 8)
			return true;
		drop_plan(node);
	}
	if (plan->stage == OBJPOOL_PLAN_NONE) {
		if (!nr_to_close(cache, node))
			return false;
		memset(plan->slots, 0, sizeof(plan->slots));
		WRITE_ONCE(plan->missed, false);
		WRITE_ONCE(plan->stage, OBJPOOL_PLAN_SURVEY);
	}
	return survey_some(node);
}

/* Whether a partial slab is to leave. It may take the place of a fuller one. */
static bool pick(struct objpool_node *node, struct objpool_slab *slab)
{
	struct objpool_plan *plan = &node->plan;

	if (slab->leaving || objpool_nr_holes(node) < slab->slots)
		return slab->leaving;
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

/* Take a slot in a slab that stays. */
static void *take_staying(struct objpool_node *node)
{
	for (int i = 0; i < STEPS; i++) {
		struct objpool_slab *slab = objpool_first_partial(node);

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
 * The first look, which takes no lock. Return 0 if @obj may have to move, -EALREADY if
 * it is well placed, and -EINVAL if it is not in the cache's memory.
 */
int objpool_slabs_may_move(struct objpool_cache *cache, const void *obj)
{
	struct objpool_slab *slab;
	int err = -EINVAL;

	preempt_disable();
	slab = objpool_slab_in(cache, obj);
	if (likely(slab)) {
		struct objpool_node *node = &cache->nodes[slab->nid].slabs;
		bool idle = !READ_ONCE(node->plan.stage) && !nr_to_close(cache, node);

		/* A wrong answer costs a second look, or leaves the object to the next pass. */
		err = idle || data_race(objpool_slab_is_full(slab)) ? -EALREADY : 0;
	}
	preempt_enable();
	return err;
}

/* Take an object on the same node to replace @obj, which is out, or return NULL if it stays. */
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
	/* After a caller's mistake the slab may be empty, or gone. */
	if (slab && slab->nid == nid && slab->out && !objpool_slab_is_full(slab) &&
	    have_plan(cache, node) && pick(node, slab))
		new = take_staying(node);
	objpool_unlock(&node->lock, flags);
	return new;
}
