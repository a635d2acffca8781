// SPDX-License-Identifier: GPL-2.0
/*
 * Takes the script's commands. Writing "SIDE LOAD [TRAIT,... [SIZE [N]]]" to the parameter "run"
 * runs a load in the writer's task, and reading it then gives the results.
 */
#include <linux/module.h>
#include <linux/string.h>
#include <linux/sysfs.h>

#include "compare.h"
#include "tests/command.h"

static struct job job;

int pool_create(struct pool *pool)
{
	static unsigned int serial;
	char name[32];

	snprintf(name, sizeof(name), "compare_%u", serial++);
	return pool->ops->create(pool, name) ? 0 : -ENOMEM;
}

static int parse_traits(char *words, unsigned int *traits)
{
	/* After the first, in the order of enum trait. */
	static const char *const names[] = {
		"plain", "dtor", "typesafe", "reclaimable", "limit", "fixed", "private", "dry",
		"heap", "skipping", "sleepy", "blocked", "put", "charged", "direct",
	};

	while (words) {
		int i = match_string(names, ARRAY_SIZE(names), strsep(&words, ","));

		if (i < 0)
			return i;
		*traits |= BIT(i) >> 1;
	}
	return 0;
}

static int run_set(const char *line, const struct kernel_param *kp)
{
	char side[16], traits[64];
	struct pool *pool = &job.pool;
	const struct load *load;

	job = (struct job){};
	take_word(&line, side, sizeof(side));
	load = find_command(&line, held_loads, scarce_loads, flood_loads, weight_loads, crowd_loads,
			    cost_loads, neighbour_loads);
	take_word(&line, traits, sizeof(traits));
	pool->size = take_number(&line, 0);
	job.n = take_number(&line, 0);
	if (*traits && parse_traits(traits, &pool->traits))
		return -EINVAL;

	if (!strcmp(side, "slab"))
		pool->ops = slab_ops(pool->traits);
	else if (!strcmp(side, "objpool"))
		pool->ops = our_ops(pool->traits);
	else if (!strcmp(side, "dropin"))
		pool->ops = dropin_ops(pool->traits);
	else if (!strcmp(side, "kmalloc"))
		pool->ops = slab_ops(TRAIT_HEAP);
	else if (!strcmp(side, "dropin_kmalloc"))
		pool->ops = dropin_ops(TRAIT_HEAP);
	return pool->ops && load ? load->run(&job) : -ENOENT;
}

static int run_get(char *buffer, const struct kernel_param *kp)
{
	return sysfs_emit(buffer, "%ld %ld\n", job.results[0], job.results[1]);
}

static const struct kernel_param_ops run_ops = { .set = run_set, .get = run_get };
module_param_cb(run, &run_ops, NULL, 0600);

static int __init compare_init(void)
{
	return 0;
}
module_init(compare_init);

static void __exit compare_exit(void)
{
	hog_release();
	held_end();
	crowd_end();
	neighbour_end();
}
module_exit(compare_exit);

MODULE_DESCRIPTION("The same loads on slab and on objpool");
MODULE_LICENSE("GPL");
