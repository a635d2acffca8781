// SPDX-License-Identifier: GPL-2.0
/* The backend of our own pages: getting slabs from the page allocator, and giving them back. */

#include <linux/bitmap.h>
#include <linux/seq_file.h>

#include "../../observe/observe.h"
#include "slab.h"

/* The tests keep a count of their own, which outlives the caches. */
#ifdef OBJPOOL_TESTING
#include "../../../tests/inside/testing.h"
#else
static void objpool_testing_count_pages(long pages) { }
#endif

/* The bits of a caller's mask that reach the page allocator. */
#define PASSED_GFP	(__GFP_RECLAIM | __GFP_HIGH | __GFP_IO | __GFP_FS | __GFP_NOWARN | \
			 __GFP_NORETRY | __GFP_RETRY_MAYFAIL | __GFP_NOLOCKDEP | \
			 __GFP_HARDWALL | __GFP_THISNODE | __GFP_MEMALLOC | __GFP_NOMEMALLOC)

/*
 * The rest of the kernel must not take our pages for ordinary ones. Slab's pages have a type of
 * their own, which a module cannot give its pages. Instead we subtract this large bias from the
 * reference count of a slab's head page. That has two effects:
 *
 * - sendpage_ok() is false, as it is for slab. So the network stack copies an object, and does
 *   not hold on to memory that we will hand to the next caller.
 * - Up to Linux 6.14, kfree() takes any page that is not slab's for a large kmalloc() and drops
 *   a reference. With the bias that does not free the page under its live objects. Later kernels
 *   warn of such a kfree(), and leave the page alone.
 *
 * A count of 0 would not do: a get_page() and a put_page() would then free the page, and memory
 * hotplug would take it for a free one.
 */
#define REF_BIAS	((int)BIT(30))

/* Report the kfree() calls that the page of a slab has had, and undo what they did. */
static void undo_stray_kfrees(struct objpool_cache *cache, struct page *page)
{
	int dropped = 1 - REF_BIAS - page_ref_count(page);

	if (likely(dropped <= 0))
		return;
	page_ref_add(page, dropped);
	mod_lruvec_page_state(page, NR_SLAB_UNRECLAIMABLE_B, dropped * page_size(page));
	objpool_report(&cache->log, NULL, 0,
		       "kfree() or kfree_rcu() was called on %d of the objects in the slab at %p",
		       dropped, page_address(page));
}

/* Our pages show as Slab in /proc/meminfo. */
static void account_page(struct objpool_cache *cache, struct page *page, long sign)
{
	bool reclaimable = cache->args.flags & OBJPOOL_RECLAIMABLE;

	mod_node_page_state(page_pgdat(page),
			    reclaimable ? NR_SLAB_RECLAIMABLE_B : NR_SLAB_UNRECLAIMABLE_B,
			    sign * (long)page_size(page));
	objpool_testing_count_pages(sign * (long)compound_nr(page));
}

/* The page allocator takes __GFP_NOFAIL only for small blocks. For others, our caller retries. */
static gfp_t gfp_for_order(gfp_t gfp, unsigned int order)
{
	if (order > 1)
		gfp &= ~__GFP_NOFAIL;
	return order > PAGE_ALLOC_COSTLY_ORDER ? gfp | __GFP_NOWARN : gfp;
}

/* Get the pages and the descriptor for a slab of @order, or return NULL. */
static struct page *alloc_slab_memory(struct objpool_cache *cache, int nid, gfp_t gfp,
				      gfp_t descriptor_gfp, unsigned int order,
				      struct objpool_slab **slab)
{
	bool debug = cache->args.flags & OBJPOOL_DEBUG;
	unsigned int tracks = debug ? objpool_slots(&cache->layout, order) : 0;
	struct mem_cgroup *memcg;
	struct page *page;

	gfp = gfp_for_order(gfp, order) | __GFP_COMP;
	/* A dtor must find a known state even in a slot that was never handed out. */
	if (cache->args.dtor && !cache->args.ctor)
		gfp |= __GFP_ZERO;
	if (cache->args.flags & OBJPOOL_RECLAIMABLE)
		gfp |= __GFP_RECLAIMABLE;

	memcg = objpool_account_begin(cache->account, &gfp);
	page = nid == NUMA_NO_NODE ? alloc_pages(gfp, order) : alloc_pages_node(nid, gfp, order);
	objpool_account_end(cache->account, memcg);
	if (!page)
		return NULL;

