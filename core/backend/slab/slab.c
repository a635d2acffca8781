// SPDX-License-Identifier: GPL-2.0
/* Slabs in use: their free lists, the carving of their slots, and the partial chain. */

#include <linux/bitmap.h>
#include <linux/hash.h>
#include <linux/prefetch.h>
#include <linux/random.h>

#include "../../cache.h"
#include "../link.h"

/*
 * The order in which a slab's slots are carved. A linear congruential sequence
 * modulo a power of two visits every number once per period if @mul is 1 modulo
 * 4 and @add is odd, so a shuffled slab needs no table and no walk. Any @slots
 * steps in a row cover the slab, so an emptied one simply carries on.
 */
struct carving {
	unsigned int mul, add, mask, slots;
};

static __always_inline struct carving carving_of(const struct objpool_slab *slab)
{
	u32 dice = 0;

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

void objpool_node_init(struct objpool_node *node)
{
	objpool_lock_init(&node->lock, OBJPOOL_RANK_NODE);
	INIT_LIST_HEAD(&node->partial);
	INIT_LIST_HEAD(&node->empty);
	INIT_LIST_HEAD(&node->all);
	INIT_LIST_HEAD(&node->plan.aside);
}

/* Make @page a slab with @slots fresh slots. The descriptor is zeroed. */
void objpool_slab_init(struct objpool_slab *slab, struct objpool_cache *cache, struct page *page,
		       unsigned int slots)
{
	slab->cache = cache;
	slab->base = page_address(page) + cache->layout.offset;
	slab->nid = page_is_pfmemalloc(page) ? OBJPOOL_SCARCE : page_to_nid(page);
	slab->order = compound_order(page);
	slab->slots = slots;
	slab->head = slots;
	slab->fresh = slots;
	slab->unkeyed = true;
	slab->cursor = IS_ENABLED(CONFIG_SLAB_FREELIST_RANDOM) ? get_random_u32() : U16_MAX;
	objpool_owner_set(page, slab);
}

/* The word for the link and the key of @obj. A lone object has one only while it is out. */
static u64 *word_in(struct objpool_slab *slab, void *obj)
{
	const struct objpool_layout *layout = &slab->cache->layout;

	return layout->lone ? &slab->lone_link : obj + layout->link;
}

/*
 * Give the key to every slot of an empty slab that is coming into use. Here, and wherever else a
 * slot may lie until its page is freed, the key takes the form of a link. A link depends on its
 * address, so stale bytes of the page can never pass for the key in another object.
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
 * Make every slot of a slab that is not empty fresh again. Carving
 * costs no cache miss, where the free list costs one for each object.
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
	slab->unkeyed = slab->cache->layout.lone;	/* the chain overwrites its key */
	objpool_chain_empty(node, slab);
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

static unsigned int nr_listed(const struct objpool_slab *slab)
{
	return slab->slots - slab->fresh - slab->out - slab->lost;
}

/* The free list is broken at @obj. What is behind it is lost until the slab is empty. */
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
		/* The link stays, as the object's key. */
		slot = decode_link(obj + link, secret);
		if (unlikely(slot >= end) && (slot > end || got + 1 != nr_listed(slab)))
			break;
		objs[got] = obj;
	}

	slab->head = slot;
	slab->out += got;
	if (unlikely(got < n || (slot != end && !nr_listed(slab))))
		abandon_list(slab, obj);
	return got;
}

static __always_inline size_t take_fresh(struct objpool_slab *slab, size_t n, void **objs)
{
	const struct objpool_cache *cache = slab->cache;
	const unsigned int stride = cache->layout.stride;
	const struct carving carving = carving_of(slab);
	unsigned int cursor = slab->cursor;
	void *const base = slab->base;

	n = min_t(size_t, n, slab->fresh);
	/* A magazine gives out its last first. No CPU would guess a shuffled order. */
	for (size_t i = n; i; i--) {
		cursor = carve_next(carving, cursor);
		objs[i - 1] = base + cursor * stride;
		prefetchw(objs[i - 1]);
	}

	slab->cursor = cursor;
	slab->fresh -= n;
	slab->out += n;
	return n;
}

