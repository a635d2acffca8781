/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The word by which a free object leads to the next.
 *
 * Often an object has only one word to spare, for both its link and its key. So a link is
 * encoded to keep the key's low 16 bits, which are all that the inline path compares. The top 16
 * bits of a pointer equal those of the link's own address, so the two cancel out, and a rotation
 * brings those bits to the bottom. The secret for slot numbers has the address's bits built in.
 */
#ifndef OBJPOOL_LINK_H
#define OBJPOOL_LINK_H

#include <linux/bitops.h>
#include <linux/kasan.h>

#include "../cache.h"

#define OBJPOOL_TAG_BITS	16

/* Keys and links lie in memory that KASAN has been told is free. */
static __no_kasan_or_inline __maybe_unused u64 load_word(const u64 *word)
{
	/* gcc may move a plain load into the caller, where KASAN would check it after all. */
	return IS_ENABLED(CONFIG_KASAN) ? __READ_ONCE(*word) : *word;
}

static __no_kasan_or_inline __maybe_unused void store_word(u64 *word, u64 raw)
{
	*word = raw;
}

/* A link that is overwritten, or copied to another object, decodes to noise. */
static __always_inline u64 decode_link(const void *link, u64 secret)
{
	return ror64(load_word(link), OBJPOOL_TAG_BITS) ^ secret ^
	       (unsigned long)kasan_reset_tag(link);
}

static __always_inline void encode_link(void *link, u64 secret, unsigned long value)
{
	store_word(link, rol64(value ^ secret ^ (unsigned long)kasan_reset_tag(link),
			       OBJPOOL_TAG_BITS));
}

static __always_inline void *decode_pointer(const void *link, u64 secret)
{
	return (void *)(unsigned long)decode_link(link, secret);
}

/* What the link's word holds while its object is on no list: the key, if they share the word. */
static inline u64 unlinked_word(const struct objpool_cache *cache)
{
	return cache->layout.link == cache->front.key.offset ? cache->front.key.secret : 0;
}

#endif /* OBJPOOL_LINK_H */
