/* SPDX-License-Identifier: GPL-2.0 */
/* A hash table from a handle, which is a kmem_cache, to the shared cache in front of it. */
#ifndef OBJPOOL_DROPIN_TABLE_H
#define OBJPOOL_DROPIN_TABLE_H

#include <linux/compiler.h>
#include <linux/types.h>

struct kmem_cache;
struct objpool_cache;

#define DROPIN_SLOTS		2048
#define DROPIN_MOST_CACHES	1500

/*
 * The slot that a handle hashes to is called its own slot. An entry lies there, or in the first
 * slot after it that was free, and never moves.
 *
 * So a lookup needs no lock. Whoever may use a handle has seen its entry added, and the entry is
 * not removed before the handle is destroyed. Other entries may come and go during a lookup, which
 * does no harm.
 *
 * @reached counts, for each slot, the entries that lie in it or whose search passes through it. A
 * search ends at a slot whose count is 0.
 */
struct dropin_table {
	const struct kmem_cache *handle[DROPIN_SLOTS];
	struct objpool_cache *cache[DROPIN_SLOTS];
	unsigned long reached[DROPIN_SLOTS];
};

extern struct dropin_table dropin_table;

/*
 * The own slot of @handle. A struct kmem_cache has about 256 bytes, so neighbours do not collide.
 */
static __always_inline unsigned long dropin_slot_of(const struct kmem_cache *handle)
{
	return (unsigned long)handle / 256 % DROPIN_SLOTS;
}

/* Whether @handle is in its own slot, as nearly every handle that has an entry is. */
static __always_inline bool dropin_in_own_slot(const struct kmem_cache *handle)
{
	/*
	 * The race is benign: if the slot is changing, neither its old nor its new value is
	 * @handle.
	 */
	return data_race(dropin_table.handle[dropin_slot_of(handle)]) == handle;
}

/* The cache of a @handle that is in its own slot. */
static __always_inline struct objpool_cache *dropin_slot_cache(const struct kmem_cache *handle)
{
	return dropin_table.cache[dropin_slot_of(handle)];
}

/* Whether @handle may have an entry. False is certain, and true needs the full lookup. */
static __always_inline bool dropin_may_have(const struct kmem_cache *handle)
{
	/* The race is benign: if @handle has an entry, that entry keeps the count above 0. */
	return data_race(dropin_table.reached[dropin_slot_of(handle)]);
}

struct objpool_cache *objpool_dropin_cache(const struct kmem_cache *handle);

/* As objpool_dropin_cache(), but without a call if @handle is in its own slot. */
static __always_inline struct objpool_cache *dropin_find(const struct kmem_cache *handle)
{
	return likely(dropin_in_own_slot(handle)) ? dropin_slot_cache(handle) :
						objpool_dropin_cache(handle);
}

void dropin_table_init(void);
bool dropin_table_add(const struct kmem_cache *handle, struct objpool_cache *cache);
struct objpool_cache *dropin_table_remove(const struct kmem_cache *handle);
struct objpool_cache *dropin_table_take(bool (*wanted)(struct objpool_cache *cache));
void dropin_table_release(const struct kmem_cache *handle, const struct objpool_cache *cache);

#endif /* OBJPOOL_DROPIN_TABLE_H */
