/* SPDX-License-Identifier: GPL-2.0 */
/* Giving a CPU its magazine and its loan. */
#ifndef OBJPOOL_EQUIP_H
#define OBJPOOL_EQUIP_H

#include "../cache.h"

enum { OBJPOOL_BARE, OBJPOOL_WANTED, OBJPOOL_EQUIPPED };

void objpool_equip_here(struct objpool_cache *cache);

/* Equip this CPU, or have that done. In any context. */
static inline void objpool_equip(struct objpool_cache *cache)
{
	if (unlikely(READ_ONCE(cache->equipped[raw_smp_processor_id()]) == OBJPOOL_BARE))
		objpool_equip_here(cache);
}

#endif /* OBJPOOL_EQUIP_H */
