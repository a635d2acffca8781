#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make test-faults: objects in hot-added memory, for which arm64 does not raise high_memory

# shellcheck source=tests/faults/puppet.sh
. ./puppet.sh
load

echo online_kernel >/sys/devices/system/memory/auto_online_blocks
pull add-rest 512

for store in none slab pages; do
	cache "added-$store" store=$store size=4096 limit=500
	check "$store: objects come from the added memory" pull alloc-added 500
	check "... their frees are not refused" listen pull free
	check "... or reported" logged 0 .
	check "... and the limit has room again" works
done
