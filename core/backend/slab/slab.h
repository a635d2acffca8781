/* SPDX-License-Identifier: GPL-2.0 */
/* Our own pages from inside: for the files of store/, and for walks, which need the slabs. */
#ifndef OBJPOOL_SLAB_H
#define OBJPOOL_SLAB_H

#include "../../base/lock.h"
#include "../../base/owner.h"
#include "../backend.h"

/* The most slabs that one free gives back, which bounds its cost. */
#define OBJPOOL_SHED_SLABS	2

/* The empty pages that any node may keep. */
#define OBJPOOL_BASE_ALLOWANCE	(SZ_128K / PAGE_SIZE)

/* A cache's secrets. */
struct objpool_keys {
	u64 pointer, slot;		/* encode links of these two kinds; see link.h */
	unsigned long retired;		/* encodes the rcu_head of an object that RCU is to free */
	unsigned long shuffle;		/* decides the order of carving */
};

/* The steps in which compaction measures a slab's fullness. */
#define OBJPOOL_GRADES		24

enum { OBJPOOL_PLAN_NONE, OBJPOOL_PLAN_SURVEY, OBJPOOL_PLAN_MADE };

/* What a node's compaction goes by. */
struct objpool_plan {
	u8 stage;
	bool missed;			/* a call had no time, so another pass is due */
	u32 calls;			/* that it may still answer */
	unsigned long out;		/* of the node, when it was made */
	struct list_head aside;		/* partial slabs: those surveyed, and then those leaving */
	u32 slots[OBJPOOL_GRADES];	/* in the slabs surveyed, and then those that may leave */
};

/* A cache's slabs on one node. */
struct objpool_node {
	struct objpool_lock lock;	/* all of the node, and its slabs */
	struct list_head partial;
	struct list_head empty;		/* the longest empty last */
	struct list_head all;		/* nothing is removed while the cache is pinned */
	unsigned long slabs, pages;
	unsigned long peak;		/* of @slabs, since the last repack */
	unsigned long total, out;	/* sums over the slabs, without lost slots */

	/* empty.c */
	unsigned long empty_pages, empty_slots;
	unsigned long idle_pages;	/* the fewest that were empty since the last trim */
	unsigned long peak_pages;	/* and the most */
	unsigned long shed_pages;	/* given back since then, and not needed again yet */
	unsigned long earned_pages;	/* the allowance, beyond what any node has */

	/* pages.c */
	struct llist_head spent;	/* descriptors; taking any needs the lock */

	struct objpool_plan plan;	/* compact.c */
};

/* Pin the cache first. */
#define objpool_for_each_slab(slab, cache) \
	for (slab = NULL; (slab = objpool_next_slab(cache, slab)); cond_resched())

/* pages.c. store.h has the rules of these, and of the first few of slab.c. */
void objpool_slabs_init(struct objpool_cache *cache);
size_t objpool_slabs_grow(struct objpool_cache *cache, int *nid, gfp_t page_gfp, gfp_t ctor_gfp);
void objpool_slabs_shed(struct objpool_cache *cache, int nid);
unsigned long objpool_slabs_nr_free(struct objpool_cache *cache, int nid);
bool objpool_slabs_is_sparse(struct objpool_cache *cache, int nid);
void objpool_slabs_usage(struct objpool_cache *cache, int nid, struct objpool_usage *usage);
unsigned long objpool_slabs_trim(struct objpool_cache *cache, enum objpool_trim how,
			       unsigned long most, struct list_head *discard);
unsigned long objpool_slabs_release(struct list_head *discard);
void objpool_slabs_tidy(struct objpool_cache *cache);
bool objpool_slabs_will_trim(struct objpool_cache *cache);
void objpool_slabs_abandon(struct objpool_cache *cache);
void objpool_slabs_end(struct objpool_cache *cache);

/* compact.c */
int objpool_slabs_may_move(struct objpool_cache *cache, const void *obj);
void *objpool_slabs_relocate(struct objpool_cache *cache, const void *obj);
unsigned long objpool_slabs_compactable(struct objpool_cache *cache);
void objpool_plan_forget(struct objpool_node *node);

