// SPDX-License-Identifier: GPL-2.0
/*
 * The puppet's strings, and what a correct client does. Describe a cache in the
 * parameters, then write "command" or "command number" to the parameter "do".
 */
#include <linux/llist.h>
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/string.h>

#include "puppet.h"
#include "tests/command.h"

static char name[512] = "puppet";
module_param_string(name, name, sizeof(name), 0644);
static unsigned long size = 64;
module_param(size, ulong, 0644);
static struct objpool_cache_args args;
module_param_named(align, args.align, uint, 0644);
module_param_named(flags, args.flags, uint, 0644);
module_param_named(reserve, args.reserve, ulong, 0644);
module_param_named(limit, args.limit, ulong, 0644);
static bool constructed;
module_param(constructed, bool, 0644);
MODULE_PARM_DESC(constructed, "Give the cache a ctor and a dtor");
static bool accounted;
module_param(accounted, bool, 0644);
MODULE_PARM_DESC(accounted, "Allocate with __GFP_ACCOUNT");
static int early;
module_param(early, int, 0444);
MODULE_PARM_DESC(early, "Make the cache in the module's init, which then fails if this is -1");

struct objpool_cache *puppet_cache;
static LLIST_HEAD(held);

static struct member {
	struct objpool_cache *cache;
	void *obj;
} *crowd;
static unsigned long crowd_size;

/* A constructed object owns memory, so a missed dtor is a leak that kmemleak sees. */
static void **owned(void *obj)
{
	return obj + sizeof(struct llist_node);
}

static int construct(void *obj, void *data, gfp_t gfp)
{
	*owned(obj) = kmalloc(16, gfp | __GFP_NOWARN);
	return *owned(obj) ? 0 : -ENOMEM;
}

static void destruct(void *obj, void *data)
{
	kfree(*owned(obj));
}

const struct objpool_cache_args *puppet_args(void)
{
	return &args;
}

struct objpool_cache *puppet_new_cache(void)
{
	args.ctor = constructed ? construct : NULL;
	args.dtor = constructed ? destruct : NULL;
	if (puppet_open_store(&args, size))
		return NULL;
	return objpool_cache_create(strim(name), size, &args);
}

struct objpool_heap *puppet_new_heap(void)
{
	struct objpool_heap_args heap_args = { .limit = args.limit, .flags = args.flags };

	return objpool_heap_create(strim(name), &heap_args);
}

noinline void *take_object(struct objpool_cache *cache)
{
	gfp_t gfp = accounted ? GFP_KERNEL_ACCOUNT : GFP_KERNEL;
	void *obj = objpool_cache_alloc(cache, gfp | __GFP_RETRY_MAYFAIL | __GFP_NOWARN);

	barrier();	/* no tail call */
	return obj;
}

noinline void drop_object(struct objpool_cache *cache, void *obj)
{
	objpool_cache_free(cache, obj);
	barrier();	/* no tail call */
}

static int do_create(unsigned long n)
{
	if (puppet_cache)
		return -EEXIST;
	puppet_cache = puppet_new_cache();
	return puppet_cache ? 0 : -EINVAL;
}

static int do_try_heap(unsigned long n)
{
	struct objpool_heap *heap = puppet_new_heap();

	objpool_heap_destroy(heap);
	return heap ? 0 : -EINVAL;
}

static int do_destroy(unsigned long n)
{
	objpool_cache_destroy(puppet_cache);
	if (puppet_cache)
		puppet_close_store();
	puppet_cache = NULL;
	init_llist_head(&held);
	return 0;
}

/* Forget the cache, as a module does that has no destroy in its exit function. */
static int do_abandon(unsigned long n)
{
	puppet_cache = NULL;
	init_llist_head(&held);
	return 0;
}

/* Objects are linked through their first word. */
bool puppet_hold(void *obj)
{
	if (obj)
		llist_add(obj, &held);
	return obj;
}

