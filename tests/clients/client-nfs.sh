#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The NFS client takes overwrites of 512 bytes all over a file of 8 MiB. Each page that is
# written has a request, and each call to the server a task and a buffer from mempools.

# shellcheck source=/dev/null
. ./nfs.sh

export KMALLOCS=1000
export CACHES="nfs_page rpc_buffers"
export VERSION=4.2
WRITES=$((RECORDS + 20000))

work() {
	for _ in 1 2 3 4; do
		./records write /mnt/records 0 $WRITES
	done
	unpack /mnt/tree
}

verify() {
	check "the server has each record" ./records check /export/records $WRITES
	remount
	check "the client reads them back" ./records check /mnt/records $WRITES
	check "the files that are left are intact" unpacked /mnt/tree
}
