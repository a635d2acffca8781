/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where objects come from: our own pages, or the stock of a struct objpool_store.
 *
 * This is all that the caching, the guarantees and the calls know of a store. To
 * them an object is a pointer, with no page and no bytes. Only put and unlink
 * are given objects that they must not trust.
 */
#ifndef OBJPOOL_STORE_H
#define OBJPOOL_STORE_H

#include <linux/list.h>
#include <linux/nodemask.h>
#include <linux/types.h>

/*
 * What was made from the emergency reserves is on a node of its own. No CPU is at
 * home there, so no magazine hands those objects to a caller that has no right.
 * A stock has there all that must not be used again, on its way back to the source.
 */
#define OBJPOOL_SCARCE		nr_node_ids
#define OBJPOOL_NR_LISTS	(nr_node_ids + 1)

/* The most objects in one call of a struct objpool_store. */
#define OBJPOOL_GROW_BATCH	32

/* Which empty slabs, or which of a stock's objects, are to go. */
enum objpool_trim {
	OBJPOOL_TRIM_SURPLUS,	/* those beyond the allowance */
	OBJPOOL_TRIM_IDLE,	/* and those that nobody has used since the last such trim */
	OBJPOOL_TRIM_ALL,	/* all; this also ends the allowance, and what was wanted */
};

struct objpool_cache;

struct objpool_usage {
	unsigned long slabs, pages, empty_pages;
	unsigned long total;		/* objects that exist */
	unsigned long out;		/* those that were taken, and not put back */
};

/* What has left a cache, and is still to be given back. */
struct objpool_discard {
	struct list_head slabs;
	unsigned long objects;		/* of a stock */
};

#define OBJPOOL_DISCARD_INIT(name)	{ .slabs = LIST_HEAD_INIT(name.slabs) }

static inline bool objpool_has_discards(const struct objpool_discard *discard)
{
	return discard->objects || !list_empty(&discard->slabs);
}

/* In any context. An intruder may find a lock taken, and then gets or puts fewer than @n. */
size_t objpool_backend_take(struct objpool_cache *cache, int nid, size_t n, void **objs);
size_t objpool_backend_put(struct objpool_cache *cache, size_t n, void *const *objs);
size_t objpool_backend_put_some(struct objpool_cache *cache, size_t n, void *const *objs);
bool objpool_backend_trim_some(struct objpool_cache *cache, int nid);
void objpool_backend_trim_owed(struct objpool_cache *cache, bool in_irq_work);
unsigned long objpool_backend_nr_free(struct objpool_cache *cache, int nid);
int objpool_backend_node_of(struct objpool_cache *cache, const void *obj);
bool objpool_store_link(struct objpool_cache *cache, void *obj, void *next);
bool objpool_store_unlink(struct objpool_cache *cache, void *obj, void **next);
bool objpool_store_park(struct objpool_cache *cache, void *obj);
void *objpool_store_unpark(struct objpool_cache *cache);
bool objpool_backend_is_sparse(struct objpool_cache *cache, int nid);
void objpool_backend_usage(struct objpool_cache *cache, int nid, struct objpool_usage *usage);
void objpool_backend_want(struct objpool_cache *cache, int nid, size_t n);
unsigned long objpool_backend_wanted(struct objpool_cache *cache, int nid);

/* For the check for a double free, on our own pages only. */
bool objpool_store_is_unused(struct objpool_cache *cache, const void *obj);
u64 *objpool_store_key_word(struct objpool_cache *cache, void *obj);

/* For a direct cache, whose freed objects may be waiting to go back to its store. */
void objpool_store_send_back(struct objpool_cache *cache, long n);
size_t objpool_store_reuse(struct objpool_cache *cache, gfp_t gfp, size_t n, void **objs);

/* Compaction, which a stock does not have. An intruder may not relocate. */
unsigned long objpool_backend_compactable(struct objpool_cache *cache);
int objpool_backend_may_move(struct objpool_cache *cache, const void *obj);
void *objpool_backend_relocate(struct objpool_cache *cache, const void *obj);

/* Where the masks allow it, with no lock held. */
size_t objpool_backend_grow(struct objpool_cache *cache, int *nid, gfp_t page_gfp, gfp_t ctor_gfp);
size_t objpool_backend_fetch(struct objpool_cache *cache, int *nid, gfp_t gfp, void **objs);
void objpool_backend_unfetch(struct objpool_cache *cache, int nid, size_t n, void *const *objs);
size_t objpool_store_get(struct objpool_cache *cache, int nid, gfp_t gfp, size_t n, void **objs);

/* In process context. Memory leaves in two steps, so that no dtor runs under the mutex. */
unsigned long objpool_backend_trim(struct objpool_cache *cache, enum objpool_trim how,
				 unsigned long most, struct objpool_discard *discard);
void objpool_backend_repack(struct objpool_cache *cache);
bool objpool_backend_will_trim(struct objpool_cache *cache);
unsigned long objpool_backend_release(struct objpool_cache *cache, struct objpool_discard *discard);
void objpool_backend_abandon(struct objpool_cache *cache);

/* With no other user of the cache. */
void objpool_backend_init(struct objpool_cache *cache, size_t size);
void objpool_backend_exit(struct objpool_cache *cache);

#endif /* OBJPOOL_STORE_H */
