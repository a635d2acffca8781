// SPDX-License-Identifier: GPL-2.0
/*
 * The choice between the two backends, and what they have in common. The calls that an allocation
 * or a free makes are direct, because with retpolines an indirect call costs more than a refill.
 */

#include <linux/random.h>

#include "backend.h"
#include "link.h"
#include "slab/slab.h"
#include "store/store.h"
#include "../observe/observe.h"

/*
 * Take up to @n free objects of node @nid, and at most a magazine's worth. In any context: a caller
 * that may not spin gets none if the lock is taken.
 */
size_t objpool_backend_take(struct objpool_cache *cache, int nid, size_t n, void **objs)
{
	if (cache->args.store)
		return objpool_store_take(cache, nid, n, objs);
	return objpool_slabs_take(cache, nid, n, objs);
}

/*
 * Put back at most a magazine's worth of objects, of any nodes. They go from the last one down,
 * and the result is how many went. That is all of them, unless the caller may not spin.
 */
size_t objpool_backend_put(struct objpool_cache *cache, size_t n, void *const *objs)
{
	if (cache->args.store)
		return objpool_store_put(cache, n, objs);
	return objpool_slabs_put(cache, n, objs, UINT_MAX);
}

/*
 * As objpool_backend_put(), but only as many as one free can afford. That is at least one. @nid is
 * the node of all the objects, or NUMA_NO_NODE if that is not known.
 */
size_t objpool_backend_put_some(struct objpool_cache *cache, int nid, size_t n, void *const *objs)
{
	size_t some = min_t(size_t, n, OBJPOOL_PUT_MAX);

	objs += n - some;
	if (cache->args.store)
		return objpool_store_put_some(cache, nid, some, objs);
	/* A free may put twice, for a depot and a magazine, and must trim all that it empties. */
	return objpool_slabs_put(cache, some, objs, OBJPOOL_TRIM_SLABS / 2);
}

/* A dtor may allocate from its own cache. If that could grow it, destroy would never end. */
static bool may_grow(const struct objpool_cache *cache)
{
	return objpool_is_live(cache) && !objpool_is_starved(cache);
}

/*
 * Get new memory, and take objects from it for a caller that lacks @wanted. No lock is held.
 *
 * Return how many are in @objs, and set @growth->nid to their node. After a failure they are none.
 * They may be more than @wanted, so @objs must also have room for OBJPOOL_GROW_BATCH.
 */
size_t objpool_backend_grow(struct objpool_cache *cache, struct objpool_growth *growth,
			    size_t wanted, void **objs)
{
	size_t got;

	if (unlikely(!may_grow(cache)))
		return 0;
	got = cache->args.store ? objpool_store_grow(cache, growth, wanted, objs) :
				  objpool_slabs_grow(cache, growth, wanted, objs);
	objpool_note_growth(cache);
	return got;
}

/* Get new memory, and leave its objects free. No lock is held. */
bool objpool_backend_fill(struct objpool_cache *cache, int nid, gfp_t gfp, gfp_t ctor_gfp)
{
	if (!may_grow(cache) || !cache->backend.ops->fill(cache, nid, gfp, ctor_gfp))
		return false;
	objpool_note_growth(cache);
	return true;
}

/* The objects that objpool_backend_take() would find. It is read without a lock. */
unsigned long objpool_backend_nr_free(struct objpool_cache *cache, int nid)
{
	if (cache->args.store)
		return objpool_store_nr_free(cache, nid);
	return objpool_nr_vacant(&cache->nodes[nid].slabs);
}

/*
 * The node to which @obj would be freed, or OBJPOOL_UNCACHEABLE. @obj may be any address, and
 * gives NUMA_NO_NODE if it is not the cache's.
 */
int objpool_backend_node_of(struct objpool_cache *cache, const void *obj)
{
	if (cache->args.store)
		return objpool_store_node_of(cache, obj);
	return objpool_slabs_node_of(cache, obj, NULL);
}

/* The same for a free of @size bytes by the caller at @ip. With NUMA_NO_NODE it is reported. */
int objpool_backend_check_owner(struct objpool_cache *cache, void *obj, size_t size,
				unsigned long ip)
{
	bool slab_is_empty = false;
	int nid;

	if (cache->args.store) {
		nid = objpool_store_node_of(cache, obj);
		if (unlikely(nid == NUMA_NO_NODE))
			objpool_report(&cache->log, NULL, ip,
				       "free of %p, which is not from its store", obj);
		return nid;
	}

	nid = objpool_slabs_node_of(cache, obj, &slab_is_empty);
	if (unlikely(nid == NUMA_NO_NODE)) {
		/* Debug mode's lookup can say whose the object is. */
		objpool_vet_free(cache, obj, size, ip);
	} else if (unlikely(slab_is_empty)) {
		/* The objects of an empty slab may lack their keys, but none of them is live. */
		objpool_report_double_free(&cache->log, obj, ip);
		return NUMA_NO_NODE;
	}
	return nid;
}

