// SPDX-License-Identifier: GPL-2.0
/*
 * Takes requests, as writes to the module's parameters, and logs each answer in hundredths of an
 * instruction. A request to "side" is an allocator, a call, a context and a pattern, and then any
 * of the words for a mask, a trait or a node:
 *
 *	slab-store node softirq many atomic zeroed reserve remote
 *
 * A request to "crowd" is "slab" or "header", and a number of caches.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/module.h>
#include <linux/nodemask.h>
#include <linux/random.h>
#include <linux/string.h>

#include "matrix.h"

static const struct matrix_allocator *const allocators[] = {
	&matrix_own, &matrix_slab_store, &matrix_page_store, &matrix_client_store, &matrix_heap,
	&matrix_header, &matrix_slab, &matrix_kmalloc, &matrix_page,
};

static const char *const contexts[] = {
	[MATRIX_TASK] = "task", [MATRIX_SOFTIRQ] = "softirq", [MATRIX_IRQS_OFF] = "irqs-off",
};

static const char *const patterns[] = {
	[MATRIX_ONE] = "one", [MATRIX_MANY] = "many", [MATRIX_GROWING] = "growing",
};

/* What each further word adds to a side. */
static const struct word {
	const char *name;
	gfp_t gfp;
	unsigned int traits;
	bool remote;
} words[] = {
	{ "kernel", GFP_KERNEL },
	{ "atomic", GFP_ATOMIC },
	{ "noio", GFP_NOIO },
	{ "nowait", GFP_NOWAIT },
	{ "zeroed", __GFP_ZERO },
	{ "charged", __GFP_ACCOUNT },
	{ "highmem", __GFP_HIGHMEM },
	{ "nofail", __GFP_NOFAIL },
	{ "plain" },
	{ "ctor", .traits = MATRIX_CTOR },
	{ "typesafe", .traits = MATRIX_TYPESAFE },
	{ "account", .traits = MATRIX_ACCOUNT },
	{ "reserve", .traits = MATRIX_RESERVED },
	{ "limit", .traits = MATRIX_FAR_LIMIT },
	{ "near-limit", .traits = MATRIX_NEAR_LIMIT },
	{ "fixed", .traits = MATRIX_FIXED },
	{ "large", .traits = MATRIX_LARGE },
	{ "opaque", .traits = MATRIX_OPAQUE },
	{ "atomic-put", .traits = MATRIX_ATOMIC_PUT },
	{ "mempool", .traits = MATRIX_MEMPOOL },
	{ "client", .traits = MATRIX_CLIENT },
	{ "local" },
	{ "remote", .remote = true },
};

static const struct matrix_allocator *find_allocator(const char *name)
{
	for (int i = 0; i < ARRAY_SIZE(allocators); i++)
		if (!strcmp(name, allocators[i]->name))
			return allocators[i];
	return NULL;
}

const struct matrix_call *matrix_find_call(const struct matrix_allocator *allocator,
					   const char *name)
{
	for (const struct matrix_call *const *call = allocator->calls; *call; call++)
		if (!strcmp(name, (*call)->name))
			return *call;
	return NULL;
}

static bool add_word(struct matrix_side *side, const char *name)
{
	for (const struct word *word = words; word < words + ARRAY_SIZE(words); word++) {
		if (strcmp(name, word->name))
			continue;
		side->gfp |= word->gfp;
		side->traits |= word->traits;
		if (word->remote)
			side->node = next_node_in(side->node, node_states[N_MEMORY]);
		return true;
	}
	return false;
}

static bool parse_side(struct matrix_side *side, int argc, char **argv)
{
	int context, pattern;

	if (argc < 4)
		return false;
	side->allocator = find_allocator(argv[0]);
	side->call = side->allocator ? matrix_find_call(side->allocator, argv[1]) : NULL;
	context = match_string(contexts, ARRAY_SIZE(contexts), argv[2]);
	pattern = match_string(patterns, ARRAY_SIZE(patterns), argv[3]);
	if (!side->call || context < 0 || pattern < 0)
		return false;
	side->context = context;
	side->pattern = pattern;
	side->node = numa_mem_id();
	for (int i = 4; i < argc; i++)
		if (!add_word(side, argv[i]))
			return false;
	return true;
}

/* scripts/rig/bench_counts.py reads the answers, which come in the order of the requests. */
static int set_side(const char *request, const struct kernel_param *param)
{
	struct matrix_side side = {};
	char **argv;
	bool known;
	int argc;

	argv = argv_split(GFP_KERNEL, request, &argc);
	if (!argv)
		return -ENOMEM;
	known = parse_side(&side, argc, argv);
	argv_free(argv);
	if (!known) {
		pr_err("no such side: %s", request);
		return -EINVAL;
	}
	pr_info("= %ld\n", matrix_count(&side));
	return 0;
}

static int set_crowd(const char *request, const struct kernel_param *param)
{
	const struct matrix_allocator *allocator = NULL;
	unsigned int caches;
	char name[16];

	if (sscanf(request, "%15s %u", name, &caches) == 2)
		allocator = find_allocator(name);
	if (allocator != &matrix_slab && allocator != &matrix_header)
		return -EINVAL;
	return matrix_count_crowd(allocator, caches);
}

module_param_call(side, set_side, NULL, NULL, 0200);
MODULE_PARM_DESC(side, "Write one side of a cell here to count it");
module_param_call(crowd, set_crowd, NULL, NULL, 0200);
MODULE_PARM_DESC(crowd, "Write slab or header, and a number of caches, to count the dearest");

static int __init matrix_init(void)
{
	/* Until it is seeded, each random number for a new slab's order costs a hash. */
	if (wait_for_random_bytes())
		return -EINTR;
	if (num_online_cpus() == 1 && matrix_idle_start())
		return 0;
	matrix_idle_stop();
	pr_err("counting needs tracepoints, and a guest with one CPU: use make bench\n");
	return -EOPNOTSUPP;
}
module_init(matrix_init);

static void __exit matrix_exit(void)
{
	matrix_idle_stop();
}
module_exit(matrix_exit);

MODULE_DESCRIPTION("Counts each way to use objpool, and the kernel's allocators, in instructions");
MODULE_LICENSE("GPL");
