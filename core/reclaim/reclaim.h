/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Giving memory back. These functions need process context, except for those that only queue work,
 * which the handler of pending work calls: objpool_reaper_arm() and objpool_release_soon().
 */
#ifndef OBJPOOL_RECLAIM_H
#define OBJPOOL_RECLAIM_H

#include "../cache.h"

/* memcg.c */
int objpool_memcg_init(void);
void objpool_memcg_exit(void);
int objpool_memcg_register(struct objpool_cache *cache);
void objpool_memcg_unregister(struct objpool_cache *cache);

/* pressure.c */
int objpool_pressure_init(void);
void objpool_pressure_exit(void);
unsigned long objpool_reclaim_cache(struct objpool_cache *cache, bool hard);

/* reaper.c */
void objpool_reaper_arm(void);
void objpool_reaper_note_pressure(void);
void objpool_reaper_exit(void);

/* release.c */
int objpool_release_init(void);
void objpool_release_exit(void);
int objpool_release_create(struct objpool_cache *cache, gfp_t gfp);
void objpool_release_destroy(struct objpool_cache *cache);
unsigned long objpool_trim(struct objpool_cache *cache, enum objpool_trim how);
void objpool_release_soon(struct objpool_cache *cache);
void objpool_release_now(struct objpool_cache *cache);
void objpool_release_await(struct objpool_cache *cache, bool to_the_end);
void objpool_release_flush(void);
unsigned long objpool_discarded_pages(void);
void objpool_release_rcu_delayed(void);
unsigned long objpool_release_wait(void);

#endif /* OBJPOOL_RECLAIM_H */
