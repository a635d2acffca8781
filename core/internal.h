/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of objpool.ko ask of each other. */
#ifndef OBJPOOL_INTERNAL_H
#define OBJPOOL_INTERNAL_H

#include <linux/export.h>
#include <linux/hardirq.h>
#include <linux/mm.h>
#include <linux/nodemask.h>
#include <linux/rwsem.h>
#include <linux/sched.h>
#include <linux/topology.h>

#include "cache.h"
#include "dropin.h"

struct seq_file;

/* An allocation on its way through the general path. */
struct objpool_request {
	void **objs;
	size_t n;
	size_t got;		/* gathered so far; not yet counted or charged */
	size_t size;		/* bytes of each object that the caller may use */
	gfp_t gfp;		/* the caller's */
	gfp_t page_gfp, ctor_gfp;	/* for growth */
	int nid;
	bool placed;		/* the caller cares about @nid */
	bool may_grow;		/* the context allows it */
	bool stash_first;	/* this attempt is not to grow all the same */
	unsigned long ip;	/* the call site */
};

/* Whether the kernel's allocators may be called here, with @gfp. */
static inline bool objpool_may_grow(gfp_t gfp)
{
	if (IS_ENABLED(CONFIG_PREEMPT_RT) && !preemptible())
		return false;
	return (gfp & __GFP_RECLAIM) && !in_nmi();
}

#define objpool_for_each_node(node, cache) \
	for (node = (cache)->nodes; node < (cache)->nodes + nr_node_ids; node++)

/* Hold the cache's mutex, or be one of its walkers. */
#define objpool_for_each_slab(slab, cache) \
	for (slab = NULL; (slab = objpool_next_slab(cache, slab)); cond_resched())

static inline bool objpool_slab_is_full(const struct objpool_slab *slab)
{
	return slab->head == slab->slots && !slab->fresh;
}

static inline bool objpool_slab_holds(const struct objpool_slab *slab, const void *addr)
{
	return (unsigned long)(addr - slab->base) < slab->span;
}

static inline void *objpool_object(const struct objpool_slab *slab, unsigned int slot)
{
	return slab->base + slot * slab->cache->layout.stride;
}

/* objpool.c */
struct objpool_cache *objpool_create(const char *name, size_t size,
				     const struct objpool_cache_args *args,
				     struct objpool_heap *heap);

/* alloc.c */
void *objpool_alloc_sized(struct objpool_cache *cache, gfp_t gfp, size_t size, unsigned long ip);
bool objpool_gfp_ok(struct objpool_cache *cache, gfp_t gfp);

/* free.c */
bool objpool_free_sized(struct objpool_cache *cache, void *obj, size_t size, unsigned long ip);
void objpool_defer(struct objpool_cache *cache, void *obj);
void objpool_flush_deferred(struct objpool_cache *cache);

/* magazine.c */
int objpool_mags_create(struct objpool_cache *cache);
void objpool_mags_destroy(struct objpool_cache *cache);
void objpool_mag_grant(struct objpool_mag *mag);
unsigned int objpool_mag_batch(struct objpool_cache *cache, struct objpool_mag *mag);
void objpool_mag_overflowed(struct objpool_cache *cache, struct objpool_mag *mag);
void objpool_mag_refill(struct objpool_cache *cache);
size_t objpool_mag_take(struct objpool_cache *cache, int nid, bool placed, size_t n, void **objs);
size_t objpool_mag_give(struct objpool_cache *cache, size_t n, void *const *objs, bool *refused);
bool objpool_mags_close(struct objpool_cache *cache);
void objpool_mags_drain(struct objpool_cache *cache, const struct cpumask *cpus);

/* depot.c */
bool objpool_all_on_node(int nid, size_t n, void *const *objs);
size_t objpool_node_take(struct objpool_cache *cache, int nid, size_t n, void **objs);
void objpool_node_put(struct objpool_cache *cache, size_t n, void *const *objs);
void objpool_depot_create(struct objpool_cache *cache, struct objpool_node *node);
void objpool_depots_drain(struct objpool_cache *cache);

