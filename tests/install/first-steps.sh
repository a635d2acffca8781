#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make test-install: the README's steps for an operator, on a machine that is a busy bridge

tar -C / -xf system.tar
tar -C / -xf installed.tar
export PATH=/usr/bin:/sbin:/bin
sudo() {
	"$@"
}

# shellcheck source=/dev/null
. ./client-bridge.sh
insmod pktgen.ko
insmod dummy.ko
modprobe bridge
setup

touch busy
while [ -e busy ]; do work; done &
objpool-advise >advice
rm busy
wait
cat advice
command=$(grep -o "sudo objpool-apply .*" advice)
check "objpool-advise recommends the bridge" [ "$command" = "sudo objpool-apply bridge" ]
check "... with objpool not loaded" [ ! -e /sys/module/objpool ]

says() {
	words=$1
	shift
	"$@" >said && cat said && grep -q "$words" said
}

# shellcheck disable=SC2086 # it is a command line
check "its command applies the module, and asks for a reload" says "reload it" $command
finish
sudo modprobe -r bridge && sudo modprobe bridge
check "after a reload the module runs on objpool" says "running on objpool" objpool-apply --list

setup
work
check "objpool-top shows its cache" says " net_bridge_fdb_entry$" sudo objpool-top --once
check "... most of whose objects came from magazines" \
	[ "$(column net_bridge_fdb_entry misses)" -lt $(($(column net_bridge_fdb_entry allocs) / 2)) ]
