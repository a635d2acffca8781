// SPDX-License-Identifier: GPL-2.0
/*
 * Piles of a store's free objects: linked through the objects, or else in trays.
 * The last object links to itself, since NULL would not pass for a key.
 */

#include "../link.h"
#include "store.h"

static void push_linked(struct objpool_cache *cache, struct objpool_pile *pile, size_t n,
			void *const *objs)
{
	const unsigned long link = cache->layout.link;
	const u64 secret = cache->keys.pointer;
	unsigned long span = pile->span;
	void *top = pile->top ?: *objs;

	for (void *const *at = objs; at < objs + n; at++) {
		void *obj = *at;

		encode_link(obj + link, secret, (unsigned long)top);
		span |= (unsigned long)obj ^ (unsigned long)cache;
		top = obj;
	}
	pile->top = top;
	pile->span = span;
	WRITE_ONCE(pile->count, pile->count + n);
}

/* Add @n objects, which is not 0. Hold the pile's lock, here and to pop. */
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

/* A link must look like those that were made. Noise has bits that none of them had. */
static size_t pop_linked(struct objpool_cache *cache, struct objpool_pile *pile, size_t n,
			 void **objs)
{
	const unsigned long link = cache->layout.link, odd = ~pile->span;
	const u64 secret = cache->keys.pointer, rest = unlinked_word(cache);
	void *top = pile->top;
	size_t got = 0;

	while (got < n) {
		void *obj = top;

		top = decode_pointer(obj + link, secret);
		store_word(obj + link, rest);
		objs[got++] = obj;
		if (unlikely((((unsigned long)top ^ (unsigned long)cache) & odd) || top == obj)) {
			top = NULL;
			break;
		}
	}
	WRITE_ONCE(pile->count, pile->count - got);
	pile->top = pile->count ? top : NULL;

	if (unlikely(!top && pile->count)) {
		objpool_report(&cache->log, NULL, 0,
			       "corrupt free list at %p, from a write after free or a double free; %lu objects set aside",
			       objs[got - 1], pile->count);
		atomic_long_sub(pile->count, &cache->store.total);
		WRITE_ONCE(pile->count, 0);
	}
	return got;
}

/* Take up to @n objects, and return how many. */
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
	this_cpu_sub(objpool_idle_bytes, (had - pile->count) * cache->layout.stride);
	return n;
}
