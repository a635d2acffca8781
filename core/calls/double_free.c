// SPDX-License-Identifier: GPL-2.0
/*
 * The check for a double free.
 *
 * Every free object that a cache holds has the cache's key in one word, wherever the object is:
 * on a CPU, in a depot, in the reserve or on a list. The key is a random 64-bit secret, and is
 * cleared before the object reaches a caller or a store. So whatever a caller puts in a live
 * object, its free is not taken for a second one.
 *
 * The fast paths compare 16 bits of that word, and come here if those match.
 */

#include "../cpu/cpu.h"
#include "../limit/limit.h"
#include "../reserve/reserve.h"
#include "double_free.h"

/* An object that cannot hold a key is known only while it lies where this CPU's last free went. */
static bool was_freed_last(struct objpool_cache *cache, const void *obj)
{
	struct objpool_mag *mag = objpool_mag_enter(cache);
	bool found = false;

	if (mag) {
		found = objpool_mag_newest(mag) == obj;
		objpool_mag_leave(cache, mag);
	}
	if (found || objpool_loan_has_newest(cache, obj))
		return true;
	return objpool_slow(&cache->gate, OBJPOOL_SLOW_SHORT) && objpool_allow_spin() &&
	       objpool_reserve_has_newest(cache, obj);
}

bool __objpool_is_free(struct objpool_cache *cache, void *obj)
{
	const u64 *word = objpool_key_word(cache, obj);

	if (!word)
		return was_freed_last(cache, obj);
	return load_word(word) == cache->front.key.secret || objpool_backend_is_link(cache, word);
}

/* The 32 bits that have matched could do so by chance. The other word must lead to a head too. */
bool __objpool_is_retired(struct objpool_cache *cache, const struct objpool_retired *head)
{
	unsigned long secret = cache->keys.retired, place;
	const struct objpool_retired *next;

	next = (void *)(READ_ONCE_NOCHECK(head->next) ^ objpool_retired_mask(head, secret));
	if (!next)
		return true;
	if (!IS_ALIGNED((unsigned long)next, sizeof(long)))
		return false;
	/* Only a client's store has objects there, and it may be a device's memory. */
	if (!virt_addr_valid(next))
		return cache->backend.unchecked && is_vmalloc_addr(next);
	/* A batch is completed from its newest head on, so the next one is still retired too. */
	return !get_kernel_nofault(place, &next->place) &&
	       (u32)(place ^ objpool_retired_mask(next, secret)) < cache->layout.size;
}

/*
 * The cache has an RCU free, with the head at @offset. Readers may use every other word of that
 * object, so it cannot have the key yet. From now on each ordinary free looks at the head too.
 */
void objpool_watch_rcu_head(struct objpool_cache *cache, unsigned int offset)
{
	/* An intruder leaves this to the next call. Nothing is ever read through a handle. */
	if (objpool_slow(&cache->gate, OBJPOOL_SLOW_RCU) || !objpool_allow_spin() ||
	    cache->backend.opaque)
		return;
	WRITE_ONCE(cache->rcu_offset, offset);
	objpool_set_slow(&cache->gate, OBJPOOL_SLOW_RCU, true);
}
