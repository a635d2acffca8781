// SPDX-License-Identifier: GPL-2.0
/* A client's own functions over a kmem_cache: as a store has them, and as a mempool does. */

#include <linux/slab.h>

#include "objpool.h"
#include "matrix.h"

/* A caller may pass __GFP_HIGHMEM, of which slab would warn. */
static __always_inline void *alloc_object(struct kmem_cache *slab, gfp_t gfp)
{
	return kmem_cache_alloc(slab, gfp & ~__GFP_HIGHMEM);
}

void *matrix_client_alloc(gfp_t gfp, void *slab)
{
	return alloc_object(slab, gfp);
}

void matrix_client_free(void *obj, void *slab)
{
	kmem_cache_free(slab, obj);
}

static size_t get(void *slab, gfp_t gfp, size_t n, void **objs)
{
	size_t got = 0;

	while (got < n && (objs[got] = alloc_object(slab, gfp)))
		got++;
	return got;
}

static void put(void *slab, size_t n, void **objs)
{
	while (n--)
		kmem_cache_free(slab, *objs++);
}

const struct objpool_store matrix_store = { .get = get, .put = put };
const struct objpool_store matrix_atomic_store = { .get = get, .put = put, .atomic_put = true };
const struct objpool_store matrix_opaque_store = { .get = get, .put = put, .opaque = true };
