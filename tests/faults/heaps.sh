#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make test-faults: what an administrator sees of a heap

# shellcheck source=tests/faults/puppet.sh
. ./puppet.sh
load

# directories COUNT: objpool.d has that many for classes, once the worker has had its turn
directories() {
	for _ in $(seq 200); do
		[ "$(find $details -maxdepth 1 -name 'mail-*-*' | wc -l)" != "$1" ] || return 0
		usleep 100000
	done
	return 1
}

describe mail limit=1000000
pull heap-create
check "an unused heap has no row" rows 0
check "... and no class" directories 0

pull heap-alloc 100
check "the first allocation makes its class" figure mail-104 active 1
check "... and no other" rows 1
check "... which gets its directory" directories 1
check "... with its files" grep -q "^object *104 bytes" $details/mail-104-*/info

pull heap-alloc 8192
pull heap-alloc 16384
check "large objects are in the heap's own row" figure mail active 2
check "... with their pages" figure mail pages 6
for row in mail mail-104; do
	check "$row shows the heap's limit" figure $row heap_limit 1000000
	check "... and what is used of it" [ "$(column $row heap_used)" -ge $((104 + 24576)) ]
done
check "a large object past the limit is refused" not pull heap-alloc 1000000
check "... and counted" figure mail failures 1

pull heap-free
check "freed large objects leave the row" figure mail active 0
check "... and so do their pages" figure mail pages 0
check "... and their charge" [ "$(column mail heap_used)" -lt 24576 ]
pull heap-destroy
check "a destroyed heap has no row" rows 0
check "... and no directory" directories 0

cache single limit=10
check "a cache has no heap_used" figure single heap_used 0
check "... and no heap_limit" figure single heap_limit 0
pull destroy

describe mail
pull heap-create
pull heap-alloc 200
pull heap-free
pull heap-alloc 100
pull heap-alloc 8192
listen pull heap-destroy
check "destroy reports a live object" logged 1 "^objpool: mail-104: destroyed with 1 live"
check "... and a large one" logged 1 "^objpool: mail: destroyed with 1 live large"
check "... whose class stays, dead" figure mail-104 dead 1
check "... as does the heap's own row" figure mail dead 1
check "... and no other" rows 2
listen rmmod objpool_puppet objpool
check "... until objpool unloads, in silence" logged 0 .
