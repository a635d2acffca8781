// SPDX-License-Identifier: GPL-2.0
/*
 * The replacements for kmalloc() and its relatives.
 *
 * Each of slab's ordinary kmalloc caches up to 2 KiB has a shared cache in front of it, which all
 * our clients use. The objects are slab's own, so ksize(), krealloc() and the bounds for usercopy
 * work as ever.
 *
 * Slab keeps some calls apart from the others, to make a use after free harder to exploit, and so
 * do we. A free goes by the object's own kmem_cache. Calls for buckets, for a cgroup's charge, for
 * DMA or for reclaimable memory use kmem_caches that have nothing in front. And if slab has several
 * copies of each size, we have one for each, and choose among them by slab's rule.
 */
#include "alloc.h"

#include <linux/module.h>

#define LARGEST		SZ_2K
#define STEP		8	/* all sizes of slab's are multiples of this */

/* For a size that is known only at run time. NULL where the call is for slab. */
static struct objpool_cache *caches[DROPIN_KMALLOC_COPIES][LARGEST / STEP] __ro_after_init;

/* With an index, UBSAN's check of the bounds would cost every call a stack frame. */
static __always_inline struct objpool_cache *cache_for(unsigned int copy, size_t size)
{
	struct objpool_cache **sizes = *(caches + copy);

	return *(sizes + (size - 1) / STEP);
}

/* The compiler knew the size, so the caller has chosen the kmem_cache. */
notrace void *dropin_kmalloc_cache(struct kmem_cache *handle, gfp_t gfp, size_t size)
{
	return dropin_allocate((struct dropin_call){
		handle, gfp, NUMA_NO_NODE, .is_kmalloc = true, .size = size
	});
}

notrace void *dropin_kmalloc_cache_node(struct kmem_cache *handle, gfp_t gfp, int node, size_t size)
{
	return dropin_allocate((struct dropin_call){
		handle, gfp, node, .is_kmalloc = true, .size = size
	});
}

/* An allocation of any @size, from @buckets if that is not NULL, for a caller at @ip. */
static __always_inline void *kmalloc_any(size_t size, void *buckets, kmalloc_token_t token,
					 gfp_t gfp, int node, unsigned long ip)
{
	struct objpool_cache *cache = NULL;

	/* With our own slow bits in this test, the compiler leaves out the next test of @gfp. */
	if (likely(size - 1 < LARGEST && !buckets &&
		   !(gfp & (KMALLOC_NOT_NORMAL_BITS | __OBJPOOL_GFP_SLOW))))
		cache = cache_for(dropin_kmalloc_copy(token, ip), size);
	if (likely(cache)) {
		if (!trace_kmalloc_enabled())
			return dropin_serve(cache, (struct dropin_call){
				.gfp = gfp, .node = node, .is_kmalloc = true, .size = size
			});
		/* As in dropin_pass_traced() */
		if (!dropin_only_counts(cache))
			return dropin_alloc_slow(cache, gfp, size, NULL, node, ip);
		objpool_count_allocs(cache, 1);
	}
	/* Slab's other functions would take us for the caller, and choose one copy for all. */
	return slab_kmalloc_track_caller(PASS_KMALLOC_PARAMS(size, buckets, token), gfp, node, ip);
}

notrace void *dropin_kmalloc(DECL_TOKEN_PARAMS(size, token), gfp_t gfp)
{
	return kmalloc_any(size, NULL, PASS_TOKEN_PARAM(token), gfp, NUMA_NO_NODE, _RET_IP_);
}

notrace void *dropin_kmalloc_node(DECL_KMALLOC_PARAMS(size, buckets, token), gfp_t gfp, int node)
{
	return kmalloc_any(size, PASS_BUCKET_PARAM(buckets), PASS_TOKEN_PARAM(token), gfp, node,
			   _RET_IP_);
}

notrace void *dropin_kmalloc_track_caller(DECL_KMALLOC_PARAMS(size, buckets, token), gfp_t gfp,
					  int node, unsigned long ip)
{
	return kmalloc_any(size, PASS_BUCKET_PARAM(buckets), PASS_TOKEN_PARAM(token), gfp, node,
			   ip);
}

notrace void *dropin_kvmalloc_node(DECL_KMALLOC_PARAMS(size, buckets, token),
				   DECL_ALIGN_PARAMS(align, gfp), int node)
{
	/* Up to a page, kvmalloc() is kmalloc() with the same mask. */
	if (likely(size <= PAGE_SIZE))
		return kmalloc_any(size, PASS_BUCKET_PARAM(buckets), PASS_TOKEN_PARAM(token), gfp,
				   node, _RET_IP_);
	return slab_kvmalloc_node(PASS_KMALLOC_PARAMS(size, buckets, token),
				  PASS_ALIGN_PARAMS(align, gfp), node);
}

static __always_inline void *duplicate(const void *from, size_t size, gfp_t gfp)
{
	void *to = kmalloc_any(size, NULL, __kmalloc_token(size), gfp, NUMA_NO_NODE, _RET_IP_);

	return to ? memcpy(to, from, size) : NULL;
}

void *dropin_kmemdup(const void *from, size_t size, gfp_t gfp)
{
	return duplicate(from, size, gfp);
}

char *dropin_kstrdup(const char *from, gfp_t gfp)
{
	size_t len = from ? strlen(from) : 0;
	char *to = from ? duplicate(from, len + 1, gfp) : NULL;

	/* The string may have grown since strlen(), and then its end was not copied. */
	if (to)
		to[len] = '\0';
	return to;
}

#ifdef __OBJPOOL_DROPIN_MEMPOOLS
notrace void *dropin_mempool_kmalloc(gfp_t gfp, void *size)
{
	return kmalloc_any((size_t)size, NULL, __kmalloc_token((size_t)size), gfp, NUMA_NO_NODE,
			   _RET_IP_);
}
#endif

/* Put a shared cache in front of @handle, unless that is to stay slab's alone. */
static int __init put_in_front(struct kmem_cache *handle)
{
	unsigned int size = kmem_cache_size(handle);
	struct objpool_cache *cache;
	char name[24];

	/* As in /proc/slabinfo, but the copies of a size share its name. */
	snprintf(name, sizeof(name), size < SZ_1K ? "kmalloc-%u" : "kmalloc-%uk",
		 size < SZ_1K ? size : size / SZ_1K);
	if (dropin_is_kept(name))
		return 0;
	cache = objpool_shared_create(name, handle, OBJPOOL_SHARED_KMALLOC, THIS_MODULE);
	/* A sanitizer or slub_debug checks each object, so the cache could only count calls. */
	if (cache && objpool_is_direct(cache)) {
		objpool_cache_destroy(cache);
		return 0;
	}
	return dropin_table_add(cache) ? 0 : -ENOMEM;
}

/* After a failure, dropin_end_all() destroys the caches that have been made. */
int __init dropin_kmalloc_init(void)
{
	/* As for a module's own caches, objpool's debug mode leaves every call to slab. */
	if (objpool_debug_is_on())
		return 0;

	for (int copy = 0; copy < DROPIN_KMALLOC_COPIES; copy++) {
		struct kmem_cache *handle = NULL;

		for (size_t size = STEP; size <= LARGEST; size += STEP) {
			if (!handle || size > kmem_cache_size(handle)) {
				int index = __kmalloc_index(kmalloc_size_roundup(size), false), err;

				handle = kmalloc_caches[KMALLOC_NORMAL + copy][index];
				err = put_in_front(handle);
				if (err)
					return err;
			}
			caches[copy][(size - 1) / STEP] = objpool_shared_cache_of(handle);
		}
	}
	return 0;
}