/* For an OBJPOOL_SLOW_KEYLESS cache: a word outside @obj for its key, or NULL if there is none. */
u64 *objpool_backend_key_word(struct objpool_cache *cache, void *obj)
{
	return cache->layout.lone ? objpool_slabs_link_word(cache, obj) : NULL;
}

/* Whether the key's @word of an object holds a link, as it does while the object is on a list. */
bool objpool_backend_is_link(struct objpool_cache *cache, const u64 *word)
{
	void *next;
	u64 raw;

	if (cache->layout.link != cache->front.key.offset)
		return false;
	if (!cache->args.store) {
		/* A slab's free list links by slot number. Only deferred frees have pointers. */
		if (decode_link(word, cache->keys.slot) <= cache->layout.slots)
			return true;
		if (!objpool_has_deferred(cache))
			return false;
	}

	/* A caller's data decodes to noise. A true link leads to another free object of ours. */
	raw = decode_link(word, cache->keys.pointer);
	next = (void *)(unsigned long)raw;
	if (raw != (unsigned long)next || !IS_ALIGNED((unsigned long)next, sizeof(long)) ||
	    !virt_addr_valid(next) || objpool_backend_node_of(cache, next) == NUMA_NO_NODE)
		return false;
	word = cache->layout.lone ? objpool_slabs_link_word(cache, next) :
				    next + cache->layout.link;
	return word && !get_kernel_nofault(raw, word) && (u16)raw == (u16)cache->front.key.secret;
}

static __always_inline bool has_surplus(struct objpool_cache *cache, int nid)
{
	if (cache->args.store)
		return objpool_store_has_surplus(cache, nid);
	return objpool_slabs_has_surplus(cache, nid);
}

static void trim_now(struct objpool_cache *cache, int nid)
{
	if (cache->args.store)
		objpool_store_trim_some(cache, nid);
	else
		objpool_slabs_trim_some(cache, nid);
}

/* objpool_backend_trim_some(), for a caller that knows that @nid has a surplus. */
noinline void objpool_backend_trim_surplus(struct objpool_cache *cache, int nid)
{
	enum objpool_mm_place place = OBJPOOL_MM_IN_THREAD;

	if (!cache->backend.release_in_worker)
		place = objpool_mm_begin(false);
	/* An irq_work for each free would cost as much as waking a thread, so we wait for more. */
	if (place == OBJPOOL_MM_IN_IRQ_WORK && objpool_release_may_linger(cache))
		place = OBJPOOL_MM_IN_THREAD;

	switch (place) {
	case OBJPOOL_MM_HERE:
		trim_now(cache, nid);
		objpool_mm_end();
		break;
	case OBJPOOL_MM_IN_IRQ_WORK:
		/*
		 * The irq_work runs as soon as the caller turns interrupts on again. A thread would
		 * not do, because a real-time caller can starve it.
		 */
		if (atomic_inc_return(&cache->trims_owed) == 1)
			objpool_need_handler(&cache->pending);
		break;
	case OBJPOOL_MM_IN_THREAD:
		objpool_set_pending_mb(&cache->pending, OBJPOOL_WORK_RELEASE);
		/*
		 * The free that ends the worker's lingering must tell the handler. It has added a
		 * batch at most, so later frees need not repeat this.
		 */
		if (objpool_is_direct(cache) && !objpool_release_may_linger(cache) &&
		    objpool_nr_outgoing(cache) < cache->store.lingering + OBJPOOL_GIVE_BATCH)
			objpool_need_handler(&cache->pending);
		break;
	}
}

/* For a free, in any context: give back a little of what @nid may not keep, or have that done. */
void objpool_backend_trim_some(struct objpool_cache *cache, int nid)
{
	if (unlikely(has_surplus(cache, nid)))
		objpool_backend_trim_surplus(cache, nid);
}

/*
 * For the handler of pending work: make the trims that frees with interrupts off could not. It
 * does no more than those frees would have done, so its time is in proportion to theirs.
 */
