#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# For clients that forward packets. pktgen's UDP flows arrive on the dummy device
# in0, each CPU's from source ports of its own, and may leave by out1 or out2.

CPUS=$(nproc)
export CPUS
FLOWS=10000
FIRST_PORT=10000
# How often a workload makes all its flows and lets them go. The first time is counted too.
export WAVES=10

# generator OPTION: for every CPU
generator() {
	for device in /proc/net/pktgen/in0@*; do
		echo "$1" >"$device"
	done
}

# senders COUNT DESTINATION: that many CPUs share the flows
senders() {
	each=$((FLOWS / $1))
	for cpu in $(seq 0 $(($1 - 1))); do
		first=$((FIRST_PORT + cpu * each))
		echo rem_device_all >"/proc/net/pktgen/kpktgend_$cpu"
		echo "add_device in0@$cpu" >"/proc/net/pktgen/kpktgend_$cpu"
		echo "udp_src_min $first" >"/proc/net/pktgen/in0@$cpu"
		echo "udp_src_max $((first + each))" >"/proc/net/pktgen/in0@$cpu"	# left out
	done
	for option in "xmit_mode netif_receive" "flag !SHARED" "count $each" "src_min 10.0.0.2" \
		"dst $2" "dst_mac $(cat /sys/class/net/in0/address)"; do
		generator "$option"
	done
}

plug() {
	echo 1 >/proc/sys/net/ipv6/conf/default/disable_ipv6	# which would send packets too
	echo 1 >/proc/sys/net/ipv4/ip_forward
	for device in in0 out1 out2; do
		ip link add $device type dummy
		ip address add "10.0.${device##*[a-z]}.1/24" dev $device
		ip link set $device up
	done
}

unplug() {
	for device in in0 out1 out2; do
		ip link delete $device
	done
}

# One packet of every flow. They have been dealt with when this returns.
send() {
	echo start >/proc/net/pktgen/pgctrl
}

# forwarded BY_OUT1 BY_OUT2: so many packets have left since the last call
forwarded() {
	earlier1=${total1:-0} earlier2=${total2:-0}
	read -r total1 </sys/class/net/out1/statistics/tx_packets
	read -r total2 </sys/class/net/out2/statistics/tx_packets
	[ "$((total1 - earlier1)) $((total2 - earlier2))" = "$1 $2" ]
}

# The flows' source ports.
ports() {
	seq $FIRST_PORT $((FIRST_PORT + FLOWS - 1))
}
