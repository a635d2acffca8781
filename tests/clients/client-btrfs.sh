#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# btrfs takes overwrites of 512 bytes all over a file of 8 MiB, and then an fsync.
# Each locks and marks its range, which splits and merges extent states.

# shellcheck source=/dev/null
. ./filesystem.sh

export KMALLOCS=1000
export CACHES="btrfs_extent_state btrfs_extent_map btrfs_path btrfs_ordered_extent
	btrfs_trans_handle btrfs_delayed_ref_head"
# A small disk has no room for what btrfs reserves, so it would write back all the time.
export PARAMETERS=brd.rd_size=$((16 << 20))
WRITES=$((RECORDS + 50000))

format() {
	./mkfs.btrfs --force --nodiscard "$1"
}

fsck() {
	./btrfs check --readonly --check-data-csum "$1"
}

setup() {
	start
	./records write /mnt/records 0 "$RECORDS"
	sync
}

work() {
	./records write /mnt/records "$RECORDS" $WRITES
}

verify() {
	remount
	check "each record is the last that was written" ./records check /mnt/records $WRITES

	quietly ./btrfs subvolume snapshot -r /mnt /mnt/snapshot
	./records write /mnt/records $WRITES $((WRITES + 1000))
	crowd
	check "the file has the new records" ./records check /mnt/records $((WRITES + 1000))
	check "its snapshot has the old" ./records check /mnt/snapshot/records $WRITES
	inspect
}
