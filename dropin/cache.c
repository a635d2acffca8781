// SPDX-License-Identifier: GPL-2.0
/*
 * Creating and destroying a kmem_cache, with a shared cache in front of it.
 *
 * The handle that the module gets is a real kmem_cache. We keep slab from merging it with another,
 * so that a handle, and the page of an object, each lead to exactly one shared cache.
 *
 * We also add one to slab's count of the kmem_cache's users. Code that was built without
 * objpool_dropin.h may call kmem_cache_destroy() on the handle, and that must not free the slabs of
 * the objects that we hold. A cache whose only remaining user is us is called abandoned.
 */
#include "internal.h"

#include <linux/delay.h>

/* The offset in struct kmem_cache of slab's private count of users. 0 if it was not found. */
static unsigned int users_offset __ro_after_init;

/* Slab's count of users: how many calls of kmem_cache_destroy() it takes to free @handle. */
static int *users_of(struct kmem_cache *handle)
{
	return (void *)handle + users_offset;
}

/*
 * Find users_offset, by experiment on a kmem_cache of our own. If slab is not as we expect, the
 * offset stays 0 and the module still loads, but leaves its clients' own caches to slab.
 */
int __init dropin_find_users(void)
{
	struct kmem_cache *probe;
	int err = objpool_slub_learn(), left;

	if (err)
		return err == -ENOMEM ? err : 0;
	probe = kmem_cache_create("objpool_probe_users", sizeof(long), 0, OBJPOOL_SLUB_ALONE, NULL);
	if (!probe)
		return -ENOMEM;

	/* The count comes just before the ctor, though there may be padding between them. */
	users_offset = objpool_slub.ctor - sizeof(int);
	if (!*users_of(probe))
		users_offset -= sizeof(int);

	/*
	 * Test the guess: with a second user, a destroy must only lower the count. If the guess is
	 * wrong the destroy frees @probe, so the read after it must be able to fault.
	 */
	if (*users_of(probe) == 1) {
		++*users_of(probe);
		kmem_cache_destroy(probe);
		if (!get_kernel_nofault(left, users_of(probe)) && left == 1) {
			kmem_cache_destroy(probe);
			return 0;
		}
	} else {
		kmem_cache_destroy(probe);
	}
	users_offset = 0;
	pr_warn("slab does not count its users as expected, so modules' own caches stay on slab\n");
	return 0;
}

/* Whether every other user has destroyed the kmem_cache, so that only our count keeps it. */
static bool is_abandoned(struct objpool_cache *cache)
{
	return !objpool_is_kmalloc(cache) && READ_ONCE(*users_of(dropin_handle_of(cache))) == 1;
}

/*
 * Wait until @handle has no objects left, for some 15 s at most.
 *
 * Before 6.12 there is no barrier for kfree_rcu(), which may hold a batch of objects for 5 s. A
 * merged kmem_cache outlives its destroy, so that does no harm there. Ours is not merged, and slab
 * would report those objects as leaked. After a true leak, we wait for the full time.
 */
static void await_kfree_rcu(struct kmem_cache *handle)
{
	for (int i = 0; i < 150 && kmem_cache_shrink(handle); i++) {
		synchronize_rcu();
		msleep(100);
	}
}

/* Destroy a cache that has been removed from the table, and drop our count on its kmem_cache. */
static void destroy_shared_cache(struct objpool_cache *cache)
{
	struct kmem_cache *handle = dropin_handle_of(cache);
	bool of_kmalloc = objpool_is_kmalloc(cache), is_last = is_abandoned(cache);

	dropin_table_release(handle, cache);
	/* This gives all free objects back to slab, also those that a worker has in hand. */
	objpool_cache_destroy(cache);
	if (!OBJPOOL_HAVE_KVFREE_BARRIER && is_last)
		await_kfree_rcu(handle);
	/* kmalloc()'s kmem_caches are never destroyed, so we have no count on those. */
	if (!of_kmalloc)
		kmem_cache_destroy(handle);
}

