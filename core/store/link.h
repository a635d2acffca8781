/* SPDX-License-Identifier: GPL-2.0 */
/* The word by which a free object leads to the next. */
#ifndef OBJPOOL_LINK_H
#define OBJPOOL_LINK_H

#include <linux/compiler.h>

/* Links lie in memory that KASAN has been told is free. */
static __no_kasan_or_inline void store_link(unsigned long *link, unsigned long raw)
{
	*link = raw;
}

/* A link that is overwritten, or copied to another object, decodes to noise. */
static __always_inline unsigned long decode_link(void *link, unsigned long key)
{
	return READ_ONCE_NOCHECK(*(unsigned long *)link) ^ key ^ (unsigned long)link;
}

static __always_inline void encode_link(void *link, unsigned long key, unsigned long value)
{
	store_link(link, value ^ key ^ (unsigned long)link);
}

#endif /* OBJPOOL_LINK_H */
