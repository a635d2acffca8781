#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make test-faults: objects as the buffers of an NVMe disk, which reaches them by DMA,
# and beside its page cache

# shellcheck source=tests/faults/puppet.sh
. ./puppet.sh
load
for driver in $DRIVERS; do insmod "$driver"; done
soon [ -b /dev/nvme0n1 ]

# Some of these lie across two pages.
for options in size=512 size=1536 size=20480 "size=1536 flags=$DEBUG"; do
	# shellcheck disable=SC2086 # several words
	cache sectors align=512 $options
	check "one object is written and read back ($options)" pull through-disk 1
	check "... and sixteen in one bio" pull through-disk 16
	check "... and their neighbours are unharmed" works
	check "... without an error" figure sectors errors 0
done

# The disk stays open, or its page cache would go.
make_groups reader
exec 3</dev/nvme0n1
echo 8M >$groups/reader/memory.max
within reader cache packets size=2048 flags=$ACCOUNT
within reader dd if=/dev/nvme0n1 of=/dev/null bs=64k count=200 status=none
interrupts_get_2_mib() {
	pull alloc-in-irq 1024 || [ "$(column packets active)" -ge 1024 ]
}
check "in a cgroup that is full of page cache, a worker reclaims for interrupts" \
	soon interrupts_get_2_mib
pull free

pull destroy
check "every page goes back" no_pages_held
rmmod objpool_puppet objpool