/* slab.c */
void objpool_slab_init(struct objpool_slab *slab, struct page *page);
void objpool_slab_disown(struct objpool_slab *slab);
struct objpool_slab *objpool_slab_find(const void *addr);
unsigned long objpool_link_get(const struct objpool_slab *slab, void *obj);
void objpool_link_set(const struct objpool_slab *slab, void *obj, unsigned long value);
void objpool_slab_publish(struct objpool_slab *slab);
void objpool_slab_unpublish(struct objpool_slab *slab, struct list_head *list);
size_t objpool_slabs_take(struct objpool_node *node, size_t n, void **objs);
void objpool_slabs_put(struct objpool_cache *cache, size_t n, void *const *objs);
void objpool_slab_reset(struct objpool_slab *slab);
bool objpool_slab_free_map(struct objpool_slab *slab, unsigned long *map);
struct objpool_slab *objpool_next_slab(struct objpool_cache *cache, struct objpool_slab *slab);

/* grow.c */
bool objpool_grow(struct objpool_cache *cache, int nid, gfp_t page_gfp, gfp_t ctor_gfp);
unsigned long objpool_release(struct objpool_cache *cache, struct list_head *slabs);

/* reserve.c */
int objpool_reserve_create(struct objpool_cache *cache);
size_t objpool_reserve_take(struct objpool_cache *cache, size_t n, void **objs);
void objpool_put_locked(struct objpool_cache *cache, size_t n, void *const *objs);
bool objpool_reserve_put(struct objpool_cache *cache, void *obj);
bool objpool_reserve_top_up(struct objpool_cache *cache);
bool objpool_reserve_fill(struct objpool_cache *cache, gfp_t gfp);
void objpool_reserve_spill(struct objpool_cache *cache);

/* limit.c */
bool objpool_limit_free(struct objpool_cache *cache, void *obj);
void objpool_lend(struct objpool_cache *cache);
void objpool_recall_cpu(struct objpool_cache *cache, int cpu);
void objpool_recall(struct objpool_cache *cache);
bool objpool_has_room(struct objpool_cache *cache, size_t n);

/* worker.c */
extern struct workqueue_struct *objpool_rcu_wq;
int objpool_queues_create(void);
void objpool_queues_destroy(void);
void objpool_flush_callbacks(void);
void objpool_workers_init(struct objpool_cache *cache);
void objpool_workers_stop(struct objpool_cache *cache);
void objpool_ask_growth(struct objpool_cache *cache, int nid, size_t n);
void objpool_wake(struct objpool_cache *cache);

/* reclaim.c */
#define OBJPOOL_IDLE_TIME	(2 * HZ)
void objpool_drain(struct objpool_cache *cache);
void objpool_tidy(struct work_struct *work);
int objpool_reclaim_init(void);
void objpool_reclaim_exit(void);

/* rcu.c */
void objpool_rcu_init(struct objpool_cache *cache);
void objpool_rcu_flush(struct objpool_cache *cache);

/* walk.c */
unsigned long objpool_walk_begin(struct objpool_cache *cache);
void objpool_walk_end(struct objpool_cache *cache);

/* hooks.c */
void objpool_hooks_init(struct objpool_cache *cache);
void objpool_hook_alloc(struct objpool_cache *cache, void *obj, const struct objpool_request *req);
bool objpool_hook_free(struct objpool_cache *cache, void *obj, size_t size, unsigned long ip);
void objpool_hook_grow(struct objpool_slab *slab, gfp_t gfp);
void objpool_hook_release(struct objpool_slab *slab);
void objpool_hook_retire_slot(struct objpool_slab *slab, void *obj);

/* debug.c */
struct objpool_track *objpool_track_of(struct objpool_slab *slab, const void *addr);
struct objpool_slab *objpool_owner(struct objpool_cache *cache, void *obj, size_t size,
				   unsigned long ip);
void objpool_debug_new_slot(struct objpool_slab *slab, void *obj);
void objpool_debug_check_slot(struct objpool_slab *slab, void *obj);
void objpool_debug_alloc(void *obj, size_t size, unsigned long ip);
bool objpool_debug_retire(struct objpool_slab *slab, void *obj, size_t size, unsigned long ip);
void objpool_debug_free(struct objpool_slab *slab, void *obj);

/* sites.c */
void objpool_report_sites(struct objpool_cache *cache, struct seq_file *m);

/* debugfs.c */
#ifdef CONFIG_DEBUG_FS
void objpool_debugfs_init(void);
void objpool_debugfs_exit(void);
void objpool_debugfs_add(struct objpool_cache *cache);
#else
static inline void objpool_debugfs_init(void) { }
static inline void objpool_debugfs_exit(void) { }
static inline void objpool_debugfs_add(struct objpool_cache *cache) { }
#endif

#endif /* OBJPOOL_INTERNAL_H */
