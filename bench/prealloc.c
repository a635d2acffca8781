// SPDX-License-Identifier: GPL-2.0
/* The contestants that cannot grow: they are given all their objects before the clock starts. */

#include <linux/mm.h>
#include <linux/slab.h>

#include "compat.h"
#include "loops.h"

#ifdef BENCH_HAS_LIB_OBJPOOL
static void *ring_create(size_t size, unsigned long most)
{
	struct objpool_head *head = kmalloc(sizeof(*head), GFP_KERNEL);

	/* It shares the objects out among the CPUs. With these, none has to steal. */
	most *= num_possible_cpus();
	if (head && !objpool_init(head, most, size, GFP_KERNEL, NULL, NULL, NULL))
		return head;
	kfree(head);
	return NULL;
}

static void ring_destroy(void *pool)
{
	objpool_fini(pool);
	kfree(pool);
}

static __always_inline void *ring_get(void *pool, size_t size, gfp_t gfp)
{
	return objpool_pop(pool);
}

static __always_inline void ring_put(void *pool, size_t size, void *obj)
{
	objpool_push(obj, pool);
}

DEFINE_BENCH_LOOPS(ring_loops, ring_get, ring_put);
#endif

/* The floor: a list through the objects, with no protection of any kind. */
struct bare_list {
	void *first;
	u8 objects[] ____cacheline_aligned;
};

static __always_inline void *bare_get(void *pool, size_t size, gfp_t gfp)
{
	struct bare_list *list = pool;
	void **obj = list->first;

	if (likely(obj))
		list->first = *obj;
	return obj;
}

static __always_inline void bare_put(void *pool, size_t size, void *obj)
{
	struct bare_list *list = pool;

	*(void **)obj = list->first;
	list->first = obj;
	barrier();
}

DEFINE_BENCH_LOOPS(bare_loops, bare_get, bare_put);

static void *bare_create(size_t size, unsigned long most)
{
	size_t slot = ALIGN(size, sizeof(void *));
	struct bare_list *list = kvmalloc(struct_size(list, objects, most * slot), GFP_KERNEL);

	if (!list)
		return NULL;
	list->first = NULL;
	while (most--)
		bare_put(list, size, list->objects + most * slot);
	return list;
}

static void bare_destroy(void *pool)
{
	kvfree(pool);
}

const struct bench_allocator bench_prealloc[] = {
#ifdef BENCH_HAS_LIB_OBJPOOL
	{ "lib_objpool", ring_create, ring_destroy, &ring_loops },
#else
	{ "lib_objpool" },
#endif
	{ "list", bare_create, bare_destroy, &bare_loops, .one_cpu = true },
	{}
};
