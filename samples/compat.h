/* SPDX-License-Identifier: GPL-2.0 */
/* What the samples need of newer kernels, on older ones. */
#ifndef OBJPOOL_SAMPLES_COMPAT_H
#define OBJPOOL_SAMPLES_COMPAT_H

#include <linux/shrinker.h>
#include <linux/slab.h>

/* Before Linux 6.7 */
#ifndef SHRINKER_ALLOCATED
static inline struct shrinker *shrinker_alloc(unsigned int flags, const char *name)
{
	return kzalloc(sizeof(struct shrinker), GFP_KERNEL);
}

static inline void shrinker_register(struct shrinker *shrinker)
{
	WARN_ON(register_shrinker(shrinker, KBUILD_MODNAME));
}

static inline void shrinker_free(struct shrinker *shrinker)
{
	if (shrinker)
		unregister_shrinker(shrinker);
	kfree(shrinker);
}
#endif

#endif /* OBJPOOL_SAMPLES_COMPAT_H */
