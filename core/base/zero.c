// SPDX-License-Identifier: GPL-2.0
/*
 * Zeroing objects. For a small object, memset() spends more on getting started than on stores, and
 * so does a string instruction. Here a few comparisons of the size pick an unrolled run of stores.
 *
 * Each run serves a range of sizes. It clears a fixed number of bytes from the object's start, and
 * a fixed number up to the object's end. For the smaller sizes of the range, the two parts overlap.
 */

#include <linux/export.h>
#include <linux/string.h>

#include "layout.h"
#include "zero.h"

/*
 * @hands_off: a typed call must not write to the object itself. In debug mode or under a sanitizer
 * a needless store would show, and a struct page is not the memory that it stands for.
 */
void objpool_zeroing_init(struct objpool_zeroing *zeroing, size_t size, bool keeps_state,
			  bool hands_off)
{
	zeroing->asked = ALIGN(size, OBJPOOL_MIN_ALIGN);
	/* As in SLUB, init_on_alloc does not clear an object whose contents must outlive a free. */
	zeroing->unasked = keeps_state ? 0 : zeroing->asked;
	/* In all other cases the key is in the first word, and is cleared with the object. */
	zeroing->plain_size = keeps_state || hands_off ? 0 : size;
}

/* @bytes is a constant. Without WRITE_ONCE(), the compiler would use a string instruction. */
static __always_inline void zero_run(u64 *at, const size_t bytes)
{
#pragma GCC unroll 32
	for (size_t i = 0; i < bytes / sizeof(*at); i++)
		WRITE_ONCE(at[i], 0);
}

/* Clear the first @head and the last @tail bytes of @n objects, which have @bytes each. */
static __always_inline void zero_ends(size_t n, void *const *objs, size_t bytes,
				      const size_t head, const size_t tail)
{
	do {
		void *obj = *objs++, *last = obj + bytes - tail;

		/* Without this, gcc works out the address anew for each store. */
		if (tail)
			OPTIMIZER_HIDE_VAR(last);
		zero_run(last, tail);
		zero_run(obj, head);
	} while (--n);
}

/* For objects above 256 bytes. From about 450 bytes on, memset() is faster than our stores. */
static __always_inline void zero_large(size_t n, void *const *objs, size_t bytes)
{
	if (bytes > 448)
		while (n--)
			memset(*objs++, 0, bytes);
	else if (bytes > 384)
		zero_ends(n, objs, bytes, 256, 192);
	else if (bytes > 320)
		zero_ends(n, objs, bytes, 256, 128);
	else
		zero_ends(n, objs, bytes, 256, 64);
}

/* For objects of up to OBJPOOL_ZERO_SMALL bytes. */
static __always_inline void zero_small(size_t n, void *const *objs, size_t bytes)
{
	if (bytes > 32)
		zero_ends(n, objs, bytes, 40, 24);
	else if (bytes > 16)
		zero_ends(n, objs, bytes, 24, 8);
	else if (bytes)
		zero_ends(n, objs, bytes, 8, 8);
}

/*
 * @bytes is a multiple of 8, and may be 0. The larger sizes are tested first, so that the runs with
 * the most stores pay for the fewest comparisons.
 */
static __always_inline void zero_objects(size_t n, void *const *objs, size_t bytes)
{
	if (bytes == 256) {
		zero_ends(n, objs, bytes, 256, 0);
	} else if (bytes > 192) {
		if (bytes <= 224)
			zero_ends(n, objs, bytes, 200, 24);
		else if (bytes < 256)
			zero_ends(n, objs, bytes, 232, 16);
		else
			zero_large(n, objs, bytes);
	} else if (bytes > 128) {
		if (bytes > 160)
			zero_ends(n, objs, bytes, 168, 24);
		else
			zero_ends(n, objs, bytes, 136, 24);
	} else if (bytes > OBJPOOL_ZERO_SMALL) {
		if (bytes > 96)
			zero_ends(n, objs, bytes, 104, 24);
		else
			zero_ends(n, objs, bytes, 72, 24);
	} else {
		zero_small(n, objs, bytes);
	}
}

/* Like memset(), this is not traced. */
notrace void __objpool_zero(void *obj, size_t bytes)
{
	zero_objects(1, &obj, bytes);
}
EXPORT_SYMBOL_GPL(__objpool_zero);

/* As __objpool_zero(), but return @obj. An allocation can then end in a tail call to this. */
notrace void *__objpool_zeroed(void *obj, size_t bytes)
{
	zero_objects(1, &obj, bytes);
	return obj;
}
EXPORT_SYMBOL_GPL(__objpool_zeroed);

/* The same for up to OBJPOOL_ZERO_SMALL bytes, without the comparisons for the larger sizes. */
notrace void *__objpool_zeroed_small(void *obj, size_t bytes)
{
	zero_small(1, &obj, bytes);
	return obj;
}
EXPORT_SYMBOL_GPL(__objpool_zeroed_small);

/* As __objpool_zero() for @n objects, with the comparisons made only once. @n must not be 0. */
void objpool_zero_bulk(size_t n, void *const *objs, size_t bytes)
{
	zero_objects(n, objs, bytes);
}
