#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make test-faults: OBJPOOL_ACCOUNT, which charges a cache to the cgroup that made it

# shellcheck source=tests/faults/puppet.sh
. ./puppet.sh
load
make_groups maker other tight family

killed() {
	grep -qx "oom_kill $2" "$groups/$1/memory.events"
}

# Each CPU keeps a stock of pages that it has charged in advance, and that holds their cgroup even
# after its removal. So first have each CPU charge another cgroup. nproc would give 1 here,
# because this shell is bound to one CPU.
has_no_dying_child() {
	for cpu in $(seq "$(grep -c ^processor /proc/cpuinfo)"); do
		within other taskset $((1 << (cpu - 1))) sh -c :
	done
	grep -qx "nr_dying_descendants 0" "$groups/$1/cgroup.stat"
}

within maker cache bills size=2048 reserve=512 flags=$ACCOUNT
check "the maker pays for the reserve" pays maker 1
within other pull alloc 1024
check "... and for what another cgroup allocates" pays maker 3
check "... which pays nothing" pays other 0
pull alloc-by-worker 512
check "... for what the worker grows" pays maker 4
pull alloc-in-irq 512
check "... and an interrupt" pays maker 5
within other pull set-reserve 1024
check "... and for a raised reserve" pays maker 6
pull free
pull destroy
check "destroy ends the charge" pays maker 0

within maker cache bills size=2048 accounted=1
listen within maker pull alloc 2048
check "without the flag nobody pays" pays maker 0
check "... and __GFP_ACCOUNT warns once" logged 1 "^objpool: bills: __GFP_ACCOUNT is ignored"
pull free

describe mixed flags=$ACCOUNT
within maker pull heap-create
for _ in $(seq 256); do pull heap-alloc 4096; done
pull heap-alloc $((2 << 20))
check "a heap's maker pays for its classes and its large objects" pays maker 3
pull heap-free
pull heap-destroy
check "... until it is destroyed" pays maker 0

# A burst that keeps coming stays in the cache, as empty slabs.
keeps_a_burst() {
	pull alloc 8192 && pull free && usleep 100000 && [ "$(column bills pages)" -ge 3072 ]
}

echo 24M >$groups/tight/memory.max
for options in flags=$ACCOUNT "flags=$ACCOUNT constructed=1" flags=$((ACCOUNT | TYPESAFE)); do
	# shellcheck disable=SC2086 # several words
	within tight cache bills size=2048 $options
	check "a cache keeps half of its cgroup's memory ($options)" soon keeps_a_burst
	check "... and gives it back at memory.max" \
		within tight dd if=/dev/zero of=/dev/null bs=20M count=1 status=none
done

within tight cache bills size=2048 flags=$ACCOUNT
(echo 0 >$groups/tight/cgroup.procs && exec sleep 1000) &
soon grep -q nanosleep /proc/$!/stack
sleep 1000 &
bystander=$!
check "an allocation that may fail does so at memory.max" not pull alloc 12500
check "... and not before" [ "$(column bills pages)" -gt $((22 << 8)) ]
check "... but GFP_ATOMIC exceeds it, as on slab" pull alloc-in-irq 100
check "... with no kill" killed tight 0
say "expect reports"
check "one that insists fails too" not pull insist 2048
say "expect none"
check "... after a kill in that cgroup" killed tight 1
check "... and none outside it" kill $bystander
pull free
check "... and the cache works on" works

within tight cache bills size=16384 flags=$ACCOUNT
say "expect reports"
within tight pull nofail 1540 &
check "a task that is killed in a NOFAIL allocation ends" soon has_ended $!
say "expect none"
check "... with all its objects" figure bills active 1540

echo +memory >$groups/family/cgroup.subtree_control
mkdir $groups/family/child
within family/child cache bills size=2048 flags=$ACCOUNT
pull alloc 1024
check "a cgroup can be removed while its cache lives" rmdir $groups/family/child
check "... and does not stay dying" soon has_no_dying_child family
pull alloc 1024
check "... then its parent pays" pays family 4
pull free
echo 1M >$groups/family/memory.max
check "... and can reclaim" is_charged family 0
pull destroy

within maker cache bills flags=$ACCOUNT
within maker pull heap-create
pull abandon
rmmod objpool_puppet
check "objpool unloads with charged caches left behind" rmmod objpool
echo 2 >/proc/sys/vm/drop_caches
