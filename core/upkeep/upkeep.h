/* SPDX-License-Identifier: GPL-2.0 */
/* Work on whole caches, in process context. */
#ifndef OBJPOOL_UPKEEP_H
#define OBJPOOL_UPKEEP_H

#include <linux/llist.h>
#include <linux/spinlock.h>
#include <linux/workqueue.h>

/* The reap work's period. */
#define OBJPOOL_IDLE_TIME	(2 * HZ)

struct objpool_cache;
struct seq_file;

/* Private to the reap work, but for @pressed and @drained. */
struct objpool_reaper {
	u64 calls;			/* that the cache had seen at the last run */
	unsigned long rcu_cookie;	/* of the grace period that a drain waits for */
	bool draining;
	atomic_t pressed;		/* memory is short */
	unsigned long drained;		/* when, in jiffies */
};

struct objpool_workers {
	struct workqueue_struct *wq;
	struct work_struct grow;
	struct delayed_work reap;
};

struct objpool_rcu {
	struct llist_head pending;
	raw_spinlock_t lock;		/* the batch and the rounds */
	struct llist_node *batch;	/* waiting for its grace period */
	unsigned long started, finished;
	struct rcu_work work;
};

/* walk.c */
unsigned long objpool_walk_begin(struct objpool_cache *cache);
void objpool_walk_end(struct objpool_cache *cache);

/* sites.c */
void objpool_report_sites(struct objpool_cache *cache, struct seq_file *m);

/* reclaim.c */
int objpool_reclaim_init(void);
void objpool_reclaim_exit(void);
void objpool_reaper_init(struct objpool_cache *cache);
void objpool_drain(struct objpool_cache *cache);

/* workers.c */
int objpool_queues_create(void);
void objpool_queues_destroy(void);
void objpool_flush_callbacks(void);
void objpool_workers_init(struct objpool_cache *cache, work_func_t reap);
void objpool_workers_stop(struct objpool_cache *cache);
void objpool_reap_in(struct objpool_cache *cache, unsigned long delay);
bool objpool_fill_reserve(struct objpool_cache *cache, gfp_t gfp);

/* rcu.c */
int objpool_rcu_queue_create(void);
void objpool_rcu_queue_destroy(void);
void objpool_rcu_init(struct objpool_cache *cache);
void objpool_rcu_flush(struct objpool_cache *cache);

#endif /* OBJPOOL_UPKEEP_H */
