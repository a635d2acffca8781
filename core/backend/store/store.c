// SPDX-License-Identifier: GPL-2.0
/*
 * The backend over a store: the free objects that a cache has got from its store and not given
 * back. A free cannot always call the store, so each node has a pile that takes any number of
 * objects in any context.
 *
 * A pile may keep its working set, as a node's empty slabs may. But any one of its objects may pin
 * a whole slab of the store's. So a pile keeps one object fewer for every two that it gives back
 * in a row, and a burst that has come once leaves nothing behind.
 */

#include <linux/seq_file.h>

#include "../wss.h"
#include "store.h"

/* The most that one growth asks of the store. */
#define GROW_BYTES	SZ_32K

/* What a free moves to a pile that is full, and what it then gives back from there. */
#define PUT_SPARINGLY	8
#define TRIM_OBJECTS	(2 * PUT_SPARINGLY)

/* Either of these on the outgoing list is a backlog, and so many are too much to add to. */
#define BACKLOG_OBJECTS	4096
#define BACKLOG_BYTES	SZ_2M
#define MOST_BACKLOGS	8

/* So many outgoing objects of a direct cache are worth the waking of a worker. */
#define MOST_LINGERING	128U

static struct objpool_pile *pile_of(struct objpool_cache *cache, int nid)
{
	return &cache->nodes[objpool_list_of(cache, nid)].pile;
}

static struct objpool_lock *lock_of(struct objpool_cache *cache, struct objpool_pile *pile)
{
	return cache->store.in_trays ? &cache->store.trays.lock : &pile->lock;
}

static unsigned long nr_piled(struct objpool_cache *cache, int nid)
{
	return READ_ONCE(pile_of(cache, nid)->count);
}

/* How many objects we have got from the store, and have not put. Calls under way blur this. */
static unsigned long nr_got(struct objpool_cache *cache)
{
	return max_t(long, objpool_sum(cache->store.total), 0);
}

/* How many objects node @nid may keep. Without the lock, this is a hint. */
static unsigned long nr_allowed(struct objpool_cache *cache, int nid)
{
	struct objpool_pile *pile = pile_of(cache, nid);
	long most = OBJPOOL_BASE_BYTES / cache->layout.stride + objpool_wss_size(&pile->wss);

	return max_t(long, most - READ_ONCE(pile->fallen) / 2, 0);
}

/* How many it has beyond @keep, and beyond what is wanted for callers that cannot grow it. */
static unsigned long nr_beyond(struct objpool_cache *cache, int nid, unsigned long keep)
{
	unsigned long count = nr_piled(cache, nid);

	return count - min(count, max(keep, objpool_backend_wanted(cache, nid)));
}

static unsigned long nr_surplus(struct objpool_cache *cache, int nid)
{
	if (nid == OBJPOOL_OUTGOING_LIST)
		return nr_piled(cache, nid);
	return nr_beyond(cache, nid, nr_allowed(cache, nid));
}

/* @n objects go back to the store. Hold the pile's lock. */
static void note_return(struct objpool_pile *pile, size_t n)
{
	pile->wss.returned += n;
	WRITE_ONCE(pile->fallen, pile->fallen + n);
}

/* Take up to @n objects of node @nid: for use, or to be given back if they are @trimmed. */
static size_t take_from_pile(struct objpool_cache *cache, int nid, size_t n, void **objs,
			     bool trimmed)
{
	struct objpool_pile *pile = pile_of(cache, nid);
	unsigned long flags;

	if (!READ_ONCE(pile->count) || !objpool_lock_or_try(lock_of(cache, pile), flags))
		return 0;
	n = objpool_pile_pop(cache, pile, n, objs);
	objpool_wss_fell(&pile->wss, pile->count);
	if (trimmed)
		note_return(pile, n);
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
	objpool_wss_rose(&pile->wss, pile->count);
	if (!objpool_is_pending(&cache->pending, OBJPOOL_WORK_REAP))
		objpool_set_pending(&cache->pending, OBJPOOL_WORK_REAP);
	objpool_unlock(lock_of(cache, pile), flags);
	return true;
}

size_t objpool_store_take(struct objpool_cache *cache, int nid, size_t n, void **objs)
{
	return nid == OBJPOOL_OUTGOING_LIST ? 0 : take_from_pile(cache, nid, n, objs, false);
}

unsigned long objpool_store_nr_free(struct objpool_cache *cache, int nid)
{
	return nid == OBJPOOL_OUTGOING_LIST ? 0 : nr_piled(cache, nid);
}

