// SPDX-License-Identifier: GPL-2.0
/* The table and objpool.d/, read as a user would. */

#include "harness.h"

static const char *const headings[] = {
	"name", "active", "total", "objsize", "slabs", "pages", "allocs", "frees", "failures",
	"errors", "reserve", "limit", "dead", "heap_used", "heap_limit", "compactable",
	"refused", "waits", "reserve_used", "misses", "peak_pages",
};

#define COLUMNS	ARRAY_SIZE(headings)

struct row {
	const char *field[COLUMNS];
	size_t end[COLUMNS];	/* of each field, from the start of the line */
};

static void split_row(struct kunit *test, char *line, struct row *row)
{
	char *rest = line, *word;
	size_t n = 0;

	while ((word = strsep(&rest, " "))) {
		if (!*word)
			continue;
		KUNIT_ASSERT_LT_MSG(test, n, COLUMNS, "in the row of %s", line);
		row->field[n] = word;
		row->end[n++] = word + strlen(word) - line;
	}
	KUNIT_ASSERT_EQ_MSG(test, n, COLUMNS, "in the row of %s", line);
}

/* Check the shape of the whole table. Count the rows of @name, and keep the last. */
static unsigned int find_rows(struct kunit *test, const char *name, struct row *found)
{
	char *rest = read_file(test, "debugfs", "objpool");
	struct row header, row;
	unsigned int count = 0;

	split_row(test, strsep(&rest, "\n"), &header);
	for (int i = 0; i < COLUMNS; i++)
		KUNIT_ASSERT_STREQ(test, header.field[i], headings[i]);
	while (rest && *rest) {
		split_row(test, strsep(&rest, "\n"), &row);
		KUNIT_EXPECT_EQ_MSG(test, memcmp(row.end + 1, header.end + 1,
						 sizeof(row.end) - sizeof(row.end[0])), 0,
				    "the row of %s is not aligned", row.field[0]);
		if (!strcmp(row.field[0], name)) {
			*found = row;
			count++;
		}
	}
	KUNIT_EXPECT_NOT_NULL_MSG(test, rest, "no newline at the end");
	return count;
}

static void expect_figures(struct kunit *test, const struct row *row, struct objpool_cache *cache,
			   size_t size, unsigned long reserve, unsigned long limit)
{
	struct objpool_stats stats = stats_of(cache);
	const u64 figures[COLUMNS] = {
		0, stats.active, stats.total, size, stats.slabs, stats.pages, stats.allocs,
		stats.frees, stats.failures, stats.errors, reserve, limit, 0, 0, 0,
		objpool_cache_compactable(cache), stats.refused, stats.waits, stats.reserve_used,
		stats.misses, stats.peak_pages,
	};

	for (int i = 1; i < COLUMNS; i++) {
		u64 shown;

		KUNIT_ASSERT_EQ(test, kstrtou64(row->field[i], 10, &shown), 0);
		KUNIT_EXPECT_EQ_MSG(test, shown, figures[i], "%s", headings[i]);
	}
}

static void a_row_has_the_figures_of_its_cache(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 100, .reserve = 17, .limit = 300);
	void **objs = take(test, cache, 300);
	struct row row;

	allow_errors(test);
	for (int i = 0; i < 5; i++)
		objpool_cache_alloc(cache, GFP_TRY);
	objpool_cache_alloc(cache, GFP_TRY | __GFP_DMA32);
	move_to(test, 1);
	for (int i = 0; i < 300; i += 3)
		objpool_cache_free(cache, objs[i]);

	KUNIT_ASSERT_EQ(test, find_rows(test, test->name, &row), 1);
	KUNIT_EXPECT_STREQ(test, row.field[1], "200");
	expect_figures(test, &row, cache, 100, 17, 300);
}

static void wide_figures_keep_the_columns(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, OBJPOOL_MAX_SIZE, .limit = LONG_MAX);
	struct row row;

	make_cache(test, "x", 1, NULL);
	KUNIT_ASSERT_EQ(test, find_rows(test, test->name, &row), 1);
	expect_figures(test, &row, cache, OBJPOOL_MAX_SIZE, 0, LONG_MAX);
}

static void an_odd_name_stays_one_field(struct kunit *test)
{
	static const struct { const char *name, *shown; } names[] = {
		{ "two words", "two\\040words" },
		{ "two\nlines\n", "two\\012lines\\012" },
		{ "a\ttab", "a\\011tab" },
		{ "back\\040slash", "back\\134040slash" },
		{ "../up/down", "../up/down" },
		{ "\033[2J", "\\033[2J" },
		{ "%s%n", "%s%n" },
		{ " ", "\\040" },
		{ ".", "." },
	};
	struct row row;

	for (int i = 0; i < ARRAY_SIZE(names); i++)
		take_one(test, make_cache(test, names[i].name, 64, NULL));
	for (int i = 0; i < ARRAY_SIZE(names); i++) {
		KUNIT_ASSERT_EQ_MSG(test, find_rows(test, names[i].shown, &row), 1, "row %d", i);
		KUNIT_EXPECT_STREQ(test, row.field[1], "1");
	}
}

