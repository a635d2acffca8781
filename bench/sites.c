// SPDX-License-Identifier: GPL-2.0
/*
 * One call site of each inline function, never run, for make bench to
 * disassemble. The barriers keep a call from becoming a jump.
 */

#include "objpool.h"
#include "compat.h"

#define DEFINE_SITE(name, call)						\
static __used void site_##name(void *pool, void **obj, size_t size)	\
{									\
	call;								\
	barrier();							\
}

/* What a function costs without a call in it. */
DEFINE_SITE(empty, /* nothing */)

DEFINE_SITE(objpool_cache_alloc, *obj = objpool_cache_alloc(pool, GFP_KERNEL))
DEFINE_SITE(objpool_cache_zalloc, *obj = objpool_cache_zalloc(pool, GFP_KERNEL))
DEFINE_SITE(objpool_cache_free, objpool_cache_free(pool, obj))
DEFINE_SITE(objpool_heap_alloc, *obj = objpool_heap_alloc(pool, size, GFP_KERNEL))
DEFINE_SITE(objpool_heap_free, objpool_heap_free(pool, obj, size))
DEFINE_SITE(objpool_heap_alloc_constant, *obj = objpool_heap_alloc(pool, 64, GFP_KERNEL))
DEFINE_SITE(objpool_heap_free_constant, objpool_heap_free(pool, obj, 64))
DEFINE_SITE(kmem_cache_alloc, *obj = kmem_cache_alloc(pool, GFP_KERNEL))
DEFINE_SITE(kmem_cache_free, kmem_cache_free(pool, obj))

/* This one masks interrupts and has a locked instruction, so it shows that the check sees them. */
#ifdef BENCH_HAS_LIB_OBJPOOL
DEFINE_SITE(lib_objpool_push, objpool_push(obj, pool))
#endif
