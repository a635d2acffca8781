/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Static keys for user-mode Linux, which has no way to rewrite a whole instruction while other CPUs
 * run it. So a site is one opcode and the distance to its target, and only the opcode changes.
 * With the opcode of "test", the distance is just an operand, and the site does nothing.
 */
#ifndef UML_FAIR_JUMP_LABEL_H
#define UML_FAIR_JUMP_LABEL_H

#define JUMP_LABEL_NOP_SIZE	5
#define FAIR_OPCODE_TEST	0xa9
#define FAIR_OPCODE_JMP		0xe9

#ifndef __ASSEMBLER__

#include <linux/types.h>

/* The second half makes the site's struct jump_entry. */
#define FAIR_SITE							\
	"0:	.byte %c[opcode]\n"					\
	"	.long %l[taken] - . - 4\n"				\
	"	.pushsection __jump_table, \"aw\"\n"			\
	"	.balign 8\n"						\
	"	.long 0b - ., %l[taken] - .\n"				\
	"	.quad %c[key] + %c[branch] - .\n"			\
	"	.popsection\n"

static __always_inline bool fair_site(const u8 opcode, struct static_key *key, const bool branch)
{
	asm goto(FAIR_SITE
		 : : [opcode] "i" ((int)opcode), [key] "i" (key), [branch] "i" (branch)
		 : "cc" : taken);
	return false;
taken:
	return true;
}

#define arch_static_branch(key, branch)		fair_site(FAIR_OPCODE_TEST, key, branch)
#define arch_static_branch_jump(key, branch)	fair_site(FAIR_OPCODE_JMP, key, branch)

#endif /* __ASSEMBLER__ */
#endif /* UML_FAIR_JUMP_LABEL_H */
