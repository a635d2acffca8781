// SPDX-License-Identifier: GPL-2.0
/* Watches the log and the page allocator through the kernel's tracepoints. */

#include <linux/tracepoint.h>

#include "../harness.h"

struct probe {
	const char *name;
	struct tracepoint *tracepoint;
	void *fn, *data;
};

static void match_tracepoint(struct tracepoint *tracepoint, void *arg)
{
	struct probe *probe = arg;

	if (!strcmp(tracepoint->name, probe->name))
		probe->tracepoint = tracepoint;
}

static void detach(void *arg)
{
	struct probe *probe = arg;

	tracepoint_probe_unregister(probe->tracepoint, probe->fn, probe->data);
	tracepoint_synchronize_unregister();
}

bool has_tracepoint(const char *name)
{
	struct probe probe = { .name = name };

	for_each_kernel_tracepoint(match_tracepoint, &probe);
	return probe.tracepoint;
}

struct probe *attach_probe(struct kunit *test, const char *name, void *fn, void *data)
{
	struct probe *probe = scratch(test, sizeof(*probe));

	*probe = (struct probe){ .name = name, .fn = fn, .data = data };
	for_each_kernel_tracepoint(match_tracepoint, probe);
	KUNIT_ASSERT_NOT_NULL_MSG(test, probe->tracepoint, "no tracepoint %s", name);
	KUNIT_ASSERT_EQ(test, tracepoint_probe_register(probe->tracepoint, fn, data), 0);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, detach, probe), 0);
	return probe;
}

void detach_probe(struct kunit *test, struct probe *probe)
{
	kunit_release_action(test, detach, probe);
}

struct log_watch {
	atomic_t count;
	char lines[128][200];
};

static void saw_line(void *data, const char *text, size_t len)
{
	struct log_watch *log = data;
	unsigned int i;

	if (!str_has_prefix(text, "objpool: "))
		return;
	i = atomic_fetch_inc(&log->count);
	if (i < ARRAY_SIZE(log->lines))
		strscpy(log->lines[i], text, min(len + 1, sizeof(log->lines[i])));
}

struct log_watch *watch_log(struct kunit *test)
{
	struct log_watch *log = scratch(test, sizeof(*log));

	attach_probe(test, "console", saw_line, log);
	return log;
}

unsigned int lines_with(struct log_watch *log, const char *text)
{
	unsigned int found = 0;

	for (int i = 0; i < atomic_read(&log->count) && i < ARRAY_SIZE(log->lines); i++)
		found += !!strstr(log->lines[i], text);
	return found;
}

void forget_lines(struct log_watch *log)
{
	atomic_set(&log->count, 0);
}

void expect_no_cache(struct kunit *test, struct log_watch *log, size_t size,
		     const struct objpool_cache_args *args, const char *cause)
{
	struct objpool_cache *cache;

	forget_lines(log);
	cache = objpool_cache_create("refused", size, args);
	KUNIT_EXPECT_NULL_MSG(test, cache, "%s", cause);
	KUNIT_EXPECT_EQ_MSG(test, lines_with(log, ""), 1, "%s", cause);
	KUNIT_EXPECT_EQ_MSG(test, lines_with(log, cause), 1, "%s", cause);
	objpool_cache_destroy(cache);
}

bool holds_lock(void)
{
#ifdef CONFIG_LOCKDEP
	if (current->lockdep_depth)
		return true;
#endif
	return irqs_disabled();
}

static void saw_pages(void *data, struct page *page, unsigned int order, gfp_t gfp, int type)
{
	struct page_watch *watch = data;

	if (in_task() && current == watch->task)
		watch->last[watch->calls++ % ARRAY_SIZE(watch->last)] =
			(struct page_call){ .page = page, .gfp = gfp, .locked = holds_lock() };
}

struct page_watch *watch_pages(struct kunit *test)
{
	struct page_watch *watch = scratch(test, sizeof(*watch));

	attach_probe(test, "mm_page_alloc", saw_pages, watch);
	watch->task = current;
	return watch;
}

const struct page_call *call_behind(struct kunit *test, struct page_watch *watch, const void *obj)
{
	const struct page_call *call = NULL;

	KUNIT_ASSERT_NOT_NULL(test, obj);
	for (unsigned int age = 1; !call && age <= ARRAY_SIZE(watch->last); age++) {
		call = &watch->last[(watch->calls - age) % ARRAY_SIZE(watch->last)];
		if (call->page != virt_to_head_page(obj))
			call = NULL;
	}
	KUNIT_ASSERT_NOT_NULL_MSG(test, call, "this thread did not allocate the slab");
	return call;
}
