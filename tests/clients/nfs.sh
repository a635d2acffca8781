#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# For NFS's client and server, which talk over the loopback. The server exports a tmpfs.
# Each gives VERSION, the protocol's.

# shellcheck source=/dev/null
. ./filesystem.sh

NFSD=/proc/fs/nfsd
NEVER=2147483647
# NFSEXP_INSECURE_PORT, NFSEXP_NOSUBTREECHECK and NFSEXP_FSID
EXPORT_FLAGS=$((0x2 | 0x400 | 0x2000))

# tell CACHE LINE: give the server an answer that it would otherwise ask rpc.mountd for
tell() {
	printf '%s\n' "$2" >"/proc/net/rpc/$1/channel"
}

attach() {
	mount -t nfs4 -o "vers=$VERSION,addr=127.0.0.1,clientaddr=127.0.0.1" 127.0.0.1:/ /mnt
}

setup() {
	if [ ! -d /mnt ]; then
		mkdir /mnt /export
		make_archive
	fi
	ip link set lo up
	mount -t tmpfs export /export
	mount -t nfsd nfsd $NFSD
	echo "-3 +4" >$NFSD/versions	# version 3 would need rpcbind
	echo 10 >$NFSD/nfsv4gracetime
	echo "tcp 2049" >$NFSD/portlist
	echo 4 >$NFSD/threads
	tell auth.unix.ip "nfsd 127.0.0.1 $NEVER guest"
	tell nfsd.export "guest /export $NEVER $EXPORT_FLAGS 0 0 0"
	tell nfsd.fh "guest 1 \\x00000000 $NEVER /export"
	attach
	touch /mnt/first	# waits for the end of the grace period
}

finish() {
	umount /mnt
	echo 0 >$NFSD/threads
	umount $NFSD
	soon umount /export	# a worker does the last fput() of the files that nfsd has closed
}
