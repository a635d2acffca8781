#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make clients, and with ROUNDS make bench-clients
#
# $MODULES are built with the drop-in header, and slab-<module> without it. They
# need $BEFORE, which are Debian's. client-$CLIENT.sh gives:
#   CACHES   the caches that must move to objpool
#   setup    runs once the modules are loaded
#   work     the workload, which is what is measured
#   verify   checks its outcome, and may go on to more
#   finish   lets go of the modules

load() {
	for module in $MODULES; do
		insmod "$1$module.ko" ${PARAMETERS:+"$PARAMETERS"}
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

# The time that the CPU has not been idle. Under -icount that is instructions.
busy() {
	awk '$1 == "cpu0" { print $8 }' /proc/schedstat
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
	say "cost $1 $(($(busy) - start)) $(($(allocations) - earlier))"
	finish
	unload
}

# shellcheck source=/dev/null
. "./client-$CLIENT.sh"
for module in objpool objpool_dropin $BEFORE; do
	insmod "$module.ko"
done

if [ -n "$ROUNDS" ]; then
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
	check "no object is left at unload" not logged '^objpool: .* live object'
	check "no cache is left at unload" rows 0
fi
rmmod objpool_dropin objpool