void objpool_backend_trim_owed(struct objpool_cache *cache, bool in_irq_work)
{
	int owed = atomic_xchg(&cache->trims_owed, 0), nid;

	if (objpool_mm_begin(in_irq_work) == OBJPOOL_MM_HERE) {
		objpool_for_each_list(nid)
			for (; owed && has_surplus(cache, nid); owed--)
				trim_now(cache, nid);
		objpool_mm_end();
	}
	objpool_for_each_list(nid)
		if (has_surplus(cache, nid))
			objpool_set_pending_mb(&cache->pending, OBJPOOL_WORK_RELEASE);
}

/* Have the grow work bring node @nid up to @n free objects, which trims will then leave. */
void objpool_backend_want(struct objpool_cache *cache, int nid, size_t n)
{
	if (n > objpool_backend_wanted(cache, nid))
		WRITE_ONCE(cache->nodes[objpool_list_of(cache, nid)].wanted, n);
	objpool_set_pending_mb(&cache->pending, OBJPOOL_WORK_GROW);
}

/*
 * Halve what is wanted. Return whether a later call could lower it further.
 *
 * Halving stops at a magazine's worth. Without that much, a caller that comes once a minute and
 * may not grow the cache would never succeed. A store here may overwrite that of a new
 * objpool_backend_want(), whose caller then asks again.
 */
bool objpool_backend_fade_wanted(struct objpool_cache *cache)
{
	const unsigned long least = cache->layout.batch;
	bool more = false;
	int nid;

	objpool_for_each_nid(nid) {
		unsigned long wanted = READ_ONCE(cache->nodes[nid].wanted);

		/* A task that waits in line still wants all that it asked for. */
		if (wanted > least && !objpool_has_waiters(cache)) {
			wanted = max(wanted / 2, least);
			WRITE_ONCE(cache->nodes[nid].wanted, wanted);
		}
		more |= wanted > least;
	}
	return more;
}

void objpool_backend_forget_wanted(struct objpool_cache *cache)
{
	int nid;

	objpool_for_each_nid(nid)
		WRITE_ONCE(cache->nodes[nid].wanted, 0);
}

/* Add the @debug flag where it can apply. Return what is wrong with the arguments, or NULL. */
const char *objpool_backend_check_args(size_t size, struct objpool_cache_args *args, bool debug)
{
	if (debug && !args->store)
		args->flags |= OBJPOOL_DEBUG;
	return objpool_check_args(size, args) ?: objpool_store_check(size, args);
}

static void draw_secrets(struct objpool_cache *cache)
{
	const u64 top_bits = ~(U64_MAX >> OBJPOOL_TAG_BITS);
	struct objpool_keys *keys = &cache->keys;
	/*
	 * A live object whose word happens to have the key's low 16 bits is freed the slow way. So
	 * we keep those from being the bits of an aligned pointer, or of a small number.
	 */
	u64 key = (get_random_u64() | BIT(15) | BIT(0)) & ~BIT_ULL(14);

	cache->front.key.secret = key;
	keys->pointer = ror64(key, OBJPOOL_TAG_BITS);
	keys->slot = keys->pointer ^ ((unsigned long)kasan_reset_tag(cache) & top_bits);
	keys->retired = get_random_long();
	keys->shuffle = get_random_long();
}

/* Choose the backend by cache->args, and fill in cache->backend and cache->layout. */
void objpool_backend_init(struct objpool_cache *cache, size_t size)
{
	draw_secrets(cache);
	if (cache->args.store)
		objpool_store_init(cache, size);
	else
		objpool_slabs_init(cache, size);
}

/* Allocate what the backend needs. After a failure too, or without this, call its ->exit(). */
int objpool_backend_create(struct objpool_cache *cache, gfp_t gfp)
{
	return cache->args.store ? objpool_store_create(cache, gfp) : 0;
}

/* Whether the cache's ctor, dtor or store is code of @mod. */
bool objpool_backend_calls_module(const struct objpool_cache *cache, const struct module *mod)
{
	return within_module((unsigned long)cache->args.ctor, mod) ||
	       within_module((unsigned long)cache->args.dtor, mod) ||
	       within_module((unsigned long)cache->store.ops.get, mod) ||
	       within_module((unsigned long)cache->store.ops.put, mod);
}

/* After a failure too, or without this, call objpool_backends_exit(). */
int __init objpool_backends_init(void)
{
	return objpool_descriptors_init();
}

void objpool_backends_exit(void)
{
	objpool_descriptors_exit();
}
