/* SPDX-License-Identifier: GPL-2.0 */
/* Work on whole caches, in process context. */
#ifndef OBJPOOL_UPKEEP_H
#define OBJPOOL_UPKEEP_H

#include <linux/kthread.h>
#include <linux/mutex.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include "../limit/limit.h"
#include "../backend/types.h"

struct seq_file;

/* Changes of the limit and the reserve, in @args. They take all three of the cache's locks. */
struct objpool_resize {
	struct mutex mutex;		/* taken first, and held over the cache's growth */
	unsigned int changes;		/* so far */
	struct objpool_reserve stash;	/* the reserve to be; filled under the cache's mutex */
};

/* What the reaper remembers of a cache. */
struct objpool_reaper {
	u64 calls;			/* that the cache had seen at the last round */
	unsigned long slabs;		/* in use after the last drain */
	unsigned long active;		/* objects that were live before it */
	bool visiting, idle, drains, closed;	/* in this round */
};

struct objpool_workers {
	struct delayed_work grow;
	struct lock_class_key key;	/* of the works that run the client's code */
	unsigned int chased;		/* runs of the handler in a row that left frees deferred */
};

/* What has left the cache, and awaits a client's code or a grace period. */
struct objpool_release {
	struct objpool_cache *cache;

	/* Under the cache's mutex */
	struct objpool_discard discard;
	unsigned long rcu_cookie;	/* of the newest */
	struct task_struct *releaser;	/* has taken a batch from @discard, and is releasing it */
	unsigned int batches;		/* released so far */

	bool in_client;			/* @releaser waits for nothing of ours any more */
	wait_queue_head_t batch_done;
	u64 no_wait_until;		/* in jiffies; a wait for the client has been in vain */
	struct work_struct work;	/* if there is such code */
	unsigned long queued_at;	/* when @work was queued last, in jiffies */
	struct kthread_delayed_work thread_work;
};

struct objpool_rcu {
	struct objpool_rcu_queue __percpu *queues;
	unsigned long advanced;		/* when a batch last began to wait, in jiffies */
	unsigned long flooded;		/* when the backlog was last too large, in jiffies */
	unsigned long awaited;		/* the grace period that ends that flood */
	struct rcu_work work;
};

/* walk.c */
unsigned long objpool_walk_begin(struct objpool_cache *cache);
void objpool_walk_end(struct objpool_cache *cache);

/* pressure.c */
int objpool_pressure_init(void);
void objpool_pressure_exit(void);
unsigned long objpool_reclaim_cache(struct objpool_cache *cache, bool hard);

/* workers.c */
int objpool_workers_create(struct objpool_cache *cache, gfp_t gfp);
void objpool_workers_adapt(struct objpool_cache *cache);
void objpool_workers_stop(struct objpool_cache *cache);
void objpool_workers_destroy(struct objpool_cache *cache);
bool objpool_fill_reserve(struct objpool_cache *cache, gfp_t gfp);

/* reaper.c */
void objpool_reaper_arm(void);
void objpool_reaper_press(void);
void objpool_reaper_exit(void);

/* drain.c */
void objpool_drain_cpus(struct objpool_cache *cache, const struct cpumask *cpus);
void objpool_drain(struct objpool_cache *cache);
void objpool_drain_in_use(struct objpool_cache *cache);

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

/* rcu.c */
int objpool_rcu_create(struct objpool_cache *cache, gfp_t gfp);
void objpool_rcu_destroy(struct objpool_cache *cache);
void objpool_rcu_flush(struct objpool_cache *cache);
unsigned long objpool_rcu_backlog(struct objpool_cache *cache);

#endif /* OBJPOOL_UPKEEP_H */
