#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make compare: runs each LOAD:SIDE of $RUNS, and prints figures.
# scripts/rig/compare_rows.py judges them.

control=/sys/module/objpool_compare/parameters/run

# run LOAD [TRAITS [SIZE [N]]]: a load of the module, whose results are then $first and $second
run() {
	echo "$side $*" >$control
	read -r first second <$control
}

figure() {
	echo "figure $side $1 $2"
}

# field FILE NAME: the number after a name
field() {
	awk -v name="$2" '$1 == name { print $2 }' "$1"
}

# kinds KIND...: those that this side has. The header and kmalloc() have only plain ones.
kinds() {
	if [ "$side" = slab ] || [ "$side" = objpool ]; then echo "$@"; else echo plain; fi
}

pin() {
	read -r pid _ </proc/self/stat
	taskset -p $((1 << $1)) "$pid" >/dev/null
}

# victim COMMAND...: a process that the OOM killer may have. Sets $killed to 0 or 1.
victim() {
	say "expect reports"
	status=0
	(echo 1000 >/proc/self/oom_score_adj && exec "$@") >/dev/null 2>&1 || status=$?
	say "expect none"
	killed=$((status == 128 + 9))
	[ $status = 0 ] || [ $killed = 1 ]
}

needs_mib() {
	victim dd if=/dev/zero of=/dev/null bs="$1"M count=1
}

load_refill() {
	for kind in dtor typesafe; do
		for _ in 1 2 3 4; do
			run fill $kind 1000 16
			mib=$second
			run release
			needs_mib $((mib * 2 / 3))
			figure refill-$kind $killed
			run destroy
		done
	done
}

# With no page cache, the kernel kills once a round of reclaim leaves it below the watermark,
# however much the shrinkers still have. A boost raises that by more than a round frees.
load_shrinker() {
	echo 0 >/proc/sys/vm/watermark_boost_factor
	for kind in plain dtor typesafe; do
		for _ in 1 2 3; do
			run fill $kind,reclaimable 1000 16
			objects=$first mib=$second
			run offer
			needs_mib $((mib / 3))
			run release
			figure shrinker-kills-$kind $killed
			figure shrinker-kept-$kind $((100 * first / objects))
			run destroy
		done
	done
}

load_flood() {
	for gfp in kernel atomic; do
		for kind in plain plain plain $(kinds plain skipping); do
			run flood-$gfp "$kind" 256 1500000
			figure "flood-$gfp-$kind" "$first"
			figure flood-failures "$second"
		done
	done
}

load_atomic() {
	pin 0
	for cycles in 0 6; do
		run atomic plain 1024 $cycles
		figure atomic-$cycles "$first"
	done
}

# Each burst leaves at least a MiB on slab, so that a stray page does not matter.
load_survivors() {
	for size in 8 24 64 100 128 192 256 328 512 700 1024 1500 2048 3000 4096 5000 8192 12000; do
		count=$((size < 256 ? 150000 : size < 2048 ? 40000000 / size : 16000))
		run survivors plain $size $count
		figure survivors-$size "$first"
	done
}

load_linger() {
	for size in 192 2048 16384; do
		run linger plain $size $((60000000 / size))
		figure linger-$size "$first"
	done
}

load_blocks() {
	pin 0
	echo 1 >/proc/sys/vm/compact_memory
	run blocks plain 192 $(($(field /proc/meminfo MemFree:) * 6 / 10 / 1024))
	figure blocks-3 "$first"
	figure blocks-9 "$second"
}

load_emergency() {
	pin 0
	echo 0 >/proc/sys/vm/watermark_boost_factor	# it would move the reserves' size
	run memalloc plain 192 200000
	figure memalloc "$first"
	run nofail plain 192 200	# slab takes a page of the reserves for each
	figure nofail "$first"
}

