/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The counted loops, written once and compiled for each call. The function pointers are constants,
 * so each allocator is called as its users call it: directly, or inline.
 */
#ifndef OBJPOOL_MATRIX_LOOPS_H
#define OBJPOOL_MATRIX_LOOPS_H

#include <linux/compiler.h>
#include <linux/irqflags.h>

#include "matrix.h"

/* These get and free one object, or for a bulk call MATRIX_BULK of them. */
typedef bool matrix_get(const struct matrix_job *job, void **objs);
typedef void matrix_put(const struct matrix_job *job, void **objs);

/* Every get ends with this: it tests for NULL, and writes to the object. */
static __always_inline bool matrix_use(void **slot, void *obj)
{
	if (unlikely(!obj))
		return false;
	*(u8 *)obj = 1;
	barrier();
	*slot = obj;
	return true;
}

static __always_inline bool matrix_use_bulk(void **objs)
{
	for (int i = 0; i < MATRIX_BULK; i++)
		*(u8 *)objs[i] = 1;
	barrier();
	return true;
}

static __always_inline bool call_get(const struct matrix_job *job, void **objs, matrix_get get,
				     bool irqs_off)
{
	unsigned long flags;
	bool got;

	if (!irqs_off)
		return get(job, objs);
	local_irq_save(flags);
	got = get(job, objs);
	local_irq_restore(flags);
	return got;
}

static __always_inline void call_put(const struct matrix_job *job, void **objs, matrix_put put,
				     bool irqs_off)
{
	unsigned long flags;

	if (!irqs_off)
		return put(job, objs);
	local_irq_save(flags);
	put(job, objs);
	local_irq_restore(flags);
}

/* In each loop, @step is the number of objects in a call. */
static __always_inline bool loop_churn(struct matrix_job job, matrix_get get, matrix_put put,
				       unsigned int step, bool irqs_off)
{
	for (unsigned long left = job.count; left; left -= step) {
		void *obj, **objs = step == 1 ? &obj : job.objs;

		if (unlikely(!call_get(&job, objs, get, irqs_off)))
			return false;
		call_put(&job, objs, put, irqs_off);
	}
	return true;
}

static __always_inline bool loop_drain(struct matrix_job job, matrix_put put, unsigned int step,
				       bool irqs_off)
{
	for (void **at = job.objs; at != job.objs + job.count; at += step)
		call_put(&job, at, put, irqs_off);
	return true;
}

static __always_inline bool loop_fill(struct matrix_job job, matrix_get get, matrix_loop drain,
				      unsigned int step, bool irqs_off)
{
	for (void **at = job.objs; at != job.objs + job.count; at += step) {
		if (unlikely(!call_get(&job, at, get, irqs_off))) {
			struct matrix_job part = job;

			part.count = at - job.objs;
			drain(&part);
			return false;
		}
	}
	return true;
}

#define DEFINE_MATRIX_LOOPS(name, get, put, step, irqs_off)		\
static bool name##_churn(const struct matrix_job *job)			\
{									\
	return loop_churn(*job, get, put, step, irqs_off);		\
}									\
									\
static noinline bool name##_drain(const struct matrix_job *job)		\
{									\
	return loop_drain(*job, put, step, irqs_off);			\
}									\
									\
static bool name##_fill(const struct matrix_job *job)			\
{									\
	return loop_fill(*job, get, name##_drain, step, irqs_off);	\
}

/*
 * Defines the struct matrix_call NAME_call, which a request knows as @word, for the inline
 * functions @get and @put. These handle @step objects.
 */
#define DEFINE_MATRIX_CALL(name, word, get, put, step)			\
DEFINE_MATRIX_LOOPS(name##_on, get, put, step, false)			\
DEFINE_MATRIX_LOOPS(name##_off, get, put, step, true)			\
									\
static const struct matrix_call name##_call = {				\
	word,								\
	{ name##_on_churn, name##_on_fill, name##_on_drain },		\
	{ name##_off_churn, name##_off_fill, name##_off_drain },	\
}

#endif /* OBJPOOL_MATRIX_LOOPS_H */
