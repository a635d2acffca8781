// SPDX-License-Identifier: GPL-2.0
/* A cache that stays between commands, so that the script can look at the machine around it. */

#include <linux/sched.h>

#include "test.h"

#define SIZE	1024

static struct kmem_cache *cache;
static void **live;	/* each object starts with a link to the next */

/* "make KIND", which is also the name of the cache. */
static int make(const char *kind, unsigned long n)
{
	slab_flags_t flags = 0;

	if (cache)
		return -EEXIST;
	if (!strcmp(kind, "accounted"))
		flags = SLAB_ACCOUNT;
	else if (!strcmp(kind, "reclaimable"))
		flags = SLAB_RECLAIM_ACCOUNT;
	else if (!strcmp(kind, "watched"))
		flags = SLAB_CONSISTENCY_CHECKS | SLAB_RED_ZONE | SLAB_STORE_USER;
	cache = kmem_cache_create(kind, SIZE, 0, flags, NULL);
	return cache ? 0 : -ENOMEM;
}

static noinline void *take_one(const char *how)
{
	void *obj;

	if (!strcmp(how, "atomic"))
		obj = kmem_cache_alloc(cache, GFP_ATOMIC);
	else if (!strcmp(how, "nofail"))
		obj = kmem_cache_alloc(cache, GFP_KERNEL | __GFP_NOFAIL);
	else if (!strcmp(how, "account"))
		obj = kmem_cache_alloc(cache, GFP_KERNEL_ACCOUNT);
	else if (!strcmp(how, "account-bulk"))
		obj = kmem_cache_alloc_bulk(cache, GFP_KERNEL_ACCOUNT, 1, &obj) ? obj : NULL;
	else if (!strcmp(how, "account-there"))
		obj = objpool_outsider.alloc(cache, GFP_KERNEL_ACCOUNT);
	else
		obj = kmem_cache_alloc(cache, GFP_KERNEL);
	if (obj && !strcmp(how, "charge"))
		EXPECT(kmem_cache_charge(obj, GFP_KERNEL));
	return obj;
}

/* "take HOW N" stops at the first failure. */
static int take(const char *how, unsigned long n)
{
	while (n--) {
		void **obj = take_one(how);

		if (!obj)
			return -ENOMEM;
		*obj = live;
		live = obj;
		cond_resched();
	}
	return 0;
}

static int can_charge(const char *word, unsigned long n)
{
	return HAS_CHARGE ? 0 : -EOPNOTSUPP;
}

/* "release past" fails if objpool keeps any of the objects. */
static int release(const char *how, unsigned long n)
{
	unsigned long before = cached(cache);

	for (int i = 0; live; i++) {
		void *obj = live;

		live = *live;
		if (i % 3 == 0)
			kmem_cache_free(cache, obj);
		else if (i % 3 == 1)
			kfree(obj);
		else
			kmem_cache_free_bulk(cache, 1, &obj);
		cond_resched();
	}
	if (!strcmp(how, "past"))
		EXPECT(cached(cache) <= before);
	return 0;
}

/* "counts live N" fails unless the row has N live objects, and "counts only N" if it has others. */
static int counts(const char *word, unsigned long n)
{
	if (!strcmp(word, "only") && cached(cache))
		return -EIO;
	return stats(cache).active == n && !stats(cache).errors ? 0 : -EIO;
}

/* Fails unless objpool keeps an object that is freed. */
static int keeps(const char *word, unsigned long n)
{
	kmem_cache_shrink(cache);
	return holds_back(cache) ? 0 : -EIO;
}

/* "kmalloc keeps SIZE" fails unless objpool keeps an object of that size from kmalloc(). */
static int keeps_kmalloc(const char *word, unsigned long size)
{
	void *obj = kmalloc(size, GFP_KERNEL | __GFP_NOFAIL);
	struct kmem_cache *owner = owner_of(obj);

	kfree(obj);
	return cached(owner) ? 0 : -EIO;
}

/* Ten times each form of call that slab has a tracepoint for. */
static noinline int make_every_call(const char *word, unsigned long n)
{
	for (int i = 0; i < 10; i++) {
		size_t size = 100;

		OPTIMIZER_HIDE_VAR(size);
		kmem_cache_free(cache, kmem_cache_alloc(cache, GFP_KERNEL));
		kmem_cache_free(cache, kmem_cache_alloc_node(cache, GFP_KERNEL, numa_mem_id()));
		kfree(kmem_cache_zalloc(cache, GFP_KERNEL));
		kfree(launder(kmalloc(100, GFP_KERNEL)));
		kfree(launder(kmalloc(size, GFP_KERNEL)));
		kfree(launder(kstrdup("text", GFP_KERNEL)));
	}
	return 0;
}

/* "twins have N" leaves N caches of one name, as a driver may have for its devices. */
static int twins(const char *word, unsigned long n)
{
	static struct kmem_cache *caches[4];

	for (int i = 0; i < ARRAY_SIZE(caches); i++) {
		kmem_cache_destroy(caches[i]);
		caches[i] = i < n ? kmem_cache_create("twin", SIZE, 0, 0, NULL) : NULL;
	}
	return 0;
}

/* Writes one byte past the newest object. */
static int overrun(const char *word, unsigned long n)
{
	WRITE_ONCE(((char *)launder(live))[SIZE], 1);
	return 0;
}

/* "destroy there" leaves it to the outsider. Live objects are leaked. */
static int destroy(const char *where, unsigned long n)
{
	if (!strcmp(where, "there"))
		objpool_outsider.destroy(cache);
	else
		kmem_cache_destroy(cache);
	cache = NULL;
	live = NULL;
	return 0;
}

const struct command held_commands[] = {
	{ "make", make },
	{ "take", take },
	{ "can-charge", can_charge },
	{ "release", release },
	{ "counts", counts },
	{ "keeps", keeps },
	{ "kmalloc", keeps_kmalloc },
	{ "every-call", make_every_call },
	{ "twins", twins },
	{ "overrun", overrun },
	{ "destroy", destroy },
	{}
};
