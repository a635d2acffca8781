/* SPDX-License-Identifier: GPL-2.0 */
/* What scripts/rig/uml.py makes user-mode Linux call. */
#ifndef UML_FAIR_H
#define UML_FAIR_H

/* host.c */
int fair_defer_ipi(int vector);
void fair_take_ipis(void);
void fair_idle_sleep(void);
void fair_set_gs(unsigned long base);
int fair_use_huge_pages(unsigned long start, unsigned long end);

/* guest.c */
void fair_enter_cpu(int cpu);

#endif /* UML_FAIR_H */
