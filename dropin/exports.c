// SPDX-License-Identifier: GPL-2.0
/* Exports each function in objpool_dropin_symbols.h. */

#include <linux/export.h>
#include <linux/mempool.h>
#include <linux/rcupdate.h>
#include <linux/slab.h>
#include <linux/string.h>

#define __OBJPOOL_DROPIN_ITSELF
#include "objpool_dropin.h"

#define __OBJPOOL_REPLACE(symbol, ours)				\
	extern typeof(symbol) objpool_dropin_##symbol;		\
	EXPORT_SYMBOL_GPL(objpool_dropin_##symbol);
#include "objpool_dropin_symbols.h"

/*
 * Module.symvers does not say which kernel it is for, and objpool-apply must refuse a module of any
 * other. So we export a name that has the kernel's release in it.
 */
#define EXPORT_NAME(name)		\
	extern const char name;		\
	const char name;		\
	EXPORT_SYMBOL_GPL(name)

EXPORT_NAME(__PASTE(objpool_built_for_, RELEASE));