static bool is_any(struct objpool_cache *cache)
{
	return true;
}

/* Destroy the abandoned caches, whose kmem_cache was destroyed by a call that we did not see. */
void dropin_end_abandoned(void)
{
	struct objpool_cache *cache;

	while ((cache = dropin_table_take(is_abandoned))) {
		dropin_rcu_barrier();
		destroy_shared_cache(cache);
	}
}

/*
 * For unload: destroy all shared caches. A kmem_cache that still has a user stays, as slab's alone.
 */
void dropin_end_all(void)
{
	struct objpool_cache *cache;

	while ((cache = dropin_table_take(is_any)))
		destroy_shared_cache(cache);
}

/* The arguments of a kmem_cache_create() */
struct creation {
	const char *name;
	const char *row;	/* @name as the table shows it, or NULL if that cannot be */
	unsigned int size;
	struct kmem_cache_args *args;
	slab_flags_t flags;
};

/* Why the kmem_cache is to get no shared cache, for the log. Else NULL. */
static const char *reason_to_stay(const struct creation *new)
{
	if (!new->row)
		return "objpool cannot use its name";
	if (new->flags & OBJPOOL_DROPIN_KEEP)
		return "it has OBJPOOL_DROPIN_KEEP";
	if (dropin_is_kept(new->row))
		return "it is in the keep parameter";
	if (new->flags & SLAB_ACCOUNT)
		return "it is charged to cgroups";
	if (!new->size || new->size > OBJPOOL_MAX_SIZE)
		return "its objects are empty, or too large";
	/* On a kernel without SLAB_NO_MERGE, SLAB_NOLEAKTRACE is what prevents merging. */
	if (IS_ENABLED(CONFIG_DEBUG_KMEMLEAK) && (OBJPOOL_SLUB_ALONE & SLAB_NOLEAKTRACE))
		return "this kernel could only keep it apart by hiding it from kmemleak";
	return NULL;
}

static struct kmem_cache *slab_create(const struct creation *new, const char *name,
				      slab_flags_t more_flags)
{
	return __kmem_cache_create_args(name, new->size, new->args,
					(new->flags & ~OBJPOOL_DROPIN_KEEP) | more_flags);
}

/* Held from the choice of a kmem_cache's name until that cache is in the table. */
static DEFINE_MUTEX(names_lock);

/*
 * A driver may give one name to the caches of all its devices, and slab would merge those into one
 * row of /proc/slabinfo. Ours are not merged, and monitors choke on two rows of one name. So if the
 * name may be in use, call this, which adds a number to it.
 */
static struct kmem_cache *slab_create_numbered(const struct creation *new, slab_flags_t more_flags)
{
	static unsigned int number = 1;
	struct kmem_cache *handle;
	const char *name;

	lockdep_assert_held(&names_lock);
	name = kasprintf(GFP_KERNEL, "%s@%u", new->name, ++number);
	handle = slab_create(new, name ?: new->name, more_flags);
	kfree(name);
	return handle;
}

/* Create the kmem_cache with a shared cache in front of it, or return NULL and set *@reason. */
static struct kmem_cache *create_shared(const struct creation *new, const void *caller,
					const char **reason)
{
	slab_flags_t flags = OBJPOOL_SLUB_ALONE;
	struct kmem_cache *handle;

	/* objpool's debug mode needs its own pages, so here its parameter asks for slab's. */
	if (IS_ENABLED(CONFIG_SLUB_DEBUG) && objpool_debug_is_on())
		flags |= OBJPOOL_SLUB_CHECKS;
	handle = dropin_table_has_row(new->row) ? slab_create_numbered(new, flags) :
						  slab_create(new, new->name, flags);
	if (!handle)
		return NULL;

	if (*users_of(handle) != 1) {
		*reason = "slab has merged it";
	} else {
		/* Nobody else has the handle yet, so this needs none of slab's locks. */
		++*users_of(handle);
		if (dropin_table_add(objpool_shared_create(new->name, handle, OBJPOOL_SHARED,
							   caller)))
			return handle;
		--*users_of(handle);
		*reason = "objpool could not make a cache";
	}
	/* With nothing in front of it, the cache should be one that slab may merge. */
	kmem_cache_destroy(handle);
	return NULL;
}

