// SPDX-License-Identifier: GPL-2.0
/*
 * The slabs of a node: their free lists, the carving of their slots, and their chains.
 *
 * A slot that has not been handed out since its slab was last empty is "fresh". Fresh slots are on
 * no list, and are carved off in a fixed order, which touches no memory. A slot that has been
 * freed since then is on the slab's intrusive free list.
 */

#include <linux/bitmap.h>
#include <linux/hash.h>
#include <linux/prefetch.h>
#include <linux/random.h>

#include "../link.h"
#include "slab.h"

/*
 * The order in which a slab's fresh slots are carved: slot = (slot * @mul + @add) & @mask.
 *
 * Such a sequence visits every number up to @mask once per period, if @mul is 1 modulo 4 and @add
 * is odd. So a slab can be shuffled without a table, and without building a free list. Numbers that
 * are not below @slots are skipped. Any @slots results in a row cover the whole slab, so a slab
 * that has become empty carries on from where it was.
 */
struct carving {
	unsigned int mul, add, mask, slots;
};

static __always_inline struct carving carving_of(const struct objpool_slab *slab)
{
	u32 dice = 0;

	/*
	 * We shuffle if SLUB does. The sequence comes from a hash, so the descriptor need not store
	 * it. Otherwise @mul and @add are both 1, and the slots are carved in address order.
	 */
	if (IS_ENABLED(CONFIG_SLAB_FREELIST_RANDOM))
		dice = hash_long((unsigned long)slab->base ^ slab->cache->keys.shuffle, 32);
	return (struct carving) {
		.mul = (dice & ~3) | 1,
		.add = dice >> 16 | 1,
		.mask = (2U << __fls((slab->slots - 1) | 1)) - 1,
		.slots = slab->slots,
	};
}

static __always_inline unsigned int carve_next(struct carving carving, unsigned int cursor)
{
	do {
		cursor = (cursor * carving.mul + carving.add) & carving.mask;
	} while (unlikely(cursor >= carving.slots));
	return cursor;
}

static struct objpool_node *node_of_slab(const struct objpool_slab *slab)
{
	return &slab->cache->nodes[slab->nid].slabs;
}

/* Put @slab on the empty chain. It must be on no chain, and have no slot out. */
static void chain_empty(struct objpool_node *node, struct objpool_slab *slab)
{
	objpool_assert_held(&node->lock);
	list_add(&slab->chain, &node->empty);
	node->empty_pages += 1 << slab->order;
	node->empty_slots += slab->slots;
	objpool_wss_rose(&node->wss, node->empty_pages);
	this_cpu_add(objpool_idle_bytes, PAGE_SIZE << slab->order);
	/* The reaper gives the slab back if it stays unused. */
	if (!objpool_is_pending(&slab->cache->pending, OBJPOOL_WORK_REAP))
		objpool_set_pending(&slab->cache->pending, OBJPOOL_WORK_REAP);
}

static void unchain_empty(struct objpool_node *node, struct objpool_slab *slab)
{
	objpool_assert_held(&node->lock);
	list_del(&slab->chain);
	node->empty_pages -= 1 << slab->order;
	node->empty_slots -= slab->slots;
	objpool_wss_fell(&node->wss, node->empty_pages);
	this_cpu_sub(objpool_idle_bytes, PAGE_SIZE << slab->order);
}

/* Add a new slab to its node. */
void objpool_slab_add(struct objpool_slab *slab)
{
	struct objpool_node *node = node_of_slab(slab);
	unsigned long flags = objpool_lock(&node->lock);

	list_add_tail(&slab->all, &node->all);
	node->slabs++;
	node->peak = max(node->peak, node->slabs);
	node->pages += 1 << slab->order;
	node->total += slab->slots;
	chain_empty(node, slab);
	/*
	 * If the node gave slabs back in this period and now grows, its working set was too small.
	 */
	if (node->wss.returned)
		objpool_wss_needed(&node->wss, 1 << slab->order, PAGE_SIZE);
	objpool_unlock(&node->lock, flags);
}

/*
 * Take the slab that has been empty longest off node @nid, for the caller to free. Return NULL if a
 * trim of the kind @how is to take no more.
 */
