// SPDX-License-Identifier: GPL-2.0
/* Slabs: their free lists, the carving of their slots, and the chains that they hang in. */

#include <linux/bitmap.h>
#include <linux/random.h>

#include "../cache.h"

/* Links lie in memory that KASAN has been told is free. */
static __no_kasan_or_inline void store_link(unsigned long *link, unsigned long raw)
{
	*link = raw;
}

/* A link that is overwritten, or copied to another object, decodes to noise. */
static __always_inline unsigned long decode_link(void *link, unsigned long key)
{
	return READ_ONCE_NOCHECK(*(unsigned long *)link) ^ key ^ (unsigned long)link;
}

static __always_inline void encode_link(void *link, unsigned long key, unsigned long value)
{
	store_link(link, value ^ key ^ (unsigned long)link);
}

/*
 * The slot to carve after @cursor. A linear congruential sequence modulo a power
 * of two visits every number once per period if @mul is 1 modulo 4 and @add is
 * odd, so a shuffled slab needs no table and no walk. Any @slots steps in a row
 * cover the slab, so an emptied one simply carries on.
 */
static __always_inline unsigned int carve_next(const struct objpool_slab *slab,
						  unsigned int cursor, unsigned int mask)
{
	do {
		cursor = (cursor * slab->mul + slab->add) & mask;
	} while (unlikely(cursor >= slab->slots));
	return cursor;
}

static unsigned int carve_mask(const struct objpool_slab *slab)
{
	return BIT(fls(slab->slots - 1)) - 1;
}

void objpool_node_init(struct objpool_node *node)
{
	raw_spin_lock_init(&node->lock);
	INIT_LIST_HEAD(&node->partial);
	INIT_LIST_HEAD(&node->empty);
	INIT_LIST_HEAD(&node->all);
}

/* Make @page a slab with @slots fresh slots. The descriptor is zeroed. */
void objpool_slab_init(struct objpool_slab *slab, struct objpool_cache *cache, struct page *page,
		       unsigned int slots)
{
	const struct objpool_layout *layout = &cache->layout;
	u64 dice = IS_ENABLED(CONFIG_SLAB_FREELIST_RANDOM) ? get_random_u64() : 0;

	slab->cache = cache;
	slab->node = &cache->nodes[page_to_nid(page)].slabs;
	slab->base = page_address(page) + layout->offset;
	slab->order = compound_order(page);
	slab->slots = slots;
	/* The padding of an object that fills its slab is not there: the next page is. */
	slab->span = min_t(unsigned long, slab->slots * layout->stride,
			   (PAGE_SIZE << slab->order) - layout->offset);
	slab->head = slab->slots;
	slab->fresh = slab->slots;
	slab->cursor = ~dice;
	slab->mul = (dice >> 16) * 4 + 1;
	slab->add = (dice >> 32) | 1;

	slab->link = layout->link;
	if (layout->offset + layout->link + sizeof(long) > PAGE_SIZE << slab->order)
		slab->link = (unsigned long)&slab->lone_link - (unsigned long)slab->base;

	slab->seal = (unsigned long)page ^ OBJPOOL_SEAL;
	objpool_owner_set(page, slab);
}

/* The slab is on no chain, and none of its slots is out. */
static void chain_empty(struct objpool_slab *slab)
{
	lockdep_assert_held(&slab->node->lock);
	list_add(&slab->chain, &slab->node->empty);
	slab->node->empty_pages += 1 << slab->order;
	slab->node->empty_slots += slab->slots;
	slab->empty_since = jiffies;
	objpool_wish(&slab->cache->kick, OBJPOOL_WISH_REAP);
}

void objpool_slab_publish(struct objpool_slab *slab)
{
	struct objpool_node *node = slab->node;
	unsigned long flags;

	raw_spin_lock_irqsave(&node->lock, flags);
	list_add_tail(&slab->all, &node->all);
	node->slabs++;
	node->pages += 1 << slab->order;
	node->total += slab->slots;
	chain_empty(slab);
	raw_spin_unlock_irqrestore(&node->lock, flags);
}

static void unpublish_slab(struct objpool_slab *slab, struct list_head *list)
{
	struct objpool_node *node = slab->node;

	lockdep_assert_held(&node->lock);
	lockdep_assert_held(&slab->cache->mutex);
	list_del(&slab->chain);
	list_move(&slab->all, list);
	node->slabs--;
	node->pages -= 1 << slab->order;
	node->empty_pages -= 1 << slab->order;
	node->empty_slots -= slab->slots;
	node->total -= slab->slots;
}

/*
 * Move empty slabs to @gone, as long as @keep free slots stay: @all of them, or
 * those that have been empty for a while. Return whether any stayed only because
 * it was emptied too recently.
 */
bool objpool_slabs_trim(struct objpool_node *node, unsigned long keep, bool all,
			struct list_head *gone)
{
	struct objpool_slab *slab;
	bool recent = false;

