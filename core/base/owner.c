// SPDX-License-Identifier: GPL-2.0
/* A slab's head page points to its descriptor. */

#include <linux/uaccess.h>

#include "../cache.h"

void objpool_owner_set(struct page *page, struct objpool_slab *slab)
{
	set_page_private(page, (unsigned long)slab);
}

void objpool_owner_clear(struct page *page)
{
	set_page_private(page, 0);
}

/* The slab that holds @addr, which may be any address at all. */
struct objpool_slab *objpool_slab_find(const void *addr)
{
	struct objpool_slab *slab;
	unsigned long seal;

	if (!virt_addr_valid(addr))
		return NULL;
	slab = objpool_slab_of(addr);
	if (!slab || !virt_addr_valid(slab) || get_kernel_nofault(seal, &slab->seal))
		return NULL;
	return seal == ((unsigned long)virt_to_head_page(addr) ^ OBJPOOL_SEAL) ? slab : NULL;
}

struct objpool_cache *objpool_cache_of(const void *addr)
{
	struct objpool_slab *slab = objpool_slab_find(addr);

	return slab ? slab->cache : NULL;
}
EXPORT_SYMBOL_GPL(objpool_cache_of);

void *objpool_object_of(const void *addr)
{
	struct objpool_slab *slab = objpool_slab_find(addr);

	return slab ? objpool_object(slab, (addr - slab->base) / slab->cache->layout.stride) : NULL;
}
EXPORT_SYMBOL_GPL(objpool_object_of);
