/* SPDX-License-Identifier: GPL-2.0 */
/*
 * objpool: caches of fixed-size objects, built on page allocations.
 *
 * This is not the kernel's <linux/objpool.h>. A file may include both.
 */
#ifndef OBJPOOL_CACHE_H
#define OBJPOOL_CACHE_H

#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 1, 0)
#error "objpool needs Linux 6.1 or later"
#endif

#include <linux/build_bug.h>
#include <linux/debug_locks.h>
#include <linux/gfp.h>
#include <linux/kcsan-checks.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/percpu.h>
#include <linux/preempt.h>
#include <linux/sched/mm.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/stringify.h>
#include <linux/types.h>
#include <linux/uaccess.h>

struct objpool_cache;
struct objpool_heap;

#define OBJPOOL_VERSION_MAJOR	1
#define OBJPOOL_VERSION_MINOR	2
#define OBJPOOL_VERSION_PATCH	0

/* For a test such as: #if OBJPOOL_VERSION_CODE >= OBJPOOL_VERSION(1, 1, 0) */
#define OBJPOOL_VERSION(major, minor, patch)	(((major) << 16) + ((minor) << 8) + (patch))
#define OBJPOOL_VERSION_CODE \
	OBJPOOL_VERSION(OBJPOOL_VERSION_MAJOR, OBJPOOL_VERSION_MINOR, OBJPOOL_VERSION_PATCH)
#define OBJPOOL_VERSION_STRING \
	__stringify(OBJPOOL_VERSION_MAJOR.OBJPOOL_VERSION_MINOR.OBJPOOL_VERSION_PATCH)

/* The largest object of a cache. */
#define OBJPOOL_MAX_SIZE	SZ_1M

/* A mask that is legal in any context. The call uses only memory that the cache has already. */
#define OBJPOOL_GFP_ANY		__GFP_NOWARN

/* Align objects to cache lines, as SLAB_HWCACHE_ALIGN does. */
#define OBJPOOL_HWCACHE_ALIGN		0x1U
/* A freed object may be reused at once, but its page stays the cache's for a grace period. */
#define OBJPOOL_TYPESAFE_BY_RCU		0x2U
/* Check every call, with red zones and poison, and record who made it. */
#define OBJPOOL_DEBUG			0x4U
/* The client has a shrinker that frees the objects, so count their pages as SReclaimable. */
#define OBJPOOL_RECLAIMABLE		0x8U
/* Charge the cache's pages to the memory cgroup of the task that creates the cache. */
#define OBJPOOL_ACCOUNT			0x10U
/* An object stops counting against the limit as soon as objpool_cache_free_rcu() is called. */
#define OBJPOOL_LIMIT_SKIPS_RETIRED	0x20U

/**
 * struct objpool_store - a source of objects for a cache, in place of objpool's own pages
 * @get: puts up to @n new objects in @objs, and returns how many it has put there. 0 means that it
 *	has none now. It is called by an allocation, with that caller's mask, or by a worker. It is
 *	never called in NMI, or under a lock of objpool's. If the cache has a reserve, the first
 *	try does not enter direct reclaim, as with a mempool.
 * @put: takes @n objects back. Unless @atomic_put is set, a worker calls it some time after the
 *	free, and never from reclaim or a shrinker. It may then sleep, and no other cache has to
 *	wait for it.
 * @opaque: set this if the objects are not memory that objpool may write to, but handles such as
 *	numbers or struct page pointers. A handle may be any value but NULL. To ask such a cache for
 *	zeroes is an error. Without @opaque, an object must be aligned to a word, and loses its
 *	contents when it is freed.
 * @atomic_put: set this if @put never sleeps, and may be called wherever kfree() may. A direct
 *	cache then calls @put from the free itself, which is much cheaper than waking a worker.
 *
 * Both functions get the @data from the cache's arguments.
 */
struct objpool_store {
	size_t (*get)(void *data, gfp_t gfp, size_t n, void **objs);
	void (*put)(void *data, size_t n, void **objs);
	bool opaque;
	bool atomic_put;
};

/**
 * struct objpool_pages - which pages the two page stores give
 * @order: each object is one compound page of this order
 * @gfp: %GFP_DMA, %GFP_DMA32 or %__GFP_ACCOUNT, which is added to the mask of every allocation.
 *	Other bits are ignored.
 */
struct objpool_pages {
	unsigned int order;
	gfp_t gfp;
};

/* Objects of a kmem_cache. The data is that kmem_cache, which must outlive the cache. */
extern const struct objpool_store objpool_slab_store;

/* Whole pages, each as its kernel address. The data is a struct objpool_pages, or NULL. */
extern const struct objpool_store objpool_page_store;

/* The same pages, each as a struct page pointer. The data is as for objpool_page_store. */
extern const struct objpool_store objpool_struct_page_store;

/**
 * struct objpool_cache_args - the options of a cache, for each of which 0 is the default
 * @align: the alignment of an object, a power of two up to PAGE_SIZE. An object is always aligned
 *	at least as well as kmem_cache would align it.
 * @flags: any of %OBJPOOL_HWCACHE_ALIGN, %OBJPOOL_TYPESAFE_BY_RCU, %OBJPOOL_DEBUG,
 *	%OBJPOOL_RECLAIMABLE, %OBJPOOL_ACCOUNT and %OBJPOOL_LIMIT_SKIPS_RETIRED
 * @reserve: how many objects are guaranteed. While fewer than this are live, an allocation succeeds
 *	on any CPU, even if the machine is out of memory.
 * @limit: the most objects that may be live at once. If it equals @reserve, the cache is a fixed
 *	pool, which gets all its objects when it is created. A fixed pool grows later only under
 *	%OBJPOOL_LIMIT_SKIPS_RETIRED, to stand in for objects that wait for RCU.
 * @ctor: sets up an object, and returns 0 or an error. It runs once for each object when the cache
 *	grows, and not at each allocation, so what it sets up survives a free. It is called by the
 *	allocation that grows the cache, with that caller's mask, or by a worker. %__GFP_NORETRY is
 *	added to the mask if the caller could wait for the reserve instead.
 * @dtor: undoes the @ctor. It runs once for each object, before the object's page is given back,
 *	and with %OBJPOOL_TYPESAFE_BY_RCU only after a grace period. It is called in process
 *	context, and never from reclaim or a shrinker. It may sleep, and no other cache has to wait
 *	for it. If there is a @dtor and no @ctor, each object starts as zeroes, and keeps its
 *	contents when it is freed.
 * @data: passed to @ctor, @dtor and @store
 * @store: where the objects come from: ``&objpool_slab_store``, ``&objpool_page_store``,
 *	``&objpool_struct_page_store`` or a store of your own. NULL means objpool's own pages. A
 *	cache with a store can have no @align, @ctor or @dtor, and no flag but
 *	%OBJPOOL_LIMIT_SKIPS_RETIRED.
 *
 * A @dtor may allocate from its own cache and free to it, with two exceptions. During
 * objpool_cache_destroy() such an allocation fails. And if you ever call objpool_cache_reset() or
 * objpool_cache_for_each() on the cache, the @dtor must not use the cache at all.
 */