	raw_spin_lock_irq(&node->lock);
	while (!list_empty(&node->empty)) {
		slab = list_last_entry(&node->empty, struct objpool_slab, chain);
		if (node->total - node->out - slab->slots < keep)
			break;
		if (!all && time_before(jiffies, slab->empty_since + OBJPOOL_IDLE_TIME)) {
			recent = true;
			break;
		}
		unpublish_slab(slab, gone);

		raw_spin_unlock_irq(&node->lock);
		cond_resched();
		raw_spin_lock_irq(&node->lock);
	}
	raw_spin_unlock_irq(&node->lock);
	return recent;
}

/* Move every slab to @gone. Nothing uses the node again. */
void objpool_slabs_end(struct objpool_node *node, struct list_head *gone)
{
	list_splice_init(&node->all, gone);
}

/*
 * Make every slot of a slab that is not empty fresh again. Carving
 * costs no cache miss, where the free list costs one for each object.
 */
static void refresh_slab(struct objpool_slab *slab)
{
	if (!objpool_slab_is_full(slab))
		list_del(&slab->chain);
	slab->node->out -= slab->out;
	slab->node->total += slab->lost;
	slab->out = 0;
	slab->lost = 0;
	slab->head = slab->slots;
	slab->fresh = slab->slots;
	chain_empty(slab);
}

/* Free all of a slab's objects, and return how many that was. The cache has no other users. */
unsigned int objpool_slab_reset(struct objpool_slab *slab)
{
	unsigned int out = slab->out;

	raw_spin_lock_irq(&slab->node->lock);
	refresh_slab(slab);
	raw_spin_unlock_irq(&slab->node->lock);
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
	slab->node->total -= lost;
	objpool_report(&slab->cache->log, NULL, 0,
		       "corrupt free list at %p, from a write after free or a double free; %u slots set aside",
		       obj, lost);
}

static size_t take_listed(struct objpool_slab *slab, size_t n, void **objs)
{
	const unsigned long key = slab->cache->key, stride = slab->cache->layout.stride;
	const unsigned long end = slab->slots;
	unsigned long slot = slab->head;
	void *const base = slab->base;
	const long link = slab->link;
	void *obj = NULL;
	size_t got = 0;

	for (n = min_t(size_t, n, nr_listed(slab)); got < n; got++) {
		obj = base + slot * stride;
		slot = decode_link(obj + link, key);
		if (unlikely(slot >= end) && (slot > end || got + 1 != nr_listed(slab)))
			break;
		store_link(obj + link, 0);
		objs[got] = obj;
	}

	slab->head = slot;
	slab->out += got;
	if (unlikely(got < n || (slot != end && !nr_listed(slab))))
		abandon_list(slab, obj);
	return got;
}

static size_t take_fresh(struct objpool_slab *slab, size_t n, void **objs)
{
	const struct objpool_slab order = { .slots = slab->slots, .mul = slab->mul,
					    .add = slab->add };
	const unsigned int stride = slab->cache->layout.stride, mask = carve_mask(slab);
	unsigned int cursor = slab->cursor;
	void *const base = slab->base;

	n = min_t(size_t, n, slab->fresh);
	for (void **last = objs + n; objs < last; objs++) {
		cursor = carve_next(&order, cursor, mask);
		*objs = base + cursor * stride;
	}

	/* An emptied slab still has the links of its last free list. */
	if (unlikely(objpool_slow(&slab->cache->gate, OBJPOOL_SLOW_WIPE)))
		for (void **at = objs - n; at < objs; at++)
			store_link(*at + slab->link, 0);

	slab->cursor = cursor;
	slab->fresh -= n;
	slab->out += n;
	return n;
}

/* Take up to @n objects, at most a magazine's worth, from partial slabs first. */
size_t objpool_store_take(struct objpool_cache *cache, int nid, size_t n, void **objs)
{
	struct objpool_node *node = &cache->nodes[nid].slabs;
	struct objpool_slab *slab;
	unsigned long flags;
	size_t got = 0;

	if (!objpool_lock_or_try(&node->lock, flags))
		return 0;
	while (got < n) {
		if (list_empty(&node->partial)) {
			if (list_empty(&node->empty))
				break;
			slab = list_first_entry(&node->empty, struct objpool_slab, chain);
			list_move(&slab->chain, &node->partial);
			node->empty_pages -= 1 << slab->order;
			node->empty_slots -= slab->slots;
		}

		slab = list_first_entry(&node->partial, struct objpool_slab, chain);
		if (slab->head != slab->slots)
			got += take_listed(slab, n - got, objs + got);
		got += take_fresh(slab, n - got, objs + got);
		if (objpool_slab_is_full(slab))
			list_del(&slab->chain);
	}
	node->out += got;
	raw_spin_unlock_irqrestore(&node->lock, flags);
	return got;
}

