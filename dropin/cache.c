// SPDX-License-Identifier: GPL-2.0
/* The life of a cache, and the choice between objpool and slab. */
#include "internal.h"

#include <linux/log2.h>

#define SLAB_CHECKED	(SLAB_CONSISTENCY_CHECKS | SLAB_RED_ZONE | SLAB_POISON | SLAB_STORE_USER)

/* These are hints, or turn off something that objpool does not do anyway. */
#define SLAB_MOOT	(SLAB_NO_USER_FLAGS | SLAB_NO_MERGE | \
			 SLAB_NO_SHEAVES | SLAB_SKIP_KFENCE | SLAB_DEBUG_OBJECTS | \
			 SLAB_MEM_SPREAD | SLAB_NOLEAKTRACE)

#define SLAB_HONOURED	(SLAB_HWCACHE_ALIGN | SLAB_TYPESAFE_BY_RCU | SLAB_PANIC | SLAB_CHECKED | \
			 SLAB_RECLAIM_ACCOUNT | SLAB_MOOT)

static const char *reason_to_stay(const char *name, unsigned int size,
				  const struct kmem_cache_args *args, slab_flags_t flags)
{
	if (!name)
		return "it has no name";
	if (flags & OBJPOOL_DROPIN_KEEP)
		return "it has OBJPOOL_DROPIN_KEEP";
	if (dropin_is_kept(name))
		return "it is in the keep parameter";
	if (dropin_is_shared(name))
		return "its handle is known to reach other modules";
	if (flags & SLAB_ACCOUNT)
		return "it is charged to cgroups";
	if (flags & (SLAB_CACHE_DMA | SLAB_CACHE_DMA32))
		return "it needs a DMA zone";
	if (args->useroffset || args->usersize)
		return "it has usercopy bounds";
	if (IS_ENABLED(CONFIG_DEBUG_KMEMLEAK) && (flags & SLAB_NOLEAKTRACE))
		return "it hides from kmemleak";
	if (flags & ~SLAB_HONOURED)
		return "it has a flag that only slab implements";
	if (!size || size > OBJPOOL_MAX_SIZE)
		return "objpool has no such size";
	if (args->align > PAGE_SIZE || (args->align && !is_power_of_2(args->align)))
		return "objpool has no such alignment";
	return NULL;
}

static int construct(void *obj, void *data, gfp_t gfp)
{
	struct dropin_cache *cache = data;

	cache->ctor(obj);
	return 0;
}

static void release(struct dropin_cache *cache)
{
	objpool_cache_destroy(cache->pool);
	kmem_cache_destroy(cache->spill);
	kfree(cache->name);
	kfree(cache);
}

/* Slab gets a copy of @args because it writes to them. */
static struct kmem_cache *create_spill(const char *name, unsigned int size,
				       struct kmem_cache_args args, slab_flags_t flags)
{
	char *spill_name = kasprintf(GFP_KERNEL, "%s-spill", name);
	struct kmem_cache *spill;

	if (!spill_name)
		return NULL;
	spill = __kmem_cache_create_args(spill_name, size, &args, flags & ~SLAB_PANIC);
	kfree(spill_name);
	return spill;
}

/* A free pointer offset needs no care: objpool's link is outside such objects. */
static struct dropin_cache *create_moved(const char *name, unsigned int size,
					 const struct kmem_cache_args *args, slab_flags_t flags,
					 const void *caller)
{
	struct dropin_cache *cache = kzalloc(sizeof(*cache), GFP_KERNEL);
	struct objpool_cache_args pool_args = {
		.align = args->align,
		.flags = (flags & SLAB_HWCACHE_ALIGN ? OBJPOOL_HWCACHE_ALIGN : 0) |
			 (flags & SLAB_TYPESAFE_BY_RCU ? OBJPOOL_TYPESAFE_BY_RCU : 0) |
			 (flags & SLAB_RECLAIM_ACCOUNT ? OBJPOOL_RECLAIMABLE : 0) |
			 (flags & SLAB_CHECKED ? OBJPOOL_DEBUG : 0),
		.ctor = args->ctor ? construct : NULL,
		.data = cache,
	};

	if (!cache)
		return NULL;
	cache->ctor = args->ctor;
	cache->name = kstrdup(name, GFP_KERNEL);
	if (cache->name)
		cache->pool = __objpool_cache_create(name, size, &pool_args, caller);
	if (cache->pool)
		cache->spill = create_spill(name, size, *args, flags);
	if (cache->spill)
		return cache;
	release(cache);
	return NULL;
}

