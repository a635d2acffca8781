// SPDX-License-Identifier: GPL-2.0
/*
 * The replacements for slab's free functions. An object goes to this CPU's magazine, else to the
 * shared cache if it may be cached, else to slab.
 */
#include "internal.h"

#include <linux/mm.h>

static __always_inline bool free_to_magazine(struct objpool_cache *cache,
					     struct kmem_cache *handle, void *obj)
{
	__objpool_check_locks(cache, obj);
	return objpool_push_slab_object(cache, handle, obj);
}

/* Return false if the caller is to pass @obj on to slab. NULL is ignored. */
static __always_inline bool free_to_cache(struct objpool_cache *cache, struct kmem_cache *handle,
					  void *obj, unsigned long ip)
{
	return !obj || free_to_magazine(cache, handle, obj) || objpool_shared_free(cache, obj, ip);
}

static noinline void free_slow(struct kmem_cache *handle, void *obj, unsigned long ip)
{
	struct objpool_cache *cache = dropin_find(handle);

	if (!cache || !free_to_cache(cache, handle, obj, ip))
		kmem_cache_free(handle, obj);
}

/* The fast path of a free that names its kmem_cache. With only tail calls, it needs no frame. */
static __always_inline void free_named(struct kmem_cache *handle, void *obj)
{
	if (likely(dropin_in_own_slot(handle))) {
		if (likely(obj) && likely(free_to_magazine(dropin_slot_cache(handle), handle, obj)))
			return;
	} else if (likely(!dropin_may_have(handle))) {
		/* No cache is in front of this kmem_cache. */
		kmem_cache_free(handle, obj);
		return;
	}
	free_slow(handle, obj, _RET_IP_);
}

notrace void objpool_dropin_free(struct kmem_cache *handle, void *obj)
{
	free_named(handle, obj);
}
EXPORT_SYMBOL_GPL(objpool_dropin_free);

notrace void objpool_dropin_mempool_free(void *obj, void *handle)
{
	free_named(handle, obj);
}
EXPORT_SYMBOL_GPL(objpool_dropin_mempool_free);

/* The shared cache that @obj belongs to, or NULL. @obj may be anything that kvfree() takes. */
static __always_inline struct objpool_cache *cache_of(const void *obj)
{
	struct kmem_cache *owner;
	struct folio *folio;

	if (!objpool_is_linear(obj))
		return NULL;
	owner = objpool_slub_owner_of(obj, &folio);
	/* If the page is not a slab, @owner is only whatever the page has in that word. */
	if (!dropin_may_have(owner) || !folio_test_slab(folio))
		return NULL;
	return dropin_find(owner);
}

/* A free that names only the object. Return false if the caller is to pass @obj on to slab. */
static __always_inline bool free_unnamed(const void *obj, unsigned long ip)
{
	struct objpool_cache *cache = cache_of(obj);

	return cache && free_to_cache(cache, cache->args.data, (void *)obj, ip);
}

static noinline void kfree_slow(const void *obj, unsigned long ip)
{
	if (!free_unnamed(obj, ip))
		kfree(obj);
}

/*
 * Every kfree() of the module comes here, and most are of kmalloc() objects. So rule those out with
 * the cheapest test, and leave the exact one to kfree_slow().
 */
notrace void objpool_dropin_kfree(const void *obj)
{
	struct folio *folio;

	if (likely(ZERO_OR_NULL_PTR(obj) || !dropin_may_have(objpool_slub_owner_of(obj, &folio))))
		kfree(obj);
	else
		kfree_slow(obj, _RET_IP_);
}
EXPORT_SYMBOL_GPL(objpool_dropin_kfree);

void objpool_dropin_kvfree(const void *obj)
{
	if (!free_unnamed(obj, _RET_IP_))
		kvfree(obj);
}
EXPORT_SYMBOL_GPL(objpool_dropin_kvfree);

/*
 * Offer each object to its shared cache. The objects that are left go to slab in runs, and not one
 * by one, so that slab's bulk free keeps its advantage.
 */
void objpool_dropin_free_bulk(struct kmem_cache *handle, size_t n, void **objs)
{
	struct objpool_cache *cache = objpool_dropin_cache(handle);
	size_t start = 0;

	/*
	 * kfree_bulk() passes no handle, so each object's cache is looked up. @start is the first
	 * object of the current run for slab.
	 */
	for (size_t i = 0; (cache || !handle) && i < n; i++) {
		if (objs[i] && !(cache ? free_to_cache(cache, handle, objs[i], _RET_IP_) :
					 free_unnamed(objs[i], _RET_IP_)))
			continue;
		if (start < i)
			kmem_cache_free_bulk(handle, i - start, objs + start);
		start = i + 1;
	}
	if (start < n)
		kmem_cache_free_bulk(handle, n - start, objs + start);
}
EXPORT_SYMBOL_GPL(objpool_dropin_free_bulk);

/*
 * The frees below always go to slab, which wipes the object or waits for a grace period. We only
 * check and count them. Return false for a double free, which must not reach slab.
 */
static __always_inline bool may_pass(const void *obj, unsigned long ip)
{
	struct objpool_cache *cache = cache_of(obj);

	return !cache || objpool_shared_pass_free(cache, (void *)obj, ip);
}

void objpool_dropin_kfree_sensitive(const void *obj)
{
	if (may_pass(obj, _RET_IP_))
		kfree_sensitive(obj);
}
EXPORT_SYMBOL_GPL(objpool_dropin_kfree_sensitive);

#ifdef __OBJPOOL_DROPIN_TINY_RCU
void objpool_dropin_call_rcu(struct rcu_head *head, rcu_callback_t func)
{
	/*
	 * Every call_rcu() of the module comes here. Only an offset in @func makes it a
	 * kfree_rcu().
	 */
	if (!__is_kvfree_rcu_offset((unsigned long)func) ||
	    may_pass((void *)head - (unsigned long)func, _RET_IP_))
		call_rcu(head, func);
}
EXPORT_SYMBOL_GPL(objpool_dropin_call_rcu);
#else
void objpool_dropin_kvfree_call_rcu(struct dropin_rcu_head *head, dropin_rcu_arg_t arg)
{
	if (may_pass(dropin_rcu_object(head, arg), _RET_IP_))
		kvfree_call_rcu(head, arg);
}
EXPORT_SYMBOL_GPL(objpool_dropin_kvfree_call_rcu);
#endif