struct objpool_cache_args {
	unsigned int align;
	unsigned int flags;
	unsigned long reserve;
	unsigned long limit;
	int (*ctor)(void *obj, void *data, gfp_t gfp);
	void (*dtor)(void *obj, void *data);
	void *data;
	const struct objpool_store *store;
};

/**
 * struct objpool_stats - the figures of a cache, which are exact while nobody is using it
 * @active: live objects, which are those that callers hold
 * @total: live and free objects together
 * @slabs: slabs, each of which is one compound page. A cache with a store has none.
 * @pages: the pages in those slabs, or with a store the pages that @total objects would fill
 * @allocs: objects that have been allocated
 * @frees: objects that have been freed
 * @failures: allocation calls that have failed, for any reason
 * @errors: callers' mistakes and corruption that objpool has detected
 * @refused: those of @failures that the limit caused
 * @waits: allocation calls that had to wait, for a free or for memory
 * @reserve_used: objects that have been taken from the reserve
 * @misses: those of @allocs that the CPU's magazine did not have ready
 * @peak_pages: the most that @pages has been. With a store it can miss what was gained and given
 *	back within one jiffy. For a direct cache it is the most that a reading has shown.
 */
struct objpool_stats {
	unsigned long active;
	unsigned long total;
	unsigned long slabs, pages;
	u64 allocs, frees, failures;
	u64 errors;
	u64 refused, waits, reserve_used, misses;
	unsigned long peak_pages;
};

/**
 * struct objpool_heap_args - the options of a heap, for each of which 0 is the default
 * @limit: the most bytes that may be live at once. Each object counts with its size rounded up to
 *	its size class.
 * @flags: as for a cache. Of these, only %OBJPOOL_ACCOUNT also applies to objects above 4096 bytes.
 */
struct objpool_heap_args {
	size_t limit;
	unsigned int flags;
};

/*
 * From here to objpool_cache_create() is not API: it is what the inline paths need to see. Whoever
 * changes this code raises the version in the two names below, so that a client built before the
 * change fails to load.
 *
 * Nearly every allocation and free is done by this code alone, with no lock and no atomic
 * operation. It rests on five things:
 *
 * - A magazine is one CPU's stack of pointers to the free objects of one cache. An allocation pops
 *   from it, and a free pushes onto it.
 *
 * - A seat is the per-CPU pointer to a magazine. A call takes the magazine out of the seat while it
 *   works, so that an interrupt or NMI on the same CPU cannot use that magazine too.
 *
 * - A gate is a pointer in the cache through which a call finds the seats. Closing a gate, by
 *   pointing it at seats that have no magazine, sends the calls of all CPUs to the slow path.
 *
 * - A mark is a word in the head page of each slab, which tells the slab's cache and node. A free
 *   compares it with the magazine's mark, and so catches an object that is not the cache's.
 *
 * - The key is a secret of the cache's that a free writes into the object, and that an allocation
 *   clears. A free that finds the key already there is a double free.
 *
 * __objpool_take() is the whole inline path of an allocation, and __objpool_give() that of a free.
 * Neither handles any special case: when a test fails, the caller goes on to the slow path, which
 * starts at __objpool_cache_alloc() or __objpool_cache_free(). See docs/design.md for the rest.
 */
#define __objpool_cache_create	objpool_cache_create_v7
#define __objpool_heap_create	objpool_heap_create_v7

/*
 * A magazine: one CPU's stack of free objects, which are @objs[1] to @objs[@level].
 *
 * @objs[0] is always NULL, so a pop finds the magazine empty by the pointer that it loads anyway. A
 * push finds it full when @level equals @capacity. A magazine that is new or has been flushed is
 * "shut": its @capacity is 0, so it is both empty and full until the slow path opens it.
 *
 * @level is the low byte of @state, and the rest of @state counts frees for the statistics. A push
 * thus updates both with one addition. Allocations are not counted, but worked out from the frees,
 * @loaded and @level.
 */
struct objpool_mag {
	union {
		__le64 state;	/* frees << 8 | @level */
		u8 level;	/* @objs[@level] is the newest object */
	};
	u8 capacity;		/* 0 while it is shut */
	u8 batch;		/* objects that the next refill takes */
	u8 alloc_passes, free_passes;	/* only for a shared cache: see core/dropin.h */
	unsigned int nr_remote;	/* it has no more objects of other nodes than this */
	unsigned long mark;	/* of this cache's slabs on the CPU's memory node */
	unsigned long slab_stamp;	/* the same for a kmem_cache's slabs */
	u64 loaded;		/* what refills added, less what flushes took */
	void *objs[];
};

/*
 * A seat: where a CPU finds its magazine.
 *
 * A call turns preemption off, takes the magazine from @mag, and leaves __objpool_no_mag there
 * until it is done. That dummy magazine is both empty and full. An interrupt or NMI that uses the
 * cache meanwhile therefore fails the test for empty or full, which every call makes anyway, and
 * takes the slow path. This is why the inline path need not turn interrupts off.
 */
struct objpool_seat {
	struct objpool_mag *mag;	/* for the next call to take */
	struct objpool_mag *own;	/* the CPU's magazine, even while a call has it out */
};

extern struct objpool_mag __objpool_no_mag;

