// SPDX-License-Identifier: GPL-2.0
/* Our own pages: between the slabs and the page allocator. */

#include <linux/bitmap.h>

#include "../../cache.h"

/* The tests keep a count of their own, which outlives the caches. */
#ifdef OBJPOOL_TESTING
#include "../../../tests/inside/testing.h"
#else
static void objpool_testing_count_pages(long pages) { }
#endif

/* The memory for a slab. */
struct site {
	struct page *page;
	struct objpool_slab *slab;
};

void objpool_slabs_init(struct objpool_cache *cache)
{
	int nid;

	objpool_marks_init(&cache->front.marks, cache->layout.order);
	objpool_for_each_list(nid)
		objpool_node_init(&cache->nodes[nid].slabs);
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

/* Take one of the descriptors that frees have left to node @nid, or @all. */
static struct llist_node *take_spent(struct objpool_cache *cache, int nid, bool all)
{
	struct objpool_node *node = &cache->nodes[nid].slabs;
	struct llist_node *spent;
	unsigned long flags;

	if (llist_empty(&node->spent))
		return NULL;
	flags = objpool_lock(&node->lock);
	spent = all ? llist_del_all(&node->spent) : llist_del_first(&node->spent);
	objpool_unlock(&node->lock, flags);
	return spent;
}

static struct objpool_slab *alloc_descriptor(struct objpool_cache *cache, int nid, gfp_t gfp,
					     unsigned int order)
{
	bool debug = cache->args.flags & OBJPOOL_DEBUG;
	unsigned int tracks = debug ? objpool_slots(&cache->layout, order) : 0;
	struct llist_node *spent = take_spent(cache, nid, false);
	struct objpool_slab *slab;
	size_t bytes = struct_size(slab, tracks, tracks);

	if (spent)
		return memset(llist_entry(spent, struct objpool_slab, spent), 0, sizeof(*slab));
	return objpool_descriptor_alloc(tracks, nid, gfp_for_order(gfp, get_order(bytes)));
}

static bool alloc_site(struct objpool_cache *cache, struct site *site, int nid, gfp_t page_gfp,
		       gfp_t slab_gfp, unsigned int order)
{
	struct mem_cgroup *memcg;

	page_gfp = gfp_for_order(page_gfp, order) | __GFP_COMP;
	if (cache->args.dtor && !cache->args.ctor)
		page_gfp |= __GFP_ZERO;
	if (cache->args.flags & OBJPOOL_RECLAIMABLE)
		page_gfp |= __GFP_RECLAIMABLE;

	memcg = objpool_account_begin(cache->account, &page_gfp);
	site->page = nid == NUMA_NO_NODE ? alloc_pages(page_gfp, order) :
					   alloc_pages_node(nid, page_gfp, order);
	objpool_account_end(cache->account, memcg);
	if (!site->page)
		return false;
	site->slab = alloc_descriptor(cache, page_to_nid(site->page), slab_gfp, order);
	if (!site->slab) {
		__free_pages(site->page, order);
		return false;
	}
	account_page(cache, site->page, 1);
	objpool_refs_bias(site->page);
	return true;
}

static void free_page_of(struct objpool_cache *cache, struct page *page)
{
	objpool_refs_unbias(cache, page);
	account_page(cache, page, -1);
	__free_pages(page, compound_order(page));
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
 * Add a slab to the cache: on *@nid if the page allocator can, or for NUMA_NO_NODE
 * by the task's memory policy. Return its slots, and set *@nid to where they are.
 */
size_t objpool_slabs_grow(struct objpool_cache *cache, int *nid, gfp_t page_gfp, gfp_t ctor_gfp)
{
	const gfp_t hard = __GFP_RECLAIM | __GFP_HIGH | __GFP_RETRY_MAYFAIL | __GFP_NOFAIL;
	const gfp_t easy = (page_gfp & ~hard) | __GFP_NOMEMALLOC | __GFP_NOWARN;
	const gfp_t slab_gfp = page_gfp & ~__GFP_THISNODE;
	const struct objpool_layout *layout = &cache->layout;
	unsigned int slots;
	struct site site;

	/* A smaller slab will do, so a large one is not worth reclaim or a warning. */
	if (!(layout->order > layout->min_order &&
	      alloc_site(cache, &site, *nid, easy, slab_gfp | __GFP_NOWARN, layout->order)) &&
	    !alloc_site(cache, &site, *nid, page_gfp, slab_gfp, layout->min_order))
		return 0;

	slots = construct_slots(cache, site.page, ctor_gfp);
	if (!slots) {
		free_page_of(cache, site.page);
		objpool_descriptor_free(cache, site.slab);
		return 0;
	}

	objpool_slab_init(site.slab, cache, site.page, slots);
	objpool_hook_grow(site.slab, slab_gfp);
	*nid = site.slab->nid;
	objpool_slab_publish(site.slab);
	return slots;
}

/* End the slots that are not live. */
static noinline void retire_slots(struct objpool_slab *slab)
{
	const struct objpool_cache_args *args = &slab->cache->args;
	DECLARE_BITMAP(map, OBJPOOL_MAX_SLOTS);
	unsigned int slot;

	if (slab->out)
		objpool_slab_free_map(slab, map);
	else
		bitmap_fill(map, slab->slots);

	for_each_set_bit(slot, map, slab->slots) {
		objpool_hook_retire_slot(slab, objpool_object(slab, slot));
		if (args->dtor && !objpool_is_orphan(slab->cache)) {
			args->dtor(objpool_object(slab, slot), args->data);
			objpool_note_return(&slab->cache->source);
		}
	}
}

/* Give back the pages of a slab that has been withdrawn, and count them. */
static unsigned long release_slab(struct objpool_slab *slab)
{
	struct objpool_cache *cache = slab->cache;
	struct page *page = virt_to_head_page(slab->base);
	unsigned long pages = 1UL << slab->order;

	if (cache->args.dtor || (cache->args.flags & OBJPOOL_DEBUG) || OBJPOOL_SANITIZED)
		retire_slots(slab);
	objpool_owner_clear(page);
	objpool_hook_release(slab);
	free_page_of(cache, page);

	/* If a client's shrinker got us here, reclaim must see what that has achieved. */
	objpool_credit_reclaim(pages);
	this_cpu_add(objpool_pages_released, pages);
	return pages;
}

/* Give back the first slab on @discard, and return its pages. Any grace period is over. */
unsigned long objpool_slabs_release(struct list_head *discard)
{
	struct objpool_slab *slab = list_first_entry(discard, struct objpool_slab, all);
	unsigned long pages = release_slab(slab);

	list_del(&slab->all);
	objpool_descriptor_free(slab->cache, slab);
	return pages;
}

/*
 * One free to slab in many takes tens of thousands of instructions. So ours leaves
 * the descriptor to the next growth or trim, unless it has tracks, or kmemleak to answer to.
 */
static void shed_slab(struct objpool_cache *cache, struct objpool_slab *slab)
{
	release_slab(slab);
	if ((cache->args.flags & OBJPOOL_DEBUG) || OBJPOOL_SANITIZED)
		objpool_descriptor_free(cache, slab);
	else if (llist_add(&slab->spent, &cache->nodes[slab->nid].slabs.spent))
		objpool_set_pending(&cache->pending, OBJPOOL_WORK_REAP);
}

/* Give back a little of what node @nid may not keep. */
void objpool_slabs_shed(struct objpool_cache *cache, int nid)
{
	struct objpool_node *node = &cache->nodes[nid].slabs;

	for (int i = 0; i < OBJPOOL_SHED_SLABS && objpool_is_over_allowance(node, nid); i++) {
		struct objpool_slab *slab = objpool_slab_withdraw(cache, nid, OBJPOOL_TRIM_SURPLUS);

		if (slab)
			shed_slab(cache, slab);
	}
}

/* Move empty slabs to @discard, until it has got @most pages, and count those. */
unsigned long objpool_slabs_trim(struct objpool_cache *cache, enum objpool_trim how,
			       unsigned long most, struct list_head *discard)
{
	struct objpool_slab *slab, *next;
	unsigned long pages = 0;
	int nid;

	objpool_for_each_list(nid) {
		struct objpool_node *node = &cache->nodes[nid].slabs;
		struct llist_node *spent = take_spent(cache, nid, true);
		/* Frees can go on emptying slabs. */
		long left = objpool_read_racy(node->empty_pages);

		while (left > 0 && pages < most &&
		       (slab = objpool_slab_withdraw(cache, nid, how))) {
			list_add_tail(&slab->all, discard);
			pages += 1 << slab->order;
			left -= 1 << slab->order;
			cond_resched();
		}
		llist_for_each_entry_safe(slab, next, spent, spent) {
			objpool_descriptor_free(cache, slab);
			cond_resched();
		}
		if (how != OBJPOOL_TRIM_SURPLUS)
			objpool_node_trimmed(node, how);
	}
	return pages;
}

/* Once the trimmed slabs have gone: end any compaction, and let our own memory shrink too. */
void objpool_slabs_tidy(struct objpool_cache *cache)
{
	int nid;

	objpool_for_each_nid(nid) {
		objpool_plan_forget(&cache->nodes[nid].slabs);
		objpool_repack(cache, nid);
	}
}

/* Whether a later OBJPOOL_TRIM_IDLE has anything to do, if nobody uses the cache. */
bool objpool_slabs_will_trim(struct objpool_cache *cache)
{
	int nid;

	objpool_for_each_list(nid) {
		struct objpool_node *node = &cache->nodes[nid].slabs;

		if (objpool_read_racy(node->earned_pages) ||
		    (objpool_read_racy(node->empty_pages) && objpool_can_spare(cache, nid)))
			return true;
	}
	return false;
}

/* The slabs that are left have live objects, and stay for ever. End their other slots. */
void objpool_slabs_abandon(struct objpool_cache *cache)
{
	struct objpool_slab *slab;

	objpool_pin(cache);
	objpool_for_each_slab(slab, cache) {
		/* An object that went to kfree() in place of us still counts as live. */
		objpool_refs_mend(cache, virt_to_head_page(slab->base));
		retire_slots(slab);
	}
}

/* Forget the slabs that were abandoned. Their pages stay allocated. */
void objpool_slabs_end(struct objpool_cache *cache)
{
	struct objpool_slab *slab;

	while ((slab = objpool_next_slab(cache, NULL))) {
		list_del(&slab->all);
		objpool_owner_clear(virt_to_head_page(slab->base));
		objpool_descriptor_free(cache, slab);
		cond_resched();
	}
}

/* The objects that objpool_slabs_take() would find. It is read without the lock. */
unsigned long objpool_slabs_nr_free(struct objpool_cache *cache, int nid)
{
	return objpool_nr_vacant(&cache->nodes[nid].slabs);
}

/*
 * Whether the slabs in use have a hole for every four objects. If objects then come
 * back to them, some fill up and others empty. It is read without the lock.
 */
bool objpool_slabs_is_sparse(struct objpool_cache *cache, int nid)
{
	struct objpool_node *node = &cache->nodes[nid].slabs;

	return objpool_nr_holes(node) >
	       (long)(objpool_read_racy(node->out) / 4 + cache->layout.slots + cache->layout.batch);
}

/* The figures of node @nid, or of all for NUMA_NO_NODE. Calls under way blur them. */
void objpool_slabs_usage(struct objpool_cache *cache, int nid, struct objpool_usage *usage)
{
	int each;

	*usage = (struct objpool_usage){};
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
