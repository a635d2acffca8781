/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The measured loops, written once and compiled for each allocator. The
 * function pointers are constants, so each allocator is called as its users
 * call it: directly, or inline. Every loop tests for NULL and writes to the
 * object, so that none gains by handing out memory that is cold.
 */
#ifndef OBJPOOL_BENCH_LOOPS_H
#define OBJPOOL_BENCH_LOOPS_H

#include <linux/compiler.h>
#include <linux/gfp.h>

#include "bench.h"

typedef void *(bench_get)(void *pool, size_t size, gfp_t gfp);
typedef void bench_put(void *pool, size_t size, void *obj);
typedef bool bench_get_bulk(void *pool, size_t n, void **objs);
typedef void bench_put_bulk(void *pool, size_t n, void **objs);

/* An object that is freed by RCU. */
struct bench_retiree {
	struct rcu_head rcu;
};

static __always_inline void loop_use(void *obj)
{
	*(u8 *)obj = 1;
	barrier();
}

static __always_inline bool loop_one(struct bench_job job, gfp_t gfp, bench_get get, bench_put put)
{
	do {
		void *obj = get(job.pool, job.size, gfp);

		if (unlikely(!obj))
			return false;
		loop_use(obj);
		put(job.pool, job.size, obj);
	} while (--job.rounds);
	return true;
}

static __always_inline void loop_drain(struct bench_job job, bench_put put)
{
	for (void **at = job.objs; at != job.objs + job.count; at++)
		put(job.pool, job.size, *at);
}

static __always_inline bool loop_fill(struct bench_job job, bench_get get, bench_put put)
{
	for (void **at = job.objs; at != job.objs + job.count; at++) {
		void *obj = get(job.pool, job.size, GFP_KERNEL);

		if (unlikely(!obj)) {
			job.count = at - job.objs;
			loop_drain(job, put);
			return false;
		}
		loop_use(obj);
		*at = obj;
	}
	return true;
}

static __always_inline bool loop_held(struct bench_job job, bench_get get, bench_put put)
{
	do {
		if (!loop_fill(job, get, put))
			return false;
		loop_drain(job, put);
	} while (--job.rounds);
	return true;
}

static __always_inline bool loop_random(struct bench_job job, bench_get get, bench_put put)
{
	do {
		if (!loop_fill(job, get, put))
			return false;
		for (const u32 *at = job.order; at != job.order + job.count; at++)
			put(job.pool, job.size, job.objs[*at]);
	} while (--job.rounds);
	return true;
}

static __always_inline bool loop_bulk(struct bench_job job, bench_get_bulk get, bench_put_bulk put)
{
	do {
		if (unlikely(!get(job.pool, job.count, job.objs)))
			return false;
		for (void **at = job.objs; at != job.objs + job.count; at++)
			loop_use(*at);
		put(job.pool, job.count, job.objs);
	} while (--job.rounds);
	return true;
}

/* Defines the struct bench_loops @name for the inline functions @get and @put. */
#define DEFINE_BENCH_LOOPS(name, get, put)				\
static bool name##_one(const struct bench_job *job)			\
{									\
	return loop_one(*job, GFP_KERNEL, get, put);			\
}									\
									\
static bool name##_atomic(const struct bench_job *job)			\
{									\
	return loop_one(*job, GFP_ATOMIC, get, put);			\
}									\
									\
static bool name##_held(const struct bench_job *job)			\
{									\
	return loop_held(*job, get, put);				\
}									\
									\
static bool name##_random(const struct bench_job *job)			\
{									\
	return loop_random(*job, get, put);				\
}									\
									\
static bool name##_fill(const struct bench_job *job)			\
{									\
	return loop_fill(*job, get, put);				\
}									\
									\
static void name##_drain(const struct bench_job *job)			\
{									\
	loop_drain(*job, put);						\
}									\
									\
static const struct bench_loops name = {				\
	.one = name##_one,						\
	.atomic = name##_atomic,					\
	.held = name##_held,						\
	.random = name##_random,					\
	.fill = name##_fill,						\
	.drain = name##_drain,						\
}

#endif /* OBJPOOL_BENCH_LOOPS_H */
