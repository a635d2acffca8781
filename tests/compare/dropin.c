// SPDX-License-Identifier: GPL-2.0
/* The header's side: slab's caches once more. Kbuild compiles this file with the drop-in header. */

#include "kmem_cache.h"

const struct pool_ops *dropin_ops(unsigned int traits)
{
	return traits & (TRAIT_LIMIT | TRAIT_FIXED | TRAIT_HEAP) ? NULL : &cache_ops;
}
