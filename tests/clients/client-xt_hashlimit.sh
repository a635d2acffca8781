#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# xt_hashlimit limits each UDP flow that is forwarded. A flow's first packet makes
# an entry in softirq, a worker ends it, and RCU frees it.

# shellcheck source=/dev/null
. ./packets.sh

export CACHES=xt_hashlimit
export XTABLES_LIBDIR="$PWD" XTABLES_LOCKFILE=/tmp/xtables.lock
TABLES=/proc/net/ipt_hashlimit

iptables() {
	./iptables-legacy --table raw "$@"
}

# limit NAME PACKETS MILLISECONDS: drop what a flow sends beyond PACKETS, until it has been
# silent for that long
limit() {
	iptables --flush
	iptables --append PREROUTING --protocol 17 --jump DROP --match hashlimit \
		--hashlimit-name "$1" --hashlimit-mode srcip,srcport --hashlimit-above 1/hour \
		--hashlimit-burst "$2" --hashlimit-htable-expire "$3" \
		--hashlimit-htable-gcinterval 500
}

no_entries() {
	! read -r _ <"$TABLES/$1"
}

each_flow_once() {
	ports | sed 's/.*/10.0.0.2:&->0.0.0.0:0/' >expected
	awk '{ print $2 }' "$TABLES/$1" | sort | cmp -s - expected
}

setup() {
	plug
	senders "$CPUS" 10.0.1.2
	limit brief 1 500
}

work() {
	for _ in $(seq "$WAVES"); do
		send
		nap 0.6
		await no_entries brief
	done
}

verify() {
	check "a flow passes again once it has expired" forwarded $((WAVES * FLOWS)) 0
	check "each packet made an entry" [ "$(column xt_hashlimit allocs)" = $((WAVES * FLOWS)) ]
	check "expired entries leave no object" await active xt_hashlimit 0

	limit lasting 2 3600000
	send
	check "each flow has one entry" each_flow_once lasting
	check "$FLOWS entries are $FLOWS objects" active xt_hashlimit "$FLOWS"
	send
	check "each flow's first two packets pass" forwarded $((2 * FLOWS)) 0
	send
	check "each flow's third is dropped" forwarded 0 0
}

finish() {
	iptables --flush
	unplug
}
