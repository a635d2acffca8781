// SPDX-License-Identifier: GPL-2.0
/* The page allocator's emergency reserves, which it opens only when memory has really run out. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/mm.h>
#include <linux/sched/mm.h>

#include "puppet.h"
#include "tests/famine.h"

#define GFP_QUIET	(GFP_NOWAIT | __GFP_NOWARN)
#define BATCH		300

static void *entitled[BATCH], *ordinary[BATCH];

static bool is_scarce(const void *obj)
{
	struct folio *folio = obj ? virt_to_folio(obj) : NULL;

	/* Slab has its own use for the usual mark, and keeps this one instead. */
	if (folio && folio_test_slab(folio))
		return test_bit(PG_active, folio_flags(folio, 0));
	return folio && page_is_pfmemalloc(&folio->page);
}

static size_t count_scarce(void **objs)
{
	size_t n = 0;

	for (int i = 0; i < BATCH; i++)
		n += is_scarce(objs[i]);
	return n;
}

/* Return how many objects there were. */
static size_t take_batch(void **objs, gfp_t gfp)
{
	size_t got = 0;

	for (int i = 0; i < BATCH; i++) {
		objs[i] = objpool_cache_alloc(puppet_cache, gfp);
		got += !!objs[i];
	}
	return got;
}

/* How many objects from the reserves a caller with @gfp gets, singly and in bulk. */
static size_t scarce_for(gfp_t gfp)
{
	size_t n;

	take_batch(ordinary, gfp);
	n = count_scarce(ordinary);
	objpool_cache_free_bulk(puppet_cache, BATCH, ordinary);
	if (objpool_cache_alloc_bulk(puppet_cache, gfp, 4, ordinary)) {
		for (int i = 0; i < 4; i++)
			n += is_scarce(ordinary[i]);
		objpool_cache_free_bulk(puppet_cache, 4, ordinary);
	}
	return n;
}

/*
 * With no memory left, an entitled caller takes objects and frees two in three,
 * which keeps their slabs. It is entitled by its mask if @n is 1, and else as a task.
 */
static int emergency(unsigned long n)
{
	size_t got, scarce, strayed;
	unsigned int flags;
	LIST_HEAD(hoard);

	/* An open magazine, so that the inline path gets to see the frees. */
	drop_object(puppet_cache, take_object(puppet_cache));
	register_oom_notifier(&no_killing);
	hoard_take(&hoard, GFP_ATOMIC, 0, LONG_MAX);
	if (n == 1) {
		got = take_batch(entitled, GFP_QUIET | __GFP_MEMALLOC);
	} else {
		flags = memalloc_noreclaim_save();
		got = take_batch(entitled, GFP_QUIET);
		memalloc_noreclaim_restore(flags);
	}
	scarce = count_scarce(entitled);

	for (int i = 0; i < BATCH; i += 3) {
		drop_object(puppet_cache, xchg(&entitled[i], NULL));
		objpool_cache_free_bulk(puppet_cache, 1, &entitled[i + 1]);
		entitled[i + 1] = NULL;
	}
	strayed = scarce_for(GFP_QUIET) + scarce_for(OBJPOOL_GFP_ANY) +
		  scarce_for(GFP_QUIET | __GFP_MEMALLOC | __GFP_NOMEMALLOC);
	hoard_release(&hoard);
	unregister_oom_notifier(&no_killing);
	strayed += scarce_for(GFP_KERNEL | __GFP_NORETRY);
	objpool_cache_free_bulk(puppet_cache, BATCH, entitled);

	pr_info("entitled to %zu of %d, %s from the reserves; %zu strayed\n", got, BATCH,
		scarce ? "some" : "none", strayed);
	return 0;
}

const struct command puppet_famine[] = {
	{ "emergency", emergency, true },
	{}
};
