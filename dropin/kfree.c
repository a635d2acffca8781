// SPDX-License-Identifier: GPL-2.0
/* Calls that name only the object. Slab takes a cache's objects in all of them. */
#include "internal.h"

#include <linux/minmax.h>
#include <linux/mm.h>

/* Returns false if @obj is the kernel's. */
static bool free_ours(const void *obj)
{
	struct objpool_cache *pool = objpool_cache_of(obj);

	if (pool)
		objpool_cache_free(pool, (void *)obj);
	return pool;
}

/* Every kmalloc() of the module ends here, so slab's pages are told by the cheapest test. */
void objpool_dropin_kfree(const void *obj)
{
	if (ZERO_OR_NULL_PTR(obj))
		return;
	if (PageSlab(virt_to_head_page(obj)) || !free_ours(obj))
		kfree(obj);
}
EXPORT_SYMBOL_GPL(objpool_dropin_kfree);

void objpool_dropin_kfree_const(const void *obj)
{
	if (!free_ours(obj))
		kfree_const(obj);
}
EXPORT_SYMBOL_GPL(objpool_dropin_kfree_const);

void objpool_dropin_kvfree(const void *obj)
{
	if (!free_ours(obj))
		kvfree(obj);
}
EXPORT_SYMBOL_GPL(objpool_dropin_kvfree);

#if DROPIN_SINCE(6, 18)
void objpool_dropin_kfree_nolock(const void *obj)
{
	if (!free_ours(obj))
		kfree_nolock(obj);
}
EXPORT_SYMBOL_GPL(objpool_dropin_kfree_nolock);
#endif

#if DROPIN_SINCE(7, 3)
void objpool_dropin_kvfree_atomic(const void *obj)
{
	if (!free_ours(obj))
		kvfree_atomic(obj);
}
EXPORT_SYMBOL_GPL(objpool_dropin_kvfree_atomic);
#endif

void objpool_dropin_kfree_sensitive(const void *obj)
{
	struct objpool_cache *pool = objpool_cache_of(obj);

	if (pool)
		objpool_dropin_kvfree_sensitive(obj, objpool_cache_size(pool));
	else
		kfree_sensitive(obj);
}
EXPORT_SYMBOL_GPL(objpool_dropin_kfree_sensitive);

void objpool_dropin_kvfree_sensitive(const void *obj, size_t len)
{
	struct objpool_cache *pool = objpool_cache_of(obj);

	if (pool) {
		memzero_explicit((void *)obj, len);
		objpool_cache_free(pool, (void *)obj);
	} else {
		kvfree_sensitive(obj, len);
	}
}
EXPORT_SYMBOL_GPL(objpool_dropin_kvfree_sensitive);

size_t objpool_dropin_ksize(const void *obj)
{
	struct objpool_cache *pool = objpool_cache_of(obj);

	return pool ? objpool_cache_size(pool) : ksize(obj);
}
EXPORT_SYMBOL_GPL(objpool_dropin_ksize);

/* Returns false if @obj must move to have this size, alignment and node. */
static bool resize(struct objpool_cache *pool, const void *obj, size_t size, gfp_t gfp,
		   unsigned long align, int node)
{
	size_t room = objpool_cache_size(pool);

	if (!size || size > room || !IS_ALIGNED((unsigned long)obj, align))
		return false;
	if ((gfp & __GFP_THISNODE) && node != NUMA_NO_NODE &&
	    node != page_to_nid(virt_to_page(obj)))
		return false;
	if (want_init_on_alloc(gfp))
		memset((void *)obj + size, 0, room - size);
	return true;
}

/* @to is NULL if there was no memory, and ZERO_SIZE_PTR for a size of 0. */
static void *move(struct objpool_cache *pool, const void *obj, void *to, size_t size)
{
	if (!to)
		return NULL;
	if (size)
		memcpy(to, obj, min(size, objpool_cache_size(pool)));
	objpool_cache_free(pool, (void *)obj);
	return to;
}

void *objpool_dropin_krealloc(const void *obj, KREALLOC_PARAMS)
{
	struct objpool_cache *pool = objpool_cache_of(obj);

	if (!pool)
		return slab_krealloc(obj, KREALLOC_ARGS);
	if (resize(pool, obj, size, gfp, KREALLOC_PLACE))
		return (void *)obj;
	return move(pool, obj, slab_krealloc(NULL, KREALLOC_ARGS), size);
}
EXPORT_SYMBOL_GPL(objpool_dropin_krealloc);

#if DROPIN_SINCE(6, 12)
void *objpool_dropin_kvrealloc(const void *obj, KREALLOC_PARAMS)
{
	struct objpool_cache *pool = objpool_cache_of(obj);

	if (!pool)
		return slab_kvrealloc(obj, KREALLOC_ARGS);
	if (resize(pool, obj, size, gfp, KREALLOC_PLACE))
		return (void *)obj;
	return move(pool, obj, slab_kvrealloc(NULL, KREALLOC_ARGS), size);
}
#else
void *objpool_dropin_kvrealloc(const void *obj, size_t old_size, size_t size, gfp_t gfp)
{
	struct objpool_cache *pool = objpool_cache_of(obj);

	if (!pool || size <= old_size)
		return slab_kvrealloc(obj, old_size, size, gfp);
	return move(pool, obj, kvmalloc(size, gfp), old_size);
}
#endif
EXPORT_SYMBOL_GPL(objpool_dropin_kvrealloc);

#if DROPIN_SINCE(6, 12)
/* Too late to take the object from slab, which would charge our whole page as a large kmalloc. */
bool objpool_dropin_charge(void *obj, gfp_t gfp)
{
	if (!objpool_cache_of(obj))
		return kmem_cache_charge(obj, gfp);
	pr_warn_once("%ps cannot charge an objpool object: put its cache in the keep parameter\n",
		     __builtin_return_address(0));
	return true;
}
EXPORT_SYMBOL_GPL(objpool_dropin_charge);
#endif
