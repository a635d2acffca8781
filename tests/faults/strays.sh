#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make test-faults: objpool's own pages in the hands of code that expects slab's

# shellcheck source=tests/faults/puppet.sh
. ./puppet.sh
load

for size in 64 3000 100000; do
	cache sent size=$size
	check "sendpage_ok() is false of $size bytes" pull is-copied 20
done

# The counts of the CPUs are folded in first.
unreclaimable_kib() {
	cat /proc/sys/vm/stat_refresh
	awk '$1 == "SUnreclaim:" { print $2 }' /proc/meminfo
}

# Since 6.15 the kernel warns, once, and leaves the page alone.
is_reported() {
	grep -q "Not a kmalloc allocation" /tmp/kfree.log ||
		logged 1 "^objpool: ported: kfree.* was called on 1 of the objects"
}

say "expect reports"
: >/tmp/kfree.log
for way in 1:kfree 2:kfree_rcu; do
	for ending in destroy "reset shrink"; do
		cache ported size=256
		check "${way#*:}() harms no other object" listen pull stray-kfree "${way%:*}"
		cat /tmp/log >>/tmp/kfree.log
		check "... the cache works on" works
		listen sh -c "for step in $ending; do echo \$step >$puppet/do; done"
		check "... and it is reported by $ending" is_reported
	done
done

cache large size=1048576
before=$(unreclaimable_kib)
for _ in 1 2 3 4; do pull stray-kfree; done
pull reset
pull shrink
say "expect none"
check "Slab in meminfo is right afterwards" [ $((before - $(unreclaimable_kib))) -lt 1024 ]
check "... and the pages have gone back" figure large pages 0
