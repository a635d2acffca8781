// SPDX-License-Identifier: GPL-2.0
/* The choice between our own pages and a store's stock, and what the two have in common. */

#include <linux/random.h>

#include "../cache.h"
#include "link.h"

static void draw_secrets(struct objpool_cache *cache)
{
	const u64 top_bits = ~(U64_MAX >> OBJPOOL_TAG_BITS);
	struct objpool_keys *keys = &cache->keys;
	/*
	 * A live object whose word has the key's low bits is freed the slow way. So those are
	 * not the bits of an aligned pointer, nor of a small number of either sign.
	 */
	u64 key = (get_random_u64() | BIT(15) | BIT(0)) & ~BIT_ULL(14);

	cache->front.key.secret = key;
	keys->pointer = ror64(key, OBJPOOL_TAG_BITS);
	keys->slot = keys->pointer ^ ((unsigned long)kasan_reset_tag(cache) & top_bits);
	keys->retired = get_random_long();
	keys->shuffle = get_random_long();
}

/* This also lays the cache out. */
void objpool_backend_init(struct objpool_cache *cache, size_t size)
{
	draw_secrets(cache);
	objpool_source_init(cache, size);
	if (cache->args.store)
		objpool_store_init(cache);
	else
		objpool_slabs_init(cache);
}

void objpool_backend_exit(struct objpool_cache *cache)
{
	if (cache->args.store)
		objpool_trays_destroy(&cache->trays);
	else
		objpool_slabs_end(cache);
}

size_t objpool_backend_take(struct objpool_cache *cache, int nid, size_t n, void **objs)
{
	if (cache->args.store)
		return objpool_store_take(cache, nid, n, objs);
	return objpool_slabs_take(cache, nid, n, objs);
}

size_t objpool_backend_put(struct objpool_cache *cache, size_t n, void *const *objs)
{
	if (cache->args.store)
		return objpool_store_put(cache, n, objs);
	return objpool_slabs_put(cache, n, objs);
}

size_t objpool_backend_put_some(struct objpool_cache *cache, size_t n, void *const *objs)
{
	if (cache->args.store)
		return objpool_store_put_some(cache, n, objs);
	return objpool_slabs_put_some(cache, n, objs);
}

static __always_inline bool has_surplus(struct objpool_cache *cache, int nid)
{
	if (cache->args.store)
		return objpool_store_has_surplus(cache, nid);
	return objpool_is_over_allowance(&cache->nodes[nid].slabs, nid) &&
	       objpool_can_spare(cache, nid);
}

static void shed_some(struct objpool_cache *cache, int nid)
{
	if (cache->args.store)
		objpool_store_shed(cache, nid);
	else
		objpool_slabs_shed(cache, nid);
}

static void wish_for_release(struct objpool_cache *cache)
{
	objpool_set_pending_mb(&cache->pending, OBJPOOL_WORK_RELEASE);
}

static noinline bool shed_surplus(struct objpool_cache *cache, int nid)
{
	int place = objpool_ends_slowly(cache) ? OBJPOOL_MM_IN_THREAD : objpool_mm_begin(false);

	if (place == OBJPOOL_MM_HERE) {
		shed_some(cache, nid);
		objpool_mm_end();
		return true;
	} else if (place == OBJPOOL_MM_IN_IRQ_WORK) {
		/*
		 * Interrupts are off, so the caller may hold any of the allocators' locks. A thread
		 * would not do, as a real-time caller can starve it. The irq_work runs as soon as
		 * interrupts are on again.
		 */
		if (atomic_inc_return(&cache->trims_owed) == 1)
			objpool_need_handler(&cache->pending);
	} else {
		wish_for_release(cache);
	}
	return test_bit(OBJPOOL_PENDING_HANDLER, &cache->pending.state);
}

/*
 * For a free: give back a little of what node @nid may not keep, or have that done.
 * Return whether that has used up what the call can afford. A stock always leaves enough.
 */
bool objpool_backend_trim_some(struct objpool_cache *cache, int nid)
{
	return unlikely(has_surplus(cache, nid)) && shed_surplus(cache, nid) && !cache->args.store;
}

/*
 * For the kick's handler: do what frees with interrupts off could not. It does no more than they
 * would have done, so its time is in proportion to theirs. Any further surplus is the thread's.
 */
void objpool_backend_trim_owed(struct objpool_cache *cache, bool in_irq_work)
{
	int owed = atomic_xchg(&cache->trims_owed, 0), nid;
	bool callable = objpool_mm_begin(in_irq_work) == OBJPOOL_MM_HERE, more = false;

	objpool_for_each_list(nid) {
		for (; callable && owed && has_surplus(cache, nid); owed--)
			shed_some(cache, nid);
		more |= has_surplus(cache, nid);
	}
	if (callable)
		objpool_mm_end();
	if (more)
		wish_for_release(cache);
}

unsigned long objpool_backend_nr_free(struct objpool_cache *cache, int nid)
{
	if (cache->args.store)
		return objpool_store_nr_free(cache, nid);
	return objpool_slabs_nr_free(cache, nid);
}

int objpool_backend_node_of(struct objpool_cache *cache, const void *obj)
{
	if (cache->args.store)
		return objpool_source_node_of(cache, obj);
	return objpool_slabs_node_of(cache, obj);
}

bool objpool_store_link(struct objpool_cache *cache, void *obj, void *next)
{
	if (cache->args.store)
		return objpool_pile_link(cache, obj, next);
	return objpool_slabs_link(cache, obj, next);
}

bool objpool_store_unlink(struct objpool_cache *cache, void *obj, void **next)
{
	if (cache->args.store)
		return objpool_pile_unlink(cache, obj, next);
	return objpool_slabs_unlink(cache, obj, next);
}

