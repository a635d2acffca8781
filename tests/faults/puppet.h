/* SPDX-License-Identifier: GPL-2.0 */
/* A client of objpool that does what a shell tells it, mistakes included. */
#ifndef OBJPOOL_PUPPET_H
#define OBJPOOL_PUPPET_H

#include "tests/inside/testing.h"

struct command {
	const char *name;
	int (*run)(unsigned long n);	/* 0, or the error that the shell's write gets */
	bool needs_cache;
};

/* Each table ends with an empty entry. */
extern const struct command puppet_mistakes[], puppet_probes[], puppet_heaps[], puppet_famine[],
	puppet_sanitized[], puppet_callers[], puppet_disk[], puppet_hotplug[];

/* The cache that commands act on. */
extern struct objpool_cache *puppet_cache;

/* Make a cache, or a heap, as the module's parameters say. */
const struct objpool_cache_args *puppet_args(void);
struct objpool_cache *puppet_new_cache(void);
struct objpool_heap *puppet_new_heap(void);

/* Fill in the store that the parameter "store" names. Close it once its cache has gone. */
int puppet_open_store(struct objpool_cache_args *args, size_t size);
void puppet_close_store(void);

/* Keep @obj until the command "free", and return whether there is one. */
bool puppet_hold(void *obj);

/* Real functions, so that scripts can look for their names in a report's stacks. */
void *take_object(struct objpool_cache *cache);
void drop_object(struct objpool_cache *cache, void *obj);

#endif /* OBJPOOL_PUPPET_H */
