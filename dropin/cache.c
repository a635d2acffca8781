// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a cache.
 *
 * Slab merges none of ours, so that a handle and an object each lead to one row.
 * We also count as a user of each. Code that was built without the header may
 * destroy one, and must not take it away under the objects that we hold.
 */
#include "internal.h"

#include <linux/cpu.h>
#include <linux/delay.h>

/* The offset in struct kmem_cache of slab's private count of users. 0 if it was not found. */
static unsigned int users_offset __ro_after_init;

/* How many destroys it takes to end the cache. */
static int *users_of(struct kmem_cache *handle)
{
	return (void *)handle + users_offset;
}

/* Find that count with a cache of our own. If slab is not as we expect, every call is passed on. */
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

	/* If that is the count, then with a second user a destroy only lowers it. */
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
	pr_warn("slab does not count its users as expected, so all caches stay on slab\n");
	return 0;
}

static struct kmem_cache *handle_of(struct objpool_cache *cache)
{
	return cache->args.data;
}

static bool is_abandoned(struct objpool_cache *cache)
{
	return READ_ONCE(*users_of(handle_of(cache))) == 1;
}

/*
 * Before 6.12 nothing can wait for kfree_rcu(), which lets a batch lie for 5 s. That does
 * no harm to a merged cache, but slab would take ours to have leaked. A true leak waits it out.
 */
static void await_kfree_rcu(struct kmem_cache *handle)
{
	for (int i = 0; i < 150 && kmem_cache_shrink(handle); i++) {
		synchronize_rcu();
		msleep(100);
	}
}

/* Once its objects are back nothing uses the store, so the cache may outlive it. */
static void end_cache(struct objpool_cache *cache)
{
	dropin_table_release(handle_of(cache), cache);
	/* A CPU on its way out would keep its magazine for the hotplug callback. */
	cpus_read_lock();
	objpool_cache_shrink(cache);
	cpus_read_unlock();
	if (!DROPIN_SINCE(6, 12) && is_abandoned(cache))
		await_kfree_rcu(handle_of(cache));
	kmem_cache_destroy(handle_of(cache));
	objpool_cache_destroy(cache);
}

static bool is_any(struct objpool_cache *cache)
{
	return true;
}

/* End the caches that slab has destroyed, but for us. */
void dropin_end_abandoned(void)
{
	struct objpool_cache *cache;

	while ((cache = dropin_table_take(is_abandoned)))
		end_cache(cache);
}

/* Leave to slab those that their modules have left. */
void dropin_end_all(void)
{
	struct objpool_cache *cache;

	while ((cache = dropin_table_take(is_any)))
		end_cache(cache);
}

static const char *reason_to_stay(const char *name, unsigned int size, slab_flags_t flags)
{
	if (!name)
		return "it has no name";
	if (flags & OBJPOOL_DROPIN_KEEP)
		return "it has OBJPOOL_DROPIN_KEEP";
	if (dropin_is_kept(name))
		return "it is in the keep parameter";
	if (flags & SLAB_ACCOUNT)
		return "it is charged to cgroups";
	if (!size || size > OBJPOOL_MAX_SIZE)
		return "objpool has no such size";
	if (IS_ENABLED(CONFIG_DEBUG_KMEMLEAK) && (OBJPOOL_SLUB_ALONE & SLAB_NOLEAKTRACE))
		return "this kernel could only keep it apart by hiding it from kmemleak";
	return NULL;
}

/* Return why there is no cache in front of @handle, or NULL. */
static const char *put_in_front(const char *name, struct kmem_cache *handle, const void *caller)
{
	struct objpool_cache *cache;

	if (*users_of(handle) != 1)
		return "slab has merged it";
	cache = objpool_shared_create(name, handle, caller);
	if (!cache)
		return "objpool could not make a cache";

	/* Nobody else has the handle yet, so this needs none of slab's locks. */
	++*users_of(handle);
	if (dropin_table_add(handle, cache))
		return NULL;
	--*users_of(handle);
	objpool_cache_destroy(cache);
	return "there are too many caches";
}

/* Slab makes the cache, so a failure is the kernel's own, SLAB_PANIC included. */
static struct kmem_cache *create(const char *name, unsigned int size,
				 struct kmem_cache_args *args, slab_flags_t flags,
				 const void *caller)
{
	const char *reason = reason_to_stay(name, size, flags);
	struct kmem_cache *handle;

	flags &= ~OBJPOOL_DROPIN_KEEP;
	if (!users_offset)
		return __kmem_cache_create_args(name, size, args, flags);

	/* An abandoned cache may still have this name. */
	dropin_end_abandoned();
	if (!reason)
		flags |= OBJPOOL_SLUB_ALONE;
	if (!reason && IS_ENABLED(CONFIG_SLUB_DEBUG) && objpool_debug_is_on())
		flags |= OBJPOOL_SLUB_CHECKS;

	handle = __kmem_cache_create_args(name, size, args, flags);
	if (handle && !reason)
		reason = put_in_front(name, handle, caller);
	if (handle && reason)
		pr_info("%s stays on slab: %s\n", name, reason);
	return handle;
}

#if DROPIN_SINCE(6, 12)
struct kmem_cache *objpool_dropin_create_args(const char *name, unsigned int size,
					      struct kmem_cache_args *args, slab_flags_t flags)
{
	return create(name, size, args, flags, (void *)_RET_IP_);
}
EXPORT_SYMBOL_GPL(objpool_dropin_create_args);
#else
struct kmem_cache *objpool_dropin_create_usercopy(const char *name, unsigned int size,
						  unsigned int align, slab_flags_t flags,
						  unsigned int useroffset, unsigned int usersize,
						  void (*ctor)(void *))
{
	struct kmem_cache_args args = {
		.align = align,
		.useroffset = useroffset,
		.usersize = usersize,
		.ctor = ctor,
	};

	return create(name, size, &args, flags, (void *)_RET_IP_);
}
EXPORT_SYMBOL_GPL(objpool_dropin_create_usercopy);

struct kmem_cache *objpool_dropin_create(const char *name, unsigned int size, unsigned int align,
					 slab_flags_t flags, void (*ctor)(void *))
{
	struct kmem_cache_args args = { .align = align, .ctor = ctor };

	return create(name, size, &args, flags, (void *)_RET_IP_);
}
EXPORT_SYMBOL_GPL(objpool_dropin_create);
#endif

/*
 * The module's destroy goes first, and waits for whatever callbacks this kernel's
 * does, some of which may be inside our cache. Ours then finds any leak.
 */
void objpool_dropin_destroy(struct kmem_cache *handle)
{
	struct objpool_cache *cache = dropin_table_remove(handle);

	/*
	 * Through the header, call_rcu() is waited for on every kernel. The counts cannot say that
	 * there is no need: a callback that has counted its free may still be inside the cache.
	 */
	if (cache)
		rcu_barrier();
	kmem_cache_destroy(handle);
	if (cache)
		end_cache(cache);
}
EXPORT_SYMBOL_GPL(objpool_dropin_destroy);

int objpool_dropin_shrink(struct kmem_cache *handle)
{
	struct objpool_cache *cache = objpool_dropin_cache(handle);

	if (cache)
		objpool_cache_shrink(cache);
	return kmem_cache_shrink(handle);
}
EXPORT_SYMBOL_GPL(objpool_dropin_shrink);
