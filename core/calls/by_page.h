/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A cache over objpool_struct_page_store. Its callers know an object by its struct page, and all of
 * objpool knows it by its address. So the pages get the same checks and zeroing as any objects.
 *
 * The gates of such a cache are closed. Each function that a client can call therefore sees every
 * object, and converts it with one of these.
 */
#ifndef OBJPOOL_BY_PAGE_H
#define OBJPOOL_BY_PAGE_H

#include "../cache.h"

static __always_inline bool objpool_is_by_page(const struct objpool_cache *cache)
{
	return unlikely(objpool_slow(&cache->gate, OBJPOOL_SLOW_BY_PAGE));
}

/* What an allocation returns for @obj, which is NULL after a failure. */
static inline struct page *objpool_page_for_caller(const void *obj)
{
	return obj ? virt_to_page(obj) : NULL;
}

/* The object of a @page that the caller at @ip frees. NULL, after a report, if it is no page. */
static inline void *objpool_page_from_caller(struct objpool_cache *cache, void *page,
					     unsigned long ip)
{
	if (likely(objpool_is_struct_page(page) && !PageHighMem((struct page *)page)))
		return page_address((struct page *)page);
	objpool_report(&cache->log, NULL, ip, "free of %p, which is not from its store", page);
	return NULL;
}

#endif /* OBJPOOL_BY_PAGE_H */
