// SPDX-License-Identifier: GPL-2.0
/*
 * Piles of a store's free objects: linked through the objects, or else in trays.
 * The last object links to itself, since NULL would not pass for a key.
 */

#include "../../cache.h"
#include "../link.h"

/* What the link's word holds while its object is on no list: the key, if they share the word. */
static u64 unlinked(const struct objpool_cache *cache)
{
	return cache->layout.link == cache->front.key.offset ? cache->front.key.secret : 0;
}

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

	if (!cache->source.in_trays)
		push_linked(cache, pile, n, objs);
	else
		for (size_t i = 0; i < n; i++)
			if (unlikely(!objpool_trays_push(&cache->trays, pile, objs[i])))
				objpool_drop_freed(cache, objs[i]);
	this_cpu_add(objpool_idle_bytes, (pile->count - had) * cache->layout.stride);
}

/* A link must look like those that were made. Noise has bits that none of them had. */
static size_t pop_linked(struct objpool_cache *cache, struct objpool_pile *pile, size_t n,
			 void **objs)
{
	const unsigned long link = cache->layout.link, odd = ~pile->span;
	const u64 secret = cache->keys.pointer, rest = unlinked(cache);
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
		atomic_long_sub(pile->count, &cache->source.total);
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
	if (!cache->source.in_trays)
		n = pop_linked(cache, pile, n, objs);
	else
		for (size_t i = 0; i < n; i++)
			objs[i] = objpool_trays_pop(&cache->trays, pile);
	this_cpu_sub(objpool_idle_bytes, (had - pile->count) * cache->layout.stride);
	return n;
}

/* For a list of the caller's. */
bool objpool_pile_link(struct objpool_cache *cache, void *obj, void *next)
{
	encode_link(obj + cache->layout.link, cache->keys.pointer, (unsigned long)next);
	return true;
}

bool objpool_pile_unlink(struct objpool_cache *cache, void *obj, void **next)
{
	if (objpool_source_node_of(cache, obj) == NUMA_NO_NODE)
		return false;
	*next = decode_pointer(obj + cache->layout.link, cache->keys.pointer);
	store_word(obj + cache->layout.link, unlinked(cache));
	return true;
}
