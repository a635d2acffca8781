// SPDX-License-Identifier: GPL-2.0
/*
 * The stock: the free objects that a cache has got from its store and not put back.
 * A free cannot always call the store, so the stock takes any number in any context.
 *
 * How many a node may keep follows the rule for empty slabs: a little, and more for
 * each object that it gave back and soon needed again. But any one of these objects
 * may pin a whole slab of the store's. So a long fall uses the allowance up, and a
 * burst that has come once leaves nothing behind.
 */

#include "../../cache.h"

#define BASE_BYTES	SZ_128K
#define GROW_BYTES	SZ_32K

/* What one free may move: to a pile with room, to one without, and from there to the store. */
#define PUT_FREELY	64
#define PUT_SPARINGLY	8
#define SHED		(2 * PUT_SPARINGLY)

static struct objpool_pile *pile_of(struct objpool_cache *cache, int nid)
{
	return &cache->nodes[objpool_shelf_of(cache, nid)].pile;
}

static struct objpool_lock *lock_of(struct objpool_cache *cache, struct objpool_pile *pile)
{
	return cache->source.in_trays ? &cache->trays.lock : &pile->lock;
}

static unsigned long pages_of(const struct objpool_cache *cache, unsigned long n)
{
	return objpool_pages_of(&cache->layout, n);
}

void objpool_store_init(struct objpool_cache *cache)
{
	int nid;

	objpool_for_each_list(nid)
		objpool_lock_init(&cache->nodes[nid].pile.lock, OBJPOOL_RANK_NODE);
}

static unsigned long base_allowance(const struct objpool_cache *cache)
{
	return BASE_BYTES / cache->layout.stride;
}

/* How many objects node @nid may keep. Without the lock, this is a hint. */
static unsigned long allowance(struct objpool_cache *cache, int nid)
{
	struct objpool_pile *pile = pile_of(cache, nid);
	long most = base_allowance(cache) - READ_ONCE(pile->fallen) / 2;

	if (nid == OBJPOOL_SCARCE)
		return 0;
	if (READ_ONCE(pile->earned) && objpool_memory_is_ample())
		most += READ_ONCE(pile->earned);
	return max(most, 0L);
}

/* How many it has beyond @keep, and beyond what is wanted for callers that cannot grow it. */
static unsigned long nr_spare(struct objpool_cache *cache, int nid, unsigned long keep)
{
	unsigned long count = objpool_store_nr_free(cache, nid);

	if (nid == OBJPOOL_SCARCE)
		return READ_ONCE(pile_of(cache, nid)->count);
	keep = max(keep, READ_ONCE(cache->nodes[objpool_shelf_of(cache, nid)].wanted));
	return count - min(count, keep);
}

static unsigned long nr_surplus(struct objpool_cache *cache, int nid)
{
	return nr_spare(cache, nid, allowance(cache, nid));
}

static void set_earned(struct objpool_cache *cache, struct objpool_pile *pile, unsigned long n)
{
	objpool_assert_held(lock_of(cache, pile));
	objpool_note_earned(pages_of(cache, n) - pages_of(cache, pile->earned));
	WRITE_ONCE(pile->earned, n);
}

/* Take up to @n objects of node @nid: for use, or to be @shed. */
static size_t take_from_pile(struct objpool_cache *cache, int nid, size_t n, void **objs, bool shed)
{
	struct objpool_pile *pile = pile_of(cache, nid);
	unsigned long flags;

	if (!READ_ONCE(pile->count) || !objpool_lock_or_try(lock_of(cache, pile), flags))
		return 0;
	n = objpool_pile_pop(cache, pile, n, objs);
	pile->idle = min(pile->idle, pile->count);
	if (shed) {
		pile->shed += n;
		WRITE_ONCE(pile->fallen, pile->fallen + n);
	}
	objpool_unlock(lock_of(cache, pile), flags);
	return n;
}

