// SPDX-License-Identifier: GPL-2.0
/* The loops for kmem_cache once more. Kbuild compiles this file with the drop-in header. */

#include "kmem_cache.h"

const struct bench_allocator bench_dropin[] = {
	{ "dropin", slab_create, slab_destroy, &slab_loops, slab_bulk },
	{}
};