/*
 * The gates: one for allocations, one for those with __GFP_ZERO, and one for frees.
 *
 * An open gate points to the cache's seats. A closed gate points to a global set of seats that
 * always hold __objpool_no_mag, so every call through it takes the slow path. A feature that must
 * see calls, such as debug mode, tracing or a limit that is near, closes the gates that it needs.
 * The inline path thus tests no flag, and a cache pays nothing for features that it does not use.
 */
struct objpool_gates {
	struct objpool_seat __percpu *alloc, *zalloc, *free;
};

/*
 * What a free needs to find the mark, which is in the index field of the slab's head page. A slab
 * is aligned to its size, so masking an object's address gives the start of its slab.
 */
struct objpool_marks {
	unsigned long slab_mask;	/* for a slab of the cache's usual order */
	unsigned long origin;		/* where the struct page of address 0 would be */
};

/*
 * How many bytes of an object an allocation clears. @asked and @unasked are multiples of 8.
 *
 * @plain_size is for a caller that knows the object's size when it is compiled, and so can do the
 * clearing itself. It is the exact size, or else 0 if an object's contents must survive a free, or
 * if debug mode or a sanitizer watches the objects.
 */
struct objpool_zeroing {
	unsigned int asked;		/* for __GFP_ZERO */
	unsigned int unasked;		/* under init_on_alloc; 0 if contents must survive */
	unsigned int plain_size;
};

/*
 * The key. A free writes @secret into one word of the object, and an allocation clears that word
 * again. So a free that finds @secret there is a double free, wherever the object is being kept.
 */
struct objpool_key {
	u64 secret;
	unsigned int offset;		/* of the word, from the start of the object */
};

/* The first member of struct objpool_cache, and all of it that the inline paths read. */
struct objpool_front {
	struct objpool_gates gates;
	struct objpool_marks marks;
	struct objpool_zeroing zeroing;
	struct objpool_key key;
};

#define __OBJPOOL_HEAP_STEP	8
#define __OBJPOOL_HEAP_MAX	4096

/*
 * The first member of struct objpool_heap: the cache to use for each size, in steps of 8 bytes.
 * Until a size class has been made, its entries point to a cache that has no magazines.
 */
struct objpool_heap_map {
	struct objpool_cache *cache[__OBJPOOL_HEAP_MAX / __OBJPOOL_HEAP_STEP];
};

/*
 * A cached object cannot be trusted to satisfy any bit of __OBJPOOL_GFP_SLOW, so such a mask skips
 * the magazine. A cache of objpool's own pages refuses the bits of __OBJPOOL_GFP_REFUSED.
 */
#define __OBJPOOL_GFP_REFUSED	(__GFP_DMA | __GFP_DMA32 | __GFP_HIGHMEM | __GFP_MOVABLE)
#define __OBJPOOL_GFP_SLOW	(__OBJPOOL_GFP_REFUSED | __GFP_THISNODE | __GFP_ACCOUNT)

/* @owner is any address in the module that is to destroy the cache or the heap. */
struct objpool_cache *__objpool_cache_create(const char *name, size_t size,
					     const struct objpool_cache_args *args,
					     const void *owner);
struct objpool_heap *__objpool_heap_create(const char *name, const struct objpool_heap_args *args,
					   const void *owner);
void *__objpool_cache_alloc(struct objpool_cache *cache, gfp_t gfp);
void __objpool_cache_free(struct objpool_cache *cache, void *obj);
void __objpool_cache_free_rcu(struct objpool_cache *cache, void *obj, struct rcu_head *head);
void *__objpool_heap_alloc(struct objpool_heap *heap, size_t size, gfp_t gfp);
void __objpool_heap_free(struct objpool_heap *heap, void *obj, size_t size);
void __objpool_zero(void *obj, size_t bytes);

/*
 * Whether an allocation with @gfp may call the page allocator or slab from this context. A mask
 * with neither reclaim bit forbids that, and on PREEMPT_RT those allocators take sleeping locks.
 */
static __always_inline bool __objpool_may_grow(gfp_t gfp)
{
	if (IS_ENABLED(CONFIG_PREEMPT_RT) && !preemptible())
		return false;
	return (gfp & __GFP_RECLAIM) && !in_nmi();
}

/* Catch a mask that allows sleeping in atomic context, even if the magazine serves this call. */
static __always_inline void __objpool_might_alloc(gfp_t gfp)
{
	if ((IS_ENABLED(CONFIG_DEBUG_ATOMIC_SLEEP) || IS_ENABLED(CONFIG_LOCKDEP)) &&
	    __objpool_may_grow(gfp))
		might_alloc(gfp);
}

/* Lockdep's check that no lock inside a freed object is held. */
static __always_inline void __objpool_check_locks(struct objpool_cache *cache, const void *obj)
{
	debug_check_no_locks_freed(obj, ((struct objpool_front *)cache)->zeroing.asked);
}

/* The distance in bytes from the struct page of address 0 to that of the page at @start. */
static __always_inline unsigned long __objpool_page_offset(unsigned long start)
{
	/* If the size of struct page is a power of two, one shift does it. */
	if (PAGE_SIZE % sizeof(struct page))
		return start / PAGE_SIZE * sizeof(struct page);
	return start / (PAGE_SIZE / sizeof(struct page));
}

/*
 * The head page of the slab of @obj, if that slab is of the cache's usual order. For any other
 * address the result is some other struct page, or points to no memory at all.
 */
static __always_inline const struct folio *__objpool_head_of(const struct objpool_marks *marks,
							     const void *obj)
{
	unsigned long start = (unsigned long)kasan_reset_tag(obj) & marks->slab_mask;

	/* In this memory model the struct pages are not one array. */
	if (IS_ENABLED(CONFIG_SPARSEMEM) && !IS_ENABLED(CONFIG_SPARSEMEM_VMEMMAP))
		return (void *)virt_to_page((void *)start);
	return (void *)(marks->origin + __objpool_page_offset(start));
}

/*
 * The owner check: whether the slab of @obj has @mark. @obj may be any address. One on a stack or
 * from vmalloc() has no struct page where we look, so the load may fault, which counts as a no.
 */