static bool put_on_pile(struct objpool_cache *cache, int nid, size_t n, void *const *objs)
{
	struct objpool_pile *pile = pile_of(cache, nid);
	unsigned long flags;

	if (!objpool_lock_or_try(lock_of(cache, pile), flags))
		return false;
	objpool_pile_push(cache, pile, n, objs);
	pile->peak = max(pile->peak, pile->count);
	objpool_set_pending(&cache->pending, OBJPOOL_WORK_REAP);
	objpool_unlock(lock_of(cache, pile), flags);
	return true;
}

size_t objpool_store_take(struct objpool_cache *cache, int nid, size_t n, void **objs)
{
	return nid == OBJPOOL_SCARCE ? 0 : take_from_pile(cache, nid, n, objs, false);
}

unsigned long objpool_store_nr_free(struct objpool_cache *cache, int nid)
{
	return nid == OBJPOOL_SCARCE ? 0 : READ_ONCE(pile_of(cache, nid)->count);
}

static bool share_page(const void *one, const void *other)
{
	return ((unsigned long)one ^ (unsigned long)other) < PAGE_SIZE;
}

/* Where the run of objects on the node of the last one starts. *@nid is that node. */
static __always_inline size_t last_run(struct objpool_cache *cache, size_t n, void *const *objs,
				       int (*node_of)(struct objpool_cache *cache, const void *obj),
				       int *nid)
{
	size_t start = cache->source.placed ? n - 1 : 0;

	*nid = node_of(cache, objs[n - 1]);
	while (start && (share_page(objs[start - 1], objs[start]) ||
			 node_of(cache, objs[start - 1]) == *nid))
		start--;
	return start;
}

size_t objpool_store_put(struct objpool_cache *cache, size_t n, void *const *objs)
{
	size_t left = n, start;
	int nid;

	for (; left; left = start) {
		start = last_run(cache, left, objs, objpool_source_node_of, &nid);
		if (unlikely(nid == NUMA_NO_NODE)) {
			for (size_t i = start; i < left; i++)
				objpool_drop_freed(cache, objs[i]);
		} else if (!put_on_pile(cache, nid, left - start, objs + start)) {
			break;
		}
	}
	return n - left;
}

size_t objpool_store_put_some(struct objpool_cache *cache, size_t n, void *const *objs)
{
	int nid = objpool_mem_node();
	bool roomy = objpool_store_nr_free(cache, nid) + PUT_FREELY <= allowance(cache, nid) ||
		     objpool_ends_slowly(cache);
	size_t some = min_t(size_t, n, roomy ? PUT_FREELY : PUT_SPARINGLY);

	return objpool_store_put(cache, some, objs + n - some);
}

bool objpool_store_has_surplus(struct objpool_cache *cache, int nid)
{
	return READ_ONCE(pile_of(cache, nid)->count) && nr_surplus(cache, nid);
}

/* Give back a little of what node @nid may not keep. A client's put may not be called so. */
void objpool_store_shed(struct objpool_cache *cache, int nid)
{
	void *objs[SHED];
	size_t n = min_t(unsigned long, nr_surplus(cache, nid), SHED);

	n = take_from_pile(cache, nid, n, objs, true);
	if (n)
		objpool_source_put(cache, n, objs);
}

/*
 * Give the store up to @n of the objects that are on their way back to it. For an allocation that
 * is about to call a ready-made store, and so is in a context where that can be done.
 */
void objpool_store_send_back(struct objpool_cache *cache, long n)
{
	for (; n > 0 && objpool_store_has_surplus(cache, OBJPOOL_SCARCE); n -= SHED)
		objpool_store_shed(cache, OBJPOOL_SCARCE);
}

/* Take up to @n objects that were to go back to a client's store, if they are in @gfp's zone. */
size_t objpool_store_reuse(struct objpool_cache *cache, gfp_t gfp, size_t n, void **objs)
{
	if (READ_ONCE(cache->source.zones) != BIT(objpool_zone_bits(gfp)))
		return 0;
	return take_from_pile(cache, OBJPOOL_SCARCE, n, objs, false);
}