/* In place of the two above, for a cache whose objects cannot hold a link. */
bool objpool_store_park(struct objpool_cache *cache, void *obj)
{
	return objpool_trays_park(&cache->trays, obj);
}

void *objpool_store_unpark(struct objpool_cache *cache)
{
	return objpool_trays_unpark(&cache->trays);
}

bool objpool_backend_is_sparse(struct objpool_cache *cache, int nid)
{
	if (cache->args.store)
		return objpool_store_is_sparse(cache, nid);
	return objpool_slabs_is_sparse(cache, nid);
}

void objpool_backend_usage(struct objpool_cache *cache, int nid, struct objpool_usage *usage)
{
	if (cache->args.store)
		objpool_store_usage(cache, nid, usage);
	else
		objpool_slabs_usage(cache, nid, usage);
}

unsigned long objpool_backend_compactable(struct objpool_cache *cache)
{
	return cache->args.store ? 0 : objpool_slabs_compactable(cache);
}

int objpool_backend_may_move(struct objpool_cache *cache, const void *obj)
{
	return cache->args.store ? -EALREADY : objpool_slabs_may_move(cache, obj);
}

void *objpool_backend_relocate(struct objpool_cache *cache, const void *obj)
{
	return cache->args.store ? NULL : objpool_slabs_relocate(cache, obj);
}

/* Have node @nid grown to @n free objects, and kept there until that fades or memory is short. */
void objpool_backend_want(struct objpool_cache *cache, int nid, size_t n)
{
	if (n > objpool_backend_wanted(cache, nid))
		WRITE_ONCE(cache->nodes[objpool_shelf_of(cache, nid)].wanted, n);
	objpool_set_pending_mb(&cache->pending, OBJPOOL_WORK_GROW);
}

unsigned long objpool_backend_wanted(struct objpool_cache *cache, int nid)
{
	return READ_ONCE(cache->nodes[objpool_shelf_of(cache, nid)].wanted);
}

size_t objpool_backend_grow(struct objpool_cache *cache, int *nid, gfp_t page_gfp, gfp_t ctor_gfp)
{
	if ((READ_ONCE(cache->inject.grow) || !objpool_is_live(cache)))
		return 0;
	if (cache->args.store)
		return objpool_store_grow(cache, nid, page_gfp);
	return objpool_slabs_grow(cache, nid, page_gfp, ctor_gfp);
}

/* For a stock only: grow it by up to OBJPOOL_GROW_BATCH objects, and take those at once. */
size_t objpool_backend_fetch(struct objpool_cache *cache, int *nid, gfp_t gfp, void **objs)
{
	return (READ_ONCE(cache->inject.grow) || !objpool_is_live(cache)) ? 0 : objpool_store_fetch(cache, nid, gfp, objs);
}

void objpool_backend_unfetch(struct objpool_cache *cache, int nid, size_t n, void *const *objs)
{
	objpool_store_unfetch(cache, nid, n, objs);
}

/* For a stock only: get up to @n objects for one caller, of whatever kind its mask allows. */
size_t objpool_store_get(struct objpool_cache *cache, int nid, gfp_t gfp, size_t n, void **objs)
{
	return (READ_ONCE(cache->inject.grow) || !objpool_is_live(cache)) ? 0 : objpool_source_get(cache, nid, gfp, n, objs);
}

/*
 * What is wanted halves in each of the reaper's rounds, but not below a magazine's worth. That much
 * stays, or a caller that comes once a minute and may not grow the cache would never succeed. While
 * a request waits in line, nothing fades: that caller is still here.
 */
static unsigned long faded_want(struct objpool_cache *cache, int nid)
{
	unsigned long wanted = READ_ONCE(cache->nodes[nid].wanted);

	if (objpool_has_waiters(&cache->waiters))
		return wanted;
	return max(wanted / 2, min_t(unsigned long, wanted, cache->layout.batch));
}

/* Add what is to go to @discard, until that has got about @most pages, and count those. */
unsigned long objpool_backend_trim(struct objpool_cache *cache, enum objpool_trim how,
				 unsigned long most, struct objpool_discard *discard)
{
	int nid;

	/* This may overwrite a new wish, which its caller then makes again. */
	objpool_for_each_nid(nid) {
		unsigned long wanted = how == OBJPOOL_TRIM_ALL ? 0 : faded_want(cache, nid);

		if (how != OBJPOOL_TRIM_SURPLUS && wanted < READ_ONCE(cache->nodes[nid].wanted))
			WRITE_ONCE(cache->nodes[nid].wanted, wanted);
	}
	if (cache->args.store)
		return objpool_store_trim(cache, how, &discard->objects);
	return objpool_slabs_trim(cache, how, most, &discard->slabs);
}

/* Give back a little of @discard, and return its pages. These add up to what was counted. */
unsigned long objpool_backend_release(struct objpool_cache *cache, struct objpool_discard *discard)
{
	if (cache->args.store)
		return objpool_store_release(cache, &discard->objects);
	return objpool_slabs_release(&discard->slabs);
}

bool objpool_backend_will_trim(struct objpool_cache *cache)
{
	int nid;

	objpool_for_each_nid(nid)
		if (READ_ONCE(cache->nodes[nid].wanted) > faded_want(cache, nid))
			return true;
	if (cache->args.store)
		return objpool_store_will_trim(cache);
	return objpool_slabs_will_trim(cache);
}

void objpool_backend_repack(struct objpool_cache *cache)
{
	if (!cache->args.store)
		objpool_slabs_tidy(cache);
}

void objpool_backend_abandon(struct objpool_cache *cache)
{
	if (!cache->args.store)
		objpool_slabs_abandon(cache);
}
