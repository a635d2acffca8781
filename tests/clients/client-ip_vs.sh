#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# ip_vs spreads UDP flows over two servers. A flow's first packet makes a
# connection in softirq, a timer ends it, and RCU frees it.

# shellcheck source=/dev/null
. ./director.sh

HALF=$((FLOWS / 2))

each_flow_once() {
	ports | xargs printf '%04X\n' >expected
	cut -d' ' -f1 "$1" | cmp -s - expected
}

setup() {
	serve
	./ipvsadm --set 0 0 1
}

work() {
	waves send
}

verify() {
	verify_waves
	check "each server had half of every wave" forwarded $((WAVES * HALF)) $((WAVES * HALF))

	./ipvsadm --set 0 0 3600
	send
	connections >first
	check "each flow has one connection" each_flow_once first
	check "$FLOWS connections are $FLOWS objects" active ip_vs_conn "$FLOWS"

	retire_second
	send
	connections >second
	check "each connection keeps its server" cmp -s first second
	check "their packets follow them" forwarded "$FLOWS" "$FLOWS"
}

finish() {
	stop_serving
}
