// SPDX-License-Identifier: GPL-2.0

/* Where the objects come from. Their frees are in another file, as they often are. */

#include "objects.h"

DEFINE_OBJPOOL_TYPE(point, struct point, NULL, NULL)

struct request *new_request(struct device_state *dev, size_t size)
{
	struct request *request = objpool_cache_zalloc(dev->requests, GFP_KERNEL);

	request->payload = objpool_heap_alloc(dev->heap, size, GFP_KERNEL);
	request->name = kstrdup("request", GFP_KERNEL);
	dev->payload = kmalloc(size, GFP_KERNEL);
	return request;
}

struct note *new_note(struct objpool_cache *cache)
{
	return objpool_cache_alloc_node(cache, GFP_KERNEL, 0);
}

struct objpool_cache *make_replies(void)
{
	return OBJPOOL_CACHE(reply, NULL);
}

void draw(struct objpool_cache *points)
{
	struct point *point = point_new(points, GFP_KERNEL);

	point->x = 1;
}