load_meminfo() {
	for pair in plain:Slab plain:SUnreclaim reclaimable:SReclaimable; do
		line=${pair#*:}
		sleep 5
		before=$(field /proc/meminfo "$line:")
		run hold "${pair%:*}" 1024 32768
		sleep 5		# each CPU has yet to add its share
		figure "meminfo-$line" $(($(field /proc/meminfo "$line:") - before))
		run destroy
	done
}

# Smaller caches come before and after the large one, so that it is neither first nor last.
load_oom() {
	run gather plain 64 20
	run fill plain 1000 16
	run gather plain 64 20
	if [ "$side" != objpool ]; then
		prefix=
		name=$(awk '/^compare_/ && $2 > 1000 { print $1 }' /proc/slabinfo)
	else
		prefix="objpool: .*"
		name=$(awk '/^compare_/ && $2 > 1000 { print $1 }' /sys/kernel/debug/objpool)
	fi
	sleep 60	# reports are rate-limited
	dmesg -c >/dev/null
	needs_mib 100
	figure oom-named "$(dmesg | grep -cE "^(\[.*\] )?$prefix\b${name:?}\b")"
	run destroy
	run disperse
}

load_policy() {
	pin 0
	./process bind 1 sh -c "echo $side remote plain 192 20000 >$control"
	read -r first _ <$control
	figure policy "$first"
}

load_memoryless() {
	pin 2
	run churn plain 192 40000
	figure memoryless "$first"
}

load_offline() {
	pin 0
	for block in /sys/devices/system/memory/memory*; do
		grep -qx Movable "$block/valid_zones" && echo offline 2>/dev/null >"$block/state" &&
			break
	done
	echo online_movable >"$block/state"
	sleep "$REST"
	run scatter plain 1024 20000
	echo offline >"$block/state"
	run destroy
	figure offline "$first"
	echo online_movable >"$block/state"
}

# The pools stay to the end: per-CPU memory that one set gave back would be free for the next.
# That memory grows in steps of 768 KiB here, so a set must be large to be weighed well.
load_unused() {
	[ "$(cat /sys/devices/system/cpu/possible)" = 0-63 ]
	for kind in $(kinds plain limit heap); do
		run weigh-unused "$kind" 64 1250
		figure "unused-$kind" "$first"
	done
	for kind in $(kinds plain heap); do
		run weigh-used "$kind" 64 250
		figure "used-$kind" "$first"
	done
}

load_fixed() {
	for kind in fixed fixed,private; do
		run weigh-unused $kind 64 500
		figure "$kind" "$first"
	done
	run disperse
}

load_shrink() {
	run gather plain 192 300
	run shrink-each
	figure shrink "$first"
	run disperse
}

load_lives() {
	for _ in 1 2 3; do
		run come-and-go plain 192 300
		figure lives "$first"
	done
}

load_crowd() {
	run gather plain 64 10000
	run stir
	sleep 10
	before=$(field /proc/stat intr)
	sleep 10
	figure crowd-interrupts $((($(field /proc/stat intr) - before) / 10))

	run squeeze plain 0 48
	run busy
	before=$first
	victim ./process stream 256
	run busy
	[ $killed = 1 ] || figure crowd-reclaim $((first - before))
	run relent
	run disperse
}

load_free() {
	# Long per-CPU lists, which seldom spill.
	echo 8 >/proc/sys/vm/percpu_pagelist_high_fraction
	for kind in $(kinds plain limit); do
		for order in ordered random; do
			for size in 64 192 1024; do
				run free-$order "$kind" $size 10000
				figure "free-$kind-$order" "$first"
				figure "free-$kind-$order" "$second"
			done
		done
	done
	echo 0 >/proc/sys/vm/percpu_pagelist_high_fraction
}

load_waiters() {
	for _ in 1 2 3; do
		run waiters fixed,dry 64 1000
		figure waiters "$first"
	done
}

load_slow() {
	for kind in dtor put; do
		run hold $kind,sleepy 1024 65536
		run release
		run clock
		before=$first
		victim ./process stream 600
		run clock
		[ $killed = 1 ] || figure slow-$kind $((first - before))
		run destroy
	done
}

load_blocked() {
	run block dtor,blocked 1024 1024
	run hold dtor 1000 $((146 * 1024))
	run release
	needs_mib 120
	figure blocked $killed
	run unblock
	run destroy
}

load_realtime() {
	for kind in direct put; do
		run realtime-churn $kind 256 300000
		figure realtime-$kind "$first"
	done
	for section in 1 10000; do
		run realtime-burst plain 1024 $section
		figure realtime-burst-$section "$first"
	done
}

groups=/sys/fs/cgroup

# make_groups NAME...: cgroups that count memory
make_groups() {
	[ -e $groups/cgroup.procs ] || mount -t cgroup2 none $groups
	echo +memory >$groups/cgroup.subtree_control
	(cd $groups && mkdir "$@")
}

load_full() {
	make_groups full
	echo 32M >$groups/full/memory.max
	echo 0 >$groups/full/cgroup.procs
	./process stream 64 "echo $side grow-atomically charged 1024 8192 >$control"
	read -r first _ <$control
	figure full "$first"
	echo 0 >$groups/cgroup.procs
	rmdir $groups/full
}

load_tenants() {
	names=$(seq 4000)
	run weigh-machine
	before=$first
	# shellcheck disable=SC2086 # many words
	make_groups $names
	for name in $names; do
		echo 0 >"$groups/$name/cgroup.procs"
		run gather charged 64 1
	done
	echo 0 >$groups/cgroup.procs
	run weigh-machine
	figure tenants $((first - before))

	# shellcheck disable=SC2086 # many words
	(cd $groups && rmdir $names)
	sleep "$REST"
	figure tenants-dying "$(field $groups/cgroup.stat nr_dying_descendants)"
	run disperse
}

load_reserve() {
	run resize-reserve fixed 8 10000000
	figure reserve "$first"
}

# Only a CPU that is busy gets the IPI of an expedited grace period.
load_isolated() {
	taskset 2 sh -c 'while :; do :; done' &
	run hold plain 256 1
	sleep 1
	before=$(awk '$1 == "CAL:" { print $3 }' /proc/interrupts)
	run retire plain 256 100000
	figure isolated $(($(awk '$1 == "CAL:" { print $3 }' /proc/interrupts) - before))
	kill $!
	run destroy
}

for task in /proc/[0-9]*; do
	echo -1000 2>/dev/null >"$task/oom_score_adj" || true
done
insmod objpool.ko
insmod objpool_dropin.ko
insmod objpool_compare.ko rest="$REST"
sleep $((2 * REST))	# for the threads of a late boot

for pair in $RUNS; do
	load=${pair%:*} side=${pair#*:}
	[ "$side" != slab ] || echo "  $load"
	("load_$load")
done
