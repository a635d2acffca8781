// SPDX-License-Identifier: GPL-2.0
/*
 * A pile is a stack of a store's free objects. It is linked through the objects themselves, or kept
 * in trays if they cannot hold a link.
 *
 * Most objects of a large pile are not in the CPU's cache. With one list, a refill would wait for
 * each of them before it knew the address of the next. So a linked pile is OBJPOOL_LANES lists, the
 * lanes, to which the objects go in turn. The CPU can then fetch that many at once.
 *
 * The bottom object of a lane links to itself. A link often serves as the key too, and an encoded
 * NULL would not keep the key's low bits: see link.h.
 */

#include "../link.h"
#include "store.h"

static void push_linked(struct objpool_cache *cache, struct objpool_pile *pile, size_t n,
			void *const *objs)
{
	const unsigned long link = cache->layout.link;
	const u64 secret = cache->keys.pointer;
	unsigned long span = pile->span, count = pile->count;

	for (void *const *at = objs; at < objs + n; at++, count++) {
		void **lane = &pile->lanes[count % OBJPOOL_LANES], *obj = *at;

		encode_link(obj + link, secret, (unsigned long)(*lane ?: obj));
		/* By the address bits that vary, pop_linked() tells a corrupt link. */
		span |= (unsigned long)obj ^ (unsigned long)cache;
		*lane = obj;
	}
	pile->span = span;
	WRITE_ONCE(pile->count, count);
}

/* Add @n objects to @pile. @n must not be 0. The caller holds the pile's lock. */
void objpool_pile_push(struct objpool_cache *cache, struct objpool_pile *pile, size_t n,
		       void *const *objs)
{
	unsigned long had = pile->count;

	if (!cache->store.in_trays)
		push_linked(cache, pile, n, objs);
	else
		for (size_t i = 0; i < n; i++)
			if (unlikely(!objpool_trays_push(&cache->store.trays, pile, objs[i])))
				objpool_drop_freed(cache, objs[i]);
	this_cpu_add(objpool_idle_bytes, (pile->count - had) * cache->layout.stride);
}

/* The link in @obj is corrupt. Give up the objects that are still in the pile, in every lane. */
static noinline void abandon_pile(struct objpool_cache *cache, struct objpool_pile *pile, void *obj)
{
	objpool_report(&cache->log, NULL, 0,
		       "corrupt free list at %p, from a write after free or a double free; %lu objects set aside",
		       obj, pile->count);
	this_cpu_sub(*cache->store.total, pile->count);
	memset(pile->lanes, 0, sizeof(pile->lanes));
	WRITE_ONCE(pile->count, 0);
}

/*
 * Pop up to @n objects, checking each link before it is followed.
 *
 * A store's objects may lie anywhere, so there is no range to check a link against. But pile->span
 * has every bit in which the address of a pushed object has differed from the cache's own address.
 * A corrupt link decodes to noise, which almost certainly differs in some other bit too.
 */
static size_t pop_linked(struct objpool_cache *cache, struct objpool_pile *pile, size_t n,
			 void **objs)
{
	const unsigned long link = cache->layout.link, impossible_bits = ~pile->span;
	const u64 secret = cache->keys.pointer, unlinked = unlinked_word(cache);
	unsigned long count = pile->count;

	for (size_t got = 0; got < n;) {
		void **lane = &pile->lanes[--count % OBJPOOL_LANES], *obj = *lane;
		void *next = decode_pointer(obj + link, secret);
		unsigned long differs = (unsigned long)next ^ (unsigned long)cache;

		store_word(obj + link, unlinked);
		objs[got++] = obj;
		/* Only the bottom object of a lane links to itself. */
		if (unlikely(count < OBJPOOL_LANES) && next == obj) {
			next = NULL;
		} else if (unlikely(count < OBJPOOL_LANES || next == obj ||
				    (differs & impossible_bits))) {
			WRITE_ONCE(pile->count, count);
			abandon_pile(cache, pile, obj);
			return got;
		}
		*lane = next;
		/* The lane's turn comes again soon, and then this will be there. */
		if (next) {
			prefetchw(next);
			objpool_prefetch_tails(cache, 1, &next);
		}
	}
	WRITE_ONCE(pile->count, count);
	return n;
}

/* Take up to @n objects from @pile, and return how many. The caller holds the pile's lock. */
size_t objpool_pile_pop(struct objpool_cache *cache, struct objpool_pile *pile, size_t n,
			void **objs)
{
	unsigned long had = pile->count;

	n = min_t(size_t, n, had);
	if (!cache->store.in_trays)
		n = pop_linked(cache, pile, n, objs);
	else
		for (size_t i = 0; i < n; i++)
			objs[i] = objpool_trays_pop(&cache->store.trays, pile);
	/* Not by @n, since a corrupt link takes more objects off the pile than it returns. */
	this_cpu_sub(objpool_idle_bytes, (had - pile->count) * cache->layout.stride);
	return n;
}
