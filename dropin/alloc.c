// SPDX-License-Identifier: GPL-2.0
/* The replacements for kmem_cache_alloc() in all its forms, and the slow path of alloc.h. */
#include "alloc.h"

/* Count a call that slab has failed, and return its NULL. */
noinline void *dropin_count_failure(struct objpool_cache *cache, unsigned long ip)
{
	void *none = NULL;

	objpool_shared_note_allocs(cache, 0, NULL, ip);
	/* If gcc knew the result, each caller would get a stack slot and no tail call. */
	OPTIMIZER_HIDE_VAR(none);
	return none;
}

noinline void *dropin_alloc_slow(struct objpool_cache *cache, gfp_t gfp, size_t size,
				 struct list_lru *lru, int node, unsigned long ip)
{
	void *obj;
	int err;

	err = objpool_shared_alloc(cache, gfp, node, 1, &obj, ip);
	if (err != -EAGAIN) {
		/* Slab has not seen this call, so its tracepoint is ours to fire. */
		obj = err ? NULL : obj;
		if (size)
			trace_kmalloc(ip, obj, size, cache->layout.stride, gfp, node);
		else
			trace_kmem_cache_alloc(ip, obj, dropin_handle_of(cache), gfp, node);
		return obj;
	}
	dropin_table_notice_direct(cache);
	obj = dropin_from_slab((struct dropin_call){
		dropin_handle_of(cache), gfp, node, lru, .is_kmalloc = size, .size = size
	});
	objpool_shared_note_allocs(cache, !!obj, &obj, ip);
	return obj;
}

notrace void *dropin_alloc(struct kmem_cache *handle, gfp_t gfp)
{
	return dropin_allocate((struct dropin_call){ handle, gfp, NUMA_NO_NODE });
}

notrace void *dropin_alloc_lru(struct kmem_cache *handle, struct list_lru *lru, gfp_t gfp)
{
	return dropin_allocate((struct dropin_call){ handle, gfp, NUMA_NO_NODE, lru });
}

notrace void *dropin_alloc_node(struct kmem_cache *handle, gfp_t gfp, int node)
{
	return dropin_allocate((struct dropin_call){ handle, gfp, node });
}

dropin_bulk_t dropin_alloc_bulk(struct kmem_cache *handle, gfp_t gfp, size_t n, void **objs)
{
	struct objpool_cache *cache = n ? objpool_shared_cache_of(handle) : NULL;
	int err = -EAGAIN;
	bool done;

	if (cache)
		err = objpool_shared_alloc(cache, gfp, NUMA_NO_NODE, n, objs, _RET_IP_);
	if (err != -EAGAIN)
		return err ? 0 : n;
	done = NOPROF(kmem_cache_alloc_bulk)(handle, gfp, n, objs);
	if (cache) {
		dropin_table_notice_direct(cache);
		objpool_shared_note_allocs(cache, done ? n : 0, objs, _RET_IP_);
	}
	return done ? n : 0;
}
