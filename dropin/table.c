// SPDX-License-Identifier: GPL-2.0
/* The hash table from a kmem_cache to its shared cache: the full lookup, and all changes. */
#include "internal.h"

#include <linux/mutex.h>

struct dropin_table dropin_table;
static DEFINE_MUTEX(table_lock);
static unsigned int entries;

/*
 * An empty slot has a NULL handle. The own slot of NULL is slot 0, so a caller that passes NULL
 * would find a match there. To spare the fast paths a test for NULL, slot 0 is never used, and
 * holds a value whose own slot is another.
 */
#define FIRST_SLOT	1

void __init dropin_table_init(void)
{
	dropin_table.handle[0] = ERR_PTR(-ENOENT);
}

static unsigned int next_slot(unsigned int slot)
{
	return (slot + 1) % DROPIN_SLOTS;
}

/* The slot that has @handle, or -ENOENT. */
static int find_slot(const struct kmem_cache *handle)
{
	unsigned int slot = dropin_slot_of(handle);

	for (unsigned int seen = 0; handle && seen < DROPIN_SLOTS; seen++, slot = next_slot(slot)) {
		if (READ_ONCE(dropin_table.handle[slot]) == handle)
			return slot;
		/* An empty slot does not end the search, since entries beyond it never move up. */
		if (!READ_ONCE(dropin_table.reached[slot]))
			break;
	}
	return -ENOENT;
}

/**
 * objpool_dropin_cache() - find the cache in front of a kmem_cache
 * @handle: any pointer
 *
 * Context: Any.
 * Return: The cache, or NULL if there is none.
 */
struct objpool_cache *objpool_dropin_cache(const struct kmem_cache *handle)
{
	int slot = find_slot(handle);

	return slot < 0 ? NULL : dropin_table.cache[slot];
}
EXPORT_SYMBOL_GPL(objpool_dropin_cache);

/* Add @change to reached[] of every slot from the own slot of @handle up to and including @end. */
static void update_reached(const struct kmem_cache *handle, unsigned int end, long change)
{
	lockdep_assert_held(&table_lock);
	for (unsigned int slot = dropin_slot_of(handle); slot != next_slot(end);
	     slot = next_slot(slot))
		WRITE_ONCE(dropin_table.reached[slot], dropin_table.reached[slot] + change);
}

/*
 * Enter @cache for @handle. Return false if the table has DROPIN_MOST_CACHES entries: in a fuller
 * table, the lookup of a handle that has no entry would be slow.
 */
bool dropin_table_add(const struct kmem_cache *handle, struct objpool_cache *cache)
{
	unsigned int slot = dropin_slot_of(handle);
	bool room;

	mutex_lock(&table_lock);
	room = entries < DROPIN_MOST_CACHES;
	if (room) {
		/*
		 * Test cache[], because a slot that was removed but not yet released is still
		 * taken.
		 */
		while (slot < FIRST_SLOT || dropin_table.cache[slot])
			slot = next_slot(slot);
		update_reached(handle, slot, 1);
		dropin_table.cache[slot] = cache;
		WRITE_ONCE(dropin_table.handle[slot], handle);
		entries++;
	}
	mutex_unlock(&table_lock);
	return room;
}

/*
 * Remove the handle in @slot, and return its cache. An RCU callback may just have seen the handle,
 * and be about to read cache[]. So that stays set until dropin_table_release().
 */
static struct objpool_cache *empty_slot(unsigned int slot)
{
	update_reached(dropin_table.handle[slot], slot, -1);
	WRITE_ONCE(dropin_table.handle[slot], NULL);
	return dropin_table.cache[slot];
}

/* Remove @handle, and return its cache or NULL. */
struct objpool_cache *dropin_table_remove(const struct kmem_cache *handle)
{
	struct objpool_cache *cache;
	int slot;

	mutex_lock(&table_lock);
	slot = find_slot(handle);
	cache = slot < 0 ? NULL : empty_slot(slot);
	mutex_unlock(&table_lock);
	return cache;
}

/* Remove the first cache for which @wanted is true, and return it. NULL if there is none. */
struct objpool_cache *dropin_table_take(bool (*wanted)(struct objpool_cache *cache))
{
	struct objpool_cache *cache = NULL;

	mutex_lock(&table_lock);
	for (unsigned int slot = FIRST_SLOT; !cache && slot < DROPIN_SLOTS; slot++)
		if (dropin_table.handle[slot] && wanted(dropin_table.cache[slot]))
			cache = empty_slot(slot);
	mutex_unlock(&table_lock);
	return cache;
}

/* Let the slot of a removed @cache be used again. The callbacks that use @handle have run. */
void dropin_table_release(const struct kmem_cache *handle, const struct objpool_cache *cache)
{
	unsigned int slot = dropin_slot_of(handle);

	mutex_lock(&table_lock);
	while (dropin_table.cache[slot] != cache)
		slot = next_slot(slot);
	dropin_table.cache[slot] = NULL;
	entries--;
	mutex_unlock(&table_lock);
}
