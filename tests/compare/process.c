// SPDX-License-Identifier: GPL-2.0
/*
 * What the guest's script needs of a process, and busybox cannot do.
 *
 *   process bind NODE COMMAND...	run the command with its memory bound to a node
 *   process stream MIB [SCRIPT]		pass so much through memory that reclaim may drop,
 *					and run the script while the rest is still there
 */
#include <linux/mempolicy.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define MIB	(1024 * 1024UL)

static int bind_to(unsigned long node, char **command)
{
	unsigned long mask = 1UL << node;

	if (syscall(SYS_set_mempolicy, MPOL_BIND, &mask, 8 * sizeof(mask)))
		return -1;
	return execvp(command[0], command);
}

/* Pages that are lazily freed stand in for the page cache, which a guest with no disk lacks. */
static int stream(unsigned long mib)
{
	long page_size = sysconf(_SC_PAGESIZE);

	while (mib--) {
		char *chunk = mmap(NULL, MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
				   -1, 0);

		if (chunk == MAP_FAILED)
			return -1;
		for (unsigned long offset = 0; offset < MIB; offset += page_size)
			chunk[offset] = 1;
		if (madvise(chunk, MIB, MADV_FREE))
			return -1;
	}
	return 0;
}

int main(int argc, char **argv)
{
	int err;

	if (argc > 3 && !strcmp(argv[1], "bind")) {
		err = bind_to(strtoul(argv[2], NULL, 10), argv + 3);
	} else if (argc > 2 && !strcmp(argv[1], "stream")) {
		err = stream(strtoul(argv[2], NULL, 10)) || (argc > 3 && system(argv[3]));
	} else {
		fputs("usage: process bind NODE COMMAND... | stream MIB [SCRIPT]\n", stderr);
		return 2;
	}
	if (err)
		perror(argv[1]);
	return !!err;
}
