/* SPDX-License-Identifier: GPL-2.0 */
/* What the comparison needs of newer kernels, on older ones. */
#ifndef OBJPOOL_COMPARE_COMPAT_H
#define OBJPOOL_COMPARE_COMPAT_H

#include <linux/mmzone.h>
#include <linux/shrinker.h>
#include <linux/slab.h>
#include <linux/version.h>

/* The older flag's only other effect is on kmemleak. */
#ifndef SLAB_NO_MERGE
#define SLAB_NO_MERGE SLAB_NOLEAKTRACE
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 7, 0)
static inline struct shrinker *shrinker_alloc(unsigned int flags, const char *name)
{
	struct shrinker *shrinker = kzalloc(sizeof(*shrinker), GFP_KERNEL);

	if (shrinker)
		shrinker->seeks = DEFAULT_SEEKS;
	return shrinker;
}

static inline void shrinker_register(struct shrinker *shrinker)
{
	WARN_ON(register_shrinker(shrinker, KBUILD_MODNAME));
}

static inline void shrinker_free(struct shrinker *shrinker)
{
	unregister_shrinker(shrinker);
	kfree(shrinker);
}
#endif

#endif /* OBJPOOL_COMPARE_COMPAT_H */
