#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make test-dropin: runs each of $PARTS. $CACHING is 0 where slab checks every call.

# run COMMAND [WORD [N]]: a command of the test module
run() {
	echo "$*" 2>/dev/null >/sys/module/objpool_dropin_test/parameters/run
}

suite() {
	check "$1" run suite "$1"
}

# load [DEBUG]: objpool.ko's parameter
load() {
	insmod objpool.ko debug="${1:-0}"
	insmod objpool_dropin.ko 'keep=" Stays_Named, stays_prefix*"'
	insmod objpool_dropin_outsider.ko
	insmod objpool_dropin_test.ko caching="$CACHING"
}

unload() {
	rmmod objpool_dropin_test objpool_dropin_outsider objpool_dropin objpool
}

# logged N PATTERN: so many lines in this part
logged() {
	[ "$(dmesg | grep -c "$2")" = "$1" ]
}

reported() {
	dmesg | grep -q "$1"
}

# shows CACHE HEADING FIGURE
shows() {
	[ "$(column "$1" "$2")" = "$3" ]
}

has_debugfs() {
	grep -q debugfs /proc/filesystems
}

has_cgroups() {
	grep -q cgroup2 /proc/filesystems
}

meminfo() {
	awk -v name="$1:" '$1 == name { print $2 }' /proc/meminfo
}

hotpluggable_cpus() {
	for file in /sys/devices/system/cpu/cpu[1-9]/online; do
		[ ! -e "$file" ] || echo "$file"
	done
}

part_calls() {
	for name in creation allocation freeing kmalloc network injection; do
		suite $name
	done
	for cache in huge flagged named prefix_1 $(! has_cgroups || echo charged); do
		check "one line says why stays_$cache is on slab" \
			logged 1 "^objpool_dropin: stays_$cache stays on slab: ."
	done
	check "a cache that moves logs nothing" logged 0 "^objpool.*: \(moves\|item\)"
}

part_rcu() {
	suite rcu
}

part_crossing() {
	suite crossing
}

part_famine() {
	suite famine
}

part_table() {
	has_debugfs || return 0
	run make mine
	run take plain 100
	check "a cache has a row under its name" shows mine active 100
	check "... with its size" shows mine objsize 1024
	run release
	check "... which counts the frees" shows mine frees 100
	run take plain 4000
	run release
	echo 2 >/proc/sys/vm/drop_caches
	check "drop_caches leaves only a few free objects" [ "$(column mine total)" -le 500 ]
	run destroy
	check "the row goes with the cache" rows 0

	run make stays_named
	check "a cache that stays on slab has no row" rows 0
	run destroy

	for next in create unload; do
		run make abandoned
		run take plain 100
		run release
		run destroy there
		if [ $next = create ]; then
			run make mine
			run destroy
		else
			rmmod objpool_dropin_test
		fi
		check "destroyed without the header, its row goes at the next $next" rows 0
	done
	check "... and nothing is said of it" logged 0 abandoned
	insmod objpool_dropin_test.ko caching="$CACHING"
}

# parameter NAME VALUE
parameter() {
	echo "$2" 2>/dev/null >"/sys/module/objpool_dropin/parameters/$1"
}

