#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# For clients that are block devices, over ramdisks.

BLOCKS=3000	# of 4 KiB
export SECTORS=$((BLOCKS * 8))

# Makes the files old and new, with that many random blocks each.
make_contents() {
	for content in old new; do
		[ -e $content ] || dd if=/dev/urandom of=$content bs=4k count=$BLOCKS status=none
	done
}

# fill DEVICE FILE: with one request for each block
fill() {
	dd if="$2" of="$1" bs=4k oflag=direct conv=fsync status=none
}

# holds DEVICE FILE
holds() {
	dd if="$1" bs=4k count=$BLOCKS iflag=direct status=none | cmp -s - "$2"
}

dmsetup() {
	./dmsetup --noudevsync "$@"
}
