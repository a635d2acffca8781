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

/* Allocate in any context, from memory that the cache already has. */
#define OBJPOOL_GFP_ANY		__GFP_NOWARN

#define OBJPOOL_HWCACHE_ALIGN		0x1U
#define OBJPOOL_TYPESAFE_BY_RCU		0x2U
#define OBJPOOL_DEBUG			0x4U
#define OBJPOOL_RECLAIMABLE		0x8U
#define OBJPOOL_ACCOUNT			0x10U
#define OBJPOOL_LIMIT_SKIPS_RETIRED	0x20U

/**
 * struct objpool_store - where a cache gets its objects, in place of its own pages
 * @get: puts up to @n new objects in @objs, and returns how many: 0 if there are
 *	none now. It runs in the context of an allocation, with that caller's mask,
 *	or in a worker; never in NMI or under a lock of objpool's. For a cache with
 *	a reserve the mask is softened, as mempool's is.
 * @put: takes @n objects back. Without @atomic_put it runs in process context, later
 *	than the free and never from reclaim or a shrinker. It may then sleep, which
 *	holds up no other cache.
 * @opaque: the objects are handles, which may be any values but NULL. They are
 *	never read, written or zeroed, so asking for zeroes is a counted error. Other
 *	objects must be aligned to a word, and lose their contents when freed.
 * @atomic_put: @put never sleeps, and may be called wherever kfree() may, as the
 *	free function of a mempool is. A cache that keeps no free objects then calls it
 *	from the free itself, which is much cheaper than waking a worker.
 *
 * Both functions get the cache's @data.
 */
struct objpool_store {
	size_t (*get)(void *data, gfp_t gfp, size_t n, void **objs);
	void (*put)(void *data, size_t n, void **objs);
	bool opaque;
	bool atomic_put;
};

/**
 * struct objpool_pages - the data of objpool_page_store
 * @order: of each object, which is one compound page
 * @gfp: %GFP_DMA, %GFP_DMA32 or %__GFP_ACCOUNT, to add to every request. Other
 *	bits are ignored.
 */
struct objpool_pages {
	unsigned int order;
	gfp_t gfp;
};

/* Genuine slab objects. The data is a struct kmem_cache, which must outlive the cache. */
extern const struct objpool_store objpool_slab_store;

/* Whole pages, by their kernel address. The data is a struct objpool_pages, or NULL. */
extern const struct objpool_store objpool_page_store;

/* The same pages, each as a struct page pointer. The data is as for objpool_page_store. */
extern const struct objpool_store objpool_struct_page_store;

/**
 * struct objpool_cache_args - the options of a cache; zero is each one's default
 * @align: a power of two up to PAGE_SIZE. Objects never get less than
 *	kmem_cache would give them.
 * @flags: %OBJPOOL_HWCACHE_ALIGN aligns objects to cache lines, as slab's flag
 *	does. %OBJPOOL_TYPESAFE_BY_RCU lets a freed object be reused at once, but
 *	keeps its page for a grace period. %OBJPOOL_DEBUG checks every call.
 *	%OBJPOOL_RECLAIMABLE is for a client whose shrinker frees the objects: the
 *	pages count as SReclaimable, not SUnreclaim, and so towards MemAvailable.
 *	%OBJPOOL_ACCOUNT charges every slab to the memory cgroup of the task that creates
 *	the cache, whoever grows it.
 *	%OBJPOOL_LIMIT_SKIPS_RETIRED takes an object off the count of @limit as soon as
 *	objpool_cache_free_rcu() has it, so that a full table can evict and then insert.
 * @reserve: while fewer objects than this are live, an allocation succeeds on
 *	any CPU, whatever the page allocator says
 * @limit: the most objects that may be live at once. Equal to @reserve, it makes
 *	a fixed pool that takes all its objects at creation, and grows only to replace
 *	retired ones that the limit skips.
 * @ctor: runs once when a slot is made, in the context of the allocation that
 *	grows the cache or in a worker, and returns 0 or an error. What it sets up
 *	survives free and reuse. It gets that caller's gfp, with %__GFP_NORETRY if
 *	the caller can wait for the reserve instead.
 * @dtor: runs once before the slot's page is given back: in process context,
 *	never from reclaim or a shrinker, and under %OBJPOOL_TYPESAFE_BY_RCU after a grace
 *	period. Without a @ctor, slots start as zeroes and keep their contents as
 *	constructed ones do. It may use its own cache, which during destroy has
 *	no object to give, unless that is ever reset or walked. It may sleep, which
 *	holds up no other cache.
 * @data: passed to @ctor, @dtor and @store
 * @store: where the objects come from: ``&objpool_slab_store``,
 *	``&objpool_page_store`` or the caller's own. NULL is objpool's own pages. A store
 *	decides what its objects are like, so it goes with no @align, @ctor or @dtor,
 *	and no flag but %OBJPOOL_LIMIT_SKIPS_RETIRED.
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
 * struct objpool_stats - the figures of a cache, exact while it is idle
 * @active: objects that callers hold
 * @total: slots in all slabs, or objects that a store has given and not got back
 * @slabs: slabs, each one compound page. With a store there are none.
 * @pages: pages in all slabs, or what a store's objects add up to
 * @allocs: objects handed out
 * @frees: objects taken back
 * @failures: allocation calls that failed
 * @errors: misuse and corruption detected
 * @refused: those of @failures that the limit caused
 * @waits: allocation calls that had to wait, for a free or for memory
 * @reserve_used: objects taken from the reserve
 * @misses: those of @allocs that the CPU's magazine could not serve at once
 * @peak_pages: the most that @pages has been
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
 * struct objpool_heap_args - the options of a heap; zero is each one's default
 * @limit: the most bytes that may be live at once, counted in rounded sizes
 * @flags: the flags of the heap's caches. Only %OBJPOOL_ACCOUNT reaches large objects.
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
 * @name: for the table and the log, up to 255 bytes. It is copied, and caches
 *	may share one.
 * @size: of an object, from 1 to %OBJPOOL_MAX_SIZE bytes
 * @args: the options, or NULL for the defaults
 *
 * Context: Process context; sleeps.
 * Return: The cache, or NULL after one log line with the cause.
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
 * @struct_name: the struct's tag
 * @...: the options, as for objpool_cache_create(). A compound literal will do.
 *	With a store, the alignment is the store's to keep.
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
 * Waits for pending RCU frees. If objects are still live, it logs how many and
 * leaves their pages allocated, so that a leak does not become a use after
 * free. The cache then keeps its row, marked as dead, and a late free to it is
 * harmless. To drop objects on purpose, call objpool_cache_reset() first.
 *
 * Context: Process context; sleeps. It waits for the cache's workers, which may be in
 * reclaim. So the caller must not be a shrinker, and must hold no lock that a shrinker, the
 * ctor or the dtor takes. Lockdep reports such a call the first time that it is made.
 */
