#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# nf_tables gains and loses the elements of a set. Each change has a transaction from
# kmalloc(). The elements themselves are charged to a cgroup, and so are slab's.

# shellcheck source=/dev/null
. ./packets.sh

export KMALLOCS=1000

# elements add|delete STEP: of the flows' source ports, every one or every second
elements() {
	echo "$1 element ip filter open { $(ports | awk "NR % $2 == 0" | tr '\n' ,) }"
}

listed() {
	ports | awk 'NR % 2' >expected
	./nft list set ip filter open | grep -o '[0-9]\{5\}' | sort | cmp -s - expected
}

setup() {
	plug
	./nft -f - <<-END
		table ip filter {
			set open { type inet_service; }
			chain pass {
				type filter hook forward priority 0; policy drop;
				udp sport @open accept
			}
		}
	END
	elements add 1 >adding
	elements delete 1 >deleting
}

work() {
	for _ in 1 2 3; do
		./nft -f adding
		./nft -f deleting
	done
}

verify() {
	senders "$CPUS" 10.0.1.2
	send
	check "no packet passes an empty set" forwarded 0 0
	./nft -f adding
	send
	check "each packet passes by its element" forwarded "$FLOWS" 0
	elements delete 2 >half
	./nft -f half
	send
	check "half of the elements pass half" forwarded $((FLOWS / 2)) 0
	check "the set lists those that are left" listed
}

finish() {
	./nft flush ruleset
	unplug
}
