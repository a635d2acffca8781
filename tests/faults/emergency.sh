#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make test-faults: who gets the machine's emergency reserves when memory has run out

# shellcheck source=tests/faults/puppet.sh
. ./puppet.sh
load

for options in align=0 limit=700 limit=100000 constructed=1 flags=$DEBUG; do
	for caller in 1:__GFP_MEMALLOC 2:PF_MEMALLOC; do
		cache swap size=256 "$options"
		listen pull emergency "${caller%:*}"
		check "${caller#*:} gets them ($options)" logged 1 "entitled to 300 of 300, some "
		check "... and no other caller does" logged 1 "; 0 strayed"
		check "... and the cache works on" works
	done
done

# The reserves do not have 300 whole pages.
for store in slab pages; do
	for caller in 1:__GFP_MEMALLOC 2:PF_MEMALLOC; do
		cache swap size=256 store=$store
		listen pull emergency "${caller%:*}"
		check "${caller#*:} gets them from the $store store" logged 1 " of 300, some "
		check "... and no other caller does" logged 1 "; 0 strayed"
		check "... and the cache works on" works
	done
done

cache swap size=256 reserve=8
listen pull emergency 1
check "a cache with a reserve leaves them alone" logged 1 "none from the reserves; 0 strayed"
pull destroy
check "their pages go back" no_pages_held
rmmod objpool_puppet objpool
