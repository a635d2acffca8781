// SPDX-License-Identifier: GPL-2.0
/* Slabs: their free lists, the carving of their slots, and the chains that they hang in. */

#include <linux/bitmap.h>
#include <linux/random.h>
#include <linux/uaccess.h>

#include "../internal.h"

#define SEAL	0x6f626a70UL

/* For one of our pages, its descriptor. For the kernel's slab, NULL. For others, anything. */
static __always_inline struct objpool_slab *slab_of(const void *addr)
{
	struct folio *folio = virt_to_folio(addr);

	if (unlikely(folio_test_slab(folio)))
		return NULL;
	return (struct objpool_slab *)page_private(&folio->page);
}

/* The slab that holds @addr, which may be any address at all. */
struct objpool_slab *objpool_slab_find(const void *addr)
{
	struct objpool_slab *slab;
	unsigned long seal;

	if (!virt_addr_valid(addr))
		return NULL;
	slab = slab_of(addr);
	if (!slab || !virt_addr_valid(slab) || get_kernel_nofault(seal, &slab->seal))
		return NULL;
	return seal == ((unsigned long)virt_to_head_page(addr) ^ SEAL) ? slab : NULL;
}

struct objpool_cache *objpool_cache_of(const void *addr)
{
	struct objpool_slab *slab = objpool_slab_find(addr);

	return slab ? slab->cache : NULL;
}
EXPORT_SYMBOL_GPL(objpool_cache_of);

void *objpool_object_of(const void *addr)
{
	struct objpool_slab *slab = objpool_slab_find(addr);

	return slab ? objpool_object(slab, (addr - slab->base) / slab->cache->layout.stride) : NULL;
}
EXPORT_SYMBOL_GPL(objpool_object_of);

/* Links lie in memory that KASAN has been told is free. */
static __no_kasan_or_inline void store_link(unsigned long *link, unsigned long raw)
{
	*link = raw;
}

/* A link that is overwritten, or copied to another object, decodes to noise. */
static __always_inline unsigned long decode(void *link, unsigned long key)
{
	return READ_ONCE_NOCHECK(*(unsigned long *)link) ^ key ^ (unsigned long)link;
}

static __always_inline void encode(void *link, unsigned long key, unsigned long value)
{
	store_link(link, value ^ key ^ (unsigned long)link);
}

/* Also clears the link, as every way out of a list does, for init_on_free. */
unsigned long objpool_link_get(const struct objpool_slab *slab, void *obj)
{
	unsigned long value = decode(obj + slab->link, slab->cache->key);

	store_link(obj + slab->link, 0);
	return value;
}

void objpool_link_set(const struct objpool_slab *slab, void *obj, unsigned long value)
{
	encode(obj + slab->link, slab->cache->key, value);
}

/*
 * The slot to carve after @cursor. A linear congruential sequence modulo a power
 * of two visits every number once per period if @mul is 1 modulo 4 and @add is
 * odd, so a shuffled slab needs no table and no walk. Any @slots steps in a row
 * cover the slab, so an emptied one simply carries on.
 */
