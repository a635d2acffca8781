// SPDX-License-Identifier: GPL-2.0
/*
 * Plain caches: find the primes below 100,000, and keep them until unload.
 *
 * The sieve has no array of all numbers. Each prime waits in a hash table at
 * its next multiple, so a number at which nobody waits is prime.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/hashtable.h>
#include <linux/module.h>
#include <linux/sched.h>

#include "objpool.h"

#define BOUND		100000
#define KNOWN_COUNT	9592

struct prime {
	struct list_head link;
	unsigned int value;
};

struct multiple {
	struct hlist_node link;
	const struct prime *of;
	unsigned int value;
};

static struct objpool_cache *prime_cache, *multiple_cache;
static DEFINE_HASHTABLE(multiples, 8);
static LIST_HEAD(primes);

static int wait_at(const struct prime *prime, u64 value)
{
	struct multiple *multiple;

	if (value >= BOUND)
		return 0;
	multiple = objpool_cache_alloc(multiple_cache, GFP_KERNEL);
	if (!multiple)
		return -ENOMEM;
	multiple->of = prime;
	multiple->value = value;
	hash_add(multiples, &multiple->link, multiple->value);
	return 0;
}

/* Move on the primes that wait at @n. If there are none, @n joins them. */
static int visit(unsigned int n)
{
	struct multiple *multiple;
	struct hlist_node *next;
	bool composite = false;
	struct prime *prime;

	hash_for_each_possible_safe(multiples, multiple, next, link, n) {
		if (multiple->value != n)
			continue;
		composite = true;
		if (wait_at(multiple->of, n + multiple->of->value))
			return -ENOMEM;
		hash_del(&multiple->link);
		objpool_cache_free(multiple_cache, multiple);
	}
	if (composite)
		return 0;

	prime = objpool_cache_alloc(prime_cache, GFP_KERNEL);
	if (!prime)
		return -ENOMEM;
	prime->value = n;
	list_add_tail(&prime->link, &primes);
	return wait_at(prime, (u64)n * n);
}

static int sieve(void)
{
	unsigned int n, count = 0;
	struct prime *prime;

	for (n = 2; n < BOUND; n++) {
		if (visit(n))
			return -ENOMEM;
		cond_resched();
	}

	list_for_each_entry(prime, &primes, link)
		count++;
	pr_info("%u primes below %u, the last is %u\n", count, BOUND,
		list_last_entry(&primes, struct prime, link)->value);
	return count == KNOWN_COUNT ? 0 : -EDOM;
}

/* Reset frees whatever is live, so there is no list to walk. */
static void drop(struct objpool_cache *cache)
{
	if (cache)
		objpool_cache_reset(cache);
	objpool_cache_destroy(cache);
}

static void primes_exit(void)
{
	drop(multiple_cache);
	drop(prime_cache);
}

static int __init primes_init(void)
{
	int err = -ENOMEM;

	prime_cache = OBJPOOL_CACHE(prime, NULL);
	multiple_cache = OBJPOOL_CACHE(multiple, NULL);
	if (prime_cache && multiple_cache)
		err = sieve();
	if (err)
		primes_exit();
	return err;
}

module_init(primes_init);
module_exit(primes_exit);
MODULE_DESCRIPTION("objpool sample: a prime sieve on plain caches");
MODULE_LICENSE("GPL");
