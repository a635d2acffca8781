// SPDX-License-Identifier: GPL-2.0
/* The bugs that callers have, one to a command. Scripts judge what objpool says of them. */
#include <linux/delay.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/net.h>

#include "puppet.h"

/* A plain store, which KASAN checks whatever the compiler. */
static noinline void scribble(void *obj, long offset)
{
	u8 *byte = obj + offset;

	OPTIMIZER_HIDE_VAR(byte);
	*byte = 0x42;
}

/* Free one object, then @n times more. */
static int double_free(unsigned long n)
{
	void *obj = take_object(puppet_cache);

	do
		drop_object(puppet_cache, obj);
	while (n--);
	return 0;
}

/* Another free comes between the two, so the top of the magazine does not show it. */
static int late_double_free(unsigned long n)
{
	void *obj = take_object(puppet_cache), *other = take_object(puppet_cache);

	drop_object(puppet_cache, obj);
	drop_object(puppet_cache, other);
	drop_object(puppet_cache, obj);
	return 0;
}

struct visitor {
	struct rcu_head rcu;
};

/* Free a 48-byte object to the puppet's cache: singly if @n is 1, by bulk if 2, by RCU if 3. */
static int wrong_cache(unsigned long n)
{
	struct objpool_cache *home = objpool_cache_create("home", 48, puppet_args());
	struct objpool_stats stats;
	struct visitor *obj;
	const char *broken;

	if (!home)
		return -ENOMEM;
	obj = take_object(home);
	/* An open magazine, so that the inline path gets to see the object. */
	drop_object(puppet_cache, take_object(puppet_cache));
	if (n == 3)
		objpool_cache_free_rcu(puppet_cache, obj, rcu);
	else if (n == 2)
		objpool_cache_free_bulk(puppet_cache, 1, (void **)&obj);
	else
		drop_object(puppet_cache, obj);

	drop_object(home, obj);
	broken = objpool_cache_check(home);
	objpool_cache_get_stats(home, &stats);
	objpool_cache_destroy(home);
	return broken || stats.errors || stats.active ? -EUCLEAN : 0;
}

#define NEIGHBOURS	8

static void dirty_free_pages(void)
{
	for (unsigned int order = 0; order <= PAGE_ALLOC_COSTLY_ORDER; order++) {
		unsigned long pages[64];

		for (int i = 0; i < ARRAY_SIZE(pages); i++)
			pages[i] = __get_free_pages(GFP_KERNEL | __GFP_ZERO, order);
		for (int i = 0; i < ARRAY_SIZE(pages); i++)
			free_pages(pages[i], order);
	}
}

/* Pass one object to kfree(), or if @n is 2 to kfree_rcu(). Fail if a neighbour is harmed. */
static int stray_kfree(unsigned long n)
{
	size_t size = objpool_cache_size(puppet_cache);
	struct visitor *objs[NEIGHBOURS];
	int err = 0;

	for (int i = 0; i < NEIGHBOURS; i++) {
		objs[i] = take_object(puppet_cache);
		if (!objs[i])
			return -ENOMEM;
		memset(objs[i], 0x5a, size);
	}
	if (n == 2) {
		kfree_rcu(objs[0], rcu);
		/* Its batch may lie for 5 s, and not every kernel has a barrier for that. */
		ssleep(7);
	} else {
		kfree(objs[0]);
	}
	dirty_free_pages();
	for (int i = 1; i < NEIGHBOURS; i++) {
		if (memchr_inv(objs[i], 0x5a, size))
			err = -EUCLEAN;
		drop_object(puppet_cache, objs[i]);
	}
	return err;
}

static int do_reset(unsigned long n)
{
	objpool_cache_reset(puppet_cache);
	return 0;
}

/* Fail if the network stack could keep any of @n objects, to send it later. */
static int is_copied(unsigned long n)
{
	while (n--) {
		void *obj = take_object(puppet_cache);

		if (!puppet_hold(obj) || sendpage_ok(virt_to_page(obj)))
			return -EUCLEAN;
	}
	return 0;
}

/* In the state in which reclaim calls a shrinker. */
static int destroy_in_reclaim(unsigned long n)
{
	unsigned int flags;

	fs_reclaim_acquire(GFP_KERNEL);
	flags = memalloc_noreclaim_save();
	objpool_cache_destroy(puppet_cache);
	memalloc_noreclaim_restore(flags);
	fs_reclaim_release(GFP_KERNEL);
	puppet_cache = NULL;
	return 0;
}