/* Slab has the last word, so a failure is the kernel's own, SLAB_PANIC included. */
static struct kmem_cache *create(const char *name, unsigned int size,
				 struct kmem_cache_args *args, slab_flags_t flags,
				 const void *caller)
{
	const char *reason = reason_to_stay(name, size, args, flags);
	struct dropin_cache *cache = reason ? NULL : create_moved(name, size, args, flags, caller);

	if (cache)
		return to_handle(cache);
	pr_info("%s stays on slab: %s\n", name, reason ?: "objpool could not make it");
	return __kmem_cache_create_args(name, size, args, flags & ~OBJPOOL_DROPIN_KEEP);
}

#if DROPIN_SINCE(6, 12)
struct kmem_cache *objpool_dropin_create_args(const char *name, unsigned int size,
					      struct kmem_cache_args *args, slab_flags_t flags)
{
	return create(name, size, args, flags, (void *)_RET_IP_);
}
EXPORT_SYMBOL_GPL(objpool_dropin_create_args);
#else
struct kmem_cache *objpool_dropin_create_usercopy(const char *name, unsigned int size,
						  unsigned int align, slab_flags_t flags,
						  unsigned int useroffset, unsigned int usersize,
						  void (*ctor)(void *))
{
	struct kmem_cache_args args = {
		.align = align,
		.useroffset = useroffset,
		.usersize = usersize,
		.ctor = ctor,
	};

	return create(name, size, &args, flags, (void *)_RET_IP_);
}
EXPORT_SYMBOL_GPL(objpool_dropin_create_usercopy);

struct kmem_cache *objpool_dropin_create(const char *name, unsigned int size, unsigned int align,
					 slab_flags_t flags, void (*ctor)(void *))
{
	struct kmem_cache_args args = { .align = align, .ctor = ctor };

	return create(name, size, &args, flags, (void *)_RET_IP_);
}
EXPORT_SYMBOL_GPL(objpool_dropin_create);
#endif

void objpool_dropin_destroy(struct kmem_cache *handle)
{
	if (!is_dropin(handle)) {
		kmem_cache_destroy(handle);
		return;
	}
	/* The newest slab waits for kfree_rcu() and for call_rcu(), and modules count on it. */
	objpool_dropin_rcu_barrier();
	release(to_dropin(handle));
}
EXPORT_SYMBOL_GPL(objpool_dropin_destroy);

/* Like slab, returns 0 if no page is left. */
int objpool_dropin_shrink(struct kmem_cache *handle)
{
	struct dropin_cache *cache = to_dropin(handle);
	struct objpool_stats stats;

	if (!is_dropin(handle))
		return kmem_cache_shrink(handle);
	objpool_cache_shrink(cache->pool);
	objpool_cache_get_stats(cache->pool, &stats);
	return (READ_ONCE(cache->spilled) && kmem_cache_shrink(cache->spill)) || stats.pages;
}
EXPORT_SYMBOL_GPL(objpool_dropin_shrink);

unsigned int objpool_dropin_size(struct kmem_cache *handle)
{
	if (!is_dropin(handle))
		return kmem_cache_size(handle);
	return objpool_cache_size(to_dropin(handle)->pool);
}
EXPORT_SYMBOL_GPL(objpool_dropin_size);
