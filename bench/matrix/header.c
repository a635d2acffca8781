// SPDX-License-Identifier: GPL-2.0
/* The same source as slab.c has. Kbuild compiles this file with the drop-in header. */

#include "kmem_cache.h"

const struct matrix_allocator matrix_header = {
	"header", MATRIX_SIZE, create, destroy, matrix_await_kfree_rcu, calls
};