static bool share_page(const void *one, const void *other)
{
	return ((unsigned long)one ^ (unsigned long)other) < PAGE_SIZE;
}

/* Find the run of objects at the end of @objs that are on one node, *@nid. Return its start. */
static __always_inline size_t last_run(struct objpool_cache *cache, size_t n, void *const *objs,
				       int (*node_of)(struct objpool_cache *cache, const void *obj),
				       int *nid)
{
	size_t start = cache->backend.unchecked ? 0 : n - 1;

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
		start = last_run(cache, left, objs, objpool_store_node_of, &nid);
		if (unlikely(nid == NUMA_NO_NODE)) {
			for (size_t i = start; i < left; i++)
				objpool_drop_freed(cache, objs[i]);
		} else if (!put_on_pile(cache, nid, left - start, objs + start)) {
			break;
		}
	}
	return n - left;
}

size_t objpool_store_put_some(struct objpool_cache *cache, int nid, size_t n, void *const *objs)
{
	int likely_nid = nid == NUMA_NO_NODE ? objpool_mem_node() : nid;
	size_t some = n;

	/* A free that gives objects back to the store itself must keep up with what it puts. */
	if (!cache->backend.release_in_worker &&
	    nr_piled(cache, likely_nid) + OBJPOOL_PUT_MAX > nr_allowed(cache, likely_nid))
		some = min_t(size_t, n, PUT_SPARINGLY);
	objs += n - some;

	/* With the node known, we need not look at the struct page of each object once more. */
	if (nid == NUMA_NO_NODE || !some || objpool_is_direct(cache))
		return objpool_store_put(cache, some, objs);
	return put_on_pile(cache, nid, some, objs) ? some : 0;
}

/* The caller may spin. */
void objpool_store_put_outgoing(struct objpool_cache *cache, size_t n, void *const *objs)
{
	put_on_pile(cache, OBJPOOL_OUTGOING_LIST, n, objs);
}

bool objpool_store_has_surplus(struct objpool_cache *cache, int nid)
{
	return nr_piled(cache, nid) && nr_surplus(cache, nid);
}

/* This calls the store's put at once, so it is only for the ready-made stores. */
void objpool_store_trim_some(struct objpool_cache *cache, int nid)
{
	void *objs[TRIM_OBJECTS];
	size_t n = min_t(unsigned long, nr_surplus(cache, nid), ARRAY_SIZE(objs));

	n = take_from_pile(cache, nid, n, objs, true);
	if (n)
		objpool_store_release(cache, n, objs);
}

/*
 * Give a ready-made store about @n of the outgoing objects. An allocation that calls the store's
 * get is in a context where its put can be called too.
 */
static void release_outgoing(struct objpool_cache *cache, long n)
{
	for (; n > 0 && nr_piled(cache, OBJPOOL_OUTGOING_LIST); n -= TRIM_OBJECTS)
		objpool_store_trim_some(cache, OBJPOOL_OUTGOING_LIST);
}

/* Growths in a row double in size, but do not ask the store for more than the limit. */
static size_t next_growth(struct objpool_cache *cache, struct objpool_pile *pile)
{
	long most = clamp_t(long, GROW_BYTES / cache->layout.stride, 1, OBJPOOL_GROW_BATCH);
	unsigned long limit = READ_ONCE(cache->args.limit), total = limit ? nr_got(cache) : 0;

	most = clamp_t(long, 2 * READ_ONCE(pile->batch), 1, most);
	WRITE_ONCE(pile->batch, most);
	if (limit && total + most > limit)
		most = limit > total ? limit - total : 1;
	return most;
}

/* The node has grown by @n objects, so it may have given some back too soon. */
static void note_need(struct objpool_cache *cache, struct objpool_pile *pile, size_t n)
{
	unsigned long flags;

	if (!objpool_read_racy(pile->wss.returned) && !READ_ONCE(pile->fallen))
		return;
	flags = objpool_lock(lock_of(cache, pile));
	objpool_wss_needed(&pile->wss, n, cache->layout.stride);
	WRITE_ONCE(pile->fallen, pile->fallen - min_t(unsigned long, pile->fallen, 4 * n));
	objpool_unlock(lock_of(cache, pile), flags);
}

static void store_allocs_passed(struct objpool_cache *cache, int nid, size_t n)
{
	note_need(cache, pile_of(cache, nid), n);
	objpool_note_growth(cache);
}

static void store_frees_passed(struct objpool_cache *cache, int nid, size_t n)
{
	struct objpool_pile *pile = pile_of(cache, nid);
	unsigned long flags = objpool_lock(lock_of(cache, pile));

	note_return(pile, n);
	objpool_unlock(lock_of(cache, pile), flags);
}

