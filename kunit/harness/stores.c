// SPDX-License-Identifier: GPL-2.0
/* The stores that the suites run over, each audited when its case ends. */

#include <kunit/test-bug.h>
#include <linux/module.h>

#include "../harness.h"

static char *chosen = "slab,pages,custom,opaque";
module_param_named(stores, chosen, charp, 0444);
MODULE_PARM_DESC(stores, "The stores that the suites run over");

const struct objpool_store custom_store = { .get = books_get, .put = books_put };
const struct objpool_store opaque_store = { .get = books_get, .put = books_put, .opaque = true };

static const struct kind stores[NR_STORES] = {
	{ "slab", { .store = &objpool_slab_store } },
	{ "pages", { .store = &objpool_page_store } },
	{ "custom", { .store = &custom_store } },
	{ "opaque", { .store = &opaque_store } },
};

const struct kind *next_store(const struct kind *prev)
{
	const struct kind *kind = prev && prev->args.store ? prev + 1 : stores;

	for (; kind < stores + NR_STORES; kind++)
		if (strstr(chosen, kind->name))
			return kind;
	return NULL;
}

const struct kind *next_source(const struct kind *prev)
{
	return prev ? next_store(prev) : kinds;
}

const struct kind *next_kind(const struct kind *prev)
{
	if (prev && !prev->args.store && prev + 1 < kinds + NR_KINDS)
		return prev + 1;
	return next_source(prev);
}

static const struct kind *describe(const struct kind *kind, char *desc)
{
	if (kind)
		strscpy(desc, kind->name, KUNIT_PARAM_DESC_SIZE);
	return kind;
}

GENERATOR(each_store)
{
	return describe(next_store(prev), desc);
}

GENERATOR(each_source)
{
	return describe(next_source(prev), desc);
}

GENERATOR(each_kind)
{
	return describe(next_kind(prev), desc);
}

static void close_slab(void *slab)
{
	KUNIT_EXPECT_EQ_MSG(kunit_get_current_test(), kmem_cache_shrink(slab), 0,
			    "objects were never put back");
	kmem_cache_destroy(slab);
}

struct kmem_cache *make_slab(struct kunit *test, size_t size, slab_flags_t flags,
			     void (*ctor)(void *obj))
{
	static unsigned int serial;
	struct kmem_cache *slab;
	char name[32];

	/* CONFIG_DEBUG_VM warns of namesakes. */
	snprintf(name, sizeof(name), "objpool_kunit-%u", serial++);
	slab = kmem_cache_create(name, size, 0, flags | SLAB_NO_MERGE, ctor);
	KUNIT_ASSERT_NOT_NULL(test, slab);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, close_slab, slab), 0);
	return slab;
}

static void close_books(void *books)
{
	KUNIT_EXPECT_STREQ(kunit_get_current_test(), books_close(books) ?: "", "");
}

void open_books(struct kunit *test, struct books *books, size_t size)
{
	books->size = size;
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, close_books, books), 0);
}

void *store_data(struct kunit *test, const struct objpool_store *store, size_t size)
{
	struct objpool_pages *pages;
	struct books *books;

	if (store == &objpool_slab_store)
		return make_slab(test, size, 0, NULL);
	if (store == &objpool_page_store) {
		if (size <= PAGE_SIZE)
			return NULL;
		pages = scratch(test, sizeof(*pages));
		pages->order = get_order(size);
		return pages;
	}
	books = scratch(test, sizeof(*books));
	open_books(test, books, store->opaque ? 0 : size);
	return books;
}

unsigned long *word_of(const void *obj)
{
	static unsigned long stand_ins[BOOKS_MAX];

	return is_handle(obj) ? &stand_ins[(unsigned long)obj] : (unsigned long *)obj;
}
