#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make test-install: modprobe must load the $WANTED bridge, which is "stock" or "copy"

# Debian's kmod finds its loader and its libraries here.
ln -s "$PWD" /lib64
export LD_LIBRARY_PATH="$PWD"
ln -s kmod modprobe
mkdir /lib
tar -C /lib -xf modules.tar

check "modprobe loads the module" ./modprobe bridge
check "it works" ip link add br0 type bridge
if [ "$WANTED" = copy ]; then
	check "its cache is on objpool" rows 1
	check "it holds objpool_dropin" [ -e /sys/module/objpool_dropin/holders/bridge ]
else
	check "objpool is not loaded" [ ! -e /sys/module/objpool ]
fi
check "modprobe unloads it" ./modprobe -r bridge