static int sleep_in_atomic(unsigned long n)
{
	void *obj;

	drop_object(puppet_cache, take_object(puppet_cache));
	preempt_disable();
	obj = take_object(puppet_cache);
	preempt_enable();
	drop_object(puppet_cache, obj);
	return 0;
}

static int interior(unsigned long n)
{
	void *obj = take_object(puppet_cache);

	if (!obj)
		return -ENOMEM;
	drop_object(puppet_cache, obj + 8);
	drop_object(puppet_cache, obj);
	return 0;
}

static int free_kmalloc(unsigned long n)
{
	void *obj = kzalloc(64, GFP_KERNEL);

	drop_object(puppet_cache, obj);
	kfree(obj);
	return 0;
}

static int free_stack(unsigned long n)
{
	long obj[8] = {};

	drop_object(puppet_cache, obj);
	return 0;
}

static int free_static(unsigned long n)
{
	static long obj[8];

	drop_object(puppet_cache, obj);
	return 0;
}

/* Allocate 100 bytes from a heap, and free them as @n. */
static int wrong_size(unsigned long n)
{
	struct objpool_heap *heap = puppet_new_heap();
	struct objpool_stats stats;
	void *obj;

	if (!heap)
		return -ENOMEM;
	obj = objpool_heap_alloc(heap, 100, GFP_KERNEL);
	objpool_heap_free(heap, obj, n);
	objpool_heap_get_stats(heap, &stats);
	if (stats.active)
		objpool_heap_free(heap, obj, 100);
	objpool_heap_destroy(heap);
	return stats.errors == 1 ? 0 : -EILSEQ;
}

static int write_outside(long offset)
{
	void *obj = take_object(puppet_cache);

	if (!obj)
		return -ENOMEM;
	scribble(obj, offset);
	drop_object(puppet_cache, obj);
	return 0;
}

static int overrun(unsigned long n)
{
	return write_outside(objpool_cache_size(puppet_cache));
}

static int underrun(unsigned long n)
{
	return write_outside(-1);
}

/* Write to byte @n of a freed object. */
static int write_after_free(unsigned long n)
{
	void *obj = take_object(puppet_cache);

	if (!obj)
		return -ENOMEM;
	drop_object(puppet_cache, obj);
	scribble(obj, n);
	return 0;
}

/* Overwrite a freed object after it has gone back to its slab, where it holds a link. */
static int smash_link(unsigned long n)
{
	void *obj = take_object(puppet_cache), *anchor = take_object(puppet_cache);
	size_t i;

	if (!obj || !anchor)
		return -ENOMEM;
	drop_object(puppet_cache, obj);
	objpool_cache_shrink(puppet_cache);
	for (i = 0; i < objpool_cache_size(puppet_cache); i++)
		scribble(obj, i);
	/* The anchor stays live, or the slab could go before the link is read. */
	return 0;
}

/* Lose the only pointer to one object: the first of its page if @n is 0, or else another. */
static int lose_object(unsigned long n)
{
	size_t i, count = PAGE_SIZE / objpool_cache_size(puppet_cache);
	void **objs = kcalloc(count, sizeof(*objs), GFP_KERNEL);
	bool lost = false;

	if (!objs)
		return -ENOMEM;
	for (i = 0; i < count; i++)
		objs[i] = take_object(puppet_cache);
	for (i = 0; i < count; i++) {
		if (!lost && objs[i] && !n == !offset_in_page(objs[i]))
			lost = true;
		else
			drop_object(puppet_cache, objs[i]);
	}
	kfree_sensitive(objs);
	return lost ? 0 : -ENOENT;
}

const struct command puppet_mistakes[] = {
	{ "double-free", double_free, true },
	{ "late-double-free", late_double_free, true },
	{ "wrong-cache", wrong_cache, true },
	{ "stray-kfree", stray_kfree, true },
	{ "reset", do_reset, true },
	{ "is-copied", is_copied, true },
	{ "destroy-in-reclaim", destroy_in_reclaim, true },
	{ "sleep-in-atomic", sleep_in_atomic, true },
	{ "interior", interior, true },
	{ "free-kmalloc", free_kmalloc, true },
	{ "free-stack", free_stack, true },
	{ "free-static", free_static, true },
	{ "wrong-size", wrong_size },
	{ "overrun", overrun, true },
	{ "underrun", underrun, true },
	{ "write-after-free", write_after_free, true },
	{ "smash-link", smash_link, true },
	{ "lose-object", lose_object, true },
	{}
};
