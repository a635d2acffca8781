#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# dm-crypt encrypts each block that is written into a page from a mempool of its own.
# It has no cache, so this shows that a module loses nothing where there is nothing to gain.

# shellcheck source=/dev/null
. ./disk.sh

export KMALLOCS=1
KEY=000102030405060708090a0b0c0d0e0f

open() {
	dmsetup create secret --table "0 $SECTORS crypt aes-cbc-plain64 $KEY 0 /dev/ram0 0"
}

setup() {
	make_contents
	open
}

work() {
	fill /dev/dm-0 new
}

verify() {
	check "the disk does not have the plain text" not holds /dev/ram0 new
	dmsetup remove secret
	open
	check "the key gives it back" holds /dev/dm-0 new
}

finish() {
	dmsetup remove secret
}
