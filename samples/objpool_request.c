// SPDX-License-Identifier: GPL-2.0
/*
 * Reset: a pool for the life of one request.
 *
 * A request is a sum in postfix notation, such as "3 4 + 2 *". The code that
 * works it out frees nothing, not even on an error: one reset after each
 * request does. The pool's limit bounds what a request can cost.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/ctype.h>
#include <linux/module.h>
#include <linux/string.h>

#include "objpool.h"

#define MAX_TOKENS 8

struct operand {
	const struct operand *below;
	unsigned int value;
};

static struct objpool_cache *pool;

static int evaluate(const char *text, unsigned int *result)
{
	const struct operand *top = NULL;
	struct operand *new;

	for (text = skip_spaces(text); *text; text = skip_spaces(text)) {
		new = objpool_cache_zalloc(pool, GFP_KERNEL);
		if (!new)
			return objpool_cache_is_full(pool) ? -E2BIG : -ENOMEM;

		if (isdigit(*text)) {
			while (isdigit(*text))
				new->value = new->value * 10 + (*text++ - '0');
			new->below = top;
		} else if (strchr("+*", *text) && top && top->below) {
			if (*text++ == '+')
				new->value = top->below->value + top->value;
			else
				new->value = top->below->value * top->value;
			new->below = top->below->below;
		} else {
			return -EINVAL;
		}
		top = new;
	}
	if (!top || top->below)
		return -EINVAL;
	*result = top->value;
	return 0;
}

static int serve(const char *request, unsigned int *result)
{
	int err = evaluate(request, result);

	objpool_cache_reset(pool);
	return err;
}

static const struct example {
	const char *request;
	int err;
	unsigned int result;
} examples[] = {
	{ "3 4 + 2 *",		0, 14 },
	{ "1 2 + +",		-EINVAL },
	{ "1 2 3 4 5 + + + +",	-E2BIG },
	{ "12 12 * 5 5 * +",	0, 169 },
	{ "6 seven *",		-EINVAL },
	{ "42",			0, 42 },
};

static int serve_examples(void)
{
	unsigned int i, wrong = 0;

	for (i = 0; i < ARRAY_SIZE(examples); i++) {
		unsigned int result = 0;
		int err = serve(examples[i].request, &result);

		if (err != examples[i].err || result != examples[i].result)
			wrong++;
	}
	pr_info("%u requests served, %u wrong answers\n", i, wrong);
	return wrong ? -EDOM : 0;
}

static void request_exit(void)
{
	objpool_cache_destroy(pool);
}

static int __init request_init(void)
{
	struct objpool_cache_args args = { .limit = MAX_TOKENS };
	int err;

	pool = OBJPOOL_CACHE(operand, &args);
	if (!pool)
		return -ENOMEM;

	err = serve_examples();
	if (err)
		request_exit();
	return err;
}

module_init(request_init);
module_exit(request_exit);
MODULE_DESCRIPTION("objpool sample: a per-request pool that is reset");
MODULE_LICENSE("GPL");
