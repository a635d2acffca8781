// SPDX-License-Identifier: GPL-2.0
/* The pools' stores, each of which outlives its pool's caches, and their audits. */
#include "tests/books.h"

#include "tests/compat.h"
#include "torture.h"

const struct objpool_store booked_store = { .get = books_get, .put = books_put };

static size_t get_handles(void *books, gfp_t gfp, size_t n, void **objs)
{
	/* Fewer than were asked for, as a store may give. */
	size_t got = books_get(books, gfp, min_t(size_t, n, 7), objs);

	for (size_t i = 0; i < got; i++)
		objs[i] = invert(objs[i]);
	return got;
}

static void put_handles(void *books, size_t n, void **objs)
{
	while (n--) {
		void *obj = invert(objs[n]);

		books_put(books, 1, &obj);
	}
}

const struct objpool_store opaque_store = {
	.get = get_handles,
	.put = put_handles,
	.opaque = true,
};

static void *make_data(const struct kind *kind)
{
	struct objpool_pages *pages;
	struct books *books;

	if (kind->args.store == &objpool_slab_store)
		return kmem_cache_create(kind->name, kind->size, 0,
					 SLAB_NO_MERGE | (kind->charged ? SLAB_ACCOUNT : 0), NULL);
	if (kind->args.store == &objpool_page_store) {
		pages = kzalloc(sizeof(*pages), GFP_KERNEL);
		if (pages)
			pages->order = get_order(kind->size);
		return pages;
	}
	books = kzalloc(sizeof(*books), GFP_KERNEL);
	if (books)
		books->size = kind->size;
	return books;
}

int store_open(struct pool *pool)
{
	if (!pool->kind->args.store)
		return 0;
	pool->store_data = make_data(pool->kind);
	return pool->store_data ? 0 : -ENOMEM;
}

/* Call when the store should have everything back. The page allocator has no books to ask. */
void store_audit(struct pool *pool)
{
	const char *fault = NULL;

	if (!pool->store_data || pool->kind->args.store == &objpool_page_store)
		return;
	if (pool->kind->args.store != &objpool_slab_store)
		fault = books_close(pool->store_data);
	else if (kmem_cache_shrink(pool->store_data))
		fault = "objects were never put back";
	if (fault)
		torture_fail("%s: %s", pool->kind->name, fault);
}

void store_close(struct pool *pool)
{
	if (pool->store_data && pool->kind->args.store == &objpool_slab_store)
		kmem_cache_destroy(pool->store_data);
	else
		kfree(pool->store_data);
}
