// SPDX-License-Identifier: GPL-2.0
/*
 * Checks that user-mode Linux has the changes of scripts/rig/uml.py. Without them it adds costs
 * that no hardware has, and more of them to slab than to objpool. No check depends on a clock.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/irqflags.h>
#include <linux/percpu.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/stringify.h>
#include <asm/prctl.h>
#include <asm/unistd.h>

/* For struct kmem_cache. This kernel is always built from source, so the header is at hand. */
#include <../mm/slab.h>

#include "bench.h"

/* This kernel is a process of the host, so it can ask the host about itself. */
static void ask_host(long call, long arg1, long arg2, long arg3, long arg4)
{
	register long r10 asm("r10") = arg4;

	asm volatile("syscall"
		     : "+a" (call) : "D" (arg1), "S" (arg2), "d" (arg3), "r" (r10)
		     : "rcx", "r11", "memory");
}

static u64 blocked_signals(void)
{
	u64 mask = 0;

	ask_host(__NR_rt_sigprocmask, SIG_BLOCK, 0, (long)&mask, sizeof(mask));
	return mask;
}

/* Only a system call can change which signals the host blocks. */
static bool masking_calls_host(void)
{
	u64 before = blocked_signals(), during;
	unsigned long flags;

	local_irq_save(flags);
	during = blocked_signals();
	local_irq_restore(flags);
	return during != before;
}

static bool slab_lacks_cmpxchg16b(void)
{
	struct kmem_cache *cache = kmem_cache_create("bench_fair", 64, 0, SLAB_NO_MERGE, NULL);
	bool has = cache && (cache->flags & __SLAB_FLAG_BIT(_SLAB_CMPXCHG_DOUBLE));

	kmem_cache_destroy(cache);
	return !has;
}

static bool per_cpu_data_is_not_at_gs(void)
{
	unsigned long base = 0, offset = per_cpu_offset(get_cpu());

	ask_host(__NR_arch_prctl, ARCH_GET_GS, (long)&base, 0, 0);
	put_cpu();
	return base != offset;
}

static bool release_is_a_fence(void)
{
	/* Look at the text to which the macro expands. */
	return strstr(__stringify(smp_store_release(p, 0)), "fence");
}

static bool preemption_is_not_counted(void)
{
	int before = preempt_count(), during;

	preempt_disable();
	during = preempt_count();
	preempt_enable();
	return during == before;
}

static bool kernel_is_out_of_reach(void)
{
	return abs((long)kmem_cache_free - (long)kernel_is_out_of_reach) >= SZ_2G;
}

/* Logs each way in which the kernel is unfair, and returns whether there is none. */
bool bench_kernel_is_fair(void)
{
	const struct {
		bool found;
		const char *cause;
	} flaws[] = {
		{ masking_calls_host(), "masking interrupts is a system call" },
		{ slab_lacks_cmpxchg16b(), "slab takes a lock in place of cmpxchg16b" },
		{ release_is_a_fence(), "each unlock has a fence" },
		{ per_cpu_data_is_not_at_gs(), "finding the CPU's own data is a call" },
		{ preemption_is_not_counted(), "preempt_disable() costs nothing" },
		{ IS_ENABLED(CONFIG_PREEMPT_VOLUNTARY_BUILD), "might_sleep() is a call" },
		{ kernel_is_out_of_reach(), "a module cannot call the kernel directly" },
		{ !IS_ENABLED(CONFIG_JUMP_LABEL), "each static key is a load and a branch" },
	};
	bool fair = true;

	for (int i = 0; i < ARRAY_SIZE(flaws); i++) {
		if (flaws[i].found) {
			pr_err("this kernel is unfair: %s\n", flaws[i].cause);
			fair = false;
		}
	}
	return fair;
}
