#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# probe.sh INCLUDE SYMVERS: print compiler flags that say which interfaces a kernel has, given its
# include directory and its Module.symvers. Each OBJPOOL_HAVE_ macro is 1 or 0.
#
# A vendor's kernel may have an interface long before the version that brought it to mainline, so
# the version number will not do. The comments name that mainline version. Where an interface comes
# with a macro of its own, a compat.h tests the macro and needs no line here.

include=$1
symvers=$2

# probe NAME PATTERN FILE...
probe() {
	name=$1
	shift
	if grep -sqE "$@"; then found=1; else found=0; fi
	echo "-DOBJPOOL_HAVE_$name=$found"
}

slab=$include/linux/slab.h
rcutree=$include/linux/rcutree.h

# 6.2
probe CALL_RCU_HURRY 'call_rcu_hurry\(' "$include/linux/rcupdate.h"
probe TIMER_DELETE_SYNC 'timer_delete_sync\(' "$include/linux/timer.h"
probe SLUB_TINY 'CONFIG_SLUB_TINY' "$slab"
# 6.3
probe MEMCG_KMEM_ONLINE 'memcg_kmem_online\(' "$include/linux/memcontrol.h"
# 6.4
probe ACCOUNT_RECLAIMED 'mm_account_reclaimed_pages\(' "$include/linux/swap.h"
# 6.7
probe SHRINKER_ALLOC 'shrinker_alloc\(' "$include/linux/shrinker.h"
# 6.8
probe LIST_LRU_OBJ 'list_lru_add_obj\(' "$include/linux/list_lru.h"
# 6.10
probe NOPROF 'kmem_cache_alloc_noprof\(' "$slab"
probe SHORT_ASSIGN_STR 'define __assign_str\(dst\)' "$include/trace/stages/stage6_event_callback.h"
# 6.11
probe KMALLOC_CACHE '__kmalloc_cache_noprof\(' "$slab"
probe KVMALLOC_BUCKETS '__kvmalloc_node_noprof\(' "$slab"
# 6.12
probe CACHE_ARGS '__kmem_cache_create_args\(' "$slab"
probe KVFREE_BARRIER 'kvfree_rcu_barrier\(' "$slab" "$rcutree"

# Until 6.3
probe KVFREE_OFFSET 'kvfree_call_rcu\(.*rcu_callback_t' "$rcutree"
# Until 6.13
probe LRU_CALLBACK_LOCK 'list_lru_one \*list, spinlock_t' "$include/linux/list_lru.h"
# Until 6.15
probe KVFREE_IN_RCUTREE 'kvfree_call_rcu\(' "$rcutree"
# All but 6.10
probe TRACK_CALLER_PREFIX '__kmalloc_node_track_caller' "$slab"

# From 6.12 and from 6.19. Linux 7.3 still declares these two, but does not export them.
probe BARRIER_EXPORT '\skvfree_rcu_barrier\s' "$symvers"
probe CACHE_BARRIER_EXPORT '\skvfree_rcu_barrier_on_cache\s' "$symvers"