void objpool_cache_destroy(struct objpool_cache *cache);

/**
 * objpool_cache_alloc() - get an object
 * @cache: the cache
 * @gfp: how the cache may grow. Reclaim and placement bits reach the page
 *	allocator. A caller that is entitled to its emergency reserves gets them,
 *	unless the cache has a reserve; what is made from them goes to no other
 *	caller. %__GFP_ACCOUNT is dropped, and without %OBJPOOL_ACCOUNT warns once. A DMA
 *	zone, highmem or movable is a counted error. A store gets the whole mask instead.
 *	If one of those bits can change what the store gives, its cache from then on
 *	keeps no free objects but the reserve.
 *
 * If @gfp may sleep, the call waits instead of failing when it has
 * %__GFP_NOFAIL, or when the cache has a reserve and @gfp has neither
 * %__GFP_NORETRY nor %__GFP_RETRY_MAYFAIL. Waiters are served in the order in
 * which they came, except that one which has waited for long takes what a larger
 * request ahead of it cannot use yet. A call that would not wait does not queue.
 *
 * Context: As @gfp allows; any with %OBJPOOL_GFP_ANY. In NMI, and in
 * non-preemptible code on PREEMPT_RT, every @gfp is taken as %OBJPOOL_GFP_ANY.
 * In NMI, and from a tracer that has interrupted objpool itself, the call may
 * always fail.
 * Return: The object, or NULL.
 */
static __always_inline void *objpool_cache_alloc(struct objpool_cache *cache, gfp_t gfp)
{
	void *obj = __objpool_take(cache, gfp);

	return likely(obj) ? obj : __objpool_cache_alloc(cache, gfp);
}

/**
 * objpool_cache_zalloc() - get an object filled with zeroes
 * @cache: the cache. If it has a ctor or an opaque store, the call is a counted
 *	error and fails.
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
 * @gfp: as for objpool_cache_alloc(). %__GFP_THISNODE makes @node binding,
 *	except for objects of the reserve.
 * @node: the preferred node, or %NUMA_NO_NODE. A caller's own store has no nodes.
 *
 * Context: As objpool_cache_alloc().
 * Return: The object, or NULL.
 */
void *objpool_cache_alloc_node(struct objpool_cache *cache, gfp_t gfp, int node);

/**
 * objpool_cache_alloc_interruptible() - get an object, unless a signal ends the wait for it
 * @cache: the cache
 * @gfp: as for objpool_cache_alloc(). Even a wait for %__GFP_NOFAIL can end so.
 *
 * Any other wait can neither be killed nor frozen, and so blocks suspend. After NULL a system
 * call would return -ERESTARTSYS if signal_pending(), and a freezable thread try_to_freeze().
 *
 * Context: As objpool_cache_alloc().
 * Return: The object. NULL as from objpool_cache_alloc(), or if the call would wait while the
 * task has a signal pending or is to be frozen.
 */
