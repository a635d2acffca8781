#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make test-faults: KASAN sees our objects. Its first report turns lockdep off.

# shellcheck source=tests/faults/puppet.sh
. ./puppet.sh
load

# reported KIND COMMAND...: KASAN blames the store in scribble(), and nothing else goes wrong
reported() {
	kind=$1
	shift
	say "expect reports"
	listen pull "$@"
	say "expect none"
	logged 1 "BUG: KASAN: $kind in scribble" && logged 1 "BUG:|WARNING:"
}

for options in size=64 size=61 size=4096 flags=$DEBUG reserve=4 limit=1000; do
	cache session "$options"
	check "correct use raises no report ($options)" works
	check "use after free ($options)" reported use-after-free write-after-free 20
	# A neighbour on each side is live.
	pull alloc 20
	check "overrun by one byte ($options)" reported "[a-z-]*out-of-bounds" overrun
done

cache session flags=2
listen pull write-after-free 20
check "a freed TYPESAFE object may be touched" logged 0 .
rmmod objpool_puppet objpool