/* Growths in a row double in size, but do not ask a store for more than the limit. */
static size_t next_growth(struct objpool_cache *cache, struct objpool_pile *pile)
{
	long most = clamp_t(long, GROW_BYTES / cache->layout.stride, 1, OBJPOOL_GROW_BATCH);
	unsigned long total = max(atomic_long_read(&cache->source.total), 0L);
	unsigned long limit = READ_ONCE(cache->args.limit);

	most = clamp_t(long, 2 * READ_ONCE(pile->batch), 1, most);
	WRITE_ONCE(pile->batch, most);
	if (limit && total + most > limit)
		most = limit > total ? limit - total : 1;
	return most;
}

/* The node has needed @n more objects. It may have given them back too soon. */
static void note_missed(struct objpool_cache *cache, struct objpool_pile *pile, size_t n)
{
	unsigned long flags, missed;

	if (!objpool_read_racy(pile->shed) && !READ_ONCE(pile->fallen))
		return;
	flags = objpool_lock(lock_of(cache, pile));
	missed = min_t(unsigned long, pile->shed, n);
	pile->shed -= missed;
	WRITE_ONCE(pile->fallen, pile->fallen - min_t(unsigned long, pile->fallen, 4 * n));
	if (missed && objpool_memory_is_ample())
		set_earned(cache, pile, pile->earned + missed);
	objpool_unlock(lock_of(cache, pile), flags);
}

static size_t get_batch(struct objpool_cache *cache, int nid, gfp_t gfp, size_t n, void **objs)
{
	size_t got = 0;

	if (objpool_has_client_store(cache))
		return objpool_source_get(cache, nid, gfp, n, objs);
	/* One object will do, so more are not worth any trouble. */
	if (n > 1)
		got = objpool_source_get(cache, nid, objpool_gfp_opportunistic(gfp), n, objs);
	return got ?: objpool_source_get(cache, nid, gfp, 1, objs);
}

/* Keep the first run of objects, and pile up those that are on other nodes. Return its length. */
static size_t keep_one_node(struct objpool_cache *cache, size_t n, void **objs, int *nid)
{
	size_t start;

	while ((start = last_run(cache, n, objs, objpool_source_node_of_new, nid)) ||
	       *nid == OBJPOOL_SCARCE) {
		put_on_pile(cache, *nid, n - start, objs + start);
		n = start;
		if (!n)
			break;
	}
	return n;
}

/*
 * As objpool_store_grow(), but the objects are put in @objs, as if they had been taken.
 *
 * Slab lets anyone have the rest of an emergency slab that has become a CPU's own. We
 * set those objects aside until it has moved on to another, and then give them back.
 */
size_t objpool_store_fetch(struct objpool_cache *cache, int *nid, gfp_t gfp, void **objs)
{
	const int wanted = *nid, asked = wanted == NUMA_NO_NODE ? objpool_mem_node() : wanted;
	size_t got, kept;
	long aside = 0;

	do {
		size_t n = next_growth(cache, pile_of(cache, asked));

		got = get_batch(cache, wanted, gfp, n, objs);
		*nid = asked;
		kept = got && objpool_has_nodes(cache) ? keep_one_node(cache, got, objs, nid) : got;
		aside += got - kept;
	} while (unlikely(got && !kept));

	objpool_store_send_back(cache, aside);
	if (kept)
		note_missed(cache, pile_of(cache, *nid), kept);
	return kept;
}

/* Take back some of what has just been fetched. They need no second look. */
void objpool_store_unfetch(struct objpool_cache *cache, int nid, size_t n, void *const *objs)
{
	if (n)
		put_on_pile(cache, nid, n, objs);
}

/* Add a batch, and return how many objects are new on *@nid, which this may change. */
size_t objpool_store_grow(struct objpool_cache *cache, int *nid, gfp_t gfp)
{
	void *objs[OBJPOOL_GROW_BATCH];
	size_t got = objpool_store_fetch(cache, nid, gfp, objs);

	objpool_store_unfetch(cache, *nid, got, objs);
	return got;
}

/* Whether a fall has used up the allowance. What is left then is scattered over the store. */
bool objpool_store_is_sparse(struct objpool_cache *cache, int nid)
{
	return READ_ONCE(pile_of(cache, nid)->fallen) && !allowance(cache, nid);
}