struct objpool_slab *objpool_slab_remove(struct objpool_cache *cache, int nid,
					 enum objpool_trim how)
{
	struct objpool_node *node = &cache->nodes[nid].slabs;
	unsigned long flags = objpool_lock(&node->lock);
	struct objpool_slab *slab = NULL;
	bool goes;

	/*
	 * wss.low is the fewest pages that were empty at any time in this period, so nobody has
	 * needed that many. An idle trim takes them even if they are within the working set.
	 */
	if (how == OBJPOOL_TRIM_ALL || (how == OBJPOOL_TRIM_IDLE && node->wss.low))
		goes = node->empty_pages && objpool_can_spare_slab(cache, nid);
	else
		goes = objpool_slabs_has_surplus(cache, nid);

	if (goes) {
		slab = list_last_entry(&node->empty, struct objpool_slab, chain);
		node->wss.low -= min(node->wss.low, 1UL << slab->order);
		node->wss.returned += 1 << slab->order;
		unchain_empty(node, slab);
		list_del(&slab->all);
		node->slabs--;
		node->pages -= 1 << slab->order;
		node->total -= slab->slots;
	}
	objpool_unlock(&node->lock, flags);
	return slab;
}

/* Make @page a slab with @slots fresh slots. The descriptor @slab must come zeroed. */
void objpool_slab_init(struct objpool_slab *slab, struct objpool_cache *cache, struct page *page,
		       unsigned int slots)
{
	slab->cache = cache;
	slab->base = page_address(page) + cache->layout.offset;
	slab->nid = page_is_pfmemalloc(page) ? OBJPOOL_PFMEMALLOC_LIST : page_to_nid(page);
	slab->order = compound_order(page);
	slab->slots = slots;
	slab->head = slots;
	slab->fresh = slots;
	slab->unkeyed = true;
	/*
	 * The cursor is the slot carved last, so without shuffling U16_MAX makes slot 0 the first.
	 */
	slab->cursor = IS_ENABLED(CONFIG_SLAB_FREELIST_RANDOM) ? get_random_u32() : U16_MAX;
	objpool_owner_set(page, slab);
}

/*
 * The word for the link and the key of @obj. For a lone object that is in the descriptor, where it
 * shares its place with the chain, so it exists only while the object is out.
 */
static u64 *word_in(struct objpool_slab *slab, void *obj)
{
	const struct objpool_layout *layout = &slab->cache->layout;

	return layout->lone ? &slab->lone_link : obj + layout->link;
}

/*
 * Write the key into every slot of an empty slab that is coming into use, so that a free of a slot
 * that was never handed out is caught too. The slab can then have the mark for the inline path.
 *
 * A slot in a slab always has its key in the form of a link, and never the bare key. Its page will
 * be freed without being cleared, and may come back as other objects. A link depends on its own
 * address, so such stale bytes cannot pass for the key in another object.
 */
static noinline void key_slots(struct objpool_slab *slab)
{
	const unsigned long stride = slab->cache->layout.stride;
	const u64 secret = slab->cache->keys.slot;
	void *word = word_in(slab, slab->base);

#pragma GCC unroll 4
	for (unsigned int left = slab->slots; left; left--, word += stride)
		encode_link(word, secret, 0);
	slab->unkeyed = false;
	objpool_owner_mark(slab);
}

/*
 * Make a slab that was in use empty, with all its slots fresh again, even the lost ones. We drop
 * the free list because following it costs a cache miss for each object, and carving costs none.
 */
static void refresh_slab(struct objpool_node *node, struct objpool_slab *slab)
{
	if (!objpool_slab_is_full(slab))
		list_del(&slab->chain);
	node->total += slab->lost;
	slab->out = 0;
	slab->lost = 0;
	slab->head = slab->slots;
	slab->fresh = slab->slots;
	/* The links stay, as keys. But that of a lone object is overwritten by the chain. */
	slab->unkeyed = slab->cache->layout.lone;
	chain_empty(node, slab);
}

/* Free all of a slab's objects, and return how many that was. The cache has no other users. */
unsigned int objpool_slab_reset(struct objpool_slab *slab)
{
	struct objpool_node *node = node_of_slab(slab);
	unsigned int out = slab->out;
	unsigned long flags;

	flags = objpool_lock(&node->lock);
	node->out -= out;
	refresh_slab(node, slab);
	/* Reset promises not to visit each object, so the keys wait for the slab's next use. */
	slab->unkeyed = true;
	objpool_owner_mark(slab);
	objpool_unlock(&node->lock, flags);
	return out;
}

