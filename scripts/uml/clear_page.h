/* SPDX-License-Identifier: GPL-2.0 */
/* x86 clears pages with a string instruction, in half the time of user-mode Linux's loop. */
#if !defined(UML_FAIR_CLEAR_PAGE_H) && !defined(__ASSEMBLER__)
#define UML_FAIR_CLEAR_PAGE_H

static inline void fair_clear(void *start, unsigned long bytes)
{
	asm volatile("rep stosb" : "+D" (start), "+c" (bytes) : "a" (0) : "memory");
}

#undef clear_page
#define clear_page(start)		fair_clear(start, PAGE_SIZE)
#define clear_pages(start, pages)	fair_clear(start, (pages) * PAGE_SIZE)

#endif /* UML_FAIR_CLEAR_PAGE_H */