static void caches_may_share_a_name(struct kunit *test)
{
	struct objpool_cache *first = CACHE(test, 64), *second = CACHE(test, 64);
	struct row row;

	churn(test, first, 3);
	take(test, second, 5);
	KUNIT_EXPECT_EQ(test, find_rows(test, test->name, &row), 2);
	objpool_cache_destroy(disown(test, first));
	KUNIT_ASSERT_EQ(test, find_rows(test, test->name, &row), 1);
	KUNIT_EXPECT_STREQ(test, row.field[1], "5");
	KUNIT_EXPECT_NOT_NULL(test, detail_path(test, test->name, "info"));

	objpool_cache_reset(second);
	objpool_cache_destroy(disown(test, second));
	KUNIT_EXPECT_EQ(test, find_rows(test, test->name, &row), 0);
	KUNIT_EXPECT_NULL(test, detail_path(test, test->name, "info"));
}

static void a_table_of_several_pages(struct kunit *test)
{
	struct row row;

	for (int i = 0; i < 100; i++)
		CACHE(test, 8 + i);
	KUNIT_EXPECT_EQ(test, find_rows(test, test->name, &row), 100);
}

static void come_and_go(void *unused)
{
	while (!kthread_should_stop()) {
		struct objpool_cache *cache = objpool_cache_create("fleeting", 64, NULL);

		if (cache)
			objpool_cache_free(cache, objpool_cache_alloc(cache, GFP_KERNEL));
		objpool_cache_destroy(cache);
	}
}

static void readable_while_caches_come_and_go(struct kunit *test)
{
	struct row row;

	CACHE(test, 64);
	job_start(test, 1, come_and_go, NULL);
	for (int i = 0; i < 30; i++)
		KUNIT_ASSERT_EQ(test, find_rows(test, test->name, &row), 1);
}

static char *detail(struct kunit *test, const char *file)
{
	const char *path = detail_path(test, test->name, file);

	KUNIT_ASSERT_NOT_NULL(test, path);
	return read_file(test, "debugfs", path);
}

static unsigned int count_lines(const char *text)
{
	unsigned int lines = 0;

	while (*text)
		lines += *text++ == '\n';
	return lines;
}

static void the_chain_has_a_line_per_slab(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 1234);
	unsigned int when_empty = count_lines(detail(test, "slabs"));

	take(test, cache, 200);
	move_to(test, TEST_CPUS - 1);
	take(test, cache, 50);
	KUNIT_EXPECT_EQ(test, count_lines(detail(test, "slabs")) - when_empty,
			stats_of(cache).slabs);
	KUNIT_EXPECT_NOT_NULL(test, strstr(detail(test, "info"), "1234"));
}

static void no_address_is_shown(struct kunit *test)
{
	static const char *const files[] = { "info", "slabs", "sites" };
	struct objpool_cache *cache = CACHE(test, 64, .flags = OBJPOOL_DEBUG);
	void *obj = take_one(test, cache);
	const void *secrets[] = { obj, cache, virt_to_page(obj), no_address_is_shown };

	for (int f = 0; f < ARRAY_SIZE(files); f++) {
		const char *text = detail(test, files[f]);

		for (int s = 0; s < ARRAY_SIZE(secrets); s++) {
			char start[20];

			snprintf(start, sizeof(start), "%lx", (unsigned long)secrets[s] >> 16);
			KUNIT_EXPECT_NULL_MSG(test, strstr(text, start), "in %s", files[f]);
		}
	}
}

static noinline bool frequent_site(struct objpool_cache *cache)
{
	return objpool_cache_alloc(cache, GFP_KERNEL);
}

static noinline bool tidy_site(struct objpool_cache *cache)
{
	void *obj = objpool_cache_alloc(cache, GFP_KERNEL);

	objpool_cache_free(cache, obj);
	return obj;
}

static void live_objects_are_listed_by_site(struct kunit *test)
{
	struct objpool_cache *cache = CACHE(test, 64, .flags = OBJPOOL_DEBUG);
	const char *sites;

	while (stats_of(cache).active < 137)
		KUNIT_ASSERT_TRUE(test, frequent_site(cache));
	KUNIT_ASSERT_TRUE(test, tidy_site(cache));
	sites = detail(test, "sites");
	KUNIT_EXPECT_NOT_NULL(test, strstr(sites, "137"));
	KUNIT_EXPECT_NOT_NULL(test, strstr(sites, "frequent_site"));
	KUNIT_EXPECT_NULL(test, strstr(sites, "tidy_site"));
}

static struct kunit_case cases[] = {
	KUNIT_CASE(a_row_has_the_figures_of_its_cache),
	KUNIT_CASE(wide_figures_keep_the_columns),
	KUNIT_CASE(an_odd_name_stays_one_field),
	KUNIT_CASE(caches_may_share_a_name),
	KUNIT_CASE(a_table_of_several_pages),
	KUNIT_CASE(readable_while_caches_come_and_go),
	KUNIT_CASE(the_chain_has_a_line_per_slab),
	KUNIT_CASE(no_address_is_shown),
	KUNIT_CASE(live_objects_are_listed_by_site),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_debugfs",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
