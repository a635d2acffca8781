/* SPDX-License-Identifier: GPL-2.0 */
/* How much free memory a node keeps, and how much one free gives back. For the two backends. */
#ifndef OBJPOOL_WSS_H
#define OBJPOOL_WSS_H

#include "backend.h"

/* What every node may keep, whatever its working set. */
#define OBJPOOL_BASE_BYTES	SZ_128K

/* The cap on one free: the objects that it moves from a magazine, and the slabs that it frees. */
#define OBJPOOL_PUT_MAX		64
#define OBJPOOL_TRIM_SLABS	4

/* A working set counts in pages or in objects. @unit is the bytes of one of those. */
bool objpool_memory_is_ample(void);
void objpool_wss_needed(struct objpool_wss *wss, unsigned long n, unsigned int unit);
void objpool_wss_end_period(struct objpool_wss *wss, unsigned long nr_free, unsigned int unit,
			    enum objpool_trim how);

/* The node has gained or lost some free memory, and now has @nr_free. */
static inline void objpool_wss_rose(struct objpool_wss *wss, unsigned long nr_free)
{
	wss->high = max(wss->high, nr_free);
}

static inline void objpool_wss_fell(struct objpool_wss *wss, unsigned long nr_free)
{
	wss->low = min(wss->low, nr_free);
}

/* What the node may keep now, beyond OBJPOOL_BASE_BYTES. Without the node's lock, a hint. */
static inline unsigned long objpool_wss_size(const struct objpool_wss *wss)
{
	unsigned long size = objpool_read_racy(wss->size);

	return size && objpool_memory_is_ample() ? size : 0;
}

#endif /* OBJPOOL_WSS_H */
