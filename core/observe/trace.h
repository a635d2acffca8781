/* SPDX-License-Identifier: GPL-2.0 */
/* The tracepoints. trace.c sends the calls of a traced cache to the slow path, where those are. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM objpool

#if !defined(OBJPOOL_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define OBJPOOL_TRACE_H

#include <linux/tracepoint.h>

#include "../compat.h"
#include "../cache.h"

int objpool_trace_on(void);
void objpool_trace_off(void);

DECLARE_EVENT_CLASS(objpool_object,
	TP_PROTO(struct objpool_cache *cache, const void *obj, unsigned long ip),
	TP_ARGS(cache, obj, ip),

	TP_STRUCT__entry(
		__string(cache, cache->log.name)
		__field(const void *, obj)
		__field(unsigned long, call_site)
	),

	TP_fast_assign(
		objpool_assign_str(cache, cache->log.name);
		__entry->obj = obj;
		__entry->call_site = ip;
	),

	TP_printk("cache=%s obj=%p call_site=%pS",
		  __get_str(cache), __entry->obj, (void *)__entry->call_site)
);

DEFINE_EVENT_FN(objpool_object, objpool_alloc,
	TP_PROTO(struct objpool_cache *cache, const void *obj, unsigned long ip),
	TP_ARGS(cache, obj, ip),
	objpool_trace_on, objpool_trace_off
);

DEFINE_EVENT_FN(objpool_object, objpool_free,
	TP_PROTO(struct objpool_cache *cache, const void *obj, unsigned long ip),
	TP_ARGS(cache, obj, ip),
	objpool_trace_on, objpool_trace_off
);

TRACE_DEFINE_ENUM(OBJPOOL_FAILED_MEMORY);
TRACE_DEFINE_ENUM(OBJPOOL_FAILED_LIMIT);
TRACE_DEFINE_ENUM(OBJPOOL_FAILED_INJECTED);
TRACE_DEFINE_ENUM(OBJPOOL_FAILED_SIGNAL);
TRACE_DEFINE_ENUM(OBJPOOL_FAILED_MISUSE);

TRACE_EVENT(objpool_failure,
	TP_PROTO(struct objpool_cache *cache, enum objpool_failure reason, unsigned long ip),
	TP_ARGS(cache, reason, ip),

	TP_STRUCT__entry(
		__string(cache, cache->log.name)
		__field(unsigned int, reason)
		__field(unsigned long, call_site)
	),

	TP_fast_assign(
		objpool_assign_str(cache, cache->log.name);
		__entry->reason = reason;
		__entry->call_site = ip;
	),

	TP_printk("cache=%s reason=%s call_site=%pS", __get_str(cache),
		  __print_symbolic(__entry->reason,
				   { OBJPOOL_FAILED_MEMORY, "no_memory" },
				   { OBJPOOL_FAILED_LIMIT, "limit" },
				   { OBJPOOL_FAILED_INJECTED, "injected" },
				   { OBJPOOL_FAILED_SIGNAL, "signal" },
				   { OBJPOOL_FAILED_MISUSE, "misuse" }),
		  (void *)__entry->call_site)
);

DECLARE_EVENT_CLASS(objpool_slab,
	TP_PROTO(struct objpool_slab *slab),
	TP_ARGS(slab),

	TP_STRUCT__entry(
		__string(cache, slab->cache->log.name)
		__field(const void *, base)
		__field(int, node)
		__field(unsigned int, order)
		__field(unsigned int, slots)
	),

	TP_fast_assign(
		objpool_assign_str(cache, slab->cache->log.name);
		__entry->base = slab->base;
		__entry->node = page_to_nid(virt_to_page(slab->base));
		__entry->order = slab->order;
		__entry->slots = slab->slots;
	),

	TP_printk("cache=%s slab=%p node=%d order=%u slots=%u", __get_str(cache),
		  __entry->base, __entry->node, __entry->order, __entry->slots)
);

DEFINE_EVENT(objpool_slab, objpool_grow,
	TP_PROTO(struct objpool_slab *slab),
	TP_ARGS(slab)
);

DEFINE_EVENT(objpool_slab, objpool_release,
	TP_PROTO(struct objpool_slab *slab),
	TP_ARGS(slab)
);

#endif /* OBJPOOL_TRACE_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
