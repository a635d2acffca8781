#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# nf_conntrack on the guest's loopback. pktgen's packets are first seen on their
# way in, so their entries are allocated in softirq. Each CPU sends its own flows.

export CACHES=nf_conntrack
export PARAMETERS=nf_conntrack.enable_hooks=1
CPUS=$(nproc)
FLOWS=4000
EACH=$((FLOWS / CPUS))
SYSCTL=/proc/sys/net/netfilter
sent=0

# send PACKETS: that many to every flow
send() {
	for cpu in $(seq 0 $((CPUS - 1))); do
		echo "count $(($1 * EACH))" >"/proc/net/pktgen/lo@$cpu"
	done
	echo start >/proc/net/pktgen/pgctrl
	sent=$((sent + $1 * FLOWS))
}

# Packets may still be queued for ksoftirqd. Each ends at UDP, which has no port for it.
await_packets() {
	for _ in $(seq 60); do
		[ "$(awk '/^Udp: [0-9]/ { print $3 }' /proc/net/snmp)" -lt $sent ] || break
		sleep 1
	done
}

# tracked PACKETS: every flow is there once, with that many packets, and no other is
tracked() {
	await_packets
	seq 10000 $((10000 + FLOWS - 1)) | sed "s/.*/dport=& packets=$1/" >expected
	awk '{ print $9, $10 }' /proc/net/nf_conntrack | sort | cmp -s - expected
}

counted() {
	await_packets
	[ "$(cat $SYSCTL/nf_conntrack_count) $(column nf_conntrack active)" = "$1 $1" ]
}

setup() {
	ip link set lo up
	echo $((10 * FLOWS)) >/proc/sys/net/core/netdev_max_backlog	# so that none is dropped
	echo 1 >/proc/sys/net/ipv4/conf/lo/route_localnet
	echo 1 >/proc/sys/net/ipv4/conf/lo/accept_local
	echo 1 >$SYSCTL/nf_conntrack_acct
	echo 3600 >$SYSCTL/nf_conntrack_udp_timeout
	for cpu in $(seq 0 $((CPUS - 1))); do
		echo rem_device_all >"/proc/net/pktgen/kpktgend_$cpu"
		echo "add_device lo@$cpu" >"/proc/net/pktgen/kpktgend_$cpu"
		first=$((10000 + cpu * EACH))
		# The range leaves out udp_dst_max.
		for option in "src_min 127.0.0.1" "dst 127.0.0.1" "udp_dst_min $first" \
			"udp_dst_max $((first + EACH))"; do
			echo "$option" >"/proc/net/pktgen/lo@$cpu"
		done
	done
}

work() {
	send 1
}

verify() {
	check "$FLOWS flows are $FLOWS objects" counted $FLOWS
	send 2
	check "each flow has its 3 packets" tracked 3

	# A packet renews the time-out, and reading the table drops what has expired.
	echo 1 >$SYSCTL/nf_conntrack_udp_timeout
	send 1
	await_packets
	sleep 2
	cat /proc/net/nf_conntrack >/dev/null
	check "expired flows leave no object" counted 0

	echo 3600 >$SYSCTL/nf_conntrack_udp_timeout
	send 2
	check "the objects serve $FLOWS new flows" counted $FLOWS
	check "each new flow has its 2 packets" tracked 2
}

# The flows stay, for the unload to free.
finish() {
	:
}
