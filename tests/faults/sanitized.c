// SPDX-License-Identifier: GPL-2.0
/* The bugs that only the kernel's own checkers find: lockdep and KMSAN. */
#include <linux/mutex.h>

#include "puppet.h"

/* Free @obj in one of the ways, while a lock in its last bytes is held. */
static int free_locked(void *obj, size_t size, void (*free)(void *obj, void *arg), void *arg)
{
	struct mutex *lock = obj + size - sizeof(*lock);

	if (!obj)
		return -ENOMEM;
	mutex_init(lock);
	mutex_lock(lock);
	free(obj, arg);
	/* Nobody has reused the object, and the end of it holds no link. */
	mutex_unlock(lock);
	return 0;
}

static int free_locked_object(void (*free)(void *obj, void *arg), void *arg)
{
	return free_locked(take_object(puppet_cache), objpool_cache_size(puppet_cache), free, arg);
}

static void by_single(void *obj, void *unused)
{
	drop_object(puppet_cache, obj);
}

static void by_bulk(void *obj, void *other)
{
	objpool_cache_free_bulk(puppet_cache, 3, (void *[]){ other, NULL, obj });
}

static void by_reset(void *obj, void *unused)
{
	objpool_cache_reset(puppet_cache);
}

static void by_heap(void *obj, void *heap)
{
	objpool_heap_free(heap, obj, 256);
}

static int free_lock_by_single(unsigned long n)
{
	return free_locked_object(by_single, NULL);
}

static int free_lock_by_bulk(unsigned long n)
{
	return free_locked_object(by_bulk, take_object(puppet_cache));
}

static int free_lock_by_reset(unsigned long n)
{
	return free_locked_object(by_reset, NULL);
}

static int free_lock_by_heap(unsigned long n)
{
	struct objpool_heap *heap = puppet_new_heap();
	int err;

	if (!heap)
		return -ENOMEM;
	err = free_locked(objpool_heap_alloc(heap, 256, GFP_KERNEL), 256, by_heap, heap);
	objpool_heap_destroy(heap);
	return err;
}

static void only_others(void *obj, void *locked)
{
	void *others[32];

	if (objpool_cache_alloc_bulk(puppet_cache, GFP_KERNEL, ARRAY_SIZE(others), others))
		objpool_cache_free_bulk(puppet_cache, ARRAY_SIZE(others), others);
	*(void **)locked = obj;
}

static int free_beside_lock(unsigned long n)
{
	void *locked = NULL;
	int err = free_locked_object(only_others, &locked);

	drop_object(puppet_cache, locked);
	return err;
}

/* Past the words that hold a free-list link, or what the puppet's ctor made. */
#define FIELD	4

static noinline void decide(const long *obj)
{
	if (obj[FIELD] == 42)
		cpu_relax();
}

/* An object that was given a value, and then freed. */
static long *used_object(void)
{
	long *obj = take_object(puppet_cache);

	if (obj) {
		obj[FIELD] = 42;
		decide(obj);
		drop_object(puppet_cache, obj);
	}
	return obj;
}

static int read_freed(unsigned long n)
{
	long *obj = used_object();

	if (obj)
		decide(obj);
	return obj ? 0 : -ENOMEM;
}

static int read_again(gfp_t gfp)
{
	long *old = used_object(), *obj = objpool_cache_alloc(puppet_cache, gfp);

	if (!obj)
		return -ENOMEM;
	decide(obj);
	drop_object(puppet_cache, obj);
	return obj == old ? 0 : -EAGAIN;
}

static int read_recycled(unsigned long n)
{
	return read_again(GFP_KERNEL);
}

static int read_zeroed(unsigned long n)
{
	return read_again(GFP_KERNEL | __GFP_ZERO);
}

const struct command puppet_sanitized[] = {
	{ "free-beside-lock", free_beside_lock, true },
	{ "free-lock-by-single", free_lock_by_single, true },
	{ "free-lock-by-bulk", free_lock_by_bulk, true },
	{ "free-lock-by-reset", free_lock_by_reset, true },
	{ "free-lock-by-heap", free_lock_by_heap },
	{ "read-freed", read_freed, true },
	{ "read-recycled", read_recycled, true },
	{ "read-zeroed", read_zeroed, true },
	{}
};
