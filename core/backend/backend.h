/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The backend: where a cache's objects come from, and where the free ones lie that no magazine or
 * depot holds. It is either slabs of our own pages (slab/) or a struct objpool_store (store/).
 *
 * The layers above do not know which. They have the calls below, a table for the rare operations,
 * and the properties in struct objpool_backend. To them an object is a pointer.
 */
#ifndef OBJPOOL_BACKEND_H
#define OBJPOOL_BACKEND_H

#include <linux/prefetch.h>

#include "../cache.h"

struct seq_file;

/* The most objects in one call of a store. */
#define OBJPOOL_GROW_BATCH	64

/* The most objects that a bulk free gives a direct cache's store at once. */
#define OBJPOOL_GIVE_BATCH	16

/* How an allocation may grow the cache. */
struct objpool_growth {
	gfp_t gfp;		/* for the page allocator or the store */
	gfp_t ctor_gfp;		/* the caller's own mask, or nearly */
	int nid;		/* or NUMA_NO_NODE, for the task's memory policy */
	bool local;		/* this is only a try for memory that is to be had on @nid */
	bool pfmemalloc;	/* the caller may use the page allocator's emergency reserves */
	bool uncacheable;	/* the mask has one of the backend's @uncacheable_gfp */
};

struct objpool_usage {
	unsigned long slabs, pages, empty_pages;
	unsigned long total;	/* objects that exist */
	unsigned long out;	/* those that were taken from the backend, and not put back */
};

/**
 * struct objpool_backend_ops - the operations that are too rare for a direct call to matter
 * @fill: grow the cache by a slab or a batch of free objects, on @nid if possible
 * @is_sparse: whether the free objects of @nid are scattered, so that each may pin a slab
 * @usage: add the figures of @nid, or of all for NUMA_NO_NODE, to @usage. Takes no lock.
 * @trim: move free memory to @discard, until that has gained about @most pages, and count them
 * @release: give back a little of @discard, and return its pages. This runs the client's dtor or
 *	put, and so is apart from @trim, which is called under the cache's mutex.
 * @will_trim: whether a later OBJPOOL_TRIM_IDLE has anything to do, if nobody uses the cache
 * @show: describe the objects, for the info file
 * @abandon: for destroy, after the last release: be done with the client's code. The objects that
 *	are still out stay so for ever, but the dtor runs on their free neighbours.
 * @exit: free what the backend has, once the cache has no users
 * @allocs_passed: only for a shared cache. Callers on node @nid will get @n objects from the store
 *	themselves. The node's working set learns from that, as if the node had grown by them.
 * @frees_passed: the same for @n objects that callers will give to the store themselves
 * @repack: after a trim, end any compaction and let the backend's own memory shrink too
 * @pin: with 1, keep every slab in the cache until this is called with -1
 * @for_each: call @fn for each object that is out. The cache is pinned, and has no other user.
 * @reset: likewise, take all those objects back, and return how many they were
 * @show_slabs: list the slabs, for the slabs file
 * @show_sites: in debug mode, list the live objects by call site, to @m or to the log
 * @compactable: the pages that a pass of @relocate would empty. Takes no lock.
 * @may_move: 0 if @obj may have to move, -EALREADY if it is well placed, or -EINVAL if it is not
 *	in the cache's memory. Takes no lock.
 * @relocate: take an object to replace @obj, or return NULL if @obj had better stay
 *
 * Those from @repack on need slabs, and are NULL for a backend that has none.
 */
struct objpool_backend_ops {
	bool (*fill)(struct objpool_cache *cache, int nid, gfp_t gfp, gfp_t ctor_gfp);
	bool (*is_sparse)(struct objpool_cache *cache, int nid);
	void (*usage)(struct objpool_cache *cache, int nid, struct objpool_usage *usage);
	unsigned long (*trim)(struct objpool_cache *cache, enum objpool_trim how,
			      unsigned long most, struct objpool_discard *discard);
	unsigned long (*release)(struct objpool_cache *cache, struct objpool_discard *discard);
	bool (*will_trim)(struct objpool_cache *cache);
	void (*show)(struct objpool_cache *cache, struct seq_file *m);
	void (*abandon)(struct objpool_cache *cache);
	void (*exit)(struct objpool_cache *cache);
	void (*allocs_passed)(struct objpool_cache *cache, int nid, size_t n);
	void (*frees_passed)(struct objpool_cache *cache, int nid, size_t n);

	void (*repack)(struct objpool_cache *cache);
	void (*pin)(struct objpool_cache *cache, int change);
	int (*for_each)(struct objpool_cache *cache, int (*fn)(void *obj, void *arg), void *arg);
	unsigned long (*reset)(struct objpool_cache *cache, unsigned long ip);
	void (*show_slabs)(struct objpool_cache *cache, struct seq_file *m);
	void (*show_sites)(struct objpool_cache *cache, struct seq_file *m);
	unsigned long (*compactable)(struct objpool_cache *cache);
	int (*may_move)(struct objpool_cache *cache, const void *obj);
	void *(*relocate)(struct objpool_cache *cache, const void *obj);
};

/* backend.c: the calls of an allocation or a free */
size_t objpool_backend_take(struct objpool_cache *cache, int nid, size_t n, void **objs);
size_t objpool_backend_put(struct objpool_cache *cache, size_t n, void *const *objs);
size_t objpool_backend_put_some(struct objpool_cache *cache, int nid, size_t n, void *const *objs);
size_t objpool_backend_grow(struct objpool_cache *cache, struct objpool_growth *growth,
			    size_t wanted, void **objs);