void *objpool_cache_alloc_interruptible(struct objpool_cache *cache, gfp_t gfp);

/**
 * objpool_cache_free() - give an object back
 * @cache: the cache that it came from
 * @obj: the object, or NULL
 *
 * Every kind of free checks that @obj is in @cache's memory. Another cache's
 * object, or kmalloc()'s, is reported, counted as an error and left as it is.
 * With a caller's own store there is no telling. A double free is refused in the
 * same way, for as long as the cache holds the object.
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
 * @n: how many. More than the limit fails at once. More than the reserve has no
 *	guarantee, and waits only with %__GFP_NOFAIL.
 * @objs: receives the objects
 *
 * A caller that waits holds nothing meanwhile, so callers cannot deadlock on a
 * small reserve.
 *
 * Context: As objpool_cache_alloc().
 * Return: True if @objs has all @n.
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
 * @cache: the cache that it came from
 * @obj: the object, or NULL. It counts as live until it has been freed, though
 *	with %OBJPOOL_LIMIT_SKIPS_RETIRED not against the limit.
 * @field: the name of a &struct rcu_head in @obj, which is overwritten, even if
 *	the store is opaque
 *
 * Needs no memory and never fails. A large backlog expedites the grace period, which
 * on a machine with isolated CPUs is done only when memory is short.
 * Destroy, shrink, reset and for_each wait for these frees; rcu_barrier() does not.
 * Shrink may miss the few that a concurrent call is completing.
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
 * @cache: the cache. Its reserve stays.
 *
 * Each CPU that has used the cache in the last seconds gets an IPI. The pages of a
 * %OBJPOOL_TYPESAFE_BY_RCU cache leave it at once, and are free a grace period later.
 *
 * A worker runs the dtor, or a store's put. The call waits for that unless it comes from
 * reclaim. If the dtor stays blocked, as on a lock that the caller holds, the call
 * returns and the worker finishes later. For a while, further calls then do not wait.
 *
 * Context: Process context, a shrinker included; sleeps. It waits for a grace period only
 * for pending RCU frees, or for the dtor of a %OBJPOOL_TYPESAFE_BY_RCU cache.
 * Return: The number of pages given back.
 */
unsigned long objpool_cache_shrink(struct objpool_cache *cache);

/**
 * objpool_cache_relocate() - get a better place for an object, to compact its cache
 * @cache: the cache. With a store, the call is a counted error.
 * @obj: one of its live objects, or NULL
 *
 * Call it for each live object in turn, and then shrink the cache. When it returns an
 * object, copy @obj there, repoint its users, and free @obj, by RCU if need be. The new
 * one is as objpool_cache_alloc() would give it, and on the same node.
 *
 * Only the objects of the emptiest slabs move, into the holes of the others. In a large
 * cache a pass misses a few, which the next one takes.
 *
 * Context: Any. It neither sleeps nor grows the cache, and in NMI moves nothing.
 * Return: The new object. NULL, which is no failure, if @obj had better stay or the
 * cache is at its limit.
 */
void *objpool_cache_relocate(struct objpool_cache *cache, void *obj);

/**
 * objpool_cache_compactable() - tell whether a pass of objpool_cache_relocate() is worth making
 * @cache: the cache
 *
 * It reads a few counters for each node, so a shrinker's count may call it.
 *
 * Context: Any.
 * Return: About how many pages the pass would empty. 0 if the cache has a store, or is
 * dense: its slabs in use have no slab's worth of holes or, unless the last pass has
 * missed some objects, not one for 16 objects.
 */
unsigned long objpool_cache_compactable(struct objpool_cache *cache);

/**
 * objpool_cache_is_full() - tell whether a cache is at its limit
 * @cache: the cache
 *
 * Context: Any.
 * Return: True if it is. Another CPU may change that at once.
 */
bool objpool_cache_is_full(struct objpool_cache *cache);

/**
 * objpool_cache_set_limit() - change a cache's limit, while it is in use
 * @cache: the cache
 * @limit: the new limit, or 0 for none
 *
 * Below the live count, it refuses allocations until enough have been freed. A higher one
 * lets waiters go on, and one that a waiting request no longer fits makes that fail.
 *
 * Context: Process context; sleeps for a grace period or two. Not from reclaim, or the
 * cache's ctor or store.
 * Return: 0, or an error with nothing changed: -EINVAL if @limit is below the reserve,
 * -ENOMEM, or -EBUSY during a reset or a for_each.
 */
int objpool_cache_set_limit(struct objpool_cache *cache, unsigned long limit);

