/* SPDX-License-Identifier: GPL-2.0 */
/* Telling a free object from a live one, off the inline path. double_free.c explains how. */
#ifndef OBJPOOL_DOUBLE_FREE_H
#define OBJPOOL_DOUBLE_FREE_H

#include <linux/kmsan-checks.h>

#include "../backend/backend.h"
#include "../backend/link.h"
#include "../base/slub.h"

/*
 * What a retired object's rcu_head holds until its grace period is over. @next and the offset are
 * XORed with a secret, by which a second free recognizes the object. They are XORed with the head's
 * address too, because a reader may copy a retired object into a live one, which must not then look
 * retired.
 */
struct objpool_retired {
	unsigned long next;	/* the head that was queued before this one, or NULL */
	unsigned long place;	/* low 32 bits: the head's offset; high: a prefetch hint */
};

static_assert(sizeof(struct objpool_retired) <= sizeof(struct rcu_head));

static __always_inline unsigned long objpool_retired_mask(const struct objpool_retired *head,
							  unsigned long secret)
{
	return secret ^ (unsigned long)head;
}

bool __objpool_is_free(struct objpool_cache *cache, void *obj);
bool __objpool_is_retired(struct objpool_cache *cache, const struct objpool_retired *head);
void objpool_enable_rcu_check(struct objpool_cache *cache, unsigned int offset);

/*
 * Whether the key has no place at a fixed offset in the objects. It may still have one elsewhere.
 */
static inline bool objpool_is_keyless(const struct objpool_cache *cache)
{
	return unlikely(cache->backend.slow & OBJPOOL_SLOW_KEYLESS);
}

/* The word for the key of one of the cache's objects, or NULL if it has none. */
static inline u64 *objpool_key_word(struct objpool_cache *cache, void *obj)
{
	if (!objpool_is_keyless(cache))
		return obj + cache->front.key.offset;
	return objpool_backend_key_word(cache, obj);
}

static inline void objpool_set_key(struct objpool_cache *cache, void *obj)
{
	u64 *word = objpool_key_word(cache, obj);

	if (likely(word))
		store_word(word, cache->front.key.secret);
}

static inline void objpool_clear_key(struct objpool_cache *cache, void *obj)
{
	u64 *word = objpool_key_word(cache, obj);

	if (likely(word))
		store_word(word, 0);
}

/*
 * The quick owner check, of any address. If @obj is in a slab of this cache's that has the first
 * mark of a node, return that node. Otherwise return NUMA_NO_NODE, and leave it to the full check.
 */
static __always_inline int objpool_marked_node(struct objpool_cache *cache, void *obj)
{
	const unsigned long *index = &__objpool_head_of(&cache->front.marks, obj)->index;
	unsigned long mark;

	/* As in __objpool_has_mark(), the load may fault, which user-mode Linux cannot allow. */
	if (!IS_ENABLED(CONFIG_UML))
		__get_kernel_nofault(&mark, index, unsigned long, other);
	else if (virt_addr_valid(obj))
		mark = READ_ONCE(*index);
	else
		goto other;
	if (likely((mark & 1) && objpool_mark_nid(cache, mark) < nr_node_ids))
		return objpool_mark_nid(cache, mark);
other:
	return NUMA_NO_NODE;
}

/*
 * The next two are the quick tests for a free and for a retired object. False is certain. True may
 * be chance, though rarely, and needs the full test in double_free.c.
 */
static __always_inline bool objpool_may_have_key(struct objpool_cache *cache, void *obj)
{
	const struct objpool_key *key = &cache->front.key;

	/*
	 * The object's user may never have written this word, and KMSAN must not report our read.
	 */
	kmsan_unpoison_memory(obj + key->offset, sizeof(u64));
	return unlikely((u16)load_word(obj + key->offset) == (u16)key->secret);
}

static __always_inline bool objpool_may_be_retired(struct objpool_cache *cache, const void *obj,
						   unsigned int offset)
{
	const struct objpool_retired *head = obj + offset;
	unsigned long mask = objpool_retired_mask(head, cache->keys.retired);

	kmsan_unpoison_memory(head, sizeof(*head));
	return unlikely((u32)(READ_ONCE_NOCHECK(head->place) ^ mask) == offset);
}

/* Whether the cache holds @obj, which has passed the owner check, as a free object. */
static __always_inline bool objpool_is_free(struct objpool_cache *cache, void *obj)
{
	return (objpool_is_keyless(cache) || objpool_may_have_key(cache, obj)) &&
	       __objpool_is_free(cache, obj);
}

/* Whether @obj, whose rcu_head lies at @offset, is waiting for the end of a grace period. */
static __always_inline bool objpool_is_retired(struct objpool_cache *cache, const void *obj,
					       unsigned int offset)
{
	return objpool_may_be_retired(cache, obj, offset) &&
	       __objpool_is_retired(cache, obj + offset);
}

/* Whether a free of @obj, which has passed the owner check, would be its second. */
static __always_inline bool objpool_is_double_free(struct objpool_cache *cache, void *obj)
{
	return objpool_is_free(cache, obj) ||
	       (objpool_slow(&cache->gate, OBJPOOL_SLOW_RCU) &&
		objpool_is_retired(cache, obj, READ_ONCE(cache->rcu_offset)));
}

/* Whether the quick tests show that @obj, which is the cache's, is neither free nor retired. */
static __always_inline bool objpool_is_plainly_live(struct objpool_cache *cache, void *obj,
						    unsigned int rcu_offset)
{
	return !objpool_may_have_key(cache, obj) && !objpool_may_be_retired(cache, obj, rcu_offset);
}

/* Whether a quick test shows that @obj, which may be any address, is the cache's. */
static __always_inline bool objpool_is_plainly_ours(struct objpool_cache *cache, void *obj)
{
	struct folio *folio;

	if (!(cache->backend.slow & OBJPOOL_SLOW_UNMARKED))
		return objpool_marked_node(cache, obj) != NUMA_NO_NODE;
	if (cache->backend.slub)
		return objpool_is_linear(obj) &&
		       objpool_slub_owns(cache->backend.slub, obj, &folio);
	return cache->backend.unchecked || objpool_backend_node_of(cache, obj) != NUMA_NO_NODE;
}

#endif /* OBJPOOL_DOUBLE_FREE_H */