/* slab.c */
size_t objpool_slabs_take(struct objpool_cache *cache, int nid, size_t n, void **objs);
size_t objpool_slabs_put(struct objpool_cache *cache, size_t n, void *const *objs);
size_t objpool_slabs_put_some(struct objpool_cache *cache, size_t n, void *const *objs);
int objpool_slabs_node_of(struct objpool_cache *cache, const void *obj);
bool objpool_slabs_link(struct objpool_cache *cache, void *obj, void *next);
bool objpool_slabs_unlink(struct objpool_cache *cache, void *obj, void **next);
void objpool_node_init(struct objpool_node *node);
void objpool_slab_init(struct objpool_slab *slab, struct objpool_cache *cache, struct page *page,
		       unsigned int slots);
void *objpool_slab_take(struct objpool_slab *slab);
unsigned int objpool_slab_reset(struct objpool_slab *slab);
bool objpool_slab_free_map(struct objpool_slab *slab, unsigned long *map);
struct objpool_slab *objpool_next_slab(struct objpool_cache *cache, struct objpool_slab *slab);

/* refs.c */
void objpool_refs_bias(struct page *page);
void objpool_refs_mend(struct objpool_cache *cache, struct page *page);
void objpool_refs_unbias(struct objpool_cache *cache, struct page *page);

/* repack.c */
void objpool_repack(struct objpool_cache *cache, int nid);

/* descriptor.c */
int objpool_descriptors_init(void);
void objpool_descriptors_exit(void);
struct objpool_slab *objpool_descriptor_alloc(unsigned int tracks, int nid, gfp_t gfp);
void objpool_descriptor_free(const struct objpool_cache *cache, struct objpool_slab *slab);
void objpool_descriptor_retire(struct objpool_slab *slab);

/* empty.c */
void objpool_chain_empty(struct objpool_node *node, struct objpool_slab *slab);
void objpool_unchain_empty(struct objpool_node *node, struct objpool_slab *slab);
void objpool_slab_publish(struct objpool_slab *slab);
bool objpool_memory_is_ample(void);
void objpool_note_earned(long pages);
unsigned long objpool_fading(unsigned long earned, unsigned long used, unsigned long base);
bool objpool_can_spare(struct objpool_cache *cache, int nid);
struct objpool_slab *objpool_slab_withdraw(struct objpool_cache *cache, int nid,
					   enum objpool_trim how);
void objpool_node_trimmed(struct objpool_node *node, enum objpool_trim how);
void objpool_pin(struct objpool_cache *cache);
void objpool_unpin(struct objpool_cache *cache);

/* Without the lock, this is a hint. */
static inline bool objpool_is_over_allowance(const struct objpool_node *node, int nid)
{
	long over = objpool_read_racy(node->empty_pages) -
		    (nid == OBJPOOL_SCARCE ? 0 : OBJPOOL_BASE_ALLOWANCE);

	return over > 0 && (nid == OBJPOOL_SCARCE || over > objpool_read_racy(node->earned_pages) ||
			    !objpool_memory_is_ample());
}

/* The slots that are not out. Without the lock, this is a hint. */
static inline unsigned long objpool_nr_vacant(const struct objpool_node *node)
{
	return max_t(long, objpool_read_racy(node->total) - objpool_read_racy(node->out), 0);
}

/* The free slots of the slabs that are in use. Without the lock, this is a hint. */
static inline long objpool_nr_holes(const struct objpool_node *node)
{
	return objpool_nr_vacant(node) - objpool_read_racy(node->empty_slots);
}

static inline struct objpool_slab *objpool_first_partial(struct objpool_node *node)
{
	return list_first_entry_or_null(&node->partial, struct objpool_slab, chain);
}

static inline bool objpool_slab_is_full(const struct objpool_slab *slab)
{
	return slab->head == slab->slots && !slab->fresh;
}

#endif /* OBJPOOL_SLAB_H */