	descriptor_gfp = gfp_for_order(descriptor_gfp,
				       get_order(struct_size(*slab, tracks, tracks)));
	*slab = objpool_descriptor_alloc(tracks, page_to_nid(page), descriptor_gfp);
	if (!*slab) {
		__free_pages(page, order);
		return NULL;
	}
	account_page(cache, page, 1);
	page_ref_sub(page, REF_BIAS);
	return page;
}

static void free_slab_memory(struct objpool_cache *cache, struct page *page,
			     struct objpool_slab *slab)
{
	undo_stray_kfrees(cache, page);
	page_ref_add(page, REF_BIAS);
	account_page(cache, page, -1);
	__free_pages(page, compound_order(page));
	objpool_descriptor_free(cache, slab);
}

/*
 * Run the ctor, and return how many slots there are. They end where it first
 * fails: undoing those before would need the dtor, which may not run here.
 */
static unsigned int construct_slots(struct objpool_cache *cache, struct page *page, gfp_t gfp)
{
	const struct objpool_cache_args *args = &cache->args;
	const struct objpool_layout *layout = &cache->layout;
	unsigned int slots = objpool_slots(layout, compound_order(page));
	void *base = page_address(page) + layout->offset;

	for (unsigned int slot = 0; args->ctor && slot < slots; slot++)
		if (objpool_is_orphan(cache) ||
		    args->ctor(base + slot * layout->stride, args->data, gfp))
			return slot;
	return slots;
}

/*
 * Add a slab to the cache: on *@nid if the page allocator can, or for NUMA_NO_NODE by the task's
 * memory policy. Return its slots, or 0. Set *@nid to the entry of cache->nodes[] that has it.
 */
static unsigned int new_slab(struct objpool_cache *cache, int *nid, gfp_t gfp, gfp_t ctor_gfp)
{
	const gfp_t try_hard = __GFP_RECLAIM | __GFP_HIGH | __GFP_RETRY_MAYFAIL | __GFP_NOFAIL;
	const gfp_t descriptor_gfp = gfp & ~__GFP_THISNODE;
	const struct objpool_layout *layout = &cache->layout;
	struct objpool_slab *slab;
	struct page *page = NULL;
	unsigned int slots;

	/* A smaller slab will do, so one of the usual order is not worth reclaim or a warning. */
	if (layout->order > layout->min_order)
		page = alloc_slab_memory(cache, *nid,
					 (gfp & ~try_hard) | __GFP_NOMEMALLOC | __GFP_NOWARN,
					 descriptor_gfp | __GFP_NOWARN, layout->order, &slab);
	if (!page)
		page = alloc_slab_memory(cache, *nid, gfp, descriptor_gfp, layout->min_order,
					 &slab);
	if (!page)
		return 0;

	slots = construct_slots(cache, page, ctor_gfp);
	if (!slots) {
		free_slab_memory(cache, page, slab);
		return 0;
	}

	objpool_slab_init(slab, cache, page, slots);
	objpool_hook_grow(slab, descriptor_gfp);
	/* Once it is added, another CPU may trim the slab and free its descriptor. */
	*nid = slab->nid;
	objpool_slab_add(slab);
	return slots;
}

size_t objpool_slabs_grow(struct objpool_cache *cache, struct objpool_growth *growth, size_t wanted,
			  void **objs)
{
	gfp_t gfp = growth->local ? growth->gfp | __GFP_THISNODE : growth->gfp;
	size_t left, got = 0, n;
	int nid;

	/* Other CPUs may use up the new slab before we come to take from it. */
	do {
		nid = growth->nid;
		left = min_t(size_t, new_slab(cache, &nid, gfp, growth->ctor_gfp), wanted);
		if (!left)
			return 0;
		do {
			n = min_t(size_t, left, cache->layout.batch);
			n = objpool_slabs_take(cache, nid, n, objs + got);
			got += n;
			left -= n;
		} while (n && left);
	} while (unlikely(!got));
	growth->nid = nid;
	return got;
}

static bool slabs_fill(struct objpool_cache *cache, int nid, gfp_t gfp, gfp_t ctor_gfp)
{
	return new_slab(cache, &nid, gfp, ctor_gfp);
}

