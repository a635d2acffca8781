#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# dm-thin gives a block to each first write, and another to each that a snapshot shares.
# Each such write has a cell and a mapping, from mempools.

# shellcheck source=/dev/null
. ./disk.sh

export CACHES="dm_bio_prison_cell"
export PARAMETERS=brd.rd_size=$((64 << 10))

# thin NAME NUMBER
thin() {
	dmsetup create "$1" --table "0 $SECTORS thin /dev/dm-0 $2"
}

setup() {
	make_contents
	dd if=/dev/zero of=/dev/ram0 bs=4k count=1 conv=fsync status=none
	dmsetup create pool --table "0 131072 thin-pool /dev/ram0 /dev/ram1 128 0"
	dmsetup message pool 0 "create_thin 0"
	thin origin 0
}

work() {
	fill /dev/dm-1 old
	dmsetup suspend origin
	dmsetup message pool 0 "create_snap 1 0"
	dmsetup resume origin
	thin snap 1
	fill /dev/dm-1 new
}

verify() {
	check "the origin has the new data" holds /dev/dm-1 new
	check "the snapshot has the old data" holds /dev/dm-2 old
}

finish() {
	for device in snap origin pool; do
		dmsetup remove $device
	done
}
