#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make test-faults: whose cgroup pays for the objects of the slab store

# shellcheck source=tests/faults/puppet.sh
. ./puppet.sh
load

make_groups first second

# The limit is 6 MiB. The reserve, of 16 KiB, is charged to whoever makes the cache.
for way in "store=charged accounted=0" "store=slab accounted=1"; do
	# shellcheck disable=SC2086 # two words
	cache bills size=2048 reserve=8 limit=3072 $way
	check "a cgroup allocates ($way)" within first pull alloc 2048
	check "... and pays for each object" pays first 4
	check "... another is stopped at the limit" not within second pull alloc 1025
	check "... exactly" figure bills active 3072
	check "... and pays for its own" pays second 2
	check "... and not the first" pays first 4
	pull free
	check "... a free ends the charge" pays first 0
	check "... for both" pays second 0

	within second pull alloc 2048
	check "... so no object is reused at another's cost" pays second 4
	pull free
	pull shrink
	echo 1 >"$(echo "$details"/bills-*)/fail_grow"
	check "... the reserve holds when slab has nothing" within first pull alloc 8
	check "... and is all there is" not within first pull alloc 1
	echo 0 >"$(echo "$details"/bills-*)/fail_grow"
	check "... and the cache works on" works
	check "... without an error" figure bills errors 0
done

cache bills size=2048 store=slab
within first pull alloc 2048
check "nobody pays unless the kmem_cache or the call asks for it" pays first 0
pull free
listen rmmod objpool_puppet
check "the kmem_cache gets everything back" logged 0 .
rmmod objpool
