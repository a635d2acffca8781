#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# make demo

show() {
	echo "# $*"
	usleep 200000	# lets the line out before the kernel's own
	"$@"
}

show uname -r
show insmod objpool.ko
show insmod objpool_primes.ko
show insmod objpool_io.ko
show cat /sys/kernel/debug/objpool
[ "$(column prime active)" -gt 0 ]
cd /sys/kernel/debug/objpool.d || exit
show grep -E "^(features|path)" prime-*/info
# Only a kernel with a sanitizer takes every call out of line.
[ "$SANITIZED" = yes ] || grep -q "^path .*alloc inline" prime-*/info
rmmod objpool_io objpool_primes objpool