/* Create the kmem_cache with nothing in front of it. */
static struct kmem_cache *create_plain(const struct creation *new, const char *reason)
{
	struct kmem_cache *handle = slab_create(new, new->name, 0);

	/* If slab has merged it with one of kmalloc()'s, it would be served after all. */
	if (objpool_shared_cache_of(handle)) {
		kmem_cache_destroy(handle);
		handle = slab_create_numbered(new, OBJPOOL_SLUB_ALONE);
	}
	if (handle && new->row)
		pr_info("%s stays on slab: %s\n", new->row, reason);
	return handle;
}

/*
 * Slab creates the kmem_cache, so a failure is handled as without us, SLAB_PANIC included. If only
 * the shared cache cannot be made, the caller still gets a handle that works.
 */
static struct kmem_cache *create(const char *name, unsigned int size,
				 struct kmem_cache_args *args, slab_flags_t flags,
				 const void *caller)
{
	struct creation new = { .name = name, .size = size, .args = args, .flags = flags };
	struct kmem_cache *handle = NULL;
	const char *reason;

	if (!users_offset)
		return slab_create(&new, name, 0);

	/* An abandoned kmem_cache may still have this name, which slab would find in use. */
	dropin_end_abandoned();
	new.row = objpool_escape_name(name, NAME_MAX, "cache");
	reason = reason_to_stay(&new);

	mutex_lock(&names_lock);
	if (!reason)
		handle = create_shared(&new, caller, &reason);
	if (reason)
		handle = create_plain(&new, reason);
	mutex_unlock(&names_lock);
	kfree(new.row);
	return handle;
}

#if OBJPOOL_HAVE_CACHE_ARGS
struct kmem_cache *dropin_create_args(const char *name, unsigned int size,
				      struct kmem_cache_args *args, slab_flags_t flags)
{
	return create(name, size, args, flags, (void *)_RET_IP_);
}
#else
struct kmem_cache *dropin_create_usercopy(const char *name, unsigned int size, unsigned int align,
					  slab_flags_t flags, unsigned int useroffset,
					  unsigned int usersize, void (*ctor)(void *))
{
	struct kmem_cache_args args = {
		.align = align,
		.useroffset = useroffset,
		.usersize = usersize,
		.ctor = ctor,
	};

	return create(name, size, &args, flags, (void *)_RET_IP_);
}

struct kmem_cache *dropin_create(const char *name, unsigned int size, unsigned int align,
				 slab_flags_t flags, void (*ctor)(void *))
{
	struct kmem_cache_args args = { .align = align, .ctor = ctor };

	return create(name, size, &args, flags, (void *)_RET_IP_);
}
#endif

/*
 * The kmem_cache is destroyed twice. The first call drops the module's count, and waits for
 * whichever callbacks this kernel's destroy waits for. Some of those may still be inside the shared
 * cache, which must therefore be destroyed afterwards. The second call, in destroy_shared_cache(),
 * drops our count, and is the one in which slab reports any leak.
 */
void dropin_destroy(struct kmem_cache *handle)
{
	struct objpool_cache *cache = dropin_table_remove(handle);

	/*
	 * Wait for our batches, and for call_rcu() callbacks that free to this cache, which not
	 * every kernel's destroy does. We cannot skip this when allocations and frees balance,
	 * because a callback that has counted its free may still be inside the cache.
	 */
	if (cache)
		dropin_rcu_barrier();
	kmem_cache_destroy(handle);
	if (cache)
		destroy_shared_cache(cache);
}

int dropin_shrink(struct kmem_cache *handle)
{
	struct objpool_cache *cache = objpool_shared_cache_of(handle);

	if (cache)
		objpool_cache_shrink(cache);
	return kmem_cache_shrink(handle);
}
