// SPDX-License-Identifier: GPL-2.0
/*
 * The check for a double free.
 *
 * The key is a random 64-bit secret of the cache. A free writes it to one word of the object, and
 * it is cleared before the object reaches a caller or goes back to a store. So a free that finds
 * the key is a second one, whether the object is on a CPU, in a depot or in the reserve. A caller
 * does not know the key, so its own data is not mistaken for it.
 *
 * On one of the backend's lists, the same word may hold a link instead, which is encoded to keep
 * the key's low 16 bits. The fast paths compare only those 16 bits, and come here if they match.
 */

#include "../cpu/cpu.h"
#include "../limit/limit.h"
#include "../reserve/reserve.h"
#include "double_free.h"

/*
 * The check for an object that has no word for the key. All that we can do is to compare it with
 * the newest object in each place where this CPU's last free may have put one.
 */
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
	/* Frees go to the reserve only while it is short, and to look there takes the lock. */
	return objpool_slow(&cache->gate, OBJPOOL_SLOW_SHORT) && objpool_allow_spin() &&
	       objpool_reserve_has_newest(cache, obj);
}

/* The full test behind objpool_is_free(): whether @obj has the whole key, or a valid link. */
bool __objpool_is_free(struct objpool_cache *cache, void *obj)
{
	const u64 *word = objpool_key_word(cache, obj);

	if (!word)
		return was_freed_last(cache, obj);
	return load_word(word) == cache->front.key.secret || objpool_backend_is_link(cache, word);
}

/*
 * The full test behind objpool_is_retired(). The low 32 bits of head->place have matched, which a
 * caller's data could do by chance. So head->next must also decode to NULL or to another retired
 * head.
 */
bool __objpool_is_retired(struct objpool_cache *cache, const struct objpool_retired *head)
{
	unsigned long secret = cache->keys.retired, place;
	const struct objpool_retired *next;

	next = (void *)(READ_ONCE_NOCHECK(head->next) ^ objpool_retired_mask(head, secret));
	if (!next)
		return true;
	if (!IS_ALIGNED((unsigned long)next, sizeof(long)))
		return false;
	/*
	 * Only a client's store can have objects outside the linear map. They may be in a device's
	 * memory, so we do not read the next head, and accept any vmalloc address.
	 */
	if (!virt_addr_valid(next))
		return cache->backend.unchecked && is_vmalloc_addr(next);
	/* A batch is freed from its newest head on, so if @head is retired, then so is @next. */
	return !get_kernel_nofault(place, &next->place) &&
	       (u32)(place ^ objpool_retired_mask(next, secret)) < cache->layout.size;
}

/*
 * The cache is getting an RCU free, with the rcu_head at @offset. Readers may still use the rest of
 * a retired object, so it cannot be given the key yet, and only its rcu_head shows that it was
 * freed. So from now on, have each ordinary free check the rcu_head at that offset too.
 */
void objpool_enable_rcu_check(struct objpool_cache *cache, unsigned int offset)
{
	/*
	 * Setting the flag takes the cache's lock, so a caller that may not spin leaves it to the
	 * next RCU free. An ordinary free must never read an opaque object.
	 */
	if (objpool_slow(&cache->gate, OBJPOOL_SLOW_RCU) || !objpool_allow_spin() ||
	    cache->backend.opaque)
		return;
	WRITE_ONCE(cache->rcu_offset, offset);
	objpool_set_slow(&cache->gate, OBJPOOL_SLOW_RCU, true);
}
