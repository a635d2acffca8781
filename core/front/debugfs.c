// SPDX-License-Identifier: GPL-2.0
/*
 * The files in debugfs: "objpool", a table with a row for each cache, and in "objpool.d" a
 * directory for each cache. docs/debugging.md describes them.
 */

#include <linux/debugfs.h>
#include <linux/seq_file.h>
#include <linux/uaccess.h>

#include "../backend/backend.h"
#include "../cpu/cpu.h"
#include "../limit/limit.h"
#include "front.h"

static struct dentry *table_file, *caches_dir;

/* The table's columns. Scripts rely on their names and order, so a new one goes at the end. */
static const char *const headings[] = {
	"active", "total", "objsize", "slabs", "pages", "allocs", "frees", "failures", "errors",
	"reserve", "limit", "dead", "heap_used", "heap_limit", "compactable",
	"refused", "waits", "reserve_used", "misses", "peak_pages",
};

struct row {
	u64 cells[ARRAY_SIZE(headings)];
};

/* Fill in @row. Return false to leave it out: for a heap's or kmalloc()'s size that is unused. */
static bool read_row(struct objpool_cache *cache, struct row *row)
{
	struct objpool_heap *heap = cache->heap;
	/* A heap's own cache counts the large objects, which have no one size. */
	size_t size = heap && cache == heap->own ? 0 : cache->layout.size;
	struct objpool_stats s;

	objpool_cache_get_stats(cache, &s);
	*row = (struct row) {{
		s.active, s.total, size, s.slabs, s.pages, s.allocs, s.frees, s.failures, s.errors,
		READ_ONCE(cache->args.reserve), READ_ONCE(cache->args.limit),
		objpool_is_dead(cache),
		heap ? atomic_long_read(&heap->bytes.charged) : 0, heap ? heap->bytes.limit : 0,
		objpool_cache_compactable(cache),
		s.refused, s.waits, s.reserve_used, s.misses, s.peak_pages,
	}};
	cond_resched();
	return !(heap || objpool_is_kmalloc(cache)) ||
	       s.allocs || s.frees || s.failures || s.errors;
}

