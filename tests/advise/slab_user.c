// SPDX-License-Identifier: GPL-2.0

/* A module on slab, for objpool-advise to look at. Write "COMMAND N" to the parameter "run". */

#include <linux/llist.h>
#include <linux/mempool.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "tests/command.h"

static struct kmem_cache *cache;
static mempool_t *objects, *pages;
static LLIST_HEAD(held);

/* Hides the object, or the compiler might leave out an allocation and its free. */
static void *used(void *obj)
{
	OPTIMIZER_HIDE_VAR(obj);
	return obj;
}

static void churn(void)
{
	kmem_cache_free(cache, used(kmem_cache_alloc(cache, GFP_KERNEL | __GFP_NOFAIL)));
	kfree(used(kmalloc(100, GFP_KERNEL)));
}

/* objpool would pass each of these on to slab. */
static void churn_unserved(void)
{
	kmem_cache_free(cache, used(kmem_cache_alloc(cache, GFP_KERNEL_ACCOUNT | __GFP_NOFAIL)));
	kfree(used(kmalloc(100, GFP_KERNEL_ACCOUNT)));
	kfree(used(kmalloc(100, GFP_KERNEL | __GFP_RECLAIMABLE)));
	kfree(used(kmalloc(4000, GFP_KERNEL)));
}

static void churn_by_rcu(void)
{
	struct { struct rcu_head rcu; } *obj = kmem_cache_alloc(cache, GFP_KERNEL | __GFP_NOFAIL);

	kfree_rcu(obj, rcu);
}

static void free_later(struct rcu_head *rcu)
{
	kmem_cache_free(cache, rcu);
}

static void churn_by_callback(void)
{
	call_rcu(kmem_cache_alloc(cache, GFP_KERNEL | __GFP_NOFAIL), free_later);
}

static void churn_mempool(void)
{
	mempool_free(mempool_alloc(objects, GFP_KERNEL), objects);
}

static void churn_pages(void)
{
	mempool_free(mempool_alloc(pages, GFP_KERNEL), pages);
}

static void grow(void)
{
	llist_add(kmem_cache_alloc(cache, GFP_KERNEL | __GFP_NOFAIL), &held);
}

static const struct command {
	const char *name;
	void (*step)(void);
} commands[] = {
	{ "churn", churn },
	{ "unserved", churn_unserved },
	{ "rcu", churn_by_rcu },
	{ "callback", churn_by_callback },
	{ "mempool", churn_mempool },
	{ "pages", churn_pages },
	{ "grow", grow },
	{}
};

static int run(const char *line, const struct kernel_param *kp)
{
	const struct command *command = find_command(&line, commands);

	if (!command)
		return -ENOENT;
	for (unsigned long n = take_number(&line, 1); n; n--) {
		command->step();
		cond_resched();
	}
	return 0;
}
module_param_call(run, run, NULL, NULL, 0200);

static int __init slab_user_init(void)
{
	cache = kmem_cache_create("slab_user", 200, 0, 0, NULL);
	objects = cache ? mempool_create_slab_pool(1, cache) : NULL;
	pages = mempool_create_page_pool(1, 0);
	return objects && pages ? 0 : -ENOMEM;
}
module_init(slab_user_init);

MODULE_DESCRIPTION("A module for objpool-advise to look at");
MODULE_LICENSE("GPL");
