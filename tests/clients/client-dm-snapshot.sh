#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# dm-snapshot over ramdisks. Each chunk of the origin that is overwritten takes a
# pending exception from a mempool, and leaves an exception behind.

# shellcheck source=/dev/null
. ./disk.sh

export CACHES="dm_exception dm_snap_pending_exception"

snapshot() {
	dmsetup create snap --table "0 $SECTORS snapshot /dev/ram0 /dev/ram1 P 8"
}

setup() {
	make_contents
	dd if=old of=/dev/ram0 bs=64k conv=fsync status=none
	dd if=/dev/zero of=/dev/ram1 bs=4k count=1 conv=fsync status=none
	dmsetup create origin --table "0 $SECTORS snapshot-origin /dev/ram0"
	snapshot
}

work() {
	dd if=new of=/dev/dm-0 bs=64k conv=fsync status=none
}

verify() {
	check "the origin has the new data" holds /dev/dm-0 new
	check "the snapshot has the old data" holds /dev/dm-1 old
	check "each chunk took one exception" [ "$(column dm_exception allocs)" = "$BLOCKS" ]
	check "the mempool keeps its reserve" \
		[ "$(column dm_snap_pending_exception active)" -ge 256 ]

	dmsetup remove snap
	for cache in $CACHES; do
		check "removing the snapshot empties $cache" [ "$(column "$cache" active)" = 0 ]
	done
	snapshot
	check "the snapshot has the old data when loaded again" holds /dev/dm-1 old
}

finish() {
	dmsetup remove snap
	dmsetup remove origin
}
