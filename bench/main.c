// SPDX-License-Identifier: GPL-2.0
/* Loading this module runs each pattern on each allocator at each size, and logs the figures. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/math64.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/random.h>
#include <linux/sched/signal.h>
#include <linux/sort.h>
#include <linux/string.h>

#include "bench.h"

#define MAX_CHOICES	64

static const char *const usual_patterns[] = {
	"one", "held-64", "held-1024", "held-100000", "random-100000", "bulk-16", "softirq",
	"classic-100000", "remote-256", "parallel-1", "parallel-1024",
};

static const char *const usual_allocators[] = {
	"objpool", "kmem_cache", "sheaves", "kmalloc", "mempool", "lib_objpool", "list",
};

static char *patterns[MAX_CHOICES], *allocators[MAX_CHOICES];
static unsigned int sizes[MAX_CHOICES] = { 64 };
static unsigned int nr_patterns, nr_allocators, nr_sizes = 1;
static unsigned int runs = 7;
static unsigned int sample_us = 10000;

module_param_array(patterns, charp, &nr_patterns, 0);
MODULE_PARM_DESC(patterns, "one, softirq, or held, random, bulk, classic, retired, remote, handed, parallel, memory or burst with -COUNT");
module_param_array(allocators, charp, &nr_allocators, 0);
MODULE_PARM_DESC(allocators, "objpool, reserve, limit, fixed, slab_store, zalloc, rcu, heap, heap_limit, kmem_cache, merged, sheaves, lib_objpool, list or dropin; or mempool, kmalloc, kzalloc, to_core or from_core, and for 16, 64 or 256 bytes kmalloc_constant or kzalloc_constant, each also after dropin_; or kmem_cache or dropin with _zalloc, _atomic, _zalloc_atomic, _kfree or _kfree_rcu; or, for 16, 32, 64, 128 or 256 bytes, typed, typed_init or kmem_cache_init");
module_param_array(sizes, uint, &nr_sizes, 0);
MODULE_PARM_DESC(sizes, "Object sizes in bytes (default: 64)");
module_param(runs, uint, 0);
MODULE_PARM_DESC(runs, "Samples for each figure (default: 7)");
module_param(sample_us, uint, 0);
MODULE_PARM_DESC(sample_us, "The shortest sample in microseconds (default: 10000)");

static const struct pattern {
	const char *name;
	int (*run)(const struct bench_case *c);
	bool counted;
} all_patterns[] = {
	{ "one", bench_one },
	{ "softirq", bench_softirq },
	{ "held", bench_held, true },
	{ "random", bench_random, true },
	{ "bulk", bench_bulk, true },
	{ "classic", bench_classic, true },
	{ "retired", bench_retired, true },
	{ "remote", bench_remote, true },
	{ "handed", bench_handed, true },
	{ "parallel", bench_parallel, true },
	{ "memory", bench_memory, true },
	{ "burst", bench_burst, true },
};

static const struct bench_allocator *const families[] = {
	bench_ours, bench_typed, bench_dropin, bench_slab, bench_prealloc,
};

static int compare_u64(const void *a, const void *b)
{
	const u64 *x = a, *y = b;

	return (*x > *y) - (*x < *y);
}

/* Logs the median, least and greatest of @n figures. scripts/rig/bench.py reads the line. */
void bench_report(const struct bench_case *c, const char *stage, const char *unit,
		  u64 *hundredths, unsigned int n)
{
	const unsigned int picks[] = { n / 2, 0, n - 1 };
	char text[ARRAY_SIZE(picks)][24];

	sort(hundredths, n, sizeof(*hundredths), compare_u64, NULL);
	for (int i = 0; i < ARRAY_SIZE(picks); i++) {
		u32 fraction;
		u64 whole = div_u64_rem(hundredths[picks[i]], 100, &fraction);

		snprintf(text[i], sizeof(text[i]), "%llu.%02u", whole, fraction);
	}
	pr_info("%s%s %s %zu: %s %s (%s to %s)\n", c->pattern, stage, c->allocator->name, c->size,
		text[0], unit, text[1], text[2]);
}