static __always_inline bool __objpool_has_mark(const struct objpool_marks *marks, const void *obj,
					       unsigned long mark)
{
	const unsigned long *index = &__objpool_head_of(marks, obj)->index;
#ifdef CONFIG_X86
	/* __get_kernel_nofault(), as below, takes up to four instructions more. */
	asm goto("1:	cmp %1, %0\n"
		 "	jne %l[other]\n"
		 _ASM_EXTABLE(1b, %l[other])
		 : : "m" (*index), "r" (mark) : "cc" : other);
	return true;
#else
	unsigned long found;

	/* User-mode Linux cannot recover from the fault, so there we test the address first. */
	if (IS_ENABLED(CONFIG_UML))
		return virt_addr_valid(obj) && READ_ONCE(*index) == mark;
	__get_kernel_nofault(&found, index, unsigned long, other);
	return found == mark;
#endif
other:
	return false;
}

/*
 * Write the key into an object that has passed the owner check, and return true. Return false if
 * the object may be free already, which is for the slow path to decide.
 *
 * Only the low 16 bits are compared here. An object on a free list may have its link in the same
 * word, and a link is encoded so that it keeps just those bits of the key.
 *
 * The first of the two bytes is compared alone. If the caller has just stored a single byte there,
 * a wider load would have to wait until that store is done, which takes as long as the whole free.
 */
static __always_inline bool __objpool_set_key(const struct objpool_key *key, void *obj)
{
	size_t offset = key->offset;
	u64 secret = key->secret;

	if (unlikely((u8)*(u64 *)(obj + offset) == (u8)secret)) {
		/* Without this, gcc would make one comparison of the two. */
		OPTIMIZER_HIDE_VAR(offset);
		if ((u16)*(u64 *)(obj + offset) == (u16)secret)
			return false;
	}
	/* Without this, gcc spends an instruction on a sum that each access can form for free. */
	OPTIMIZER_HIDE_VAR(offset);
	*(u64 *)(obj + offset) = secret;
	return true;
}

static __always_inline void __objpool_clear_key(const struct objpool_key *key, void *obj)
{
	*(u64 *)(obj + key->offset) = 0;
}

/*
 * The seat from which a call has taken the magazine, kept so that the call can put it back. x86
 * reaches per-CPU data in one instruction, and uses @seats. Other architectures must first add the
 * CPU's offset, so they do that once and keep the result in @seat.
 */
struct objpool_hold {
	struct objpool_seat __percpu *seats;
	struct objpool_seat *seat;
};

static __always_inline struct objpool_hold __objpool_hold(struct objpool_seat __percpu *seats)
{
	return (struct objpool_hold){ seats, IS_ENABLED(CONFIG_X86) ? NULL : raw_cpu_ptr(seats) };
}

/*
 * Put @mag in the seat. Only this CPU's interrupts can race with us, so compiler barriers are
 * enough to keep our accesses to the magazine within the time that it is out.
 */
static __always_inline void __objpool_seat(struct objpool_hold hold, struct objpool_mag *mag)
{
	barrier();
	if (IS_ENABLED(CONFIG_X86))
		raw_cpu_write(hold.seats->mag, mag);
	else
		WRITE_ONCE(hold.seat->mag, mag);
	barrier();
}

/*
 * Take this CPU's magazine out of the seat that @gate leads to. The result is __objpool_no_mag if
 * the gate is closed, or if we have interrupted a call that has the magazine. Whatever the result,
 * pass it to __objpool_leave().
 *
 * Preemption stays off until then, which is also an RCU read section. So another CPU can close the
 * gate, wait for a grace period, and then flush the magazine without a lock.
 */
static __always_inline struct objpool_mag *
__objpool_enter(struct objpool_hold *hold, struct objpool_seat __percpu *const *gate)
{
	struct objpool_mag *mag;

	preempt_disable();
	*hold = __objpool_hold(READ_ONCE(*gate));
	/*
	 * This exchange need not be atomic. An interrupt between the load and the store has put the
	 * magazine back by the time that it returns, and we have not looked inside yet.
	 */
	mag = IS_ENABLED(CONFIG_X86) ? raw_cpu_read(hold->seats->mag) : READ_ONCE(hold->seat->mag);
	__objpool_seat(*hold, &__objpool_no_mag);
	return mag;
}

/* Put back the magazine that __objpool_enter() returned. */
static __always_inline void __objpool_leave(struct objpool_hold hold, struct objpool_mag *mag)
{
	__objpool_seat(hold, mag);
	/* Without this, KCSAN may model an access as delayed until the task is on another CPU. */
	kcsan_release();
	preempt_enable();
}

/* What a free adds to a magazine's state: 1 to the count of frees, and 1 to the level. */
#define __OBJPOOL_ONE_FREE	(BIT(8) + 1)

/* Pop the newest object of this CPU's magazine. NULL if that is empty, or cannot be had. */
static __always_inline void *__objpool_pop(struct objpool_seat __percpu *const *gate)
{
	struct objpool_hold hold;
	struct objpool_mag *mag;
	void *obj;

	mag = __objpool_enter(&hold, gate);
	obj = mag->objs[READ_ONCE(mag->level)];
	if (likely(obj)) {
		le64_add_cpu(&mag->state, -1);
		__objpool_leave(hold, mag);
		return obj;
	}
	__objpool_leave(hold, mag);
	return NULL;
}

/* Push @obj and count the free. The caller has taken @mag out, and its @level is not full. */
static __always_inline void __objpool_put(struct objpool_mag *mag, size_t level, void *obj)
{
	mag->objs[level + 1] = obj;
	le64_add_cpu(&mag->state, __OBJPOOL_ONE_FREE);
}

/* Check @obj and push it onto this CPU's magazine, or return false with nothing changed. */
static __always_inline bool __objpool_push(const struct objpool_front *front,
					   struct objpool_seat __percpu *const *gate, void *obj)
{
	struct objpool_hold hold;
	struct objpool_mag *mag;
	size_t level;

	mag = __objpool_enter(&hold, gate);
	level = READ_ONCE(mag->level);
	/*
	 * The mark is tested before the key, since we may touch the object only once we know that
	 * it is ours. An object of another node fails that test too. The slow path tells such
	 * harmless cases from a wrong owner or a double free, which it reports.
	 */
	if (likely((u8)level != mag->capacity) &&
	    likely(__objpool_has_mark(&front->marks, obj, mag->mark)) &&
	    likely(__objpool_set_key(&front->key, obj))) {
		__objpool_put(mag, level, obj);
		__objpool_leave(hold, mag);
		return true;
	}
	__objpool_leave(hold, mag);
	return false;
}

