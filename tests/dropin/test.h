/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tests of objpool_dropin.h, with which they are built. They need no KUnit, so
 * they run on stock kernels. dropin.sh drives them, one command at a time.
 */
#ifndef OBJPOOL_DROPIN_TEST_H
#define OBJPOOL_DROPIN_TEST_H

#include <linux/mm.h>
#include <linux/rcupdate.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "core/base/slub.h"
#include "dropin/compat.h"
#include "dropin/table.h"
#include "tests/inside/testing.h"
#include "compat.h"
#include "outsider.h"

#define MANY	300
#define STAMP	0xa5

struct item {
	char before[40];
	struct rcu_head rcu;
#ifdef kfree_rcu_nolock
	struct kvfree_rcu_head link;
#endif
	char after[40];
} __aligned(32);

/*
 * Each case gets a new cache of items. It frees all that it allocates, or slab
 * warns when the cache is destroyed. Lists end with an entry that has no name.
 */
struct test_case {
	const char *name;
	void (*run)(void);
	bool uneven;	/* the row does not see all its calls */
};

#define CASE(fn)	{ #fn, fn }
#define UNEVEN_CASE(fn)	{ #fn, fn, true }

extern const struct test_case creation_cases[], allocation_cases[], freeing_cases[], rcu_cases[],
			      crossing_cases[], network_cases[], injection_cases[], famine_cases[],
			      kmalloc_cases[], misuse_cases[];

/* What the script does step by step. @word and @n are its arguments, or "" and 0. */
struct command {
	const char *name;
	int (*run)(const char *word, unsigned long n);
};

extern const struct command held_commands[], stress_commands[];

/* main.c */
extern struct kmem_cache *items;	/* a case that destroys it sets this to NULL */
extern void *objs[MANY];
extern bool caching;			/* false where every call goes to slab, to be checked */

bool expect(bool good, const char *what, const char *file, int line);
struct objpool_stats stats(const struct kmem_cache *cache);
bool holds_back(struct kmem_cache *cache);
void await_batches(void);

#define EXPECT(cond)	expect(cond, #cond, __FILE__, __LINE__)

static inline unsigned long active(void)
{
	return stats(items).active;
}

/* The free objects that objpool holds in front of slab. */
static inline unsigned long cached(const struct kmem_cache *cache)
{
	struct objpool_stats figures = stats(cache);

	return figures.total - figures.active;
}

static inline struct kmem_cache *owner_of(const void *obj)
{
	return objpool_slub_owner(objpool_slub_folio(obj));
}

/* The boot in which slab checks our caches does not have it check kmalloc()'s. */
static inline bool kmalloc_is_cached(void)
{
	return !IS_ENABLED(CONFIG_KASAN) && !IS_ENABLED(CONFIG_KMSAN) &&
	       !IS_ENABLED(CONFIG_DEBUG_KMEMLEAK);
}

static inline bool uses_batches(void)
{
	return DROPIN_USES_BATCHES && caching;
}

/* Hides a pointer's origin, so that the compiler lets it be read after its free. */
static inline void *launder(void *obj)
{
	OPTIMIZER_HIDE_VAR(obj);
	return obj;
}

static inline void stamp(void *obj)
{
	memset(obj, STAMP, sizeof(struct item));
}

static inline bool is_stamped(const void *obj)
{
	return !memchr_inv(obj, STAMP, sizeof(struct item));
}

static inline struct item *new_item(void)
{
	struct item *item = kmem_cache_alloc(items, GFP_KERNEL | __GFP_NOFAIL);

	stamp(item);
	return item;
}

/* Fills objs[], with single calls. */
static inline void take_many(struct kmem_cache *cache, gfp_t gfp)
{
	for (int i = 0; i < MANY; i++)
		objs[i] = kmem_cache_alloc(cache, gfp | __GFP_NOFAIL);
}

static inline void free_many(struct kmem_cache *cache)
{
	for (int i = 0; i < MANY; i++)
		kmem_cache_free(cache, objs[i]);
}

/* Leaves free objects with objpool, which the next call could be given. */
static inline void warm(struct kmem_cache *cache)
{
	take_many(cache, GFP_KERNEL);
	free_many(cache);
}

#endif /* OBJPOOL_DROPIN_TEST_H */
