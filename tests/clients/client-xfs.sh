#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# xfs takes 2,000 small files and loses half of them. Each step is a transaction,
# with a ticket for the log and an item for each buffer that it changes.

# shellcheck source=/dev/null
. ./filesystem.sh

export KMALLOCS=1000
export CACHES="xfs_trans xfs_log_ticket xfs_buf_item xfs_ili xfs_bnobt_cur xfs_inobt_cur"

format() {
	./mkfs.xfs -f -K "$1"
}

fsck() {
	./xfs_repair -n "$1"
}
