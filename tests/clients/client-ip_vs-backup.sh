#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# ip_vs as a backup director, which copies its master's connections and forwards
# nothing until it takes over. A thread makes them, a timer ends them, and RCU frees them.

# shellcheck source=/dev/null
. ./director.sh

HALF=$((FLOWS / 2))

# announce SECONDS
announce() {
	./master "$FIRST_PORT" "$FLOWS" "$1"
}

as_announced() {
	ports | awk '{ printf "%04X 0A000%d02\n", $1, 1 + $1 % 2 }' >expected
	connections | cmp -s - expected
}

setup() {
	serve
	ip link set lo up
	# Room for a whole wave, so that no message is dropped.
	echo $((4 << 20)) >/proc/sys/net/core/rmem_default
	./ipvsadm --start-daemon backup --mcast-interface lo
}

work() {
	waves announce 1
}

verify() {
	verify_waves
	announce 3600
	check "$FLOWS connections are $FLOWS objects" await active ip_vs_conn "$FLOWS"
	check "each has the server that the master gave it" as_announced

	retire_second
	send
	check "after a takeover their packets follow them" forwarded $HALF $HALF
}

finish() {
	./ipvsadm --stop-daemon backup
	stop_serving
}
