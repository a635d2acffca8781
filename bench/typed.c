// SPDX-License-Identifier: GPL-2.0
/*
 * The contestants that know their objects' size when they are compiled: DEFINE_OBJPOOL_TYPE(), with
 * and without an init, and a kmem_cache whose user calls the same init.
 */

#include <linux/slab.h>

#include "objpool.h"
#include "compat.h"
#include "loops.h"

/*
 * An init that stores to every word. The values differ, so that the compiler makes no memset() of
 * them, and the loop is unrolled, so that they are single stores as a struct's fields would get.
 */
static __always_inline void fill_words(unsigned long *words, unsigned int n)
{
#pragma GCC unroll 64
	for (unsigned int i = 0; i < n; i++)
		words[i] = i + 1;
}

/* Defines NAME_loops, for the new and delete of a type. */
#define DEFINE_LOOPS_OF_TYPE(name, type, init)						\
DEFINE_OBJPOOL_TYPE(name, type, init, NULL)						\
											\
static __always_inline void *name##_get(void *pool, size_t size, gfp_t gfp)		\
{											\
	return name##_new(pool, gfp);							\
}											\
											\
static __always_inline void name##_put(void *pool, size_t size, void *obj)		\
{											\
	name##_delete(pool, obj);							\
}											\
											\
DEFINE_BENCH_LOOPS(name##_loops, name##_get, name##_put)

static __always_inline void slab_put(void *pool, size_t size, void *obj)
{
	kmem_cache_free(pool, obj);
}

/* Defines bare_BYTES_loops, filled_BYTES_loops and slab_BYTES_loops, for a type of that size. */
#define DEFINE_TYPED_LOOPS(bytes)							\
struct object_##bytes {									\
	unsigned long words[(bytes) / sizeof(long)];					\
};											\
											\
static __always_inline void init_##bytes(struct object_##bytes *obj)			\
{											\
	fill_words(obj->words, ARRAY_SIZE(obj->words));					\
}											\
											\
static __always_inline void *slab_##bytes##_get(void *pool, size_t size, gfp_t gfp)	\
{											\
	void *obj = kmem_cache_alloc(pool, gfp);					\
											\
	if (obj)									\
		init_##bytes(obj);							\
	return obj;									\
}											\
											\
DEFINE_BENCH_LOOPS(slab_##bytes##_loops, slab_##bytes##_get, slab_put);			\
DEFINE_LOOPS_OF_TYPE(bare_##bytes, struct object_##bytes, NULL);			\
DEFINE_LOOPS_OF_TYPE(filled_##bytes, struct object_##bytes, init_##bytes)

DEFINE_TYPED_LOOPS(16);
DEFINE_TYPED_LOOPS(32);
DEFINE_TYPED_LOOPS(64);
DEFINE_TYPED_LOOPS(128);
DEFINE_TYPED_LOOPS(256);

static void *cache_create(size_t size, unsigned long most)
{
	return objpool_cache_create("bench", size, NULL);
}

static void cache_destroy(void *pool)
{
	objpool_cache_destroy(pool);
}

static void *slab_create(size_t size, unsigned long most)
{
	return kmem_cache_create("bench", size, 0, SLAB_NO_MERGE, NULL);
}

static void slab_destroy(void *pool)
{
	kmem_cache_destroy(pool);
}

const struct bench_allocator bench_typed[] = {
	{ "typed", cache_create, cache_destroy, &bare_16_loops, .size = 16 },
	{ "typed", cache_create, cache_destroy, &bare_32_loops, .size = 32 },
	{ "typed", cache_create, cache_destroy, &bare_64_loops, .size = 64 },
	{ "typed", cache_create, cache_destroy, &bare_128_loops, .size = 128 },
	{ "typed", cache_create, cache_destroy, &bare_256_loops, .size = 256 },
	{ "typed_init", cache_create, cache_destroy, &filled_16_loops, .size = 16 },
	{ "typed_init", cache_create, cache_destroy, &filled_32_loops, .size = 32 },
	{ "typed_init", cache_create, cache_destroy, &filled_64_loops, .size = 64 },
	{ "typed_init", cache_create, cache_destroy, &filled_128_loops, .size = 128 },
	{ "typed_init", cache_create, cache_destroy, &filled_256_loops, .size = 256 },
	{ "kmem_cache_init", slab_create, slab_destroy, &slab_16_loops, .size = 16 },
	{ "kmem_cache_init", slab_create, slab_destroy, &slab_32_loops, .size = 32 },
	{ "kmem_cache_init", slab_create, slab_destroy, &slab_64_loops, .size = 64 },
	{ "kmem_cache_init", slab_create, slab_destroy, &slab_128_loops, .size = 128 },
	{ "kmem_cache_init", slab_create, slab_destroy, &slab_256_loops, .size = 256 },
	{}
};
