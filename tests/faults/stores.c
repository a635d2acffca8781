// SPDX-License-Identifier: GPL-2.0
/* The stores that the puppet's cache can have. They lie in the module, and go with it. */
#include <linux/module.h>

#include "tests/books.h"

#include "puppet.h"

static char store[16] = "none";
module_param_string(store, store, sizeof(store), 0644);
MODULE_PARM_DESC(store, "none, booked, pages, slab, or charged: slab with SLAB_ACCOUNT");

static const struct objpool_store booked_store = { .get = books_get, .put = books_put };
static struct books books;
static struct objpool_pages pages;
static struct kmem_cache *slab;

int puppet_open_store(struct objpool_cache_args *args, size_t size)
{
	bool charged = sysfs_streq(store, "charged");

	if (sysfs_streq(store, "booked")) {
		books.size = size;
		args->store = &booked_store;
		args->data = &books;
	} else if (sysfs_streq(store, "pages")) {
		pages.order = get_order(size);
		args->store = &objpool_page_store;
		args->data = &pages;
	} else if (sysfs_streq(store, "slab") || charged) {
		if (slab)
			return -EBUSY;
		slab = kmem_cache_create("puppet", size, 0, charged ? SLAB_ACCOUNT : 0, NULL);
		if (!slab)
			return -ENOMEM;
		args->store = &objpool_slab_store;
		args->data = slab;
	} else {
		args->store = NULL;
		return sysfs_streq(store, "none") ? 0 : -EINVAL;
	}
	return 0;
}

void puppet_close_store(void)
{
	kmem_cache_destroy(slab);
	slab = NULL;
}
