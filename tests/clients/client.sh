#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make clients, and with ROUNDS make bench-clients
#
# $MODULES are built with the drop-in header, but for $PLAIN, and slab-<module>
# without it. They need $BEFORE, which are Debian's. client-$CLIENT.sh gives:
#   CACHES      the caches that must move to objpool
#   PARAMETERS  those of any module, each as module.name=value
#   setup       runs once the modules are loaded
#   work        the workload, which is what is measured
#   verify      checks its outcome, and may go on to more
#   finish      lets go of the modules

# insert MODULE [PREFIX]
insert() {
	file=$2$1.ko
	module=$1
	set --
	for parameter in $PARAMETERS; do
		[ "${parameter%%.*}" != "$module" ] || set -- "$@" "${parameter#*.}"
	done
	insmod "$file" "$@"
}

load() {
	for module in $MODULES; do
		insert "$module" "$1"
	done
}

unload() {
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

allocations() {
	for cache in $CACHES; do
		column "$cache" allocs || echo 0
	done | awk '{ sum += $1 } END { print sum }'
}

measure() {
	load "$2"
	setup
	sleep 1
	earlier=$(allocations)
	start=$(busy)
	work
	nap 1	# for what it left to RCU and to workers
	say "cost $1 $(($(busy) - start)) $(($(allocations) - earlier))"
	finish
	unload
}

# Debian's programs find their loader and their libraries here.
ln -s "$PWD" /lib64
export LD_LIBRARY_PATH="$PWD"
mkfifo silence

# shellcheck source=/dev/null
. "./client-$CLIENT.sh"
for module in objpool objpool_dropin $BEFORE; do
	insert "$module"
done

if [ -n "$ROUNDS" ]; then
	COUNTED=tasks
	! grep -q idle_sleeptime /proc/timer_list || COUNTED="tasks and interrupts"
	say "counted $COUNTED"
	# Wait for the generator's seed. Until then, shuffling each new slab costs a hash.
	head -c 1 /dev/random >/dev/null
	sleep 30	# the boot's last threads would be counted
	for _ in $(seq "$ROUNDS"); do
		measure slab slab-
		measure objpool ""
	done
else
	load ""
	setup
	work
	verify
	for cache in $CACHES; do
		allocs=$(column "$cache" allocs)
		check "$cache had $allocs objects from objpool" [ "$allocs" -ge 1000 ]
		check "$cache has no errors" [ "$(column "$cache" errors)" = 0 ]
	done
	finish
	unload
	check "no cache is left at unload" rows 0
fi
rmmod objpool_dropin objpool