/**
 * objpool_cache_set_reserve() - change a cache's reserve, while it is in use
 * @cache: the cache
 * @reserve: the new reserve, or 0 for none
 *
 * A higher one is full on return, as far as the limit would let its objects out. A waiter
 * that a lower one no longer covers goes on as if it had just come. To resize a fixed
 * pool, raise its limit first, or lower its reserve first.
 *
 * Context: As objpool_cache_set_limit().
 * Return: 0, or an error with nothing changed: -EINVAL if @reserve is above the limit,
 * -ENOMEM, or -EBUSY during a reset or a for_each.
 */
int objpool_cache_set_reserve(struct objpool_cache *cache, unsigned long reserve);

/**
 * objpool_cache_reset() - free every live object
 * @cache: the cache. The caller keeps its other users out.
 *
 * Pending frees complete first. For a plain cache the cost is per slab, not per
 * object. With a store, the call is a counted error and does nothing.
 *
 * Context: Process context; sleeps.
 */
void objpool_cache_reset(struct objpool_cache *cache);

/**
 * objpool_cache_for_each() - visit every live object
 * @cache: the cache. The caller keeps its other users out.
 * @fn: called for each object, with no lock held. It may sleep, and may free
 *	the object that it is given. A non-zero return stops the walk.
 * @arg: passed to @fn
 *
 * Pending frees complete first.
 *
 * Context: Process context; sleeps.
 * Return: What stopped the walk, or 0. With a store, -EOPNOTSUPP and a counted error.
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
 * @addr: any address. If it is in a cache's object, that must be live.
 *
 * Context: Any.
 * Return: The cache, or NULL if @addr is in none of objpool's pages.
 */
struct objpool_cache *objpool_cache_of(const void *addr);

/**
 * objpool_object_of() - find the start of the object that an address is in
 * @addr: any address. If it is in objpool's pages, it must be in a live object.
 *
 * Context: Any.
 * Return: The object, or NULL if @addr is in none of objpool's pages.
 */
void *objpool_object_of(const void *addr);

/**
 * DEFINE_OBJPOOL_TYPE() - define typed new and delete functions
 * @prefix: gives ``type *prefix_new(cache, gfp)`` and
 *	``void prefix_delete(cache, type *obj)``
 * @type: the objects' type
 * @init: ``void init(type *)`` or ``int init(type *)``, run by every new, or
 *	NULL. If it returns an error, new frees the object and returns NULL.
 * @fini: ``void fini(type *)``, run by every delete of an object, or NULL
 *
 * A function of any other type is a compile error.
 *
 * This is the fastest way to allocate. If the cache's objects have exactly the size of @type, and
 * that is from 8 to 128 bytes, new does any zeroing with inline stores, and the compiler drops
 * those that @init overwrites. A cache of larger objects works too, at the usual speed.
 *
 * Context: New is as objpool_cache_alloc(), and delete as objpool_cache_free().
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
 * @name: as for objpool_cache_create(), up to 250 bytes. Each size class in use
 *	shows in the table as ``name-size``, and the large objects as ``name``.
 * @args: the options, or NULL for the defaults
 *
 * A class costs nothing until its first allocation makes it.
 *
 * Context: Process context; sleeps.
 * Return: The heap, or NULL after one log line with the cause.
 */
static inline struct objpool_heap *objpool_heap_create(const char *name,
						       const struct objpool_heap_args *args)
{
	return __objpool_heap_create(name, args, THIS_MODULE);
}

/**
 * objpool_heap_destroy() - free a heap
 * @heap: the heap, or NULL. Live objects are logged and stay valid.
 *
 * Context: As objpool_cache_destroy().
 */
void objpool_heap_destroy(struct objpool_heap *heap);

/**
 * objpool_heap_alloc() - get an object from a heap
 * @heap: the heap
 * @size: in bytes. More than 4096 is a large object, which kvmalloc() serves.
 * @gfp: as for objpool_cache_alloc(). Past the limit the call fails, whatever
 *	@gfp says.
 *
 * Context: As objpool_cache_alloc(); for a large object, as kvmalloc().
 * Return: The object; %ZERO_SIZE_PTR for size 0; or NULL. An object is aligned as kmalloc()
 * would align it: to 8 bytes, and to the largest power of two that divides @size.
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
 * @heap: the heap that it came from
 * @obj: the object, NULL or %ZERO_SIZE_PTR
 * @size: the size that it was allocated with
 *
 * The owner is checked as in objpool_cache_free(). A large object is kvmalloc()'s,
 * and only debug mode can tell that it is not this heap's.
 *
 * Context: Any; for a large object, as kvfree().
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
 * Return: True if not even the smallest object fits, or if the limit refused a
 * request and nothing has been allocated or freed since. Another CPU may change
 * that at once.
 */
bool objpool_heap_is_full(struct objpool_heap *heap);

#endif /* OBJPOOL_CACHE_H */