/* How many slots the free list should have. */
static unsigned int nr_listed(const struct objpool_slab *slab)
{
	return slab->slots - slab->fresh - slab->out - slab->lost;
}

/* The free list is corrupt at @obj. Give up the slots still on it, until the slab is empty. */
static noinline void abandon_list(struct objpool_slab *slab, void *obj)
{
	unsigned int lost = nr_listed(slab);

	slab->head = slab->slots;
	slab->lost += lost;
	node_of_slab(slab)->total -= lost;
	objpool_report(&slab->cache->log, NULL, 0,
		       "corrupt free list at %p, from a write after free or a double free; %u slots set aside",
		       obj, lost);
}

/* Take up to @n objects from the slab's free list, checking each link before it is followed. */
static __always_inline size_t take_listed(struct objpool_slab *slab, size_t n, void **objs)
{
	const unsigned long stride = slab->cache->layout.stride, end = slab->slots;
	const u64 secret = slab->cache->keys.slot;
	u64 slot = slab->head;
	void *const base = slab->base;
	const unsigned long link = slab->cache->layout.link;
	void *obj = NULL;
	size_t got = 0;

	for (n = min_t(size_t, n, nr_listed(slab)); got < n; got++) {
		obj = base + slot * stride;
		/* The link stays in the object, where it serves as the key. */
		slot = decode_link(obj + link, secret);
		/* A link must be a slot of this slab, or the end after the last listed slot. */
		if (unlikely(slot >= end) && (slot > end || got + 1 != nr_listed(slab)))
			break;
		objs[got] = obj;
	}

	slab->head = slot;
	slab->out += got;
	/* Either we met a bad link, or the list goes on after the count says that it ends. */
	if (unlikely(got < n || (slot != end && !nr_listed(slab))))
		abandon_list(slab, obj);
	return got;
}

/* Carve up to @n fresh slots. */
static __always_inline size_t take_fresh(struct objpool_slab *slab, size_t n, void **objs)
{
	const struct objpool_cache *cache = slab->cache;
	const unsigned int stride = cache->layout.stride;
	const struct carving carving = carving_of(slab);
	unsigned int cursor = slab->cursor;
	void *const base = slab->base;

	n = min_t(size_t, n, slab->fresh);
	/*
	 * Fill @objs from the end, because a magazine hands out its last object first. We prefetch
	 * because the CPU's own prefetcher cannot guess a shuffled order.
	 */
	for (size_t i = n; i; i--) {
		cursor = carve_next(carving, cursor);
		objs[i - 1] = base + cursor * stride;
		prefetchw(objs[i - 1]);
	}
	objpool_prefetch_tails(cache, n, objs);

	slab->cursor = cursor;
	slab->fresh -= n;
	slab->out += n;
	return n;
}

/*
 * Take up to @n objects of one slab, listed ones before fresh ones. The caller moves the slab to
 * the right chain, and adds the result to node->out.
 */
static __always_inline size_t take_slots(struct objpool_slab *slab, size_t n, void **objs)
{
	size_t got = 0;

	/* If compaction meant to empty this slab, that is off now. */
	slab->leaving = false;
	if (slab->head != slab->slots)
		got = take_listed(slab, n, objs);
	if (slab->fresh)
		got += take_fresh(slab, n - got, objs + got);
	return got;
}

/* Take up to @n objects, at most a magazine's worth, from partial slabs first. */
size_t objpool_slabs_take(struct objpool_cache *cache, int nid, size_t n, void **objs)
{
	struct objpool_node *node = &cache->nodes[nid].slabs;
	struct objpool_slab *slab;
	unsigned long flags;
	size_t got = 0;

	if (!objpool_lock_or_try(&node->lock, flags))
		return 0;
	while (got < n) {
		bool partial = !list_empty(&node->partial);

		/* Use the slabs that compaction has set aside last, but before an empty one. */
		if (!partial && unlikely(!list_empty(&node->plan.aside))) {
			list_move(node->plan.aside.next, &node->partial);
			continue;
		}
		slab = list_first_entry_or_null(partial ? &node->partial : &node->empty,
						struct objpool_slab, chain);
		if (!slab)
			break;
		if (!partial) {
			unchain_empty(node, slab);
			if (slab->unkeyed)
				key_slots(slab);
		}

		got += take_slots(slab, n - got, objs + got);
		/* A full slab is on no chain. One that was empty has just left its chain. */
		if (partial && objpool_slab_is_full(slab))
			list_del(&slab->chain);
		else if (!partial && !objpool_slab_is_full(slab))
			list_add(&slab->chain, &node->partial);
	}
	node->out += got;
	objpool_unlock(&node->lock, flags);
	return got;
}

