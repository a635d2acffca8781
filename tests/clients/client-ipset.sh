#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# ipset gains and loses the addresses of a hash. Its buckets come from kmalloc(), and each
# that grows or shrinks is replaced, and freed by RCU.

export KMALLOCS=1000
ADDRESSES=20000

# addresses STEP: every one, or every second
addresses() {
	seq 0 "$1" $((ADDRESSES - 1)) | awk '{ print "10.0." int($1 / 256) "." $1 % 256 }'
}

# commands add|del STEP
commands() {
	addresses "$2" | sed "s/^/$1 hosts /"
}

listed() {
	addresses 1 | awk 'NR % 2 == 0' | sort >expected
	./ipset save hosts | awk '$1 == "add" { print $3 }' | sort | cmp -s - expected
}

setup() {
	./ipset create hosts hash:ip
	commands add 1 >adding
	commands del 1 >deleting
}

work() {
	./ipset restore <adding
	./ipset restore <deleting
}

verify() {
	./ipset restore <adding
	commands del 2 | ./ipset restore
	check "the set has the addresses that are left" listed
	check "it finds one of them" quietly ./ipset test hosts 10.0.0.1
	check "... and no other" not ./ipset -q test hosts 10.0.0.2
}

# The set holds its module until a grace period after this.
finish() {
	./ipset destroy hosts
	await grep -qx 0 /sys/module/ip_set_hash_ip/refcnt
}