/* Take up to @n objects of one slab. The caller sees to its chain, and to the node's count. */
static __always_inline size_t take_slots(struct objpool_slab *slab, size_t n, void **objs)
{
	size_t got = 0;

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

		if (!partial && unlikely(!list_empty(&node->plan.aside))) {
			list_move(node->plan.aside.next, &node->partial);
			continue;
		}
		slab = list_first_entry_or_null(partial ? &node->partial : &node->empty,
						struct objpool_slab, chain);
		if (!slab)
			break;
		if (!partial) {
			objpool_unchain_empty(node, slab);
			if (slab->unkeyed)
				key_slots(slab);
		}

		got += take_slots(slab, n - got, objs + got);
		if (partial && objpool_slab_is_full(slab))
			list_del(&slab->chain);
		else if (!partial && !objpool_slab_is_full(slab))
			list_add(&slab->chain, &node->partial);
	}
	node->out += got;
	objpool_unlock(&node->lock, flags);
	return got;
}

/* Take one object of a partial slab. NULL if its free list turns out to be corrupt. */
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

/* What one free can afford, and what it spends, counted in objects that simply join a list. */
#define EFFORT		54
#define TOLL_PARTIAL	2
#define TOLL_EMPTY	(EFFORT / OBJPOOL_SHED_SLABS)	/* it may give that slab back */

/*
 * Free @slot in the cases that are not simply one more on the list: it is the
 * first there, or the last to come back, or a mistake. Return the toll.
 */
static noinline long put_at_edge(struct objpool_slab *slab, void *obj, unsigned long slot)
{
	struct objpool_node *node = node_of_slab(slab);
	const struct objpool_cache *cache = slab->cache;

	if (unlikely(slot >= slab->slots || !slab->out)) {
		objpool_drop_freed(slab->cache, obj);
		node->out++;
		return 0;
	}
	encode_link(word_in(slab, obj), cache->keys.slot, slab->head);
	if (slab->out == 1) {
		refresh_slab(node, slab);
		return TOLL_EMPTY;
	}
	/* The fullest slab is the next to be used, so that emptier ones can drain. */
	if (!slab->fresh)
		list_add(&slab->chain, &node->partial);
	slab->head = slot;
	slab->out--;
	return TOLL_PARTIAL;
}

/* With 32 bits, a small slab may round down to a file's page of that very index. */
static __always_inline const struct folio *head_of(const struct objpool_marks *marks, void *obj)
{
	return IS_ENABLED(CONFIG_64BIT) ? __objpool_head_of(marks, obj) : virt_to_folio(obj);
}

/*
 * Free the last of @n objects, which is in @slab, and those before it that have the
 * mark of its node. Stop when *@keep are left, and add the tolls to that.
 * Return how many are left. The caller takes the others off the node's count.
 */
static noinline long put_on_node(struct objpool_cache *cache, struct objpool_slab *slab, long n,
				 void *const *objs, long *keep)
{
	const unsigned long mark = objpool_mark(cache, slab->nid);
	const u64 reciprocal = cache->layout.reciprocal;
	const unsigned long link = cache->layout.link;
	void *const *at = objs + n - 1, *const *stop = objs + max(*keep, 0L);
	void *obj = *at;

	objpool_assert_held(&node_of_slab(slab)->lock);
	for (;;) {
		unsigned long slot = (obj - slab->base) * reciprocal >> 32;
		unsigned long head = slab->head, slots = slab->slots;
		const struct folio *folio;

		if (likely(slot < slots) && likely(head != slots) && likely(slab->out > 1)) {
			encode_link(obj + link, cache->keys.slot, head);
			slab->head = slot;
			slab->out--;
		} else {
			*keep += put_at_edge(slab, obj, slot);
			stop = objs + clamp(*keep, 0L, n);
		}

		if (at <= stop)
			break;
		obj = at[-1];
		folio = head_of(&cache->front.marks, obj);
		/* A smaller slab rounds down to another's page, which may be changing. */
		if (unlikely(data_race(folio->index) != mark))
			break;
		slab = folio->private;
		at--;
	}
	return at - objs;
}

/*
 * The head page of @obj, and its *@nid. It passed the owner check once, but after a double
 * free that the key did not show, its slab may have gone since.
 */
static const struct folio *head_of_freed(struct objpool_cache *cache, void *obj, int *nid)
{
	const struct folio *folio = head_of(&cache->front.marks, obj);
	unsigned long mark = objpool_read_racy(folio->index);

	if (likely((mark & 1) && objpool_mark_nid(cache, mark) < OBJPOOL_NR_LISTS)) {
		*nid = objpool_mark_nid(cache, mark);
		return folio;
	}
	*nid = objpool_slabs_node_of(cache, obj);
	return *nid == NUMA_NO_NODE ? NULL : virt_to_folio(obj);
}