/* Take one object of a partial slab, for compaction. NULL if its free list is corrupt. */
void *objpool_slab_take(struct objpool_slab *slab)
{
	struct objpool_node *node = node_of_slab(slab);
	void *obj = NULL;

	objpool_assert_held(&node->lock);
	node->out += take_slots(slab, 1, &obj);
	if (objpool_slab_is_full(slab))
		list_del(&slab->chain);
	return obj;
}

/*
 * The rare cases of a put, in which the slab may change its chain: @slot is the first on the free
 * list, or the last to come back. Invalid frees come here too. Return whether the slab has become
 * empty.
 */
static noinline bool put_at_edge(struct objpool_slab *slab, void *obj, unsigned long slot)
{
	struct objpool_node *node = node_of_slab(slab);
	const struct objpool_cache *cache = slab->cache;

	/* @obj is in no slot, or is freed to a slab that has nothing out. */
	if (unlikely(slot >= slab->slots || !slab->out)) {
		objpool_drop_freed(slab->cache, obj);
		node->out++;	/* our caller takes every object off that count */
		return false;
	}
	encode_link(word_in(slab, obj), cache->keys.slot, slab->head);
	/* The last object is back. It needed its link only as a key. */
	if (slab->out == 1) {
		refresh_slab(node, slab);
		return true;
	}
	/*
	 * The free list was empty, so with no fresh slots the slab was full. It goes first on the
	 * partial chain: allocations then fill it again, and emptier slabs get to become empty.
	 */
	if (!slab->fresh)
		list_add(&slab->chain, &node->partial);
	slab->head = slot;
	slab->out--;
	return false;
}

/*
 * The page in which to look for the mark of @obj. If its slab is smaller than usual, masking the
 * address may lead to somebody else's page. On a 32-bit machine that could be a page cache page
 * whose file index equals our mark, so there we look up the true head page.
 */
static __always_inline const struct folio *head_of(const struct objpool_marks *marks, void *obj)
{
	return IS_ENABLED(CONFIG_64BIT) ? __objpool_head_of(marks, obj) : virt_to_folio(obj);
}

/*
 * Put objects back in their slabs, from the last of @objs down, under one hold of a node's lock.
 * The last object is in @slab. Stop at an object whose slab lacks the first mark of that node, or
 * once *@may_empty slabs have become empty. Return how many objects are left. The caller subtracts
 * the others from node->out.
 */
static noinline size_t put_on_node(struct objpool_cache *cache, struct objpool_slab *slab, size_t n,
				   void *const *objs, unsigned int *may_empty)
{
	const unsigned long mark = objpool_mark(cache, slab->nid);
	const u64 reciprocal = cache->layout.reciprocal;
	const unsigned long link = cache->layout.link;
	void *const *at = objs + n - 1;
	void *obj = *at;

	objpool_assert_held(&node_of_slab(slab)->lock);
	for (;;) {
		unsigned long slot = (obj - slab->base) * reciprocal >> 32;
		unsigned long head = slab->head, slots = slab->slots;
		const struct folio *folio;

		/* The common case: the slab is partial, and stays so. */
		if (likely(slot < slots) && likely(head != slots) && likely(slab->out > 1)) {
			encode_link(obj + link, cache->keys.slot, head);
			slab->head = slot;
			slab->out--;
		} else if (put_at_edge(slab, obj, slot) && !--*may_empty) {
			break;
		}

		if (at == objs)
			break;
		obj = at[-1];
		folio = head_of(&cache->front.marks, obj);
		/*
		 * For an object of a smaller slab this may be somebody else's page, which can
		 * change under us. Our caller looks such an object up in full.
		 */
		if (unlikely(data_race(folio->index) != mark))
			break;
		slab = folio->private;
		at--;
	}
	return at - objs;
}