unsigned long objpool_backend_nr_free(struct objpool_cache *cache, int nid);
int objpool_backend_node_of(struct objpool_cache *cache, const void *obj);
int objpool_backend_check_owner(struct objpool_cache *cache, void *obj, size_t size,
				unsigned long ip);
u64 *objpool_backend_key_word(struct objpool_cache *cache, void *obj);
bool objpool_backend_is_link(struct objpool_cache *cache, const u64 *word);
void objpool_backend_trim_surplus(struct objpool_cache *cache, int nid);
void objpool_backend_trim_some(struct objpool_cache *cache, int nid);

/* backend.c: for the workers, and the cache's life */
void objpool_backend_trim_owed(struct objpool_cache *cache, bool in_irq_work);
void objpool_backend_want(struct objpool_cache *cache, int nid, size_t n);
bool objpool_backend_fade_wanted(struct objpool_cache *cache);
void objpool_backend_forget_wanted(struct objpool_cache *cache);
bool objpool_backend_fill(struct objpool_cache *cache, int nid, gfp_t gfp, gfp_t ctor_gfp);
const char *objpool_backend_check_args(size_t size, struct objpool_cache_args *args, bool debug);
void objpool_backend_init(struct objpool_cache *cache, size_t size);
int objpool_backend_create(struct objpool_cache *cache, gfp_t gfp);
bool objpool_backend_calls_module(const struct objpool_cache *cache, const struct module *mod);
int objpool_backends_init(void);
void objpool_backends_exit(void);

/* defer.c */
void objpool_backend_defer(struct objpool_cache *cache, void *obj);
bool objpool_backend_undefer(struct objpool_cache *cache, void **obj);

/* store/kinds.c */
void __objpool_notice_profiling(struct objpool_cache *cache, const void *obj);

/* @obj has just come from the cache's kmem_cache. Turn direct if it shows profiling to be on. */
static inline void objpool_notice_profiling(struct objpool_cache *cache, const void *obj)
{
	if (IS_ENABLED(CONFIG_MEM_ALLOC_PROFILING))
		__objpool_notice_profiling(cache, obj);
}

/* The figures of node @nid, or of all for NUMA_NO_NODE. Calls that are under way blur them. */
static inline struct objpool_usage objpool_backend_usage(struct objpool_cache *cache, int nid)
{
	struct objpool_usage usage = {};

	cache->backend.ops->usage(cache, nid, &usage);
	return usage;
}

/* The entry of cache->nodes[] for node @nid. A backend without nodes has all in the first. */
static inline int objpool_list_of(const struct objpool_cache *cache, int nid)
{
	return cache->backend.has_nodes || nid == OBJPOOL_UNCACHEABLE ? nid : 0;
}

/* The free objects that node @nid is to have, for callers that cannot grow the cache. */
static inline unsigned long objpool_backend_wanted(const struct objpool_cache *cache, int nid)
{
	return READ_ONCE(cache->nodes[objpool_list_of(cache, nid)].wanted);
}

static inline unsigned long objpool_nr_outgoing(const struct objpool_cache *cache)
{
	return READ_ONCE(cache->nodes[OBJPOOL_OUTGOING_LIST].pile.count);
}

/*
 * Whether the release worker may start a tick later. A direct cache has something for it after each
 * free that could not call the store, and waking it each time would cost ten times such a free.
 */
static inline bool objpool_release_may_linger(const struct objpool_cache *cache)
{
	return objpool_is_direct(cache) && objpool_nr_outgoing(cache) < cache->store.lingering;
}

/*
 * Prefetch all but the first cache line of @n cold objects, which their callers will soon write.
 * The CPU waits for many prefetches at once, but for only a few stores. Above 512 bytes, memset()
 * and the CPU's own prefetcher do better than we would.
 */
static __always_inline void objpool_prefetch_tails(const struct objpool_cache *cache, size_t n,
						   void *const *objs)
{
	const unsigned int size = cache->layout.size;

	for (size_t i = 0; size > L1_CACHE_BYTES && size <= 512 && i < n; i++)
		for (void *line = objs[i] + size - 1; line >= objs[i] + L1_CACHE_BYTES;
		     line -= L1_CACHE_BYTES)
			prefetchw(line);
}

/* The cache holds more memory than before, so the next free is to note its peak. */
static inline void objpool_note_growth(struct objpool_cache *cache)
{
	if (!READ_ONCE(cache->has_grown))
		WRITE_ONCE(cache->has_grown, true);
}

/* Show that the client's dtor or put is getting on. Only one task at a time runs those. */
static inline void objpool_note_client_return(struct objpool_cache *cache)
{
	WRITE_ONCE(cache->client_returns, cache->client_returns + 1);
}

static inline bool objpool_has_discards(const struct objpool_discard *discard)
{
	return discard->objects || !list_empty(&discard->slabs);
}

static inline bool objpool_has_deferred(const struct objpool_cache *cache)
{
	return atomic_long_read(&cache->deferred.count);
}

/* Whether memory that the cache gives back now will be free only after a grace period. */
static inline bool objpool_is_rcu_delayed(const struct objpool_cache *cache)
{
	/* A direct cache has held nothing back, so what slab does with it is no news to reclaim. */
	return cache->backend.rcu_delayed && !objpool_is_direct(cache);
}

#endif /* OBJPOOL_BACKEND_H */