/* The whole inline path of a free. False is no failure: the slow path is next. */
static __always_inline bool __objpool_give(struct objpool_cache *cache, void *obj)
{
	const struct objpool_front *front = (void *)cache;

	return __objpool_push(front, &front->gates.free, obj);
}

static __always_inline struct objpool_seat __percpu *const *
__objpool_alloc_gate(const struct objpool_front *front, gfp_t gfp)
{
	return gfp & __GFP_ZERO ? &front->gates.zalloc : &front->gates.alloc;
}

/* Zero @obj if __GFP_ZERO or init_on_alloc asks for that. */
static __always_inline void *__objpool_zero_for(const struct objpool_front *front, gfp_t gfp,
						void *obj)
{
	if (gfp & __GFP_ZERO)
		__objpool_zero(obj, front->zeroing.asked);
	else if (want_init_on_alloc(0))
		__objpool_zero(obj, front->zeroing.unasked);
	return obj;
}

/* Make a free object ready for its caller. If the key stayed, its next free would look double. */
static __always_inline void *__objpool_hand_out(const struct objpool_front *front, gfp_t gfp,
						void *obj)
{
	__objpool_clear_key(&front->key, obj);
	return __objpool_zero_for(front, gfp, obj);
}

/* Pop an object, unless @gfp is a mask that a cached object may not satisfy. */
static __always_inline void *__objpool_pop_for(const struct objpool_front *front, gfp_t gfp)
{
	__objpool_might_alloc(gfp);
	if (unlikely(gfp & __OBJPOOL_GFP_SLOW))
		return NULL;
	return __objpool_pop(__objpool_alloc_gate(front, gfp));
}

/* The whole inline path of an allocation. NULL is no failure: the slow path is next. */
static __always_inline void *__objpool_take(struct objpool_cache *cache, gfp_t gfp)
{
	const struct objpool_front *front = (void *)cache;
	void *obj = __objpool_pop_for(front, gfp);

	return likely(obj) ? __objpool_hand_out(front, gfp, obj) : NULL;
}

/* Clear @size bytes, which is a constant. For memset(), gcc would use a slow string instruction. */
static __always_inline void __objpool_zero_inline(u64 *obj, const size_t size)
{
#pragma GCC unroll 16
	for (size_t i = 0; i < size / sizeof(*obj); i++)
		obj[i] = 0;
	__builtin_memset(obj + size / sizeof(*obj), 0, size % sizeof(*obj));
}

/* Above this size, the stores would make each call site too large for what they save. */
#define __OBJPOOL_INLINE_ZERO_MAX	128

/*
 * An allocation for a type of @size bytes, which is a constant. If the cache's objects have just
 * that size, they are cleared right here, with neither a call nor a test of the size.
 *
 * The clearing comes after the fast and the slow path have joined, though the slow path's object is
 * ready already. Only there can the compiler drop those of our stores that the caller overwrites.
 */
static __always_inline void *__objpool_new(struct objpool_cache *cache, gfp_t gfp,
					   const size_t size)
{
	const struct objpool_front *front = (void *)cache;
	void *obj;

	if (size < sizeof(u64) || size > __OBJPOOL_INLINE_ZERO_MAX)
		return __objpool_take(cache, gfp) ?: __objpool_cache_alloc(cache, gfp);

	obj = __objpool_pop_for(front, gfp);
	if (unlikely(!obj)) {
		obj = __objpool_cache_alloc(cache, gfp);
		if (unlikely(!obj))
			return NULL;
	} else if (unlikely(front->zeroing.plain_size != size)) {
		__objpool_hand_out(front, gfp, obj);
	}

	if (likely(front->zeroing.plain_size == size)) {
		if (want_init_on_alloc(gfp))
			__objpool_zero_inline(obj, size);
		else
			*(u64 *)obj = 0;	/* the key */
	}
	return obj;
}

/* The heap's cache for @size. For a constant @size, this is one load from a constant offset. */
static __always_inline struct objpool_cache *__objpool_class(struct objpool_heap *heap, size_t size)
{
	struct objpool_cache *const *classes = ((struct objpool_heap_map *)heap)->cache;

	return READ_ONCE(classes[(size - 1) / __OBJPOOL_HEAP_STEP]);
}

/**
 * objpool_cache_create() - make a cache
 * @name: up to 255 bytes, for the debugfs table and the log. It is copied. Several caches may have
 *	the same name.
 * @size: the size of an object, from 1 to %OBJPOOL_MAX_SIZE bytes
 * @args: the options, or NULL for the defaults
 *
 * Context: Process context; sleeps.
 * Return: The cache. After a failure NULL, and one line in the log gives the cause.
 */
static inline struct objpool_cache *objpool_cache_create(const char *name, size_t size,
							 const struct objpool_cache_args *args)
{
	return __objpool_cache_create(name, size, args, THIS_MODULE);
}

static inline struct objpool_cache *
__objpool_cache_create_aligned(const char *name, size_t size, unsigned int align,
			       const struct objpool_cache_args *args)
{
	struct objpool_cache_args copy = {};

	if (args)
		copy = *args;
	/* A store aligns its own objects. What is no power of two stays, to be refused. */
	if (!copy.store && copy.align < align && !(copy.align & (copy.align - 1)))
		copy.align = align;
	return objpool_cache_create(name, size, &copy);
}

/**
 * OBJPOOL_CACHE() - make a cache with the name, size and alignment of a struct
 * @struct_name: the struct's tag, without the word struct
 * @...: the options, as for objpool_cache_create(). A compound literal will do. If they name a
 *	store, that store must itself align its objects.
 *
 * Context: Process context; sleeps.
 * Return: As objpool_cache_create().
 */
#define OBJPOOL_CACHE(struct_name, ...)						\
	__objpool_cache_create_aligned(#struct_name, sizeof(struct struct_name),	\
				       __alignof__(struct struct_name), __VA_ARGS__)

/**
 * objpool_cache_destroy() - free a cache
 * @cache: the cache, or NULL. Every other call on it must have returned.
 *
 * It first waits for objects that were given to objpool_cache_free_rcu(). If any objects are then
 * still live, it logs how many, and leaves their pages allocated so that the leak does not become a
 * use after free. Such a cache is called dead. It keeps its row in the debugfs table, and a later
 * free to it is harmless. To drop live objects on purpose, call objpool_cache_reset() first.
 *
 * Context: Process context; sleeps. It waits for the cache's workers, which may be in reclaim. So
 * it must not be called from a shrinker, or with a lock that a shrinker, the ctor or the dtor
 * takes. Lockdep reports such a call the first time that it is made.
 */
