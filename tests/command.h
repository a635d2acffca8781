/* SPDX-License-Identifier: GPL-2.0 */
/*
 * For a module that a script drives, by writing "COMMAND [ARGUMENT]..." to a parameter. The command
 * runs in the writer's task, and its error is the write's. The kernel runs one write to a module's
 * parameters at a time, so commands need no lock against each other.
 */
#ifndef OBJPOOL_TESTS_COMMAND_H
#define OBJPOOL_TESTS_COMMAND_H

#include <linux/kernel.h>
#include <linux/printk.h>
#include <linux/string.h>

/*
 * Look up the first word of *@line, and move *@line on to the arguments. Returns the entry of that
 * name, or NULL after a log line.
 *
 * The further arguments are the tables to search. Their entries may be any struct with a member
 * "name", so each module chooses what its commands take. An entry with no name ends a table.
 */
#define find_command(line, table, ...)							\
({											\
	typeof(&(table)[0]) __tables[] = { table, ##__VA_ARGS__ }, __at, __found = NULL;	\
	char __word[32];								\
											\
	take_word(line, __word, sizeof(__word));					\
	for (int __i = 0; __i < ARRAY_SIZE(__tables); __i++)				\
		for (__at = __tables[__i]; __at->name && !__found; __at++)		\
			if (!strcasecmp(__word, __at->name))				\
				__found = __at;						\
	if (!__found)									\
		pr_err(KBUILD_MODNAME ": no command '%s'\n", __word);			\
	__found;									\
})

/* Copy the first word of *@line, cut to fit @size, and move *@line past that word. */
static inline void take_word(const char **line, char *word, size_t size)
{
	const char *start = skip_spaces(*line);
	size_t length = strcspn(start, " \t\n");

	strscpy(word, start, min(length + 1, size));
	*line = start + length;
}

/* The same for a decimal number. Returns @fallback if the first word is none. */
static inline unsigned long take_number(const char **line, unsigned long fallback)
{
	unsigned long number;
	char word[32];

	take_word(line, word, sizeof(word));
	return kstrtoul(word, 10, &number) ? fallback : number;
}

#endif /* OBJPOOL_TESTS_COMMAND_H */
