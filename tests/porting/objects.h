/* SPDX-License-Identifier: GPL-2.0 */
/* The types of a module that has been ported with mistakes. It is only read by Coccinelle. */
#ifndef OBJPOOL_PORTING_OBJECTS_H
#define OBJPOOL_PORTING_OBJECTS_H

struct request {
	struct rcu_head rcu;
	void *payload;		/* from objpool */
	char *name;		/* from kstrdup() */
};

struct reply {
	int status;
};

struct note {
	int length;
};

struct point {
	int x, y;
};

/* This one stays on slab. */
struct device_state {
	struct objpool_cache *requests;
	struct objpool_heap *heap;
	struct kmem_cache *slab;
	struct request *current_request;
	mempool_t *pool, embedded;
	void *payload;		/* from kmalloc() */
};

#endif /* OBJPOOL_PORTING_OBJECTS_H */
