// SPDX-License-Identifier: GPL-2.0
/* The part of our changes to user-mode Linux that is compiled against the host's C library. */

#include <errno.h>
#include <signal.h>
#include <unistd.h>
#include <asm/prctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <kern_util.h>
#include <os.h>
#include <smp.h>

#include "internal.h"

#define HUGE_PAGE_SIZE	(2UL << 20)

/*
 * An IPI is a signal. As the kernel comes, turning interrupts off blocks that signal, which takes a
 * system call. Here the signal stays unblocked. An IPI that comes while interrupts are off only
 * sets its vector's bit in this word, and is taken when they are turned on again.
 */
static __thread unsigned int deferred_ipis;

/* For the signal handler. Returns whether the IPI has to wait. */
int fair_defer_ipi(int vector)
{
	if (signals_enabled)
		return 0;
	deferred_ipis |= 1U << vector;
	return 1;
}

/* Interrupts have just been turned on. The caller goes on to take the other kinds that wait. */
void fair_take_ipis(void)
{
	while (__builtin_expect(deferred_ipis, 0)) {
		unsigned int vectors;

		signals_enabled = 0;
		vectors = __atomic_exchange_n(&deferred_ipis, 0, __ATOMIC_SEQ_CST);
		for (; vectors; vectors &= vectors - 1)
			uml_ipi_handler(__builtin_ctz(vectors));
		signals_enabled = 1;
		barrier();
	}
}

/* The signal is blocked meanwhile, so that an IPI which comes after the test ends the sleep. */
void fair_idle_sleep(void)
{
	change_sig(IPI_SIGNAL, 0);
	if (!deferred_ipis)
		os_idle_sleep();
	change_sig(IPI_SIGNAL, 1);
}

void fair_set_gs(unsigned long base)
{
	if (syscall(SYS_arch_prctl, ARCH_SET_GS, base))
		panic("cannot set the base of GS: error %d", errno);
}

/* Returns 0 or an error. The host needs Linux 6.1, and enough free memory in large pieces. */
int fair_use_huge_pages(unsigned long start, unsigned long end)
{
	start = (start + HUGE_PAGE_SIZE - 1) & -HUGE_PAGE_SIZE;
	for (; start + HUGE_PAGE_SIZE <= end; start += HUGE_PAGE_SIZE) {
		/* The host makes no huge page where there is not even a small one. */
		if (madvise((void *)start, 1, MADV_POPULATE_WRITE) ||
		    madvise((void *)start, HUGE_PAGE_SIZE, MADV_COLLAPSE))
			return -errno;
	}
	return 0;
}
