// SPDX-License-Identifier: GPL-2.0
/* A client's dtor or put that is slow, or blocks, costs nobody else. */

#include <linux/prandom.h>

#include "core/compat.h"
#include "harness.h"

#define SIZE	SZ_8K
#define BURST	200

/* Its dtor and its put take the lock. */
struct client {
	struct books books;		/* first, for books_get() */
	struct objpool_cache *cache;
	struct mutex lock;		/* that the dtor or put takes */
	struct task_struct *scanner;	/* is inside the client's shrinker */
	atomic_t entered, ended, in_shrinker;
};

static void locking_dtor(void *obj, void *data)
{
	struct client *client = data;

	atomic_inc(&client->entered);
	if (READ_ONCE(client->scanner) == current) {
		atomic_inc(&client->in_shrinker);
		return;
	}
	mutex_lock(&client->lock);
	atomic_inc(&client->ended);
	mutex_unlock(&client->lock);
}

static void locking_put(void *data, size_t n, void **objs)
{
	locking_dtor(NULL, data);
	books_put(data, n, objs);
}

static const struct objpool_store locking_store = { books_get, locking_put };

static const struct kind endings[] = {
	{ "dtor", { .dtor = locking_dtor } },
	{ "put", { .store = &locking_store } },
};

KUNIT_ARRAY_PARAM_DESC(ending, endings, name);

static struct client *make_client(struct kunit *test)
{
	struct objpool_cache_args args = ((const struct kind *)test->param_value)->args;
	struct client *client = scratch(test, sizeof(*client));

	mutex_init(&client->lock);
	open_books(test, &client->books, SIZE);
	args.data = client;
	client->cache = make_cache(test, test->name, SIZE, &args);
	keep_reaper_away(client->cache);
	return client;
}

static void hold_lock(void *arg)
{
	struct client *client = arg;

	mutex_lock(&client->lock);
	while (!kthread_should_stop())
		schedule_timeout_idle(1);
	mutex_unlock(&client->lock);
}

static void blocked_clients_hold_up_no_other(struct kunit *test)
{
	struct client *free = make_client(test);

	for (int i = 0; i < 4; i++) {
		struct client *blocked = make_client(test);
		void **objs = take(test, blocked->cache, BURST);

		job_start(test, 1, hold_lock, blocked);
		KUNIT_ASSERT_TRUE(test, eventually(mutex_is_locked(&blocked->lock)));
		give(blocked->cache, objs, BURST);
		KUNIT_ASSERT_TRUE(test, eventually(atomic_read(&blocked->entered)));
	}
	churn(test, free->cache, BURST);
	KUNIT_EXPECT_TRUE(test, eventually(atomic_read(&free->ended)));
}

static unsigned long count_one(struct shrinker *shrinker, struct shrink_control *sc)
{
	struct client *client = objpool_shrinker_data(shrinker);

	return !READ_ONCE(client->scanner) && stats_of(client->cache).total ? SZ_1K : 0;
}

static unsigned long shrink_under_lock(struct shrinker *shrinker, struct shrink_control *sc)
{
	struct client *client = objpool_shrinker_data(shrinker);

	mutex_lock(&client->lock);
	WRITE_ONCE(client->scanner, current);
	objpool_cache_shrink(client->cache);
	WRITE_ONCE(client->scanner, NULL);
	mutex_unlock(&client->lock);
	return SHRINK_STOP;
}

KUNIT_DEFINE_ACTION_WRAPPER(stop_shrinker, objpool_shrinker_stop, struct shrinker *);

