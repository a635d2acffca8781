// SPDX-License-Identifier: GPL-2.0
/* Allocations and frees that name their cache. */
#include "internal.h"

#include <linux/oom.h>
#include <linux/sched.h>

#include "core/dropin.h"

#define GFP_CHARGED	(IS_ENABLED(CONFIG_MEMCG) ? __GFP_ACCOUNT : 0)
/* With one of these the page allocator may go below its watermarks. */
#define GFP_URGENT	(__GFP_HIGH | __GFP_MEMALLOC | __GFP_NOFAIL)

static struct kmem_cache *spill(struct dropin_cache *cache, gfp_t gfp)
{
	/* Whoever frees the object learns of it after this, and so sees the flag. */
	if (!READ_ONCE(cache->spilled)) {
		WRITE_ONCE(cache->spilled, true);
		pr_info("%s takes some objects from slab: %s\n", cache->name,
			gfp & GFP_CHARGED ? "they are charged to cgroups" :
					    "objpool may not get pages for them");
	}
	return cache->spill;
}

/*
 * Whether slab may get pages where objpool gets none: with no reclaim bit at all,
 * and from the emergency reserves.
 */
static bool slab_tries_harder(gfp_t gfp)
{
	if (!(gfp & __GFP_RECLAIM) || (gfp & __GFP_NOFAIL))
		return true;
	return !(gfp & __GFP_NOMEMALLOC) &&
	       ((gfp & GFP_URGENT) || (current->flags & PF_MEMALLOC) || tsk_is_oom_victim(current));
}

/* Ask before the attempt, which may use up a fail_nth. */
static bool may_spill(const struct dropin_cache *cache, gfp_t gfp)
{
	return (gfp & __GFP_NOFAIL) || !objpool_injects_failures(cache->pool);
}

/*
 * Slab takes no zone from the caller, and may zero even a constructed object.
 * objpool refuses both. Nor must it stay in reclaim where slab would be let out.
 */
static __always_inline gfp_t pool_gfp(const struct dropin_cache *cache, gfp_t gfp)
{
	gfp &= ~__OBJPOOL_GFP_REFUSED;
	if (cache->ctor)
		gfp &= ~__GFP_ZERO;
	if (slab_tries_harder(gfp))
		gfp = (gfp & ~(__GFP_NOFAIL | __GFP_DIRECT_RECLAIM)) | __GFP_NOMEMALLOC |
		      __GFP_NOWARN;
	return gfp;
}

static void zero_constructed(const struct dropin_cache *cache, gfp_t gfp, void *obj)
{
	if (unlikely(cache->ctor) && (gfp & __GFP_ZERO))
		memset(obj, 0, objpool_cache_size(cache->pool));
}

static noinline void *alloc_slow(struct dropin_cache *cache, gfp_t gfp, int node, unsigned long ip)
{
	if (likely(!(gfp & GFP_CHARGED))) {
		bool spills = may_spill(cache, gfp);
		void *obj = objpool_alloc_for(cache->pool, pool_gfp(cache, gfp), node, ip);

		if (likely(obj))
			zero_constructed(cache, gfp, obj);
		if (likely(obj) || !spills || !slab_tries_harder(gfp))
			return obj;
	}
	return NOPROF(kmem_cache_alloc_node)(spill(cache, gfp), gfp, node);
}

/* objpool_cache_alloc() with another slow path. Every call is a tail call, so it has no frame. */
static __always_inline void *alloc(struct kmem_cache *handle, gfp_t gfp)
{
	struct dropin_cache *cache = to_dropin(handle);

	if (unlikely(!is_dropin(handle)))
		return NOPROF(kmem_cache_alloc)(handle, gfp);
	if (likely(!(gfp & (__OBJPOOL_GFP_SLOW | GFP_CHARGED)))) {
		const struct objpool_front *front = (void *)cache->pool;
		void *obj;

		__objpool_might_alloc(gfp);
		obj = __objpool_pop(__objpool_alloc_gate(front, gfp));
		if (likely(obj))
			return __objpool_hand_out(front, gfp, obj);
	}
	return alloc_slow(cache, gfp, NUMA_NO_NODE, _RET_IP_);
}

