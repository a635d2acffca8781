#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make test-faults: KMSAN knows which bytes of our objects have a value

# shellcheck source=tests/faults/puppet.sh
. ./puppet.sh
load

# reported COMMAND: KMSAN blames the branch in decide(), and nothing else
reported() {
	say "expect reports"
	listen pull "$1"
	say "expect none"
	logged 1 "BUG: KMSAN: [a-z-]* in decide" && logged 1 "BUG:|WARNING:"
}

silent() {
	listen "$@" && logged 0 .
}

for options in size=64 flags=$DEBUG reserve=4 limit=1000; do
	cache session "$options"
	check "correct use raises no report ($options)" silent works
	check "a recycled object has no value ($options)" reported read-recycled
	check "nor has a freed one ($options)" reported read-freed
	check "a zeroed one has ($options)" silent pull read-zeroed
	check "shrink raises no report ($options)" silent pull shrink
done

for options in constructed=1 flags=2 "constructed=1 flags=$DEBUG"; do
	# shellcheck disable=SC2086 # several words
	cache kept $options
	check "correct use raises no report ($options)" silent works
	check "a recycled object keeps its value ($options)" silent pull read-recycled
done
rmmod objpool_puppet objpool
