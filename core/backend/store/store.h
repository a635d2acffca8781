/* SPDX-License-Identifier: GPL-2.0 */
/* The backend over a struct objpool_store, from inside. */
#ifndef OBJPOOL_STORE_H
#define OBJPOOL_STORE_H

#include "../backend.h"

/* store.c. backend.c says what these do. */
void objpool_store_init(struct objpool_cache *cache, size_t size);
int objpool_store_create(struct objpool_cache *cache, gfp_t gfp);
size_t objpool_store_take(struct objpool_cache *cache, int nid, size_t n, void **objs);
size_t objpool_store_put(struct objpool_cache *cache, size_t n, void *const *objs);
size_t objpool_store_put_some(struct objpool_cache *cache, int nid, size_t n, void *const *objs);
size_t objpool_store_grow(struct objpool_cache *cache, struct objpool_growth *growth, size_t wanted,
			  void **objs);
unsigned long objpool_store_nr_free(struct objpool_cache *cache, int nid);
void objpool_store_put_outgoing(struct objpool_cache *cache, size_t n, void *const *objs);
bool objpool_store_has_surplus(struct objpool_cache *cache, int nid);
void objpool_store_trim_some(struct objpool_cache *cache, int nid);

/* pile.c */
void objpool_pile_push(struct objpool_cache *cache, struct objpool_pile *pile, size_t n,
		       void *const *objs);
size_t objpool_pile_pop(struct objpool_cache *cache, struct objpool_pile *pile, size_t n,
			void **objs);

/* describe.c */
const char *objpool_store_check(size_t size, const struct objpool_cache_args *args);
void objpool_store_describe(struct objpool_cache *cache, size_t size);

/* kinds.c */
size_t objpool_store_get(struct objpool_cache *cache, int nid, gfp_t gfp, size_t n, void **objs);
void *objpool_store_get_from_client(struct objpool_cache *cache, gfp_t gfp);
void objpool_store_write_keys(struct objpool_cache *cache, size_t n, void *const *objs, u64 value);
size_t objpool_store_import(struct objpool_cache *cache, int nid, gfp_t gfp, size_t n, void **objs);
void objpool_store_release(struct objpool_cache *cache, size_t n, void **objs);
void objpool_store_release_rejected(struct objpool_cache *cache);
int objpool_store_node_of(struct objpool_cache *cache, const void *obj);
int objpool_store_node_of_new(struct objpool_cache *cache, const void *obj);

/* trays.c */
void objpool_trays_init(struct objpool_trays *trays);
void objpool_trays_destroy(struct objpool_trays *trays);
bool objpool_trays_add(struct objpool_trays *trays, size_t n, gfp_t gfp);
void objpool_trays_remove(struct objpool_trays *trays, size_t n);
bool objpool_trays_push(struct objpool_trays *trays, struct objpool_pile *pile, void *obj);
void *objpool_trays_pop(struct objpool_trays *trays, struct objpool_pile *pile);
bool objpool_trays_park(struct objpool_trays *trays, void *obj);
void *objpool_trays_unpark(struct objpool_trays *trays);

/* The bits of @gfp that choose a zone, as a number below 16. */
static inline unsigned int objpool_zone_bits(gfp_t gfp)
{
	return (__force unsigned int)(gfp & GFP_ZONEMASK);
}

static inline bool objpool_has_client_store(const struct objpool_cache *cache)
{
	return cache->store.kind == OBJPOOL_STORE_CLIENT;
}

/* Call the store's put for @n objects that have no keys, in a context that may do so. */
static __always_inline void objpool_store_put_back(struct objpool_cache *cache, size_t n,
						   void **objs)
{
	/* The page store's data may be gone by now, and its put does not look at that. */
	if (likely(!objpool_is_orphan(cache)))
		cache->store.ops.put(cache->args.data, n, objs);
	this_cpu_sub(*cache->store.total, n);
	if (unlikely(cache->store.in_trays))
		objpool_trays_remove(&cache->store.trays, n);
}

#endif /* OBJPOOL_STORE_H */