/*
 * Return the head page of the free object @obj, and set *@nid to its node. Return NULL if it is in
 * none of the cache's slabs. The object passed the owner check when it was freed, but after a
 * double free that the key did not catch, its slab may have been released since.
 */
static const struct folio *head_of_freed(struct objpool_cache *cache, void *obj, int *nid)
{
	const struct folio *folio = head_of(&cache->front.marks, obj);
	unsigned long mark = objpool_read_racy(folio->index);

	/* A first mark gives the node at once. Anything else needs the full lookup. */
	if (likely((mark & 1) && objpool_mark_nid(cache, mark) < OBJPOOL_NR_LISTS)) {
		*nid = objpool_mark_nid(cache, mark);
		return folio;
	}
	*nid = objpool_slabs_node_of(cache, obj, NULL);
	return *nid == NUMA_NO_NODE ? NULL : virt_to_folio(obj);
}

/* As objpool_backend_put(), but stop once @most_emptied slabs have become empty. */
size_t objpool_slabs_put(struct objpool_cache *cache, size_t n, void *const *objs,
			 unsigned int most_emptied)
{
	size_t left = n, before;
	unsigned long flags;
	int nid;

	/* Each round takes one node's lock, for a run of objects of that node. */
	while (left && most_emptied) {
		const struct folio *folio = head_of_freed(cache, objs[left - 1], &nid);
		struct objpool_node *node;

		if (unlikely(!folio)) {
			objpool_drop_freed(cache, objs[--left]);
			continue;
		}

		node = &cache->nodes[nid].slabs;
		if (!objpool_lock_or_try(&node->lock, flags))
			break;
		before = left;
		/*
		 * Repacking may replace the descriptor, so we read its address only under the lock.
		 */
		left = put_on_node(cache, folio->private, left, objs, &most_emptied);
		node->out -= before - left;
		objpool_unlock(&node->lock, flags);
	}
	return n - left;
}

/*
 * As objpool_backend_node_of(). For an object of the cache's, also set *@slab_is_empty, unless that
 * pointer is NULL.
 */
int objpool_slabs_node_of(struct objpool_cache *cache, const void *obj, bool *slab_is_empty)
{
	struct objpool_slab *slab;
	int nid = NUMA_NO_NODE;

	preempt_disable();
	slab = objpool_slab_in(cache, obj);
	if (likely(slab)) {
		nid = slab->nid;
		if (slab_is_empty)
			*slab_is_empty = !objpool_read_racy(slab->out);
	}
	preempt_enable();
	return nid;
}

/*
 * The word for the link and the key of @obj, or NULL if @obj is not in a slab of the cache's that
 * has objects out. For a lone object the word is in the descriptor. The pointer stays valid even
 * so, because repacking never moves the descriptor of a slab with a single slot.
 */
u64 *objpool_slabs_link_word(struct objpool_cache *cache, void *obj)
{
	struct objpool_slab *slab;
	u64 *word = NULL;

	preempt_disable();
	slab = objpool_slab_in(cache, obj);
	if (likely(slab && objpool_read_racy(slab->out)))
		word = word_in(slab, obj);
	preempt_enable();
	return word;
}

/*
 * Fill in @map with a bit for every slot that is fresh or on the free list. The cache has no other
 * users. Return false if the free list is corrupt: it does not end properly, or has the wrong
 * length.
 */
bool objpool_slab_free_map(struct objpool_slab *slab, unsigned long *map)
{
	const struct objpool_cache *cache = slab->cache;
	unsigned int cursor = slab->cursor;
	u64 slot = slab->head;

	bitmap_zero(map, slab->slots);
	/* The fresh slots are those that carving would come to next. */
	for (unsigned int i = 0; i < slab->fresh; i++) {
		cursor = carve_next(carving_of(slab), cursor);
		__set_bit(cursor, map);
	}
	/* Stopping at a slot that is set already keeps a corrupt list from looping for ever. */
	while (slot < slab->slots && !__test_and_set_bit(slot, map))
		slot = decode_link(objpool_object(slab, slot) + cache->layout.link,
				   cache->keys.slot);

	return slot == slab->slots &&
	       bitmap_weight(map, slab->slots) == slab->fresh + nr_listed(slab);
}
