// SPDX-License-Identifier: GPL-2.0
/*
 * The parameters that leave calls to slab: "keep" for the kmem_caches that it names, and "enabled"
 * for all of them.
 */
#include "internal.h"

#include <linux/module.h>
#include <linux/mutex.h>

static char keep[OBJPOOL_NAMES_SIZE];
static struct kparam_string keep_string = { sizeof(keep), keep };

/*
 * Protects @keep. kernel_param_lock() will not do: a client may create a cache from the setter of
 * its own parameter, and lockdep takes all modules' parameter locks for one.
 */
static DEFINE_MUTEX(keep_lock);

static int set_keep(const char *value, const struct kernel_param *kp)
{
	int err;

	mutex_lock(&keep_lock);
	err = param_set_copystring(value, kp);
	mutex_unlock(&keep_lock);
	if (!err)
		dropin_table_apply_parameters();
	return err;
}

module_param_call(keep, set_keep, param_get_string, &keep_string, 0644);
MODULE_PARM_DESC(keep, "Caches to leave on slab: name,name,prefix*");

static bool enabled = true;

static int set_enabled(const char *value, const struct kernel_param *kp)
{
	bool on;
	int err = kstrtobool(skip_spaces(value), &on);

	if (err)
		return err;
	WRITE_ONCE(enabled, on);
	dropin_table_apply_parameters();
	return 0;
}

module_param_call(enabled, set_enabled, param_get_bool, &enabled, 0644);
MODULE_PARM_DESC(enabled, "N gives back all cached objects, and passes every call to slab until Y");

bool dropin_is_enabled(void)
{
	return READ_ONCE(enabled);
}

bool dropin_is_kept(const char *name)
{
	bool found;

	mutex_lock(&keep_lock);
	found = objpool_is_named(keep, name);
	mutex_unlock(&keep_lock);
	return found;
}