/* Try @n times, and hold what comes. */
static int do_alloc(unsigned long n)
{
	int err = 0;

	while (n--) {
		if (!puppet_hold(take_object(puppet_cache)))
			err = -ENOMEM;
		cond_resched();
	}
	return err;
}

/* A second call site. */
static int do_zalloc(unsigned long n)
{
	while (n--)
		if (!puppet_hold(objpool_cache_zalloc(puppet_cache, GFP_KERNEL)))
			return -ENOMEM;
	return 0;
}

static int do_free(unsigned long n)
{
	struct llist_node *obj, *next;

	llist_for_each_safe(obj, next, llist_del_all(&held)) {
		drop_object(puppet_cache, obj);
		cond_resched();
	}
	return 0;
}

static int do_shrink(unsigned long n)
{
	objpool_cache_shrink(puppet_cache);
	return 0;
}

static int do_check(unsigned long n)
{
	const char *broken = objpool_cache_check(puppet_cache);

	if (broken)
		pr_err("objpool_puppet: %s\n", broken);
	return broken ? -EUCLEAN : 0;
}

static int do_disperse(unsigned long n)
{
	while (crowd_size) {
		struct member *member = &crowd[--crowd_size];

		drop_object(member->cache, member->obj);
		objpool_cache_destroy(member->cache);
	}
	kvfree(crowd);
	crowd = NULL;
	return 0;
}

/* Make @n more caches, with one live object in each, until "disperse". */
static int do_crowd(unsigned long n)
{
	if (crowd)
		return -EEXIST;
	crowd = kvcalloc(n, sizeof(*crowd), GFP_KERNEL);
	if (!crowd)
		return -ENOMEM;
	for (; crowd_size < n; crowd_size++) {
		struct member *member = &crowd[crowd_size];

		member->cache = puppet_new_cache();
		if (!member->cache)
			return -ENOMEM;
		member->obj = take_object(member->cache);
	}
	return 0;
}

static const struct command basics[] = {
	{ "create", do_create },
	{ "try-heap", do_try_heap },
	{ "destroy", do_destroy, true },
	{ "abandon", do_abandon, true },
	{ "alloc", do_alloc, true },
	{ "zalloc", do_zalloc, true },
	{ "free", do_free, true },
	{ "shrink", do_shrink, true },
	{ "check", do_check, true },
	{ "crowd", do_crowd },
	{ "disperse", do_disperse },
	{}
};

static int do_set(const char *line, const struct kernel_param *kp)
{
	const struct command *command;

	command = find_command(&line, basics, puppet_mistakes, puppet_probes, puppet_heaps,
			       puppet_famine, puppet_sanitized, puppet_callers, puppet_disk,
			       puppet_hotplug);
	if (!command)
		return -ENOENT;
	if (command->needs_cache && !puppet_cache)
		return -ENODEV;
	return command->run(take_number(&line, 1));
}

static const struct kernel_param_ops do_ops = { .set = do_set };
module_param_cb(do, &do_ops, NULL, 0200);

static int pages_get(char *buffer, const struct kernel_param *kp)
{
	return sysfs_emit(buffer, "%lu\n", objpool_pages_held());
}

static int pages_set(const char *value, const struct kernel_param *kp)
{
	return -EPERM;
}

static const struct kernel_param_ops pages_ops = { .get = pages_get, .set = pages_set };
module_param_cb(pages, &pages_ops, NULL, 0444);
MODULE_PARM_DESC(pages, "The pages that all of objpool holds");

static int __init puppet_init(void)
{
	if (early)
		puppet_cache = objpool_cache_create(name, size, NULL);
	return early < 0 ? -ECANCELED : 0;
}
module_init(puppet_init);

/* Objects that the script did not free stay live. */
static void __exit puppet_exit(void)
{
	do_disperse(0);
	do_destroy(0);
}
module_exit(puppet_exit);

MODULE_DESCRIPTION("A client of objpool for test scripts");
MODULE_LICENSE("GPL");
