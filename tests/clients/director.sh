#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# For the two workloads of ip_vs: a UDP service with two servers.

# shellcheck source=/dev/null
. ./packets.sh

export CACHES=ip_vs_conn
SERVICE=10.0.0.1:9

no_connections() {
	! { read -r _ && read -r _; } </proc/net/ip_vs_conn
}

# Each connection's source port and server.
connections() {
	awk 'NR > 1 && $2 $4 $5 == "0A0000020A0000010009" { print $3, $6 }' /proc/net/ip_vs_conn |
		sort
}

serve() {
	plug
	senders "$CPUS" ${SERVICE%:*}
	./ipvsadm --add-service --udp-service $SERVICE --scheduler rr
	for server in 10.0.1.2 10.0.2.2; do
		./ipvsadm --add-server --udp-service $SERVICE --real-server $server
	done
}

# waves COMMAND...: it makes connections that last for a second
waves() {
	for _ in $(seq "$WAVES"); do
		"$@"
		nap 1.1
		await no_connections
	done
}

verify_waves() {
	check "each flow of each wave had a connection" \
		[ "$(column ip_vs_conn allocs)" = $((WAVES * FLOWS)) ]
	check "expired connections leave no object" await active ip_vs_conn 0
}

# From now on, only connections that exist lead to the second server.
retire_second() {
	./ipvsadm --edit-server --udp-service $SERVICE --real-server 10.0.2.2 --weight 0
}

# The connections stay, for the unload to free.
stop_serving() {
	./ipvsadm --clear
	unplug
}
