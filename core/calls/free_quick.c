// SPDX-License-Identifier: GPL-2.0
/*
 * Where a free goes when it leaves the inline path.
 *
 * Some kinds of cache have their free gate closed for good, and some objects always fail the inline
 * path's tests. Each of those has a shortcut here, which is the inline path with another owner
 * check, or with a loan for the magazine. If a shortcut fails, the free goes on to free.c.
 */

#include "../cpu/cpu.h"
#include "../limit/limit.h"
#include "by_page.h"
#include "calls.h"
#include "double_free.h"

/* The slow flags that do not decide which shortcut a free takes. Each sees to these itself. */
#define SEEN_TO	(OBJPOOL_SLOW_SHORT | OBJPOOL_SLOW_RMB | OBJPOOL_SLOW_KEYLESS)

/* An object of another node has another mark than the magazine. */
static __always_inline bool free_remote(struct objpool_cache *cache,
					struct objpool_seat __percpu *const *gate, void *obj)
{
	int nid = objpool_marked_node(cache, obj);

	return nid != NUMA_NO_NODE &&
	       objpool_push_marked(cache, gate, obj, objpool_mark(cache, nid));
}

/* Near its limit, a cache has loans in place of magazines. A fixed pool always has. */
static __always_inline bool push_on_loan(struct objpool_cache *cache, void *obj, bool remote)
{
	/* The key comes first: once the object is on loan, another CPU may hand it out. */
	if (!__objpool_set_key(&cache->front.key, obj))
		return false;
	if (likely(objpool_loan_push(cache, obj, remote)))
		return true;
	__objpool_clear_key(&cache->front.key, obj);
	return false;
}

static __always_inline bool free_local_to_loan(struct objpool_cache *cache, void *obj)
{
	unsigned long mark = objpool_mark(cache, objpool_mem_node());

	return likely(__objpool_has_mark(&cache->front.marks, obj, mark)) &&
	       push_on_loan(cache, obj, false);
}

static __always_inline bool free_to_loan(struct objpool_cache *cache, void *obj)
{
	int nid = objpool_marked_node(cache, obj);

	return nid != NUMA_NO_NODE && push_on_loan(cache, obj, nid != objpool_mem_node());
}

/* Objects that have no mark need another owner check, or can have none. */
static __always_inline bool free_unmarked(struct objpool_cache *cache, void *obj)
{
	struct kmem_cache *slub = cache->backend.slub;

	if (slub)
		return likely(objpool_is_linear(obj)) && objpool_push_slab_object(cache, slub, obj);
	return cache->backend.unchecked &&
	       objpool_push_unmarked(cache, obj, NULL, false, !objpool_is_keyless(cache));
}

static __always_inline bool is_only_direct(unsigned int slow)
{
	return (slow & (OBJPOOL_SLOW_ON_FREE | OBJPOOL_SLOW_BY_PAGE)) == OBJPOOL_SLOW_DIRECT;
}

/* Take the shortcut of a cache with the @slow flags, if it has one and that takes @obj. */
static __always_inline bool free_quickly(struct objpool_cache *cache, unsigned int slow,
					 struct objpool_seat __percpu *const *gate, void *obj)
{
	if (likely(slow == OBJPOOL_SLOW_UNMARKED))
		return free_unmarked(cache, obj);
	if (objpool_only_needs_loan(slow))
		return free_to_loan(cache, obj);
	return !slow && free_remote(cache, gate, obj);
}

/* In a cache that has RCU frees, a double free may show only in the object's rcu_head. */
static __always_inline bool free_beside_rcu(struct objpool_cache *cache, unsigned int slow,
					    void *obj)
{
	return likely(!(slow & OBJPOOL_SLOW_ON_FREE) && !objpool_is_keyless(cache) &&
		      objpool_is_plainly_ours(cache, obj) &&
		      objpool_is_plainly_live(cache, obj, READ_ONCE(cache->rcu_offset))) &&
	       free_quickly(cache, slow & ~OBJPOOL_SLOW_RCU, &cache->gate.checked, obj);
}

static noinline void free_by_page(struct objpool_cache *cache, void *page, unsigned long ip)
{
	void *obj = objpool_page_from_caller(cache, page, ip);

	if (obj)
		objpool_free_sized(cache, obj, cache->layout.size, ip);
}

static noinline notrace void free_otherwise(struct objpool_cache *cache, void *obj,
					    unsigned int slow, unsigned long ip)
{
	if (unlikely(slow & OBJPOOL_SLOW_BY_PAGE))
		return free_by_page(cache, obj, ip);
	if (!(slow & OBJPOOL_SLOW_RCU ? free_beside_rcu(cache, slow, obj) :
					free_quickly(cache, slow, &cache->front.gates.free, obj)))
		objpool_free_sized(cache, obj, cache->layout.size, ip);
}

/* Only the commonest shortcuts are inline here, so that they need not save any registers. */
notrace void __objpool_cache_free(struct objpool_cache *cache, void *obj)
{
	unsigned int flags = objpool_slow(&cache->gate, UINT_MAX);
	unsigned int slow = flags & OBJPOOL_CLOSES_FREE & ~SEEN_TO;

	if (objpool_only_needs_loan(slow)) {
		if (likely(free_local_to_loan(cache, obj)))
			return;
	} else if (is_only_direct(flags)) {
		objpool_free_direct(cache, obj, flags, _RET_IP_);
		return;
	} else if (slow == OBJPOOL_SLOW_UNMARKED) {
		if (likely(free_unmarked(cache, obj)))
			return;
	}
	free_otherwise(cache, obj, slow, _RET_IP_);
}
EXPORT_SYMBOL_GPL(__objpool_cache_free);

/* Free @n objects. An @ip of 0 completes RCU frees, whose rcu_heads need no further look. */
noinline void objpool_free_many(struct objpool_cache *cache, size_t n, void **objs,
				unsigned long ip)
{
	struct objpool_seat __percpu *const *gate = ip ? &cache->front.gates.free :
							 &cache->gate.checked;
	unsigned int ignored = SEEN_TO | (ip ? 0 : OBJPOOL_SLOW_RCU);
	unsigned int slow = objpool_slow(&cache->gate, OBJPOOL_CLOSES_FREE & ~ignored);

	if (is_only_direct(slow)) {
		objpool_free_direct_bulk(cache, n, objs, ip);
		return;
	}
	if (unlikely(slow & OBJPOOL_SLOW_BY_PAGE)) {
		for (size_t i = 0; i < n; i++)
			if (objs[i])
				free_by_page(cache, objs[i], ip);
		return;
	}
	for (size_t done = 0; done < n;) {
		void *obj = objs[done++];

		if (obj && !free_quickly(cache, slow, gate, obj))
			objpool_free_sized(cache, obj, cache->layout.size, ip);
		/* That has made room in the magazine, so the next ones can be pushed in bulk. */
		if (!slow)
			done += objpool_push_bulk(cache, gate, n - done, objs + done);
	}
}

void objpool_cache_free_bulk(struct objpool_cache *cache, size_t n, void **objs)
{
	size_t done;

	for (size_t i = 0; IS_ENABLED(CONFIG_LOCKDEP) && i < n; i++)
		if (objs[i])
			__objpool_check_locks(cache, objs[i]);
	done = objpool_push_bulk(cache, &cache->front.gates.free, n, objs);
	if (unlikely(done < n))
		objpool_free_many(cache, n - done, objs + done, _RET_IP_);
}
EXPORT_SYMBOL_GPL(objpool_cache_free_bulk);
