/* SPDX-License-Identifier: GPL-2.0 */
/* A hash table from a handle, which is a kmem_cache, to the shared cache in front of it. */
#ifndef OBJPOOL_DROPIN_TABLE_H
#define OBJPOOL_DROPIN_TABLE_H

#include <linux/compiler.h>
#include <linux/err.h>
#include <linux/hash.h>
#include <linux/types.h>

struct kmem_cache;
struct objpool_cache;

#define DROPIN_BUCKET_BITS	12

/*
 * A bucket of the table is a chain of entries, the first of which lies in the table itself. An
 * entry never moves, and stays in its chain until this module unloads, to be used again.
 *
 * So a lookup needs no lock, not even RCU. Whoever may use a handle has seen its entry filled in,
 * and the entry is not cleared before the handle is destroyed. Other entries may change during a
 * lookup, which does no harm: neither their old nor their new handle is the one looked for.
 *
 * @served is what the fast paths compare. It equals @handle unless the cache is known to be direct.
 * Calls then skip its magazines, at no cost to the calls of other caches.
 */
struct dropin_entry {
	const struct kmem_cache *served;
	const struct kmem_cache *handle;
	struct objpool_cache *cache;
	struct dropin_entry *next;
};

/* The handle of an unused entry. With NULL there, a caller that passed NULL would find a match. */
#define DROPIN_NO_HANDLE	((const struct kmem_cache *)ERR_PTR(-ENOENT))

extern struct dropin_entry dropin_table[1 << DROPIN_BUCKET_BITS];

static __always_inline u32 dropin_hash(const struct kmem_cache *handle)
{
	return hash_32((unsigned long)handle, DROPIN_BUCKET_BITS);
}

/* Where in the table the bucket of @handle is, in bytes. */
static __always_inline size_t dropin_offset(const struct kmem_cache *handle)
{
	size_t offset = dropin_hash(handle) * sizeof(struct dropin_entry);

	OPTIMIZER_HIDE_VAR(offset);
	return offset;
}

static __always_inline struct dropin_entry *dropin_at(size_t offset)
{
	return (void *)dropin_table + offset;
}

/*
 * The same, for the rare branch of a fast path. Otherwise gcc would work out the address before the
 * branch, though the common one can do without.
 */
static __always_inline struct dropin_entry *dropin_at_late(size_t offset)
{
	OPTIMIZER_HIDE_VAR(offset);
	return dropin_at(offset);
}

/* The first entry in the bucket of @handle. Unless there are thousands, that is its own. */
static __always_inline struct dropin_entry *dropin_bucket(const struct kmem_cache *handle)
{
	return dropin_at(dropin_offset(handle));
}

static __always_inline bool dropin_serves(const struct dropin_entry *entry,
					  const struct kmem_cache *handle)
{
	/* The race is benign, as the comment on struct dropin_entry says. */
	return data_race(entry->served) == handle;
}

static __always_inline bool dropin_has(const struct dropin_entry *entry,
				       const struct kmem_cache *handle)
{
	/* As above. */
	return data_race(entry->handle) == handle;
}

/* The entry of @handle in the chain that starts at @entry, or NULL. */
static __always_inline struct dropin_entry *dropin_search(struct dropin_entry *entry,
							  const struct kmem_cache *handle)
{
	while (!dropin_has(entry, handle)) {
		entry = READ_ONCE(entry->next);
		if (!entry)
			break;
	}
	return entry;
}

static __always_inline struct dropin_entry *dropin_find(const struct kmem_cache *handle)
{
	return dropin_search(dropin_bucket(handle), handle);
}

struct objpool_cache *objpool_shared_cache_of(const struct kmem_cache *handle);

void dropin_table_init(void);
void dropin_table_exit(void);
bool dropin_table_has_row(const char *name);
bool dropin_table_add(struct objpool_cache *cache);
struct objpool_cache *dropin_table_remove(const struct kmem_cache *handle);
struct objpool_cache *dropin_table_take(bool (*wanted)(struct objpool_cache *cache));
void dropin_table_notice_direct(struct objpool_cache *cache);
void dropin_table_apply_parameters(void);
void dropin_table_release(const struct kmem_cache *handle, const struct objpool_cache *cache);

#endif /* OBJPOOL_DROPIN_TABLE_H */
