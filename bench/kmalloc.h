/* SPDX-License-Identifier: GPL-2.0 */
/* The loops for kmalloc(), which slab.c and dropin.c each compile. */
#ifndef OBJPOOL_BENCH_KMALLOC_H
#define OBJPOOL_BENCH_KMALLOC_H

#include <linux/slab.h>

#include "loops.h"

/* kmalloc() has no handle, but NULL would mean failure. */
static void *kmalloc_create(size_t size, unsigned long most)
{
	return ZERO_SIZE_PTR;
}

static void kmalloc_destroy(void *pool)
{
}

static __always_inline void *kmalloc_get(void *pool, size_t size, gfp_t gfp)
{
	return kmalloc(size, gfp);
}

static __always_inline void kmalloc_put(void *pool, size_t size, void *obj)
{
	kfree(obj);
}

DEFINE_BENCH_LOOPS(kmalloc_loops, kmalloc_get, kmalloc_put);

static __always_inline void *kzalloc_get(void *pool, size_t size, gfp_t gfp)
{
	return kzalloc(size, gfp);
}

DEFINE_BENCH_LOOPS(kzalloc_loops, kzalloc_get, kmalloc_put);

/* Defines FN_BYTES_loops, which call @fn with a size that the compiler knows. */
#define DEFINE_CONSTANT_LOOPS(fn, bytes)						\
static __always_inline void *fn##_##bytes##_get(void *pool, size_t size, gfp_t gfp)	\
{											\
	return fn(bytes, gfp);								\
}											\
											\
DEFINE_BENCH_LOOPS(fn##_##bytes##_loops, fn##_##bytes##_get, kmalloc_put)

DEFINE_CONSTANT_LOOPS(kmalloc, 16);
DEFINE_CONSTANT_LOOPS(kmalloc, 64);
DEFINE_CONSTANT_LOOPS(kmalloc, 256);
DEFINE_CONSTANT_LOOPS(kzalloc, 16);
DEFINE_CONSTANT_LOOPS(kzalloc, 64);
DEFINE_CONSTANT_LOOPS(kzalloc, 256);

static __always_inline void *core_get(void *pool, size_t size, gfp_t gfp)
{
	return bench_core_kmalloc(size, gfp);
}

static __always_inline void core_put(void *pool, size_t size, void *obj)
{
	bench_core_kfree(obj);
}

DEFINE_BENCH_LOOPS(to_core_loops, kmalloc_get, core_put);
DEFINE_BENCH_LOOPS(from_core_loops, core_get, kmalloc_put);

#define KMALLOC_ALLOCATOR(name, loops, bytes) \
	{ name, kmalloc_create, kmalloc_destroy, &(loops), .size = bytes }

/* The entries of all these loops in a list of allocators, with names that begin with @prefix. */
#define KMALLOC_ALLOCATORS(prefix)						\
	KMALLOC_ALLOCATOR(prefix "kmalloc", kmalloc_loops, 0),			\
	KMALLOC_ALLOCATOR(prefix "kzalloc", kzalloc_loops, 0),			\
	KMALLOC_ALLOCATOR(prefix "kmalloc_constant", kmalloc_16_loops, 16),	\
	KMALLOC_ALLOCATOR(prefix "kmalloc_constant", kmalloc_64_loops, 64),	\
	KMALLOC_ALLOCATOR(prefix "kmalloc_constant", kmalloc_256_loops, 256),	\
	KMALLOC_ALLOCATOR(prefix "kzalloc_constant", kzalloc_16_loops, 16),	\
	KMALLOC_ALLOCATOR(prefix "kzalloc_constant", kzalloc_64_loops, 64),	\
	KMALLOC_ALLOCATOR(prefix "kzalloc_constant", kzalloc_256_loops, 256),	\
	KMALLOC_ALLOCATOR(prefix "to_core", to_core_loops, 0),			\
	KMALLOC_ALLOCATOR(prefix "from_core", from_core_loops, 0)

#endif /* OBJPOOL_BENCH_KMALLOC_H */