static size_t import_batch(struct objpool_cache *cache, int nid, gfp_t gfp, size_t n, void **objs)
{
	size_t got = 0;

	if (objpool_has_client_store(cache))
		return objpool_store_import(cache, nid, gfp, n, objs);
	/* One object will do, so a batch is not worth reclaim. */
	if (n > 1)
		got = objpool_store_import(cache, nid, objpool_gfp_opportunistic(gfp), n, objs);
	return got ?: objpool_store_import(cache, nid, gfp, 1, objs);
}

/*
 * Of @n new objects keep the first few, which are cacheable and all on one node, *@nid. Put the
 * others on their piles. Return how many were kept.
 */
static size_t keep_one_node(struct objpool_cache *cache, size_t n, void **objs, int *nid)
{
	while (n) {
		size_t start = last_run(cache, n, objs, objpool_store_node_of_new, nid);

		if (!start && *nid != OBJPOOL_UNCACHEABLE)
			break;
		put_on_pile(cache, *nid, n - start, objs + start);
		n = start;
	}
	return n;
}

/* Get a batch of objects that any caller may have. Return how many, and set *@nid to their node. */
static size_t import_cacheable(struct objpool_cache *cache, int *nid, gfp_t gfp, void **objs)
{
	const int wanted = *nid, asked = wanted == NUMA_NO_NODE ? objpool_mem_node() : wanted;
	size_t got, kept;
	long aside = 0;

	/*
	 * Once a slab from the emergency reserves has become a CPU's own, slab gives the rest of it
	 * to anyone. We may not cache those objects. If we freed them at once we would get them
	 * again, so they wait on the outgoing list until slab has moved on to another slab.
	 */
	do {
		got = import_batch(cache, wanted, gfp, next_growth(cache, pile_of(cache, asked)),
				   objs);
		*nid = asked;
		kept = cache->backend.has_nodes ? keep_one_node(cache, got, objs, nid) : got;
		aside += got - kept;
	} while (unlikely(got && !kept));
	release_outgoing(cache, aside);

	if (kept)
		note_need(cache, pile_of(cache, *nid), kept);
	return kept;
}

/*
 * import_cacheable() for objects of node *@nid only. Slab has no bulk call that insists on a node,
 * so we first ask without insisting, which nearly always gives the right one.
 */
static size_t import_local(struct objpool_cache *cache, int *nid, gfp_t gfp, void **objs)
{
	const int wanted = *nid;
	struct objpool_pile *pile = pile_of(cache, wanted);
	size_t got;

	if (likely(!READ_ONCE(pile->strayed))) {
		got = import_cacheable(cache, nid, gfp, objs);
		if (likely(!got || *nid == wanted))
			return got;
		put_on_pile(cache, *nid, got, objs);
		*nid = wanted;
	}
	/* While the node is out of memory, more such tries would only add to other piles. */
	got = import_cacheable(cache, nid, gfp | __GFP_THISNODE, objs);
	WRITE_ONCE(pile->strayed, !got);
	return got;
}

/*
 * A client's get has the caller's own mask first. With __GFP_NOFAIL that is only for the @wanted
 * objects, and the rest of a batch is asked for without that bit.
 */
static size_t import_nofail(struct objpool_cache *cache, gfp_t gfp, size_t wanted, void **objs)
{
	struct objpool_pile *pile = pile_of(cache, 0);
	size_t got = objpool_store_import(cache, NUMA_NO_NODE, gfp, wanted, objs);
	size_t batch = next_growth(cache, pile);

	if (got == wanted && got < batch)
		got += objpool_store_import(cache, NUMA_NO_NODE, gfp & ~__GFP_NOFAIL, batch - got,
					    objs + got);
	note_need(cache, pile, got);
	return got;
}

/*
 * Get up to @n objects for a direct cache. Its freed objects may be waiting for a worker to take
 * them to the store. New ones must not outrun that, even if a real-time caller starves the worker.
 */
