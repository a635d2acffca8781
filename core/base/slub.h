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
#include "../compat.h"
#include "machine.h"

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

struct objpool_slub {
	unsigned long origin;			/* as in struct objpool_marks */
	unsigned int shape, ctor;		/* offsets in struct kmem_cache */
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

/* Whether @addr has a struct page. This is much cheaper than virt_addr_valid(), but for holes. */
static __always_inline bool objpool_is_linear(const void *addr)
{
	addr = kasan_reset_tag(addr);
	/* The end only rises, and does so before there is any object above the old one. */
	return addr >= (void *)PAGE_OFFSET && addr < data_race(objpool_linear_end);
}

/* virt_to_page() for an address of the linear map, in half the instructions. */
static __always_inline struct page *objpool_slub_page(const void *addr)
{
	unsigned long frame = (unsigned long)kasan_reset_tag(addr) >> PAGE_SHIFT;

	if (IS_ENABLED(CONFIG_SPARSEMEM) && !IS_ENABLED(CONFIG_SPARSEMEM_VMEMMAP))
		return virt_to_page(addr);
	/* Or gcc makes a mask of the two shifts, which takes one instruction more. */
	OPTIMIZER_HIDE_VAR(frame);
	return (struct page *)objpool_slub.origin + frame;
}

static __always_inline struct folio *objpool_slub_folio(const void *addr)
{
	return page_folio(objpool_slub_page(addr));
}

/* The cache of a slab's head page. For any other page, some word that is no cache's address. */
static __always_inline struct kmem_cache *objpool_slub_owner(const void *page)
{
	return ((struct kmem_cache *const *)page)[OBJPOOL_SLUB_OWNER_WORD];
}

/* The owner of the page of @addr. Where that word also marks a tail page, one load mostly does. */
static __always_inline struct kmem_cache *objpool_slub_owner_of(const void *addr,
								struct folio **folio)
{
	struct page *page = objpool_slub_page(addr);

	*folio = (struct folio *)page;
	if (OBJPOOL_SLUB_OWNER_WORD != 1 || unlikely((unsigned long)objpool_slub_owner(page) & 1))
		*folio = page_folio(page);
	return objpool_slub_owner(*folio);
}

/* Whether @obj, which is in the linear map, is one of @slab's. If so, *@folio is its slab. */
static __always_inline bool objpool_slub_owns(const struct kmem_cache *slab, const void *obj,
					      struct folio **folio)
{
	struct page *page = objpool_slub_page(obj);

	*folio = (struct folio *)page;
	if (likely(objpool_slub_owner(page) == slab))
		return true;
	*folio = page_folio(page);
	return objpool_slub_owner(*folio) == slab;
}

static __always_inline int objpool_slub_nid(const struct page *page)
{
	/* Slab may be changing other bits of the same word. */
	return data_race(page_to_nid(page));
}

/* Whether a slab was made from the emergency reserves. */
static __always_inline bool objpool_slub_is_pfmemalloc(struct folio *folio)
{
	return folio_test_active(folio);
}

/* What objpool_slub_stamp() gives for a slab that is on node @nid, and not scarce. */
static inline unsigned long objpool_slub_stamp_for(int nid)
{
	return (unsigned long)nid << (NODES_WIDTH ? NODES_PGSHIFT : NR_PAGEFLAGS);
}

/* A slab's node and scarcity, in one word. */
static __always_inline unsigned long objpool_slub_stamp(struct folio *folio)
{
	/* Slab may be changing other bits. */
	unsigned long flags = data_race(*folio_flags(folio, 0));

	if (NODES_WIDTH)
		return flags & (BIT(PG_active) | NODES_MASK << NODES_PGSHIFT);
	return (flags & BIT(PG_active)) | objpool_slub_stamp_for(objpool_slub_nid(&folio->page));
}

/* Not 0 if any object of a slab was ever charged. */
static __always_inline unsigned long objpool_slub_charges(const struct folio *folio)
{
#ifdef CONFIG_MEMCG
	/* If ours is charged, that came before its free. */
	return data_race(folio->memcg_data);
#else
	return 0;
#endif
}

/* Not 0 once KFENCE has been started. */
static __always_inline unsigned long objpool_slub_fences(void)
{
#ifdef CONFIG_KFENCE
	/* The same holds for its start. */
	return (unsigned long)data_race(__kfence_pool);
#else
	return 0;
#endif
}

/* Whether slab may have more to do for a free of @obj than to list it. Mostly, one test tells. */
static __always_inline bool objpool_slub_is_uncacheable(const struct folio *folio, const void *obj)
{
	if (likely(!(objpool_slub_charges(folio) | objpool_slub_fences())))
		return false;
	barrier();	/* or gcc keeps both in registers */
	return objpool_slub_charges(folio) || is_kfence_address(obj);
}

#endif /* OBJPOOL_SLUB_H */
