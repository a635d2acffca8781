/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What objpool reads of SLUB's private structures, for caches whose store is a kmem_cache. In this
 * file, a "slab" is one of SLUB's and not one of ours.
 *
 * A module cannot see those structures, so backend/store/slub.c finds the fields by experiment. The
 * functions that read them may be used only after objpool_slub_learn() has succeeded.
 */
#ifndef OBJPOOL_SLUB_H
#define OBJPOOL_SLUB_H

#include <linux/kfence.h>
#include <linux/reciprocal_div.h>

#include "../../objpool.h"
#include "../compat.h"
#include "machine.h"

/*
 * The flag that keeps a kmem_cache from being merged with others. Kernels that lack SLAB_NO_MERGE
 * never merge a cache with SLAB_NOLEAKTRACE.
 */
#ifdef SLAB_NO_MERGE
#define OBJPOOL_SLUB_ALONE	SLAB_NO_MERGE
#else
#define OBJPOOL_SLUB_ALONE	SLAB_NOLEAKTRACE
#endif

/* The flags of slub_debug that make SLUB check or track each object. */
#define OBJPOOL_SLUB_CHECKS	(SLAB_CONSISTENCY_CHECKS | SLAB_RED_ZONE | SLAB_POISON | \
				 SLAB_STORE_USER)

/* Mirrors consecutive fields of struct kmem_cache, which start at offset objpool_slub.shape. */
struct objpool_slub_shape {
	slab_flags_t flags;
	unsigned long min_partial;
	unsigned int stride, size;	/* SLUB calls these size and object_size */
	struct reciprocal_value reciprocal;
	unsigned int link;		/* the offset of SLUB's free pointer in an object */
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

/*
 * Whether @addr is within the bounds of the linear map. This is much cheaper than
 * virt_addr_valid(), but is also true of an address in a hole of that map.
 */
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
	/* Without this, gcc turns two shifts into a shift and a mask, at one instruction more. */
	OPTIMIZER_HIDE_VAR(frame);
	return (struct page *)objpool_slub.origin + frame;
}

static __always_inline struct folio *objpool_slub_folio(const void *addr)
{
	return page_folio(objpool_slub_page(addr));
}

/* The kmem_cache of a slab's head @page. For any other page, a word that is no cache's address. */
static __always_inline struct kmem_cache *objpool_slub_owner(const void *page)
{
	return ((struct kmem_cache *const *)page)[OBJPOOL_SLUB_OWNER_WORD];
}

/* objpool_slub_owner() for the head page of @addr, which is returned in *@folio. */
static __always_inline struct kmem_cache *objpool_slub_owner_of(const void *addr,
								struct folio **folio)
{
	struct page *page = objpool_slub_page(addr);

	*folio = (struct folio *)page;
	/*
	 * Word 1 is also compound_head, whose bit 0 is set in a tail page. So if the owner is in
	 * that word, one load both shows that this is a head page and gives its owner.
	 */
	if (OBJPOOL_SLUB_OWNER_WORD != 1 || unlikely((unsigned long)objpool_slub_owner(page) & 1))
		*folio = page_folio(page);
	return objpool_slub_owner(*folio);
}

/* Whether @obj, which is in the linear map, belongs to @slab. If so, *@folio is its head page. */
static __always_inline bool objpool_slub_owns(const struct kmem_cache *slab, const void *obj,
					      struct folio **folio)
{
	struct page *page = objpool_slub_page(obj);

	*folio = (struct folio *)page;
	/* A match shows that this is the head page already, which saves looking for that. */
	if (likely(objpool_slub_owner(page) == slab))
		return true;
	*folio = page_folio(page);
	return objpool_slub_owner(*folio) == slab;
}

static __always_inline int objpool_slub_nid(const struct page *page)
{
	/* SLUB may be changing other bits of the same word. */
	return data_race(page_to_nid(page));
}

/* Whether a slab came from the emergency reserves. SLUB keeps that in PG_active. */
static __always_inline bool objpool_slub_is_pfmemalloc(struct folio *folio)
{
	return folio_test_active(folio);
}

/* What objpool_slub_stamp() returns for a slab that is on node @nid, and is not pfmemalloc. */
static inline unsigned long objpool_slub_stamp_for(int nid)
{
	return (unsigned long)nid << (NODES_WIDTH ? NODES_PGSHIFT : NR_PAGEFLAGS);
}

/*
 * A slab's "stamp": its node and its pfmemalloc flag in one word. A free compares that with the
 * magazine's slab_stamp, and so tests both at once.
 */
static __always_inline unsigned long objpool_slub_stamp(struct folio *folio)
{
	/* SLUB may be changing other bits of the same word. */
	unsigned long flags = data_race(*folio_flags(folio, 0));

	/* Unless NODES_WIDTH is 0, the node is in the page's flags as well. */
	if (NODES_WIDTH)
		return flags & (BIT(PG_active) | NODES_MASK << NODES_PGSHIFT);
	return (flags & BIT(PG_active)) | objpool_slub_stamp_for(objpool_slub_nid(&folio->page));
}

/*
 * Not 0 if any object of a slab was ever charged to a cgroup, or if SLUB keeps other data for each
 * of its objects, as allocation profiling does.
 */
static __always_inline unsigned long objpool_slub_charges(const struct folio *folio)
{
#ifdef CONFIG_MEMCG
	/* SLUB may be setting this for another object. If ours is charged, it was set before. */
	return data_race(folio->memcg_data);
#else
	return 0;
#endif
}

/* Not 0 once KFENCE has been started. */
static __always_inline unsigned long objpool_slub_fences(void)
{
#ifdef CONFIG_KFENCE
	/* KFENCE may be starting now. If our object is one of its own, this was set before. */
	return (unsigned long)data_race(__kfence_pool);
#else
	return 0;
#endif
}

/*
 * Whether @obj must go back to SLUB and not be cached: it may be charged to a cgroup, or it is
 * KFENCE's. If the slab has no charges and KFENCE is off, one branch decides that.
 */
static __always_inline bool objpool_slub_is_uncacheable(const struct folio *folio, const void *obj)
{
	if (likely(!(objpool_slub_charges(folio) | objpool_slub_fences())))
		return false;
	barrier();	/* without this, gcc keeps both values in registers */
	return objpool_slub_charges(folio) || is_kfence_address(obj);
}

#endif /* OBJPOOL_SLUB_H */