void objpool_cache_destroy(struct objpool_cache *cache);

/**
 * objpool_cache_alloc() - get an object
 * @cache: the cache
 * @gfp: how hard the cache may try, if it must grow
 *
 * The bits of @gfp that control reclaim and placement are passed on to the page allocator. If the
 * caller may use the kernel's emergency reserves, and the cache has no reserve of its own, the
 * cache grows from those. The objects in such memory go only to other such callers.
 *
 * On objpool's own pages, a DMA zone, %__GFP_HIGHMEM or %__GFP_MOVABLE is an error. %__GFP_ACCOUNT
 * is ignored, with one warning unless the cache has %OBJPOOL_ACCOUNT. A store is given all of these
 * bits. If one of them can change what the store gives, the cache turns direct: from then on it
 * keeps no free objects but its reserve.
 *
 * A call that may sleep waits instead of failing in two cases. One is that @gfp has %__GFP_NOFAIL.
 * The other is that the cache has a reserve, and @gfp has neither %__GFP_NORETRY nor
 * %__GFP_RETRY_MAYFAIL. Waiting calls are served in the order in which they came. But one that has
 * waited for long may take objects which a larger request ahead of it cannot use yet. A call that
 * cannot wait may take a free object ahead of the waiting calls.
 *
 * Context: As @gfp allows. With %OBJPOOL_GFP_ANY, any context. In NMI, and in non-preemptible code
 * on PREEMPT_RT, every mask is treated as %OBJPOOL_GFP_ANY. In NMI, or in a tracer that has
 * interrupted objpool itself, the call may fail even if the cache has a reserve.
 * Return: The object, or NULL.
 */
static __always_inline void *objpool_cache_alloc(struct objpool_cache *cache, gfp_t gfp)
{
	void *obj = __objpool_take(cache, gfp);

	return likely(obj) ? obj : __objpool_cache_alloc(cache, gfp);
}

/**
 * objpool_cache_zalloc() - get an object filled with zeroes
 * @cache: the cache. If it has a ctor or an opaque store, the call is an error and fails.
 * @gfp: as for objpool_cache_alloc()
 *
 * Context: As objpool_cache_alloc().
 * Return: The object, or NULL.
 */
static __always_inline void *objpool_cache_zalloc(struct objpool_cache *cache, gfp_t gfp)
{
	return objpool_cache_alloc(cache, gfp | __GFP_ZERO);
}

/**
 * objpool_cache_alloc_node() - get an object from a NUMA node
 * @cache: the cache
 * @gfp: as for objpool_cache_alloc(). With %__GFP_THISNODE the object is on @node, unless it comes
 *	from the reserve.
 * @node: the preferred node, or %NUMA_NO_NODE. It is ignored if the cache has a store of your own.
 *
 * Context: As objpool_cache_alloc().
 * Return: The object, or NULL.
 */
void *objpool_cache_alloc_node(struct objpool_cache *cache, gfp_t gfp, int node);

/**
 * objpool_cache_alloc_interruptible() - get an object, unless a signal ends the wait for it
 * @cache: the cache
 * @gfp: as for objpool_cache_alloc(). A signal ends the wait even with %__GFP_NOFAIL.
 *
 * A task that waits in any other allocation call can be neither killed nor frozen, and so holds up
 * a suspend. After NULL from this call, a system call should return -ERESTARTSYS if
 * signal_pending(), and a freezable thread should call try_to_freeze().
 *
 * Context: As objpool_cache_alloc().
 * Return: The object, or NULL. Besides the usual reasons, the result is NULL if the call would have
 * to wait while the task has a signal pending or is to be frozen.
 */
void *objpool_cache_alloc_interruptible(struct objpool_cache *cache, gfp_t gfp);

/**
 * objpool_cache_free() - give an object back
 * @cache: the cache that the object came from
 * @obj: the object, or NULL
 *
 * Every kind of free checks that @obj belongs to @cache. Another cache's object, or one from
 * kmalloc(), is reported as an error and left as it is. Only a cache with a store of your own
 * cannot make this check. A double free is refused in the same way, for as long as the cache still
 * holds the freed object. With an opaque store, it is noticed only straight after the first free,
 * on the same CPU.
 *
 * Context: Any, including NMI and under a raw spinlock.
 */
static __always_inline void objpool_cache_free(struct objpool_cache *cache, void *obj)
{
	if (unlikely(!obj))
		return;
	__objpool_check_locks(cache, obj);
	if (unlikely(!__objpool_give(cache, obj)))
		__objpool_cache_free(cache, obj);
}

/**
 * objpool_cache_alloc_bulk() - get several objects, or none
 * @cache: the cache
 * @gfp: as for objpool_cache_alloc()
 * @n: how many. A request for more than the limit fails at once. A request for more than the
 *	reserve is not guaranteed, and waits only with %__GFP_NOFAIL.
 * @objs: receives the objects
 *
 * A caller that waits holds no objects meanwhile. So two callers cannot deadlock, each with half of
 * a small reserve.
 *
 * Context: As objpool_cache_alloc().
 * Return: True if @objs has all @n objects, and false if it has none.
 */
bool objpool_cache_alloc_bulk(struct objpool_cache *cache, gfp_t gfp, size_t n, void **objs);

/**
 * objpool_cache_free_bulk() - give several objects back
 * @cache: the cache that they came from
 * @n: how many
 * @objs: the objects. NULL entries are skipped, and the array is not changed.
 *
 * Context: Any.
 */
void objpool_cache_free_bulk(struct objpool_cache *cache, size_t n, void **objs);

/**
 * objpool_cache_free_rcu() - give an object back after a grace period
 * @cache: the cache that the object came from
 * @obj: the object, or NULL
 * @field: the name of a &struct rcu_head in @obj. It is overwritten, even if the store is opaque.
 *
 * The call needs no memory, and never fails. The object counts as live until the grace period has
 * ended. If many objects are waiting, objpool expedites the grace period; on a machine with
 * isolated CPUs it does so only when memory is short. For a cache over objpool_struct_page_store,
 * the call is an error.
 *
 * rcu_barrier() does not wait for these frees. objpool_cache_destroy(), objpool_cache_reset() and
 * objpool_cache_for_each() do. So does objpool_cache_shrink(), except for a few objects that
 * another call is freeing at that moment.
 *
 * Context: Wherever call_rcu() is legal.
 */
