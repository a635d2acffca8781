/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A store for the tests, which keeps books: of what it has handed out, and of the
 * first rule that a cache has broken. Its data is a struct books.
 */
#ifndef OBJPOOL_BOOKS_H
#define OBJPOOL_BOOKS_H

#include <linux/bitmap.h>
#include <linux/string.h>

#include "objpool.h"

#define BOOKS_MAX	16384
#define BOOKS_GUARD	8	/* bytes that follow an object */
#define BOOKS_DIRT	0xd1	/* fills those, and a new object */

struct books {
	size_t size;		/* 0: the objects are the numbers from 1 up */
	atomic_long_t out;	/* got, and not yet put */
	const char *fault;
	DECLARE_BITMAP(taken, BOOKS_MAX);
};

struct booked {
	struct books *books;
	unsigned long number;
	u8 obj[];
};

static inline bool books_require(struct books *books, bool cond, const char *fault)
{
	if (!cond)
		cmpxchg(&books->fault, NULL, fault);
	return cond;
}

static inline void *books_get_one(struct books *books, gfp_t gfp)
{
	struct booked *booked;
	unsigned long number;

	do {
		number = find_next_zero_bit(books->taken, BOOKS_MAX, 1);
		if (number == BOOKS_MAX)
			return NULL;
	} while (test_and_set_bit(number, books->taken));
	if (!books->size)
		return (void *)number;

	booked = kmalloc(struct_size(booked, obj, books->size + BOOKS_GUARD),
			 (gfp & ~GFP_ZONEMASK) | __GFP_NOWARN);
	if (!booked) {
		clear_bit(number, books->taken);
		return NULL;
	}
	booked->books = books;
	booked->number = number;
	return memset(booked->obj, BOOKS_DIRT, books->size + BOOKS_GUARD);
}

static inline size_t books_get(void *data, gfp_t gfp, size_t n, void **objs)
{
	struct books *books = data;
	size_t got;

	if (!books_require(books, !in_nmi(), "get was called in NMI"))
		return 0;
	might_alloc(gfp);
	for (got = 0; got < n; got++) {
		void *obj = books_get_one(books, gfp);

		if (!obj)
			break;
		objs[got] = obj;
	}
	atomic_long_add(got, &books->out);
	return got;
}

static inline void books_put_one(struct books *books, void *obj)
{
	unsigned long number = (unsigned long)obj;
	struct booked *booked = NULL;

	if (books->size) {
		booked = obj - offsetof(struct booked, obj);
		number = booked->books == books ? booked->number : 0;
	}
	if (!books_require(books, number < BOOKS_MAX && test_and_clear_bit(number, books->taken),
			   "an object was put twice, or was never got"))
		return;
	if (booked) {
		books_require(books, !memchr_inv(obj + books->size, BOOKS_DIRT, BOOKS_GUARD),
			      "the bytes after an object were written");
		WRITE_ONCE(booked->books, NULL);
		kfree(booked);
	}
	atomic_long_dec(&books->out);
}

static inline void books_put(void *data, size_t n, void **objs)
{
	struct books *books = data;

	books_require(books, in_task() && !irqs_disabled(), "put was called where it cannot sleep");
	books_require(books, !(current->flags & PF_MEMALLOC), "put was called from reclaim");
	might_alloc(GFP_KERNEL);
	while (n--)
		books_put_one(books, objs[n]);
}

/* What is wrong with a store that should have everything back, or NULL. */
static inline const char *books_close(struct books *books)
{
	books_require(books, !atomic_long_read(&books->out), "objects were never put back");
	return books->fault;
}

#endif /* OBJPOOL_BOOKS_H */