/* Tell the hooks and the dtor that the slots of @slab which are not live have come to an end. */
static noinline void destroy_slots(struct objpool_slab *slab)
{
	const struct objpool_cache_args *args = &slab->cache->args;
	DECLARE_BITMAP(map, OBJPOOL_MAX_SLOTS);
	unsigned int slot;

	if (slab->out)
		objpool_slab_free_map(slab, map);
	else
		bitmap_fill(map, slab->slots);

	for_each_set_bit(slot, map, slab->slots) {
		objpool_hook_destroy_slot(slab, objpool_object(slab, slot));
		if (args->dtor && !objpool_is_orphan(slab->cache)) {
			args->dtor(objpool_object(slab, slot), args->data);
			objpool_note_client_return(slab->cache);
		}
	}
}

/* Free a slab that has been taken off its node, and return its pages. */
static unsigned long free_slab(struct objpool_slab *slab)
{
	struct objpool_cache *cache = slab->cache;
	struct page *page = virt_to_head_page(slab->base);
	unsigned long pages = 1UL << slab->order;

	if (cache->args.dtor || (cache->args.flags & OBJPOOL_DEBUG) || OBJPOOL_SANITIZED)
		destroy_slots(slab);
	objpool_owner_clear(page);
	objpool_hook_release(slab);
	free_slab_memory(cache, page, slab);

	/* If a client's shrinker got us here, reclaim must see what that has achieved. */
	objpool_credit_reclaim(pages);
	this_cpu_add(objpool_pages_released, pages);
	return pages;
}

void objpool_slabs_trim_some(struct objpool_cache *cache, int nid)
{
	for (int i = 0; i < OBJPOOL_TRIM_SLABS; i++) {
		struct objpool_slab *slab = objpool_slab_remove(cache, nid, OBJPOOL_TRIM_SURPLUS);

		if (slab)
			free_slab(slab);
		if (!slab || !objpool_slabs_has_surplus(cache, nid))
			return;
	}
	/* The next frees may all be inline, and trim nothing. The rest is for the worker. */
	objpool_set_pending_mb(&cache->pending, OBJPOOL_WORK_RELEASE);
}

static unsigned long slabs_trim(struct objpool_cache *cache, enum objpool_trim how,
				unsigned long most, struct objpool_discard *discard)
{
	unsigned long pages = 0, flags;
	struct objpool_slab *slab;
	int nid;

	objpool_for_each_list(nid) {
		struct objpool_node *node = &cache->nodes[nid].slabs;
		/* Frees can go on emptying slabs, so we take no more than are empty now. */
		long left = objpool_read_racy(node->empty_pages);

		while (left > 0 && pages < most && (slab = objpool_slab_remove(cache, nid, how))) {
			list_add_tail(&slab->all, &discard->slabs);
			pages += 1 << slab->order;
			left -= 1 << slab->order;
			cond_resched();
		}
		if (how == OBJPOOL_TRIM_SURPLUS)
			continue;
		flags = objpool_lock(&node->lock);
		objpool_wss_end_period(&node->wss, node->empty_pages, PAGE_SIZE, how);
		objpool_unlock(&node->lock, flags);
	}
	return pages;
}

static unsigned long slabs_release(struct objpool_cache *cache, struct objpool_discard *discard)
{
	struct objpool_slab *slab = list_first_entry(&discard->slabs, struct objpool_slab, all);

	list_del(&slab->all);
	return free_slab(slab);
}

static bool slabs_will_trim(struct objpool_cache *cache)
{
	int nid;

	objpool_for_each_list(nid) {
		struct objpool_node *node = &cache->nodes[nid].slabs;

		/* While a walk has the node pinned, we cannot tell. */
		if (objpool_read_racy(node->wss.size) || objpool_read_racy(node->pins) ||
		    (objpool_read_racy(node->empty_pages) && objpool_can_spare_slab(cache, nid)))
			return true;
	}
	return false;
}

static void slabs_repack(struct objpool_cache *cache)
{
	int nid;

	objpool_for_each_nid(nid) {
		objpool_plan_forget(&cache->nodes[nid].slabs);
		objpool_descriptors_repack(cache, nid);
	}
}

static void slabs_abandon(struct objpool_cache *cache)
{
	struct objpool_slab *slab;

	objpool_slabs_pin(cache, 1);
	objpool_for_each_slab(slab, cache) {
		/* An object that went to kfree() in place of us still counts as live. */
		undo_stray_kfrees(cache, virt_to_head_page(slab->base));
		destroy_slots(slab);
	}
}