/* The caller's free was counted before anyone could tell that it was none. */
static noinline void refuse_free(struct objpool_cache *cache, struct objpool_slab *slab, void *obj)
{
	objpool_count_frees(&cache->counts, -1);
	if (slab)
		objpool_report_double_free(&cache->log, obj);
	else
		objpool_report(&cache->log, NULL, 0, "%p was freed, but is not from this cache", obj);
}

/* The free list is about to get its first object. Return whether it may. */
static noinline bool start_list(struct objpool_slab *slab)
{
	/* The fullest slab is the next to be used, so that emptier ones can drain. */
	if (!slab->fresh)
		list_add(&slab->chain, &slab->node->partial);
	return slab->out;
}

/*
 * Free objects until one is not from the node of @slab, and return that one. The
 * caller takes those before it off the node's count. Neighbours share
 * the look-up of their slab.
 */
static noinline void *const *put_on_node(struct objpool_slab *slab, void *const *objs,
					 void *const *end)
{
	const unsigned long key = slab->cache->key;
	const u64 reciprocal = slab->cache->layout.reciprocal;
	struct objpool_node *const node = slab->node;

	lockdep_assert_held(&node->lock);
	do {
		void *obj = *objs;
		unsigned long offset = obj - slab->base, slot, head;

		if (offset >= slab->span) {
			slab = objpool_slab_of(obj);
			if (unlikely(!slab || slab->node != node))
				break;
			offset = obj - slab->base;
			if (unlikely(offset >= slab->span))
				break;
		}

		slot = offset * reciprocal >> 32;
		head = slab->head;
		if (unlikely(slot == head) ||
		    (unlikely(head == slab->slots) && !start_list(slab))) {
			refuse_free(slab->cache, slab, obj);
			node->out++;
			continue;
		}
		encode_link(obj + slab->link, key, head);
		slab->head = slot;
		if (unlikely(!--slab->out))
			refresh_slab(slab);
	} while (++objs < end);
	return objs;
}

/* Put at most a magazine's worth of objects back in their slabs, and return how many. */
size_t objpool_store_put(struct objpool_cache *cache, size_t n, void *const *objs)
{
	void *const *end = objs + n, *const *next;
	unsigned long flags;

	while (objs < end) {
		struct objpool_slab *slab;
		struct objpool_node *node;

		slab = objpool_slab_of(*objs);
		if (unlikely(!slab || slab->cache != cache || !objpool_slab_holds(slab, *objs))) {
			refuse_free(cache, NULL, *objs++);
			continue;
		}

		node = slab->node;
		if (!objpool_lock_or_try(&node->lock, flags))
			break;
		next = put_on_node(slab, objs, end);
		node->out -= next - objs;
		objs = next;
		raw_spin_unlock_irqrestore(&node->lock, flags);
	}
	return n - (end - objs);
}

/* Have a free object point to @next, for a list of the caller's. False if it is not ours. */
bool objpool_store_link(struct objpool_cache *cache, void *obj, void *next)
{
	struct objpool_slab *slab = objpool_slab_find(obj);

	if (unlikely(!slab || slab->cache != cache))
		return false;
	encode_link(obj + slab->link, cache->key, (unsigned long)next);
	return true;
}

/* Also clears the link, as every way out of a list does, for init_on_free. */
bool objpool_store_unlink(struct objpool_cache *cache, void *obj, void **next)
{
	struct objpool_slab *slab = objpool_slab_find(obj);

	if (unlikely(!slab || slab->cache != cache))
		return false;
	*next = (void *)decode_link(obj + slab->link, cache->key);
	store_link(obj + slab->link, 0);
	return true;
}

/*
 * Set the bit of every slot that is fresh or on the free list. The cache has no
 * other users. Return false if the list is not as the counts say.
 */
bool objpool_slab_free_map(struct objpool_slab *slab, unsigned long *map)
{
	unsigned int cursor = slab->cursor, mask = carve_mask(slab);
	unsigned long slot = slab->head;

	bitmap_zero(map, slab->slots);
	for (unsigned int i = 0; i < slab->fresh; i++) {
		cursor = carve_next(slab, cursor, mask);
		__set_bit(cursor, map);
	}
	while (slot < slab->slots && !__test_and_set_bit(slot, map))
		slot = decode_link(objpool_object(slab, slot) + slab->link, slab->cache->key);

	return slot == slab->slots && bitmap_weight(map, slab->slots) == slab->fresh + nr_listed(slab);
}

/* The slab after @slab, or the first. See objpool_for_each_slab(). */
struct objpool_slab *objpool_next_slab(struct objpool_cache *cache, struct objpool_slab *slab)
{
	int nid = slab ? page_to_nid(virt_to_page(slab->base)) : 0;
	struct list_head *next;

	for (; nid < nr_node_ids; nid++, slab = NULL) {
		struct objpool_node *node = &cache->nodes[nid].slabs;

		raw_spin_lock_irq(&node->lock);
		next = slab ? slab->all.next : node->all.next;
		raw_spin_unlock_irq(&node->lock);
		if (next != &node->all)
			return list_entry(next, struct objpool_slab, all);
	}
	return NULL;
}
