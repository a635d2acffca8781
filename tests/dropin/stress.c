// SPDX-License-Identifier: GPL-2.0
/*
 * Threads and timers that share one cache, while the script disturbs the
 * machine. They pass objects through a table, each stamped with its place
 * there, so an object that is out twice or written to when free is seen.
 */
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/random.h>
#include <linux/timer.h>

#include "test.h"

#define HANDS		4
#define PLACES		4096
#define LONGEST_RUN	512	/* of places, all filled or all emptied */
#define ENOUGH_RUNS	400	/* by threads */
#define ENOUGH_TICKS	100

struct token {
	struct rcu_head rcu;
	u32 places[20];
};

static struct hand {
	struct task_struct *task;
	struct timer_list timer;
} hands[HANDS];

static struct kmem_cache *cache;
static struct token *table[PLACES];
static atomic_long_t allocs, frees;	/* those that the row must show */
static atomic_t runs, ticks, corrupt;

static struct token *get_token(u32 way, gfp_t gfp)
{
	void *obj;

	switch (way % 8) {
	case 0:
		return objpool_outsider.alloc(cache, gfp);
	case 1:
		obj = kmem_cache_zalloc(cache, gfp);
		if (obj && memchr_inv(obj, 0, sizeof(struct token)))
			atomic_inc(&corrupt);
		break;
	case 2:
		if (!kmem_cache_alloc_bulk(cache, gfp, 1, &obj))
			return NULL;
		break;
	default:
		obj = kmem_cache_alloc(cache, gfp);
	}
	if (obj)
		atomic_long_inc(&allocs);
	return obj;
}

static void put_token(u32 way, struct token *token)
{
	switch (way % 8) {
	case 0:
		objpool_outsider.free(cache, token);
		return;
	case 1:
		kfree(token);
		break;
	case 2:
		kfree_rcu(token, rcu);
		break;
	case 3:
		kmem_cache_free_bulk(cache, 1, (void **)&token);
		break;
	default:
		kmem_cache_free(cache, token);
	}
	atomic_long_inc(&frees);
}

static void replace(u32 place, struct token *token, u32 way)
{
	if (token)
		memset32(token->places, place, ARRAY_SIZE(token->places));
	token = xchg(&table[place], token);
	if (!token)
		return;
	for (int i = 0; i < ARRAY_SIZE(token->places); i++)
		if (token->places[i] != place)
			atomic_inc(&corrupt);
	put_token(way, token);
}

static void one_run(u32 longest, gfp_t gfp)
{
	u32 place = get_random_u32() % PLACES, ways = get_random_u32();

	for (u32 left = get_random_u32() % longest; left; left--) {
		replace(place, ways & BIT(8) ? get_token(ways, gfp) : NULL, ways >> 4);
		place = (place + 1) % PLACES;
	}
}

static void tick(struct timer_list *timer)
{
	one_run(LONGEST_RUN / 8, GFP_ATOMIC | __GFP_NOWARN);
	atomic_inc(&ticks);
}

/* A timer that is set from here fires on this CPU, in the middle of a later run. */
static int work(void *data)
{
	struct hand *hand = data;

	while (!kthread_should_stop()) {
		if (!timer_pending(&hand->timer))
			mod_timer(&hand->timer, jiffies + 1);
		one_run(LONGEST_RUN, GFP_KERNEL);
		if (atomic_inc_return(&runs) % 64 == 0) {
			kmem_cache_shrink(cache);
			usleep_range(1000, 2000);	/* the script needs a CPU too */
		}
		cond_resched();
	}
	timer_delete_sync(&hand->timer);
	return 0;
}

static int start(const char *word, unsigned long n)
{
	cache = kmem_cache_create("stressed", sizeof(struct token), 0, SLAB_PANIC, NULL);
	for (struct hand *hand = hands; hand < hands + HANDS; hand++) {
		timer_setup(&hand->timer, tick, 0);
		hand->task = kthread_run(work, hand, "dropin-stress");
		if (IS_ERR(hand->task))
			return PTR_ERR(hand->task);
	}
	return 0;
}

/* Once in each load of the module. */
static int stop(const char *word, unsigned long n)
{
	while (atomic_read(&runs) < ENOUGH_RUNS || atomic_read(&ticks) < ENOUGH_TICKS)
		msleep(20);
	for (struct hand *hand = hands; hand < hands + HANDS; hand++)
		kthread_stop(hand->task);
	for (u32 place = 0; place < PLACES; place++)
		replace(place, NULL, place);
	await_batches();

	pr_info("stress: %d runs and %d ticks\n", atomic_read(&runs), atomic_read(&ticks));
	EXPECT(!atomic_read(&corrupt));
	EXPECT(stats(cache).allocs == atomic_long_read(&allocs));
	EXPECT(stats(cache).frees == atomic_long_read(&frees));
	EXPECT(!stats(cache).errors && !objpool_cache_check(objpool_shared_cache_of(cache)));
	kmem_cache_destroy(cache);
	return 0;
}

const struct command stress_commands[] = {
	{ "start-stress", start },
	{ "stop-stress", stop },
	{}
};