static int table_show(struct seq_file *m, void *unused)
{
	int name_width = strlen("name"), widths[ARRAY_SIZE(headings)], i;
	struct row row, largest = {};
	struct objpool_cache *cache;

	down_read(&objpool_caches_lock);
	/* The first pass only finds the width of each column. */
	objpool_for_each_cache(cache) {
		if (!read_row(cache, &row))
			continue;
		name_width = max_t(int, name_width, strlen(cache->log.name));
		for (i = 0; i < ARRAY_SIZE(headings); i++)
			largest.cells[i] = max(largest.cells[i], row.cells[i]);
	}

	seq_printf(m, "%-*s", name_width, "name");
	for (i = 0; i < ARRAY_SIZE(headings); i++) {
		widths[i] = max_t(int, strlen(headings[i]),
				  snprintf(NULL, 0, "%llu", largest.cells[i]));
		seq_printf(m, "  %*s", widths[i], headings[i]);
	}
	seq_putc(m, '\n');

	objpool_for_each_cache(cache) {
		/* seq_file will call us again, with a larger buffer. */
		if (seq_has_overflowed(m))
			break;
		if (!read_row(cache, &row))
			continue;
		seq_printf(m, "%-*s", name_width, cache->log.name);
		for (i = 0; i < ARRAY_SIZE(headings); i++)
			seq_printf(m, "  %*llu", widths[i], row.cells[i]);
		seq_putc(m, '\n');
	}
	up_read(&objpool_caches_lock);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(table);

/* Which path calls take at a gate that points to @seats. Only an open gate leads to the cache's. */
static const char *path_to(struct objpool_cache *cache, struct objpool_seat __percpu *seats)
{
	return seats == cache->gate.seats ? "inline" : "out of line";
}

static int info_show(struct seq_file *m, void *unused)
{
	struct objpool_cache *cache = m->private;
	const struct objpool_cache_args *args = &cache->args;
	const struct objpool_gates *gates = &cache->front.gates;
	bool zeroing = objpool_slow(&cache->gate, OBJPOOL_SLOW_WIPE) ||
		       objpool_wants_zeroes(&cache->front.zeroing, 0);
	struct objpool_usage usage;
	int nid, cpu;

	seq_printf(m, "name      %s\n", cache->log.name);
	cache->backend.ops->show(cache, m);
	if (cache->backend.ops->compactable)
		seq_printf(m, "compact   would give back %lu pages\n",
			   objpool_cache_compactable(cache));
	seq_printf(m, "features %s%s%s%s%s%s%s%s\n",
		   args->ctor ? " ctor" : "", args->dtor ? " dtor" : "",
		   args->flags & OBJPOOL_RECLAIMABLE ? " reclaimable" : "",
		   args->flags & OBJPOOL_TYPESAFE_BY_RCU ? " typesafe" : "",
		   args->flags & OBJPOOL_DEBUG ? " debug" : "",
		   cache->account->objcg ? " charged" : "",
		   objpool_skips_retired(args) ? " skips-retired" : "",
		   zeroing ? " zeroing" : "");
	seq_printf(m, "reserve   %lu of %lu at hand\n",
		   READ_ONCE(cache->reserve.count), READ_ONCE(args->reserve));
	seq_printf(m, "path      alloc %s, free %s%s\n", path_to(cache, READ_ONCE(gates->alloc)),
		   path_to(cache, READ_ONCE(gates->free)),
		   objpool_limit_is_near(cache) ? ", near the limit" : "");

	seq_printf(m, "\n%4s %8s %8s %8s %10s %10s %8s\n",
		   "node", "slabs", "pages", "empty", "slots", "out", "depot");
	objpool_for_each_nid(nid) {
		usage = objpool_backend_usage(cache, nid);
		seq_printf(m, "%4d %8lu %8lu %8lu %10lu %10lu %8u\n", nid, usage.slabs, usage.pages,
			   usage.empty_pages, usage.total, usage.out,
			   READ_ONCE(cache->nodes[nid].depot.count));
	}

	seq_printf(m, "\n%4s %8s %8s\n", "cpu", "magazine", "loan");
	for_each_possible_cpu(cpu) {
		struct objpool_cpu_figures mag = {}, loan = {};

		objpool_mag_figures(cache, cpu, &mag);
		objpool_loan_figures(cache, cpu, &loan);
		seq_printf(m, "%4d %8lu %8lu\n", cpu, mag.held, loan.held);
	}
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(info);

static int slabs_show(struct seq_file *m, void *unused)
{
	struct objpool_cache *cache = m->private;

	cache->backend.ops->show_slabs(cache, m);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(slabs);

static int sites_show(struct seq_file *m, void *unused)
{
	struct objpool_cache *cache = m->private;

	cache->backend.ops->show_sites(cache, m);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(sites);

static int fail_every_get(void *data, u64 *value)
{
	struct objpool_cache *cache = data;

	*value = READ_ONCE(cache->inject.every);
	return 0;
}

static int fail_every_set(void *data, u64 value)
{
	struct objpool_cache *cache = data;

	if (value > INT_MAX)
		return -ERANGE;
	objpool_inject_every(&cache->inject, &cache->gate, value);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(fail_every_fops, fail_every_get, fail_every_set, "%llu\n");

static int fail_nth_get(void *data, u64 *value)
{
	struct objpool_cache *cache = data;

	*value = atomic_read(&cache->inject.nth);
	return 0;
}

static int fail_nth_set(void *data, u64 value)
{
	struct objpool_cache *cache = data;

	if (value > INT_MAX)
		return -ERANGE;
	objpool_inject_nth(&cache->inject, &cache->gate, value);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(fail_nth_fops, fail_nth_get, fail_nth_set, "%llu\n");

static ssize_t fail_grow_read(struct file *file, char __user *to, size_t count, loff_t *at)
{
	struct objpool_cache *cache = file->private_data;

	return simple_read_from_buffer(to, count, at, objpool_is_starved(cache) ? "Y\n" : "N\n", 2);
}

static ssize_t fail_grow_write(struct file *file, const char __user *from, size_t count, loff_t *at)
{
	struct objpool_cache *cache = file->private_data;
	bool on;
	int err = kstrtobool_from_user(from, count, &on);

	if (err)
		return err;
	objpool_set_slow(&cache->gate, OBJPOOL_SLOW_STARVED, on);
	return count;
}

static const struct file_operations fail_grow_fops = {
	.owner	= THIS_MODULE,
	.open	= simple_open,
	.read	= fail_grow_read,
	.write	= fail_grow_write,
	.llseek	= default_llseek,
};

/* A cache works without its directory, so a failure here is no error. */
void objpool_debugfs_add(struct objpool_cache *cache)
{
	static atomic_t last_id;
	char name[NAME_MAX + 1];

	/* Caches may have the same name, so add a number, and cut the name to leave room for it. */
	snprintf(name, sizeof(name), "%.200s-%u", cache->log.name, atomic_inc_return(&last_id));
	strreplace(name, '/', '_');
	cache->dir = debugfs_create_dir(name, caches_dir);

	debugfs_create_file("info", 0444, cache->dir, cache, &info_fops);
	if (cache->backend.ops->show_slabs)
		debugfs_create_file("slabs", 0444, cache->dir, cache, &slabs_fops);
	if (cache->args.flags & OBJPOOL_DEBUG)
		debugfs_create_file("sites", 0400, cache->dir, cache, &sites_fops);
	debugfs_create_file_unsafe("fail_every", 0600, cache->dir, cache, &fail_every_fops);
	debugfs_create_file_unsafe("fail_nth", 0600, cache->dir, cache, &fail_nth_fops);
	debugfs_create_file("fail_grow", 0600, cache->dir, cache, &fail_grow_fops);
}

void __init objpool_debugfs_init(void)
{
	table_file = debugfs_create_file("objpool", 0444, NULL, NULL, &table_fops);
	caches_dir = debugfs_create_dir("objpool.d", NULL);
}

void objpool_debugfs_exit(void)
{
	debugfs_remove(caches_dir);
	debugfs_remove(table_file);
}
