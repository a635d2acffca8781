/* SPDX-License-Identifier: GPL-2.0 */
/* The backend of our own pages, from inside. base/owner.h has struct objpool_slab. */
#ifndef OBJPOOL_SLAB_H
#define OBJPOOL_SLAB_H

#include "../backend.h"
#include "../wss.h"

/* pages.c. backend.c and backend.h say what the objpool_slabs_*() functions do. */
void objpool_slabs_init(struct objpool_cache *cache, size_t size);
size_t objpool_slabs_grow(struct objpool_cache *cache, struct objpool_growth *growth, size_t wanted,
			  void **objs);
void objpool_slabs_trim_some(struct objpool_cache *cache, int nid);

/* compact.c */
int objpool_slabs_may_move(struct objpool_cache *cache, const void *obj);
void *objpool_slabs_relocate(struct objpool_cache *cache, const void *obj);
unsigned long objpool_slabs_compactable(struct objpool_cache *cache);
void objpool_plan_forget(struct objpool_node *node);

/* descriptor.c */
int objpool_descriptors_init(void);
void objpool_descriptors_exit(void);
struct objpool_slab *objpool_descriptor_alloc(unsigned int tracks, int nid, gfp_t gfp);
void objpool_descriptor_free(const struct objpool_cache *cache, struct objpool_slab *slab);
void objpool_descriptors_repack(struct objpool_cache *cache, int nid);

/* walk.c */
void objpool_slabs_pin(struct objpool_cache *cache, int change);
struct objpool_slab *objpool_next_slab(struct objpool_cache *cache, struct objpool_slab *slab);
int objpool_slabs_for_each(struct objpool_cache *cache, int (*fn)(void *obj, void *arg), void *arg);
unsigned long objpool_slabs_reset(struct objpool_cache *cache, unsigned long ip);
void objpool_slabs_show_slabs(struct objpool_cache *cache, struct seq_file *m);
void objpool_slabs_show_sites(struct objpool_cache *cache, struct seq_file *m);

/* slab.c */
size_t objpool_slabs_take(struct objpool_cache *cache, int nid, size_t n, void **objs);
size_t objpool_slabs_put(struct objpool_cache *cache, size_t n, void *const *objs,
			 unsigned int most_emptied);
int objpool_slabs_node_of(struct objpool_cache *cache, const void *obj, bool *slab_is_empty);
u64 *objpool_slabs_link_word(struct objpool_cache *cache, void *obj);
void objpool_slab_add(struct objpool_slab *slab);
struct objpool_slab *objpool_slab_remove(struct objpool_cache *cache, int nid,
					 enum objpool_trim how);
void objpool_slab_init(struct objpool_slab *slab, struct objpool_cache *cache, struct page *page,
		       unsigned int slots);
void *objpool_slab_take(struct objpool_slab *slab);
unsigned int objpool_slab_reset(struct objpool_slab *slab);
bool objpool_slab_free_map(struct objpool_slab *slab, unsigned long *map);

/* Pin the cache first. */
#define objpool_for_each_slab(slab, cache) \
	for (slab = NULL; (slab = objpool_next_slab(cache, slab)); cond_resched())

/* The functions below read a node's figures. Without the node's lock, their results are hints. */

/* The slots that are not out. */
static inline unsigned long objpool_nr_vacant(const struct objpool_node *node)
{
	return max_t(long, objpool_read_racy(node->total) - objpool_read_racy(node->out), 0);
}

/* The free slots of the slabs that are in use. */
static inline long objpool_nr_holes(const struct objpool_node *node)
{
	return objpool_nr_vacant(node) - objpool_read_racy(node->empty_slots);
}

/* Whether the node may lose an empty slab: no walk needs it, nor any caller that cannot grow. */
static inline bool objpool_can_spare_slab(struct objpool_cache *cache, int nid)
{
	const struct objpool_node *node = &cache->nodes[nid].slabs;
	unsigned long wanted = READ_ONCE(cache->nodes[nid].wanted);

	return !objpool_read_racy(node->pins) &&
	       (!wanted || objpool_nr_vacant(node) >= wanted + cache->layout.slots);
}

/* Whether the node has an empty slab that it may not keep. */
static __always_inline bool objpool_slabs_has_surplus(struct objpool_cache *cache, int nid)
{
	const struct objpool_node *node = &cache->nodes[nid].slabs;
	const unsigned long base = OBJPOOL_BASE_BYTES / PAGE_SIZE;
	unsigned long empty = objpool_read_racy(node->empty_pages);

	/* A page of the emergency reserves goes back as soon as it is empty. */
	if (nid != OBJPOOL_PFMEMALLOC_LIST &&
	    (empty <= base || empty <= base + objpool_wss_size(&node->wss)))
		return false;
	return empty && objpool_can_spare_slab(cache, nid);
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