void *objpool_dropin_alloc(struct kmem_cache *handle, gfp_t gfp)
{
	return alloc(handle, gfp);
}
EXPORT_SYMBOL_GPL(objpool_dropin_alloc);

/* The list matters only to an object that is charged. */
void *objpool_dropin_alloc_lru(struct kmem_cache *handle, struct list_lru *lru, gfp_t gfp)
{
	if (is_dropin(handle)) {
		if (!(gfp & GFP_CHARGED))
			return alloc(handle, gfp);
		handle = spill(to_dropin(handle), gfp);
	}
	return NOPROF(kmem_cache_alloc_lru)(handle, lru, gfp);
}
EXPORT_SYMBOL_GPL(objpool_dropin_alloc_lru);

void *objpool_dropin_alloc_node(struct kmem_cache *handle, gfp_t gfp, int node)
{
	if (node == NUMA_NO_NODE)
		return alloc(handle, gfp);
	if (is_dropin(handle))
		return alloc_slow(to_dropin(handle), gfp, node, _RET_IP_);
	return NOPROF(kmem_cache_alloc_node)(handle, gfp, node);
}
EXPORT_SYMBOL_GPL(objpool_dropin_alloc_node);

dropin_bulk_t objpool_dropin_alloc_bulk(struct kmem_cache *handle, gfp_t gfp, size_t n,
					void **objs)
{
	struct dropin_cache *cache = to_dropin(handle);

	if (!is_dropin(handle))
		return NOPROF(kmem_cache_alloc_bulk)(handle, gfp, n, objs);
	if (likely(!(gfp & GFP_CHARGED))) {
		bool spills = may_spill(cache, gfp);

		if (likely(objpool_cache_alloc_bulk(cache->pool, pool_gfp(cache, gfp), n, objs))) {
			for (size_t i = 0; cache->ctor && i < n; i++)
				zero_constructed(cache, gfp, objs[i]);
			return n;
		}
		if (!spills || !slab_tries_harder(gfp))
			return 0;
	}
	return NOPROF(kmem_cache_alloc_bulk)(spill(cache, gfp), gfp, n, objs);
}
EXPORT_SYMBOL_GPL(objpool_dropin_alloc_bulk);

static noinline void free_mixed(struct dropin_cache *cache, void *obj)
{
	if (!obj || objpool_cache_of(obj))
		objpool_cache_free(cache->pool, obj);
	else
		kmem_cache_free(cache->spill, obj);
}

void objpool_dropin_free(struct kmem_cache *handle, void *obj)
{
	struct dropin_cache *cache = to_dropin(handle);

	if (unlikely(!is_dropin(handle)))
		kmem_cache_free(handle, obj);
	else if (unlikely(READ_ONCE(cache->spilled)))
		free_mixed(cache, obj);
	else
		objpool_cache_free(cache->pool, obj);
}
EXPORT_SYMBOL_GPL(objpool_dropin_free);

/* kfree_bulk() comes here with no cache. */
void objpool_dropin_free_bulk(struct kmem_cache *handle, size_t n, void **objs)
{
	struct dropin_cache *cache = to_dropin(handle);

	if (!handle) {
		while (n--)
			objpool_dropin_kfree(*objs++);
	} else if (!is_dropin(handle)) {
		kmem_cache_free_bulk(handle, n, objs);
	} else if (unlikely(READ_ONCE(cache->spilled))) {
		while (n--)
			free_mixed(cache, *objs++);
	} else {
		objpool_cache_free_bulk(cache->pool, n, objs);
	}
}
EXPORT_SYMBOL_GPL(objpool_dropin_free_bulk);

/* A mempool keeps its own reserve, and calls these with the handle. */
void *objpool_dropin_mempool_alloc(gfp_t gfp, void *handle)
{
	return objpool_dropin_alloc(handle, gfp);
}
EXPORT_SYMBOL_GPL(objpool_dropin_mempool_alloc);

void objpool_dropin_mempool_free(void *obj, void *handle)
{
	objpool_dropin_free(handle, obj);
}
EXPORT_SYMBOL_GPL(objpool_dropin_mempool_free);
