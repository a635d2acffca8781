// SPDX-License-Identifier: GPL-2.0
/* The loops for slab's interface once more. Kbuild compiles this file with the drop-in header. */

#include "kmem_cache.h"

const struct bench_allocator bench_dropin[] = {
	{ "dropin", slab_create, slab_destroy, &slab_loops, slab_bulk },
	{ "dropin_zalloc", slab_create, slab_destroy, &slab_zalloc_loops },
	{ "dropin_atomic", slab_create, slab_destroy, &slab_atomic_loops },
	{ "dropin_zalloc_atomic", slab_create, slab_destroy, &slab_zalloc_atomic_loops },
	{ "dropin_kfree", slab_create, slab_destroy, &slab_kfree_loops },
	{ "dropin_kfree_rcu", slab_create, slab_destroy, &slab_kfree_rcu_loops },
	{ "dropin_mempool", slab_pool_create, slab_pool_destroy, &mempool_loops },
	KMALLOC_ALLOCATORS("dropin_"),
	{}
};
