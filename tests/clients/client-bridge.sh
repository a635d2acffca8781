#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# A bridge learns 10,000 addresses from the packets that it forwards, and forgets them.
# Each has an entry, which is allocated in softirq and freed by RCU.

# shellcheck source=/dev/null
. ./packets.sh

case $(uname -r) in
6.1.*) export CACHES=bridge_fdb_cache ;;
*) export CACHES=net_bridge_fdb_entry ;;
esac
ENTRY_BYTES=16	# in brforward

entries() {
	echo $(($(wc -c </sys/class/net/br0/brforward) / ENTRY_BYTES))
}

# learned COUNT: so many addresses, beside the bridge's own
learned() {
	[ $(($(entries) - own)) = "$1" ]
}

forget() {
	echo 1 >/sys/class/net/br0/bridge/flush
}

setup() {
	plug
	ip link add br0 type bridge
	echo 0 >/sys/class/net/br0/bridge/multicast_snooping	# which would send packets too
	ip link set in0 master br0
	ip link set out1 master br0
	ip link set br0 up
	own=$(entries)
	senders 1 10.0.1.2
	for option in "dst_mac 02:00:00:ff:ff:ff" "src_mac 02:00:00:00:00:00" \
		"src_mac_count $FLOWS"; do
		generator "$option"
	done
}

work() {
	for _ in $(seq "$WAVES"); do
		send
		forget
	done
}

verify() {
	check "every packet has been forwarded" forwarded $((WAVES * FLOWS)) 0
	check "forgotten addresses are gone" learned 0
	send
	check "each address is learned" learned "$FLOWS"
	send
	check "... only once" learned "$FLOWS"
}

finish() {
	ip link delete br0
	unplug
}