static noinline size_t import_direct(struct objpool_cache *cache,
				     const struct objpool_growth *growth, size_t n, void **objs)
{
	unsigned long backlogs;

	if (!objpool_has_client_store(cache)) {
		release_outgoing(cache, n);
		return objpool_store_import(cache, growth->nid, growth->gfp, n, objs);
	}

	/* Outgoing objects of a client's store are the worker's, so we can only slow the caller. */
	backlogs = nr_piled(cache, OBJPOOL_OUTGOING_LIST) / cache->store.backlog;
	if (growth->pfmemalloc)
		backlogs = 0;

	if (backlogs && gfpflags_allow_blocking(growth->ctor_gfp)) {
		schedule_timeout_uninterruptible(1);
	} else if (backlogs >= MOST_BACKLOGS) {
		/*
		 * An outgoing object may still be charged to its last owner's cgroup, but that is
		 * better than a failure. It must be from the right zone, which we know only if the
		 * store has never been asked for another.
		 */
		if (READ_ONCE(cache->store.zones) != BIT(objpool_zone_bits(growth->gfp)))
			return 0;
		return take_from_pile(cache, OBJPOOL_OUTGOING_LIST, n, objs, false);
	}
	return objpool_store_import(cache, growth->nid, growth->gfp, n, objs);
}

size_t objpool_store_grow(struct objpool_cache *cache, struct objpool_growth *growth, size_t wanted,
			  void **objs)
{
	gfp_t gfp = growth->gfp;
	int nid = growth->nid;
	size_t got;

	wanted = min_t(size_t, wanted, OBJPOOL_GROW_BATCH);
	if (unlikely(growth->uncacheable || objpool_is_direct(cache)))
		return import_direct(cache, growth, wanted, objs);
	if (likely(!growth->pfmemalloc && !(gfp & __GFP_NOFAIL)))
		return growth->local ? import_local(cache, &growth->nid, gfp, objs) :
				       import_cacheable(cache, &growth->nid, gfp, objs);

	/*
	 * This mask may reach the emergency reserves, and what comes from there must not be cached.
	 * So the store makes objects for this caller alone. For __GFP_NOFAIL that is a last resort.
	 */
	if (growth->local)
		return 0;
	if (growth->pfmemalloc)
		return objpool_store_import(cache, nid, gfp, wanted, objs);
	if (objpool_has_client_store(cache))
		return import_nofail(cache, gfp, wanted, objs);
	got = import_cacheable(cache, &growth->nid, objpool_gfp_opportunistic(gfp), objs);
	return got ?: objpool_store_import(cache, nid, gfp, wanted, objs);
}

static bool store_fill(struct objpool_cache *cache, int nid, gfp_t gfp, gfp_t ctor_gfp)
{
	void *objs[OBJPOOL_GROW_BATCH];
	size_t got = import_cacheable(cache, &nid, gfp, objs);

	return got && put_on_pile(cache, nid, got, objs);
}

/* So many objects have gone in a row that the pile may keep none. */
static bool store_is_sparse(struct objpool_cache *cache, int nid)
{
	return READ_ONCE(pile_of(cache, nid)->fallen) && !nr_allowed(cache, nid);
}

/* Move what node @nid is to lose to the outgoing list. */
static void trim_pile(struct objpool_cache *cache, int nid, enum objpool_trim how)
{
	struct objpool_pile *pile = pile_of(cache, nid);
	unsigned long left = nr_surplus(cache, nid), spare = nr_beyond(cache, nid, 0), flags;
	void *objs[OBJPOOL_GROW_BATCH];
	size_t n;

	if (how == OBJPOOL_TRIM_ALL)
		left = spare;
	else if (how == OBJPOOL_TRIM_IDLE)
		left = max(left, min(spare, objpool_read_racy(pile->wss.low)));

	for (; left; left -= n) {
		n = take_from_pile(cache, nid, min_t(size_t, left, ARRAY_SIZE(objs)), objs, true);
		if (!n)
			break;
		objpool_store_put_outgoing(cache, n, objs);
		cond_resched();
	}
	if (how == OBJPOOL_TRIM_SURPLUS)
		return;

	flags = objpool_lock(lock_of(cache, pile));
	objpool_wss_end_period(&pile->wss, pile->count, cache->layout.stride, how);
	WRITE_ONCE(pile->fallen, 0);
	WRITE_ONCE(pile->batch, 0);
	objpool_unlock(lock_of(cache, pile), flags);
}

static int nr_piles(const struct objpool_cache *cache)
{
	return cache->backend.has_nodes ? nr_node_ids : 1;
}

/* The objects stay on the outgoing list, and @discard only says how many of those to release. */
static unsigned long store_trim(struct objpool_cache *cache, enum objpool_trim how,
				unsigned long most, struct objpool_discard *discard)
{
	unsigned long pages = objpool_pages_of(&cache->layout, discard->objects);

	for (int nid = 0; nid < nr_piles(cache); nid++)
		trim_pile(cache, nid, how);
	discard->objects = max(discard->objects, nr_piled(cache, OBJPOOL_OUTGOING_LIST));
	return objpool_pages_of(&cache->layout, discard->objects) - pages;
}