#define objpool_cache_free_rcu(cache, obj, field)			\
do {									\
	typeof(obj) __obj = (obj);					\
									\
	if (__obj)							\
		__objpool_cache_free_rcu(cache, __obj, &__obj->field);	\
} while (0)

/**
 * objpool_cache_shrink() - give back every page that holds no live object
 * @cache: the cache. It keeps its reserve.
 *
 * Each CPU that has used the cache in the last few seconds gets an IPI. With
 * %OBJPOOL_TYPESAFE_BY_RCU the pages leave the cache at once, and become free a grace period later.
 *
 * If the cache has a dtor, or a store of your own, a worker runs that code. The call waits for the
 * worker, unless the caller is in reclaim. If the worker stays blocked, for instance on a lock that
 * the caller holds, the call returns and the worker finishes later. For a while after that, calls
 * on this cache do not wait.
 *
 * Context: Process context, which may be a shrinker; sleeps. It waits for a grace period only if
 * RCU frees are pending, or if the cache has both a dtor and %OBJPOOL_TYPESAFE_BY_RCU.
 * Return: The number of pages given back.
 */
unsigned long objpool_cache_shrink(struct objpool_cache *cache);

/**
 * objpool_cache_relocate() - get a better place for an object, to compact its cache
 * @cache: the cache. If it has a store, the call is an error.
 * @obj: one of the cache's live objects, or NULL
 *
 * To compact a cache, call this for each live object in turn, and then shrink the cache. When the
 * call returns a new object, copy @obj there, point its users to the copy, and free @obj, by RCU if
 * need be. The new object is on the same node as @obj, and is otherwise as objpool_cache_alloc()
 * would give it.
 *
 * Only the objects in the emptiest slabs move, into the free slots of the other slabs. In a large
 * cache one pass over the objects misses a few, and the next pass moves those.
 *
 * Context: Any. It neither sleeps nor grows the cache. In NMI it always returns NULL.
 * Return: The new object. NULL is no failure: it means that @obj had better stay where it is, or
 * that the cache is at its limit.
 */
void *objpool_cache_relocate(struct objpool_cache *cache, void *obj);

/**
 * objpool_cache_compactable() - tell whether a pass of objpool_cache_relocate() is worth making
 * @cache: the cache
 *
 * It only reads a few counters for each node, so a shrinker's count_objects may call it.
 *
 * The result is 0 for a cache with a store, and for a cache that is dense already. A cache is dense
 * if the free slots in its partly used slabs would not fill one slab. It is also dense if there is
 * less than one such slot for every 16 live objects, unless the last pass has missed some objects.
 *
 * Context: Any.
 * Return: About how many pages the pass would empty.
 */
unsigned long objpool_cache_compactable(struct objpool_cache *cache);

/**
 * objpool_cache_is_full() - tell whether a cache is at its limit
 * @cache: the cache
 *
 * Context: Any.
 * Return: True if the cache is at its limit. Another CPU may change that at once.
 */
bool objpool_cache_is_full(struct objpool_cache *cache);

/**
 * objpool_cache_set_limit() - change a cache's limit, while the cache is in use
 * @cache: the cache
 * @limit: the new limit, or 0 for none
 *
 * If more objects than @limit are live, they stay live, and allocations are refused until enough
 * have been freed. A higher limit lets waiting calls go on. A waiting call that asks for more
 * objects than @limit fails.
 *
 * Context: Process context; sleeps for a grace period or two. Not from reclaim, and not from the
 * cache's own ctor or store.
 * Return: 0, or an error with nothing changed: -EINVAL if @limit is below the reserve, -ENOMEM, or
 * -EBUSY during objpool_cache_reset() or objpool_cache_for_each().
 */
int objpool_cache_set_limit(struct objpool_cache *cache, unsigned long limit);

/**
 * objpool_cache_set_reserve() - change a cache's reserve, while the cache is in use
 * @cache: the cache
 * @reserve: the new reserve, or 0 for none
 *
 * When the call returns, the cache has set aside @reserve free objects, or as many as its limit
 * still has room for if that is fewer. If a waiting call asks for more objects than the new
 * @reserve, it starts again under the new rules, and may then fail.
 *
 * The reserve can never be above the limit. So to enlarge a fixed pool, raise its limit first, and
 * to shrink one, lower its reserve first.
 *
 * Context: As objpool_cache_set_limit().
 * Return: 0, or an error with nothing changed: -EINVAL if @reserve is above the limit, -ENOMEM, or
 * -EBUSY during objpool_cache_reset() or objpool_cache_for_each().
 */
int objpool_cache_set_reserve(struct objpool_cache *cache, unsigned long reserve);

/**
 * objpool_cache_reset() - free every live object
 * @cache: the cache. Nobody else may use it during the call. If it has a store, the call is an
 *	error and does nothing.
 *
 * It first waits for objects that were given to objpool_cache_free_rcu(). Unless a debugging tool
 * must see each object, its cost grows with the number of slabs and not of objects.
 *
 * Context: Process context; sleeps.
 */
void objpool_cache_reset(struct objpool_cache *cache);

/**
 * objpool_cache_for_each() - visit every live object
 * @cache: the cache. Nobody else may use it during the call.
 * @fn: called for each object, with no lock held. It may sleep, and may free the object that it is
 *	given. If it returns anything but 0, the walk stops.
 * @arg: passed to @fn
 *
 * It first waits for objects that were given to objpool_cache_free_rcu(), so those are not visited.
 *
 * Context: Process context; sleeps.
 * Return: What @fn returned to stop the walk, or 0. If the cache has a store, the call is an error
 * and returns -EOPNOTSUPP.
 */
int objpool_cache_for_each(struct objpool_cache *cache, int (*fn)(void *obj, void *arg),
			   void *arg);

/**
 * objpool_cache_get_stats() - read the figures of a cache
 * @cache: the cache
 * @stats: receives them
 *
 * Context: Any.
 */
