// SPDX-License-Identifier: GPL-2.0
/*
 * The replacements for the calls on a mempool. The mempool stays the kernel's, with its reserve. It
 * calls our functions for its objects, because those that the module made it with were renamed.
 *
 * While all is well, a mempool only calls such a function. So if the function is ours we skip the
 * mempool, and save its indirect call.
 */
#include "alloc.h"
#include "free.h"

notrace void *dropin_mempool_alloc_slab(gfp_t gfp, void *handle)
{
	return dropin_allocate((struct dropin_call){ handle, gfp, NUMA_NO_NODE });
}

notrace void dropin_mempool_free_slab(void *obj, void *handle)
{
	dropin_free_named(handle, obj);
}

notrace void dropin_mempool_kfree(void *obj, void *size)
{
	dropin_free_unnamed(obj);
}

notrace void *dropin_mempool_alloc(mempool_t *pool, gfp_t gfp)
{
	struct objpool_cache *cache;
	void *obj;

	if (pool->alloc == dropin_mempool_alloc_slab && !trace_kmem_cache_alloc_enabled() &&
	    dropin_route(pool->pool_data, &cache) == DROPIN_SERVE &&
	    likely(dropin_take(cache, gfp, NUMA_NO_NODE, &obj)))
		return obj;
	return NOPROF(mempool_alloc)(pool, gfp);
}

notrace void dropin_mempool_free(void *obj, mempool_t *pool)
{
	int reserve;

	if (pool->free != dropin_mempool_free_slab || unlikely(!obj))
		return mempool_free(obj, pool);
	/*
	 * If the object was taken from the reserve, we must see that the reserve lacks one. Or the
	 * object would go to a magazine, and a task that waits for the reserve would never get it.
	 * Pairs with the smp_wmb() in the kernel's mempool_alloc(): mempool-short.litmus.
	 */
	smp_rmb();
	reserve = READ_ONCE(pool->min_nr);
	/* A mempool with no reserve may have waiters too, and knows what to do for them. */
	if (unlikely(READ_ONCE(pool->curr_nr) < reserve || !reserve))
		return mempool_free(obj, pool);
	dropin_free_named(pool->pool_data, obj);
}