static __always_inline unsigned int objpool_carve(const struct objpool_slab *slab,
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

/* Make @page a slab. The caller has set the cache, the order, the base and the slots. */
void objpool_slab_init(struct objpool_slab *slab, struct page *page)
{
	const struct objpool_layout *layout = &slab->cache->layout;
	u64 dice = IS_ENABLED(CONFIG_SLAB_FREELIST_RANDOM) ? get_random_u64() : 0;

	slab->node = &slab->cache->nodes[page_to_nid(page)];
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

	slab->seal = (unsigned long)page ^ SEAL;
	set_page_private(page, (unsigned long)slab);
}

void objpool_slab_disown(struct objpool_slab *slab)
{
	set_page_private(virt_to_head_page(slab->base), 0);
}

/* Node locked. The slab is on no chain, and none of its slots is out. */
static void chain_empty(struct objpool_slab *slab)
{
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

/* Node locked, mutex held. Move an empty slab to @list, for objpool_release(). */
void objpool_slab_unpublish(struct objpool_slab *slab, struct list_head *list)
{
	struct objpool_node *node = slab->node;

	list_del(&slab->chain);
	list_move(&slab->all, list);
	node->slabs--;
	node->pages -= 1 << slab->order;
	node->empty_pages -= 1 << slab->order;
	node->empty_slots -= slab->slots;
	node->total -= slab->slots;
}

/*
 * Node locked. Make every slot of a slab that is not empty fresh again. Carving
 * costs no cache miss, where the free list costs one for each object.
 */
void objpool_slab_reset(struct objpool_slab *slab)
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

static unsigned int listed(const struct objpool_slab *slab)
{
	return slab->slots - slab->fresh - slab->out - slab->lost;
}

/* The free list is broken at @obj. What is behind it is lost until the slab is empty. */
static noinline void abandon_list(struct objpool_slab *slab, void *obj)
{
	unsigned int lost = listed(slab);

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

	for (n = min_t(size_t, n, listed(slab)); got < n; got++) {
		obj = base + slot * stride;
		slot = decode(obj + link, key);
		if (unlikely(slot >= end) && (slot > end || got + 1 != listed(slab)))
			break;
		store_link(obj + link, 0);
		objs[got] = obj;
	}

	slab->head = slot;
	slab->out += got;
	if (unlikely(got < n || (slot != end && !listed(slab))))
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
		cursor = objpool_carve(&order, cursor, mask);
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

/* Node locked. Take up to @n objects, from partial slabs first. */
size_t objpool_slabs_take(struct objpool_node *node, size_t n, void **objs)
{
	struct objpool_slab *slab;
	size_t got = 0;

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
	return got;
}

/* The caller's free was counted before anyone could tell that it was none. */
static noinline void refuse(struct objpool_cache *cache, struct objpool_slab *slab, void *obj)
{
	objpool_count_frees(&cache->counts, -1);
	if (slab)
		objpool_report_double_free(&cache->log, obj);
	else
		objpool_report(&cache->log, NULL, 0, "%p was freed, but is not from this cache", obj);
}

/* Node locked. The free list is about to get its first object. Return whether it may. */
static noinline bool start_list(struct objpool_slab *slab)
{
	/* The fullest slab is the next to be used, so that emptier ones can drain. */
	if (!slab->fresh)
		list_add(&slab->chain, &slab->node->partial);
	return slab->out;
}

/*
 * @node locked. Free objects until one is not from a slab of @node, and return
 * that one; the caller takes those before it off @node->out. Neighbours share
 * the look-up of their slab.
 */
static noinline void *const *put_on_node(struct objpool_slab *slab, void *const *objs,
					 void *const *end)
{
	const unsigned long key = slab->cache->key;
	const u64 reciprocal = slab->cache->layout.reciprocal;
	struct objpool_node *const node = slab->node;

	do {
		void *obj = *objs;
		unsigned long offset = obj - slab->base, slot, head;

		if (offset >= slab->span) {
			slab = slab_of(obj);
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
			refuse(slab->cache, slab, obj);
			node->out++;
			continue;
		}
		encode(obj + slab->link, key, head);
		slab->head = slot;
		if (unlikely(!--slab->out))
			objpool_slab_reset(slab);
	} while (++objs < end);
	return objs;
}

/* Put at most a magazine's worth of objects back in their slabs. In NMI, defer that. */
void objpool_slabs_put(struct objpool_cache *cache, size_t n, void *const *objs)
{
	void *const *end = objs + n, *const *next;
	unsigned long flags;

	while (objs < end) {
		struct objpool_slab *slab;
		struct objpool_node *node;

		if (unlikely(in_nmi())) {
			objpool_defer(cache, *objs++);
			continue;
		}
		slab = slab_of(*objs);
		if (unlikely(!slab || slab->cache != cache || !objpool_slab_holds(slab, *objs))) {
			refuse(cache, NULL, *objs++);
			continue;
		}

		node = slab->node;
		raw_spin_lock_irqsave(&node->lock, flags);
		next = put_on_node(slab, objs, end);
		node->out -= next - objs;
		objs = next;
		raw_spin_unlock_irqrestore(&node->lock, flags);
	}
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
		cursor = objpool_carve(slab, cursor, mask);
		__set_bit(cursor, map);
	}
	while (slot < slab->slots && !__test_and_set_bit(slot, map))
		slot = decode(objpool_object(slab, slot) + slab->link, slab->cache->key);

	return slot == slab->slots && bitmap_weight(map, slab->slots) == slab->fresh + listed(slab);
}

/* The slab after @slab, or the first. See objpool_for_each_slab(). */
struct objpool_slab *objpool_next_slab(struct objpool_cache *cache, struct objpool_slab *slab)
{
	struct objpool_node *node = slab ? slab->node : cache->nodes;
	struct list_head *next;

	for (; node < cache->nodes + nr_node_ids; node++, slab = NULL) {
		raw_spin_lock_irq(&node->lock);
		next = slab ? slab->all.next : node->all.next;
		raw_spin_unlock_irq(&node->lock);
		if (next != &node->all)
			return list_entry(next, struct objpool_slab, all);
	}
	return NULL;
}
