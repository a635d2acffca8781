#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# For clients that are file systems, on a ramdisk. Each gives:
#   format DEVICE   makes the file system
#   fsck DEVICE     checks it, and changes nothing
# and may set OPTIONS, for the mounts that follow.

export PARAMETERS=brd.rd_size=$((300 * 1024))	# the least that mkfs.xfs takes
DISK=/dev/ram0
RECORDS=16384	# as in records.c
DIRECTORIES=20
FILES=100	# in each

# An archive of files of up to 6 KiB, and the sums of those that prune() leaves.
make_archive() {
	mkdir model
	for directory in $(seq $DIRECTORIES); do
		echo "model/$directory"
	done | xargs mkdir
	awk -v directories=$DIRECTORIES -v files=$FILES 'BEGIN {
		for (directory = 1; directory <= directories; directory++)
			for (file = 1; file <= files; file++) {
				name = "model/" directory "/" file (file % 2 ? ".keep" : ".drop")
				for (line = 0; line <= file % 13; line++)
					printf "%490s %d\n", name, line >name
				close(name)
			}
	}'
	tar -C model -cf archive.tar .
	prune model
	sums model >expected
}

prune() {
	find "$1" -name '*.drop' -exec rm {} +
}

sums() {
	(cd "$1" && find . -type f -exec md5sum {} + | sort)
}

# unpack DIRECTORY: write the archive's files to the disk, and delete every other one
unpack() {
	mkdir "$1"
	tar -C "$1" -xf archive.tar
	sync
	prune "$1"
	sync
}

unpacked() {
	sums "$1" | cmp -s - expected
}

attach() {
	mount -t "$CLIENT" -o "${OPTIONS:-rw}" $DISK /mnt
}

# After this, what is read comes from the disk.
remount() {
	umount /mnt
	attach
}

start() {
	if [ ! -d /mnt ]; then
		mkdir /mnt
		make_archive
	fi
	quietly format $DISK
	attach
}

# Two tasks unpack and two overwrite, while the file system's shrinkers are called.
crowd() {
	tasks=
	for task in 1 2; do
		unpack /mnt/tree$task &
		tasks="$tasks $!"
		./records write /mnt/records$task 0 $((RECORDS + task * 5000)) &
		tasks="$tasks $!"
	done
	for _ in 1 2 3; do
		sleep 1
		echo 3 >/proc/sys/vm/drop_caches
	done
	for task in $tasks; do
		wait "$task"
	done
	remount
	for task in 1 2; do
		check "tree $task of a crowd is intact" unpacked /mnt/tree$task
		check "records $task of a crowd are intact" \
			./records check /mnt/records$task $((RECORDS + task * 5000))
	done
}

# The last step of verify().
inspect() {
	umount /mnt
	for cache in $CACHES; do
		check "unmounting empties $cache" await active "$cache" 0
	done
	check "its own fsck finds nothing wrong" quietly fsck $DISK
	attach
}

# The usual workload: small files. A client may define any of these three anew.
setup() {
	start
}

work() {
	unpack /mnt/tree
}

verify() {
	remount
	check "the files that are left are intact" unpacked /mnt/tree
	crowd
	inspect
}

finish() {
	umount /mnt
}
