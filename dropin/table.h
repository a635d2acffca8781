/* SPDX-License-Identifier: GPL-2.0 */
/* From a kmem_cache to the objpool cache in front of it. */
#ifndef OBJPOOL_DROPIN_TABLE_H
#define OBJPOOL_DROPIN_TABLE_H

#include <linux/compiler.h>
#include <linux/types.h>

struct kmem_cache;
struct objpool_cache;

#define DROPIN_SLOTS		2048
#define DROPIN_MOST_CACHES	1500

/*
 * An entry lies in its handle's slot or in the next empty one, and never moves.
 * So a lookup needs no lock: whoever may use a handle has seen it entered, and
 * has not seen it removed. Other entries come and go meanwhile, harmlessly.
 */
struct dropin_table {
	const struct kmem_cache *handle[DROPIN_SLOTS];
	struct objpool_cache *cache[DROPIN_SLOTS];
	unsigned long reached[DROPIN_SLOTS];	/* by so many entries: there, or further on */
};

extern struct dropin_table dropin_table;

/* A struct kmem_cache takes about 256 bytes, so neighbours get different slots. */
static __always_inline unsigned long dropin_slot_of(const struct kmem_cache *handle)
{
	return (unsigned long)handle / 256 % DROPIN_SLOTS;
}

/* Whether @handle is in its own slot. Nearly all are that have a cache. */
static __always_inline bool dropin_is_home(const struct kmem_cache *handle)
{
	/* A slot that is changing neither had @handle nor gets it. */
	return data_race(dropin_table.handle[dropin_slot_of(handle)]) == handle;
}

static __always_inline struct objpool_cache *dropin_home_cache(const struct kmem_cache *handle)
{
	return dropin_table.cache[dropin_slot_of(handle)];
}

/* If not, @handle is slab's alone. */
static __always_inline bool dropin_may_have(const struct kmem_cache *handle)
{
	/* The entry of @handle, if it has one, keeps this above 0. */
	return data_race(dropin_table.reached[dropin_slot_of(handle)]);
}

struct objpool_cache *objpool_dropin_cache(const struct kmem_cache *handle);

/* The same, mostly with no call. */
static __always_inline struct objpool_cache *dropin_find(const struct kmem_cache *handle)
{
	return likely(dropin_is_home(handle)) ? dropin_home_cache(handle) :
						objpool_dropin_cache(handle);
}

void dropin_table_init(void);
bool dropin_table_add(const struct kmem_cache *handle, struct objpool_cache *cache);
struct objpool_cache *dropin_table_remove(const struct kmem_cache *handle);
struct objpool_cache *dropin_table_take(bool (*wanted)(struct objpool_cache *cache));
void dropin_table_release(const struct kmem_cache *handle, const struct objpool_cache *cache);

#endif /* OBJPOOL_DROPIN_TABLE_H */
