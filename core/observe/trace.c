// SPDX-License-Identifier: GPL-2.0

/*
 * Which caches are traced. The inline path has no tracepoint, so a cache must leave that path while
 * objpool_alloc or objpool_free is on. The "trace" parameter keeps the other caches from that cost.
 */

#include <linux/moduleparam.h>

#include "observe.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

/*
 * Both of these change under objpool_caches_lock and objpool_arrivals_lock, so either lock is
 * enough to read them. A cache that is being added therefore either sees a change in
 * objpool_hooks_init(), or is on the list of caches in time for end_change().
 */
static unsigned int tracers;		/* how many of the two tracepoints are on */
static char names[OBJPOOL_NAMES_SIZE];

void objpool_trace_update(struct objpool_cache *cache)
{
	objpool_set_slow(&cache->gate, OBJPOOL_SLOW_TRACE,
			 tracers && (!*names || objpool_is_named(names, cache->log.name)));
}

static unsigned long begin_change(void)
	__acquires(&objpool_arrivals_lock.raw)
{
	down_write(&objpool_caches_lock);
	return objpool_lock(&objpool_arrivals_lock);
}

static void end_change(unsigned long flags)
	__releases(&objpool_arrivals_lock.raw)
{
	struct objpool_cache *cache;

	objpool_unlock(&objpool_arrivals_lock, flags);
	objpool_for_each_cache(cache)
		objpool_trace_update(cache);
	up_write(&objpool_caches_lock);
}

int objpool_trace_on(void)
{
	unsigned long flags = begin_change();

	tracers++;
	end_change(flags);
	return 0;
}

void objpool_trace_off(void)
{
	unsigned long flags = begin_change();

	tracers--;
	end_change(flags);
}

static int set_names(const char *value, const struct kernel_param *kp)
{
	unsigned long flags;

	if (strlen(value) >= sizeof(names)) {
		pr_err("trace: the list of names is longer than %zu bytes\n", sizeof(names) - 1);
		return -ENOSPC;
	}
	flags = begin_change();
	strscpy(names, skip_spaces(value), sizeof(names));
	strim(names);
	end_change(flags);
	return 0;
}

static struct kparam_string names_string = { sizeof(names), names };
module_param_call(trace, set_names, param_get_string, &names_string, 0644);
MODULE_PARM_DESC(trace, "Trace allocations and frees only in these caches: name,name,prefix*");

void objpool_trace_free(struct objpool_cache *cache, void *obj, unsigned long ip)
{
	if (objpool_slow(&cache->gate, OBJPOOL_SLOW_TRACE))
		trace_objpool_free(cache, obj, ip);
}

/* A failed allocation has left the inline path anyway, so it is traced in every cache. */
void objpool_trace_failure(struct objpool_cache *cache, enum objpool_failure why, unsigned long ip)
{
	trace_objpool_failure(cache, why, ip);
}
