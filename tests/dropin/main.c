// SPDX-License-Identifier: GPL-2.0
/* Runs what the script writes to the parameter "run": "COMMAND [WORD [N]]". */

#include <linux/module.h>

#include "test.h"
#include "tests/command.h"

struct kmem_cache *items;
void *objs[MANY];
static bool failed;

bool caching = true;
module_param(caching, bool, 0444);
MODULE_PARM_DESC(caching, "Whether objpool is expected to hold free objects in this boot");

bool expect(bool good, const char *what, const char *file, int line)
{
	if (!good && !failed)
		pr_err("    # %s:%d: expected %s\n", kbasename(file), line, what);
	failed |= !good;
	return good;
}

/* All zero for a cache that is slab's alone. */
struct objpool_stats stats(const struct kmem_cache *cache)
{
	struct objpool_cache *pool = objpool_shared_cache_of(cache);
	struct objpool_stats figures = {};

	if (pool)
		objpool_cache_get_stats(pool, &figures);
	return figures;
}

/* Whether objpool keeps a freed object. A worker may take one away, but not each time. */
bool holds_back(struct kmem_cache *cache)
{
	for (int i = 0; i < 8; i++) {
		kmem_cache_free(cache, kmem_cache_alloc(cache, GFP_KERNEL | __GFP_NOFAIL));
		if (cached(cache))
			return true;
	}
	return false;
}

/* Until all that was given to kfree_rcu() has left the header's batches. Any destroy waits so. */
void await_batches(void)
{
	kmem_cache_destroy(kmem_cache_create("moves_barrier", 8, 0, SLAB_PANIC, NULL));
}

static void expect_sound(const struct test_case *test)
{
	struct objpool_stats figures;
	const char *flaw;

	await_batches();
	flaw = objpool_cache_check(objpool_shared_cache_of(items));
	figures = stats(items);
	expect(!flaw, flaw, __FILE__, __LINE__);
	EXPECT(!figures.errors);
	if (!test->uneven)
		EXPECT(!figures.active && figures.allocs == figures.frees);
}

/* Returns whether the case passed. */
static bool run_case(const struct test_case *test)
{
	failed = false;
	items = KMEM_CACHE(item, 0);
	if (EXPECT(items && objpool_shared_cache_of(items))) {
		test->run();
		if (items)
			expect_sound(test);
	}
	kmem_cache_destroy(items);
	return !failed;
}

/* "suite NAME" logs a KTAP subtest, to which the script's "check" adds the closing result. */
static int run_suite(const char *name, unsigned long n)
{
	static const struct suite {
		const char *name;
		const struct test_case *cases;
	} suites[] = {
		{ "creation", creation_cases },
		{ "allocation", allocation_cases },
		{ "freeing", freeing_cases },
		{ "kmalloc", kmalloc_cases },
		{ "rcu", rcu_cases },
		{ "crossing", crossing_cases },
		{ "network", network_cases },
		{ "injection", injection_cases },
		{ "famine", famine_cases },
		{ "misuse", misuse_cases },
		{}
	};
	const struct suite *suite = find_command(&name, suites);
	int count = 0, err = 0;

	if (!suite)
		return -ENOENT;
	while (suite->cases[count].name)
		count++;
	pr_err("    KTAP version 1\n");
	pr_err("    # Subtest: %s\n", suite->name);
	pr_err("    1..%d\n", count);
	for (int i = 0; i < count; i++) {
		bool passed = run_case(&suite->cases[i]);

		pr_err("    %s %d %s\n", passed ? "ok" : "not ok", i + 1, suite->cases[i].name);
		if (!passed)
			err = -EIO;
	}
	return err;
}

static const struct command suite_commands[] = {
	{ "suite", run_suite },
	{}
};

static int run(const char *line, const struct kernel_param *kp)
{
	const struct command *command;
	char word[32];

	command = find_command(&line, suite_commands, held_commands, stress_commands);
	if (!command)
		return -ENOENT;
	take_word(&line, word, sizeof(word));
	failed = false;
	return command->run(word, take_number(&line, 0)) ?: failed ? -EIO : 0;
}
module_param_call(run, run, NULL, NULL, 0200);

MODULE_DESCRIPTION("Tests of objpool_dropin.h");
MODULE_LICENSE("GPL");