part_switches() {
	[ "$CACHING" = 1 ] || return 0
	unload
	insmod objpool.ko
	insmod objpool_dropin.ko keep=KMALLOC-1k
	insmod objpool_dropin_outsider.ko
	insmod objpool_dropin_test.ko
	check "keep= leaves a size of kmalloc() on slab" not run kmalloc keeps 1000
	check "... and no other" run kmalloc keeps 500
	if has_debugfs; then
		check "... which has a row" [ "$(column kmalloc-512 frees)" = 1 ]
		check "... where no object shows as live" shows kmalloc-512 active 0
		check "a size that is not used has no row" not column kmalloc-2k total
	fi

	run make mine
	run take plain 100
	parameter keep 'mine kmalloc-5*'
	check "keep= reaches a cache that exists" not run keeps
	check "... and a size of kmalloc()" not run kmalloc keeps 500
	check "... but no other" run kmalloc keeps 200
	parameter keep ''
	check "a cache that it no longer names is served again" run keeps

	parameter enabled ' n'
	check "enabled=N gives back what is cached" run counts only 100
	check "... keeps nothing more" not run keeps
	check "... also of kmalloc()" not run kmalloc keeps 200
	run take plain 50
	check "... and goes on counting" run counts live 150
	check "another word than Y or N is refused" not parameter enabled perhaps
	run release
	run destroy
	run make later
	check "a cache that is made meanwhile keeps nothing" not run keeps
	parameter enabled Y
	check "... until enabled=Y" run keeps
	check "... as with kmalloc()" run kmalloc keeps 200
	run destroy
	unload
}

# The kernel's own test of zeroing. It fails to load if it finds a fault.
part_meminit() {
	for module in meminit converted; do
		check "the kernel's test_meminit passes, as $module.ko" insmod $module.ko
		check "... which uses objpool" [ -e /sys/module/objpool_dropin/holders/$module ]
		rmmod $module
	done
}

part_knobs() {
	has_debugfs || return 0
	run make failing
	knobs=$(echo /sys/kernel/debug/objpool.d/failing-*)
	run take plain 100
	run release
	for how in plain atomic account; do
		echo 3 >"$knobs/fail_nth"
		check "fail_nth, $how: two calls succeed" run take $how 2
		check "fail_nth, $how: the third fails" not run take $how 1
		check "fail_nth, $how: and no other" run take $how 100
		run release
	done
	echo 1 >"$knobs/fail_every"
	check "fail_every fails a call" not run take plain 1
	check "... but none with __GFP_NOFAIL" run take nofail 10
	echo 0 >"$knobs/fail_every"
	check "... and the row counts the failures" shows failing failures 4
	run release
	run destroy
}

tracing=/sys/kernel/tracing

# traced COUNT EVENT FUNCTION: so many of slab's events have a call site in that function of ours
traced() {
	[ "$(grep -c " $2: call_site=$3[+.].*objpool_dropin_test" $tracing/trace)" = "$1" ]
}

# trace_kmem 0|1
trace_kmem() {
	for event in kmem_cache_alloc kmem_cache_free kmalloc kfree; do
		echo "$1" >$tracing/events/kmem/$event/enable
	done
}

part_tracing() {
	[ -e $tracing/events/kmem ] || return 0
	run make mine
	run every-call
	echo 8192 >$tracing/buffer_size_kb
	trace_kmem 1
	run every-call
	trace_kmem 0
	check "kmem: shows each allocation from a cache" traced 30 kmem_cache_alloc make_every_call
	check "... each kmem_cache_free()" traced 20 kmem_cache_free make_every_call
	check "... each kmalloc()" traced 30 kmalloc make_every_call
	check "... each kfree()" traced 40 kfree make_every_call
	check "... and the row goes on counting" run counts live 0
	[ "$CACHING" = 0 ] || check "afterwards the cache is served again" run keeps

	echo >$tracing/trace
	echo 1 >$tracing/events/objpool/enable
	trace_kmem 1
	run every-call
	trace_kmem 0
	echo 0 >$tracing/events/objpool/enable
	check "beside objpool's own events, none of slab's is lost" \
		[ "$(grep -c " kmem_cache_alloc: .* bytes_req=1024 " $tracing/trace)" = 30 ]
	check "... nor any of objpool's" [ "$(grep -c "alloc: cache=mine " $tracing/trace)" = 30 ]
	run destroy
}

