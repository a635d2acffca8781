#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# ext4 takes 2,000 small files and loses half of them, with jbd2 for its journal.
# The two share a cache: jbd2 makes jbd2_inode, and ext4 allocates from it. Either
# may be $PLAIN, as Debian ships it.

# shellcheck source=/dev/null
. ./filesystem.sh

case $(uname -r) in
6.1.*) EXTENTS=ext4_extent_status ;;
*) EXTENTS=extent_status ;;
esac
OF_EXT4="$EXTENTS ext4_allocation_context ext4_io_end"
OF_JBD2="jbd2_journal_handle jbd2_journal_head"
case $PLAIN in
ext4) CACHES=$OF_JBD2 ON_SLAB=$OF_EXT4 ;;
jbd2) CACHES=$OF_EXT4 ON_SLAB="$OF_JBD2 jbd2_inode" ;;
*) CACHES="$OF_EXT4 $OF_JBD2 jbd2_inode" ON_SLAB= ;;
esac
export CACHES

format() {
	./mke2fs -F -t ext4 -b 4096 -i 16384 -O metadata_csum -E nodiscard,lazy_itable_init=0 "$1"
}

fsck() {
	./e2fsck -f -n "$1"
}

verify() {
	for cache in $ON_SLAB; do
		check "plain $PLAIN keeps $cache on slab" not column "$cache" allocs
	done
	export OPTIONS=data=journal	# so that the crowd's every block passes through jbd2
	remount
	check "the files that are left are intact" unpacked /mnt/tree
	crowd
	inspect
}
