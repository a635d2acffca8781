#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# openvswitch's datapath gains and loses flows, which RCU frees. A flow has one
# object for its counts, and gets another in softirq when a second CPU uses it.

# shellcheck source=/dev/null
. ./packets.sh

export KMALLOCS=1000
export CACHES="sw_flow sw_flow_stats"
HALF=$((FLOWS / 2))

# flows add|delete COUNT: those from an even source port go to out1, the others to out2
flows() {
	./flows "$1" switch "$FIRST_PORT" "$2"
}

# listed PACKETS: every flow is there once, with its action and that many packets
listed() {
	ports | awk -v packets="$1" '{ print $1, packets, 2 + $1 % 2 }' >expected
	./ovs-dpctl dump-flows switch |
		sed 's/.*udp(src=\([0-9]*\).* packets:\([0-9]*\),.* actions:/\1 \2 /' |
		sort | cmp -s - expected
}

setup() {
	plug
	quietly ./ovs-dpctl add-dp switch in0 out1 out2
}

work() {
	for _ in $(seq "$WAVES"); do
		flows add "$FLOWS"
		flows delete "$FLOWS"
	done
}

verify() {
	for cache in $CACHES; do
		check "deleted flows leave nothing in $cache" await active "$cache" 0
	done
	senders "$CPUS" 10.0.1.2
	send
	check "no packet passes without a flow" forwarded 0 0

	flows add "$FLOWS"
	check "$FLOWS flows are $FLOWS objects" active sw_flow "$FLOWS"
	send
	check "each packet takes its flow's port" forwarded "$HALF" "$HALF"
	# Now every CPU sends every flow.
	generator "udp_src_min $FIRST_PORT"
	generator "udp_src_max $((FIRST_PORT + FLOWS))"
	generator "count $FLOWS"
	send
	check "each flow has its action, and the packets of all CPUs" listed $((1 + CPUS))
	check "further CPUs have counts of their own" \
		[ "$(column sw_flow_stats active)" -gt "$FLOWS" ]

	flows delete "$HALF"
	check "deleting half of the flows frees half" await active sw_flow "$HALF"
}

# The flows that are left go with the datapath.
finish() {
	./ovs-dpctl del-dp switch
	unplug
}