part_namesakes() {
	[ -e /proc/slabinfo ] || return 0
	run twins have 3
	check "caches of one name each have a row in /proc/slabinfo" \
		[ "$(grep -c ^twin /proc/slabinfo)" = 3 ]
	check "... with a name of its own" \
		[ "$(grep ^twin /proc/slabinfo | cut -d' ' -f1 | sort -u | wc -l)" = 3 ]
	check "... which for the first is unchanged" grep -q "^twin " /proc/slabinfo
	if has_debugfs; then
		check "objpool's table has them all under the module's name" shows twin objsize 3072
	fi
	run twins have 0
}

# in_cgroup COMMAND...
in_cgroup() (
	echo 0 >"$cgroup/cgroup.procs"
	"$@"
)

# charged -ge|-le MIB. Each CPU keeps a little in stock.
charged() {
	test "$(cat "$cgroup/memory.current")" "$1" $(($2 << 20))
}

# try_charge CACHE HOW TITLE: with free objects at hand, which nobody was charged for
try_charge() {
	run make "$1"
	run take plain 1000
	run release
	[ -e /tmp/cgroup ] || mount_cgroups
	cgroup=/tmp/cgroup/$1-$2
	mkdir "$cgroup"
	in_cgroup run take "$2" 8192
	check "$3: the cgroup is charged" charged -ge 8
	check "$3: objpool keeps no such object" run release past
	check "$3: the free ends the charge" charged -le 4
	run destroy
}

mount_cgroups() {
	mkdir /tmp/cgroup
	mount -t cgroup2 cgroup /tmp/cgroup
	echo +memory >/tmp/cgroup/cgroup.subtree_control
}

part_charges() {
	has_cgroups || return 0
	try_charge mine account __GFP_ACCOUNT
	try_charge mine account-bulk "__GFP_ACCOUNT in bulk"
	try_charge mine account-there "__GFP_ACCOUNT without the header"
	try_charge accounted plain SLAB_ACCOUNT
	if run can-charge; then
		try_charge mine charge "kmem_cache_charge()"
	fi
	[ "$CACHING" = 0 ] || try_turning
}

try_turning() {
	turned="^objpool: turns: turns direct and keeps no free objects, since .*__GFP_ACCOUNT"
	run make turns
	run take plain 1000
	run take account 100
	run release
	check "a few charged calls leave a cache as it is" run keeps
	run take account 1000
	check "mostly charged calls make it direct, and one line says why" logged 1 "$turned"
	run take plain 10
	check "... and its row goes on counting" run counts live 1010
	run release
	check "... every kind of free" run counts live 0
	check "... while objpool keeps nothing" not run keeps
	for _ in 1 2 3 4 5 6 7 8; do
		run take account 1000
		run release
	done
	parameter enabled Y
	check "a write to a parameter lets the cache start afresh" run keeps
	run take account 500
	run release
	check "... and however long its past, it soon turns direct again" logged 2 "$turned"
	if has_debugfs; then
		echo 1 >"$(echo /sys/kernel/debug/objpool.d/turns-*)/fail_grow"
		check "... and can still make calls fail" not run take plain 1
	fi
	run destroy
}

# MemAvailable counts at least half of what is reclaimable. MemFree moves for other reasons too.
part_meminfo() {
	run make reclaimable
	reclaimable=$(meminfo SReclaimable) beyond_free=$(($(meminfo MemAvailable) - $(meminfo MemFree)))
	run take plain 32768
	check "32 MiB of SLAB_RECLAIM_ACCOUNT are in SReclaimable" \
		[ $(($(meminfo SReclaimable) - reclaimable)) -ge $((28 << 10)) ]
	check "... and in MemAvailable" \
		[ $(($(meminfo MemAvailable) - $(meminfo MemFree) - beyond_free)) -ge $((12 << 10)) ]
	run release
	run destroy
}

# profiled PATTERN: the live allocations that /proc/allocinfo lays to such call sites
profiled() {
	awk -v site="$1" '$0 ~ site { calls += $2 } END { print calls + 0 }' /proc/allocinfo
}

