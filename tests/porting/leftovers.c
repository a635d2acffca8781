// SPDX-License-Identifier: GPL-2.0

/* The rule must report each line that ends in a comment, with those words, and no other line. */

#include "objects.h"

void slab_calls(struct device_state *dev, struct request *request, struct reply *reply,
		const struct note *note, struct point *point)
{
	kfree(request);					/* kfree() */
	kfree(dev->current_request);			/* kfree() */
	kfree(request->payload);			/* kfree() */
	kfree(reply);					/* kfree() */
	kfree(note);					/* kfree() */
	kfree(point);					/* kfree() */
	kvfree(request);				/* kvfree() */
	kfree_sensitive(request);			/* kfree_sensitive() */
	dev->payload = krealloc(request, 200, 0);	/* krealloc() */
	reply->status = ksize(reply);			/* ksize() */
	kfree_rcu(request, rcu);			/* kfree_rcu() */
	kmem_cache_free(dev->slab, request);		/* kmem_cache_free() */
	mempool_free(request, dev->pool);		/* mempool_free() */
}

int untyped(struct objpool_cache *cache, bool fail)
{
	void *buffer = objpool_cache_alloc(cache, GFP_KERNEL);

	if (fail) {
		kfree(buffer);				/* kfree() */
		return -EIO;
	}
	objpool_cache_free(cache, buffer);
	buffer = kmalloc(8, GFP_KERNEL);
	kfree(buffer);
	return 0;
}

int scoped(struct device_state *dev, struct objpool_cache *cache)
{
	struct request *request __free(kfree) = new_request(dev, 8);	/* __free(kfree) */
	void *buffer __free(kfree) = objpool_cache_alloc(cache, GFP_KERNEL);	/* __free(kfree) */
	char *text __free(kfree) = kmalloc(8, GFP_KERNEL);

	return request && buffer && text;
}

void mempools(struct device_state *dev, struct objpool_cache *cache)
{
	dev->pool = mempool_create_slab_pool(16, cache);		/* mempool over */
	mempool_init_slab_pool(&dev->embedded, 16, dev->requests);	/* mempool over */
	mempool_create(16, mempool_alloc_slab, mempool_free_slab, cache);	/* mempool over */
	dev->pool = mempool_create_slab_pool(16, dev->slab);
}

void swapped(struct device_state *dev, void *object)
{
	objpool_cache_free(object, dev->requests);	/* comes first */
	objpool_heap_free(object, dev->heap, 8);	/* comes first */
	objpool_cache_free(dev->requests, object);
}

void correct(struct device_state *dev, struct request *request)
{
	kfree(request->name);
	kfree(dev->payload);
	objpool_heap_free(dev->heap, request->payload, 8);
	objpool_cache_free_rcu(dev->requests, request, rcu);
	kfree(dev);
}
