#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# raid1 writes each block to two disks. Each request has a struct from a mempool over kmalloc().

# shellcheck source=/dev/null
. ./disk.sh

export KMALLOCS=3000
MD=/sys/block/md0/md

# An array with no superblock, set up through sysfs.
setup() {
	make_contents
	[ -e $MD ] || echo md0 >/sys/module/md_mod/parameters/new_array
	echo none >$MD/metadata_version
	echo raid1 >$MD/level
	echo 2 >$MD/raid_disks
	echo $((SECTORS / 2)) >$MD/component_size
	for disk in 0 1; do
		cat /sys/block/ram$disk/dev >$MD/new_dev
		echo $disk >$MD/dev-ram$disk/slot
	done
	echo none >$MD/resync_start
	echo active >$MD/array_state
}

work() {
	fill /dev/md0 old
	fill /dev/md0 new
}

verify() {
	check "the array has the data" holds /dev/md0 new
	for disk in 0 1; do
		check "disk $disk has the data" holds /dev/ram$disk new
	done
	echo faulty >$MD/dev-ram0/state
	fill /dev/md0 old
	check "with one disk left, the array has newer data" holds /dev/md0 old
	check "... and the other disk does not" holds /dev/ram0 new
}

finish() {
	echo clear >$MD/array_state
}
