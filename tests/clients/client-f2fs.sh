#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# f2fs takes 2,000 small files and loses half of them. Each has a node, with an entry
# in the table of node addresses.

# shellcheck source=/dev/null
. ./filesystem.sh

export KMALLOCS=1000
export CACHES="f2fs_nat_entry f2fs_free_nid f2fs_extent_tree"

format() {
	./mkfs.f2fs -f -t 0 "$1"
}

fsck() {
	./fsck.f2fs --dry-run -f "$1"
}
