/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What objpool needs to know of slab's private structures. slub.c finds it out by
 * experiment, and nothing here may be used unless that has succeeded.
 */
#ifndef OBJPOOL_SLUB_H
#define OBJPOOL_SLUB_H

#include <linux/kfence.h>
#include <linux/reciprocal_div.h>

#include "../../objpool.h"

/* For a cache that must not share its handle. Kernels without the flag merge none of these. */
#ifdef SLAB_NO_MERGE
#define OBJPOOL_SLUB_ALONE	SLAB_NO_MERGE
#else
#define OBJPOOL_SLUB_ALONE	SLAB_NOLEAKTRACE
#endif

#define OBJPOOL_SLUB_CHECKS	(SLAB_CONSISTENCY_CHECKS | SLAB_RED_ZONE | SLAB_POISON | \
				 SLAB_STORE_USER)

/* A run of fields in struct kmem_cache. */
struct objpool_slub_shape {
	slab_flags_t flags;
	unsigned long min_partial;
	unsigned int stride, size;
	struct reciprocal_value reciprocal;
	unsigned int link;		/* where a free object has slab's pointer to the next */
};

/* These are offsets. */
struct objpool_slub {
	unsigned long origin;			/* as in struct objpool_marks */
	unsigned long owner;			/* in the head page of a slab */
	unsigned int shape, users, ctor;	/* in struct kmem_cache */
};

extern struct objpool_slub objpool_slub;

int objpool_slub_learn(void);

static inline const struct objpool_slub_shape *objpool_slub_shape(const struct kmem_cache *slab)
{
	return (void *)slab + objpool_slub.shape;
}

static inline bool objpool_slub_has_ctor(const struct kmem_cache *slab)
{
	return *(void **)((void *)slab + objpool_slub.ctor);
}

/* How many destroys it takes to end the cache. */
static inline int *objpool_slub_users(struct kmem_cache *slab)
{
	return (void *)slab + objpool_slub.users;
}

/* Whether @addr has a struct page. This is much cheaper than virt_addr_valid(), but for holes. */
static __always_inline bool objpool_is_linear(const void *addr)
{
	addr = kasan_reset_tag(addr);
	return addr >= (void *)PAGE_OFFSET && addr < high_memory;
}

/* virt_to_folio() for an address of the linear map, in half the instructions. */
static __always_inline struct folio *objpool_slub_folio(const void *addr)
{
	const struct objpool_marks marks = { PAGE_MASK, objpool_slub.origin };

	return page_folio((struct page *)__objpool_head_of(&marks, addr));
}

/* The cache of a slab. For any other page, some word that is no cache's address. */
static __always_inline struct kmem_cache *objpool_slub_owner(const struct folio *folio)
{
	return *(struct kmem_cache **)((void *)folio + objpool_slub.owner);
}

/* Whether a slab was made from the emergency reserves. */
static __always_inline bool objpool_slub_is_scarce(struct folio *folio)
{
	return folio_test_active(folio);
}

/* Whether any object of a slab was ever charged. */
static __always_inline bool objpool_slub_is_charged(const struct folio *folio)
{
#ifdef CONFIG_MEMCG
	return READ_ONCE(folio->memcg_data);
#else
	return false;
#endif
}

/* Whether slab has nothing to do when @obj is freed, but to list it. */
static __always_inline bool objpool_slub_is_plain(struct folio *folio, const void *obj)
{
	return !objpool_slub_is_scarce(folio) && !objpool_slub_is_charged(folio) &&
	       !is_kfence_address(obj);
}

#endif /* OBJPOOL_SLUB_H */