static unsigned long store_release(struct objpool_cache *cache, struct objpool_discard *discard)
{
	unsigned long pages = objpool_pages_of(&cache->layout, discard->objects);
	void *objs[OBJPOOL_GROW_BATCH];
	size_t n = min_t(size_t, discard->objects, ARRAY_SIZE(objs));

	/*
	 * Frees and other trims take from the list too, so it may run out early. The pages that we
	 * return must still add up to what store_trim() counted.
	 */
	n = take_from_pile(cache, OBJPOOL_OUTGOING_LIST, n, objs, false);
	discard->objects = n ? discard->objects - n : 0;
	pages -= objpool_pages_of(&cache->layout, discard->objects);
	if (n) {
		objpool_store_release(cache, n, objs);
		if (objpool_has_client_store(cache))
			objpool_note_client_return(cache);
		this_cpu_add(objpool_pages_released, objpool_is_rcu_delayed(cache) ? 0 : pages);
	}
	return pages;
}

static bool store_will_trim(struct objpool_cache *cache)
{
	for (int nid = 0; nid < nr_piles(cache); nid++)
		if (objpool_read_racy(pile_of(cache, nid)->wss.size) || nr_beyond(cache, nid, 0))
			return true;
	return nr_piled(cache, OBJPOOL_OUTGOING_LIST);
}

/* We do not know where the objects that are out lie, so a single node shows only its pile. */
static void store_usage(struct objpool_cache *cache, int nid, struct objpool_usage *usage)
{
	unsigned long piled = 0, total = 0;
	int each;

	objpool_for_each_list(each)
		if (nid == NUMA_NO_NODE || nid == each)
			piled += READ_ONCE(cache->nodes[each].pile.count);
	if (nid == NUMA_NO_NODE && !cache->backend.sharing)
		total = nr_got(cache);
	total = max(total, piled);

	usage->pages += objpool_pages_of(&cache->layout, total);
	usage->empty_pages += objpool_pages_of(&cache->layout, piled);
	usage->total += total;
	usage->out += total - piled;
}

static void store_show(struct objpool_cache *cache, struct seq_file *m)
{
	static const char *const kinds[] = {
		[OBJPOOL_STORE_SLAB] = "a kmem_cache",
		[OBJPOOL_STORE_PAGES] = "whole pages",
		[OBJPOOL_STORE_CLIENT] = "the client's own",
	};

	seq_printf(m, "object    %u bytes%s\n", cache->layout.size,
		   cache->backend.opaque ? ", opaque" : "");
	seq_printf(m, "store     %s%s\n", kinds[cache->store.kind],
		   objpool_is_direct(cache) ? ", direct" : "");
}

static void store_exit(struct objpool_cache *cache)
{
	objpool_trays_destroy(&cache->store.trays);
	if (!cache->backend.sharing)
		free_percpu(cache->store.total);
}

static const struct objpool_backend_ops store_ops = {
	.fill		= store_fill,
	.is_sparse	= store_is_sparse,
	.usage		= store_usage,
	.trim		= store_trim,
	.release	= store_release,
	.will_trim	= store_will_trim,
	.show		= store_show,
	.abandon	= objpool_store_release_rejected,
	.exit		= store_exit,
	.allocs_passed	= store_allocs_passed,
	.frees_passed	= store_frees_passed,
};

void objpool_store_init(struct objpool_cache *cache, size_t size)
{
	int nid;

	objpool_store_describe(cache, size);
	cache->backend.ops = &store_ops;
	cache->store.backlog = clamp_t(long, BACKLOG_BYTES / cache->layout.stride, 1,
				       BACKLOG_OBJECTS);
	cache->store.lingering = min(cache->store.backlog / 4, MOST_LINGERING);
	objpool_trays_init(&cache->store.trays);
	objpool_for_each_list(nid)
		objpool_lock_init(&cache->nodes[nid].pile.lock, OBJPOOL_RANK_NODE);
}

/* A shared cache's total would mean nothing, so they all have this one, never read. */
static DEFINE_PER_CPU(unsigned long, no_total);

/* Each call on a direct cache changes the total, so with one counter all CPUs would contend. */
int objpool_store_create(struct objpool_cache *cache, gfp_t gfp)
{
	cache->store.total = cache->backend.sharing ? &no_total :
			     alloc_percpu_gfp(unsigned long, gfp);
	return cache->store.total ? 0 : -ENOMEM;
}