static const struct pattern *find_pattern(const char *text, unsigned long *count)
{
	const char *dash = strchrnul(text, '-');

	for (int i = 0; i < ARRAY_SIZE(all_patterns); i++) {
		const struct pattern *pattern = &all_patterns[i];

		if (strlen(pattern->name) != dash - text ||
		    strncasecmp(text, pattern->name, dash - text) || pattern->counted != !!*dash)
			continue;
		*count = 1;
		if (!*dash || (!kstrtoul(dash + 1, 10, count) && *count))
			return pattern;
	}
	pr_err("no pattern '%s': modinfo lists them\n", text);
	return NULL;
}

static const struct bench_allocator *find_allocator(const char *name, size_t size)
{
	for (int i = 0; i < ARRAY_SIZE(families); i++)
		for (const struct bench_allocator *at = families[i]; at->name; at++)
			if (!strcasecmp(name, at->name) && (!at->size || at->size == size))
				return at;
	pr_err("no allocator '%s' for %zu bytes: modinfo lists them\n", name, size);
	return NULL;
}

static int run_case(const struct pattern *pattern, const struct bench_case *c)
{
	u64 memory = (u64)totalram_pages() * PAGE_SIZE;
	int err;

	if (!c->allocator->create)
		return 0;
	if (c->count > div64_u64(memory / 3, c->size + sizeof(void *))) {
		pr_err("%s of %zu bytes needs over a third of all memory\n", c->pattern, c->size);
		return -E2BIG;
	}
	migrate_disable();
	err = pattern->run(c);
	migrate_enable();
	if (err == -EOPNOTSUPP)
		return 0;
	if (err)
		pr_err("%s %s %zu failed: %d\n", c->pattern, c->allocator->name, c->size, err);
	return err;
}

static int run_pattern(const char *name)
{
	struct bench_case c = {
		.pattern = name,
		.runs = runs,
		.sample_ns = (u64)sample_us * NSEC_PER_USEC,
	};
	const struct pattern *pattern = find_pattern(name, &c.count);

	if (!pattern)
		return -EINVAL;
	for (int i = 0; i < nr_sizes; i++) {
		for (int j = 0; j < (nr_allocators ?: ARRAY_SIZE(usual_allocators)); j++) {
			int err;

			c.size = sizes[i];
			c.allocator = find_allocator(allocators[j] ?: usual_allocators[j], c.size);
			if (!c.allocator)
				return -EINVAL;
			err = signal_pending(current) ? -EINTR : run_case(pattern, &c);
			if (err)
				return err;
		}
	}
	return 0;
}

static int __init bench_init(void)
{
	if (!runs || runs > BENCH_MAX_RUNS) {
		pr_err("runs must be from 1 to %d\n", BENCH_MAX_RUNS);
		return -EINVAL;
	}
	for (int i = 0; i < nr_sizes; i++) {
		if (!sizes[i] || sizes[i] > SZ_64K) {
			pr_err("a size must be from 1 to %d\n", SZ_64K);
			return -EINVAL;
		}
	}
	if (IS_ENABLED(CONFIG_UML) && !bench_kernel_is_fair())
		return -EINVAL;
	/* Until it is seeded, each random number for a new slab's order costs a hash. */
	if (wait_for_random_bytes())
		return -EINTR;
	pr_info("each allocation and free, with %u CPUs and init_on_alloc=%d\n",
		num_online_cpus(), want_init_on_alloc(0));
	for (int i = 0; i < (nr_patterns ?: ARRAY_SIZE(usual_patterns)); i++) {
		int err = run_pattern(patterns[i] ?: usual_patterns[i]);

		if (err)
			return err;
	}
	return 0;
}
module_init(bench_init);

static void __exit bench_exit(void)
{
}
module_exit(bench_exit);

MODULE_DESCRIPTION("Benchmark of objpool and the kernel's allocators");
MODULE_LICENSE("GPL");
