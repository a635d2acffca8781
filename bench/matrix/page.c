// SPDX-License-Identifier: GPL-2.0
/* The peer of the page store: the page allocator, or a mempool of pages. */

#include <linux/mempool.h>
#include <linux/mm.h>
#include <linux/rcupdate.h>

#include "compat.h"
#include "loops.h"

static bool create(struct matrix_pool *pool)
{
	if (!(pool->traits & MATRIX_MEMPOOL))
		return true;
	pool->handle = mempool_create_page_pool(MATRIX_RESERVE, 0);
	return pool->handle;
}

static void destroy(struct matrix_pool *pool)
{
	mempool_destroy(pool->handle);
}

static void await_rcu(struct matrix_pool *pool)
{
	rcu_barrier();
}

/* As matrix_use(), for a user who keeps the struct page and not the address. */
static __always_inline bool use_page(void **slot, struct page *page)
{
	if (unlikely(!page))
		return false;
	*(u8 *)page_address(page) = 1;
	barrier();
	*slot = page;
	return true;
}

static __always_inline bool get(const struct matrix_job *job, void **objs)
{
	return use_page(objs, alloc_page(job->gfp));
}

static __always_inline void put(const struct matrix_job *job, void **objs)
{
	__free_page(*objs);
}

static __always_inline bool get_on_node(const struct matrix_job *job, void **objs)
{
	return use_page(objs, alloc_pages_node(job->node, job->gfp, 0));
}

/* The bulk call fills the entries that are NULL, and may stop early. Single calls do the rest. */
static __always_inline bool get_bulk(const struct matrix_job *job, void **objs)
{
	memset(objs, 0, MATRIX_BULK * sizeof(*objs));
	matrix_alloc_pages_bulk(job->gfp, MATRIX_BULK, (struct page **)objs);
	for (int i = 0; i < MATRIX_BULK; i++) {
		if (unlikely(!use_page(objs + i, objs[i] ?: alloc_page(job->gfp)))) {
			release_pages((struct page **)objs, i);
			return false;
		}
	}
	return true;
}

static __always_inline void put_bulk(const struct matrix_job *job, void **objs)
{
	release_pages((struct page **)objs, MATRIX_BULK);
}

static void free_retired(struct rcu_head *head)
{
	__free_page(container_of(head, struct page, rcu_head));
}

static __always_inline void put_rcu(const struct matrix_job *job, void **objs)
{
	struct page *page = *objs;

	call_rcu(&page->rcu_head, free_retired);
}

static __always_inline bool get_pooled(const struct matrix_job *job, void **objs)
{
	return use_page(objs, mempool_alloc(job->handle, job->gfp));
}

/* A mempool does not take __GFP_ZERO. */
static __always_inline bool get_pooled_zeroed(const struct matrix_job *job, void **objs)
{
	struct page *page = mempool_alloc(job->handle, job->gfp);

	if (likely(page))
		clear_page(page_address(page));
	return use_page(objs, page);
}

static __always_inline void put_pooled(const struct matrix_job *job, void **objs)
{
	mempool_free(*objs, job->handle);
}

DEFINE_MATRIX_CALL(alloc, "alloc", get, put, 1);
DEFINE_MATRIX_CALL(node, "node", get_on_node, put, 1);
DEFINE_MATRIX_CALL(bulk, "bulk", get_bulk, put_bulk, MATRIX_BULK);
DEFINE_MATRIX_CALL(rcu, "rcu", get, put_rcu, 1);
DEFINE_MATRIX_CALL(pooled, "pooled", get_pooled, put_pooled, 1);
DEFINE_MATRIX_CALL(pooled_zeroed, "pooled-memset", get_pooled_zeroed, put_pooled, 1);

static const struct matrix_call *const calls[] = {
	&alloc_call, &node_call, &bulk_call, &rcu_call, &pooled_call, &pooled_zeroed_call, NULL
};

const struct matrix_allocator matrix_page = {
	"page", PAGE_SIZE, create, destroy, await_rcu, calls
};
