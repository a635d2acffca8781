#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# An NVMe target over a ramdisk, and a host that reaches it without a network.

# shellcheck source=/dev/null
. ./disk.sh

export KMALLOCS=1
NVMET=/sys/kernel/config/nvmet
SUBSYSTEM=$NVMET/subsystems/test

setup() {
	make_contents
	[ -e $NVMET ] || mount -t configfs config /sys/kernel/config
	mkdir $SUBSYSTEM $SUBSYSTEM/namespaces/1 $NVMET/ports/1
	echo 1 >$SUBSYSTEM/attr_allow_any_host
	printf /dev/ram0 >$SUBSYSTEM/namespaces/1/device_path
	echo 1 >$SUBSYSTEM/namespaces/1/enable
	echo loop >$NVMET/ports/1/addr_trtype
	ln -s $SUBSYSTEM $NVMET/ports/1/subsystems/test
	echo transport=loop,nqn=test >/dev/nvme-fabrics
	await [ -b /dev/nvme0n1 ]
}

work() {
	fill /dev/nvme0n1 old
	dd if=new of=/dev/nvme0n1 bs=64k oflag=direct conv=fsync status=none
}

verify() {
	check "the target's disk has the data" holds /dev/ram0 new
	check "the host reads it back" holds /dev/nvme0n1 new
}

finish() {
	echo 1 >/sys/class/nvme/nvme0/delete_controller
	rm $NVMET/ports/1/subsystems/test
	rmdir $NVMET/ports/1 $SUBSYSTEM/namespaces/1 $SUBSYSTEM
	await [ ! -e /sys/class/nvme/nvme0 ]
}
