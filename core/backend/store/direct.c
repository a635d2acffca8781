// SPDX-License-Identifier: GPL-2.0
/* The calls on the store of a direct cache that backend/direct.h does not have inline. */

#include "../direct.h"
#include "store.h"

static noinline void *get_ready_made(struct objpool_cache *cache, gfp_t gfp, int node)
{
	void *obj;

	return objpool_store_get(cache, node, gfp, 1, &obj) ? obj : NULL;
}

/* A ready-made store zeroes by the same rules as we do. Of a client's store we cannot know that. */
void *__objpool_backend_get(struct objpool_cache *cache, gfp_t gfp, int node)
{
	if (objpool_has_client_store(cache))
		return objpool_store_get_from_client(cache, gfp);
	return get_ready_made(cache, gfp, node);
}

/* objpool_backend_get() for up to @n objects. Return how many. */
size_t objpool_backend_get_bulk(struct objpool_cache *cache, gfp_t gfp, size_t n, void **objs)
{
	size_t got = 0, more;

	do {
		more = min_t(size_t, n - got, OBJPOOL_GROW_BATCH);
		more = objpool_store_get(cache, NUMA_NO_NODE, gfp, more, objs + got);
		got += more;
	} while (more && got < n);

	for (size_t i = 0; objpool_has_client_store(cache) && i < got; i++)
		__objpool_zero_for(&cache->front, gfp, objs[i]);
	return got;
}

/* The objects have their keys. The caller may spin, and runs the pending work. */
static void send_out(struct objpool_cache *cache, size_t n, void **objs)
{
	objpool_store_put_outgoing(cache, n, objs);
	objpool_backend_trim_surplus(cache, OBJPOOL_OUTGOING_LIST);
}

/* Whether the store's put may be called here. If so, call objpool_mm_end() after it. */
static __always_inline bool begin_put(struct objpool_cache *cache)
{
	return cache->store.ops.atomic_put && objpool_mm_begin(false) == OBJPOOL_MM_HERE;
}

/* Give @n objects back that have their keys: now if this context may, and otherwise later. */
void objpool_backend_give_bulk(struct objpool_cache *cache, size_t n, void **objs)
{
	if (begin_put(cache)) {
		objpool_store_release(cache, n, objs);
		objpool_mm_end();
	} else {
		send_out(cache, n, objs);
	}
}

/* Give a live object back: now if this context may, and otherwise later. */
void objpool_backend_give(struct objpool_cache *cache, void *obj)
{
	if (begin_put(cache)) {
		objpool_store_put_back(cache, 1, &obj);
		objpool_mm_end();
	} else {
		objpool_store_write_keys(cache, 1, &obj, cache->front.key.secret);
		send_out(cache, 1, &obj);
	}
}
