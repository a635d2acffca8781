/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Links: the word by which a free object on a list leads to the next one. A link holds a slot
 * number on a slab's free list, and a pointer in a pile or on the list of deferred frees.
 *
 * Often an object has only one word to spare, for both its link and its key. The inline path
 * compares only the low 16 bits of the key, so a link is encoded to keep those bits:
 *
 *	link = rol64(value ^ secret ^ address of the link, 16)
 *
 * For a pointer, the top 16 bits of the value equal those of the link's address, so the two cancel
 * out and leave the top 16 bits of the secret. The rotation brings those to the bottom, and the
 * secret is chosen so that they are the key's. A slot number has no top bits to cancel the
 * address's, so its secret has those bits built in. draw_secrets() makes both secrets.
 */
#ifndef OBJPOOL_LINK_H
#define OBJPOOL_LINK_H

#include <linux/bitops.h>
#include <linux/kasan.h>

#include "../cache.h"

/* How many low bits a link has in common with the key. */
#define OBJPOOL_TAG_BITS	16

/* Keys and links lie in memory that KASAN has been told is free, so these two evade its checks. */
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

/*
 * What to write over the link when a free object leaves a list: the key if the two share a word, so
 * that a double free still shows, and otherwise 0.
 */
static inline u64 unlinked_word(const struct objpool_cache *cache)
{
	return cache->layout.link == cache->front.key.offset ? cache->front.key.secret : 0;
}

#endif /* OBJPOOL_LINK_H */
