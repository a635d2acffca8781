// SPDX-License-Identifier: GPL-2.0
/*
 * Finding the private fields of struct kmem_cache that base/slub.h reads.
 *
 * We make two kmem_caches, the probes, which differ in everything that we look for: "built" has a
 * ctor and "plain" has none, and their sizes and flags differ. A field is at the offset where both
 * probes show the value that it must have.
 */

#include <linux/mutex.h>

#include "../../base/owner.h"
#include "../../base/slub.h"

/* The fields all lie within so many bytes from the start, and struct kmem_cache is larger. */
#define SEARCH_BYTES	(8 * sizeof(long) + 56)

#define CTOR_SIZE	200
#define CTOR_FLAGS	(OBJPOOL_SLUB_ALONE | SLAB_HWCACHE_ALIGN)
#define PLAIN_SIZE	328
#define PLAIN_FLAGS	(OBJPOOL_SLUB_ALONE | SLAB_RECLAIM_ACCOUNT)

struct objpool_slub objpool_slub __read_mostly;
EXPORT_SYMBOL_GPL(objpool_slub);

struct probe {
	struct kmem_cache *slab;
	void *obj;
};

static void probe_ctor(void *obj)
{
}

/* Whether the fields at the offset now in objpool_slub.shape have the values expected of @probe. */
static bool has_shape(const struct probe *probe, unsigned int size, slab_flags_t flags,
		      unsigned int link)
{
	const struct objpool_slub_shape *shape = objpool_slub_shape(probe->slab);

	/* slub_debug and KASAN may move the free pointer, so with those any @link will do. */
	return (shape->flags & (CTOR_FLAGS | PLAIN_FLAGS)) == flags && shape->size == size &&
	       shape->stride >= size &&
	       (shape->link == link || (shape->flags & OBJPOOL_SLUB_CHECKS) ||
		IS_ENABLED(CONFIG_KASAN));
}

static bool find_shape(const struct probe *built, const struct probe *plain)
{
	unsigned int *at = &objpool_slub.shape;

	/*
	 * SLUB's free pointer follows the object if there is a ctor, and is otherwise in its
	 * middle.
	 */
	for (*at = 0; *at + sizeof(struct objpool_slub_shape) <= SEARCH_BYTES; *at += sizeof(long))
		if (has_shape(built, CTOR_SIZE, CTOR_FLAGS, CTOR_SIZE) &&
		    has_shape(plain, PLAIN_SIZE, PLAIN_FLAGS,
			      ALIGN_DOWN(PLAIN_SIZE / 2, sizeof(long))))
			return true;
	return false;
}

static bool find_ctor(const struct probe *built, const struct probe *plain)
{
	unsigned int *at = &objpool_slub.ctor;

	for (*at = objpool_slub.shape; *at < SEARCH_BYTES; *at += sizeof(long))
		if (*(void **)((void *)built->slab + *at) == probe_ctor)
			return !objpool_slub_has_ctor(plain->slab);
	return false;
}

/* Whether our shortcuts lead from the probe's object to its head page, and to its kmem_cache. */
static bool is_owner(const struct probe *probe)
{
	struct folio *folio = objpool_slub_folio(probe->obj);

	return folio == virt_to_folio(probe->obj) && objpool_slub_owner(folio) == probe->slab;
}

static bool begin_probe(struct probe *probe, const char *name, unsigned int size,
			slab_flags_t flags, void (*ctor)(void *obj))
{
	probe->slab = kmem_cache_create(name, size, 0, flags, ctor);
	probe->obj = probe->slab ? kmem_cache_alloc(probe->slab, GFP_KERNEL | __GFP_NOWARN) : NULL;
	return probe->obj;
}

static int run_probes(void)
{
	struct probe built = {}, plain = {};
	int err = -ENOMEM;

	if (begin_probe(&built, "objpool_probe_built", CTOR_SIZE, CTOR_FLAGS, probe_ctor) &&
	    begin_probe(&plain, "objpool_probe_plain", PLAIN_SIZE, PLAIN_FLAGS, NULL))
		err = is_owner(&built) && is_owner(&plain) ? 0 : -EOPNOTSUPP;
	if (built.obj)
		kmem_cache_free(built.slab, built.obj);
	if (plain.obj)
		kmem_cache_free(plain.slab, plain.obj);

	if (!err && !(find_shape(&built, &plain) && find_ctor(&built, &plain)))
		err = -EOPNOTSUPP;
	kmem_cache_destroy(built.slab);
	kmem_cache_destroy(plain.slab);
	return err;
}

/**
 * objpool_slub_learn() - find SLUB's private fields, unless that has been done
 *
 * Context: Process context; sleeps.
 * Return: 0; -ENOMEM; or -EOPNOTSUPP, logged once, if this slab is not as we expect.
 */
int objpool_slub_learn(void)
{
	static DEFINE_MUTEX(lock);
	static int outcome = -ENOMEM;
	int err;

	mutex_lock(&lock);
	/* Only a lack of memory is worth another try. Any other outcome is final. */
	if (outcome == -ENOMEM) {
		objpool_slub.origin = objpool_page_origin();
		outcome = run_probes();
		if (outcome == -EOPNOTSUPP)
			pr_warn("slab is not laid out as expected, so none of its objects are cached\n");
	}
	err = outcome;
	mutex_unlock(&lock);
	return err;
}
EXPORT_SYMBOL_GPL(objpool_slub_learn);
