#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# The NFS server takes 2,000 small files and loses half of them. Each open has a file,
# a state and an entry in the cache of open files.

# shellcheck source=/dev/null
. ./nfs.sh

export CACHES="nfsd_file"
export KMALLOCS=1000
export VERSION=4.1

work() {
	unpack /mnt/tree
}

verify() {
	check "the server has the files that are left" unpacked /export/tree
	remount
	check "the client reads them back" unpacked /mnt/tree
}
