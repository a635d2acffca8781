// SPDX-License-Identifier: GPL-2.0
/* The header's side: slab's caches once more. Kbuild compiles this file with the drop-in header. */

#include "kmem_cache.h"

const struct pool_ops *dropin_ops(unsigned int traits)
{
	if (traits & TRAIT_HEAP)
		return &heap_ops;
	return traits & (TRAIT_LIMIT | TRAIT_FIXED) ? NULL : &cache_ops;
}
