// SPDX-License-Identifier: GPL-2.0
/* The peer of most cells: a kmem_cache, or a mempool over one. */

#include "kmem_cache.h"

struct kmem_cache *matrix_create_slab(const struct matrix_pool *pool)
{
	return create_slab(pool);
}

/*
 * Not every kernel exports kvfree_rcu_barrier(), but from 6.12 on a destroy calls it. The cache
 * that is destroyed here gets merged with another, so it costs little.
 */
void matrix_await_kfree_rcu(struct matrix_pool *pool)
{
	kmem_cache_destroy(kmem_cache_create("matrix_barrier", MATRIX_SIZE, 0, 0, NULL));
}

const struct matrix_allocator matrix_slab = {
	"slab", MATRIX_SIZE, create, destroy, matrix_await_kfree_rcu, calls
};