/* Begin a new period. The part of the allowance that the last did not use fades away. */
static void end_period(struct objpool_cache *cache, struct objpool_pile *pile, bool all)
{
	unsigned long flags = objpool_lock(lock_of(cache, pile));
	unsigned long lost = objpool_fading(pile->earned, pile->peak - pile->idle,
					    base_allowance(cache) + 1);

	set_earned(cache, pile, all ? 0 : pile->earned - lost);
	pile->shed = 0;
	pile->idle = pile->count;
	pile->peak = pile->count;
	WRITE_ONCE(pile->fallen, 0);
	WRITE_ONCE(pile->batch, 0);
	objpool_unlock(lock_of(cache, pile), flags);
}

static void trim_node(struct objpool_cache *cache, int nid, enum objpool_trim how)
{
	struct objpool_pile *pile = pile_of(cache, nid);
	unsigned long left = nr_surplus(cache, nid), spare = nr_spare(cache, nid, 0);
	void *objs[OBJPOOL_GROW_BATCH];
	size_t n;

	if (how == OBJPOOL_TRIM_ALL)
		left = spare;
	else if (how == OBJPOOL_TRIM_IDLE)
		left = max(left, min(spare, objpool_read_racy(pile->idle)));

	for (; left; left -= n) {
		n = take_from_pile(cache, nid, min_t(size_t, left, ARRAY_SIZE(objs)), objs, true);
		if (!n)
			break;
		put_on_pile(cache, OBJPOOL_SCARCE, n, objs);
		cond_resched();
	}
	if (how != OBJPOOL_TRIM_SURPLUS)
		end_period(cache, pile, how == OBJPOOL_TRIM_ALL);
}

static int nr_piles(const struct objpool_cache *cache)
{
	return objpool_has_nodes(cache) ? nr_node_ids : 1;
}

/* What is to go joins the pile that is never used. *@discard is raised to all that is there. */
unsigned long objpool_store_trim(struct objpool_cache *cache, enum objpool_trim how,
				 unsigned long *discard)
{
	unsigned long before = *discard;

	for (int nid = 0; nid < nr_piles(cache); nid++)
		trim_node(cache, nid, how);
	*discard = max(before, nr_spare(cache, OBJPOOL_SCARCE, 0));
	return pages_of(cache, *discard) - pages_of(cache, before);
}

/* Frees and other trims take from that pile too, so it may run out before *@discard does. */
unsigned long objpool_store_release(struct objpool_cache *cache, unsigned long *discard)
{
	unsigned long pages = pages_of(cache, *discard);
	void *objs[OBJPOOL_GROW_BATCH];
	size_t n = min_t(size_t, *discard, ARRAY_SIZE(objs));

	n = take_from_pile(cache, OBJPOOL_SCARCE, n, objs, false);
	*discard = n ? *discard - n : 0;
	pages -= pages_of(cache, *discard);
	if (n) {
		objpool_source_put(cache, n, objs);
		this_cpu_add(objpool_pages_released, objpool_ends_late(cache) ? 0 : pages);
	}
	return pages;
}

bool objpool_store_will_trim(struct objpool_cache *cache)
{
	for (int nid = 0; nid < nr_piles(cache); nid++)
		if (READ_ONCE(pile_of(cache, nid)->earned) || nr_spare(cache, nid, 0))
			return true;
	return nr_spare(cache, OBJPOOL_SCARCE, 0);
}

/* We do not know where the objects that are out lie, so a node has only its pile. */
void objpool_store_usage(struct objpool_cache *cache, int nid, struct objpool_usage *usage)
{
	unsigned long piled = 0, total = 0;
	int each;

	objpool_for_each_list(each)
		if (nid == NUMA_NO_NODE || nid == each)
			piled += READ_ONCE(cache->nodes[each].pile.count);
	if (nid == NUMA_NO_NODE && !READ_ONCE(cache->source.shared))
		total = max(atomic_long_read(&cache->source.total), 0L);
	total = max(total, piled);

	*usage = (struct objpool_usage) {
		.pages = pages_of(cache, total),
		.empty_pages = pages_of(cache, piled),
		.total = total,
		.out = total - piled,
	};
}
