#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make torture

debugfs=/sys/kernel/debug
tracing=/sys/kernel/tracing

# Read the table and one cache's details. The cache may be destroyed meanwhile.
read_debugfs() {
	awk 'NR == 1 { width = NF } NF != width { exit 1 } END { if (!NR) exit 1 }' \
		$debugfs/objpool || torn=$((torn + 1))
	set -- "$debugfs"/objpool.d/*
	shift $((reads % $#))
	cat "$1"/* >/dev/null 2>&1 || true
	reads=$((reads + 1))
}

# The last count that the module logged before this word
logged() {
	dmesg | sed -n "s/^objpool_torture:.* \([0-9]*\) $1.*/\1/p" | tail -n 1
}

# Linux 6.12's scheduler warns ("dl_rq->running_bw > old") when a CPU goes offline whose fair
# server has already stopped. One with no runtime is left alone. The write has the same
# flaw, unless it is made on the CPU itself.
for server in "$debugfs"/sched/fair_server/cpu*; do
	[ ! -e "$server" ] ||
		taskset "$(printf %x $((1 << ${server##*cpu})))" sh -c "echo 0 >$server/runtime"
done

[ ! -e $tracing/buffer_size_kb ] || echo 16 >$tracing/buffer_size_kb
insmod objpool.ko
# shellcheck disable=SC2086 # several words
insmod objpool_torture.ko $PARAMETERS

reads=0 torn=0
while read -r state </sys/module/objpool_torture/parameters/state && [ "$state" = running ]; do
	[ -z "$WANT_TABLE" ] || read_debugfs
	# Tracing closes and opens the gates of every cache.
	if [ -n "$TRACE" ] && [ -e $tracing/events/objpool ] && [ $((reads % 16)) = 15 ]; then
		echo 1 >$tracing/events/objpool/enable || true
		echo 0 >$tracing/events/objpool/enable
	fi
	usleep 100000
done

check "$state" [ "$state" = passed ]
if [ "$state" != passed ]; then
	for task in /proc/[0-9]*; do
		grep -q '^torture\|^kworker\|^kswapd' "$task/comm" && cat "$task/comm" "$task/stack"
	done >/tmp/stacks 2>&1 || true
	while read -r line; do say "stack: $line"; done </tmp/stacks
	exit 1
fi
[ -z "$WANT_TABLE" ] || check "$reads reads of the table were whole" [ $((reads && !torn)) = 1 ]
check "a client's shrinker took part" [ "$(logged evictions)" -gt 0 ]
check "objects were relocated" [ "$(logged relocations)" -gt 0 ]
[ -z "$WANT_NMIS" ] || check "NMIs took part" [ "$(logged NMIs)" -gt 0 ]
[ -z "$WANT_COLLISIONS" ] ||
	check "interrupts landed inside the per-CPU path" [ "$(logged collisions)" -gt 0 ]
rmmod objpool_torture objpool