part_profiling() {
	[ -e /proc/allocinfo ] || return 0
	run make early
	run take plain 10
	run release
	echo 1 >/proc/sys/vm/mem_profiling
	for made in before after; do
		run take plain 2000
		check "a cache made $made profiling began: /proc/allocinfo names its caller" \
			[ "$(profiled func:take_one)" -ge 1800 ]
		run release
		check "... until the objects are freed" [ "$(profiled func:take_one)" = 0 ]
		run destroy
		[ $made = after ] || run make late
	done
	check "one line says so" logged 1 "^objpool: .*profiling is on"
	echo 0 >/proc/sys/vm/mem_profiling
}

part_stress() {
	run start-stress
	for file in $(hotpluggable_cpus) ""; do
		[ -z "$file" ] || echo 0 >"$file"
		[ ! -e /proc/sys/vm/drop_caches ] || echo 2 >/proc/sys/vm/drop_caches
		parameter enabled N
		parameter enabled Y
		[ -z "$file" ] || echo 1 >"$file"
	done
	check "threads and softirqs share a cache, and the row counts each call" run stop-stress
}

# Slab warns if an object is left with a CPU that is gone.
part_hotplug() {
	[ -n "$(hotpluggable_cpus)" ] || return 0
	run make mine
	for cpu in $(seq "$(nproc)"); do
		taskset $((1 << (cpu - 1))) sh -c "for line in 'take plain 2000' release 'take plain 1'; do
			echo \$line >/sys/module/objpool_dropin_test/parameters/run; done"
	done
	for file in $(hotpluggable_cpus); do echo 0 >"$file"; done
	check "the row is true after CPUs go offline" shows mine active 1
	run release
	run destroy
	check "the modules unload while they are offline" unload
	for file in $(hotpluggable_cpus); do echo 1 >"$file"; done
}

# slab_has CACHE FLAG...
slab_has() {
	slab=$(echo /sys/kernel/slab/"$1"*)
	shift
	for flag; do
		[ "$(cat "$slab/$flag")" = 1 ] || return
	done
}

part_debug() {
	[ -e /proc/slabinfo ] || return 0
	unload
	load 1
	run make mine
	check "debug=1 gives a cache slab's checks" \
		slab_has mine sanity_checks red_zone poison store_user
	run take plain 100
	run release
	if has_debugfs; then
		check "... and its row counts" shows mine frees 100
		check "... and objpool holds nothing" shows mine total 0
	fi
	run destroy
	unload
}

part_leaving() {
	insmod objpool_dropin_leaver.ko
	echo 1 >/sys/module/objpool_dropin_leaver/parameters/make_later
	run make mine
	run destroy
	rmmod objpool_dropin_test
	check "a module that destroys its caches is not reported" logged 0 "its module is gone"
	rmmod objpool_dropin_leaver
	check "a cache that a module leaves is reported" logged 1 "left_later: its module is gone"
	check "... also if its init made it" logged 1 "left_from_init: its module is gone"
	insmod objpool_dropin_test.ko caching="$CACHING"
}

# The kernel's reports can turn lockdep off, so this part comes last.
part_mistakes() {
	say "expect reports"
	suite misuse
	if [ -e /proc/slabinfo ]; then
		run make watched
		run take plain 1
		has_debugfs && check "slab knows who allocated" \
			grep -q take_one /sys/kernel/debug/slab/watched*/alloc_traces
		run overrun
		run release
		check "slab's debug flags catch an overrun" reported "Redzone overwritten\|out-of-bounds"
		run destroy
	fi
	run make leaky
	run take plain 100
	run release
	run take plain 1
	run destroy
	check "slab reports a leak" reported "leaky.*still has objects"
	say "expect none"
}

for part in $PARTS; do
	[ -e /sys/module/objpool ] || load
	dmesg -c >/dev/null
	echo "<6>part $part at $(cut -d' ' -f1 /proc/uptime) s" >/dev/kmsg
	"part_$part"
done
[ ! -e /sys/module/objpool ] || unload
