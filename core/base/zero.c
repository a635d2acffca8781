// SPDX-License-Identifier: GPL-2.0
/*
 * For a small object, memset() spends more on getting started than on stores, and
 * so does a string instruction. Here a few comparisons pick a straight run of
 * stores. One part of it counts from the object's start and one from its end,
 * and they overlap as far as they need to.
 */

#include <linux/export.h>
#include <linux/string.h>

#include "layout.h"
#include "zero.h"

/* As on slab, the boot does not clear an object whose contents outlive a free. */
void objpool_zeroing_init(struct objpool_zeroing *zeroing, size_t size, bool keeps_state)
{
	zeroing->asked = ALIGN(size, OBJPOOL_MIN_ALIGN);
	zeroing->unasked = keeps_state ? 0 : zeroing->asked;
}

/* For constant @bytes. WRITE_ONCE(), or the compiler would make a string instruction of it. */
static __always_inline void zero_run(u64 *at, const size_t bytes)
{
#pragma GCC unroll 32
	for (size_t i = 0; i < bytes / sizeof(*at); i++)
		WRITE_ONCE(at[i], 0);
}

static __always_inline void zero_ends(size_t n, void *const *objs, size_t bytes,
				      const size_t head, const size_t tail)
{
	do {
		void *obj = *objs++, *last = obj + bytes - tail;

		/* Or gcc works out the address anew for each store. */
		if (tail)
			OPTIMIZER_HIDE_VAR(last);
		zero_run(last, tail);
		zero_run(obj, head);
	} while (--n);
}

/* Above 256 bytes. From about 450, a string instruction is the faster. */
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

/* The most stores get the fewest comparisons. @bytes is a multiple of 8, and may be 0. */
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
	} else if (bytes > 64) {
		if (bytes > 96)
			zero_ends(n, objs, bytes, 104, 24);
		else
			zero_ends(n, objs, bytes, 72, 24);
	} else if (bytes > 32) {
		zero_ends(n, objs, bytes, 40, 24);
	} else if (bytes > 16) {
		zero_ends(n, objs, bytes, 24, 8);
	} else if (bytes) {
		zero_ends(n, objs, bytes, 8, 8);
	}
}

/* Like memset(), this is not traced. */
notrace void __objpool_zero(void *obj, size_t bytes)
{
	zero_objects(1, &obj, bytes);
}
EXPORT_SYMBOL_GPL(__objpool_zero);

/* The same for a function that ends by returning @obj, and so needs no frame. */
notrace void *__objpool_zeroed(void *obj, size_t bytes)
{
	zero_objects(1, &obj, bytes);
	return obj;
}
EXPORT_SYMBOL_GPL(__objpool_zeroed);

/* The same for @n objects, which is not 0, with the comparisons made once. */
void objpool_zero_bulk(size_t n, void *const *objs, size_t bytes)
{
	zero_objects(n, objs, bytes);
}
