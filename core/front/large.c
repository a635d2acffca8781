// SPDX-License-Identifier: GPL-2.0
/* A heap's large objects, which are kvmalloc()'s. The heap's own cache counts them. */

#include "front.h"

static size_t rounded(size_t size)
{
	return kmalloc_size_roundup(size) ?: size;
}

static bool is_debug(const struct objpool_heap *heap)
{
	return heap->own->args.flags & OBJPOOL_DEBUG;
}

static bool charge_large(struct objpool_heap *heap, size_t size, gfp_t gfp)
{
	struct objpool_quota *quota = &heap->bytes;
	size_t bytes = rounded(size);
	unsigned int waited = 0;
	unsigned long flags;
	int err;

	if (!quota->limit)
		return true;
	do {
		flags = objpool_lock(&quota->lock);
		err = objpool_limit_admit_fully(heap->own, bytes, &flags);
		if (!err)
			objpool_quota_add(quota, bytes);
		objpool_unlock(&quota->lock, flags);
		objpool_limit_run_pending(heap->own);
	} while (err == -EAGAIN &&
		 objpool_recall_wait(quota, gfpflags_allow_blocking(gfp), &waited));
	return !err;
}

static void uncharge_large(struct objpool_heap *heap, size_t size)
{
	unsigned long flags;

	if (!heap->bytes.limit)
		return;
	flags = objpool_lock(&heap->bytes.lock);
	objpool_quota_add(&heap->bytes, -rounded(size));
	objpool_unlock(&heap->bytes.lock, flags);
}

/* Record the @size of a large object, or with 0 forget it. Return the size that it had. */
static long record_size(struct objpool_heap *heap, void *obj, size_t size)
{
	unsigned long flags;
	void *old;

	xa_lock_irqsave(&heap->sizes, flags);
	old = __xa_store(&heap->sizes, (unsigned long)obj, size ? xa_mk_value(size) : NULL,
			 GFP_ATOMIC | __GFP_NOMEMALLOC | __GFP_NOWARN);
	xa_unlock_irqrestore(&heap->sizes, flags);
	return xa_err(old) ?: xa_to_value(old);
}

/* In debug mode, the size of @obj if that is a live large object. Else 0. */
size_t objpool_large_size(struct objpool_heap *heap, void *obj)
{
	/* Others come and go, but a live one keeps the array from being empty. */
	if (data_race(xa_empty(&heap->sizes)))
		return 0;
	return xa_to_value(xa_load(&heap->sizes, (unsigned long)obj));
}

static void *kvmalloc_for(const struct objpool_account *account, size_t size, gfp_t gfp)
{
	struct mem_cgroup *memcg = objpool_account_begin(account, &gfp);
	void *obj = kvmalloc(size, gfp);

	objpool_account_end(account, memcg);
	return obj;
}

static void *get_large(struct objpool_heap *heap, size_t size, gfp_t gfp)
{
	void *obj = size > INT_MAX ? NULL :
		    kvmalloc_for(heap->own->account, size, gfp & ~__GFP_ACCOUNT);

	while (obj && is_debug(heap) && record_size(heap, obj, size) < 0) {
		if (!(gfp & __GFP_NOFAIL) || !gfpflags_allow_blocking(gfp)) {
			kvfree(obj);
			return NULL;
		}
		schedule_timeout_uninterruptible(1);
	}
	return obj;
}

void *objpool_large_alloc(struct objpool_heap *heap, size_t size, gfp_t gfp)
{
	struct objpool_counts *counts = &heap->own->counts;
	void *obj = NULL;

	if (objpool_gfp_ok(heap->own, gfp) && __objpool_may_grow(gfp) && objpool_allow_spin() &&
	    charge_large(heap, size, gfp)) {
		obj = get_large(heap, size, gfp);
		if (!obj)
			uncharge_large(heap, size);
	}
	if (!obj) {
		objpool_count_failures(counts, 1);
		return NULL;
	}
	objpool_count_allocs(counts, 1);
	atomic_long_inc(&counts->large);
	atomic_long_add(rounded(size), &counts->large_bytes);
	return obj;
}

static struct objpool_track *track_in(struct objpool_cache *cache, void *obj)
{
	struct objpool_slab *slab;

	slab = cache->args.flags & OBJPOOL_DEBUG ? objpool_slab_in(cache, obj) : NULL;
	return slab ? objpool_track_of(slab, obj) : NULL;
}

void objpool_large_free(struct objpool_heap *heap, void *obj, size_t size, unsigned long ip)
{
	struct objpool_cache *owner = objpool_cache_of(obj);

	if (owner) {
		objpool_report(&heap->own->log, track_in(owner, obj), ip,
			       "wrong size in the free of %p: %zu, but it belongs to %s",
			       obj, size, owner->log.name);
	} else if (is_debug(heap) && record_size(heap, obj, 0) <= 0) {
		objpool_report(&heap->own->log, NULL, ip,
			       "free of %p, which is not a live large object", obj);
	} else {
		objpool_count_frees(&heap->own->counts, 1);
		atomic_long_dec(&heap->own->counts.large);
		atomic_long_sub(rounded(size), &heap->own->counts.large_bytes);
		kvfree(obj);
		uncharge_large(heap, size);
	}
}
