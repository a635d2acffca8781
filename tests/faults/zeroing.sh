#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make test-faults: init_on_alloc and init_on_free, which the boot sets to ON_ALLOC and ON_FREE

# shellcheck source=tests/faults/puppet.sh
. ./puppet.sh
load

# holds 0|1 WHEN: objects have their old contents then, or zeroes
holds() {
	if [ "$1" = 1 ]; then pull "zero-$2" 1000; else pull "dirty-$2" 1000; fi
}

for options in size=64 size=100 reserve=16 limit=2000; do
	cache secret $options
	check "zero while free: $ON_FREE ($options)" holds "$ON_FREE" when-free
	# As on slab, what init_on_free has wiped is still zero when it is handed out.
	zero=$((ON_ALLOC | ON_FREE))
	check "zero when handed out: $zero ($options)" holds $zero when-new
done

# As on slab, poison takes the place of init_on_free.
if [ "$ON_ALLOC" = 1 ]; then
	cache secret flags=$DEBUG
	check "a debug cache hands out zeroes, not poison" holds 1 when-new
fi

for options in constructed=1 flags=2; do
	cache kept $options
	check "a ctor or TYPESAFE cache is not wiped ($options)" holds 0 when-free
	check "... nor zeroed" holds 0 when-new
done
rmmod objpool_puppet objpool
