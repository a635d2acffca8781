#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make clients, and with ROUNDS or ADVISE make bench-clients
#
# $MODULES are the client's, on objpool, and those of Debian's that use them. One of
# them may be $PLAIN: left as shipped. slab-<module> is the same module without
# objpool. They need $BEFORE, which are Debian's. $STAYS is set if they cannot be
# unloaded, and $SIDES has those that the benchmark measures. client-$CLIENT.sh gives:
#   CACHES      the caches that must move to objpool, if it has any
#   KMALLOCS    the fewest of its kmalloc() calls that must reach objpool, if it makes any
#   PARAMETERS  those of any module, each as module.name=value
#   setup       runs once the modules are loaded
#   work        the workload, which is what is measured
#   verify      checks its outcome, and may go on to more
#   finish      lets go of the modules

# insert MODULE [PREFIX]
insert() {
	file=$2$1.ko
	[ -e "$file" ] || file=$1.ko
	module=$1
	set --
	for parameter in $PARAMETERS; do
		[ "${parameter%%.*}" != "$module" ] || set -- "$@" "${parameter#*.}"
	done
	insmod "$file" "$@"
}

load() {
	for module in $MODULES; do
		[ -e "/sys/module/$module/refcnt" ] || insert "$module" "$1"
	done
}

unload() {
	[ -z "$STAYS" ] || return 0
	for module in $(echo "$MODULES" | tr ' ' '\n' | tac); do
		rmmod "$module"
	done
}

logged() {
	dmesg | grep -q "$1"
}

# nap SECONDS: sleep, without the cost of a process
nap() {
	# shellcheck disable=SC3045 # busybox has it
	read -r -t "$1" _ <>silence || :
}

# await COMMAND...: until it succeeds, for a minute at most
await() {
	tries=600
	until "$@"; do
		[ $((tries -= 1)) -gt 0 ] || return 1
		nap 0.1
	done
}

# quietly COMMAND...: show its output only if it fails
quietly() {
	"$@" >output 2>&1 || { cat output; false; }
}

# active CACHE OBJECTS
active() {
	[ "$(column "$1" active)" = "$2" ]
}

# The time that the CPU has not been idle. Under -icount that is instructions.
# Timers and RCU free objects in softirqs that interrupt the idle task. Where the
# kernel does not tell those from idleness, there is only the time of tasks.
busy() {
	if [ "$COUNTED" = tasks ]; then
		awk '$1 == "cpu0" { print $8 }' /proc/schedstat
	else
		awk '$1 == "now" { time = $3 } $1 ~ /_sleeptime/ { time -= $(NF - 1) }
			END { printf "%.0f\n", time }' /proc/timer_list
	fi
}

# total HEADING [PATTERN]: a figure of the table, summed over the rows that match
total() {
	awk -v heading="$1" -v rows="${2:-.}" '
		NR == 1 { for (i = 1; i <= NF; i++) if ($i == heading) field = i; next }
		$1 ~ rows { sum += $field }
		END { printf "%.0f\n", sum }' /sys/kernel/debug/objpool
}

measure() {
	load "$2"
	setup
	sleep 1
	earlier=$(total allocs)
	start=$(busy)
	work
	nap 6	# for what it left to RCU and to workers; kfree_rcu() may wait 5 s
	say "cost $1 $(($(busy) - start)) $(($(total allocs) - earlier))"
	finish
	unload
}

# Have objpool-advise sample what measure() counts. objpool is not loaded.
foresee() {
	mkdir /python
	tar -C /python -xf system.tar
	load slab-
	setup
	sleep 1
	LD_LIBRARY_PATH=/python/lib/x86_64-linux-gnu:/python/usr/lib/x86_64-linux-gnu \
		/python/lib/x86_64-linux-gnu/ld-linux-x86-64.so.2 /python/usr/bin/python3 \
		objpool-advise --json --seconds 1000 >advice 2>progress &
	advisor=$!
	await grep -q sampling progress || cat progress
	work
	nap 6
	kill -INT $advisor
	wait $advisor
	while IFS= read -r line; do say "advice $line"; done <advice
}

# Debian's programs find their loader and their libraries here.
ln -s "$PWD" /lib64
export LD_LIBRARY_PATH="$PWD"
mkfifo silence

# shellcheck source=/dev/null
. "./client-$CLIENT.sh"
for module in $BEFORE; do
	insert "$module"
done
if [ -n "$ADVISE" ]; then
	head -c 1 /dev/random >/dev/null
	foresee
	return
fi
insert objpool
insert objpool_dropin

if [ -n "$ROUNDS" ]; then
	COUNTED=tasks
	! grep -q idle_sleeptime /proc/timer_list || COUNTED="tasks and interrupts"
	say "counted $COUNTED"
	# Wait for the generator's seed. Until then, shuffling each new slab costs a hash.
	head -c 1 /dev/random >/dev/null
	sleep 30	# the boot's last threads would be counted
	for _ in $(seq "$ROUNDS"); do
		for side in $SIDES; do
			if [ "$side" = slab ]; then measure slab slab-; else measure objpool ""; fi
		done
	done
else
	load ""
	setup
	work
	verify
	for cache in $CACHES; do
		allocs=$(column "$cache" allocs)
		check "$cache had $allocs objects from objpool" [ "$allocs" -ge 1000 ]
	done
	if [ -n "$KMALLOCS" ]; then
		allocs=$(total allocs ^kmalloc-)
		check "kmalloc() had $allocs objects from objpool" [ "$allocs" -ge "$KMALLOCS" ]
	fi
	check "no cache has errors" [ "$(total errors)" = 0 ]
	finish
	unload
	[ -n "$STAYS" ] || check "no cache is left at unload" rows 0
fi
[ -n "$STAYS" ] || rmmod objpool_dropin objpool
