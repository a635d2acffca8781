// SPDX-License-Identifier: GPL-2.0
/*
 * records write FILE FROM TO
 * records check FILE TO
 *
 * A file of small records, and a fixed series of writes to it. The first writes fill
 * it, and each later one replaces a record at random. No two have the same content.
 * "write" does those from FROM up to TO and syncs the file. "check" fails unless the
 * file is what all those before TO leave.
 */

#include <err.h>
#include <fcntl.h>
#include <linux/types.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RECORDS	16384
#define WORDS	64

struct record {
	__u64 words[WORDS];
};

static __u64 scramble(__u64 n)
{
	n = (n + 1) * 0x9e3779b97f4a7c15;
	return (n ^ n >> 32) * 0x9e3779b97f4a7c15;
}

static unsigned int place(unsigned long serial)
{
	return serial < RECORDS ? serial : (scramble(serial) >> 32) % RECORDS;
}

static void fill(struct record *record, unsigned long serial)
{
	__u64 first = scramble(serial);
	int i;

	for (i = 0; i < WORDS; i++)
		record->words[i] = first + i;
}

static void write_records(const char *path, unsigned long from, unsigned long to)
{
	int fd = open(path, O_WRONLY | O_CREAT, 0644);
	struct record record;

	if (fd < 0)
		err(1, "%s", path);
	for (; from < to; from++) {
		off_t offset = place(from) * sizeof(record);

		fill(&record, from);
		if (pwrite(fd, &record, sizeof(record), offset) != sizeof(record))
			err(1, "%s: write %lu", path, from);
	}
	if (fsync(fd))
		err(1, "%s: fsync", path);
}

static void check_records(const char *path, unsigned long to)
{
	static struct record found[RECORDS + 1];
	static unsigned long last[RECORDS];
	int fd = open(path, O_RDONLY);
	struct record expected;
	unsigned long i;

	if (fd < 0)
		err(1, "%s", path);
	if (read(fd, found, sizeof(found)) != RECORDS * sizeof(*found))
		errx(1, "%s: cannot read exactly %d records", path, RECORDS);
	for (i = 0; i < to; i++)
		last[place(i)] = i;
	for (i = 0; i < RECORDS; i++) {
		fill(&expected, last[i]);
		if (memcmp(&found[i], &expected, sizeof(expected)))
			errx(1, "%s: record %lu is not that of write %lu", path, i, last[i]);
	}
}

int main(int argc, char **argv)
{
	if (argc == 5 && !strcmp(argv[1], "write"))
		write_records(argv[2], atol(argv[3]), atol(argv[4]));
	else if (argc == 4 && !strcmp(argv[1], "check"))
		check_records(argv[2], atol(argv[3]));
	else
		errx(2, "usage: records write FILE FROM TO, or records check FILE TO");
	return 0;
}
