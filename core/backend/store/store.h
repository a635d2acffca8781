/* SPDX-License-Identifier: GPL-2.0 */
/* A cache over a struct objpool_store, from inside. */
#ifndef OBJPOOL_STOCK_H
#define OBJPOOL_STOCK_H

#include <linux/llist.h>

#include "../../base/lock.h"
#include "../../base/machine.h"
#include "../../base/slub.h"
#include "../backend.h"

enum objpool_source_kind {
	OBJPOOL_SOURCE_OWN,		/* no store */
	OBJPOOL_SOURCE_SLAB,
	OBJPOOL_SOURCE_PAGES,
	OBJPOOL_SOURCE_CLIENT,
};

/* The store, and what its objects are like. */
struct objpool_source {
	enum objpool_source_kind kind;
	bool placed;			/* we can tell an object's owner and node */
	bool in_trays;			/* a free object cannot hold a link */
	bool keeps_state;		/* its bytes still matter to its owner */
	bool late;			/* it frees its pages by RCU */
	bool shared;			/* life.c: others call the store too, and we cannot count */
	bool orphan;			/* life.c: the store, ctor or dtor has been unloaded */
	bool gives_pages;		/* it should have been opaque, and is asked no more */
	struct llist_head rejected;	/* struct page pointers that it gave as objects */
	unsigned int slow;		/* the slow flags that all this takes */
	struct objpool_store ops;	/* a copy, as the client's module may go */
	struct objpool_pages pages;
	atomic_long_t total;		/* objects that we got, and have not put */
	unsigned long zones;		/* a bit for each objpool_zone_bits() that get has seen */
	unsigned int returns;		/* of the client's dtor or put, which shows that it moves */
};

/* One task at a time runs those. */
static inline void objpool_note_return(struct objpool_source *source)
{
	WRITE_ONCE(source->returns, source->returns + 1);
}

/* Arrays with a place for every object that the cache has got. */
struct objpool_trays {
	struct objpool_lock lock;	/* also of the piles */
	struct list_head all;		/* RCU */
	struct objpool_tray *spare;
	unsigned long places, needed;
	atomic_long_t parked;
	struct objpool_tray *parking, *collecting;	/* where to start looking */
};

/* A node's free objects, as a stack. */
struct objpool_pile {
	/* pile.c */
	struct objpool_lock lock;
	void *top;			/* an object, or a tray */
	unsigned long count;
	unsigned long span;		/* the bits in which links may differ from the cache */

	/* stock.c. These count objects. */
	unsigned long idle;		/* the fewest since the last trim */
	unsigned long peak;		/* the most since then */
	unsigned long shed;		/* given back since then, and not needed again yet */
	unsigned long fallen;		/* the same, but soon forgotten once any are needed */
	unsigned long earned;		/* the allowance, beyond what any node has */
	unsigned int batch;		/* that the last growth asked for */
};

/* The bits of @gfp that choose a zone, as a number below 16. */
static inline unsigned int objpool_zone_bits(gfp_t gfp)
{
	return (__force unsigned int)(gfp & GFP_ZONEMASK);
}

/* Objects that are worth no reclaim, no warning and no emergency. */
static inline gfp_t objpool_gfp_opportunistic(gfp_t gfp)
{
	return objpool_gfp_nowait(gfp) | __GFP_NOMEMALLOC | __GFP_NOWARN;
}

/* stock.c. store.h has the rules. */
void objpool_store_init(struct objpool_cache *cache);
size_t objpool_store_take(struct objpool_cache *cache, int nid, size_t n, void **objs);
size_t objpool_store_put(struct objpool_cache *cache, size_t n, void *const *objs);
size_t objpool_store_put_some(struct objpool_cache *cache, size_t n, void *const *objs);
size_t objpool_store_fetch(struct objpool_cache *cache, int *nid, gfp_t gfp, void **objs);
size_t objpool_store_grow(struct objpool_cache *cache, int *nid, gfp_t gfp);
void objpool_store_unfetch(struct objpool_cache *cache, int nid, size_t n, void *const *objs);
bool objpool_store_has_surplus(struct objpool_cache *cache, int nid);
void objpool_store_shed(struct objpool_cache *cache, int nid);
unsigned long objpool_store_nr_free(struct objpool_cache *cache, int nid);
bool objpool_store_is_sparse(struct objpool_cache *cache, int nid);
void objpool_store_usage(struct objpool_cache *cache, int nid, struct objpool_usage *usage);
unsigned long objpool_store_trim(struct objpool_cache *cache, enum objpool_trim how,
				 unsigned long *discard);
unsigned long objpool_store_release(struct objpool_cache *cache, unsigned long *discard);
bool objpool_store_will_trim(struct objpool_cache *cache);

/* pile.c */
void objpool_pile_push(struct objpool_cache *cache, struct objpool_pile *pile, size_t n,
		       void *const *objs);
size_t objpool_pile_pop(struct objpool_cache *cache, struct objpool_pile *pile, size_t n,
			void **objs);
bool objpool_pile_link(struct objpool_cache *cache, void *obj, void *next);
bool objpool_pile_unlink(struct objpool_cache *cache, void *obj, void **next);

/* source.c */
const char *objpool_source_check(size_t size, const struct objpool_cache_args *args);
void objpool_source_init(struct objpool_cache *cache, size_t size);
size_t objpool_source_get(struct objpool_cache *cache, int nid, gfp_t gfp, size_t n, void **objs);
void objpool_source_put_rejected(struct objpool_cache *cache);
void objpool_source_put(struct objpool_cache *cache, size_t n, void **objs);
int objpool_source_node_of(struct objpool_cache *cache, const void *obj);
int objpool_source_node_of_new(struct objpool_cache *cache, const void *obj);

/* ready.c */
size_t objpool_ready_get_slab(struct kmem_cache *slab, int nid, gfp_t gfp, size_t n, void **objs);
size_t objpool_ready_get_pages(const struct objpool_pages *pages, int nid, gfp_t gfp, size_t n,
			       void **objs);

/* trays.c */
void objpool_trays_init(struct objpool_trays *trays);
void objpool_trays_destroy(struct objpool_trays *trays);
bool objpool_trays_add(struct objpool_trays *trays, size_t n, gfp_t gfp);
void objpool_trays_remove(struct objpool_trays *trays, size_t n);
bool objpool_trays_push(struct objpool_trays *trays, struct objpool_pile *pile, void *obj);
void *objpool_trays_pop(struct objpool_trays *trays, struct objpool_pile *pile);
bool objpool_trays_park(struct objpool_trays *trays, void *obj);
void *objpool_trays_unpark(struct objpool_trays *trays);

#endif /* OBJPOOL_STOCK_H */