static __always_inline size_t put_objects(struct objpool_cache *cache, long n, void *const *objs,
					  long effort)
{
	long left = n, keep = n - effort, before;
	unsigned long flags;
	int nid;

	while (left > max(keep, 0L)) {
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
		left = put_on_node(cache, folio->private, left, objs, &keep);
		node->out -= before - left;
		objpool_unlock(&node->lock, flags);
	}
	return n - left;
}

/* Put at most a magazine's worth of objects back, from the last down, and return how many. */
size_t objpool_slabs_put(struct objpool_cache *cache, size_t n, void *const *objs)
{
	return put_objects(cache, n, objs, LONG_MAX);
}

/* The same, but only as many as one free can afford. That is at least one. */
size_t objpool_slabs_put_some(struct objpool_cache *cache, size_t n, void *const *objs)
{
	return put_objects(cache, n, objs, EFFORT);
}

/* The node of @obj, which may be any address. NUMA_NO_NODE if it is not in the cache's memory. */
int objpool_slabs_node_of(struct objpool_cache *cache, const void *obj)
{
	struct objpool_slab *slab;
	int nid;

	preempt_disable();
	slab = objpool_slab_in(cache, obj);
	nid = slab ? slab->nid : NUMA_NO_NODE;
	preempt_enable();
	return nid;
}

/* Whether @obj lies in a slab of the cache's that is empty, so that it cannot be live. */
bool objpool_store_is_unused(struct objpool_cache *cache, const void *obj)
{
	struct objpool_slab *slab;
	bool unused;

	preempt_disable();
	slab = objpool_slab_in(cache, obj);
	unused = slab && !objpool_read_racy(slab->out);
	preempt_enable();
	return unused;
}

/*
 * The word for the link and the key of an object that is out, or NULL if @obj is no such object.
 * A descriptor that has the word never moves.
 */
u64 *objpool_store_key_word(struct objpool_cache *cache, void *obj)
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

/* Have a free object point to @next, for a list of the caller's. False if it is not out. */
bool objpool_slabs_link(struct objpool_cache *cache, void *obj, void *next)
{
	u64 *link = objpool_store_key_word(cache, obj);

	if (likely(link))
		encode_link(link, cache->keys.pointer, (unsigned long)next);
	return link;
}

bool objpool_slabs_unlink(struct objpool_cache *cache, void *obj, void **next)
{
	u64 *link = objpool_store_key_word(cache, obj);

	if (unlikely(!link))
		return false;
	*next = decode_pointer(link, cache->keys.pointer);
	store_word(link, cache->front.key.secret);
	return true;
}

/*
 * Set the bit of every slot that is fresh or on the free list. The cache has no
 * other users. Return false if the list is not as the counts say.
 */
bool objpool_slab_free_map(struct objpool_slab *slab, unsigned long *map)
{
	const struct objpool_cache *cache = slab->cache;
	unsigned int cursor = slab->cursor;
	u64 slot = slab->head;

	bitmap_zero(map, slab->slots);
	for (unsigned int i = 0; i < slab->fresh; i++) {
		cursor = carve_next(carving_of(slab), cursor);
		__set_bit(cursor, map);
	}
	while (slot < slab->slots && !__test_and_set_bit(slot, map))
		slot = decode_link(objpool_object(slab, slot) + cache->layout.link,
				   cache->keys.slot);

	return slot == slab->slots &&
	       bitmap_weight(map, slab->slots) == slab->fresh + nr_listed(slab);
}

/* The slab after @slab, or the first. See objpool_for_each_slab(). */
struct objpool_slab *objpool_next_slab(struct objpool_cache *cache, struct objpool_slab *slab)
{
	int nid = slab ? slab->nid : 0;
	struct list_head *next;
	unsigned long flags;

	for (; nid < OBJPOOL_NR_LISTS; nid++, slab = NULL) {
		struct objpool_node *node = &cache->nodes[nid].slabs;

		flags = objpool_lock(&node->lock);
		next = slab ? slab->all.next : node->all.next;
		objpool_unlock(&node->lock, flags);
		if (next != &node->all)
			return list_entry(next, struct objpool_slab, all);
	}
	return NULL;
}