/* Forget the slabs that were abandoned. Their pages stay allocated. */
static void slabs_exit(struct objpool_cache *cache)
{
	struct objpool_slab *slab;

	while ((slab = objpool_next_slab(cache, NULL))) {
		list_del(&slab->all);
		objpool_owner_clear(virt_to_head_page(slab->base));
		objpool_descriptor_free(cache, slab);
		cond_resched();
	}
}

/* The slabs in use have a hole for every four objects, beyond what one refill would fill. */
static bool slabs_is_sparse(struct objpool_cache *cache, int nid)
{
	struct objpool_node *node = &cache->nodes[nid].slabs;
	long slack = cache->layout.slots + cache->layout.batch;

	return objpool_nr_holes(node) > (long)(objpool_read_racy(node->out) / 4) + slack;
}

static void slabs_usage(struct objpool_cache *cache, int nid, struct objpool_usage *usage)
{
	int each;

	objpool_for_each_list(each) {
		struct objpool_node *node = &cache->nodes[each].slabs;

		if (nid != NUMA_NO_NODE && nid != each)
			continue;
		usage->slabs += objpool_read_racy(node->slabs);
		usage->pages += objpool_read_racy(node->pages);
		usage->empty_pages += objpool_read_racy(node->empty_pages);
		usage->total += objpool_read_racy(node->total);
		usage->out += objpool_read_racy(node->out);
	}
}

static void slabs_show(struct objpool_cache *cache, struct seq_file *m)
{
	const struct objpool_layout *layout = &cache->layout;

	seq_printf(m, "object    %u bytes, aligned to %u, in slots of %u\n",
		   layout->size, layout->align, layout->stride);
	seq_printf(m, "slab      order %u with %u slots, or at least order %u\n",
		   layout->order, layout->slots, layout->min_order);
}

static const struct objpool_backend_ops slabs_ops = {
	.fill		= slabs_fill,
	.is_sparse	= slabs_is_sparse,
	.usage		= slabs_usage,
	.trim		= slabs_trim,
	.release	= slabs_release,
	.will_trim	= slabs_will_trim,
	.show		= slabs_show,
	.abandon	= slabs_abandon,
	.exit		= slabs_exit,
	.repack		= slabs_repack,
	.pin		= objpool_slabs_pin,
	.for_each	= objpool_slabs_for_each,
	.reset		= objpool_slabs_reset,
	.show_slabs	= objpool_slabs_show_slabs,
	.show_sites	= objpool_slabs_show_sites,
	.compactable	= objpool_slabs_compactable,
	.may_move	= objpool_slabs_may_move,
	.relocate	= objpool_slabs_relocate,
};

void objpool_slabs_init(struct objpool_cache *cache, size_t size)
{
	const struct objpool_cache_args *args = &cache->args;
	int nid;

	objpool_lay_out(&cache->layout, size, args);
	objpool_marks_init(&cache->front.marks, cache->layout.order);
	cache->front.key.offset = cache->layout.link;
	cache->backend = (struct objpool_backend) {
		.ops			= &slabs_ops,
		.slow			= (args->ctor ? OBJPOOL_SLOW_NO_ZERO : 0) |
					  (cache->layout.lone ? OBJPOOL_SLOW_KEYLESS : 0) |
					  (OBJPOOL_SANITIZED ? OBJPOOL_SLOW_SANITIZE : 0),
		.passed_gfp		= PASSED_GFP,
		.refused_gfp		= __OBJPOOL_GFP_REFUSED,
		.has_nodes		= true,
		.keeps_state		= objpool_keeps_state(args),
		.grow_calls_client	= args->ctor,
		.release_calls_client	= args->dtor,
		.release_in_worker	= args->dtor || (args->flags & OBJPOOL_TYPESAFE_BY_RCU),
	};

	objpool_for_each_list(nid) {
		struct objpool_node *node = &cache->nodes[nid].slabs;

		objpool_lock_init(&node->lock, OBJPOOL_RANK_NODE);
		INIT_LIST_HEAD(&node->partial);
		INIT_LIST_HEAD(&node->empty);
		INIT_LIST_HEAD(&node->all);
		INIT_LIST_HEAD(&node->plan.aside);
	}
}
