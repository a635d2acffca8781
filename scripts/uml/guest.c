// SPDX-License-Identifier: GPL-2.0
/* The part of our changes to user-mode Linux that is ordinary kernel code. */

#include <linux/execmem.h>
#include <linux/init.h>
#include <linux/jump_label.h>
#include <linux/mm.h>
#include <linux/percpu.h>
#include <linux/sched/task.h>
#include <linux/smp.h>

#include <as-layout.h>
#include <os.h>

/* x86's headers reach these through GS. Early in the boot its base is 0, so it finds them here. */
DEFINE_PER_CPU_CACHE_HOT(unsigned long, this_cpu_off);
EXPORT_PER_CPU_SYMBOL(this_cpu_off);
DEFINE_PER_CPU_CACHE_HOT(int, cpu_number);
EXPORT_PER_CPU_SYMBOL(cpu_number);
DEFINE_PER_CPU_CACHE_HOT(unsigned long, __preempt_count) = INIT_PREEMPT_COUNT;
EXPORT_PER_CPU_SYMBOL(__preempt_count);
DEFINE_PER_CPU_CACHE_HOT(struct task_struct *, current_task) = &init_task;
EXPORT_PER_CPU_SYMBOL(current_task);
EXPORT_PER_CPU_SYMBOL(const_current_task);	/* the linker's second name for current_task */

/* Each CPU is a thread of the host, and calls this before it uses its own data. */
void fair_enter_cpu(int cpu)
{
	per_cpu(this_cpu_off, cpu) = per_cpu_offset(cpu);
	per_cpu(cpu_number, cpu) = cpu;
	fair_set_gs(per_cpu_offset(cpu));
}

void __init smp_prepare_boot_cpu(void)
{
	fair_enter_cpu(0);
}

/* Modules go just below the kernel, where a direct call reaches it. */
struct execmem_info * __init execmem_arch_setup(void)
{
	static struct execmem_info info;
	struct execmem_range *range = &info.ranges[EXECMEM_DEFAULT];

	range->start = MODULES_VADDR;
	range->end = MODULES_END;
	range->pgprot = PAGE_KERNEL_EXEC;
	range->alignment = 1;
	return &info;
}

void arch_jump_label_transform(struct jump_entry *entry, enum jump_label_type type)
{
	u8 *opcode = (u8 *)jump_entry_code(entry);

	/* A module's code is writable already. */
	if ((unsigned long)opcode >= MODULES_END &&
	    os_protect_memory(PTR_ALIGN_DOWN(opcode, PAGE_SIZE), PAGE_SIZE, 1, 1, 1))
		panic("cannot make the code at %pS writable", opcode);
	WRITE_ONCE(*opcode, type == JUMP_LABEL_JMP ? FAIR_OPCODE_JMP : FAIR_OPCODE_TEST);
}

/*
 * Hardware maps the kernel's memory in huge pages. This takes all of the guest's memory from the
 * host at once, so only the benchmark asks for it. scripts/rig/bench.py looks for the message.
 */
static int __init use_huge_pages(char *unused)
{
	int err = fair_use_huge_pages(uml_reserved, high_physmem);

	if (err)
		pr_err("the host gave no huge pages: error %d\n", err);
	return 0;
}
early_param("huge_pages", use_huge_pages);