/* drop_caches calls a shrinker with none of the flags that mark reclaim. */
static void a_shrinker_may_shrink_under_the_dtors_lock(struct kunit *test)
{
	const struct shrinker ops = {
		.count_objects = count_one, .scan_objects = shrink_under_lock, .seeks = 1,
	};
	struct client *client = make_client(test);
	struct shrinker *shrinker;

	/* These stay in the magazine, so that it is the client's shrinker that releases them. */
	churn(test, client->cache, 4);
	shrinker = objpool_shrinker_start(&ops, client);
	KUNIT_ASSERT_NOT_NULL(test, shrinker);
	KUNIT_ASSERT_EQ(test, kunit_add_action_or_reset(test, stop_shrinker, shrinker), 0);
	press_memory(test);
	KUNIT_EXPECT_EQ(test, atomic_read(&client->in_shrinker), 0);
	KUNIT_EXPECT_TRUE(test, eventually(!stats_of(client->cache).total &&
					   atomic_read(&client->ended)));
}

static void expect_shrink_to_await(struct kunit *test, void (*dtor)(void *obj, void *ended), int n)
{
	atomic_t *ended = scratch(test, sizeof(*ended));
	struct objpool_cache *cache = CACHE(test, SZ_32K, .dtor = dtor, .data = ended);

	churn(test, cache, n);
	objpool_cache_shrink(cache);
	KUNIT_EXPECT_EQ(test, atomic_read(ended), n);
}

static void sleepy_dtor(void *obj, void *ended)
{
	msleep(400);
	atomic_inc(ended);
}

/* Together they take longer than shrink would wait for one that is blocked. */
static void shrink_waits_for_slow_dtors(struct kunit *test)
{
	expect_shrink_to_await(test, sleepy_dtor, 4);
}

/* To shrink, this looks the same as a worker that gets no CPU time. */
static void busy_dtor(void *obj, void *ended)
{
	unsigned long end = jiffies + 3 * HZ / 2;

	while (time_before(jiffies, end))
		cond_resched();
	atomic_inc(ended);
}

static void shrink_waits_for_a_dtor_that_can_run(struct kunit *test)
{
	expect_shrink_to_await(test, busy_dtor, 1);
}

struct duel {
	struct objpool_cache *cache;
	atomic_t begun, ended;
};

static void shrink_in_each_round(void *arg)
{
	struct duel *duel = arg;

	while (!kthread_should_stop()) {
		if (atomic_read(&duel->begun) != atomic_read(&duel->ended)) {
			objpool_cache_shrink(duel->cache);
			atomic_inc(&duel->ended);
		}
		cond_resched();
	}
}

/* With no reaper, nothing makes up for it if the free's wish for the put is lost. */
static void a_free_beside_a_shrink_reaches_put(struct kunit *test)
{
	struct duel *duel = scratch(test, sizeof(*duel));
	unsigned long end = jiffies + 2 * HZ;
	struct rnd_state rnd;

	duel->cache = CACHE(test, 64, .store = &custom_store);
	keep_reaper_away(duel->cache);
	prandom_seed_state(&rnd, 1);
	job_start(test, 1, shrink_in_each_round, duel);
	for (int round = 0; round < 8 || time_before(jiffies, end); round++) {
		void *obj = objpool_cache_alloc(duel->cache, GFP_KERNEL_ACCOUNT);

		atomic_inc(&duel->begun);
		ndelay(prandom_u32_state(&rnd) % (1000 << round % 8));
		objpool_cache_free(duel->cache, obj);
		while (atomic_read(&duel->ended) == round)
			cond_resched();
		KUNIT_ASSERT_TRUE_MSG(test, eventually(!stats_of(duel->cache).total), "round %d",
				      round);
	}
}

static struct kunit_case cases[] = {
	KUNIT_CASE_PARAM(blocked_clients_hold_up_no_other, ending_gen_params),
	KUNIT_CASE_PARAM(a_shrinker_may_shrink_under_the_dtors_lock, ending_gen_params),
	KUNIT_CASE(shrink_waits_for_slow_dtors),
	KUNIT_CASE(shrink_waits_for_a_dtor_that_can_run),
	KUNIT_CASE(a_free_beside_a_shrink_reaches_put),
	{}
};

static struct kunit_suite suite = {
	.name = "objpool_neighbours",
	.init = harness_init,
	.test_cases = cases,
};

kunit_test_suite(suite);
