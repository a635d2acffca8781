/* SPDX-License-Identifier: GPL-2.0 */
/* What differs between the supported kernels. probe.sh sets the OBJPOOL_HAVE_ macros. */
#ifndef OBJPOOL_COMPAT_H
#define OBJPOOL_COMPAT_H

#include <linux/atomic.h>
#include <linux/shrinker.h>
#include <linux/swap.h>

#if !OBJPOOL_HAVE_MEMCG_KMEM_ONLINE
#define memcg_kmem_online	memcg_kmem_enabled
#endif

#if !OBJPOOL_HAVE_ACCOUNT_RECLAIMED
static inline void mm_account_reclaimed_pages(unsigned long pages)
{
	if (current->reclaim_state)
		current->reclaim_state->reclaimed_slab += pages;
}
#endif

/*
 * objpool_shrinker_start() registers a shrinker with the callbacks and settings of @ops, or returns
 * NULL. The callbacks get @data from objpool_shrinker_data(). Before Linux 6.7 the caller allocates
 * a shrinker, which has no field for private data.
 */
#if !OBJPOOL_HAVE_SHRINKER_ALLOC
#include <linux/slab.h>

struct objpool_shrinker {
	struct shrinker shrinker;
	void *data;
};

static inline struct shrinker *objpool_shrinker_start(const struct shrinker *ops, void *data)
{
	struct objpool_shrinker *ours = kmalloc(sizeof(*ours), GFP_KERNEL);

	if (!ours)
		return NULL;
	*ours = (struct objpool_shrinker){ *ops, data };
	if (!register_shrinker(&ours->shrinker, KBUILD_MODNAME))
		return &ours->shrinker;
	kfree(ours);
	return NULL;
}

static inline void *objpool_shrinker_data(struct shrinker *shrinker)
{
	return container_of(shrinker, struct objpool_shrinker, shrinker)->data;
}

static inline void objpool_shrinker_stop(struct shrinker *shrinker)
{
	unregister_shrinker(shrinker);
	kfree(container_of(shrinker, struct objpool_shrinker, shrinker));
}
#else
static inline struct shrinker *objpool_shrinker_start(const struct shrinker *ops, void *data)
{
	struct shrinker *shrinker = shrinker_alloc(ops->flags, KBUILD_MODNAME);

	if (shrinker) {
		shrinker->count_objects = ops->count_objects;
		shrinker->scan_objects = ops->scan_objects;
		shrinker->seeks = ops->seeks;
		shrinker->batch = ops->batch;
		shrinker->private_data = data;
		shrinker_register(shrinker);
	}
	return shrinker;
}

static inline void *objpool_shrinker_data(struct shrinker *shrinker)
{
	return shrinker->private_data;
}

static inline void objpool_shrinker_stop(struct shrinker *shrinker)
{
	shrinker_free(shrinker);
}
#endif

#if !OBJPOOL_HAVE_LIST_LRU_OBJ
#define list_lru_add_obj	list_lru_add
#define list_lru_del_obj	list_lru_del
#endif

#if !OBJPOOL_HAVE_SHORT_ASSIGN_STR
#define objpool_assign_str(field, src)	__assign_str(field, src)
#else
#define objpool_assign_str(field, src)	__assign_str(field)
#endif

/* Declares a callback for list_lru_walk_one(). Linux 6.13 dropped its lock parameter. */
#if OBJPOOL_HAVE_LRU_CALLBACK_LOCK
#define OBJPOOL_LRU_CALLBACK(name, item, arg) \
	enum lru_status name(struct list_head *item, struct list_lru_one *list, spinlock_t *lock, \
			     void *arg)
#else
#define OBJPOOL_LRU_CALLBACK(name, item, arg) \
	enum lru_status name(struct list_head *item, struct list_lru_one *list, void *arg)
#endif

/*
 * Which word of the head page of a SLUB slab points to its kmem_cache. That struct is private, but
 * was rearranged in the release that brought SLUB_TINY. objpool_slub_learn() checks the result.
 */
#define OBJPOOL_SLUB_OWNER_WORD	(OBJPOOL_HAVE_SLUB_TINY ? 1 : 3)

/* Every supported kernel exports this, but declares it only inside mm/kasan/. */
void kasan_poison(const void *addr, size_t size, u8 value, bool init);

#endif /* OBJPOOL_COMPAT_H */
