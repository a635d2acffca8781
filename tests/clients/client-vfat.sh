#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# vfat on a ramdisk, inside a cgroup. fat_cache holds the extents of files, so
# the files are written in turns, to be in many pieces.

export CACHES=fat_cache
FILES=400
PIECES=6
CGROUP=/sys/fs/cgroup/fat

# Appends to the files, here or on the disk, without starting a process.
fill() {
	for piece in $(seq $PIECES); do
		for file in $(seq $FILES); do
			printf "%2500s" "piece $piece of $file" >>"$1/A long name $file"
		done
	done
}

sums() {
	(cd "$1" && md5sum -- *)
}

intact() {
	sums /mnt | cmp -s - expected
}

charged() {
	awk '$1 == "slab_reclaimable" { print $2 }' $CGROUP/memory.stat
}

setup() {
	if [ ! -d $CGROUP ]; then
		mkdir /mnt model
		fill model
		sums model >expected
		mount -t cgroup2 cgroup /sys/fs/cgroup
		echo +memory >/sys/fs/cgroup/cgroup.subtree_control
		mkdir $CGROUP
		echo 0 >$CGROUP/cgroup.procs
	fi
	mkdosfs /dev/ram0 >/dev/null
	mount -t vfat /dev/ram0 /mnt
}

work() {
	fill /mnt
	sync
	echo 3 >/proc/sys/vm/drop_caches
	intact
}

verify() {
	check "the inode cache stays on slab, and says why" \
		logged '^objpool_dropin: fat_inode_cache stays on slab: it is charged'
	umount /mnt
	check "unmounting frees every extent" [ "$(column fat_cache active)" = 0 ]

	# Read-only, because 7.3 does not reclaim the inodes of files that it has just made.
	mount -t vfat -o ro /dev/ram0 /mnt
	check "$FILES files are intact after a remount" intact
	check "the files' extents are in objpool" [ "$(column fat_cache active)" -ge $FILES ]

	# Without the page cache, what is charged is inodes and the much smaller dentries.
	echo 1 >/proc/sys/vm/drop_caches
	sleep 1
	inodes=$((FILES * $(cat /sys/kernel/slab/fat_inode_cache/object_size)))
	check "the inodes are charged to the cgroup" [ "$(charged)" -ge $inodes ]

	# Recently used dentries and inodes outlast a pass, and an inode goes by RCU.
	for _ in 1 2 3 4; do
		echo 3 >/proc/sys/vm/drop_caches
		sleep 1
	done
	# The root directory stays, and an inode has up to 8.
	check "drop_caches frees the files' extents" [ "$(column fat_cache active)" -le 8 ]
	check "drop_caches returns the charge" [ "$(charged)" -lt $inodes ]
	check "$FILES files are intact after drop_caches" intact
}

finish() {
	umount /mnt
}