void objpool_cache_get_stats(struct objpool_cache *cache, struct objpool_stats *stats);

/**
 * objpool_cache_size() - get the object size that a cache was made with
 * @cache: the cache
 *
 * Context: Any.
 * Return: The size in bytes.
 */
size_t objpool_cache_size(const struct objpool_cache *cache);

/**
 * objpool_cache_of() - find the cache that an address belongs to
 * @addr: any address. If it is in one of a cache's objects, that object must be live.
 *
 * Context: Any.
 * Return: The cache, or NULL if @addr is not in objpool's own pages.
 */
struct objpool_cache *objpool_cache_of(const void *addr);

/**
 * objpool_object_of() - find the start of the object that an address is in
 * @addr: any address. If it is in objpool's own pages, it must be in a live object.
 *
 * Context: Any.
 * Return: The object, or NULL if @addr is not in objpool's own pages.
 */
void *objpool_object_of(const void *addr);

/**
 * DEFINE_OBJPOOL_TYPE() - define functions that allocate and free objects of one type
 * @prefix: names the two functions, which are ``type *prefix_new(cache, gfp)`` and ``void
 *	prefix_delete(cache, type *obj)``
 * @type: the type of the objects
 * @init: ``void init(type *)`` or ``int init(type *)``, which the first function runs on each new
 *	object, or NULL. If it returns an error, the object is freed and the caller gets NULL.
 * @fini: ``void fini(type *)``, which the second function runs on each object before it frees it,
 *	or NULL
 *
 * An @init or a @fini of any other type is a compile error.
 *
 * This is the fastest way to allocate. If the cache's objects have exactly the size of @type, and
 * that is from 8 to 128 bytes, any zeroing is done by inline stores. The compiler then drops the
 * stores that @init overwrites. A cache of larger objects works too, at the usual speed.
 *
 * Context: As objpool_cache_alloc() for the first function, and as objpool_cache_free() for the
 * second.
 */
#define DEFINE_OBJPOOL_TYPE(prefix, type, init, fini)					\
static __always_inline __maybe_unused type *						\
prefix##_new(struct objpool_cache *__cache, gfp_t __gfp)				\
{											\
	typedef void (*__plain)(type *__obj);						\
	typedef int (*__fallible)(type *__obj);						\
	__plain __set = _Generic(init, __plain : init, __fallible : NULL, void * : NULL); \
	__fallible __try = _Generic(init, __fallible : init, default : NULL);		\
	type *__obj = __objpool_new(__cache, __gfp, sizeof(type));			\
											\
	if (__obj && __set)								\
		__set(__obj);								\
	if (__obj && __try && __try(__obj)) {						\
		objpool_cache_free(__cache, __obj);					\
		__obj = NULL;								\
	}										\
	return __obj;									\
}											\
											\
static __always_inline __maybe_unused void						\
prefix##_delete(struct objpool_cache *__cache, type *__obj)				\
{											\
	typedef void (*__plain)(type *__obj);						\
	__plain __end = _Generic(fini, __plain : fini, void * : NULL);			\
											\
	if (__obj && __end)								\
		__end(__obj);								\
	objpool_cache_free(__cache, __obj);						\
}

/**
 * objpool_heap_create() - make a heap, which serves objects of mixed sizes
 * @name: as for objpool_cache_create(), but up to 250 bytes
 * @args: the options, or NULL for the defaults
 *
 * A heap rounds each size up to a size class, and has a cache for each class. That cache is made by
 * the first allocation that needs it.
 *
 * Context: Process context; sleeps.
 * Return: The heap. After a failure NULL, and one line in the log gives the cause.
 */
static inline struct objpool_heap *objpool_heap_create(const char *name,
						       const struct objpool_heap_args *args)
{
	return __objpool_heap_create(name, args, THIS_MODULE);
}

/**
 * objpool_heap_destroy() - free a heap
 * @heap: the heap, or NULL. If objects are still live, that is logged, and they stay valid.
 *
 * Context: As objpool_cache_destroy().
 */
void objpool_heap_destroy(struct objpool_heap *heap);

/**
 * objpool_heap_alloc() - get an object from a heap
 * @heap: the heap
 * @size: in bytes. An object above 4096 bytes is called large, and comes from kvmalloc().
 * @gfp: as for objpool_cache_alloc(). But a call that would exceed the heap's limit fails and does
 *	not wait, even with %__GFP_NOFAIL.
 *
 * An object is aligned as kmalloc() would align it: to 8 bytes, and to the largest power of two
 * that divides @size.
 *
 * Context: As objpool_cache_alloc(). For a large object, as kvmalloc().
 * Return: The object, or NULL. If @size is 0, %ZERO_SIZE_PTR.
 */
static __always_inline void *objpool_heap_alloc(struct objpool_heap *heap, size_t size, gfp_t gfp)
{
	void *obj = NULL;

	if (likely(size - 1 < __OBJPOOL_HEAP_MAX))
		obj = __objpool_take(__objpool_class(heap, size), gfp);
	return likely(obj) ? obj : __objpool_heap_alloc(heap, size, gfp);
}

/**
 * objpool_heap_free() - give an object back to a heap
 * @heap: the heap that the object came from
 * @obj: the object, NULL or %ZERO_SIZE_PTR
 * @size: the size that the object was allocated with
 *
 * The free is checked as in objpool_cache_free(). For a large object, only debug mode can check
 * that it came from this heap.
 *
 * Context: Any. For a large object, as kvfree().
 */
static __always_inline void objpool_heap_free(struct objpool_heap *heap, void *obj, size_t size)
{
	if (unlikely(!obj))
		return;
	debug_check_no_locks_freed(obj, size);
	if (unlikely(size - 1 >= __OBJPOOL_HEAP_MAX) ||
	    unlikely(!__objpool_give(__objpool_class(heap, size), obj)))
		__objpool_heap_free(heap, obj, size);
}

/**
 * objpool_heap_is_full() - tell whether a heap is at its limit
 * @heap: the heap
 *
 * Context: Any.
 * Return: True if not even the smallest object would fit. Also true if the limit has refused a
 * request, and nothing has been allocated or freed since. Another CPU may change that at once.
 */
bool objpool_heap_is_full(struct objpool_heap *heap);

#endif /* OBJPOOL_CACHE_H */
